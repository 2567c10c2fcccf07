//! Arithmetic on integers of any width, in terms of the machine's widths.

use super::{Parts, Translator, one};
use crate::diagnostic::Result;
use crate::ir::Signedness::{self, Signed, Unsigned};
use crate::ir::{BinaryOp, Flags, IntPredicate};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

/// An integer of the source. The bits of its last limb beyond `bits` are unspecified.
#[derive(Clone)]
pub struct Int {
    pub bits: u32,
    pub limbs: Parts,
}

impl Int {
    /// Whether it fills one machine value exactly.
    pub fn is_native(&self) -> bool {
        self.bits == Ty::holding(self.bits).bits()
    }

    /// The width at which it is computed: whole limbs, and at least a byte.
    pub fn full_bits(&self) -> u32 {
        Ty::holding(self.bits.max(8)).bits() * self.limbs.len() as u32
    }

    pub fn top(&self) -> Value {
        self.limbs[self.limbs.len() - 1]
    }
}

pub fn extension_op(sign: Signedness) -> Op {
    if sign == Signed { Op::Sext } else { Op::Zext }
}

impl Translator<'_> {
    pub fn int(&self, value: Value) -> Int {
        Int { bits: self.b.ty(value).bits(), limbs: one(value) }
    }

    pub fn int_constant(&mut self, bits: u32, value: i64) -> Int {
        let limb = |index| (if index == 0 { value } else { value >> 63 }) as u64;
        Int {
            bits,
            limbs: (0..bits.div_ceil(64)).map(|index| self.b.constant(Ty::holding(bits), limb(index))).collect(),
        }
    }

    pub fn resize(&mut self, int: &Int, bits: u32, sign: Signedness) -> Int {
        let (ty, count) = (Ty::holding(bits), bits.div_ceil(64) as usize);
        let mut limbs = int.limbs.clone();
        limbs.truncate(count);
        let last = limbs.len() - 1;
        let spare = u64::from(self.b.ty(int.top()).bits() * int.limbs.len() as u32 - int.bits);
        if bits > int.bits && spare > 0 {
            limbs[last] = if sign == Signed {
                let raised = self.b.with(Op::Shl, int.top(), spare);
                self.b.with(Op::AShr, raised, spare)
            } else {
                self.b.with(Op::And, int.top(), self.b.ty(int.top()).mask() >> spare)
            };
        }
        limbs[last] = self.b.resize(extension_op(sign), limbs[last], ty);
        if count > limbs.len() {
            let fill = if sign == Signed { self.b.with(Op::AShr, limbs[last], 63) } else { self.b.constant(ty, 0) };
            limbs.resize(count, fill);
        }
        Int { bits, limbs }
    }

    /// Extends to [`Int::full_bits`].
    pub fn fill(&mut self, int: &Int, sign: Signedness) -> Int {
        self.resize(int, int.full_bits(), sign)
    }

    pub fn narrow(&mut self, int: &Int, bits: u32) -> Int {
        self.resize(int, bits, Unsigned)
    }

    pub fn arithmetic(&mut self, op: BinaryOp, flags: Flags, left: &Int, right: &Int) -> Result<Int> {
        use BinaryOp::*;
        let (exact, bits) = (flags.contains(Flags::EXACT), left.bits);
        let native = match op {
            Add => Op::Add,
            Sub => Op::Sub,
            Mul => Op::Mul,
            And => Op::And,
            Or if flags.contains(Flags::DISJOINT) && left.is_native() && bits > 1 => Op::OrDisjoint,
            Or => Op::Or,
            Xor => Op::Xor,
            UDiv if exact => Op::UDivExact,
            SDiv if exact => Op::SDivExact,
            UDiv => Op::UDiv,
            SDiv => Op::SDiv,
            URem => Op::URem,
            SRem => Op::SRem,
            Shl => Op::Shl,
            LShr => Op::LShr,
            AShr => Op::AShr,
        };
        // A verifier lets a packet's end be subtracted from, but not moved.
        if op == Sub && self.habits.verified && left.is_native() && bits >= 32 {
            let (base, offset) = self.b.function.displaced(left.top());
            let difference = self.b.binary(Op::Sub, base, right.top());
            return Ok(Int { bits, limbs: one(self.b.with(Op::Add, difference, offset as u64)) });
        }
        if matches!(native, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) && bits == 64 {
            return Ok(Int { bits, limbs: one(self.divide(native, left.top(), right.top())) });
        }
        if matches!(op, And | Or | Xor) || bits == left.full_bits() && bits <= 64 {
            let limbs = left.limbs.iter().zip(&right.limbs).map(|(&left, &right)| self.b.binary(native, left, right));
            return Ok(Int { bits, limbs: limbs.collect() });
        }
        // The low bits of a sum, a product or a left shift depend on no higher bits of the operands.
        let [left, right] = [(left, matches!(op, Add | Sub | Mul | Shl)), (right, matches!(op, Add | Sub | Mul))].map(
            |(int, low_bits_suffice)| match op {
                _ if low_bits_suffice && bits > 1 => Int { bits: int.full_bits(), limbs: int.limbs.clone() },
                SDiv | SRem => self.fill(int, Signed),
                AShr if std::ptr::eq(int, left) => self.fill(int, Signed),
                _ => self.fill(int, Unsigned),
            },
        );
        let full = match op {
            _ if bits <= 64 => {
                let result = self.b.binary(native, left.top(), right.top());
                self.int(result)
            }
            Add | Sub => self.wide_sum(native, &left, &right),
            Mul => super::wide::check_product_width(bits).map(|()| self.wide_product(&left, &right))?,
            Shl | LShr | AShr => self.wide_shift(op, &left, right.limbs[0]),
            _ => self.wide_division(op, &left, &right)?,
        };
        Ok(self.narrow(&full, bits))
    }

    /// [`Self::arithmetic`] without flags.
    pub fn apply(&mut self, op: BinaryOp, left: &Int, right: &Int) -> Result<Int> {
        self.arithmetic(op, Flags::empty(), left, right)
    }

    pub fn apply_with(&mut self, op: BinaryOp, left: &Int, right: i64) -> Result<Int> {
        let right = self.int_constant(left.bits, right);
        self.apply(op, left, &right)
    }

    /// Negates `int` if `negative` holds.
    pub fn negate_if(&mut self, negative: Value, int: &Int) -> Result<Int> {
        let mask = self.resize(&self.int(negative), int.bits, Signed);
        let flipped = self.apply(BinaryOp::Xor, int, &mask)?;
        self.apply(BinaryOp::Sub, &flipped, &mask)
    }

    /// Shifts by a constant below the width.
    pub fn shift_by(&mut self, op: BinaryOp, int: &Int, count: u32) -> Int {
        if count == 0 {
            return int.clone();
        }
        let source = if op == BinaryOp::Shl { int.clone() } else { self.fill(int, shift_sign(op)) };
        let (whole, within) = ((count / 64) as isize, u64::from(count % 64));
        let beyond = self.shifted_in(op, source.top());
        let limb = |index: isize| usize::try_from(index).ok().and_then(|index| source.limbs.get(index)).copied();
        let limbs = (0..source.limbs.len() as isize).map(|index| match op {
            BinaryOp::Shl => match (limb(index - whole), limb(index - whole - 1)) {
                (Some(high), Some(low)) if within > 0 => self.funnel(Op::Fshl, high, low, within),
                (high, _) => self.b.with(Op::Shl, high.unwrap_or(beyond), within),
            },
            _ => match (limb(index + whole + 1), limb(index + whole)) {
                (Some(high), Some(low)) if within > 0 => self.funnel(Op::Fshr, high, low, within),
                (_, Some(low)) => self.b.with(if op == BinaryOp::AShr { Op::AShr } else { Op::LShr }, low, within),
                (_, None) => beyond,
            },
        });
        Int { bits: int.bits, limbs: limbs.collect() }
    }

    fn funnel(&mut self, op: Op, high: Value, low: Value, count: u64) -> Value {
        let count = self.b.constant(Ty::I64, count);
        self.b.compute(op, Ty::I64, &[high, low, count])
    }

    /// The limb that a shift brings in from outside.
    pub fn shifted_in(&mut self, op: BinaryOp, top: Value) -> Value {
        let sign_position = u64::from(self.b.ty(top).bits() - 1);
        if op == BinaryOp::AShr { self.b.with(Op::AShr, top, sign_position) } else { self.b.constant_like(top, 0) }
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: &Int, right: &Int) -> Value {
        use IntPredicate::*;
        let (left, right) = if matches!(predicate, Ugt | Uge | Sgt | Sge) { (right, left) } else { (left, right) };
        let (op, low_op, sign) = match predicate {
            Eq => (Op::Eq, Op::Eq, Unsigned),
            Ne => (Op::Ne, Op::Ne, Unsigned),
            Ult | Ugt => (Op::Ult, Op::Ult, Unsigned),
            Ule | Uge => (Op::Ule, Op::Ule, Unsigned),
            Slt | Sgt => (Op::Slt, Op::Ult, Signed),
            Sle | Sge => (Op::Sle, Op::Ule, Signed),
        };
        let (left, right) = (self.fill(left, sign), self.fill(right, sign));
        let last = left.limbs.len() - 1;
        let mut result = self.b.binary(if last == 0 { op } else { low_op }, left.limbs[0], right.limbs[0]);
        for index in 1..=last {
            let (left, right) = (left.limbs[index], right.limbs[index]);
            let here = self.b.binary(if index == last { op } else { low_op }, left, right);
            result = match op {
                Op::Eq => self.b.binary(Op::And, result, here),
                Op::Ne => self.b.binary(Op::Or, result, here),
                _ => {
                    let tied = self.b.binary(Op::Eq, left, right);
                    self.b.select(tied, result, here)
                }
            };
        }
        result
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, left: &Int, right: i64) -> Value {
        let right = self.int_constant(left.bits, right);
        self.compare(predicate, left, &right)
    }

    pub fn is_negative(&mut self, int: &Int) -> Value {
        let top = self.fill(int, Signed).top();
        self.b.with(Op::Slt, top, 0)
    }

    pub fn select_int(&mut self, condition: Value, then: &Int, otherwise: &Int) -> Int {
        Int { bits: then.bits, limbs: self.select_parts(condition, &then.limbs, &otherwise.limbs) }
    }
}

fn shift_sign(op: BinaryOp) -> Signedness {
    if op == BinaryOp::AShr { Signed } else { Unsigned }
}
