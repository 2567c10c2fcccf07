//! What nearly every part of the language names.

pub(crate) use super::expr::{Expr, InstId, Kind};
pub(crate) use super::syntax::Sexp;
pub(crate) use crate::ops::{Op, Shape, Ty};
pub(crate) use crate::support::{BitSet, Fault, Map, Result, Set};
