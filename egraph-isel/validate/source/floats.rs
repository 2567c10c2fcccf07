//! Float instructions on one lane.

use super::semantics::Semantics;
use super::value::Scalar;
use crate::ir::Flags;
use crate::ops::Op;
use crate::symbolic::floats::{self, LESS, fraction_bits, is_in_class, is_nan};
use crate::symbolic::{FALSE, Kind, TRUE, Term, mask};

const INFINITIES: u32 = 0x204;
const SIGNALLING: u32 = 1;
const ZEROS: u32 = 0x60;

/// The bits of a computed NaN that are the processor's to choose.
fn payload(bits: u32) -> u128 {
    1 << (bits - 1) | mask(fraction_bits(bits) - 1)
}

/// Arithmetic and comparisons do not look at those.
fn as_number(s: &Semantics, scalar: Scalar) -> Scalar {
    let is_any_nan = scalar.undefined != 0
        && scalar.undefined & !payload(scalar.bits()) == 0
        && is_nan(s.terms, scalar.term) == TRUE;
    Scalar { undefined: if is_any_nan { 0 } else { scalar.undefined }, ..scalar }
}

fn broken_promises(s: &Semantics, flags: Flags, values: impl Iterator<Item = Term>) -> Term {
    let classes = if flags.contains(Flags::NO_NANS) { 3 } else { 0 }
        | if flags.contains(Flags::NO_INFINITIES) { INFINITIES } else { 0 };
    values.filter(|_| classes != 0).fold(FALSE, |any, value| s.either(any, is_in_class(s.terms, value, classes)))
}

/// Arithmetic, or a change of width.
pub fn arithmetic(s: &Semantics, op: Op, flags: Flags, bits: u32, operands: &[Scalar]) -> Scalar {
    let args = Vec::from_iter(operands.iter().map(|operand| operand.term));
    let result = floats::apply(s.terms, op, bits, &args);
    let poison = broken_promises(s, flags, args.iter().copied().chain([result]));
    if matches!(op, Op::FNeg | Op::FAbs | Op::CopySign) {
        let undefined = operands[0].undefined | operands[args.len() - 1].undefined & 1 << (bits - 1);
        return Scalar { undefined, ..s.derived(result, operands, poison) };
    }
    let mut scalar = s.derived(result, &Vec::from_iter(operands.iter().map(|&operand| as_number(s, operand))), poison);
    if s.is_concrete {
        let is = |value: Term, classes: u32| is_in_class(s.terms, value, classes) == TRUE;
        let is_open = matches!(op, Op::FMin | Op::FMax)
            && (args.iter().all(|&arg| is(arg, ZEROS)) || args.iter().any(|&arg| is(arg, SIGNALLING)));
        // A product that is not exact may be fused into a sum.
        let is_inexact = || {
            !is(
                floats::apply(
                    s.terms,
                    Op::Fma,
                    bits,
                    &[args[0], args[1], floats::apply(s.terms, Op::FNeg, bits, &[result])],
                ),
                ZEROS,
            )
        };
        let is_loose = flags.intersects(Flags::APPROXIMATE | Flags::RECIPROCAL | Flags::REASSOCIATE)
            || flags.contains(Flags::NO_SIGNED_ZEROS) && args.iter().chain([&result]).any(|&own| is(own, ZEROS))
            || flags.contains(Flags::CONTRACT) && op == Op::FMul && is_inexact();
        // A compiler may drop an operation that would only quieten a NaN.
        let is_passed_on = args.iter().any(|&arg| is(arg, SIGNALLING));
        scalar.undefined |= if is_open || is_loose || is_passed_on {
            mask(bits)
        } else if is(result, 3) {
            payload(bits)
        } else {
            0
        };
    }
    scalar
}

pub fn multiply_add(s: &Semantics, flags: Flags, operands: &[Scalar]) -> Scalar {
    let bits = operands[0].bits();
    let fused = || arithmetic(s, Op::Fma, flags, bits, operands);
    let apart =
        || arithmetic(s, Op::FAdd, flags, bits, &[arithmetic(s, Op::FMul, flags, bits, &operands[..2]), operands[2]]);
    match s.fuses && bits < 128 {
        _ if s.is_concrete && fused().term != apart().term => Scalar::undefined(bits),
        true => fused(),
        false => apart(),
    }
}

pub fn compare(s: &Semantics, outcomes: u8, flags: Flags, operands: [Scalar; 2]) -> Scalar {
    let result = floats::compare(s.terms, outcomes, operands[0].term, operands[1].term);
    s.derived(
        result,
        &operands.map(|own| as_number(s, own)),
        broken_promises(s, flags, operands.iter().map(|own| own.term)),
    )
}

/// What an integer cannot hold is poison, unless the conversion saturates.
pub fn to_integer(s: &Semantics, is_signed: bool, saturates: bool, from: Scalar, bits: u32) -> Scalar {
    let (terms, value) = (s.terms, from.term);
    let op = if is_signed { Op::FToS } else { Op::FToU };
    let result = floats::apply(terms, op, bits, &[value]);
    let power = |exponent: u32| {
        let one = floats::apply(terms, Op::UToF, value.bits, &[Term::constant(8, 1)]);
        let bound = one.plus(u128::from(exponent) << fraction_bits(value.bits));
        if value.bits == 32 { bound.min(value.like(0x7f80_0000)) } else { bound }
    };
    let negated = |bound| floats::apply(terms, Op::FNeg, value.bits, &[bound]);
    let top = power(bits - u32::from(is_signed));
    let is_above_bottom = match is_signed {
        true => {
            floats::compare(terms, LESS, floats::apply(terms, Op::FTrunc, value.bits, &[value]), negated(top)).negated()
        }
        false => floats::compare(terms, LESS, negated(power(0)), value),
    };
    let fits = terms.and(is_above_bottom, floats::compare(terms, LESS, value, top));
    s.derived(result, &[as_number(s, from)], if saturates { FALSE } else { fits.negated() })
}

/// A routine of the C library, by the name that it has for `double`.
pub fn routine(s: &Semantics, name: &'static str, flags: Flags, operands: &[Scalar]) -> Scalar {
    let (terms, bits) = (s.terms, operands[0].bits());
    if let Some(op) = floats::named(name) {
        return arithmetic(s, op, flags, bits, operands);
    }
    let args = Vec::from_iter(operands.iter().map(|operand| operand.term));
    let is_least = name.starts_with("fmin");
    let result = match name {
        "fminimum" | "fmaximum" | "fminimum_num" | "fmaximum_num" => {
            let (a, b) = (args[0], args[1]);
            let key = |value: Term| {
                terms.select(terms.less(true, value, a.like(0)), terms.xor(value, a.like(mask(bits - 1))), value)
            };
            let ordered = terms.select(terms.eq(terms.less(true, key(a), key(b)), Term::truth(is_least)), a, b);
            let [for_a, for_b] = if name.ends_with("_num") { [b, a] } else { [a, b] };
            let result = terms.select(is_nan(terms, a), for_a, terms.select(is_nan(terms, b), for_b, ordered));
            let is_open = s.is_concrete && (is_nan(terms, result) == TRUE || flags.contains(Flags::NO_SIGNED_ZEROS));
            return if is_open {
                Scalar::undefined(bits)
            } else {
                s.derived(result, operands, broken_promises(s, flags, args.into_iter()))
            };
        }
        _ => terms.apply(Kind::Function(name), bits, &args),
    };
    if s.is_concrete && flags.contains(Flags::APPROXIMATE) {
        Scalar::undefined(bits)
    } else {
        s.derived(result, operands, FALSE)
    }
}
