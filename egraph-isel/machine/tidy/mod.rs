//! Removes and shares instructions after allocation.

mod derive;
mod merge;
mod motion;
mod redundancy;
mod rename;

pub use derive::DERIVE_VALUES;
pub use merge::{MERGE_HEADS, MERGE_TAILS};
pub use motion::{MOVE_COPIES, Motion, move_copies};
pub use redundancy::{REMOVE_REDUNDANCY, remove_redundancy};
pub use rename::ABSORB_COPIES;
