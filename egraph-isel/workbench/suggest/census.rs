//! Counts what the code of real functions spends on each fragment.

use std::cmp::Reverse;
use std::sync::Arc;

use super::fragments::{Fragment, rooted_at};
use crate::rules::Expr;
use crate::scalar::{Function, Value};
use crate::select::{NodeKind, Report};
use crate::support::Map;

/// A whole instruction. One that several need is shared among them.
const WHOLE: u64 = 60;
const DEEPEST: u32 = 6;
/// From so many functions, a fragment is offered another compiler's sequences.
const MOST_RIVALS: usize = 4;

pub struct Entry {
    pub fragment: Fragment,
    pub occurrences: u64,
    /// What its code has beyond one instruction, over all occurrences.
    excess: u64,
    pub rivals: Vec<Arc<[Expr]>>,
}

/// By the text of each fragment.
#[derive(Default)]
pub struct Census(Map<String, Entry>);

struct Code<'a> {
    report: &'a Report<'a>,
    users: Vec<u64>,
}

impl Census {
    /// `rival` has the instruction sequences of a smaller version of the function.
    pub fn add(&mut self, function: &Function, report: &Report, rival: Option<Arc<[Expr]>>) {
        let mut code = Code { report, users: vec![0; report.classes.len()] };
        let operands = report.classes.iter().filter_map(|class| class.chosen_node()).flat_map(|node| node.classes());
        operands.chain(report.roots.iter().copied()).for_each(|class| code.users[class] += 1);
        let is_computed = |class: &usize| report.classes[*class].chosen.is_some();
        for (value, class) in
            report.values.iter().enumerate().filter_map(|(value, class)| Some((value, class.filter(is_computed)?)))
        {
            for (fragment, leaves) in rooted_at(function, Value::new(value)) {
                let leaves = Vec::from_iter(leaves.iter().filter_map(|&leaf| report.values[leaf]));
                let excess = code.spent(class, &leaves, 0).saturating_sub(WHOLE);
                if excess > 0 {
                    let entry = self.0.entry(fragment.text('?', |_| false));
                    let entry = entry.or_insert(Entry { fragment, occurrences: 0, excess: 0, rivals: Vec::new() });
                    (entry.occurrences, entry.excess) = (entry.occurrences + 1, entry.excess + excess);
                    let is_new = |own: &Arc<_>| {
                        entry.rivals.len() < MOST_RIVALS && !entry.rivals.iter().any(|known| Arc::ptr_eq(known, own))
                    };
                    entry.rivals.extend(rival.clone().filter(is_new));
                }
            }
        }
    }

    /// Fragments that differ only in their constants form a family, whose rule they may share. The costliest come first.
    pub fn families(&self) -> Vec<Vec<&Entry>> {
        let mut entries = Vec::from_iter(&self.0);
        entries.sort_by_key(|&(text, entry)| (Reverse(entry.excess), text));
        let mut families = std::collections::BTreeMap::<String, Vec<&Entry>>::new();
        entries
            .into_iter()
            .for_each(|(_, entry)| families.entry(entry.fragment.text('?', |_| true)).or_default().push(entry));
        let mut families = Vec::from_iter(families.into_values());
        families.sort_by_key(|family| Reverse(family.iter().map(|entry| entry.excess).sum::<u64>()));
        families
    }
}

impl Code<'_> {
    fn spent(&self, class: usize, leaves: &[usize], depth: u32) -> u64 {
        let Some(node) =
            self.report.classes[class].chosen_node().filter(|_| !leaves.contains(&class) && depth < DEEPEST)
        else {
            return 0;
        };
        let below = node.classes().map(|operand| self.spent(operand, leaves, depth + 1) / self.users[operand]);
        let copies = node.is_tied && node.classes().any(|operand| self.users[self.report.register_of(operand)] > 1);
        below.sum::<u64>()
            + u64::from(copies) * WHOLE
            + if node.kind == NodeKind::Instruction && node.bytes > 0 { WHOLE } else { 0 }
    }
}
