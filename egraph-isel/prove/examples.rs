//! Runs the examples that rules carry.

use super::findings::{Finding, Outcome};
use super::prelude::*;
use super::probe::Probe;
use crate::rules::{Example, Expectation, Features};
use crate::scalar::Goal;
use crate::select::RuleIndex;

/// An example is compiled at the first feature level that has its rule, and for size unless it says otherwise.
pub fn run(set: &RuleSet, rules: &[&Rule]) -> Vec<Finding> {
    let (mut findings, mut indices) = (Vec::new(), Map::default());
    for example in &set.examples {
        let instances: Vec<&Rule> = rules.iter().copied().filter(|rule| rule.name == example.rule).collect();
        if instances.is_empty() {
            continue;
        }
        let goal = if example.for_speed { Features::default() } else { Features::SIZE };
        let lowest = set.isa.levels.first().map_or(goal, |level| level.1.with(goal));
        let levels = set.isa.levels.iter().map(|level| level.1.with(goal));
        let features = levels
            .into_iter()
            .find(|&level| instances.iter().any(|rule| rule.applies_with(level)))
            .unwrap_or(lowest.with(Features(instances[0].requires.0.without(Features::SIZE.0))));
        let index = indices.entry(features).or_insert_with(|| RuleIndex::new(set, features));
        let outcome = check(example, index)
            .map_or_else(|fault| Outcome::Failed(fault.moved_to(example.offset), None), |()| Outcome::Passed);
        findings.push(Finding { name: format!("{}, example", example.rule), outcome });
    }
    findings
}

fn check(example: &Example, index: &RuleIndex) -> Result<()> {
    let probe =
        Probe::new(&example.term, &example.variables, index, if example.for_speed { Goal::Speed } else { Goal::Size })?;
    let chosen = || probe.report.classes.iter().filter_map(|class| class.chosen_node());
    let problem = match &example.expectation {
        Expectation::Without(name) => {
            chosen().any(|node| node.name == *name).then(|| format!("this example selects `{name}`"))
        }
        _ if !chosen().flat_map(|node| &node.rules).any(|rule| rule.name == example.rule) => {
            Some(format!("this example does not use the rule `{}`", example.rule))
        }
        Expectation::Code(code) => {
            (*code != probe.selected()).then(|| format!("this example does not select `{code}`"))
        }
        Expectation::Used => None,
    };
    problem.map_or(Ok(()), |problem| Err(Fault::nowhere(problem).note(format!("it selects `{}`", probe.selected()))))
}
