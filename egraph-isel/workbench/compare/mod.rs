//! The sizes and compile times of functions under several compilers.

mod figures;
mod listing;
mod page;

pub use figures::{Comparison, Figures, FunctionFigures, SUBJECT, csv, text};
pub use listing::{OUTLINED, listings, measure};
pub use page::page;
