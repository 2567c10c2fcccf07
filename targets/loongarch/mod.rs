//! LA64 with the F and D extensions, under the LP64D ABI.

mod abi;
mod decoder;
mod lowering;
mod machine;
mod target;

use crate::driver::{Description, Extension, Needs};
use crate::rules::{VECTOR_RULES, built_in};
use target::build;

fn names_vectors(needs: &Needs) -> bool {
    needs.everything
        || needs.has_intrinsic("llvm.loongarch.lsx")
        || needs.has_intrinsic("llvm.loongarch.lasx")
        || needs.assembly_has("$vr")
        || needs.assembly_has("$xr")
        || needs.has_vectors && needs.assembly_has("")
}

fn has_lsx(needs: &Needs) -> bool {
    needs.switches_on("+lsx") || needs.switches_on("+lasx") || names_vectors(needs)
}

pub const DESCRIPTION: Description = Description {
    names: &["loongarch64"],
    instructions: built_in!("targets/loongarch":
        "registers.isa", "integer.isa", "memory.isa", "control.isa", "float.isa", "far.isa", "atomic.isa", "system.isa",
        "assembly.isa", "variants.isa",
    ),
    rules: built_in!("rewrite-rules/loongarch":
        "constants.rules", "arithmetic.rules", "bits.rules", "compare.rules", "memory.rules", "control.rules", "floats.rules",
        "unsupported.rules", "far.rules", "atomics.rules", "extension.rules", "fields.rules", "library.rules", "superseded.rules",
    ),
    extensions: &[
        // Even scalar code copies memory through these registers.
        Extension {
            is_wanted: has_lsx,
            files: &[
                built_in!("targets/loongarch": "vectors.isa", "lanes.isa"),
                built_in!("rewrite-rules/loongarch": "vectors.rules", "lanes.rules", "contract.rules"),
            ],
        },
        Extension {
            is_wanted: |needs| has_lsx(needs) && needs.has_vectors || names_vectors(needs),
            files: &[
                VECTOR_RULES,
                built_in!("targets/loongarch/lsx": "shapes.isa", "arithmetic.isa", "moves.isa"),
                built_in!("rewrite-rules/loongarch/lsx": "lengths.rules", "widths.rules"),
            ],
        },
        Extension {
            is_wanted: names_vectors,
            files: &[built_in!("targets/loongarch/lsx": "integers.isa", "floats.isa", "intrinsics.isa")],
        },
    ],
    decoding: built_in!("targets/loongarch": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};
