//! The targets. Each has a folder here and one in `rewrite-rules/`.

mod bpf;
mod hexagon;
mod loongarch;
pub mod ptx;

use crate::driver::Description;

pub const ALL: &[Description] = &[loongarch::DESCRIPTION, bpf::DESCRIPTION, hexagon::DESCRIPTION, ptx::DESCRIPTION];
