//! DWARF: types, scopes, variables, lines and frames.

mod attributes;
mod bytes;
mod entries;
mod frames;
mod functions;
mod lines;
mod locations;
mod units;

pub use frames::describe_frames;
pub use lines::{Lines, Place};
pub use units::describe_source;
