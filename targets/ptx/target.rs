//! The processors, their features and their conventions.

use super::lowering::lowering;
use super::processors::features_of;
use crate::driver::{BackEnd, Options, Target};
use crate::rules::{Features, Isa};
use crate::support::Result;
use crate::target::Processor;
use crate::translate::{Context, Lowering};

pub const STACK_ALIGN: u64 = 16;

pub struct Ptx<'i> {
    pub isa: &'i Isa,
    pub has_short_pointers: bool,
    /// llc's numbers for how `float`s are divided, from 0 for the roughest, and whether their roots are exact.
    pub division: Option<u32>,
    pub exact_root: Option<bool>,
}

pub fn build<'i>(isa: &'i Isa, _triple: &str, options: &Options, _: &[Processor]) -> Box<dyn Target + 'i> {
    let setting = |name: &str| options.target_settings.get(name).copied();
    let exact_root = setting("nvptx-prec-sqrtf32").map(|number| number != 0);
    let (has_short_pointers, division) = (setting("nvptx-short-ptr") == Some(1), setting("nvptx-prec-divf32"));
    Box::new(Ptx { isa, has_short_pointers, division, exact_root })
}

impl Target for Ptx<'_> {
    fn features(&self, processor: &Processor) -> Result<Features> {
        processor.expect_no_abi()?;
        features_of(self.isa, processor)
    }

    fn lowering(&self, cx: &Context) -> Result<Lowering> {
        lowering(cx, self.division, self.exact_root)
    }

    fn back_end(&self) -> BackEnd<'_> {
        BackEnd::Portable(self)
    }
}
