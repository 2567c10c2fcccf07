//! The blocks of finished code, and what the routines that it shares do to registers and to its frame.

use std::ops::Range;

use crate::code::{Code, Inst, Operand, Unwind};
use crate::ir::GlobalId;
use crate::ops::Op;
use crate::scalar::Symbol;
use crate::support::{BitSet, BlockId, Cfg, Map, Set};
use crate::target::Machine;

/// What an instruction may change.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub units: BitSet,
    /// It runs a routine that may write any spill slot.
    pub spills: bool,
}

pub struct Flow {
    /// The instructions of each block. The first block is empty, so that nothing leads back to it.
    pub blocks: Vec<Range<usize>>,
    pub cfg: Cfg,
    pub effects: Vec<Effects>,
}

/// A routine's effects, and the instructions of its function that it may branch to.
type Summary = (Effects, Vec<usize>);

struct Reader<'a> {
    id: GlobalId,
    code: &'a Code,
    all: &'a [Option<Code>],
    machine: &'a dyn Machine,
    summaries: Map<(GlobalId, BlockId), Summary>,
}

fn routine(code: &Code, inst: &Inst) -> Option<(GlobalId, BlockId)> {
    let Operand::Symbol(symbol, _) = *inst.operands.first()? else { return None };
    if let Symbol::Block(host, label) = code.info.symbols[symbol] { Some((host, label)) } else { None }
}

impl Flow {
    pub fn new(id: GlobalId, code: &Code, all: &[Option<Code>], machine: &dyn Machine) -> Self {
        let (mut reader, length) = (Reader { id, code, all, machine, summaries: Map::default() }, code.own_length());
        let (effects, targets): (Vec<_>, Vec<_>) = (0..length).map(|index| reader.own(index)).unzip();
        let mut is_first = vec![false; length + 1];
        for (index, targets) in targets.iter().enumerate() {
            targets.iter().filter(|&&target| target < length).for_each(|&target| is_first[target] = true);
            is_first[index + 1] |= !targets.is_empty() || !reader.falls_through(&code.insts[index]);
        }
        let starts =
            Vec::from_iter([0, 0].into_iter().chain((1..length).filter(|&index| is_first[index])).chain([length]));
        let blocks = Vec::from_iter(starts.windows(2).map(|pair| pair[0]..pair[1]));
        let block_at = |index: usize| BlockId::new(starts.partition_point(|&start| start <= index) - 1);
        let successors = |block: &Range<usize>| {
            let last = block.end.checked_sub(1);
            let onward = last.is_none_or(|last| reader.falls_through(&code.insts[last])).then_some(block.end);
            let all = last.into_iter().flat_map(|last| targets[last].iter().copied()).chain(onward);
            all.filter(|&index| index < length).map(block_at).collect()
        };
        Self { cfg: Cfg::new(blocks.iter().map(successors)), blocks, effects }
    }
}

impl Reader<'_> {
    fn falls_through(&self, inst: &Inst) -> bool {
        let leaves = matches!(inst.effect(self.machine.isa()), Some(Op::Return | Op::TailCall | Op::Jump))
            || self.machine.conventions().jumps.iter().any(|&jump| inst.is(jump));
        !leaves || inst.flags.guard.is_some()
    }

    fn writes(&self, inst: &Inst) -> BitSet {
        let (isa, conventions) = (self.machine.isa(), self.machine.conventions());
        match inst.unwind.as_deref() {
            // A routine of the runtime may restore the saved registers.
            Some(Unwind::Leave(_)) if inst.effect(isa) == Some(Op::Call) => isa.registers.all_units(),
            _ if inst.flags.is_filler => {
                isa.registers.all_units().without(isa.registers.units(conventions.stack_pointer))
            }
            _ => self.machine.writes(inst) | inst.own_writes(isa),
        }
    }

    /// The effects of one of the function's own instructions, and where it may go besides the next.
    fn own(&mut self, index: usize) -> Summary {
        let (code, inst) = (self.code, &self.code.insts[index]);
        let (mut effects, mut targets) = routine(code, inst).map(|entry| self.summary(entry)).unwrap_or_default();
        let tag = inst.source.1.tag().and_then(|tag| code.info.notes.as_ref()?.tags.get(tag));
        effects.units |= self.writes(inst) | tag.map(|tag| tag.clobbers).unwrap_or_default();
        let named = inst.operands.iter().filter_map(|operand| operand.as_label());
        let in_text = code.verbatim.iter().filter(|own| inst.flags.is_filler && own.source == inst.source.0);
        let mut labels = Vec::from_iter(named.chain(inst.landing().map(|own| own.1)));
        labels.extend(in_text.flat_map(|own| &own.targets));
        if inst.effect(self.machine.isa()) == Some(Op::Jump) {
            labels.extend(code.info.tables.iter().flat_map(|table| &table.targets));
            labels.extend(code.info.labels.iter().map(|label| label.1));
        }
        for label in labels {
            if code.label_index(label) >= code.own_length() {
                let (more, further) = self.summary((self.id, label));
                effects = Effects { units: effects.units | more.units, spills: effects.spills || more.spills };
                targets.extend(further);
            }
            targets.push(code.label_index(label));
        }
        (effects, targets)
    }

    fn summary(&mut self, entry: (GlobalId, BlockId)) -> Summary {
        if let Some(known) = self.summaries.get(&entry) {
            return known.clone();
        }
        let (isa, start) = (self.machine.isa(), |(host, label): (GlobalId, BlockId)| {
            Some((host, self.all[host].as_ref()?.label_index(label)))
        });
        let (mut found, mut pending, mut seen) = (Summary::default(), Vec::from_iter(start(entry)), Set::default());
        while let Some((host, index)) = pending.pop() {
            let Some(code) = self.all[host].as_ref().filter(|_| seen.insert((host, index))) else { continue };
            if host == self.id && index < code.own_length() {
                found.1.push(index);
            } else if let Some(inst) = code.insts.get(index) {
                found.0.units |= self.writes(inst);
                found.0.spills |= inst.effect(isa) == Some(Op::Store);
                let labels = inst.operands.iter().filter_map(|operand| Some((host, operand.as_label()?)));
                pending.extend(labels.chain(routine(code, inst)).filter_map(start));
                pending.extend(self.falls_through(inst).then_some((host, index + 1)));
            }
        }
        self.summaries.insert(entry, found.clone());
        found
    }
}
