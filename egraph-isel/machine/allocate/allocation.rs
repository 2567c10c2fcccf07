//! The result of allocation, before it is written into the code.

use crate::machine::prelude::*;
use crate::scalar::SlotId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    Register(Register),
    Slot(SlotId),
    /// Nowhere: the instruction that defines this register is repeated.
    Recomputed(Virtual),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub to: Location,
    pub from: Location,
}

/// Where a list of moves goes. Instructions are numbered through the blocks in reverse postorder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Gap {
    Before(u32),
    After(u32),
    Edge(BlockId, usize),
}

pub struct Allocation {
    /// For each instruction, the register of each virtual operand in order; `None` if it is dropped.
    pub registers: Vec<Option<smallvec::SmallVec<[Register; 4]>>>,
    /// Each list runs in order, and has a register on at least one side of every move.
    pub moves: Map<Gap, Vec<Move>>,
}
