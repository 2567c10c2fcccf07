//! Finds LLVM's programs.

use std::path::PathBuf;

const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 16..=22;
pub const INSTALL_CLANG: &str = "install clang 16 to 22, or name it in `EGRAPH_ISEL_CLANG`";

/// The newest of LLVM's programs of that name on the `PATH` whose IR can be read.
pub fn llvm_tool(name: &str) -> Option<PathBuf> {
    let numbered = LLVM_VERSIONS.rev().map(|version| format!("{name}-{version}"));
    numbered.chain([name.into()]).find_map(|name| which::which(name).ok())
}

pub fn find_clang() -> Option<PathBuf> {
    let named = std::env::var_os("EGRAPH_ISEL_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(|| llvm_tool("clang"))
}
