//! The routines of the C library and the runtime that compilers call for an operation, or expand in place of a call.

use crate::ir::Intrinsic;
use crate::ops::Op;
use crate::symbolic::floats::{self, EQUAL, GREATER, LESS, UNORDERED};
use crate::symbolic::{Byte, Term, Terms};

/// A longer run of bytes is left to the call, unless all is known.
const LONGEST_SYMBOLIC: u128 = 512;
const LONGEST_CONCRETE: u128 = 1 << 16;

/// The width of a value, and whether it is a float.
pub type Scalar = (u32, bool);

#[derive(Clone, Copy)]
pub enum Routine {
    Bulk(Bulk),
    /// With its operands, its second operand's type and its result.
    Operation(Op, [Scalar; 3]),
    /// A function of so many floats, by its name for `double`.
    Math(&'static str, usize, u32),
    /// It yields the sign of a difference, or else this number.
    Compare(u32, i8),
    Unordered(u32),
    ThreadAddress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bulk {
    Copy,
    Move,
    Fill,
    Compare,
}

/// The length of a copy, a fill or a comparison that is done in place.
pub fn short_length(length: Term, is_concrete: bool) -> Option<u64> {
    length
        .value()
        .filter(|&length| length <= if is_concrete { LONGEST_CONCRETE } else { LONGEST_SYMBOLIC })
        .map(|own| own as u64)
}

/// Whether two runs of bytes overlap without being the same.
pub fn overlap(terms: &Terms, one: Term, other: Term, length: u64) -> Term {
    let is_within = |a: Term, b: Term| terms.less(false, terms.sub(a, b).minus(1), a.like((length - 1).into()));
    terms.or(is_within(one, other), is_within(other, one))
}

/// -1, 0 or 1.
pub fn compare_bytes(terms: &Terms, left: &[Byte], right: &[Byte], bits: u32) -> Term {
    left.iter().zip(right).rev().fold(Term::constant(bits, 0), |later, (a, b)| {
        let (a, b) = (a.term(terms), b.term(terms));
        terms.select(terms.eq(a, b), later, terms.select(terms.less(false, a, b), later.like(u128::MAX), later.like(1)))
    })
}

pub fn compare_floats(terms: &Terms, a: Term, b: Term, unordered: i8, bits: u32) -> Term {
    let number = |value: i8| Term::constant(bits, value as u128);
    let cases = [(UNORDERED, unordered), (LESS, -1), (GREATER, 1), (EQUAL, 0)];
    cases[..3]
        .iter()
        .fold(number(0), |rest, case| terms.select(floats::compare(terms, case.0, a, b), number(case.1), rest))
}

impl Routine {
    /// `long_double` is the width of that type.
    pub fn named(name: &str, long_double: u32) -> Option<Self> {
        match name {
            "memcpy" => Some(Self::Bulk(Bulk::Copy)),
            "memmove" => Some(Self::Bulk(Bulk::Move)),
            "memset" => Some(Self::Bulk(Bulk::Fill)),
            "memcmp" | "bcmp" => Some(Self::Bulk(Bulk::Compare)),
            "__tls_get_addr" => Some(Self::ThreadAddress),
            _ => name.strip_prefix("__").map_or_else(|| math(name, long_double), runtime),
        }
    }
}

fn math(name: &str, long_double: u32) -> Option<Routine> {
    [("", 64), ("f", 32), ("l", long_double)].into_iter().find_map(|(suffix, bits)| {
        let stem = name.strip_suffix(suffix)?;
        match (stem, Intrinsic::named(&format!("llvm.{stem}"))) {
            ("fmin", _) => Some(Routine::Math("fmin", 2, bits)),
            ("fmax", _) => Some(Routine::Math("fmax", 2, bits)),
            ("fmod", _) => Some(Routine::Math("fmod", 2, bits)),
            (_, Some(Intrinsic::Math(own, count))) if own == stem => Some(Routine::Math(own, count, bits)),
            _ => None,
        }
    })
}

/// libgcc's names: an operation, the modes of its operands and its result, and perhaps a digit.
fn runtime(name: &str) -> Option<Routine> {
    let name = name.trim_end_matches(|sign: char| sign.is_ascii_digit());
    let mode = |name: &str| {
        let modes = [("si", 32), ("di", 64), ("ti", 128), ("sf", 32), ("df", 64), ("tf", 128)];
        let (text, bits) = modes.into_iter().find(|mode| name.ends_with(mode.0))?;
        Some((name.len() - 2, (bits, text.ends_with('f'))))
    };
    let (end, last) = mode(name)?;
    let same = |op: Op, float: Op| Some(Routine::Operation(if last.1 { float } else { op }, [last; 3]));
    let shift = |op: Op| Some(Routine::Operation(op, [last, (32, false), last]));
    match &name[..end] {
        "add" => same(Op::Add, Op::FAdd),
        "sub" => same(Op::Sub, Op::FSub),
        "mul" => same(Op::Mul, Op::FMul),
        "div" => same(Op::SDiv, Op::FDiv),
        "udiv" => same(Op::UDiv, Op::UDiv),
        "mod" => same(Op::SRem, Op::FRem),
        "umod" => same(Op::URem, Op::URem),
        "sqrt" => same(Op::FSqrt, Op::FSqrt),
        "ashl" => shift(Op::Shl),
        "lshr" => shift(Op::LShr),
        "ashr" => shift(Op::AShr),
        "eq" | "ne" | "lt" | "le" => Some(Routine::Compare(last.0, 1)),
        "gt" | "ge" => Some(Routine::Compare(last.0, -1)),
        "unord" => Some(Routine::Unordered(last.0)),
        stem => {
            let (end, first) = mode(stem)?;
            let conversions = [
                ("extend", Op::FExt),
                ("trunc", Op::FDemote),
                ("fix", Op::FToS),
                ("fixuns", Op::FToU),
                ("float", Op::SToF),
                ("floatun", Op::UToF),
            ];
            conversions
                .into_iter()
                .find(|own| own.0 == &stem[..end])
                .map(|own| Routine::Operation(own.1, [first, first, last]))
        }
    }
}
