//! The integer intrinsics: one operation for up to 64 bits, and plainer arithmetic beyond.

use super::arithmetic::{apply, apply_with, negate_if};
use super::integers::{
    compare_with, fill_upper_bits, int_compare, int_constant, int_operand, is_negative, narrow_int, resize_int,
    select_int, shift_by,
};
use crate::ir::IntegerIntrinsic as Kind;
use crate::ir::Signedness::{Signed, Unsigned};
use crate::translate::prelude::*;

pub fn native(kind: Kind) -> Option<Op> {
    Some(match kind {
        Kind::Abs => Op::Abs,
        Kind::Min(Signed) => Op::SMin,
        Kind::Min(Unsigned) => Op::UMin,
        Kind::Max(Signed) => Op::SMax,
        Kind::Max(Unsigned) => Op::UMax,
        Kind::SaturatingAdd(Signed) => Op::SAddSat,
        Kind::SaturatingAdd(Unsigned) => Op::UAddSat,
        Kind::SaturatingSub(Signed) => Op::SSubSat,
        Kind::SaturatingSub(Unsigned) => Op::USubSat,
        Kind::CountOnes => Op::Popcount,
        Kind::LeadingZeros => Op::Clz,
        Kind::TrailingZeros => Op::Ctz,
        Kind::ByteSwap => Op::Bswap,
        Kind::BitReverse => Op::Bitreverse,
        Kind::FunnelLeft => Op::Fshl,
        Kind::FunnelRight => Op::Fshr,
        Kind::SaturatingShift(Signed) => Op::SShlSat,
        Kind::SaturatingShift(Unsigned) => Op::UShlSat,
        Kind::ThreeWay(_) => return None,
    })
}

fn less(sign: Signedness) -> IntPredicate {
    if sign == Signed { IntPredicate::Slt } else { IntPredicate::Ult }
}

/// The type in which an integer of up to 64 bits is computed.
fn container(int: &Int) -> Ty {
    Ty::holding(int.bits.max(8))
}

fn at_bottom(b: &mut Builder, int: &Int, sign: Signedness) -> Value {
    resize_int(b, int, container(int).bits(), sign).top()
}

/// There it overflows just when its container does.
fn at_top(b: &mut Builder, int: &Int) -> Value {
    let value = b.resize(Op::Zext, int.top(), container(int));
    b.with(Op::Shl, value, (container(int).bits() - int.bits).into())
}

