//! The choices of the allocator that no one setting gets right for every function.

use crate::code::MachineFunction;
use crate::rules::Register;
use crate::scalar::FunctionInfo;
use crate::target::Conventions;

/// Saving and restoring a preserved register takes two instructions, which later pieces may share.
const OPENING_COST: f32 = 1.4;
const OPENING_TIME: f32 = 1.7;
const SHARED_OPENING_COST: f32 = 0.3;

#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// The registers of the first bank, the preferred first.
    pub order: &'a [Register],
    pub priority: Priority,
    /// That of the first use of a preserved register.
    pub opening_cost: f32,
    /// A value that lives across a call takes a preserved register whenever one is left.
    pub saves_freely: bool,
}

/// Which pieces get their registers first.
#[derive(Clone, Copy)]
pub enum Priority {
    Length,
    /// The most uses for their length. They then get the registers that short forms take.
    Density,
    Uses,
}

impl<'a> Policy<'a> {
    pub fn usual(conventions: &'a Conventions, function: &MachineFunction) -> Self {
        if function.for_size() { Self::for_size(conventions, &function.info)[0] } else { Self::for_speed(conventions) }
    }

    fn for_speed(conventions: &'a Conventions) -> Self {
        Self {
            order: &conventions.order[0],
            priority: Priority::Length,
            opening_cost: OPENING_TIME,
            saves_freely: false,
        }
    }

    /// One for each of selection's tunings for size.
    pub fn for_size(conventions: &'a Conventions, info: &FunctionInfo) -> [Self; 3] {
        // Shared routines save any number of registers for the same two instructions.
        let saves_freely = info.frame_routines.is_some();
        let costs = if info.frame_routines.is_some() {
            [SHARED_OPENING_COST; 2]
        } else {
            [OPENING_COST, conventions.other_opening_cost]
        };
        let usual = Self { opening_cost: costs[0], saves_freely, ..Self::for_speed(conventions) };
        // Where no register is saved and all are alike, long pieces are the hard ones to place.
        let priority = if conventions.preserved.is_empty() { Priority::Length } else { Priority::Density };
        let other = Self { priority, opening_cost: costs[1], ..usual };
        [Self { priority, ..usual }, Self { priority: Priority::Uses, ..other }, other]
    }
}
