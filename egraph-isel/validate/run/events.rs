//! Advances both sides, compares them at each call and at the return, and lets a callee do what it may.

use std::rc::Rc;

use super::access::shared_byte;
use super::activation::{self, UNPLACED_GAP};
use super::context::{Context, Difference};
use super::convention::{self, Passed, Piece};
use super::input::{Hint, Name};
use super::state::{Argument, Event, EventKind, Life, Local, State};
use super::transfers::{self, Arrival, come_back, diverge};
use crate::ir::{self, ParamAttributes, Type, TypeId};
use crate::symbolic::{Byte, Cell, FALSE, Term, bytes_of, join_bytes};
use crate::target::{Location, Part};
use crate::validate::source::{Object, Scalar, Stop};

/// How many more steps than the IR the code may take to the next event, and how many times as many.
const PATIENCE: u64 = 20_000;
const PATIENCE_FACTOR: u64 = 8;

#[derive(PartialEq, Eq)]
pub enum Progress {
    Stepped,
    /// The IR has entered a block.
    Entered,
    /// Both have made a call.
    Called,
    Finished,
}

pub fn advance<'a>(cx: &Context, function: &'a ir::Function, state: &mut State<'a>) -> Result<Progress, Stop> {
    let Some(event) = state.pending.clone() else {
        return activation::step(cx, function, state)
            .map(|has_entered| if has_entered { Progress::Entered } else { Progress::Stepped });
    };
    let Some(arrival) = transfers::step(cx, state, &event)? else {
        if cx.s.is_concrete && cx.steps.get() > (1 + PATIENCE_FACTOR) * state.pending_since + PATIENCE {
            return Err(diverge(
                cx,
                &event,
                state.machine.last,
                format!("is still running after {} steps", cx.steps.get() - state.pending_since),
            ));
        }
        return Ok(Progress::Stepped);
    };
    let comparison = Comparison { cx, state, event: &event };
    match (&event.kind, arrival, event.callee()) {
        // What a trap is, is the target's to say.
        (EventKind::Trap, Arrival::Trap | Arrival::Call(_), _) => Ok(Progress::Finished),
        (EventKind::Return(value), Arrival::Return, _) => comparison.at_return(value).map(|()| Progress::Finished),
        (_, Arrival::Call(target), Some(callee)) => {
            let top = comparison.at_call(callee, target)?;
            resume(cx, state, &event, top).map(|()| Progress::Called)
        }
        (_, arrival, _) => Err(diverge(
            cx,
            &event,
            state.machine.last,
            match arrival {
                Arrival::Call(target) => format!("calls {}", cx.program.describe(target.offset as u64)),
                Arrival::Return => "returns".into(),
                Arrival::Trap => "traps".into(),
            },
        )),
    }
}

struct Comparison<'c, 'a> {
    cx: &'c Context<'c>,
    state: &'c State<'a>,
    event: &'c Event<'a>,
}

impl Comparison<'_, '_> {
    fn unplaced(&self, address: u64) -> Option<(usize, &Local)> {
        let is_near = |local: &Local| {
            !local.is_placed
                && (local.range.start - UNPLACED_GAP / 2..local.range.end + UNPLACED_GAP / 2).contains(&address)
        };
        self.state.source.locals.iter().enumerate().find(|own| is_near(own.1))
    }

