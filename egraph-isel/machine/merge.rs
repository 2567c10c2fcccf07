//! Blocks that end alike and leave alike share one copy of their ending, and the sides of a branch what both begin with.

use super::{Block, Function, Inst, Machine, Opcode};
use crate::collections::Map;
use crate::graph::BlockId;
use crate::ops::Op;
use crate::rules::Isa;

/// When compiling for speed, only so many instructions are worth a jump, and only outside hot code.
const SHORTEST_FOR_SPEED: usize = 3;
const HOT: f32 = 0.2;
const ROUNDS: usize = 3;
/// How far an instruction is moved to meet its like.
const REACH: usize = 8;

pub fn merge_heads(function: &mut Function, machine: &dyn Machine) {
    if !function.for_size() {
        return;
    }
    let (isa, cfg, verified) = (machine.isa(), function.cfg(), function.surroundings.habits.verified);
    for &id in cfg.order.iter().rev() {
        let (exit, edges) = (function.blocks[id].terminator().clone(), &function.blocks[id].edges);
        let sides = Vec::from_iter(edges.iter().map(|edge| edge.target));
        if exit.effect(isa) != Some(Op::Branch) || sides.iter().any(|&side| cfg.predecessors[side].len() > 1) {
            continue;
        }
        // A verifier would not pass what the branch shows about a register on to an earlier copy of it.
        let can_rise = |inst: &Inst| {
            super::motion::writes_register_only(inst, machine)
                && !inst.record(isa).is_some_and(|record| record.is_patched())
                && are_independent(inst, &exit, machine)
                && !(verified && machine.reads(inst).intersects(machine.reads(&exit)))
        };
        let common = |function: &Function| {
            let [one, other] = [0, 1].map(|side| function.blocks[sides[side]].body());
            let mut movable = one.iter().take(REACH).filter(|inst| can_rise(inst));
            movable
                .find_map(|inst| Some([distance(inst, one.iter(), machine)?, distance(inst, other.iter(), machine)?]))
        };
        while let Some(places) = common(function).filter(|_| sides[0] != sides[1]) {
            let [inst, _] = [0, 1].map(|side| function.blocks[sides[side]].insts.remove(places[side]));
            function.blocks[id].append([inst]);
        }
    }
}

/// Whether a pure instruction may change places with another.
fn are_independent(pure: &Inst, other: &Inst, machine: &dyn Machine) -> bool {
    let isa = machine.isa();
    let reads = |inst: &Inst| machine.reads(inst) | inst.own_reads(isa);
    let writes = |inst: &Inst| machine.writes(inst) | inst.own_writes(isa);
    let is_spill_access =
        |inst: &Inst| inst.opcode == Opcode::Copy && inst.operands.iter().any(|own| own.as_register().is_none());
    !(writes(pure).intersects(reads(other) | writes(other))
        || reads(pure).intersects(writes(other))
        || is_spill_access(pure) && is_spill_access(other)
        || matches!(other.opcode, Opcode::Assembly(_))
        || other.effect(isa) == Some(Op::Call))
}

/// How many of `insts` come before the like of `wanted`, if it can pass them all.
fn distance<'i>(wanted: &Inst, insts: impl Iterator<Item = &'i Inst>, machine: &dyn Machine) -> Option<usize> {
    let mut near = insts.take(REACH).enumerate();
    near.find(|(_, inst)| *inst == wanted || !are_independent(wanted, inst, machine))
        .and_then(|(distance, inst)| (inst == wanted).then_some(distance))
}

/// Tries to give all blocks the same instruction before their last `depth` ones.
fn align(function: &mut Function, group: &[BlockId], depth: usize, machine: &dyn Machine) -> bool {
    let (isa, stack_pointer) = (machine.isa(), Some(super::Operand::Register(machine.conventions().stack_pointer)));
    let before = |id: BlockId| function.blocks[id].insts.iter().rev().skip(depth);
    let mut movable = before(group[0])
        .take(REACH)
        .filter(|inst| super::motion::writes_register_only(inst, machine) && inst.result(isa) != stack_pointer);
    let distances = |inst| group.iter().map(|&id| distance(inst, before(id), machine)).collect::<Option<Vec<_>>>();
    let Some(distances) = movable.find_map(distances) else { return false };
    for (&id, distance) in group.iter().zip(distances) {
        let insts = &mut function.blocks[id].insts;
        let end = insts.len() - depth;
        insts[end - distance - 1..end].rotate_left(1);
    }
    true
}

