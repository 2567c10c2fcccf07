//! Stack objects.

use crate::scalar::OUTGOING;
use crate::support::{ENTRY, MAX_FRAME_BYTES};
use crate::translate::prelude::*;
use crate::translate::values::resize_int;

pub fn alloca(t: &mut Translator, inst: &ir::Inst, element: TypeId, align: Option<u64>) -> Result<Value> {
    let (size, align) = (t.cx.layout.size(element), align.unwrap_or(t.cx.layout.align(element)));
    if let Some(&(first, size, align)) = inst.result.and_then(|local| t.frame.shared.get(&local)) {
        let slot = t.frame.slots.get(&first).copied().map_or_else(|| stack_object(t, size, align), Ok)?;
        t.frame.slots.insert(first, slot);
        return Ok(slot);
    }
    let count = match inst.operands.first() {
        Some(&count) => {
            let count = t.scalar(count)?.int();
            resize_int(t.b, &count, t.b.pointer.bits(), Signedness::Unsigned).top()
        }
        None => t.b.constant(t.b.pointer, 1),
    };
    match t.b.function.constant(count) {
        Some(count) if t.source_block == ENTRY => stack_object(t, size.saturating_mul(count), align),
        _ => (t.lowering.dynamic_alloca)(t, count, size, align),
    }
}

pub fn dynamic_alloca(t: &mut Translator, count: Value, size: u64, align: u64) -> Result<Value> {
    t.b.function.info.has_dynamic_stack = true;
    // The new object lies above the outgoing arguments, which move down with the stack pointer.
    let (pointer, outgoing) = (t.b.pointer, outgoing_bytes(t));
    let (bytes, old) = (t.b.with(Op::Mul, count, size), t.b.compute(Op::StackPointer, pointer, &[]));
    let top = t.b.binary(Op::Add, old, outgoing);
    let start = t.b.binary(Op::Sub, top, bytes);
    let start = t.b.with(Op::And, start, align.max(t.cx.subtarget.stack_align).wrapping_neg());
    let new = t.b.binary(Op::Sub, start, outgoing);
    set_stack_pointer(t.b, new);
    Ok(start)
}

pub fn outgoing_bytes(t: &mut Translator) -> Value {
    *t.frame.outgoing_bytes.get_or_insert_with(|| t.b.opaque(t.b.pointer))
}

pub fn set_stack_pointer(b: &mut Builder, value: Value) {
    b.function.info.has_frame_pointer = true;
    b.effect(Op::SetStackPointer, &[value]);
}

/// An object that needs more alignment than the stack has is found inside a larger slot.
pub fn stack_object(t: &mut Translator, size: u64, align: u64) -> Result<Value> {
    let slack = align.saturating_sub(t.cx.subtarget.slot_align);
    t.frame.bytes = t.frame.bytes.saturating_add(size).saturating_add(align);
    if t.frame.bytes > MAX_FRAME_BYTES {
        return Err(Fault::nowhere("the stack frame is larger than the limit of 1 GiB"));
    }
    let slot = t.b.new_slot(size.max(1) + slack, align - slack);
    if slack == 0 {
        return Ok(slot);
    }
    let raised = t.b.with(Op::Add, slot, slack);
    Ok(t.b.with(Op::And, raised, align.wrapping_neg()))
}

pub fn reserve_outgoing(t: &mut Translator, bytes: u32) {
    let size = &mut t.b.function.info.slots[OUTGOING].size;
    *size = u64::from(bytes).next_multiple_of(t.cx.subtarget.stack_align).max(*size);
}

pub fn finish_frame(t: &mut Translator) {
    if let Some(placeholder) = t.frame.outgoing_bytes {
        let function = &mut t.b.function;
        let definition = &mut function.values[placeholder];
        (definition.op, definition.immediate) = (Op::Const, function.info.slots[OUTGOING].size);
    }
}