    /// An address that differs may only show where the code keeps an object.
    fn place(&self, expected: Term, found: Term) -> Result<(), Stop> {
        let (program, places) = (self.cx.program, self.cx.subject.places.borrow());
        if expected.node != found.node || expected == found || expected.bits != program.pointer_bits() {
            return Ok(());
        }
        let (address, moved) =
            (expected.offset as u64, |start: u64| found.minus(expected.offset).plus(start.into()).offset as u64);
        if let Some((_, local)) = self.unplaced(address) {
            let (start, size) = (moved(local.range.start), local.range.end - local.range.start);
            let is_in_frame =
                start >= program.regions.stack.start && start.saturating_add(size) <= self.state.memories.frame_end;
            return if is_in_frame && start.is_multiple_of(local.align) {
                Err(Stop::Place(local.object, start))
            } else {
                Ok(())
            };
        }
        let blocks = (0..self.cx.subject.function.blocks.len())
            .map(|index| Object::Label(self.cx.subject.id, crate::support::BlockId::new(index)));
        let mut labels = blocks.filter(|&label| self.cx.subject.place(label).is_none());
        if let Some(label) = labels.find(|&label| expected.node.is_none() && (self.cx.s.address)(label) == address) {
            return Err(Stop::Place(label, found.offset as u64));
        }
        let guessed = program.globals.guessed.iter().map(|(&id, contents)| (Object::Global(id), contents));
        let fits = |&(object, contents): &(Object, &Vec<Option<u8>>)| {
            let start = (self.cx.s.address)(object);
            !places.contains_key(&object)
                && (start..=start + contents.len() as u64).contains(&address)
                && program.image.holds(moved(start), contents)
        };
        let found = guessed.filter(fits).min_by_key(|own| (self.cx.s.address)(own.0));
        found.map_or(Ok(()), |(object, _)| Err(Stop::Place(object, moved((self.cx.s.address)(object)))))
    }

    fn show(&self, term: Term) -> String {
        let (program, value) = (self.cx.program, term.offset as u64);
        match self.unplaced(value) {
            _ if term.bits != program.pointer_bits() => format!("{:#x}", term.offset),
            Some((index, local)) => {
                format!("local object {}{:+}", index + 1, value.wrapping_sub(local.range.start) as i64)
            }
            None => program.describe(value),
        }
    }

    /// The conditions under which the defined bits differ.
    fn differs(&self, expected: Scalar, found: Term) -> Term {
        let (terms, defined) = (self.cx.terms, found.like(!expected.undefined));
        if expected.term == found {
            return FALSE;
        }
        let differs = terms.ne(terms.and(expected.term, defined), terms.and(found, defined));
        terms.and(self.state.path.resolved(terms, differs), expected.poison.negated())
    }

    fn scalar(
        &self,
        what: impl FnOnce() -> String,
        expected: Scalar,
        found: Term,
        writer: Option<u64>,
    ) -> Result<(), Stop> {
        let differs = self.differs(expected, found);
        if differs != FALSE {
            self.place(expected.term, found)?;
        }
        self.cx.require(differs, || {
            let (source, address) = (self.event.inst.offset, writer.unwrap_or(self.state.machine.last));
            Difference { what: what(), expected: self.show(expected.term), found: self.show(found), source, address }
        })
    }

    fn writer(&self, location: Location, top: u64) -> Option<u64> {
        match location {
            Location::Register(register) => {
                self.state.machine.writers.get(self.cx.program.file.cells(register)[0].index()).copied()
            }
            Location::Stack(offset) => self.state.memories.writers.get(&(top + u64::from(offset))).copied(),
        }
    }

    fn piece(&self, what: impl FnOnce() -> String, piece: &Piece, scalar: Scalar, top: u64) -> Result<(), Stop> {
        let (cx, word) = (self.cx, self.cx.subject.subtarget.extended_type);
        let term = piece.extended(cx, scalar.term, word);
        // What is not defined need not be extended either.
        let undefined = piece.extended(cx, scalar.term.like(scalar.undefined), word).offset;
        let undefined =
            if undefined == 0 { 0 } else { undefined | term.like(u128::MAX.unbounded_shl(piece.bits)).offset };
        let found = piece.read(cx, &self.state.machine, &self.state.memories, top, term.bits);
        self.scalar(what, Scalar { term, undefined, ..scalar }, found, self.writer(piece.location, top))
    }

    /// `expected` gives the IR's byte at any address near those.
    fn bytes(
        &self,
        addresses: impl Iterator<Item = Term>,
        expected: impl Fn(Term) -> Option<Byte>,
    ) -> Result<(), Stop> {
        let (cx, memories) = (self.cx, &self.state.memories);
        for (address, byte) in addresses.filter_map(|address| Some((address, expected(address)?))) {
            self.byte(address, byte, memories.machine_byte(cx, address), &expected)?;
        }
        Ok(())
    }