pub fn merge_tails(function: &mut Function, machine: &dyn Machine) {
    let isa = machine.isa();
    for _ in 0..ROUNDS {
        function.simplify(isa);
        let is_eligible = |&id: &BlockId| function.for_size() || function.blocks[id].frequency < HOT;
        let blocks: Vec<BlockId> = function.cfg().order.into_iter().filter(is_eligible).collect();
        let mut pending = alike(&blocks, |id| {
            let block = &function.blocks[id];
            Some((block.terminator(), block.edges.iter().map(|edge| edge.target).collect::<Vec<_>>()))
        });
        let mut merged = false;
        while let Some(group) = pending.pop() {
            merged |= merge(function, &group, machine, &mut pending);
        }
        if !merged {
            return;
        }
    }
    function.simplify(isa);
}

/// The groups of two or more blocks with one key, in the order of their first members.
pub fn alike<K: std::hash::Hash + Eq>(blocks: &[BlockId], key: impl Fn(BlockId) -> Option<K>) -> Vec<Vec<BlockId>> {
    let (mut groups, mut numbers) = (Vec::<Vec<BlockId>>::new(), Map::default());
    for (id, key) in blocks.iter().filter_map(|&id| Some((id, key(id)?))) {
        let number = *numbers.entry(key).or_insert(groups.len());
        groups.resize(groups.len().max(number + 1), Vec::new());
        groups[number].push(id);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// The blocks of `group` have the same terminator and edges. Subgroups that agree further go to `pending`.
fn merge(function: &mut Function, group: &[BlockId], machine: &dyn Machine, pending: &mut Vec<Vec<BlockId>>) -> bool {
    let isa = machine.isa();
    let agree = |function: &Function, depth: usize| {
        let model = from_end(function, group[0], depth).filter(|inst| may_be_shared(inst, machine));
        model.is_some() && group.iter().all(|&id| from_end(function, id, depth) == model)
    };
    let mut shared = 0;
    while agree(function, shared) || shared > 0 && function.for_size() && align(function, group, shared, machine) {
        shared += 1;
    }
    if shared == 0 {
        return false;
    }
    let model = &function.blocks[group[0]];
    let length: usize = model.insts[model.insts.len() - shared..].iter().map(|inst| inst.length(isa)).sum();
    // A block that jumps already needs no new jump, and nor does one that vanishes.
    let jumps_anyway = model.jump_target().is_some();
    let vanishing = group.iter().filter(|&&id| function.blocks[id].insts.len() == shared).count();
    let shortest = if !function.for_size() {
        SHORTEST_FOR_SPEED
    } else if jumps_anyway || vanishing == group.len() {
        1
    } else {
        2
    };
    let ends_dead = model.terminator().opcode == Opcode::Jump && !jumps_anyway;
    let pays = length >= shortest + usize::from(ends_dead && length == 0);
    pending.extend(alike(group, |id| from_end(function, id, shared).filter(|inst| may_be_shared(inst, machine))));
    if pays {
        let frequency = group.iter().map(|&id| function.blocks[id].frequency).sum();
        let tail = Block {
            insts: model.insts[model.insts.len() - shared..].to_vec(),
            frequency,
            params: Vec::new(),
            edges: model.edges.clone(),
        };
        let tail = function.add_block(tail);
        for &id in group {
            let block = &mut function.blocks[id];
            block.insts.truncate(block.insts.len() - shared);
            *block = Block::jumping_to(tail, std::mem::take(&mut block.insts), block.frequency);
        }
    }
    pays
}

fn from_end(function: &Function, id: BlockId, depth: usize) -> Option<&Inst> {
    function.blocks[id].insts.iter().rev().nth(depth)
}

/// A verifier lets one access see only one kind of memory. So each is marked with the value that it takes for its
/// address, which keeps it from being merged with another; stack slots and globals are all of one kind.
pub fn mark_accesses(function: &mut Function, isa: &Isa) {
    let mut is_plain = vec![false; function.banks.len()];
    for inst in function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.is_pure(isa)) {
        inst.virtual_defs(isa).for_each(|result| is_plain[result] = inst.virtual_uses(isa).next().is_none());
    }
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let base = inst.record(isa).and_then(|record| inst.operands[record.address_operand()?].as_virtual());
        inst.address = base.filter(|&base| !is_plain[base]);
    }
}

fn may_be_shared(inst: &Inst, machine: &dyn Machine) -> bool {
    !matches!(inst.opcode, Opcode::Assembly(_))
        && (inst.effect(machine.isa()) != Some(Op::Call) || machine.may_share_call(inst))
}
