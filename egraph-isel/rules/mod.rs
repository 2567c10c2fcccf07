//! The language of rule and instruction files: reading them, checking their types, and evaluating their expressions.

mod declare;
mod derive;
mod encoding;
mod example;
mod expr;
mod features;
mod file;
mod instruction;
mod isa;
mod load;
mod operand;
mod policy;
mod prelude;
mod record;
mod registers;
mod rule;
mod syntax;
mod term;
mod vectors;

pub use encoding::{Field, Form, Limit, WordTable, deposit, gather};
pub use example::{Example, Expectation, Unsupported};
pub use expr::{Environment, Expr, InstId, Kind, Query};
pub use features::Features;
pub(crate) use file::built_in;
pub use file::{File, GENERIC_RULES, VECTOR_RULES};
pub use instruction::{Instruction, MAX_IMMEDIATES, MAX_REGISTER_INPUTS};
pub use isa::{Intrinsic, Isa, Permutation};
pub use load::{Absent, RuleSet};
pub use operand::{OperandInfo, Piece, Range, Role, Spelling};
pub use registers::{BankId, ClassId, Register};
pub use rule::{Arrow, Lanes, MAX_PATTERN_NODES, Purpose, Rule};
pub use syntax::Printer;
pub use syntax::format;
pub use term::{MAX_VARIABLES, Sort, Variable};
