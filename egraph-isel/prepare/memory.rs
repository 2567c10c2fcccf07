//! Loads and stores of any type, and the copying and filling of memory.

use super::integers::Int;
use super::{Parts, Translator, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, Access, BinaryOp, ConstKind, Flags, GlobalKind, Opcode, Ordering, Signedness, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

/// The most accesses that stand in for a call of `memcpy` or `memset`: for size, and for speed.
const COPY_LIMITS: [usize; 2] = [2, 8];
const FILL_LIMITS: [usize; 2] = [4, 12];
/// Even the `.inline` intrinsics are not unrolled further than this.
const LONGEST_INLINE: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: u64,
    /// The alignment of `base`.
    pub align: u64,
    pub volatile: bool,
}

impl Address {
    pub fn new(base: Value, align: u64) -> Self {
        Self { base, offset: 0, align, volatile: false }
    }

    fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    fn alignment(self) -> u64 {
        1 << (self.align | self.offset).trailing_zeros()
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
        if access.ordering == Some(Ordering::Sequential) {
            self.b.effect(Op::Fence, &[]);
        }
        Ok(())
    }

    fn accessed(&mut self, inst: &ir::Inst, pointer: ir::Value, ty: TypeId, access: Access) -> Result<Address> {
        let (align, size) = (access.align.unwrap_or(self.layout.align(ty)), self.layout.size(ty));
        let atomic = access.ordering.is_some();
        if atomic && (size > align || size > self.habits.word.bytes().into() || self.part_types(ty)?.len() > 1) {
            return Err(unsupported("an atomic access that is misaligned or wider than a register"));
        }
        let volatile = atomic || inst.flags.contains(Flags::VOLATILE);
        Ok(Address { base: self.accessible(pointer)?, offset: 0, align, volatile })
    }

    /// Whether the lanes of a vector share bytes, so that it is accessed as one integer.
    fn is_packed(&self, ty: TypeId) -> bool {
        matches!(self.module.types[ty], Type::Vector(_, lane) if !self.layout.bits(lane).is_multiple_of(8))
    }

    pub fn load(&mut self, ty: TypeId, from: Address) -> Result<Parts> {
        let (container, _) = self.container(ty);
        if self.is_packed(ty) {
            let whole = self.load_int(self.layout.bits(ty), from)?;
            self.unpack(&whole, ty)
        } else if self.module.types.member_count(ty).is_some() {
            let mut parts = Parts::with_capacity(self.part_types(ty)?.len());
            for (offset, member) in self.layout.members(ty) {
                parts.extend(self.load(member, from.plus(offset))?);
            }
            Ok(parts)
        } else if container.is_float() && self.widest(from) >= container.bytes().into() {
            Ok(super::one(self.load_piece(container, from)))
        } else {
            let bits = self.load_int(self.layout.bits(ty), from)?;
            Ok(self.reinterpret(&bits, ty))
        }
    }

    pub fn store(&mut self, ty: TypeId, mut parts: &[Value], to: Address) -> Result<()> {
        let (container, _) = self.container(ty);
        if self.is_packed(ty) {
            let whole = self.pack(&self.scalars(ty, parts)?)?;
            self.store_int(&whole, to);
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
            self.store_int(&bits, to);
        }
        Ok(())
    }

    pub fn load_piece(&mut self, ty: Ty, from: Address) -> Value {
        let address = self.b.with(Op::Add, from.base, from.offset);
        let value = self.b.compute(Op::Load, ty, &[address]);
        if from.volatile { self.b.pin(value) } else { value }
    }

    pub fn store_piece(&mut self, value: Value, to: Address) {
        let address = self.b.with(Op::Add, to.base, to.offset);
        self.b.effect(Op::Store, &[address, value]);
    }

    /// The widest access that is allowed at an address, in bytes.
    fn widest(&self, address: Address) -> u64 {
        if self.habits.unaligned_access { 8 } else { address.alignment().min(8) }
    }

    /// The accesses that make up an integer of `bytes`: each one's offset in memory, first bit and type.
    fn pieces(&self, bytes: u64, address: Address) -> Vec<(u64, u32, Ty)> {
        let (mut pieces, mut low) = (Vec::new(), 0);
        while low < bytes {
            let big_endian = self.layout.model.big_endian;
            let mut size = 1 << (bytes - low).min(self.widest(address)).ilog2();
            if big_endian {
                size = size.min(self.widest(address.plus(bytes - low))).min(1 << (low | 8).trailing_zeros());
            }
            pieces.push((
                if big_endian { bytes - low - size } else { low },
                8 * low as u32,
                Ty::holding(8 * size as u32),
            ));
            low += size;
        }
        pieces
    }

