//! The forms that describe a target.

mod forms;
mod intrinsics;

pub use forms::declare;
