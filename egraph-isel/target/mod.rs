//! The traits and the data through which a target answers the passes.

mod abi;
mod bundler;
mod decoder;
mod format;
mod machine;
mod passes;
mod subtarget;
mod verifier;

pub use abi::{Abi, Arguments, ConstraintKind, Location, Part, Place};
pub use bundler::{Bundler, HardwareLoop, REACHES};
pub use decoder::{Builtin, Decoder, Formula, Origin, Packet, Referent, Runtime, Step, Undecoded};
pub use format::{Format, Relaxation};
pub use machine::{Conventions, FrameRecord, Halving, Machine, Outlining};
pub use passes::{MachinePass, Passes, ScalarPass};
pub use subtarget::{ByValue, Processor, Subtarget};
pub use verifier::{Unverified, VerifierPolicy};
