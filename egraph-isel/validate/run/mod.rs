//! Runs a function and its code side by side, from one call to the next, and compares all that a callee or the caller sees.
//!
//! A call is not entered: it yields any result, and leaves anything in the memory that it can reach.

mod access;
mod activation;
mod aliasing;
mod assembly;
mod context;
mod convention;
mod entry;
mod events;
mod input;
mod operations;
mod processor;
mod routines;
mod state;
mod transfers;

pub use assembly::has_written_bytes;
pub use context::{Context, Difference, Subject};
pub use entry::enter;
pub use events::{Progress, advance};
pub use input::Input;
pub use state::{Path, State};
