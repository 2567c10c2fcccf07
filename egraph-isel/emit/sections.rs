//! Decides what goes into which section.

use super::data::{Initialiser, unrepresentable};
use super::{Address, Anchor, Chunk, Format, Item, Section, SectionKind, Unit};
use crate::collections::{Map, Set};
use crate::diagnostic::{Fault, Result};
use crate::ir::{
    ConstId, ConstKind, Global, GlobalId, GlobalKind, Layout, Linkage, MAX_OBJECT_BYTES, Module, Type, Value,
};
use crate::machine::Code;

/// What a file may hold besides zeros that take no room in it.
const MAX_STORED_BYTES: u64 = 1 << 31;
const MAX_STORED_ALIGN: u64 = 1 << 24;
const DEFAULT_PRIORITY: u64 = 65535;

#[derive(Clone, Copy)]
pub struct Arrangement {
    pub position_independent: bool,
    /// Each function, or each variable, gets a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
}

struct Arranger<'m> {
    unit: Unit<'m>,
    layout: &'m Layout<'m>,
    how: Arrangement,
    /// The globals that `llvm.used` lists.
    retained: Set<GlobalId>,
    numbers: Map<(String, Option<String>), usize>,
    stored_bytes: u64,
    zero_bytes: u64,
}

pub fn arrange<'m>(
    module: &'m Module,
    layout: &'m Layout<'m>,
    isa: &'m crate::rules::Isa,
    format: Format,
    code: &'m [Option<Code>],
    how: Arrangement,
) -> Result<Unit<'m>> {
    let (sections, aliases, commons, patched, relaxed, directives, files, numbered_anchors) = Default::default();
    let by_name: Map<&str, GlobalId> =
        module.globals.iter().enumerate().map(|(id, global)| (global.name.as_str(), GlobalId::new(id))).collect();
    let retained = match by_name.get("llvm.used").map(|&id| &module.globals[id].kind) {
        Some(&GlobalKind::Variable { initialiser: Some(list), .. }) if format.has_system_linker => {
            module.listed_globals(list).into_iter().flatten().collect()
        }
        _ => Set::default(),
    };
    let unit = Unit {
        module,
        isa,
        format,
        bundler: None,
        layout,
        patched,
        by_name,
        code,
        sections,
        aliases,
        commons,
        relaxed,
        directives,
        files,
        numbered_anchors,
    };
    let mut arranger =
        Arranger { unit, layout, how, retained, numbers: Map::default(), stored_bytes: 0, zero_bytes: 0 };
    for id in module.source_order().into_iter().filter(|&id| module.globals[id].is_defined()) {
        let global = &module.globals[id];
        arranger.global(id, global).map_err(|fault| fault.or_at(global.offset).in_function(&global.name))?;
    }
    Ok(arranger.unit)
}

