//! The register allocator.
//!
//! Virtual registers that a copy would join form a *web*. A web starts as one *piece*; pieces get registers longest
//! first, evict lighter ones, and are split along minimum cuts when nothing is free. What no piece holds in a register
//! lies in the web's stack slot, or is computed again. The code is not touched until the result has been checked.

mod assign;
mod check;
mod cut;
mod moves;
mod occupancy;
mod points;
mod resolve;
mod rewrite;
mod split;
mod unallocated;
mod webs;

use super::{Function, Machine, Virtual};
use crate::collections::Map;
use crate::diagnostic::Result;
use crate::graph::BlockId;
use crate::rules::Register;
use crate::scalar::SlotId;
pub use unallocated::leave_ssa;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Location {
    Register(Register),
    Slot(SlotId),
    /// Nowhere: the instruction that defines this register is repeated.
    Recomputed(Virtual),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Move {
    to: Location,
    from: Location,
}

/// Where a list of moves goes. Instructions are numbered through the blocks in reverse postorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Gap {
    Before(u32),
    After(u32),
    Edge(BlockId, usize),
}

struct Allocation {
    /// For each instruction, the register of each virtual operand in order; `None` if it is dropped.
    registers: Vec<Option<smallvec::SmallVec<[Register; 4]>>>,
    /// Each list runs in order, and has a register on at least one side of every move.
    moves: Map<Gap, Vec<Move>>,
}

/// `order` has the registers of the first bank, the preferred first.
pub fn allocate(function: &mut Function, machine: &dyn Machine, order: &[Register], verify: bool) -> Result<()> {
    let points = points::Points::new(function);
    let webs = webs::Webs::new(function, &points, machine.isa());
    let assigned = assign::assign(function, &points, &webs, machine, order)?;
    let (allocation, slots) = resolve::resolve(function, &points, &webs, &assigned, machine);
    function.surroundings.slots = slots;
    if verify {
        check::check(function, &points, &allocation, machine)?;
    }
    rewrite::rewrite(function, &points, allocation, &webs);
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            let Some(copy) = machine.as_copy(inst) else { return true };
            *inst = copy.from_source(inst.source.0);
            inst.operands[0] != inst.operands[1]
        });
    }
    Ok(())
}
