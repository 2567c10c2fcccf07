//! The conventional half of the compiler: the passes that turn selected instructions into a finished function.

mod allocate;
mod bundle;
mod fold;
mod frame;
mod layout;
mod liveness;
mod outline;
pub mod prelude;
mod schedule;
mod speculate;
mod tidy;

pub use allocate::{Policy, allocate, leave_ssa};
pub use bundle::verify_bundles;
pub use fold::{Identity, fold_identical};
pub use frame::{build_frame, detach_landings};
pub use layout::{CONVERT_BRANCHES, chain, fill_branch_bundles, lay_out, relax, relax_outlined};
pub use outline::{Setting as OutlineSetting, outline};
pub use schedule::schedule;
pub use speculate::SPECULATE;
pub use tidy::{
    ABSORB_COPIES, DERIVE_VALUES, MERGE_HEADS, MERGE_TAILS, MOVE_COPIES, Motion, REMOVE_REDUNDANCY, move_copies,
    remove_redundancy,
};
