//! What eBPF translates in its own way, mostly so that a verifier can follow it.

mod branches;
mod calls;
mod memory;
mod state;

use crate::ir::{self, CastOp, Opcode};
use crate::ops::{Op, Ty};
use crate::scalar::Value;
use crate::support::{Fault, Result};
use crate::translate::{Address, Context, Lowering, Parts, Translator, by_lane, expand, one};
use branches::{branch_on_range, branch_with_bounds, select_by_branch};
use calls::{adjust_call, atomic_update, call_own_routine, own_call};
use memory::{change_space, is_ordered, known_alignment, loops_over, make_accessible, ordered_access, patched_load};
use state::State;

pub fn lowering(cx: &Context) -> Lowering {
    Lowering {
        state: Box::new(State::new(cx)),
        instruction: |t, inst| expand(t, inst, &[select_by_branch, own_instruction]),
        binary,
        // A loader that replaces the address of a map or an extern drops any offset, as a table would.
        needs_got: |_, _| true,
        dynamic_alloca: |_, _, _, _| {
            Err(Fault::nowhere("this target cannot allocate stack space at run time")
                .help("allocate a constant upper bound, or keep the buffer in a per-CPU array map"))
        },
        address: |t, pointer| Ok(Address::new(make_accessible(t, pointer)?, 1)),
        known_alignment,
        copy_limit: usize::MAX,
        fill_limit: usize::MAX,
        constant_limit: 512,
        loops_over,
        adjust_call,
        may_tail_call: |_, _| Ok(false),
        library_call: call_own_routine,
        branch: branch_with_bounds,
        branch_on_range: Some(branch_on_range),
        ..Lowering::standard(cx)
    }
}

fn own_instruction(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    Ok(Some(match inst.opcode {
        Opcode::Load(access) | Opcode::Store(access) if is_ordered(t.cx, access) => ordered_access(t, inst)?,
        Opcode::Load(_) => return patched_load(t, inst),
        Opcode::Call(..) => return own_call(t, inst),
        Opcode::AtomicUpdate(_, ordering) | Opcode::CompareExchange(ordering) => atomic_update(t, inst, ordering)?,
        Opcode::Cast(CastOp::AddressSpace) => {
            let to = t.cx.module.types.lane(inst.ty);
            by_lane(t, inst, &inst.operands, &mut |t, args| change_space(t, args[0].parts[0], args[0].ty, to).map(one))?
        }
        // Even a value that is simply there gets a register of its own, whose bounds a verifier then follows.
        Opcode::Freeze => {
            let parts = t.value(inst.operands[0])?.into_iter();
            parts.map(|part| if t.b.function.constant(part).is_some() { part } else { t.b.pin(part) }).collect()
        }
        _ => return Ok(None),
    }))
}

/// A verifier lets a packet's end be subtracted from, but not moved.
fn binary(t: &mut Translator, op: Op, left: Value, right: Value) -> Value {
    let (base, offset) =
        if op == Op::Sub && t.b.ty(left) >= Ty::I32 { t.b.function.displaced(left) } else { (left, 0) };
    let result = t.b.binary(op, base, right);
    t.b.with(Op::Add, result, offset as u64)
}
