//! Finds the sequences that occur more than once, whatever their temporaries are called.
//!
//! Sequences grow backwards from their last instruction. Each takes in the instruction that the most of its like can take
//! too, from among those that can sink to it. So the sequences form a tree, and each node is a range of one list.

use std::ops::Range;

use smallvec::SmallVec;

use super::program::{Kind, Program, Shape};
use crate::machine::prelude::*;

/// The items of a sequence lie among so many.
const SPAN: usize = 64;
/// An instruction sinks past at most so many.
const REACH: usize = 12;
const NO_TOKEN: u32 = u32::MAX;

/// Where a sequence occurs.
#[derive(Clone)]
pub struct Site {
    /// The index of its last item.
    pub end: u32,
    /// How far before that each of its items lies, the last first. A shorter sequence has the start of this list.
    pub distances: SmallVec<[u8; 16]>,
    /// The same as a set.
    chosen: u64,
    /// That of the item which it has taken in last, and where that branches to.
    token: (u32, u32),
}

pub struct Repeat {
    pub length: usize,
    pub sites: Range<usize>,
}

struct Grower<'a> {
    program: &'a Program<'a>,
    /// By item: its token if it may stand before the end of a sequence, and the later ones that it can sink past.
    tokens: Vec<u32>,
    mobility: Vec<u64>,
    /// By label: its item, and the first and the last item that branches to it.
    labels: Vec<(usize, Range<usize>)>,
    /// By token: how many sites of the group can take it. All are zero between groups.
    counts: Vec<u32>,
    /// Each site by its index, with a token that it can take and the distance of that.
    options: Vec<(u32, u32, u8)>,
}

/// Passes each repeat to `found`, and returns the sites that they refer to.
pub fn find(program: &Program, mut found: impl FnMut(Repeat, &[Site])) -> Vec<Site> {
    let token = |index: usize| program.shape_at(index).token.filter(|_| !program.items[index].is_pinned);
    let is_inner = |&index: &usize| program.shape_at(index).kind != Kind::Exit;
    let tokens =
        (0..program.items.len()).map(|index| token(index).filter(|_| is_inner(&index)).unwrap_or(NO_TOKEN)).collect();
    let (mobility, labels, counts) = (mobility(program), labels(program), vec![0; program.shapes.len()]);
    let mut grower = Grower { program, tokens, mobility, labels, counts, options: Vec::new() };
    let mut sites = Vec::with_capacity(program.items.len());
    for (end, token) in (0..program.items.len()).filter_map(|end| Some((end, token(end)?))) {
        sites.push(Site {
            end: end as u32,
            distances: [0][..].into(),
            chosen: 1,
            token: (token, grower.target(end, end)),
        });
    }
    let mut pending = vec![Repeat { length: 1, sites: 0..sites.len() }];
    while let Some(Repeat { length, sites: range }) = pending.pop() {
        let mut start = range.start;
        sites[range.clone()].sort_unstable_by_key(|site| (site.token, site.end));
        for group in sites[range].chunk_by_mut(|one, other| one.token == other.token) {
            let own = start..start + group.len();
            start = own.end;
            if group.len() > 1 && group[0].token.0 != NO_TOKEN {
                found(Repeat { length, sites: own.clone() }, group);
                grower.grow(group);
                pending.push(Repeat { length: length + 1, sites: own });
            }
        }
    }
    sites
}

/// For each item, the later ones that it can sink past: the next is the top bit.
fn mobility(program: &Program) -> Vec<u64> {
    let isa = program.setting.machine.isa();
    let is_plain = |shape: &Shape| matches!(shape.kind, Kind::Pure | Kind::Load | Kind::Store);
    let passes = |index: usize| {
        let own = program.shape_at(index);
        let later = (index + 1..program.items.len()).take(if is_plain(own) { REACH } else { 0 });
        let later =
            later.take_while(|&later| program.items[later].label.is_none()).map(|later| program.shape_at(later));
        let later = later.take_while(|other| is_plain(other)).zip(0..);
        later.fold(0, |set, (other, step)| set | u64::from(commute(own, other, isa)) << (63 - step))
    };
    (0..program.items.len()).map(passes).collect()
}

