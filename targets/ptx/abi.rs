//! The data model, and what the processor does natively.

use super::target::{Ptx, STACK_ALIGN};
use super::transfer::space;
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::rules::Features;
use crate::target::{Abi, Subtarget};

impl Abi for Ptx<'_> {
    fn data_model(&self) -> DataModel {
        let optional = 1 << space::SHARED | 1 << space::CONSTANT | 1 << space::LOCAL | 1 << space::IR_CLUSTER;
        let model = DataModel::new(self.isa.pointer().bits(), false, 32);
        let short_spaces = 1 << space::IR_TENSOR | if self.has_short_pointers { optional } else { 0 };
        match model.pointer_bits {
            64 => DataModel { shortenable_spaces: optional | short_spaces, short_spaces, ..model },
            _ => model,
        }
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        let has_jump_tables = self.isa.has(features, "sm_30") && self.isa.has(features, "ptx60");
        Subtarget { has_fma: true, has_jump_tables, ..Subtarget::new(self.data_model(), Ty::I32, STACK_ALIGN) }
    }
}
