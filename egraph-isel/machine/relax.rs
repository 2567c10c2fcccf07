//! Strings the blocks together, and lengthens the branches that cannot reach their targets.

use super::{Function, Inst, Machine, Opcode, Operand};
use crate::diagnostic::{Fault, Result};
use crate::graph::BlockId;
use crate::ops::Op;
use crate::rules::Isa;
use crate::scalar::Surroundings;

/// A finished function: only the target's instructions, with every label in range.
pub struct Code {
    pub insts: Vec<Inst>,
    /// The index of the instruction that each label stands before, if it is placed.
    pub labels: Vec<Option<usize>>,
    pub surroundings: Surroundings,
}

impl Code {
    /// The offset of each instruction, and then the size of the whole.
    pub fn offsets(&self, isa: &Isa) -> Vec<u64> {
        let sizes = self.insts.iter().map(|inst| inst.record(isa).map_or(0, |record| u64::from(record.size)));
        let ends = sizes.scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        std::iter::once(0).chain(ends).collect()
    }

    /// The labels whose addresses data may hold.
    pub fn addressed_labels(&self) -> impl Iterator<Item = BlockId> {
        let Surroundings { tables, labels, has_addressed_blocks, .. } = &self.surroundings;
        let start = has_addressed_blocks.then_some(crate::graph::ENTRY);
        tables
            .iter()
            .flat_map(|table| table.targets.iter().copied())
            .chain(labels.iter().map(|label| label.1))
            .chain(start)
    }

    /// A label that nothing jumps to stands at the start.
    pub fn label_index(&self, label: BlockId) -> usize {
        self.labels[label].unwrap_or(0)
    }
}

pub fn relax(mut function: Function, order: &[BlockId], machine: &dyn Machine) -> Result<Code> {
    let isa = machine.isa();
    let jump = |target: BlockId| Inst::new(machine.conventions().jump, [Operand::Label(target)]);
    let mut code =
        Code { insts: Vec::new(), labels: vec![None; function.blocks.len()], surroundings: function.surroundings };
    for (place, &id) in order.iter().enumerate() {
        let (block, next) = (&mut function.blocks[id], order.get(place + 1).copied());
        code.labels[id] = Some(code.insts.len());
        let Some(last) = block.insts.pop() else { continue };
        code.insts.append(&mut block.insts);
        let mut onward = block.edges.last().map(|edge| edge.target);
        if last.effect(isa) == Some(Op::Branch) {
            let [taken, other] = [0, 1].map(|edge| &block.edges[edge]);
            let swaps =
                Some(taken.target) == next || Some(other.target) != next && other.probability > taken.probability;
            code.insts.push(if swaps {
                aim(invert(last, isa)?, other.target, isa)
            } else {
                aim(last, taken.target, isa)
            });
            onward = Some(if swaps { taken.target } else { other.target });
        } else if last.opcode != Opcode::Jump {
            code.insts.push(last);
            onward = None;
        }
        code.insts.extend(onward.filter(|&target| Some(target) != next).map(jump));
    }
    loop {
        let offsets = code.offsets(isa);
        let falls_short = |index: usize| {
            let inst = &code.insts[index];
            let (operand, range) = inst.record(isa)?.label()?;
            let Operand::Label(target) = inst.operands[operand] else { return None };
            (!range.admits(offsets[code.label_index(target)] as i64 - offsets[index] as i64)).then_some((index, target))
        };
        let far: Vec<(usize, BlockId)> = (0..code.insts.len()).filter_map(falls_short).collect();
        if far.is_empty() {
            return Ok(code);
        }
        let shift = |index: usize| index + far.partition_point(|far| far.0 < index);
        code.labels.iter_mut().flatten().for_each(|label| *label = shift(*label));
        let mut far = far.iter().peekable();
        for (index, inst) in std::mem::take(&mut code.insts).into_iter().enumerate() {
            let Some(&(_, target)) = far.next_if(|far| far.0 == index) else {
                code.insts.push(inst);
                continue;
            };
            if inst.effect(isa) != Some(Op::Branch) {
                return Err(Fault::nowhere("the function is too large for the target's longest jump"));
            }
            code.insts.extend([aim(invert(inst, isa)?, BlockId::new(code.labels.len()), isa), jump(target)]);
            code.labels.push(Some(code.insts.len()));
        }
    }
}

fn aim(mut branch: Inst, target: BlockId, isa: &Isa) -> Inst {
    if let Some((operand, _)) = branch.record(isa).and_then(|record| record.label()) {
        branch.operands[operand] = Operand::Label(target);
    }
    branch
}

fn invert(branch: Inst, isa: &Isa) -> Result<Inst> {
    let inverse = branch.record(isa).and_then(|record| isa.find(record.inverse.as_ref()?));
    Ok(Inst {
        opcode: Opcode::Target(inverse.ok_or_else(|| Fault::nowhere("a branch instruction names no inverse"))?),
        ..branch
    })
}
