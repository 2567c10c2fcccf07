//! The intrinsics that are a formula over plain integer operations: fixed-point arithmetic and products without carries.

use super::arithmetic::apply;
use super::integer_intrinsics::{integer_intrinsic, min_or_max};
use super::integers::{compare_with, int_constant, int_operand, is_negative, narrow_int, resize_int, shift_by};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{FixedPoint, IntegerIntrinsic};
use crate::translate::prelude::*;

/// Exact at twice the width. The rounding is left open, and goes down as it does with `llc`.
pub fn fixed_point(t: &mut Translator, kind: FixedPoint, [left, right]: [Int; 2], scale: u32) -> Result<Int> {
    let (bits, sign) = (left.bits, kind.sign);
    let wide = (2 * bits).next_power_of_two().max(8);
    let [left, right] = [left, right].map(|int| resize_int(t.b, &int, wide, sign));
    let scaled = |b: &mut Builder, op, int: Int| if scale == 0 { int } else { shift_by(b, op, &int, scale) };
    let mut exact = if kind.divides {
        let dividend = scaled(t.b, BinaryOp::Shl, left);
        floor_quotient(t, sign, &dividend, &right)?
    } else {
        let product = apply(t, BinaryOp::Mul, &left, &right)?;
        scaled(t.b, if sign == Signed { BinaryOp::AShr } else { BinaryOp::LShr }, product)
    };
    let clamps = [(IntegerIntrinsic::Min(sign), true), (IntegerIntrinsic::Max(sign), false)];
    for (clamp, is_greatest) in clamps.into_iter().filter(|_| kind.saturates) {
        let limit = min_or_max(t.b, bits, sign, is_greatest);
        let limit = resize_int(t.b, &limit, wide, sign);
        exact = integer_intrinsic(t, clamp, &[exact, limit], wide)?;
    }
    Ok(narrow_int(t.b, &exact, bits))
}

fn floor_quotient(t: &mut Translator, sign: Signedness, dividend: &Int, divisor: &Int) -> Result<Int> {
    if sign == Unsigned {
        return apply(t, BinaryOp::UDiv, dividend, divisor);
    }
    let quotient = apply(t, BinaryOp::SDiv, dividend, divisor)?;
    let restored = apply(t, BinaryOp::Mul, &quotient, divisor)?;
    let (remainder, signs) =
        (apply(t, BinaryOp::Sub, dividend, &restored)?, apply(t, BinaryOp::Xor, dividend, divisor)?);
    let (is_inexact, is_below_zero) = (compare_with(t.b, IntPredicate::Ne, &remainder, 0), is_negative(t.b, &signs));
    let was_rounded_up = t.b.binary(Op::And, is_inexact, is_below_zero);
    let step = resize_int(t.b, &int_operand(t.b, was_rounded_up), quotient.bits, Unsigned);
    apply(t, BinaryOp::Sub, &quotient, &step)
}

/// Ordinary products of bits that lie so far apart that no carry reaches the next one.
pub fn carryless_product(t: &mut Translator, left: &Int, right: &Int) -> Result<Int> {
    let bits = left.bits;
    let stride = (1..bits).find(|&stride| bits.div_ceil(stride) <= 1 << stride).unwrap_or(1);
    let spaced = |t: &mut Translator, int: &Int, first: u32| {
        let limb =
            |start: u32| (0..64).filter(|bit| (start + bit) % stride == first).fold(0, |mask, bit| mask | 1 << bit);
        let limbs = (0..bits).step_by(64).map(|start| t.b.constant(Ty::holding(bits), limb(start))).collect();
        apply(t, BinaryOp::And, int, &Int { bits, limbs })
    };
    let mut result = int_constant(t.b, bits, 0);
    for place in 0..stride {
        let mut sum = int_constant(t.b, bits, 0);
        for first in 0..stride {
            let factors = [spaced(t, left, first)?, spaced(t, right, (stride + place - first) % stride)?];
            let product = apply(t, BinaryOp::Mul, &factors[0], &factors[1])?;
            sum = apply(t, BinaryOp::Xor, &sum, &product)?;
        }
        let own = spaced(t, &sum, place)?;
        result = apply(t, BinaryOp::Or, &result, &own)?;
    }
    Ok(result)
}
