//! Selection with its reasons.

mod report;
mod why_not;

pub use report::{ClassReport, NodeKind, NodeReport, OperandReport, Report, report};
pub use why_not::{Attempt, Fate};
