//! Lets the linker shorten the pairs of instructions that reach far, where their targets turn out to be near.

use super::Unit;
use crate::ir::GlobalId;
use crate::machine::Code;
use crate::rules::Instruction;

/// The relocations of a target whose linker does that.
pub struct Relaxation {
    /// It goes with each relocation of such a pair.
    pub mark: u32,
    /// Those that a pair may start with.
    pub pairs: &'static [u32],
    /// By the furthest distance of a branch, what makes the linker aim it anew.
    pub branches: &'static [(i64, u32)],
    /// By the size of a datum: what adds an address to it, and what subtracts one.
    pub differences: &'static [(u8, [u32; 2])],
}

/// A relocation that relaxation adds: its offset, its kind, and the instruction that a branch leads to.
pub type Added = (u64, u32, Option<usize>);

impl Unit<'_> {
    /// Inline assembly and alignments hold distances that the linker would not mend.
    pub fn allow_relaxation(&mut self, is_wanted: impl Fn(GlobalId) -> bool) {
        let mut items =
            self.sections.iter().filter(|own| own.kind == super::SectionKind::Code).flat_map(|own| &own.items);
        if self.format.relaxation.is_none() || items.any(|item| item.align > self.format.code_align) {
            return;
        }
        let may_shrink = |(id, code): (usize, &Option<Code>)| {
            let is_plain = |code: &Code| code.surroundings.assemblies.iter().all(|own| own.template.is_empty());
            code.as_ref().is_some_and(is_plain) && is_wanted(GlobalId::new(id))
        };
        self.relaxed = self.code.iter().enumerate().map(may_shrink).collect();
    }

    pub(super) fn is_relaxed(&self, id: GlobalId) -> bool {
        self.relaxed.get(id.index()) == Some(&true)
    }

    pub(super) fn relaxation_of(&self, id: GlobalId, code: &Code, offsets: &[u64]) -> Vec<Added> {
        let Some(how) = self.format.relaxation.filter(|_| self.is_relaxed(id)) else {
            return Vec::new();
        };
        let records =
            || code.insts.iter().enumerate().filter_map(|(index, inst)| Some((index, inst.record(self.isa)?)));
        let is_pair = |record: &Instruction| {
            record.words.len() == 2 && record.words[0].relocation.is_some_and(|own| how.pairs.contains(&own.0))
        };
        let pairs: Vec<usize> = records().filter(|own| is_pair(own.1)).map(|own| own.0).collect();
        let mut added = Vec::new();
        for (index, record) in records() {
            let words = record.words.iter().zip((offsets[index]..).step_by(4)).filter(|_| is_pair(record));
            added.extend(words.filter(|(word, _)| word.relocation.is_some()).map(|(_, at)| (at, how.mark, None)));
            let Some((operand, range)) = record.label() else { continue };
            let target = code.insts[index].operands[operand].as_label().map(|label| code.label_index(label));
            let before = |index: usize| pairs.partition_point(|&pair| pair < index);
            if target.is_some_and(|target| before(target) != before(index)) {
                added.extend(
                    how.branches.iter().find(|own| own.0 == range.max).map(|own| (offsets[index], own.1, target)),
                );
            }
        }
        added
    }
}
