//! What nearly every part of the reader names.

pub(crate) use super::lexer::{Token, unescape};
pub(crate) use super::names::{Mention, Name, decode_name, show};
pub(crate) use super::parser::Parser;
pub(crate) use crate::ir::{RequestKind, Type, TypeId, Types};
pub(crate) use crate::support::{Fault, Result};
