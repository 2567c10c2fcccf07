//! S-expressions, and the templates that are expanded in them.

mod sexp;
mod template;

pub use sexp::{Form, Sexp, parse};
pub use template::{Instance, Templates};
