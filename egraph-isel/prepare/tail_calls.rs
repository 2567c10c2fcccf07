//! Decides which calls become jumps.

use super::Translator;
use crate::diagnostic::{Fault, Result};
use crate::graph::{BlockId, Cfg};
use crate::ir::{self, ConstKind, Flags, Intrinsic, Opcode, Traits};

impl Translator<'_> {
    /// For each block, the index of the call that ends it, if one does.
    pub fn choose_tail_calls(&self, cfg: &Cfg) -> Result<Vec<Option<usize>>> {
        let blocks = &self.source.blocks;
        let calls = || cfg.order.iter().flat_map(|&id| &blocks[id].insts).filter(|inst| self.is_real_call(inst));
        let allowed = !self.habits.verified
            && self.source.signature.attributes.get("disable-tail-calls") != Some("true")
            && !calls().any(|call| self.module.call_traits(call).contains(Traits::RETURNS_TWICE));
        let mut chosen = vec![None; blocks.len()];
        for &id in &cfg.order {
            chosen[id] = self.tail_position(id)?;
        }
        // In a function with a frame, each tail call repeats the epilogue.
        let leaves_otherwise = |&id: &BlockId| {
            chosen[id].is_none()
                && matches!(blocks[id].terminator().opcode, Opcode::Return)
                && (cfg.predecessors[id].is_empty() || cfg.predecessors[id].iter().any(|&from| chosen[from].is_none()))
        };
        let count = chosen.iter().flatten().count();
        let pays =
            !self.for_size() || count == calls().count() || count == 1 && !cfg.order.iter().any(leaves_otherwise);
        for &id in &cfg.order {
            let required = blocks[id].insts.iter().position(|inst| inst.flags.contains(Flags::MUST_TAIL));
            match required {
                Some(index) if chosen[id] != required => {
                    return Err(Fault::at(
                        blocks[id].insts[index].offset,
                        "this `musttail` call cannot be made a jump",
                    )
                    .note("it is not followed by its return, or passes arguments on the stack"));
                }
                None if !(allowed && pays) => chosen[id] = None,
                _ => {}
            }
        }
        Ok(chosen)
    }

    pub fn is_real_call(&self, inst: &ir::Inst) -> bool {
        matches!(inst.opcode, Opcode::Call(..))
            && self.module.global(inst.operands[0]).is_none_or(|id| !self.module.globals[id].name.starts_with("llvm."))
            && !matches!(self.module.constant(inst.operands[0]), Some(ConstKind::Assembly(_)))
    }

    fn needs_code(&self, inst: &ir::Inst) -> bool {
        !matches!(inst.opcode, Opcode::Phi) && self.called_intrinsic(inst) != Some(Intrinsic::Ignored)
    }

    fn tail_position(&self, id: BlockId) -> Result<Option<usize>> {
        let block = &self.source.blocks[id];
        let Some(index) = block.insts[..block.insts.len() - 1].iter().rposition(|inst| self.needs_code(inst)) else {
            return Ok(None);
        };
        let call = &block.insts[index];
        if !call.flags.contains(Flags::TAIL) || !self.is_real_call(call) || self.habits.verified {
            return Ok(None);
        }
        let returns_result =
            self.returned_after(id).is_some_and(|value| value.is_none() || value == call.result.map(ir::Value::Local));
        Ok((returns_result && self.can_reuse_frame(call)?).then_some(index))
    }

    /// What the function returns, if it returns at the end of a block or in an otherwise empty block that follows.
    fn returned_after(&self, id: BlockId) -> Option<Option<ir::Value>> {
        let exit = self.source.blocks[id].terminator();
        match (&exit.opcode, &exit.blocks[..]) {
            (Opcode::Return, _) => Some(exit.operands.first().copied()),
            (Opcode::Branch, &[next]) => {
                let block = &self.source.blocks[next];
                let exit = block
                    .insts
                    .iter()
                    .find(|inst| self.needs_code(inst))
                    .filter(|inst| matches!(inst.opcode, Opcode::Return))?;
                let through_phi =
                    |value| match block.phis().position(|phi| phi.result.map(ir::Value::Local) == Some(value)) {
                        Some(index) => self.incoming[&(id, next)][index].1,
                        None => value,
                    };
                Some(exit.operands.first().copied().map(through_phi))
            }
            _ => None,
        }
    }
}
