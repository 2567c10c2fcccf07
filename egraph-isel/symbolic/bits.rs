//! Fields, extensions, logic, shifts and selects. Masks and shifts by constants become concatenations of fields.

use smallvec::{SmallVec, smallvec};

use super::term::{FALSE, Kind, Term, Terms, mask};
use crate::ops::Op;

/// The lowest comes first.
type Pieces = SmallVec<[Term; 4]>;

/// A mask with more runs of equal bits stays a mask.
const MOST_RUNS: u32 = 5;

impl Terms {
    /// The fields that a term is plainly made of.
    pub(super) fn pieces(&self, term: Term) -> Pieces {
        let Some(node) = self.bare(term.base()) else { return smallvec![term] };
        let mut pieces: Pieces = match node.kind {
            Kind::Concat => node.args[..].into(),
            Kind::Sum => {
                let zeros = node.args.iter().map(|summand| summand.offset.trailing_zeros()).min().unwrap_or(0);
                if zeros == 0 {
                    return smallvec![term];
                }
                let bits = term.bits - zeros;
                let part = |summand: &Term| self.scale(self.trunc(summand.base(), bits), summand.offset >> zeros);
                let upper = node
                    .args
                    .iter()
                    .fold(Term::constant(bits, term.offset >> zeros), |sum, summand| self.add(sum, part(summand)));
                return [Term::constant(zeros, term.offset)].into_iter().chain(self.pieces(upper)).collect();
            }
            _ => return smallvec![term],
        };
        // The constant may only fill in zeros, but for the top piece, from which nothing is carried.
        let (mut rest, last) = (term.offset, pieces.len() - 1);
        for (index, piece) in pieces.iter_mut().enumerate() {
            if piece.node.is_some() && rest & mask(piece.bits) != 0 && index < last {
                return smallvec![term];
            }
            (*piece, rest) = (piece.plus(rest), rest.unbounded_shr(piece.bits));
        }
        pieces
    }

    pub fn trunc(&self, term: Term, bits: u32) -> Term {
        debug_assert!(bits <= term.bits);
        let Some(id) = term.node.filter(|_| bits < term.bits) else { return Term { bits, ..term }.plus(0) };
        let known = self.truncations.borrow().get(&(id, bits)).copied();
        let narrow = known.unwrap_or_else(|| {
            let narrow = self.truncate_node(term.base(), bits);
            self.truncations.borrow_mut().insert((id, bits), narrow);
            narrow
        });
        narrow.plus(term.offset)
    }

    fn truncate_node(&self, term: Term, bits: u32) -> Term {
        let (node, low) = (self.bare(term).expect("it is no constant"), |term: Term| self.trunc(term, bits));
        match (node.kind, &node.args[..]) {
            // A shifted field may now reach the top.
            (Kind::Sum, &[only])
                if only.offset.is_power_of_two() && self.operands(only.base(), Kind::Concat).is_some() =>
            {
                self.concat(&self.field_of(&self.pieces(term), 0, bits))
            }
            (Kind::Sum, summands) => summands.iter().fold(Term::constant(bits, 0), |sum, summand| {
                self.add(sum, self.scale(low(summand.base()), summand.offset))
            }),
            (Kind::Integer(Op::Mul), &[a, b]) => self.mul(low(a), low(b)),
            (Kind::Integer(op @ (Op::And | Op::Or | Op::Xor)), &[a, b]) => self.bitwise(op, low(a), low(b)),
            (Kind::Select, &[condition, a, b]) => self.select(condition, low(a), low(b)),
            (Kind::Sext, &[narrow]) if bits > narrow.bits => self.sext(narrow, bits),
            (Kind::Sext, &[narrow]) => low(narrow),
            (Kind::Extract(from), &[whole]) => self.extract(whole, from, bits),
            (Kind::Concat, pieces) => self.concat(&self.field_of(pieces, 0, bits)),
            _ => self.apply(Kind::Extract(0), bits, &[term]),
        }
    }

