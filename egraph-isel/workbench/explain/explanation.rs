//! The steps of an explanation, as text and JSON.

use std::fmt::Write;

use serde::Serialize;

use crate::driver::{Compilation, Job, Selector, report};
use crate::ops::Ty;
use crate::rules::Rule;
use crate::select::{NodeKind, NodeReport, OperandReport, Report};
use crate::support::{Fault, Map, Result};

#[derive(Serialize)]
pub struct Explanation<'r> {
    pub function: String,
    pub selector: String,
    /// Of the selected instructions, before registers are allocated.
    pub bytes: u32,
    pub instructions: Vec<Step>,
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
) -> Result<Explanation<'a>> {
    let name_of = |function: &Job| compilation.module.globals[function.id].name.as_str();
    let names = [name, name.trim_start_matches('@')];
    let Some(function) = compilation.functions.iter().find(|function| names.contains(&name_of(function))) else {
        let known: Vec<&str> = compilation.functions.iter().take(12).map(name_of).collect();
        let note = format!("it starts with: {}", known.join(", "));
        return Err(Fault::nowhere(format!("the module defines no function `{name}`")).note(note));
    };
    let report = report(compilation, function, selector)?;
    let lines: Vec<&[u8]> = source.split_inclusive(|&byte| byte == b'\n').collect();
    let ends: Vec<usize> =
        lines.iter().scan(0, |end, line| Some(std::mem::replace(end, *end + line.len()) + line.len())).collect();
    // The free nodes above an instruction are the same value, so their rules and their rivals are the instruction's too.
    let mut guises: Map<usize, Vec<usize>> = Map::default();
    (0..report.classes.len()).for_each(|class| guises.entry(report.register_of(class)).or_default().push(class));
    let step = |&class: &usize| {
        let node = report.chosen(class)?;
        let line = report.classes[class].source.map(|offset| ends.partition_point(|&end| end <= offset as usize));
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
    let bytes = report.listing.iter().filter_map(|&class| report.chosen(class)).map(|node| node.bytes).sum();
    let selector = format!("{selector:?}").to_lowercase();
    Ok(Explanation { function: name_of(function).into(), selector, bytes, instructions, report })
}

impl<'r> Report<'r> {
    fn chosen(&self, class: usize) -> Option<&NodeReport<'r>> {
        self.classes[class].chosen_node()
    }

    /// The class whose register holds this one.
    fn register_of(&self, class: usize) -> usize {
        let same = |&class: &usize| self.chosen(class).filter(|node| node.kind == NodeKind::Free)?.classes().next();
        std::iter::successors(Some(class), same).last().unwrap_or(class)
    }

    /// A node with its operands; `as_code` names the registers that they are in.
    pub fn text(&self, node: &NodeReport, as_code: bool) -> String {
        let operand = |operand: &OperandReport| match *operand {
            OperandReport::Text(ref text) => text.clone(),
            OperandReport::Class(class) if as_code => match self.chosen(self.register_of(class)) {
                Some(given) if given.kind == NodeKind::Given || given.bytes == 0 && given.operands.is_empty() => {
                    given.name.clone()
                }
                _ => format!("c{}", self.register_of(class)),
            },
            OperandReport::Class(class) => format!("c{class}"),
        };
        format!("{} {}", node.name, node.operands.iter().map(operand).collect::<Vec<_>>().join(", ")).trim_end().into()
    }

    /// An alternative to the instruction of `class`. A free node is shown as the cheapest instruction behind it.
    fn rival_text(&self, rival: &NodeReport, class: usize) -> Option<String> {
        if rival.kind != NodeKind::Free {
            return Some(self.text(rival, true));
        }
        let behind = rival.classes().next().filter(|&behind| self.register_of(behind) != class)?;
        let nodes = self.classes[behind].nodes.iter().filter(|node| node.kind == NodeKind::Instruction);
        let cheapest =
            nodes.min_by(|one, other| one.cost.partial_cmp(&other.cost).unwrap_or(std::cmp::Ordering::Equal));
        Some(cheapest.map_or(format!("c{behind}"), |node| self.text(node, true)))
    }
}

impl Explanation<'_> {
    pub fn summary(&self) -> String {
        format!("{} instructions, {} bytes", self.instructions.len(), self.bytes)
    }

    pub fn text(&self) -> String {
        let mut text = format!("@{} by the {} selector: {}\n", self.function, self.selector, self.summary());
        for step in &self.instructions {
            let _ = writeln!(text, "\n{:<48} cost {:.2}", step.text, step.cost);
            step.line.inspect(|line| text += &format!("    line {line}: {}\n", step.source));
            let names = Vec::from_iter(step.rules.iter().map(|rule| rule.name.as_str()));
            let _ = writeln!(text, "    rules: {}", names.join(", "));
            for Alternative { text: rival, extra, .. } in &step.alternatives {
                let _ = writeln!(text, "    lost:  {rival:<37} {extra:+.2} in all");
            }
        }
        text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
    }
}
