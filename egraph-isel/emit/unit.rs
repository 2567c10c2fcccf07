//! Everything that goes into one output file: sections, their items, and the names of those.

use crate::assembler::symbol_name;
use crate::code::Code;
use crate::ir::{self, GlobalId, Module};
use crate::rules::Isa;
use crate::scalar::Symbol;
use crate::support::{BlockId, ENTRY, Map, Set};
use crate::target::{Bundler, Format};

/// What the local symbols of outlined routines start with, as in LLVM.
pub const OUTLINED_PREFIX: &str = "OUTLINED_FUNCTION_";

/// The section and the offset of each thing that has a name.
pub type Places<'a> = Map<Anchor<'a>, (&'a str, u64)>;

/// Everything that goes into one output file.
pub struct Unit<'m> {
    pub module: &'m Module,
    pub isa: &'m Isa,
    pub format: Format,
    pub bundler: Option<&'m dyn Bundler>,
    pub layout: &'m ir::Layout<'m>,

    /// What each number that the loader patches is until then.
    pub patched: Map<GlobalId, u64>,
    pub by_name: Map<&'m str, GlobalId>,
    /// By global: the code of each function that is defined. The hosts of shared routines follow.
    pub code: &'m [Option<Code>],
    pub sections: Vec<Section>,
    /// Each alias, with the object and the offset that it names.
    pub aliases: Vec<(GlobalId, GlobalId, i64)>,
    /// The symbols that stand for a number.
    pub numbers: Vec<(GlobalId, i64)>,
    /// Tentative definitions, with their sizes and alignments.
    pub commons: Vec<(GlobalId, u64, u64)>,
    /// By global: whether the linker may shorten a function's code.
    pub relaxed: Vec<bool>,
    /// For assembly text: the directives that stand before an instruction, by its function and its index.
    pub directives: Map<(GlobalId, usize), Vec<String>>,
    /// For assembly text: the files that those number.
    pub files: Vec<String>,
    pub numbered_anchors: usize,
    /// For each host of routines that other modules may have too: what stands for its contents.
    pub digests: Map<GlobalId, String>,
}

pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    pub items: Vec<Item>,
    pub group: Option<Group>,
    /// The linker keeps it even if nothing refers to it.
    pub is_retained: bool,
    /// The linker leaves it out.
    pub is_excluded: bool,
    /// It is kept and ordered with the section of this global.
    pub linked_to: Option<GlobalId>,
}

/// Sections that are kept or dropped together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    pub name: String,
    /// The linker keeps one group of this name.
    pub is_comdat: bool,
}

impl Group {
    pub fn of(global: &ir::Global) -> Option<Self> {
        Some(Self { name: global.comdat.clone()?, is_comdat: !global.keeps_duplicates })
    }
}

impl Section {
    pub fn new(name: &str, kind: SectionKind, items: Vec<Item>) -> Self {
        Self { name: name.into(), kind, items, group: None, is_retained: false, is_excluded: false, linked_to: None }
    }

