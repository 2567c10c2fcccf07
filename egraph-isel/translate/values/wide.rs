//! Arithmetic on integers of more limbs than a pair has.

use super::integers::{int_constant, select_int, shift_by, shifted_in};
use crate::translate::prelude::*;

/// `op` is `Add` or `Sub`.
pub fn wide_sum(b: &mut Builder, op: Op, left: &Int, right: &Int) -> Int {
    let mut carry = None;
    let limbs = left.limbs.iter().zip(&right.limbs).map(|(&left, &right)| {
        let (mut limb, mut carried) = add_with_carry(b, op, left, right);
        if let Some(carry) = carry {
            let (total, again) = add_with_carry(b, op, limb, carry);
            (limb, carried) = (total, b.binary(Op::Or, carried, again));
        }
        carry = Some(carried);
        limb
    });
    Int { bits: left.bits, limbs: limbs.collect() }
}

/// A sum or a difference of limbs, and its carry or borrow as a limb.
fn add_with_carry(b: &mut Builder, op: Op, left: Value, right: Value) -> (Value, Value) {
    let result = b.binary(op, left, right);
    let carried = b.binary(if op == Op::Add { Op::UAddOverflow } else { Op::USubOverflow }, left, right);
    (result, b.resize(Op::Zext, carried, Ty::I64))
}

pub fn wide_product(b: &mut Builder, left: &Int, right: &Int) -> Int {
    let mut product = int_constant(b, left.bits, 0);
    for (row, &factor) in left.limbs.iter().enumerate() {
        let mut carry = b.constant(Ty::I64, 0);
        for (sum, &other) in product.limbs[row..].iter_mut().zip(&right.limbs) {
            let low = b.binary(Op::Mul, factor, other);
            let high = b.binary(Op::UMulHigh, factor, other);
            let (partial, first) = add_with_carry(b, Op::Add, low, *sum);
            let (total, second) = add_with_carry(b, Op::Add, partial, carry);
            let carries = b.binary(Op::Add, first, second);
            (*sum, carry) = (total, b.binary(Op::Add, high, carries));
        }
    }
    product
}

/// Shifts within the limbs first, and then moves whole limbs by each further bit of the count.
pub fn wide_shift(b: &mut Builder, op: BinaryOp, int: &Int, count: Value) -> Int {
    if let Some(count) = b.function.constant(count) {
        return shift_by(b, op, int, (count % u64::from(int.bits)) as u32);
    }
    let beyond = shifted_in(b, op, int.top());
    let mut padded = int.limbs.clone();
    padded.insert(if op == BinaryOp::Shl { 0 } else { padded.len() }, beyond);
    let funnel = if op == BinaryOp::Shl { Op::Fshl } else { Op::Fshr };
    let limbs = padded.windows(2).map(|pair| b.compute(funnel, Ty::I64, &[pair[1], pair[0], count]));
    let mut result = Int { bits: int.bits, limbs: limbs.collect() };
    for step in (6..32).map(|bit| 1 << bit).take_while(|&step| step < int.bits) {
        let bit = b.with(Op::And, count, step.into());
        let is_set = b.with(Op::Ne, bit, 0);
        let moved = shift_by(b, op, &result, step);
        result = select_int(b, is_set, &moved, &result);
    }
    result
}

/// Products grow with the square of their width.
pub fn check_product_width(bits: u32) -> Result<()> {
    const WIDEST: u32 = 1 << 13;
    if bits > WIDEST { Err(Fault::nowhere(format!("a product is limited to {WIDEST} bits"))) } else { Ok(()) }
}
