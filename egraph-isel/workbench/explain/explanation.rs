//! The steps of an explanation, as text and JSON.

use std::fmt::Write;

use serde::Serialize;

use super::why_not::{self, WhyNot};
use crate::driver::{Compilation, Job, Selector, finished_alone, report};
use crate::ops::Ty;
use crate::rules::Rule;
use crate::select::Report;
use crate::support::{Fault, Map, Result};
use crate::workbench::compare::listings;

#[derive(Serialize)]
pub struct Explanation<'r> {
    pub function: String,
    pub selector: String,
    /// Of the finished code, or where that is text, of the selected instructions by their records.
    pub bytes: u64,
    pub selected_bytes: u32,
    /// The selected ones.
    pub instructions: Vec<Step>,
    /// The lines of the finished code, without outlining.
    pub code: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not: Option<WhyNot>,
    #[serde(skip)]
    finished_instructions: u64,
    /// The function's lines of IR, with their numbers.
    #[serde(skip)]
    pub source: Vec<(usize, String)>,
    #[serde(skip)]
    pub report: Report<'r>,
}

#[derive(Serialize)]
pub struct Step {
    pub class: usize,
    pub text: String,
    pub cost: f32,
    pub line: Option<usize>,
    pub source: String,
    /// In the order in which they were applied.
    pub rules: Vec<RuleUse>,
    pub alternatives: Vec<Alternative>,
}

#[derive(Serialize)]
pub struct RuleUse {
    pub name: String,
    pub file: String,
    pub line: usize,
}

#[derive(Serialize)]
pub struct Alternative {
    pub text: String,
    pub cost: f32,
    /// What the whole function would cost more.
    pub extra: f32,
}

pub fn explain<'a>(
    compilation: &'a Compilation,
    source: &[u8],
    name: &str,
    selector: Selector,
    rule: Option<&str>,
) -> Result<Explanation<'a>> {
    let name_of = |function: &Job| compilation.module.globals[function.id].name.as_str();
    let names = [name, name.trim_start_matches('@')];
    let Some(function) = compilation.functions.iter().find(|function| names.contains(&name_of(function))) else {
        let known: Vec<&str> = compilation.functions.iter().take(12).map(name_of).collect();
        let note = format!("it starts with: {}", known.join(", "));
        return Err(Fault::nowhere(format!("the module defines no function `{name}`")).note(note));
    };
    let asked = rule.map(|name| why_not::instances(compilation, function, selector, name)).transpose()?;
    let report = report(compilation, function, selector, asked.as_ref().map_or(&[], |asked| &asked.0))?;
    let lines: Vec<&[u8]> = source.split_inclusive(|&byte| byte == b'\n').collect();
    let ends: Vec<usize> =
        lines.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()) + line.len())).collect();
    let line_at = |offset: u32| ends.partition_point(|&end| end <= offset as usize);
    // The free nodes above an instruction are the same value, so their rules and their rivals are the instruction's too.
    let mut guises: Map<usize, Vec<usize>> = Map::default();
    (0..report.classes.len()).for_each(|class| guises.entry(report.register_of(class)).or_default().push(class));
    let step = |&class: &usize| {
        let node = report.chosen(class)?;
        let line = report.classes[class].source.map(line_at);
        let mut rules: Vec<&Rule> = Vec::new();
        for &rule in guises[&class].iter().rev().filter_map(|&guise| report.chosen(guise)).flat_map(|node| &node.rules)
        {
            rules.extend((!rules.iter().any(|known| known.name == rule.name)).then_some(rule));
        }
        let rivals = guises[&class].iter().flat_map(|&guise| &report.classes[guise].nodes);
        let mut alternatives: Vec<Alternative> = rivals
            .filter_map(|rival| {
                Some(Alternative { text: report.rival_text(rival, class)?, cost: rival.cost?, extra: rival.extra? })
            })
            .collect();
        alternatives.sort_by(|one, other| one.extra.total_cmp(&other.extra));
        let rule_use = |rule: &Rule| {
            let (file, line) = compilation.rules.place(rule.offset);
            RuleUse { name: rule.name.clone(), file: file.into(), line }
        };
        let result = if report.classes[class].ty == Ty::EFFECT { String::new() } else { format!("c{class} = ") };
        Some(Step {
            class,
            text: result + &report.text(node, true),
            cost: node.cost?,
            line: line.map(|index| index + 1),
            source: line
                .and_then(|index| lines.get(index))
                .map_or(String::new(), |line| String::from_utf8_lossy(line.trim_ascii()).chars().take(200).collect()),
            rules: rules.into_iter().map(rule_use).collect(),
            alternatives,
        })
    };
    let instructions = report.listing.iter().filter_map(step).collect();
    let selected_bytes = report.listing.iter().filter_map(|&class| report.chosen(class)).map(|node| node.bytes).sum();
    let (assembly, bytes) = finished_alone(compilation, function, selector)?;
    let finished =
        listings(&[(String::new(), compilation.spellings(function))], &assembly).remove("").unwrap_or_default();
    let first = line_at(compilation.module.globals[function.id].offset);
    let last = function.source.insts().map(|inst| line_at(inst.offset)).max().unwrap_or(first);
    let numbered = |index: usize| {
        Some((index + 1, String::from_utf8_lossy(lines.get(index)?.trim_ascii_end()).chars().take(200).collect()))
    };
    Ok(Explanation {
        function: name_of(function).into(),
        selector: format!("{selector:?}").to_lowercase(),
        bytes: bytes.unwrap_or(u64::from(selected_bytes)),
        selected_bytes,
        instructions,
        code: finished.listing.lines().map(String::from).collect(),
        why_not: rule
            .zip(asked)
            .map(|(name, asked)| WhyNot::new(name, asked.1, &report, &|offset| line_at(offset) + 1)),
        finished_instructions: finished.instructions,
        source: (first..=last).filter_map(numbered).collect(),
        report,
    })
}

impl Explanation<'_> {
    pub fn summary(&self) -> String {
        format!("{} instructions, {} bytes", self.finished_instructions, self.bytes)
    }

    pub fn text(&self) -> String {
        let mut text = format!("@{} by the {} selector: {}\n", self.function, self.selector, self.summary());
        if let Some(why_not) = &self.why_not {
            return text + &why_not.text();
        }
        let _ = writeln!(text, "\nSelected: {} instructions, {} bytes", self.instructions.len(), self.selected_bytes);
        for step in &self.instructions {
            let _ = writeln!(text, "\n{:<48} cost {:.2}", step.text, step.cost);
            step.line.inspect(|line| text += &format!("    line {line}: {}\n", step.source));
            let names = Vec::from_iter(step.rules.iter().map(|rule| rule.name.as_str()));
            let _ = writeln!(text, "    rules: {}", names.join(", "));
            for Alternative { text: rival, extra, .. } in &step.alternatives {
                let _ = writeln!(text, "    lost:  {rival:<37} {extra:+.2} in all");
            }
        }
        text += "\nFinished, with its copies, spills and frame:\n\n";
        self.code.iter().for_each(|line| _ = writeln!(text, "    {line}"));
        text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
    }
}
