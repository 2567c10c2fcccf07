//! DWARF for functions and lines. In assembly text, directives take the place of the line table.

use gimli::SectionId;
use gimli::constants::*;
use gimli::write::{
    Address, AttributeValue as Value, DwarfUnit, FileId, LineProgram, LineString, Range, RangeList, Sections,
};

use super::dwarf_bytes::{Anchors, Bytes, encoding, unwritable};
use super::prelude::*;
use crate::ir::{Attachment, MetaId, Module};
use crate::support::encode_name as text;

/// A file's number from 1, a line and a column.
pub type Place = (usize, u32, u32);

/// Finds where instructions stand in the program's own source, and numbers its files.
#[derive(Default)]
pub struct Lines {
    pub files: Vec<String>,
    numbers: Map<String, usize>,
    known: Map<MetaId, Option<Place>>,
}

impl Lines {
    /// The unit that a module was compiled as, if it asks for debug information.
    pub fn compile_unit(module: &Module) -> Option<MetaId> {
        module.named("llvm.dbg.cu").find(|&unit| module.metadata[unit].word("emissionKind") != "NoDebug")
    }

    pub fn place(&mut self, module: &Module, location: MetaId) -> Option<Place> {
        *self.known.entry(location).or_insert_with(|| {
            let source = module.source_line(location).filter(|source| !source.file.is_empty())?;
            let number = self.numbers.entry(source.file.replace(char::is_control, "_")).or_insert_with_key(|file| {
                self.files.push(file.clone());
                self.files.len()
            });
            Some((*number, source.line, source.column))
        })
    }

    /// The places of a function's instructions, by their offsets in the IR.
    pub fn of_function(&mut self, module: &Module, id: GlobalId) -> Map<u32, Place> {
        let insts =
            module.globals[id].function().into_iter().flat_map(|own| &own.blocks).flat_map(|block| &block.insts);
        let placed =
            |inst: &ir::Inst| Some((inst.offset, self.place(module, inst.attachments.get(Attachment::Debug)?)?));
        insts.filter_map(placed).collect()
    }
}

/// The instructions at which the line changes. The second is the end of the prologue.
fn rows(code: &Code, offsets: &[u64], start: Place, places: &Map<u32, Place>) -> Vec<(usize, Place)> {
    let (mut rows, indices) = (vec![(0, start)], Vec::from_iter(0..code.own_length()));
    for bundle in indices.chunk_by(|&one, &next| offsets[one] == offsets[next]) {
        // A bundle's last instruction is its call, if it has one.
        let place = bundle.iter().rev().find_map(|&index| places.get(&code.insts[index].source.0));
        let is_new = |&&place: &&Place| rows.len() == 1 || place != rows[rows.len() - 1].1;
        rows.extend(place.filter(is_new).map(|&place| (bundle[0], place)));
    }
    rows
}

