//! Finds the rules that a target lacks: frequent fragments whose selected code has a cheaper, proven equivalent.

mod fragments;
mod search;

use rayon::prelude::*;
use serde::Serialize;

use crate::driver::{Compilation, prepare};
use crate::ops::Op;
use crate::prove::{Outcome, Probe, Prover, prove_rules};
use crate::rules::{Features, RuleSet, Sort, Variable};
use crate::scalar::Goal;
use crate::select::{Report, RuleIndex};
use crate::support::Result;
use fragments::{CONSTANTS, Counts, Fragment, VARIABLES};

/// How many instructions the code of a fragment has.
const LENGTHS: std::ops::RangeInclusive<usize> = 2..=4;

#[derive(Default)]
pub struct Census {
    counts: Counts,
    /// Those of the last function. Rules are looked for on such a processor.
    features: Features,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub rule: String,
    pub occurrences: u64,
    /// Over all occurrences, if what is known around them makes none cheaper already.
    pub bytes: u64,
    /// The code of one occurrence without the rule.
    pub replaces: String,
}

impl Census {
    pub fn add(&mut self, compilation: &Compilation) -> Result<()> {
        for job in &compilation.functions {
            let function = prepare(compilation, job).map_err(|fault| compilation.blame(job, fault))?;
            fragments::count(&function, &mut self.counts);
            self.features = job.features.with(Features::SIZE);
        }
        Ok(())
    }

    /// Looks at the `most` frequent fragments. The suggestions that save the most come first.
    pub fn suggest(&self, set: &RuleSet, most: usize, prover: &Prover) -> Result<Vec<Suggestion>> {
        let mut ranked: Vec<_> = self.counts.iter().collect();
        ranked.sort_by_key(|&(text, &(_, count))| (std::cmp::Reverse(count), text));
        let index = RuleIndex::new(set, self.features);
        let selected =
            ranked.into_iter().filter_map(|(_, (fragment, count))| Some((fragment, *count, probe(fragment, &index)?)));
        let worthy = selected.filter(|(.., code)| LENGTHS.contains(&code.report.listing.len())).take(most);
        let worthy: Vec<_> =
            worthy.map(|(fragment, count, code)| (fragment, count, bytes(&code), code.selected())).collect();
        let improve = |(fragment, occurrences, size, replaces): (&Fragment, u64, u32, String)| {
            let results = search::equivalents(fragment, &set.isa, self.features, size);
            let mut rules = results.iter().flat_map(|result| wordings(fragment, &result.text));
            let (rule, saved) = rules.find_map(|rule| {
                Some((self.saving(set, &rule, fragment, size, prover)?, rule)).map(|pair| (pair.1, pair.0))
            })?;
            Some(Suggestion { rule, occurrences, bytes: occurrences * u64::from(saved), replaces })
        };
        let mut found: Vec<Suggestion> = worthy.into_par_iter().filter_map(improve).collect();
        found.sort_by(|one, other| one.rule.cmp(&other.rule));
        found.dedup_by(|later, first| {
            let is_same = later.rule == first.rule;
            if is_same {
                (first.occurrences, first.bytes) = (first.occurrences + later.occurrences, first.bytes + later.bytes);
            }
            is_same
        });
        found.sort_by_key(|suggestion| std::cmp::Reverse(suggestion.bytes));
        found.iter_mut().zip(1..).for_each(|(own, rank)| own.rule = named(&own.rule, rank));
        Ok(found)
    }

    /// What a rule takes off the code of a fragment, if it loads and is proven.
    fn saving(&self, set: &RuleSet, rule: &str, fragment: &Fragment, size: u32, prover: &Prover) -> Option<u32> {
        let extended = set.with(format!("(version 1)\n{}", named(rule, 0)))?;
        let findings = prove_rules(&extended, &[extended.rules.iter().rfind(|own| own.name == "suggested-0")?], prover).ok()?;
        if !findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed)) {
            return None;
        }
        size.checked_sub(bytes(&probe(fragment, &RuleIndex::new(&extended, self.features))?)).filter(|&saved| saved > 0)
    }
}

fn named(rule: &str, rank: usize) -> String {
    format!("(select suggested-{rank}\n  {rule})")
}

fn probe<'r>(fragment: &Fragment, index: &'r RuleIndex<'r>) -> Option<Probe<'r>> {
    let variable = |(&ty, name): (_, &str)| Variable { name: name.into(), sort: Sort::Value(ty) };
    let variables: Vec<Variable> = fragment.variables.iter().zip(VARIABLES).map(variable).collect();
    Probe::new(&fragment.term, &variables, index, Goal::Size).ok()
}

fn bytes(code: &Probe) -> u32 {
    let Report { listing, classes, .. } = &code.report;
    listing.iter().filter_map(|&class| classes[class].chosen_node()).map(|node| node.bytes).sum()
}

/// The sides and guards of a rule, from the most general to the fragment's own numbers.
fn wordings(fragment: &Fragment, result: &[String; 2]) -> Vec<String> {
    let (mut needed, mut shapes) = (String::new(), String::new());
    for (&(op, ty, value), name) in fragment.constants.iter().zip(CONSTANTS) {
        match op {
            Op::Shl | Op::LShr | Op::AShr => needed += &format!(" (in-range {ty} {name})"),
            _ if value > 0 && value & value.wrapping_add(1) == 0 => {
                shapes += &format!(" (> {name} 0) (low-mask {name})")
            }
            _ if value.count_ones() == 1 => shapes += &format!(" (pow2 {name})"),
            _ => shapes += &format!(" ({} {name} 0)", if value < 0 { "<" } else { ">=" }),
        }
    }
    let general = |guards: &str| {
        let clause = if guards.is_empty() { String::new() } else { format!("\n  (when{guards})") };
        format!("{} => {}{clause}", fragment.pattern(true), result[1])
    };
    let mut all =
        vec![general(&needed), general(&(needed + &shapes)), format!("{} => {}", fragment.pattern(false), result[0])];
    all.dedup();
    all
}
