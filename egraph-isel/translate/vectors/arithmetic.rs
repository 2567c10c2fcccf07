//! Operations that treat all lanes alike, and reductions.

use super::casts::lane_signs;
use super::gather::gather;
use super::operands::{Fill, alike, resized, vector_as, vector_operand};
use super::shapes::{
    Translated, build_vector, each_register, is_mask, registers_for, vector_of_registers, vector_shape,
};
use super::shuffles::swap_bytes;
use crate::ir::{IntegerIntrinsic, Reduction};
use crate::translate::prelude::*;
use crate::translate::values::{
    self, SHORT, compare_with, contractible, extract_lane, float_comparison, freeze, int_comparison, integer,
    integer_intrinsic, math_op, narrow_int, regroup, resize_int, short_registers,
};

fn binary(op: BinaryOp) -> Option<Op> {
    Op::named(&format!("{op:?}").to_lowercase())
}

fn float(op: FloatOp) -> Option<Op> {
    Op::named(&format!("f{op:?}").to_lowercase())
}

pub fn compare_registers(b: &mut Builder, op: Op, left: Value, right: Value) -> Value {
    let (ty, holds) = (b.ty(left), b.binary(op, left, right));
    b.compute(Op::Sext, integer(ty).filling(ty.bytes()), &[holds])
}

pub fn blend(b: &mut Builder, mask: Value, then: Value, otherwise: Value) -> Value {
    let (ty, inverse) = (b.ty(then), b.not(mask));
    let [then, otherwise] = [(then, mask), (otherwise, inverse)].map(|(side, mask)| {
        let bits = regroup(b, side, b.ty(mask));
        b.binary(Op::And, bits, mask)
    });
    let either = b.binary(Op::Or, then, otherwise);
    regroup(b, either, ty)
}

fn apply_to_all(t: &mut Translator, op: Option<Op>, ty: ir::TypeId, operands: &[ir::Value]) -> Result<Option<Vector>> {
    let Some((op, (count, lane))) = op.zip(vector_shape(t.cx, ty)) else { return Ok(None) };
    let whole = registers_for(t.cx, count, lane).0;
    let is_logic = matches!(op, Op::And | Op::Or | Op::Xor);
    if !(t.cx.knows)(op, whole, whole) || is_mask(t.cx, ty) && !is_logic {
        return Ok(None);
    }
    let args = alike(t, &operands[..op.arity()])?;
    let register = |index: usize| {
        let args = Vec::from_iter(args.iter().map(|arg| arg.registers[index]));
        t.b.compute(op, t.b.ty(args[0]), &args)
    };
    Ok(Some(Vector { registers: (0..args[0].registers.len()).map(register).collect(), count }))
}

