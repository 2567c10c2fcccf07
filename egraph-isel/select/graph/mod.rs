//! The e-graph: its nodes and facts, and the matching and saturation that fill it.

mod facts;
mod index;
mod matcher;
mod memory;
mod neighbours;
mod node;
mod parameters;
mod saturate;
mod seed;
mod trace;

pub use facts::EGraph;
pub use index::{RuleIndex, no_registers_for};
pub use matcher::{Bound, immediates_fit};
pub use node::{Head, Node};
pub use parameters::variant_node;
pub use saturate::Saturator;
pub use seed::{Graph, saturated};
pub use trace::{DEEPEST_REFINEMENT, Effort, History, Match, Trace};
