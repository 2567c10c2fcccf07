//! LA64 and LA32, with or without the F and D extensions.

mod abi;
mod decoder;
mod frames;
mod lowering;
mod machine;
mod outlining;
mod processors;
mod target;

use crate::driver::{Description, Extension, Needs};
use crate::rules::{File, VECTOR_RULES, built_in};
use processors::Floats;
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

fn has_soft_floats(needs: &Needs, is_32_bit: bool) -> bool {
    needs.everything || Floats::widest(&needs.processors, is_32_bit).passed < 64
}

fn has_only_singles(needs: &Needs, is_32_bit: bool) -> bool {
    Floats::widest(&needs.processors, is_32_bit).computed == 32
}

fn may_be_la664(needs: &Needs) -> bool {
    let is_named = needs.processors.iter().any(|own| ["la664", "la64v1.1"].contains(&own.cpu));
    needs.everything || is_named || needs.switches_on("+lam")
}

const SOFT_FLOATS: &[&[File]] =
    &[built_in!("targets/loongarch": "soft.isa"), built_in!("rewrite-rules/loongarch": "soft.rules")];
const SINGLES: &[&[File]] = &[built_in!("targets/loongarch": "single.isa")];

pub const LA64: Description = Description {
    names: &["loongarch64"],
    instructions: built_in!("targets/loongarch":
        "registers.isa", "word.isa", "integer.isa", "memory.isa", "control.isa", "float.isa", "far.isa", "atomic.isa", "system.isa",
        "assembly.isa", "state.isa", "variants.isa", "tables.isa",
    ),
    rules: built_in!("rewrite-rules/loongarch":
        "constants.rules", "arithmetic.rules", "bits.rules", "compare.rules", "memory.rules", "control.rules", "floats.rules",
        "unsupported.rules", "far.rules", "tables.rules", "atomics.rules", "extension.rules", "fields.rules", "library.rules", "superseded.rules",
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
        Extension {
            is_wanted: may_be_la664,
            files: &[built_in!("targets/loongarch": "la664.isa"), built_in!("rewrite-rules/loongarch": "la664.rules")],
        },
        Extension { is_wanted: |needs| has_soft_floats(needs, false), files: SOFT_FLOATS },
        Extension { is_wanted: |needs| has_only_singles(needs, false), files: SINGLES },
    ],
    decoding: built_in!("targets/loongarch": "decoding.isa"),
    requests: include_str!("requests.txt"),
    build,
};

pub const LA32: Description = Description {
    names: &["loongarch32"],
    instructions: built_in!("targets/loongarch":
        "la32/registers.isa", "la32/integer.isa", "la32/memory.isa", "float.isa", "system.isa", "state.isa",
    ),
    rules: built_in!("rewrite-rules":
        "loongarch/la32/words.rules", "loongarch/la32/control.rules", "loongarch/la32/memory.rules", "loongarch/la32/longs.rules",
        "loongarch/floats.rules", "loongarch/library.rules", "generic/products.rules",
    ),
    extensions: &[
        Extension { is_wanted: |needs| has_soft_floats(needs, true), files: SOFT_FLOATS },
        Extension { is_wanted: |needs| has_only_singles(needs, true), files: SINGLES },
    ],
    decoding: built_in!("targets/loongarch": "la32/decoding.isa"),
    ..LA64
};
