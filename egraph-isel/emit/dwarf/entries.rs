//! One unit's tree of entries. An entry is made, inside its scope's, when something first names its node, and filled later.

use gimli::constants::*;
use gimli::write::{AttributeValue as Value, UnitEntryId as EntryId};

use super::bytes::Anchors;
use super::lines::{LineTable, Lines};
use super::locations::Encoder;
use crate::debug::{Location, enclosing};
use crate::emit::prelude::*;
use crate::ir::{MetaId, MetaNode, Module};
use crate::support::{MAX_NESTING, encode_name};

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// An assembler makes the line table, and may move instructions.
    pub as_text: bool,
    /// Most of it goes to a file that has no relocations.
    pub is_split: bool,
    /// It is for NVIDIA's debugger, which knows address spaces and no lists.
    pub is_for_gpu: bool,
}

/// What all units of a module share.
#[derive(Default)]
pub struct Shared {
    pub anchors: Anchors,
    pub lines: Lines,
    /// The blocks that declare something, and the functions that have been inlined somewhere.
    pub declaring: Set<MetaId>,
    pub inlined: Set<MetaId>,
    pub style: Style,
}

pub struct Entries<'a> {
    pub module: &'a Module,
    pub model: &'a ir::DataModel,
    pub shared: &'a mut Shared,
    pub unit: gimli::write::Unit,
    pub table: LineTable,
    made: Map<MetaId, EntryId>,
    pub unfilled: Vec<(MetaId, EntryId)>,
}

impl Shared {
    pub fn new(module: &Module, style: Style) -> Self {
        let mut own = Self { style, ..Self::default() };
        let is_in_other_file = |id: &MetaId| *module.metadata[*id].kind == *"DILexicalBlockFile";
        let mut called = Set::default();
        for node in &module.metadata {
            match &*node.kind {
                "DILocalVariable" | "DIGlobalVariable" | "DIImportedEntity" => {
                    let outward = std::iter::successors(node.node("scope"), |&id| module.metadata[id].node("scope"));
                    own.declaring.extend(outward.take(MAX_NESTING as usize).find(|id| !is_in_other_file(id)));
                }
                "DILocation" if node.node("inlinedAt").is_some() => called.extend(node.node("scope")),
                _ => {}
            }
        }
        own.inlined = called.into_iter().map(|scope| enclosing(module, &Set::default(), scope)).collect();
        own
    }
}

/// The constant that LLVM spells so, among the first of its kind.
pub fn named<T: Copy>(
    word: &str,
    all: impl IntoIterator<Item = T>,
    spelling: fn(&T) -> Option<&'static str>,
) -> Option<T> {
    all.into_iter().find(|own| spelling(own) == Some(word))
}

/// `None` for a node that has no entry.
pub fn tag_of(node: &MetaNode) -> Option<DwTag> {
    let stated = named(node.word("tag"), (1..0x4c).chain(0x4106..0x4109).map(DwTag), DwTag::static_string);
    if stated.is_some() {
        return stated;
    }
    Some(match &*node.kind {
        "DIBasicType" | "DIFixedPointType" => DW_TAG_base_type,
        "DISubroutineType" => DW_TAG_subroutine_type,
        "DIStringType" => DW_TAG_string_type,
        "DISubrange" | "DISubrangeType" => DW_TAG_subrange_type,
        "DIEnumerator" => DW_TAG_enumerator,
        "DISubprogram" => DW_TAG_subprogram,
        "DILexicalBlock" => DW_TAG_lexical_block,
        "DINamespace" => DW_TAG_namespace,
        "DIModule" => DW_TAG_module,
        "DICommonBlock" => DW_TAG_common_block,
        "DILabel" => DW_TAG_label,
        "DILocalVariable" if node.number("arg") > 0 => DW_TAG_formal_parameter,
        "DILocalVariable" | "DIGlobalVariable" => DW_TAG_variable,
        "DITemplateTypeParameter" => DW_TAG_template_type_parameter,
        "DITemplateValueParameter" => DW_TAG_template_value_parameter,
        _ => return None,
    })
}

