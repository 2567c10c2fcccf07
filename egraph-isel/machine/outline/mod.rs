//! Replaces sequences that functions repeat by calls of one copy.
//!
//! It works on code that is laid out, but neither bundled nor relaxed. Each round finds the repeats, takes those that save
//! the most, and leaves their routines to the next round, which shares what those have in common.

mod choose;
mod liveness;
mod occurrence;
mod program;
mod read;
mod repeats;
mod replace;
mod write;

use super::prelude::*;
use crate::ir::GlobalId;
use crate::scalar::Symbol;
use crate::target::Outlining;
use program::Program;

const ROUNDS: usize = 3;

/// What the functions that share routines have in common.
pub struct Setting<'a> {
    pub machine: &'a dyn Machine,
    /// For the routines of several functions, and for those that follow their only user.
    pub shared: &'a Outlining,
    pub private: &'a Outlining,
    /// Whether no other section may refer to a symbol.
    pub is_confined: &'a dyn Fn(&Symbol) -> bool,
}

/// Returns the hosts of the shared routines, whose numbers follow `first_host`.
pub fn outline(functions: &mut [(GlobalId, Code)], setting: &Setting, first_host: usize) -> Vec<Code> {
    let mut program = Program::new(setting);
    functions.iter_mut().for_each(|(id, code)| read::add_function(&mut program, *id, code));
    for _ in 0..ROUNDS {
        let choices = choose::choose(&mut program);
        if choices.is_empty() {
            break;
        }
        replace::replace(&mut program, choices);
    }
    write::write(&program, functions, first_host)
}
