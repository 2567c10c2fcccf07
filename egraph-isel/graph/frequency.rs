//! How often each block runs for one entry into the function, from the probabilities of edges.

use super::{BlockId, Cfg, Loops};

/// Loops nested deeper than this are taken to run once, which bounds both the work and the numbers.
const DEEPEST_LOOP: usize = 8;
const MOST_TRIPS: f32 = 256.0;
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
