//! Compiles LLVM IR to machine code, choosing instructions by equality saturation.
//!
//! [`compile`] is the whole pipeline of the `egraph-isel` command:
//!
//! ```
//! use egraph_isel::{Options, compile};
//!
//! // The file names its own target; `Options::triple` overrides it.
//! let source = include_bytes!("../examples/collatz.ll");
//! let output = compile("collatz.ll", source, &Options::default())?;
//! assert!(String::from_utf8_lossy(&output.bytes).contains("collatz:"));
//! # Ok::<(), egraph_isel::Error>(())
//! ```

#![warn(missing_docs)]

mod assembler;
mod cli;
mod code;
mod debug;
mod driver;
mod emit;
#[doc(hidden)]
pub mod internal;
mod ir;
mod llvm;
mod machine;
mod ops;
mod prove;
mod rules;
mod scalar;
mod select;
mod support;
mod symbolic;
mod target;
#[path = "../targets/mod.rs"]
mod targets;
#[cfg(test)]
#[path = "../tests/internal/mod.rs"]
mod tests;
mod transform;
mod translate;
mod validate;
mod verify;
mod workbench;

pub use driver::{FileType, FpContract, FramePointer, Options, Output, Pass, RelocationModel, RuleFile, Selector};
pub use support::{Error, Warning};

/// Compiles one module of LLVM IR in its text form. Errors call the source `name`.
///
/// # Errors
///
/// If the source is not valid IR, or uses something that the target does not support.
pub fn compile(name: &str, source: &[u8], options: &Options) -> Result<Output, Error> {
    driver::compile_module(&driver::Targets::new(targets::ALL), name, source, options)
}