    /// By the letters that assemblers have for them.
    pub fn flags(&self) -> String {
        let (is_linked, is_grouped) = (self.linked_to.is_some(), self.group.is_some());
        let added = [(self.is_excluded, 'e'), (is_linked, 'o'), (is_grouped, 'G'), (self.is_retained, 'R')];
        let own = if self.is_excluded { "" } else { self.kind.header().0 };
        own.chars().chain(added.into_iter().filter(|flag| flag.0).map(|flag| flag.1)).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionKind {
    Code,
    ReadOnly,
    /// NUL-terminated strings, which the linker may merge.
    Strings,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    EarlyConstructors,
    Constructors,
    Destructors,
    Note,
    WritableNote,
    /// It describes the rest, and is not loaded, like those that follow.
    Description,
    Remarks,
    Libraries,
    LinkerOptions,
}

impl SectionKind {
    /// Its flags and its type as assemblers spell them, and the number of that type.
    pub fn header(self) -> (&'static str, &'static str, u32) {
        match self {
            Self::Code => ("ax", "progbits", 1),
            Self::ReadOnly => ("a", "progbits", 1),
            Self::Strings => ("aMS", "progbits,1", 1),
            Self::Data => ("aw", "progbits", 1),
            Self::Zeros => ("aw", "nobits", 8),
            Self::ThreadData => ("awT", "progbits", 1),
            Self::ThreadZeros => ("awT", "nobits", 8),
            Self::EarlyConstructors => ("aw", "preinit_array", 16),
            Self::Constructors => ("aw", "init_array", 14),
            Self::Destructors => ("aw", "fini_array", 15),
            Self::Note => ("a", "note", 7),
            Self::WritableNote => ("aw", "note", 7),
            Self::Description => ("", "progbits", 1),
            Self::Remarks => ("MS", "progbits,1", 1),
            Self::Libraries => ("MS", "llvm_dependent_libraries,1", 0x6fff_4c04),
            Self::LinkerOptions => ("e", "llvm_linker_options", 0x6fff_4c01),
        }
    }
}

pub struct Item {
    pub name: Option<Anchor<'static>>,
    pub align: u64,
    /// `None` for a function or for routines, whose code is in [`Unit::code`].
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

/// `(plus - minus + offset) >> shift`
#[derive(Clone, Copy, Debug, Default)]
pub struct Address {
    pub plus: Option<Anchor<'static>>,
    pub minus: Option<Anchor<'static>>,
    pub offset: i64,
    /// Only for a distance within a function.
    pub shift: u8,
    /// It has been moved to another address space.
    pub is_cast: bool,
}

/// Something whose address the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor<'a> {
    Global(GlobalId),
    Library(&'a str),
    /// The start of a host of shared routines.
    Routines(GlobalId),
    Table(GlobalId, usize),
    /// A block of a function's machine code.
    Block(GlobalId, BlockId),
    Pool(GlobalId, usize),
    /// An instruction of a function, or its end.
    Inst(GlobalId, usize),
    /// Something that describes the program.
    Numbered(usize),
}

impl Item {
    pub fn code(&self) -> Option<GlobalId> {
        match (self.name?, &self.data) {
            (Anchor::Global(id) | Anchor::Routines(id), None) => Some(id),
            _ => None,
        }
    }

    pub fn of(name: Anchor<'static>, align: u64, chunks: Vec<Chunk>) -> Self {
        Self { name: Some(name), align, data: Some(chunks), offset: 0 }
    }
}

impl Chunk {
    /// `plus - minus + offset`
    pub fn distance(bytes: u8, plus: Anchor<'static>, minus: Anchor<'static>, offset: i64) -> Self {
        Self::Address { bytes, value: Address { plus: Some(plus), minus: Some(minus), offset, ..Address::default() } }
    }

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
            Symbol::TableBase(index) => {
                Anchor::Block(function, self.code[function].as_ref().map_or(ENTRY, |code| code.table_base(*index)))
            }
            Symbol::Pool(index) => Anchor::Pool(function, *index),
            &Symbol::Block(owner, label) => Anchor::Block(owner, label),
            Symbol::Label(owner, label) => self.label(*owner, *label),
        }
    }

    pub fn new_anchor(&mut self) -> Anchor<'static> {
        self.numbered_anchors += 1;
        Anchor::Numbered(self.numbered_anchors)
    }

    /// The functions that are defined, in the order of the source.
    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &'m Code)> + use<'m> {
        let code = self.code;
        self.module
            .source_order()
            .into_iter()
            .filter_map(move |id| Some((id, code[id].as_ref().filter(|own| own.folded_into.is_none())?)))
    }

    /// The functions, and then the hosts of shared routines.
    pub fn all_code(&self) -> Vec<(GlobalId, &'m Code)> {
        let hosts = self.sections.iter().flat_map(|section| &section.items).filter_map(Item::code);
        let hosts = hosts.filter(|id| id.index() >= self.module.globals.len());
        self.functions().chain(hosts.filter_map(|id| Some((id, self.code[id].as_ref()?)))).collect()
    }

