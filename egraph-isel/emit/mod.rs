//! Writes a compiled module as assembly text or as an ELF object.

mod assembly;
mod data;
mod elf;
mod encode;
mod sections;

use crate::collections::Map;
use crate::graph::BlockId;
use crate::ir::{GlobalId, Linkage, Module};
use crate::machine::Code;
use crate::rules::Isa;
use crate::scalar::Symbol;
pub use assembly::{Spelled, syntax_text, write_assembly};
pub use data::Initialiser;
pub use elf::write_object;
#[cfg(test)]
pub use encode::encode;
pub use sections::arrange;

/// What a target's object files look like.
#[derive(Clone, Copy)]
pub struct Format {
    pub architecture: object::Architecture,
    pub flags: u32,
    /// For each size of a datum, the relocation that makes it an address, and the one that makes it a distance.
    pub absolute: &'static [(u8, u32)],
    pub relative: &'static [(u8, u32)],
    pub code_align: u64,
    /// Even an empty object gets an address of its own.
    pub pads_empty_objects: bool,
    /// What the section of the variables in another address space is called, before that space's number.
    pub space_section: Option<&'static str>,
    /// For relocations that keep their addend in the bytes that they patch.
    pub write_addend: Option<AddendWriter>,
    /// The relocation of a call, if one within a section is to be resolved here.
    pub local_call: Option<u32>,
    /// Turns a little-endian instruction word into a big-endian one.
    pub reorder_word: fn(&mut [u8]),
}

/// Takes the kind of relocation, the addend, the bytes from its place on, and whether they are big-endian.
pub type AddendWriter = fn(u32, i64, &mut [u8], bool);

/// Everything that goes into one output file.
pub struct Unit<'m> {
    pub module: &'m Module,
    pub isa: &'m Isa,
    pub format: Format,
    pub bundler: Option<&'m dyn crate::machine::Bundler>,
    pub layout: &'m crate::ir::Layout<'m>,

    /// What each number that the loader patches is until then.
    pub patched: Map<GlobalId, u64>,
    by_name: Map<&'m str, GlobalId>,
    /// By global: the code of each function that is defined.
    pub code: &'m [Option<Code>],
    pub sections: Vec<Section>,
    /// Each alias, with the object and the offset that it names.
    pub aliases: Vec<(GlobalId, GlobalId, i64)>,
    /// Tentative definitions, with their sizes and alignments.
    pub commons: Vec<(GlobalId, u64, u64)>,
}

pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    ReadOnly,
    /// NUL-terminated strings, which the linker may merge.
    Strings,
    Data,
    Zeros,
    Constructors,
    Destructors,
    /// It describes the rest, and is not loaded.
    Description,
}

pub struct Item {
    pub name: Option<Anchor<'static>>,
    pub align: u64,
    /// `None` for a function, whose code is in [`Unit::code`].
    pub data: Option<Vec<Chunk>>,
    /// Where the source defines it.
    pub offset: u32,
}

#[derive(Clone, Debug)]
pub enum Chunk {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address { bytes: u8, value: Address },
}

/// `plus - minus + offset`
#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    pub plus: Option<Anchor<'static>>,
    pub minus: Option<Anchor<'static>>,
    pub offset: i64,
    /// It has been moved to another address space.
    pub is_cast: bool,
}

/// Something whose address the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor<'a> {
    Global(GlobalId),
    Library(&'a str),
    Table(GlobalId, usize),
    /// A block of a function's machine code.
    Block(GlobalId, BlockId),
}

impl Chunk {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Zeros(count) => *count,
            Self::Address { bytes, .. } => (*bytes).into(),
        }
    }
}

impl<'m> Unit<'m> {
    /// What a symbol of `function`'s code stands for.
    pub fn anchor(&self, function: GlobalId, symbol: &'m Symbol) -> Anchor<'m> {
        match symbol {
            Symbol::Global(id) => Anchor::Global(*id),
            Symbol::Library(name) => {
                self.by_name.get(name.as_str()).map_or(Anchor::Library(name), |&id| Anchor::Global(id))
            }
            Symbol::Table(index) => Anchor::Table(function, *index),
            &Symbol::Block(owner, label) => Anchor::Block(owner, label),
            Symbol::Label(owner, label) => self.label(*owner, *label),
        }
    }

    /// A label that no jump can reach stands at the start of its function.
    fn label(&self, function: GlobalId, label: BlockId) -> Anchor<'static> {
        let Some(code) = &self.code[function] else { return Anchor::Global(function) };
        let found = code.surroundings.labels.iter().find(|known| known.0 == label);
        Anchor::Block(function, found.map_or(crate::graph::ENTRY, |found| found.1))
    }

    /// The section and the offset of everything that has a name.
    pub fn places(&self) -> Map<Anchor<'static>, (&str, u64)> {
        let mut places = Map::default();
        for section in &self.sections {
            let mut end = 0u64;
            for item in &section.items {
                let start = end.next_multiple_of(item.align);
                let code = if let Some(Anchor::Global(id)) = item.name { self.code[id].as_ref() } else { None };
                end = start
                    + item.data.iter().flatten().map(Chunk::size).sum::<u64>()
                    + code.map_or(0, |code| code.size(self.isa));
                places.extend(item.name.map(|name| (name, (section.name.as_str(), start))));
            }
        }
        places
    }

    /// The bits of a symbol operand that is a patched number.
    fn patched_bits(&self, function: GlobalId, symbol: &'m Symbol) -> Option<u64> {
        if let Anchor::Global(id) = self.anchor(function, symbol) { self.patched.get(&id).copied() } else { None }
    }

    pub fn is_function(&self, id: GlobalId) -> bool {
        matches!(self.module.types[self.module.globals[id].value_type], crate::ir::Type::Function { .. })
    }

    pub fn symbol_name(&self, id: GlobalId) -> String {
        let global = &self.module.globals[id];
        let name = global.name.trim_start_matches('\u{1}');
        match global.linkage {
            // The underscore keeps these apart from the labels of blocks and tables.
            Linkage::Private => format!(".L{}{name}", if name.starts_with('.') { "" } else { "_" }),
            _ => name.into(),
        }
    }
}
