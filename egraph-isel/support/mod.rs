//! What every other folder uses, and that knows nothing of compilers' input or output.

mod bits;
mod collections;
mod diagnostics;
mod graph;
mod limits;
pub mod text;
mod tools;

pub use bits::BitSet;
pub(crate) use collections::index_type;
pub use collections::{Map, Set, UnionFind, index_of};
pub use diagnostics::{Error, Fault, Result, SourceLine, Warning, guarded, line_of, unsupported, warnings};
pub use graph::{BlockId, Blocks, Cfg, Dominators, ENTRY, Loops, MOST_TRIPS, frequencies};
pub use limits::{MAX_FILE_BYTES, MAX_FRAME_BYTES, MAX_NESTING, MAX_OBJECT_BYTES, MAX_PARTS, MAX_WIDTH};
pub use text::{decode, encode, encode_name, from_os, to_os};
pub use tools::{INSTALL_CLANG, find_clang, llvm_tool};
