//! Passes from the scalar form to itself.

mod stores;
mod types;

pub use stores::{MERGE_STORES, StorePolicy, merge_stores};
pub use types::{LEGALISE_TYPES, legalise_types};
