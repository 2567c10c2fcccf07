//! A list scheduler that makes as few bundles as it can, longest path first.

use super::dependences::{dependences, each, members};
use crate::machine::prelude::*;

pub fn pack(insts: &[Inst], isa: &Isa, bundler: &dyn Bundler) -> Vec<(u64, u32)> {
    let before = dependences(insts, isa);
    // How many bundles must follow that of each instruction. Accesses have the fewest slots, so they win ties.
    let mut heights = vec![0; insts.len()];
    for later in (0..insts.len()).rev() {
        let indirect = each(before[later]).fold(0, |set, earlier| set | before[earlier]);
        for earlier in each(before[later]) {
            let may_share =
                indirect >> earlier & 1 == 0 || insts[earlier].own_writes(isa).intersects(insts[later].own_reads(isa));
            let is_apart = may_share && bundler.size(&[&insts[earlier], &insts[later]]).is_none();
            heights[earlier] = heights[earlier].max(heights[later] + u32::from(is_apart));
        }
    }
    let mut ranked: Vec<usize> = (0..insts.len()).collect();
    ranked.sort_by_key(|&index| (std::cmp::Reverse(heights[index]), insts[index].is_pure(isa)));
    let (mut bundles, mut done) = (Vec::new(), 0u64);
    while !ranked.is_empty() {
        let (mut set, mut size, mut refused) = (0u64, 0, 0u64);
        while let Some(place) =
            ranked.iter().position(|&index| before[index] & !(done | set) == 0 && refused >> index & 1 == 0)
        {
            let bit = 1 << ranked[place];
            match bundler.size(&members(insts, set | bit)).or((set == 0).then_some(0)) {
                Some(grown) => {
                    (set, size) = (set | bit, grown);
                    ranked.remove(place);
                }
                None => refused |= bit,
            }
        }
        done |= set;
        bundles.push((set, size));
    }
    bundles
}
