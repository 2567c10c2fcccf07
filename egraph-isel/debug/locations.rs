//! Walks finished code in the order of its addresses, and notes where each variable in scope is.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::bindings::{Binding, Bindings, Recipe};
use super::flow::Flow;
use super::formula::{Arithmetic, Location, Place, Word, Words};
use super::holders::{Holders, Reads};
use super::numbering::{Numbering, number_values};
use super::scopes::{Point, Scope, Scopes};
use crate::code::Code;
use crate::ir::{ConstId, ConstKind, GlobalId, Layout, MetaId, Module, Opcode, Value};
use crate::ops::Op;
use crate::scalar::Terms;
use crate::support::{BitSet, BlockId, Set};
use crate::target::Machine;

pub struct Span {
    pub insts: Range<usize>,
    /// It ends a byte early, with a call that may overwrite it. A debugger looks there for the frame of a caller.
    pub ends_in_call: bool,
    pub location: Location,
}

pub enum Whereabouts {
    Everywhere(Location),
    /// They may cover code outside the variable's scope too.
    Within(Vec<Span>),
}

pub struct Description {
    pub points: Vec<Point>,
    pub scopes: Vec<Scope>,
    /// Each with its scope.
    pub variables: Vec<(usize, MetaId, Whereabouts)>,
}

/// A variable on the way.
#[derive(Default)]
struct Track {
    bindings: SmallVec<[Binding; 1]>,
    location: Option<Location>,
    reads: Reads,
    /// When a piece that is missing was last looked for.
    missed: Option<u32>,
    spans: Vec<Span>,
    /// Whether the last span reaches to the last point in scope, and whether any before has not.
    is_open: bool,
    has_gap: bool,
}

struct Walker<'a> {
    layout: &'a Layout<'a>,
    module: &'a Module,
    terms: &'a Terms,
    bindings: &'a Bindings,
    holders: Holders<'a>,
    arithmetic: Arithmetic,
}

/// `all` has the code of each global, in which the routines that it shares lie.
pub fn describe(
    (module, layout): (&Module, &Layout),
    declaring: &Set<MetaId>,
    (id, subprogram): (GlobalId, MetaId),
    all: &[Option<Code>],
    machine: &dyn Machine,
) -> Option<Description> {
    let (function, code) = (module.globals[id].function()?, all[id].as_ref()?);
    let mut scopes = Scopes::new(module, declaring, subprogram);
    let points = scopes.points(function, code, &code.offsets(machine.isa()));
    let Some(notes) = code.info.notes.as_ref().filter(|_| !function.debug_records.is_empty()) else {
        return Some(Description { points, scopes: scopes.all, variables: Vec::new() });
    };
    let (flow, bindings) = (Flow::new(id, code, all, machine), Bindings::new(module, function));
    let (numbering, arithmetic) =
        (number_values(code, notes, &flow, machine), Arithmetic { address_bits: layout.model.pointer_bits });
    let holders = Holders::new(module, code, &notes.terms, &numbering, arithmetic);
    let mut walker = Walker { layout, module, terms: &notes.terms, bindings: &bindings, holders, arithmetic };
    let (mut members, mut variables) = (vec![Vec::new(); scopes.all.len()], Vec::new());
    for (index, variable) in bindings.variables.iter().enumerate() {
        let Some(scope) = scopes.of_variable(variable.node, variable.inlined_at) else { continue };
        match walker.fixed_location(index) {
            Some(location) => variables.push((scope, variable.node, Whereabouts::Everywhere(location))),
            None => members[scope].push(index),
        }
    }
    let is_call =
        |index: usize| code.insts[index].effect(machine.isa()) == Some(Op::Call) || flow.effects[index].spills;
    let mut tracks = walker.walk(&points, &flow, &numbering, &is_call, &|scope| {
        scopes.outward(scope).flat_map(|own| &members[own]).copied().collect()
    });
    for (scope, index) in
        members.iter().enumerate().flat_map(|(scope, own)| own.iter().map(move |&index| (scope, index)))
    {
        let Track { mut spans, has_gap, .. } = std::mem::take(&mut tracks[index]);
        let only = (spans.len() == 1 && !has_gap).then(|| spans.remove(0).location);
        variables.push((
            scope,
            bindings.variables[index].node,
            only.map_or(Whereabouts::Within(spans), Whereabouts::Everywhere),
        ));
    }
    Some(Description { points, scopes: scopes.all, variables })
}

