//! The code that surrounds selected instructions: copies, spills, prologues and epilogues.

use super::outlining::outlining;
use super::packet::likely_size;
use super::target::{Bank, Hexagon};
use crate::code::Operand::{Immediate, Register as Reg};
use crate::code::{Fixed, Frame};
use crate::machine::prelude::*;
use crate::rules::{BankId, Features};
use crate::scalar::{FunctionInfo, Goal, INCOMING, Slot, Symbol};
use crate::target::{Conventions, Halving, Outlining};

const LARGEST_ALLOCFRAME: i64 = 16376;
/// From so many pairs on, the shared routines are smaller than saving and than restoring in line.
const SHARED_SAVE: usize = 3;
const SHARED_RESTORE: usize = 2;

impl Hexagon<'_> {
    fn move_stack(&self, bytes: i64) -> Option<Inst> {
        (bytes != 0).then(|| self.inst("addi", [self.stack_pointer(), self.stack_pointer(), Immediate(bytes)]))
    }

    fn by_halves(&self, pair: Register, slot: Operand, mut each: impl FnMut(Register, Operand)) {
        let Operand::Slot(slot, start) = slot else { unreachable!("a register is spilled to a slot") };
        for (index, half) in (0..2).filter_map(|index| Some((index, self.isa.registers.half(pair, index)?))) {
            each(half, Operand::Slot(slot, start + index as i32 * self.isa.registers.widest(half).bytes() as i32));
        }
    }

    /// Accesses the places of the saved pairs, from the stack pointer where that is the shorter way.
    fn saved_pairs(&self, name: &str, frame: &Frame) -> impl Iterator<Item = Inst> {
        frame.saved[1..].iter().map(move |&(pair, depth)| {
            let offset = (frame.size - depth) as i64;
            let (base, offset) = match frame.has_frame_pointer || offset > 8184 {
                true => (Reg(self.conventions.frame_pointer), frame.saved[0].1 as i64 - depth as i64),
                false => (self.stack_pointer(), offset),
            };
            self.inst(name, [Reg(pair), base, Immediate(offset)]).private()
        })
    }

    /// Whether every pair may be saved and restored, whether it is used or not.
    fn may_save_all(&self) -> bool {
        self.conventions
            .preserved
            .iter()
            .all(|&pair| !self.isa.registers.units(pair).intersects(self.conventions.reserved))
    }

    /// Names one of the ABI's routines, if enough pairs are saved and the frame has the usual shape.
    fn routine(&self, frame: &Frame, info: &mut FunctionInfo, least: usize, name: [&str; 2]) -> Option<Operand> {
        let is_usual = info.goal == Goal::Size
            && info.slots[INCOMING].size == 0
            && self.may_save_all()
            && !self.has_long_calls
            && info.handler_registers.is_empty();
        let name = format!("__{}_r16_through_r{}{}", name[0], 13 + 2 * frame.saved.len(), name[1]);
        (is_usual && frame.saved.len() > least).then(|| Operand::Symbol(info.symbol(Symbol::Library(name)), 0))
    }
}

