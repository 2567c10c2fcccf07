//! Decides whether rules are true: by their examples, by testing them on chosen inputs, and by proving them with Z3.

mod build;
mod cases;
mod claim;
mod examples;
mod findings;
mod integers;
mod lanes;
mod prelude;
mod probe;
mod rules;
mod sample;
mod sides;
mod smt;
mod solver;
mod wide;

pub use claim::Claim;
#[cfg(test)]
pub use claim::Obligation;
pub use findings::{Finding, Outcome};
#[cfg(test)]
pub use integers::misreads;
pub use probe::Probe;
pub use rules::{evaluate_rules, prove_rules, test_rules};
pub use sample::interesting;
#[cfg(test)]
pub use sample::{Tested, test};
#[cfg(test)]
pub use sides::inline;
pub(crate) use smt::smt;
pub use smt::{Item, extract, sign_extend, sort, truth, zero_extend};
pub use solver::Prover;
#[cfg(test)]
pub use solver::Verdict;
