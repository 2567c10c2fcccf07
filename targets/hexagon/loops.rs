//! Hardware loops: counts the rounds of a loop from its branch and its counter.

use super::target::Hexagon;
use crate::code::Operand::{Immediate, Label, Register as Reg};
use crate::machine::prelude::*;
use crate::target::{HardwareLoop, Machine};

/// The count is rounded down, and may wrap to none: the loop's own branch stays, and does what rounds are left.
pub fn counted_loop(hexagon: &Hexagon, body: &[Inst], branch: &Inst, start: BlockId) -> Option<HardwareLoop> {
    let (condition, sense) = branch.record(hexagon.isa)?.branch_condition()?;
    let [first, second] = [*branch.operands.first()?, *branch.operands.get(1)?];
    let step = |operand| round_step(hexagon, body, operand);
    // The loop goes on until `low` has risen to `high`, or `high` has fallen to `low`.
    let (high, low) = match (condition.op()?, sense, second) {
        (Op::Eq, false, _) if step(first)? > step(second)? => (second, first),
        (Op::Eq, false, _) | (Op::Slt | Op::Ult, true, Reg(_)) => (first, second),
        _ => return None,
    };
    let closing = step(low)? - step(high)?;
    if closing <= 0 || closing.count_ones() != 1 || step(low)? != 0 && step(high)? != 0 {
        return None;
    }
    let scratch = Reg(hexagon.conventions.scratch[0]);
    let mut setup = match (high, low) {
        (Reg(_), Reg(_)) if sense => {
            let greater =
                hexagon.inst(if condition.op() == Some(Op::Ult) { "maxu" } else { "max" }, [scratch, high, low]);
            vec![greater, hexagon.inst("sub", [scratch, scratch, low])]
        }
        (_, Immediate(0)) => Vec::new(),
        (_, Immediate(end)) => {
            vec![hexagon.inst("addi", [scratch, high, Immediate((end as i32).wrapping_neg().into())])]
        }
        (Immediate(_), _) => vec![hexagon.inst("subri", [scratch, low, high])],
        _ => vec![hexagon.inst("sub", [scratch, high, low])],
    };
    let count = |setup: &[Inst]| if setup.is_empty() { high } else { scratch };
    if closing > 1 {
        setup.push(hexagon.inst("lsri", [scratch, count(&setup), Immediate(closing.ilog2().into())]));
    }
    setup.push(hexagon.inst("loop0", [Label(start), count(&setup)]));
    Some(HardwareLoop { setup, end: Inst::new(hexagon.names.endloop, [Label(start)]) })
}

/// What each round adds to an operand.
fn round_step(hexagon: &Hexagon, body: &[Inst], operand: Operand) -> Option<i64> {
    let Reg(register) = operand else { return operand.as_immediate().map(|_| 0) };
    let units = hexagon.isa.registers.units(register);
    let mut writers = body.iter().filter(|inst| inst.own_writes(hexagon.isa).intersects(units));
    let Some(writer) = writers.next() else { return Some(0) };
    let is_step = writer.is(hexagon.names.addi) && writer.operands[1] == operand && writer.flags.guard.is_none();
    (is_step && writers.next().is_none()).then(|| writer.operands[2].as_immediate())?
}
