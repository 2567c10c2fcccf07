//! What selection needs to know about the target.

use super::graph::RuleIndex;
use super::prelude::*;
use crate::target::{Unverified, VerifierPolicy};

#[derive(Clone, Copy)]
pub struct SelectionTarget<'t> {
    pub rules: &'t RuleIndex<'t>,
    pub verifier: &'t dyn VerifierPolicy,
    /// A function need not save the registers that survive its calls, so keeping a value in one costs nothing.
    pub saves_for_free: bool,
}

impl<'t> SelectionTarget<'t> {
    /// For a term that stands in no function.
    pub fn plain(rules: &'t RuleIndex<'t>) -> Self {
        Self { rules, verifier: &Unverified, saves_for_free: false }
    }
}

/// What each step after saturation reads.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub function: &'a Function,
    pub positions: &'a Positions,
    pub target: SelectionTarget<'a>,
    pub tuning: Tuning,
}
