//! S-expressions, and the templates that are expanded in them.

mod format;
mod print;
mod sexp;
mod template;

pub use format::format;
pub use print::Printer;
pub use sexp::{Form, Sexp, parse};
pub use template::{Instance, Templates};