    fn byte(
        &self,
        address: Term,
        byte: Byte,
        found: Byte,
        expected: &impl Fn(Term) -> Option<Byte>,
    ) -> Result<(), Stop> {
        let (cx, memories) = (self.cx, &self.state.memories);
        if byte.undefined == 0xff || byte.is_same(&found, cx.terms) {
            return Ok(());
        }
        let scalar = |term: Term, undefined: u128| Scalar { term, poison: byte.poison, undefined, origin: None };
        let (index, is_whole) =
            (8 * u32::from(byte.index), (byte.whole.bits, byte.index) == (found.whole.bits, found.index));
        // One question about a whole value serves for all of its bytes.
        let differs =
            match is_whole && !cx.s.is_concrete && byte.undefined == 0 && self.is_intact(address, byte, expected) {
                true => self.differs(scalar(byte.whole, 0), found.whole),
                false => self.differs(scalar(byte.term(cx.terms), byte.undefined.into()), found.term(cx.terms)),
            };
        let word = |start: Term, side: &dyn Fn(Term) -> Option<Byte>| {
            let bytes: Vec<Byte> = (0..cx.program.pointer_bits() / 8)
                .map(|offset| side(start.plus(offset.into())))
                .collect::<Option<_>>()?;
            Some(join_bytes(cx.terms, &bytes, cx.big_endian()))
        };
        let words = |back: u32| {
            word(address.minus(back.into()), expected)
                .zip(word(address.minus(back.into()), &|at| Some(memories.machine_byte(cx, at))))
        };
        if differs != FALSE && cx.s.is_concrete {
            (0..cx.program.pointer_bits() / 8)
                .filter_map(words)
                .try_for_each(|(expected, found)| self.place(expected, found))?;
        }
        cx.require(differs, || {
            let source = memories
                .tags
                .get(&address)
                .filter(|tag| tag.is_written)
                .map_or(self.event.inst.offset, |tag| tag.source);
            let writer = memories.writers.get(&(address.offset as u64)).copied().unwrap_or(self.state.machine.last);
            let (start, [expected, found]) = match is_whole && !cx.big_endian() {
                true => (address.minus((index / 8).into()), [byte.whole, found.whole]),
                false => (address, [byte, found].map(|own| own.term(cx.terms))),
            };
            let what = format!("the i{} at {}", expected.bits, cx.program.describe(start.offset as u64));
            Difference { what, expected: self.show(expected), found: self.show(found), source, address: writer }
        })
    }

    /// Whether all of a stored value is still there, and defined.
    fn is_intact(&self, address: Term, byte: Byte, expected: &impl Fn(Term) -> Option<Byte>) -> bool {
        let own = bytes_of(byte.whole, self.cx.big_endian()).position(|own| own.index == byte.index).unwrap_or(0);
        let is_there = |(offset, part): (usize, Byte)| {
            expected(address.minus(own as u128).plus(offset as u128)) == Some(Byte { index: part.index, ..byte })
        };
        byte.whole.bits.is_multiple_of(8) && bytes_of(byte.whole, self.cx.big_endian()).enumerate().all(is_there)
    }

    /// Compares what both sides have stored where others can see it. With `leaves`, the frame is gone.
    fn memory(&self, leaves: bool) -> Result<(), Stop> {
        let (cx, memories) = (self.cx, &self.state.memories);
        let locals = self.state.source.locals.iter().filter(|local| leaves && local.life == Life::Shared);
        let dead = Vec::from_iter(
            memories.retired.iter().cloned().chain(locals.map(|local| (local.object, local.range.clone()))),
        );
        let is_live = |address: Term| match address.value() {
            Some(known) => dead.iter().all(|own| !own.1.contains(&(known as u64))),
            None => memories.tags.get(&address).is_none_or(|tag| dead.iter().all(|own| tag.origin != Some(own.0))),
        };
        let [ours, theirs] = [&memories.source, &memories.machine]
            .map(|side| Vec::from_iter(side.stores().filter(|store| is_live(store.0))));
        let expected = |address: Term| is_live(address).then(|| shared_byte(cx, memories, &memories.source, address));
        if !self.is_in_same_order(&ours, &theirs) {
            let addresses: indexmap::IndexSet<Term> = ours.iter().chain(&theirs).map(|store| store.0).collect();
            return self.bytes(addresses.into_iter(), expected);
        }
        let stored: crate::support::Map<Term, Byte> = ours.iter().map(|store| (store.0, *store.1)).collect();
        let last =
            |address: Term| stored.get(&address).copied().or_else(|| expected(address).filter(|_| cx.s.is_concrete));
        theirs.iter().try_for_each(|&(address, &found)| self.byte(address, stored[&address], found, &last))
    }