pub fn describe_source(unit: &mut Unit, version: Option<u16>, as_text: bool) -> Result<()> {
    let module = unit.module;
    let Some(source) = Lines::compile_unit(module).map(|id| &module.metadata[id]) else { return Ok(()) };
    let stated = module.flag("Dwarf Version").and_then(|version| module.number(version));
    let encoding = match version.map(u64::from).or(stated).unwrap_or(4) {
        version @ 2..=5 => encoding(unit, version as u16),
        version => return Err(Fault::nowhere(format!("DWARF {version} is not supported")).help("use 2 to 5")),
    };
    let [directory, name] = ["directory", "filename"].map(|field| {
        let name = text(source.node("file").map_or("", |file| module.metadata[file].text(field)));
        if name.is_empty() { b".".into() } else { name }
    });
    let (mut dwarf, mut anchors, mut lines) = (DwarfUnit::new(encoding), Anchors::default(), Lines::default());
    let [working, primary] = [&directory, &name].map(|name| LineString::String(name.clone()));
    let mut program = LineProgram::new(encoding, Default::default(), working, None, primary, None);
    let (root, mut ranges, mut files) = (dwarf.unit.root(), Vec::new(), Vec::<FileId>::new());
    for (id, code) in unit.functions().filter(|(_, code)| code.own_length() > 0) {
        let Some(node) = module.globals[id].attachments.get(Attachment::Debug) else { continue };
        let (declared, places) = (lines.place(module, node), lines.of_function(module, id));
        let Some(declared) = declared.or(places.values().min().copied()) else { continue };
        for file in &lines.files[files.len()..] {
            files.push(program.add_file(LineString::String(text(file)), program.default_directory(), None));
        }
        let (offsets, subprogram) = (code.offsets(unit.isa), &module.metadata[node]);
        let [begin, end] = [0, code.own_length()].map(|index| anchors.address(Anchor::Inst(id, index)));
        let rows =
            rows(code, &offsets, (declared.0, declared.1.max(subprogram.number("scopeLine") as u32), 0), &places);
        program.begin_sequence(Some(begin));
        // Where the linker may shorten code, each row has an address of its own.
        let is_relaxed = unit.is_relaxed(id);
        let mut offset_of = |program: &mut LineProgram, index: usize| {
            is_relaxed.then(|| program.set_address(anchors.address(Anchor::Inst(id, index))));
            if is_relaxed { 0 } else { offsets[index] }
        };
        for (number, (index, (file, line, column))) in rows.into_iter().enumerate() {
            let offset = offset_of(&mut program, index);
            let row = program.row();
            (row.address_offset, row.file, row.prologue_end) = (offset, files[file - 1], number == 1);
            (row.line, row.column) = (line.into(), column.into());
            program.generate_row();
            let directive =
                || format!(".loc\t{file} {line} {column}{}", if number == 1 { " prologue_end" } else { "" });
            as_text.then(|| unit.directives.entry((id, index)).or_default().push(directive()));
        }
        let length = offset_of(&mut program, code.own_length());
        program.end_sequence(length);
        ranges.push(Range::StartEnd { begin, end });
        let entry = dwarf.unit.add(root, DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(entry);
        for (attribute, field) in [(DW_AT_name, "name"), (DW_AT_linkage_name, "linkageName")] {
            (!subprogram.text(field).is_empty())
                .then(|| entry.set(attribute, Value::String(text(subprogram.text(field)))));
        }
        entry.set(DW_AT_decl_file, Value::FileIndex(Some(files[declared.0 - 1])));
        entry.set(DW_AT_decl_line, Value::Udata(declared.1.into()));
        entry.set(DW_AT_external, Value::Flag(!module.globals[id].is_local()));
        entry.set(DW_AT_low_pc, Value::Address(begin));
        entry.set(DW_AT_high_pc, Value::Address(end));
    }
    if ranges.is_empty() {
        return Ok(());
    }
    (dwarf.unit.line_program, unit.files) = (program, lines.files);
    let ranges = dwarf.unit.ranges.add(RangeList(ranges));
    let entry = dwarf.unit.get_mut(root);
    let language = (1..64).map(DwLang).find(|language| language.static_string() == Some(source.word("language")));
    language.into_iter().for_each(|language| entry.set(DW_AT_language, Value::Language(language)));
    entry.set(DW_AT_producer, Value::String(text(source.text("producer"))));
    entry.set(DW_AT_name, Value::String(name));
    entry.set(DW_AT_comp_dir, Value::String(directory));
    entry.set(DW_AT_low_pc, Value::Address(Address::Constant(0)));
    entry.set(DW_AT_ranges, Value::RangeListRef(ranges));
    add_sections(unit, dwarf, &anchors, as_text)
}

fn add_sections(unit: &mut Unit, mut dwarf: DwarfUnit, anchors: &Anchors, as_text: bool) -> Result<()> {
    let mut sections = Sections::new(Bytes::new(unit));
    let ranges = if dwarf.unit.version() < 5 { SectionId::DebugRanges } else { SectionId::DebugRngLists };
    dwarf.write(&mut sections).map_err(unwritable)?;
    let ids = [SectionId::DebugAbbrev, SectionId::DebugInfo, ranges, SectionId::DebugLine];
    let starts = ids.map(|id| (id, unit.new_anchor()));
    let start_of = |id| starts.iter().find(|start| start.0 == id).map(|start| start.1);
    for (id, start) in starts {
        let bytes = if as_text && id == SectionId::DebugLine { None } else { sections.get(id) };
        let chunks = bytes.map(|bytes| bytes.chunks(start, anchors, start_of)).unwrap_or_default();
        unit.sections.push(Section::new(id.name(), SectionKind::Description, vec![Item::of(start, 1, chunks)]));
    }
    Ok(())
}
