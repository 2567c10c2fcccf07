//! What nearly every step of selection names.

pub(crate) use super::graph::{Head, Node};
pub(crate) use super::positions::{Position, Positions};
pub(crate) use super::tuning::Tuning;
pub(crate) use crate::ops::{Facts, Op, Shape, Ty};
pub(crate) use crate::rules::{Expr, Isa, Kind, Role, Rule};
pub(crate) use crate::scalar::{Function, Value};
pub(crate) use crate::support::{Fault, Map, Result, Set};
