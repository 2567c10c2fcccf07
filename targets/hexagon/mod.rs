//! Hexagon v60 to v81, scalar, under the ABI of Linux with musl.

mod abi;
mod branches;
mod decoder;
mod loops;
mod lowering;
mod machine;
mod names;
mod packet;
mod target;

use crate::driver::{Description, Extension};
use crate::rules::built_in;
use target::build;

pub const DESCRIPTION: Description = Description {
    names: &["hexagon"],
    instructions: built_in!("targets/hexagon":
        "registers.isa", "arithmetic.isa", "bits.isa", "pairs.isa", "predicates.isa", "float.isa", "memory.isa",
        "control.isa", "guarded.isa", "halves.isa", "lanes.isa", "circular.isa", "threads.isa", "pseudos.isa", "intrinsics.isa", "variants.isa",
    ),
    rules: built_in!("rewrite-rules/hexagon":
        "arithmetic.rules", "bits.rules", "extension.rules", "pairs.rules", "compare.rules", "memory.rules",
        "control.rules", "floats.rules", "lanes.rules", "parameters.rules", "words.rules", "library.rules", "superseded.rules",
    ),
    extensions: &[Extension {
        is_wanted: |needs| needs.everything || needs.has_intrinsic("llvm.hexagon."),
        files: &[built_in!("targets/hexagon/dsp":
            "parts.isa", "compounds.isa", "arithmetic.isa", "lanes.isa", "products.isa", "floats.isa", "system.isa", "intrinsics.isa",
        )],
    }],
    decoding: built_in!("targets/hexagon": "decoding.isa", "foreign.isa"),
    requests: include_str!("requests.txt"),
    build,
};