    fn field_of(&self, pieces: &[Term], low: u32, bits: u32) -> Pieces {
        let (mut field, mut start) = (Pieces::new(), 0);
        for &piece in pieces {
            let (from, to) = (low.max(start), (low + bits).min(start + piece.bits));
            field.extend((from < to).then(|| self.extract(piece, from - start, to - from)));
            start += piece.bits;
        }
        field
    }

    pub fn extract(&self, term: Term, low: u32, bits: u32) -> Term {
        debug_assert!(bits > 0 && low + bits <= term.bits);
        if low == 0 || term.node.is_none() {
            return self.trunc(Term { offset: term.offset >> low, ..term }, bits);
        }
        let pieces = self.pieces(term);
        if pieces.len() > 1 {
            return self.concat(&self.field_of(&pieces, low, bits));
        }
        match self.bare(term).as_deref().map(|node| (node.kind, &node.args[..])) {
            Some((Kind::Sext, &[narrow])) => {
                let from = low.min(narrow.bits - 1);
                self.sext(self.extract(narrow, from, bits.min(narrow.bits - from)), bits)
            }
            Some((Kind::Extract(from), &[whole])) => self.extract(whole, from + low, bits),
            Some((Kind::Select, &[condition, a, b])) if a.node.and(b.node).is_none() => {
                self.select(condition, self.extract(a, low, bits), self.extract(b, low, bits))
            }
            // What lies above a field does not matter to it.
            _ => match self.trunc(term, low + bits) {
                narrow
                    if narrow == term || self.operands(narrow, Kind::Extract(0)).is_some_and(|own| own[0] == term) =>
                {
                    self.apply(Kind::Extract(low), bits, &[term])
                }
                narrow => self.extract(narrow, low, bits),
            },
        }
    }

    /// The lowest piece comes first.
    pub fn concat(&self, pieces: &[Term]) -> Term {
        let bits = pieces.iter().map(|piece| piece.bits).sum();
        if let [only] = *pieces {
            return only;
        }
        if pieces.iter().all(|piece| piece.node.is_none()) {
            return self.apply(Kind::Concat, bits, pieces);
        }
        let mut joined = Pieces::new();
        for mut piece in pieces.iter().flat_map(|&piece| self.pieces(piece)) {
            while let Some(longer) = self.absorb(&mut joined, piece) {
                piece = longer;
            }
            joined.push(piece);
        }
        let (mut constant, mut low) = (0, 0);
        for piece in &mut joined {
            if piece.node.is_none() {
                constant |= std::mem::take(&mut piece.offset) << low;
            }
            low += piece.bits;
        }
        let whole = match joined[..] {
            [only] => only,
            // A shift to the left is a product, as it is in an address.
            [zeros, ref rest @ ..]
                if zeros.node.is_none()
                    && let Some(shifted) = self.unshifted(rest, bits) =>
            {
                self.scale(shifted, 1 << zeros.bits)
            }
            _ => self.apply(Kind::Concat, bits, &joined),
        };
        whole.plus(constant)
    }

    /// A term of `bits` bits whose low ones are these pieces, if it is no more than their extension or their origin.
    fn unshifted(&self, pieces: &[Term], bits: u32) -> Option<Term> {
        match *pieces {
            [field, zeros] if zeros.node.is_none() => Some(self.zext(field, bits)),
            [only] if self.operands(only, Kind::Sext).is_some() => Some(self.sext(only, bits)),
            [only] => self.operands(only, Kind::Extract(0)).map(|own| own[0]).filter(|whole| whole.bits == bits),
            _ => None,
        }
    }

    /// Takes from the end of `below` what forms one field with `piece`, and returns that field.
    fn absorb(&self, below: &mut Pieces, piece: Term) -> Option<Term> {
        let &last = below.last()?;
        let longer = match self.bare(piece).as_deref().map(|node| (node.kind, node.args.first().copied())) {
            _ if last.node.or(piece.node).is_none() => self.concat(&[last, piece]),
            Some((Kind::Extract(low), Some(whole)))
                if low >= last.bits && self.extract(whole, low - last.bits, last.bits) == last =>
            {
                self.extract(whole, low - last.bits, last.bits + piece.bits)
            }
            Some((Kind::Sext, Some(sign))) if sign.bits == 1 && self.extract(last, last.bits - 1, 1) == sign => {
                self.sext(last, last.bits + piece.bits)
            }
            _ => return None,
        };
        below.pop();
        Some(longer)
    }

