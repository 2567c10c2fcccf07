//! The dominator tree, by iterating to a fixed point over the reverse postorder.

use super::cfg::{BlockId, Cfg, ENTRY};

pub struct Dominators {
    parent: Vec<BlockId>,
    /// A skew-binary ancestor, which makes a climb logarithmic.
    jump: Vec<BlockId>,
    /// The preorder number of each block, and the size of its subtree.
    subtree: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parent = immediate_dominators(cfg);
        let mut subtree = vec![(u32::MAX, 1); cfg.block_count()];
        for &block in cfg.order[1..].iter().rev() {
            subtree[parent[block]].1 += subtree[block].1;
        }
        let mut next_child = vec![1; cfg.block_count()];
        let mut depth = vec![0; cfg.block_count()];
        let mut jump = vec![ENTRY; cfg.block_count()];
        subtree[ENTRY].0 = 0;
        for &block in &cfg.order[1..] {
            let above = parent[block];
            subtree[block].0 = subtree[above].0 + next_child[above];
            next_child[above] += subtree[block].1;
            depth[block] = depth[above] + 1;
            let far = jump[above];
            jump[block] = if depth[above] - depth[far] == depth[far] - depth[jump[far]] { jump[far] } else { above };
        }
        Self { parent, jump, subtree }
    }

    /// The immediate dominator; the entry is its own.
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parent[block]
    }

    pub fn preorder(&self, block: BlockId) -> u32 {
        self.subtree[block].0
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (first, size) = self.subtree[above];
        self.subtree[below].0.wrapping_sub(first) < size
    }

    /// The nearest block that dominates both of two reachable blocks.
    pub fn common(&self, mut one: BlockId, other: BlockId) -> BlockId {
        while !self.dominates(one, other) {
            one = if self.dominates(self.jump[one], other) { self.parent[one] } else { self.jump[one] };
        }
        one
    }
}

fn immediate_dominators(cfg: &Cfg) -> Vec<BlockId> {
    let mut parent: Vec<Option<BlockId>> = vec![None; cfg.block_count()];
    parent[ENTRY] = Some(ENTRY);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            // Latest first: the running answer then only climbs, which keeps a wide join linear.
            let known = cfg.predecessors[block].iter().rev().copied().filter(|&from| parent[from].is_some());
            let nearest = known.reduce(|mut one, mut other| {
                while one != other {
                    let deeper = if cfg.rank[one] > cfg.rank[other] { &mut one } else { &mut other };
                    *deeper = parent[*deeper].unwrap_or(ENTRY);
                }
                one
            });
            changed |= std::mem::replace(&mut parent[block], nearest) != nearest;
        }
    }
    parent.into_iter().map(|block| block.unwrap_or(ENTRY)).collect()
}
