//! Which vectors are single values, and of which type.

use crate::translate::prelude::*;
use crate::translate::values::{container_type, extract_lane, join_all, register_type, split_vector};

pub enum Translated {
    Vector(Vector),
    Parts(Parts),
}

impl Translated {
    pub fn vector(value: Value, count: usize) -> Self {
        Self::Vector(Vector { value, count })
    }

    /// Makes it the result of an instruction. A vector then has no parts.
    pub fn define(self, t: &mut Translator, inst: &ir::Inst) -> Parts {
        match self {
            Self::Parts(parts) => parts,
            Self::Vector(vector) => {
                t.vectors.extend(inst.result.map(|local| (local, vector)));
                Parts::new()
            }
        }
    }
}

/// Whether scalar code may be moved to vector registers.
pub fn may_vectorise(cx: &Context) -> bool {
    has_vectors(cx) && !cx.source.signature.attributes.traits.contains(Traits::NO_IMPLICIT_FLOAT)
}

fn has_vectors(cx: &Context) -> bool {
    cx.suggests_vectors && (cx.holds)(Ty::I8.times(8))
}

pub fn is_mask(cx: &Context, ty: TypeId) -> bool {
    matches!(cx.module.types[ty], Type::Vector(_, ir::Types::BOOL))
}

/// The lanes with which a mask of so many fills one register.
pub fn mask_lane(cx: &Context, lanes: usize) -> Ty {
    let fills = |lane: &Ty| {
        let (ty, registers) = (lane.times(lanes), &cx.isa.registers);
        (cx.holds)(ty) && registers.bank_of(ty).is_some_and(|bank| registers.banks[bank].widest().bytes() == ty.bytes())
    };
    [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().find(fills).unwrap_or(Ty::I8)
}

/// The number of a vector's own lanes and its type as a value, if the target has vectors.
pub fn vector_shape(cx: &Context, ty: TypeId) -> Option<(usize, Ty)> {
    let Type::Vector(count, lane) = cx.module.types[ty] else { return None };
    let (count, own) = (count as usize, container_type(cx, lane).0);
    let is_plain = own.bits() == cx.layout.bits(lane) && !cx.is_half(lane) && !cx.layout.model.big_endian;
    if !is_plain || !(2..=Ty::MAX_LANES).contains(&count) || !has_vectors(cx) {
        return None;
    }
    let lanes = count.next_power_of_two();
    Some((count, if own == Ty::I1 { mask_lane(cx, lanes) } else { own }.times(lanes)))
}

/// The parts of a vector that lie in one register each, but for those that hold only junk.
pub fn vector_registers(t: &mut Translator, vector: Vector) -> Parts {
    let each = register_type(t.cx, t.b.ty(vector.value)).lanes();
    split_vector(t.b, vector.value, each).into_iter().take(vector.count.div_ceil(each)).collect()
}

/// The reverse.
pub fn from_registers(b: &mut Builder, mut registers: Parts) -> Value {
    registers.resize(registers.len().next_power_of_two(), registers[0]);
    join_all(b, &registers)
}

pub fn vector_parameters(t: &mut Translator, block: BlockId, ty: TypeId) -> Option<Vector> {
    let (count, ty) = vector_shape(t.cx, ty)?;
    let register = register_type(t.cx, ty);
    let registers = (0..count.div_ceil(register.lanes())).map(|_| t.b.param(block, register)).collect();
    let current = std::mem::replace(&mut t.b.block, block);
    let value = from_registers(t.b, registers);
    t.b.block = current;
    Some(Vector { value, count })
}

/// One scalar of a vector whose type in the source is `ty`.
pub fn scalar_at(t: &mut Translator, vector: Value, index: usize, ty: TypeId) -> Value {
    let lane = extract_lane(t, vector, index);
    if is_mask(t.cx, ty) { t.b.resize(Op::Zext, lane, Ty::I1) } else { lane }
}

pub fn lanes_of(t: &mut Translator, vector: Vector, ty: TypeId) -> Parts {
    let lanes = Parts::from_iter((0..vector.count).map(|index| scalar_at(t, vector.value, index, ty)));
    if lanes.iter().all(|lane| lane.index() > vector.value.index() && t.b.function.constant(*lane).is_none()) {
        t.scattered.insert(lanes.clone(), vector.value);
    }
    lanes
}

/// The type in which a register of so many bytes is loaded and stored.
pub fn container(cx: &Context, bytes: u32) -> Ty {
    match [Ty::I64, Ty::I32].map(|lane| lane.filling(bytes.max(8))) {
        _ if bytes <= 8 => Ty::holding(8 * bytes),
        [wide, _] if (cx.holds)(wide) => wide,
        [_, words] => words,
    }
}

/// The register of bytes that holds a vector of integers, if the processor can pick from it by numbers in registers.
pub fn table_type(cx: &Context, ty: Ty) -> Option<Ty> {
    let registers = &cx.isa.registers;
    let whole = Ty::I8.filling(registers.banks[registers.bank_of(ty)?].widest().bytes());
    (ty.lane().is_int() && (cx.holds)(ty) && (cx.knows)(Op::Permute, whole, whole)).then_some(whole)
}
