//! The accesses that load or store a whole vector.

use super::shapes::{container, from_registers};
use crate::translate::memory::{load_int, load_piece, stack_object, store_int, store_piece};
use crate::translate::prelude::*;
use crate::translate::values::{int_operand, register_type, regroup, split_vector};

/// The type of each access to a vector, and how many it takes. `None` unless they cover it exactly.
fn accesses(t: &Translator, ty: Ty, count: usize, place: Address) -> Option<(Ty, usize)> {
    let bytes = count as u32 * ty.lane().bytes();
    let mut piece = register_type(t.cx, ty.as_ints()).bytes().min(1 << bytes.trailing_zeros());
    let is_allowed = |piece: u32| {
        let whole = container(t.cx, piece);
        let is_aligned = t.cx.subtarget.unaligned_access || place.alignment() >= piece.into();
        is_partial(t, whole)
            || (t.cx.knows)(Op::Load, t.b.pointer, whole) && (is_aligned || t.cx.subtarget.rounds_vector_addresses)
    };
    while piece > 8 && !is_allowed(piece) {
        piece /= 2;
    }
    (piece > ty.lane().bytes() || piece == 8).then(|| (container(t.cx, piece), (bytes / piece) as usize))
}

/// Whether the target has its own way to access such a part of a register.
fn is_partial(t: &Translator, piece: Ty) -> bool {
    t.lowering.load_part.is_some()
        && piece.is_vector()
        && (t.cx.holds)(piece)
        && !(t.cx.knows)(Op::Load, t.b.pointer, piece)
}

/// A place in the frame for a vector.
pub fn vector_object(t: &mut Translator, ty: Ty) -> Result<Address> {
    let align = u64::from(ty.bytes()).min(t.cx.subtarget.stack_align);
    Ok(Address::new(stack_object(t, ty.bytes().into(), align)?, align))
}

/// Where aligned accesses ignore an address's low bits, that is how the address says that it is aligned.
fn piece_address(t: &mut Translator, place: Address, index: usize, piece: Ty) -> Address {
    let (place, bytes) = (place.plus(index as u64 * u64::from(piece.bytes())), u64::from(piece.bytes()));
    if !piece.is_vector()
        || !t.cx.subtarget.rounds_vector_addresses
        || place.alignment() < bytes
        || is_partial(t, piece)
    {
        return place;
    }
    let address = t.b.with(Op::Add, place.base, place.offset);
    Address::new(t.b.with(Op::And, address, bytes.wrapping_neg()), bytes)
}

pub fn load_whole(t: &mut Translator, ty: Ty, count: usize, from: Address) -> Result<Option<Value>> {
    let Some((piece, length)) = accesses(t, ty, count, from) else { return Ok(None) };
    let mut register = |index: usize| {
        let from = piece_address(t, from, index, piece);
        let loaded = match t.lowering.load_part {
            Some(load_part) if is_partial(t, piece) => load_part(t, piece, from, None)?,
            _ if piece.is_vector() => load_piece(t, piece, from),
            _ => load_int(t, piece.bits(), from)?.top(),
        };
        Ok(regroup(t.b, loaded, ty.lane().filling(piece.bytes())))
    };
    let registers = (0..length).map(&mut register).collect::<Result<_>>()?;
    Ok(Some(from_registers(t.b, registers)))
}

/// Returns whether it could.
pub fn store_whole(t: &mut Translator, vector: Vector, to: Address) -> Result<bool> {
    let ty = t.b.ty(vector.value);
    let Some((piece, length)) = accesses(t, ty, vector.count, to) else { return Ok(false) };
    let parts = split_vector(t.b, vector.value, ty.lane().filling(piece.bytes()).lanes());
    for (index, part) in parts.into_iter().take(length).enumerate() {
        let (stored, to) = (regroup(t.b, part, piece), piece_address(t, to, index, piece));
        match t.lowering.store_part {
            Some(store_part) if is_partial(t, piece) => store_part(t, stored, to, None)?,
            _ if piece.is_vector() => store_piece(t, stored, to),
            _ => store_int(t, &int_operand(t.b, stored), to),
        }
    }
    Ok(true)
}
