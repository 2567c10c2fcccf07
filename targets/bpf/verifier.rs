//! What a verifier can follow in selected and allocated code.

use super::target::Bpf;
use crate::machine::prelude::*;
use crate::support::{Dominators, Loops};
use crate::target::VerifierPolicy;

const MAP_LOOKUP: i64 = 1;

impl VerifierPolicy for Bpf<'_> {
    /// It refuses an access to the context through a pointer that has been moved.
    fn accepts_moved_base(&self) -> bool {
        false
    }

    /// Above a test, a value would be made of operands that it has no bounds for yet.
    fn may_hoist_past_tests(&self) -> bool {
        false
    }

    fn narrowed(&self, inst: &Inst) -> BitSet {
        if inst.effect(self.isa) == Some(Op::Branch) { inst.own_reads(self.isa) } else { BitSet::default() }
    }

    /// That is a number, or a pointer that it takes for 0 once it is found null.
    fn testable_result(&self, inst: &Inst) -> Option<Register> {
        let record = inst.record(self.isa)?;
        if record.effect == Some(Op::Call) {
            // A function of the program may pass a pointer off as an integer.
            let helper = inst.operands[0].as_immediate()?;
            return if helper == MAP_LOOKUP || inst.flags.yields_number {
                Some(inst.outputs().first()?.1)
            } else {
                None
            };
        }
        // The context holds pointers as words. The stack and globals hold them only as 64 bits.
        let widest_number = if inst.address.is_some() { 2 } else { 4 };
        let is_number = record.effect == Some(Op::Load) && record.displaced_access?.1 <= widest_number;
        if is_number { inst.result(self.isa)?.as_register() } else { None }
    }

    /// The kernel patches a call of one of its own functions for the arguments that it saw last. Helpers are checked
    /// on each path.
    fn may_share_call(&self, call: &Inst) -> bool {
        matches!(call.operands[0], Operand::Immediate(_))
    }

    fn preferred_successors(&self, cfg: &Cfg) -> Vec<Option<BlockId>> {
        short_ways(cfg)
    }

    fn frame_advice(&self) -> &str {
        "keep large objects in a per-CPU array map, or move a part of the work into another function; where the \
         runtime allows more, pass `-bpf-stack-size`"
    }

    fn may_fall_back(&self) -> bool {
        false
    }

    fn needs_jump(&self, function: &MachineFunction) -> Vec<bool> {
        may_close_loop(function)
    }

    /// It patches instructions in, and refuses the program if a jump across them then falls short.
    fn branch_share(&self) -> i64 {
        2
    }
}

/// For each branch within a loop, the side that passes fewer branches on its way to the next round. A verifier falls
/// through first, and has room for only 8,192 sides that it has put off.
pub fn short_ways(cfg: &Cfg) -> Vec<Option<BlockId>> {
    let loops = Loops::new(cfg, &Dominators::new(cfg));
    let (mut branches_ahead, mut ways) = (vec![u32::MAX; cfg.block_count()], vec![None; cfg.block_count()]);
    for &from in cfg.order.iter().rev() {
        let Some(header) = loops.innermost(from) else { continue };
        let ahead = |to: BlockId| if cfg.is_retreating(from, to) { 0 } else { branches_ahead[to] };
        let sides = Vec::from_iter(cfg.successors[from].iter().copied().filter(|&to| loops.contains(header, to)));
        let Some(&shortest) = sides.iter().min_by_key(|&&to| ahead(to)) else { continue };
        ways[from] = sides.iter().any(|&to| ahead(to) > ahead(shortest)).then_some(shortest);
        branches_ahead[from] = ahead(shortest).saturating_add(u32::from(cfg.successors[from].len() > 1));
    }
    ways
}

/// For each block, whether a verifier may find that its plain edge closes a loop. Only a jump may do that.
pub fn may_close_loop(function: &MachineFunction) -> Vec<bool> {
    let cfg = function.cfg();
    let dominators = Dominators::new(&cfg);
    let edges =
        || cfg.order.iter().flat_map(|&from| function.blocks[from].edges.iter().map(move |edge| (from, edge.target)));
    // In an irreducible graph, which edges close loops depends on the order of the search.
    let is_irreducible = edges().any(|(from, to)| cfg.is_retreating(from, to) && !dominators.dominates(to, from));
    let mut closes = vec![false; function.blocks.len()];
    for (from, to) in edges().filter(|edge| function.blocks[edge.0].jump_target().is_some()) {
        closes[from] = cfg.is_retreating(from, to) || is_irreducible && cfg.predecessors[to].len() > 1;
    }
    closes
}
