//! Natural loops, each named by its header. An irreducible cycle is not a loop.

use super::{BlockId, Cfg, Dominators};
use crate::collections::UnionFind;

pub struct Loops {
    innermost: Vec<Option<BlockId>>,
    /// For a header, the loop around its own.
    outer: Vec<Option<BlockId>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops = Self { innermost: vec![None; cfg.block_count()], outer: vec![None; cfg.block_count()] };
        let mut collapsed = UnionFind::new(cfg.block_count());
        for &header in cfg.order.iter().rev() {
            let latches = cfg.predecessors[header].iter().filter(|&&from| dominators.dominates(header, from));
            let mut pending: Vec<BlockId> = latches.copied().collect();
            if !pending.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let block = BlockId::new(collapsed.find(block.index()));
                if block != header {
                    let owner = if loops.is_header(block) { &mut loops.outer } else { &mut loops.innermost };
                    owner[block] = Some(header);
                    collapsed.join(header.index(), block.index());
                    pending.extend(&cfg.predecessors[block]);
                }
            }
        }
        loops
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block] == Some(block)
    }

    pub fn innermost(&self, block: BlockId) -> Option<BlockId> {
        self.innermost[block]
    }

    /// The loops that hold `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost[block], |&header| self.outer[header])
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.around(block).any(|found| found == header)
    }
}
