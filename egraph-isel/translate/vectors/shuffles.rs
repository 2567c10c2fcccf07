//! Shuffles and byte swaps of whole vectors.

use super::gather::{BYTES, gather};
use super::operands::{alike, vector_operand};
use super::shapes::{assemble_lanes, build_vector};
use crate::translate::prelude::*;
use crate::translate::values::{operands_of, short_registers};

/// A vector of `count` lanes, each byte of which is the one that `source` names by its vector and its offset.
fn rearrange(t: &mut Translator, vectors: &[Vector], count: usize, source: impl Fn(usize) -> Source) -> Vector {
    let (lane, pieces) = (vectors[0].lane(t.b), Vec::from_iter(vectors.iter().map(|own| short_registers(t.b, own))));
    let bytes = count * lane.bytes() as usize;
    let piece = |start: usize| {
        let from = |byte: usize| source(Some(start + byte).filter(|&at| at < bytes)?);
        gather(t, std::array::from_fn(|byte| from(byte).map(|(vector, at)| (pieces[vector][at / BYTES], at % BYTES))))
    };
    let made = Vec::from_iter((0..bytes).step_by(BYTES).map(piece));
    assemble_lanes(t, &made, count, lane)
}

type Source = Option<(usize, usize)>;

pub fn swap_bytes(t: &mut Translator, operand: ir::Value) -> Result<Vector> {
    let vector = vector_operand(t, operand)?;
    let (last, count) = (vector.lane(t.b).bytes() as usize - 1, vector.count);
    Ok(rearrange(t, &[vector], count, |byte| Some((0, byte ^ last))))
}

pub fn shuffle_vectors(t: &mut Translator, inst: &ir::Inst) -> Result<Vector> {
    let (vectors, module) = (alike(t, &inst.operands[..2])?, t.cx.module);
    let (each, lane, count) =
        (vectors[0].count, vectors[0].lane(t.b), module.types.lanes(inst.ty).unwrap_or(1) as usize);
    let is_undefined = |value: ir::Value| matches!(module.constant(value), Some(ConstKind::Undefined));
    let pick = |index: usize| {
        let number = match module.constant(inst.operands[2])? {
            ConstKind::Aggregate(mask) if is_undefined(ir::Value::Const(mask[index])) => return None,
            ConstKind::Aggregate(mask) => module.integer(ir::Value::Const(mask[index]))?,
            _ => 0,
        };
        Some(number as usize % (2 * each)).filter(|number| !is_undefined(inst.operands[number / each]))
    };
    let is_first = (0..count).all(|index| pick(index).is_none_or(|number| number == 0));
    if is_first && let Some(scalar) = operands_of(t.b, Op::Splat, vectors[0].registers[0]) {
        return Ok(build_vector(t, &vec![Some(scalar[0]); count], lane));
    }
    let size = lane.bytes() as usize;
    Ok(rearrange(t, &vectors, count, |byte| {
        pick(byte / size).map(|number| (number / each, number % each * size + byte % size))
    }))
}
