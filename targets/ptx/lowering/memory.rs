//! Accesses in address spaces, of several lanes at once, and in loops.

use super::inference::plain_space;
use super::spaces::convert_address;
use super::templates::transfer;
use crate::targets::ptx::transfer::{Transfer, space};
use crate::translate::prelude::*;
use crate::translate::{container_type, load_piece, store_piece, widest};

/// The widest access that makes up the whole of a region.
fn loop_step(t: &Translator, length: Value, addresses: &[Address]) -> Ty {
    let divisor = t.b.function.constant(length).map_or(1, |length| 1 << (length | 8).trailing_zeros());
    Ty::holding(8 * addresses.iter().fold(divisor, |bytes, &address| bytes.min(widest(t, address))) as u32)
}

pub fn copy_in_loop(t: &mut Translator, [to, from]: [Address; 2], length: Value, overlapping: bool) -> Result<()> {
    let [target, source] = [to, from].map(|side| convert_address(t.b, Op::InSpace, side.base, plain_space(side.space)));
    let may_overlap = overlapping && from.space != space::PARAMETER;
    let backward = if may_overlap { t.b.binary(Op::Ult, source, target) } else { t.b.constant(Ty::I1, 0) };
    let ty = loop_step(t, length, &[to, from]);
    in_loop(t, length, ty, backward, [to, from], |t, [to, from]| {
        let value = load_piece(t, ty, from);
        store_piece(t, value, to);
    });
    Ok(())
}

pub fn fill_in_loop(t: &mut Translator, to: Address, byte: Value, length: Value) -> Result<()> {
    let ty = loop_step(t, length, &[to]);
    let pattern = t.b.resize(Op::Zext, byte, ty);
    let (pattern, forward) = (t.b.with(Op::Mul, pattern, u64::MAX / 0xff), t.b.constant(Ty::I1, 0));
    in_loop(t, length, ty, forward, [to], |t, [to]| store_piece(t, pattern, to));
    Ok(())
}

pub fn effective_address(b: &mut Builder, address: Address, writes: bool) -> Value {
    let base = b.with(Op::Add, address.base, address.offset);
    let (base, way) = way_to(b, Address { base, ..address }, writes);
    convert_address(b, Op::InSpace, base, way)
}

pub fn load_lanes(t: &mut Translator, ty: TypeId, from: Address) -> Option<Parts> {
    let (count, lane) = lanes_at_once(t.cx, ty, from)?;
    let starts = t.cx.layout.members(ty).step_by(count);
    Some(starts.flat_map(|(offset, _)| access_lanes(t, from.plus(offset), lane, count, &[])).collect())
}

pub fn store_lanes(t: &mut Translator, ty: TypeId, parts: &[Value], to: Address) -> bool {
    let Some((count, lane)) = lanes_at_once(t.cx, ty, to) else { return false };
    for ((offset, _), values) in t.cx.layout.members(ty).step_by(count).zip(parts.chunks(count)) {
        access_lanes(t, to.plus(offset), lane, 0, values);
    }
    true
}

/// Runs `body` on each `ty` of some regions.
fn in_loop<const N: usize>(
    t: &mut Translator,
    length: Value,
    ty: Ty,
    backward: Value,
    regions: [Address; N],
    body: impl FnOnce(&mut Translator, [Address; N]),
) {
    let ([again, done], zero) = ([(); 2].map(|()| t.b.new_block()), t.b.constant_like(length, 0));
    let go_on = |t: &mut Translator, so_far: Value| {
        let is_short = t.b.binary(Op::Ne, so_far, length);
        t.b.branch(is_short, Edge { target: again, args: vec![so_far], probability: 0.9 }, Edge::to(done, 0.1));
    };
    go_on(t, zero);
    t.b.block = again;
    let so_far = t.b.param(again, t.b.pointer);
    let next = t.b.with(Op::Add, so_far, ty.bytes().into());
    let left = t.b.binary(Op::Sub, length, next);
    let offset = t.b.select(backward, left, so_far);
    let places = regions.map(|region| Address { base: t.b.binary(Op::Add, region.base, offset), ..region });
    body(t, places.map(|place| Address { align: ty.bytes().into(), skew: 0, ..place }));
    go_on(t, next);
    t.b.block = done;
}

/// The base, and the space that an access names. Only the spaces that threads share have volatile accesses.
pub fn way_to(b: &mut Builder, address: Address, writes: bool) -> (Value, u8) {
    match if writes || address.volatile { plain_space(address.space) } else { address.space } {
        space::CONSTANT if writes => (convert_address(b, Op::InSpace, address.base, space::CONSTANT), space::GENERIC),
        known @ ..=space::SHARED if address.volatile => (address.base, known + space::VOLATILE),
        known => (address.base, known),
    }
}

/// How many lanes of a vector one access takes, if that is several.
pub fn lanes_at_once(cx: &Context, ty: TypeId, address: Address) -> Option<(usize, Ty)> {
    let Type::Vector(count, lane) = cx.module.types[ty] else { return None };
    let container =
        Some(container_type(cx, lane).0).filter(|ty| ty.bits() == cx.layout.bits(lane) && ty.bits() >= 8)?;
    let fits = |&lanes: &u64| {
        u64::from(count) % lanes == 0 && lanes * u64::from(container.bytes()) <= address.alignment().min(16)
    };
    Some(([4, 2].into_iter().find(fits)? as usize, container))
}

/// Loads `loaded` lanes, or else stores `values`.
pub fn access_lanes(t: &mut Translator, address: Address, ty: Ty, loaded: usize, values: &[Value]) -> Parts {
    let whole = t.b.with(Op::Add, address.base, address.offset);
    let (base, offset) = t.b.function.displaced(whole);
    let (base, offset) = if i32::try_from(offset).is_ok() { (base, offset) } else { (whole, 0) };
    let (base, space) = way_to(t.b, Address { base, ..address }, loaded == 0);
    let inputs: Vec<Value> = [base].into_iter().chain(values.iter().copied()).collect();
    transfer(t, Transfer::Lanes { space, offset, ty }, &inputs, &vec![ty; loaded], loaded == 0 || address.volatile)
}
