//! What the input may ask for, and whether that is honoured, harmless or refused.
//!
//! The tables are text: `ir.txt` and `cc1.txt` here, and a `requests.txt` for each target, which comes first. A line
//! `[kind]` starts a table, and one of `honoured`, `harmless: REASON`, `warned: HELP` and `refused: HELP` starts a group
//! of indented names. A name may be `name=value`, or end in `*`; the most specific one decides.

mod module;
mod tables;

pub use module::judge_module;
#[cfg(test)]
pub use tables::IR;
pub use tables::{CC1, Tables};
