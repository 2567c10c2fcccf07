//! What is known about the bits of a value, and how operations carry it from operands to results.
//!
//! Invariant: a fact holds for every result that an operation might give. A partial operation therefore has none
//! unless its operands' facts show that its result is specified.

use super::evaluate::{evaluate, is_specified};
use super::op::{Op, Shape};
use super::ty::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The bits known to be 0, and those known to be 1. Neither has bits beyond the type.
    pub zeros: u64,
    pub ones: u64,
    /// How many of the top bits are known to be equal; at least 1.
    pub sign_bits: u8,
    pub ty: Ty,
}

impl Facts {
    pub fn unknown(ty: Ty) -> Self {
        Self { zeros: 0, ones: 0, sign_bits: 1, ty }
    }

    pub fn exactly(ty: Ty, bits: u64) -> Self {
        if ty.is_pair() {
            return Self::unknown(ty);
        }
        let known = Self { zeros: !bits & ty.mask(), ones: bits & ty.mask(), sign_bits: 1, ty };
        Self { sign_bits: known.leading(known.zeros).max(known.leading(known.ones)) as u8, ..known }
    }

    /// Lets the known bits and the sign bits improve one another.
    pub fn new(ty: Ty, zeros: u64, ones: u64, sign_bits: u32) -> Self {
        if ty.is_pair() {
            return Self::unknown(ty);
        }
        if (zeros | ones) & ty.sign_bit() == 0 && sign_bits <= 1 {
            return Self { zeros: zeros & ty.mask(), ones: ones & ty.mask(), sign_bits: 1, ty };
        }
        let mut facts = Self { zeros: zeros & ty.mask(), ones: ones & ty.mask(), sign_bits: 1, ty };
        let sign_bits = sign_bits.max(facts.leading(zeros)).max(facts.leading(ones)).clamp(1, ty.bits());
        let top = top_bits(ty, sign_bits);
        for known in [&mut facts.zeros, &mut facts.ones] {
            *known |= if *known & top != 0 { top } else { 0 };
        }
        facts.sign_bits = sign_bits.max(facts.leading(facts.zeros)).max(facts.leading(facts.ones)) as u8;
        facts
    }

    pub fn constant(&self) -> Option<u64> {
        (self.zeros | self.ones == self.ty.mask()).then_some(self.ones)
    }

    /// Two descriptions of one value.
    pub fn both(self, other: Self) -> Self {
        Self::new(self.ty, self.zeros | other.zeros, self.ones | other.ones, self.sign_bits.max(other.sign_bits).into())
    }

    /// A value that is one of two.
    pub fn either(self, other: Self) -> Self {
        Self::new(self.ty, self.zeros & other.zeros, self.ones & other.ones, self.sign_bits.min(other.sign_bits).into())
    }

    /// The facts about the result of `op`, whose type is `ty`.
    pub fn of(op: Op, ty: Ty, args: &[Facts]) -> Self {
        let unknown = Self::unknown(ty);
        // Where a space lies is only modelled, so nothing may be folded by it.
        let is_known = !op.has_site() && !matches!(op, Op::InSpace | Op::ToSpace);
        let is_known = is_known && !ty.is_pair() && args.first().is_some_and(|first| !first.ty.is_pair());
        let (Some(&a), true) = (args.first(), is_known) else { return unknown };
        match op {
            Op::Splat | Op::LowHalf | Op::HighHalf | Op::Lane => return Self { ty, ..a },
            Op::Halves => return Self { ty, ..a.either(args[1]) },
            Op::Either => return a.both(args[1]),
            Op::Regroup => return regrouped(ty, a),
            _ => {}
        }
        if args.iter().all(|arg| arg.constant().is_some()) {
            let values = [0, 1, 2].map(|index| args.get(index).map_or(0, |arg| arg.ones));
            let result = if is_specified(op, ty, a.ty, &values) { evaluate(op, ty, a.ty, &values) } else { None };
            return result.map_or(unknown, |bits| Self::exactly(ty, bits));
        }
        match op.shape() {
            Shape::Int(_) => integer(op, a, args[args.len().min(2) - 1]),
            Shape::IntCompare => compare(op, a, args[1]).map_or(unknown, |holds| Self::exactly(ty, holds.into())),
            Shape::Select => a.constant().map_or(args[1].either(args[2]), |holds| args[2 - holds as usize]),
            Shape::Order => Self::new(ty, 0, 0, 31),
            Shape::Convert => convert(op, ty, a),
            Shape::Pair => {
                Self::new(ty, args[1].zeros << 32 | a.zeros, args[1].ones << 32 | a.ones, args[1].sign_bits.into())
            }
            _ => unknown,
        }
    }