    /// Whether both have stored to the same addresses, and in the same order to those that may be one.
    fn is_in_same_order(&self, ours: &[(Term, &Byte)], theirs: &[(Term, &Byte)]) -> bool {
        let ranks: crate::support::Map<Term, usize> =
            theirs.iter().enumerate().map(|(rank, store)| (store.0, rank)).collect();
        let Some(order) = ours.iter().map(|store| ranks.get(&store.0).copied()).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let tag = |index: usize| self.state.memories.tags[&ours[index].0];
        let may_swap = |one: usize, other: usize| {
            ours[one].0.node == ours[other].0.node || tag(one).is_apart(tag(other), self.cx.program.module)
        };
        let is_kept =
            |later: usize| (0..later).all(|earlier| order[earlier] < order[later] || may_swap(earlier, later));
        ours.len() == theirs.len() && (order.is_sorted() || (0..ours.len()).all(is_kept))
    }

    fn at_return(&self, value: &[Scalar]) -> Result<(), Stop> {
        let (cx, program) = (self.cx, self.cx.program);
        let Type::Function { result, .. } = program.module.types[program.module.globals[cx.subject.id].value_type]
        else {
            unreachable!("it is a function")
        };
        if !value.is_empty() {
            let pieces = convention::results(
                cx,
                &convention::describe(cx, result, cx.subject.function.signature.result, false)?,
            );
            let scalars = convention::pack(cx, result, value)?;
            pieces
                .iter()
                .flatten()
                .try_for_each(|piece| self.piece(|| "the result".into(), piece, scalars[piece.scalar], 0))?;
        }
        self.memory(true)?;
        // Where the frame is fixed, the machine restores registers itself.
        if program.platform.conventions.fixed_frame.is_some() {
            return Ok(());
        }
        let entry = super::entry::enter(cx)?.machine;
        (0..program.is_kept.len()).map(Cell::new).filter(|&cell| program.is_kept[cell]).try_for_each(|cell| {
            let what = || {
                format!(
                    "the preserved register `{}`",
                    program.platform.isa.registers.all[program.file.units[cell]].name
                )
            };
            let (machine, calls) = (&self.state.machine, self.state.memories.calls);
            self.scalar(
                what,
                entry.cell(cx, 0, cell).into(),
                machine.cell(cx, calls, cell),
                machine.writers.get(cell.index()).copied(),
            )
        })
    }

    /// Returns the stack pointer.
    fn at_call(&self, callee: Term, target: Term) -> Result<u64, Stop> {
        let (cx, State { path, machine, memories, .. }) = (self.cx, self.state);
        let conventions = cx.program.platform.conventions;
        let top = path.choose(cx.terms, machine.register(cx, memories.calls, conventions.stack_pointer))?;
        self.scalar(|| "the callee".into(), callee.into(), target, None)?;
        let (aligned, writer) = (
            cx.pointer(
                (top - top % conventions.stack_align)
                    .clamp(cx.program.regions.stack.start, cx.program.regions.stack.end),
            ),
            self.writer(Location::Register(conventions.stack_pointer), 0),
        );
        self.scalar(|| "the stack pointer".into(), aligned.into(), cx.pointer(top), writer)?;
        match &self.event.kind {
            EventKind::Call { arguments, result, .. } => self.arguments(callee, arguments, *result, top)?,
            EventKind::WrittenCall { registers, .. } => registers.iter().try_for_each(|&(register, expected)| {
                let what = || format!("`{}`", cx.program.platform.isa.registers.all[register].name);
                self.scalar(
                    what,
                    expected.into(),
                    machine.register(cx, memories.calls, register),
                    self.writer(Location::Register(register), 0),
                )
            })?,
            _ => {}
        }
        let leaves = is_tail_call(cx, self.state) && self.event.inst.flags.contains(ir::Flags::TAIL);
        if !leaves {
            self.locals(conventions.fixed_frame.map_or(top, |_| 0))?;
        }
        self.memory(leaves).map(|()| top)
    }

