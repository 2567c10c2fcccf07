//! Writes an ELF object.

use object::write::{Comdat, Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SymbolFlags, SymbolKind, SymbolScope, elf,
};

use super::data::unrepresentable;
use super::elf_links::complete;
use super::encode::encode_function;
use super::prelude::*;
use super::unit::{Group, OUTLINED_PREFIX};
use crate::ir::{Linkage, Visibility};
use crate::support::encode_name;

const FLAGS: [(char, elf::SectionFlags); 10] = [
    ('a', elf::SHF_ALLOC),
    ('w', elf::SHF_WRITE),
    ('x', elf::SHF_EXECINSTR),
    ('M', elf::SHF_MERGE),
    ('S', elf::SHF_STRINGS),
    ('T', elf::SHF_TLS),
    ('e', elf::SHF_EXCLUDE),
    ('o', elf::SHF_LINK_ORDER),
    ('G', elf::SHF_GROUP),
    ('R', elf::SHF_GNU_RETAIN),
];

/// Bytes that wait for an address.
struct Fixup<'m> {
    section: SectionId,
    at: u64,
    kind: FixupKind,
    target: Anchor<'m>,
    addend: i64,
    source: u32,
}

#[derive(Clone, Copy)]
enum FixupKind {
    Relocation(u32),
    /// One that names no symbol.
    Mark(u32),
    Datum {
        bytes: u8,
        minus: Option<Anchor<'static>>,
        shift: u8,
    },
}

struct Writer<'m> {
    unit: &'m Unit<'m>,
    object: Object<'m>,
    places: Map<Anchor<'m>, (SectionId, u64)>,
    symbols: Map<String, SymbolId>,
    by_global: Vec<Option<SymbolId>>,
    fixups: Vec<Fixup<'m>>,
    /// The offsets of each function's instructions.
    offsets: Map<GlobalId, Vec<u64>>,
    /// Code may shrink, so a place in it needs a symbol that the linker moves along.
    relaxes: bool,
    /// With a number for each.
    code_sections: Map<SectionId, u32>,
}

fn empty_object<'m>(unit: &Unit) -> Object<'m> {
    let endianness = if unit.layout.model.big_endian { Endianness::Big } else { Endianness::Little };
    Object::new(BinaryFormat::Elf, unit.format.architecture, endianness)
}

/// An object for the unit's processor, with only some sections that hold nothing but bytes.
pub fn write_plain_object(sections: &[Section], unit: &Unit) -> Result<Vec<u8>> {
    let mut object = empty_object(unit);
    for section in sections {
        let id = object.add_section(Vec::new(), encode_name(&section.name), object::SectionKind::Debug);
        for chunk in section.items.iter().flat_map(|item| item.data.iter().flatten()) {
            let Chunk::Bytes(bytes) = chunk else { return Err(unrepresentable()) };
            object.append_section_data(id, bytes, 1);
        }
    }
    object.write().map_err(internal)
}

