//! A module in SSA form, with LLVM's types and operations.

mod contents;
mod data_layout;
mod describe;
mod function;
#[cfg(test)]
pub mod interpret;
mod intrinsic;
mod layout;
pub mod metadata;
mod module;
mod types;
mod verify;

pub use function::*;
pub use intrinsic::*;
pub use layout::*;
pub use module::*;
pub use types::*;
pub use verify::verify;
