//! The sections that describe the source of an ELF object, or of its assembly text.

use gimli::SectionId::{self, *};
use gimli::constants::DW_OP_call_frame_cfa;
use gimli::write::{Dwarf, Expression, Sections};

use super::bytes::{Bytes, encoding, unwritable};
use super::entries::{Entries, Shared, Style};
use super::functions::Function;
use super::lines::add_directives;
use super::locations::mend_thread_offsets;
use super::split::{make_skeleton, split};
use super::units::{Built, build_units};
use crate::debug;
use crate::emit::prelude::*;
use crate::target::Machine;

/// `split_file` is the name by which a debugger finds what is split off.
pub fn describe_source(
    unit: &mut Unit,
    machine: &dyn Machine,
    version: Option<u16>,
    split_file: Option<&str>,
    as_text: bool,
) -> Result<()> {
    let (module, conventions) = (unit.module, machine.conventions());
    if module.compile_units().next().is_none() {
        return Ok(());
    }
    let stated = module.flag("Dwarf Version").and_then(|version| module.number(version));
    let encoding = match version.map(u64::from).or(stated).unwrap_or(4) {
        version @ 2..=5 => encoding(&unit.layout.model, version as u16),
        version => return Err(Fault::nowhere(format!("DWARF {version} is not supported")).help("use 2 to 5")),
    };
    let style = Style { as_text, is_split: split_file.is_some(), is_for_gpu: false };
    let (mut shared, mut frame_base, mut rows) = (Shared::new(module, style), Expression::new(), Vec::new());
    match conventions.fixed_frame {
        Some(_) => frame_base.op_reg(gimli::Register(conventions.stack_pointer.0 as u16)),
        None => frame_base.op(DW_OP_call_frame_cfa),
    }
    let mut add_function = |entries: &mut Entries, id: GlobalId, node| {
        let code = unit.code[id].as_ref().filter(|code| code.own_length() > 0 && code.size(unit.isa) > 0)?;
        let found = debug::describe((module, unit.layout), &entries.shared.declaring, (id, node), unit.code, machine)?;
        let Shared { anchors, lines, .. } = &mut *entries.shared;
        let own = lines.rows(module, node, &found.points);
        entries.table.add_sequence(unit, id, &own, lines, anchors);
        rows.extend(as_text.then_some((id, own)));
        let offsets = (!as_text && !style.is_split && !unit.is_relaxed(id)).then(|| code.offsets(unit.isa));
        Function { id, length: code.own_length(), offsets, frame_base: frame_base.clone() }.add(entries, found);
        Some(code.own_length())
    };
    let ids = unit.functions().map(|own| own.0);
    let mut units = build_units((module, &unit.layout.model), &mut shared, encoding, ids, &mut add_function);
    rows.iter().for_each(|(id, rows)| add_directives(unit, *id, rows));
    let mut starts = Map::default();
    if let Some(name) = split_file {
        if units.len() > 1 {
            return Err(Fault::nowhere("split DWARF is not supported for a module of several compile units")
                .help("leave out `-gsplit-dwarf` where you link with `-flto`"));
        }
        units =
            Vec::from_iter(units.pop().map(|own| split(unit, own, name, &shared.anchors, &mut starts)).transpose()?);
    }
    add_sections(unit, units, shared, starts)
}

/// `starts` has what the units refer to by the names of other sections.
fn add_sections(
    unit: &mut Unit,
    units: Vec<Built>,
    shared: Shared,
    mut starts: Map<SectionId, Anchor<'static>>,
) -> Result<()> {
    let (mut dwarf, mut sections) = (Dwarf::new(), Sections::new(Bytes::new(&unit.layout.model)));
    let is_skeleton = shared.style.is_split && units.iter().any(|own| own.unit.version() == 5);
    units.into_iter().for_each(|own| _ = dwarf.units.add(own.finish()));
    dwarf.write(&mut sections).map_err(unwritable)?;
    if is_skeleton {
        make_skeleton(&mut sections);
    }
    let ids = [DebugAbbrev, DebugInfo, DebugRanges, DebugRngLists, DebugLoc, DebugLocLists, DebugLine];
    starts.extend(ids.map(|id| (id, unit.new_anchor())));
    for id in ids {
        let Some(bytes) = sections.get(id).filter(|bytes| !bytes.is_empty()) else { continue };
        let is_left_out = shared.style.as_text && id == DebugLine;
        let mut chunks = if is_left_out {
            Vec::new()
        } else {
            bytes.chunks(starts[&id], &shared.anchors, |id| starts.get(&id).copied())
        };
        mend_thread_offsets(unit, &mut chunks);
        // The assembler makes one line table for all units.
        for chunk in chunks.iter_mut().filter(|_| shared.style.as_text) {
            if let Chunk::Address { value, .. } = chunk
                && value.plus == Some(starts[&DebugLine])
            {
                value.offset = 0;
            }
        }
        unit.sections.push(Section::new(id.name(), SectionKind::Description, vec![Item::of(starts[&id], 1, chunks)]));
    }
    unit.files = shared.lines.files;
    Ok(())
}
