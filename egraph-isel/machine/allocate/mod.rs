//! The register allocator.
//!
//! Virtual registers that a copy would join form a *web*. A web starts as one *piece*; pieces get registers in turn,
//! evict lighter ones, and are split along minimum cuts when nothing is free. What no piece holds in a register
//! lies in the web's stack slot, or is computed again.

mod allocation;
mod assign;
mod cut;
mod halves;
mod moves;
mod occupancy;
mod points;
mod policy;
mod resolve;
mod rewrite;
mod split;
mod unallocated;
mod webs;

use crate::code::MachineFunction;
use crate::support::Result;
use crate::target::Machine;

pub use policy::Policy;
pub use unallocated::leave_ssa;

pub fn allocate(function: &mut MachineFunction, machine: &dyn Machine, policy: Policy) -> Result<()> {
    let points = points::Points::new(function);
    let webs = webs::Webs::new(function, &points, machine.isa(), |inst| machine.halving(inst));
    let problem = webs::Problem { function, points: &points, webs: &webs, machine };
    let (segments, occupancy) = assign::assign(problem, policy)?;
    let (allocation, slots) = resolve::resolve(problem, &segments, &occupancy);
    function.info.slots = slots;
    rewrite::rewrite(function, &points, allocation, &webs);
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| halves::simplify(inst, machine));
    }
    Ok(())
}
