//! Passes from the scalar form to itself.

mod extension;
mod narrowing;
mod stores;

pub use extension::EXTEND_NARROW_VALUES;
pub use narrowing::NARROW_PARAMETERS;
pub use stores::{MERGE_STORES, StorePolicy, merge_stores};
