//! Decides whether a rule is true: by testing it on chosen inputs, and by proving it with Z3.

mod cases;
mod claim;
mod floats;
mod prove;
mod sample;
mod smt;

pub use claim::{Claim, Counterexample};
#[cfg(test)]
pub use claim::{Obligation, inline};
pub use prove::{Prover, Verdict};
pub use sample::interesting;
pub use sample::{Tested, exhaust, test};
