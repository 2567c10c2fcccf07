//! The edges of a function, and its blocks in reverse postorder.

use smallvec::SmallVec;

use crate::support::collections::index_type;

index_type!(BlockId);

pub const ENTRY: BlockId = BlockId(0);

pub type Blocks = SmallVec<[BlockId; 4]>;

/// The edges of a function. Parallel edges appear once each; unreachable blocks are nobody's predecessors.
pub struct Cfg {
    pub successors: Vec<Blocks>,
    pub predecessors: Vec<Blocks>,
    /// The reachable blocks in reverse postorder.
    pub order: Vec<BlockId>,
    /// Each block's place in `order`.
    pub rank: Vec<u32>,
}

impl Cfg {
    pub fn new(successors: impl IntoIterator<Item = Blocks>) -> Self {
        let successors: Vec<Blocks> = successors.into_iter().collect();
        let mut seen = vec![false; successors.len()];
        let mut order = Vec::with_capacity(successors.len());
        let mut stack = vec![(ENTRY, successors[ENTRY].len())];
        seen[ENTRY] = true;
        // Successors are visited last first, so that the first one comes first in the order.
        while let Some((block, left)) = stack.last_mut() {
            if *left == 0 {
                order.push(*block);
                stack.pop();
                continue;
            }
            *left -= 1;
            let next = successors[*block][*left];
            if !std::mem::replace(&mut seen[next], true) {
                stack.push((next, successors[next].len()));
            }
        }
        order.reverse();
        let mut rank = vec![u32::MAX; successors.len()];
        let mut predecessors = vec![Blocks::new(); successors.len()];
        for (place, &block) in order.iter().enumerate() {
            rank[block] = place as u32;
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        Self { successors, predecessors, order, rank }
    }

    pub fn block_count(&self) -> usize {
        self.successors.len()
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank[block] != u32::MAX
    }

    /// Whether the edge closes a cycle.
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }
}
