//! Moves cheap instructions across branches after allocation: up, to spare an edge a block of its own, and down, onto
//! the only path that needs them.

use super::liveness::live_in;
use super::{Function, Inst, Machine, Opcode};
use crate::collections::Set;
use crate::graph::{BlockId, Cfg};
use crate::ops::Op;
use crate::rules::{BitSet, Instruction};

/// How far back from a branch instructions are looked at.
const REACH: usize = 24;

/// Returns whether it may have put something where a register holds it already.
pub fn move_copies(function: &mut Function, machine: &dyn Machine) -> bool {
    let isa = machine.isa();
    function.simplify(isa);
    let cfg = function.cfg();
    let mut live = live_in(function, &cfg, machine);
    let (shared, mut repeats) =
        if function.for_size() { better_shared(function, &cfg, &live, machine) } else { Default::default() };
    for &id in &cfg.order {
        if function.blocks[id].terminator().effect(isa) != Some(Op::Branch) {
            continue;
        }
        let sides = [0, 1].map(|edge| function.blocks[id].edges[edge].target);
        for (edge, own) in
            sides.into_iter().enumerate().filter(|&(_, side)| cfg.predecessors[side].len() == 1 && side != id)
        {
            let elsewhere = live[sides[1 - edge]];
            if function.for_size() && !shared.contains(&own) {
                make_way(function, id, own, elsewhere, live[own], machine);
            }
            let changed = !shared.contains(&own) && hoist(function, id, edge, elsewhere, machine)
                || !function.for_size() && sink(function, id, own, elsewhere, machine);
            if changed {
                let block = &function.blocks[own];
                let leaving = super::liveness::live_out(block, &live);
                live[own] = block
                    .insts
                    .iter()
                    .rev()
                    .fold(leaving, |live, inst| live.without(machine.writes(inst)) | machine.reads(inst));
                repeats |= function.surroundings.habits.verified;
            }
        }
    }
    function.simplify(isa);
    repeats
}

/// The blocks on edges that are smaller merged with their like than hoisted, and whether any of the others repeat.
fn better_shared(function: &Function, cfg: &Cfg, live: &[BitSet], machine: &dyn Machine) -> (Set<BlockId>, bool) {
    let blocks = &function.blocks;
    let ending = |id: BlockId| Some((blocks[id].jump_target()?, blocks[id].body().last()?));
    let (mut shared, mut repeats) = (Set::default(), false);
    for group in super::merge::alike(&cfg.order, ending) {
        let body = blocks[group[0]].body();
        let branch_of = |own: BlockId| {
            let &[branch] = &cfg.predecessors[own][..] else { return None };
            let [one, other] = &blocks[branch].edges[..] else { return None };
            let elsewhere = live[if one.target == own { other.target } else { one.target }];
            (blocks[own].body() == body && can_hoist(function, branch, own, elsewhere, machine)).then_some(branch)
        };
        let branches: Option<Set<BlockId>> = group.iter().map(|&own| branch_of(own)).collect();
        let touched: BitSet = body.iter().map(|inst| machine.writes(inst) | machine.reads(inst)).collect();
        // A hoisted copy is free if the one at a branch above it still holds.
        let above = |&block: &BlockId| match cfg.predecessors[block][..] {
            [only] if blocks[block].insts.iter().all(|inst| !machine.writes(inst).intersects(touched)) => Some(only),
            _ => None,
        };
        let paid = |branches: &Set<BlockId>| {
            let is_free = |&branch: &BlockId| {
                std::iter::successors(above(&branch), above).take(REACH).any(|block| branches.contains(&block))
            };
            branches.iter().filter(|branch| !is_free(branch)).count()
        };
        if branches.is_some_and(|branches| paid(&branches) * body.len() <= body.len()) {
            repeats = true;
        } else {
            shared.extend(group);
        }
    }
    (shared, repeats)
}

pub fn writes_register_only(inst: &Inst, machine: &dyn Machine) -> bool {
    let scratch: BitSet =
        machine.conventions().scratch.iter().map(|&register| machine.isa().registers.units(register)).collect();
    let writes = machine.writes(inst);
    inst.is_pure(machine.isa()) && writes != BitSet::default() && !(writes | machine.reads(inst)).intersects(scratch)
}

/// Whether `own` only computes registers and jumps, and the other side of the branch does not mind them.
fn can_hoist(function: &Function, branch: BlockId, own: BlockId, elsewhere: BitSet, machine: &dyn Machine) -> bool {
    let (block, exit) = (&function.blocks[own], function.blocks[branch].terminator());
    let untouchable = elsewhere | machine.reads(exit);
    let can_move = |inst: &Inst| {
        // A verifier would not pass what the branch shows about a register on to an earlier copy of it.
        let loses_bounds = function.surroundings.habits.verified && machine.reads(inst).intersects(machine.reads(exit));
        let must_stay = loses_bounds || inst.record(machine.isa()).is_some_and(Instruction::is_patched);
        writes_register_only(inst, machine) && !machine.writes(inst).intersects(untouchable) && !must_stay
    };
    exit.effect(machine.isa()) == Some(Op::Branch)
        && block.jump_target().is_some()
        && block.body().len() <= 6
        && block.body().iter().all(can_move)
}

/// If `own` could be hoisted but for overwriting what the branch tests, gives that value another register.
fn make_way(
    function: &mut Function,
    branch: BlockId,
    own: BlockId,
    elsewhere: BitSet,
    needed: BitSet,
    machine: &dyn Machine,
) {
    let block = &function.blocks[own];
    let written: BitSet = block.body().iter().map(|inst| machine.writes(inst)).collect();
    let exit = function.blocks[branch].terminator();
    let mut tested = exit.operands.iter().filter_map(|operand| operand.as_register());
    let is_in_the_way = |&register: &crate::rules::Register| {
        let units = machine.isa().registers.units(register);
        units.intersects(written) && !units.intersects(elsewhere | needed)
    };
    if let Some(register) =
        tested.find(is_in_the_way).filter(|_| block.jump_target().is_some() && block.body().len() <= 2)
    {
        super::rename::rename_last(&mut function.blocks[branch].insts, register, elsewhere | needed | written, machine);
    }
}

fn hoist(function: &mut Function, branch: BlockId, edge: usize, elsewhere: BitSet, machine: &dyn Machine) -> bool {
    let way = &function.blocks[branch].edges[edge];
    let (own, block) = (way.target, &function.blocks[way.target]);
    let pays = function.for_size() || block.body().len() as f32 * (1.0 - way.probability) <= way.probability;
    if !(pays && can_hoist(function, branch, own, elsewhere, machine)) {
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
