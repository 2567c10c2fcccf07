//! Resizing, shifting and comparing integers of any width.

use super::pairs::on_int_pairs;
use super::types::container_type;
use crate::ir::Signedness::{Signed, Unsigned};
use crate::translate::prelude::*;

pub fn extension_op(sign: Signedness) -> Op {
    if sign == Signed { Op::Sext } else { Op::Zext }
}

pub fn int_operand(b: &Builder, value: Value) -> Int {
    Int { bits: b.ty(value).bits(), limbs: one(value) }
}

pub fn int_constant(b: &mut Builder, bits: u32, value: i64) -> Int {
    let limb = |index| (if index == 0 { value } else { value >> 63 }) as u64;
    Int { bits, limbs: (0..bits.div_ceil(64)).map(|index| b.constant(Ty::holding(bits), limb(index))).collect() }
}

pub fn resize_int(b: &mut Builder, int: &Int, bits: u32, sign: Signedness) -> Int {
    let (ty, count) = (Ty::holding(bits), bits.div_ceil(64) as usize);
    let mut limbs = int.limbs.clone();
    limbs.truncate(count);
    let last = limbs.len() - 1;
    let spare = u64::from(b.ty(int.top()).bits() * int.limbs.len() as u32 - int.bits);
    if bits > int.bits && spare > 0 {
        limbs[last] = if sign == Signed {
            let raised = b.with(Op::Shl, int.top(), spare);
            b.with(Op::AShr, raised, spare)
        } else {
            b.with(Op::And, int.top(), b.ty(int.top()).mask() >> spare)
        };
    }
    limbs[last] = b.resize(extension_op(sign), limbs[last], ty);
    if count > limbs.len() {
        let fill = if sign == Signed { b.with(Op::AShr, limbs[last], 63) } else { b.constant(ty, 0) };
        limbs.resize(count, fill);
    }
    Int { bits, limbs }
}

/// Extends to [`Int::full_bits`].
pub fn fill_upper_bits(b: &mut Builder, int: &Int, sign: Signedness) -> Int {
    resize_int(b, int, int.full_bits(), sign)
}

pub fn narrow_int(b: &mut Builder, int: &Int, bits: u32) -> Int {
    resize_int(b, int, bits, Unsigned)
}

/// Shifts by a constant below the width.
pub fn shift_by(b: &mut Builder, op: BinaryOp, int: &Int, count: u32) -> Int {
    if count == 0 {
        return int.clone();
    }
    let source = if op == BinaryOp::Shl { int.clone() } else { fill_upper_bits(b, int, shift_sign(op)) };
    let (whole, within) = ((count / 64) as isize, u64::from(count % 64));
    let beyond = shifted_in(b, op, source.top());
    let limb = |index: isize| usize::try_from(index).ok().and_then(|index| source.limbs.get(index)).copied();
    let limbs = (0..source.limbs.len() as isize).map(|index| match op {
        BinaryOp::Shl => match (limb(index - whole), limb(index - whole - 1)) {
            (Some(high), Some(low)) if within > 0 => funnel_limbs(b, Op::Fshl, high, low, within),
            (high, _) => b.with(Op::Shl, high.unwrap_or(beyond), within),
        },
        _ => match (limb(index + whole + 1), limb(index + whole)) {
            (Some(high), Some(low)) if within > 0 => funnel_limbs(b, Op::Fshr, high, low, within),
            (_, Some(low)) => b.with(if op == BinaryOp::AShr { Op::AShr } else { Op::LShr }, low, within),
            (_, None) => beyond,
        },
    });
    Int { bits: int.bits, limbs: limbs.collect() }
}

fn funnel_limbs(b: &mut Builder, op: Op, high: Value, low: Value, count: u64) -> Value {
    let count = b.constant(Ty::I64, count);
    b.compute(op, Ty::I64, &[high, low, count])
}

/// The limb that a shift brings in from outside.
pub fn shifted_in(b: &mut Builder, op: BinaryOp, top: Value) -> Value {
    let sign_position = u64::from(b.ty(top).bits() - 1);
    if op == BinaryOp::AShr { b.with(Op::AShr, top, sign_position) } else { b.constant_like(top, 0) }
}

/// The operation for a predicate, and whether it takes its operands swapped.
pub fn int_comparison(predicate: IntPredicate) -> (Op, bool) {
    use IntPredicate::*;
    let op = match predicate {
        Eq => Op::Eq,
        Ne => Op::Ne,
        Ult | Ugt => Op::Ult,
        Ule | Uge => Op::Ule,
        Slt | Sgt => Op::Slt,
        Sle | Sge => Op::Sle,
    };
    (op, matches!(predicate, Ugt | Uge | Sgt | Sge))
}

pub fn int_compare(b: &mut Builder, predicate: IntPredicate, left: &Int, right: &Int) -> Value {
    let (op, is_swapped) = int_comparison(predicate);
    let (left, right) = if is_swapped { (right, left) } else { (left, right) };
    // Only the top limb has a sign.
    let (low_op, sign) = match op {
        Op::Slt => (Op::Ult, Signed),
        Op::Sle => (Op::Ule, Signed),
        _ => (op, Unsigned),
    };
    let (left, right) = (fill_upper_bits(b, left, sign), fill_upper_bits(b, right, sign));
    let last = left.limbs.len() - 1;
    if last == 1 && !matches!(op, Op::Eq | Op::Ne) {
        return on_int_pairs(b, op, &left, &right)[0];
    }
    let mut result = b.binary(if last == 0 { op } else { low_op }, left.limbs[0], right.limbs[0]);
    for index in 1..=last {
        let (left, right) = (left.limbs[index], right.limbs[index]);
        let here = b.binary(if index == last { op } else { low_op }, left, right);
        result = match op {
            Op::Eq => b.binary(Op::And, result, here),
            Op::Ne => b.binary(Op::Or, result, here),
            _ => {
                let tied = b.binary(Op::Eq, left, right);
                b.select(tied, result, here)
            }
        };
    }
    result
}

pub fn compare_with(b: &mut Builder, predicate: IntPredicate, left: &Int, right: i64) -> Value {
    let right = int_constant(b, left.bits, right);
    int_compare(b, predicate, left, &right)
}

pub fn is_negative(b: &mut Builder, int: &Int) -> Value {
    let top = fill_upper_bits(b, int, Signed).top();
    b.with(Op::Slt, top, 0)
}

pub fn select_int(b: &mut Builder, condition: Value, then: &Int, otherwise: &Int) -> Int {
    Int { bits: then.bits, limbs: select_parts(b, condition, &then.limbs, &otherwise.limbs) }
}

pub fn select_parts(b: &mut Builder, condition: Value, then: &[Value], otherwise: &[Value]) -> Parts {
    then.iter().zip(otherwise).map(|(&then, &otherwise)| b.select(condition, then, otherwise)).collect()
}

/// The bits of a scalar, as an integer.
pub fn as_int(b: &mut Builder, scalar: &Scalar) -> Int {
    let ty = Ty::holding(scalar.bits);
    Int { bits: scalar.bits, limbs: scalar.parts.iter().map(|&part| b.bitcast(part, ty)).collect() }
}

/// The scalar of type `ty` with these bits.
pub fn reinterpret(t: &mut Translator, int: &Int, ty: TypeId) -> Parts {
    let (container, _) = container_type(t.cx, ty);
    int.limbs.iter().map(|&limb| t.b.bitcast(limb, container)).collect()
}

fn shift_sign(op: BinaryOp) -> Signedness {
    if op == BinaryOp::AShr { Signed } else { Unsigned }
}
