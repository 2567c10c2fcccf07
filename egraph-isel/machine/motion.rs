//! Moves cheap instructions across branches after allocation: up, to spare an edge a block of its own, and down, onto
//! the only path that needs them.

use super::liveness::live_in;
use super::{Function, Inst, Machine, Opcode};
use crate::graph::BlockId;
use crate::ops::Op;
use crate::rules::BitSet;

/// How far back from a branch instructions are looked at.
const REACH: usize = 24;

pub fn move_copies(function: &mut Function, machine: &dyn Machine) {
    let isa = machine.isa();
    function.simplify(isa);
    let cfg = function.cfg();
    let mut live = live_in(function, &cfg, machine);
    for &id in &cfg.order {
        if function.blocks[id].terminator().effect(isa) != Some(Op::Branch) {
            continue;
        }
        let sides = [0, 1].map(|edge| function.blocks[id].edges[edge].target);
        for (edge, own) in
            sides.into_iter().enumerate().filter(|&(_, side)| cfg.predecessors[side].len() == 1 && side != id)
        {
            let elsewhere = live[sides[1 - edge]];
            let changed = hoist(function, id, edge, elsewhere, machine)
                || !function.for_size() && sink(function, id, own, elsewhere, machine);
            if changed {
                let block = &function.blocks[own];
                let leaving = super::liveness::live_out(block, &live);
                live[own] = block
                    .insts
                    .iter()
                    .rev()
                    .fold(leaving, |live, inst| live.without(machine.writes(inst)) | machine.reads(inst));
            }
        }
    }
    function.simplify(isa);
}

fn writes_register_only(inst: &Inst, machine: &dyn Machine) -> bool {
    let scratch: BitSet =
        machine.conventions().scratch.iter().map(|&register| machine.isa().registers.units(register)).collect();
    let writes = machine.writes(inst);
    inst.is_pure(machine.isa()) && writes != BitSet::default() && !(writes | machine.reads(inst)).intersects(scratch)
}

/// Empties a block that only computes registers and jumps, if the other side of the branch does not mind them.
fn hoist(function: &mut Function, branch: BlockId, edge: usize, elsewhere: BitSet, machine: &dyn Machine) -> bool {
    let way = &function.blocks[branch].edges[edge];
    let (own, block) = (way.target, &function.blocks[way.target]);
    let untouchable = elsewhere | machine.reads(function.blocks[branch].terminator());
    let cost = block.body().len() as f32 * (1.0 - way.probability);
    let pays = function.for_size() || cost <= way.probability;
    let can_move = |inst: &Inst| writes_register_only(inst, machine) && !machine.writes(inst).intersects(untouchable);
    if !(pays && block.jump_target().is_some() && block.body().len() <= 6 && block.body().iter().all(can_move)) {
        return false;
    }
    let end = block.body().len();
    let moved: Vec<Inst> = function.blocks[own].insts.drain(..end).collect();
    function.blocks[branch].append(moved);
    true
}

/// Moves copies and constants that only `own` needs to its top.
fn sink(function: &mut Function, branch: BlockId, own: BlockId, elsewhere: BitSet, machine: &dyn Machine) -> bool {
    let insts = &mut function.blocks[branch].insts;
    let (mut read, mut written, mut moved) = (elsewhere, BitSet::default(), Vec::new());
    for index in (0..insts.len()).rev().take(REACH) {
        let inst = &insts[index];
        let (reads, writes) = (machine.reads(inst), machine.writes(inst));
        let reads_slot = inst.opcode == Opcode::Copy && inst.operands[1].as_register().is_none();
        if writes_register_only(inst, machine)
            && !reads_slot
            && !writes.intersects(read | written)
            && !reads.intersects(written)
        {
            moved.push(insts.remove(index));
        } else {
            (read, written) = (read | reads, written | writes);
        }
    }
    let changed = !moved.is_empty();
    function.blocks[own].insts.splice(..0, moved.into_iter().rev());
    changed
}
