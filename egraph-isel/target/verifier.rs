//! What selection and the machine passes ask of a target whose code a verifier must follow.

use crate::code::{Inst, MachineFunction};
use crate::rules::Register;
use crate::support::{BitSet, BlockId, Cfg};

/// The defaults are for code that nothing verifies.
pub trait VerifierPolicy: Sync {
    /// Whether an access may take its address from a sum, though it could hold the offset itself.
    fn accepts_moved_base(&self) -> bool {
        true
    }

    /// Whether a value may be computed above the tests that its users follow.
    fn may_hoist_past_tests(&self) -> bool {
        true
    }

    /// The registers that an instruction shows something about, which does not then hold for their copies.
    fn narrowed(&self, _inst: &Inst) -> BitSet {
        BitSet::default()
    }

    /// The register in which `inst` leaves a value that is taken for a constant once a test finds it equal to one.
    fn testable_result(&self, _inst: &Inst) -> Option<Register> {
        None
    }

    /// Whether paths with different arguments may share this call.
    fn may_share_call(&self, _call: &Inst) -> bool {
        true
    }

    /// For each block, the successor that had best follow it. It may be empty.
    fn preferred_successors(&self, _cfg: &Cfg) -> Vec<Option<BlockId>> {
        Vec::new()
    }

    /// Whether a block may fall through to the head of its loop.
    fn may_fall_back(&self) -> bool {
        true
    }

    /// For each block, whether it must end in a jump even to the next one. It may be empty.
    fn needs_jump(&self, _function: &MachineFunction) -> Vec<bool> {
        Vec::new()
    }

    /// The way out for a function whose fixed frame is too small.
    fn frame_advice(&self) -> &str {
        "use less stack"
    }

    /// The compiler's own branches use one part in so many of their range.
    fn branch_share(&self) -> i64 {
        1
    }
}

pub struct Unverified;

impl VerifierPolicy for Unverified {}
