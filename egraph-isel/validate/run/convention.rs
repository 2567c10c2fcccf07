//! Where the scalars of arguments and results travel, and what the ABI promises of the bits around them.

use super::context::Context;
use super::input::{Hint, Name};
use super::state::{Memories, Processor};
use crate::ir::{Extension, FloatKind, ParamAttributes, Type, TypeId};
use crate::ops::Ty;
use crate::rules::Register;
use crate::symbolic::{Cell, RegisterFile, Term, bytes_of, join_bytes};
use crate::target::{ByValue, Location, Part, Place};
use crate::validate::source::{Scalar, Stop, Value};

/// One scalar of an argument or a result.
#[derive(Clone, Copy, Default)]
pub struct Passed {
    pub bits: u32,
    pub is_float: bool,
    pub is_variadic: bool,
    pub extension: Option<Extension>,
    /// The size and the alignment of the object that goes on the stack in its place.
    pub on_stack: Option<(u32, u32)>,
    /// For a lane that travels in a vector register: that register's part, and the lane's first bit in it.
    pub in_vector: Option<(Part, u32)>,
}

/// Up to 64 bits of a scalar, from `low`.
#[derive(Clone, Copy)]
pub struct Piece {
    pub scalar: usize,
    pub low: u32,
    pub bits: u32,
    pub extension: Option<Extension>,
    pub location: Location,
    /// For a lane: its first bit in that place.
    pub start: Option<u32>,
}

pub struct Layout {
    pub pieces: Vec<Piece>,
    pub stack_bytes: u32,
    pub spare_registers: Vec<Register>,
}

impl Passed {
    pub fn plain((bits, is_float): (u32, bool)) -> Self {
        Self { bits, is_float, ..Self::default() }
    }
}

/// The members of a value that travel by themselves.
pub fn members(cx: &Context, ty: TypeId) -> Result<Vec<TypeId>, Stop> {
    let (types, mut members, mut pending) = (&cx.program.module.types, Vec::new(), vec![ty]);
    if cx.s.leaves(ty)?.is_empty() {
        return Ok(members);
    }
    while let Some(ty) = pending.pop() {
        match types.member_count(ty).filter(|_| types.lanes(ty).is_none()) {
            Some(count) => pending.extend((0..count).rev().filter_map(|index| types.member(ty, index))),
            None => members.push(ty),
        }
    }
    Ok(members)
}

/// The width of the integers that a vector travels as, if it does.
fn packed_width(cx: &Context, ty: TypeId) -> Option<u32> {
    let (layout, types) = (cx.program.layout, &cx.program.module.types);
    let is_packed = matches!(types[types.lane(ty)], Type::Int(_))
        && cx.program.platform.abi.is_packed(layout.bits(types.lane(ty)), layout.bits(ty));
    (types.lanes(ty).is_some() && is_packed && vector_places(cx, ty).is_none()).then(|| layout.bits(ty).min(64))
}

/// Where each lane lies, if a vector travels in vector registers. The lanes of a mask are spread over them.
fn vector_places(cx: &Context, ty: TypeId) -> Option<impl Fn(u32) -> (Part, u32)> {
    let (types, platform) = (&cx.program.module.types, &cx.program.platform);
    let (lane, lanes) = (types.lane(ty), types.lanes(ty).filter(|&count| count > 1)?.next_power_of_two());
    let (bits, is_float) = (cx.program.layout.bits(lane), matches!(types[lane], Type::Float(_)));
    let (register, count) =
        platform.abi.vector_registers((platform.features)(cx.subject.id), bits, lanes as usize, is_float)?;
    let (whole, has_lanes) = (8 * register.bytes(), types[lane] != Type::Float(FloatKind::BFloat));
    let stride = if bits == 1 { whole / lanes } else { bits };
    (has_lanes && lanes as usize <= Ty::MAX_LANES).then_some(move |index: u32| {
        let starts_pair = count > 1 && (index * stride / whole).is_multiple_of(2);
        (Part { starts_pair, ..Part::of(register) }, index * stride % whole)
    })
}

pub fn describe(cx: &Context, ty: TypeId, attributes: ParamAttributes, is_variadic: bool) -> Result<Vec<Passed>, Stop> {
    let (layout, plain) =
        (cx.program.layout, Passed { is_variadic, extension: attributes.extension, ..Passed::default() });
    if let (Some(object), ByValue::AmongStackArguments) = (attributes.by_value, cx.subject.subtarget.by_value) {
        let align = attributes.align_log2.map_or(layout.align(object), |log2| 1 << log2);
        return Ok(vec![Passed {
            bits: cx.program.pointer_bits(),
            on_stack: Some((layout.size(object) as u32, align as u32)),
            ..plain
        }]);
    }
    let mut passed = Vec::new();
    for member in members(cx, ty)? {
        if layout.types.lanes(member).is_none() && layout.bits(member) > cx.subject.subtarget.widest_direct {
            return Err(Stop::unsupported(format!("passing `{}`", layout.types.show(member))));
        }
        let places = vector_places(cx, member);
        if let Some(bits) = packed_width(cx, member) {
            passed.extend(vec![Passed { bits, ..plain }; (layout.bits(member) / bits) as usize]);
            continue;
        } else if layout.types.lanes(member).is_some() && places.is_none() && cx.program.platform.machine.is_some() {
            return Err(Stop::unsupported(format!("passing `{}`", layout.types.show(member))));
        }
        passed.extend(cx.s.leaves(member)?.into_iter().zip(0..).map(|((_, ty, bits), index)| Passed {
            bits,
            is_float: matches!(layout.types[ty], Type::Float(_)),
            in_vector: places.as_ref().map(|place| place(index)),
            ..plain
        }));
    }
    Ok(passed)
}

