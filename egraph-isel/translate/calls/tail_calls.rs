//! Decides which calls become jumps.

use crate::translate::prelude::*;

/// For each block, the index of the call that ends it, if one does.
pub fn choose_tail_calls(t: &Translator, cfg: &Cfg) -> Result<Vec<Option<usize>>> {
    let blocks = &t.cx.source.blocks;
    let calls = || cfg.order.iter().flat_map(|&id| &blocks[id].insts).filter(|inst| t.cx.is_real_call(inst));
    let allowed = t.cx.source.signature.attributes.get("disable-tail-calls") != Some("true")
        && !calls().any(|call| t.cx.module.call_traits(call).contains(Traits::RETURNS_TWICE));
    let mut chosen = vec![None; blocks.len()];
    for &id in &cfg.order {
        chosen[id] = tail_position(t, id)?;
    }
    // In a function with a frame, each tail call repeats the epilogue.
    let leaves_otherwise = |&id: &BlockId| {
        let is_reached =
            cfg.predecessors[id].is_empty() || cfg.predecessors[id].iter().any(|&from| chosen[from].is_none());
        chosen[id].is_none() && matches!(blocks[id].terminator().opcode, Opcode::Return) && is_reached
    };
    let count = chosen.iter().flatten().count();
    let pays = !t.cx.for_size() || count == calls().count() || count == 1 && !cfg.order.iter().any(leaves_otherwise);
    for &id in &cfg.order {
        let required = blocks[id].insts.iter().position(|inst| inst.flags.contains(Flags::MUST_TAIL));
        match required {
            Some(index) if chosen[id] != required => {
                return Err(Fault::at(blocks[id].insts[index].offset, "this `musttail` call cannot be made a jump")
                    .note("it is not followed by its return, or passes arguments on the stack"));
            }
            None if !(allowed && pays) => chosen[id] = None,
            _ => {}
        }
    }
    Ok(chosen)
}

fn needs_code(cx: &Context, inst: &ir::Inst) -> bool {
    !matches!(inst.opcode, Opcode::Phi) && cx.called_intrinsic(inst) != Some(Intrinsic::Ignored)
}

fn tail_position(t: &Translator, id: BlockId) -> Result<Option<usize>> {
    let block = &t.cx.source.blocks[id];
    let Some(index) = block.insts[..block.insts.len() - 1].iter().rposition(|inst| needs_code(t.cx, inst)) else {
        return Ok(None);
    };
    let call = &block.insts[index];
    if !call.flags.contains(Flags::TAIL) || !t.cx.is_real_call(call) {
        return Ok(None);
    }
    let returns_result =
        returned_after(t, id).is_some_and(|value| value.is_none() || value == call.result.map(ir::Value::Local));
    Ok((returns_result && (t.lowering.may_tail_call)(t, call)?).then_some(index))
}

/// What the function returns, if it returns at the end of a block or in an otherwise empty block that follows.
fn returned_after(t: &Translator, id: BlockId) -> Option<Option<ir::Value>> {
    let exit = t.cx.source.blocks[id].terminator();
    match (&exit.opcode, &exit.blocks[..]) {
        (Opcode::Return, _) => Some(exit.operands.first().copied()),
        (Opcode::Branch, &[next]) => {
            let block = &t.cx.source.blocks[next];
            let first = block.insts.iter().find(|inst| needs_code(t.cx, inst));
            let exit = first.filter(|inst| matches!(inst.opcode, Opcode::Return))?;
            let through_phi = |value| match block.phis().position(|phi| phi.result.map(ir::Value::Local) == Some(value))
            {
                Some(index) => t.incoming[&(id, next)][index].1,
                None => value,
            };
            Some(exit.operands.first().copied().map(through_phi))
        }
        _ => None,
    }
}
