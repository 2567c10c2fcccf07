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
use program::Program;
pub use program::Setting;

const ROUNDS: usize = 3;

/// Returns the hosts of the shared routines, whose numbers follow `first_host`.
pub fn outline(functions: &mut [(GlobalId, Code)], setting: &Setting, first_host: usize) -> Vec<Code> {
    let mut program = Program::new(setting);
    program.items.reserve_exact(functions.iter().map(|(_, code)| code.insts.len() + 1).sum());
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
