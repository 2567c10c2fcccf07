//! Tests and proves sets of rules.

use rayon::prelude::*;

use super::claim::{Claim, Counterexample};
use super::examples;
use super::findings::{Finding, Outcome};
use super::prelude::*;
use super::sample::{self, Tested};
use super::solver::{Prover, Verdict};
use crate::rules::Lanes;

fn refuted(rule: &Rule, counterexample: Counterexample) -> Outcome {
    let mut fault = Fault::at(rule.offset, format!("the rule `{}` is false: {}", rule.title(), counterexample.what));
    let both = |[left, right]: &[String; 2]| [format!("left side:  {left}"), format!("right side: {right}")];
    let sides = counterexample.results.iter().flat_map(both);
    for note in counterexample.inputs.iter().map(|(name, value)| format!("{name} = {value}")).chain(sides) {
        fault = fault.note(note);
    }
    Outcome::Failed(fault, Some(counterexample))
}

/// The project tests the contracts of its own routines. Nobody has tested a user's.
fn proven(set: &RuleSet, claim: &Claim) -> Outcome {
    let routines = || claim.routines.iter().map(|&id| &set.isa[id]);
    let names = |untested: bool| {
        Vec::from_iter(
            routines()
                .filter(|own| (own.is_added || own.is_untested) == untested)
                .filter_map(|own| own.library.clone()),
        )
    };
    match (names(false), names(true)) {
        (_, untested) if !untested.is_empty() => {
            Outcome::Assumed(format!("the library's `{}` has its stated meaning", untested.join("`, `")))
        }
        (tested, _) if !tested.is_empty() => Outcome::Relative(tested),
        _ => Outcome::Passed,
    }
}

/// Both sides of a split are the same lanes, of which there may be too many to draw inputs for.
fn is_evident(rule: &Rule, claim: &Claim) -> bool {
    rule.lanes != Lanes::AsWritten && claim.obligations.is_empty() && rule.guards.is_empty()
}

/// Evaluates both sides of each rule.
pub fn evaluate_rules(set: &RuleSet, rules: &[&Rule], seed: u64) -> Vec<Finding> {
    let evaluate = |&rule: &&Rule| {
        let claim = Claim::of(rule, &set.isa);
        let tested = if is_evident(rule, &claim) { Tested::Holds(0) } else { sample::test(&claim, seed) };
        let outcome = match tested {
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
    rules.par_iter().filter(|rule| rule.lanes != Lanes::Copied).map(evaluate).collect()
}

/// The same, and then the examples.
pub fn test_rules(set: &RuleSet, rules: &[&Rule], seed: u64) -> Vec<Finding> {
    let mut findings = evaluate_rules(set, rules, seed);
    // A false rule would make the e-graph, and so the examples, meaningless.
    if findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed)) {
        findings.extend(examples::run(set, rules));
    }
    findings
}

pub fn prove_rules(set: &RuleSet, rules: &[&Rule], prover: &Prover) -> Result<Vec<Finding>> {
    let outcome = |rule: &Rule| {
        let claim = Claim::of(rule, &set.isa);
        if is_evident(rule, &claim) {
            return Ok(Outcome::Passed);
        }
        let applies = match sample::test(&claim, 0) {
            Tested::Fails(counterexample) => return Ok(refuted(rule, counterexample)),
            tested => matches!(tested, Tested::Holds(_)),
        };
        Ok(match prover.prove(&claim, applies)? {
            Verdict::Proven => proven(set, &claim),
            Verdict::Refuted(counterexample) => refuted(rule, counterexample),
            Verdict::Vacuous => Outcome::Failed(
                Fault::at(rule.offset, format!("nothing satisfies the guards of the rule `{}`", rule.title())),
                None,
            ),
            Verdict::Undecided(reason) => match sample::exhaust(&claim) {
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
    let originals = Vec::from_iter(rules.iter().copied().filter(|rule| rule.lanes != Lanes::Copied));
    originals.par_iter().with_max_len(1).map(|&rule| Ok(Finding::of(rule, outcome(rule)?))).collect()
}
