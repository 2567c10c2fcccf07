//! Turns a fragment into the most general rule that is proven and that selects its own example.

use sha2::{Digest, Sha256};

use super::census::Entry;
use super::fragments::{CONSTANTS, Fragment, VARIABLES};
use super::search::{Search, usable};
use crate::ops::Op;
use crate::prove::{Finding, Outcome, Probe, Prover, prove_rules, test_rules};
use crate::rules::{Features, InstId, Rule, RuleSet, Sort, Variable};
use crate::scalar::Goal;
use crate::select::RuleIndex;

pub struct Author<'a> {
    set: &'a RuleSet,
    index: &'a RuleIndex<'a>,
    records: Vec<InstId>,
    prover: &'a Prover,
}

pub struct Proposal {
    pub name: String,
    pub rule: String,
    /// The code of the example without the rule.
    pub replaces: String,
}

impl<'a> Author<'a> {
    pub fn new(set: &'a RuleSet, index: &'a RuleIndex<'a>, features: Features, prover: &'a Prover) -> Self {
        Self { set, index, records: usable(&set.isa, features), prover }
    }

    /// The bytes and the text of a fragment's code by itself, unless that is one plain instruction. A tied operand counts
    /// as a byte more, so that code of the same size without one is better.
    pub fn code(&self, fragment: &Fragment) -> Option<(u32, String)> {
        let variable = |(&ty, name): (_, &str)| Variable { name: format!("%{name}"), sort: Sort::Value(ty) };
        let variables: Vec<Variable> = fragment.variables.iter().zip(VARIABLES).map(variable).collect();
        let probe = Probe::new(&fragment.term, &variables, self.index, Goal::Size).ok()?;
        let nodes = probe.report.listing.iter().filter_map(|&class| probe.report.classes[class].chosen_node());
        let nodes = Vec::from_iter(nodes.filter(|node| node.bytes > 0));
        let is_tied = nodes.iter().any(|node| node.is_tied);
        let size = nodes.iter().map(|node| node.bytes).sum::<u32>() + u32::from(is_tied);
        (nodes.len() > 1 || is_tied).then(|| (size, probe.selected()))
    }

    pub fn propose(&self, entry: &Entry, tries_pairs: bool) -> Option<Proposal> {
        let (fragment, isa) = (&entry.fragment, &self.set.isa);
        let (size, replaces) = self.code(fragment)?;
        let results = Search::new(fragment, isa, &self.records, size)
            .equivalents(tries_pairs, entry.rivals.iter().flat_map(|own| own.iter()));
        let example = format!("(example {} (on {}))", fragment.text('%', |_| false), isa.architecture);
        let named = |(stem, body): (&str, String)| {
            let digest = Sha256::digest(&body);
            let name = format!("{stem}-{:02x}{:02x}{:02x}", digest[0], digest[1], digest[2]);
            (format!("(select {name}\n  {body}\n  {example})"), name)
        };
        let bodies = results.iter().flat_map(|result| {
            let stem = result.text[0].split(['(', ' ', ')']).nth(1).unwrap_or_default();
            wordings(fragment, &result.text).into_iter().map(move |body| (stem, body))
        });
        bodies.map(named).find(|(rule, name)| self.accepts(rule, name)).map(|(rule, name)| Proposal {
            name,
            rule,
            replaces,
        })
    }

    /// Each is loaded alone, so that no other can take its example from it.
    fn accepts(&self, text: &str, name: &str) -> bool {
        let extended = self.set.with(format!("(version 1)\n{text}"));
        let own: Vec<&Rule> = extended.rules[..].iter().filter(|rule| rule.name == name).collect();
        let passes = |findings: Vec<Finding>| findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed));
        !own.is_empty()
            && passes(test_rules(&extended, &own, 0))
            && prove_rules(&extended, &own, self.prover).is_ok_and(passes)
    }
}

/// The sides and guards of a rule, from the most general to the fragment's own numbers.
fn wordings(fragment: &Fragment, [literal, general]: &[String; 2]) -> Vec<String> {
    let word = |is_open: &dyn Fn(&str) -> bool, has_shapes: bool| {
        let (open, mut guards) =
            (Vec::from_iter(fragment.constants.iter().zip(CONSTANTS).filter(|own| is_open(own.1))), String::new());
        for (place, &(&(op, ty, value), name)) in open.iter().enumerate() {
            let twin = open[..place].iter().find(|earlier| earlier.0.2 == value);
            guards += &match op {
                _ if has_shapes && let Some(twin) = twin => format!(" (= {name} {})", twin.1),
                Op::Shl | Op::LShr | Op::AShr => format!(" (in-range {ty} {name})"),
                _ if !has_shapes => continue,
                _ if general.contains(&format!("(lowest-bit {name})")) && value.count_ones() == 1 => {
                    format!(" (pow2 {name})")
                }
                _ if value > 0 && value & value.wrapping_add(1) == 0 => format!(" (> {name} 0) (low-mask {name})"),
                _ if value.count_zeros() == 1 => format!(" (pow2 (~ {name}))"),
                _ => format!(" ({} {name} 0)", if value < 0 { "<" } else { ">" }),
            };
        }
        let clause = if guards.is_empty() { guards } else { format!("\n  (when{guards})") };
        format!("{} => {general}{clause}", fragment.text('?', is_open))
    };
    let is_used = |name: &str| general.contains(name);
    let mut all = Vec::new();
    for body in [
        word(&is_used, false),
        word(&is_used, true),
        word(&|_| true, true),
        format!("{} => {literal}", fragment.text('?', |_| false)),
    ] {
        crate::support::index_of(&mut all, body);
    }
    all
}
