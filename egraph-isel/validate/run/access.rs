//! Loads and stores of either side. A frame is private until a call sees an object in it; all else is shared.

use std::rc::Rc;

use smallvec::SmallVec;

use super::aliasing::Tag;
use super::context::Context;
use super::input::{Hint, Name};
use super::state::{Activation, Life, Memories, Path};
use crate::ir::{self, GlobalKind};
use crate::symbolic::{Byte, FALSE, Kind, Memory, TRUE, Term};
use crate::validate::link::regions::NULL_PAGE;
use crate::validate::link::{Contents, Globals};
use crate::validate::source::{Object, Scalar, Stop};

/// How far from an address that the IR has used the code may read.
const NEAR: u128 = 1 << 17;

pub type Bytes = SmallVec<[Byte; 8]>;

const UNDEFINED: Byte = Byte { whole: Term::constant(8, 0), index: 0, undefined: 0xff, poison: FALSE };

/// Where an access of the IR goes.
#[derive(Clone, Copy)]
pub enum Place {
    /// A local object, by its index.
    Private(usize, u64),
    Shared(Term, Option<Object>),
}

pub struct SourceMemory<'s> {
    pub cx: &'s Context<'s>,
    pub path: &'s mut Path,
    pub activation: &'s mut Activation,
    pub memories: &'s mut Memories,
    pub inst: &'s ir::Inst,
}

pub fn shared_byte(cx: &Context, memories: &Memories, side: &Memory, address: Term) -> Byte {
    let tag = if cx.s.is_concrete { None } else { memories.tags.get(&address) };
    let is_constant = |origin: Object| match origin {
        Object::Global(id) => matches!(cx.program.module.globals[id].kind, GlobalKind::Variable { constant: true, .. }),
        _ => false,
    };
    if address
        .value()
        .map_or(tag.and_then(|tag| tag.origin).is_some_and(is_constant), |own| cx.program.is_read_only(own as u64))
    {
        return Byte::of(cx.initial_byte(0, address));
    }
    let is_apart = |other: Term| {
        tag.zip(memories.tags.get(&other)).is_some_and(|(one, &other)| one.is_apart(other, cx.program.module))
    };
    side.load(cx.terms, address, is_apart, || Byte::of(cx.initial_byte(memories.calls, address)))
}

fn is_in_null_page(cx: &Context, address: u64) -> bool {
    cx.pointer(address).plus(NULL_PAGE.into()).offset < (2 * NULL_PAGE).into()
}

