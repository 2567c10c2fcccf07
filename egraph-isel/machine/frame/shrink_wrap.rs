//! Finds the smallest part of a function that needs its frame, so that early exits pay for none.

use crate::machine::prelude::*;
use crate::support::{Dominators, Loops};

/// Where the prologue goes, and whether each block runs after it. No path leads from those blocks back to it.
pub fn framed_region(function: &MachineFunction, isa: &Isa, needs: impl Fn(BlockId) -> bool) -> (BlockId, Vec<bool>) {
    let everywhere = (ENTRY, vec![true; function.blocks.len()]);
    if function.info.calls_returns_twice || function.info.has_frame_pointer || needs(ENTRY) {
        return everywhere;
    }
    let cfg = function.cfg();
    let dominators = Dominators::new(&cfg);
    let needy = cfg.order.iter().copied().filter(|&block| needs(block));
    let Some(mut start) = needy.reduce(|one, other| dominators.common(one, other)) else { return everywhere };
    let loops = Loops::new(&cfg, &dominators);
    while start != ENTRY
        && let Some(outermost) = loops.around(start).last()
    {
        start = dominators.parent(outermost);
    }
    let (mut reached, mut pending) = (vec![false; cfg.block_count()], cfg.successors[start].to_vec());
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            pending.extend(&cfg.successors[block]);
        }
    }
    let inside: Vec<bool> =
        (0..cfg.block_count()).map(|block| dominators.dominates(start, BlockId::new(block))).collect();
    // An epilogue can go on the edge of a branch, but not on that of a jump through a table.
    let is_indirect = |block: BlockId| function.blocks[block].terminator().effect(isa) == Some(Op::Jump);
    let jumps_out = |&block: &BlockId| {
        inside[block] && is_indirect(block) && cfg.successors[block].iter().any(|&next| !inside[next])
    };
    let epilogues = |&block: &BlockId| {
        let returns = matches!(function.blocks[block].terminator().effect(isa), Some(Op::Return | Op::TailCall));
        usize::from(returns) + cfg.successors[block].iter().filter(|&&next| !inside[next]).count()
    };
    // A region that never returns, such as a report of an error, needs no epilogue at all.
    let grows =
        function.for_size() && cfg.order.iter().filter(|&&block| inside[block]).map(epilogues).sum::<usize>() > 0;
    if grows || reached[start] || cfg.order.iter().any(jumps_out) { everywhere } else { (start, inside) }
}
