//! Moves cheap instructions across branches after allocation: up, to spare an edge a block of its own, and down, onto
//! the only path that needs them.

use super::merge::alike;
use super::redundancy::remove_redundancy;
use super::rename::rename_last;
use crate::machine::liveness::{live_in, live_out, writes_register_only};
use crate::machine::prelude::*;

/// How far back from a branch instructions are looked at.
const REACH: usize = 24;

type Blocks = Set<BlockId>;

pub const MOVE_COPIES: MachinePass = ("move-copies", |function, machine| {
    if move_copies(function, machine).repeats {
        remove_redundancy(function, machine)
    }
});

/// A block that only one edge of a branch leads to.
#[derive(Clone, Copy)]
struct Side {
    branch: BlockId,
    own: BlockId,
    /// What is live on the other edge.
    elsewhere: BitSet,
}

pub struct Motion {
    pub has_moved: bool,
    /// It has put something where a register is likely to hold it already.
    pub repeats: bool,
}

pub fn move_copies(function: &mut MachineFunction, machine: &dyn Machine) -> Motion {
    let isa = machine.isa();
    function.simplify(isa);
    let cfg = function.cfg();
    let mut live = live_in(function, &cfg, machine);
    let mut has_moved = false;
    let (shared, repeats) =
        if function.for_size() { better_shared(function, &live, &cfg, machine) } else { Default::default() };
    for &id in &cfg.order {
        if function.blocks[id].terminator().effect(isa) != Some(Op::Branch) {
            continue;
        }
        let sides = [0, 1].map(|edge| function.blocks[id].edges[edge].target);
        // The side that stays is fallen into, which suits the one that no short branch reaches.
        let edges = if function.blocks[id].long_way(isa) == Some(0) { [1, 0] } else { [0, 1] };
        let is_lone = |&edge: &usize| cfg.predecessors[sides[edge]].len() == 1 && sides[edge] != id;
        for (edge, own) in edges.into_iter().filter(is_lone).map(|edge| (edge, sides[edge])) {
            let side = Side { branch: id, own, elsewhere: live[sides[1 - edge]] };
            if function.for_size() && !shared.contains(&own) {
                make_way(function, side, live[own], machine);
            }
            let changed = !shared.contains(&own) && hoist(function, side, edge, machine)
                || !function.for_size() && sink(function, side, machine);
            if changed {
                let block = &function.blocks[own];
                let leaving = live_out(block, &live);
                let before = |live: BitSet, inst| live.without(machine.writes(inst)) | machine.reads(inst);
                live[own] = block.insts.iter().rev().fold(leaving, before);
                has_moved = true;
            }
        }
    }
    function.simplify(isa);
    Motion { has_moved, repeats }
}

/// The blocks on edges that are smaller merged with their like than hoisted, and whether any of the others repeat.
fn better_shared(function: &MachineFunction, live: &[BitSet], cfg: &Cfg, machine: &dyn Machine) -> (Blocks, bool) {
    let blocks = &function.blocks;
    let ending = |id: BlockId| Some((blocks[id].jump_target()?, blocks[id].body().last()?));
    let (mut shared, mut repeats) = (Set::default(), false);
    for group in alike(&cfg.order, ending) {
        let body = blocks[group[0]].body();
        let branch_of = |own: BlockId| {
            let &[branch] = &cfg.predecessors[own][..] else { return None };
            let [one, other] = &blocks[branch].edges[..] else { return None };
            let elsewhere = live[if one.target == own { other.target } else { one.target }];
            (blocks[own].body() == body && can_hoist(function, Side { branch, own, elsewhere }, machine))
                .then_some(branch)
        };
        let branches: Option<Blocks> = group.iter().map(|&own| branch_of(own)).collect();
        let touched: BitSet = body.iter().map(|inst| machine.writes(inst) | machine.reads(inst)).collect();
        // A hoisted copy is free if the one at a branch above it still holds.
        let above = |&block: &BlockId| match cfg.predecessors[block][..] {
            [only] if blocks[block].insts.iter().all(|inst| !machine.writes(inst).intersects(touched)) => Some(only),
            _ => None,
        };
        let paid = |branches: &Blocks| {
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

/// Whether `own` only computes registers and jumps, and the other side of the branch does not mind them.
fn can_hoist(function: &MachineFunction, Side { branch, own, elsewhere }: Side, machine: &dyn Machine) -> bool {
    let (block, exit) = (&function.blocks[own], function.blocks[branch].terminator());
    let untouchable = elsewhere | machine.reads(exit);
    let can_move = |inst: &Inst| {
        // A verifier would not pass what the branch shows about a register on to an earlier copy of it.
        let loses_bounds = machine.reads(inst).intersects(machine.verifier().narrowed(exit));
        let must_stay = loses_bounds || inst.record(machine.isa()).is_some_and(Instruction::is_patched);
        writes_register_only(inst, machine) && !machine.writes(inst).intersects(untouchable) && !must_stay
    };
    let is_short = block.jump_target().is_some() && block.body().len() <= 6;
    exit.effect(machine.isa()) == Some(Op::Branch) && is_short && block.body().iter().all(can_move)
}

/// If `own` could be hoisted but for overwriting what the branch tests, gives that value another register.
fn make_way(function: &mut MachineFunction, side: Side, needed: BitSet, machine: &dyn Machine) {
    let Side { branch, own, elsewhere } = side;
    let block = &function.blocks[own];
    let written: BitSet = block.body().iter().map(|inst| machine.writes(inst)).collect();
    let exit = function.blocks[branch].terminator();
    let mut tested = exit.operands.iter().filter_map(|operand| operand.as_register());
    let is_in_the_way = |&register: &Register| {
        let units = machine.isa().registers.units(register);
        units.intersects(written) && !units.intersects(elsewhere | needed)
    };
    if let (Some(register), Some(_), ..=2) = (tested.find(is_in_the_way), block.jump_target(), block.body().len()) {
        rename_last(&mut function.blocks[branch].insts, register, elsewhere | needed | written, machine);
    }
}

fn hoist(function: &mut MachineFunction, side: Side, edge: usize, machine: &dyn Machine) -> bool {
    let Side { branch, own, .. } = side;
    let (way, block) = (&function.blocks[branch].edges[edge], &function.blocks[own]);
    let pays = function.for_size() || block.body().len() as f32 * (1.0 - way.probability) <= way.probability;
    if !(pays && can_hoist(function, side, machine)) {
        return false;
    }
    let end = block.body().len();
    let moved: Vec<Inst> = function.blocks[own].insts.drain(..end).map(Inst::speculated).collect();
    function.blocks[branch].append(moved);
    true
}

/// Moves copies and constants that only `own` needs to its top.
fn sink(function: &mut MachineFunction, Side { branch, own, elsewhere }: Side, machine: &dyn Machine) -> bool {
    let insts = &mut function.blocks[branch].insts;
    let (mut read, mut written, mut moved) = (elsewhere, BitSet::default(), Vec::new());
    for index in (0..insts.len()).rev().take(REACH) {
        let inst = &insts[index];
        let (reads, writes) = (machine.reads(inst), machine.writes(inst));
        let reads_slot = inst.opcode == Opcode::Copy && inst.operands[1].as_register().is_none();
        let is_independent = !writes.intersects(read | written) && !reads.intersects(written);
        if writes_register_only(inst, machine) && !reads_slot && is_independent {
            moved.push(insts.remove(index));
        } else {
            (read, written) = (read | reads, written | writes);
        }
    }
    let changed = !moved.is_empty();
    function.blocks[own].insts.splice(..0, moved.into_iter().rev());
    changed
}
