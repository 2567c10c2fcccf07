//! A unit for each of a module's compilations, with its functions and global variables, and the sections of those.

use gimli::SectionId;
use gimli::constants::*;
use gimli::write::{Address, AttributeValue as Value, Dwarf, Expression, Range, RangeList, Sections};

use super::attributes::fill_all;
use super::bytes::{Bytes, encoding, unwritable};
use super::entries::{Entries, Shared, named};
use super::functions::Function;
use super::lines::{LineTable, Place as Line, add_directives};
use super::locations::{Encoder, mend_thread_offsets};
use crate::debug::{self, Arithmetic, Formula, Location, Place, type_bits};
use crate::emit::prelude::*;
use crate::ir::{Attachment, MetaId};
use crate::support::encode_name;
use crate::target::Machine;

/// The rows of each function's lines.
type Rows = Vec<(GlobalId, Vec<(usize, Line)>)>;

pub fn describe_source(unit: &mut Unit, machine: &dyn Machine, version: Option<u16>, as_text: bool) -> Result<()> {
    let (module, sources) = (unit.module, Vec::from_iter(unit.module.compile_units()));
    let Some(&first) = sources.first() else { return Ok(()) };
    let stated = module.flag("Dwarf Version").and_then(|version| module.number(version));
    let encoding = match version.map(u64::from).or(stated).unwrap_or(4) {
        version @ 2..=5 => encoding(unit, version as u16),
        version => return Err(Fault::nowhere(format!("DWARF {version} is not supported")).help("use 2 to 5")),
    };
    let mut functions = Map::from_iter(sources.iter().map(|&source| (source, Vec::new())));
    for (id, code) in unit.functions().filter(|(_, code)| code.own_length() > 0) {
        let Some(node) = module.globals[id].attachments.get(Attachment::Debug) else { continue };
        let source = module.metadata[node].node("unit").unwrap_or(first);
        functions.get_mut(&source).filter(|_| code.size(unit.isa) > 0).into_iter().for_each(|own| own.push((id, node)));
    }
    let (mut dwarf, mut shared, mut rows, homes) =
        (Dwarf::new(), Shared::new(module, as_text), Rows::new(), homes(unit));
    for source in sources {
        let node = &module.metadata[source];
        let [directory, name] = ["directory", "filename"].map(|field| {
            let name = encode_name(node.node("file").map_or("", |file| module.metadata[file].text(field)));
            if name.is_empty() { b".".into() } else { name }
        });
        let mut entries =
            Entries::new(module, &mut shared, encoding, LineTable::new(encoding, directory.clone(), name.clone()));
        let root = entries.unit.root();
        entries.set_text(root, DW_AT_producer, node.text("producer"));
        if let Some(language) = named(node.word("language"), (1..64).map(DwLang), DwLang::static_string) {
            entries.set(root, DW_AT_language, Value::Language(language));
        }
        entries.set(root, DW_AT_name, Value::String(name));
        entries.set(root, DW_AT_comp_dir, Value::String(directory));
        add_globals(unit, &mut entries, source, &homes);
        add_functions(unit, &mut entries, machine, &functions.remove(&source).unwrap_or_default(), &mut rows);
        for list in ["enums", "retainedTypes", "imports"] {
            entries.listed(source, list).for_each(|node| _ = entries.entry(node));
        }
        fill_all(&mut entries);
        if entries.unit.count() > 1 {
            entries.unit.line_program = entries.table.program;
            dwarf.units.add(entries.unit);
        }
    }
    if as_text {
        rows.iter().for_each(|(id, rows)| add_directives(unit, *id, rows));
    }
    add_sections(unit, dwarf, shared)
}

/// For each expression of a global variable, the object that it is attached to.
fn homes(unit: &Unit) -> Map<MetaId, GlobalId> {
    let globals = unit.module.globals.iter().enumerate();
    let defined =
        globals.filter(|own| own.1.is_defined() && own.1.function().is_none() && !own.1.emulates_thread_local);
    let attached = |(id, global): (usize, &ir::Global)| {
        let nodes =
            Vec::from_iter(global.attachments.0.iter().filter(|own| own.0 == Attachment::Debug).map(|own| own.1));
        nodes.into_iter().map(move |node| (node, GlobalId::new(id)))
    };
    defined.flat_map(attached).collect()
}

