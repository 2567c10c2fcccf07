//! Turns the segments of webs into operands, stack slots and moves.

use std::collections::BTreeMap;

use super::allocation::{Allocation, Gap, Location, Move};
use super::assign::Segment;
use super::moves::{Room, sequence};
use super::occupancy::Occupancy;
use super::points::{AFTER, Points, READ, Span, WRITE, find};
use super::webs::{Need, Problem, Web, WebId, Webs, is_tied, result_point, tied_operand};
use crate::machine::prelude::*;
use crate::rules::BankId;
use crate::scalar::{Slot, SlotId};

/// How many earlier slots a spilled web tries to share.
const SLOT_CANDIDATES: usize = 64;

struct Resolver<'a> {
    function: &'a MachineFunction,
    points: &'a Points,
    webs: &'a Webs,
    segments: &'a [Vec<Segment>],
    isa: &'a Isa,
    /// Where each web is when it is in no register.
    homes: Vec<Option<Location>>,
    /// The webs that are stored at each definition, and so never again.
    stored_early: Vec<bool>,
    moves: Vec<(Gap, BankId, Move)>,
}

/// Returns the function's slots too, with those for spills added.
pub fn resolve(problem: Problem, segments: &[Vec<Segment>], occupancy: &Occupancy) -> (Allocation, Vec<Slot>) {
    let Problem { function, points, webs, machine } = problem;
    let (isa, mut slots) = (machine.isa(), function.info.slots.clone());
    let homes = find_homes(problem, segments, &mut slots);
    let stored_early = vec![false; webs.webs.len()];
    let mut resolver = Resolver { function, points, webs, segments, isa, homes, stored_early, moves: Vec::new() };
    let mut born = Set::default();
    for &block in &points.cfg.order {
        let start = points.blocks[block].start;
        born.extend(function.blocks[block].params.iter().map(|&param| (webs.web_of[param], start)));
    }
    for web in (0..webs.webs.len()).map(WebId::new) {
        let own = &segments[web];
        if !own.is_empty()
            && (resolver.homes[web].is_some() || own.iter().any(|segment| segment.register != own[0].register))
        {
            resolver.transitions(web, &born);
        }
    }
    let mut registers = Vec::with_capacity(points.instruction_count());
    for &block in &points.cfg.order {
        registers.extend(points.insts(function, block).map(|(first, inst)| resolver.instruction(inst, first)));
        resolver.arguments(block);
    }
    let mut parallel = resolver.moves;
    parallel.retain(|(_, _, step)| step.to != step.from);
    parallel.sort_unstable();
    parallel.dedup();
    let (mut moves, mut spares) = (Map::default(), Map::default());
    let widest = parallel.iter().map(|entry| spill_slot(entry.1, machine)).max_by_key(|slot| slot.size);
    let stack_align = machine.conventions().stack_align;
    let spare = widest
        .filter(|slot| slot.align > stack_align)
        .unwrap_or(Slot { size: widest.map_or(0, |slot| slot.size).max(8), align: 8 });
    let mut slot = |which: usize| {
        *spares.entry(which).or_insert_with(|| {
            slots.push(spare);
            Location::Slot(SlotId::new(slots.len() - 1))
        })
    };
    for group in parallel.chunk_by(|one, other| one.0 == other.0) {
        let (gap, steps) = (group[0].0, group.iter().map(|entry| (entry.1, entry.2)).collect::<Vec<_>>());
        let [before, after] = match gap {
            Gap::Before(number) => [4 * number, 4 * number + READ],
            Gap::After(number) => [4 * number + WRITE, 4 * number + AFTER],
            Gap::Edge(from, edge) => [points.last(from), points.blocks[function.blocks[from].edges[edge].target].start],
        };
        let is_held = |register: Register, point: u32| {
            let (units, spans) = (isa.registers.units(register), [Span::new(point, point + 1)]);
            occupancy.holders(units, &spans).next().is_some() || occupancy.claimed(&spans).intersects(units)
        };
        let register = |bank: BankId| {
            let (conventions, order) = (machine.conventions(), &machine.conventions().order[bank]);
            let free =
                || order.iter().copied().find(|&register| !is_held(register, before) && !is_held(register, after));
            // Reading a register that holds nothing would offend a verifier, so one that is borrowed must be in use.
            let borrowed = || order.iter().copied().find(|&register| is_held(register, before)).unwrap_or(order[0]);
            conventions.scratch.get(bank.index()).copied().or_else(free).ok_or_else(borrowed)
        };
        moves.insert(gap, sequence(steps, machine, Room { register: &register, slot: &mut slot }));
    }
    (Allocation { registers, moves }, slots)
}

