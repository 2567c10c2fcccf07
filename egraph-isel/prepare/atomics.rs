//! Atomic updates. Each is pinned, so it happens exactly once.

use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, Ordering};
use crate::ops::Op;
use crate::scalar::Value;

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

    pub fn compare_exchange(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let address = self.accessible(inst.operands[0])?;
        let (expected, new) = (self.atomic_operand(inst.operands[1])?, self.atomic_operand(inst.operands[2])?);
        let old = self.b.compute(Op::CompareExchange, self.b.ty(new), &[address, expected, new]);
        let old = self.b.pin(old);
        Ok([old, self.b.binary(Op::Eq, old, expected)][..].into())
    }
}
