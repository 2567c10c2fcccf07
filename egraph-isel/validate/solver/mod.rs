//! Asks Z3 whether a condition can hold on a path, and for inputs under which it does.

mod model;
mod refine;
mod script;
mod session;

pub use refine::{Answer, Solver};
pub use session::identity;
