//! Where the scalars of arguments and results travel, and what the ABI promises of the bits around them.

use super::context::Context;
use super::input::{Hint, Name};
use super::state::{Memories, Processor};
use crate::ir::{Extension, ParamAttributes, Type, TypeId};
use crate::ops::Ty;
use crate::rules::Register;
use crate::symbolic::{RegisterFile, Term, bytes_of, join_bytes};
use crate::target::{ByValue, Location, Part};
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
}

/// Up to 64 bits of a scalar, from `low`.
#[derive(Clone, Copy)]
pub struct Piece {
    pub scalar: usize,
    pub low: u32,
    pub bits: u32,
    pub extension: Option<Extension>,
    pub location: Location,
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

/// The width of the integers that a vector travels as, if it does.
fn packed_width(cx: &Context, ty: TypeId) -> Result<Option<u32>, Stop> {
    let (layout, types) = (cx.program.layout, &cx.program.module.types);
    let is_packed = matches!(types[types.lane(ty)], Type::Int(_))
        && cx.program.platform.abi.is_packed(layout.bits(types.lane(ty)), layout.bits(ty));
    match types.lanes(ty) {
        Some(_) if is_packed => Ok(Some(layout.bits(ty).min(64))),
        Some(_) if cx.program.platform.machine.is_some() => {
            Err(Stop::unsupported(format!("passing `{}`", types.show(ty))))
        }
        _ => Ok(None),
    }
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
    if let Some(bits) = packed_width(cx, ty)? {
        return Ok(vec![Passed { bits, ..plain }; (layout.bits(ty) / bits) as usize]);
    }
    let scalar = |(_, ty, bits): (u64, TypeId, u32)| Passed {
        bits,
        is_float: matches!(layout.types[ty], Type::Float(_)),
        ..plain
    };
    Ok(cx.s.leaves(ty)?.into_iter().map(scalar).collect())
}

/// The scalars that a value travels as.
pub fn pack(cx: &Context, ty: TypeId, value: &[Scalar]) -> Result<Vec<Scalar>, Stop> {
    Ok(packed_width(cx, ty)?.map_or_else(|| value.into(), |bits| cx.s.reinterpret(value, bits)))
}

/// A value that the other side of a call makes, and the same as the IR has it.
pub fn make_up(
    cx: &Context,
    ty: TypeId,
    attributes: ParamAttributes,
    name: impl Fn(usize) -> Name,
) -> Result<(Vec<Term>, Value), Stop> {
    let (passed, leaves) = (describe(cx, ty, ParamAttributes::default(), false)?, cx.s.leaves(ty)?);
    let range = attributes.range.map(|range| range.map(crate::ir::Value::Const));
    let term = |(index, own): (usize, &Passed)| cx.variable(name(index), own.bits, hint(cx, leaves[index].1, range));
    let terms = Vec::from_iter(passed.iter().enumerate().map(term));
    let scalars = Vec::from_iter(terms.iter().map(|&term| Scalar::from(term)));
    let scalars = if packed_width(cx, ty)?.is_some() { cx.s.reinterpret(&scalars, leaves[0].2) } else { scalars };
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

fn parts(passed: &[Passed]) -> (Vec<Part>, Vec<Piece>) {
    let limbs =
        passed.iter().enumerate().flat_map(|(index, &own)| (0..own.bits).step_by(64).map(move |low| (index, own, low)));
    let split = |(scalar, own, low): (usize, Passed, u32)| {
        let ty = match own.bits {
            32 if own.is_float => Ty::F32,
            64 if own.is_float => Ty::F64,
            bits => Ty::holding(bits),
        };
        let part =
            Part { ty, starts_pair: own.bits > 64 && low == 0, variadic: own.is_variadic, by_value: own.on_stack };
        (
            part,
            Piece {
                scalar,
                low,
                bits: (own.bits - low).min(64),
                extension: own.extension,
                location: Location::Stack(0),
            },
        )
    };
    limbs.map(split).collect()
}

pub fn arguments(cx: &Context, passed: &[Passed]) -> Result<Layout, Stop> {
    let (parts, mut pieces) = parts(passed);
    let located =
        cx.program.platform.abi.locate_arguments(&parts).map_err(|_| Stop::unsupported("passing these arguments"))?;
    pieces.iter_mut().zip(located.places).for_each(|(piece, place)| piece.location = place.location);
    Ok(Layout { pieces, stack_bytes: located.stack_bytes, spare_registers: located.spare_registers })
}

/// `None` if the result goes through memory, whose address is then the first argument.
pub fn results(cx: &Context, passed: &[Passed]) -> Option<Vec<Piece>> {
    let (parts, mut pieces) = parts(passed);
    pieces
        .iter_mut()
        .zip(cx.program.platform.abi.locate_results(&parts)?)
        .for_each(|(piece, place)| piece.location = place.location);
    Some(pieces)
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
