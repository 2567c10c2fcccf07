//! What nearly every part of the prover names.

pub(crate) use crate::ops::{Op, Shape, Ty};
pub(crate) use crate::rules::{Expr, Kind, Rule, RuleSet};
pub(crate) use crate::support::{Fault, Map, Result};
