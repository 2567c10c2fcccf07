//! The integer intrinsics: one operation at the machine's widths, and plainer arithmetic at any other.

use super::Translator;
use super::integers::Int;
use crate::diagnostic::Result;
use crate::ir::Signedness::{self, Signed, Unsigned};
use crate::ir::{BinaryOp, IntPredicate, IntegerIntrinsic as Kind};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

pub fn native(kind: Kind) -> Option<Op> {
    Some(match kind {
        Kind::Abs => Op::Abs,
        Kind::Min(Signed) => Op::SMin,
        Kind::Min(Unsigned) => Op::UMin,
        Kind::Max(Signed) => Op::SMax,
        Kind::Max(Unsigned) => Op::UMax,
        Kind::SaturatingAdd(Signed) => Op::SAddSat,
        Kind::SaturatingAdd(Unsigned) => Op::UAddSat,
        Kind::SaturatingSub(Signed) => Op::SSubSat,
        Kind::SaturatingSub(Unsigned) => Op::USubSat,
        Kind::CountOnes => Op::Popcount,
        Kind::LeadingZeros => Op::Clz,
        Kind::TrailingZeros => Op::Ctz,
        Kind::ByteSwap => Op::Bswap,
        Kind::BitReverse => Op::Bitreverse,
        Kind::FunnelLeft => Op::Fshl,
        Kind::FunnelRight => Op::Fshr,
        Kind::SaturatingShift(_) | Kind::ThreeWay(_) => return None,
    })
}

fn less(sign: Signedness) -> IntPredicate {
    if sign == Signed { IntPredicate::Slt } else { IntPredicate::Ult }
}

