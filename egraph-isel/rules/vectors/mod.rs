//! What follows for vectors from rules and meanings.

mod lengths;
mod permutations;

pub use lengths::at_each_length;
