//! eBPF in both byte orders, from `-mcpu=v1` to `v4`.

mod abi;
mod bounds;
mod btf;
mod decoder;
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
    instructions: built_in!("targets/bpf": "registers.isa", "arithmetic.isa", "memory.isa", "control.isa", "intrinsics.isa"),
    rules: built_in!("rewrite-rules/bpf": "policy.rules", "allowed.rules", "arithmetic.rules", "control.rules", "memory.rules", "parameters.rules", "operations.rules"),
    extensions: &[],
    decoding: built_in!("targets/bpf": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};
