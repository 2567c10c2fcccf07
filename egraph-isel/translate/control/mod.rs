//! Terminators.

mod branches;
mod edges;
mod exceptions;
mod likelihood;
mod switch;
mod terminators;

pub use branches::{branch_on_bit, logical_operands, split_condition};
pub use edges::make_edge;
pub use exceptions::{handler_number, type_number};
pub use likelihood::estimate;
pub use switch::table_entry;
pub use terminators::lower_terminator;