/// An optimiser may have split a variable, or replaced it by its value.
fn add_globals(unit: &Unit, entries: &mut Entries, source: MetaId, homes: &Map<MetaId, GlobalId>) {
    let (module, arithmetic) = (unit.module, Arithmetic { address_bits: unit.layout.model.pointer_bits });
    let mut pieces = indexmap::IndexMap::<MetaId, Vec<(u64, Location)>, fxhash::FxBuildHasher>::default();
    for node in entries.listed(source, "globals") {
        let (Some(variable), expression) = (module.metadata[node].node("var"), module.metadata[node].node("expr"))
        else {
            continue;
        };
        let expression = expression.map(|own| debug::Expression::read(&module.metadata[own])).unwrap_or_default();
        let bits = expression.fragment.clone().unwrap_or(0..type_bits(module, variable).max(8));
        let address = homes.get(&node).map(|&id| Formula::Global(id, 0));
        let found = expression.of_global(arithmetic, address, (bits.end - bits.start).div_ceil(8));
        pieces
            .entry(variable)
            .or_default()
            .extend(found.filter(|_| bits.start % 8 == 0).map(|own| (bits.start / 8, own)));
    }
    for (variable, mut pieces) in pieces {
        let Some(entry) = entries.entry(variable) else { continue };
        let (mut location, mut end) = (Location::new(), 0);
        pieces.sort_by_key(|piece| (piece.0, !matches!(piece.1[..], [(Place::Memory(_), _)])));
        for (start, own) in pieces {
            if start >= end {
                location.extend((start > end).then_some((Place::Unavailable, start - end)));
                end = start + own.iter().map(|piece| piece.1).sum::<u64>();
                location.extend(own);
            }
        }
        let size = type_bits(module, variable).div_ceil(8);
        location.extend((end > 0 && end < size).then(|| (Place::Unavailable, size - end)));
        if !location.is_empty() {
            let expression = Encoder { unit, anchors: &mut entries.shared.anchors }.location(&location);
            entries.set(entry, DW_AT_location, Value::Exprloc(expression));
        }
    }
}

fn add_functions(
    unit: &Unit,
    entries: &mut Entries,
    machine: &dyn Machine,
    functions: &[(GlobalId, MetaId)],
    rows: &mut Rows,
) {
    let (conventions, mut frame_base, mut ranges) = (machine.conventions(), Expression::new(), Vec::new());
    match conventions.fixed_frame {
        Some(_) => frame_base.op_reg(gimli::Register(conventions.stack_pointer.0 as u16)),
        None => frame_base.op(DW_OP_call_frame_cfa),
    }
    for &(id, node) in functions {
        let found =
            debug::describe((unit.module, unit.layout), &entries.shared.declaring, (id, node), unit.code, machine);
        let Some((description, code)) = found.zip(unit.code[id].as_ref()) else { continue };
        let Shared { anchors, lines, as_text, .. } = &mut *entries.shared;
        let own = lines.rows(unit.module, node, &description.points);
        entries.table.add_sequence(unit, id, &own, lines, anchors);
        rows.push((id, own));
        let [begin, end] = [0, code.own_length()].map(|index| anchors.address(Anchor::Inst(id, index)));
        ranges.push(Range::StartEnd { begin, end });
        let offsets = (!*as_text && !unit.is_relaxed(id)).then(|| code.offsets(unit.isa));
        Function { unit, id, offsets, frame_base: frame_base.clone() }.add(entries, description);
    }
    if !ranges.is_empty() {
        let (root, ranges) = (entries.unit.root(), entries.unit.ranges.add(RangeList(ranges)));
        entries.set(root, DW_AT_low_pc, Value::Address(Address::Constant(0)));
        entries.set(root, DW_AT_ranges, Value::RangeListRef(ranges));
    }
}

fn add_sections(unit: &mut Unit, mut dwarf: Dwarf, shared: Shared) -> Result<()> {
    use SectionId::*;
    let mut sections = Sections::new(Bytes::new(unit));
    dwarf.write(&mut sections).map_err(unwritable)?;
    let ids = [DebugAbbrev, DebugInfo, DebugRanges, DebugRngLists, DebugLoc, DebugLocLists, DebugLine];
    let starts = ids.map(|id| (id, unit.new_anchor()));
    let start_of = |id| starts.iter().find(|start| start.0 == id).map(|start| start.1);
    for (id, start) in starts {
        let Some(bytes) = sections.get(id).filter(|bytes| !bytes.is_empty()) else { continue };
        let mut chunks =
            if shared.as_text && id == DebugLine { Vec::new() } else { bytes.chunks(start, &shared.anchors, start_of) };
        mend_thread_offsets(unit, &mut chunks);
        // The assembler makes one line table for all units.
        for chunk in chunks.iter_mut().filter(|_| shared.as_text) {
            if let Chunk::Address { value, .. } = chunk
                && value.plus == start_of(DebugLine)
            {
                value.offset = 0;
            }
        }
        unit.sections.push(Section::new(id.name(), SectionKind::Description, vec![Item::of(start, 1, chunks)]));
    }
    unit.files = shared.lines.files;
    Ok(())
}
