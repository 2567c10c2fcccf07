//! Hexagon v5 to v81 with HVX, under the ABI of Linux with musl.

mod abi;
mod branches;
mod decoder;
mod loops;
mod lowering;
mod machine;
mod names;
mod outlining;
mod packet;
mod partial;
mod processors;
mod pseudos;
mod target;

use crate::driver::{Description, Extension};
use crate::rules::{VECTOR_RULES, built_in};
use processors::vector_length;
use target::build;

pub const DESCRIPTION: Description = Description {
    names: &["hexagon"],
    instructions: built_in!("targets/hexagon":
        "registers.isa", "arithmetic.isa", "bits.isa", "pairs.isa", "predicates.isa", "float.isa", "memory.isa",
        "control.isa", "guarded.isa", "halves.isa", "lanes.isa", "circular.isa", "threads.isa", "far.isa", "state.isa", "pseudos.isa", "intrinsics.isa", "variants.isa",
    ),
    rules: built_in!("rewrite-rules/hexagon":
        "arithmetic.rules", "bits.rules", "extension.rules", "pairs.rules", "compare.rules", "memory.rules",
        "control.rules", "far.rules", "tables.rules", "floats.rules", "lanes.rules", "parameters.rules", "words.rules", "library.rules", "superseded.rules",
    ),
    extensions: &[
        Extension {
            is_wanted: |needs| {
                needs.everything
                    || needs.has_vectors
                    || needs.has_intrinsic("llvm.hexagon.")
                    || vector_length(needs).is_some()
            },
            files: &[
                VECTOR_RULES,
                built_in!("targets/hexagon/dsp":
                    "parts.isa", "packed.isa", "flags.isa", "compounds.isa", "arithmetic.isa", "lanes.isa", "products.isa", "floats.isa",
                    "system.isa", "intrinsics.isa",
                ),
                built_in!("rewrite-rules/hexagon/packed": "lengths.rules", "arithmetic.rules", "flags.rules"),
            ],
        },
        Extension {
            is_wanted: |needs| vector_length(needs) == Some(64),
            files: &[built_in!("targets/hexagon/hvx": "length-64.isa")],
        },
        Extension {
            is_wanted: |needs| vector_length(needs) == Some(128),
            files: &[built_in!("targets/hexagon/hvx": "length-128.isa")],
        },
        Extension {
            is_wanted: |needs| vector_length(needs).is_some(),
            files: &[
                built_in!("targets/hexagon/hvx":
                    "registers.isa", "arithmetic.isa", "flags.isa", "moves.isa", "memory.isa", "pairs.isa", "narrowing.isa",
                    "products.isa", "tables.isa", "floats.isa", "intrinsics.isa",
                ),
                built_in!("rewrite-rules/hexagon/hvx": "lengths.rules", "arithmetic.rules", "widths.rules", "flags.rules", "memory.rules"),
            ],
        },
    ],
    decoding: built_in!("targets/hexagon": "decoding.isa", "foreign.isa"),
    requests: include_str!("requests.txt"),
    build,
};
