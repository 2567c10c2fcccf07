//! Hardware loops: counts the rounds of a loop from its branch and its counter.

use super::Hexagon;
use crate::graph::BlockId;
use crate::machine::Operand::{Immediate, Label, Register as Reg};
use crate::machine::{HardwareLoop, Inst, Opcode, Operand};

impl Hexagon<'_> {
    /// The count is rounded down, and may wrap to none: the loop's own branch stays, and does what rounds are left.
    pub fn counted(&self, body: &[Inst], branch: &Inst, start: BlockId) -> Option<HardwareLoop> {
        let test = branch.record(self.isa)?.name.as_str();
        let [first, second] = [*branch.operands.first()?, *branch.operands.get(1)?];
        let step = |operand| self.step(body, operand);
        // The loop goes on until `low` has risen to `high`, or `high` has fallen to `low`.
        let (high, low) = match (test, step(first)?, step(second)?) {
            ("unless.cmp.eq" | "unless.cmp.eqi", one, other) if one > other => (second, first),
            ("unless.cmp.eq" | "unless.cmp.eqi" | "if.cmp.gt" | "if.cmp.gtu", ..) => (first, second),
            _ => return None,
        };
        let closing = step(low)? - step(high)?;
        (closing > 0 && closing.count_ones() == 1 && (step(low)? == 0 || step(high)? == 0)).then_some(())?;
        let scratch = Reg(self.conventions.scratch[0]);
        let mut setup = match (high, low) {
            (Reg(_), Reg(_)) if test.starts_with("if") => vec![
                self.inst(if test.ends_with('u') { "maxu" } else { "max" }, [scratch, high, low]),
                self.inst("sub", [scratch, scratch, low]),
            ],
            (_, Immediate(0)) => Vec::new(),
            (_, Immediate(end)) => {
                vec![self.inst("addi", [scratch, high, Immediate((end as i32).wrapping_neg().into())])]
            }
            (Immediate(_), _) => vec![self.inst("subri", [scratch, low, high])],
            _ => vec![self.inst("sub", [scratch, high, low])],
        };
        let count = |setup: &[Inst]| if setup.is_empty() { high } else { scratch };
        if closing > 1 {
            setup.push(self.inst("lsri", [scratch, count(&setup), Immediate(closing.ilog2().into())]));
        }
        setup.push(self.inst("loop0", [Label(start), count(&setup)]));
        Some(HardwareLoop { setup, end: Inst::new(self.names.endloop, [Label(start)]) })
    }

    /// What each round adds to an operand.
    fn step(&self, body: &[Inst], operand: Operand) -> Option<i64> {
        let Reg(register) = operand else { return operand.as_immediate().map(|_| 0) };
        let units = self.isa.registers.units(register);
        let mut writers = body.iter().filter(|inst| inst.own_writes(self.isa).intersects(units));
        let Some(writer) = writers.next() else { return Some(0) };
        let is_step = writer.opcode == Opcode::Target(self.names.addi)
            && writer.operands[1] == operand
            && writer.marks.guard.is_none();
        (is_step && writers.next().is_none()).then(|| writer.operands[2].as_immediate())?
    }
}
