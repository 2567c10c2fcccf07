//! Copies and spills. The kernel makes the frame, so there is no prologue.

use super::Bpf;
use crate::machine::{Conventions, Frame, Inst, Machine, Operand};
use crate::ops::Op;
use crate::rules::{Isa, Register};
use crate::scalar::Surroundings;

const MAP_LOOKUP: i64 = 1;

impl Bpf<'_> {
    fn access(&self, name: &str, register: Register, slot: Operand) -> Inst {
        let frame = Operand::Register(self.conventions.stack_pointer);
        Inst::new(self.isa.built_in(name), [Operand::Register(register), frame, slot])
    }
}

/// Everything moves as 64 bits, since a pointer survives nothing less.
impl Machine for Bpf<'_> {
    fn isa(&self) -> &Isa {
        self.isa
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>) {
        out.push(Inst::new(self.isa.built_in("mov64"), [to, from].map(Operand::Register)));
    }

    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        out.push(self.access("stx64", register, slot));
    }

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        out.push(self.access("ldx64", register, slot));
    }

    /// Such an offset lies far outside the frame. The nearest one that fits does too, and the verifier refuses it.
    fn reach(&self, mut inst: Inst, operand: usize, out: &mut Vec<Inst>) {
        inst.operands[operand] = Operand::Immediate(i16::MAX.into());
        out.push(inst);
    }

    fn prologue(&self, _: &Frame, _: &mut Surroundings, _: &mut Vec<Inst>) {}

    fn epilogue(&self, _: &Frame, _: &mut Surroundings, exit: Option<Inst>, out: &mut Vec<Inst>) {
        out.extend(exit);
    }

    fn testable_result(&self, inst: &Inst) -> Option<Register> {
        let record = inst.record(self.isa)?;
        if record.effect == Some(Op::Call) {
            // A function of the program may pass a pointer off as an integer.
            let helper = inst.operands[0].as_immediate()?;
            return inst
                .outputs()
                .first()
                .map(|output| output.1)
                .filter(|_| helper == MAP_LOOKUP || inst.marks.yields_number);
        }
        // The context holds pointers as words. The stack and globals hold them only as 64 bits.
        let widest_number = if inst.address.is_some() { 2 } else { 4 };
        let is_number = record.effect == Some(Op::Load) && record.displaced_access?.1 <= widest_number;
        inst.result(self.isa)?.as_register().filter(|_| is_number)
    }

    fn displace(&self, to: Register, from: Register, amount: i64) -> Option<Inst> {
        let operands = [Operand::Register(to), Operand::Register(to), Operand::Immediate(amount)];
        // A verifier refuses a pointer that has strayed further.
        (to == from && amount.unsigned_abs() < 1 << 15).then(|| Inst::new(self.isa.built_in("add64i"), operands))
    }

    /// The kernel patches a call of one of its own functions for the arguments that it saw last. Helpers are checked
    /// on each path.
    fn may_share_call(&self, call: &Inst) -> bool {
        matches!(call.operands[0], Operand::Immediate(_))
    }

    fn spell(&self, constraint: char, register: Register) -> String {
        let number = self.isa.registers.all[register].number;
        match constraint {
            'w' => format!("w{number}"),
            'm' => format!("(r{number} + 0)"),
            _ => format!("r{number}"),
        }
    }
}
