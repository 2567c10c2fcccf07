//! Variadic arguments. The caller puts them in its frame, each at its own alignment, and passes their address last.

use super::spaces::convert_address;
use super::state::State;
use crate::targets::ptx::transfer::space;
use crate::translate::prelude::*;
use crate::translate::{address_of, load, load_piece, stack_object, store, store_piece};

/// The generic address of a call's arguments from the `first` on.
pub fn gather_arguments(t: &mut Translator, inst: &ir::Inst, first: usize) -> Result<Value> {
    let (cx, mut size, mut widest, mut places) = (t.cx, 0u64, 1, Vec::new());
    for (index, &argument) in inst.operands[1..].iter().enumerate().skip(first) {
        let object = cx.attributes(inst, Some(index)).by_value;
        let ty = object.unwrap_or(cx.type_of(argument));
        let offset = size.next_multiple_of(cx.layout.align(ty));
        (size, widest) = (offset + cx.layout.size(ty), widest.max(cx.layout.align(ty)));
        places.push((argument, ty, offset, object.is_some()));
    }
    let buffer = Address { space: space::LOCAL, ..Address::new(stack_object(t, size, widest)?, widest) };
    for (argument, ty, offset, is_object) in places {
        let parts = if is_object {
            let from = address_of(t, argument, 1, cx.layout.size(ty), false)?;
            load(t, ty, from)?
        } else {
            t.value(argument)?
        };
        store(t, ty, &parts, buffer.plus(offset))?;
    }
    Ok(convert_address(t.b, Op::InSpace, buffer.base, space::LOCAL))
}

fn list_address(t: &mut Translator, list: ir::Value) -> Result<Address> {
    address_of(t, list, t.b.pointer.bytes().into(), 1, false)
}

pub fn start_arguments(t: &mut Translator, list: ir::Value) -> Result<Parts> {
    let first = t.state::<State>().further_arguments;
    let first = first.ok_or_else(|| unsupported("`llvm.va_start` outside a variadic function"))?;
    let list = list_address(t, list)?;
    store_piece(t, first, list);
    Ok(Parts::new())
}

pub fn next_argument(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let (list, align) = (list_address(t, inst.operands[0])?, t.cx.layout.align(inst.ty));
    let after_last = load_piece(t, t.b.pointer, list);
    let raised = t.b.with(Op::Add, after_last, align - 1);
    let here = t.b.with(Op::And, raised, align.wrapping_neg());
    let next = t.b.with(Op::Add, here, t.cx.layout.size(inst.ty));
    store_piece(t, next, list);
    load(t, inst.ty, Address::new(here, align))
}
