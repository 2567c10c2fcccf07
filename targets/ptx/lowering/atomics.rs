//! Atomic updates, by the table of intrinsics or else in a loop.

use super::inference::plain_space;
use super::spaces::{convert_address, space_of};
use super::templates::apply_entry;
use crate::targets::ptx::transfer::space;
use crate::translate::prelude::*;
use crate::translate::{
    COMPARE_EXCHANGE, Change, Retry, address_of, compare_exchange, composed_update, container_type, load_piece,
    retry_loop, store_piece,
};

const RETRY: Retry = Retry {
    store: |t, args| {
        let word = t.b.ty(args[1]);
        let found = apply_entry(t, &format!("cmpxchg.{word}.generic.acquire"), &args, &[word])?[0];
        Ok(t.b.binary(Op::Eq, found, args[1]))
    },
    ..COMPARE_EXCHANGE
};

pub fn update_by_table(t: &mut Translator, inst: &ir::Inst, op: &str, ordering: Option<Ordering>) -> Result<Parts> {
    let pointer = inst.operands[0];
    // No other thread sees such memory, and no atomic instruction takes it.
    if space_of(t, pointer) == space::LOCAL {
        return composed_update(t, inst, op, &|t, ty, change| update_plainly(t, pointer, ty, change));
    }
    if let Some(old) = listed_update(t, inst, op, ordering)? {
        return Ok(one(old));
    }
    lead_with_fence(t, ordering)?;
    let address = generic_address(t, pointer)?;
    composed_update(t, inst, op, &|t, ty, change| retry_loop(t, &RETRY, address, ty, None, change))
}

pub fn exchange_by_table(t: &mut Translator, inst: &ir::Inst, ordering: Option<Ordering>) -> Result<Parts> {
    let pointer = inst.operands[0];
    compare_exchange(t, inst, &|t, [_, expected, new]| {
        let ty = t.b.ty(new);
        if space_of(t, pointer) == space::LOCAL {
            return update_plainly(t, pointer, ty, &|t, old| {
                let is_expected = t.b.binary(Op::Eq, old, expected);
                Ok(t.b.select(is_expected, new, old))
            });
        }
        if let Some(old) = listed_update(t, inst, "cmpxchg", ordering)? {
            return Ok(old);
        }
        lead_with_fence(t, ordering)?;
        let address = generic_address(t, pointer)?;
        let old = retry_loop(t, &RETRY, address, ty, Some(expected), &|_, _| Ok(new))?;
        // One that fails has only loaded.
        lead_with_fence(t, ordering.filter(|&ordering| ordering != Ordering::Relaxed).and(Some(Ordering::Release)))?;
        Ok(old)
    })
}

fn update_plainly(t: &mut Translator, pointer: ir::Value, ty: Ty, change: Change) -> Result<Value> {
    let place = address_of(t, pointer, ty.bytes().into(), 1, false)?;
    let old = load_piece(t, ty, place);
    let new = change(t, old)?;
    store_piece(t, new, place);
    Ok(old)
}

/// An atomic update by the table, if that has it. It yields the old value.
pub fn listed_update(t: &mut Translator, inst: &ir::Inst, op: &str, order: Option<Ordering>) -> Result<Option<Value>> {
    let (pointer, ty) = (inst.operands[0], t.cx.type_of(inst.operands[1]));
    let place = match plain_space(space_of(t, pointer)) {
        space::GLOBAL => "global",
        space::SHARED => "shared",
        _ => "generic",
    };
    let kind = match t.cx.module.types[ty] {
        Type::Pointer(_) => format!("i{}", t.cx.layout.stored_bits(ty)),
        _ => t.cx.module.types.show(ty),
    };
    let strength = if matches!(order, Some(Ordering::Relaxed | Ordering::Release)) { "relaxed" } else { "acquire" };
    let name = format!("{op}.{kind}.{place}.{strength}");
    if t.cx.entry(&name).is_none() {
        return Ok(None);
    }
    let mut args = one(if place == "generic" { generic_address(t, pointer)? } else { t.address(pointer)?.base });
    for &operand in &inst.operands[1..] {
        args.extend(t.value(operand)?);
    }
    lead_with_fence(t, order)?;
    Ok(Some(apply_entry(t, &name, &args, &[container_type(t.cx, ty).0])?[0]))
}

pub fn generic_address(t: &mut Translator, pointer: ir::Value) -> Result<Value> {
    let place = t.address(pointer)?;
    Ok(convert_address(t.b, Op::InSpace, place.base, plain_space(place.space)))
}

/// The table's updates only acquire, so any stronger ordering needs a fence before them.
pub fn lead_with_fence(t: &mut Translator, ordering: Option<Ordering>) -> Result<()> {
    match ordering {
        Some(Ordering::Sequential) => t.b.effect(Op::Fence, &[]),
        Some(Ordering::Release | Ordering::AcquireRelease) => drop(apply_entry(t, "fence.light", &[], &[])?),
        _ => {}
    }
    Ok(())
}
