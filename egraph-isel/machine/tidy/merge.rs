//! Blocks that end alike and leave alike share one copy of their ending, and the sides of a branch what both begin with.

use crate::machine::liveness::writes_register_only;
use crate::machine::prelude::*;

/// When compiling for speed, only so many instructions are worth a jump, and only outside hot code.
const SHORTEST_FOR_SPEED: usize = 3;
const HOT: f32 = 0.2;
const ROUNDS: usize = 3;
/// How far an instruction is moved to meet its like.
const REACH: usize = 8;

type Groups = Vec<Vec<BlockId>>;

pub const MERGE_HEADS: MachinePass = ("merge-heads", merge_heads);
pub const MERGE_TAILS: MachinePass = ("merge-tails", merge_tails);

pub fn merge_heads(function: &mut MachineFunction, machine: &dyn Machine) {
    if !function.for_size() {
        return;
    }
    let (isa, cfg) = (machine.isa(), function.cfg());
    for &id in cfg.order.iter().rev() {
        let (exit, edges) = (function.blocks[id].terminator().clone(), &function.blocks[id].edges);
        let sides = Vec::from_iter(edges.iter().map(|edge| edge.target));
        let is_shared = sides.iter().any(|&side| cfg.predecessors[side].len() > 1);
        if exit.effect(isa) != Some(Op::Branch) || sides[0] == sides[1] || is_shared {
            continue;
        }
        // A verifier would not pass what the branch shows about a register on to an earlier copy of it.
        let can_rise = |inst: &Inst| {
            writes_register_only(inst, machine)
                && !inst.record(isa).is_some_and(|record| record.is_patched())
                && are_independent(inst, &exit, machine)
                && !machine.reads(inst).intersects(machine.verifier().narrowed(&exit))
        };
        let common = |function: &MachineFunction| {
            let [one, other] = [0, 1].map(|side| function.blocks[sides[side]].body());
            let mut movable = one.iter().take(REACH).filter(|inst| can_rise(inst));
            movable
                .find_map(|inst| Some([distance(inst, one.iter(), machine)?, distance(inst, other.iter(), machine)?]))
        };
        while let Some(places) = common(function) {
            let [inst, _] = [0, 1].map(|side| function.blocks[sides[side]].insts.remove(places[side]));
            function.blocks[id].append([inst.speculated()]);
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
    let shares_registers =
        writes(pure).intersects(reads(other) | writes(other)) || reads(pure).intersects(writes(other));
    let is_barrier = matches!(other.opcode, Opcode::Assembly(_)) || other.effect(isa) == Some(Op::Call);
    !(shares_registers || is_barrier || is_spill_access(pure) && is_spill_access(other))
}

/// How many of `insts` come before the like of `wanted`, if it can pass them all.
fn distance<'i>(wanted: &Inst, insts: impl Iterator<Item = &'i Inst>, machine: &dyn Machine) -> Option<usize> {
    let mut near = insts.take(REACH).enumerate();
    near.find(|(_, inst)| *inst == wanted || !are_independent(wanted, inst, machine))
        .and_then(|(distance, inst)| (inst == wanted).then_some(distance))
}

/// Tries to give all blocks the same instruction before their last `depth` ones.
fn align(function: &mut MachineFunction, group: &[BlockId], depth: usize, machine: &dyn Machine) -> bool {
    let (isa, stack_pointer) = (machine.isa(), Some(Operand::Register(machine.conventions().stack_pointer)));
    let before = |id: BlockId| function.blocks[id].insts.iter().rev().skip(depth);
    let can_move = |inst: &&Inst| writes_register_only(inst, machine) && inst.result(isa) != stack_pointer;
    let mut movable = before(group[0]).take(REACH).filter(can_move);
    let distances = |inst| group.iter().map(|&id| distance(inst, before(id), machine)).collect::<Option<Vec<_>>>();
    let Some(distances) = movable.find_map(distances) else { return false };
    for (&id, distance) in group.iter().zip(distances) {
        let insts = &mut function.blocks[id].insts;
        let end = insts.len() - depth;
        insts[end - distance - 1..end].rotate_left(1);
    }
    true
}

pub fn merge_tails(function: &mut MachineFunction, machine: &dyn Machine) {
    if function.info.keeps_calls {
        return;
    }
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
pub fn alike<K: std::hash::Hash + Eq>(blocks: &[BlockId], key: impl Fn(BlockId) -> Option<K>) -> Groups {
    let (mut groups, mut numbers) = (Groups::new(), Map::default());
    for (id, key) in blocks.iter().filter_map(|&id| Some((id, key(id)?))) {
        let number = *numbers.entry(key).or_insert(groups.len());
        groups.resize(groups.len().max(number + 1), Vec::new());
        groups[number].push(id);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// The blocks of `group` have the same terminator and edges. Subgroups that agree further go to `pending`.
fn merge(function: &mut MachineFunction, group: &[BlockId], machine: &dyn Machine, pending: &mut Groups) -> bool {
    let isa = machine.isa();
    let agree = |function: &MachineFunction, depth: usize| {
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
        let mut insts = model.insts[model.insts.len() - shared..].to_vec();
        insts.iter_mut().for_each(|inst| inst.source.1 = Note::MERGED);
        let tail = Block { insts, frequency, params: Vec::new(), edges: model.edges.clone() };
        let tail = function.add_block(tail);
        for &id in group {
            let block = &mut function.blocks[id];
            block.insts.truncate(block.insts.len() - shared);
            *block = Block::jumping_to(tail, std::mem::take(&mut block.insts), block.frequency);
        }
    }
    pays
}

fn from_end(function: &MachineFunction, id: BlockId, depth: usize) -> Option<&Inst> {
    function.blocks[id].insts.iter().rev().nth(depth)
}

fn may_be_shared(inst: &Inst, machine: &dyn Machine) -> bool {
    !matches!(inst.opcode, Opcode::Assembly(_))
        && (inst.effect(machine.isa()) != Some(Op::Call) || machine.verifier().may_share_call(inst))
}
