//! What nearly every writer names.

pub(crate) use super::unit::{Address, Anchor, Chunk, Item, Section, SectionKind, Unit};
pub(crate) use crate::code::Code;
pub(crate) use crate::ir::{self, GlobalId};
pub(crate) use crate::support::{Fault, Map, Result, Set};
