//! Instructions and their operands.

use smallvec::SmallVec;

use crate::ops::Op;
use crate::rules::{InstId, Instruction, Isa, Register, Role};
use crate::scalar::{SlotId, SymbolId};
use crate::support::{BitSet, BlockId, index_type};

index_type!(Virtual);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub opcode: Opcode,
    /// In the order of the instruction's record.
    pub operands: SmallVec<[Operand; 4]>,
    pub fixed: Option<Box<Fixed>>,
    pub source: Source,
    pub flags: InstFlags,
    /// Where it matters: the virtual register that an access took its address from.
    pub address: Option<Virtual>,
    pub unwind: Option<Box<Unwind>>,
}

impl Inst {
    pub fn new(id: InstId, operands: impl IntoIterator<Item = Operand>) -> Self {
        Self { operands: operands.into_iter().collect(), ..Self::pseudo(Opcode::Machine(id)) }
    }

    pub fn pseudo(opcode: Opcode) -> Self {
        let (operands, flags) = Default::default();
        Self { opcode, operands, fixed: None, source: Source::default(), address: None, unwind: None, flags }
    }

    pub fn copy(to: Operand, from: Operand) -> Self {
        Self { operands: [to, from][..].into(), ..Self::pseudo(Opcode::Copy) }
    }

    #[allow(clippy::wrong_self_convention)]
    pub fn from_source(self, source: u32) -> Self {
        Self { source: Source(source, Note::default()), ..self }
    }

    /// For one that no longer runs just when its line does.
    pub fn speculated(self) -> Self {
        Self { source: Source(0, self.source.1), ..self }
    }

    pub fn clobbers(&self) -> BitSet {
        self.fixed.as_ref().map(|fixed| fixed.clobbers).unwrap_or_default()
    }

    pub fn record<'i>(&self, isa: &'i Isa) -> Option<&'i Instruction> {
        if let Opcode::Machine(id) = self.opcode { Some(&isa[id]) } else { None }
    }

    pub fn is(&self, id: InstId) -> bool {
        self.opcode == Opcode::Machine(id)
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
        let named = self.sources(isa).iter().filter_map(|operand| operand.as_virtual());
        named.chain(self.inputs().iter().map(|input| input.0))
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

    pub fn private(mut self) -> Self {
        self.flags.is_private = true;
        self
    }

    /// The units that the instruction itself reads, apart from what a callee or a caller may.
    pub fn own_reads(&self, isa: &Isa) -> BitSet {
        let named = self.sources(isa).iter().filter_map(|operand| operand.as_register());
        let units =
            named.chain(self.flags.guard.map(|guard| guard.register)).map(|register| isa.registers.units(register));
        units.chain(self.record(isa).map(|record| record.reads)).collect()
    }

    pub fn own_writes(&self, isa: &Isa) -> BitSet {
        let result = self.result(isa).and_then(Operand::as_register).map(|register| isa.registers.units(register));
        result.into_iter().chain(self.record(isa).map(|record| record.writes)).collect()
    }

    /// Whether two accesses touch no byte in common, given that nothing between them changes their registers.
    pub fn is_apart_from(&self, other: &Self, isa: &Isa) -> bool {
        let span = |inst: &Self| {
            let (displacement, bytes) = inst.record(isa)?.displaced_access?;
            let offset = inst.operands[displacement].as_immediate()?;
            Some((inst.operands[displacement - 1], offset, offset + i64::from(bytes)))
        };
        let spans = || span(self).zip(span(other));
        self.flags.is_private != other.flags.is_private
            || spans().is_some_and(|(one, other)| one.0 == other.0 && (one.2 <= other.1 || other.2 <= one.1))
    }

    pub fn unwinding(self, unwind: Unwind) -> Self {
        Self { unwind: Some(Box::new(unwind)), ..self }
    }

    pub fn changes_frame(&self) -> bool {
        self.unwind.as_deref().is_some_and(|step| !matches!(step, Unwind::Landing { .. }))
    }

    /// The handler and the pad of a call in finished code.
    pub fn landing(&self) -> Option<(u32, BlockId)> {
        if let Unwind::Landing { handler, pad } = **self.unwind.as_ref()? { Some((handler, pad?)) } else { None }
    }
}

