//! Claims in SMT-LIB, and the solver that reads them.

mod floats;
mod script;
mod terms;
pub mod z3;

pub use script::{Question, is_nonlinear, script};
pub(crate) use terms::smt;
pub use terms::{Item, extract, joined, sign_extend, sort, truth, zero_extend};
