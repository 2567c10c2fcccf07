//! The order that the instructions of a region must keep.

use crate::machine::prelude::*;

/// The members of a set.
pub fn each(set: u64) -> impl Iterator<Item = usize> {
    BitSet::from(set).iter()
}

/// For each instruction, those that must be in its bundle or an earlier one.
pub fn dependences(insts: &[Inst], isa: &Isa) -> Vec<u64> {
    let registers: Vec<(BitSet, BitSet)> =
        insts.iter().map(|inst| (inst.own_reads(isa), inst.own_writes(isa))).collect();
    let before = |index: usize| {
        let (later, (reads, writes)) = (&insts[index], registers[index]);
        let must_precede = |&order: &usize| {
            let (earlier, (read, written)) = (&insts[order], registers[order]);
            let shares_memory = match (earlier.effect(isa), later.effect(isa)) {
                (_, Some(Op::Branch | Op::Jump | Op::Call | Op::TailCall | Op::Return)) => true,
                // The start of a hardware loop must be near.
                (_, Some(Op::Barrier)) if later.operands.iter().any(|operand| operand.as_label().is_some()) => true,
                (None, _) | (_, None) => false,
                _ if earlier.flags.is_ordered && later.flags.is_ordered => true,
                (Some(Op::Load), Some(Op::Load)) => false,
                (Some(Op::Load | Op::Store), Some(Op::Load | Op::Store)) => !earlier.is_apart_from(later, isa),
                _ => true,
            };
            shares_memory || written.intersects(reads | writes) || read.intersects(writes)
        };
        (0..index).filter(must_precede).fold(0, |set, order| set | 1 << order)
    };
    (0..insts.len()).map(before).collect()
}

/// Instructions are reordered within runs of this many, whose sets fit a word.
pub const WINDOW: usize = 64;

pub fn members(insts: &[Inst], set: u64) -> smallvec::SmallVec<[&Inst; 6]> {
    each(set).map(|index| &insts[index]).collect()
}
