//! Whole vectors in memory, and single lanes of vectors.

use super::arithmetic::{blend, compare_registers};
use super::operands::vector_operand;
use super::shapes::{
    Translated, build_vector, each_register, is_mask, registers_for, regroup_vector, scalar_at, vector_of_registers,
    vector_shape,
};
use crate::ir::Access;
use crate::translate::memory::{load_piece, stack_object, store_piece};
use crate::translate::prelude::*;
use crate::translate::values::{
    SHORT, extract_element, extract_lane, integer, pack, regroup, resize_int, scalars_of, splat, with_lane,
};

/// The address of a vector that is whole registers or one integer, with the type of each access.
fn vector_place(t: &mut Translator, inst: &ir::Inst, ty: TypeId, access: Access) -> Result<Option<(Address, Ty)>> {
    let pointer = inst.operands[inst.operands.len() - 1];
    let is_plain = access.ordering.is_none() && !inst.flags.contains(Flags::VOLATILE) && !is_mask(t.cx, ty);
    let (Some((count, lane)), true) = (vector_shape(t.cx, ty), is_plain) else { return Ok(None) };
    let piece = match count as u32 * lane.bytes() {
        bytes @ (2 | 4 | 8) => Ty::holding(8 * bytes),
        bytes if bytes.is_multiple_of(SHORT) => Ty::I64.filling(registers_for(t.cx, count, lane).0.bytes()),
        _ => return Ok(None),
    };
    let address = Address { align: access.align.unwrap_or(t.cx.layout.align(ty)), ..t.address(pointer)? };
    Ok((t.cx.subtarget.unaligned_access || address.align >= piece.bytes().into()).then_some((address, piece)))
}

