//! Copying, filling and comparing regions of memory.

use super::memory::Address;
use super::{Parts, Translator};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, Opcode, Signedness};
use crate::ops::{Op, Ty};
use crate::scalar::{Edge, Value};

/// The most accesses that stand in for a call of `memcpy` or `memset`: for size, and for speed.
const COPY_LIMITS: [usize; 2] = [2, 8];
const FILL_LIMITS: [usize; 2] = [4, 12];
/// The same where a loop is the other way.
const LOOP_LIMIT: usize = 16;
/// Even the `.inline` intrinsics are not unrolled further than this.
const LONGEST_INLINE: u64 = 1 << 16;
/// The most constant bytes that become immediates: with a library to call instead, and without.
const LONGEST_CONSTANT: [u64; 2] = [7, 512];

impl Translator<'_> {
    /// The accesses that cover `length` bytes, unless they are more than `limit`. The last may overlap the one before.
    fn chunks(&self, length: u64, addresses: &[Address], limit: usize) -> Option<Vec<(u64, Ty)>> {
        let (mut chunks, mut done) = (Vec::new(), 0);
        while done < length {
            let left = addresses.iter().fold(length - done, |left, address| left.min(self.widest(address.plus(done))));
            let overlaps = self.habits.unaligned_access && !addresses[0].volatile && done > 0;
            if let Some(ty) = self.bulk_type(length, length - done, addresses) {
                chunks.push((done.min(length - u64::from(ty.bytes())), ty));
                done += u64::from(ty.bytes());
                if chunks.len() > limit || done > LONGEST_INLINE {
                    return None;
                }
                continue;
            }
            let size = if overlaps { left.next_power_of_two() } else { 1 << left.ilog2() };
            chunks.push((done.min(length - size), Ty::holding(8 * size as u32)));
            done += size;
            if chunks.len() > limit || done > LONGEST_INLINE {
                return None;
            }
        }
        Some(chunks)
    }

    /// The vector that takes the next part of a region, if there is room for one and a word would not do.
    fn bulk_type(&self, length: u64, left: u64, addresses: &[Address]) -> Option<Ty> {
        let is_allowed = self.habits.unaligned_access
            && addresses.iter().all(|address| !address.volatile)
            && !self.source.signature.attributes.traits.contains(ir::Traits::NO_IMPLICIT_FLOAT);
        // A fill first has to make its vector.
        let shortest = if addresses.len() == 1 { 32 } else { 16 };
        let fits = |ty: &Ty| {
            length >= shortest.max(ty.bytes().into()) && left > u64::from(ty.bytes() / 2) && self.has_vectors(*ty)
        };
        [Ty::V4I64, Ty::V2I64].into_iter().filter(|_| is_allowed).find(fits)
    }

    /// The `index`th argument of a memory intrinsic.
    fn region(&mut self, inst: &ir::Inst, index: usize) -> Result<Address> {
        let Opcode::Call(_, signature) = &inst.opcode else { unreachable!("an intrinsic is called") };
        let align = 1 << signature.params[index].align_log2.unwrap_or(0);
        let volatile = self.module.integer(inst.operands[4]) != Some(0);
        let size = self.module.integer(inst.operands[3]).unwrap_or(0);
        self.address_of(inst.operands[1 + index], align, size, volatile)
    }

    fn length(&mut self, inst: &ir::Inst) -> Result<Value> {
        let length = self.scalar(inst.operands[3])?.int();
        Ok(self.resize(&length, self.b.pointer.bits(), Signedness::Unsigned).top())
    }

    fn limit(&self, limits: [usize; 2], inline: bool) -> usize {
        match inline || self.habits.verified {
            true => usize::MAX,
            false if self.habits.has_virtual_registers => LOOP_LIMIT,
            false => limits[usize::from(!self.for_size())],
        }
    }

    pub fn memory_copy(&mut self, inst: &ir::Inst, overlapping: bool, inline: bool) -> Result<()> {
        let (to, from, length) = (self.region(inst, 0)?, self.region(inst, 1)?, self.length(inst)?);
        let limit = self.limit(COPY_LIMITS, inline);
        // A short constant costs no more than its load, and saves the address.
        if let Some(bytes) = self.constant_bytes(inst.operands[2], length).filter(|_| !from.volatile)
            && let Some(chunks) = self.chunks(bytes.len() as u64, &[to], limit)
        {
            for (offset, ty) in chunks {
                let value = self.constant_piece(&bytes, offset, ty);
                self.store_piece(value, to.plus(offset));
            }
            return Ok(());
        }
        self.copy_bytes(to, from, length, overlapping, limit)
    }

    /// The first bytes of constant data, if they are better made than loaded.
    fn constant_bytes(&self, pointer: ir::Value, length: Value) -> Option<Vec<u8>> {
        let longest = LONGEST_CONSTANT[usize::from(self.habits.verified)];
        let length = self.b.function.constant(length).filter(|&length| length <= longest)?;
        let bytes = self.module.fixed_bytes(self.layout, self.module.global(pointer)?, length)?;
        (bytes.len() as u64 == length).then_some(bytes)
    }

    fn constant_piece(&mut self, bytes: &[u8], offset: u64, ty: Ty) -> Value {
        self.b.constant(ty, self.layout.model.number_in(&bytes[offset as usize..][..ty.bytes() as usize]))
    }

    /// `memcmp` or `bcmp` of a constant length, where there is no library to call.
    pub fn memory_compare(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let callee = self.module.global(inst.operands[0]).map(|id| &self.module.globals[id]);
        let is_routine = |callee: &ir::Global| ["memcmp", "bcmp"].contains(&&*callee.name) && !callee.is_defined();
        let (true, &[_, left, right, length]) =
            (self.habits.verified && callee.is_some_and(is_routine), &inst.operands[..])
        else {
            return Ok(None);
        };
        let is_pointer = |side| matches!(self.module.types[self.type_of(side)], ir::Type::Pointer(_));
        let fits = is_pointer(left) && is_pointer(right) && self.module.types[inst.ty] == ir::Type::Int(32);
        let Some(count) = self.module.integer(length).filter(|&count| fits && count <= LONGEST_INLINE) else {
            return Ok(None);
        };
        let (length, mut sides) = (self.length(inst)?, Vec::new());
        for side in [left, right] {
            sides.push((Address::new(self.accessible(side)?, 1), self.constant_bytes(side, length)));
        }
        let needs_order = inst.result.is_some_and(|local| self.use_counts[local] > self.zero_tests[local]);
        let mut result = self.b.constant(Ty::I32, 0);
        for offset in 0..count {
            let [left, right] = [&sides[0], &sides[1]].map(|(address, bytes)| {
                let byte = match bytes {
                    Some(bytes) => self.constant_piece(bytes, offset, Ty::I8),
                    None => self.load_piece(Ty::I8, address.plus(offset)),
                };
                self.b.resize(Op::Zext, byte, Ty::I32)
            });
            result = if needs_order {
                let (is_decided, difference) = (self.b.with(Op::Ne, result, 0), self.b.binary(Op::Sub, left, right));
                self.b.select(is_decided, result, difference)
            } else {
                let difference = self.b.binary(Op::Xor, left, right);
                self.b.binary(Op::Or, result, difference)
            };
        }
        Ok(Some(super::one(result)))
    }

    /// Copies an argument that is passed by value.
    pub fn copy_object(&mut self, to: Address, from: Address, size: u64) -> Result<()> {
        let length = self.b.constant(self.b.pointer, size);
        self.copy_bytes(to, from, length, false, self.limit(COPY_LIMITS, false))
    }

    fn copy_bytes(&mut self, to: Address, from: Address, length: Value, overlapping: bool, limit: usize) -> Result<()> {
        let Some(mut chunks) =
            self.b.function.constant(length).and_then(|length| self.chunks(length, &[to, from], limit))
        else {
            if self.habits.has_virtual_registers {
                self.copy_in_loop(to, from, length, overlapping);
                return Ok(());
            }
            let routine = if overlapping { "memmove" } else { "memcpy" };
            return self.library_call(routine, &[&[to.base], &[from.base], &[length]], &[]).map(drop);
        };
        // Regions that may overlap are read whole before any of it is written, unless it is known which lies ahead.
        let [(target, ahead), (source, behind)] = [to, from].map(|side| self.b.function.displaced(side.base));
        let is_ordered = target == source && to.space == from.space && !self.habits.unaligned_access;
        if is_ordered && ahead > behind {
            chunks.reverse();
        }
        for batch in chunks.chunks(if overlapping && !is_ordered { chunks.len().max(1) } else { 1 }) {
            let values: Vec<Value> = batch.iter().map(|&(offset, ty)| self.load_piece(ty, from.plus(offset))).collect();
            batch.iter().zip(values).for_each(|(&(offset, _), value)| self.store_piece(value, to.plus(offset)));
        }
        Ok(())
    }

    /// The widest access that makes up the whole of a region.
    fn loop_step(&self, length: Value, addresses: &[Address]) -> Ty {
        let divisor = self.b.function.constant(length).map_or(1, |length| 1 << (length | 8).trailing_zeros());
        Ty::holding(8 * addresses.iter().fold(divisor, |bytes, &address| bytes.min(self.widest(address))) as u32)
    }

    fn copy_in_loop(&mut self, to: Address, from: Address, length: Value, overlapping: bool) {
        let [target, source] =
            [to, from].map(|side| self.moved(Op::InSpace, side.base, super::spaces::plain(side.space)));
        let may_overlap = overlapping && from.space != crate::scalar::space::PARAMETER;
        let backward = if may_overlap { self.b.binary(Op::Ult, source, target) } else { self.b.constant(Ty::I1, 0) };
        let ty = self.loop_step(length, &[to, from]);
        self.in_loop(length, ty, backward, [to, from], |this, [to, from]| {
            let value = this.load_piece(ty, from);
            this.store_piece(value, to);
        });
    }

    /// Runs `body` on each `ty` of some regions.
    fn in_loop<const N: usize>(
        &mut self,
        length: Value,
        ty: Ty,
        backward: Value,
        regions: [Address; N],
        body: impl FnOnce(&mut Self, [Address; N]),
    ) {
        let ([again, done], zero) = ([(); 2].map(|()| self.b.new_block()), self.b.constant_like(length, 0));
        let go_on = |this: &mut Self, so_far: Value| {
            let is_short = this.b.binary(Op::Ne, so_far, length);
            this.b.branch(is_short, Edge { target: again, args: vec![so_far], probability: 0.9 }, Edge::to(done, 0.1));
        };
        go_on(self, zero);
        self.b.block = again;
        let so_far = self.b.param(again, self.b.pointer);
        let next = self.b.with(Op::Add, so_far, ty.bytes().into());
        let left = self.b.binary(Op::Sub, length, next);
        let offset = self.b.select(backward, left, so_far);
        let places = regions.map(|region| Address { base: self.b.binary(Op::Add, region.base, offset), ..region });
        body(self, places.map(|place| Address { align: ty.bytes().into(), skew: 0, ..place }));
        go_on(self, next);
        self.b.block = done;
    }

    pub fn memory_set(&mut self, inst: &ir::Inst, inline: bool) -> Result<()> {
        let (to, byte, length) = (self.region(inst, 0)?, self.single(inst.operands[2])?, self.length(inst)?);
        let limit = self.limit(FILL_LIMITS, inline);
        let Some(chunks) = self.b.function.constant(length).and_then(|length| self.chunks(length, &[to], limit)) else {
            if self.habits.has_virtual_registers {
                let ty = self.loop_step(length, &[to]);
                let pattern = self.b.resize(Op::Zext, byte, ty);
                let (pattern, forward) = (self.b.with(Op::Mul, pattern, u64::MAX / 0xff), self.b.constant(Ty::I1, 0));
                self.in_loop(length, ty, forward, [to], |this, [to]| this.store_piece(pattern, to));
                return Ok(());
            }
            let byte = self.b.resize(Op::Zext, byte, Ty::I32);
            return self.library_call("memset", &[&[to.base], &[byte], &[length]], &[]).map(drop);
        };
        let widest = chunks.iter().map(|chunk| chunk.1.bits()).max().unwrap_or(8);
        let byte = self.resize(&self.int(byte), widest, Signedness::Unsigned);
        let pattern = self.apply_with(BinaryOp::Mul, &byte, 0x0101_0101_0101_0101)?.top();
        for (offset, ty) in chunks {
            let piece = if ty.is_vector() { self.splat(pattern, ty) } else { self.b.resize(Op::Zext, pattern, ty) };
            self.store_piece(piece, to.plus(offset));
        }
        Ok(())
    }
}
