//! How the values that debug records name can be found in machine code. No pass reads this, so it changes no code.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::ir::{GlobalId, LocalId};
use crate::ops::{Op, Ty};
use crate::rules::{InstId, Register};
use crate::support::{BitSet, Map, index_type};

index_type!(TermId);

/// A value that a register may hold, or that follows from others.
pub struct Term {
    pub ty: Ty,
    pub forms: SmallVec<[Form; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Constant(u64),
    /// An address in the slot with this number.
    Slot(u32, i32),
    Global(GlobalId, i32),
    /// An operation of one operand has it twice.
    Apply(Op, [TermId; 2]),
}

#[derive(Default)]
pub struct Terms {
    pub all: Vec<Term>,
    /// The parts of each value of the source, lowest first, and its bits.
    pub of_local: Map<LocalId, (SmallVec<[TermId; 2]>, u32)>,
}

#[derive(Clone, Default)]
pub struct DebugNotes {
    pub terms: Arc<Terms>,
    /// After selection: the virtual registers that hold terms, by their numbers.
    pub holders: Vec<(u32, TermId)>,
    /// From allocation on: the terms that arrive in registers, and those that instructions read and write.
    pub arrivals: Vec<(Register, TermId)>,
    pub tags: Vec<Tag>,
}

/// What an instruction was when registers were allocated. Its terms hold only while it is still that.
#[derive(Clone)]
pub struct Tag {
    /// `None` for inline assembly, whose instructions all get its tag.
    pub opcode: Option<InstId>,
    /// A hash of its immediates.
    pub numbers: u64,
    pub terms: SmallVec<[(Port, TermId); 2]>,
    /// The units that inline assembly may write.
    pub clobbers: BitSet,
}

#[derive(Clone, Copy)]
pub enum Port {
    Result,
    Operand(u8),
    Input(Register),
    Output(Register),
}
