//! Variadic arguments.

use super::parts::is_indirect;
use crate::scalar::INCOMING;
use crate::target::Arguments;
use crate::translate::memory::{load, load_piece, store_piece};
use crate::translate::prelude::*;

/// Receives the spare argument registers, and returns where each is to be stored: just below the stack
/// parameters, so that all variadic arguments form one array.
pub fn receive_variadic(t: &mut Translator, arguments: &Arguments, entry: &mut Effect) -> Vec<(Value, i32)> {
    let word = t.cx.subtarget.word;
    let saved = word.bytes() as i32 * arguments.spare_registers.len() as i32;
    t.frame.variadic_start = Some(if saved > 0 { -saved } else { arguments.stack_bytes as i32 });
    t.frame.variadic_overflow = arguments.stack_bytes as i32;
    t.b.function.info.slots[INCOMING].size = saved as u64;
    let offsets = (-saved..).step_by(word.bytes() as usize);
    let receive = |(&register, offset)| {
        let value = t.b.opaque(word);
        entry.outputs.push((value, register));
        (value, offset)
    };
    arguments.spare_registers.iter().zip(offsets).map(receive).collect()
}

pub fn va_start(t: &mut Translator, list: ir::Value) -> Result<()> {
    let start = t.frame.variadic_start.ok_or_else(|| unsupported("`llvm.va_start` outside a variadic function"))?;
    let (list, offsets) = (list_address(t, list)?, [start, start.max(0), t.frame.variadic_overflow]);
    for (place, offset) in list_places(t).zip(offsets) {
        let pointer = t.b.slot(INCOMING, offset);
        store_piece(t, pointer, list.plus(place));
    }
    Ok(())
}

pub fn va_copy(t: &mut Translator, to: ir::Value, from: ir::Value) -> Result<()> {
    let (to, from) = (list_address(t, to)?, list_address(t, from)?);
    for place in list_places(t) {
        let next = load_piece(t, t.b.pointer, from.plus(place));
        store_piece(t, next, to.plus(place));
    }
    Ok(())
}

pub fn va_arg(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    if t.cx.subtarget.va_list_pointers > 1 {
        return Err(unsupported("the `va_arg` instruction, which clang expands for this target,"));
    }
    let is_indirect = is_indirect(t.cx, inst.ty);
    let ty = if is_indirect { Types::POINTER } else { inst.ty };
    let (list, word) = (list_address(t, inst.operands[0])?, u64::from(t.cx.subtarget.word.bytes()));
    let align = t.cx.layout.align(ty).clamp(word, 2 * word);
    let mut here = load_piece(t, t.b.pointer, list);
    if align > word {
        let raised = t.b.with(Op::Add, here, align - 1);
        here = t.b.with(Op::And, raised, align.wrapping_neg());
    }
    let next = t.b.with(Op::Add, here, t.cx.layout.size(ty).next_multiple_of(word));
    store_piece(t, next, list);
    if is_indirect {
        here = load_piece(t, t.b.pointer, Address::new(here, align));
    }
    load(t, inst.ty, Address::new(here, align))
}

/// The offsets of the pointers in a `va_list`.
fn list_places(t: &Translator) -> impl Iterator<Item = u64> + use<> {
    (0..).step_by(t.b.pointer.bytes() as usize).take(t.cx.subtarget.va_list_pointers)
}

fn list_address(t: &mut Translator, list: ir::Value) -> Result<Address> {
    Ok(Address::new(t.single(list)?, t.b.pointer.bytes().into()))
}
