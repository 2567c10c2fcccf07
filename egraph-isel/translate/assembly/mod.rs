//! Inline assembly, and registers by name.

mod constraints;
mod inline;
mod registers;

pub use constraints::{Constraint, constraints, mismatch};
pub use inline::{add_assembly, apply_assembly, assembly_exit, empty_assembly, inline_assembly};
pub use registers::{prefetch, read_register, write_register};
