//! Turns the assembly that users write into instructions and data.

mod instructions;
mod lexer;
mod module;
mod template;

pub use instructions::{Assembler, Destination, block_label};
pub use module::absorb_assembly;
pub use template::{fill, substitute};
