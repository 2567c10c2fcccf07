//! The targets. Each has a folder here and one in `rewrite-rules/`.

mod loongarch;

use crate::target::Description;

pub const ALL: &[Description] = &[loongarch::DESCRIPTION];
