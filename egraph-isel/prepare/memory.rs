//! Loads and stores of any type.

use super::integers::Int;
use super::{Parts, Translator, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, Access, Flags, Ordering, Signedness, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::{Effect, Statement, Value, space};

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: u64,
    /// `base` lies `skew` bytes past a multiple of this.
    pub align: u64,
    pub skew: u64,
    pub volatile: bool,
    /// The space that `base` is an address in.
    pub space: u8,
}

impl Address {
    pub fn new(base: Value, align: u64) -> Self {
        Self { base, offset: 0, align, skew: 0, volatile: false, space: space::GENERIC }
    }

    pub fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    pub fn alignment(self) -> u64 {
        1 << (self.align | self.offset.wrapping_add(self.skew)).trailing_zeros()
    }
}

impl Translator<'_> {
    pub fn load_instruction(&mut self, inst: &ir::Inst, access: Access) -> Result<Parts> {
        if let Some((id, op)) = self
            .module
            .global(inst.operands[0])
            .and_then(|id| Some((id, self.cx.abi.patched_leaf(&self.module.globals[id])?)))
        {
            let number = self.b.symbol(op, crate::scalar::Symbol::Global(id));
            let number = self.resize(&self.int(number), self.layout.bits(inst.ty).max(1), Signedness::Unsigned);
            return Ok(self.reinterpret(&number, inst.ty));
        }
        let address = self.accessed(inst, inst.operands[0], inst.ty, access)?;
        if access.ordering == Some(Ordering::Sequential) && self.habits.fences_lead {
            self.b.effect(Op::Fence, &[]);
        }
        let parts = self.load(inst.ty, address)?;
        if access.ordering.is_some_and(|ordering| ordering != Ordering::Relaxed) {
            self.b.effect(Op::Fence, &[]);
        }
        Ok(parts)
    }

    pub fn store_instruction(&mut self, inst: &ir::Inst, access: Access) -> Result<()> {
        let (ty, parts) = (self.type_of(inst.operands[0]), self.value(inst.operands[0])?);
        let address = self.accessed(inst, inst.operands[1], ty, access)?;
        if access.ordering.is_some_and(|ordering| ordering != Ordering::Relaxed) {
            self.b.effect(Op::Fence, &[]);
        }
        self.store(ty, &parts, address)?;
        if access.ordering == Some(Ordering::Sequential) && !self.habits.fences_lead {
            self.b.effect(Op::Fence, &[]);
        }
        Ok(())
    }

    fn accessed(&mut self, inst: &ir::Inst, pointer: ir::Value, ty: TypeId, access: Access) -> Result<Address> {
        let (align, size) = (access.align.unwrap_or(self.layout.align(ty)), self.layout.size(ty));
        let atomic = access.ordering.is_some();
        if atomic && (size > align || size > 8 || self.part_types(ty)?.len() > 1) {
            return Err(unsupported("an atomic access that is misaligned or wider than 64 bits"));
        }
        let volatile = atomic || inst.flags.contains(Flags::VOLATILE);
        self.address_of(pointer, align, size, volatile)
    }

    /// An address with the best alignment that is known. A local object is aligned further if `size` bytes gain by it.
    pub fn address_of(&mut self, pointer: ir::Value, align: u64, size: u64, volatile: bool) -> Result<Address> {
        let base = if self.habits.has_virtual_registers { self.kept(pointer)?[0] } else { self.accessible(pointer)? };
        let stated = Address { volatile, space: self.space_of(pointer), ..Address::new(base, align) };
        let wanted = 1 << size.clamp(1, 8).ilog2();
        if self.habits.unaligned_access || align >= wanted {
            return Ok(stated);
        }
        let function = &mut self.b.function;
        let (base, offset) = function.displaced(stated.base);
        let (known, skew) = match function.object(base) {
            Some(slot) => {
                let slot = &mut function.surroundings.slots[slot];
                slot.align = slot.align.max(wanted);
                (slot.align, 0)
            }
            None => self.cx.abi.known_alignment(function, base),
        };
        Ok(if known > align {
            Address { align: known, skew: skew.wrapping_add_signed(offset), ..stated }
        } else {
            stated
        })
    }

    /// Whether the lanes of a vector share bytes, so that it is accessed as one integer.
    fn is_packed(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Vector(_, lane) if !self.layout.bits(lane).is_multiple_of(8))
    }

    pub fn load(&mut self, ty: TypeId, from: Address) -> Result<Parts> {
        let (container, _) = self.container(ty);
        if self.is_packed(ty) || self.packed_bits(ty).is_some() && self.widest(from) >= 4 {
            let whole = self.load_int(self.layout.bits(ty), from)?;
            self.unpack(&whole, ty)
        } else if let Some((count, lane)) = self.lanes_at_once(ty, from) {
            let starts = self.layout.members(ty).step_by(count);
            Ok(starts.flat_map(|(offset, _)| self.access_lanes(from.plus(offset), lane, count, &[])).collect())
        } else if self.module.types.member_count(ty).is_some() {
            let mut parts = Parts::with_capacity(self.part_types(ty)?.len());
            for (offset, member) in self.layout.members(ty) {
                parts.extend(self.load(member, from.plus(offset))?);
            }
            Ok(parts)
        } else if container.is_float() && self.widest(from) >= container.bytes().into() {
            Ok(super::one(self.load_piece(container, from)))
        } else {
            let bits = self.load_int(self.layout.stored_bits(ty), from)?;
            let bits = self.resize(&bits, self.layout.bits(ty), Signedness::Unsigned);
            Ok(self.reinterpret(&bits, ty))
        }
    }

    pub fn store(&mut self, ty: TypeId, mut parts: &[Value], to: Address) -> Result<()> {
        let (container, _) = self.container(ty);
        if self.is_packed(ty) || self.is_whole(ty, parts) {
            let whole = self.pack(&self.scalars(ty, parts)?)?;
            self.store_int(&whole, to);
        } else if let Some((count, lane)) = self.lanes_at_once(ty, to) {
            for ((offset, _), values) in self.layout.members(ty).step_by(count).zip(parts.chunks(count)) {
                self.access_lanes(to.plus(offset), lane, 0, values);
            }
        } else if self.module.types.member_count(ty).is_some() {
            for (offset, member) in self.layout.members(ty) {
                let (own, rest) = parts.split_at(self.part_types(member)?.len());
                self.store(member, own, to.plus(offset))?;
                parts = rest;
            }
        } else if container.is_float() && self.widest(to) >= container.bytes().into() {
            self.store_piece(parts[0], to);
        } else {
            let bits = self.as_int(&self.typed(ty, parts.into()));
            let bits = self.resize(&bits, self.layout.stored_bits(ty), Signedness::Unsigned);
            self.store_int(&bits, to);
        }
        Ok(())
    }

    fn final_address(&mut self, address: Address, writes: bool) -> Value {
        let base = self.b.with(Op::Add, address.base, address.offset);
        let (base, way) = self.way_to(Address { base, ..address }, writes);
        self.moved(Op::InSpace, base, way)
    }

    /// The base, and the space that an access names. Only the spaces that threads share have volatile accesses.
    pub fn way_to(&mut self, address: Address, writes: bool) -> (Value, u8) {
        let is_volatile = address.volatile && self.habits.has_virtual_registers;
        match if writes || is_volatile { super::spaces::plain(address.space) } else { address.space } {
            space::CONSTANT if writes => (self.moved(Op::InSpace, address.base, space::CONSTANT), space::GENERIC),
            known @ ..=space::SHARED if is_volatile => (address.base, known + space::VOLATILE),
            known => (address.base, known),
        }
    }

    pub fn load_piece(&mut self, ty: Ty, from: Address) -> Value {
        let address = self.final_address(from, false);
        let value = self.b.compute(Op::Load, ty, &[address]);
        self.b.function.surroundings.has_ordered_accesses |= from.volatile;
        if from.volatile { self.b.pin(value) } else { value }
    }

    pub fn store_piece(&mut self, value: Value, to: Address) {
        let address = self.final_address(to, true);
        let store = self.b.action(Op::Store, &[address, value]);
        self.b.push(Statement::Effect(Effect::of(store)));
        self.b.function.surroundings.has_ordered_accesses |= to.volatile;
        self.plain_stores.extend((!to.volatile && !self.b.ty(value).is_vector()).then(|| (store, to.alignment())));
    }

    /// The widest access that is allowed at an address, in bytes.
    pub fn widest(&self, address: Address) -> u64 {
        if self.habits.unaligned_access { 8 } else { address.alignment().min(8) }
    }

    /// The accesses that make up an integer of `bytes`: each one's offset in memory, first bit and type.
    fn pieces(&self, bytes: u64, address: Address) -> Vec<(u64, u32, Ty)> {
        let (mut pieces, mut low) = (Vec::new(), 0);
        while low < bytes {
            let big_endian = self.layout.model.big_endian;
            // A piece is aligned in memory, and lies within one limb.
            let edge = address.plus(if big_endian { bytes - low } else { low });
            let size = 1 << (bytes - low).min(self.widest(edge)).min(8 - low % 8).ilog2();
            pieces.push((
                if big_endian { bytes - low - size } else { low },
                8 * low as u32,
                Ty::holding(8 * size as u32),
            ));
            low += size;
        }
        pieces
    }

    pub fn load_int(&mut self, bits: u32, from: Address) -> Result<Int> {
        let container = Ty::holding(bits.max(8));
        let mut limbs = Parts::new();
        for (offset, start, ty) in self.pieces(bits.div_ceil(8).into(), from) {
            let piece = self.load_piece(ty, from.plus(offset));
            let piece = self.b.resize(Op::Zext, piece, container);
            let placed = self.b.with(Op::Shl, piece, (start % 64).into());
            match limbs.get_mut(start as usize / 64) {
                Some(limb) => *limb = self.b.binary(Op::Or, *limb, placed),
                None => limbs.push(placed),
            }
        }
        Ok(self.narrow(&Int { bits: bits.next_multiple_of(8), limbs }, bits))
    }

    fn store_int(&mut self, int: &Int, to: Address) {
        let padded = self.resize(int, int.bits.next_multiple_of(8), Signedness::Unsigned);
        for (offset, start, ty) in self.pieces((padded.bits / 8).into(), to) {
            let lowered = self.b.with(Op::LShr, padded.limbs[start as usize / 64], (start % 64).into());
            let piece = self.b.resize(Op::Zext, lowered, ty);
            self.store_piece(piece, to.plus(offset));
        }
    }
}
