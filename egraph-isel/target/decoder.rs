//! What a target says about any compiler's machine code: how it is read, linked and entered.

use smallvec::SmallVec;

use crate::code::{Inst, Operand};
use crate::rules::{InstId, Isa, Register, Role, WordTable};

/// It works on the instructions of the target's `decoding` files, which follow those that the compiler has.
pub trait Decoder: Sync {
    fn runtime(&self) -> &Runtime;

    /// The packet that `bytes` starts with.
    fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded>;

    /// `None` for an unknown kind of relocation.
    fn formula(&self, kind: u32) -> Option<Formula>;

    /// For a format that keeps it in the bytes.
    fn addend(&self, _kind: u32, _bytes: &[u8]) -> i64 {
        0
    }

    /// Writes a formula's value into the bytes at the address `place`.
    fn patch(&self, kind: u32, bytes: &mut [u8], value: u64, place: u64);

    /// The code of a routine of the ABI that saves or restores registers.
    fn frame_routine(&self, _name: &str) -> Option<Vec<Step>> {
        None
    }

    /// What the C library or libgcc calls a routine of the target's runtime.
    fn usual_name(&self, name: &str) -> String {
        name.into()
    }

    /// How many registers a function has of its own.
    fn virtual_registers(&self, _function: crate::ir::GlobalId) -> usize {
        0
    }
}

/// What an intrinsic or a global of one target stands for.
#[derive(Clone, Copy)]
pub enum Builtin {
    /// A call yields this argument.
    Argument(usize),
    /// A call compares its last two arguments by the predicate that LLVM gives the first's number.
    Compare,
    /// A load or a call yields this number, if it is known.
    Number(Option<u64>),
    /// A call yields what this register always holds.
    Reading(Register),
}

#[derive(Default)]
pub struct Runtime {
    /// Where a call leaves its return address, unless the machine keeps that to itself.
    pub link: Option<Register>,
    /// They hold the address of the packet that runs, and that of the next one.
    pub counters: Option<[Register; 2]>,
    pub thread_pointer: Option<Register>,
    pub global_pointer: Option<Register>,
    /// The units that never change, and mostly hold small numbers.
    pub readings: crate::support::BitSet,
    /// An access at an address that is no multiple of its size faults.
    pub needs_alignment: bool,
}

pub enum Undecoded {
    /// No record has these bits.
    Unknown,
    /// No processor runs this, for a reason.
    Illegal(&'static str),
    /// Why it has no meaning.
    Unmodelled(String),
}

/// What a relocation computes: what it refers to, plus the addend, less an origin.
#[derive(Clone, Copy)]
pub struct Formula(pub Referent, pub Origin);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Referent {
    Symbol,
    /// The entry of the global offset table that holds the symbol's address.
    Entry,
    /// The distance of a thread-local symbol from the thread pointer, and an entry that holds that.
    ThreadOffset,
    ThreadOffsetEntry,
    /// What the relocation at the symbol's address computes, of which this one takes the lower part.
    UpperPart,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Zero,
    Place,
    Table,
    GlobalPointer,
}

/// Instructions that all read the registers before any writes them. Memory is accessed in their order.
#[derive(Clone, Default)]
pub struct Packet {
    pub size: u64,
    /// As they are written. A label is the distance from the packet.
    pub insts: Vec<Inst>,
    pub steps: Vec<Step>,
}

/// One thing that an instruction does.
#[derive(Clone)]
pub struct Step {
    pub inst: Inst,
    /// A bit for each operand that is read as earlier steps of the packet leave it, and the same for the guard.
    pub new_operands: u32,
    pub new_guard: bool,
}

impl From<Inst> for Step {
    fn from(inst: Inst) -> Self {
        Self { inst, new_operands: 0, new_guard: false }
    }
}

impl Step {
    /// The steps that its record names with `does`, or else itself. They share its operands by name.
    pub fn expand(self, isa: &Isa) -> SmallVec<[Self; 1]> {
        let Some(record) = self.inst.record(isa).filter(|record| record.variant("does").is_some()) else {
            return SmallVec::from_buf([self]);
        };
        let part = |id: InstId| {
            let mut step = Self { inst: Inst { flags: self.inst.flags, ..Inst::new(id, []) }, new_operands: 0, ..self };
            for (index, info) in isa[id].operands.iter().enumerate() {
                let shared = record.operands.iter().position(|own| own.name == info.name);
                step.new_operands |= shared.map_or(0, |own| (self.new_operands >> own & 1) << index);
                step.inst.operands.push(match (shared, info.role) {
                    (Some(own), _) => self.inst.operands[own],
                    (_, Role::Use { tied: true, .. }) => step.inst.operands[0],
                    (_, Role::Def { class, .. } | Role::Use { class, .. }) => Operand::Register(Register::new(
                        isa.registers.classes[class].members.iter().next().unwrap_or(0),
                    )),
                    _ => Operand::Immediate(0),
                });
            }
            step
        };
        record.variants.iter().filter(|variant| variant.0 == "does").map(|variant| part(variant.1)).collect()
    }
}

impl Packet {
    pub fn of(inst: Inst, isa: &Isa) -> Self {
        let size = inst.record(isa).map_or(0, |record| record.size.into());
        Self { size, steps: Step::from(inst.clone()).expand(isa).into_vec(), insts: vec![inst] }
    }

    /// For a target whose records give their encodings as fields.
    pub fn of_words(table: &WordTable, isa: &Isa, bytes: &[u8]) -> Result<Self, Undecoded> {
        let (id, numbers) = table.decode(bytes).ok_or(Undecoded::Unknown)?;
        let operand = |(info, number): (&crate::rules::OperandInfo, u64)| match info.role {
            Role::Def { class, .. } | Role::Use { class, .. } => {
                isa.registers.numbered(class, number as u32).map(Operand::Register)
            }
            _ => Some(Operand::Immediate(number as i64)),
        };
        let operands: Option<Vec<Operand>> = isa[id].operands.iter().zip(numbers).map(operand).collect();
        Ok(Self::of(Inst::new(id, operands.ok_or(Undecoded::Unknown)?), isa))
    }
}
