//! Copies and spills. The kernel makes the frame, so there is no prologue.

use super::target::Bpf;
use crate::code::Frame;
use crate::machine::prelude::*;
use crate::scalar::FunctionInfo;
use crate::target::{Conventions, VerifierPolicy};

/// Everything moves as 64 bits, since a pointer survives nothing less.
impl Machine for Bpf<'_> {
    fn isa(&self) -> &Isa {
        self.isa
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>) {
        out.push(self.inst("mov64", [to, from].map(Operand::Register)));
    }

    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        out.push(self.inst("stx64", [Operand::Register(register), self.stack_pointer(), slot]));
    }

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        out.push(self.inst("ldx64", [Operand::Register(register), self.stack_pointer(), slot]));
    }

    /// Such an offset lies far outside the frame. The nearest one that fits does too, and the verifier refuses it.
    fn reach(&self, mut inst: Inst, operand: usize, out: &mut Vec<Inst>) {
        inst.operands[operand] = Operand::Immediate(i16::MAX.into());
        out.push(inst);
    }

    fn prologue(&self, _: &Frame, _: &mut FunctionInfo, _: &mut Vec<Inst>) {}

    fn epilogue(&self, _: &Frame, _: &mut FunctionInfo, exit: Option<Inst>, out: &mut Vec<Inst>) {
        out.extend(exit);
    }

    fn verifier(&self) -> &dyn VerifierPolicy {
        self
    }

    fn displace(&self, to: Register, from: Register, amount: i64) -> Option<Inst> {
        let operands = [Operand::Register(to), Operand::Register(to), Operand::Immediate(amount)];
        // A verifier refuses a pointer that has strayed further.
        (to == from && amount.unsigned_abs() < 1 << 15).then(|| self.inst("add64i", operands))
    }

    fn filler(&self) -> (Inst, u64) {
        let mut insts = Vec::new();
        self.copy(Register(0), Register(0), &mut insts);
        (insts.remove(0), 16)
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