/// Where an instruction comes from in the IR's text, or 0, and what a debugger may learn from it. It makes no two
/// instructions differ.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Source(pub u32, pub Note);

/// One more than the index of the instruction's tag among the function's notes, and four flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Note(u32);

impl Note {
    /// For one instruction that stands for several of the source.
    pub const MERGED: Self = Self(1 << 31);
    const READS_OTHERS: u32 = 1 << 30;
    const STARTS_ROUND: u32 = 1 << 29;
    const FOLLOWS_JOIN: u32 = 1 << 28;

    pub fn tagged(index: usize) -> Self {
        Self(index as u32 + 1)
    }

    pub fn tag(self) -> Option<usize> {
        (self.0 as usize % Self::FOLLOWS_JOIN as usize).checked_sub(1)
    }

    pub fn is_merged(self) -> bool {
        self.0 & Self::MERGED.0 != 0
    }

    pub fn reads_alike(self) -> bool {
        self.0 & Self::READS_OTHERS == 0
    }

    /// Its operands have changed places, or hold the tag's values only on the paths to it.
    pub fn distrust_operands(&mut self) {
        self.0 |= Self::READS_OTHERS;
    }

    /// Its block has been duplicated, so paths that met before it may no longer. It `starts_round` if a loop's back edge did.
    pub fn lose_join(&mut self, starts_round: bool) {
        self.0 |= Self::FOLLOWS_JOIN | if starts_round { Self::STARTS_ROUND } else { 0 };
    }

    pub fn follows_join(self) -> bool {
        self.0 & Self::FOLLOWS_JOIN != 0
    }

    pub fn starts_round(self) -> bool {
        self.0 & Self::STARTS_ROUND != 0
    }
}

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
    Machine(InstId),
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

/// Values that a convention puts in particular registers. The allocator moves them there, and then forgets which
/// virtual registers they were.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fixed {
    pub inputs: Vec<(Virtual, Register)>,
    pub outputs: Vec<(Virtual, Register)>,
    /// The units that inline assembly may write at any time.
    pub clobbers: BitSet,
}

/// An instruction takes effect only if this register's truth is `sense`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub register: Register,
    pub sense: bool,
}

impl Guard {
    pub fn opposite(self) -> Self {
        Self { sense: !self.sense, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InstFlags {
    pub guard: Option<Guard>,
    /// It is the first with a guard of those that have taken the place of a branch.
    pub opens_guard: bool,
    /// It is the branch that such a guard comes from.
    pub closes_guard: bool,
    /// It accesses a place that no pointer of the program reaches, such as a spill slot. For a jump through a
    /// register: it is a return.
    pub is_private: bool,
    /// It may be volatile or atomic, and keeps its order among others that may.
    pub is_ordered: bool,
    pub for_size: bool,
    /// By a profile, it runs too often to be outlined.
    pub is_hot: bool,
    /// It is a call that is declared to return an integer.
    pub yields_number: bool,
    /// For a branch: whether it is mostly taken, and an index into [`REACHES`](super::REACHES).
    pub is_likely: bool,
    pub reach: u8,
    /// It comes from inline assembly, which says itself what shares a bundle.
    pub is_written: bool,
    pub joins_next: bool,
    /// It only takes up room for text that passes through unread.
    pub is_filler: bool,
}

/// It stays with its instruction through the passes that move, merge and copy code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unwind {
    /// The pad is known once blocks are in order.
    Landing { handler: u32, pad: Option<BlockId> },
    /// The instruction may give the top of the frame a new base, and saves registers so far below that top.
    Frame { base: Option<(Register, u64)>, saved: Vec<(Register, u64)> },
    /// All registers are the caller's again, and the top lies so far above the stack pointer.
    Leave(u64),
    /// A routine has built a frame of this size, and saved registers so far below its top.
    Enter { depth: u64, saved: Vec<(Register, u64)> },
    /// From here on this register holds the return address, or else the usual one does.
    Link(Option<Register>),
}

impl Unwind {
    pub fn based(register: Register, depth: u64) -> Self {
        Self::Frame { base: Some((register, depth)), saved: Vec::new() }
    }
}
