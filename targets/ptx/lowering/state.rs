//! What translation remembers for PTX.

use super::inference::Spaces;
use super::neighbours::Neighbours;
use crate::targets::ptx::transfer::ParamLayout;
use crate::translate::prelude::*;

pub struct State {
    pub spaces: Spaces,
    pub neighbours: Neighbours,
    /// Pointers are read as addresses within their spaces.
    pub keeps_spaces: bool,
    /// What the entry block has read from the machine, by its assembly and its limit.
    pub readings: Map<(String, Option<u64>), Parts>,
    /// What is added to the space of the atomic access that is being translated, and the order of the update that is.
    pub way: u8,
    pub order: Option<Order>,
    /// The addresses of the parameters that are only read, each with its index and its layout.
    pub named_parameters: Map<Value, (usize, ParamLayout)>,
    /// The address of the variadic arguments.
    pub further_arguments: Option<Value>,
    /// By block: whether it heads a loop that the source forbids to unroll.
    pub is_rolled: Vec<bool>,
    /// The endings of the table's entries that the options demand, whatever the IR allows.
    pub division: Option<&'static str>,
    pub root: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Order {
    pub ordering: Ordering,
    pub scope: ir::SyncScope,
}
