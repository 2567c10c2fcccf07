//! What LoongArch translates in its own way.

use crate::translate::prelude::*;
use crate::translate::{
    COMPARE_EXCHANGE, Lowering, atomic_loop, atomic_ops, call_tls_get_addr, container_type, expand,
};

pub fn lowering(cx: &Context) -> Lowering {
    Lowering {
        instruction: |t, inst| expand(t, inst, &[atomic_in_loop]),
        dynamic_thread_local: if cx.isa.has(cx.features, "tlsdesc") { call_descriptor } else { call_tls_get_addr },
        ..Lowering::standard(cx)
    }
}

/// Only words have instructions, and not for every operation.
fn atomic_in_loop(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let is_word = || matches!(container_type(t.cx, t.cx.type_of(inst.operands[1])), (Ty::I32 | Ty::I64, 1));
    let fence = match &inst.opcode {
        Opcode::AtomicUpdate(operation, _) if !is_word() || atomic_ops(operation).is_none() => None,
        &Opcode::CompareExchange(ordering) if !is_word() => (ordering != Some(Ordering::Relaxed)).then_some(Op::Fence),
        _ => return Ok(None),
    };
    atomic_loop(t, inst, &COMPARE_EXCHANGE, fence).map(Some)
}

fn call_descriptor(t: &mut Translator, symbol: Symbol) -> Result<Value> {
    let (descriptor, address) = (t.b.symbol(Op::ThreadDescriptor, symbol), t.b.opaque(t.b.pointer));
    let call = Effect::of(t.b.action(Op::Call, &[descriptor]));
    t.b.push(Statement::Effect(Effect { outputs: vec![(address, t.cx.isa.registers.list("a0")[0])], ..call }));
    Ok(address)
}
