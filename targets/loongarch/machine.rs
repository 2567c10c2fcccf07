//! The code that surrounds selected instructions: copies, spills, far stack slots, prologues and epilogues.

use super::frames;
use super::outlining::outlining;
use super::target::LoongArch;
use crate::code::Frame;
use crate::code::Operand::{Immediate, Register as Reg};
use crate::machine::prelude::*;
use crate::rules::Features;
use crate::scalar::{FrameRoutine, FunctionInfo};
use crate::target::{Conventions, Outlining};

/// The most that one instruction can move the stack pointer while keeping it aligned.
const LONGEST_STEP: u64 = 2032;

impl LoongArch<'_> {
    /// An instruction on whole registers, by its name on LA64.
    pub fn on_words(&self, name: &str, operands: impl IntoIterator<Item = Operand>) -> Inst {
        if self.is_32_bit() { self.inst(&name.replace(".d", ".w"), operands) } else { self.inst(name, operands) }
    }

    /// `to = from + amount`, for a 32-bit amount. Every intermediate value of `to` is as aligned as the last.
    fn add(&self, to: Operand, from: Operand, amount: i64, out: &mut Vec<Inst>) {
        self.add_through(self.scratch(), to, from, amount, out);
    }

    fn add_through(&self, scratch: Operand, to: Operand, from: Operand, amount: i64, out: &mut Vec<Inst>) {
        let step = amount.clamp(-2048, LONGEST_STEP as i64);
        if (-2048..2048).contains(&amount) {
            out.push(self.on_words("addi.d", [to, from, Immediate(amount)]));
        } else if (-2048..2048).contains(&(amount - step)) {
            out.push(self.on_words("addi.d", [to, from, Immediate(step)]));
            out.push(self.on_words("addi.d", [to, to, Immediate(amount - step)]));
        } else {
            out.push(self.inst("lu12i.w", [scratch, Immediate(amount >> 12)]));
            out.extend((amount & 0xfff != 0).then(|| self.inst("ori", [scratch, scratch, Immediate(amount & 0xfff)])));
            out.push(self.on_words("add.d", [to, from, scratch]));
        }
    }

    /// A far store of the scratch register. Its address needs another one, which waits on the stack meanwhile.
    fn store_scratch(&self, mut store: Inst, base: Operand, offset: i64, out: &mut Vec<Inst>) {
        let (sp, borrowed) = (self.stack_pointer(), Reg(self.conventions.order[0][0]));
        let (room, offset) = (16, offset + if base == sp { 16 } else { 0 });
        let low = (offset << 52) >> 52;
        out.push(self.on_words("addi.d", [sp, sp, Immediate(-room)]));
        out.push(self.on_words("st.d", [borrowed, sp, Immediate(0)]));
        self.add_through(borrowed, borrowed, base, offset - low, out);
        store.operands[1..].copy_from_slice(&[borrowed, Immediate(low)]);
        out.push(store);
        out.push(self.on_words("ld.d", [borrowed, sp, Immediate(0)]));
        out.push(self.on_words("addi.d", [sp, sp, Immediate(room)]));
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

    fn outlining(&self, features: Features, is_far: bool) -> Option<Outlining> {
        outlining(self, features, is_far)
    }

    /// A linker that relaxes makes one instruction of a call that turns out to be near.
    fn likely_size(&self, inst: &Inst, features: Features) -> u32 {
        let size = inst.record(self.isa).map_or(0, |record| record.size);
        let is_call = || matches!(inst.effect(self.isa), Some(Op::Call | Op::TailCall));
        if size == 8 && is_call() && !self.is_32_bit() && self.isa.has(features, "relax") { 4 } else { size }
    }

    fn shared_saves(&self, written: BitSet) -> Vec<Register> {
        frames::shared_saves(self, written)
    }

    fn frame_routines(&self, kind: FrameRoutine, is_named: &dyn Fn(BlockId) -> bool, copies: usize) -> Option<Code> {
        match kind {
            FrameRoutine::Save => frames::save_routines(self, is_named, copies),
            _ => frames::restore_routines(self, is_named, kind),
        }
    }

    fn argument_copies(&self) -> Vec<(Register, Register)> {
        frames::argument_copies(self)
    }

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>) {
        match self.isa.registers.widest(to) {
            Ty::F32 => out.push(self.inst("fmov.s.whole", [Reg(to), Reg(from)])),
            Ty::I32 | Ty::I64 => out.push(self.inst("move", [Reg(to), Reg(from)])),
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
        (-2048..2048).contains(&amount).then(|| self.on_words("addi.d", [Reg(to), Reg(from), Immediate(amount)]))
    }

    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let store = |name, value| self.inst(name, [value, self.stack_pointer(), slot]).private();
        let word = if self.is_32_bit() { "st.w" } else { "st.d" };
        match self.isa.registers.widest(register) {
            Ty::I32 | Ty::I64 => out.push(store(word, Reg(register))),
            Ty::F32 => out.push(store("fst.s", Reg(register))),
            Ty::F64 => out.push(store("fst.d", Reg(register))),
            Ty::V2I64 => out.push(store("vst", Reg(register))),
            Ty::V4I64 => out.push(store("xvst", Reg(register))),
            _ => out.extend([self.inst("movcf2gr", [self.scratch(), Reg(register)]), store(word, self.scratch())]),
        }
    }

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let load = |name, value| self.inst(name, [value, self.stack_pointer(), slot]).private();
        let word = if self.is_32_bit() { "ld.w" } else { "ld.d" };
        match self.isa.registers.widest(register) {
            Ty::I32 | Ty::I64 => out.push(load(word, Reg(register))),
            Ty::F32 => out.push(load("fld.s", Reg(register))),
            Ty::F64 => out.push(load("fld.d", Reg(register))),
            Ty::V2I64 => out.push(load("vld", Reg(register))),
            Ty::V4I64 => out.push(load("xvld", Reg(register))),
            _ => out.extend([load(word, self.scratch()), self.inst("movgr2cf", [Reg(register), self.scratch()])]),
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
            return out.push(Inst { opcode: Opcode::Machine(long), ..inst });
        }
        // The address needs the scratch register, so a value in it is stored from the other bank's.
        if self.isa[id].effect == Some(Op::Store) && value == self.scratch() {
            if self.floats.passed < 64 || self.is_32_bit() {
                return self.store_scratch(inst, base, offset, out);
            }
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
            'm' | 'B' => ", 0",
            'k' => ", $zero",
            _ => "",
        };
        format!("${}{rest}", self.isa.registers.all[register].name)
    }

    /// `w` and `u` name a register for floats as the vector register that extends it.
    fn modify_register(&self, modifier: char, constraint: char, register: Register) -> Option<String> {
        let number = self.isa.registers.all[register].number;
        match modifier {
            'z' => Some(self.spell(constraint, register)),
            'w' | 'u' if self.isa.registers.widest(register).is_int() => None,
            'w' => Some(format!("$vr{number}")),
            'u' => Some(format!("$xr{number}")),
            _ => None,
        }
    }

    fn modify_constant(&self, modifier: char, text: &str) -> Option<String> {
        (modifier == 'z').then(|| if text == "0" { "$zero" } else { text }.into())
    }

    fn filler(&self) -> (Inst, u64) {
        (self.inst("andi", [Reg(Register(0)), Reg(Register(0)), Immediate(0)]), 32)
    }

    fn prologue(&self, frame: &Frame, info: &mut FunctionInfo, out: &mut Vec<Inst>) {
        let (sp, fp, first) = (self.stack_pointer(), self.conventions.frame_pointer, Self::first_step(frame));
        let own = &frame.saved[frame.shared..];
        out.extend(frames::call_save(self, frame, info));
        self.descend(frames::shared_depth(frame), first, out);
        for &(register, depth) in own {
            self.spill(register, Immediate(first - depth as i64), out);
        }
        if let Some(last) = out.pop_if(|_| !own.is_empty()) {
            out.push(last.unwinding(Unwind::Frame { base: None, saved: own.into() }));
        }
        if !frame.has_frame_pointer {
            return self.descend(first, frame.size as i64, out);
        }
        let record = self.on_words("addi.d", [Reg(fp), sp, Immediate(first - frame.pointer_depth as i64)]);
        out.push(record.unwinding(Unwind::based(fp, frame.pointer_depth)));
        if frame.size as i64 > first {
            self.add(sp, sp, first - frame.size as i64, out);
        }
    }

    fn epilogue(&self, frame: &Frame, info: &mut FunctionInfo, exit: Option<Inst>, out: &mut Vec<Inst>) {
        let (sp, first) = (self.stack_pointer(), Self::first_step(frame));
        if frame.has_frame_pointer {
            let back = [sp, Reg(self.conventions.frame_pointer), Immediate(frame.pointer_depth as i64 - first)];
            out.push(
                self.on_words("addi.d", back).unwinding(Unwind::based(self.conventions.stack_pointer, first as u64)),
            );
        } else {
            self.descend(frame.size as i64, first, out);
        }
        let (shared, own) = frame.saved.split_at(frame.shared);
        for &(register, depth) in own {
            self.reload(register, Immediate(first - depth as i64), out);
        }
        if let (Some(exit), Some(_)) = (&exit, shared.last()) {
            let (start, depth) = (out.len(), frames::shared_depth(frame));
            self.descend(first, depth, out);
            let left = Unwind::Enter { depth: depth as u64, saved: shared.into() };
            out[start..].last_mut().into_iter().for_each(|last| last.unwind = Some(Box::new(left.clone())));
            return out.extend(frames::restore(self, frame, info, exit));
        }
        out.extend(
            (first > 0).then(|| self.on_words("addi.d", [sp, sp, Immediate(first)]).unwinding(Unwind::Leave(0))),
        );
        out.extend(exit);
    }
}
