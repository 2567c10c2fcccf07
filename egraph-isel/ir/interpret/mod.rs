//! Runs IR directly. It is the tests' oracle, and so shares no arithmetic with the compiler.

mod arithmetic;
mod datum;
mod interpreter;
mod memory;

pub use datum::Stop;
#[cfg(test)]
pub use interpreter::Interpreter;
pub use memory::Memory;
