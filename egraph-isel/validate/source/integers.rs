//! Integer instructions on one lane.

use super::semantics::{Semantics, Stop};
use super::value::Scalar;
use crate::ir::{BinaryOp, CastOp, Flags, IntPredicate, IntegerIntrinsic, Signedness};
use crate::ops::Op;
use crate::symbolic::{FALSE, Term, mask, operations};

pub fn operation(op: BinaryOp) -> Op {
    match op {
        BinaryOp::Add => Op::Add,
        BinaryOp::Sub => Op::Sub,
        BinaryOp::Mul => Op::Mul,
        BinaryOp::UDiv => Op::UDiv,
        BinaryOp::SDiv => Op::SDiv,
        BinaryOp::URem => Op::URem,
        BinaryOp::SRem => Op::SRem,
        BinaryOp::Shl => Op::Shl,
        BinaryOp::LShr => Op::LShr,
        BinaryOp::AShr => Op::AShr,
        BinaryOp::And => Op::And,
        BinaryOp::Or => Op::Or,
        BinaryOp::Xor => Op::Xor,
    }
}

pub fn binary(s: &Semantics, op: Op, flags: Flags, [left, right]: [Scalar; 2]) -> Result<Scalar, Stop> {
    let (terms, a, b, bits) = (s.terms, left.term, right.term, left.bits());
    let result = operations::apply(terms, op, bits, &[a, b]);
    let is_signed = matches!(op, Op::SDiv | Op::SRem);
    if is_signed || matches!(op, Op::UDiv | Op::URem) {
        s.assume(terms.ne(s.defined(&right)?, b.like(0)))?;
    }
    if is_signed {
        s.assume(terms.and(terms.eq(b, b.like(u128::MAX)), terms.eq(a, a.like(1 << (bits - 1)))).negated())?;
    }
    let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
    let mut poison = if is_shift { terms.less(false, b.like(u128::from(bits) - 1), b) } else { FALSE };
    let promises = Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::EXACT | Flags::DISJOINT;
    for flag in (flags & promises).iter() {
        let is_broken = match op {
            Op::Add | Op::Sub | Op::Mul => terms.overflows(op, flag == Flags::NO_SIGNED_WRAP, a, b),
            Op::Shl => {
                terms.ne(terms.shift(if flag == Flags::NO_SIGNED_WRAP { Op::AShr } else { Op::LShr }, result, b), a)
            }
            Op::LShr | Op::AShr => terms.ne(terms.shift(Op::Shl, result, b), a),
            Op::Or => terms.ne(terms.and(a, b), a.like(0)),
            _ => terms.ne(terms.divide(if is_signed { Op::SRem } else { Op::URem }, a, b), a.like(0)),
        };
        poison = s.either(poison, is_broken);
    }
    let whole = s.derived(result, &[left, right], poison);
    Ok(Scalar { undefined: if whole.undefined == 0 { 0 } else { undefined_bits(s, op, left, right) }, ..whole })
}

/// Logic and shifts keep defined bits apart from the others, as the fields of a struct rely on.
fn undefined_bits(s: &Semantics, op: Op, left: Scalar, right: Scalar) -> u128 {
    let (all, any) = (mask(left.bits()), left.undefined | right.undefined);
    let known = |side: Scalar, ones: bool| {
        side.term.value().map_or(0, |value| if ones { value } else { !value } & !side.undefined)
    };
    match (op, right.term.value().filter(|_| right.undefined == 0)) {
        (Op::And | Op::Or, _) => any & !known(left, op == Op::Or) & !known(right, op == Op::Or),
        (Op::Xor, _) => any,
        (Op::Shl | Op::LShr | Op::AShr, Some(_)) => {
            s.terms.shift(op, left.term.like(left.undefined), right.term).offset
        }
        (Op::Add | Op::Sub | Op::Mul, _) => all << any.trailing_zeros() & all,
        _ => all,
    }
}

pub fn compare(s: &Semantics, predicate: IntPredicate, flags: Flags, [left, right]: [Scalar; 2]) -> Scalar {
    use IntPredicate::*;
    let (terms, a, b) = (s.terms, left.term, right.term);
    let is_signed = matches!(predicate, Slt | Sle | Sgt | Sge);
    let result = match predicate {
        Eq => terms.eq(a, b),
        Ne => terms.ne(a, b),
        Ult | Slt => terms.less(is_signed, a, b),
        Ugt | Sgt => terms.less(is_signed, b, a),
        Ule | Sle => terms.less(is_signed, b, a).negated(),
        Uge | Sge => terms.less(is_signed, a, b).negated(),
    };
    let sign = |term: Term| terms.extract(term, term.bits - 1, 1);
    s.derived(result, &[left, right], if flags.contains(Flags::SAME_SIGN) { terms.ne(sign(a), sign(b)) } else { FALSE })
}

