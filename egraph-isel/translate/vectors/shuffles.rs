//! Shuffles and byte swaps of whole vectors.

use super::build::build_vector;
use super::gather::gather;
use super::operands::{alike, vector_operand};
use super::shapes::{is_mask, vector_shape};
use crate::translate::prelude::*;

pub fn swap_bytes(t: &mut Translator, operand: ir::Value) -> Result<Value> {
    let vector = vector_operand(t, operand)?;
    let ty = t.b.ty(vector);
    let last = ty.lane().bytes() as usize - 1;
    Ok(gather(t, ty, (0..ty.bytes() as usize).map(|byte| Some((vector, byte ^ last)))))
}

pub fn shuffle_vectors(t: &mut Translator, inst: &ir::Inst) -> Result<Value> {
    let (module, sides) = (t.cx.module, &inst.operands[..2]);
    let [(each, _), (count, ty)] =
        [t.cx.type_of(sides[0]), inst.ty].map(|ty| vector_shape(t.cx, ty).expect("operands have shapes"));
    let is_undefined = |value: ir::Value| matches!(module.constant(value), Some(ConstKind::Undefined));
    let pick = |index: usize| {
        let number = match module.constant(inst.operands[2]).filter(|_| index < count)? {
            ConstKind::Aggregate(mask) if is_undefined(ir::Value::Const(mask[index])) => return None,
            ConstKind::Aggregate(mask) => module.integer(ir::Value::Const(mask[index]))?,
            _ => 0,
        };
        Some(number as usize % (2 * each)).filter(|number| !is_undefined(sides[number / each]))
    };
    let picks = Vec::from_iter((0..ty.lanes()).map(pick));
    let first = picks.iter().flatten().copied().next().unwrap_or(0);
    if picks.iter().flatten().all(|&number| number == first) && t.vector(sides[first / each]).is_none() {
        let mut scalar = t.value(sides[first / each])?[first % each];
        if is_mask(t.cx, inst.ty) {
            scalar = t.b.resize(Op::Sext, scalar, ty.lane());
        }
        return Ok(build_vector(t, &vec![Some(scalar); ty.lanes()], ty.lane()));
    }
    let vectors = alike(t, sides)?;
    let ty = ty.with_lane(t.b.ty(vectors[0]));
    let size = ty.lane().bytes() as usize;
    let from =
        |byte: usize| picks[byte / size].map(|number| (vectors[number / each], number % each * size + byte % size));
    Ok(gather(t, ty, (0..ty.bytes() as usize).map(from)))
}
