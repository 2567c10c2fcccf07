//! What nearly every pass over machine code names.

pub(crate) use crate::code::{Block, Code, Guard, Inst, MachineFunction, Note, Opcode, Operand, Unwind, Virtual};
pub(crate) use crate::ops::{Op, Ty};
pub(crate) use crate::rules::{InstId, Instruction, Isa, Register, Role};
pub(crate) use crate::support::{BitSet, BlockId, Cfg, ENTRY, Fault, Map, Result, Set};
pub(crate) use crate::target::{Bundler, Machine, MachinePass};