/// The scalars that a value travels as.
pub fn pack(cx: &Context, ty: TypeId, mut value: &[Scalar]) -> Result<Vec<Scalar>, Stop> {
    let mut packed = Vec::new();
    for member in members(cx, ty)? {
        let own = value.split_off(..cx.s.leaves(member)?.len()).expect("a value has the scalars of its members");
        packed.extend(packed_width(cx, member).map_or_else(|| own.into(), |bits| cx.s.reinterpret(own, bits)));
    }
    Ok(packed)
}

/// A value that the other side of a call makes, and the same as the IR has it.
pub fn make_up(
    cx: &Context,
    ty: TypeId,
    attributes: ParamAttributes,
    name: impl Fn(usize) -> Name,
) -> Result<(Vec<Term>, Value), Stop> {
    let range = attributes.range.map(|range| range.map(crate::ir::Value::Const));
    let (mut terms, mut scalars) = (Vec::new(), Vec::new());
    for member in members(cx, ty)? {
        let (first, (_, lane, bits)) = (terms.len(), cx.s.leaves(member)?[0]);
        for passed in describe(cx, member, ParamAttributes::default(), false)? {
            terms.push(cx.variable(name(terms.len()), passed.bits, hint(cx, lane, range)));
        }
        let own = Vec::from_iter(terms[first..].iter().map(|&term| Scalar::from(term)));
        scalars.extend(if packed_width(cx, member).is_some() { cx.s.reinterpret(&own, bits) } else { own });
    }
    let align = attributes.align_log2.filter(|&log2| log2 > 0 && attributes.by_value.is_none());
    let promised = |scalar: Scalar| {
        let is_misaligned =
            align.map(|log2| cx.terms.ne(cx.terms.trunc(scalar.term, log2.into()), Term::constant(log2.into(), 0)));
        let scalar = Scalar { poison: is_misaligned.unwrap_or(scalar.poison), ..scalar };
        promise(cx, scalar, Vec::from_iter(range).as_slice(), attributes.is_non_null)
    };
    Ok((terms, scalars.into_iter().map(promised).collect()))
}

pub fn hint(cx: &Context, ty: TypeId, range: Option<[crate::ir::Value; 2]>) -> Hint {
    let module = cx.program.module;
    match (&module.types[ty], range.and_then(|[start, end]| module.integer(start).zip(module.integer(end)))) {
        (Type::Pointer(_), _) => Hint::Pointer,
        (Type::Float(_), _) => Hint::Float,
        (&Type::Int(bits), Some((start, end))) => {
            Hint::Within(start, Term::constant(bits, end.wrapping_sub(start).into()).offset as u64)
        }
        _ => Hint::Integer,
    }
}

/// A value is poison outside all of its ranges, if it has any.
pub fn promise(cx: &Context, scalar: Scalar, ranges: &[[crate::ir::Value; 2]], is_non_null: bool) -> Scalar {
    let (terms, term) = (cx.terms, scalar.term);
    let bound = |value| match cx.program.module.constant(value) {
        Some(crate::ir::ConstKind::Bits(bits)) => bits.try_into().unwrap_or(0),
        _ => 0,
    };
    let is_outside = |&[start, end]: &[crate::ir::Value; 2]| {
        terms.less(false, term.minus(bound(start)), term.like(bound(end)).minus(bound(start))).negated()
    };
    let broken = [
        ranges.iter().map(is_outside).reduce(|one, other| terms.and(one, other)),
        is_non_null.then(|| terms.eq(term, term.like(0))),
    ];
    Scalar { poison: broken.into_iter().flatten().fold(scalar.poison, |any, own| cx.s.either(any, own)), ..scalar }
}

/// Each piece comes with the index of its part.
fn parts(passed: &[Passed]) -> (Vec<Part>, Vec<(Piece, usize)>) {
    let (mut parts, mut pieces) = (Vec::new(), Vec::new());
    for (scalar, own) in passed.iter().enumerate() {
        for low in (0..own.bits).step_by(64) {
            let ty = match own.bits {
                32 if own.is_float => Ty::F32,
                64 if own.is_float => Ty::F64,
                bits => Ty::holding(bits),
            };
            let (variadic, start) = (own.is_variadic, own.in_vector.map(|place| place.1));
            parts.extend(match own.in_vector {
                Some((part, start)) => (start == 0).then_some(Part { variadic, ..part }),
                None => Some(Part { ty, starts_pair: own.bits > 64 && low == 0, variadic, by_value: own.on_stack }),
            });
            let (bits, extension) = ((own.bits - low).min(64), own.extension.filter(|_| start.is_none()));
            pieces.push((Piece { scalar, low, bits, extension, location: Location::Stack(0), start }, parts.len() - 1));
        }
    }
    (parts, pieces)
}

