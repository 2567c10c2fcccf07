//! Writes an ELF object.

use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SymbolFlags, SymbolKind, SymbolScope, elf,
};

use super::data::unrepresentable;
use super::{Address, Anchor, Chunk, Item, Section, SectionKind, Unit};
use crate::collections::Map;
use crate::diagnostic::{Fault, Result};
use crate::ir::{GlobalId, Linkage, Visibility};
use crate::machine::Code;

/// Bytes that wait for an address.
struct Fixup<'m> {
    section: SectionId,
    at: u64,
    kind: FixupKind,
    target: Anchor<'m>,
    addend: i64,
    source: u32,
}

enum FixupKind {
    Relocation(u32),
    Datum { bytes: u8, minus: Option<Anchor<'static>> },
}

struct Writer<'m> {
    unit: &'m Unit<'m>,
    object: Object<'m>,
    places: Map<Anchor<'m>, (SectionId, u64)>,
    symbols: Map<String, SymbolId>,
    by_global: Vec<Option<SymbolId>>,
    fixups: Vec<Fixup<'m>>,
}

pub fn write_object<'m>(unit: &'m Unit<'m>) -> Result<Vec<u8>> {
    let endianness = if unit.layout.model.big_endian { Endianness::Big } else { Endianness::Little };
    let mut object = Object::new(BinaryFormat::Elf, unit.format.architecture, endianness);
    object.flags =
        FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags: elf::FileFlags(unit.format.flags) };
    if let Some(name) = &unit.module.source_name {
        object.add_file_symbol(name.replace('\0', "").into());
    }
    let by_global = vec![None; unit.module.globals.len()];
    let mut writer =
        Writer { unit, object, places: Map::default(), symbols: Map::default(), by_global, fixups: Vec::new() };
    unit.sections.iter().for_each(|section| writer.section(section));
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
    for fixup in std::mem::take(&mut writer.fixups) {
        writer.resolve(&fixup).map_err(|fault| fault.or_at(fixup.source))?;
    }
    writer.object.add_section(Vec::new(), b".note.GNU-stack".into(), object::SectionKind::Other);
    writer.object.write().map_err(internal)
}

fn internal(error: object::write::Error) -> Fault {
    Fault::nowhere(format!("the object file cannot be written: {error}"))
}

impl<'m> Writer<'m> {
    fn section(&mut self, section: &'m Section) {
        use object::SectionKind as Kind;
        let (kind, array) = match section.kind {
            SectionKind::Code => (Kind::Text, None),
            SectionKind::ReadOnly => (Kind::ReadOnlyData, None),
            SectionKind::Strings => (Kind::ReadOnlyString, None),
            SectionKind::Data => (Kind::Data, None),
            SectionKind::Description => (Kind::Other, None),
            SectionKind::Zeros => (Kind::UninitializedData, None),
            SectionKind::Constructors => (Kind::Data, Some(elf::SHT_INIT_ARRAY)),
            SectionKind::Destructors => (Kind::Data, Some(elf::SHT_FINI_ARRAY)),
        };
        let id = self.object.add_section(Vec::new(), section.name.replace('\0', "").into(), kind);
        if let Some(sh_type) = array {
            self.object.section_mut(id).flags =
                SectionFlags::Elf { sh_type, sh_flags: elf::SHF_ALLOC | elf::SHF_WRITE };
        }
        for item in &section.items {
            let (start, size) = if section.kind == SectionKind::Zeros {
                let size = item.data.iter().flatten().map(Chunk::size).sum();
                (self.object.append_section_bss(id, size, item.align), size)
            } else {
                let start = self.object.append_section_data(id, &[], item.align);
                let bytes = self.contents(item, id, start);
                (self.object.append_section_data(id, &bytes, 1), bytes.len() as u64)
            };
            item.name.inspect(|&name| self.define(name, id, start, size));
        }
    }

