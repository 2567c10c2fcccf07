//! Links an object by itself, at fixed addresses.

use std::collections::BTreeMap;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, elf};

use crate::ir::DataModel;
use crate::support::{Fault, Map, Result, Set, decode};
use crate::target::{Decoder, Formula, Origin, Referent};

const GAP: u64 = 64;
/// What a routine, or anything else that the module does not name, gets.
const STUB_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contents {
    Code,
    ReadOnly,
    Writable,
}

pub struct Section {
    pub range: Range<u64>,
    pub contents: Contents,
    /// Zeros follow them.
    pub bytes: Vec<u8>,
}

pub struct Image {
    /// In the order of their addresses.
    sections: Vec<Section>,
    /// What is left.
    free: Range<u64>,
    pub symbols: Map<String, Range<u64>>,
    /// The symbols that neither the object nor the module knows more of than a name.
    pub stubs: Map<u64, String>,
    /// The addresses that relocations refer to, and those that they patch.
    pub targets: Vec<u64>,
    pub patched: Set<u64>,
    /// The relocations of unknown kinds, by their addresses.
    pub unknown: BTreeMap<u64, u32>,
    pub thread_pointer: u64,
    pub global_pointer: u64,
}

/// The size and the alignment of a variable that the module declares.
pub type Declared<'a> = &'a dyn Fn(&str) -> Option<(u64, u64)>;

struct Linker<'a> {
    image: Image,
    file: object::File<'a>,
    model: DataModel,
    sections: Map<object::SectionIndex, u64>,
    symbols: Map<object::SymbolIndex, u64>,
    table: u64,
    entries: Map<u64, u64>,
}

impl Image {
    pub fn new(free: Range<u64>) -> Self {
        let (sections, symbols, stubs, targets, patched, unknown) = Default::default();
        Self {
            thread_pointer: free.start,
            global_pointer: 0,
            sections,
            free,
            symbols,
            stubs,
            targets,
            patched,
            unknown,
        }
    }

    pub fn link(
        free: Range<u64>,
        bytes: &[u8],
        model: DataModel,
        decoder: &dyn Decoder,
        declared: Declared,
    ) -> Result<Self> {
        let file = object::File::parse(bytes).map_err(unreadable)?;
        let (sections, symbols, entries) = Default::default();
        let mut linker = Linker { image: Self::new(free), file, model, sections, symbols, table: 0, entries };
        // Calls do not reach far, so routines come before data.
        linker.place_sections(Contents::Code)?;
        linker.place_undefined(|name| declared(name).is_none(), declared)?;
        let relocations: usize = linker.file.sections().map(|section| section.relocations().count()).sum();
        linker.table = linker.image.add(Contents::ReadOnly, 8 * relocations as u64, 8, Vec::new())?;
        linker.place_sections(Contents::ReadOnly)?;
        linker.place_sections(Contents::Writable)?;
        linker.place_undefined(|name| declared(name).is_some(), declared)?;
        linker.name_symbols()?;
        linker.relocate(decoder)?;
        Ok(linker.image)
    }

    /// The section gets no more alignment than it asks for.
    pub fn add(&mut self, contents: Contents, size: u64, align: u64, bytes: Vec<u8>) -> Result<u64> {
        let align = align.clamp(1, 1 << 24);
        let start = (self.free.start + GAP).next_multiple_of(2 * align) + align;
        self.free.start = start.saturating_add(size);
        if self.free.is_empty() {
            return Err(Fault::nowhere("code and data of more than 700 MiB cannot be validated"));
        }
        self.sections.push(Section { range: start..start + size, contents, bytes });
        Ok(start)
    }

    pub fn add_stub(&mut self, name: &str) -> Result<u64> {
        let address = self.add(Contents::ReadOnly, STUB_BYTES as u64, 8, vec![0xa5; STUB_BYTES])?;
        self.stubs.insert(address, name.into());
        Ok(address)
    }

    fn index(&self, address: u64) -> Option<usize> {
        let index = self.sections.partition_point(|section| section.range.start <= address).checked_sub(1)?;
        self.sections[index].range.contains(&address).then_some(index)
    }

    pub fn section(&self, address: u64) -> Option<&Section> {
        self.index(address).map(|index| &self.sections[index])
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn contents(&self, address: u64) -> Option<Contents> {
        self.section(address).map(|section| section.contents)
    }

    /// The bytes from an address to the end of its section, but for the zeros that end that.
    pub fn bytes(&self, address: u64) -> &[u8] {
        let section = self.section(address);
        section.and_then(|section| section.bytes.get((address - section.range.start) as usize..)).unwrap_or_default()
    }

    pub fn byte(&self, address: u64) -> u8 {
        self.bytes(address).first().copied().unwrap_or(0)
    }

    /// Whether constant data has these bytes at an address.
    pub fn holds(&self, address: u64, bytes: &[Option<u8>]) -> bool {
        let mut pairs = bytes.iter().zip(self.bytes(address).iter().chain(std::iter::repeat(&0)));
        let fits = |section: &Section| {
            section.contents == Contents::ReadOnly && address + bytes.len() as u64 <= section.range.end
        };
        pairs.all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == *own)) && self.section(address).is_some_and(fits)
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) {
        let Some(index) = self.index(address) else { return };
        let section = &mut self.sections[index];
        let start = (address - section.range.start) as usize;
        section.bytes.resize(section.bytes.len().max(start + bytes.len()), 0);
        section.bytes[start..][..bytes.len()].copy_from_slice(bytes);
    }
}

fn unreadable(error: object::Error) -> Fault {
    Fault::nowhere(format!("the object file cannot be read: {error}"))
}

