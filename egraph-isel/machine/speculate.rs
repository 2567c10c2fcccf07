//! Moves pure instructions above branches, into slots that a bundle there leaves empty.
//!
//! A block takes as many bundles as its longest chain of dependences. If the chains of that length all start with pure
//! instructions whose operands its dominator has in time, those go there, and the block takes one bundle less.

use super::prelude::*;
use crate::support::{Dominators, Loops};

pub const SPECULATE: MachinePass = ("speculate", speculate);

/// How many instructions a bundle is counted on to hold.
const SLOTS: usize = 3;
/// Each instruction that moves keeps a register for longer.
const MOST_MOVED: usize = 3;
const MOST_BLOCKS_CROSSED: usize = 64;
const LONGEST_RUN: usize = 32;
/// A block gets no help from one that runs so much more often.
const RAREST: f32 = 0.2;

fn speculate(function: &mut MachineFunction, machine: &dyn Machine) {
    if machine.bundler().is_none() || function.for_size() {
        return;
    }
    let (isa, cfg) = (machine.isa(), function.cfg());
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let passed: Set<Virtual> =
        function.blocks.iter().flat_map(|block| &block.edges).flat_map(|edge| edge.args.clone()).collect();
    let is_straight =
        Vec::from_iter(function.blocks.iter().map(|block| block.insts.iter().all(|inst| is_plain(inst, isa))));
    for &id in &cfg.order[1..] {
        let above = dominators.parent(id);
        if function.blocks[above].terminator().effect(isa) != Some(Op::Branch)
            || loops.innermost(above) != loops.innermost(id)
            || function.blocks[id].frequency < RAREST * function.blocks[above].frequency
            || !is_quiet_between(above, id, &cfg, &is_straight)
        {
            continue;
        }
        let mut room = MOST_MOVED;
        while let Some(heads) = movable_heads(function, above, id, &passed, isa).filter(|heads| heads.len() <= room) {
            room -= heads.len();
            let moved = Vec::from_iter(heads.into_iter().rev().map(|index| function.blocks[id].insts.remove(index)));
            function.blocks[above].append(moved.into_iter().rev().map(Inst::speculated));
        }
    }
}

fn is_plain(inst: &Inst, isa: &Isa) -> bool {
    inst.opcode == Opcode::Jump
        || inst.is_pure(isa)
        || matches!(inst.effect(isa), Some(Op::Load | Op::Store | Op::Branch))
}

/// Whether nothing on the way from a block's dominator makes a call, which a value would have to survive.
fn is_quiet_between(above: BlockId, id: BlockId, cfg: &Cfg, is_straight: &[bool]) -> bool {
    let (mut seen, mut pending) =
        (Vec::new(), cfg.predecessors[id].iter().take(MOST_BLOCKS_CROSSED + 1).copied().collect::<Vec<_>>());
    while let Some(block) = pending.pop() {
        if block == id || seen.len() + pending.len() > MOST_BLOCKS_CROSSED || block != above && !is_straight[block] {
            return false;
        }
        if block != above && !seen.contains(&block) {
            seen.push(block);
            pending.extend(cfg.predecessors[block].iter().take(MOST_BLOCKS_CROSSED + 1));
        }
    }
    true
}

/// How many bundles an instruction must wait for one that it reads. A store and a branch take a new value at once.
fn delay(reader: &Inst, value: Virtual, isa: &Isa) -> usize {
    match reader.effect(isa) {
        Some(Op::Branch) => 0,
        Some(Op::Store) if reader.operands[0] == Operand::Virtual(value) => 0,
        None | Some(Op::Load | Op::Store) => 1,
        _ => 0,
    }
}

/// The earliest bundle of `inst` after `insts`, whose own are `levels`.
fn level(inst: &Inst, insts: &[Inst], levels: &[usize], isa: &Isa) -> usize {
    let ready = |value: Virtual| {
        let made = insts.iter().position(|earlier| earlier.virtual_defs(isa).any(|own| own == value))?;
        Some(levels[made] + delay(inst, value, isa))
    };
    inst.virtual_uses(isa).filter_map(ready).max().unwrap_or(0)
}

fn levels(insts: &[Inst], isa: &Isa) -> Vec<usize> {
    let mut levels = Vec::with_capacity(insts.len());
    insts.iter().enumerate().for_each(|(index, inst)| levels.push(level(inst, &insts[..index], &levels, isa)));
    levels
}

/// The instructions whose leaving shortens the start of a block, if all can go to the end of `above`.
fn movable_heads(
    function: &MachineFunction,
    above: BlockId,
    id: BlockId,
    passed: &Set<Virtual>,
    isa: &Isa,
) -> Option<Vec<usize>> {
    let (own, theirs) = (&function.blocks[id].insts, &function.blocks[above].insts);
    let own =
        &own[..own.iter().take(LONGEST_RUN).position(|inst| !is_plain(inst, isa)).map_or(own.len(), |call| call + 1)];
    let theirs =
        &theirs[theirs.len() - theirs.iter().rev().take(LONGEST_RUN).take_while(|inst| is_plain(inst, isa)).count()..];
    if own.len() > LONGEST_RUN {
        return None;
    }
    let (own_levels, their_levels) = (levels(own, isa), levels(theirs, isa));
    let (height, their_height) = (*own_levels.iter().max()?, *their_levels.iter().max()?);
    // How many bundles must follow that of each.
    let mut tails = vec![0; own.len()];
    for index in (0..own.len()).rev() {
        let readers = own[index].virtual_defs(isa).flat_map(|value| {
            let later = own
                .iter()
                .zip(&tails)
                .skip(index + 1)
                .filter(move |later| later.0.virtual_uses(isa).any(|used| used == value));
            later.map(move |(reader, tail)| tail + delay(reader, value, isa))
        });
        tails[index] = readers.max().unwrap_or(0);
    }
    let heads = Vec::from_iter((0..own.len()).filter(|&index| tails[index] == height && height > 0));
    let can_move = |&index: &usize| {
        let (inst, record) = (&own[index], own[index].record(isa));
        let is_simple = record.is_some_and(|record| {
            record.effect.is_none() && record.tied_operand().is_none() && record.writes.is_empty()
        });
        // The new value of a variable would need a register beside the old one.
        let is_local = |value: Virtual| !passed.contains(&value) && function.banks[value].index() == 0;
        let is_ready = |value: Virtual| {
            !function.blocks[id].params.contains(&value)
                && own[..index].iter().all(|earlier| earlier.virtual_defs(isa).all(|own| own != value))
        };
        is_simple
            && inst.virtual_defs(isa).all(is_local)
            && inst.virtual_uses(isa).all(is_ready)
            && level(inst, theirs, &their_levels, isa) <= their_height
    };
    let words = |insts: &mut dyn Iterator<Item = &Inst>| insts.map(|inst| inst.length(isa)).sum::<usize>();
    let has_room =
        words(&mut theirs.iter().chain(heads.iter().map(|&index| &own[index]))) <= SLOTS * (their_height + 1) + 1;
    (!heads.is_empty() && has_room && heads.iter().all(can_move)).then_some(heads)
}
