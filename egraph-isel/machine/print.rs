//! Machine code as text, for `--print-after`.

use std::fmt::{self, Display, Formatter};

use super::{Function, Inst, Operand, Virtual};
use crate::rules::{Isa, Register};

pub struct Listing<'a>(pub &'a Function, pub &'a Isa);

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |registers: &[Virtual]| {
            registers.iter().map(|register| format!("v{}", register.0)).collect::<Vec<_>>().join(", ")
        };
        for id in self.0.cfg().order {
            let block = &self.0.blocks[id];
            writeln!(f, "b{}({}): ; runs {:.2} times", id.0, list(&block.params), block.frequency)?;
            block.insts.iter().try_for_each(|inst| writeln!(f, "  {}", self.inst(inst)))?;
            block.edges.iter().try_for_each(|edge| writeln!(f, "  -> b{}({})", edge.target.0, list(&edge.args)))?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn inst(&self, inst: &Inst) -> String {
        let name = inst
            .record(self.1)
            .map_or_else(|| format!("{:?}", inst.opcode).to_lowercase(), |record| record.name.clone());
        let is_allocated = self.0.banks.is_empty();
        let fixed = |arrow: &'static str| {
            move |&(value, register): &(Virtual, Register)| {
                let name = &self.1.registers.all[register].name;
                if is_allocated { format!("{arrow}{name}") } else { format!("v{}{arrow}{name}", value.0) }
            }
        };
        let operands = inst.operands.iter().map(|&operand| self.operand(operand));
        let operands: Vec<String> = operands
            .chain(inst.inputs().iter().map(fixed("->")))
            .chain(inst.outputs().iter().map(fixed("<-")))
            .collect();
        format!("{name} {}", operands.join(", ")).trim_end().into()
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Virtual(register) => format!("v{}", register.0),
            Operand::Register(register) => self.1.registers.all[register].name.clone(),
            Operand::Immediate(value) => value.to_string(),
            Operand::Symbol(id, offset) => format!("symbol{}{offset:+}", id.0),
            Operand::Slot(id, offset) => format!("slot{}{offset:+}", id.0),
            Operand::Label(block) => format!("b{}", block.0),
        }
    }
}
