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

mod cli;
mod collections;
mod compare;
mod diagnostic;
mod emit;
mod graph;
#[doc(hidden)]
pub mod internal;
mod ir;
mod llvm;
mod machine;
mod ops;
mod options;
mod overrides;
mod pipeline;
mod prepare;
mod requests;
mod rules;
mod scalar;
mod select;
mod target;
#[path = "../targets/mod.rs"]
mod targets;
#[cfg(test)]
#[path = "../tests/internal/mod.rs"]
mod tests;
mod text;
mod workbench;

#[doc(hidden)]
pub use cli::main as command_main;
pub use diagnostic::{Error, Warning};
pub use options::{FileType, FpContract, FramePointer, Options, Pass, RelocationModel, RuleFile, Selector};

/// The result of a compilation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The assembly text or the object file.
    pub bytes: Vec<u8>,
    /// What [`Options::print_after`] asked for. Its form may change from one release to the next.
    pub log: String,
    /// What the module asked for in vain, or asked to be warned of, in the order of the source.
    pub warnings: Vec<Warning>,
    /// Each function's place, name and bytes of stack, a line each, as `-fstack-usage` writes them.
    pub stack_usage: String,
}

/// Compiles one module of LLVM IR in its text form. Errors call the source `name`.
///
/// # Errors
///
/// If the source is not valid IR, or uses something that the target does not support.
pub fn compile(name: &str, source: &[u8], options: &Options) -> Result<Output, Error> {
    cli::with_compilation(name, source, options, |compilation| compilation.run())
}
