//! Control-flow analyses that every form of a function shares. Block 0 is the entry.

mod cfg;
mod dominators;
mod loops;

pub use cfg::{BlockId, Blocks, Cfg, ENTRY};
pub use dominators::Dominators;
pub use loops::{Loops, MOST_TRIPS, frequencies};