impl<'a> Entries<'a> {
    pub fn new(
        module: &'a Module,
        model: &'a ir::DataModel,
        shared: &'a mut Shared,
        encoding: gimli::Encoding,
        table: LineTable,
    ) -> Self {
        let unit = gimli::write::Unit::new(encoding, gimli::write::LineProgram::none());
        Self { module, model, shared, unit, table, made: Map::default(), unfilled: Vec::new() }
    }

    pub fn entry(&mut self, node: MetaId) -> Option<EntryId> {
        // What a class declares is defined outside it.
        let outer = |&id: &MetaId| {
            let own = &self.module.metadata[id];
            let scope =
                own.node("scope").filter(|_| own.node("declaration").is_none() || *own.kind != *"DISubprogram")?;
            Some(enclosing(self.module, &self.shared.declaring, scope))
                .filter(|&own| tag_of(&self.module.metadata[own]).is_some())
        };
        let (mut missing, mut parent) = (Vec::new(), self.unit.root());
        for id in std::iter::successors(Some(node), outer).take(MAX_NESTING as usize) {
            match self.made.get(&id) {
                Some(&known) => {
                    parent = known;
                    break;
                }
                None => missing.push(id),
            }
        }
        missing.into_iter().rev().try_fold(parent, |parent, id| self.member(parent, id))
    }

    /// The entry of a node that belongs to a parent, whatever scope it names.
    pub fn member(&mut self, parent: EntryId, node: MetaId) -> Option<EntryId> {
        if let Some(&known) = self.made.get(&node) {
            return Some(known);
        }
        let entry = self.copy(parent, node)?;
        self.made.insert(node, entry);
        Some(entry)
    }

    /// A new entry for a node that several parents may list.
    pub fn copy(&mut self, parent: EntryId, node: MetaId) -> Option<EntryId> {
        let entry = self.unit.add(parent, tag_of(&self.module.metadata[node])?);
        self.unfilled.push((node, entry));
        Some(entry)
    }

    pub fn set(&mut self, entry: EntryId, name: DwAt, value: Value) {
        self.unit.get_mut(entry).set(name, value);
    }

    pub fn set_text(&mut self, entry: EntryId, name: DwAt, text: &str) {
        if !text.is_empty() {
            self.set(entry, name, Value::String(encode_name(text)));
        }
    }

    pub fn set_flag(&mut self, entry: EntryId, name: DwAt, holds: bool) {
        if holds {
            self.set(entry, name, Value::FlagPresent);
        }
    }

    pub fn refer(&mut self, entry: EntryId, name: DwAt, node: Option<MetaId>) {
        if let Some(other) = node.and_then(|node| self.entry(node)) {
            self.set(entry, name, Value::UnitRef(other));
        }
    }

    /// The attributes are for the file, the line and the column.
    pub fn set_place(&mut self, entry: EntryId, names: [DwAt; 3], node: MetaId) {
        let Some((number, line @ 1.., column)) = self.shared.lines.place(self.module, node) else { return };
        let own = self.table.file(&self.shared.lines, number).1;
        self.set(entry, names[0], Value::Udata(if self.shared.style.as_text { number as u64 } else { own }));
        self.set(entry, names[1], Value::Udata(line.into()));
        if column > 0 {
            self.set(entry, names[2], Value::Udata(column.into()));
        }
    }

    pub fn encode(&mut self, location: &Location, frame: Option<Anchor<'static>>) -> gimli::write::Expression {
        Encoder { module: self.module, model: self.model, anchors: &mut self.shared.anchors, frame }.location(location)
    }

    /// The nodes of the tuple that a field names.
    pub fn listed(&self, node: MetaId, field: &str) -> impl Iterator<Item = MetaId> + use<'a> {
        let module = self.module;
        module.metadata[node].node(field).into_iter().flat_map(|list| module.metadata[list].nodes())
    }
}