impl Translator<'_> {
    /// `bits` is the width of the result.
    pub fn integer_intrinsic(&mut self, kind: Kind, args: &[Int], bits: u32) -> Result<Int> {
        let (first, last) = (&args[0], &args[args.len() - 1]);
        if let Some(op) = native(kind).filter(|_| first.is_native() && bits > 1) {
            let operands: Vec<Value> = args.iter().map(Int::top).collect();
            let result = self.b.compute(op, Ty::holding(bits), &operands);
            return Ok(self.int(result));
        }
        Ok(match kind {
            Kind::Abs => {
                let negative = self.is_negative(first);
                self.negate_if(negative, first)?
            }
            Kind::Min(sign) | Kind::Max(sign) => {
                let below = self.compare(less(sign), first, last);
                if kind == Kind::Min(sign) {
                    self.select_int(below, first, last)
                } else {
                    self.select_int(below, last, first)
                }
            }
            Kind::ThreeWay(sign) => {
                let [above, below] = [(last, first), (first, last)].map(|(left, right)| {
                    let holds = self.compare(less(sign), left, right);
                    self.resize(&self.int(holds), bits, Unsigned)
                });
                self.apply(BinaryOp::Sub, &above, &below)?
            }
            Kind::SaturatingAdd(sign) => self.saturating(BinaryOp::Add, sign, first, last)?,
            Kind::SaturatingSub(sign) => self.saturating(BinaryOp::Sub, sign, first, last)?,
            Kind::SaturatingShift(sign) => self.saturating(BinaryOp::Shl, sign, first, last)?,
            Kind::CountOnes | Kind::LeadingZeros | Kind::TrailingZeros => self.count_bits(kind, first)?,
            Kind::ByteSwap | Kind::BitReverse => {
                let op = if kind == Kind::ByteSwap { Op::Bswap } else { Op::Bitreverse };
                let full = self.fill(first, Unsigned);
                let reversed = Int {
                    bits: full.bits,
                    limbs: full.limbs.iter().rev().map(|&limb| self.b.unary(op, limb)).collect(),
                };
                let lowered = self.shift_by(BinaryOp::LShr, &reversed, full.bits - bits);
                self.narrow(&lowered, bits)
            }
            Kind::FunnelLeft | Kind::FunnelRight => self.funnel_shift(kind, args)?,
        })
    }

    /// The wrapped result of a sum, a difference, a product or a left shift, and whether it differs from the true one.
    pub fn with_overflow(&mut self, op: BinaryOp, sign: Signedness, left: &Int, right: &Int) -> Result<(Int, Value)> {
        let result = self.apply(op, left, right)?;
        let overflows = match (op, sign) {
            (BinaryOp::Add, Unsigned) => self.compare(IntPredicate::Ult, &result, left),
            (BinaryOp::Sub, Unsigned) => self.compare(IntPredicate::Ult, left, right),
            (BinaryOp::Add | BinaryOp::Sub, Signed) => {
                let fell = self.compare(IntPredicate::Slt, &result, left);
                let should = self.compare_with(
                    if op == BinaryOp::Add { IntPredicate::Slt } else { IntPredicate::Sgt },
                    right,
                    0,
                );
                self.b.binary(Op::Xor, fell, should)
            }
            (BinaryOp::Shl, _) => {
                let back = self.apply(if sign == Signed { BinaryOp::AShr } else { BinaryOp::LShr }, &result, right)?;
                self.compare(IntPredicate::Ne, &back, left)
            }
            _ if left.bits == 64 => {
                let high =
                    self.b.binary(if sign == Signed { Op::SMulHigh } else { Op::UMulHigh }, left.top(), right.top());
                let expected = self.resize(&result, 128, sign).top();
                self.b.binary(Op::Ne, high, expected)
            }
            _ => {
                let [left, right, expected] =
                    [left, right, &result].map(|int| self.resize(int, 2 * left.full_bits(), sign));
                let exact = self.apply(op, &left, &right)?;
                self.compare(IntPredicate::Ne, &exact, &expected)
            }
        };
        Ok((result, overflows))
    }

    /// The least or the greatest integer of a width.
    pub fn extreme(&mut self, bits: u32, sign: Signedness, greatest: bool) -> Int {
        let ones = self.int_constant(bits, -1);
        match (sign, greatest) {
            (Unsigned, true) => ones,
            (Unsigned, false) => self.int_constant(bits, 0),
            (Signed, true) if bits == 1 => self.int_constant(1, 0),
            (Signed, true) => self.shift_by(BinaryOp::LShr, &ones, 1),
            (Signed, false) => self.shift_by(BinaryOp::Shl, &ones, bits - 1),
        }
    }

    fn saturating(&mut self, op: BinaryOp, sign: Signedness, left: &Int, right: &Int) -> Result<Int> {
        let (result, overflows) = self.with_overflow(op, sign, left, right)?;
        let [least, greatest] = [false, true].map(|greatest| self.extreme(left.bits, sign, greatest));
        let limit = match sign {
            Unsigned if op == BinaryOp::Sub => least,
            Unsigned => greatest,
            Signed => {
                let negative = self.is_negative(left);
                self.select_int(negative, &least, &greatest)
            }
        };
        Ok(self.select_int(overflows, &limit, &result))
    }

    fn count_bits(&mut self, kind: Kind, int: &Int) -> Result<Int> {
        let mut limbs = self.resize(int, int.bits.next_multiple_of(64), Unsigned).limbs;
        let op = native(kind).unwrap_or(Op::Popcount);
        // The limb that decides last is folded in first.
        if op == Op::Ctz {
            limbs.reverse();
        }
        let mut count = self.b.unary(op, limbs[0]);
        for &limb in &limbs[1..] {
            let own = self.b.unary(op, limb);
            if op != Op::Popcount {
                let (empty, zero) = (self.b.with(Op::Eq, limb, 0), self.b.constant(Ty::I64, 0));
                count = self.b.select(empty, count, zero);
            }
            count = self.b.binary(Op::Add, count, own);
        }
        let count = match op {
            Op::Clz => self.b.with(Op::Sub, count, (int.bits.next_multiple_of(64) - int.bits).into()),
            Op::Ctz => self.b.with(Op::UMin, count, int.bits.into()),
            _ => count,
        };
        Ok(self.resize(&self.int(count), int.bits, Unsigned))
    }

    fn funnel_shift(&mut self, kind: Kind, args: &[Int]) -> Result<Int> {
        let bits = args[0].bits;

        let count = if bits.is_power_of_two() {
            self.apply_with(BinaryOp::And, &args[2], i64::from(bits) - 1)?
        } else {
            self.apply_with(BinaryOp::URem, &args[2], bits.into())?
        };
        let [high, low, count] =
            [&args[0], &args[1], &count].map(|int| self.resize(int, 2 * args[0].full_bits(), Unsigned));
        let raised = self.shift_by(BinaryOp::Shl, &high, bits);
        let joined = self.apply(BinaryOp::Or, &raised, &low)?;
        let shifted = if kind == Kind::FunnelLeft {
            let shifted = self.apply(BinaryOp::Shl, &joined, &count)?;
            self.shift_by(BinaryOp::LShr, &shifted, bits)
        } else {
            self.apply(BinaryOp::LShr, &joined, &count)?
        };
        Ok(self.narrow(&shifted, bits))
    }
}
