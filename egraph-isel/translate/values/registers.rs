//! Single vector registers, and their lanes and halves.

use smallvec::SmallVec;

use crate::translate::prelude::*;

/// The same bits in every lane.
pub fn splat_bits(b: &mut Builder, ty: Ty, bits: u64) -> Value {
    let whole = b.constant(integer(ty).filling(ty.bytes()), bits);
    regroup(b, whole, ty)
}

pub fn splat(b: &mut Builder, scalar: Value, ty: Ty) -> Value {
    match b.function.constant(scalar) {
        Some(bits) => splat_bits(b, ty, bits),
        None => b.compute(Op::Splat, ty, &[scalar]),
    }
}

/// The value that this one is made from by `op`, with its other operands.
pub fn operands_of(b: &Builder, op: Op, value: Value) -> Option<SmallVec<[Value; 3]>> {
    Some(&b.function.values[value]).filter(|own| own.op == op).map(|own| own.args.clone())
}

pub fn ungrouped(b: &Builder, value: Value) -> Value {
    operands_of(b, Op::Regroup, value).map_or(value, |args| args[0])
}

pub fn regroup(b: &mut Builder, value: Value, ty: Ty) -> Value {
    let value = ungrouped(b, value);
    let from = b.ty(value);
    // A constant stays one if its bytes repeat in the new lanes.
    let word = b.function.constant(value).map(|bits| bits * (u64::MAX / from.mask()));
    match word.filter(|word| word.rotate_left(ty.bits()) == *word && ty.lane().is_int()) {
        Some(word) => b.constant(ty, word),
        None if from == ty => value,
        None => b.compute(Op::Regroup, ty, &[value]),
    }
}

pub fn with_number(b: &mut Builder, op: Op, ty: Ty, args: &[Value], number: u64) -> Value {
    let number = b.constant(Ty::I64, number);
    b.compute(op, ty, &[args, &[number]].concat())
}

fn register_half(b: &mut Builder, long: Value, index: usize) -> Value {
    let (ty, own) = (b.ty(long).filling(SHORT), ungrouped(b, long));
    let half = if let Some(bits) = b.function.constant(own) {
        b.constant(b.ty(own).filling(SHORT), bits)
    } else if let Some(halves) = operands_of(b, Op::Halves, own) {
        halves[index]
    } else if let Some(scalar) = operands_of(b, Op::Splat, own) {
        splat(b, scalar[0], b.ty(own).filling(SHORT))
    } else {
        let words = regroup(b, long, Ty::V4I64);
        with_number(b, Op::HalfOf, Ty::V2I64, &[words], index as u64)
    };
    regroup(b, half, ty)
}

/// The registers as short ones.
pub fn short_registers(b: &mut Builder, vector: &Vector) -> Vec<Value> {
    let split = |&whole: &Value| match b.ty(whole).bytes() {
        SHORT => vec![whole],
        _ => vec![register_half(b, whole, 0), register_half(b, whole, 1)],
    };
    vector.registers.iter().flat_map(split).collect()
}

pub fn join_halves(b: &mut Builder, halves: [Value; 2], ty: Ty) -> Value {
    let halves = halves.map(|half| regroup(b, half, Ty::V2I64));
    let whole = match halves.map(|half| operands_of(b, Op::HalfOf, half)) {
        [Some(low), Some(high)]
            if low[0] == high[0] && [low[1], high[1]].map(|own| b.function.constant(own)) == [Some(0), Some(1)] =>
        {
            low[0]
        }
        _ => b.compute(Op::Halves, Ty::V4I64, &halves),
    };
    regroup(b, whole, ty)
}

pub fn extract_lane(b: &mut Builder, whole: Value, index: usize) -> Value {
    let (ty, short) = (b.ty(whole), b.ty(whole).filling(SHORT).lanes());
    if let Some(bits) = b.function.constant(whole) {
        return b.constant(ty.lane(), bits);
    }
    let whole = if ty.bytes() > SHORT { register_half(b, whole, index / short) } else { whole };
    with_number(b, Op::Lane, ty.lane(), &[whole], (index % short) as u64)
}

pub fn with_lane(t: &mut Translator, whole: Value, scalar: Value, index: usize) -> Value {
    let (ty, short) = (t.b.ty(whole), t.b.ty(whole).filling(SHORT).lanes());
    if ty.bytes() == SHORT {
        return with_number(t.b, Op::WithLane, ty, &[whole, scalar], index as u64);
    }
    let mut halves = [0, 1].map(|half| register_half(t.b, whole, half));
    halves[index / short] = with_lane(t, halves[index / short], scalar, index % short);
    join_halves(t.b, halves, ty)
}

/// Lanes cross only within so many bytes.
pub const SHORT: u32 = 16;

pub fn integer(ty: Ty) -> Ty {
    Ty::holding(ty.bits())
}