impl Arranger<'_> {
    fn initialiser(&self) -> Initialiser<'_> {
        Initialiser { module: self.unit.module, unit: Some(&self.unit), layout: self.layout, chunks: Vec::new() }
    }

    /// The usual section of a kind, or one for this global alone.
    fn section_name(&self, stem: &str, id: GlobalId) -> String {
        let global = &self.unit.module.globals[id];
        let is_wanted = if global.function().is_some() { self.how.function_sections } else { self.how.data_sections };
        let is_alone = is_wanted || global.comdat.is_some() || self.retained.contains(&id);
        if is_alone { format!("{stem}.{}", self.unit.symbol_name(id)) } else { stem.into() }
    }

    /// The item is kept or dropped with its `owner`.
    fn place(&mut self, name: &str, kind: SectionKind, owner: Option<GlobalId>, item: Item) -> Result<()> {
        let group = owner.and_then(|id| self.unit.module.globals[id].comdat.clone());
        let size = item.data.iter().flatten().map(Chunk::size).sum::<u64>() + item.align;
        let (total, limit) = if matches!(kind, SectionKind::Zeros | SectionKind::ThreadZeros) {
            (&mut self.zero_bytes, MAX_OBJECT_BYTES)
        } else {
            (&mut self.stored_bytes, MAX_STORED_BYTES)
        };
        *total += size;
        if *total >= limit || item.align > MAX_STORED_ALIGN {
            return Err(Fault::nowhere("the module's data is too large, or too strictly aligned")
                .note("the limits are 2 GiB of initialised data and an alignment of 16 MiB"));
        }
        let sections = &mut self.unit.sections;
        let number = *self.numbers.entry((name.into(), group.clone())).or_insert_with(|| {
            sections.push(Section { group, ..Section::new(name, kind, Vec::new()) });
            sections.len() - 1
        });
        let section = &mut sections[number];
        section.kind = match (section.kind, kind) {
            (old, new) if old == new => old,
            (
                SectionKind::ThreadData | SectionKind::ThreadZeros,
                SectionKind::ThreadData | SectionKind::ThreadZeros,
            ) => SectionKind::ThreadData,
            (SectionKind::ThreadData | SectionKind::ThreadZeros, _)
            | (_, SectionKind::ThreadData | SectionKind::ThreadZeros) => {
                return Err(Fault::nowhere(format!("the section `{name}` cannot be thread-local only in part")));
            }
            (SectionKind::Code, _) | (_, SectionKind::Code) => SectionKind::Code,
            _ => SectionKind::Data,
        };
        section.is_retained |= owner.is_some_and(|id| self.retained.contains(&id));
        section.items.push(item);
        Ok(())
    }

    fn global(&mut self, id: GlobalId, global: &Global) -> Result<()> {
        match global.kind {
            _ if global.thread_local.is_some() && !self.unit.format.has_system_linker => {
                Err(Fault::nowhere("this target has no thread-local variables"))
            }
            GlobalKind::Variable { initialiser: Some(list), .. } if global.name.starts_with("llvm.") => {
                self.special(global, list)
            }
            GlobalKind::Variable { initialiser: Some(contents), constant } => {
                self.variable(id, global, contents, constant)
            }
            GlobalKind::Alias(_) => self.alias(id),
            _ => self.function(id, global),
        }
    }

    fn function(&mut self, id: GlobalId, global: &Global) -> Result<()> {
        let (align, offset) = (global.align.unwrap_or(1).max(self.unit.format.code_align), global.offset);
        self.place(
            &global.section.clone().unwrap_or_else(|| self.section_name(".text", id)),
            SectionKind::Code,
            Some(id),
            Item { name: Some(Anchor::Global(id)), align, data: None, offset },
        )?;
        let constants = self.section_name(".rodata", id);
        for (index, bytes) in self.unit.code[id].iter().flat_map(Code::loaded_constants) {
            let item = Item::of(Anchor::Pool(id, index), bytes.len() as u64, vec![Chunk::Bytes(bytes.clone())]);
            self.place(&constants, SectionKind::ReadOnly, Some(id), item)?;
        }
        for (index, table) in self.unit.code[id].iter().flat_map(|code| &code.surroundings.tables).enumerate() {
            let name = Some(Anchor::Table(id, index));
            let bytes = if table.relative { 4 } else { self.layout.model.pointer_bits as u8 / 8 };
            let entry = |&block| Chunk::Address {
                bytes,
                value: Address {
                    is_cast: false,
                    plus: Some(Anchor::Block(id, block)),
                    minus: name.filter(|_| table.relative),
                    offset: 0,
                },
            };
            self.place(
                &constants,
                SectionKind::ReadOnly,
                Some(id),
                Item { name, align: bytes.into(), data: Some(table.targets.iter().map(entry).collect()), offset },
            )?;
        }
        Ok(())
    }

    fn variable(&mut self, id: GlobalId, global: &Global, contents: ConstId, constant: bool) -> Result<()> {
        let (size, align) =
            (self.layout.size(global.value_type), global.align.unwrap_or(self.layout.align(global.value_type)));
        if global.linkage == Linkage::Common {
            self.unit.commons.push((id, size.max(1), align));
            return Ok(());
        }
        let mut initialiser = self.initialiser();
        initialiser
            .constant(contents, size.max(u64::from(global.section.is_none() && self.unit.format.pads_empty_objects)))?;
        let chunks = initialiser.chunks;
        let is_zero = chunks.iter().all(|chunk| matches!(chunk, Chunk::Zeros(_)));
        let is_relocated = self.how.position_independent
            && chunks.iter().any(|chunk| matches!(chunk, Chunk::Address { value, .. } if value.minus.is_none()));
        let is_terminated = |text: &[u8]| std::ffi::CStr::from_bytes_with_nul(text).is_ok();
        let is_string =
            matches!(&self.unit.module.constants[contents].kind, ConstKind::Bytes(text) if is_terminated(text));
        let has_prefix = |name: &str, prefix: &str| {
            name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let space = self.unit.format.space_section.filter(|_| global.address_space != 0);
        let space = space.map(|stem| format!("{stem}{}", global.address_space));
        let named = global.section.as_deref().or(space.as_deref());
        let (name, kind) = match named {
            None if global.thread_local.is_some() && is_zero => (".tbss", SectionKind::ThreadZeros),
            _ if global.thread_local.is_some() => (named.unwrap_or(".tdata"), SectionKind::ThreadData),
            Some(name) if has_prefix(name, ".init_array") => (name, SectionKind::Constructors),
            Some(name) if has_prefix(name, ".fini_array") => (name, SectionKind::Destructors),
            Some(name) if has_prefix(name, ".bss") && is_zero => (name, SectionKind::Zeros),
            Some(name) if has_prefix(name, ".text") => (name, SectionKind::Code),
            Some(name) => (name, if constant && !is_relocated { SectionKind::ReadOnly } else { SectionKind::Data }),
            None if constant && is_string && align == 1 && global.unnamed_address && global.is_local() => {
                (".rodata.str1.1", SectionKind::Strings)
            }
            None if constant && is_relocated => (".data.rel.ro", SectionKind::Data),
            None if constant => (".rodata", SectionKind::ReadOnly),
            None if is_zero => (".bss", SectionKind::Zeros),
            None => (".data", SectionKind::Data),
        };
        let is_shared = named.is_some() || kind == SectionKind::Strings && !self.retained.contains(&id);
        self.place(
            &if is_shared { name.into() } else { self.section_name(name, id) },
            kind,
            Some(id),
            Item { name: Some(Anchor::Global(id)), align, data: Some(chunks), offset: global.offset },
        )
    }

    fn alias(&mut self, id: GlobalId) -> Result<()> {
        let (globals, mut offset, mut named) = (&self.unit.module.globals, 0i64, id);
        for _ in 0..crate::llvm::MAX_NESTING {
            let GlobalKind::Alias(target) = globals[named].kind else { break };
            let Address { plus: Some(Anchor::Global(next)), minus: None, offset: step, .. } =
                self.initialiser().address(Value::Const(target))?
            else {
                return Err(unrepresentable());
            };
            (named, offset) = (next, offset.wrapping_add(step));
        }
        let object = &globals[named];
        if !object.is_defined()
            || object.linkage == Linkage::Common
            || object.name.starts_with("llvm.")
            || matches!(object.kind, GlobalKind::Alias(_))
        {
            return Err(Fault::nowhere("an alias must lead to a function or a variable that this module defines"));
        }
        self.unit.aliases.push((id, named, offset));
        Ok(())
    }

    /// The lists of constructors and destructors. The other `llvm.` variables instruct optimisers.
    fn special(&mut self, global: &Global, list: ConstId) -> Result<()> {
        let module = self.unit.module;
        let (section, kind) = match global.name.as_str() {
            "llvm.global_ctors" => (".init_array", SectionKind::Constructors),
            "llvm.global_dtors" => (".fini_array", SectionKind::Destructors),
            _ => return Ok(()),
        };
        let members = |id: ConstId| {
            if let ConstKind::Aggregate(members) = &module.constants[id].kind { &members[..] } else { &[] }
        };
        for &entry in members(list) {
            let &[priority, function, ref key @ ..] = members(entry) else { continue };
            let owner = key.first().and_then(|&key| module.global(Value::Const(key)));
            if !matches!(module.types[module.constants[function].ty], Type::Pointer(_)) {
                return Err(unrepresentable());
            }
            let priority = module.integer(Value::Const(priority)).unwrap_or(DEFAULT_PRIORITY);
            let name = if priority == DEFAULT_PRIORITY { section.into() } else { format!("{section}.{priority:05}") };
            let (mut initialiser, size) = (self.initialiser(), self.layout.size(module.constants[function].ty));
            initialiser.constant(function, size)?;
            let item = Item { name: None, align: size, data: Some(initialiser.chunks), offset: global.offset };
            self.place(&name, kind, owner, item)?;
        }
        Ok(())
    }
}
