//! What the machine passes ask of a target.

use super::bundler::Bundler;
use super::verifier::{Unverified, VerifierPolicy};
use crate::code::{Code, Frame, Inst, Operand};
use crate::ops::Op;
use crate::rules::{BankId, Features, InstId, Isa, Register};
use crate::scalar::{FrameRoutine, FunctionInfo, Slot};
use crate::support::{BitSet, BlockId};

pub trait Machine: Sync {
    fn isa(&self) -> &Isa;

    fn conventions(&self) -> &Conventions;

    fn copy(&self, to: Register, from: Register, out: &mut Vec<Inst>);

    /// `to = from + amount`, if one short instruction does that.
    fn displace(&self, to: Register, from: Register, amount: i64) -> Option<Inst>;

    /// `slot` is an [`Operand::Slot`], which the frame resolves afterwards.
    fn spill(&self, register: Register, slot: Operand, out: &mut Vec<Inst>);

    fn reload(&self, register: Register, slot: Operand, out: &mut Vec<Inst>);

    /// The slot for a register of a bank, if that is not simply as large. One that is aligned beyond the stack is
    /// reached by accesses that round their address down.
    fn spill_slot(&self, _bank: BankId) -> Option<Slot> {
        None
    }

    /// Rewrites `inst`, whose `operand`th operand is a displacement that it cannot hold.
    fn reach(&self, inst: Inst, operand: usize, out: &mut Vec<Inst>);

    fn prologue(&self, frame: &Frame, info: &mut FunctionInfo, out: &mut Vec<Inst>);
    /// Ends with `exit`, the return or tail call that follows, or with something that does that too.
    fn epilogue(&self, frame: &Frame, info: &mut FunctionInfo, exit: Option<Inst>, out: &mut Vec<Inst>);

    /// The preserved registers that a function saves, in order.
    fn saved(&self, written: BitSet, _has_slots: bool, _for_size: bool) -> Vec<Register> {
        let preserved = self.conventions().preserved.iter().copied();
        preserved.filter(|&register| self.isa().registers.units(register).intersects(written)).collect()
    }

    /// For an instruction that only takes a register apart or puts one together: which operands are which.
    fn halving(&self, _inst: &Inst) -> Option<Halving> {
        None
    }

    /// `is_far`: a routine lies in another section than its users.
    fn outlining(&self, _features: Features, _is_far: bool) -> Option<Outlining> {
        None
    }

    /// What an instruction takes once it is bundled and linked, on average.
    fn likely_size(&self, inst: &Inst, _features: Features) -> u32 {
        inst.record(self.isa()).map_or(0, |record| record.size)
    }

    /// The registers that shared routines would save for a function that writes these units, in order.
    fn shared_saves(&self, _written: BitSet) -> Vec<Register> {
        Vec::new()
    }

    /// The routines of one kind, with at least the labels that prologues or epilogues have named.
    fn frame_routines(&self, _kind: FrameRoutine, _is_named: &dyn Fn(BlockId) -> bool, _copies: usize) -> Option<Code> {
        None
    }

    /// Each saved register that those can copy an argument to, with that argument's register.
    fn argument_copies(&self) -> Vec<(Register, Register)> {
        Vec::new()
    }

    fn bundler(&self) -> Option<&dyn Bundler> {
        None
    }

    fn verifier(&self) -> &dyn VerifierPolicy {
        &Unverified
    }

    /// An instruction that the target's own code relies on.
    fn inst(&self, name: &str, operands: impl IntoIterator<Item = Operand>) -> Inst
    where
        Self: Sized,
    {
        Inst::new(self.isa().built_in(name), operands)
    }

    fn scratch(&self) -> Operand {
        Operand::Register(self.conventions().scratch[0])
    }

    fn stack_pointer(&self) -> Operand {
        Operand::Register(self.conventions().stack_pointer)
    }

    /// A register as an operand of inline assembly, by the letter of its constraint.
    fn spell(&self, constraint: char, register: Register) -> String;

    /// The same under one of the target's own modifiers, as in `${0:H}`.
    fn modify_register(&self, _modifier: char, _constraint: char, _register: Register) -> Option<String> {
        None
    }

    fn modify_constant(&self, _modifier: char, _text: &str) -> Option<String> {
        None
    }

    /// An instruction that does nothing, and the most bytes that one statement of assembly can make.
    fn filler(&self) -> (Inst, u64);
}

