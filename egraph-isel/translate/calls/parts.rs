//! How the machine values of arguments and results travel.

use crate::ir::{Extension, ParamAttributes};
use crate::ops::Facts;
use crate::rules::Register;
use crate::scalar::{INCOMING, OUTGOING};
use crate::target::{ByValue, Location, Part, Place};
use crate::translate::prelude::*;
use crate::translate::values::{container_type, nan_box, nan_unbox, packed_bits, resize_int, scalar_types};

pub fn describe_parts(t: &Translator, ty: TypeId, attributes: ParamAttributes, variadic: bool) -> Result<Vec<Passed>> {
    if let Some(object) = attributes.by_value
        && t.cx.subtarget.by_value == ByValue::AmongStackArguments
    {
        let align = attributes.align_log2.map_or(t.cx.layout.align(object), |log2| 1 << log2);
        let size = Some(t.cx.layout.size(object)).filter(|&size| size.max(align) < LARGEST_OBJECT);
        let size = size.ok_or_else(|| unsupported("passing 16 MiB or more by value"))?;
        let part = Part { by_value: Some((size as u32, align as u32)), ..Part::of(t.b.pointer) };
        return Ok(vec![Passed { part, ..plain(t.b.pointer) }]);
    }
    if let Some(bits) = packed_bits(t.cx, ty) {
        return Ok(vec![plain(Ty::holding(bits)); bits.div_ceil(64) as usize]);
    }
    let (mut passed, extension) = (Vec::new(), attributes.extension);
    for scalar in scalar_types(t.cx, ty)? {
        let ((ty, count), bits) = (container_type(t.cx, scalar), t.cx.layout.bits(scalar));
        let sign =
            extension.map(|kind| if kind == Extension::Sign { Signedness::Signed } else { Signedness::Unsigned });
        let extension = sign.zip((ty.is_int() && bits < t.cx.subtarget.word.bits()).then_some(bits));
        let is_boxed = t.cx.subtarget.half_container.is_float() && t.cx.is_half(scalar);
        let ty = if is_boxed { Ty::F32 } else { ty };
        let part = |limb| Part { starts_pair: count == 2 && limb == 0, variadic, ..Part::of(ty) };
        passed.extend((0..count).map(|limb| Passed { part: part(limb), extension, is_boxed }));
    }
    Ok(passed)
}

/// The value in the form in which it travels.
fn send(t: &mut Translator, value: Value, passed: Passed, place: Place) -> Value {
    let value = if passed.is_boxed { nan_box(t.b, value) } else { value };
    match passed.extension {
        Some((sign, bits)) => {
            let int = Int { bits, limbs: one(value) };
            resize_int(t.b, &int, t.cx.subtarget.word.bits(), sign).top()
        }
        None if place.as_integer && passed.part.ty.is_float() => t.b.bitcast(value, Ty::holding(passed.part.ty.bits())),
        None => value,
    }
}

/// The opaque value that arrives in a register.
fn arrival_of(t: &mut Translator, passed: Passed, place: Place) -> Value {
    let (ty, word) = (passed.part.ty, t.cx.subtarget.extended_type);
    let Some((sign, bits)) = passed.extension.filter(|extension| extension.1 < word.bits()) else {
        return t.b.opaque(if place.as_integer { Ty::holding(ty.bits()) } else { ty });
    };
    let value = t.b.opaque(word);
    let facts = match sign {
        Signedness::Signed => Facts::new(word, 0, 0, word.bits() - bits + 1),
        Signedness::Unsigned => Facts::new(word, u64::MAX << bits, 0, 1),
    };
    t.b.function.promised.insert(value, facts);
    value
}

/// Places `effect` with outputs for the values that arrive, and returns them at their own types.
pub fn receive(t: &mut Translator, mut effect: Effect, passed: &[Passed], places: &[Place]) -> Parts {
    let mut arrivals = Vec::new();
    for (&passed, &place) in passed.iter().zip(places) {
        arrivals.push(match place.location {
            Location::Register(register) => {
                let value = arrival_of(t, passed, place);
                effect.outputs.push((value, register));
                Ok(value)
            }
            Location::Stack(offset) => Err(offset),
        });
    }
    t.b.push(Statement::Effect(effect));
    let convert = |(arrival, passed): (Result<Value, u32>, &Passed)| match (arrival, passed.part.ty) {
        (Ok(value), ty) if ty.is_float() => t.b.bitcast(value, ty),
        (Ok(value), ty) => t.b.resize(Op::Zext, value, ty),
        (Err(offset), _) if passed.part.by_value.is_some() => t.b.slot(INCOMING, offset as i32),
        (Err(offset), ty) => {
            let address = t.b.slot(INCOMING, offset as i32);
            let value = t.b.compute(Op::Load, ty.max(Ty::I8), &[address]);
            t.b.resize(Op::Zext, value, ty)
        }
    };
    let values: Parts = arrivals.into_iter().zip(passed).map(convert).collect();
    let unbox = |(value, passed): (Value, &Passed)| if passed.is_boxed { nan_unbox(t.b, value) } else { value };
    values.into_iter().zip(passed).map(unbox).collect()
}

pub fn send_all(t: &mut Translator, values: &[Value], passed: &[Passed], places: &[Place]) -> Vec<(Value, Register)> {
    let mut inputs = Vec::new();
    for ((&value, &passed), &place) in values.iter().zip(passed).zip(places) {
        let value = send(t, value, passed, place);
        match place.location {
            Location::Register(register) => inputs.push((value, register)),
            Location::Stack(offset) => {
                let (address, ty) = (t.b.slot(OUTGOING, offset as i32), t.b.ty(value).max(Ty::I8));
                let value = t.b.resize(Op::Zext, value, ty);
                t.b.effect(Op::Store, &[address, value]);
            }
        }
    }
    inputs
}

/// Even an undefined value must be extended, since the other side relies on that.
pub fn needs_no_bits(cx: &Context, value: ir::Value, attributes: ir::ParamAttributes) -> bool {
    attributes.extension.is_none() && matches!(cx.module.constant(value), Some(ConstKind::Undefined))
}

const LARGEST_OBJECT: u64 = 1 << 24;

/// One machine value of an argument or a result, with the extension that the convention promises for it.
#[derive(Clone, Copy)]
pub struct Passed {
    pub part: Part,
    /// The kind of extension, and the width that it starts from.
    pub extension: Option<(Signedness, u32)>,
    /// It is a half that travels as a float.
    pub is_boxed: bool,
}

pub fn parts(passed: &[Passed]) -> Vec<Part> {
    passed.iter().map(|passed| passed.part).collect()
}

pub fn plain(ty: Ty) -> Passed {
    Passed { part: Part::of(ty), extension: None, is_boxed: false }
}