    pub fn zext(&self, term: Term, bits: u32) -> Term {
        match term.node {
            Some(_) if bits > term.bits => self.concat(&[term, Term::constant(bits - term.bits, 0)]),
            _ => Term { bits, ..term },
        }
    }

    pub fn sext(&self, term: Term, bits: u32) -> Term {
        if bits == term.bits {
            return term;
        }
        if term.node.is_some() && self.significant_bits(term, false) < term.bits {
            return self.zext(term, bits);
        }
        self.apply(Kind::Sext, bits, &self.operands(term, Kind::Sext).unwrap_or(smallvec![term]))
    }

    /// Truncates or extends.
    pub fn resize(&self, term: Term, bits: u32, is_signed: bool) -> Term {
        match is_signed {
            _ if bits <= term.bits => self.trunc(term, bits),
            true => self.sext(term, bits),
            false => self.zext(term, bits),
        }
    }

    pub fn shift(&self, op: Op, term: Term, count: Term) -> Term {
        let Some(count) = count.value().filter(|_| term.node.is_some()) else {
            return self.apply(Kind::Integer(op), term.bits, &[term, count]);
        };
        let count = count.min((term.bits - u32::from(op == Op::AShr)).into()) as u32;
        match op {
            _ if count == term.bits => term.like(0),
            Op::Shl => self.scale(term, 1 << count),
            _ => self.resize(self.extract(term, count, term.bits - count), term.bits, op == Op::AShr),
        }
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        self.bitwise(Op::And, a, b)
    }

    pub fn or(&self, a: Term, b: Term) -> Term {
        self.bitwise(Op::Or, a, b)
    }

    pub fn xor(&self, a: Term, b: Term) -> Term {
        self.bitwise(Op::Xor, a, b)
    }

    pub fn bitwise(&self, op: Op, a: Term, b: Term) -> Term {
        debug_assert_eq!(a.bits, b.bits);
        // A constant comes second.
        let (a, b, bits) = (a.max(b), a.min(b), a.bits);
        let plain = || self.apply(Kind::Integer(op), bits, &[a, b]);
        if a.node.is_none() {
            return plain();
        }
        if let Some(simple) = self.by_identity(op, a, b) {
            return simple;
        }
        if bits == 1 {
            return match op {
                Op::Xor => self.add(a, b),
                Op::Or => self.and(a.negated(), b.negated()).negated(),
                _ if a == b.negated() => FALSE,
                _ => plain(),
            };
        }
        if let (Some([condition, a, x]), Some([other, b, y])) = (self.as_select(a), self.as_select(b))
            && condition == other
            && let (Some(then), Some(otherwise)) = (self.by_identity(op, a, b), self.by_identity(op, x, y))
        {
            return self.select(condition, then, otherwise);
        }
        if let Some(fields) = self.by_fields(op, a, b) {
            return self.concat(&fields);
        }
        let narrowed = |is_signed| Some((self.narrow_pair(a, b, is_signed)?, is_signed));
        narrowed(false)
            .or_else(|| narrowed(true))
            .map_or_else(plain, |([a, b], is_signed)| self.resize(self.bitwise(op, a, b), bits, is_signed))
    }

