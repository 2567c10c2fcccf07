//! A pointer whose space is known is kept as an address within it, and becomes generic only where something needs that.

use super::inference::{declared_space, origins, plain_space};
use super::state::State;
use crate::targets::ptx::transfer::space;
use crate::translate::prelude::*;
use crate::translate::translate_operand;

pub fn space_of(t: &mut Translator, pointer: ir::Value) -> u8 {
    let cx = t.cx;
    let inferred = t.state::<State>().spaces.inferred(cx, pointer);
    inferred.unwrap_or_else(|| declared_space(cx, cx.type_of(pointer)).unwrap_or(0))
}

/// Does `work` with pointers read within their spaces, if `inst` computes within the space of its operands.
pub fn within_space_of<T>(t: &mut Translator, inst: &ir::Inst, work: impl FnOnce(&mut Translator) -> T) -> T {
    let (cx, state) = (t.cx, t.state::<State>());
    let known = || inst.result.map_or_else(|| state.spaces.derived(cx, inst), |local| state.spaces.0[local]);
    let stays = !origins(inst).is_empty() && known().is_some_and(|known| known != space::GENERIC);
    let outer = std::mem::replace(&mut state.keeps_spaces, stays);
    let done = work(t);
    t.state::<State>().keeps_spaces = outer;
    done
}

/// A value as its type says it is, where a pointer is otherwise kept as an address within its space.
pub fn declared_operand(t: &mut Translator, value: ir::Value) -> Result<Parts> {
    let kept = translate_operand(t, value)?;
    if t.state::<State>().keeps_spaces || t.cx.type_of(value) != ir::Types::POINTER {
        return Ok(kept);
    }
    let known = plain_space(space_of(t, value));
    Ok(one(convert_address(t.b, Op::InSpace, kept[0], known)))
}

pub fn address_in_space(t: &mut Translator, pointer: ir::Value) -> Result<Address> {
    let (known, way) = (space_of(t, pointer), t.state::<State>().way);
    if known == space::TENSOR {
        return Err(unsupported("an access to tensor memory").help("use the `tcgen05` intrinsics"));
    }
    // Only the spaces that threads share have atomic accesses.
    let space = if way != 0 && plain_space(known) <= space::SHARED { plain_space(known) + way } else { known };
    Ok(Address { space, ..Address::new(translate_operand(t, pointer)?[0], 1) })
}

/// `op` is `InSpace` or `ToSpace`.
pub fn convert_address(b: &mut Builder, op: Op, address: Value, known: u8) -> Value {
    if known == space::GENERIC { address } else { b.with(op, address, known.into()) }
}

pub fn cast_space(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let to = declared_space(t.cx, inst.ty).ok_or_else(|| unsupported("`addrspacecast` of a vector"))?;
    let (from, address) = (plain_space(space_of(t, inst.operands[0])), translate_operand(t, inst.operands[0])?[0]);
    if (to == space::TENSOR) != (from == space::TENSOR) {
        return Err(unsupported("a cast between tensor memory and another space"));
    }
    if to == space::GENERIC || to == from {
        return Ok(one(address));
    }
    let generic = convert_address(t.b, Op::InSpace, address, from);
    Ok(one(convert_address(t.b, Op::ToSpace, generic, to)))
}
