//! Operations that treat all lanes alike.

use super::masks::{blend, compare_lanes, resize_lanes};
use super::operands::{alike, vector_as, vector_operand};
use super::shapes::{from_registers, is_mask, vector_registers, vector_shape};
use super::shuffles::swap_bytes;
use crate::ir::IntegerIntrinsic;
use crate::translate::prelude::*;
use crate::translate::values::{
    self, contractible, float_comparison, freeze, int_comparison, math_op, resize_int, splat,
};

pub fn binary(op: BinaryOp) -> Option<Op> {
    Op::named(&format!("{op:?}").to_lowercase())
}

pub fn float(op: FloatOp) -> Option<Op> {
    Op::named(&format!("f{op:?}").to_lowercase())
}

fn apply_to_all(t: &mut Translator, op: Option<Op>, ty: TypeId, operands: &[ir::Value]) -> Result<Option<Value>> {
    let Some((op, (_, whole))) = op.zip(vector_shape(t.cx, ty)) else { return Ok(None) };
    if !(t.cx.knows)(op, whole, whole) || is_mask(t.cx, ty) && !matches!(op, Op::And | Op::Or | Op::Xor) {
        return Ok(None);
    }
    let args = alike(t, &operands[..op.arity()])?;
    Ok(Some(t.b.compute(op, t.b.ty(args[0]), &args)))
}

pub fn lanewise(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Value>> {
    let intrinsic = t.cx.called_intrinsic(inst);
    let operands = &inst.operands[usize::from(intrinsic.is_some())..];
    let op = match (&inst.opcode, intrinsic) {
        (&Opcode::Binary(op), _) => binary(op),
        (&Opcode::Float(op), _) => contractible(t.cx, inst).or(float(op)),
        (Opcode::FloatNegate, _) => Some(Op::FNeg),
        // All ones is -1 at any width, and the greatest too, so masks compare as their bits do.
        (&Opcode::Compare(predicate), _) => return compare(t, int_comparison(predicate), operands),
        (&Opcode::FloatCompare(predicate), _) => return compare(t, float_comparison(predicate), operands),
        (Opcode::Select, _) => return select_vectors(t, operands).map(Some),
        (Opcode::Freeze, _) => {
            let value = vector_operand(t, operands[0])?;
            let registers = vector_registers(t, Vector { value, count: t.b.ty(value).lanes() });
            let registers = registers.into_iter().map(|register| freeze(t, register)).collect();
            return Ok(Some(from_registers(t.b, registers)));
        }
        (Opcode::ElementPointer(element), _) => return vector_of_pointers(t, *element, inst),
        (_, Some(Intrinsic::Integer(IntegerIntrinsic::ByteSwap))) => return swap_bytes(t, operands[0]).map(Some),
        (_, Some(Intrinsic::Integer(kind))) => values::native(kind),
        (_, Some(Intrinsic::Math(name, _))) => math_op(name),
        (_, Some(Intrinsic::MultiplyAdd)) => t.cx.contracts.then_some(Op::FMulAdd),
        _ => None,
    };
    apply_to_all(t, op, inst.ty, operands)
}

fn compare(t: &mut Translator, (op, is_swapped): (Op, bool), operands: &[ir::Value]) -> Result<Option<Value>> {
    let args = alike(t, operands)?;
    Ok((op != Op::Const).then(|| compare_lanes(t.b, op, args[usize::from(is_swapped)], args[usize::from(!is_swapped)])))
}

fn select_vectors(t: &mut Translator, operands: &[ir::Value]) -> Result<Value> {
    let sides = alike(t, &operands[1..])?;
    let ty = t.b.ty(sides[0]).as_ints();
    let mask = if is_mask(t.cx, t.cx.type_of(operands[0])) {
        vector_as(t, operands[0], ty.lane())?
    } else {
        let bit = t.single(operands[0])?;
        let mask = t.b.resize(Op::Sext, bit, ty.lane());
        splat(t.b, mask, ty)
    };
    Ok(blend(t.b, mask, sides[0], sides[1]))
}

/// A `getelementptr` with one index.
fn vector_of_pointers(t: &mut Translator, element: TypeId, inst: &ir::Inst) -> Result<Option<Value>> {
    let (Some((_, ty)), &[base, index]) = (vector_shape(t.cx, inst.ty), &inst.operands[..]) else { return Ok(None) };
    if !(t.cx.knows)(Op::Mul, ty, ty) {
        return Ok(None);
    }
    let mut spread = |operand: ir::Value| match vector_shape(t.cx, t.cx.type_of(operand)) {
        Some(_) => vector_operand(t, operand).map(|own| resize_lanes(t.b, Op::Sext, own, ty)),
        None => {
            let scalar = t.scalar(operand)?.int();
            let scalar = resize_int(t.b, &scalar, ty.bits(), Signedness::Signed).top();
            Ok(splat(t.b, scalar, ty))
        }
    };
    let (base, index, stride) = (spread(base)?, spread(index)?, t.cx.layout.size(element));
    let offset = match stride.is_power_of_two() {
        true => t.b.with(Op::Shl, index, stride.ilog2().into()),
        false => t.b.with(Op::Mul, index, stride),
    };
    Ok(Some(t.b.binary(Op::Add, base, offset)))
}
