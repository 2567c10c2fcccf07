//! The sections that `cuda-gdb` reads.

use std::fmt::Write;

use super::body::mark;
use super::declarations::name;
use super::operands::depot;
use crate::debug::Outline;
use crate::emit::{Anchor, Chunk, Lines, describe_outlines};
use crate::ir::{GlobalId, Layout, Module};
use crate::support::{Map, Result};

/// With optimisation clang asks only for lines, since `ptxas` cannot optimise code that has such sections.
pub fn is_wanted(module: &Module) -> bool {
    module.compile_units().any(|unit| module.metadata[unit].word("emissionKind") == "FullDebug")
}

pub fn write(module: &Module, layout: &Layout, lines: &mut Lines, outlines: &Map<GlobalId, Outline>) -> Result<String> {
    let mut text = String::new();
    for (section, chunks) in describe_outlines((module, layout), lines, outlines)? {
        let _ = writeln!(text, ".section {section} {{");
        for chunk in chunks {
            match chunk {
                Chunk::Bytes(bytes) => bytes.chunks(32).for_each(|run| {
                    let _ = writeln!(text, ".b8 {}", Vec::from_iter(run.iter().map(u8::to_string)).join(","));
                }),
                Chunk::Address { bytes, value } => {
                    let (symbol, offset) = match value.plus {
                        Some(Anchor::Global(id)) => (name(&module.globals[id]), value.offset),
                        Some(Anchor::Inst(id, number)) => (mark(id, number), 0),
                        Some(Anchor::Pool(id, _)) => (depot(id), 0),
                        // All units share one line table.
                        Some(Anchor::Library(section)) => {
                            (section.into(), if section == ".debug_line" { 0 } else { value.offset })
                        }
                        _ => unreachable!("an outline names nothing else"),
                    };
                    let offset = if offset == 0 { String::new() } else { format!("+{offset}") };
                    let _ = writeln!(text, ".b{} {symbol}{offset}", 8 * bytes);
                }
                Chunk::Zeros(_) => unreachable!("`gimli` writes its zeros out"),
            }
        }
        text += "}\n";
    }
    Ok(text)
}
