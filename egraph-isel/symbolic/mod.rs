//! Symbolic execution of machine code: terms in a normal form, memory, and the meanings of instructions as terms.
//!
//! Constants are terms too, so the same code runs concretely. Nothing here is shared with the passes.

mod arithmetic;
mod bits;
mod execute;
pub mod floats;
mod fold;
mod intrinsics;
mod meaning;
mod memory;
pub mod operations;
mod registers;
mod term;

pub use execute::{Executor, Host};
pub use intrinsics::call_intrinsic;
pub use meaning::{Environment, Lanes, evaluate, regroup};
pub use memory::{Byte, Memory, bytes_of, join_bytes};
pub use registers::{Cell, RegisterFile};
pub use term::{FALSE, Kind, Node, NodeId, TRUE, Term, Terms, mask};