/// `bits` is the width of the result.
pub fn integer_intrinsic(t: &mut Translator, kind: Kind, args: &[Int], bits: u32) -> Result<Int> {
    let (first, last) = (&args[0], &args[args.len() - 1]);
    if let (Some(op), true) = (native(kind), first.is_native() && bits > 1) {
        let operands: Vec<Value> = args.iter().map(Int::top).collect();
        let result = t.b.compute(op, Ty::holding(bits), &operands);
        return Ok(int_operand(t.b, result));
    }
    Ok(match kind {
        Kind::ThreeWay(sign) if first.bits <= 64 => {
            let [left, right] = [first, last].map(|int| resize_int(t.b, int, container(int).bits(), sign).top());
            let order = t.b.binary(if sign == Signed { Op::SCmp } else { Op::UCmp }, left, right);
            resize_int(t.b, &int_operand(t.b, order), bits, Signed)
        }
        Kind::SaturatingAdd(_) | Kind::SaturatingSub(_) | Kind::SaturatingShift(_) if bits < 64 => {
            let (left, op) = (at_top(t.b, first), native(kind).expect("these have operations"));
            let right =
                if let Kind::SaturatingShift(_) = kind { at_bottom(t.b, last, Unsigned) } else { at_top(t.b, last) };
            let result = t.b.binary(op, left, right);
            let lowered = t.b.with(Op::LShr, result, (container(first).bits() - bits).into());
            narrow_int(t.b, &int_operand(t.b, lowered), bits)
        }
        Kind::FunnelLeft | Kind::FunnelRight if bits < 64 => {
            // With the low half at the top of its container, the two lie end to end.
            let [high, low, count] =
                [at_bottom(t.b, first, Unsigned), at_top(t.b, &args[1]), at_bottom(t.b, last, Unsigned)];
            let (count, spare) = (t.b.with(Op::URem, count, bits.into()), container(first).bits() - bits);
            let (op, skipped) = if kind == Kind::FunnelLeft { (Op::Fshl, 0) } else { (Op::Fshr, spare) };
            let count = t.b.with(Op::Add, count, skipped.into());
            let result = t.b.compute(op, container(first), &[high, low, count]);
            narrow_int(t.b, &int_operand(t.b, result), bits)
        }
        Kind::Abs => {
            let negative = is_negative(t.b, first);
            negate_if(t, negative, first)?
        }
        Kind::Min(sign) | Kind::Max(sign) => {
            let below = int_compare(t.b, less(sign), first, last);
            if kind == Kind::Min(sign) {
                select_int(t.b, below, first, last)
            } else {
                select_int(t.b, below, last, first)
            }
        }
        Kind::ThreeWay(sign) => {
            let [above, below] = [(last, first), (first, last)].map(|(left, right)| {
                let holds = int_compare(t.b, less(sign), left, right);
                resize_int(t.b, &int_operand(t.b, holds), bits, Unsigned)
            });
            apply(t, BinaryOp::Sub, &above, &below)?
        }
        Kind::SaturatingAdd(sign) => saturating_arithmetic(t, BinaryOp::Add, sign, first, last)?,
        Kind::SaturatingSub(sign) => saturating_arithmetic(t, BinaryOp::Sub, sign, first, last)?,
        Kind::SaturatingShift(sign) => saturating_arithmetic(t, BinaryOp::Shl, sign, first, last)?,
        Kind::CountOnes | Kind::LeadingZeros | Kind::TrailingZeros => count_bits(t.b, kind, first)?,
        Kind::ByteSwap | Kind::BitReverse => {
            let op = if kind == Kind::ByteSwap { Op::Bswap } else { Op::Bitreverse };
            let full = fill_upper_bits(t.b, first, Unsigned);
            let reversed =
                Int { bits: full.bits, limbs: full.limbs.iter().rev().map(|&limb| t.b.unary(op, limb)).collect() };
            let lowered = shift_by(t.b, BinaryOp::LShr, &reversed, full.bits - bits);
            narrow_int(t.b, &lowered, bits)
        }
        Kind::FunnelLeft | Kind::FunnelRight => funnel_shift(t, kind, args)?,
    })
}

/// A wrapped result, and whether it differs from the true one.
type Checked = (Int, Value);

/// A sum, a difference, a product, or beyond 64 bits a left shift.
pub fn with_overflow(t: &mut Translator, op: BinaryOp, sign: Signedness, left: &Int, right: &Int) -> Result<Checked> {
    let result = apply(t, op, left, right)?;
    let overflows = match (op, sign) {
        _ if left.bits <= 64 => {
            let test = match op {
                BinaryOp::Add => [Op::UAddOverflow, Op::SAddOverflow],
                BinaryOp::Sub => [Op::USubOverflow, Op::SSubOverflow],
                _ => [Op::UMulOverflow, Op::SMulOverflow],
            }[usize::from(sign == Signed)];
            let (left, right) =
                (at_top(t.b, left), if op == BinaryOp::Mul { at_bottom(t.b, right, sign) } else { at_top(t.b, right) });
            t.b.binary(test, left, right)
        }
        (BinaryOp::Add, Unsigned) => int_compare(t.b, IntPredicate::Ult, &result, left),
        (BinaryOp::Sub, Unsigned) => int_compare(t.b, IntPredicate::Ult, left, right),
        (BinaryOp::Add | BinaryOp::Sub, Signed) => {
            let fell = int_compare(t.b, IntPredicate::Slt, &result, left);
            let should =
                compare_with(t.b, if op == BinaryOp::Add { IntPredicate::Slt } else { IntPredicate::Sgt }, right, 0);
            t.b.binary(Op::Xor, fell, should)
        }
        (BinaryOp::Shl, _) => {
            let back = apply(t, if sign == Signed { BinaryOp::AShr } else { BinaryOp::LShr }, &result, right)?;
            int_compare(t.b, IntPredicate::Ne, &back, left)
        }
        _ => {
            let [left, right, expected] =
                [left, right, &result].map(|int| resize_int(t.b, int, 2 * left.full_bits(), sign));
            let exact = apply(t, op, &left, &right)?;
            int_compare(t.b, IntPredicate::Ne, &exact, &expected)
        }
    };
    Ok((result, overflows))
}

