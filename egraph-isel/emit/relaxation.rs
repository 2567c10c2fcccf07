//! Lets the linker shorten the pairs of instructions that reach far, where their targets turn out to be near.

use super::prelude::*;
use crate::rules::Instruction;

/// A relocation that relaxation adds: its offset, its kind, and the instruction that a branch leads to.
pub type Added = (u64, u32, Option<usize>);

impl Unit<'_> {
    /// Inline assembly and alignments hold distances that the linker would not mend.
    pub fn allow_relaxation(&mut self, is_wanted: impl Fn(GlobalId) -> bool) {
        let mut items = self.sections.iter().filter(|own| own.kind == SectionKind::Code).flat_map(|own| &own.items);
        if self.format.relaxation.is_none() || items.any(|item| item.align > self.format.code_align) {
            return;
        }
        let may_shrink = |(id, code): (usize, &Option<Code>)| {
            let is_plain = |code: &Code| code.info.assemblies.iter().all(|own| own.template.is_empty());
            code.as_ref().is_some_and(|code| is_plain(code) && is_wanted(code.serves.unwrap_or(GlobalId::new(id))))
        };
        self.relaxed = self.code.iter().enumerate().map(may_shrink).collect();
    }

    pub fn is_relaxed(&self, id: GlobalId) -> bool {
        self.relaxed.get(id.index()) == Some(&true)
    }

    pub(super) fn relaxation_of(&self, id: GlobalId, code: &Code, offsets: &[u64]) -> Vec<Added> {
        let (Some(how), true) = (self.format.relaxation, self.is_relaxed(id)) else { return Vec::new() };
        let records =
            || code.insts.iter().enumerate().filter_map(|(index, inst)| Some((index, inst.record(self.isa)?)));
        let is_pair = |record: &Instruction| {
            record.words.len() == 2 && record.words[0].relocation.is_some_and(|own| how.pairs.contains(&own.0))
        };
        let pairs: Vec<usize> = records().filter(|own| is_pair(own.1)).map(|own| own.0).collect();
        let mut added = Vec::new();
        for (index, record) in records() {
            let words = if is_pair(record) { &record.words[..] } else { &[] }.iter().zip((offsets[index]..).step_by(4));
            added.extend(words.filter(|(word, _)| word.relocation.is_some()).map(|(_, at)| (at, how.mark, None)));
            let Some((operand, range)) = record.label() else { continue };
            let target = code.insts[index].operands[operand].as_label().map(|label| code.label_index(label));
            let before = |index: usize| pairs.partition_point(|&pair| pair < index);
            if target.is_some_and(|target| before(target) != before(index)) {
                let branch = how.branches.iter().find(|own| own.0 == range.max);
                added.extend(branch.map(|own| (offsets[index], own.1, target)));
            }
        }
        added
    }
}
