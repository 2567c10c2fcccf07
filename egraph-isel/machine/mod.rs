//! Machine code, and the conventional half of the compiler that turns selected instructions into a finished function.

mod allocate;
mod assembler;
mod blocks;
mod bundle;
mod derive;
mod frame;
mod layout;
mod liveness;
mod marks;
mod merge;
mod module_assembly;
mod motion;
mod outline;
mod predicate;
mod print;
mod redundancy;
mod relax;
mod rename;
mod schedule;
mod shrink_wrap;
mod target;
mod template;
mod unwind;
mod verify;

use smallvec::SmallVec;

use crate::collections::index_type;
use crate::graph::{BlockId, Cfg};
use crate::ops::Op;
use crate::rules::{BankId, InstId, Instruction, Isa, Register, Role};
use crate::scalar::{Goal, SlotId, Surroundings, SymbolId};
pub use allocate::{allocate, leave_ssa};
pub use bundle::{Bundler, Encoded, Fixup, HardwareLoop, REACHES, verify_bundles};
pub use derive::derive_values;
pub use frame::{Frame, build_frame};
pub use layout::{chain, lay_out};
pub use marks::{Guard, Marks};
pub use merge::{mark_accesses, merge_heads, merge_tails};
pub use module_assembly::absorb_assembly;
pub use motion::move_copies;
pub use outline::{Outlining, outline};
pub use predicate::convert_branches;
pub use print::Listing;
pub use redundancy::remove_redundancy;
pub use relax::{Code, relax};
pub use rename::absorb_copies;
pub use schedule::schedule;
pub use target::{Conventions, Machine};
pub use template::substitute;
pub use unwind::{Row, Unwind, detach_landings};
pub use verify::verify;

index_type!(Virtual);

#[derive(Clone)]
pub struct Function {
    /// A block that cannot be reached may be empty.
    pub blocks: Vec<Block>,
    /// The bank of each virtual register. Each is defined once.
    pub banks: Vec<BankId>,
    pub surroundings: Surroundings,
}

#[derive(Clone, Default)]
pub struct Block {
    pub params: Vec<Virtual>,
    /// The last one is the terminator.
    pub insts: Vec<Inst>,
    /// A conditional branch takes the first if its condition holds.
    pub edges: Vec<Edge>,
    pub frequency: f32,
}

#[derive(Clone)]
pub struct Edge {
    pub target: BlockId,
    pub args: Vec<Virtual>,
    pub probability: f32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    /// In the order of the instruction's record.
    pub operands: SmallVec<[Operand; 4]>,
    pub fixed: Option<Box<Fixed>>,
    pub source: Source,
    pub marks: Marks,
    /// Where it matters: the virtual register that an access took its address from.
    pub address: Option<Virtual>,
    pub unwind: Option<Box<Unwind>>,
}

/// Where an instruction comes from in the IR's text, or 0. It makes no two instructions differ.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Source(pub u32);

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::hash::Hash for Source {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Target(InstId),
    /// Receives the parameters.
    Entry,
    /// To the first operand from the second. After allocation, one of them may be a spill slot.
    Copy,
    /// Inline assembly, by its index. As a terminator, it falls through to the first edge.
    Assembly(u32),
    /// Follows the block's edge. A block without one is never left.
    Jump,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Virtual(Virtual),
    Register(Register),
    Immediate(i64),
    Symbol(SymbolId, i32),
    /// The offset of a slot from the register in the operand before.
    Slot(SlotId, i32),
    Label(BlockId),
}

/// Values that a convention puts in particular registers. The allocator moves them there, and then forgets which
/// virtual registers they were.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fixed {
    pub inputs: Vec<(Virtual, Register)>,
    pub outputs: Vec<(Virtual, Register)>,
    /// The units that inline assembly may write at any time.
    pub clobbers: crate::rules::BitSet,
}

impl Function {
    pub fn new(blocks: usize, surroundings: Surroundings) -> Self {
        Self { blocks: vec![Block::default(); blocks], banks: Vec::new(), surroundings }
    }

    pub fn new_register(&mut self, bank: BankId) -> Virtual {
        self.banks.push(bank);
        Virtual::new(self.banks.len() - 1)
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.iter().map(|block| block.edges.iter().map(|edge| edge.target).collect()))
    }

    pub fn for_size(&self) -> bool {
        self.surroundings.goal == Goal::Size
    }
}

