//! Loads and stores of any type.

use crate::ir::Access;
use crate::translate::prelude::*;
use crate::translate::values::{
    as_int, container_type, is_whole, narrow_int, pack, packed_bits, part_types, reinterpret, resize_int,
    split_scalars, unpack,
};

pub fn load_instruction(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<Parts> {
    let address = accessed(t, inst, inst.operands[0], inst.ty, access)?;
    fenced(t, access, false, |t| load(t, inst.ty, address))
}

pub fn store_instruction(t: &mut Translator, inst: &ir::Inst, access: Access) -> Result<()> {
    let (ty, parts) = (t.cx.type_of(inst.operands[0]), t.value(inst.operands[0])?);
    let address = accessed(t, inst, inst.operands[1], ty, access)?;
    fenced(t, access, true, |t| store(t, ty, &parts, address))
}

fn fenced<T>(
    t: &mut Translator,
    how: Access,
    writes: bool,
    run: impl FnOnce(&mut Translator) -> Result<T>,
) -> Result<T> {
    let (leads, trails) = how.ordering.map(|ordering| (t.lowering.fences)(ordering, writes)).unwrap_or_default();
    if leads {
        t.b.effect(Op::Fence, &[]);
    }
    let result = run(t)?;
    if trails {
        t.b.effect(Op::Fence, &[]);
    }
    Ok(result)
}

fn accessed(t: &mut Translator, inst: &ir::Inst, pointer: ir::Value, ty: TypeId, access: Access) -> Result<Address> {
    let (align, size) = (access.align.unwrap_or(t.cx.layout.align(ty)), t.cx.layout.size(ty));
    let atomic = access.ordering.is_some();
    if atomic && (size > align || size > 8 || part_types(t.cx, ty)?.len() > 1) {
        return Err(unsupported("an atomic access that is misaligned or wider than 64 bits"));
    }
    let volatile = atomic || inst.flags.contains(Flags::VOLATILE);
    address_of(t, pointer, align, size, volatile)
}

/// An address with the best alignment that is known. A local object is aligned further if `size` bytes gain by it.
pub fn address_of(t: &mut Translator, pointer: ir::Value, align: u64, size: u64, volatile: bool) -> Result<Address> {
    let stated = Address { volatile, align, ..t.address(pointer)? };
    let wanted = 1 << size.clamp(1, 8).ilog2();
    if t.cx.subtarget.unaligned_access || align >= wanted {
        return Ok(stated);
    }
    let function = &mut t.b.function;
    let (base, offset) = function.displaced(stated.base);
    let (known, skew) = match function.object(base) {
        Some(slot) => {
            let slot = &mut function.info.slots[slot];
            slot.align = slot.align.max(wanted);
            (slot.align, 0)
        }
        None if let Some(Symbol::Global(id)) = function.symbol(base)
            && let Some(shared) = t.cx.bases.get(id) =>
        {
            (shared.align, 0)
        }
        None => (t.lowering.known_alignment)(function, base),
    };
    Ok(if known > align { Address { align: known, skew: skew.wrapping_add_signed(offset), ..stated } } else { stated })
}

/// Whether the lanes of a vector share bytes, so that it is accessed as one integer.
fn is_packed(cx: &Context, ty: TypeId) -> bool {
    matches!(cx.module.types[ty], Type::Vector(_, lane) if !cx.layout.bits(lane).is_multiple_of(8))
}

pub fn load(t: &mut Translator, ty: TypeId, from: Address) -> Result<Parts> {
    let (container, _) = container_type(t.cx, ty);
    if is_packed(t.cx, ty) || packed_bits(t.cx, ty).is_some() && widest(t, from) >= 4 {
        let whole = load_int(t, t.cx.layout.bits(ty), from)?;
        unpack(t, &whole, ty)
    } else if let Some(lanes) = (t.lowering.load_lanes)(t, ty, from) {
        Ok(lanes)
    } else if t.cx.module.types.member_count(ty).is_some() {
        let mut parts = Parts::with_capacity(part_types(t.cx, ty)?.len());
        for (offset, member) in t.cx.layout.members(ty) {
            parts.extend(load(t, member, from.plus(offset))?);
        }
        Ok(parts)
    } else if container.is_float() && widest(t, from) >= container.bytes().into() {
        Ok(one(load_piece(t, container, from)))
    } else {
        let bits = load_int(t, t.cx.layout.stored_bits(ty), from)?;
        let bits = resize_int(t.b, &bits, t.cx.layout.bits(ty), Signedness::Unsigned);
        Ok(reinterpret(t, &bits, ty))
    }
}

pub fn store(t: &mut Translator, ty: TypeId, mut parts: &[Value], to: Address) -> Result<()> {
    let (container, _) = container_type(t.cx, ty);
    if is_packed(t.cx, ty) || is_whole(t, ty, parts) {
        let whole = pack(t, &split_scalars(t.cx, ty, parts)?)?;
        store_int(t, &whole, to);
    } else if (t.lowering.store_lanes)(t, ty, parts, to) {
        return Ok(());
    } else if t.cx.module.types.member_count(ty).is_some() {
        for (offset, member) in t.cx.layout.members(ty) {
            let (own, rest) = parts.split_at(part_types(t.cx, member)?.len());
            store(t, member, own, to.plus(offset))?;
            parts = rest;
        }
    } else if container.is_float() && widest(t, to) >= container.bytes().into() {
        store_piece(t, parts[0], to);
    } else {
        let bits = as_int(t.b, &t.cx.typed(ty, parts.into()));
        let bits = resize_int(t.b, &bits, t.cx.layout.stored_bits(ty), Signedness::Unsigned);
        store_int(t, &bits, to);
    }
    Ok(())
}

pub fn load_piece(t: &mut Translator, ty: Ty, from: Address) -> Value {
    let address = (t.lowering.effective_address)(t.b, from, false);
    let value = t.b.compute(Op::Load, ty, &[address]);
    t.b.function.info.has_ordered_accesses |= from.volatile;
    if from.volatile { t.b.pin(value) } else { value }
}

pub fn store_piece(t: &mut Translator, value: Value, to: Address) {
    let address = (t.lowering.effective_address)(t.b, to, true);
    let store = t.b.action(Op::Store, &[address, value]);
    t.b.push(Statement::Effect(Effect::of(store)));
    t.b.function.info.has_ordered_accesses |= to.volatile;
    if !to.volatile && !t.b.ty(value).is_vector() {
        t.b.function.plain_stores.insert(store, to.alignment());
    }
}

/// The widest access that is allowed at an address, in bytes.
pub fn widest(t: &Translator, address: Address) -> u64 {
    if t.cx.subtarget.unaligned_access { 8 } else { address.alignment().min(8) }
}

/// The accesses that make up an integer of `bytes`: each one's offset in memory, first bit and type.
fn split_access(t: &Translator, bytes: u64, address: Address) -> Vec<(u64, u32, Ty)> {
    let (mut pieces, mut low) = (Vec::new(), 0);
    while low < bytes {
        let big_endian = t.cx.layout.model.big_endian;
        // A piece is aligned in memory, and lies within one limb.
        let edge = address.plus(if big_endian { bytes - low } else { low });
        let size = 1 << (bytes - low).min(widest(t, edge)).min(8 - low % 8).ilog2();
        pieces.push((if big_endian { bytes - low - size } else { low }, 8 * low as u32, Ty::holding(8 * size as u32)));
        low += size;
    }
    pieces
}

pub fn load_int(t: &mut Translator, bits: u32, from: Address) -> Result<Int> {
    let container = Ty::holding(bits.max(8));
    let mut limbs = Parts::new();
    for (offset, start, ty) in split_access(t, bits.div_ceil(8).into(), from) {
        let piece = load_piece(t, ty, from.plus(offset));
        let piece = t.b.resize(Op::Zext, piece, container);
        let placed = t.b.with(Op::Shl, piece, (start % 64).into());
        match limbs.get_mut(start as usize / 64) {
            Some(limb) => *limb = t.b.binary(Op::Or, *limb, placed),
            None => limbs.push(placed),
        }
    }
    Ok(narrow_int(t.b, &Int { bits: bits.next_multiple_of(8), limbs }, bits))
}

pub fn store_int(t: &mut Translator, int: &Int, to: Address) {
    let padded = resize_int(t.b, int, int.bits.next_multiple_of(8), Signedness::Unsigned);
    for (offset, start, ty) in split_access(t, (padded.bits / 8).into(), to) {
        let lowered = t.b.with(Op::LShr, padded.limbs[start as usize / 64], (start % 64).into());
        let piece = t.b.resize(Op::Zext, lowered, ty);
        store_piece(t, piece, to.plus(offset));
    }
}
