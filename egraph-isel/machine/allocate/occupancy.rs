//! Which register units are taken, and when.

use std::collections::BTreeMap;

use super::points::{Points, READ, Span, WRITE};
use crate::machine::prelude::*;

pub struct Occupancy {
    /// For each unit: the start of each span, with its end and the piece that holds it.
    held: Vec<BTreeMap<u32, (u32, u32)>>,
    /// The points at which instructions themselves claim units, in order.
    claims: Vec<(u32, BitSet)>,
    /// The union of each run of [`RUN`] claims.
    summaries: Vec<BitSet>,
}

const RUN: usize = 32;

impl Occupancy {
    pub fn new(function: &MachineFunction, points: &Points, machine: &dyn Machine) -> Self {
        let mut claims = Vec::new();
        for (first, inst) in points.cfg.order.iter().flat_map(|&block| points.insts(function, block)) {
            let claimed =
                [(first + READ, machine.reads(inst) | inst.clobbers()), (first + WRITE, machine.writes(inst))];
            let counts = |point| inst.fixed.is_some() || point == first + WRITE;
            claims.extend(claimed.into_iter().filter(|claim| !claim.1.is_empty() && counts(claim.0)));
        }
        let summaries = claims.chunks(RUN).map(|run| run.iter().map(|claim| claim.1).collect()).collect();
        Self { held: vec![BTreeMap::new(); machine.isa().registers.all.len()], claims, summaries }
    }

    fn claims_in(&self, span: Span) -> std::ops::Range<usize> {
        let first = self.claims.partition_point(|claim| claim.0 < span.start);
        if self.claims.get(first).is_none_or(|claim| claim.0 >= span.end) {
            return first..first;
        }
        first..self.claims.partition_point(|claim| claim.0 < span.end)
    }

    /// The units that instructions claim during any of `spans`.
    pub fn claimed(&self, spans: &[Span]) -> BitSet {
        let mut units = BitSet::default();
        for mut range in spans.iter().map(|&span| self.claims_in(span)) {
            while !range.is_empty() {
                let whole = range.start % RUN == 0 && range.len() >= RUN;
                units |= if whole { self.summaries[range.start / RUN] } else { self.claims[range.start].1 };
                range.start += if whole { RUN } else { 1 };
            }
        }
        units
    }

    /// The pieces that hold any of `units` during `spans`, with when. One may appear several times.
    pub fn holders<'a>(&'a self, units: BitSet, spans: &'a [Span]) -> impl Iterator<Item = (Span, u32)> + 'a {
        units.iter().map(|unit| &self.held[unit]).filter(|held| !held.is_empty()).flat_map(move |held| {
            spans.iter().flat_map(move |span| {
                let overlapping = held.range(..span.end).rev().take_while(|(_, (end, _))| *end > span.start);
                overlapping.map(|(&start, &(end, piece))| (Span::new(start, end).overlap(*span), piece))
            })
        })
    }

    /// The parts of `spans` in which instructions claim any of `units`.
    pub fn claims<'a>(&'a self, units: BitSet, spans: &'a [Span]) -> impl Iterator<Item = Span> + 'a {
        let claims = spans.iter().flat_map(|&span| &self.claims[self.claims_in(span)]);
        claims.filter(move |claim| claim.1.intersects(units)).map(|claim| Span::new(claim.0, claim.0 + 1))
    }

    pub fn hold(&mut self, units: BitSet, spans: &[Span], piece: u32) {
        units.iter().for_each(|unit| self.held[unit].extend(spans.iter().map(|span| (span.start, (span.end, piece)))));
    }

    pub fn release(&mut self, units: BitSet, spans: &[Span]) {
        for unit in units.iter() {
            for span in spans {
                self.held[unit].remove(&span.start);
            }
        }
    }
}
