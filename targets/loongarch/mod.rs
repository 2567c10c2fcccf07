//! LA64 with the F and D extensions, under the LP64D ABI.

mod abi;
mod decoder;
mod lowering;
mod machine;
mod target;

use crate::driver::Description;
use crate::rules::built_in;
use target::build;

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
    extension: (
        &["+lsx", "+lasx"],
        &[
            built_in!("targets/loongarch": "vectors.isa", "lanes.isa"),
            built_in!("rewrite-rules/loongarch": "vectors.rules", "lanes.rules", "contract.rules"),
        ],
    ),
    decoding: built_in!("targets/loongarch": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};
