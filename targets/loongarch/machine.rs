//! The code that surrounds selected instructions: copies, spills, far stack slots, prologues and epilogues.

use super::target::LoongArch;
use crate::code::Frame;
use crate::code::Operand::{Immediate, Register as Reg};
use crate::machine::prelude::*;
use crate::scalar::FunctionInfo;
use crate::target::{Conventions, Outlining};

/// The most that one instruction can move the stack pointer while keeping it aligned.
const LONGEST_STEP: u64 = 2032;

impl LoongArch<'_> {
    /// `to = from + amount`, for a 32-bit amount. Every intermediate value of `to` is as aligned as the last.
    fn add(&self, to: Operand, from: Operand, amount: i64, out: &mut Vec<Inst>) {
        let step = amount.clamp(-2048, LONGEST_STEP as i64);
        if (-2048..2048).contains(&amount) {
            out.push(self.inst("addi.d", [to, from, Immediate(amount)]));
        } else if (-2048..2048).contains(&(amount - step)) {
            out.push(self.inst("addi.d", [to, from, Immediate(step)]));
            out.push(self.inst("addi.d", [to, to, Immediate(amount - step)]));
        } else {
            let scratch = self.scratch();
            out.push(self.inst("lu12i.w", [scratch, Immediate(amount >> 12)]));
            out.extend((amount & 0xfff != 0).then(|| self.inst("ori", [scratch, scratch, Immediate(amount & 0xfff)])));
            out.push(self.inst("add.d", [to, from, scratch]));
        }
    }

    /// Moves the stack pointer from one depth below the top of the frame to another, and tells an unwinder of each step.
    fn descend(&self, mut depth: i64, to: i64, out: &mut Vec<Inst>) {
        let (sp, mut steps) = (self.stack_pointer(), Vec::new());
        self.add(sp, sp, depth - to, &mut steps);
        for step in if depth == to { Vec::new() } else { steps } {
            if step.operands[0] != sp {
                out.push(step);
                continue;
            }
            depth = step.operands[2].as_immediate().map_or(to, |amount| depth - amount);
            out.push(step.unwinding(Unwind::based(self.conventions.stack_pointer, depth as u64)));
        }
    }

    /// A large frame is entered in two steps, so that the saved registers stay within reach.
    fn first_step(frame: &Frame) -> i64 {
        let saved = frame.saved.last().map_or(0, |saved| saved.1.next_multiple_of(16));
        (if frame.size <= LONGEST_STEP {
            frame.size
        } else if saved > 0 {
            LONGEST_STEP
        } else {
            0
        }) as i64
    }
}

