//! Checks selected code: each virtual register is defined once, in the right bank, before all of its uses.

use super::{Function, Operand, Virtual};
use crate::diagnostic::{Fault, Result};
use crate::graph::{BlockId, Dominators};
use crate::rules::{Isa, Role};

pub fn verify(function: &Function, isa: &Isa) -> Result<()> {
    let cfg = function.cfg();
    let dominators = Dominators::new(&cfg);
    let mut homes: Vec<Option<BlockId>> = vec![None; function.banks.len()];
    let broken = |what: &str, register: Virtual| Err(Fault::internal(format!("v{} {what}", register.0)));
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let is_defined = |homes: &[Option<BlockId>], register: Virtual| {
            homes[register].is_some_and(|home| dominators.dominates(home, id))
        };
        block.params.iter().for_each(|&param| homes[param] = Some(id));
        for inst in &block.insts {
            if let Some(register) = inst.virtual_uses(isa).find(|&register| !is_defined(&homes, register)) {
                return broken("is used where it is not defined", register);
            }
            if let Some(register) = inst.virtual_defs(isa).find(|&register| homes[register].replace(id).is_some()) {
                return broken("is defined twice", register);
            }
            for (index, &operand) in inst.operands.iter().enumerate() {
                if let (Operand::Virtual(register), Some(Role::Def { class, .. } | Role::Use { class, .. })) =
                    (operand, inst.role(isa, index))
                    && isa.registers.classes[class].bank != function.banks[register]
                {
                    return broken("is in the wrong bank", register);
                }
            }
        }
        if let Some(&register) = block.edges.iter().flat_map(|edge| &edge.args).find(|&&arg| !is_defined(&homes, arg)) {
            return broken("is passed where it is not defined", register);
        }
    }
    Ok(())
}
