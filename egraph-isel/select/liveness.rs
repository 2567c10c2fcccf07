//! Whether a value of the source is needed after a position.

use fixedbitset::FixedBitSet;

use super::positions::{Position, Positions};

/// In a function with more blocks, whatever comes later in their order counts as reached.
const MOST_BLOCKS: usize = 4096;
/// A value with more uses counts as alive up to the last.
const MOST_USES: usize = 16;

pub struct Reach {
    /// By block: those that it reaches without going round a loop.
    ahead: Vec<FixedBitSet>,
}

impl Reach {
    pub fn new(positions: &Positions) -> Self {
        let (cfg, count) = (&positions.cfg, positions.cfg.block_count());
        let mut ahead = vec![FixedBitSet::new(); if count > MOST_BLOCKS { 0 } else { count }];
        for &block in cfg.order.iter().rev().filter(|_| count <= MOST_BLOCKS) {
            let mut reached = FixedBitSet::with_capacity(count);
            reached.insert(block.index());
            for &next in cfg.successors[block].iter().filter(|&&next| !cfg.is_retreating(block, next)) {
                reached.union_with(&ahead[next]);
            }
            ahead[block] = reached;
        }
        Self { ahead }
    }

    /// For a value that appears at `born`, and has these uses in order.
    pub fn is_live_after(&self, positions: &Positions, born: Position, uses: &[Position], here: Position) -> bool {
        let (block, later) = (positions.block(here), &uses[uses.partition_point(|&used| used <= here)..]);
        let is_reached = |&used: &Position| {
            self.ahead.get(block.index()).is_none_or(|ahead| ahead.contains(positions.block(used).index()))
        };
        let around = positions.loops.innermost(block);
        later.len() > MOST_USES
            || later.iter().any(is_reached)
            || around.is_some_and(|header| !positions.loops.contains(header, positions.block(born)))
    }
}
