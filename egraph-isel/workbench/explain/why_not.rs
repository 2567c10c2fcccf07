//! Why a rule did not shape a function's code, in the author's words.

use serde::Serialize;

use crate::driver::{Compilation, Job, Selector};
use crate::rules::{Features, Isa, Purpose, Rule};
use crate::select::{Attempt, Fate, Report};
use crate::support::{Fault, Result};

/// The text shows so many places, those that came closest first.
const MOST_SHOWN: usize = 10;

#[derive(Serialize)]
pub struct WhyNot {
    pub rule: String,
    pub places: Vec<Place>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Place {
    /// Of the IR. What holds for the whole function has none.
    pub line: Option<usize>,
    pub instance: String,
    pub verdict: &'static str,
    pub reason: String,
}

/// The instances of a rule that run on a function, and why each other does not.
pub fn instances<'c>(
    compilation: &'c Compilation,
    job: &Job,
    selector: Selector,
    name: &str,
) -> Result<(Vec<&'c Rule>, Vec<Place>)> {
    let (set, mut running) = (compilation.rules, Vec::new());
    let off = |instance: &str, reason: String| Place { line: None, instance: instance.into(), verdict: "off", reason };
    let mut places =
        Vec::from_iter(set.absent.iter().filter(|own| own.name == name).map(|own| off(&own.title, own.reason.clone())));
    for rule in set.rules.iter().filter(|rule| rule.name == name) {
        let reason = if !job.features.contains(rule.requires) {
            format!(
                "it requires {}, which this function lacks",
                names(&set.isa, Features(rule.requires.0.without(job.features.0)))
            )
        } else if job.features.intersects(rule.excludes) {
            format!("it does not apply with {}", names(&set.isa, Features(rule.excludes.0 & job.features.0)))
        } else if selector == Selector::Greedy && rule.purpose == Purpose::Explore {
            "the greedy selector runs no `rule`; `simplify` runs under every selector".into()
        } else if rule.purpose == Purpose::Carry {
            "a `carry` rule rewrites nothing; its variants are the values named like `v7.1` in the explanation".into()
        } else if !compilation.index(job).runs(rule) {
            "a `select` rule takes its operation without conditions, so no `legalise` rule runs".into()
        } else {
            running.push(rule);
            continue;
        };
        places.push(off(&rule.title(), reason));
    }
    if running.is_empty() && places.is_empty() {
        let nearest =
            set.rules.iter().min_by_key(|rule| strsim::levenshtein(&rule.name, name)).map_or("", |rule| &rule.name);
        return Err(
            Fault::nowhere(format!("there is no rule `{name}`")).help(format!("the nearest name is `{nearest}`"))
        );
    }
    let unused = |rule: &&Rule| {
        off(
            &rule.title(),
            format!(
                "the function has no `{} {}` for it to start at",
                rule.pattern.op().map_or("", |op| op.name()),
                rule.pattern.written_type()
            ),
        )
    };
    places.splice(0..0, running.iter().map(unused));
    Ok((running, places))
}

fn names(isa: &Isa, features: Features) -> String {
    let name = |index: usize| format!("`{}`", index.checked_sub(1).map_or("size", |index| &isa.features[index]));
    Vec::from_iter(features.0.iter().map(name)).join(" and ")
}

impl WhyNot {
    /// `otherwise` is said if the rule got nowhere.
    pub fn new(rule: &str, otherwise: Vec<Place>, report: &Report, line_at: &dyn Fn(u32) -> usize) -> Self {
        let mut attempts = Vec::from_iter(&report.attempts);
        attempts.sort_by(|one, other| other.fate.partial_cmp(&one.fate).unwrap_or(std::cmp::Ordering::Equal));
        let mut seen = crate::support::Set::default();
        attempts.retain(|attempt| seen.insert(attempt.class));
        let place = |attempt: &Attempt| {
            let (verdict, reason) = judge(attempt, report);
            Place {
                line: report.classes[attempt.class].source.map(line_at),
                instance: attempt.rule.title(),
                verdict,
                reason,
            }
        };
        Self {
            rule: rule.into(),
            places: if attempts.is_empty() { otherwise } else { attempts.into_iter().map(place).collect() },
        }
    }

    pub fn text(&self) -> String {
        let line = |Place { line, instance, reason, .. }: &Place| {
            format!("{}{instance}: {reason}\n", line.map_or(String::new(), |line| format!("line {line}, ")))
        };
        let more = self.places.len().saturating_sub(MOST_SHOWN);
        let rest = if more > 0 { format!("and {more} more, which `--format json` lists\n") } else { String::new() };
        format!("\n{}{rest}", self.places.iter().take(MOST_SHOWN).map(line).collect::<String>())
    }
}

fn judge(attempt: &Attempt, report: &Report) -> (&'static str, String) {
    let with =
        |facts: &[String]| if facts.is_empty() { String::new() } else { format!(", where {}", facts.join(" and ")) };
    match &attempt.fate {
        Fate::Mismatch { matched, expected, found } => {
            let mut parts = 0;
            attempt.rule.pattern.visit(&mut |expr| parts += if expr.is_leaf_op() { 0 } else { expr.args.len() });
            let found = if expected.starts_with('?') { format!("another value, {found}") } else { found.clone() };
            (
                "mismatch",
                format!(
                    "{matched} of the pattern's {} parts matched, but for `{expected}` there is {found}",
                    parts + 1
                ),
            )
        }
        Fate::Guard { guard, facts, .. } => {
            ("guard", format!("the pattern matched, but `{guard}` is false{}", with(facts)))
        }
        Fate::Immediate { instruction, facts } => (
            "immediate",
            format!("the pattern matched, but an immediate of `{instruction}` is out of range{}", with(facts)),
        ),
        Fate::Unavailable => (
            "unavailable",
            "the pattern matched, but with a value from another path, or across a write to memory".into(),
        ),
        Fate::OverBudget => (
            "budget",
            "the pattern matched, but the budget for exploring had run out; `select` and `legalise` rules have none"
                .into(),
        ),
        Fate::TooLate => ("budget", "the pattern came to match only after the last round of rewriting".into()),
        Fate::Fired { node } => outcome(report, attempt.class, *node),
    }
}

fn outcome(report: &Report, number: usize, node: Option<usize>) -> (&'static str, String) {
    let class = &report.classes[number];
    let winner = report.chosen(report.register_of(number)).map(|node| report.text(node, true));
    match (node.map(|index| &class.nodes[index]), winner) {
        (_, None) => (
            "unneeded",
            "it fired, but that value is not computed by itself: its users have patterns that take it in".into(),
        ),
        (Some(_), Some(winner)) if node == class.chosen => ("chosen", format!("it fired, and won with `{winner}`")),
        (Some(own), Some(winner)) => {
            let text = report.rival_text(own, report.register_of(number)).unwrap_or_else(|| report.text(own, true));
            let margin = own.extra.map_or(String::new(), |extra| format!(" by {extra:.2}"));
            ("lost", format!("it fired, but `{text}` lost to `{winner}`{margin}"))
        }
        (None, Some(winner)) => {
            ("lost", format!("it fired, but gave no instruction that other rules had not; the code is `{winner}`"))
        }
    }
}
