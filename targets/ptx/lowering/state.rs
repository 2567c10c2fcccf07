//! What translation remembers for PTX.

use super::inference::Spaces;
use crate::translate::prelude::*;

pub struct State {
    pub spaces: Spaces,
    /// Pointers are read as addresses within their spaces.
    pub keeps_spaces: bool,
    /// What the entry block has read from the machine, by its assembly and its limit.
    pub readings: Map<(String, Option<u64>), Parts>,
    /// By block: whether it heads a loop that the source forbids to unroll.
    pub is_rolled: Vec<bool>,
    /// The endings of the table's entries that the options demand, whatever the IR allows.
    pub division: Option<&'static str>,
    pub root: Option<&'static str>,
}
