//! Loads and stores of vectors, and single lanes of them.

use super::build::build_vector;
use super::masks::{blend, compare_lanes};
use super::memory::{load_whole, store_whole, vector_object};
use super::operands::{as_whole, vector_operand};
use super::shapes::{Translated, is_mask, may_vectorise, scalar_at, table_type, vector_shape};
use super::vectorise::vectorise;
use crate::ir::Access;
use crate::translate::memory::{address_of, load_piece, store_piece};
use crate::translate::prelude::*;
use crate::translate::values::{extract_element, register_type, regroup, resize_int, splat, with_lane};

/// The address of an access that is neither atomic nor volatile, and not to a mask.
fn plain_address(t: &mut Translator, inst: &ir::Inst, ty: TypeId, access: Access) -> Result<Option<Address>> {
    if access.ordering.is_some() || inst.flags.contains(Flags::VOLATILE) || is_mask(t.cx, ty) {
        return Ok(None);
    }
    let (pointer, align) = (inst.operands[inst.operands.len() - 1], access.align.unwrap_or(t.cx.layout.align(ty)));
    address_of(t, pointer, align, t.cx.layout.size(ty), false).map(Some)
}

pub fn load_vector(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Option<Value>> {
    match (plain_address(t, inst, inst.ty, access)?, vector_shape(t.cx, inst.ty)) {
        (Some(from), Some((count, ty))) => load_whole(t, ty, count, from),
        _ => Ok(None),
    }
}

/// Lanes that have nothing in common are stored one by one.
pub fn store_vector(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Option<Translated>> {
    let (operand, source) = (inst.operands[0], t.cx.type_of(inst.operands[0]));
    let (Some(to), Some((count, ty))) = (plain_address(t, inst, source, access)?, vector_shape(t.cx, source)) else {
        return Ok(None);
    };
    let value = if t.vector(operand).is_some() || t.cx.module.constant(operand).is_some() {
        Some(vector_operand(t, operand)?)
    } else {
        let lanes = t.value(operand)?;
        as_whole(t, &lanes, ty.lane())
    };
    let is_stored = value.map_or(Ok(false), |value| store_whole(t, Vector { value, count }, to))?;
    Ok(is_stored.then(|| Translated::Parts(Parts::new())))
}

/// A wide integer whose limbs are treated alike is a vector too.
pub fn store_limbs(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Option<Translated>> {
    let (operand, source) = (inst.operands[0], t.cx.type_of(inst.operands[0]));
    let is_wide = matches!(t.cx.module.types[source], Type::Int(128 | 256)) && t.cx.module.constant(operand).is_none();
    if !is_wide || !may_vectorise(t.cx) {
        return Ok(None);
    }
    let (Some(to), limbs) = (plain_address(t, inst, source, access)?, t.value(operand)?) else { return Ok(None) };
    let vector = if (t.cx.holds)(Ty::I64.times(limbs.len())) { vectorise(t, &limbs) } else { None };
    let is_stored = vector.map_or(Ok(false), |value| store_whole(t, Vector { value, count: limbs.len() }, to))?;
    Ok(is_stored.then(|| Translated::Parts(Parts::new())))
}

pub fn pick_lane(t: &mut Translator, inst: &ir::Inst) -> Result<Translated> {
    let (source, index) = (t.cx.type_of(inst.operands[0]), t.cx.module.integer(inst.operands[1]));
    if let (Some(_), None) = (index, t.vector(inst.operands[0])) {
        return extract_element(t, inst).map(Translated::Parts);
    }
    let vector = vector_operand(t, inst.operands[0])?;
    let ty = t.b.ty(vector);
    if let Some(index) = index {
        return Ok(Translated::Parts(one(scalar_at(t, vector, index as usize % ty.lanes(), source))));
    }
    let index = lane_number(t, inst.operands[1], ty)?;
    let picked = if table_type(t.cx, ty).is_some() {
        let index = t.b.resize(Op::Zext, index, Ty::I64);
        t.b.compute(Op::Lane, ty.lane(), &[vector, index])
    } else if ty.bytes() <= 8 && ty.lane().is_int() {
        let bits = regroup(t.b, vector, Ty::holding(8 * ty.bytes()));
        let start = t.b.with(Op::Shl, index, ty.bits().ilog2().into());
        let start = t.b.resize(Op::Zext, start, t.b.ty(bits));
        let lowered = t.b.binary(Op::LShr, bits, start);
        t.b.resize(Op::Zext, lowered, ty.lane())
    } else {
        let place = copy_with_lane(t, vector, index)?.1;
        load_piece(t, ty.lane(), place)
    };
    Ok(Translated::Parts(one(if is_mask(t.cx, source) { t.b.resize(Op::Zext, picked, Ty::I1) } else { picked })))
}

/// An index out of range must not leave the vector.
fn lane_number(t: &mut Translator, index: ir::Value, ty: Ty) -> Result<Value> {
    let index = t.scalar(index)?.int();
    let index = resize_int(t.b, &index, t.b.pointer.bits(), Signedness::Unsigned).top();
    Ok(t.b.with(Op::And, index, ty.lanes() as u64 - 1))
}

/// The address of a copy in the frame, and that of one lane in it.
fn copy_with_lane(t: &mut Translator, value: Value, index: Value) -> Result<(Address, Address)> {
    let ty = t.b.ty(value);
    let copy = match t.frame.copies.get(&value) {
        Some(&(block, copy)) if block == t.b.block => copy,
        _ => {
            let copy = vector_object(t, ty)?;
            assert!(store_whole(t, Vector { value, count: ty.lanes() }, copy)?, "a vector can be stored");
            t.frame.copies.insert(value, (t.b.block, copy));
            copy
        }
    };
    let offset = t.b.with(Op::Shl, index, ty.lane().bytes().ilog2().into());
    Ok((copy, Address::new(t.b.binary(Op::Add, copy.base, offset), ty.lane().bytes().into())))
}

/// A chain of insertions into a constant stays a list of lanes, until something needs the vector.
pub fn replace_lane(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Value>> {
    let index = t.cx.module.integer(inst.operands[2]);
    if index.is_some() && t.vector(inst.operands[0]).is_none() {
        return Ok(None);
    }
    let (vector, scalar) = (vector_operand(t, inst.operands[0])?, t.single(inst.operands[1])?);
    let ty = t.b.ty(vector);
    let scalar = t.b.resize(Op::Sext, scalar, ty.lane());
    if let Some(index) = index {
        return Ok(Some(with_lane(t, vector, scalar, index as usize % ty.lanes())));
    }
    let index = lane_number(t, inst.operands[2], ty)?;
    if register_type(t.cx, ty).bytes() <= 8 {
        let (copy, place) = copy_with_lane(t, vector, index)?;
        store_piece(t, scalar, place);
        let changed = load_whole(t, ty, ty.lanes(), copy)?;
        t.frame.copies.remove(&vector);
        t.frame.copies.extend(changed.map(|changed| (changed, (t.b.block, copy))));
        return Ok(changed);
    }
    let lane = ty.as_ints().lane();
    let numbers = Vec::from_iter((0..ty.lanes()).map(|number| Some(t.b.constant(lane, number as u64))));
    let (numbers, index) = (build_vector(t, &numbers, lane), t.b.resize(Op::Zext, index, lane));
    let (index, new) = (splat(t.b, index, ty.as_ints()), splat(t.b, scalar, ty));
    let chosen = compare_lanes(t.b, Op::Eq, numbers, index);
    Ok(Some(blend(t.b, chosen, new, vector)))
}
