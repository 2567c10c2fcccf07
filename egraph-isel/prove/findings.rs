//! What testing or proving has found.

use super::claim::Counterexample;
use super::prelude::*;

/// What became of one rule instance, example or operation.
pub struct Finding {
    pub name: String,
    pub outcome: Outcome,
}

impl Finding {
    pub fn of(rule: &Rule, outcome: Outcome) -> Self {
        Self { name: rule.title(), outcome }
    }
}

pub enum Outcome {
    Passed,
    /// It is proven, given the tested contracts of these routines.
    Relative(Vec<String>),
    Failed(Fault, Option<Counterexample>),
    /// Neither proven nor refuted, for this reason.
    Skipped(String),
    /// It holds if this is true.
    Assumed(String),
}
