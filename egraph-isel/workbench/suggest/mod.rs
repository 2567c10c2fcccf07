//! Finds the rules that a target lacks: costly fragments of real code that have a cheaper, proven equivalent.

mod census;
mod fragments;
mod rivals;
mod samples;
mod savings;
mod search;
mod wording;

pub use savings::{Corpus, Suggestion, Suggestions};
