//! Passes from the scalar form to itself.

mod stores;

pub use stores::{MERGE_STORES, StorePolicy, merge_stores};
