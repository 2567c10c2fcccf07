//! Accesses in address spaces, of several lanes at once, and in loops.

use super::inference::plain_space;
use super::packed::{join_words, split_words, word_lane};
use super::spaces::{convert_address, space_of};
use super::state::State;
use super::templates::transfer;
use crate::targets::ptx::transfer::{Transfer, space};
use crate::translate::prelude::*;
use crate::translate::{address_of, container_type, load, load_piece, store_piece, widest};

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

/// A load of what nothing writes while the kernel runs.
pub fn invariant_load(t: &mut Translator, pointer: ir::Value, ty: TypeId, align: Option<u64>) -> Result<Parts> {
    let from = address_of(t, pointer, align.unwrap_or(t.cx.layout.align(ty)), t.cx.layout.size(ty), false)?;
    let is_cached = from.space == space::GLOBAL && t.cx.isa.has(t.cx.features, "sm_32");
    load(t, ty, if is_cached { Address { space: space::READ_ONLY, ..from } } else { from })
}

/// The type and the number of the registers that a vector is accessed in, and whether those are words of several lanes.
fn registers_of(cx: &Context, ty: TypeId, address: Address) -> Option<(Ty, usize, bool)> {
    let Type::Vector(count, lane) = cx.module.types[ty] else { return None };
    if word_lane(cx, ty).is_some() && address.alignment() >= 4 {
        return Some((Ty::I32, cx.layout.bits(ty) as usize / 32, true));
    }
    let container =
        Some(container_type(cx, lane).0).filter(|ty| ty.bits() == cx.layout.bits(lane) && ty.bits() >= 8)?;
    Some((container, count as usize, false)).filter(|_| at_once(container, count as usize, address) > 1)
}

/// How many of some registers one access takes.
fn at_once(ty: Ty, count: usize, address: Address) -> usize {
    let fits = |&lanes: &usize| {
        count.is_multiple_of(lanes) && lanes as u64 * u64::from(ty.bytes()) <= address.alignment().min(16)
    };
    [4, 2].into_iter().find(fits).unwrap_or(1)
}

pub fn load_lanes(t: &mut Translator, ty: TypeId, from: Address) -> Option<Parts> {
    let (register, count, are_words) = registers_of(t.cx, ty, from)?;
    let (step, mut parts) = (at_once(register, count, from), Parts::new());
    for place in (0..count).step_by(step).map(|first| from.plus(first as u64 * u64::from(register.bytes()))) {
        parts.extend(if step == 1 {
            one(load_piece(t, register, place))
        } else {
            access_lanes(t, place, register, step, &[])
        });
    }
    Some(if are_words { split_words(t, &parts, ty) } else { parts })
}

pub fn store_lanes(t: &mut Translator, ty: TypeId, parts: &[Value], to: Address) -> bool {
    let Some((register, count, are_words)) = registers_of(t.cx, ty, to) else { return false };
    let (step, parts) = (at_once(register, count, to), if are_words { join_words(t, parts) } else { parts.into() });
    for (offset, values) in (0..).step_by(step * register.bytes() as usize).zip(parts.chunks(step)) {
        match *values {
            [only] => store_piece(t, only, to.plus(offset)),
            _ => drop(access_lanes(t, to.plus(offset), register, 0, values)),
        }
    }
    true
}

/// The first load of a group reads for all, and the last store writes for all.
pub fn grouped_access(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (cx, neighbours) = (t.cx, &t.state::<State>().neighbours);
    let Some(&(group, lane)) = neighbours.lanes.get(&std::ptr::from_ref(inst)) else { return Ok(None) };
    let (members, loaded) = (neighbours.groups[group].members.clone(), neighbours.groups[group].loaded.clone());
    // A parameter is read by name, and ptxas keeps local objects in registers.
    if matches!(space_of(t, members[0].base), space::PARAMETER | space::LOCAL) {
        return Ok(None);
    }
    let (start, ty) = (t.address(members[0].base)?.plus(members[0].offset as u64), container_type(cx, members[0].ty).0);
    if matches!(inst.opcode, Opcode::Load(_)) {
        let loaded = if loaded.is_empty() { access_lanes(t, start, ty, members.len(), &[]) } else { loaded };
        t.state::<State>().neighbours.groups[group].loaded = loaded.clone();
        return Ok(Some(one(loaded[lane])));
    }
    if lane + 1 == members.len() {
        let insts = &cx.source.blocks[t.source_block].insts;
        let values = members.iter().map(|own| t.single(insts[own.position].operands[0])).collect::<Result<Vec<_>>>()?;
        access_lanes(t, start, ty, 0, &values);
    }
    Ok(Some(Parts::new()))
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
fn way_to(b: &mut Builder, address: Address, writes: bool) -> (Value, u8) {
    match if writes || address.volatile { plain_space(address.space) } else { address.space } {
        space::CONSTANT if writes => (convert_address(b, Op::InSpace, address.base, space::CONSTANT), space::GENERIC),
        known @ ..=space::SHARED if address.volatile => (address.base, known + space::VOLATILE),
        known => (address.base, known),
    }
}

/// Loads `loaded` lanes, or else stores `values`.
fn access_lanes(t: &mut Translator, address: Address, ty: Ty, loaded: usize, values: &[Value]) -> Parts {
    let whole = t.b.with(Op::Add, address.base, address.offset);
    let (base, offset) = t.b.function.displaced(whole);
    let (base, offset) = if i32::try_from(offset).is_ok() { (base, offset) } else { (whole, 0) };
    let (base, space) = way_to(t.b, Address { base, ..address }, loaded == 0);
    let inputs: Vec<Value> = [base].into_iter().chain(values.iter().copied()).collect();
    transfer(t, Transfer::Lanes { space, offset, ty }, &inputs, &vec![ty; loaded], loaded == 0 || address.volatile)
}
