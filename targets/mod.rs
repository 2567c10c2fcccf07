//! The targets. Each has a folder here and one in `rewrite-rules/`.

mod bpf;
mod hexagon;
mod loongarch;
pub mod ptx;

use crate::driver::Description;

pub const ALL: &[Description] =
    &[loongarch::LA64, bpf::DESCRIPTION, hexagon::DESCRIPTION, ptx::NVPTX64, loongarch::LA32, ptx::NVPTX];
