//! DWARF for code that another compiler finishes. Only what lies in a frame or is global has a location.

use gimli::SectionId;
use gimli::constants::DW_OP_call_frame_cfa;
use gimli::write::{Dwarf, Expression, Sections};

use super::bytes::{Bytes, encoding, unwritable};
use super::entries::{Entries, Shared, Style};
use super::functions::Function;
use super::lines::Lines;
use super::units::{Built, build_units};
use crate::debug::{Outline, describe_outline};
use crate::emit::prelude::*;

/// The abbreviations and the entries. [`Anchor::Inst`] is a label of an outline, [`Anchor::Pool`] its frame, and
/// [`Anchor::Library`] a section.
pub fn describe_outlines(
    (module, layout): (&ir::Module, &ir::Layout),
    lines: &mut Lines,
    outlines: &Map<GlobalId, Outline>,
) -> Result<Vec<(&'static str, Vec<Chunk>)>> {
    let mut shared = Shared::new(module, Style { as_text: true, is_split: false, is_for_gpu: true });
    shared.lines = std::mem::take(lines);
    let mut add_function = |entries: &mut Entries, id, node| {
        let (outline, mut frame_base) = (outlines.get(&id)?, Expression::new());
        let found = describe_outline((module, layout), &entries.shared.declaring, (id, node), outline)?;
        frame_base.op(DW_OP_call_frame_cfa);
        Function { id, length: outline.sources.len(), offsets: None, frame_base }.add(entries, found);
        Some(outline.sources.len())
    };
    let (ids, version) = (module.source_order().into_iter(), encoding(&layout.model, 2));
    let units = build_units((module, &layout.model), &mut shared, version, ids, &mut add_function);
    let (mut dwarf, mut sections) = (Dwarf::new(), Sections::new(Bytes::new(&layout.model)));
    units.into_iter().for_each(|own| _ = dwarf.units.add(Built { ranges: Vec::new(), ..own }.finish()));
    dwarf.write(&mut sections).map_err(unwritable)?;
    let named = |id: SectionId| Some(Anchor::Library(id.name()));
    let section = |id: SectionId| {
        let bytes = sections.get(id).filter(|bytes| !bytes.is_empty())?;
        Some((id.name(), bytes.chunks(Anchor::Library(id.name()), &shared.anchors, named)))
    };
    let found = [SectionId::DebugAbbrev, SectionId::DebugInfo].into_iter().filter_map(section).collect();
    *lines = shared.lines;
    Ok(found)
}
