//! eBPF in both byte orders, from `-mcpu=v1` to `v4`.

mod abi;
mod bounds;
mod btf;
mod decoder;
mod immediates;
mod lowering;
mod machine;
mod passes;
mod probe;
mod relocation;
mod target;
mod verifier;

use crate::driver::Description;
use crate::rules::built_in;
use target::build;

pub const DESCRIPTION: Description = Description {
    names: &["bpfel", "bpfeb", "bpf"],
    instructions: built_in!("targets/bpf":
        "kernels.isa", "registers.isa", "arithmetic.isa", "memory.isa", "control.isa", "ordered.isa", "intrinsics.isa",
    ),
    rules: built_in!("rewrite-rules":
        "bpf/policy.rules", "bpf/allowed.rules", "bpf/arithmetic.rules", "bpf/control.rules", "bpf/memory.rules",
        "bpf/parameters.rules", "bpf/operations.rules", "bpf/traps.rules", "generic/products.rules",
    ),
    extensions: &[],
    decoding: built_in!("targets/bpf": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};