    /// The result, where it takes no bitwise node.
    fn by_identity(&self, op: Op, a: Term, b: Term) -> Option<Term> {
        let (a, b) = if a.node.is_none() && (b.node.is_some() || a.offset == 0) { (b, a) } else { (a, b) };
        match (op, b.value().map(|value| (value == 0, value == mask(b.bits)))) {
            (_, Some(_)) if a.node.is_none() => Some(self.apply(Kind::Integer(op), a.bits, &[a, b])),
            (Op::Xor, _) if a == b => Some(a.like(0)),
            (Op::Or | Op::Xor, Some((true, _))) | (Op::And, Some((_, true))) => Some(a),
            (Op::And, Some((true, _))) | (Op::Or, Some((_, true))) => Some(b),
            (Op::Xor, Some((_, true))) => Some(self.not(a)),
            _ => (a == b).then_some(a),
        }
    }

    /// Which bits of a term are plainly constant, and their values.
    fn constant_bits(&self, term: Term) -> (u128, u128) {
        let (mut fixed, mut value, mut low) = (0, 0, 0);
        for piece in self.pieces(term) {
            if piece.node.is_none() {
                (fixed, value) = (fixed | mask(piece.bits) << low, value | piece.offset << low);
            }
            low += piece.bits;
        }
        (fixed, value)
    }

    /// Works field by field, if in each one side is all zeros or all ones.
    fn by_fields(&self, op: Op, a: Term, b: Term) -> Option<Pieces> {
        let [(a_fixed, a_value), (b_fixed, b_value)] = [a, b].map(|side| self.constant_bits(side));
        let is_fixed = a_fixed | b_fixed;
        let edges = |bits: u128| bits ^ bits >> 1;
        let changes = edges(a_value & !b_fixed | b_value & !a_fixed);
        if changes.count_ones() > MOST_RUNS {
            return None;
        }
        let cuts = changes | edges(a_fixed) | edges(b_fixed) | 1 << (a.bits - 1);
        // Changing a few bits of one value is left as it is, since its fields would not come together again.
        if is_fixed != mask(a.bits) || op != Op::And && b.node.is_none() && self.pieces(a).len() == 1 {
            return None;
        }
        let (mut fields, mut low) = (Pieces::new(), 0);
        while low < a.bits {
            let bits = (cuts >> low).trailing_zeros() + 1;
            fields.push(self.by_identity(op, self.extract(a, low, bits), self.extract(b, low, bits))?);
            low += bits;
        }
        Some(fields)
    }

    /// The condition and the sides of a select, or of an extended one.
    pub fn as_select(&self, term: Term) -> Option<[Term; 3]> {
        let through = |is_signed| {
            let narrow = self.trunc(term, self.significant_bits(term, is_signed));
            let [condition, a, b] = match self.operands(narrow, Kind::Select) {
                Some(own) => [own[0], own[1], own[2]],
                None if narrow.bits == 1 && narrow.node.is_some() => {
                    [narrow.base(), narrow.like(narrow.offset ^ 1), narrow.like(narrow.offset)]
                }
                None => return None,
            };
            Some([condition, self.resize(a, term.bits, is_signed), self.resize(b, term.bits, is_signed)])
        };
        through(false).or_else(|| through(true))
    }

    pub fn select(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        debug_assert_eq!((condition.bits, then.bits), (1, otherwise.bits));
        let (condition, a, b) =
            if condition.offset == 1 { (condition.base(), otherwise, then) } else { (condition, then, otherwise) };
        if condition.node.is_none() {
            return b;
        }
        let side = |term: Term, index: usize| {
            self.as_select(term).filter(|own| own[0] == condition).map_or(term, |own| own[index])
        };
        let (a, b) = (side(a, 1), side(b, 2));
        if a == b {
            return b;
        }
        if a.bits == 1 && a.node.and(b.node).is_none() {
            return self.or(self.and(condition, a), self.and(condition.negated(), b));
        }
        let narrowed = |is_signed| {
            let bits = self.significant_bits(a, is_signed).max(self.significant_bits(b, is_signed));
            let narrow = || self.select(condition, self.trunc(a, bits), self.trunc(b, bits));
            (bits < a.bits).then(|| self.resize(narrow(), a.bits, is_signed))
        };
        narrowed(false)
            .or_else(|| narrowed(true))
            .unwrap_or_else(|| self.apply(Kind::Select, a.bits, &[condition, a, b]))
    }
}