/// The operand that is a whole register, and those that are its lower and its upper half.
#[derive(Clone, Copy)]
pub struct Halving {
    pub whole: usize,
    pub halves: [Option<usize>; 2],
}

pub struct Conventions {
    /// For each bank, the registers to allocate, the preferred first.
    pub order: Vec<Vec<Register>>,
    /// Further orders of the first bank. A short function is finished under each, and the smallest result is kept.
    pub other_orders: Vec<Vec<Register>>,
    /// What the first use of a preserved register is also tried at, in instructions, where only size counts.
    pub other_opening_cost: f32,
    /// For each bank, a register that is never allocated; or none at all, if registers are too few.
    pub scratch: Vec<Register>,
    /// The registers that a function restores before it returns, in the order in which they are saved.
    pub preserved: Vec<Register>,
    /// The units that a call overwrites.
    pub clobbered: BitSet,
    /// The units that the program keeps for itself. A function that writes one does not restore it.
    pub reserved: BitSet,
    pub stack_pointer: Register,
    /// It points near the top of the frame, in the functions that have one.
    pub frame_pointer: Register,
    pub stack_align: u64,
    /// The stack pointer stays at the top of a frame of at most so many bytes.
    pub fixed_frame: Option<u64>,
    /// The unconditional jumps to a label, the shortest first.
    pub jumps: Vec<InstId>,
    /// Only targets with a C library and an unwinder have one.
    pub frame_record: Option<FrameRecord>,
}

impl dyn Machine + '_ {
    /// The units that an allocated instruction reads.
    pub fn reads(&self, inst: &Inst) -> BitSet {
        let isa = self.isa();
        let explicit = inst.sources(isa).iter().filter_map(|operand| operand.as_register());
        let result = inst.result(isa).and_then(Operand::as_register);
        // Under a guard, the old value of the result may stay.
        let guarded = inst.flags.guard.into_iter().flat_map(|guard| result.into_iter().chain([guard.register]));
        let all = explicit.chain(inst.inputs().iter().map(|input| input.1)).chain(guarded);
        all.map(|register| isa.registers.units(register)).collect()
    }

    /// The units that an allocated instruction writes or clobbers.
    pub fn writes(&self, inst: &Inst) -> BitSet {
        let (isa, conventions) = (self.isa(), self.conventions());
        let result = inst.result(isa).and_then(Operand::as_register);
        let explicit = result.into_iter().chain(inst.outputs().iter().map(|output| output.1));
        let implicit = match inst.effect(isa) {
            Some(Op::Call) => conventions.clobbered,
            Some(Op::SetStackPointer) => isa.registers.units(conventions.stack_pointer),
            _ => inst.clobbers(),
        };
        // Without bundles, the only registers that an instruction overwrites unnamed are scratch ones.
        let implicit = if self.bundler().is_some() { implicit } else { implicit | inst.own_writes(isa) };
        implicit | explicit.map(|register| isa.registers.units(register)).collect()
    }
}

/// How outlined routines are entered and left.
pub struct Outlining {
    pub features: Features,
    pub link: Register,
    pub call: InstId,
    pub tail_call: InstId,
    /// What each of those is likely to take, and the units that it or a linker's stub may overwrite, besides `link`.
    pub entry_bytes: u32,
    pub spoiled: BitSet,
    pub ret: InstId,
    /// A leaf function moves its return address to the first of these that it does not use, and jumps through that.
    pub holders: Vec<Register>,
    pub return_through: InstId,
    /// Each call that may end a sequence, with the jump that takes its place there.
    pub tail_forms: Vec<(InstId, InstId)>,
    /// The frame of a routine that makes calls: its instructions, their likely bytes, and the stack that it takes.
    pub enter: Vec<Inst>,
    pub leave: Vec<Inst>,
    pub leave_and_return: Vec<Inst>,
    pub frame_bytes: u32,
    pub frame_depth: u64,
}

/// Where a function with a frame pointer keeps its caller's, and the return address.
#[derive(Clone, Copy, Debug)]
pub struct FrameRecord {
    /// How far the frame pointer lies below the saved variadic registers.
    pub depth: i32,
    /// Every frame has one.
    pub is_implied: bool,
    /// From the frame pointer.
    pub link: i64,
    pub return_address: i64,
    /// The first two argument registers, in which a landing pad gets an exception and its number.
    pub exception: [Register; 2],
}
