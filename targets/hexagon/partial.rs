//! Accesses to a part of an HVX register. Only whole aligned blocks can be accessed, so a part lies in one block or two.

use crate::translate::prelude::*;
use crate::translate::{fold_lanes, regroup, stack_object};

/// The bytes of a register.
fn whole(t: &Translator) -> Ty {
    t.cx.isa[t.cx.isa.built_in("V6.vassign")].meaning.ty
}

fn emit(t: &mut Translator, name: &str, ty: Ty, inputs: &[Value]) -> Value {
    t.b.instruction(t.cx.isa.built_in(name), ty, inputs)
}

/// A number with the low bits of an address. Accesses that lie whole vectors apart share it.
fn skew(t: &mut Translator, place: Address) -> Value {
    let (base, offset) = t.b.function.displaced(place.base);
    let within = place.offset.wrapping_add_signed(offset) % u64::from(whole(t).bytes());
    t.b.with(Op::Add, base, within)
}

/// The addresses of the blocks that hold the first byte and the last, which may be one.
fn blocks(t: &mut Translator, place: Address, bytes: u32) -> Vec<Value> {
    let ends = [0, u64::from(bytes - 1)].into_iter().take(if place.alignment() < bytes.into() { 2 } else { 1 });
    ends.map(|offset| t.b.with(Op::Add, place.base, place.offset + offset)).collect()
}

/// A mask of bytes for each block. `picked` has those of the part, which else has all.
fn block_masks(t: &mut Translator, place: Address, bytes: u32, picked: Option<Value>) -> Vec<Value> {
    let (ty, by) = (whole(t), skew(t, place));
    let mut mask = picked.unwrap_or_else(|| t.b.constant(ty, u64::MAX));
    if bytes < ty.bytes() {
        let count = t.b.constant(Ty::I32, bytes.into());
        let first = emit(t, "V6.pred.scalar2", ty.with_lane(Ty::FLAG), &[count]);
        let first = t.b.compute(Op::Sext, ty, &[first]);
        mask = picked.map_or(first, |picked| emit(t, "V6.vand", ty, &[first, picked]));
    }
    let zero = t.b.constant(ty, 0);
    match place.alignment() {
        align if align >= ty.bytes().into() => vec![mask],
        align if align >= bytes.into() => vec![emit(t, "V6.vlalignb", ty, &[mask, mask, by])],
        _ => [[mask, zero], [zero, mask]].map(|[high, low]| emit(t, "V6.vlalignb", ty, &[high, low, by])).into(),
    }
}

/// A block of which no byte is picked need not exist, so one in the frame stands in for it.
fn unless_empty(t: &mut Translator, address: Value, mask: Value) -> Result<Value> {
    let words = regroup(t.b, mask, Ty::I32.filling(whole(t).bytes()));
    let (any, spare) = (fold_lanes(t, Op::Or, words), stack_object(t, 8, 8)?);
    let is_empty = t.b.with(Op::Eq, any, 0);
    Ok(t.b.select(is_empty, spare, address))
}

fn rounded(t: &mut Translator, address: Value) -> Value {
    t.b.with(Op::And, address, u64::from(whole(t).bytes()).wrapping_neg())
}

pub fn load_part(t: &mut Translator, ty: Ty, from: Address, picked: Option<Value>) -> Result<Value> {
    let (mut addresses, words) = (blocks(t, from, ty.bytes()), Ty::I32.filling(whole(t).bytes()));
    if picked.is_some() {
        for (address, mask) in addresses.iter_mut().zip(block_masks(t, from, ty.bytes(), picked)) {
            *address = unless_empty(t, *address, mask)?;
        }
    }
    let mut load = |address: Value| {
        let address = rounded(t, address);
        t.b.compute(Op::Load, words, &[address])
    };
    let (loaded, by) = (Vec::from_iter(addresses.into_iter().map(&mut load)), skew(t, from));
    Ok(match from.alignment() < words.bytes().into() {
        true => emit(t, "V6.valignb", ty, &[loaded[loaded.len() - 1], loaded[0], by]),
        false => emit(t, "V6.vassign", ty, &loaded),
    })
}

pub fn store_part(t: &mut Translator, mut value: Value, to: Address, picked: Option<Value>) -> Result<()> {
    let (ty, bytes) = (whole(t), t.b.ty(value).bytes());
    if to.alignment() < ty.bytes().into() {
        let by = skew(t, to);
        value = emit(t, "V6.vlalignb", ty, &[value, value, by]);
    }
    for (address, mask) in blocks(t, to, bytes).into_iter().zip(block_masks(t, to, bytes, picked)) {
        let address = if picked.is_some() { unless_empty(t, address, mask)? } else { address };
        let (flags, zero) = (t.b.compute(Op::Trunc, ty.with_lane(Ty::FLAG), &[mask]), t.b.constant(Ty::I64, 0));
        t.b.effectful_instruction(t.cx.isa.built_in("vstore.q"), &[value, address, zero, flags]);
    }
    Ok(())
}