fn spill_slot(bank: BankId, machine: &dyn Machine) -> Slot {
    let isa = machine.isa();
    let size = u64::from(isa.registers.banks[bank].widest().bytes().max(isa.pointer().bytes()));
    machine.spill_slot(bank).unwrap_or(Slot { size, align: size.min(machine.conventions().stack_align) })
}

/// Webs whose lives do not overlap share a slot.
fn find_homes(problem: Problem, segments: &[Vec<Segment>], slots: &mut Vec<Slot>) -> Vec<Option<Location>> {
    let Problem { function, webs, machine, .. } = problem;
    let length = |spans: &mut dyn Iterator<Item = Span>| spans.map(|span| span.end - span.start).sum::<u32>();
    let mut shared: Vec<(SlotId, BTreeMap<u32, u32>)> = Vec::new();
    let home = |(web, segments): (&Web, &Vec<Segment>)| {
        if length(&mut web.spans.iter().copied()) == length(&mut segments.iter().map(|segment| segment.span)) {
            return None;
        }
        if let Some((register, _)) = web.recipe {
            return Some(Location::Recomputed(register));
        }
        let wanted = spill_slot(web.bank, machine);
        let fits = |(slot, taken): &(SlotId, BTreeMap<u32, u32>)| {
            let is_free = |span: &Span| taken.range(..span.end).next_back().is_none_or(|(_, &end)| end <= span.start);
            slots[*slot].size == wanted.size && web.spans.iter().all(is_free)
        };
        let candidates = if function.info.calls_returns_twice { 0 } else { SLOT_CANDIDATES };
        let index = (0..shared.len()).rev().take(candidates).find(|&index| fits(&shared[index])).unwrap_or_else(|| {
            slots.push(wanted);
            shared.push((SlotId::new(slots.len() - 1), BTreeMap::new()));
            shared.len() - 1
        });
        shared[index].1.extend(web.spans.iter().map(|span| (span.start, span.end)));
        Some(Location::Slot(shared[index].0))
    };
    webs.webs.iter().zip(segments).map(home).collect()
}

/// A step of a web from one point to the next.
struct Passage {
    gap: Gap,
    from: u32,
    to: u32,
    weight: f32,
}

