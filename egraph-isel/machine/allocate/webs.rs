//! Live ranges, and their coalescing into webs.

use std::collections::BTreeMap;

use super::halves::Kinship;
use super::points::{AFTER, Points, READ, Span, WRITE, normalise};
use crate::machine::prelude::*;
use crate::rules::{BankId, ClassId};
use crate::support::{UnionFind, index_type};
use crate::target::Halving;

index_type!(WebId);

/// A place where a value is read or written.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub point: u32,
    pub is_def: bool,
    pub need: Need,
    pub weight: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// An operand, which must be in a register.
    Register(Option<ClassId>),
    /// A move from or to this register, which can as well be a load or a store.
    Fixed(Register),
    /// A move from or to the place that this virtual register has at this point.
    Peer(Virtual, u32),
}

#[derive(Default)]
pub struct Web {
    pub bank: BankId,
    pub spans: Vec<Span>,
    pub touches: Vec<Touch>,
    /// Its only definition reads no other value, and may be repeated anywhere.
    pub recipe: Option<(Virtual, Inst)>,
    pub kin: Vec<Kinship>,
}

pub struct Webs {
    pub webs: Vec<Web>,
    pub web_of: Vec<WebId>,
}

/// Two virtual registers with a move between them, read and written at these points.
struct Affinity {
    from: (Virtual, u32),
    to: (Virtual, u32),
    weight: f32,
}

/// The index of the input that shares the result's register.
pub fn tied_operand(inst: &Inst, isa: &Isa) -> Option<usize> {
    inst.record(isa)?.tied_operand()
}

/// Whether an operand is read from the result's register, having been moved there.
pub fn is_tied(inst: &Inst, index: usize, isa: &Isa) -> bool {
    index > 0 && tied_operand(inst, isa).is_some_and(|tied| inst.operands[tied] == inst.operands[index])
}

/// The point at which an instruction starts to need its result's register.
pub fn result_point(inst: &Inst, first: u32, isa: &Isa) -> u32 {
    let is_early =
        tied_operand(inst, isa).is_some() || matches!(inst.role(isa, 0), Some(Role::Def { early: true, .. }));
    first + if is_early { READ } else { WRITE }
}

impl Webs {
    pub fn new(
        function: &MachineFunction,
        points: &Points,
        isa: &Isa,
        halving: impl Fn(&Inst) -> Option<Halving>,
    ) -> Self {
        let mut webs: Vec<Web> = function.banks.iter().map(|&bank| Web { bank, ..Web::default() }).collect();
        let mut affinities = Vec::new();
        for &id in &points.cfg.order {
            for (first, inst) in points.insts(function, id) {
                note_instruction(&mut webs, &mut affinities, inst, first, points.weight(first), isa);
                halving(inst)
                    .into_iter()
                    .for_each(|own| note_halves(&mut webs, inst, first, points.weight(first), own));
            }
            for arrival in &points.arrivals[id] {
                let args = &function.blocks[arrival.from].edges[arrival.edge].args;
                let (last, start, weight) = (points.last(arrival.from), points.blocks[id].start, arrival.weight);
                let passed = args.iter().zip(&function.blocks[id].params);
                let affinity = |(&arg, &param)| Affinity { from: (arg, last), to: (param, start), weight };
                affinities.extend(passed.map(affinity));
            }
        }
        trace_lives(&mut webs, &affinities, points);
        let mut sets = coalesce(&webs, &mut affinities);
        for Affinity { from, to, weight } in affinities {
            if sets.find(from.0.index()) != sets.find(to.0.index()) {
                webs[from.0].touches.push(Touch { point: from.1, is_def: false, need: Need::Peer(to.0, to.1), weight });
                webs[to.0].touches.push(Touch { point: to.1, is_def: true, need: Need::Peer(from.0, from.1), weight });
            }
        }
        let web_of: Vec<WebId> = (0..webs.len()).map(|register| WebId::new(sets.find(register))).collect();
        for (register, &web) in web_of.iter().enumerate().filter(|(register, web)| web.index() != *register) {
            let member = std::mem::take(&mut webs[register]);
            webs[web].spans.extend(member.spans);
            webs[web].touches.extend(member.touches);
            webs[web].kin.extend(member.kin);
        }
        for web in &mut webs {
            normalise(&mut web.spans);
            web.touches.sort_by_key(|touch| touch.point);
        }
        Self { webs, web_of }
    }
}

