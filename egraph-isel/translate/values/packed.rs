//! Vectors of narrow integers, on targets that pass them as integers.

use super::lanes::{pack, unpack};
use super::registers::{regroup, split_vector};
use super::types::scalars_of;
use crate::translate::prelude::*;

/// The width of a vector that travels as an integer.
pub fn packed_bits(cx: &Context, ty: TypeId) -> Option<u32> {
    let (bits, lane) = (cx.layout.bits(ty), cx.module.types.lane(ty));
    matches!(cx.module.types[lane], Type::Int(lane_bits) if lane != ty && cx.abi.is_packed(lane_bits, bits))
        .then_some(bits)
}

pub fn pack_lanes(t: &mut Translator, value: ir::Value) -> Result<Parts> {
    let Some(bits) = packed_bits(t.cx, t.cx.type_of(value)) else { return t.value(value) };
    let Some(vector) = t.vector(value) else {
        let lanes = scalars_of(t, value)?;
        return Ok(pack(t, &lanes)?.limbs);
    };
    let limb = Ty::holding(bits);
    let parts = split_vector(t.b, vector.value, (limb.bits() / t.b.ty(vector.value).bits()) as usize);
    Ok(parts.into_iter().take(bits.div_ceil(64) as usize).map(|part| regroup(t.b, part, limb)).collect())
}

pub fn unpack_lanes(t: &mut Translator, ty: TypeId, limbs: Parts) -> Result<Parts> {
    match packed_bits(t.cx, ty) {
        Some(bits) => unpack(t, &Int { bits, limbs }, ty),
        None => Ok(limbs),
    }
}

/// Whether packing these lanes costs nothing.
pub fn is_whole(t: &Translator, ty: TypeId, lanes: &[Value]) -> bool {
    let is_constant = || lanes.iter().all(|&lane| t.b.function.constant(lane).is_some());
    packed_bits(t.cx, ty).is_some() && (t.wholes.contains_key(lanes) || is_constant())
}

/// An operation on all lanes at once, if its operands are whole.
pub fn packed_arithmetic(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let ir::Opcode::Binary(op) = inst.opcode else { return Ok(None) };
    let op = match op {
        _ if packed_bits(t.cx, inst.ty).is_none() => return Ok(None),
        BinaryOp::Add => Op::Add,
        BinaryOp::Sub => Op::Sub,
        BinaryOp::And => Op::And,
        BinaryOp::Or => Op::Or,
        BinaryOp::Xor => Op::Xor,
        _ => return Ok(None),
    };
    let sides = [t.value(inst.operands[0])?, t.value(inst.operands[1])?];
    if !sides.iter().all(|lanes| is_whole(t, inst.ty, lanes)) {
        return Ok(None);
    }
    let bits = t.cx.layout.bits(t.cx.module.types.lane(inst.ty));
    let (left, right) = (pack_lanes(t, inst.operands[0])?, pack_lanes(t, inst.operands[1])?);
    let limbs = left.into_iter().zip(right).map(|(left, right)| in_lanes(t.b, op, bits, left, right)).collect();
    unpack_lanes(t, inst.ty, limbs).map(Some)
}

/// The top bit of each lane is set aside, so that no carry leaves it. Rules know this shape.
fn in_lanes(b: &mut Builder, op: Op, bits: u32, left: Value, right: Value) -> Value {
    if !matches!(op, Op::Add | Op::Sub) {
        return b.binary(op, left, right);
    }
    // A constant would fold into the shape.
    let [left, right] = [left, right].map(|side| if b.function.constant(side).is_some() { b.hide(side) } else { side });
    let tops = (u64::MAX / (u64::MAX >> (64 - bits))) << (bits - 1);
    let mut flips = b.binary(Op::Xor, left, right);
    let left = if op == Op::Add {
        b.with(Op::And, left, !tops)
    } else {
        flips = b.not(flips);
        b.with(Op::Or, left, tops)
    };
    let (right, flips) = (b.with(Op::And, right, !tops), b.with(Op::And, flips, tops));
    let rest = b.binary(op, left, right);
    b.binary(Op::Xor, rest, flips)
}