    fn load_int(&mut self, bits: u32, from: Address) -> Result<Int> {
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

    /// The accesses that cover `length` bytes, unless they are more than `limit`. The last may overlap the one before.
    fn chunks(&self, length: u64, address: Address, limit: usize) -> Option<Vec<(u64, Ty)>> {
        let (mut chunks, mut done) = (Vec::new(), 0);
        while done < length {
            let left = (length - done).min(self.widest(address));
            let overlaps = self.habits.unaligned_access && !address.volatile && done > 0;
            let size = if overlaps { left.next_power_of_two() } else { 1 << left.ilog2() };
            chunks.push((done.min(length - size), Ty::holding(8 * size as u32)));
            done += size;
            if chunks.len() > limit || done > LONGEST_INLINE {
                return None;
            }
        }
        Some(chunks)
    }

    /// The `index`th argument of a memory intrinsic.
    fn region(&mut self, inst: &ir::Inst, index: usize) -> Result<Address> {
        let Opcode::Call(_, signature) = &inst.opcode else { unreachable!("an intrinsic is called") };
        let align = 1 << signature.params[index].align_log2.unwrap_or(0);
        let volatile = self.module.integer(inst.operands[4]) != Some(0);
        let base = self.accessible(inst.operands[1 + index])?;
        Ok(Address { base, offset: 0, align: self.align_slot(base).max(align), volatile })
    }

    /// If an address lies in a local object, aligns the object for the widest access, and returns what that gives.
    fn align_slot(&mut self, address: Value) -> u64 {
        let function = &mut self.b.function;
        let (base, offset) = match (function.values[address].op, &function.values[address].args[..]) {
            (Op::Add, &[base, offset]) => (base, function.constant(offset).unwrap_or(1)),
            _ => (address, 0),
        };
        let slot = crate::ops::Anchored::unpack(function.values[base].immediate).id as usize;
        if self.habits.unaligned_access || function.values[base].op != Op::Slot || slot < 2 {
            return 1;
        }
        let slot = &mut function.surroundings.slots[slot];
        slot.align = slot.align.max(1 << slot.size.min(8).ilog2());
        1 << (slot.align | offset).trailing_zeros()
    }

    fn length(&mut self, inst: &ir::Inst) -> Result<Value> {
        let length = self.scalar(inst.operands[3])?.int();
        Ok(self.resize(&length, self.b.pointer.bits(), Signedness::Unsigned).top())
    }

    fn limit(&self, limits: [usize; 2], inline: bool) -> usize {
        if inline || self.habits.verified { usize::MAX } else { limits[usize::from(!self.for_size())] }
    }

    pub fn memory_copy(&mut self, inst: &ir::Inst, overlapping: bool, inline: bool) -> Result<()> {
        let (to, from, length) = (self.region(inst, 0)?, self.region(inst, 1)?, self.length(inst)?);
        let limit = self.limit(COPY_LIMITS, inline);
        // A short constant costs no more than its load, and saves the address.
        if let Some(bytes) = self.constant_bytes(inst.operands[2]).filter(|_| !from.volatile)
            && let Some(bytes) = self.b.function.constant(length).and_then(|length| bytes.get(..length as usize))
            && let Some(chunks) =
                self.chunks(bytes.len() as u64, to, limit).filter(|_| bytes.len() < 8 || self.habits.verified)
        {
            for (offset, ty) in chunks {
                let mut chunk = bytes[offset as usize..][..ty.bytes() as usize].to_vec();
                if !self.layout.model.big_endian {
                    chunk.reverse();
                }
                let value = self.b.constant(ty, chunk.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                self.store_piece(value, to.plus(offset));
            }
            return Ok(());
        }
        self.copy_bytes(to, from, length, overlapping, limit)
    }

    fn constant_bytes(&self, pointer: ir::Value) -> Option<Vec<u8>> {
        let global = &self.module.globals[self.module.global(pointer)?];
        let GlobalKind::Variable { initialiser: Some(contents), constant: true } = global.kind else { return None };
        match &self.module.constants[contents].kind {
            ConstKind::Bytes(bytes) if global.is_local() => {
                Some(bytes[..bytes.len().min(if self.habits.verified { 512 } else { 8 })].to_vec())
            }
            _ => None,
        }
    }

    /// Copies an argument that is passed by value.
    pub fn copy_object(&mut self, to: Address, from: Address, size: u64) -> Result<()> {
        let length = self.b.constant(self.b.pointer, size);
        self.copy_bytes(to, from, length, false, self.limit(COPY_LIMITS, false))
    }

    fn copy_bytes(&mut self, to: Address, from: Address, length: Value, overlapping: bool, limit: usize) -> Result<()> {
        let both = Address { align: to.align.min(from.align), ..to };
        let Some(chunks) = self.b.function.constant(length).and_then(|length| self.chunks(length, both, limit)) else {
            let routine = if overlapping { "memmove" } else { "memcpy" };
            return self.library_call(routine, &[&[to.base], &[from.base], &[length]], &[]).map(drop);
        };
        // Regions that may overlap are read whole before any of it is written.
        for batch in chunks.chunks(if overlapping { chunks.len().max(1) } else { 1 }) {
            let values: Vec<Value> = batch.iter().map(|&(offset, ty)| self.load_piece(ty, from.plus(offset))).collect();
            batch.iter().zip(values).for_each(|(&(offset, _), value)| self.store_piece(value, to.plus(offset)));
        }
        Ok(())
    }

    pub fn memory_set(&mut self, inst: &ir::Inst, inline: bool) -> Result<()> {
        let (to, byte, length) = (self.region(inst, 0)?, self.single(inst.operands[2])?, self.length(inst)?);
        let limit = self.limit(FILL_LIMITS, inline);
        let Some(chunks) = self.b.function.constant(length).and_then(|length| self.chunks(length, to, limit)) else {
            let byte = self.b.resize(Op::Zext, byte, Ty::I32);
            return self.library_call("memset", &[&[to.base], &[byte], &[length]], &[]).map(drop);
        };
        let widest = chunks.first().map_or(8, |chunk| chunk.1.bits());
        let byte = self.resize(&self.int(byte), widest, Signedness::Unsigned);
        let pattern = self.apply_with(BinaryOp::Mul, &byte, 0x0101_0101_0101_0101)?.top();
        for (offset, ty) in chunks {
            let piece = self.b.resize(Op::Zext, pattern, ty);
            self.store_piece(piece, to.plus(offset));
        }
        Ok(())
    }
}