/// The least or the greatest integer of a width.
pub fn min_or_max(b: &mut Builder, bits: u32, sign: Signedness, greatest: bool) -> Int {
    let ones = int_constant(b, bits, -1);
    match (sign, greatest) {
        (Unsigned, true) => ones,
        (Unsigned, false) => int_constant(b, bits, 0),
        (Signed, true) if bits == 1 => int_constant(b, 1, 0),
        (Signed, true) => shift_by(b, BinaryOp::LShr, &ones, 1),
        (Signed, false) => shift_by(b, BinaryOp::Shl, &ones, bits - 1),
    }
}

fn saturating_arithmetic(t: &mut Translator, op: BinaryOp, sign: Signedness, left: &Int, right: &Int) -> Result<Int> {
    let (result, overflows) = with_overflow(t, op, sign, left, right)?;
    let [least, greatest] = [false, true].map(|greatest| min_or_max(t.b, left.bits, sign, greatest));
    let limit = match sign {
        Unsigned if op == BinaryOp::Sub => least,
        Unsigned => greatest,
        Signed => {
            let negative = is_negative(t.b, left);
            select_int(t.b, negative, &least, &greatest)
        }
    };
    Ok(select_int(t.b, overflows, &limit, &result))
}

fn count_bits(b: &mut Builder, kind: Kind, int: &Int) -> Result<Int> {
    let mut limbs = resize_int(b, int, int.bits.next_multiple_of(64), Unsigned).limbs;
    let op = native(kind).unwrap_or(Op::Popcount);
    // The limb that decides last is folded in first.
    if op == Op::Ctz {
        limbs.reverse();
    }
    let mut count = b.unary(op, limbs[0]);
    for &limb in &limbs[1..] {
        let own = b.unary(op, limb);
        if op != Op::Popcount {
            let (empty, zero) = (b.with(Op::Eq, limb, 0), b.constant(Ty::I64, 0));
            count = b.select(empty, count, zero);
        }
        count = b.binary(Op::Add, count, own);
    }
    let count = match op {
        Op::Clz => b.with(Op::Sub, count, (int.bits.next_multiple_of(64) - int.bits).into()),
        Op::Ctz => b.with(Op::UMin, count, int.bits.into()),
        _ => count,
    };
    Ok(resize_int(b, &int_operand(b, count), int.bits, Unsigned))
}

fn funnel_shift(t: &mut Translator, kind: Kind, args: &[Int]) -> Result<Int> {
    let bits = args[0].bits;

    let count = if bits.is_power_of_two() {
        apply_with(t, BinaryOp::And, &args[2], i64::from(bits) - 1)?
    } else {
        apply_with(t, BinaryOp::URem, &args[2], bits.into())?
    };
    let [high, low, count] =
        [&args[0], &args[1], &count].map(|int| resize_int(t.b, int, 2 * args[0].full_bits(), Unsigned));
    let raised = shift_by(t.b, BinaryOp::Shl, &high, bits);
    let joined = apply(t, BinaryOp::Or, &raised, &low)?;
    let shifted = if kind == Kind::FunnelLeft {
        let shifted = apply(t, BinaryOp::Shl, &joined, &count)?;
        shift_by(t.b, BinaryOp::LShr, &shifted, bits)
    } else {
        apply(t, BinaryOp::LShr, &joined, &count)?
    };
    Ok(narrow_int(t.b, &shifted, bits))
}
