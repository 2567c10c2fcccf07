//! Copying, filling and comparing regions of memory.

use super::access::{address_of, load_piece, store, store_piece, widest};
use crate::translate::prelude::*;
use crate::translate::values::{apply_with, int_operand, resize_int, splat};

/// Even the `.inline` intrinsics are not unrolled further than this.
pub const LONGEST_INLINE: u64 = 1 << 16;

/// The accesses that cover `length` bytes, unless they are more than `limit`. The last may overlap the one before.
fn split_into_chunks(t: &Translator, length: u64, addresses: &[Address], limit: usize) -> Option<Vec<(u64, Ty)>> {
    let (mut chunks, mut done) = (Vec::new(), 0);
    while done < length {
        let left = addresses.iter().fold(length - done, |left, address| left.min(widest(t, address.plus(done))));
        let overlaps = t.cx.subtarget.unaligned_access && !addresses[0].volatile && done > 0;
        let size = if overlaps { left.next_power_of_two() } else { 1 << left.ilog2() };
        let ty = bulk_type(t.cx, length, length - done, addresses).unwrap_or(Ty::holding(8 * size as u32));
        chunks.push((done.min(length - u64::from(ty.bytes())), ty));
        done += u64::from(ty.bytes());
        if chunks.len() > limit || done > LONGEST_INLINE {
            return None;
        }
    }
    Some(chunks)
}

/// The vector that takes the next part of a region, if there is room for one and a word would not do.
fn bulk_type(cx: &Context, length: u64, left: u64, addresses: &[Address]) -> Option<Ty> {
    let may_use_vectors = !cx.source.signature.attributes.traits.contains(Traits::NO_IMPLICIT_FLOAT);
    let is_allowed = may_use_vectors && cx.subtarget.unaligned_access && addresses.iter().all(|own| !own.volatile);
    // A fill first has to make its vector.
    let shortest = if addresses.len() == 1 { 32 } else { 16 };
    let fits =
        |ty: &Ty| length >= shortest.max(ty.bytes().into()) && left > u64::from(ty.bytes() / 2) && (cx.holds)(*ty);
    if is_allowed { [Ty::V4I64, Ty::V2I64].into_iter().find(fits) } else { None }
}

/// The `index`th argument of a memory intrinsic.
fn region_operand(t: &mut Translator, inst: &ir::Inst, index: usize) -> Result<Address> {
    let Opcode::Call(_, signature) = &inst.opcode else { unreachable!("an intrinsic is called") };
    let align = 1 << signature.params[index].align_log2.unwrap_or(0);
    let volatile = t.cx.module.integer(inst.operands[4]) != Some(0);
    let size = t.cx.module.integer(inst.operands[3]).unwrap_or(0);
    address_of(t, inst.operands[1 + index], align, size, volatile)
}

pub fn length_operand(t: &mut Translator, inst: &ir::Inst) -> Result<Value> {
    let length = t.scalar(inst.operands[3])?.int();
    Ok(resize_int(t.b, &length, t.b.pointer.bits(), Signedness::Unsigned).top())
}

pub fn memory_copy(t: &mut Translator, inst: &ir::Inst, overlapping: bool, inline: bool) -> Result<()> {
    let (to, from, length) = (region_operand(t, inst, 0)?, region_operand(t, inst, 1)?, length_operand(t, inst)?);
    let limit = if inline { usize::MAX } else { t.lowering.copy_limit };
    // A short constant costs no more than its load, and saves the address.
    if !from.volatile
        && let Some(bytes) = constant_bytes(t, inst.operands[2], length)
        && let Some(chunks) = split_into_chunks(t, bytes.len() as u64, &[to], limit)
    {
        for (offset, ty) in chunks {
            let value = constant_piece(t, &bytes, offset, ty);
            store_piece(t, value, to.plus(offset));
        }
        return Ok(());
    }
    copy_bytes(t, [to, from], length, overlapping, limit)
}

/// The first bytes of constant data, if they are better made than loaded.
pub fn constant_bytes(t: &Translator, pointer: ir::Value, length: Value) -> Option<Vec<u8>> {
    let length = t.b.function.constant(length).filter(|&length| length <= t.lowering.constant_limit)?;
    let bytes = t.cx.module.fixed_bytes(t.cx.layout, t.cx.module.global(pointer)?, length)?;
    (bytes.len() as u64 == length).then_some(bytes)
}

pub fn constant_piece(t: &mut Translator, bytes: &[u8], offset: u64, ty: Ty) -> Value {
    t.b.constant(ty, t.cx.layout.model.number_in(&bytes[offset as usize..][..ty.bytes() as usize]))
}

/// Copies an argument that is passed by value.
pub fn copy_object(t: &mut Translator, to: Address, from: Address, size: u64) -> Result<()> {
    let length = t.b.constant(t.b.pointer, size);
    copy_bytes(t, [to, from], length, false, t.lowering.copy_limit)
}

