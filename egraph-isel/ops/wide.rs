//! Arithmetic at any width up to 128 bits. Each operand comes with its width.

use std::cmp::Ordering;

use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::op::{Op, Shape};

/// An operation that takes or yields a pair.
pub fn evaluate(op: Op, bits: u32, args: &[(u128, u32)]) -> Option<u128> {
    let (a, b) = (args[0], args[args.len().min(2) - 1]);
    let value = match (op.shape(), op) {
        (_, Op::BuildPair) => b.0 << 64 | a.0,
        (_, Op::LowPart) => a.0,
        (_, Op::HighPart) => a.0 >> 64,
        (_, Op::Select) => args[2 - a.0 as usize].0,
        (_, Op::Ult) => (a.0 < b.0).into(),
        (_, Op::Ule) => (a.0 <= b.0).into(),
        (_, Op::Slt) => (signed(a) < signed(b)).into(),
        (_, Op::Sle) => (signed(a) <= signed(b)).into(),
        (Shape::Int(_), _) => integer(op, a, b),
        (Shape::FloatCompare, _) => float_order(op, Quad::from_bits(a.0).partial_cmp(&Quad::from_bits(b.0))).into(),
        _ => float(op, bits, args),
    };
    Some(value & mask(bits))
}

/// Whether a comparison holds for floats that are in this order.
pub fn float_order(op: Op, order: Option<Ordering>) -> bool {
    let Some(order) = order else { return matches!(op, Op::FUno | Op::FUeq | Op::FUne | Op::FUlt | Op::FUle) };
    match op {
        Op::FOeq | Op::FUeq => order.is_eq(),
        Op::FOne | Op::FUne => order.is_ne(),
        Op::FOlt | Op::FUlt => order.is_lt(),
        Op::FOle | Op::FUle => order.is_le(),
        _ => op == Op::FOrd,
    }
}

pub fn from_half(bits: u64) -> u64 {
    quiet::<Single>(Half::from_bits(bits.into()).convert(&mut false).value) as u64
}

pub const fn mask(bits: u32) -> u128 {
    !u128::MAX.unbounded_shl(bits)
}

pub fn signed((value, bits): (u128, u32)) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// Division by zero and long shifts give what SMT-LIB says.
pub fn integer(op: Op, left: (u128, u32), right: (u128, u32)) -> u128 {
    let ((a, bits), b, count) = (left, right.0, right.0.min(128) as u32);
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b).unwrap_or(u128::MAX),
        Op::URem => a.checked_rem(b).unwrap_or(a),
        Op::SDiv if b == 0 => (if signed(left) < 0 { 1 } else { -1i128 }) as u128,
        Op::SDiv => signed(left).wrapping_div(signed(right)) as u128,
        Op::SRem if b == 0 => a,
        Op::SRem => signed(left).wrapping_rem(signed(right)) as u128,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.unbounded_shl(count),
        Op::LShr => a.unbounded_shr(count),
        Op::AShr => signed(left).unbounded_shr(count) as u128,
        Op::Clz => (a.leading_zeros() - (128 - bits)).into(),
        Op::Ctz => a.trailing_zeros().min(bits).into(),
        Op::Popcount => a.count_ones().into(),
        _ => unreachable!("`{}` is made of other operations", op.name()),
    }
}

pub fn overflows(op: Op, is_signed: bool, left: (u128, u32), right: (u128, u32)) -> bool {
    let (a, b, bits) = (signed(left), signed(right), left.1);
    let (exact, exact_signed) = match op {
        Op::Add => (left.0.checked_add(right.0), a.checked_add(b)),
        Op::Sub => (left.0.checked_sub(right.0), a.checked_sub(b)),
        _ => (left.0.checked_mul(right.0), a.checked_mul(b)),
    };
    if is_signed {
        exact_signed.is_none_or(|exact| signed((exact as u128, bits)) != exact)
    } else {
        exact.is_none_or(|exact| exact > mask(bits))
    }
}

