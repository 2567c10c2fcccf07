//! Instruction selection: one e-graph for each function, saturated by the rules, from which machine instructions are
//! extracted and placed.

mod describe;
mod emit;
mod explain;
mod extract;
mod graph;
mod liveness;
mod place;
mod positions;
mod prelude;
mod selector;
mod target;
mod tuning;

pub use explain::{Attempt, ClassReport, Fate, NodeKind, NodeReport, OperandReport, Report, report};
pub use extract::Strategy;
pub use graph::RuleIndex;
pub use selector::saturate;
pub use target::SelectionTarget;
pub use tuning::Tuning;

#[cfg(test)]
#[path = "../../benches/optimum.rs"]
mod optimum;
