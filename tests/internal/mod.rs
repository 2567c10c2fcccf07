//! The tests that look inside the compiler. They are built into the library's test binary, so that its public API
//! can stay small.

mod encodings;
mod execute;
mod facts;
mod generate;
mod golden;
mod meanings;
mod prover;
mod random;
mod simulate;
#[path = "../support/mod.rs"]
mod support;
