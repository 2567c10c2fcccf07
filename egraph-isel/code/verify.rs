//! Checks machine code between passes.

use super::function::{Edge, MachineFunction};
use super::inst::{Opcode, Operand, Virtual};
use crate::rules::{Isa, OperandInfo, Role};
use crate::support::{BlockId, Dominators, Fault, Result};

/// Each block ends in its only terminator and leads to blocks that exist, and each instruction has the operands of its record.
pub fn verify_shape(function: &MachineFunction, isa: &Isa) -> Result<()> {
    let fits = |(&operand, info): (&Operand, &OperandInfo)| match (operand, info.role) {
        (Operand::Register(register), Role::Def { class, .. } | Role::Use { class, .. }) => {
            isa.registers.classes[class].members.contains(register.index())
        }
        (Operand::Virtual(register), Role::Def { .. } | Role::Use { .. }) => register.index() < function.banks.len(),
        (_, role) => operand.as_register().is_none() && !matches!(role, Role::Def { .. } | Role::Use { .. }),
    };
    let is_edge =
        |edge: &Edge| function.blocks.get(edge.target.index()).is_some_and(|to| to.params.len() == edge.args.len());
    if !function.blocks.iter().flat_map(|block| &block.edges).all(is_edge) {
        return Err(Fault::internal("an edge does not fit the block that it leads to"));
    }
    for block in function.cfg().order.into_iter().map(|id| &function.blocks[id]) {
        if block.insts.is_empty() || block.body().iter().any(|inst| inst.opcode == Opcode::Jump) {
            return Err(Fault::internal("a block does not end in its only terminator"));
        }
        for (inst, record) in block.insts.iter().filter_map(|inst| Some((inst, inst.record(isa)?))) {
            if inst.operands.len() != record.operands.len() || !inst.operands.iter().zip(&record.operands).all(fits) {
                return Err(Fault::internal(format!("`{}` has an operand that it cannot take", record.name)));
            }
        }
    }
    Ok(())
}

/// Each virtual register is defined once, in the right bank, before all of its uses.
pub fn verify_ssa(function: &MachineFunction, isa: &Isa) -> Result<()> {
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