fn copy_bytes(t: &mut Translator, [to, from]: [Address; 2], size: Value, overlaps: bool, limit: usize) -> Result<()> {
    let Some(mut chunks) = t.b.function.constant(size).and_then(|size| split_into_chunks(t, size, &[to, from], limit))
    else {
        return (t.lowering.long_copy)(t, [to, from], size, overlaps);
    };
    if !overlaps && let Some((count, ty)) = rounds(t, &chunks, &[to, from]) {
        repeat(t, [to, from], count, ty, |t, [to, from]| {
            let value = load_piece(t, ty, from);
            store_piece(t, value, to)
        });
        chunks.drain(..count);
    }
    // Regions that may overlap are read whole before any of it is written, unless it is known which lies ahead.
    let [(target, ahead), (source, behind)] = [to, from].map(|side| t.b.function.displaced(side.base));
    let is_ordered = target == source && to.space == from.space && !t.cx.subtarget.unaligned_access;
    if is_ordered && ahead > behind {
        chunks.reverse();
    }
    for batch in chunks.chunks(if overlaps && !is_ordered { chunks.len().max(1) } else { 1 }) {
        let values: Vec<Value> = batch.iter().map(|&(offset, ty)| load_piece(t, ty, from.plus(offset))).collect();
        batch.iter().zip(values).for_each(|(&(offset, _), value)| store_piece(t, value, to.plus(offset)));
    }
    Ok(())
}

pub fn memory_set(t: &mut Translator, inst: &ir::Inst, inline: bool) -> Result<()> {
    let (to, byte, length) = (region_operand(t, inst, 0)?, t.single(inst.operands[2])?, length_operand(t, inst)?);
    let limit = if inline { usize::MAX } else { t.lowering.fill_limit };
    let Some(mut chunks) = t.b.function.constant(length).and_then(|length| split_into_chunks(t, length, &[to], limit))
    else {
        return (t.lowering.long_fill)(t, to, byte, length);
    };
    let widest = chunks.iter().map(|chunk| chunk.1.bits()).max().unwrap_or(8);
    let byte = resize_int(t.b, &int_operand(t.b, byte), widest, Signedness::Unsigned);
    let pattern = apply_with(t, BinaryOp::Mul, &byte, 0x0101_0101_0101_0101)?.top();
    if let Some((count, ty)) = rounds(t, &chunks, &[to]) {
        let piece = t.b.resize(Op::Zext, pattern, ty);
        repeat(t, [to], count, ty, |t, [to]| store_piece(t, piece, to));
        chunks.drain(..count);
    }
    for (offset, ty) in chunks {
        let piece = if ty.is_vector() { splat(t.b, pattern, ty) } else { t.b.resize(Op::Zext, pattern, ty) };
        store_piece(t, piece, to.plus(offset));
    }
    Ok(())
}

/// How many of the first chunks are alike, and their type, if the target wants a loop for them.
fn rounds(t: &mut Translator, chunks: &[(u64, Ty)], regions: &[Address]) -> Option<(usize, Ty)> {
    let ty = chunks.first()?.1;
    let count = chunks.iter().zip((0..).step_by(ty.bytes() as usize)).take_while(|&(&own, at)| own == (at, ty)).count();
    (t.lowering.loops_over)(t, regions, count).then_some((count, ty))
}

/// A loop whose rounds each get the next `ty` of every region.
fn repeat<const N: usize>(
    t: &mut Translator,
    regions: [Address; N],
    count: usize,
    ty: Ty,
    round: impl FnOnce(&mut Translator, [Address; N]),
) {
    let ([again, done], pointer, step) = ([(); 2].map(|()| t.b.new_block()), t.b.pointer, u64::from(ty.bytes()));
    let (cursors, left) = (regions.map(|_| t.b.param(again, pointer)), t.b.param(again, pointer));
    let mut args = Vec::from(regions.map(|region| t.b.with(Op::Add, region.base, region.offset)));
    args.push(t.b.constant(pointer, count as u64));
    t.b.jump(Edge { args, ..Edge::to(again, 1.0) });
    t.b.block = again;
    round(t, std::array::from_fn(|at| Address { base: cursors[at], offset: 0, align: step, skew: 0, ..regions[at] }));
    let mut args = Vec::from(cursors.map(|cursor| t.b.with(Op::Add, cursor, step)));
    args.push(t.b.with(Op::Sub, left, 1));
    let goes_on = t.b.with(Op::Ne, args[N], 0);
    t.b.branch(goes_on, Edge { args, ..Edge::to(again, 0.9) }, Edge::to(done, 0.1));
    t.b.block = done;
}

/// A loop, since no library has a routine for it.
pub fn pattern_set(t: &mut Translator, inst: &ir::Inst) -> Result<()> {
    let (to, pattern, count) = (region_operand(t, inst, 0)?, t.value(inst.operands[2])?, length_operand(t, inst)?);
    let (ty, pointer) = (t.cx.type_of(inst.operands[2]), t.b.ty(to.base));
    let (size, [again, done]) = (t.cx.layout.size(ty), [(); 2].map(|()| t.b.new_block()));
    let [next, left] = [pointer, t.b.pointer].map(|ty| t.b.param(again, ty));
    let go_round = |b: &mut Builder, address: Value, count: Value| {
        let goes_on = b.with(Op::Ne, count, 0);
        b.branch(goes_on, Edge { args: vec![address, count], ..Edge::to(again, 0.9) }, Edge::to(done, 0.1));
    };
    let start = t.b.with(Op::Add, to.base, to.offset);
    go_round(t.b, start, count);
    t.b.block = again;
    let align = to.alignment().min(1 << size.trailing_zeros().min(32));
    store(t, ty, &pattern, Address { base: next, offset: 0, align, skew: 0, ..to })?;
    let (after, fewer) = (t.b.with(Op::Add, next, size), t.b.with(Op::Sub, left, 1));
    go_round(t.b, after, fewer);
    t.b.block = done;
    Ok(())
}
