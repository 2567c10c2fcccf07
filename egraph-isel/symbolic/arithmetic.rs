//! Sums, products and comparisons, in a form in which a value and its lowering mostly become one term.

use smallvec::{SmallVec, smallvec};

use super::term::{FALSE, Kind, TRUE, Term, Terms, mask};
use crate::ops::Op;

/// Each is a node whose `offset` is its factor.
type Summands = SmallVec<[Term; 4]>;

/// A longer sum is kept as one summand, so that a chain of additions takes linear space.
const LONGEST_SUM: usize = 12;

impl Terms {
    pub(super) fn summands(&self, term: Term) -> Summands {
        match self.operands(term.base(), Kind::Sum) {
            _ if term.node.is_none() => Summands::new(),
            Some(summands) if summands.len() <= LONGEST_SUM => summands[..].into(),
            _ => smallvec![Term { offset: 1, ..term }],
        }
    }

    fn sum(&self, mut summands: Summands, constant: Term) -> Term {
        summands.sort_unstable_by_key(|summand| summand.node);
        summands.dedup_by(|later, kept| {
            *kept = kept.plus(if later.node == kept.node { later.offset } else { 0 });
            later.node == kept.node
        });
        summands.retain(|summand| summand.offset != 0);
        match summands[..] {
            [] => constant,
            [only] if only.offset == 1 => only.base().plus(constant.offset),
            _ => self.apply(Kind::Sum, constant.bits, &summands).plus(constant.offset),
        }
    }

    pub fn add(&self, a: Term, b: Term) -> Term {
        debug_assert_eq!(a.bits, b.bits);
        match (a.value(), b.value()) {
            (_, Some(amount)) => a.plus(amount),
            (Some(amount), _) => b.plus(amount),
            _ => self
                .sum(self.summands(a).into_iter().chain(self.summands(b)).collect(), a.like(a.offset).plus(b.offset)),
        }
    }

    pub fn scale(&self, term: Term, factor: u128) -> Term {
        let times = |value: u128| value.wrapping_mul(factor) & mask(term.bits);
        let scaled = self.summands(term).into_iter().map(|summand| Term { offset: times(summand.offset), ..summand });
        self.sum(scaled.collect(), term.like(times(term.offset)))
    }

    pub fn sub(&self, a: Term, b: Term) -> Term {
        self.add(a, self.scale(b, u128::MAX))
    }

    pub fn not(&self, term: Term) -> Term {
        self.scale(term, u128::MAX).minus(1)
    }

    pub fn mul(&self, a: Term, b: Term) -> Term {
        match (a.value(), b.value()) {
            (_, Some(factor)) => self.scale(a, factor),
            (Some(factor), _) => self.scale(b, factor),
            _ if a.bits == 1 => self.and(a, b),
            _ => self.apply(Kind::Integer(Op::Mul), a.bits, &[a.min(b), a.max(b)]),
        }
    }

    /// A quotient or a remainder.
    pub fn divide(&self, op: Op, a: Term, b: Term) -> Term {
        match (op, b.value().filter(|divisor| divisor.is_power_of_two()), self.narrow_pair(a, b, false)) {
            (Op::UDiv, Some(divisor), _) => self.shift(Op::LShr, a, a.like(divisor.ilog2().into())),
            (Op::URem, Some(_), _) => self.and(a, b.minus(1)),
            // The narrow quotient differs only for a divisor of zero.
            (_, _, Some([x, y])) if op == Op::URem || op == Op::UDiv && y.value().is_some_and(|y| y != 0) => {
                self.zext(self.divide(op, x, y), a.bits)
            }
            _ => self.apply(Kind::Integer(op), a.bits, &[a, b]),
        }
    }

    /// The fewest low bits of which a term is plainly the extension.
    pub fn significant_bits(&self, term: Term, is_signed: bool) -> u32 {
        let top = self.pieces(term).pop().and_then(|top| Some((top.value()?, top.bits)));
        match (top, is_signed) {
            (Some((value, bits)), false) => (term.bits - bits + 128 - value.leading_zeros()).max(1),
            (Some((value, bits)), true) => {
                let magnitude = if value >> (bits - 1) == 0 { value } else { !value & mask(bits) };
                term.bits - bits + 129 - magnitude.leading_zeros()
            }
            (None, true) => self.operands(term, Kind::Sext).map_or(term.bits, |narrow| narrow[0].bits),
            (None, false) => term.bits,
        }
    }

