//! Vectors as single values, with their lanes and halves. What was just put together is taken apart at no cost.

use smallvec::{SmallVec, smallvec};

use crate::translate::prelude::*;

/// The value that this one is made from by `op`, with its other operands.
pub fn operands_of(b: &Builder, op: Op, value: Value) -> Option<SmallVec<[Value; 3]>> {
    Some(&b.function.values[value]).filter(|own| own.op == op).map(|own| own.args.clone())
}

pub fn splat(b: &mut Builder, scalar: Value, ty: Ty) -> Value {
    match b.function.constant(scalar) {
        _ if !ty.is_vector() => scalar,
        Some(bits) => {
            let ints = b.constant(ty.as_ints(), bits);
            regroup(b, ints, ty)
        }
        None => b.compute(Op::Splat, ty, &[scalar]),
    }
}

/// The same bytes as another type. Only integers change the width of their lanes, which keeps the rules few.
pub fn regroup(b: &mut Builder, value: Value, ty: Ty) -> Value {
    let (from, definition) = (b.ty(value), b.function.values[value].clone());
    match (definition.op, &definition.args[..]) {
        _ if from == ty => value,
        (Op::Regroup | Op::Bitcast, &[inner]) if from.is_vector() => regroup(b, inner, ty),
        _ if from.lanes() == ty.lanes() => b.bitcast(value, ty),
        _ if from.lane().is_float() => {
            let ints = b.bitcast(value, from.as_ints());
            regroup_ints(b, ints, ty)
        }
        (Op::Halves, &[low, high]) if ty.is_vector() => {
            let halves = [low, high].map(|half| regroup(b, half, ty.half()));
            join_halves(b, halves)
        }
        _ => regroup_ints(b, value, ty),
    }
}

fn regroup_ints(b: &mut Builder, value: Value, ty: Ty) -> Value {
    if !ty.lane().is_float() {
        return b.compute(Op::Regroup, ty, &[value]);
    }
    let ints = b.compute(Op::Regroup, ty.as_ints(), &[value]);
    b.bitcast(ints, ty)
}

/// The same bits as another type. An integer may also be truncated or extended by zeros, and a long vector halved.
pub fn same_bits(b: &mut Builder, value: Value, ty: Ty) -> Option<Value> {
    let (from, int) = (b.ty(value), |ty: Ty| Ty::holding(ty.bits() * ty.lanes() as u32));
    if from.bytes() == ty.bytes() && from.bits().min(ty.bits()) > 1 {
        Some(regroup(b, value, ty))
    } else if from.bytes() == 2 * ty.bytes() && ty.bytes() > 8 {
        let low = half(b, value, false);
        Some(regroup(b, low, ty))
    } else if from.bytes().max(ty.bytes()) <= 8 && (from.is_int() || ty.is_int()) {
        let bits = regroup(b, value, int(from));
        let bits = b.resize(Op::Zext, bits, int(ty));
        Some(regroup(b, bits, ty))
    } else {
        None
    }
}

/// The half, if it takes no operation.
fn known_half(b: &mut Builder, whole: Value, is_high: bool) -> Option<Value> {
    let (ty, definition) = (b.ty(whole), b.function.values[whole].clone());
    match (definition.op, &definition.args[..]) {
        (Op::Const, _) if ty.is_vector() => Some(b.constant(ty.half(), definition.immediate)),
        (Op::Const, _) => {
            let bits = ty.bits() / 2;
            Some(b.constant(Ty::holding(bits), definition.immediate >> (bits * u32::from(is_high))))
        }
        (Op::Halves, halves) => Some(halves[usize::from(is_high)]),
        (Op::Splat, &[scalar]) => Some(splat(b, scalar, ty.half())),
        (Op::Regroup | Op::Bitcast, &[inner]) if ty.is_vector() => {
            let half = known_half(b, inner, is_high)?;
            Some(regroup(b, half, ty.half()))
        }
        _ => None,
    }
}

pub fn half(b: &mut Builder, whole: Value, is_high: bool) -> Value {
    let op = if is_high { Op::HighHalf } else { Op::LowHalf };
    known_half(b, whole, is_high).unwrap_or_else(|| b.compute(op, b.ty(whole).half(), &[whole]))
}

pub fn join_halves(b: &mut Builder, [low, high]: [Value; 2]) -> Value {
    match (operands_of(b, Op::LowHalf, low), operands_of(b, Op::HighHalf, high)) {
        (Some(whole), Some(same)) if whole == same => whole[0],
        _ => b.compute(Op::Halves, b.ty(low).doubled(), &[low, high]),
    }
}

/// A power of two of equal parts, as one value.
pub fn join_all(b: &mut Builder, parts: &[Value]) -> Value {
    if let [only] = parts {
        return *only;
    }
    let (low, high) = parts.split_at(parts.len() / 2);
    let halves = [join_all(b, low), join_all(b, high)];
    join_halves(b, halves)
}

/// The parts of a vector that have so many lanes each.
pub fn split_vector(b: &mut Builder, whole: Value, lanes: usize) -> Parts {
    if b.ty(whole).lanes() <= lanes {
        return smallvec![whole];
    }
    let halves = [false, true].map(|is_high| half(b, whole, is_high));
    halves.into_iter().flat_map(|half| split_vector(b, half, lanes)).collect()
}

/// The type of the parts of a vector that lie in one register each. They may be scalars.
pub fn register_type(cx: &Context, mut ty: Ty) -> Ty {
    while ty.is_vector() && !(cx.holds)(ty) {
        ty = ty.half();
    }
    ty
}

/// Whether a vector lies in a register for integers, where it is handled by their operations.
pub fn is_packed_type(cx: &Context, ty: Ty) -> bool {
    ty.bytes() <= 8 && cx.isa.registers.share_bank(ty, Ty::holding(8 * ty.bytes()))
}

pub fn extract_lane(t: &mut Translator, whole: Value, index: usize) -> Value {
    let (mut part, known) = (whole, t.b.function.values.len());
    while t.b.ty(part).is_vector() {
        let ty = t.b.ty(part);
        let is_high = index & (ty.lanes() / 2) != 0;
        part = match known_half(t.b, part, is_high) {
            Some(half) => half,
            None if (t.cx.holds)(ty) => {
                let number = t.b.constant(Ty::I64, (index % ty.lanes()) as u64);
                t.b.compute(Op::Lane, ty.lane(), &[part, number])
            }
            None => half(t.b, part, is_high),
        };
    }
    // An older value may be used where the vector does not exist.
    if part.index() >= known && t.b.function.constant(part).is_none() {
        t.origins.insert(part, (whole, index));
    }
    part
}

pub fn with_lane(t: &mut Translator, whole: Value, scalar: Value, index: usize) -> Value {
    let ty = t.b.ty(whole);
    if !ty.is_vector() {
        return scalar;
    } else if (t.cx.holds)(ty) {
        let number = t.b.constant(Ty::I64, index as u64);
        return t.b.compute(Op::WithLane, ty, &[whole, scalar, number]);
    }
    let (mut halves, each) = ([false, true].map(|is_high| half(t.b, whole, is_high)), ty.lanes() / 2);
    halves[index / each] = with_lane(t, halves[index / each], scalar, index % each);
    join_halves(t.b, halves)
}
