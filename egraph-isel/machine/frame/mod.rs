//! Stack frames.

mod prologue;
mod shared;
mod shrink_wrap;
mod unwind;

pub use prologue::build_frame;
pub use unwind::{detach_landings, entry_rows, rows};
