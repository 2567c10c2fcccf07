//! Atomic updates. Each is pinned, so it happens exactly once.

use super::memory::Address;
use super::values::Scalar;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::{Fault, Result};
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
        if self.is_thread_private(inst.operands[0]) {
            return self.composed_update(inst, operation);
        }
        if self.habits.has_virtual_registers {
            if let Some(old) = self.listed_update(inst, operation, ordering)? {
                return Ok(one(old));
            }
            self.lead_with_fence(ordering)?;
            return self.composed_update(inst, operation);
        }
        let has_instruction = ["add", "sub", "and", "or", "xor", "xchg"].contains(&operation);
        if self.needs_loop(inst.operands[1]) || self.habits.exchanges_in_loop && !has_instruction {
            return self.composed_update(inst, operation);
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
        self.warn_of_fetch();
        let old = self.b.compute(fetching, self.b.ty(value), &[address, value]);
        Ok(one(self.b.pin(old)))
    }

    pub fn compare_exchange(&mut self, inst: &ir::Inst, ordering: Option<Ordering>) -> Result<Parts> {
        let address = self.accessible(inst.operands[0])?;
        let (expected, new) = (self.atomic_operand(inst.operands[1])?, self.atomic_operand(inst.operands[2])?);
        let old = if self.is_thread_private(inst.operands[0]) {
            let place = self.address_of(inst.operands[0], self.b.ty(new).bytes().into(), 1, false)?;
            self.update_plainly(place, self.b.ty(new), |this, old| {
                let is_expected = this.b.binary(Op::Eq, old, expected);
                Ok(this.b.select(is_expected, new, old))
            })?
        } else if self.habits.has_virtual_registers {
            match self.listed_update(inst, "cmpxchg", ordering)? {
                Some(old) => old,
                None => {
                    self.lead_with_fence(ordering)?;
                    let address = self.generic_address(inst.operands[0])?;
                    let old = self.reserving_loop(address, self.b.ty(new), Some(expected), |_, _| Ok(new))?;
                    // One that fails has only loaded.
                    self.lead_with_fence(
                        ordering.filter(|&ordering| ordering != Ordering::Relaxed).and(Some(Ordering::Release)),
                    )?;
                    old
                }
            }
        } else if self.needs_loop(inst.operands[1]) {
            let old = self.reserving_loop(address, self.b.ty(new), Some(expected), |_, _| Ok(new))?;
            // One that fails has only loaded.
            if self.habits.exchanges_in_loop && ordering != Some(Ordering::Relaxed) {
                self.b.effect(Op::Fence, &[]);
            }
            old
        } else {
            self.warn_of_fetch();
            let old = self.b.compute(Op::CompareExchange, self.b.ty(new), &[address, expected, new]);
            self.b.pin(old)
        };
        Ok([old, self.b.binary(Op::Eq, old, expected)][..].into())
    }

    /// No other thread sees such memory, and no atomic instruction takes it.
    fn is_thread_private(&self, pointer: ir::Value) -> bool {
        self.space_of(pointer) == crate::scalar::space::LOCAL
    }

    fn update_plainly(
        &mut self,
        place: Address,
        ty: Ty,
        change: impl FnOnce(&mut Self, Value) -> Result<Value>,
    ) -> Result<Value> {
        let old = self.load_piece(ty, place);
        let new = change(self, old)?;
        self.store_piece(new, place);
        Ok(old)
    }

    fn warn_of_fetch(&mut self) {
        if let Some(help) = self.cx.abi.lacks_fetching_updates(self.cx.features) {
            let warning =
                Fault::at(self.b.source, "this atomic update yields the old value, which the processor cannot");
            self.b.function.surroundings.warnings.push(warning.help(help));
        }
    }

    /// Whether the processor has no one instruction for an update of this value.
    fn needs_loop(&self, operand: ir::Value) -> bool {
        let ty = self.type_of(operand);
        let is_word = matches!(self.container(ty), (Ty::I32 | Ty::I64, 1));
        self.habits.reserves_memory || self.habits.exchanges_in_loop && !is_word
    }

    fn composed_update(&mut self, inst: &ir::Inst, operation: &str) -> Result<Parts> {
        let (address, value) = (self.generic_address(inst.operands[0])?, self.scalar(inst.operands[1])?);
        let is_float = matches!(self.module.types[value.ty], ir::Type::Float(_));
        let is_scalar = self.module.types.lanes(value.ty).is_none();
        let fits = operation == "xchg" || operation.starts_with('f') == is_float;
        if !fits
            || !is_scalar
            || self.layout.stored_bits(value.ty) < value.bits
            || !matches!(value.bits, 8 | 16 | 32 | 64)
        {
            return Err(unsupported(format!("`atomicrmw {operation}` of `{}`", self.module.types.show(value.ty))));
        }
        let change = |this: &mut Self, old| {
            if operation == "xchg" || !is_float {
                let bits = this.as_int(&value).top();
                return this.updated(operation, old, bits);
            }
            let old = this.reinterpret(&this.int(old), value.ty);
            let new = this.updated_float(operation, [this.typed(value.ty, old), value.clone()])?;
            Ok(this.b.bitcast(new[0], Ty::holding(value.bits)))
        };
        let old = if self.is_thread_private(inst.operands[0]) {
            let place = self.address_of(inst.operands[0], (value.bits / 8).into(), 1, false)?;
            self.update_plainly(place, Ty::holding(value.bits), change)?
        } else {
            self.reserving_loop(address, Ty::holding(value.bits), None, change)?
        };
        Ok(self.reinterpret(&self.int(old), value.ty))
    }

    fn updated(&mut self, operation: &str, old: Value, value: Value) -> Result<Value> {
        let mut either = |is_low: (Op, Value, Value), (op, amount): (Op, Option<Value>), otherwise: Option<Value>| {
            let [zero, unit] = [0, 1].map(|number| self.b.constant_like(old, number));
            let (stepped, holds) =
                (self.b.binary(op, old, amount.unwrap_or(unit)), self.b.binary(is_low.0, is_low.1, is_low.2));
            self.b.select(holds, stepped, otherwise.unwrap_or(zero))
        };
        Ok(match operation {
            "uinc_wrap" => either((Op::Ult, old, value), (Op::Add, None), None),
            "usub_cond" => either((Op::Ule, value, old), (Op::Sub, Some(value)), Some(old)),
            "udec_wrap" => {
                let less = self.b.with(Op::Sub, old, 1);
                self.b.binary(Op::UMin, less, value)
            }
            "nand" => {
                let both = self.b.binary(Op::And, old, value);
                self.b.not(both)
            }
            "xchg" => value,
            _ => {
                let op = match operation {
                    "max" => Some(Op::SMax),
                    "min" => Some(Op::SMin),
                    "usub_sat" => Some(Op::USubSat),
                    "add" | "sub" | "and" | "or" | "xor" | "umax" | "umin" => Op::named(operation),
                    _ => None,
                };
                self.b.binary(op.ok_or_else(|| unsupported(format!("`atomicrmw {operation}`")))?, old, value)
            }
        })
    }

    fn updated_float(&mut self, operation: &str, args: [Scalar; 2]) -> Result<Parts> {
        if self.is_half(args[0].ty) {
            let wide = [self.widened(&args[0])?, self.widened(&args[1])?];
            let new = self.updated_float(operation, wide)?;
            return self.shortened(ir::Types::FLOAT, &new, args[0].ty);
        }
        match operation {
            "fadd" => self.float_arithmetic(ir::FloatOp::Add, &args[0], &args[1]),
            "fsub" => self.float_arithmetic(ir::FloatOp::Sub, &args[0], &args[1]),
            "fmax" | "fmin" | "fmaximum" | "fminimum" => self.math(operation, &args),
            _ => Err(unsupported(format!("`atomicrmw {operation}`"))),
        }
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
        let whole = if self.habits.reserves_memory {
            let whole = self.b.compute(Op::LoadReserved, word, &[aligned]);
            self.b.pin(whole)
        } else {
            self.load_piece(word, Address { volatile: true, ..Address::new(aligned, word.bytes().into()) })
        };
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
        let is_stored = if self.habits.reserves_memory {
            let is_stored = self.b.compute(Op::StoreConditional, Ty::I1, &[aligned, new]);
            self.b.pin(is_stored)
        } else if self.habits.has_virtual_registers {
            let found =
                self.apply_entry(&format!("cmpxchg.{word}.generic.acquire"), &[aligned, whole, new], &[word])?[0];
            self.b.binary(Op::Eq, found, whole)
        } else {
            let found = self.b.compute(Op::CompareExchange, word, &[aligned, whole, new]);
            let found = self.b.pin(found);
            self.b.binary(Op::Eq, found, whole)
        };
        self.b.branch(is_stored, Edge::to(done, 0.9), Edge::to(again, 0.1));
        self.b.block = done;
        Ok(old)
    }
}