impl Machine for LoongArch<'_> {
    fn isa(&self) -> &Isa {
        self.isa
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn outlining(&self) -> Option<Outlining> {
        let [call, tail_call, far_call, far_tail_call, ret] =
            ["bl", "tail", "call36", "tail36", "ret"].map(|name| self.isa.built_in(name));
        let tail_forms = vec![(call, tail_call), (far_call, far_tail_call)];
        Some(Outlining { link: self.conventions.preserved[0], call, tail_call, ret, tail_forms })
    }

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>) {
        match self.isa.registers.widest(to) {
            Ty::I64 => out.push(self.inst("move", [Reg(to), Reg(from)])),
            Ty::F64 => out.push(self.inst("fmov.d", [Reg(to), Reg(from)])),
            Ty::V2I64 => out.push(self.inst("vmove", [Reg(to), Reg(from)])),
            Ty::V4I64 => out.push(self.inst("xvmove", [Reg(to), Reg(from)])),
            _ => out.extend([
                self.inst("movcf2gr", [self.scratch(), Reg(from)]),
                self.inst("movgr2cf", [Reg(to), self.scratch()]),
            ]),
        }
    }

    fn displace(&self, to: Register, from: Register, amount: i64) -> Option<Inst> {
        (-2048..2048).contains(&amount).then(|| self.inst("addi.d", [Reg(to), Reg(from), Immediate(amount)]))
    }

    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let store = |name, value| self.inst(name, [value, self.stack_pointer(), slot]);
        match self.isa.registers.widest(register) {
            Ty::I64 => out.push(store("st.d", Reg(register))),
            Ty::F64 => out.push(store("fst.d", Reg(register))),
            Ty::V2I64 => out.push(store("vst", Reg(register))),
            Ty::V4I64 => out.push(store("xvst", Reg(register))),
            _ => out.extend([self.inst("movcf2gr", [self.scratch(), Reg(register)]), store("st.d", self.scratch())]),
        }
    }

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let load = |name, value| self.inst(name, [value, self.stack_pointer(), slot]);
        match self.isa.registers.widest(register) {
            Ty::I64 => out.push(load("ld.d", Reg(register))),
            Ty::F64 => out.push(load("fld.d", Reg(register))),
            Ty::V2I64 => out.push(load("vld", Reg(register))),
            Ty::V4I64 => out.push(load("xvld", Reg(register))),
            _ => out.extend([load("ld.d", self.scratch()), self.inst("movgr2cf", [Reg(register), self.scratch()])]),
        }
    }

    fn reach(&self, mut inst: Inst, _operand: usize, out: &mut Vec<Inst>) {
        let (Opcode::Machine(id), &[value, base, Immediate(offset)]) = (inst.opcode, &inst.operands[..]) else {
            unreachable!("only accesses and `addi.d` take slots")
        };
        if self.isa[id].effect.is_none() {
            return self.add(value, base, offset, out);
        }
        let reaches = |&long: &InstId| self.isa[long].immediates().all(|(_, range)| range.holds(offset));
        if let Some(long) = self.isa[id].variant("long-offset").filter(reaches) {
            return out.push(Inst::new(long, [value, base, Immediate(offset)]));
        }
        // The address needs the scratch register, so a value in it is stored from the other bank's.
        if self.isa[id].effect == Some(Op::Store) && value == self.scratch() {
            let aside = Reg(self.conventions.scratch[1]);
            out.push(self.inst("movgr2fr.d", [aside, value]));
            inst = self.inst("fst.d", [aside, base, Immediate(offset)]);
        }
        let low = (offset << 52) >> 52;
        self.add(self.scratch(), base, offset - low, out);
        inst.operands[1..].copy_from_slice(&[self.scratch(), Immediate(low)]);
        out.push(inst);
    }

    fn spell(&self, constraint: char, register: Register) -> String {
        let rest = match constraint {
            'w' => return format!("$vr{}", self.isa.registers.all[register].number),
            'u' => return format!("$xr{}", self.isa.registers.all[register].number),
            'm' => ", 0",
            'k' => ", $zero",
            _ => "",
        };
        format!("${}{rest}", self.isa.registers.all[register].name)
    }

    fn prologue(&self, frame: &Frame, _: &mut FunctionInfo, out: &mut Vec<Inst>) {
        let (sp, fp, first) = (self.stack_pointer(), self.conventions.frame_pointer, Self::first_step(frame));
        self.descend(0, first, out);
        for &(register, depth) in &frame.saved {
            self.spill(register, Immediate(first - depth as i64), out);
        }
        if let Some(last) = out.pop_if(|_| !frame.saved.is_empty()) {
            out.push(last.unwinding(Unwind::Frame { base: None, saved: frame.saved.clone() }));
        }
        if !frame.has_frame_pointer {
            return self.descend(first, frame.size as i64, out);
        }
        let record = self.inst("addi.d", [Reg(fp), sp, Immediate(first - frame.pointer_depth as i64)]);
        out.push(record.unwinding(Unwind::based(fp, frame.pointer_depth)));
        if frame.size as i64 > first {
            self.add(sp, sp, first - frame.size as i64, out);
        }
    }

    fn epilogue(&self, frame: &Frame, _: &mut FunctionInfo, exit: Option<Inst>, out: &mut Vec<Inst>) {
        let (sp, first) = (self.stack_pointer(), Self::first_step(frame));
        if frame.has_frame_pointer {
            let back = [sp, Reg(self.conventions.frame_pointer), Immediate(frame.pointer_depth as i64 - first)];
            out.push(self.inst("addi.d", back).unwinding(Unwind::based(self.conventions.stack_pointer, first as u64)));
        } else {
            self.descend(frame.size as i64, first, out);
        }
        for &(register, depth) in &frame.saved {
            self.reload(register, Immediate(first - depth as i64), out);
        }
        out.extend((first > 0).then(|| self.inst("addi.d", [sp, sp, Immediate(first)]).unwinding(Unwind::Leave(0))));
        out.extend(exit);
    }
}
