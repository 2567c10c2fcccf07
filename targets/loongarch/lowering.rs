//! What LoongArch translates in its own way.

use crate::translate::prelude::*;
use crate::translate::{
    COMPARE_EXCHANGE, Lowering, atomic_instruction, atomic_loop, atomic_ops, call_tls_get_addr, container_type, expand,
};

pub fn lowering(cx: &Context) -> Lowering {
    Lowering {
        instruction: |t, inst| expand(t, inst, &[atomic_in_loop]),
        dynamic_thread_local: if cx.isa.has(cx.features, "tlsdesc") { call_descriptor } else { call_tls_get_addr },
        ..Lowering::standard(cx)
    }
}

/// Not every operation has an instruction at every width.
fn atomic_in_loop(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let knows =
        |op| matches!(container_type(t.cx, t.cx.type_of(inst.operands[1])), (ty, 1) if (t.cx.knows)(op, ty, ty));
    let fence = match &inst.opcode {
        Opcode::AtomicUpdate(operation, _) => match atomic_ops(operation) {
            // Narrow ones have no form that yields nothing.
            Some((op, _)) if knows(op) && t.cx.layout.bits(inst.ty) < 32 => {
                return atomic_instruction(t, inst, true).map(Some);
            }
            Some((op, _)) if knows(op) => return Ok(None),
            _ => None,
        },
        &Opcode::CompareExchange(ordering) if !knows(Op::CompareExchange) => {
            (ordering != Some(Ordering::Relaxed)).then_some(Op::Fence)
        }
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
