//! What the IR's constants and pure instructions mean, as terms.
//!
//! Where the IR leaves a choice, a concrete run permits every result, so that it raises no false alarm. A symbolic run
//! takes one of the permitted results, so that it proves nothing false.

mod floats;
mod instructions;
mod integers;
mod intrinsics;
mod semantics;
mod value;

pub use floats::routine;
pub use instructions::{compute, constant};
pub use integers::{compare, select};
pub use intrinsics::{pure_intrinsic, target_intrinsic};
pub use semantics::{Semantics, Stop};
pub use value::{Object, Scalar, Value};
