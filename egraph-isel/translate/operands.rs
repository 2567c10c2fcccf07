//! The machine values of locals and constants.

use num_bigint::BigUint;

use super::memory::global_address;
use super::prelude::*;
use super::values::part_types;
use super::vectors::lanes_of;

pub fn translate_operand(t: &mut Translator, value: ir::Value) -> Result<Parts> {
    let constant = match value {
        ir::Value::Local(local) => {
            return Ok(match t.vectors.get(&local).copied() {
                Some(vector) => lanes_of(t, vector, t.cx.type_of(value)),
                None => t.locals[local].clone(),
            });
        }
        ir::Value::Const(id) => &t.cx.module.constants[id],
    };
    Ok(match &constant.kind {
        ConstKind::Bits(bits) => constant_parts(t, constant.ty, bits)?,
        ConstKind::Zero | ConstKind::Undefined => constant_parts(t, constant.ty, &BigUint::ZERO)?,
        ConstKind::Bytes(bytes) => bytes.iter().map(|&byte| t.b.constant(Ty::I8, byte.into())).collect(),
        ConstKind::Aggregate(members) => {
            let mut parts = Parts::new();
            part_types(t.cx, constant.ty)?;
            for &member in members {
                parts.extend(t.value(ir::Value::Const(member))?);
            }
            parts
        }
        ConstKind::Global(id) => one(global_address(t, *id)?),
        &ConstKind::BlockAddress(function, block) => one(match t.cx.module.label_number(function, block) {
            Some(number) => t.b.constant(t.b.pointer, number),
            None => t.b.symbol(Op::Symbol, Symbol::Label(function, block)),
        }),
        ConstKind::Expression(inst) => (t.lowering.instruction)(t, inst)?,
        ConstKind::Assembly(_) | ConstKind::Metadata(_) => return Err(unsupported("metadata as a value")),
    })
}

fn constant_parts(t: &mut Translator, ty: TypeId, bits: &BigUint) -> Result<Parts> {
    let limbs = bits.iter_u64_digits().chain(std::iter::repeat(0));
    Ok(part_types(t.cx, ty)?.into_iter().zip(limbs).map(|(ty, limb)| t.b.constant(ty, limb)).collect())
}
