//! Sets up a compilation and runs its passes.

mod assemble;
mod compilation;
mod description;
mod options;
mod output;
mod overrides;
mod passes;
mod pools;
mod processors;
mod registry;
mod requests;
mod setup;
mod validation;

pub use compilation::{Compilation, Job};
pub use description::{BackEnd, Description, Extension, Listing, Native, Needs, Portable, Program, Target};
pub use options::{FileType, FpContract, FramePointer, Options, Output, Pass, RelocationModel, RuleFile, Selector};
#[cfg(test)]
pub use output::{arrange, native_code, portable_code};
pub use output::{compile, finished_alone, object_bytes, thread_pool};
pub use passes::{prepare, report};
pub use processors::is_position_independent;
pub use registry::{Targets, dependants, is_in};
pub use requests::CC1;
#[cfg(test)]
pub use requests::{IR, Tables};
pub use setup::{compile_module, read_verified, with_compilation};
pub use validation::{DEFAULT_TIMEOUT, NO_SOLVER, Validation, Verdicts, default_cache, validate};
#[cfg(test)]
pub use {output::verify, passes::Form};
