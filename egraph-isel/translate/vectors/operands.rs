//! An operand as one value, whether or not it was made as one.

use super::build::build_vector;
use super::masks::resize_lanes;
use super::shapes::{from_registers, is_mask, vector_shape};
use super::vectorise::vectorise;
use crate::translate::prelude::*;
use crate::translate::values::{operands_of, regroup, same_bits};

pub fn vector_operand(t: &mut Translator, value: ir::Value) -> Result<Value> {
    match t.vector(value) {
        Some(vector) => Ok(vector.value),
        None => vector_as(t, value, vector_shape(t.cx, t.cx.type_of(value)).expect("operands have shapes").1.lane()),
    }
}

/// `lane` is the type of its lanes, or for a mask any integer.
pub fn vector_as(t: &mut Translator, value: ir::Value, lane: Ty) -> Result<Value> {
    if let Some(vector) = t.vector(value) {
        return Ok(resize_lanes(t.b, Op::Sext, vector.value, lane));
    }
    let lanes = t.value(value)?;
    let whole = as_whole(t, &lanes, lane);
    Ok(whole.unwrap_or_else(|| lane_by_lane(t, value, &lanes, lane)))
}

/// A vector as an instruction takes it. A mask is one flag for each lane.
pub fn vector_register(t: &mut Translator, value: ir::Value, ty: Ty) -> Result<Option<Value>> {
    if !is_mask(t.cx, t.cx.type_of(value)) {
        return vector_operand(t, value).map(|vector| same_bits(t.b, vector, ty));
    }
    let mask = vector_as(t, value, Ty::I8)?;
    Ok((ty == t.b.ty(mask).with_lane(Ty::FLAG)).then(|| t.b.compute(Op::Trunc, ty, &[mask])))
}

/// The reverse, for a vector of so many lanes.
pub fn from_register(t: &mut Translator, register: Value, ty: Ty, count: usize) -> Option<Value> {
    match t.b.ty(register) {
        own if own == Ty::FLAG.times(count) => Some(t.b.compute(Op::Sext, Ty::I8.times(count), &[register])),
        own => (own.bytes() >= ty.bytes()).then(|| same_bits(t.b, register, ty))?,
    }
}

/// A vector that need not be built lane by lane, though selection may still do so.
pub fn as_whole(t: &mut Translator, lanes: &[Value], lane: Ty) -> Option<Value> {
    if let Some(&vector) = t.scattered.get(lanes) {
        return Some(resize_lanes(t.b, Op::Sext, vector, lane));
    }
    let is_constant = lanes.iter().all(|&own| t.b.function.constant(own).is_some());
    if is_constant || !lanes.len().is_power_of_two() {
        return None;
    }
    if let Some(int) = t.wholes.get(lanes).cloned().filter(|int| int.bits == lane.bits() * lanes.len() as u32) {
        let each = lane.filling(t.b.ty(int.limbs[0]).bytes());
        let parts = int.limbs.into_iter().map(|limb| regroup(t.b, limb, each)).collect();
        return Some(from_registers(t.b, parts));
    }
    let known = t.b.function.values.len();
    let vector = vectorise(t, lanes)?;
    let (is_old, vector) = (vector.index() < known, resize_lanes(t.b, Op::Sext, vector, lane));
    if is_old || operands_of(t.b, Op::Load, lanes[0]).is_some() {
        return Some(vector);
    }
    let lanes = Vec::from_iter(lanes.iter().map(|&own| Some(t.b.resize(Op::Sext, own, lane))));
    let built = build_vector(t, &lanes, lane);
    Some(t.b.either(vector, built))
}

/// A vector of integers from scalars of any type. Truths fill their lanes.
pub fn vector_of_lanes(t: &mut Translator, scalars: &[Value], ty: Ty) -> Value {
    let is_shaped = t.b.ty(scalars[0]).bits() == ty.bits() && scalars.len() == ty.lanes();
    if let Some(whole) = is_shaped.then(|| as_whole(t, scalars, t.b.ty(scalars[0]))).flatten() {
        return regroup(t.b, whole, ty);
    }
    let mut as_int = |&scalar: &Value| {
        let bits = t.b.bitcast(scalar, Ty::holding(t.b.ty(scalar).bits()));
        Some(t.b.resize(Op::Sext, bits, ty.lane()))
    };
    let mut lanes = Vec::from_iter(scalars.iter().map(&mut as_int));
    lanes.resize(ty.lanes(), None);
    build_vector(t, &lanes, ty.lane())
}

fn lane_by_lane(t: &mut Translator, value: ir::Value, scalars: &[Value], lane: Ty) -> Value {
    let mut lanes =
        Vec::from_iter(defined_lanes(t.cx, value, scalars.len()).into_iter().zip(scalars).map(|(is_defined, &own)| {
            is_defined.then(|| if is_mask(t.cx, t.cx.type_of(value)) { t.b.resize(Op::Sext, own, lane) } else { own })
        }));
    lanes.resize(lanes.len().next_power_of_two(), None);
    build_vector(t, &lanes, lane)
}

/// Which lanes a constant, or a chain of insertions into one, gives a value.
fn defined_lanes(cx: &Context, mut value: ir::Value, count: usize) -> Vec<bool> {
    let mut is_defined = vec![false; count];
    for _ in 0..count {
        let Some(step) = cx.uses.definition(value).filter(|own| matches!(own.opcode, Opcode::InsertElement)) else {
            break;
        };
        let Some(index) = cx.module.integer(step.operands[2]) else { break };
        (is_defined[index as usize % count], value) = (true, step.operands[0]);
    }
    let is_given = |index: usize| match cx.module.constant(value) {
        Some(ConstKind::Aggregate(members)) => {
            !matches!(cx.module.constants[members[index]].kind, ConstKind::Undefined)
        }
        constant => !matches!(constant, Some(ConstKind::Undefined)),
    };
    (0..count).map(|index| is_defined[index] || is_given(index)).collect()
}

/// The first operand that is one value already decides how wide the lanes of masks are.
pub fn alike(t: &mut Translator, operands: &[ir::Value]) -> Result<Vec<Value>> {
    let own = operands.iter().find_map(|&operand| t.vector(operand)).map(|own| t.b.ty(own.value));
    let ty = own.or(vector_shape(t.cx, t.cx.type_of(operands[0])).map(|shape| shape.1));
    operands.iter().map(|&operand| vector_as(t, operand, ty.expect("operands have shapes").lane())).collect()
}
