//! Writes an allocation into the code.

use super::allocation::{Allocation, Gap, Location, Move};
use super::points::Points;
use super::webs::Webs;
use crate::code::{Inst, MachineFunction, Opcode, Operand, Virtual};

pub fn rewrite(function: &mut MachineFunction, points: &Points, allocation: Allocation, webs: &Webs) {
    let Allocation { registers, mut moves } = allocation;
    let mut take = |gap: Gap| moves.remove(&gap).unwrap_or_default().into_iter().map(|step| instruction(step, webs));
    let mut registers = registers.into_iter().zip(0..);
    for &id in &points.cfg.order {
        let old = std::mem::take(&mut function.blocks[id].insts);
        let mut insts = Vec::with_capacity(old.len());
        for (mut inst, (assigned, number)) in old.into_iter().zip(&mut registers) {
            insts.extend(take(Gap::Before(number)));
            if let Some(assigned) = assigned {
                let virtuals = inst.operands.iter_mut().filter(|operand| operand.as_virtual().is_some());
                virtuals.zip(assigned).for_each(|(operand, register)| *operand = Operand::Register(register));
                let fixed = inst.fixed.iter_mut().flat_map(|fixed| fixed.inputs.iter_mut().chain(&mut fixed.outputs));
                fixed.for_each(|pair| pair.0 = Virtual::default());
                insts.extend((inst.opcode != Opcode::Entry).then_some(inst));
            }
            insts.extend(take(Gap::After(number)));
        }
        function.blocks[id].insts = insts;
        function.blocks[id].params.clear();
    }
    for &id in &points.cfg.order {
        for index in 0..function.blocks[id].edges.len() {
            let edge = &mut function.blocks[id].edges[index];
            edge.args.clear();
            let (target, insts) = (edge.target, take(Gap::Edge(id, index)).collect::<Vec<_>>());
            if function.blocks[id].terminator().opcode == Opcode::Jump {
                function.blocks[id].append(insts);
            } else if points.cfg.predecessors[target].len() == 1 {
                function.blocks[target].insts.splice(..0, insts);
            } else if !insts.is_empty() {
                function.split_edge(id, index, insts);
            }
        }
    }
    function.banks.clear();
}

fn instruction(step: Move, webs: &Webs) -> Inst {
    let operand = |location| match location {
        Location::Register(register) => Operand::Register(register),
        Location::Slot(slot) => Operand::Slot(slot, 0),
        Location::Recomputed(register) => Operand::Virtual(register),
    };
    let recipe = operand(step.from).as_virtual().and_then(|register| webs.webs[webs.web_of[register]].recipe.as_ref());
    let mut inst =
        recipe.map_or_else(|| Inst::copy(operand(step.to), operand(step.from)), |recipe| recipe.1.clone().speculated());
    inst.operands[0] = operand(step.to);
    inst
}