fn contents_of(section: &object::Section) -> Option<Contents> {
    let SectionFlags::Elf { sh_flags, .. } = section.flags() else { return None };
    // What only the loader writes is constant to the program.
    let is_constant =
        !sh_flags.contains(elf::SHF_WRITE) || section.name().is_ok_and(|name| name.starts_with(".data.rel.ro"));
    sh_flags.contains(elf::SHF_ALLOC).then_some(match is_constant {
        _ if sh_flags.contains(elf::SHF_EXECINSTR) => Contents::Code,
        true => Contents::ReadOnly,
        false => Contents::Writable,
    })
}

impl Linker<'_> {
    /// Small data comes last, and then the common symbols, all within reach of the global pointer.
    fn place_sections(&mut self, contents: Contents) -> Result<()> {
        let is_small = |section: &object::Section| section.name().is_ok_and(|name| name.starts_with(".s"));
        for small in [false, true] {
            if small && contents == Contents::Writable {
                self.image.global_pointer = self.image.free.start.next_multiple_of(GAP);
            }
            for section in
                self.file.sections().filter(|own| contents_of(own) == Some(contents) && is_small(own) == small)
            {
                let bytes = section.data().map_err(unreadable)?.into();
                self.sections
                    .insert(section.index(), self.image.add(contents, section.size(), section.align(), bytes)?);
            }
        }
        Ok(())
    }

    fn place_undefined(&mut self, is_wanted: impl Fn(&str) -> bool, declared: Declared) -> Result<()> {
        for symbol in self.file.symbols().filter(|symbol| symbol.section_index().is_none()) {
            let name = decode(symbol.name_bytes().map_err(unreadable)?);
            let address = match declared(&name) {
                _ if !is_wanted(&name) => continue,
                _ if symbol.section() == object::SymbolSection::Absolute => symbol.address(),
                Some((size, align)) => self.image.add(Contents::Writable, size, align, Vec::new())?,
                None => self.image.add_stub(&name)?,
            };
            self.symbols.insert(symbol.index(), address);
        }
        Ok(())
    }

    fn name_symbols(&mut self) -> Result<()> {
        for symbol in self.file.symbols() {
            let name = decode(symbol.name_bytes().map_err(unreadable)?);
            let section = symbol.section_index().and_then(|index| self.sections.get(&index));
            let defined = section.map(|start| start.wrapping_add(symbol.address()));
            let address = if name == "_GLOBAL_OFFSET_TABLE_" { Some(self.table) } else { defined };
            let Some(address) = address.or(self.symbols.get(&symbol.index()).copied()) else { continue };
            self.symbols.insert(symbol.index(), address);
            if !matches!(symbol.kind(), object::SymbolKind::File | object::SymbolKind::Section) {
                self.image.symbols.insert(name.into_owned(), address..address.saturating_add(symbol.size()));
            }
        }
        Ok(())
    }

    fn relocate(&mut self, decoder: &dyn Decoder) -> Result<()> {
        let placed = self.file.sections().filter_map(|section| Some((*self.sections.get(&section.index())?, section)));
        let relocations =
            placed.flat_map(|(start, section)| Vec::from_iter(section.relocations().map(|own| (start, own))));
        let (mut relocations, mut values) = (Vec::from_iter(relocations), Map::default());
        relocations.sort_by_key(|(_, (_, relocation))| {
            let RelocationFlags::Elf { r_type } = relocation.flags() else { return false };
            decoder.formula(r_type.0).is_some_and(|formula| formula.0 == Referent::UpperPart)
        });
        for (start, (offset, relocation)) in relocations {
            let (RelocationFlags::Elf { r_type }, place) = (relocation.flags(), start.wrapping_add(offset)) else {
                continue;
            };
            let symbol = match relocation.target() {
                RelocationTarget::Symbol(index) => self.symbols.get(&index).copied(),
                _ => Some(0),
            };
            let (Some(symbol), Some(Formula(referent, origin))) = (symbol, decoder.formula(r_type.0)) else {
                self.image.unknown.insert(place, r_type.0);
                continue;
            };
            let mut bytes = Vec::from_iter(self.image.bytes(place).iter().take(16).copied());
            let addend = relocation.addend().wrapping_add(decoder.addend(r_type.0, &bytes));
            let (address, offset) =
                (symbol.wrapping_add_signed(addend), symbol.wrapping_sub(self.image.thread_pointer));
            let value = match referent {
                Referent::Symbol => address,
                Referent::ThreadOffset => offset.wrapping_add_signed(addend),
                Referent::Entry => self.entry(symbol).wrapping_add_signed(addend),
                Referent::ThreadOffsetEntry => self.entry(offset).wrapping_add_signed(addend),
                Referent::UpperPart => match values.get(&symbol) {
                    Some(&value) => value,
                    None => {
                        self.image.unknown.insert(place, r_type.0);
                        continue;
                    }
                },
            };
            let origin = match origin {
                Origin::Zero => 0,
                Origin::Place => place,
                Origin::Table => self.table,
                Origin::GlobalPointer => self.image.global_pointer,
            };
            // A mark for relaxation follows the relocation that counts.
            values.entry(place).or_insert(value.wrapping_sub(origin));
            decoder.patch(r_type.0, &mut bytes, value.wrapping_sub(origin), place);
            self.image.write(place, &bytes);
            self.image.targets.extend((referent != Referent::UpperPart).then_some(address));
            self.image.patched.extend((symbol != 0).then_some(place));
        }
        self.image.targets.sort_unstable();
        self.image.targets.dedup();
        Ok(())
    }

    fn entry(&mut self, value: u64) -> u64 {
        let next = self.table + 8 * self.entries.len() as u64;
        let entry = *self.entries.entry(value).or_insert(next);
        self.image.write(entry, &self.model.bytes_of(&value.into(), self.model.pointer_bits as usize / 8));
        entry
    }
}
