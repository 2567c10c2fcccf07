//! The instructions that the target's own code makes or looks for.

use crate::rules::{InstId, Isa};

macro_rules! names {
    ($($field:ident $name:literal,)*) => {
        pub struct Names {
            $(pub $field: InstId,)*
            /// By instruction: for a branch, the comparison that it starts with, if any, and the outcome that it takes.
            pub tests: Vec<Option<(Option<InstId>, bool)>>,
            /// By instruction: for an access, the one that also steps its base.
            pub stepping: Vec<Option<InstId>>,
        }

        impl Names {
            pub fn new(isa: &Isa) -> Self {
                let test = |name: &str| {
                    let (sense, compare) = name.split_once('.').filter(|parts| matches!(parts.0, "if" | "unless"))?;
                    Some((isa.find(compare), sense == "if"))
                };
                let names = || isa.instructions.iter().map(|record| record.name.as_str());
                Self {
                    $($field: isa.built_in($name),)*
                    tests: names().map(test).collect(),
                    stepping: names().map(|name| isa.find(&format!("{name}.step"))).collect(),
                }
            }
        }
    };
}

names! {
    tfr "tfr", tfri "tfri", addi "addi", low "low", high "high",
    combine "combine", combine_ri "combine.ri", combine_ir "combine.ir", combine_ii "combine.ii", combine_long "combine.long",
    endloop "endloop0", nop "nop", jump "jump", jump_tfr "jump.tfr", jump_tfri "jump.tfri", std "std",
    allocframe "allocframe", allocframe_saving "allocframe.saving", deallocframe "deallocframe", dealloc_return "dealloc-return",
}