impl SourceMemory<'_> {
    /// Assumes that the access is defined.
    pub fn locate(&mut self, pointer: &Scalar, size: u64, align: u64, writes: bool) -> Result<Place, Stop> {
        let (cx, terms) = (self.cx, self.cx.terms);
        let address = self.path.resolved(terms, cx.s.defined(pointer)?);
        if align > 1 {
            cx.s.assume(terms.eq(
                terms.trunc(address, align.ilog2().min(address.bits)),
                Term::constant(align.ilog2().min(address.bits), 0),
            ))?;
        }
        let is_near = |own: &Term| own.node == address.node && own.minus(address.offset).plus(NEAR / 2).offset < NEAR;
        if !self.memories.landmarks.iter().rev().take(8).any(is_near) {
            self.memories.landmarks.push(address);
        }
        let inside = |start: u64, room: u64| {
            let last = room.checked_sub(size).ok_or(Stop::Undefined)?;
            cx.s.assume(terms.less(false, address.like(last.into()), address.minus(start.into())).negated())
        };
        match pointer.origin {
            Some(Object::Global(id)) if cx.program.globals.missing.contains(&id) => Err(Stop::Unsupported(format!(
                "the object has no symbol for `@{}`",
                cx.program.module.globals[id].name
            ))),
            Some(object @ Object::Global(id)) => {
                let (module, start) = (cx.program.module, (cx.s.address)(object));
                let room = Globals::room(module, cx.program.layout, id)
                    .ok_or_else(|| Stop::unsupported("reading code as data"))?;
                let is_constant = matches!(module.globals[id].kind, GlobalKind::Variable { constant: true, .. });
                cx.s.assume(Term::truth(!(writes && is_constant)))?;
                inside(start, room.0)?;
                Ok(Place::Shared(address, pointer.origin))
            }
            Some(object @ Object::Local(..)) => {
                let index =
                    self.activation.locals.iter().rposition(|local| local.object == object).ok_or(Stop::Undefined)?;
                let range = self.activation.locals[index].range.clone();
                inside(range.start, range.end - range.start)?;
                self.in_local(index, address, writes)
            }
            origin => self.locate_by_address(address, size, writes, origin),
        }
    }

    fn in_local(&self, index: usize, address: Term, writes: bool) -> Result<Place, Stop> {
        let local = &self.activation.locals[index];
        match local.life {
            Life::Dead if writes => Err(Stop::Undefined),
            Life::Shared => Ok(Place::Shared(address, Some(local.object))),
            _ => Ok(Place::Private(index, self.path.choose(self.cx.terms, address)?)),
        }
    }

    fn locate_by_address(
        &mut self,
        address: Term,
        size: u64,
        writes: bool,
        origin: Option<Object>,
    ) -> Result<Place, Stop> {
        let (cx, regions, locals) = (self.cx, &self.cx.program.regions, &self.activation.locals);
        let Some(known) = address.value().map(|address| address as u64) else {
            // An object that has escaped is still in each side's own memory, where no unknown address is looked for.
            if locals.iter().any(|local| local.life == Life::Escaped) {
                if regions.is_near_stack(address.offset as u64) {
                    return Err(Stop::Choose(address));
                }
                let cone = cx.terms.cone([address], |_, node| matches!(node.kind, Kind::Byte(_) | Kind::Forwarded));
                let may_be_local = |id| {
                    let node = cx.terms.node(id);
                    node.kind == Kind::Forwarded || node.args.iter().any(|arg| regions.is_near_stack(arg.offset as u64))
                };
                if cone.into_iter().any(may_be_local) {
                    return Err(Stop::Inconclusive("a pointer may be to a local object that no call has seen".into()));
                }
            }
            self.path
                .pointers
                .extend(Some(address).filter(|own| self.path.pointers.last().is_none_or(|last| last.node != own.node)));
            return Ok(Place::Shared(address, origin));
        };
        let end = known.saturating_add(size);
        let holds = |local: &super::state::Local| {
            local.life >= Life::Escaped && local.range.start <= known && end <= local.range.end
        };
        if let Some(index) = locals.iter().rposition(holds) {
            return self.in_local(index, address, writes);
        }
        let is_variadic = || locals.iter().any(|local| local.object == Object::Frame);
        let is_in_frame = (regions.unplaced.start..self.memories.frame_end).contains(&known);
        match cx.program.image.contents(known) {
            // An argument may lie partly in saved registers and partly on the stack.
            _ if is_in_frame && end > self.memories.frame_end && is_variadic() => {
                Err(Stop::unsupported("reading across saved registers"))
            }
            _ if is_in_frame
                || is_in_null_page(cx, known)
                || end < known
                || writes && cx.program.is_read_only(known) =>
            {
                Err(Stop::Undefined)
            }
            Some(Contents::Code) => Err(Stop::unsupported("reading code as data")),
            _ if regions.image.contains(&end) && !cx.program.is_in_one_variable(known, size) => Err(Stop::Undefined),
            _ => Ok(Place::Shared(address, origin)),
        }
    }

    fn tag(&mut self, address: Term, origin: Option<Object>, writes: bool) {
        let tag = Tag::of(self.inst, origin, writes);
        let known = self.memories.tags.entry(address).or_insert(tag);
        if self.cx.s.is_concrete && *known != tag && known.may_seem_apart(tag, self.cx.program.module) {
            self.cx.doubt.set(Some("accesses overlap that the IR says do not"));
        }
        *known = known.and(tag);
    }

    pub fn read(&mut self, place: Place, offset: u64, size: u32, hint: Hint) -> Bytes {
        let (cx, places) = (self.cx, offset..offset + u64::from(size));
        match place {
            Place::Private(index, start) => {
                let bytes = &self.activation.locals[index].bytes;
                places.map(|offset| bytes.get(&(start + offset)).copied().unwrap_or(UNDEFINED)).collect()
            }
            Place::Shared(start, origin) => {
                let (first, calls) = (start.plus(offset.into()), self.memories.calls);
                let is_new = cx.log.borrow().is_some() && !self.memories.tags.contains_key(&first);
                cx.touch(calls, first, size, hint);
                let byte = |offset: u64| {
                    self.tag(start.plus(offset.into()), origin, false);
                    shared_byte(cx, self.memories, &self.memories.source, start.plus(offset.into()))
                };
                let bytes: Bytes = places.map(byte).collect();
                if is_new && cx.program.constant_byte(first.offset as u64).is_none() {
                    let after = if calls > 0 { format!(" after call {calls}") } else { String::new() };
                    let value = crate::symbolic::join_bytes(cx.terms, &bytes, cx.big_endian()).offset;
                    cx.note(|| {
                        (
                            format!("i{} at {}{after}", 8 * size, cx.program.describe(first.offset as u64)),
                            format!("{value:#x}"),
                        )
                    });
                }
                bytes
            }
        }
    }

    pub fn write(&mut self, place: Place, offset: u64, bytes: &[Byte]) {
        for (&byte, offset) in bytes.iter().zip(offset..) {
            match place {
                Place::Private(index, start) => {
                    _ = Rc::make_mut(&mut self.activation.locals[index].bytes).insert(start + offset, byte)
                }
                Place::Shared(start, origin) => {
                    self.tag(start.plus(offset.into()), origin, true);
                    self.memories.source.store(start.plus(offset.into()), byte);
                }
            }
        }
    }

    /// From here on, others may hold the address.
    pub fn escape(&mut self, scalars: &[Scalar]) {
        for origin in scalars.iter().filter_map(|scalar| scalar.origin) {
            let locals =
                self.activation.locals.iter_mut().filter(|local| local.object == origin && local.life == Life::Private);
            locals.for_each(|local| local.life = Life::Escaped);
        }
    }
}

