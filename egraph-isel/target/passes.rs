//! The passes that a target names.

use super::machine::Machine;
use super::subtarget::Subtarget;
use crate::code::MachineFunction;
use crate::scalar::Function;

/// Each pass comes with its name.
pub type ScalarPass = (&'static str, fn(&mut Function, &Subtarget));
pub type MachinePass = (&'static str, fn(&mut MachineFunction, &dyn Machine));

/// What runs at each place where targets differ, in order. Those that only improve code are skipped under `-O0`.
pub struct Passes {
    pub after_translation: &'static [ScalarPass],
    pub before_allocation: &'static [MachinePass],
    /// These two only improve code.
    pub after_allocation: &'static [MachinePass],
    pub after_frame: &'static [MachinePass],
}
