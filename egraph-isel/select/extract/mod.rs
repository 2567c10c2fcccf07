//! Chooses instructions from a saturated e-graph.

mod candidates;
mod cost;
mod improve;
mod tile;

pub use candidates::{Candidates, Choices, Class, Root};
pub use cost::{UNIT, price};
pub use improve::Search;
pub use tile::{Strategy, extract};
