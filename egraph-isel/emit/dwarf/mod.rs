//! DWARF: types, scopes, variables, lines and frames.

mod attributes;
mod bytes;
mod entries;
mod frames;
mod functions;
mod lines;
mod locations;
mod portable;
mod sections;
mod split;
mod units;

pub use frames::describe_frames;
pub use lines::{Lines, Place};
pub use portable::describe_outlines;
pub use sections::describe_source;
