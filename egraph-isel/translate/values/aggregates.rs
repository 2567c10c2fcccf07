//! Structs and arrays, as the parts of their members.

use std::ops::Range;

use super::types::part_types;
use crate::translate::prelude::*;

fn member_range(cx: &Context, mut ty: TypeId, path: &[u32]) -> Result<Range<usize>> {
    let mut start = 0;
    for &index in path {
        for (_, earlier) in cx.layout.members(ty).take(index as usize) {
            start += part_types(cx, earlier)?.len();
        }
        ty = cx.module.types.member(ty, index.into()).unwrap_or(ty);
    }
    Ok(start..start + part_types(cx, ty)?.len())
}

pub fn extract_value(t: &mut Translator, inst: &ir::Inst, path: &[u32]) -> Result<Parts> {
    let whole = t.value(inst.operands[0])?;
    Ok(whole[member_range(t.cx, t.cx.type_of(inst.operands[0]), path)?].into())
}

pub fn insert_value(t: &mut Translator, inst: &ir::Inst, path: &[u32]) -> Result<Parts> {
    let (mut whole, member) = (t.value(inst.operands[0])?, t.value(inst.operands[1])?);
    whole[member_range(t.cx, inst.ty, path)?].copy_from_slice(&member);
    Ok(whole)
}

/// What is simply there, or is loaded, has one value already.
pub fn freeze(t: &mut Translator, part: Value) -> Value {
    let definition = &t.b.function.values[part];
    let is_settled = |&value: &Value| matches!(t.b.function.values[value].op, Op::Const | Op::Opaque | Op::Load);
    match (definition.op, definition.ty, definition.args.first().copied()) {
        _ if is_settled(&part) => part,
        (Op::And, ..) if definition.args.iter().all(is_settled) => part,
        (Op::Zext | Op::ZextNonneg, ty, Some(narrow)) => {
            let frozen = freeze(t, narrow);
            t.b.resize(Op::Zext, frozen, ty)
        }
        _ => t.b.pin(part),
    }
}
