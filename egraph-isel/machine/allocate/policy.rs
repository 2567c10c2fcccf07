//! The choices of the allocator that no one setting gets right for every function.

use crate::code::MachineFunction;
use crate::rules::Register;
use crate::scalar::FunctionInfo;
use crate::target::Conventions;

/// Saving and restoring a preserved register takes two instructions, which later pieces may share.
const OPENING_COST: f32 = 1.4;

#[derive(Clone, Copy)]
pub struct Policy<'a> {
    /// The registers of the first bank, the preferred first.
    pub order: &'a [Register],
    pub priority: Priority,
    /// That of the first use of a preserved register.
    pub opening_cost: f32,
    /// What a spilled value costs besides its loads and stores.
    pub slot_cost: f32,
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
        Self { order: &conventions.order[0], priority: Priority::Length, opening_cost: OPENING_COST, slot_cost: 0.0 }
    }

    /// One for each of selection's tunings for size.
    pub fn for_size(conventions: &'a Conventions, info: &FunctionInfo) -> [Self; 3] {
        let mut usual = Self::for_speed(conventions);
        let mut other_cost = conventions.other_opening_cost;
        if info.frame_routines.is_some() {
            (usual.opening_cost, other_cost) = (crate::support::knob("OPEN", 0.1), crate::support::knob("OPEN2", 0.1));
            usual.slot_cost = crate::support::knob("SLOT", 1.0);
        }
        // Where no register is saved and all are alike, long pieces are the hard ones to place.
        let priority = if conventions.preserved.is_empty() { Priority::Length } else { Priority::Density };
        let other = Self { priority, opening_cost: other_cost, ..usual };
        [Self { priority, ..usual }, Self { priority: Priority::Uses, ..other }, other]
    }
}
