//! The rule author's tools: checking, testing, proving and explaining.

mod completeness;
pub mod coverage;
mod examples;
pub mod explain;
mod probe;
pub mod suggest;

use rayon::prelude::*;

use crate::diagnostic::{Fault, Result};
use crate::rules::verify::{self, Claim, Counterexample, Prover, Tested, Verdict};
use crate::rules::{Rule, RuleSet};
pub use completeness::completeness;

/// What became of one rule instance, example or operation.
pub struct Finding {
    pub name: String,
    pub outcome: Outcome,
}

pub enum Outcome {
    Passed,
    Failed(Fault, Option<Counterexample>),
    /// Neither proven nor refuted, for this reason.
    Skipped(String),
    /// It holds if this is true.
    Assumed(String),
}

impl Finding {
    fn of(rule: &Rule, outcome: Outcome) -> Self {
        Self { name: rule.title(), outcome }
    }
}

fn refuted(rule: &Rule, counterexample: Counterexample) -> Outcome {
    let mut fault = Fault::at(rule.offset, format!("the rule `{}` is false: {}", rule.title(), counterexample.what));
    let sides = counterexample
        .results
        .iter()
        .flat_map(|[left, right]| [format!("left side:  {left}"), format!("right side: {right}")]);
    for note in counterexample.inputs.iter().map(|(name, value)| format!("{name} = {value}")).chain(sides) {
        fault = fault.note(note);
    }
    Outcome::Failed(fault, Some(counterexample))
}

/// Evaluates both sides of each rule.
pub fn evaluate(set: &RuleSet, rules: &[&Rule], seed: u64) -> Vec<Finding> {
    let evaluate = |&rule: &&Rule| {
        let outcome = match verify::test(&Claim::of(rule, &set.isa), seed) {
            Tested::Holds(_) => Outcome::Passed,
            Tested::Fails(counterexample) => refuted(rule, counterexample),
            Tested::NeverApplies => {
                let fault =
                    Fault::at(rule.offset, format!("no input was found to which the rule `{}` applies", rule.title()));
                Outcome::Failed(fault.help("check its guards and the ranges of its immediates"), None)
            }
        };
        Finding::of(rule, outcome)
    };
    rules.par_iter().map(evaluate).collect()
}

/// The same, and then the examples.
pub fn test(set: &RuleSet, rules: &[&Rule], seed: u64) -> Vec<Finding> {
    let mut findings = evaluate(set, rules, seed);
    // A false rule would make the e-graph, and so the examples, meaningless.
    if findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed)) {
        findings.extend(examples::run(set, rules));
    }
    findings
}

pub fn prove(set: &RuleSet, rules: &[&Rule], prover: &Prover) -> Result<Vec<Finding>> {
    let outcome = |rule: &Rule| {
        let claim = Claim::of(rule, &set.isa);
        let applies = match verify::test(&claim, 0) {
            Tested::Fails(counterexample) => return Ok(refuted(rule, counterexample)),
            tested => matches!(tested, Tested::Holds(_)),
        };
        Ok(match prover.prove(&claim, applies)? {
            Verdict::Proven if claim.routines.is_empty() => Outcome::Passed,
            Verdict::Proven => {
                Outcome::Assumed(format!("the library's `{}` has its stated meaning", claim.routines.join("`, `")))
            }
            Verdict::Refuted(counterexample) => refuted(rule, counterexample),
            Verdict::Vacuous => Outcome::Failed(
                Fault::at(rule.offset, format!("nothing satisfies the guards of the rule `{}`", rule.title())),
                None,
            ),
            Verdict::Undecided(reason) => match verify::exhaust(&claim) {
                (_, Tested::Fails(counterexample)) => refuted(rule, counterexample),
                (bits, Tested::Holds(count)) => {
                    Outcome::Skipped(format!("{reason}; it holds for all {count} inputs of {bits} bits"))
                }
                (bits, Tested::NeverApplies) => {
                    Outcome::Skipped(format!("{reason}; it applies to no input of {bits} bits"))
                }
            },
        })
    };
    rules.par_iter().with_max_len(1).map(|&rule| Ok(Finding::of(rule, outcome(rule)?))).collect()
}
