//! Floats of 32, 64 and 128 bits. Signs, classes and comparisons are logic on their bits, which a solver follows.

use super::term::{FALSE, Kind, Term, Terms, mask};
use crate::ops::Op;

pub const EQUAL: u8 = 1;
pub const GREATER: u8 = 2;
pub const LESS: u8 = 4;
pub const UNORDERED: u8 = 8;

pub fn fraction_bits(bits: u32) -> u32 {
    match bits {
        32 => 23,
        64 => 52,
        _ => 112,
    }
}

fn magnitude(terms: &Terms, value: Term) -> Term {
    terms.trunc(value, value.bits - 1)
}

fn sign(terms: &Terms, value: Term) -> Term {
    terms.extract(value, value.bits - 1, 1)
}

fn infinity(bits: u32) -> Term {
    Term::constant(bits - 1, !mask(fraction_bits(bits)))
}

pub fn is_nan(terms: &Terms, value: Term) -> Term {
    terms.less(false, infinity(value.bits), magnitude(terms, value))
}

/// Whether it is in one of the classes that `llvm.is.fpclass` has these bits for.
pub fn is_in_class(terms: &Terms, value: Term, classes: u32) -> Term {
    let (size, fraction) = (magnitude(terms, value), fraction_bits(value.bits));
    let below = |bound: Term| terms.less(false, size, bound);
    let end = infinity(value.bits);
    // Zeros, denormals, normal numbers and infinities, and then signalling and quiet NaNs.
    let bounds = [size.like(1), size.like(1 << fraction), end, end.plus(1), end.plus(1 << (fraction - 1))];
    let wanted = |bit: u32| Term::truth(classes >> bit & 1 != 0);
    bounds.into_iter().zip(0..5).rev().fold(wanted(1), |above, (bound, rank)| {
        let own =
            if rank == 4 { wanted(0) } else { terms.select(sign(terms, value), wanted(5 - rank), wanted(6 + rank)) };
        terms.select(below(bound), own, above)
    })
}

/// Whether the outcome of a comparison is one of a set.
pub fn compare(terms: &Terms, outcomes: u8, a: Term, b: Term) -> Term {
    // Opposite conditions are one term.
    if outcomes & UNORDERED != 0 {
        return compare(terms, !outcomes & 7, a, b).negated();
    }
    let ordered = terms.and(is_nan(terms, a).negated(), is_nan(terms, b).negated());
    let rank = |value: Term| {
        let size = terms.zext(magnitude(terms, value), value.bits);
        terms.select(sign(terms, value), terms.scale(size, u128::MAX), size)
    };
    let (a, b) = (rank(a), rank(b));
    let single = |outcome: u8| match outcome {
        EQUAL => terms.eq(a, b),
        GREATER => terms.less(true, b, a),
        LESS => terms.less(true, a, b),
        _ => FALSE,
    };
    terms.and(ordered, if outcomes.count_ones() > 1 { single(!outcomes & 7).negated() } else { single(outcomes) })
}

pub fn outcomes(op: Op) -> u8 {
    match op {
        Op::FOeq => EQUAL,
        Op::FOne => LESS | GREATER,
        Op::FOlt => LESS,
        Op::FOle => LESS | EQUAL,
        Op::FOrd => LESS | EQUAL | GREATER,
        Op::FUeq => UNORDERED | EQUAL,
        Op::FUne => UNORDERED | LESS | GREATER,
        Op::FUlt => UNORDERED | LESS,
        Op::FUle => UNORDERED | LESS | EQUAL,
        _ => UNORDERED,
    }
}

/// Arithmetic, or a conversion to `bits` bits.
pub fn apply(terms: &Terms, op: Op, bits: u32, args: &[Term]) -> Term {
    let a = args[0];
    match op {
        Op::FNeg => terms.concat(&[magnitude(terms, a), sign(terms, a).negated()]),
        Op::FAbs => terms.zext(magnitude(terms, a), bits),
        Op::CopySign => terms.concat(&[magnitude(terms, a), sign(terms, args[1])]),
        Op::FAdd | Op::FMul | Op::Fma | Op::FMin | Op::FMax => {
            let ordered = [a.min(args[1]), a.max(args[1]), args[args.len() - 1]];
            terms.apply(Kind::Float(op), bits, &ordered[..args.len()])
        }
        // An integer is the same number at any width that holds it.
        Op::SToF | Op::UToF if a.bits < 128 => {
            terms.apply(Kind::Float(Op::SToF), bits, &[terms.resize(a, 128, op == Op::SToF)])
        }
        _ => terms.apply(Kind::Float(op), bits, args),
    }
}

/// The operation that a routine of the C library is, by its name for `double`.
pub fn named(routine: &str) -> Option<Op> {
    match routine {
        "sqrt" => Some(Op::FSqrt),
        "trunc" => Some(Op::FTrunc),
        "fmod" => Some(Op::FRem),
        "rint" | "nearbyint" => Some(Op::RoundEven),
        "fabs" | "copysign" | "floor" | "ceil" | "round" | "roundeven" | "fmin" | "fmax" | "fma" => Op::named(routine),
        _ => None,
    }
}
