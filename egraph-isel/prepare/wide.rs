//! Arithmetic on integers of several whole limbs.

use super::integers::Int;
use super::{Parts, Translator};
use crate::diagnostic::{Fault, Result};
use crate::ir::{BinaryOp, IntPredicate, Signedness};
use crate::ops::{Op, Ty};
use crate::scalar::{Edge, Value};

impl Translator<'_> {
    /// `op` is `Add` or `Sub`.
    pub fn wide_sum(&mut self, op: Op, left: &Int, right: &Int) -> Int {
        let mut carry = None;
        let limbs = left.limbs.iter().zip(&right.limbs).map(|(&left, &right)| {
            let (mut limb, mut carried) = self.carrying(op, left, right);
            if let Some(carry) = carry {
                let (total, again) = self.carrying(op, limb, carry);
                (limb, carried) = (total, self.b.binary(Op::Or, carried, again));
            }
            carry = Some(carried);
            limb
        });
        Int { bits: left.bits, limbs: limbs.collect() }
    }

    /// A sum or a difference of limbs, and its carry or borrow as a limb.
    fn carrying(&mut self, op: Op, left: Value, right: Value) -> (Value, Value) {
        let result = self.b.binary(op, left, right);
        let carried = self.b.binary(Op::Ult, if op == Op::Add { result } else { left }, right);
        (result, self.b.resize(Op::Zext, carried, Ty::I64))
    }

    pub fn wide_product(&mut self, left: &Int, right: &Int) -> Int {
        let mut product = self.int_constant(left.bits, 0);
        for (row, &factor) in left.limbs.iter().enumerate() {
            let mut carry = self.b.constant(Ty::I64, 0);
            for (sum, &other) in product.limbs[row..].iter_mut().zip(&right.limbs) {
                let low = self.b.binary(Op::Mul, factor, other);
                let high = self.b.binary(Op::UMulHigh, factor, other);
                let (partial, first) = self.carrying(Op::Add, low, *sum);
                let (total, second) = self.carrying(Op::Add, partial, carry);
                let carries = self.b.binary(Op::Add, first, second);
                (*sum, carry) = (total, self.b.binary(Op::Add, high, carries));
            }
        }
        product
    }

    /// Shifts within the limbs first, and then moves whole limbs by each further bit of the count.
    pub fn wide_shift(&mut self, op: BinaryOp, int: &Int, count: Value) -> Int {
        if let Some(count) = self.b.function.constant(count) {
            return self.shift_by(op, int, (count % u64::from(int.bits)) as u32);
        }
        let beyond = self.shifted_in(op, int.top());
        let mut padded = int.limbs.clone();
        padded.insert(if op == BinaryOp::Shl { 0 } else { padded.len() }, beyond);
        let funnel = if op == BinaryOp::Shl { Op::Fshl } else { Op::Fshr };
        let limbs = padded.windows(2).map(|pair| self.b.compute(funnel, Ty::I64, &[pair[1], pair[0], count]));
        let mut result = Int { bits: int.bits, limbs: limbs.collect() };
        for step in (6..32).map(|bit| 1 << bit).take_while(|&step| step < int.bits) {
            let bit = self.b.with(Op::And, count, step.into());
            let is_set = self.b.with(Op::Ne, bit, 0);
            let moved = self.shift_by(op, &result, step);
            result = self.select_int(is_set, &moved, &result);
        }
        result
    }

    pub fn wide_division(&mut self, op: BinaryOp, left: &Int, right: &Int) -> Result<Int> {
        let (signed, quotient) =
            (matches!(op, BinaryOp::SDiv | BinaryOp::SRem), matches!(op, BinaryOp::SDiv | BinaryOp::UDiv));
        if left.bits == 128 && self.habits.word == Ty::I64 {
            let name = format!("__{}{}ti3", if signed { "" } else { "u" }, if quotient { "div" } else { "mod" });
            return Ok(Int {
                bits: 128,
                limbs: self.library_call(&name, &[&left.limbs, &right.limbs], &[Ty::I64; 2])?,
            });
        }
        if !signed {
            return self.long_division(left, right).map(|results| results[usize::from(!quotient)].clone());
        }
        let negative = [left, right].map(|int| self.is_negative(int));
        let (left, right) = (self.negate_if(negative[0], left)?, self.negate_if(negative[1], right)?);
        let results = self.long_division(&left, &right)?;
        let negate = if quotient { self.b.binary(Op::Xor, negative[0], negative[1]) } else { negative[0] };
        self.negate_if(negate, &results[usize::from(!quotient)])
    }

    /// A loop that finds one bit of the quotient a trip. Returns the quotient and the remainder.
    fn long_division(&mut self, dividend: &Int, divisor: &Int) -> Result<[Int; 2]> {
        let (bits, count) = (dividend.bits, dividend.limbs.len());
        let (body, done) = (self.b.new_block(), self.b.new_block());
        let state: Vec<Value> = (0..=2 * count).map(|_| self.b.param(body, Ty::I64)).collect();
        let (zero, trips) = (self.int_constant(bits, 0), self.b.constant(Ty::I64, bits.into()));
        self.b.jump(Edge {
            target: body,
            args: [&dividend.limbs[..], &zero.limbs, &[trips]].concat(),
            probability: 1.0,
        });

        self.b.block = body;
        let joined = Int { bits: 2 * bits, limbs: state[..2 * count].into() };
        let overflows = self.is_negative(&joined);
        let joined = self.shift_by(BinaryOp::Shl, &joined, 1);
        let [quotient, remainder] =
            [0, count].map(|start| Int { bits, limbs: Parts::from(&joined.limbs[start..][..count]) });
        let fits = self.compare(IntPredicate::Uge, &remainder, divisor);
        let fits = self.b.binary(Op::Or, fits, overflows);
        let reduced = self.wide_sum(Op::Sub, &remainder, divisor);
        let remainder = self.select_int(fits, &reduced, &remainder);
        let digit = self.resize(&self.int(fits), bits, Signedness::Unsigned);
        let quotient = self.apply(BinaryOp::Or, &quotient, &digit)?;
        let left = self.b.with(Op::Sub, state[2 * count], 1);
        let again =
            Edge { target: body, args: [&quotient.limbs[..], &remainder.limbs, &[left]].concat(), probability: 0.99 };
        let more = self.b.with(Op::Ne, left, 0);
        self.b.branch(more, again, Edge::to(done, 0.01));

        self.b.block = done;
        Ok([quotient, remainder])
    }
}

/// Products grow with the square of their width.
pub fn check_product_width(bits: u32) -> Result<()> {
    const WIDEST: u32 = 1 << 13;
    if bits > WIDEST { Err(Fault::nowhere(format!("a product is limited to {WIDEST} bits"))) } else { Ok(()) }
}
