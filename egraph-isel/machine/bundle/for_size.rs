//! Finds the order in which the most bytes are saved by instructions that share a word.

use super::dependences::{dependences, each, members};
use crate::machine::prelude::*;

/// Beyond so many states for each instruction, the search follows its first choices only.
const STATE_BUDGET: usize = 64;
/// Partners are looked for this far apart.
const REACH: usize = 20;

struct Search {
    before: Vec<u64>,
    all: u64,
    /// The sets that are smaller together than apart, with what each saves; the best first.
    groups: Vec<(u64, u32)>,
    /// For each set of instructions that are done: what the rest saves, and the next bundle.
    best: Map<u64, (u32, u64)>,
}

pub fn pack(insts: &[Inst], isa: &Isa, bundler: &dyn Bundler) -> Vec<(u64, u32)> {
    let size = |set: u64| bundler.size(&members(insts, set));
    let before = dependences(insts, isa);
    let groups = groups(insts.len(), &before, size);
    let mut search = Search { before, all: u64::MAX >> (64 - insts.len()), groups, best: Map::default() };
    search.saving(0);
    let (mut bundles, mut done): (Vec<(u64, u32)>, u64) = Default::default();
    while done != search.all {
        let set = search.best[&done].1;
        let own = size(set).unwrap_or(0);
        done |= set;
        // Neighbours that fit one bundle take less time so, and sometimes less room.
        match bundles.last_mut().and_then(|last| Some((size(last.0 | set).filter(|&both| both <= last.1 + own)?, last)))
        {
            Some((both, last)) => *last = (last.0 | set, both),
            None => bundles.push((set, own)),
        }
    }
    bundles
}

/// Pairs, and pairs with one more instruction or pair, that save something.
fn groups(count: usize, before: &[u64], size: impl Fn(u64) -> Option<u32>) -> Vec<(u64, u32)> {
    let alone: Vec<u32> = (0..count).map(|index| size(1 << index).unwrap_or(0)).collect();
    let saving = |set: u64| each(set).map(|index| alone[index]).sum::<u32>().checked_sub(size(set)?);
    let mut groups = Vec::new();
    for later in 0..count {
        let parted = each(before[later]).filter(|&between| size(1 << between | 1 << later).is_none());
        let unreachable = parted.fold(0, |set, between| set | 1 << between | before[between]);
        let partners = (later.saturating_sub(REACH)..later).filter(|earlier| unreachable >> earlier & 1 == 0);
        let pairs = partners.map(|earlier| 1 << earlier | 1 << later);
        groups.extend(pairs.filter_map(|pair| Some((pair, saving(pair).filter(|&saved| saved > 0)?))));
    }
    for (pair, saved) in groups.clone().into_iter().take(4 * count) {
        let first = pair.trailing_zeros() as usize;
        let thirds = (first.saturating_sub(3)..count.min(first + 6)).map(|third| pair | 1 << third);
        let new = thirds.filter(|&set| groups.iter().all(|group| group.0 != set));
        let better = Vec::from_iter(new.filter_map(|set| Some((set, saving(set).filter(|&more| more > saved)?))));
        groups.extend(better);
    }
    let span = |set: u64| 64 - set.leading_zeros() - set.trailing_zeros();
    groups.sort_by_key(|&(set, saved)| (std::cmp::Reverse(saved), set.trailing_zeros(), span(set)));
    groups
}

impl Search {
    fn saving(&mut self, done: u64) -> u32 {
        if done == self.all {
            return 0;
        }
        if let Some(known) = self.best.get(&done) {
            return known.0;
        }
        let is_ready = |set: u64| set & done == 0 && each(set).all(|index| self.before[index] & !(done | set) == 0);
        let open = || self.groups.iter().filter(|group| group.0 & done == 0);
        let wanted = open().fold(0, |set, group| set | group.0);
        let singles = || each(self.all & !done).map(|index| 1 << index).filter(|&set| is_ready(set));
        // What can save nothing only makes way for others.
        let choices: Vec<(u64, u32)> = match singles().find(|&set| set & wanted == 0) {
            Some(set) => vec![(set, 0)],
            None => open().copied().filter(|group| is_ready(group.0)).chain(singles().map(|set| (set, 0))).collect(),
        };
        let (mut best, bound) = ((0, choices[0].0), 2 * wanted.count_ones() + 4);
        for (rank, (set, saved)) in choices.into_iter().enumerate() {
            if rank > 0 && (best.0 >= bound || self.best.len() > STATE_BUDGET * self.before.len()) {
                break;
            }
            let total = saved + self.saving(done | set);
            best = if total > best.0 { (total, set) } else { best };
        }
        self.best.insert(done, best);
        best.0
    }
}