    fn contents(&mut self, item: &'m Item, section: SectionId, start: u64) -> Vec<u8> {
        if let (Some(Anchor::Global(id)), None) = (item.name, &item.data) {
            return self.unit.code[id].as_ref().map_or(Vec::new(), |code| self.code(id, code, section, start));
        }
        let mut bytes = Vec::new();
        for chunk in item.data.iter().flatten() {
            match *chunk {
                Chunk::Bytes(ref run) => {
                    bytes.extend(run);
                    continue;
                }
                Chunk::Address { bytes: size, value: Address { plus: Some(target), minus, offset, .. } } => {
                    let (at, kind) = (start + bytes.len() as u64, FixupKind::Datum { bytes: size, minus });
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
        let plain = code.encoded.is_none().then(|| super::encode::encode_function(unit, id, code, &offsets));
        let Some(encoded) = code.encoded.as_ref().or(plain.as_ref()) else { return Vec::new() };
        self.fixups.extend(encoded.fixups.iter().map(|fixup| Fixup {
            section,
            at: start + fixup.at,
            kind: FixupKind::Relocation(fixup.kind),
            target: unit.anchor(id, &code.surroundings.symbols[fixup.symbol]),
            addend: fixup.addend.into(),
            source: unit.module.globals[id].offset,
        }));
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
            let (name, kind, section) = (name.clone().into(), SymbolKind::Unknown, SymbolSection::Undefined);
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
            _ if !global.is_defined() => elf::STT_NOTYPE,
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
        self.places.get(&anchor).copied().filter(|_| !may_be_replaced)
    }

    fn resolve(&mut self, fixup: &Fixup<'m>) -> Result<()> {
        let (format, mut addend) = (self.unit.format, fixup.addend);
        let for_size = |kinds: &[(u8, u32)], bytes: u8| {
            kinds.iter().find(|kind| kind.0 == bytes).map(|kind| kind.1).ok_or_else(unrepresentable)
        };
        let r_type = match fixup.kind {
            FixupKind::Relocation(kind) => kind,
            FixupKind::Datum { bytes, minus: None } => for_size(format.absolute, bytes)?,
            FixupKind::Datum { bytes, minus: Some(minus) } => {
                match (self.fixed_place(fixup.target), self.places.get(&minus).copied()) {
                    (Some((section, to)), Some((same, from))) if section == same => {
                        let distance = to.wrapping_sub(from).wrapping_add_signed(addend).to_le_bytes();
                        let datum =
                            &mut self.object.section_mut(fixup.section).data_mut()[fixup.at as usize..][..bytes.into()];
                        datum.copy_from_slice(&distance[..bytes.into()]);
                        if self.unit.layout.model.big_endian {
                            datum.reverse();
                        }
                        return Ok(());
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
        let place = self.places.get(&fixup.target).copied().filter(|_| is_local && format.write_addend.is_some());
        let is_resolved = Some(r_type) == format.local_call && place.is_some_and(|place| place.0 == fixup.section);
        let symbol = match fixup.target {
            _ if let Some((section, offset)) = place => {
                addend = addend.wrapping_add(offset.wrapping_sub(if is_resolved { fixup.at } else { 0 }) as i64);
                self.object.section_symbol(section)
            }
            Anchor::Global(id) => self.global(id),
            Anchor::Library(name) => {
                let st_info = elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_NOTYPE);
                self.symbol(
                    name.into(),
                    SymbolScope::Dynamic,
                    SymbolFlags::Elf { st_info, st_other: elf::STV_DEFAULT.into() },
                )
            }
            local => {
                let (section, offset) = self.places[&local];
                addend = addend.wrapping_add(offset as i64);
                self.object.section_symbol(section)
            }
        };
        if let Some(write_addend) = format.write_addend {
            let bytes = &mut self.object.section_mut(fixup.section).data_mut()[fixup.at as usize..];
            write_addend(r_type, std::mem::take(&mut addend), bytes, self.unit.layout.model.big_endian);
        }
        if is_resolved {
            return Ok(());
        }
        let flags = RelocationFlags::Elf { r_type: elf::RelocationType(r_type) };
        self.object
            .add_relocation(fixup.section, Relocation { offset: fixup.at, symbol, addend, flags })
            .map_err(internal)
    }
}