    fn leading(&self, known: u64) -> u32 {
        (known << (64 - self.ty.bits())).leading_ones()
    }

    fn max(&self) -> u64 {
        !self.zeros & self.ty.mask()
    }

    fn signed_range(&self) -> (i64, i64) {
        let (ty, sign) = (self.ty, self.ty.sign_bit());
        let limit = ty.signed(sign) >> (self.sign_bits - 1);
        let (least, most) = (self.ones | sign & !self.zeros, self.max() & !(sign & !self.ones));
        (ty.signed(least).max(limit), ty.signed(most).min(!limit))
    }

    fn is_nonnegative(&self) -> bool {
        self.zeros & self.ty.sign_bit() != 0
    }

    fn not(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros, ..self }
    }
}

/// A bit of a lane is known if it is in every lane that may lie there.
fn regrouped(ty: Ty, a: Facts) -> Facts {
    let everywhere = |known: u64| {
        let word = known * (u64::MAX / a.ty.mask());
        (0..64).step_by(ty.bits() as usize).fold(u64::MAX, |all, start| all & word >> start)
    };
    Facts::new(ty, everywhere(a.zeros), everywhere(a.ones), 1)
}

fn top_bits(ty: Ty, count: u32) -> u64 {
    ty.mask() & !ty.mask().unbounded_shr(count)
}

fn at_most(ty: Ty, bound: u64) -> Facts {
    Facts::new(ty, !u64::MAX.unbounded_shr(bound.leading_zeros()), 0, 1)
}

/// A bit of a sum is known where both operands' bits are, and the carry is the same in the least and the greatest sum.
fn sum(a: Facts, b: Facts, carry: u64) -> Facts {
    let greatest = a.max().wrapping_add(b.max()).wrapping_add(carry);
    let least = a.ones.wrapping_add(b.ones).wrapping_add(carry);
    let known = (a.zeros | a.ones) & (b.zeros | b.ones) & !(greatest ^ least);
    Facts::new(a.ty, !least & known, least & known, u32::from(a.sign_bits.min(b.sign_bits)) - 1)
}

fn shift(op: Op, a: Facts, count: u32) -> Facts {
    let (ty, sign_bits) = (a.ty, u32::from(a.sign_bits));
    let arithmetic = |bits| (ty.signed(bits) >> count) as u64;
    match op {
        Op::Shl => Facts::new(ty, !(!a.zeros << count), a.ones << count, sign_bits.saturating_sub(count)),
        Op::LShr => Facts::new(ty, !(a.max() >> count), a.ones >> count, if count == 0 { sign_bits } else { 1 }),
        _ => Facts::new(ty, arithmetic(a.zeros), arithmetic(a.ones), sign_bits + count),
    }
}

