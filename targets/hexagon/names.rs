//! The instructions that the target's own code makes or looks for.

use crate::rules::{InstId, Isa};

macro_rules! names {
    ($($field:ident $name:literal,)*) => {
        pub struct Names {
            $(pub $field: InstId,)*
        }

        impl Names {
            pub fn new(isa: &Isa) -> Self {
                Self { $($field: isa.built_in($name),)* }
            }
        }
    };
}

names! {
    tfr "tfr", tfri "tfri", addi "addi",
    combine "combine", combine_ri "combine.ri", combine_ir "combine.ir", combine_ii "combine.ii", combine_long "combine.long",
    endloop "endloop0", nop "nop", jump "jump", jump_if "if.p", jump_unless "unless.p",
    jump_tfr "jump.tfr", jump_tfri "jump.tfri", std "std",
    allocframe "allocframe", allocframe_saving "allocframe.saving", deallocframe "deallocframe", dealloc_return "dealloc-return",
}
