//! The targets. Each has a folder here and one in `rewrite-rules/`.

mod bpf;
mod hexagon;
mod loongarch;
mod ptx;

use crate::target::Description;

pub const ALL: &[Description] = &[loongarch::DESCRIPTION, bpf::DESCRIPTION, hexagon::DESCRIPTION, ptx::DESCRIPTION];
