//! Turns the assembly that users write into instructions and data, or readies it for clang's assembler.

mod instructions;
mod lexer;
mod module;
mod names;
mod template;
mod verbatim;

pub use instructions::{Assembler, Destination, block_label};
pub use module::absorb_assembly;
pub use names::{block_name, identifier, symbol_name};
pub use template::{fill, substitute};
pub use verbatim::{greatest_length, reaches_out};
