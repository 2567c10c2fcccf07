//! Stack objects and variadic arguments.

use super::memory::Address;
use super::{Arguments, Parts, Translator, unsupported};
use crate::collections::Map;
use crate::diagnostic::{Fault, Result};
use crate::ir::{self, LocalId, Signedness, TypeId};
use crate::ops::Op;
use crate::scalar::{Effect, INCOMING, OUTGOING, Value};

/// Offsets into the frame are 32-bit.
const MAX_FRAME_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Frame {
    bytes: u64,
    /// The objects that share a slot, as `shared_objects` finds them, and the slots made for them so far.
    pub shared: Map<LocalId, (LocalId, u64, u64)>,
    slots: Map<LocalId, Value>,
    /// Where the first variadic argument lies, from the top of the frame.
    pub variadic_start: Option<i32>,
    /// Where the first one that came on the stack lies.
    variadic_overflow: i32,
    /// Where a result that fits no registers is written.
    pub result_address: Option<Value>,
    /// The size of the outgoing arguments, which is known only at the end.
    outgoing_bytes: Option<Value>,
}

impl Translator<'_> {
    pub fn alloca(&mut self, inst: &ir::Inst, element: TypeId, align: Option<u64>) -> Result<Value> {
        let (size, align) = (self.layout.size(element), align.unwrap_or(self.layout.align(element)));
        if let Some(&(first, size, align)) = inst.result.and_then(|local| self.frame.shared.get(&local)) {
            let slot = self.frame.slots.get(&first).copied().map_or_else(|| self.stack_object(size, align), Ok)?;
            self.frame.slots.insert(first, slot);
            return Ok(slot);
        }
        let count = match inst.operands.first() {
            Some(&count) => {
                let count = self.scalar(count)?.int();
                self.resize(&count, self.b.pointer.bits(), Signedness::Unsigned).top()
            }
            None => self.b.constant(self.b.pointer, 1),
        };
        if let Some(count) = self.b.function.constant(count).filter(|_| self.source_block == crate::graph::ENTRY) {
            return self.stack_object(size.saturating_mul(count), align);
        }
        if self.habits.has_virtual_registers {
            return Err(unsupported("an `alloca` of variable size").help("allocate a constant upper bound"));
        }
        if self.habits.verified {
            return Err(Fault::nowhere("this target cannot allocate stack space at run time")
                .help("allocate a constant upper bound, or keep the buffer in a per-CPU array map"));
        }
        self.b.function.surroundings.has_dynamic_stack = true;
        // The new object lies above the outgoing arguments, which move down with the stack pointer.
        let pointer = self.b.pointer;
        let outgoing = *self.frame.outgoing_bytes.get_or_insert_with(|| self.b.opaque(pointer));
        let (bytes, old) = (self.b.with(Op::Mul, count, size), self.b.compute(Op::StackPointer, pointer, &[]));
        let top = self.b.binary(Op::Add, old, outgoing);
        let start = self.b.binary(Op::Sub, top, bytes);
        let start = self.b.with(Op::And, start, align.max(self.habits.stack_align).wrapping_neg());
        let new = self.b.binary(Op::Sub, start, outgoing);
        self.set_stack_pointer(new);
        Ok(start)
    }

    pub fn set_stack_pointer(&mut self, value: Value) {
        self.b.function.surroundings.has_frame_pointer = true;
        self.b.effect(Op::SetStackPointer, &[value]);
    }

    /// An object that needs more alignment than the stack has is found inside a larger slot.
    pub fn stack_object(&mut self, size: u64, align: u64) -> Result<Value> {
        // A verifier lets no pointer be masked, and takes the top of the frame to be aligned.
        let slack = if self.habits.verified { 0 } else { align.saturating_sub(self.habits.stack_align) };
        self.frame.bytes = self.frame.bytes.saturating_add(size).saturating_add(align);
        if self.frame.bytes > MAX_FRAME_BYTES {
            return Err(Fault::nowhere("the stack frame is larger than the limit of 1 GiB"));
        }
        let slot = self.b.new_slot(size.max(1) + slack, align - slack);
        if slack == 0 {
            return Ok(slot);
        }
        let raised = self.b.with(Op::Add, slot, slack);
        Ok(self.b.with(Op::And, raised, align.wrapping_neg()))
    }

    pub fn reserve_outgoing(&mut self, bytes: u32) {
        let size = &mut self.b.function.surroundings.slots[OUTGOING].size;
        *size = u64::from(bytes).next_multiple_of(self.habits.stack_align).max(*size);
    }

    pub fn finish_frame(&mut self) {
        if let Some(placeholder) = self.frame.outgoing_bytes {
            let function = &mut self.b.function;
            let definition = &mut function.values[placeholder];
            (definition.op, definition.immediate) = (Op::Const, function.surroundings.slots[OUTGOING].size);
        }
    }

    /// Receives the spare argument registers, and returns where each is to be stored: just below the stack
    /// parameters, so that all variadic arguments form one array.
    pub fn receive_variadic(&mut self, arguments: &Arguments, entry: &mut Effect) -> Vec<(Value, i32)> {
        let word = self.habits.word;
        let saved = word.bytes() as i32 * arguments.spare_registers.len() as i32;
        self.frame.variadic_start = Some(if saved > 0 { -saved } else { arguments.stack_bytes as i32 });
        self.frame.variadic_overflow = arguments.stack_bytes as i32;
        self.b.function.surroundings.slots[INCOMING].size = saved as u64;
        let offsets = (-saved..).step_by(word.bytes() as usize);
        let receive = |(&register, offset)| {
            let value = self.b.opaque(word);
            entry.outputs.push((value, register));
            (value, offset)
        };
        arguments.spare_registers.iter().zip(offsets).map(receive).collect()
    }

    pub fn va_start(&mut self, list: ir::Value) -> Result<()> {
        let start = self
            .frame
            .variadic_start
            .filter(|_| !self.habits.verified)
            .ok_or_else(|| unsupported("`llvm.va_start` outside a variadic function"))?;
        let (list, offsets) = (self.list_address(list)?, [start, start.max(0), self.frame.variadic_overflow]);
        for (place, offset) in self.list_places().zip(offsets) {
            let pointer = self.b.slot(INCOMING, offset);
            self.store_piece(pointer, list.plus(place));
        }
        Ok(())
    }

    pub fn va_copy(&mut self, to: ir::Value, from: ir::Value) -> Result<()> {
        let (to, from) = (self.list_address(to)?, self.list_address(from)?);
        for place in self.list_places() {
            let next = self.load_piece(self.b.pointer, from.plus(place));
            self.store_piece(next, to.plus(place));
        }
        Ok(())
    }

    pub fn va_arg(&mut self, inst: &ir::Inst) -> Result<Parts> {
        if self.habits.splits_variadic_list {
            return Err(unsupported("the `va_arg` instruction, which clang expands for this target,"));
        }
        let (list, word) = (self.list_address(inst.operands[0])?, u64::from(self.habits.word.bytes()));
        let align = self.layout.align(inst.ty).clamp(word, 2 * word);
        let mut here = self.load_piece(self.b.pointer, list);
        if align > word {
            let raised = self.b.with(Op::Add, here, align - 1);
            here = self.b.with(Op::And, raised, align.wrapping_neg());
        }
        let next = self.b.with(Op::Add, here, self.layout.size(inst.ty).next_multiple_of(word));
        self.store_piece(next, list);
        self.load(inst.ty, Address::new(here, align))
    }

    /// The offsets of the pointers in a `va_list`.
    fn list_places(&self) -> impl Iterator<Item = u64> + use<> {
        (0..).step_by(self.b.pointer.bytes() as usize).take(if self.habits.splits_variadic_list { 3 } else { 1 })
    }

    fn list_address(&mut self, list: ir::Value) -> Result<Address> {
        Ok(Address::new(self.single(list)?, self.b.pointer.bytes().into()))
    }
}
