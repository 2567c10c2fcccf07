//! Turns a graph of blocks into one list of instructions.

mod fill;
mod order;
mod predicate;
mod relax;

pub use fill::fill_branch_bundles;
pub use order::{chain, lay_out};
pub use predicate::CONVERT_BRANCHES;
pub use relax::{relax, relax_outlined};