pub fn write_object<'m>(unit: &'m Unit<'m>) -> Result<Vec<u8>> {
    let mut object = empty_object(unit);
    let os_abi =
        if unit.module.globals.iter().any(|global| global.is_ifunc) { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    object.flags = FileFlags::Elf { os_abi, abi_version: 0, e_flags: elf::FileFlags(unit.format.flags) };
    if let Some(name) = unit.file_name() {
        object.add_file_symbol(encode_name(name));
    }
    let by_global = vec![None; unit.module.globals.len()];
    let (places, symbols, fixups, offsets, code_sections) = Default::default();
    let relaxes = unit.relaxed.contains(&true);
    let mut writer = Writer { unit, object, places, symbols, by_global, fixups, offsets, code_sections, relaxes };
    let mut groups = std::collections::BTreeMap::<&Group, Vec<SectionId>>::new();
    for section in &unit.sections {
        let id = writer.section(section);
        section.group.iter().for_each(|group| groups.entry(group).or_default().push(id));
    }
    for &(id, size, align) in &unit.commons {
        let symbol = writer.global(id);
        let symbol = writer.object.symbol_mut(symbol);
        (symbol.section, symbol.size, symbol.value) = (SymbolSection::Common, size, align);
    }
    for &(id, object, offset) in &unit.aliases {
        let ((section, start), named) = (writer.places[&Anchor::Global(object)], writer.global(object));
        let size = if offset == 0 { writer.object.symbol(named).size } else { 0 };
        writer.define(Anchor::Global(id), section, start.wrapping_add_signed(offset), size);
    }
    for &(id, value) in &unit.numbers {
        let symbol = writer.global(id);
        let symbol = writer.object.symbol_mut(symbol);
        (symbol.section, symbol.value) = (SymbolSection::Absolute, value as u64);
    }
    let are_comdats: Vec<bool> = groups.keys().map(|group| group.is_comdat).collect();
    groups.into_iter().for_each(|(group, sections)| writer.group(&group.name, sections));
    for fixup in std::mem::take(&mut writer.fixups) {
        writer.resolve(&fixup).map_err(|fault| fault.or_at(fixup.source))?;
    }
    // It asks for a stack that is not executable. Old versions of libbpf's linker abort on it.
    if unit.format.has_system_linker {
        writer.object.add_section(Vec::new(), b".note.GNU-stack".into(), object::SectionKind::Other);
    }
    let mut bytes = writer.object.write().map_err(internal)?;
    complete(&mut bytes, unit, &are_comdats).map_err(Fault::internal)?;
    Ok(bytes)
}

fn internal(error: object::write::Error) -> Fault {
    Fault::nowhere(format!("the object file cannot be written: {error}"))
}

impl<'m> Writer<'m> {
    fn section(&mut self, section: &'m Section) -> SectionId {
        use object::SectionKind as Kind;
        let kind = match section.kind {
            SectionKind::Code => Kind::Text,
            SectionKind::Strings | SectionKind::Remarks | SectionKind::Libraries => Kind::OtherString,
            SectionKind::Zeros | SectionKind::ThreadZeros => Kind::UninitializedData,
            _ => Kind::Data,
        };
        let id = self.object.add_section(Vec::new(), encode_name(&section.name), kind);
        let flags = section.flags();
        let sh_flags =
            FLAGS.iter().filter(|flag| flags.contains(flag.0)).fold(elf::SectionFlags(0), |all, flag| all | flag.1);
        *self.object.section_flags_mut(id) =
            SectionFlags::Elf { sh_type: elf::SectionType(section.kind.header().2), sh_flags };
        for item in &section.items {
            let (start, size) = if kind.is_bss() {
                let size = item.data.iter().flatten().map(Chunk::size).sum();
                (self.object.append_section_bss(id, size, item.align), size)
            } else {
                let end = self.object.section(id).data().len();
                let start = self.object.append_section_data(id, &[], item.align);
                let data = self.object.section_mut(id).data_mut();
                let gap = if kind == Kind::Text { &mut data[end..] } else { &mut [] }.iter_mut().rev();
                gap.zip(self.unit.format.padding.iter().rev().cycle()).for_each(|(byte, &filler)| *byte = filler);
                let bytes = self.contents(item, id, start);
                (self.object.append_section_data(id, &bytes, 1), bytes.len() as u64)
            };
            let own = item.code().and_then(|host| self.name_routines(host, id, start));
            item.name.inspect(|&name| self.define(name, id, start, own.unwrap_or(size)));
        }
        id
    }

    /// Gives each routine a symbol. Returns where the first one starts in its host.
    fn name_routines(&mut self, host: GlobalId, section: SectionId, start: u64) -> Option<u64> {
        let code = self.unit.code[host].as_ref().filter(|code| !code.shared.is_empty())?;
        let offsets = self.offsets[&host].clone();
        for (name, insts) in self.unit.outlined_routines(host, code) {
            let id = self.routine_symbol(host, name);
            let symbol = self.object.symbol_mut(id);
            (symbol.section, symbol.value) = (SymbolSection::Section(section), start + offsets[insts.start]);
            symbol.size = offsets[insts.end] - offsets[insts.start];
        }
        Some(offsets[code.own_length()])
    }