pub fn resize(s: &Semantics, op: CastOp, flags: Flags, from: Scalar, bits: u32) -> Scalar {
    let (terms, is_signed) = (s.terms, op == CastOp::SExt);
    let term = terms.resize(from.term, bits, is_signed);
    let is_broken = |flag: Flags| match flag {
        Flags::NON_NEGATIVE => terms.extract(from.term, from.bits() - 1, 1),
        _ => terms.ne(terms.resize(term, from.bits(), flag == Flags::NO_SIGNED_WRAP), from.term),
    };
    let promises = flags & (Flags::NON_NEGATIVE | Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP);
    let poison = promises.iter().fold(from.poison, |any, flag| s.either(any, is_broken(flag)));
    let undefined = terms.resize(from.term.like(from.undefined), bits, is_signed).offset;
    Scalar { term, poison, undefined, origin: from.origin.filter(|_| op == CastOp::AddressSpace) }
}

pub fn select(s: &Semantics, condition: Scalar, [a, b]: [Scalar; 2]) -> Scalar {
    let (terms, test) = (s.terms, condition.term);
    if condition.undefined != 0 {
        return Scalar::undefined(a.bits());
    }
    let chosen = test.value().map(|holds| if holds == 1 { a } else { b }).unwrap_or_else(|| {
        // A side that is wholly undefined spoils the result only where it is taken.
        let [a, b] = [a, b].map(|side| match side.undefined == mask(side.bits()) {
            true => Scalar { undefined: 0, poison: FALSE.negated(), ..side },
            false => side,
        });
        Scalar {
            term: terms.select(test, a.term, b.term),
            poison: terms.select(test, a.poison, b.poison),
            undefined: a.undefined | b.undefined,
            origin: a.origin.filter(|_| a.origin == b.origin),
        }
    });
    Scalar { poison: s.either(condition.poison, chosen.poison), ..chosen }
}

/// A flag about poison may follow the operands.
pub fn intrinsic(s: &Semantics, kind: IntegerIntrinsic, bits: u32, operands: &[Scalar]) -> Scalar {
    use IntegerIntrinsic::*;
    let (terms, values) = (s.terms, &operands[..kind.arity()]);
    let args = Vec::from_iter(values.iter().map(|operand| operand.term));
    let (a, b) = (args[0], args[args.len() - 1]);
    let by_sign =
        |sign: Signedness, signed: Op, unsigned: Op| if sign == Signedness::Signed { signed } else { unsigned };
    let forbids = |value: u128| operands.get(1).map_or(FALSE, |flag| terms.and(flag.term, terms.eq(a, a.like(value))));
    let (op, poison) = match kind {
        Abs => (Op::Abs, forbids(1 << (a.bits - 1))),
        LeadingZeros => (Op::Clz, forbids(0)),
        TrailingZeros => (Op::Ctz, forbids(0)),
        Min(sign) => (by_sign(sign, Op::SMin, Op::UMin), FALSE),
        Max(sign) => (by_sign(sign, Op::SMax, Op::UMax), FALSE),
        SaturatingAdd(sign) => (by_sign(sign, Op::SAddSat, Op::UAddSat), FALSE),
        SaturatingSub(sign) => (by_sign(sign, Op::SSubSat, Op::USubSat), FALSE),
        CountOnes => (Op::Popcount, FALSE),
        ByteSwap => (Op::Bswap, FALSE),
        BitReverse => (Op::Bitreverse, FALSE),
        FunnelLeft => (Op::Fshl, FALSE),
        FunnelRight => (Op::Fshr, FALSE),
        ThreeWay(sign) => {
            let [less, greater] =
                [(a, b), (b, a)].map(|(a, b)| terms.zext(terms.less(sign == Signedness::Signed, a, b), bits));
            return s.derived(terms.sub(greater, less), values, FALSE);
        }
        SaturatingShift(sign) => {
            let (shifted, back) = (terms.shift(Op::Shl, a, b), by_sign(sign, Op::AShr, Op::LShr));
            let limit = if sign == Signedness::Signed { operations::signed_limit(terms, a) } else { a.like(u128::MAX) };
            let result = terms.select(terms.eq(terms.shift(back, shifted, b), a), shifted, limit);
            return s.derived(result, values, terms.less(false, b.like(u128::from(bits) - 1), b));
        }
    };
    s.derived(operations::apply(terms, op, bits, &args), values, poison)
}
