//! Masks: how comparisons make them, and what they select.

use super::shapes::mask_lane;
use crate::translate::prelude::*;
use crate::translate::values::{apply, extract_lane, int_operand, regroup, resize_int, shift_by, split_vector};

pub fn compare_lanes(b: &mut Builder, op: Op, left: Value, right: Value) -> Value {
    let (ty, holds) = (b.ty(left), b.binary(if op == Op::Ne { Op::Eq } else { op }, left, right));
    let mask = b.compute(Op::Sext, ty.as_ints(), &[holds]);
    if op == Op::Ne { b.not(mask) } else { mask }
}

/// Truncates integer lanes, or widens them by `extension`.
pub fn resize_lanes(b: &mut Builder, extension: Op, vector: Value, lane: Ty) -> Value {
    b.resize(extension, vector, b.ty(vector).with_lane(lane))
}

pub fn blend(b: &mut Builder, mask: Value, then: Value, otherwise: Value) -> Value {
    let ty = b.ty(then);
    let mask = resize_lanes(b, Op::Sext, mask, ty.as_ints());
    let inverse = b.not(mask);
    let [then, otherwise] = [(then, mask), (otherwise, inverse)].map(|(side, mask)| {
        let bits = regroup(b, side, ty.as_ints());
        b.binary(Op::And, bits, mask)
    });
    let either = b.binary(Op::Or, then, otherwise);
    regroup(b, either, ty)
}

/// One bit for each lane of a mask, if the target can gather them.
pub fn lane_signs(t: &mut Translator, mask: Vector) -> Result<Option<Int>> {
    let (bits, lanes, mut whole) = (mask.count as u32, t.b.ty(mask.value).lanes(), None);
    // To pack two registers costs less than to read both.
    let lane = mask_lane(t.cx, lanes);
    let types = std::iter::successors(Some(lane.times(lanes)), |ty| ty.half().is_vector().then(|| ty.half()));
    let Some(ty) = types.into_iter().find(|&ty| ty.bytes() >= 8 && (t.cx.knows)(Op::Signs, ty, ty)) else {
        return Ok(None);
    };
    let mask = resize_lanes(t.b, Op::Sext, mask.value, lane);
    for (piece, start) in split_vector(t.b, mask, ty.lanes()).into_iter().zip((0..bits).step_by(ty.lanes())) {
        let signs = t.b.unary(Op::Signs, piece);
        let signs = regroup(t.b, signs, Ty::I64.filling(ty.bytes()));
        let signs = extract_lane(t, signs, 0);
        let signs = resize_int(t.b, &int_operand(t.b, signs), bits, Signedness::Unsigned);
        let placed = shift_by(t.b, BinaryOp::Shl, &signs, start);
        whole = Some(whole.map_or(Ok(placed.clone()), |whole| apply(t, BinaryOp::Or, &whole, &placed))?);
    }
    Ok(whole)
}
