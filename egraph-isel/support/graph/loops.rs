//! Natural loops, and how often blocks run.

use super::cfg::{BlockId, Cfg};
use super::dominators::Dominators;
use crate::support::collections::UnionFind;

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

/// Loops nested deeper than this are taken to run once, which bounds both the work and the numbers.
const DEEPEST_LOOP: usize = 8;
pub const MOST_TRIPS: f32 = 256.0;
const LEAST_FREQUENCY: f32 = 1e-5;

/// `probability(block, n)` is the chance that `block` leaves by its `n`th edge.
pub fn frequencies(cfg: &Cfg, loops: &Loops, probability: impl Fn(BlockId, usize) -> f32) -> Vec<f32> {
    let mut bodies = vec![Vec::new(); cfg.block_count()];
    for &block in &cfg.order {
        let around: Vec<BlockId> = loops.around(block).collect();
        around.iter().rev().take(DEEPEST_LOOP).for_each(|&header| bodies[header].push(block));
    }
    let mut trips = vec![1.0; cfg.block_count()];
    let mut frequency = vec![0.0; cfg.block_count()];
    // Sends one unit of flow through `body` and returns how much of it comes back to the first block.
    let mut flow = |body: &[BlockId], trips: &[f32]| {
        body.iter().for_each(|&block| frequency[block] = 0.0);
        frequency[body[0]] = 1.0;
        let mut returning = 0.0;
        for &block in body {
            frequency[block] *= trips[block];
            for (edge, &next) in cfg.successors[block].iter().enumerate() {
                let share = frequency[block] * probability(block, edge);
                if next == body[0] {
                    returning += share;
                } else if !cfg.is_retreating(block, next) {
                    frequency[next] += share;
                }
            }
        }
        returning
    };
    for &header in cfg.order.iter().rev().filter(|&&header| !bodies[header].is_empty()) {
        let returning: f32 = flow(&bodies[header], &trips);
        trips[header] = 1.0 / (1.0 - returning).max(1.0 / MOST_TRIPS);
    }
    flow(&cfg.order, &trips);
    frequency.into_iter().map(|often: f32| often.max(LEAST_FREQUENCY)).collect()
}
