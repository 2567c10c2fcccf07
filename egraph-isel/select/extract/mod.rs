//! Chooses instructions from a saturated e-graph.

mod candidates;
mod constants;
mod cost;
mod improve;
mod tile;
mod variants;

pub use candidates::{Candidates, Choices, Class, FORBIDDEN, Root};
pub use constants::localise_constants;
pub use cost::{UNIT, price};
pub use improve::Search;
pub use tile::{Strategy, extract, revise};