fn integer(op: Op, a: Facts, b: Facts) -> Facts {
    let (ty, width) = (a.ty, a.ty.bits());
    let sign_bits = u32::from(a.sign_bits.min(b.sign_bits));
    let positive_divisor = b.ones != 0 && b.is_nonnegative();
    match op {
        Op::Add => sum(a, b, 0),
        Op::Sub => sum(a, b.not(), 1),
        Op::Mul => {
            let low = !u64::MAX.unbounded_shl(a.zeros.trailing_ones() + b.zeros.trailing_ones());
            let bounded = at_most(ty, a.max().saturating_mul(b.max()));
            let sign_bits = u32::from(a.sign_bits + b.sign_bits).saturating_sub(width + 1);
            Facts::new(ty, low | bounded.zeros, 0, sign_bits)
        }
        Op::And => Facts::new(ty, a.zeros | b.zeros, a.ones & b.ones, sign_bits),
        Op::OrDisjoint if a.max() & b.max() != 0 => Facts::unknown(ty),
        Op::Or | Op::OrDisjoint => Facts::new(ty, a.zeros & b.zeros, a.ones | b.ones, sign_bits),
        Op::Xor => Facts::new(ty, a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros, sign_bits),
        Op::Shl | Op::LShr | Op::AShr if b.max() < width.into() => {
            let counts = (b.ones..=b.max()).filter(|count| count & b.zeros == 0 && count & b.ones == b.ones);
            counts.map(|count| shift(op, a, count as u32)).reduce(Facts::either).unwrap_or(Facts::unknown(ty))
        }
        Op::UDiv if b.ones != 0 => at_most(ty, a.max() / b.ones),
        Op::URem if b.ones != 0 => at_most(ty, a.max().min(b.max() - 1)),
        Op::SDiv if positive_divisor && a.is_nonnegative() => integer(Op::UDiv, a, b),
        Op::SRem if positive_divisor && a.is_nonnegative() => integer(Op::URem, a, b),
        Op::SDiv if positive_divisor => Facts::new(ty, 0, 0, a.sign_bits.into()),
        Op::SRem if positive_divisor => Facts::new(ty, 0, 0, a.sign_bits.max(b.sign_bits).into()),
        Op::Clz | Op::Ctz | Op::Popcount => at_most(ty, width.into()),
        Op::Bswap | Op::Bitreverse => {
            let [zeros, ones] = [a.zeros, a.ones].map(|bits| evaluate(op, ty, ty, &[bits]).unwrap_or(0));
            Facts::new(ty, zeros, ones, 1)
        }
        Op::UMin => a.either(b).both(at_most(ty, a.max().min(b.max()))),
        Op::SMax if a.is_nonnegative() || b.is_nonnegative() => a.either(b).both(at_most(ty, ty.sign_bit() - 1)),
        Op::UMax | Op::SMin | Op::SMax => a.either(b),
        Op::IsClass => at_most(ty, 1),
        Op::USubSat => at_most(ty, a.max()),
        _ => Facts::unknown(ty),
    }
}

fn compare(op: Op, a: Facts, b: Facts) -> Option<bool> {
    let decide = |always: bool, never: bool| (always || never).then_some(always);
    let differ = a.zeros & b.ones | a.ones & b.zeros != 0;
    let ((a_least, a_most), (b_least, b_most)) = (a.signed_range(), b.signed_range());
    match op {
        Op::Eq => decide(false, differ),
        Op::Ne => decide(differ, false),
        Op::Ult => decide(a.max() < b.ones, a.ones >= b.max()),
        Op::Ule => decide(a.max() <= b.ones, a.ones > b.max()),
        Op::Slt => decide(a_most < b_least, a_least >= b_most),
        _ => decide(a_most <= b_least, a_least > b_most),
    }
}

fn convert(op: Op, ty: Ty, a: Facts) -> Facts {
    let sign_bits = (u32::from(a.sign_bits) + ty.bits()).saturating_sub(a.ty.bits());
    match op {
        Op::ZextNonneg if !a.is_nonnegative() => Facts::unknown(ty),
        Op::Zext | Op::ZextNonneg => Facts::new(ty, !a.max(), a.ones, 1),
        Op::HighPart => Facts::new(ty, a.zeros >> 32, a.ones >> 32, a.sign_bits.into()),
        Op::Sext | Op::Trunc | Op::LowPart => {
            Facts::new(ty, a.ty.signed(a.zeros) as u64, a.ty.signed(a.ones) as u64, sign_bits)
        }
        _ => Facts::unknown(ty),
    }
}
