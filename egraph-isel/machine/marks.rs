//! What bundles and predication need to know about an instruction besides its operands.

use super::{Inst, Operand};
use crate::rules::{BitSet, Isa, Register};

/// An instruction takes effect only if this register's truth is `sense`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub register: Register,
    pub sense: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    pub guard: Option<Guard>,
    /// It accesses a place that no pointer of the program reaches, such as a spill slot.
    pub is_private: bool,
    /// It may be volatile or atomic, and keeps its order among others that may.
    pub is_ordered: bool,
    pub for_size: bool,
    /// It is a call that is declared to return an integer.
    pub yields_number: bool,
    /// For a branch: whether it is mostly taken, and an index into [`REACHES`](super::REACHES).
    pub is_likely: bool,
    pub reach: u8,
    /// It comes from inline assembly, which says itself what shares a bundle.
    pub is_written: bool,
    pub joins_next: bool,
}

impl Guard {
    pub fn opposite(self) -> Self {
        Self { sense: !self.sense, ..self }
    }
}

impl Inst {
    pub fn private(mut self) -> Self {
        self.marks.is_private = true;
        self
    }

    /// The units that the instruction itself reads, apart from what a callee or a caller may.
    pub fn own_reads(&self, isa: &Isa) -> BitSet {
        let named = self.sources(isa).iter().filter_map(|operand| operand.as_register());
        let units =
            named.chain(self.marks.guard.map(|guard| guard.register)).map(|register| isa.registers.units(register));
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
        self.marks.is_private != other.marks.is_private
            || span(self)
                .zip(span(other))
                .is_some_and(|(one, other)| one.0 == other.0 && (one.2 <= other.1 || other.2 <= one.1))
    }
}