fn placed(pieces: Vec<(Piece, usize)>, places: &[Place]) -> Vec<Piece> {
    let place = |(piece, part): (Piece, usize)| match places[part] {
        Place { location, upper_word: Some(upper), .. } => vec![
            Piece { location, bits: 32, ..piece },
            Piece { location: upper, low: piece.low + 32, bits: piece.bits - 32, ..piece },
        ],
        Place { location: Location::Stack(offset), .. } => {
            vec![Piece { location: Location::Stack(offset + piece.start.unwrap_or(0) / 8), ..piece }]
        }
        Place { location, .. } => vec![Piece { location, ..piece }],
    };
    pieces.into_iter().flat_map(place).collect()
}

pub fn arguments(cx: &Context, passed: &[Passed]) -> Result<Layout, Stop> {
    let (parts, pieces) = parts(passed);
    let located =
        cx.program.platform.abi.locate_arguments(&parts).map_err(|_| Stop::unsupported("passing these arguments"))?;
    Ok(Layout {
        pieces: placed(pieces, &located.places),
        stack_bytes: located.stack_bytes,
        spare_registers: located.spare_registers,
    })
}

/// `None` if the result goes through memory, whose address is then the first argument.
pub fn results(cx: &Context, passed: &[Passed]) -> Option<Vec<Piece>> {
    let (parts, pieces) = parts(passed);
    Some(placed(pieces, &cx.program.platform.abi.locate_results(&parts)?))
}

/// The cell that holds a bit of a register, and the bit's place there.
fn cell_at(cx: &Context, register: Register, bit: u32) -> (Cell, u32) {
    let cells = cx.program.file.cells(register);
    let width = cx.program.file.bits[cells[0]];
    (cells[(bit / width) as usize], bit % width)
}

impl Piece {
    /// Its bits of a scalar, extended as far as `word` if the ABI asks for that.
    pub fn extended(&self, cx: &Context, scalar: Term, word: Ty) -> Term {
        let own = cx.terms.extract(scalar, self.low, self.bits);
        self.extension.map_or(own, |kind| cx.terms.resize(own, word.bits().max(self.bits), kind == Extension::Sign))
    }

    /// The low bits of its place. The stack counts from `top`.
    pub fn read(&self, cx: &Context, processor: &Processor, memories: &Memories, top: u64, bits: u32) -> Term {
        let whole = match self.location {
            Location::Register(register) if let Some(start) = self.start => {
                let (cell, start) = cell_at(cx, register, start);
                cx.terms.extract(processor.cell(cx, memories.calls, cell), start, bits)
            }
            Location::Register(register) => processor.register(cx, memories.calls, register),
            Location::Stack(offset) => {
                let bytes = (0..bits.div_ceil(8))
                    .map(|index| memories.machine_byte(cx, cx.pointer(top + u64::from(offset + index))));
                join_bytes(cx.terms, &Vec::from_iter(bytes), cx.big_endian())
            }
        };
        cx.terms.trunc(whole, bits)
    }

    /// As generously extended as any compiler for the target does it.
    pub fn write(&self, cx: &Context, processor: &mut Processor, memories: &mut Memories, top: u64, scalar: Term) {
        let (subtarget, calls) = (&cx.subject.subtarget, memories.calls);
        let value = self.extended(
            cx,
            scalar,
            if subtarget.upper_half.is_some() { subtarget.extended_type } else { subtarget.word },
        );
        let junk = |place: u64, bits: u32| cx.variable(Name::Open(calls, place, bits), bits, Hint::Junk);
        match self.location {
            Location::Register(register) if let Some(start) = self.start => {
                let (cell, start) = cell_at(cx, register, start);
                let (old, end) = (processor.cell(cx, calls, cell), start + value.bits);
                let below = (start > 0).then(|| cx.terms.trunc(old, start));
                let above = (end < old.bits).then(|| cx.terms.extract(old, end, old.bits - end));
                processor.cells[cell] =
                    Some(cx.terms.concat(&Vec::from_iter([below, Some(value), above].into_iter().flatten())));
            }
            Location::Register(register) => {
                let (cells, file) = (cx.program.file.cells(register), &cx.program.file);
                let contents = RegisterFile::split(cx.terms, &[value], cells.len(), file.bits[cells[0]], |bits| {
                    junk(register.0.into(), bits)
                });
                cells.iter().zip(contents).for_each(|(&cell, term)| processor.cells[cell] = Some(term));
            }
            Location::Stack(offset) => {
                let (address, spare) = (top + u64::from(offset), value.bits.next_multiple_of(8) - value.bits);
                let whole = if spare > 0 { cx.terms.concat(&[value, junk(address, spare)]) } else { value };
                bytes_of(whole, cx.big_endian())
                    .zip(address..)
                    .for_each(|(byte, at)| memories.machine_store(cx, cx.pointer(at), byte, 0));
            }
        }
    }
}