fn note_instruction(webs: &mut [Web], affinities: &mut Vec<Affinity>, inst: &Inst, first: u32, weight: f32, isa: &Isa) {
    let result = inst.result(isa).and_then(Operand::as_virtual);
    for (index, operand) in inst.operands.iter().enumerate() {
        let Operand::Virtual(register) = *operand else { continue };
        let class = match inst.role(isa, index) {
            Some(Role::Def { class, .. } | Role::Use { class, .. }) => Some(class),
            _ => None,
        };
        match result {
            Some(result) if is_tied(inst, index, isa) => {
                affinities.push(Affinity { from: (register, first), to: (result, first + READ), weight })
            }
            _ => {
                let is_def = index == 0 && result.is_some();
                let point = if is_def { result_point(inst, first, isa) } else { first + READ };
                webs[register].touches.push(Touch { point, is_def, need: Need::Register(class), weight });
            }
        }
    }
    for (list, point, is_def) in [(inst.inputs(), first, false), (inst.outputs(), first + AFTER, true)] {
        list.iter().for_each(|&(value, register)| {
            webs[value].touches.push(Touch { point, is_def, need: Need::Fixed(register), weight })
        });
    }
    // Moves may hold a value in the scratch register that some instructions overwrite.
    let is_repeatable = || inst.record(isa).is_none_or(|record| record.writes == Default::default());
    let is_recipe = || inst.is_pure(isa) && inst.virtual_uses(isa).next().is_none() && is_repeatable();
    if let Some(result) = result
        && is_recipe()
    {
        webs[result].recipe = Some((result, inst.clone()));
    }
}

fn note_halves(webs: &mut [Web], inst: &Inst, first: u32, weight: f32, halving: Halving) {
    let place =
        |index: usize| Some((inst.operands[index].as_virtual()?, first + if index == 0 { WRITE } else { READ }));
    let Some(whole) = place(halving.whole) else { return };
    let kinship = Kinship { whole, halves: halving.halves.map(|index| place(index?)), weight };
    kinship.halves.into_iter().flatten().chain([whole]).for_each(|member| webs[member.0].kin.push(kinship));
}

/// Walks from each use back to the definition.
fn trace_lives(webs: &mut [Web], affinities: &[Affinity], points: &Points) {
    let mut moved = vec![smallvec::SmallVec::<[(u32, bool); 2]>::new(); webs.len()];
    for affinity in affinities {
        moved[affinity.from.0].push((affinity.from.1, false));
        moved[affinity.to.0].push((affinity.to.1, true));
    }
    let mut live_in = vec![usize::MAX; points.blocks.len()];
    let mut pending: Vec<(BlockId, u32)> = Vec::new();
    for (register, web) in webs.iter_mut().enumerate() {
        let events = web.touches.iter().map(|touch| (touch.point, touch.is_def)).chain(moved[register].iter().copied());
        let Some((born, _)) = events.clone().find(|event| event.1) else { continue };
        pending.extend(events.filter(|event| !event.1).map(|(point, _)| (points.block(point), point + 1)));
        // Even a result that nothing reads is written.
        web.spans.push(Span::new(born, if born % 4 == READ { born + 2 } else { born + 1 }));
        while let Some((block, end)) = pending.pop() {
            let is_home = block == points.block(born);
            web.spans.push(Span::new(if is_home { born } else { points.blocks[block].start }, end));
            if !is_home && std::mem::replace(&mut live_in[block], register) != register {
                pending.extend(points.cfg.predecessors[block].iter().map(|&from| (from, points.blocks[from].end)));
            }
        }
        normalise(&mut web.spans);
    }
}

/// Joins the two ends of each move, the most frequent first, unless their lives overlap.
fn coalesce(webs: &[Web], affinities: &mut [Affinity]) -> UnionFind {
    affinities.sort_by(|one, other| other.weight.total_cmp(&one.weight));
    let mut sets = UnionFind::new(webs.len());
    let mut lives: Vec<BTreeMap<u32, u32>> = vec![BTreeMap::new(); webs.len()];
    for affinity in affinities.iter().filter(|affinity| webs[affinity.from.0].recipe.is_none()) {
        let mut ends = [affinity.from.0, affinity.to.0].map(|register| sets.find(register.index()));
        for end in ends {
            if lives[end].is_empty() {
                lives[end] = webs[end].spans.iter().map(|span| (span.start, span.end)).collect();
            }
        }
        ends.sort_by_key(|&end| lives[end].len());
        let [small, large] = ends;
        let overlaps = |(&start, &end): (&u32, &u32)| {
            lives[large].range(..end).next_back().is_some_and(|(_, &reach)| reach > start)
        };
        if small != large && !lives[small].iter().any(overlaps) {
            let absorbed = std::mem::take(&mut lives[small]);
            lives[large].extend(absorbed);
            sets.join(large, small);
        }
    }
    sets
}

/// What each step of allocation reads.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub function: &'a MachineFunction,
    pub points: &'a Points,
    pub webs: &'a Webs,
    pub machine: &'a dyn Machine,
}
