//! How the machine values of arguments and results travel.

use smallvec::{SmallVec, smallvec};

use super::vectors::{travelling_members, vector_parts, widened};
use crate::ir::{Extension, ParamAttributes};
use crate::ops::Facts;
use crate::rules::Register;
use crate::scalar::{INCOMING, OUTGOING, SlotId};
use crate::target::{ByValue, Location, Part, Place};
use crate::translate::prelude::*;
use crate::translate::values::{container_type, nan_box, nan_unbox, packed_bits, resize_int, scalar_types};
use crate::translate::vectors::{load_whole, store_whole};

/// Whether an argument travels as the address of a copy.
pub fn is_indirect(cx: &Context, ty: TypeId) -> bool {
    cx.module.types.member_count(ty).is_none() && cx.layout.bits(ty) > cx.subtarget.widest_direct
}

pub fn describe_argument(
    t: &Translator,
    ty: TypeId,
    attributes: ParamAttributes,
    variadic: bool,
) -> Result<Vec<Passed>> {
    if let Some(object) = attributes.by_value
        && t.cx.subtarget.by_value == ByValue::AmongStackArguments
    {
        let align = attributes.align_log2.map_or(t.cx.layout.align(object), |log2| 1 << log2);
        let size = Some(t.cx.layout.size(object)).filter(|&size| size.max(align) < LARGEST_OBJECT);
        let size = size.ok_or_else(|| unsupported("passing 16 MiB or more by value"))?;
        let part = Part { by_value: Some((size as u32, align as u32)), ..Part::of(t.b.pointer) };
        return Ok(vec![Passed { part, ..plain(t.b.pointer) }]);
    }
    if is_indirect(t.cx, ty) {
        return Ok(vec![Passed { part: Part { variadic, ..Part::of(t.b.pointer) }, ..plain(t.b.pointer) }]);
    }
    describe_parts(t, ty, attributes, variadic)
}

pub fn describe_parts(t: &Translator, ty: TypeId, attributes: ParamAttributes, variadic: bool) -> Result<Vec<Passed>> {
    let mut passed = Vec::new();
    for member in travelling_members(t.cx, ty)? {
        match (vector_parts(t.cx, member), packed_bits(t.cx, member)) {
            (Some((register, count)), _) => passed.extend((0..count).map(|index| Passed {
                part: Part { starts_pair: count > 1 && index % 2 == 0, variadic, ..Part::of(register) },
                ..plain(register)
            })),
            (_, Some(bits)) => {
                let word = Passed { part: Part { variadic, ..Part::of(Ty::holding(bits)) }, ..plain(Ty::I32) };
                passed.extend(vec![word; bits.div_ceil(64) as usize])
            }
            _ => passed.extend(describe_scalars(t, member, attributes, variadic)?),
        }
    }
    Ok(passed)
}

fn describe_scalars(t: &Translator, ty: TypeId, attributes: ParamAttributes, variadic: bool) -> Result<Vec<Passed>> {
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
pub fn receive(t: &mut Translator, mut effect: Effect, passed: &[Passed], places: &[Place]) -> Result<Parts> {
    let mut arrivals = Vec::new();
    let (whole, places) =
        (passed, Vec::from_iter(passed.iter().zip(places).flat_map(|(&own, &place)| in_words(own, place))));
    let passed = Vec::from_iter(places.iter().map(|own| own.0));
    for &(passed, place) in &places {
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
    let mut values = Parts::new();
    for (arrival, passed) in arrivals.into_iter().zip(&passed) {
        let value = match (arrival, passed.part.ty) {
            (Ok(value), ty) if ty.is_float() => t.b.bitcast(value, ty),
            (Ok(value), ty) => t.b.resize(Op::Zext, value, ty),
            (Err(offset), _) if passed.part.by_value.is_some() => t.b.slot(INCOMING, offset as i32),
            (Err(offset), ty) if ty.is_vector() => {
                let place = vector_place(t, INCOMING, offset, ty);
                load_whole(t, ty, ty.lanes(), place)?.expect("a register can be loaded")
            }
            (Err(offset), ty) => {
                let address = t.b.slot(INCOMING, offset as i32);
                let value = t.b.compute(Op::Load, ty.max(Ty::I8), &[address]);
                t.b.resize(Op::Zext, value, ty)
            }
        };
        values.push(if passed.is_boxed { nan_unbox(t.b, value) } else { value });
    }
    if values.len() == whole.len() {
        return Ok(values);
    }
    let mut words = values.into_iter().zip(passed);
    let join = |whole: &Passed| {
        let (low, word) = words.next().expect("each part has a word");
        if word.part.ty == whole.part.ty {
            return low;
        }
        let high = words.next().expect("a wide part has two words").0;
        let bits = t.b.compute(Op::BuildPair, Ty::I64, &[low, high]);
        t.b.bitcast(bits, whole.part.ty)
    };
    Ok(whole.iter().map(join).collect())
}

/// A part as it is, or each of its words where it has two places.
fn in_words(passed: Passed, place: Place) -> SmallVec<[(Passed, Place); 2]> {
    match place.upper_word {
        Some(upper) => [place.location, upper].map(|location| (plain(Ty::I32), Place::at(location))).into(),
        None => smallvec![(passed, place)],
    }
}

/// How far the stack is aligned for a vector on it.
pub fn vector_align(cx: &Context, register: Ty) -> u64 {
    if cx.subtarget.rounds_vector_addresses { register.bytes().into() } else { cx.subtarget.stack_align }
}

fn vector_place(t: &mut Translator, area: SlotId, offset: u32, register: Ty) -> Address {
    Address::new(t.b.slot(area, offset as i32), vector_align(t.cx, register))
}

/// `bottom` is the stack pointer, if it has just been aligned.
pub fn send_all(
    t: &mut Translator,
    values: &[Value],
    passed: &[Passed],
    places: &[Place],
    bottom: Option<Value>,
) -> Result<Vec<(Value, Register)>> {
    let mut inputs = Vec::new();
    for ((&value, &passed), &place) in values.iter().zip(passed).zip(places) {
        let value = send(t, value, passed, place);
        if let Some(upper) = place.upper_word {
            let words = t.b.words(value);
            inputs.extend(send_all(t, &words, &[plain(Ty::I32); 2], &[place.location, upper].map(Place::at), None)?);
            continue;
        }
        match place.location {
            Location::Register(register) => inputs.push((value, register)),
            Location::Stack(offset) if passed.part.ty.is_vector() => {
                let (value, mut place) =
                    (widened(t.b, value, passed.part.ty), vector_place(t, OUTGOING, offset, passed.part.ty));
                // A rounded address of the slot could be computed before the stack has moved.
                if let Some(base) = bottom {
                    place = Address { base, offset: offset.into(), ..place };
                }
                store_whole(t, Vector { value, count: t.b.ty(value).lanes() }, place)?;
            }
            Location::Stack(offset) => {
                let (address, ty) = (t.b.slot(OUTGOING, offset as i32), t.b.ty(value).max(Ty::I8));
                let value = t.b.resize(Op::Zext, value, ty);
                t.b.effect(Op::Store, &[address, value]);
            }
        }
    }
    Ok(inputs)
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
