//! Reductions of a vector to one scalar.

use super::arithmetic::{binary, float};
use super::gather::gather;
use super::masks::lane_signs;
use super::shapes::{Translated, is_mask, may_vectorise};
use super::vectorise::{as_written, source, vectorise};
use crate::ir::{IntegerIntrinsic, Reduction};
use crate::translate::prelude::*;
use crate::translate::values::{
    self, compare_with, extract_lane, half, integer_intrinsic, is_packed_type, math_op, narrow_int, operands_of,
    regroup,
};

const MOST_TERMS: usize = 64;

pub fn reduce_vector(t: &mut Translator, reduction: Reduction, inst: &ir::Inst) -> Result<Option<Translated>> {
    let operand = inst.operands[inst.operands.len() - 1];
    let op = match reduction {
        Reduction::Binary(op) => binary(op),
        Reduction::Integer(kind) => values::native(kind),
        Reduction::Float(op) if inst.flags.contains(Flags::REASSOCIATE) => float(op),
        Reduction::Float(_) => None,
        Reduction::Math(name) => math_op(name),
    };
    let Some((op, vector)) = op.zip(t.vector(operand)).filter(|(_, vector)| vector.count.is_power_of_two()) else {
        return Ok(None);
    };
    let ty = t.b.ty(vector.value);
    let result = if is_mask(t.cx, t.cx.type_of(operand)) {
        reduce_mask(t, op, vector)?
    } else if (t.cx.knows)(op, ty, ty) {
        let total = fold_lanes(t, op, vector.value);
        let start = if let [_, start, _] = inst.operands[..] { Some(t.single(start)?) } else { None };
        Some(start.map_or(total, |start| t.b.binary(op, start, total)))
    } else {
        None
    };
    Ok(result.map(|result| Translated::Parts(one(result))))
}

/// A scalar that combines like terms of a vector's lanes, with that reduction as its other term.
pub fn lift_reduction(t: &mut Translator, total: Value) -> Value {
    let (op, lane) = (t.b.function.values[total].op, t.b.ty(total));
    let is_associative = matches!(op, Op::Add | Op::And | Op::Or | Op::Xor | Op::SMin | Op::SMax | Op::UMin | Op::UMax);
    if !is_associative || lane == Ty::I1 || !may_vectorise(t.cx) {
        return total;
    }
    let (mut pending, mut terms) = (vec![total], Vec::new());
    while let Some(next) = pending.pop().filter(|_| terms.len() + pending.len() <= MOST_TERMS) {
        match operands_of(t.b, op, as_written(t.b, next)) {
            Some(args) => pending.extend(args),
            None => terms.push(next),
        }
    }
    let ty = lane.times(terms.len().clamp(1, MOST_TERMS));
    if terms.len() < 4 || ty.lanes() != terms.len() || !pending.is_empty() || !(t.cx.knows)(op, ty, ty) {
        return total;
    }
    terms.sort_by_cached_key(|&term| source(t, term, 0).map(|own| own.1));
    let Some(vector) = vectorise(t, &terms) else { return total };
    let reduced = fold_lanes(t, op, vector);
    t.b.either(reduced, total)
}

fn reduce_mask(t: &mut Translator, op: Op, mask: Vector) -> Result<Option<Value>> {
    let op = match op {
        Op::Or | Op::UMax | Op::SMin => Op::Or,
        Op::And | Op::Mul | Op::UMin | Op::SMax => Op::And,
        _ => Op::Xor,
    };
    let Some(bits) = lane_signs(t, mask)? else {
        let total = fold_lanes(t, op, mask.value);
        return Ok(Some(t.b.resize(Op::Zext, total, Ty::I1)));
    };
    Ok(Some(match op {
        Op::Or => compare_with(t.b, IntPredicate::Ne, &bits, 0),
        Op::And => compare_with(t.b, IntPredicate::Eq, &bits, -1),
        _ => {
            let count = integer_intrinsic(t, IntegerIntrinsic::CountOnes, std::slice::from_ref(&bits), bits.bits)?;
            narrow_int(t.b, &count, 1).top()
        }
    }))
}

/// Folds the registers into one, and then that one's halves until a lane is left.
pub fn fold_lanes(t: &mut Translator, op: Op, mut total: Value) -> Value {
    let (lane, cx) = (t.b.ty(total).lane(), t.cx);
    let stays_whole = |ty: Ty| {
        let is_last = ty.lanes() == 2 || cx.isa.registers.share_bank(ty, ty.half());
        !ty.is_vector() || (cx.holds)(ty) && is_last && !is_packed_type(cx, ty)
    };
    while !stays_whole(t.b.ty(total)) {
        let [low, high] = [false, true].map(|is_high| half(t.b, total, is_high));
        total = t.b.binary(op, low, high);
    }
    // Neighbours are added into lanes of twice the width, which is one step each.
    while let ty = t.b.ty(total)
        && op == Op::Add
        && ty.lanes() > 2
        && ty.bits() < 64
        && (cx.holds)(ty.half().with_lane(Ty::holding(2 * ty.bits())))
    {
        let pairs = regroup(t.b, total, ty.half().with_lane(Ty::holding(2 * ty.bits())));
        let (odd, even) = (t.b.with(Op::LShr, pairs, ty.bits().into()), t.b.with(Op::And, pairs, ty.mask()));
        total = t.b.binary(Op::Add, odd, even);
    }
    let ty = t.b.ty(total);
    let whole = ty.bytes() as usize;
    for distance in (1..=ty.lanes().ilog2()).map(|step| whole >> step) {
        let upper = gather(t, ty, (0..whole).map(|byte| (byte < distance).then_some((total, byte + distance))));
        total = t.b.binary(op, total, upper);
    }
    let first = extract_lane(t, total, 0);
    t.b.resize(Op::Zext, first, lane)
}