    fn arguments(
        &self,
        callee: Term,
        arguments: &[Argument],
        result: (TypeId, ParamAttributes),
        top: u64,
    ) -> Result<(), Stop> {
        let (cx, state) = (self.cx, self.state);
        let hidden = result_pieces(cx, result)?.is_none().then(|| {
            (Passed::plain((cx.program.pointer_bits(), false)), Scalar::undefined(cx.program.pointer_bits()), 0)
        });
        let mut all = Vec::from_iter(hidden);
        for (index, argument) in arguments.iter().enumerate() {
            let passed = convention::describe(cx, argument.ty, argument.attributes, argument.is_variadic)?;
            all.extend(
                passed
                    .into_iter()
                    .zip(convention::pack(cx, argument.ty, &argument.value)?)
                    .map(|(own, scalar)| (own, scalar, index)),
            );
        }
        for piece in convention::arguments(cx, &Vec::from_iter(all.iter().map(|own| own.0)))?
            .pieces
            .iter()
            .skip(hidden.iter().count())
        {
            let (passed, scalar, index) = all[piece.scalar];
            let start = match (arguments[index].attributes.by_value, piece.location) {
                (None, _) => {
                    self.piece(
                        || format!("argument {} of {}", index + 1, cx.program.describe(callee.offset as u64)),
                        piece,
                        scalar,
                        top,
                    )?;
                    continue;
                }
                (_, Location::Stack(offset)) if passed.on_stack.is_some() => top + u64::from(offset),
                _ => state.path.choose(cx.terms, piece.read(cx, &state.machine, &state.memories, top, piece.bits))?,
            };
            let (contents, start) = (&arguments[index].contents, cx.pointer(start));
            let expected = |address: Term| contents.get(address.minus(start.offset).offset as usize).copied();
            self.bytes((0..contents.len()).map(|offset| start.plus(offset as u128)), expected)?;
        }
        Ok(())
    }

    /// The objects that a callee can reach hold what they should, above the stack pointer and apart from one another.
    fn locals(&self, bottom: u64) -> Result<(), Stop> {
        let visible = Vec::from_iter(
            self.state
                .source
                .locals
                .iter()
                .filter(|local| local.is_placed && local.life >= Life::Escaped && !local.range.is_empty()),
        );
        for (index, local) in visible.iter().enumerate() {
            let overlaps = |other: &&Local| other.range.start < local.range.end && local.range.start < other.range.end;
            if local.range.start < bottom || visible[..index].iter().any(overlaps) {
                let found =
                    format!("keeps an object at {} that is not its own", self.cx.program.describe(local.range.start));
                return Err(diverge(self.cx, self.event, self.state.machine.last, found));
            }
            self.bytes(local.bytes.keys().map(|&address| self.cx.pointer(address)), |address| {
                local.bytes.get(&(address.offset as u64)).copied()
            })?;
        }
        Ok(())
    }
}

fn is_tail_call(cx: &Context, state: &State) -> bool {
    transfers::way_back(cx, &state.machine, state.memories.calls) == cx.pointer(cx.program.regions.return_address)
}

fn result_pieces(cx: &Context, (ty, attributes): (TypeId, ParamAttributes)) -> Result<Option<Vec<Piece>>, Stop> {
    Ok(convention::results(cx, &convention::describe(cx, ty, attributes, false)?))
}

