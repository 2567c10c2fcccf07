//! Tail merging: blocks that end alike and leave alike share one copy of their ending.

use super::{Block, Function, Inst, Machine, Opcode};
use crate::collections::Map;
use crate::graph::BlockId;
use crate::ops::Op;
use crate::rules::Isa;

/// When compiling for speed, only so many instructions are worth a jump, and only outside hot code.
const SHORTEST_FOR_SPEED: usize = 3;
const HOT: f32 = 0.2;
const ROUNDS: usize = 3;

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
    let from_end =
        |function, id: BlockId, depth| from_end(function, id, depth).filter(|inst| may_be_shared(inst, machine));
    let agree = |&depth: &usize| {
        group.iter().all(|&id| {
            from_end(function, id, depth).is_some_and(|inst| Some(inst) == from_end(function, group[0], depth))
        })
    };
    let shared = (0..).take_while(agree).count();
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
    pending.extend(alike(group, |id| from_end(function, id, shared)));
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