/// The code's memory.
pub struct MachineMemory<'s> {
    pub cx: &'s Context<'s>,
    pub path: &'s Path,
    pub memories: &'s mut Memories,
}

impl Memories {
    pub fn is_private(&self, cx: &Context, address: Term) -> bool {
        let is_in_frame = |address: u64| (cx.program.regions.stack.start..self.frame_end).contains(&address);
        address.node.is_none()
            && is_in_frame(address.offset as u64)
            && !self.shared.iter().any(|range| range.contains(&(address.offset as u64)))
    }

    pub fn machine_byte(&self, cx: &Context, address: Term) -> Byte {
        if !self.is_private(cx, address) {
            return shared_byte(cx, self, &self.machine, address);
        }
        let junk = || Byte::of(cx.variable(Name::Stack(self.calls, address.offset as u64), 8, Hint::Junk));
        self.stack.get(&(address.offset as u64)).copied().unwrap_or_else(junk)
    }

    pub fn machine_store(&mut self, cx: &Context, address: Term, byte: Byte, writer: u64) {
        if self.is_private(cx, address) {
            Rc::make_mut(&mut self.stack).insert(address.offset as u64, byte);
        } else {
            self.machine.store(address, byte);
        }
        if cx.log.borrow().is_some() {
            self.writers.insert(address.offset as u64, writer);
        }
    }
}

impl MachineMemory<'_> {
    /// An address in the frame or in one of the compiler's own tables must be known. Fails with why the access faults.
    pub fn locate(&self, address: Term, size: u64, align: u64, writes: bool) -> Result<Result<Term, String>, Stop> {
        let (cx, address) = (self.cx, self.path.resolved(self.cx.terms, address));
        let offset = address.offset as u64;
        if address.node.is_some() {
            let is_table = || cx.program.image.contents(offset).is_some_and(|own| own != Contents::Writable);
            let is_own =
                (cx.program.regions.is_near_stack(offset) || is_table()) && !self.memories.tags.contains_key(&address);
            if is_own {
                return Err(Stop::Choose(address));
            }
            cx.require(self.is_wild(address), Default::default).ok();
            return Ok(Ok(address));
        }
        let verb = if writes { "writes" } else { "reads" };
        let fault = match cx.program.platform.decoder.runtime().needs_alignment && !offset.is_multiple_of(align) {
            true => "which is not aligned",
            _ if is_in_null_page(cx, offset) || self.is_wild(address) == TRUE => "where nothing is",
            _ if writes && cx.program.is_read_only(offset) => "which is constant",
            _ => return Ok(Ok(address)),
        };
        Ok(Err(format!("{verb} {size} bytes at {}, {fault}", cx.program.describe(offset))))
    }

    /// When an address is far from all that the IR has had to do with. A compiler may read ahead, but not just anywhere.
    fn is_wild(&self, address: Term) -> Term {
        let (terms, regions, known) = (self.cx.terms, &self.cx.program.regions, address.offset as u64);
        let is_in_image =
            || [known, known.wrapping_sub(16)].into_iter().any(|own| self.cx.program.image.contents(own).is_some());
        let is_mapped =
            address.node.is_none() && ((regions.stack.start..regions.heap.end).contains(&known) || is_in_image());
        if is_mapped || self.memories.tags.contains_key(&address) {
            return FALSE;
        }
        let is_far = |own: Term| terms.less(false, terms.sub(address, own).plus(NEAR), own.like(2 * NEAR)).negated();
        let mut landmarks: Vec<Term> = self.memories.landmarks.iter().chain(&self.path.landmarks).copied().collect();
        landmarks.sort_by_key(|own| own.node != address.node);
        landmarks
            .into_iter()
            .try_fold(TRUE, |all, own| Some(terms.and(all, is_far(own))).filter(|&all| all != FALSE))
            .unwrap_or(FALSE)
    }

    pub fn read(&self, address: Term, size: u32) -> Bytes {
        let (cx, memories) = (self.cx, &*self.memories);
        if !memories.is_private(cx, address) {
            cx.touch(
                memories.calls,
                address,
                size,
                if 8 * size == cx.program.pointer_bits() { Hint::Pointer } else { Hint::Integer },
            );
        }
        (0..size.into()).map(|offset| memories.machine_byte(cx, address.plus(offset))).collect()
    }
}
