//! The data model, and what the processor does natively.

use super::target::{Ptx, STACK_ALIGN};
use super::transfer::space;
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::rules::Features;
use crate::target::{Abi, Subtarget};

impl Abi for Ptx<'_> {
    fn data_model(&self) -> DataModel {
        let shortenable_spaces = 1 << space::SHARED | 1 << space::CONSTANT | 1 << space::LOCAL;
        let short_spaces = if self.has_short_pointers { shortenable_spaces } else { 0 };
        DataModel { shortenable_spaces, short_spaces, ..DataModel::new(64, false, 32) }
    }

    fn subtarget(&self, _: Features) -> Subtarget {
        Subtarget { has_fma: true, ..Subtarget::new(self.data_model(), Ty::I32, STACK_ALIGN) }
    }
}
