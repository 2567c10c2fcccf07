//! `--verify`: compares finished code with the selected code, without a solver and without the logic of any pass.
//!
//! Both are run side by side, a block at a time, from unknown contents. Each effect and each branch gives equations,
//! which are carried backwards until both sides are one term. What passes leave behind only guides the search.

mod equations;
mod frame;
mod function;
mod loops;
mod machine;
mod packets;
mod pairing;
mod selected;
mod shapes;
mod state;
mod values;

pub use function::Verifier;
