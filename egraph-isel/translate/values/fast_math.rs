//! What fast-math flags allow: products fused into sums, and quotients from estimates of reciprocals.

use super::lanes::by_lane;
use super::types::container_type;
use crate::translate::assembly::apply_assembly;
use crate::translate::prelude::*;

fn float_constant(b: &mut Builder, ty: Ty, value: f32) -> Value {
    b.constant(ty, if ty == Ty::F32 { value.to_bits().into() } else { f64::from(value).to_bits() })
}

/// `addend - left * right`
fn residual(b: &mut Builder, addend: Value, left: Value, right: Value) -> Value {
    let negated = b.unary(Op::FNeg, left);
    b.compute(Op::Fma, b.ty(left), &[negated, right, addend])
}

/// A division, perhaps by a square root. Each of Newton's steps doubles the 14 bits that an estimate has.
pub fn estimated(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let is_loose = |inst: &ir::Inst| inst.flags.contains(Flags::RECIPROCAL | Flags::APPROXIMATE | Flags::NO_INFINITIES);
    if !matches!(inst.opcode, Opcode::Float(FloatOp::Div)) || !is_loose(inst) || t.cx.for_size() {
        return Ok(None);
    }
    let is_root =
        |root: &&ir::Inst| is_loose(root) && matches!(t.cx.called_intrinsic(root), Some(Intrinsic::Math("sqrt", _)));
    let root = t.cx.uses.definition(inst.operands[1]).filter(is_root);
    let stem = if root.is_some() { "root-reciprocal" } else { "reciprocal" };
    let name = format!("{stem}.{}", t.cx.module.types.show(inst.ty));
    let Some(entry) = t.cx.entry(&name) else { return Ok(None) };
    let (dividend, divisor) = (t.single(inst.operands[0])?, t.single(root.unwrap_or(inst).operands[1])?);
    let (ty, mut estimate) = (t.b.ty(divisor), apply_assembly(t, entry, divisor)?);
    let [unit, half] = [1.0, 0.5].map(|value| float_constant(t.b, ty, value));
    for _ in 0..ty.bits() / 32 {
        let [scaled, step] = match root {
            Some(_) => [divisor, half].map(|factor| t.b.binary(Op::FMul, factor, estimate)),
            None => [divisor, estimate],
        };
        let error = residual(t.b, unit, scaled, estimate);
        estimate = t.b.compute(Op::Fma, ty, &[step, error, estimate]);
    }
    Ok(Some(one(t.b.binary(Op::FMul, dividend, estimate))))
}

/// The operation of a product, a sum or a difference that may be contracted.
pub fn contractible(cx: &Context, inst: &ir::Inst) -> Option<Op> {
    let op = match inst.opcode {
        Opcode::Float(FloatOp::Mul) => Op::FMulContract,
        Opcode::Float(FloatOp::Add) => Op::FAddContract,
        Opcode::Float(FloatOp::Sub) => Op::FSubContract,
        _ => return None,
    };
    let is_native = container_type(cx, cx.module.types.lane(inst.ty)).0.is_float();
    (cx.contracts && is_native && inst.flags.contains(Flags::CONTRACT)).then_some(op)
}

pub fn contracted(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let Some(op) = contractible(t.cx, inst) else { return Ok(None) };
    by_lane(t, inst, &inst.operands, &mut |t, args| Ok(one(t.b.binary(op, args[0].parts[0], args[1].parts[0]))))
        .map(Some)
}
