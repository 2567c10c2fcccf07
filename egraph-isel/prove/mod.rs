//! Decides whether rules are true: by their examples, by testing them on chosen inputs, and by proving them with Z3.

mod cases;
mod claim;
mod examples;
mod findings;
mod floats;
mod prelude;
mod probe;
mod rules;
mod sample;
mod script;
mod solver;
mod terms;

pub use claim::Claim;
#[cfg(test)]
pub use claim::{Obligation, inline};
pub use findings::{Finding, Outcome};
pub use probe::Probe;
pub use rules::{evaluate_rules, prove_rules, test_rules};
pub use sample::interesting;
#[cfg(test)]
pub use sample::{Tested, test};
pub use solver::Prover;
#[cfg(test)]
pub use solver::Verdict;
pub(crate) use terms::smt;
pub use terms::{Item, extract, sign_extend, sort, truth, zero_extend};
