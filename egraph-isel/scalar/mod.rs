//! A function reduced to single machine values: the form that selection reads.
//!
//! Control flow and effects form a fixed skeleton. Blocks take parameters where LLVM has phis.

mod alias;
mod builder;
mod facts;
mod function;
mod info;
mod notes;
mod print;
pub mod verify;

pub use alias::Aliasing;
pub use builder::Builder;
pub use facts::known_facts;
pub use function::{Definition, Edge, Effect, Function, Statement, Value};
pub use info::{
    Assembly, AssemblyOperand, Clause, FrameRoutine, FrameRoutines, FunctionInfo, Goal, Handlers, INCOMING, OUTGOING,
    Slot, SlotId, Symbol, SymbolId, Table, TableEntry,
};
pub use notes::{DebugNotes, Form, Port, Tag, Term, TermId, Terms};
pub use verify::verify;

#[cfg(test)]
pub mod interpret;
