//! NVIDIA's PTX for `sm_70` to `sm_90`, with 64-bit addresses.

mod abi;
mod denormals;
mod kernels;
mod listing;
mod lowering;
mod processors;
mod target;
mod transfer;
mod writer;

use crate::driver::Description;
use crate::rules::built_in;
use target::build;

#[cfg(test)]
pub use transfer::{Call, ParamLayout, Transfer};

pub const DESCRIPTION: Description = Description {
    names: &["nvptx64"],
    instructions: built_in!("targets/ptx": "registers.isa", "integer.isa", "float.isa", "memory.isa", "intrinsics.isa"),
    rules: built_in!("rewrite-rules/ptx":
        "arithmetic.rules", "bits.rules", "extension.rules", "compare.rules", "floats.rules", "memory.rules", "parameters.rules",
        "classes.rules", "superseded.rules",
    ),
    extensions: &[],
    decoding: built_in!("targets/ptx": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};
