//! Vectors as arguments and results: in vector registers, as integers, or else lane by lane.

use crate::translate::memory::{load, store};
use crate::translate::prelude::*;
use crate::translate::values::{
    half, join_halves, pack, packed_bits, part_types, regroup, split_scalars, split_vector, unpack,
};
use crate::translate::vectors::{
    Translated, from_registers, lanes_of, load_whole, store_whole, vector_as, vector_of_lanes, vector_shape,
};

/// The type of the registers that a vector travels in, and how many.
pub fn vector_parts(cx: &Context, ty: TypeId) -> Option<(Ty, usize)> {
    let Type::Vector(count, lane) = cx.module.types[ty] else { return None };
    let (is_float, bits) = (matches!(cx.module.types[lane], Type::Float(_)), cx.layout.bits(lane));
    let is_brain = cx.module.types[lane] == Type::Float(ir::FloatKind::BFloat);
    let lanes = (count as usize).next_power_of_two();
    cx.abi
        .vector_registers(cx.features, bits, lanes, is_float)
        .filter(|_| !is_brain && lanes <= Ty::MAX_LANES && count > 1)
}

/// The members of a value that travel by themselves.
pub fn travelling_members(cx: &Context, ty: TypeId) -> Result<Vec<TypeId>> {
    part_types(cx, ty)?;
    let (mut members, mut pending) = (Vec::new(), vec![ty]);
    while let Some(ty) = pending.pop() {
        match cx.module.types.member_count(ty).filter(|_| cx.module.types.lanes(ty).is_none()) {
            Some(count) => pending.extend((0..count).rev().filter_map(|index| cx.module.types.member(ty, index))),
            None => members.push(ty),
        }
    }
    Ok(members)
}

/// A vector of integers that fills its registers or their first bytes. A mask's lanes fill them.
fn carrier(cx: &Context, ty: TypeId, (register, count): (Ty, usize)) -> Ty {
    let lanes = (cx.module.types.lanes(ty).unwrap_or(1) as usize).next_power_of_two();
    match cx.layout.bits(cx.module.types.lane(ty)) {
        1 => Ty::holding(8 * register.bytes() * count as u32 / lanes as u32).times(lanes),
        bits => Ty::holding(bits).times(lanes),
    }
}

fn in_registers(b: &mut Builder, vector: Value, register: Ty) -> Parts {
    let ints = regroup(b, vector, b.ty(vector).as_ints());
    split_vector(b, ints, (register.bytes() / b.ty(ints).lane().bytes()) as usize)
}

/// A short vector as the whole register that holds it.
pub fn widened(b: &mut Builder, mut vector: Value, register: Ty) -> Value {
    while b.ty(vector).bytes() < register.bytes() {
        vector = join_halves(b, [vector; 2]);
    }
    vector
}

/// The machine values that an operand travels as.
pub fn outgoing(t: &mut Translator, value: ir::Value) -> Result<Parts> {
    let ty = t.cx.type_of(value);
    match (vector_parts(t.cx, ty), vector_shape(t.cx, ty), packed_bits(t.cx, ty), t.vector(value)) {
        (Some(registers), Some((_, own)), ..) => {
            let lane = if own.lane().is_float() { own } else { carrier(t.cx, ty, registers) }.lane();
            let vector = vector_as(t, value, lane)?;
            return Ok(in_registers(t.b, vector, registers.0));
        }
        (_, _, Some(bits), Some(vector)) => {
            let limb = Ty::holding(bits);
            let parts = split_vector(t.b, vector.value, (limb.bits() / t.b.ty(vector.value).bits()) as usize);
            return Ok(parts
                .into_iter()
                .take(bits.div_ceil(64) as usize)
                .map(|part| regroup(t.b, part, limb))
                .collect());
        }
        _ => {}
    }
    let (scalars, mut parts) = (t.value(value)?, Parts::new());
    let mut rest = &scalars[..];
    for member in travelling_members(t.cx, ty)? {
        let own = rest.split_off(..part_types(t.cx, member)?.len()).expect("a value has the parts of its members");
        parts.extend(match vector_parts(t.cx, member) {
            Some(registers) => {
                let vector = vector_of_lanes(t, own, carrier(t.cx, member, registers));
                in_registers(t.b, vector, registers.0)
            }
            None if packed_bits(t.cx, member).is_some() => pack(t, &split_scalars(t.cx, member, own)?)?.limbs,
            None => own.into(),
        });
    }
    Ok(parts)
}

/// The reverse, from whole registers.
pub fn incoming(t: &mut Translator, ty: TypeId, mut arrived: &[Value]) -> Result<Translated> {
    let mut parts = Parts::new();
    for member in travelling_members(t.cx, ty)? {
        let mut take = |count: usize| Parts::from(arrived.split_off(..count).expect("all parts have arrived"));
        parts.extend(match (vector_parts(t.cx, member), packed_bits(t.cx, member)) {
            (Some(registers), _) => match arrived_vector(t, member, registers, take(registers.1)) {
                vector if member == ty && vector_shape(t.cx, ty).is_some() => return Ok(Translated::Vector(vector)),
                vector => lanes_of(t, vector, member),
            },
            (_, Some(bits)) => unpack(t, &Int { bits, limbs: take(bits.div_ceil(64) as usize) }, member)?,
            _ => take(part_types(t.cx, member)?.len()),
        });
    }
    Ok(Translated::Parts(parts))
}

fn arrived_vector(t: &mut Translator, ty: TypeId, registers: (Ty, usize), arrived: Parts) -> Vector {
    let (ints, count) = (carrier(t.cx, ty, registers), t.cx.module.types.lanes(ty).unwrap_or(1) as usize);
    let each = ints.filling(registers.0.bytes());
    let arrived = arrived.into_iter().map(|register| regroup(t.b, register, each)).collect();
    let mut value = from_registers(t.b, arrived);
    while t.b.ty(value) != ints {
        value = half(t.b, value, false);
    }
    // Only the low bit of a lane of a mask is sure to be set.
    if t.cx.layout.bits(t.cx.module.types.lane(ty)) == 1 {
        let raised = t.b.with(Op::Shl, value, u64::from(ints.bits() - 1));
        value = t.b.with(Op::AShr, raised, u64::from(ints.bits() - 1));
    } else if let Some((_, own)) = vector_shape(t.cx, ty) {
        value = regroup(t.b, value, own);
    }
    Vector { value, count }
}

/// For a result that goes through memory.
pub fn store_result(t: &mut Translator, value: ir::Value, to: Address) -> Result<()> {
    let ty = t.cx.type_of(value);
    let whole = t.vector(value).filter(|_| t.cx.layout.bits(t.cx.module.types.lane(ty)) > 1);
    if whole.map_or(Ok(false), |vector| store_whole(t, vector, to))? {
        return Ok(());
    }
    let parts = t.value(value)?;
    store(t, ty, &parts, to)
}

pub fn load_result(t: &mut Translator, ty: TypeId, from: Address) -> Result<Translated> {
    let shape = vector_shape(t.cx, ty).filter(|_| t.cx.layout.bits(t.cx.module.types.lane(ty)) > 1);
    match shape.map(|(count, own)| Ok((load_whole(t, own, count, from)?, count))).transpose()? {
        Some((Some(value), count)) => Ok(Translated::vector(value, count)),
        _ => load(t, ty, from).map(Translated::Parts),
    }
}