    /// Two terms without the upper bits that both only extend into.
    pub(super) fn narrow_pair(&self, a: Term, b: Term, is_signed: bool) -> Option<[Term; 2]> {
        a.node.or(b.node)?;
        let bits = self.significant_bits(a, is_signed).max(self.significant_bits(b, is_signed));
        (bits < a.bits).then(|| [a, b].map(|term| self.trunc(term, bits)))
    }

    pub fn eq(&self, a: Term, b: Term) -> Term {
        debug_assert_eq!(a.bits, b.bits);
        if a.node == b.node {
            return Term::truth(a == b);
        }
        let difference = self.sub(a, b);
        if a.bits == 1 {
            return difference.negated();
        }
        let (base, wanted) = (difference.base(), a.like(difference.offset.wrapping_neg()));
        let bare = |summand: Term| summand.base();
        let sides = match self.summands(base)[..] {
            [only] if only.offset == 1 => return self.equals_constant(base, wanted.offset),
            [one, other] if wanted.offset == 0 && one.offset == 1 && other.offset == mask(a.bits) => {
                [bare(one), bare(other)]
            }
            [first, ..] if first.offset > first.offset.wrapping_neg() & mask(a.bits) => {
                return self.eq(self.scale(difference, u128::MAX), a.like(0));
            }
            [_] => return self.equals_constant(base, wanted.offset),
            _ => [a, b],
        };
        match [false, true].into_iter().find_map(|is_signed| self.narrow_pair(sides[0], sides[1], is_signed)) {
            Some([a, b]) => self.eq(a, b),
            None => self.apply(Kind::Eq, 1, &[base, wanted]),
        }
    }

    fn equals_constant(&self, base: Term, wanted: u128) -> Term {
        let (pieces, constant) = (self.pieces(base), base.like(wanted));
        let node = self.bare(base).expect("it is no constant");
        match (node.kind, &node.args[..]) {
            _ if pieces.len() > 1 && pieces.iter().filter(|piece| piece.node.is_some()).count() == 1 => {
                let mut low = 0;
                pieces.into_iter().fold(TRUE, |all, piece| {
                    low += piece.bits;
                    self.and(all, self.eq(piece, piece.like(wanted >> (low - piece.bits))))
                })
            }
            (Kind::Sext, &[narrow]) if self.sext(narrow.like(wanted), base.bits) != constant => FALSE,
            (Kind::Sext, &[narrow]) => self.eq(narrow, narrow.like(wanted)),
            (Kind::Integer(Op::Xor), &[a, b]) if wanted == 0 || b.node.is_none() => self.eq(a, self.xor(b, constant)),
            (Kind::Select, &[condition, a, b]) if a.node.or(b.node).is_none() => {
                self.select(condition, Term::truth(a == constant), Term::truth(b == constant))
            }
            _ => self.apply(Kind::Eq, 1, &[base, constant]),
        }
    }

    pub fn ne(&self, a: Term, b: Term) -> Term {
        self.eq(a, b).negated()
    }

    pub fn less(&self, is_signed: bool, a: Term, b: Term) -> Term {
        debug_assert_eq!(a.bits, b.bits);
        let (kind, least) = if is_signed { (Kind::Slt, 1 << (a.bits - 1)) } else { (Kind::Ult, 0) };
        let (least, most) = (a.like(least), a.like(least).minus(1));
        match (a.node, b.node) {
            (None, None) => return self.apply(kind, 1, &[a, b]),
            _ if a == b || b == least || a == most => return FALSE,
            // The constant goes on the right.
            (None, _) => return self.less(is_signed, b, a.plus(1)).negated(),
            _ if b == least.plus(1) => return self.eq(a, least),
            _ if b == most => return self.ne(a, most),
            _ if is_signed && b == a.like(0) => return self.extract(a, a.bits - 1, 1),
            (_, None) if !is_signed && b.offset > mask(self.significant_bits(a, false)) => return TRUE,
            _ => {}
        }
        if let Some([a, b]) = self.narrow_pair(a, b, false) {
            return self.less(false, a, b);
        }
        // Extending the sign keeps both orders.
        match self.narrow_pair(a, b, true) {
            Some([a, b]) => self.less(is_signed, a, b),
            None => self.apply(kind, 1, &[a, b]),
        }
    }

    pub fn overflows(&self, op: Op, is_signed: bool, a: Term, b: Term) -> Term {
        match op {
            Op::Add if !is_signed => self.less(false, self.add(a, b), a),
            Op::Sub if !is_signed => self.less(false, a, b),
            _ => self.apply(Kind::Overflow(op, is_signed), 1, &[a, b]),
        }
    }
}