pub fn load_vector(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Option<Vector>> {
    let place = vector_place(t, inst, inst.ty, access)?;
    let Some(((from, piece), (count, lane))) = place.zip(vector_shape(t.cx, inst.ty)) else { return Ok(None) };
    let (ty, length) = registers_for(t.cx, count, lane);
    let register = |index: usize| {
        let loaded = load_piece(t, piece, from.plus(index as u64 * u64::from(ty.bytes())));
        let loaded = if piece.is_vector() { loaded } else { splat(t.b, loaded, piece.filling(SHORT)) };
        regroup(t.b, loaded, ty)
    };
    Ok(Some(Vector { registers: (0..length).map(register).collect(), count }))
}

pub fn store_vector(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Option<Translated>> {
    let value = inst.operands[0];
    let Some((to, piece)) = vector_place(t, inst, t.cx.type_of(value), access)? else {
        return Ok(None);
    };
    if !piece.is_vector() && vector_of_registers(t, value).is_none() {
        let lanes = scalars_of(t, value)?;
        let whole = pack(t, &lanes)?.top();
        store_piece(t, whole, to);
    } else {
        let vector = vector_operand(t, value)?;
        store_registers(t, &vector, piece, to);
    }
    Ok(Some(Translated::Parts(Parts::new())))
}

fn store_registers(t: &mut Translator, vector: &Vector, piece: Ty, to: Address) {
    for (index, whole) in regroup_vector(t, vector, piece.lane()).registers.into_iter().enumerate() {
        let stored = if piece.is_vector() { whole } else { extract_lane(t.b, whole, 0) };
        store_piece(t, stored, to.plus(index as u64 * u64::from(piece.bytes())));
    }
}

pub fn pick_lane(t: &mut Translator, inst: &ir::Inst) -> Result<Translated> {
    let (ty, index) = (t.cx.type_of(inst.operands[0]), t.cx.module.integer(inst.operands[1]));
    if let (Some(_), None) = (index, vector_of_registers(t, inst.operands[0])) {
        return extract_element(t, inst).map(Translated::Parts);
    }
    let vector = vector_operand(t, inst.operands[0])?;
    if let Some(index) = index {
        return Ok(Translated::Parts(one(scalar_at(t, &vector, index as usize % vector.count, ty))));
    }
    // Any other is loaded from a copy, which an index out of range must not leave.
    let (lane, room) = (vector.lane(t.b), vector.count.next_power_of_two() as u64);
    let piece = Ty::I64.filling(vector.ty(t.b).bytes());
    let copy =
        Address::new(stack_object(t, (room * u64::from(lane.bytes())).max(SHORT.into()), SHORT.into())?, SHORT.into());
    store_registers(t, &vector, piece, copy);
    let index = t.scalar(inst.operands[1])?.int();
    let index = resize_int(t.b, &index, t.b.pointer.bits(), Signedness::Unsigned).top();
    let index = t.b.with(Op::And, index, room - 1);
    let offset = t.b.with(Op::Shl, index, lane.bytes().ilog2().into());
    let place = Address::new(t.b.binary(Op::Add, copy.base, offset), lane.bytes().into());
    let picked = load_piece(t, lane, place);
    Ok(Translated::Parts(one(if is_mask(t.cx, ty) { t.b.resize(Op::Zext, picked, Ty::I1) } else { picked })))
}

fn insert_into_vector(t: &mut Translator, scalar: ir::Value, lane: Ty) -> Result<Value> {
    let scalar = t.single(scalar)?;
    Ok(if t.b.ty(scalar) == Ty::I1 { t.b.resize(Op::Sext, scalar, lane) } else { scalar })
}

/// The scalars of a vector that is made by inserting them into a constant.
fn inserted_lanes(t: &mut Translator, inst: &ir::Inst, count: usize, lane: Ty) -> Result<Option<Vec<Option<Value>>>> {
    let (mut written, mut step) = (vec![None; count], inst);
    let start = loop {
        let index = t.cx.module.integer(step.operands[2]).and_then(|index| written.get_mut(index as usize));
        let Some(place @ None) = index else { return Ok(None) };
        *place = Some(step.operands[1]);
        match t.cx.uses.definition(step.operands[0]) {
            Some(earlier) if matches!(earlier.opcode, Opcode::InsertElement) => step = earlier,
            _ => break t.cx.module.constant(step.operands[0]),
        }
    };
    let given = |index: usize| match start? {
        ConstKind::Undefined => Some(None),
        ConstKind::Aggregate(members) => {
            let member = Some(ir::Value::Const(members[index]));
            Some(member.filter(|&member| !matches!(t.cx.module.constant(member), Some(ConstKind::Undefined))))
        }
        _ => None,
    };
    let scalars: Option<Vec<_>> =
        written.into_iter().enumerate().map(|(index, own)| own.map(Some).or_else(|| given(index))).collect();
    let translate = |scalar: Option<ir::Value>| scalar.map(|scalar| insert_into_vector(t, scalar, lane)).transpose();
    scalars.map(|scalars| scalars.into_iter().map(translate).collect()).transpose()
}

pub fn replace_lane(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Vector>> {
    let Some((count, lane)) = vector_shape(t.cx, inst.ty) else { return Ok(None) };
    // Each step of a chain is built whole, so a long one would cost the square of its length.
    if count <= SHORT as usize
        && let Some(lanes) = inserted_lanes(t, inst, count, lane)?
    {
        return Ok(Some(build_vector(t, &lanes, lane)));
    }
    let mut vector = vector_operand(t, inst.operands[0])?;
    let (ty, lane) = (vector.ty(t.b), vector.lane(t.b));
    let scalar = insert_into_vector(t, inst.operands[1], lane)?;
    if let Some(index) = t.cx.module.integer(inst.operands[2]) {
        let index = index as usize % count;
        vector.registers[index / ty.lanes()] =
            with_lane(t, vector.registers[index / ty.lanes()], scalar, index % ty.lanes());
        return Ok(Some(vector));
    }
    let index = t.scalar(inst.operands[2])?.int();
    let index = resize_int(t.b, &index, lane.bits(), Signedness::Unsigned).top();
    let numbers = Vec::from_iter((0..count).map(|number| Some(t.b.constant(integer(lane), number as u64))));
    let numbers = build_vector(t, &numbers, integer(lane));
    let (index, new) = (splat(t.b, index, numbers.ty(t.b)), splat(t.b, scalar, ty));
    Ok(Some(each_register(t, [&vector, &numbers], |t, [old, numbers]| {
        let chosen = compare_registers(t.b, Op::Eq, numbers, index);
        blend(t.b, chosen, new, old)
    })))
}