    fn routine_symbol(&mut self, host: GlobalId, name: String) -> SymbolId {
        let (scope, binding, visibility) = match self.unit.digests.contains_key(&host) {
            true => (SymbolScope::Linkage, elf::STB_WEAK, elf::STV_HIDDEN),
            false => (SymbolScope::Compilation, elf::STB_LOCAL, elf::STV_DEFAULT),
        };
        let st_info = elf::SymbolInfo::new(binding, elf::STT_FUNC);
        self.symbol(name, scope, SymbolFlags::Elf { st_info, st_other: visibility.into() })
    }

    /// A group is known by the name of a symbol.
    fn group(&mut self, name: &str, sections: Vec<SectionId>) {
        let named = self.unit.by_name.get(name).filter(|&&id| self.unit.symbol_name(id) == name);
        let symbol = match named {
            Some(&id) => self.global(id),
            None if name.starts_with(OUTLINED_PREFIX) && self.symbols.contains_key(name) => self.symbols[name],
            None => self.local_symbol(name.replace('\0', ""), sections[0], 0),
        };
        self.object.add_comdat(Comdat { kind: object::ComdatKind::Any, symbol, sections });
    }

    fn local_symbol(&mut self, name: String, section: SectionId, value: u64) -> SymbolId {
        let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_NOTYPE);
        let flags = SymbolFlags::Elf { st_info, st_other: elf::STV_DEFAULT.into() };
        let id = self.symbol(name, SymbolScope::Compilation, flags);
        let symbol = self.object.symbol_mut(id);
        (symbol.section, symbol.value) = (SymbolSection::Section(section), value);
        id
    }

    fn place(&self, anchor: Anchor<'m>) -> Option<(SectionId, u64)> {
        let Anchor::Inst(id, index) = anchor else { return self.places.get(&anchor).copied() };
        let start = self.places.get(&Anchor::Global(id)).or(self.places.get(&Anchor::Routines(id)));
        start.map(|&(section, start)| (section, start + self.offsets[&id][index]))
    }

    fn contents(&mut self, item: &'m Item, section: SectionId, start: u64) -> Vec<u8> {
        if let Some(id) = item.code() {
            return self.unit.code[id].as_ref().map_or(Vec::new(), |code| self.code(id, code, section, start));
        }
        let mut bytes = Vec::new();
        for chunk in item.data.iter().flatten() {
            match *chunk {
                Chunk::Bytes(ref run) => {
                    bytes.extend(run);
                    continue;
                }
                Chunk::Address { bytes: size, value: Address { plus: Some(target), minus, offset, shift, .. } } => {
                    let (at, kind) = (start + bytes.len() as u64, FixupKind::Datum { bytes: size, minus, shift });
                    self.fixups.push(Fixup { section, at, kind, target, addend: offset, source: item.offset });
                }
                _ => {}
            }
            bytes.resize(bytes.len() + chunk.size() as usize, 0);
        }
        bytes
    }

    fn code(&mut self, id: GlobalId, code: &'m Code, section: SectionId, start: u64) -> Vec<u8> {
        let (unit, offsets) = (self.unit, code.offsets(self.unit.isa));
        for block in code.addressed_labels() {
            self.places.insert(Anchor::Block(id, block), (section, start + offsets[code.label_index(block)]));
        }
        let plain = code.encoded.is_none().then(|| encode_function(unit, id, code, &offsets));
        let Some(encoded) = code.encoded.as_ref().or(plain.as_ref()) else { return Vec::new() };
        let first = self.fixups.len();
        self.fixups.extend(encoded.fixups.iter().map(|fixup| Fixup {
            section,
            at: start + fixup.at,
            kind: FixupKind::Relocation(fixup.kind),
            target: unit.anchor(id, &code.info.symbols[fixup.symbol]),
            addend: fixup.addend.into(),
            source: unit.source_offset(id),
        }));
        self.fixups.extend(unit.relaxation_of(id, code, &offsets).into_iter().map(|(at, kind, target)| Fixup {
            section,
            at: start + at,
            kind: if target.is_some() { FixupKind::Relocation(kind) } else { FixupKind::Mark(kind) },
            target: Anchor::Inst(id, target.unwrap_or(0)),
            addend: 0,
            source: unit.source_offset(id),
        }));
        self.fixups[first..].sort_by_key(|fixup| fixup.at);
        self.offsets.insert(id, offsets);
        self.code_sections.entry(section).or_insert(id.0);
        encoded.bytes.clone()
    }

    fn define(&mut self, name: Anchor<'m>, section: SectionId, value: u64, size: u64) {
        self.places.insert(name, (section, value));
        if let Anchor::Global(id) = name {
            let symbol = self.global(id);
            let symbol = self.object.symbol_mut(symbol);
            (symbol.section, symbol.value, symbol.size) = (SymbolSection::Section(section), value, size);
        }
    }

    /// Finds a symbol, or adds it as undefined.
    fn symbol(&mut self, name: String, scope: SymbolScope, flags: SymbolFlags<SectionId, SymbolId>) -> SymbolId {
        *self.symbols.entry(name).or_insert_with_key(|name| {
            let (name, kind, section) = (encode_name(name), SymbolKind::Unknown, SymbolSection::Undefined);
            self.object.add_symbol(Symbol { name, value: 0, size: 0, kind, scope, weak: false, section, flags })
        })
    }

    fn global(&mut self, id: GlobalId) -> SymbolId {
        if let Some(symbol) = self.by_global[id] {
            return symbol;
        }
        let global = &self.unit.module.globals[id];
        let (scope, binding) = match global.linkage {
            _ if global.is_local() && global.is_defined() => (SymbolScope::Compilation, elf::STB_LOCAL),
            Linkage::Weak | Linkage::ExternWeak => (SymbolScope::Dynamic, elf::STB_WEAK),
            _ => (SymbolScope::Dynamic, elf::STB_GLOBAL),
        };
        let kind = match self.unit.is_function(id) {
            _ if global.is_ifunc => elf::STT_GNU_IFUNC,
            _ if global.thread_local.is_some() => elf::STT_TLS,
            _ if !global.is_defined() || self.unit.numbers.iter().any(|number| number.0 == id) => elf::STT_NOTYPE,
            true => elf::STT_FUNC,
            false => elf::STT_OBJECT,
        };
        let visibility = match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let flags = SymbolFlags::Elf { st_info: elf::SymbolInfo::new(binding, kind), st_other: visibility.into() };
        let symbol = self.symbol(self.unit.symbol_name(id), scope, flags);
        self.object.symbol_mut(symbol).flags = flags;
        self.by_global[id] = Some(symbol);
        symbol
    }

    /// Where something is, unless another object file may supply it.
    fn fixed_place(&self, anchor: Anchor<'m>) -> Option<(SectionId, u64)> {
        let may_be_replaced =
            matches!(anchor, Anchor::Global(id) if self.unit.module.globals[id].linkage == Linkage::Weak);
        if may_be_replaced { None } else { self.place(anchor) }
    }

    fn may_shrink(&self, section: SectionId) -> bool {
        self.relaxes && self.code_sections.contains_key(&section)
    }

    fn resolve(&mut self, fixup: &Fixup<'m>) -> Result<()> {
        let (format, mut addend) = (self.unit.format, fixup.addend);
        let for_size = |kinds: &[(u8, u32)], bytes: u8| {
            kinds.iter().find(|kind| kind.0 == bytes).map(|kind| kind.1).ok_or_else(unrepresentable)
        };
        let r_type = match fixup.kind {
            FixupKind::Relocation(kind) | FixupKind::Mark(kind) => kind,
            FixupKind::Datum { bytes, minus: None, .. } => for_size(format.absolute, bytes)?,
            FixupKind::Datum { bytes, minus: Some(minus), shift } => {
                match (self.fixed_place(fixup.target), self.place(minus)) {
                    (Some((section, _)), Some((same, _)))
                        if section == same && self.may_shrink(section) && shift == 0 =>
                    {
                        let mut kinds = format.relaxation.iter().flat_map(|how| how.differences);
                        let &(_, [add, subtract]) = kinds.find(|kind| kind.0 == bytes).ok_or_else(unrepresentable)?;
                        self.resolve(&Fixup { kind: FixupKind::Relocation(add), ..*fixup })?;
                        let kind = FixupKind::Relocation(subtract);
                        return self.resolve(&Fixup { kind, target: minus, addend: 0, ..*fixup });
                    }
                    (Some((section, to)), Some((same, from))) if section == same => {
                        return self.write_distance(
                            fixup,
                            bytes,
                            to.wrapping_sub(from).wrapping_add_signed(addend) >> shift,
                        );
                    }
                    (_, Some((section, from))) if section == fixup.section => {
                        addend = addend.wrapping_add(fixup.at.wrapping_sub(from) as i64);
                        for_size(format.relative, bytes)?
                    }
                    _ => return Err(unrepresentable()),
                }
            }
        };
        let is_local = !matches!(fixup.target, Anchor::Global(id) if !self.unit.module.globals[id].is_local());
        let place = if is_local && format.write_addend.is_some() { self.place(fixup.target) } else { None };
        let is_resolved = Some(r_type) == format.local_call && place.is_some_and(|place| place.0 == fixup.section);
        let symbol = match (place, fixup.target) {
            _ if matches!(fixup.kind, FixupKind::Mark(_)) => self.object.section_symbol(fixup.section),
            _ if format.second_halves.contains(&r_type) => {
                let (number, first) = (self.code_sections[&fixup.section], fixup.at - format.code_align);
                addend = 0;
                self.local_symbol(format!(".L{number}.{first}"), fixup.section, first)
            }
            (Some((section, offset)), _) => {
                addend = addend.wrapping_add(offset.wrapping_sub(if is_resolved { fixup.at } else { 0 }) as i64);
                self.object.section_symbol(section)
            }
            (None, Anchor::Global(id)) => self.global(id),
            (None, Anchor::Block(host, label)) if let Some(name) = self.unit.routine_at(host, label) => {
                self.routine_symbol(host, name)
            }
            (None, Anchor::Library(name)) => {
                let st_info = elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_NOTYPE);
                let flags = SymbolFlags::Elf { st_info, st_other: elf::STV_DEFAULT.into() };
                self.symbol(name.into(), SymbolScope::Dynamic, flags)
            }
            (None, local) => match self.place(local).ok_or_else(unrepresentable)? {
                (section, offset) if self.may_shrink(section) => {
                    let number = self.code_sections[&section];
                    self.local_symbol(format!(".L{number}.{offset}"), section, offset)
                }
                (section, offset) => {
                    addend = addend.wrapping_add(offset as i64);
                    self.object.section_symbol(section)
                }
            },
        };
        if let Some(write_addend) = format.write_addend {
            let bytes = &mut self.object.section_mut(fixup.section).data_mut()[fixup.at as usize..];
            write_addend(r_type, std::mem::take(&mut addend), bytes, self.unit.layout.model.big_endian);
        }
        if is_resolved {
            return Ok(());
        }
        let flags = RelocationFlags::Elf { r_type: elf::RelocationType(r_type) };
        let relocation = Relocation { offset: fixup.at, symbol, addend, flags };
        self.object.add_relocation(fixup.section, relocation).map_err(internal)
    }

    fn write_distance(&mut self, fixup: &Fixup<'m>, bytes: u8, distance: u64) -> Result<()> {
        if bytes < 8 && !matches!(distance as i64 >> (8 * bytes - 1), -1..=1) {
            return Err(Fault::nowhere(format!("a distance of {} does not fit {bytes} bytes", distance as i64)));
        }
        let datum = self.unit.layout.model.bytes_of(&distance.into(), bytes.into());
        self.object.section_mut(fixup.section).data_mut()[fixup.at as usize..][..datum.len()].copy_from_slice(&datum);
        Ok(())
    }
}
