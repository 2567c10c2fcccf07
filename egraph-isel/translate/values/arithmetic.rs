//! Arithmetic on integers of any width, in terms of the machine's widths.

use super::integers::{
    fill_upper_bits, int_compare, int_constant, int_operand, is_negative, narrow_int, resize_int, select_int, shift_by,
};
use super::pairs::{on_int_pairs, operation};
use super::wide::{check_product_width, wide_product, wide_shift, wide_sum};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::translate::prelude::*;

pub fn int_arithmetic(t: &mut Translator, op: BinaryOp, flags: Flags, left: &Int, right: &Int) -> Result<Int> {
    use BinaryOp::*;
    let (exact, bits) = (flags.contains(Flags::EXACT), left.bits);
    let native = match op {
        Add => Op::Add,
        Sub => Op::Sub,
        Mul => Op::Mul,
        And => Op::And,
        Or if flags.contains(Flags::DISJOINT) && left.is_native() && bits > 1 => Op::OrDisjoint,
        Or => Op::Or,
        Xor => Op::Xor,
        UDiv if exact => Op::UDivExact,
        SDiv if exact => Op::SDivExact,
        UDiv => Op::UDiv,
        SDiv => Op::SDiv,
        URem => Op::URem,
        SRem => Op::SRem,
        Shl => Op::Shl,
        LShr => Op::LShr,
        AShr => Op::AShr,
    };

    if matches!(op, And | Or | Xor) || bits == left.full_bits() && bits <= 64 {
        let limbs =
            left.limbs.iter().zip(&right.limbs).map(|(&left, &right)| (t.lowering.binary)(t, native, left, right));
        return Ok(Int { bits, limbs: limbs.collect() });
    }
    // The low bits of a sum, a product or a left shift depend on no higher bits of the operands.
    let [left, right] = [(left, matches!(op, Add | Sub | Mul | Shl)), (right, matches!(op, Add | Sub | Mul))].map(
        |(int, low_bits_suffice)| match op {
            _ if low_bits_suffice && bits > 1 => Int { bits: int.full_bits(), limbs: int.limbs.clone() },
            SDiv | SRem => fill_upper_bits(t.b, int, Signed),
            AShr if std::ptr::eq(int, left) => fill_upper_bits(t.b, int, Signed),
            _ => fill_upper_bits(t.b, int, Unsigned),
        },
    );
    let full = match op {
        _ if bits <= 64 => {
            let result = t.b.binary(native, left.top(), right.top());
            int_operand(t.b, result)
        }
        Add | Sub | Mul if bits <= 128 => Int { bits: 128, limbs: on_int_pairs(t.b, native, &left, &right) },
        Shl | LShr | AShr if bits <= 128 && t.b.function.constant(right.limbs[0]).is_none() => {
            Int { bits: 128, limbs: on_int_pairs(t.b, native, &left, &right) }
        }
        Add | Sub => wide_sum(t.b, native, &left, &right),
        Mul => check_product_width(bits).map(|()| wide_product(t.b, &left, &right))?,
        Shl | LShr | AShr => wide_shift(t.b, op, &left, right.limbs[0]),
        _ => wide_division(t, op, &left, &right)?,
    };
    Ok(narrow_int(t.b, &full, bits))
}

/// [`int_arithmetic`] without flags.
pub fn apply(t: &mut Translator, op: BinaryOp, left: &Int, right: &Int) -> Result<Int> {
    int_arithmetic(t, op, Flags::empty(), left, right)
}

pub fn apply_with(t: &mut Translator, op: BinaryOp, left: &Int, right: i64) -> Result<Int> {
    let right = int_constant(t.b, left.bits, right);
    apply(t, op, left, &right)
}

/// Negates `int` if `negative` holds.
pub fn negate_if(t: &mut Translator, negative: Value, int: &Int) -> Result<Int> {
    let mask = resize_int(t.b, &int_operand(t.b, negative), int.bits, Signed);
    let flipped = apply(t, BinaryOp::Xor, int, &mask)?;
    apply(t, BinaryOp::Sub, &flipped, &mask)
}

pub fn wide_division(t: &mut Translator, op: BinaryOp, left: &Int, right: &Int) -> Result<Int> {
    let (signed, quotient) =
        (matches!(op, BinaryOp::SDiv | BinaryOp::SRem), matches!(op, BinaryOp::SDiv | BinaryOp::UDiv));
    if left.bits == 128 && t.cx.subtarget.word == Ty::I64 {
        let op = [[Op::URem, Op::UDiv], [Op::SRem, Op::SDiv]][usize::from(signed)][usize::from(quotient)];
        return Ok(Int {
            bits: 128,
            limbs: operation(t, op, Ty::I128, &[(Ty::I128, &left.limbs), (Ty::I128, &right.limbs)])?,
        });
    }
    if !signed {
        return long_division(t, left, right).map(|results| results[usize::from(!quotient)].clone());
    }
    let negative = [left, right].map(|int| is_negative(t.b, int));
    let (left, right) = (negate_if(t, negative[0], left)?, negate_if(t, negative[1], right)?);
    let results = long_division(t, &left, &right)?;
    let negate = if quotient { t.b.binary(Op::Xor, negative[0], negative[1]) } else { negative[0] };
    negate_if(t, negate, &results[usize::from(!quotient)])
}

/// A loop that finds one bit of the quotient a trip. Returns the quotient and the remainder.
fn long_division(t: &mut Translator, dividend: &Int, divisor: &Int) -> Result<[Int; 2]> {
    let (bits, count) = (dividend.bits, dividend.limbs.len());
    let (body, done) = (t.b.new_block(), t.b.new_block());
    let state: Vec<Value> = (0..=2 * count).map(|_| t.b.param(body, Ty::I64)).collect();
    let (zero, trips) = (int_constant(t.b, bits, 0), t.b.constant(Ty::I64, bits.into()));
    t.b.jump(Edge { target: body, args: [&dividend.limbs[..], &zero.limbs, &[trips]].concat(), probability: 1.0 });

    t.b.block = body;
    let joined = Int { bits: 2 * bits, limbs: state[..2 * count].into() };
    let overflows = is_negative(t.b, &joined);
    let joined = shift_by(t.b, BinaryOp::Shl, &joined, 1);
    let [quotient, remainder] =
        [0, count].map(|start| Int { bits, limbs: Parts::from(&joined.limbs[start..][..count]) });
    let fits = int_compare(t.b, IntPredicate::Uge, &remainder, divisor);
    let fits = t.b.binary(Op::Or, fits, overflows);
    let reduced = wide_sum(t.b, Op::Sub, &remainder, divisor);
    let remainder = select_int(t.b, fits, &reduced, &remainder);
    let digit = resize_int(t.b, &int_operand(t.b, fits), bits, Signedness::Unsigned);
    let quotient = apply(t, BinaryOp::Or, &quotient, &digit)?;
    let left = t.b.with(Op::Sub, state[2 * count], 1);
    let again =
        Edge { target: body, args: [&quotient.limbs[..], &remainder.limbs, &[left]].concat(), probability: 0.99 };
    let more = t.b.with(Op::Ne, left, 0);
    t.b.branch(more, again, Edge::to(done, 0.01));

    t.b.block = done;
    Ok([quotient, remainder])
}
