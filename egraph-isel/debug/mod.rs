//! Finds, for each instruction of finished code, its place in the source and where each variable's value is.
//!
//! Nothing follows variables through the passes. Instructions keep their offset in the IR, which says what value each
//! variable has there, and a tag, which says what values they read and write. The finished code shows where those stay.

mod bindings;
mod expression;
mod flow;
mod formula;
mod holders;
mod locations;
mod numbering;
mod outline;
mod scopes;
mod tags;

pub use bindings::type_bits;
pub use expression::Expression;
pub use formula::{Arithmetic, Formula, Location, Place};
pub use locations::{Description, Span, Whereabouts, describe};
pub use outline::{Outline, describe_outline};
pub use scopes::{Point, Scope, enclosing};
pub use tags::tag_instructions;