/// Both sides go on with the same new memory and the same result.
fn resume(cx: &Context, state: &mut State, event: &Event, top: u64) -> Result<(), Stop> {
    let leaves = is_tail_call(cx, state) && event.inst.flags.contains(ir::Flags::TAIL);
    let State { path, source, machine, memories, .. } = state;
    let buffer = match event.kind {
        EventKind::Call { result, .. } if result_pieces(cx, result)?.is_none() => {
            let first = convention::arguments(cx, &[Passed::plain((cx.program.pointer_bits(), false))])?.pieces[0];
            Some(first.read(cx, machine, memories, top, first.bits))
        }
        _ => None,
    };
    // What the code has put where a dead object was is its own.
    let kept = memories.machine.stores().filter(|store| {
        memories.retired.iter().any(|own| store.0.node.is_none() && own.1.contains(&(store.0.offset as u64)))
    });
    let stack = Rc::make_mut(&mut memories.stack);
    for own in memories.shared.iter() {
        stack.retain(|address, _| !own.contains(address));
    }
    stack.extend(kept.map(|(address, &byte)| (address.offset as u64, byte)));
    if cx.program.platform.conventions.fixed_frame.is_none() {
        *stack = stack.split_off(&top);
    }
    for local in source.locals.iter_mut().filter(|local| local.is_placed && local.life >= Life::Escaped) {
        (local.life, local.bytes) = (if leaves { Life::Dead } else { Life::Shared }, Rc::default());
    }
    come_back(cx, machine, memories.calls);
    let shared =
        source.locals.iter().filter(|local| local.life == Life::Shared).map(|local| local.range.clone()).collect();
    let (stack, writers) = (std::mem::take(&mut memories.stack), std::mem::take(&mut memories.writers));
    *memories = super::state::Memories {
        calls: memories.calls + 1,
        stack,
        writers,
        shared,
        frame_end: memories.frame_end,
        ..Default::default()
    };
    state.pending = None;
    let calls = memories.calls;
    let EventKind::Call { result: (ty, attributes), callee, .. } = event.kind else {
        let (inline, word) = (source.inline.as_mut().expect("assembly has called"), cx.subject.subtarget.word);
        come_back(cx, &mut inline.processor, calls);
        inline.written |= cx.program.platform.conventions.clobbered;
        if let Some(Location::Register(register)) =
            cx.program.platform.abi.locate_results(&[Part::of(word)]).map(|places| places[0].location)
        {
            let result = cx.variable(Name::Result(calls, 0), word.bits(), Hint::Pointer);
            [machine, &mut inline.processor].into_iter().for_each(|own| own.set(cx, register, result));
        }
        return Ok(());
    };
    let (terms, value) = convention::make_up(cx, ty, attributes, |index| Name::Result(calls, index))?;
    let shown = || Vec::from_iter(terms.iter().map(|term| format!("{:#x}", term.offset))).join(", ");
    if !terms.is_empty() {
        cx.note(|| (format!("the result of call {calls}, of {}", cx.program.describe(callee.offset as u64)), shown()));
    }
    result_pieces(cx, (ty, attributes))?
        .iter()
        .flatten()
        .for_each(|piece| piece.write(cx, machine, memories, top, terms[piece.scalar]));
    for (leaf, scalar) in cx.s.leaves(ty)?.into_iter().zip(value.iter()) {
        let bytes =
            bytes_of(cx.terms.zext(scalar.term, leaf.2.next_multiple_of(8)), cx.big_endian()).zip(u128::from(leaf.0)..);
        buffer.iter().zip([bytes]).for_each(|(start, bytes)| {
            bytes.for_each(|(byte, offset)| memories.machine_store(cx, start.plus(offset), byte, 0))
        });
    }
    let origin = event.inst.result.filter(|_| attributes.is_unaliased).map(Object::Unaliased);
    source.complete(
        cx,
        event.inst,
        Some(value.iter().map(|&scalar| Scalar { origin, ..scalar }).collect()),
        path.facts.len(),
    )
}
