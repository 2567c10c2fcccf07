//! The passes that eBPF wants.

use super::bounds::{hide_untracked, use_tested_copies};
use super::immediates::hide_stored_constants;
use crate::code::MachineFunction;
use crate::machine::{self, Motion};
use crate::ops::Op;
use crate::target::{Machine, MachinePass, Passes};
use crate::transform::{self, StorePolicy};

pub const PASSES: Passes = Passes {
    after_translation: &[
        ("merge-stores", |function, subtarget| transform::merge_stores(function, subtarget, &STORES)),
        ("hide-stored-constants", hide_stored_constants),
        ("hide-untracked", |function, _| hide_untracked(function)),
        ("use-tested-copies", use_tested_copies),
    ],
    before_allocation: &[("mark-accesses", mark_accesses)],
    after_allocation: &[machine::REMOVE_REDUNDANCY, machine::ABSORB_COPIES, ("move-copies", move_copies)],
    // Without a prologue or scratch registers, the code is still as the earlier passes expect it.
    after_frame: &[machine::MERGE_TAILS, ("tidy-merged", tidy_merged), machine::MERGE_TAILS],
};

/// What both sides of a branch begin with rises only once tails have been merged, which it would make unlike.
const TIDY: &[MachinePass] =
    &[machine::REMOVE_REDUNDANCY, machine::ABSORB_COPIES, machine::MERGE_HEADS, ("move-copies", move_copies)];

const STORES: StorePolicy = StorePolicy {
    // Any other memory may be a context, whose fields take only accesses of their own width.
    takes_base: |function, base| function.object(base).is_some() || function.values[base].op == Op::Symbol,
    // A verifier forgets a constant that is read back at another width, unless it is zero.
    may_be_reloaded: |bits| bits == 0,
    is_cheap: |_, _| true,
};

/// Registers are so few that any copy which has moved may have met its like.
fn move_copies(function: &mut MachineFunction, machine: &dyn Machine) {
    let Motion { has_moved, repeats } = machine::move_copies(function, machine);
    if has_moved || repeats {
        machine::remove_redundancy(function, machine);
    }
}

fn tidy_merged(function: &mut MachineFunction, machine: &dyn Machine) {
    if !function.info.keeps_calls {
        TIDY.iter().for_each(|(_, pass)| pass(function, machine));
    }
}

/// A verifier lets one access see only one kind of memory. So each is marked with the value that it takes for its
/// address, which keeps it from being merged with another; stack slots and globals are all of one kind.
pub fn mark_accesses(function: &mut MachineFunction, machine: &dyn Machine) {
    let isa = machine.isa();
    let mut is_plain = vec![false; function.banks.len()];
    for inst in function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.is_pure(isa)) {
        inst.virtual_defs(isa).for_each(|result| is_plain[result] = inst.virtual_uses(isa).next().is_none());
    }
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let base = inst.record(isa).and_then(|record| inst.operands[record.address_operand()?].as_virtual());
        inst.address = base.filter(|&base| !is_plain[base]);
    }
}
