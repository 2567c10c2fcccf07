//! What assembly text calls globals and blocks.

use crate::ir::{Global, GlobalId, Linkage};
use crate::support::BlockId;

pub fn symbol_name(global: &Global) -> String {
    let name = global.name.trim_start_matches('\u{1}');
    match global.linkage {
        // The underscore keeps these apart from the labels of blocks and tables.
        Linkage::Private => format!(".L{}{name}", if name.starts_with('.') { "" } else { "_" }),
        _ => name.into(),
    }
}

/// Quotes a name unless it is a plain word. Assemblers decode no numeric escapes in a name.
pub fn identifier(name: &str) -> String {
    let has_plain_signs = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit()) && name != "." && has_plain_signs;
    if is_plain {
        name.into()
    } else {
        format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, "_"))
    }
}

/// In the output, which holds all functions.
pub fn block_name(function: GlobalId, block: BlockId) -> String {
    format!(".LBB{}_{}", function.0, block.0)
}
