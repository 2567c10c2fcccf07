//! Finds the sequences that occur more than once.
//!
//! Sequences grow backwards from their last instruction. Each takes in the instruction that the most of its like can take
//! too, from among those that can sink to it. So the sequences form a tree, and each node is a range of one list.

use std::ops::Range;

use smallvec::SmallVec;

use super::program::{Kind, Program, Shape};
use crate::machine::prelude::*;

/// The items of a sequence lie among so many.
pub const SPAN: usize = 64;
/// An instruction sinks past at most so many.
const REACH: usize = 12;

/// Where a sequence occurs.
#[derive(Clone)]
pub struct Site {
    /// The index of its last item.
    pub end: u32,
    /// How far before that each of its items lies, the last first. A shorter sequence has the start of this list.
    pub distances: SmallVec<[u8; 16]>,
    /// The same as a set.
    chosen: u64,
    /// That of the item which it has taken in last.
    token: u32,
}

pub struct Repeat {
    pub length: usize,
    pub sites: Range<usize>,
}

/// How sequences are matched.
#[derive(Clone, Copy)]
pub struct Likeness {
    pub renames: bool,
    pub reorders: bool,
}

const NO_TOKEN: u32 = u32::MAX;

/// For each item, the later ones that it can sink past: the next is the top bit.
pub fn mobility(program: &Program) -> Vec<u64> {
    let isa = program.setting.machine.isa();
    let passes = |index: usize| {
        let own = program.shape_at(index);
        let is_plain = |shape: &Shape| matches!(shape.kind, Kind::Pure | Kind::Load | Kind::Store);
        if !is_plain(own) {
            return 0;
        }
        let later = (index + 1..program.items.len()).take(REACH).take_while(|&later| program.items[later].label.is_none());
        let later = later.map(|later| program.shape_at(later)).take_while(|other| is_plain(other));
        later.zip(0..).fold(0, |set, (other, step)| set | u64::from(commute(own, other, isa)) << (63 - step))
    };
    (0..program.items.len()).map(passes).collect()
}

fn commute(one: &Shape, other: &Shape, isa: &Isa) -> bool {
    let (flags, theirs) = (one.inst.flags, other.inst.flags);
    let shares_memory = match (one.kind, other.kind) {
        (Kind::Pure, _) | (_, Kind::Pure) => false,
        (Kind::Load, Kind::Load) => flags.is_ordered && theirs.is_ordered,
        _ => !((flags.is_private || theirs.is_private) && one.inst.is_apart_from(&other.inst, isa)),
    };
    !(shares_memory || one.writes.intersects(other.reads | other.writes) || one.reads.intersects(other.writes))
}

/// Adds to `sites`, which the repeats refer to.
pub fn find(program: &Program, mobility: &[u64], likeness: Likeness, sites: &mut Vec<Site>) -> Vec<Repeat> {
    let token = |index: usize| match program.shape_at(index).tokens {
        Some(tokens) if !program.items[index].is_pinned => tokens[usize::from(likeness.renames)],
        _ => NO_TOKEN,
    };
    let tokens = Vec::from_iter((0..program.items.len()).map(token));
    // A sequence has an exit only at its end, and takes in nothing from before a label that data names.
    let is_inner = |index: usize| {
        let is_addressed = program.items.get(index + 1).and_then(|next| next.label).is_some_and(|label| program.label_uses[label] as usize > SPAN);
        program.shape_at(index).kind != Kind::Exit && !is_addressed
    };
    let inner = Vec::from_iter((0..tokens.len()).map(|index| if is_inner(index) { tokens[index] } else { NO_TOKEN }));
    let mut counts = vec![0u32; tokens.iter().filter(|&&token| token != NO_TOKEN).max().map_or(0, |&last| last as usize + 1)];
    tokens.iter().filter(|&&token| token != NO_TOKEN).for_each(|&token| counts[token as usize] += 1);
    let (first, is_repeated) = (sites.len(), |&(_, &token): &(u32, &u32)| token != NO_TOKEN && counts[token as usize] > 1);
    let start = |(end, &token)| Site { end, distances: [0][..].into(), chosen: 1, token };
    sites.extend((0..).zip(&tokens).filter(is_repeated).map(start));
    counts.fill(0);
    let mut grower = Grower { tokens: &inner, mobility: if likeness.reorders { mobility } else { &[] }, counts, options: Vec::new() };
    let (mut repeats, mut pending) = (Vec::new(), vec![Repeat { length: 1, sites: first..sites.len() }]);
    while let Some(Repeat { length, sites: range }) = pending.pop() {
        let mut start = range.start;
        sites[range.clone()].sort_unstable_by_key(|site| (site.token, site.end));
        for group in sites[range].chunk_by_mut(|one, other| one.token == other.token) {
            let own = start..start + group.len();
            start = own.end;
            if group.len() > 1 && group[0].token != NO_TOKEN {
                grower.grow(group);
                repeats.push(Repeat { length, sites: own.clone() });
                pending.push(Repeat { length: length + 1, sites: own });
            }
        }
    }
    repeats
}

struct Grower<'a> {
    tokens: &'a [u32],
    mobility: &'a [u64],
    /// By token: how many sites of the group can take it. All are zero between groups.
    counts: Vec<u32>,
    /// Each site by its index, with a token that it can take and the distance of that.
    options: Vec<(u32, u32, u8)>,
}

impl Grower<'_> {
    fn grow(&mut self, group: &mut [Site]) {
        self.options.clear();
        for (site, number) in group.iter_mut().zip(0..) {
            site.token = NO_TOKEN;
            let (nearest, own) = (site.chosen.trailing_ones() as usize, self.options.len());
            let reach = if self.mobility.is_empty() { 1 } else { REACH + 1 };
            for distance in (nearest..SPAN.min(site.end as usize + 1)).take(reach) {
                let index = site.end as usize - distance;
                let (token, skipped) = (self.tokens[index], !site.chosen & ((1 << distance) - 1));
                let can_sink = skipped == 0 || skipped & !(self.mobility[index] >> (64 - distance)) == 0;
                if site.chosen >> distance & 1 == 0
                    && token != NO_TOKEN
                    && can_sink
                    && self.options[own..].iter().all(|option| option.1 != token)
                {
                    self.counts[token as usize] += 1;
                    self.options.push((number, token, distance as u8));
                }
            }
        }
        for options in self.options.chunk_by(|one, other| one.0 == other.0) {
            let best = options.iter().max_by_key(|option| (self.counts[option.1 as usize], option.1));
            let &(number, token, distance) = best.expect("a chunk is not empty");
            let site = &mut group[number as usize];
            (site.token, site.chosen) = (token, site.chosen | 1 << distance);
            site.distances.push(distance);
        }
        self.options.iter().for_each(|option| self.counts[option.1 as usize] = 0);
    }
}
