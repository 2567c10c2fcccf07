//! The sizes and compile times of functions under several compilers.

mod figures;
mod listing;
mod page;

pub use figures::{Comparison, Figures, FunctionFigures, csv, text};
pub use listing::measure;
pub use page::page;