impl Block {
    pub fn terminator(&self) -> &Inst {
        &self.insts[self.insts.len() - 1]
    }

    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }

    /// Where it goes, if it ends in a plain jump.
    pub fn jump_target(&self) -> Option<BlockId> {
        self.edges.first().filter(|_| self.terminator().opcode == Opcode::Jump).map(|edge| edge.target)
    }

    pub fn append(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let end = self.insts.len() - 1;
        self.insts.splice(end..end, insts);
    }
}

impl Inst {
    pub fn new(id: InstId, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self { operands: operands.into_iter().collect(), ..Self::pseudo(Opcode::Target(id)) }
    }

    pub fn pseudo(opcode: Opcode) -> Self {
        Self {
            opcode,
            operands: SmallVec::new(),
            fixed: None,
            source: Source(0),
            address: None,
            unwind: None,
            marks: Marks::default(),
        }
    }

    pub fn copy(to: Operand, from: Operand) -> Self {
        Self { operands: [to, from][..].into(), ..Self::pseudo(Opcode::Copy) }
    }

    #[allow(clippy::wrong_self_convention)]
    pub fn from_source(self, source: u32) -> Self {
        Self { source: Source(source), ..self }
    }

    pub fn clobbers(&self) -> crate::rules::BitSet {
        self.fixed.as_ref().map(|fixed| fixed.clobbers).unwrap_or_default()
    }

    pub fn record<'i>(&self, isa: &'i Isa) -> Option<&'i Instruction> {
        if let Opcode::Target(id) = self.opcode { Some(&isa[id]) } else { None }
    }

    pub fn effect(&self, isa: &Isa) -> Option<Op> {
        self.record(isa)?.effect
    }

    /// Whether it computes its first operand from the others and does nothing else.
    pub fn is_pure(&self, isa: &Isa) -> bool {
        self.opcode == Opcode::Copy || self.record(isa).is_some_and(|record| record.effect.is_none())
    }

    pub fn result(&self, isa: &Isa) -> Option<Operand> {
        (self.opcode == Opcode::Copy || self.record(isa).is_some_and(Instruction::has_result)).then(|| self.operands[0])
    }

    /// The operands other than the result.
    pub fn sources(&self, isa: &Isa) -> &[Operand] {
        &self.operands[usize::from(self.result(isa).is_some())..]
    }

    pub fn role(&self, isa: &Isa, operand: usize) -> Option<Role> {
        Some(self.record(isa)?.operands.get(operand)?.role)
    }

    pub fn inputs(&self) -> &[(Virtual, Register)] {
        self.fixed.as_ref().map_or(&[], |fixed| &fixed.inputs)
    }

    pub fn outputs(&self) -> &[(Virtual, Register)] {
        self.fixed.as_ref().map_or(&[], |fixed| &fixed.outputs)
    }

    pub fn virtual_uses(&self, isa: &Isa) -> impl Iterator<Item = Virtual> {
        self.sources(isa)
            .iter()
            .filter_map(|operand| operand.as_virtual())
            .chain(self.inputs().iter().map(|input| input.0))
    }

    pub fn virtual_defs(&self, isa: &Isa) -> impl Iterator<Item = Virtual> {
        self.result(isa).and_then(Operand::as_virtual).into_iter().chain(self.outputs().iter().map(|output| output.0))
    }

    /// Its size in machine words, counting a copy as one.
    pub fn length(&self, isa: &Isa) -> usize {
        let Some(record) = self.record(isa) else { return (self.opcode == Opcode::Copy).into() };
        let number = |(index, _): (usize, _)| match self.operands[index] {
            Operand::Symbol(..) => None,
            other => Some(other.as_immediate().unwrap_or(0)),
        };
        record.length() + usize::from(!record.forms.is_empty() && record.is_extended(record.immediates().map(number)))
    }
}

impl Operand {
    pub fn as_virtual(self) -> Option<Virtual> {
        if let Self::Virtual(register) = self { Some(register) } else { None }
    }

    pub fn as_immediate(self) -> Option<i64> {
        if let Self::Immediate(value) = self { Some(value) } else { None }
    }

    pub fn as_label(self) -> Option<BlockId> {
        if let Self::Label(block) = self { Some(block) } else { None }
    }

    pub fn as_register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}
