//! What a target with bundles, or packets, says about them.

use crate::code::{Encoded, Guard, Inst, Namer};
use crate::rules::Features;
use crate::scalar::FunctionInfo;
use crate::support::BlockId;

/// How far a branch may have to go, by [`Marks::reach`](super::Marks::reach).
pub const REACHES: [i64; 5] = [1 << 10, 1 << 14, 1 << 16, 1 << 23, 1 << 31];

pub trait Bundler: Sync {
    /// Turns a pseudo-instruction into those that it stands for.
    fn expand(&self, inst: Inst, info: &mut FunctionInfo, out: &mut Vec<Inst>);

    /// The bytes of a bundle, if the target allows it. Any one instruction is a bundle.
    fn size(&self, members: &[&Inst]) -> Option<u32>;

    /// The guard under which a branch is taken, with the comparison that must come first.
    fn split_branch(&self, branch: &Inst) -> Option<(Option<Inst>, Guard)>;

    /// A branch like `model` that is taken under a guard.
    fn branch_on(&self, guard: Guard, model: &Inst) -> Inst;

    fn can_guard(&self, inst: &Inst) -> bool;

    /// Whether every branch can say that it is likely to be taken.
    fn takes_hints(&self, features: Features) -> bool;

    /// How the processor can count the rounds of a loop that begins at `start`.
    fn hardware_loop(&self, body: &[Inst], branch: &Inst, start: BlockId) -> Option<HardwareLoop>;

    /// What an independent check finds wrong with a bundle.
    fn fault(&self, members: &[&Inst]) -> Option<&'static str>;

    fn encode(&self, members: &[&Inst], distance: &dyn Fn(BlockId) -> i64, out: &mut Encoded);
    fn text(&self, members: &[&Inst], name: Namer) -> String;
}

pub struct HardwareLoop {
    pub setup: Vec<Inst>,
    /// Goes before the loop's branch, and jumps to the start while rounds are left.
    pub end: Inst,
}
