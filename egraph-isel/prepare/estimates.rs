//! Quotients from a processor's estimates of reciprocals, where fast-math flags allow that.

use super::{Parts, Translator, one};
use crate::diagnostic::Result;
use crate::ir::{self, Flags, FloatOp, Intrinsic, Opcode};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

impl Translator<'_> {
    fn float_constant(&mut self, ty: Ty, value: f32) -> Value {
        self.b.constant(ty, if ty == Ty::F32 { value.to_bits().into() } else { f64::from(value).to_bits() })
    }

    /// `addend - left * right`
    fn residue(&mut self, addend: Value, left: Value, right: Value) -> Value {
        let negated = self.b.unary(Op::FNeg, left);
        self.b.compute(Op::Fma, self.b.ty(left), &[negated, right, addend])
    }

    /// A division, perhaps by a square root. Each of Newton's steps doubles the 14 bits that an estimate has.
    pub fn estimated(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let is_loose =
            |inst: &ir::Inst| inst.flags.contains(Flags::RECIPROCAL | Flags::APPROXIMATE | Flags::NO_INFINITIES);
        if !matches!(inst.opcode, Opcode::Float(FloatOp::Div)) || !is_loose(inst) || self.for_size() {
            return Ok(None);
        }
        let is_root = |root: &&ir::Inst| {
            is_loose(root) && matches!(self.called_intrinsic(root), Some(Intrinsic::Math("sqrt", _)))
        };
        let root = self.definition(inst.operands[1]).filter(is_root);
        let name = format!(
            "{}.{}",
            if root.is_some() { "root-reciprocal" } else { "reciprocal" },
            self.module.types.show(inst.ty)
        );
        let Some(entry) = self.entry(&name) else { return Ok(None) };
        let (dividend, divisor) = (self.single(inst.operands[0])?, self.single(root.unwrap_or(inst).operands[1])?);
        let (ty, mut estimate) = (self.b.ty(divisor), self.apply_assembly(entry, divisor)?);
        let [unit, half] = [1.0, 0.5].map(|value| self.float_constant(ty, value));
        for _ in 0..ty.bits() / 32 {
            let [scaled, step] = match root {
                Some(_) => [divisor, half].map(|factor| self.b.binary(Op::FMul, factor, estimate)),
                None => [divisor, estimate],
            };
            let error = self.residue(unit, scaled, estimate);
            estimate = self.b.compute(Op::Fma, ty, &[step, error, estimate]);
        }
        Ok(Some(one(self.b.binary(Op::FMul, dividend, estimate))))
    }
}
