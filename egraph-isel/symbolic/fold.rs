//! The kinds of nodes, and what each computes.

use std::hash::BuildHasher;

use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::ops::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An input, by a number that its maker chooses.
    Variable(u64),
    /// The byte at an address, in memory as so many calls have left it.
    Byte(u32),
    /// Each operand is a node, whose `offset` is its factor. They are in order, and none is a sum.
    Sum,
    /// A product, a division, a bitwise operation, a shift by a variable, or a count of bits.
    Integer(Op),
    /// The bits from this one up.
    Extract(u32),
    /// The lowest piece comes first. Its constant pieces are zeros.
    Concat,
    Sext,
    Select,
    Eq,
    Ult,
    Slt,
    /// Whether a sum, a difference or a product overflows, as signed numbers or not.
    Overflow(Op, bool),
    /// Arithmetic on floats, or a conversion. It yields one quiet NaN.
    Float(Op),
    /// A function of which only this name is known.
    Function(&'static str),
    /// What an instruction yields, by a number that its maker chooses. It has no value.
    Instruction(u64),
    /// Its operand, which is a read that earlier stores may or may not have reached. A solver starts without it.
    Forwarded,
}

pub const fn mask(bits: u32) -> u128 {
    !u128::MAX.unbounded_shl(bits)
}

fn signed((value, bits): (u128, u32)) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// Each operand comes with its width. An input has no value, and a sum's operands are no values.
pub fn fold(kind: Kind, bits: u32, args: &[(u128, u32)]) -> Option<u128> {
    let value = match kind {
        Kind::Variable(_) | Kind::Byte(_) | Kind::Instruction(_) | Kind::Sum => return None,
        Kind::Integer(op) => integer(op, args[0], args[args.len() - 1]),
        Kind::Extract(low) => args[0].0 >> low,
        Kind::Concat => args.iter().rev().fold(0, |high: u128, piece| high.unbounded_shl(piece.1) | piece.0),
        Kind::Sext => signed(args[0]) as u128,
        Kind::Select => args[2 - args[0].0 as usize].0,
        Kind::Eq => (args[0] == args[1]).into(),
        Kind::Ult => (args[0].0 < args[1].0).into(),
        Kind::Slt => (signed(args[0]) < signed(args[1])).into(),
        Kind::Overflow(op, is_signed) => overflows(op, is_signed, args[0], args[1]).into(),
        Kind::Float(op) => float(op, bits, args),
        Kind::Function(name) => {
            let mixed = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((name, args));
            float(Op::SToF, bits, &[(u128::from(mixed >> 44), 32)])
        }
        Kind::Forwarded => args[0].0,
    };
    Some(value & mask(bits))
}

/// Division by zero and long shifts give what SMT-LIB says.
fn integer(op: Op, left: (u128, u32), right: (u128, u32)) -> u128 {
    let ((a, bits), b, count) = (left, right.0, right.0.min(128) as u32);
    match op {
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

fn overflows(op: Op, is_signed: bool, left: (u128, u32), right: (u128, u32)) -> bool {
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

fn float(op: Op, bits: u32, args: &[(u128, u32)]) -> u128 {
    match (op, if matches!(op, Op::SToF | Op::UToF) { bits } else { args[0].1 }) {
        (Op::FSqrt, 32) => quiet(Single::from_bits(f32::from_bits(args[0].0 as u32).sqrt().to_bits().into())),
        (Op::FSqrt, _) => quiet(Double::from_bits(f64::from_bits(args[0].0 as u64).sqrt().to_bits().into())),
        (_, 32) => in_format::<Single>(op, bits, args),
        (_, 64) => in_format::<Double>(op, bits, args),
        _ => in_format::<Quad>(op, bits, args),
    }
}

fn quiet<F: Float>(value: F) -> u128 {
    (if value.is_nan() { F::NAN } else { value }).to_bits()
}

/// `F` is the format of the operands, or else of the result. A float that an integer cannot hold saturates.
fn in_format<F>(op: Op, bits: u32, args: &[(u128, u32)]) -> u128
where
    F: FloatConvert<Single> + FloatConvert<Double> + FloatConvert<Quad>,
{
    let [a, b, c] = [0, 1, 2].map(|index| F::from_bits(args[index.min(args.len() - 1)].0 & mask(F::BITS as u32)));
    let rounded = |mode| a.round_to_integral(mode).value;
    quiet(match op {
        Op::FAdd => (a + b).value,
        Op::FSub => (a - b).value,
        Op::FMul => (a * b).value,
        Op::FDiv => (a / b).value,
        Op::FRem => a.c_fmod(b).value,
        Op::Fma => a.mul_add(b, c).value,
        Op::FMin | Op::FMax if a.is_nan() || b.is_nan() => [a, b][usize::from(a.is_nan())],
        Op::FMin => a.minimum(b),
        Op::FMax => a.maximum(b),
        Op::Floor => rounded(Round::TowardNegative),
        Op::Ceil => rounded(Round::TowardPositive),
        Op::FTrunc => rounded(Round::TowardZero),
        Op::Round => rounded(Round::NearestTiesToAway),
        Op::RoundEven => rounded(Round::NearestTiesToEven),
        Op::SToF => F::from_i128(signed(args[0])).value,
        Op::UToF => F::from_u128(args[0].0).value,
        Op::FToS => return a.to_i128(bits as usize).value as u128,
        Op::FToU => return a.to_u128(bits as usize).value,
        _ if bits == 32 => return quiet::<Single>(a.convert(&mut false).value),
        _ if bits == 64 => return quiet::<Double>(a.convert(&mut false).value),
        _ => return quiet::<Quad>(a.convert(&mut false).value),
    })
}
