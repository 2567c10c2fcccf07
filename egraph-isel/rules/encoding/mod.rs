//! Encodings as patterns of bits, and the checks of every encoding.

mod check;
mod decode;
mod form;
mod overlap;

pub use check::check;
pub use decode::WordTable;
pub use form::{Field, Form, Limit, deposit, gather};
