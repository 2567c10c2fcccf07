//! Which vectors lie in registers, and in which.

use crate::support::index_of;
use crate::translate::prelude::*;
use crate::translate::values::{
    SHORT, container_type, extract_lane, join_halves, regroup, splat, splat_bits, with_lane,
};

/// Longer vectors are split into lanes, which stays linear.
const MOST_LANES: u32 = 256;
pub enum Translated {
    Vector(Vector),
    Parts(Parts),
}

pub fn has_vectors(cx: &Context, ty: Ty) -> bool {
    (cx.knows)(Op::Splat, ty.lane(), ty)
}

pub fn is_mask(cx: &Context, ty: TypeId) -> bool {
    matches!(cx.module.types[ty], Type::Vector(_, ir::Types::BOOL))
}

/// The lanes with which a mask of so many fills one register.
pub fn mask_lane(count: u32) -> Ty {
    Ty::holding((8 * SHORT / count.next_power_of_two()).max(8))
}

/// The number and the type of the lanes, if registers can hold them. A mask is given lanes that fill one.
pub fn vector_shape(cx: &Context, ty: TypeId) -> Option<(usize, Ty)> {
    let Type::Vector(count @ 2..=MOST_LANES, lane) = cx.module.types[ty] else { return None };
    let own = Some(container_type(cx, lane).0).filter(|own| own.bits() == cx.layout.bits(lane) && !cx.is_half(lane))?;
    let own = if own == Ty::I1 { mask_lane(count) } else { own };
    has_vectors(cx, Ty::V16I8).then_some((count as usize, own))
}

/// The type and the number of the registers that hold so many lanes.
pub fn registers_for(cx: &Context, count: usize, lane: Ty) -> (Ty, usize) {
    let (bytes, long) = (count as u32 * lane.bytes(), lane.filling(2 * SHORT));
    let ty = if bytes.is_multiple_of(long.bytes()) && has_vectors(cx, long) { long } else { lane.filling(SHORT) };
    (ty, bytes.div_ceil(ty.bytes()) as usize)
}

pub fn vector_parameters(t: &mut Translator, block: BlockId, ty: TypeId) -> Option<Vector> {
    let (count, lane) = vector_shape(t.cx, ty)?;
    let (ty, length) = registers_for(t.cx, count, lane);
    Some(Vector { registers: (0..length).map(|_| t.b.param(block, ty)).collect(), count })
}

pub fn vector_of_registers(t: &Translator, value: ir::Value) -> Option<Vector> {
    if let ir::Value::Local(local) = value { t.vectors.get(&local).cloned() } else { None }
}

/// A vector of scalars, where `None` is junk.
pub fn build_vector(t: &mut Translator, lanes: &[Option<Value>], lane: Ty) -> Vector {
    let ty = registers_for(t.cx, lanes.len(), lane).0;
    Vector { registers: lanes.chunks(ty.lanes()).map(|own| built_register(t, own, ty)).collect(), count: lanes.len() }
}

/// Starts from the constants or from the most frequent scalar, and inserts the others.
fn built_register(t: &mut Translator, lanes: &[Option<Value>], ty: Ty) -> Value {
    let numbers = Vec::from_iter(lanes.iter().map(|lane| t.b.function.constant((*lane)?)));
    let copies = |lane: &Value| lanes.iter().filter(|&&other| other == Some(*lane)).count();
    let Some(common) = lanes.iter().flatten().copied().rev().max_by_key(copies) else {
        return splat_bits(t.b, ty, 0);
    };
    let is_pooled =
        numbers.iter().flatten().count() > copies(&common) + usize::from(numbers.contains(&None) && ty.lanes() > 2);
    let mut whole = if is_pooled { constant_register(t, &numbers, ty) } else { splat(t.b, common, ty) };
    for (index, (&lane, number)) in lanes.iter().zip(numbers).enumerate() {
        if let Some(lane) = lane.filter(|&lane| if is_pooled { number.is_none() } else { lane != common }) {
            whole = with_lane(t, whole, lane, index);
        }
    }
    whole
}

pub fn constant_register(t: &mut Translator, numbers: &[Option<u64>], ty: Ty) -> Value {
    let bytes = |index: usize| {
        numbers.get(index).copied().flatten().unwrap_or(0).to_le_bytes().into_iter().take(ty.lane().bytes() as usize)
    };
    let bytes = Vec::from_iter((0..ty.lanes()).flat_map(bytes));
    let whole = if bytes.chunks(8).all(|word| *word == bytes[..8]) {
        splat_bits(t.b, Ty::I64.filling(ty.bytes()), t.cx.layout.model.number_in(&bytes[..8]))
    } else {
        let index = index_of(&mut t.b.function.info.pool, bytes);
        let address = t.b.symbol(Op::Symbol, Symbol::Pool(index));
        t.b.compute(Op::FromPool, Ty::I64.filling(ty.bytes()), &[address])
    };
    regroup(t.b, whole, ty)
}

pub fn assemble_lanes(t: &mut Translator, pieces: &[Value], count: usize, lane: Ty) -> Vector {
    let (ty, length) = registers_for(t.cx, count, lane);
    let register = |own: &[Value]| match *own {
        [low, high] => join_halves(t.b, [low, high], ty),
        _ => regroup(t.b, own[0], ty),
    };
    Vector { registers: pieces.chunks((ty.bytes() / SHORT) as usize).take(length).map(register).collect(), count }
}

/// One scalar of a vector whose type in the source is `ty`.
pub fn scalar_at(t: &mut Translator, vector: &Vector, index: usize, ty: TypeId) -> Value {
    let each = vector.ty(t.b).lanes();
    let lane = extract_lane(t.b, vector.registers[index / each], index % each);
    if is_mask(t.cx, ty) { t.b.resize(Op::Zext, lane, Ty::I1) } else { lane }
}

pub fn lanes_of(t: &mut Translator, vector: &Vector, ty: TypeId) -> Parts {
    (0..vector.count).map(|index| scalar_at(t, vector, index, ty)).collect()
}

/// Applies `work` to the first registers of all operands, then to the second, and so on.
pub fn each_register<const N: usize>(
    t: &mut Translator,
    args: [&Vector; N],
    mut work: impl FnMut(&mut Translator, [Value; N]) -> Value,
) -> Vector {
    let registers = (0..args[0].registers.len()).map(|index| work(t, args.map(|arg| arg.registers[index])));
    Vector { registers: registers.collect(), count: args[0].count }
}

pub fn regroup_vector(t: &mut Translator, vector: &Vector, lane: Ty) -> Vector {
    let (ty, bytes) = (lane.filling(vector.ty(t.b).bytes()), vector.count * vector.lane(t.b).bytes() as usize);
    let count = bytes.div_ceil(lane.bytes() as usize);
    Vector { count, ..each_register(t, [vector], |t, [own]| regroup(t.b, own, ty)) }
}