impl Walker<'_> {
    /// For a variable that stays in memory whose address takes no register to find.
    fn fixed_location(&mut self, variable: usize) -> Option<Location> {
        let atoms = &self.bindings.atoms[self.bindings.variables[variable].atoms.clone()];
        let homes = atoms.iter().map(|atom| atom.stays_home.then_some(Binding::Home)).collect::<Option<Vec<_>>>()?;
        let location = self.locate(variable, &homes, &mut Reads::new())?;
        location.iter().all(|piece| piece.0 != Place::Unavailable).then_some(location)
    }

    fn walk(
        &mut self,
        points: &[Point],
        flow: &Flow,
        numbering: &Numbering,
        is_call: &dyn Fn(usize) -> bool,
        visible_in: &dyn Fn(usize) -> Vec<usize>,
    ) -> Vec<Track> {
        let mut tracks = Vec::from_iter(self.bindings.variables.iter().map(|_| Track::default()));
        let (mut blocks, mut done, mut visible) =
            (flow.blocks.iter().zip(&numbering.entries).skip(1).peekable(), 0, (usize::MAX, Vec::new()));
        for point in points {
            for index in done..=point.insts.start {
                if let Some((_, entry)) = blocks.next_if(|block| block.0.start == index) {
                    // Nothing is known in a block that cannot be reached.
                    let cells = 0..numbering.units + numbering.heights.len();
                    cells.for_each(|cell| self.holders.set(cell as u16, entry.get(cell).copied().unwrap_or(0)));
                }
                let changes = numbering.changes[index].iter().filter(|_| index < point.insts.start);
                changes.for_each(|&(cell, number)| self.holders.set(cell, number));
            }
            done = point.insts.start;
            if visible.0 != point.scope {
                visible = (point.scope, visible_in(point.scope));
            }
            let position = point.position.map(|offset| (self.bindings.block_at(offset), offset));
            let mut lost = BitSet::default();
            if point.insts.clone().any(is_call) {
                lost = point.insts.clone().map(|index| flow.effects[index].units).collect();
            }
            let keeps_frame = !point.insts.clone().any(|index| flow.effects[index].spills);
            self.holders.avoid(lost, keeps_frame);
            let mut short = Vec::new();
            for &variable in &visible.1 {
                self.update(variable, &mut tracks[variable], position);
                match tracks[variable].location.is_some() || lost.is_empty() {
                    true => tracks[variable].note(point, false),
                    false => short.push(variable),
                }
            }
            self.holders.avoid(BitSet::default(), true);
            for variable in short {
                self.update(variable, &mut tracks[variable], position);
                tracks[variable].note(point, true);
            }
        }
        tracks
    }

    fn update(&mut self, variable: usize, track: &mut Track, position: Option<(BlockId, u32)>) {
        let binding = |atom: usize| match position {
            _ if self.bindings.atoms[atom].stays_home => Binding::Home,
            Some((block, offset)) => self.bindings.at(atom, block, offset),
            None => Binding::Unknown,
        };
        let bindings = SmallVec::from_iter(self.bindings.variables[variable].atoms.clone().map(binding));
        let is_current =
            track.missed.is_none_or(|time| time == self.holders.time) && self.holders.still_hold(&track.reads);
        if bindings == track.bindings && is_current {
            return;
        }
        track.reads.clear();
        let location = self.locate(variable, &bindings, &mut track.reads);
        (track.missed, track.bindings) = (location.is_none().then_some(self.holders.time), bindings);
        track.location = location.filter(|own| own.iter().any(|piece| piece.0 != Place::Unavailable));
    }

    /// `None` if a piece that the IR has is nowhere, since lldb would show it as zero.
    fn locate(&mut self, variable: usize, bindings: &[Binding], reads: &mut Reads) -> Option<Location> {
        let (all, mut location) = (self.bindings, Location::new());
        let atoms = Vec::from_iter(all.atoms[all.variables[variable].atoms.clone()].iter().zip(bindings).map(
            |(atom, binding)| {
                let recipe = match *binding {
                    Binding::Unknown => None,
                    Binding::Home => atom.home.map(|recipe| (recipe, true)),
                    Binding::Value(recipe) => Some((recipe, false)),
                };
                (recipe, atom.bytes.clone())
            },
        ));
        for run in atoms.chunk_by(|one, next| one.0 == next.0) {
            let bytes = run[0].1.start..run[run.len() - 1].1.end;
            location.extend(match run[0].0 {
                Some((recipe, is_address)) => self.pieces(&all.recipes[recipe as usize], is_address, &bytes, reads)?,
                None => smallvec![(Place::Unavailable, bytes.end - bytes.start)],
            });
        }
        Some(location)
    }

    fn pieces(&mut self, recipe: &Recipe, is_address: bool, bytes: &Range<u64>, reads: &mut Reads) -> Option<Location> {
        let operands = recipe.values.iter().map(|&value| self.operand(value, reads)).collect::<Option<Vec<_>>>()?;
        let Recipe { expression, start, .. } = recipe;
        let outcome = if is_address {
            expression.address(self.arithmetic, operands)
        } else {
            expression.value(self.arithmetic, operands)
        };
        let pieces = outcome?.pieces(self.arithmetic, bytes.start - start, bytes.end - bytes.start)?;
        // The first bytes of a value are its lowest only on a little-endian machine.
        let is_whole = pieces.len() == 1
            && bytes.start == *start
            && expression.fragment.as_ref().is_none_or(|own| own.end == 8 * bytes.end);
        (is_whole || is_address || !self.layout.model.big_endian).then_some(pieces)
    }

    fn operand(&mut self, value: Value, reads: &mut Reads) -> Option<Words> {
        let local = match value {
            Value::Const(id) => return self.constant(id),
            Value::Local(local) => local,
        };
        let ((parts, bits), mut words) = (self.terms.of_local.get(&local)?, Words::new());
        for &part in parts {
            words.extend(self.holders.find(part, reads)?);
        }
        // A value may be narrower than the register that it lies in.
        self.arithmetic.slice(&words, 0, (*bits).into())
    }

    fn constant(&self, id: ConstId) -> Option<Words> {
        let constant = &self.module.constants[id];
        let is_scalar = self.module.types.member_count(constant.ty).is_none();
        let mut digits = match &constant.kind {
            ConstKind::Bits(number) if is_scalar => number.to_u64_digits(),
            ConstKind::Zero if is_scalar => Vec::new(),
            &ConstKind::Global(global) => return self.holders.global(global, 0),
            ConstKind::Expression(inst) => {
                let (Opcode::ElementPointer(element), &[base, index]) = (&inst.opcode, &inst.operands[..]) else {
                    return None;
                };
                let offset = self
                    .module
                    .integer(index)
                    .filter(|&index| index < 1 << 30)?
                    .checked_mul(self.layout.size(*element))?;
                return self.holders.global(self.module.global(base)?, i32::try_from(offset).ok()?.into());
            }
            _ => return None,
        }
        .into_iter();
        let bits = self.layout.bits(constant.ty);
        Some(
            (0..bits).step_by(64).map(|low| Word::constant(digits.next().unwrap_or(0), (bits - low).min(64))).collect(),
        )
    }
}

impl Track {
    fn note(&mut self, point: &Point, ends_in_call: bool) {
        let was_open = std::mem::replace(&mut self.is_open, self.location.is_some() && !ends_in_call);
        self.has_gap |= !self.is_open;
        match (&self.location, self.spans.last_mut()) {
            (Some(location), Some(last)) if was_open && last.location == *location => {
                (last.insts.end, last.ends_in_call) = (point.insts.end, ends_in_call)
            }
            (Some(location), _) => {
                self.spans.push(Span { insts: point.insts.clone(), ends_in_call, location: location.clone() })
            }
            (None, _) => {}
        }
    }
}