pub fn lanewise(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Vector>> {
    let (mut operands, intrinsic) = (&inst.operands[..], t.cx.called_intrinsic(inst));
    if intrinsic.is_some() {
        operands = &operands[1..];
    }
    let op = match (&inst.opcode, intrinsic) {
        (&Opcode::Binary(op), _) => binary(op),
        (&Opcode::Float(op), _) => contractible(t.cx, inst).or(float(op)),
        (Opcode::FloatNegate, _) => Some(Op::FNeg),
        (&Opcode::Compare(predicate), _) => return compare_integers(t, predicate, operands),
        (&Opcode::FloatCompare(predicate), _) => {
            let ((op, is_swapped), args) = (float_comparison(predicate), alike(t, operands)?);
            let sides = [&args[usize::from(is_swapped)], &args[usize::from(!is_swapped)]];
            return Ok((op != Op::Const)
                .then(|| each_register(t, sides, |t, [left, right]| compare_registers(t.b, op, left, right))));
        }
        (Opcode::Select, _) => return select_vectors(t, operands).map(Some),
        (Opcode::Freeze, _) => {
            let vector = vector_operand(t, operands[0])?;
            return Ok(Some(each_register(t, [&vector], |t, [own]| freeze(t, own))));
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

/// All ones is -1 at any width, and the greatest too, so masks compare as their bits do.
fn compare_integers(t: &mut Translator, predicate: IntPredicate, operands: &[ir::Value]) -> Result<Option<Vector>> {
    let ((op, is_swapped), args) = (int_comparison(predicate), alike(t, operands)?);
    let sides = [&args[usize::from(is_swapped)], &args[usize::from(!is_swapped)]];
    Ok(Some(each_register(t, sides, |t, [left, right]| {
        let mask = compare_registers(t.b, if op == Op::Ne { Op::Eq } else { op }, left, right);
        if op == Op::Ne { t.b.not(mask) } else { mask }
    })))
}

fn select_vectors(t: &mut Translator, operands: &[ir::Value]) -> Result<Vector> {
    let all_masks = operands.iter().all(|&operand| is_mask(t.cx, t.cx.type_of(operand)));
    let mut sides = alike(t, &operands[usize::from(!all_masks)..])?;
    let (lane, count) = (integer(sides[0].lane(t.b)), sides[0].count);
    let mask = if all_masks {
        sides.remove(0)
    } else if is_mask(t.cx, t.cx.type_of(operands[0])) {
        vector_as(t, operands[0], lane)?
    } else {
        let bit = t.single(operands[0])?;
        let mask = t.b.resize(Op::Sext, bit, lane);
        build_vector(t, &vec![Some(mask); count], lane)
    };
    Ok(each_register(t, [&mask, &sides[0], &sides[1]], |t, [mask, then, otherwise]| blend(t.b, mask, then, otherwise)))
}

/// A `getelementptr` with one index.
fn vector_of_pointers(t: &mut Translator, element: ir::TypeId, inst: &ir::Inst) -> Result<Option<Vector>> {
    let (Some((count, lane)), &[base, index]) = (vector_shape(t.cx, inst.ty), &inst.operands[..]) else {
        return Ok(None);
    };
    let mut spread = |operand: ir::Value| match vector_shape(t.cx, t.cx.type_of(operand)) {
        Some(_) => vector_operand(t, operand).map(|own| resized(t, own, lane, Fill::Sign)),
        None => {
            let scalar = t.scalar(operand)?.int();
            let scalar = resize_int(t.b, &scalar, lane.bits(), ir::Signedness::Signed).top();
            Ok(build_vector(t, &vec![Some(scalar); count], lane))
        }
    };
    let (base, index, stride) = (spread(base)?, spread(index)?, t.cx.layout.size(element));
    Ok(Some(each_register(t, [&base, &index], |t, [base, index]| {
        let offset = match stride.is_power_of_two() {
            true => t.b.with(Op::Shl, index, stride.ilog2().into()),
            false => t.b.with(Op::Mul, index, stride),
        };
        t.b.binary(Op::Add, base, offset)
    })))
}

/// Folds the registers into one, and then that one's halves until a lane is left.
pub fn reduce_vector(t: &mut Translator, reduction: Reduction, inst: &ir::Inst) -> Result<Option<Translated>> {
    let operand = inst.operands[inst.operands.len() - 1];
    let op = match reduction {
        Reduction::Binary(op) => binary(op),
        Reduction::Integer(kind) => values::native(kind),
        Reduction::Float(op) if inst.flags.contains(Flags::REASSOCIATE) => float(op),
        Reduction::Float(_) => None,
        Reduction::Math(name) => math_op(name),
    };
    let Some((op, vector)) =
        op.zip(vector_of_registers(t, operand)).filter(|(_, vector)| vector.count.is_power_of_two())
    else {
        return Ok(None);
    };
    if is_mask(t.cx, t.cx.type_of(operand)) {
        let bits = lane_signs(t, &vector)?;
        let result = match op {
            Op::Or | Op::UMax | Op::SMin => compare_with(t.b, IntPredicate::Ne, &bits, 0),
            Op::And | Op::Mul | Op::UMin | Op::SMax => compare_with(t.b, IntPredicate::Eq, &bits, -1),
            _ => {
                let count = integer_intrinsic(t, IntegerIntrinsic::CountOnes, std::slice::from_ref(&bits), bits.bits)?;
                narrow_int(t.b, &count, 1).top()
            }
        };
        return Ok(Some(Translated::Parts(one(result))));
    }
    let (lane, pieces) = (vector.lane(t.b), short_registers(t.b, &vector));
    let mut total = pieces[1..].iter().fold(pieces[0], |total, &piece| t.b.binary(op, total, piece));
    let mut bytes = (vector.count as u32 * lane.bytes()).min(SHORT);
    // Neighbours are added into lanes of twice the width, which is one step each.
    while op == Op::Add && t.b.ty(total).lane().bytes() < bytes.min(8) {
        let half = t.b.ty(total);
        let pairs = regroup(t.b, total, Ty::holding(2 * half.bits()).filling(SHORT));
        let (odd, even) = (t.b.with(Op::LShr, pairs, half.bits().into()), t.b.with(Op::And, pairs, half.mask()));
        total = t.b.binary(Op::Add, odd, even);
    }
    let ty = t.b.ty(total);
    while bytes > ty.lane().bytes() {
        bytes /= 2;
        let upper =
            gather(t, std::array::from_fn(|byte| (byte < bytes as usize).then(|| (total, byte + bytes as usize))));
        let upper = regroup(t.b, upper, ty);
        total = t.b.binary(op, total, upper);
    }
    let mut result = extract_lane(t.b, total, 0);
    if lane.is_int() {
        result = t.b.resize(Op::Zext, result, lane);
    } else if let [_, start, _] = inst.operands[..] {
        let start = t.single(start)?;
        result = t.b.binary(op, start, result);
    }
    Ok(Some(Translated::Parts(one(result))))
}
