//! Translation validation: decides for each function whether its machine code does what its IR says.

mod function;
mod link;
mod run;
mod search;
mod solver;
mod source;
mod testing;
mod verdict;

pub use function::{Limits, validate_function};
pub use link::{Platform, Program};
pub use solver::identity as solver_identity;
pub use verdict::{Status, Verdict};