fn commute(one: &Shape, other: &Shape, isa: &Isa) -> bool {
    let (flags, theirs) = (one.inst.flags, other.inst.flags);
    let shares_memory = || match (one.kind, other.kind) {
        (Kind::Pure, _) | (_, Kind::Pure) => false,
        (Kind::Load, Kind::Load) => flags.is_ordered && theirs.is_ordered,
        _ => !((flags.is_private || theirs.is_private) && one.inst.is_apart_from(&other.inst, isa)),
    };
    !(one.writes.intersects(other.reads | other.writes) || one.reads.intersects(other.writes) || shares_memory())
}

fn labels(program: &Program) -> Vec<(usize, Range<usize>)> {
    let mut labels = vec![(0, 0..0); program.label_uses.len()];
    for (index, item) in program.items.iter().enumerate() {
        item.label.into_iter().for_each(|label| labels[label].0 = index);
        if let Some((_, users)) = item.target.map(|label| &mut labels[label]) {
            *users = if users.end == 0 { index } else { users.start }..index + 1;
        }
    }
    labels
}

impl Grower<'_> {
    /// What the branches of two sequences must agree in: a label that may lie inside by its distance, and any other itself.
    fn target(&self, index: usize, end: usize) -> u32 {
        let Some(label) = self.program.items[index].target else { return 0 };
        let distance = (end + 1).checked_sub(self.labels[label].0).filter(|&distance| distance <= SPAN);
        distance.map_or(label.0 + SPAN as u32 + 1, |distance| distance as u32)
    }

    /// Whether all that branches to an item could lie in a sequence that ends at `end`.
    fn may_enclose(&self, index: usize, end: usize) -> bool {
        let Some(label) = self.program.items[index].label else { return true };
        let users = &self.labels[label].1;
        self.program.label_uses[label] as usize <= users.len() && users.end <= end + 1 && users.start + SPAN > end
    }

    fn grow(&mut self, group: &mut [Site]) {
        self.options.clear();
        for (site, number) in group.iter_mut().zip(0..) {
            site.token = (NO_TOKEN, 0);
            let (end, nearest, own) = (site.end as usize, site.chosen.trailing_ones() as usize, self.options.len());
            for distance in (nearest..SPAN.min(end + 1)).take(REACH + 1) {
                let (index, skipped) = (end - distance, !site.chosen & ((1 << distance) - 1));
                let token = self.tokens[index];
                if skipped == 0 && !self.may_enclose(index + 1, end) || skipped != 0 && self.is_barrier(index) {
                    break;
                }
                let can_sink = skipped == 0 || skipped & !(self.mobility[index] >> (64 - distance)) == 0;
                let is_new = || self.options[own..].iter().all(|option| option.1 != token);
                if site.chosen >> distance & 1 == 0 && token != NO_TOKEN && can_sink && is_new() {
                    self.counts[token as usize] += 1;
                    self.options.push((number, token, distance as u8));
                }
            }
        }
        for options in self.options.chunk_by(|one, other| one.0 == other.0) {
            let best = options.iter().max_by_key(|option| (self.counts[option.1 as usize], option.1));
            let &(number, token, distance) = best.expect("a chunk is not empty");
            let site = &mut group[number as usize];
            site.token = (token, self.target((site.end - u32::from(distance)) as usize, site.end as usize));
            site.chosen |= 1 << distance;
            site.distances.push(distance);
        }
        self.options.iter().for_each(|option| self.counts[option.1 as usize] = 0);
    }

    fn is_barrier(&self, index: usize) -> bool {
        !matches!(self.program.shape_at(index).kind, Kind::Pure | Kind::Load | Kind::Store)
    }
}
