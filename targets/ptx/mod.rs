//! NVIDIA's PTX, with addresses of 64 or 32 bits.

mod abi;
mod denormals;
mod kernels;
mod listing;
mod lowering;
mod processors;
mod target;
mod transfer;
mod writer;

use crate::driver::{Description, Extension, Needs};
use crate::rules::built_in;
use target::build;

#[cfg(test)]
pub use processors::{Gpu, version_for};
#[cfg(test)]
pub use transfer::{Call, ParamLayout, Transfer};

/// Nearly every kernel has these, and needs no further table for them.
const COMMON_INTRINSICS: [&str; 5] = [
    "read.ptx.sreg.tid.",
    "read.ptx.sreg.ntid.",
    "read.ptx.sreg.ctaid.",
    "read.ptx.sreg.nctaid.",
    "barrier.cta.sync.aligned.all",
];

fn declares(needs: &Needs, is_member: impl Fn(&str) -> bool) -> bool {
    needs.everything || needs.intrinsics.iter().filter_map(|name| name.strip_prefix("llvm.nvvm.")).any(is_member)
}

fn declares_any(needs: &Needs, stems: &[&str]) -> bool {
    declares(needs, |name| stems.iter().any(|stem| name.starts_with(stem)))
}

pub const NVPTX64: Description = Description {
    names: &["nvptx64"],
    instructions: built_in!("targets/ptx":
        "processors.isa", "registers.isa", "pointers.isa", "integer.isa", "float.isa", "memory.isa", "packed.isa",
        "intrinsics.isa", "atomics.isa",
    ),
    rules: built_in!("rewrite-rules/ptx":
        "arithmetic.rules", "bits.rules", "extension.rules", "compare.rules", "floats.rules", "memory.rules", "parameters.rules",
        "classes.rules", "packed.rules", "older.rules", "superseded.rules",
    ),
    extensions: &[
        Extension {
            is_wanted: |needs| declares(needs, |name| !COMMON_INTRINSICS.iter().any(|stem| name.starts_with(stem))),
            files: &[built_in!("targets/ptx/nvvm": "numbers.isa", "threads.isa", "former.isa")],
        },
        Extension {
            is_wanted: |needs| declares_any(needs, &["cp.", "mbarrier.", "tensormap."]),
            files: &[built_in!("targets/ptx/nvvm": "copies.isa")],
        },
        Extension {
            is_wanted: |needs| declares_any(needs, &["wmma.", "mma.", "ldmatrix.", "stmatrix.", "wgmma.", "tcgen05."]),
            files: &[built_in!("targets/ptx/nvvm": "matrices.isa", "tensor-memory.isa")],
        },
        Extension {
            is_wanted: |needs| declares_any(needs, &["tex.", "tld4.", "txq.", "suld.", "sust.", "suq.", "istypep."]),
            files: &[built_in!("targets/ptx/nvvm": "textures.isa")],
        },
    ],
    decoding: built_in!("targets/ptx": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};

pub const NVPTX: Description = Description {
    names: &["nvptx"],
    instructions: built_in!("targets/ptx":
        "processors.isa", "registers-32.isa", "integer.isa", "float.isa", "memory.isa", "packed.isa", "intrinsics.isa",
        "atomics.isa",
    ),
    ..NVPTX64
};