    /// Where the source defines a function, or one that routines serve.
    pub fn source_offset(&self, id: GlobalId) -> u32 {
        self.module.globals[self.code[id].as_ref().and_then(|code| code.serves).unwrap_or(id)].offset
    }

    pub fn routine_name(&self, host: GlobalId, number: usize) -> String {
        let stem = self.digests.get(&host).cloned().unwrap_or_else(|| host.0.to_string());
        let mut names =
            std::iter::successors(Some(format!("{OUTLINED_PREFIX}{stem}_{number}")), |name| Some(format!("{name}_")));
        names.find(|name| !self.by_name.contains_key(&**name)).expect("names never run out")
    }

    /// The symbol of the routine at a label, if one starts there.
    pub fn routine_at(&self, host: GlobalId, label: BlockId) -> Option<String> {
        let shared = &self.code[host].as_ref()?.shared;
        Some(self.routine_name(host, shared.binary_search(&label).ok()?))
    }

    /// The name and the instructions of each routine that follows a function, or that a host has.
    pub fn outlined_routines(&self, host: GlobalId, code: &Code) -> Vec<(String, std::ops::Range<usize>)> {
        let bounds = Vec::from_iter(code.shared.iter().map(|&label| code.label_index(label)).chain([code.insts.len()]));
        bounds
            .windows(2)
            .enumerate()
            .map(|(number, pair)| (self.routine_name(host, number), pair[0]..pair[1]))
            .collect()
    }

    /// The instructions that data refers to.
    pub fn named_insts(&self) -> Set<(GlobalId, usize)> {
        let chunks =
            self.sections.iter().flat_map(|section| &section.items).flat_map(|item| item.data.iter().flatten());
        let anchors = chunks.filter_map(|chunk| {
            if let Chunk::Address { value, .. } = chunk { Some([value.plus, value.minus]) } else { None }
        });
        let inst =
            |anchor: Option<Anchor<'_>>| if let Anchor::Inst(id, index) = anchor? { Some((id, index)) } else { None };
        anchors.flatten().filter_map(inst).collect()
    }

    /// A label that no jump can reach stands at the start of its function.
    pub fn label(&self, function: GlobalId, label: BlockId) -> Anchor<'static> {
        let Some(code) = &self.code[function] else { return Anchor::Global(function) };
        let found = code.info.labels.iter().find(|known| known.0 == label);
        Anchor::Block(function, found.map_or(ENTRY, |found| found.1))
    }

    /// The section and the offset of everything that has a name.
    pub fn places(&self) -> Places<'_> {
        let mut places = Map::default();
        for section in &self.sections {
            let mut end = 0u64;
            for item in &section.items {
                let start = end.next_multiple_of(item.align);
                let code = item.code().and_then(|id| self.code[id].as_ref());
                let data: u64 = item.data.iter().flatten().map(Chunk::size).sum();
                end = start + data + code.map_or(0, |code| code.size(self.isa));
                places.extend(item.name.map(|name| (name, (section.name.as_str(), start))));
            }
        }
        places
    }

    /// The bits of a symbol operand that is a patched number.
    pub fn patched_bits(&self, function: GlobalId, symbol: &'m Symbol) -> Option<u64> {
        if let Anchor::Global(id) = self.anchor(function, symbol) { self.patched.get(&id).copied() } else { None }
    }

    /// The source's name without its folders, which say more about a machine than about the program.
    pub fn file_name(&self) -> Option<&str> {
        self.module.source_name.as_ref()?.rsplit('/').next()
    }

    /// The section that a variable's address space implies.
    pub fn space_section(&self, global: &ir::Global) -> Option<String> {
        let stem = self.format.space_section?;
        (global.address_space != 0).then(|| format!("{stem}{}", global.address_space))
    }

    pub fn is_function(&self, id: GlobalId) -> bool {
        matches!(self.module.types[self.module.globals[id].value_type], ir::Type::Function { .. })
    }

    pub fn symbol_name(&self, id: GlobalId) -> String {
        symbol_name(&self.module.globals[id])
    }
}