pub fn float(op: Op, bits: u32, args: &[(u128, u32)]) -> u128 {
    match (op, if matches!(op, Op::SToF | Op::UToF) { bits } else { args[0].1 }) {
        (Op::FSqrt, 32) => quiet(Single::from_bits(f32::from_bits(args[0].0 as u32).sqrt().to_bits().into())),
        (Op::FSqrt, 128) => quiet(quad_root(Quad::from_bits(args[0].0))),
        (Op::FSqrt, _) => quiet(Double::from_bits(f64::from_bits(args[0].0 as u64).sqrt().to_bits().into())),
        (_, 32) => in_format::<Single>(op, bits, args),
        (_, 64) => in_format::<Double>(op, bits, args),
        _ => in_format::<Quad>(op, bits, args),
    }
}

/// The integer root has spare bits, the last of which says whether it is inexact, so it is rounded only once.
fn quad_root(value: Quad) -> Quad {
    if value.is_negative() || !value.is_finite_non_zero() {
        return if value.is_negative() && !value.is_zero() { Quad::NAN } else { value };
    }
    let half = value.ilogb() >> 1;
    let square = BigUint::from(value.scalbn(112 - 2 * half).to_u128(128).value) << 128;
    let root = BigUint::sqrt(&square);
    let odd = u128::try_from(&root).expect("it has 121 bits") | u128::from(&root * &root != square);
    Quad::from_u128(odd).value.scalbn(half - 120)
}

fn quiet<F: Float>(value: F) -> u128 {
    (if value.is_nan() { F::NAN } else { value }).to_bits()
}

/// `F` is the format of the operands, or else of the result. A float that an integer cannot hold saturates.
fn in_format<F>(op: Op, bits: u32, args: &[(u128, u32)]) -> u128
where
    F: FloatConvert<Half> + FloatConvert<BFloat> + FloatConvert<Single> + FloatConvert<Double> + FloatConvert<Quad>,
{
    let [a, b, c] = [0, 1, 2].map(|index| F::from_bits(args[index.min(args.len() - 1)].0 & mask(F::BITS as u32)));
    let rounded = |mode| a.round_to_integral(mode).value;
    quiet(match op {
        Op::FAdd | Op::FAddContract => (a + b).value,
        Op::FSub | Op::FSubContract => (a - b).value,
        Op::FMul | Op::FMulContract => (a * b).value,
        Op::FMulAdd => ((a * b).value + c).value,
        Op::FDiv => (a / b).value,
        Op::FRem => a.c_fmod(b).value,
        Op::Fma => a.mul_add(b, c).value,
        Op::FMin | Op::FMax | Op::FMinimumNum | Op::FMaximumNum if a.is_nan() || b.is_nan() => {
            [a, b][usize::from(a.is_nan())]
        }
        Op::FMin | Op::FMinimum | Op::FMinimumNum => a.minimum(b),
        Op::FMax | Op::FMaximum | Op::FMaximumNum => a.maximum(b),
        Op::CopySign => return a.copy_sign(b).to_bits(),
        Op::ToHalf => return quiet::<Half>(a.convert(&mut false).value),
        Op::ToBFloat => return quiet::<BFloat>(a.convert(&mut false).value),
        Op::Floor => rounded(Round::TowardNegative),
        Op::Ceil => rounded(Round::TowardPositive),
        Op::FTrunc => rounded(Round::TowardZero),
        Op::Round => rounded(Round::NearestTiesToAway),
        Op::RoundEven => rounded(Round::NearestTiesToEven),
        Op::SToF => F::from_i128(signed(args[0])).value,
        Op::UToF => F::from_u128(args[0].0).value,
        Op::FToS | Op::FToSSat => return a.to_i128(bits as usize).value as u128,
        Op::FToU | Op::FToUSat => return a.to_u128(bits as usize).value,
        _ if bits == 32 => return quiet::<Single>(a.convert(&mut false).value),
        _ if bits == 64 => return quiet::<Double>(a.convert(&mut false).value),
        _ => return quiet::<Quad>(a.convert(&mut false).value),
    })
}
