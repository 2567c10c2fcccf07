//! The rule author's tools: checking, measuring, explaining and suggesting rules, and comparing selectors.

pub mod compare;
mod completeness;
pub mod coverage;
mod explain;
mod suggest;

pub use compare::{Comparison, Figures, FunctionFigures};
pub use completeness::completeness;
pub use explain::{dot, explain, explanation_page};
pub use suggest::{Corpus, Suggestion, Suggestions};