impl Machine for Hexagon<'_> {
    fn isa(&self) -> &Isa {
        self.isa
    }

    fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    fn bundler(&self) -> Option<&dyn Bundler> {
        Some(self)
    }

    fn outlining(&self, features: Features, is_far: bool) -> Option<Outlining> {
        outlining(self, features, is_far)
    }

    fn likely_size(&self, inst: &Inst, _: Features) -> u32 {
        likely_size(self, inst)
    }

    fn halving(&self, inst: &Inst) -> Option<Halving> {
        self.halvings.iter().find(|own| inst.is(own.0)).map(|own| own.1)
    }

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>) {
        let half = |index| Reg(self.isa.registers.half(from, index).expect("it is a pair"));
        out.push(match self.bank(to) {
            Bank::Word => self.inst("tfr", [Reg(to), Reg(from)]),
            Bank::Pair => self.inst("combine", [Reg(to), half(1), half(0)]),
            Bank::Flag => self.inst("p.or", [Reg(to), Reg(from), Reg(from)]),
            Bank::Flags => self.inst("flags.or", [Reg(to), Reg(from), Reg(from)]),
            Bank::Vector => self.inst("V6.vassign", [Reg(to), Reg(from)]),
            Bank::VectorPair => self.inst("V6.vcombine", [Reg(to), half(1), half(0)]),
            Bank::VectorFlags => self.inst("V6.pred.or", [Reg(to), Reg(from), Reg(from)]),
        });
    }

    fn displace(&self, to: Register, from: Register, amount: i64) -> Option<Inst> {
        let fits = i16::try_from(amount).is_ok() && self.isa.registers.widest(to) == Ty::I32;
        fits.then(|| self.inst("addi", [Reg(to), Reg(from), Immediate(amount)]))
    }

    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let store = |name, value| self.inst(name, [value, self.stack_pointer(), slot]).private();
        match self.bank(register) {
            Bank::Word => out.push(store("stw", Reg(register))),
            Bank::Pair => out.push(store("std", Reg(register))),
            Bank::Flag => {
                out.extend([self.inst("from-predicate", [self.scratch(), Reg(register)]), store("stw", self.scratch())])
            }
            Bank::Flags => out.push(store("spill.flags", Reg(register))),
            Bank::Vector => out.push(store("spill.v", Reg(register))),
            Bank::VectorPair => self.by_halves(register, slot, |half, slot| self.spill(half, slot, out)),
            Bank::VectorFlags => out.push(store("spill.q", Reg(register))),
        }
    }

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>) {
        let load = |name, value| self.inst(name, [value, self.stack_pointer(), slot]).private();
        match self.bank(register) {
            Bank::Word => out.push(load("ldw", Reg(register))),
            Bank::Pair => out.push(load("ldd", Reg(register))),
            Bank::Flag => {
                out.extend([load("ldw", self.scratch()), self.inst("to-predicate", [Reg(register), self.scratch()])])
            }
            Bank::Flags => out.push(load("reload.flags", Reg(register))),
            Bank::Vector => out.push(load("reload.v", Reg(register))),
            Bank::VectorPair => self.by_halves(register, slot, |half, slot| self.reload(half, slot, out)),
            Bank::VectorFlags => out.push(load("reload.q", Reg(register))),
        }
    }

    fn spill_slot(&self, bank: BankId) -> Option<Slot> {
        let vector = u64::from(self.vector_bytes?);
        match Bank::ALL.get(bank.index())? {
            Bank::Vector | Bank::VectorFlags => Some(Slot { size: vector, align: vector }),
            Bank::VectorPair => Some(Slot { size: 2 * vector, align: vector }),
            _ => None,
        }
    }

    /// The offsets of vectors, and that of a store of an immediate, cannot be extended. Neighbouring vectors share a base.
    fn reach(&self, mut inst: Inst, operand: usize, out: &mut Vec<Inst>) {
        let offset = inst.operands[operand].as_immediate().expect("the slot has its place");
        let rest = match inst.role(self.isa, operand) {
            Some(Role::Immediate(range)) if range.min < 0 => {
                offset.rem_euclid(-2 * range.min) / range.step * range.step + range.min
            }
            _ => 0,
        };
        out.push(self.inst("addi", [self.scratch(), inst.operands[operand - 1], Immediate(offset - rest)]));
        inst.operands[operand - 1..=operand].copy_from_slice(&[self.scratch(), Immediate(rest)]);
        out.push(inst);
    }

    fn spell(&self, constraint: char, register: Register) -> String {
        format!("{}{}", self.isa.registers.all[register].name, if constraint == 'm' { "+#0" } else { "" })
    }

    fn modify_register(&self, modifier: char, _: char, register: Register) -> Option<String> {
        let half = |index| self.isa.registers.half(register, index).unwrap_or(register);
        match modifier {
            'L' | 'H' => Some(self.spell('r', half((modifier == 'H').into()))),
            'I' => Some(String::new()),
            _ => None,
        }
    }

    fn modify_constant(&self, modifier: char, text: &str) -> Option<String> {
        (modifier == 'I').then(|| if text.parse::<i64>().is_ok() { "i" } else { "" }.into())
    }

    fn filler(&self) -> (Inst, u64) {
        (self.inst("nop", []), 12)
    }

    /// Any frame starts with the link, and the shared routines save every pair up to the last.
    fn saved(&self, written: BitSet, has_slots: bool, for_size: bool) -> Vec<Register> {
        let (preserved, written) = (&self.conventions.preserved, written.without(self.conventions.reserved));
        let for_size = for_size && self.may_save_all();
        let is_written = |&register: &Register| self.isa.registers.units(register).intersects(written);
        let Some(last) = preserved.iter().rposition(is_written).or(has_slots.then_some(0)) else { return Vec::new() };
        let is_saved = |(index, register): &(usize, &Register)| *index == 0 || for_size || is_written(register);
        preserved[..=last].iter().enumerate().filter(is_saved).map(|(_, &register)| register).collect()
    }

    fn prologue(&self, frame: &Frame, info: &mut FunctionInfo, out: &mut Vec<Inst>) {
        let (link, below) = (frame.saved[0].1 as i64, (frame.size - frame.saved[0].1) as i64);
        let first = if below <= LARGEST_ALLOCFRAME { below } else { 8 * frame.saved.len() as i64 };
        let routine = self.routine(frame, info, SHARED_SAVE, ["save", ""]);
        let saves_first = routine.is_none() && frame.saved.get(1).is_some_and(|saved| saved.0 == self.pair(16));
        let lowered = Unwind::based(self.conventions.stack_pointer, link as u64 - 8);
        out.extend(self.move_stack(8 - link).map(|step| step.unwinding(lowered)));
        let (linked, rest) = frame.saved.split_at(1 + usize::from(saves_first));
        let record = self.inst(if saves_first { "allocframe.saving" } else { "allocframe" }, [Immediate(first)]);
        let base = Some((self.conventions.frame_pointer, link as u64));
        out.push(record.unwinding(Unwind::Frame { base, saved: linked.into() }));
        out.extend(self.move_stack(first - below));
        let saving = |pairs: &[(Register, u64)]| Unwind::Frame { base: None, saved: pairs.into() };
        match routine {
            // It reads the saved registers, and keeps all others but the scratch ones.
            Some(routine) => {
                let inputs = frame.saved[1..].iter().map(|saved| (Virtual::default(), saved.0)).collect();
                let call = self.inst("call", [routine]).unwinding(saving(rest));
                out.push(Inst { fixed: Some(Box::new(Fixed { inputs, ..Fixed::default() })), ..call });
            }
            None => {
                let stores = self.saved_pairs("std", frame).skip(saves_first.into()).zip(rest);
                out.extend(stores.map(|(store, &pair)| store.unwinding(saving(&[pair]))));
            }
        }
    }

    fn epilogue(&self, frame: &Frame, info: &mut FunctionInfo, exit: Option<Inst>, out: &mut Vec<Inst>) {
        let above = frame.saved[0].1 as i64 - 8;
        let returns = exit.as_ref().filter(|exit| exit.effect(self.isa) == Some(Op::Return) && above == 0);
        let suffix = if returns.is_some() { "_and_deallocframe" } else { "_and_deallocframe_before_tailcall" };
        match (self.routine(frame, info, SHARED_RESTORE, ["restore", suffix]), returns) {
            (Some(routine), Some(exit)) => {
                return out.push(Inst { fixed: exit.fixed.clone(), ..self.inst("tail", [routine]) });
            }
            (Some(routine), None) => out.push(self.inst("call", [routine]).unwinding(Unwind::Leave(0))),
            (None, _) => {
                out.extend(self.saved_pairs("ldd", frame));
                if let Some(exit) = returns {
                    return out
                        .push(Inst { opcode: Opcode::Machine(self.names.dealloc_return), ..exit.clone() }.private());
                }
                out.push(self.inst("deallocframe", []).private().unwinding(Unwind::Leave(above as u64)));
            }
        }
        out.extend(self.move_stack(above).map(|step| step.unwinding(Unwind::Leave(0))).into_iter().chain(exit));
    }
}
