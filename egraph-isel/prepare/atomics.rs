//! Atomic updates. Each is pinned, so it happens exactly once.

use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, Ordering};
use crate::ops::{Op, Ty};
use crate::scalar::{Edge, Value};

impl Translator<'_> {
    fn atomic_operand(&mut self, operand: ir::Value) -> Result<Value> {
        let scalar = self.scalar(operand)?;
        let is_word = scalar.int().is_native()
            && scalar.bits >= 8
            && scalar.parts.len() == 1
            && self.b.ty(scalar.parts[0]).is_int();
        if is_word {
            Ok(scalar.parts[0])
        } else {
            Err(unsupported(format!("an atomic update of `{}`", self.module.types.show(scalar.ty))))
        }
    }

    pub fn atomic_update(&mut self, inst: &ir::Inst, operation: &str, ordering: Option<Ordering>) -> Result<Parts> {
        if self.habits.has_virtual_registers {
            return self.listed_update(inst, operation, ordering).map(one);
        }
        if self.habits.reserves_memory {
            return self.update_in_loop(inst, operation);
        }
        let (address, mut value) = (self.accessible(inst.operands[0])?, self.atomic_operand(inst.operands[1])?);
        let (fetching, silent) = match operation {
            "add" | "sub" => (Op::FetchAdd, Some(Op::StoreAdd)),
            "and" => (Op::FetchAnd, Some(Op::StoreAnd)),
            "or" => (Op::FetchOr, Some(Op::StoreOr)),
            "xor" => (Op::FetchXor, Some(Op::StoreXor)),
            "xchg" => (Op::Exchange, None),
            _ => return Err(unsupported(format!("`atomicrmw {operation}`"))),
        };
        let zero = self.b.constant_like(value, 0);
        if operation == "sub" {
            value = self.b.binary(Op::Sub, zero, value);
        }
        let is_used = inst.result.is_some_and(|local| self.use_counts[local] > 0);
        let needs_order = ordering != Some(Ordering::Relaxed) && self.habits.ordered_updates_fetch;
        if let Some(op) = silent.filter(|_| !is_used && !needs_order) {
            self.b.effect(op, &[address, value]);
            return Ok(one(zero));
        }
        let old = self.b.compute(fetching, self.b.ty(value), &[address, value]);
        Ok(one(self.b.pin(old)))
    }

    pub fn compare_exchange(&mut self, inst: &ir::Inst, ordering: Option<Ordering>) -> Result<Parts> {
        let address = self.accessible(inst.operands[0])?;
        let (expected, new) = (self.atomic_operand(inst.operands[1])?, self.atomic_operand(inst.operands[2])?);
        let old = if self.habits.has_virtual_registers {
            self.listed_update(inst, "cmpxchg", ordering)?
        } else if self.habits.reserves_memory {
            self.reserving_loop(address, self.b.ty(new), Some(expected), |_, _| Ok(new))?
        } else {
            let old = self.b.compute(Op::CompareExchange, self.b.ty(new), &[address, expected, new]);
            self.b.pin(old)
        };
        Ok([old, self.b.binary(Op::Eq, old, expected)][..].into())
    }

    fn update_in_loop(&mut self, inst: &ir::Inst, operation: &str) -> Result<Parts> {
        let (address, scalar) = (self.accessible(inst.operands[0])?, self.scalar(inst.operands[1])?);
        let op = match operation {
            "max" => Some(Op::SMax),
            "min" => Some(Op::SMin),
            "nand" => Some(Op::And),
            "add" | "sub" | "and" | "or" | "xor" | "umax" | "umin" | "fadd" | "fsub" | "fmax" | "fmin" => {
                Op::named(operation)
            }
            "xchg" => None,
            _ => return Err(unsupported(format!("`atomicrmw {operation}`"))),
        };
        let is_float = |&value: &Value| self.b.ty(value).is_float();
        let value =
            scalar.parts.first().copied().filter(is_float).map_or_else(|| self.atomic_operand(inst.operands[1]), Ok)?;
        let (ty, bits) = (self.b.ty(value), Ty::holding(scalar.bits));
        if op.is_some_and(|op| op.result_type(ty, ty).is_none()) {
            return Err(unsupported(format!("`atomicrmw {operation}` of `{}`", self.module.types.show(scalar.ty))));
        }
        let old = self.reserving_loop(address, bits, None, |this, old| {
            let old = this.b.bitcast(old, ty);
            let new = op.map_or(value, |op| this.b.binary(op, old, value));
            Ok(if operation == "nand" { this.b.not(new) } else { this.b.bitcast(new, bits) })
        })?;
        Ok(one(self.b.bitcast(old, ty)))
    }

    /// Stores what `change` makes of the old value, unless that is not the `expected` one, and returns the old value.
    /// A byte or a half is changed within its word.
    fn reserving_loop(
        &mut self,
        address: Value,
        ty: Ty,
        expected: Option<Value>,
        change: impl FnOnce(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let (word, [again, store, done]) = (ty.max(Ty::I32), [(); 3].map(|()| self.b.new_block()));
        let skew = self.b.with(Op::And, address, if ty < word { 3 } else { 0 });
        let (aligned, shift) = (self.b.binary(Op::Sub, address, skew), self.b.with(Op::Shl, skew, 3));
        let shift = self.b.resize(Op::Zext, shift, word);
        self.b.function.surroundings.has_ordered_accesses = true;
        self.b.jump(Edge::to(again, 1.0));

        self.b.block = again;
        let whole = self.b.compute(Op::LoadReserved, word, &[aligned]);
        let whole = self.b.pin(whole);
        let lowered = self.b.binary(Op::LShr, whole, shift);
        let old = self.b.resize(Op::Zext, lowered, ty);
        let goes_on = match expected {
            Some(expected) => self.b.binary(Op::Eq, old, expected),
            None => self.b.constant(Ty::I1, 1),
        };
        self.b.branch(goes_on, Edge::to(store, 0.9), Edge::to(done, 0.1));

        self.b.block = store;
        let mut new = change(self, old)?;
        if ty < word {
            let flips = self.b.binary(Op::Xor, old, new);
            let flips = self.b.resize(Op::Zext, flips, word);
            let flips = self.b.binary(Op::Shl, flips, shift);
            new = self.b.binary(Op::Xor, whole, flips);
        }
        let is_stored = self.b.compute(Op::StoreConditional, Ty::I1, &[aligned, new]);
        let is_stored = self.b.pin(is_stored);
        self.b.branch(is_stored, Edge::to(done, 0.9), Edge::to(again, 0.1));
        self.b.block = done;
        Ok(old)
    }
}
