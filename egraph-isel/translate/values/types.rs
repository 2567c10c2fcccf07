//! How a value of the source maps to machine values: constants, aggregates and casts.
//!
//! An integer lives in the narrowest machine type that holds it, or in 64-bit limbs; the bits beyond its width are
//! unspecified. Floats that no register holds live as integers.

use smallvec::{SmallVec, smallvec};

use crate::ir::FloatKind;
use crate::support::MAX_PARTS;
use crate::translate::prelude::*;

/// The machine type and the number of the parts of a scalar.
pub fn container_type(cx: &Context, ty: TypeId) -> (Ty, usize) {
    match cx.module.types[ty] {
        Type::Float(FloatKind::Single) => (Ty::F32, 1),
        Type::Float(FloatKind::Double) => (Ty::F64, 1),
        _ => (Ty::holding(cx.layout.bits(ty)), cx.layout.bits(ty).div_ceil(64) as usize),
    }
}

/// The scalars inside a value of type `ty`, in order.
pub fn scalar_types(cx: &Context, ty: TypeId) -> Result<SmallVec<[TypeId; 2]>> {
    let (mut scalars, mut pending): (_, SmallVec<[TypeId; 2]>) = (SmallVec::new(), smallvec![ty]);
    let mut size = 0u64;
    while let Some(ty) = pending.pop() {
        let members = cx.module.types.member_count(ty);
        size = size.saturating_add(members.unwrap_or(container_type(cx, ty).1.saturating_sub(1) as u64));
        if size > MAX_PARTS {
            return Err(Fault::nowhere(format!("this value has more than the limit of {MAX_PARTS} parts"))
                .help("keep it in memory, and copy it with `llvm.memcpy`"));
        }
        match members {
            Some(count) => pending.extend((0..count).rev().filter_map(|index| cx.module.types.member(ty, index))),
            None if cx.layout.bits(ty) > 0 => scalars.push(ty),
            None => {}
        }
    }
    Ok(scalars)
}

pub fn part_types(cx: &Context, ty: TypeId) -> Result<SmallVec<[Ty; 2]>> {
    let containers = scalar_types(cx, ty)?.into_iter().map(|scalar| container_type(cx, scalar));
    Ok(containers.flat_map(|(ty, count)| std::iter::repeat_n(ty, count)).collect())
}

/// Cuts the parts of a value into its scalars.
pub fn split_scalars(cx: &Context, ty: TypeId, parts: &[Value]) -> Result<SmallVec<[Scalar; 1]>> {
    let mut parts = parts.iter().copied();
    let cut = |ty| cx.typed(ty, parts.by_ref().take(container_type(cx, ty).1).collect());
    Ok(scalar_types(cx, ty)?.into_iter().map(cut).collect())
}

pub fn scalars_of(t: &mut Translator, value: ir::Value) -> Result<SmallVec<[Scalar; 1]>> {
    let parts = t.value(value)?;
    split_scalars(t.cx, t.cx.type_of(value), &parts)
}

pub fn part_parameters(t: &mut Translator, block: BlockId, ty: TypeId) -> Result<Parts> {
    Ok(part_types(t.cx, ty)?.into_iter().map(|ty| t.b.param(block, ty)).collect())
}