impl Resolver<'_> {
    fn segment(&self, web: WebId, point: u32) -> Option<usize> {
        find(&self.segments[web], |segment| segment.span, point)
    }

    fn location(&self, web: WebId, point: u32) -> Location {
        let in_register = self.segment(web, point).map(|index| Location::Register(self.segments[web][index].register));
        in_register.or(self.homes[web]).expect("a live value is somewhere")
    }

    fn place(&self, register: Virtual, point: u32) -> Location {
        self.location(self.webs.web_of[register], point)
    }

    /// Where a move to `to` takes a value from. Making it again is no dearer than a copy, and may leave the first dead.
    fn origin(&self, register: Virtual, point: u32, to: Location) -> Location {
        let place = self.place(register, point);
        match &self.webs.webs[self.webs.web_of[register]].recipe {
            Some((made, recipe))
                if place != to && matches!(to, Location::Register(_)) && recipe.length(self.isa) == 1 =>
            {
                Location::Recomputed(*made)
            }
            _ => place,
        }
    }

    fn is_live(&self, web: WebId, point: u32) -> bool {
        find(&self.webs.webs[web].spans, |span| *span, point).is_some()
    }

    fn push(&mut self, gap: Gap, web: WebId, to: Location, from: Location) {
        if !matches!(to, Location::Recomputed(_)) {
            self.moves.push((gap, self.webs.webs[web].bank, Move { to, from }));
        }
    }

    /// The steps at which a web may change its place. `born` holds the parameters, whose values come from arguments.
    fn passages(&self, id: WebId, born: &Set<(WebId, u32)>) -> Vec<Passage> {
        let (points, web) = (self.points, &self.webs.webs[id]);
        let is_defined_at = |point: u32| {
            let onward = &web.touches[web.touches.partition_point(|touch| touch.point < point)..];
            onward.iter().take_while(|touch| touch.point == point).any(|touch| touch.is_def)
        };
        let mut passages = Vec::new();
        for border in self.segments[id].iter().flat_map(|segment| [segment.span.start, segment.span.end]) {
            let first = border / 4 * 4;
            let is_through = matches!(border % 4, READ | WRITE) && self.is_live(id, first) && self.is_live(id, border);
            if is_through && !is_defined_at(border) && !is_defined_at(first + READ) {
                let (gap, weight) = (Gap::Before(border / 4), points.weight(border));
                passages.push(Passage { gap, from: first, to: border, weight });
            }
        }
        for (block, part) in
            web.spans.iter().flat_map(|&span| points.by_block(span)).filter(|(_, part)| points.starts_block(part.start))
        {
            let params = &self.function.blocks[block].params;
            let position = || params.iter().position(|&param| self.webs.web_of[param] == id);
            let param = if born.contains(&(id, part.start)) { position() } else { None };
            for arrival in &points.arrivals[block] {
                if param.is_none_or(|param| {
                    self.webs.web_of[self.function.blocks[arrival.from].edges[arrival.edge].args[param]] == id
                }) {
                    let gap = Gap::Edge(arrival.from, arrival.edge);
                    let from = points.last(arrival.from);
                    passages.push(Passage { gap, from, to: part.start, weight: arrival.weight });
                }
            }
        }
        passages
    }

    /// A spilled web is stored either at each definition or wherever a changed value leaves its register.
    fn transitions(&mut self, id: WebId, born: &Set<(WebId, u32)>) {
        let passages = self.passages(id, born);
        let defs = self.webs.webs[id].touches.iter().filter(|touch| touch.is_def);
        let defs = Vec::from_iter(defs.filter(|touch| self.segment(id, touch.point).is_some()));
        let mut flows: Vec<(usize, usize)> =
            passages.iter().filter_map(|step| self.segment(id, step.from).zip(self.segment(id, step.to))).collect();
        flows.sort_unstable();
        let mut changed = vec![false; self.segments[id].len()];
        let mut pending: Vec<usize> = defs.iter().filter_map(|touch| self.segment(id, touch.point)).collect();
        while let Some(segment) = pending.pop() {
            if !std::mem::replace(&mut changed[segment], true) {
                let onward =
                    flows[flows.partition_point(|flow| flow.0 < segment)..].iter().take_while(|flow| flow.0 == segment);
                pending.extend(onward.map(|flow| flow.1));
            }
        }
        let leaves = |this: &Self, step: &Passage| this.segment(id, step.to).is_none();
        let needs_store =
            |this: &Self, step: &Passage| this.segment(id, step.from).is_some_and(|segment| changed[segment]);
        let late: f32 =
            passages.iter().filter(|step| leaves(self, step) && needs_store(self, step)).map(|step| step.weight).sum();
        let early = matches!(self.homes[id], Some(Location::Slot(_)))
            && defs.iter().map(|touch| touch.weight).sum::<f32>() < late;
        self.stored_early[id] = early;
        for step in passages {
            if !leaves(self, &step) || !early && needs_store(self, &step) {
                self.push(step.gap, id, self.location(id, step.to), self.location(id, step.from));
            }
        }
        // The parameters among the definitions are stored on their edges.
        for touch in defs.into_iter().filter(|touch| early && !matches!(touch.need, Need::Peer(..))) {
            let next = touch.point / 4 * 4 + 4;
            if let (Some(home), true) = (self.homes[id], self.is_live(id, next)) {
                self.push(Gap::Before(next / 4), id, home, self.location(id, next));
            }
        }
    }

    fn instruction(&mut self, inst: &Inst, first: u32) -> Option<smallvec::SmallVec<[Register; 4]>> {
        let (isa, web_of) = (self.isa, &self.webs.web_of);
        for &(value, register) in inst.inputs() {
            let to = Location::Register(register);
            self.push(Gap::Before(first / 4), web_of[value], to, self.origin(value, first, to));
        }
        for &(value, register) in inst.outputs() {
            if self.is_live(web_of[value], first + 4) {
                let from = Location::Register(register);
                self.push(Gap::After(first / 4), web_of[value], self.place(value, first + AFTER), from);
            }
        }
        let result =
            inst.result(isa).and_then(|result| Some(self.place(result.as_virtual()?, result_point(inst, first, isa))));
        if let Some((source, result)) =
            tied_operand(inst, isa).and_then(|tied| inst.operands[tied].as_virtual()).zip(result)
        {
            self.push(Gap::Before(first / 4), web_of[source], result, self.origin(source, first, result));
        }
        let virtuals =
            inst.operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.as_virtual()?)));
        let place = |index, value| match result {
            Some(result) if index == 0 || is_tied(inst, index, isa) => result,
            _ => self.place(value, first + READ),
        };
        let register =
            |(index, value)| if let Location::Register(own) = place(index, value) { Some(own) } else { None };
        virtuals.map(register).collect()
    }

    /// Arguments from other webs. Those within one web are passages.
    fn arguments(&mut self, from: BlockId) {
        for (index, edge) in self.function.blocks[from].edges.iter().enumerate() {
            for (&arg, &param) in edge.args.iter().zip(&self.function.blocks[edge.target].params) {
                let web = self.webs.web_of[param];
                if web != self.webs.web_of[arg] {
                    let (gap, to) = (Gap::Edge(from, index), self.place(param, self.points.blocks[edge.target].start));
                    let source = self.place(arg, self.points.last(from));
                    self.push(gap, web, to, self.origin(arg, self.points.last(from), to));
                    if let (Some(home), true) = (self.homes[web], self.stored_early[web]) {
                        self.push(gap, web, home, source);
                    }
                }
            }
        }
    }
}
