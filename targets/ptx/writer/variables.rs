//! Variables. Each must be declared before an initialiser takes its address.

use super::declarations::{linkage, name};
use crate::emit::{Address, Anchor, Chunk, Initialiser};
use crate::ir::{Global, GlobalId, GlobalKind, Layout, Module};
use crate::support::{Fault, Result};
use crate::targets::ptx::processors::Demands;

/// Text takes some four times the room of the data.
const LARGEST_INITIALISER: u64 = 1 << 28;

struct Variable {
    declaration: String,
    initialiser: String,
    needs: Vec<GlobalId>,
}

/// Marks in `mentioned` what the initialisers refer to.
pub fn write(module: &Module, layout: &Layout, mentioned: &mut [bool], demands: &mut Demands) -> Result<String> {
    let mut variables = Vec::from_iter(module.globals.iter().map(|_| None));
    for (id, global) in module.globals.iter().enumerate() {
        variables[id] = read(module, layout, global, demands).map_err(|fault| fault.or_at(global.offset))?;
        let needs = variables[id].iter().flat_map(|variable: &Variable| &variable.needs);
        needs.for_each(|need| mentioned[need.index()] = true);
    }
    let wanted =
        module.source_order().into_iter().filter(|&id| mentioned[id.index()] || module.globals[id].is_defined());
    let mut pending: Vec<(GlobalId, bool)> = wanted.rev().map(|id| (id, false)).collect();
    let (mut text, mut is_open, mut is_declared) =
        (String::new(), vec![false; variables.len()], vec![false; variables.len()]);
    while let Some((id, needs_are_met)) = pending.pop() {
        let Some(Variable { declaration, initialiser, needs }) = &variables[id] else { continue };
        let global = &module.globals[id];
        // What lies on a cycle is announced first, which only a symbol that is visible can be.
        if needs_are_met {
            let linkage = if is_declared[id] && global.is_local() { ".visible " } else { linkage(global) };
            text += &format!("{linkage}{declaration}{initialiser};\n");
            is_declared[id] = true;
        } else if !std::mem::replace(&mut is_open[id], true) {
            pending.push((id, true));
            pending.extend(needs.iter().map(|&need| (need, false)));
        } else if !std::mem::replace(&mut is_declared[id], true) {
            text += &format!(".extern {declaration};\n");
        }
    }
    Ok(text)
}

fn read(module: &Module, layout: &Layout, global: &Global, demands: &mut Demands) -> Result<Option<Variable>> {
    let refuse = |what: &str| Err(Fault::nowhere(format!("{what} is not supported")));
    let contents = match global.kind {
        GlobalKind::Variable { initialiser, .. } if !global.name.starts_with("llvm.") => initialiser,
        _ => return Ok(None),
    };
    let space = match global.address_space {
        _ if global.thread_local.is_some() || global.emulates_thread_local => return refuse("a thread-local variable"),
        0 | 1 => "global",
        3 => "shared",
        4 => "const",
        other => return refuse(&format!("a variable in the address space {other}")),
    };
    let size = layout.size(global.value_type);
    let mut builder = Initialiser { module, unit: None, layout, chunks: Vec::new() };
    if let (Some(id), true) = (contents, global.is_defined()) {
        builder.constant(id, size)?;
    }
    let mut chunks = builder.chunks;
    chunks.pop_if(|last| matches!(last, Chunk::Zeros(_)));
    if space == "shared" && !chunks.is_empty() {
        return refuse("an initialiser in shared memory");
    }
    if chunks.iter().map(Chunk::size).sum::<u64>() > LARGEST_INITIALISER {
        return Err(Fault::nowhere("this initialiser is larger than the limit of 256 MiB"));
    }
    let word = layout.model.pointer_bits as usize / 8;
    let (mut bytes, mut addresses, mut needs) = (Vec::new(), Vec::new(), Vec::new());
    for chunk in chunks {
        match chunk {
            Chunk::Bytes(run) => bytes.extend(run),
            Chunk::Address {
                bytes: width,
                value: Address { plus: Some(Anchor::Global(id)), minus: None, offset, is_cast, .. },
            } if usize::from(width) == word => {
                let target = &module.globals[id];
                let is_generic =
                    matches!(target.kind, GlobalKind::Variable { .. }) && (is_cast || target.address_space == 0);
                let base = if is_generic { format!("generic({})", name(target)) } else { name(target) };
                addresses.push((bytes.len(), if offset == 0 { base } else { format!("{base}+{offset}") }));
                needs.push(id);
                bytes.resize(bytes.len() + word, 0);
            }
            Chunk::Address { .. } => return refuse("an initialiser that computes with an address"),
            Chunk::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
        }
    }
    let align = global.align.unwrap_or(layout.align(global.value_type));
    let in_words = !addresses.is_empty()
        && (size | align).is_multiple_of(word as u64)
        && addresses.iter().all(|address| address.0 % word == 0);
    let step = if in_words { word } else { 1 };
    let mut elements: Vec<String> = bytes.chunks(step).map(|bytes| layout.model.number_in(bytes).to_string()).collect();
    for (start, address) in addresses {
        if in_words {
            elements[start / word] = address;
        } else {
            demands.add(&["ptx71"], "an address in a packed initialiser")?;
            (0..word).for_each(|byte| elements[start + byte] = format!("{:#X}({address})", 0xffu64 << (8 * byte)));
        }
    }
    let count = if size == 0 && !global.is_defined() { String::new() } else { (size.max(1) / step as u64).to_string() };
    let declaration = format!(".{space} .align {align} .u{} {}[{count}]", 8 * step, name(global));
    let initialiser = if elements.is_empty() { String::new() } else { format!(" = {{{}}}", elements.join(", ")) };
    Ok(Some(Variable { declaration, initialiser, needs }))
}
