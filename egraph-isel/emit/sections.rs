//! Decides what goes into which section.

use super::data::{Initialiser, unrepresentable};
use super::prelude::*;
use super::unit::Group;
use crate::ir::{Attachment, ConstId, ConstKind, Global, GlobalKind, Layout, Linkage, Meta, Module, Type, Value};
use crate::rules::Isa;
use crate::scalar::TableEntry;
use crate::support::{MAX_NESTING, MAX_OBJECT_BYTES};
use crate::target::Format;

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
    pub no_zeros_in_bss: bool,
    pub use_ctors: bool,
    /// Hot and cold functions get sections of their own.
    pub section_prefixes: bool,
}

struct Arranger<'m> {
    unit: Unit<'m>,
    layout: &'m Layout<'m>,
    how: Arrangement,
    /// The globals that `llvm.used` lists.
    retained: Set<GlobalId>,
    numbers: Map<(String, Option<Group>, Option<GlobalId>), usize>,
    stored_bytes: u64,
    zero_bytes: u64,
}

pub fn arrange<'m>(
    module: &'m Module,
    layout: &'m Layout<'m>,
    isa: &'m Isa,
    format: Format,
    code: &'m [Option<Code>],
    how: Arrangement,
) -> Result<Unit<'m>> {
    let (sections, aliases, numbers, commons, patched, relaxed, directives, files, numbered_anchors, digests) =
        Default::default();
    let by_name: Map<&str, GlobalId> =
        module.globals.iter().enumerate().map(|(id, global)| (global.name.as_str(), GlobalId::new(id))).collect();
    let retained = if format.has_system_linker { module.retained() } else { Set::default() };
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
        numbers,
        commons,
        relaxed,
        directives,
        files,
        numbered_anchors,
        digests,
    };
    let mut arranger =
        Arranger { unit, layout, how, retained, numbers: Map::default(), stored_bytes: 0, zero_bytes: 0 };
    for id in module.source_order().into_iter().filter(|&id| module.globals[id].is_defined()) {
        let global = &module.globals[id];
        let blame = |fault: Fault| {
            fault.or_at(global.offset).in_function(&global.name).originating(module.origin(global, None))
        };
        arranger.global(id, global).map_err(blame)?;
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
        if is_alone || global.attachments.get(Attachment::Associated).is_some() {
            format!("{}.{}", stem.trim_end_matches('.'), self.unit.symbol_name(id))
        } else {
            stem.into()
        }
    }

    /// The item is kept or dropped with its `owner`.
    fn place(&mut self, name: &str, kind: SectionKind, owner: Option<GlobalId>, item: Item) -> Result<()> {
        let module = self.unit.module;
        let attached = |kind| module.globals[owner?].attachments.get(kind).map(|node| &module.metadata[node]);
        let group = owner.and_then(|id| Group::of(&module.globals[id]));
        let linked_to = match attached(Attachment::Associated).and_then(|node| node.items().next()) {
            Some(&Meta::Constant(id)) => module.global(Value::Const(id)).filter(|&id| module.globals[id].is_defined()),
            _ => None,
        };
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
        let number = *self.numbers.entry((name.into(), group.clone(), linked_to)).or_insert_with(|| {
            sections.push(Section { group, linked_to, ..Section::new(name, kind, Vec::new()) });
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
        section.is_excluded |= attached(Attachment::Exclude).is_some();
        section.is_retained |= owner.is_some_and(|id| self.retained.contains(&id));
        section.items.push(item);
        Ok(())
    }

    fn global(&mut self, id: GlobalId, global: &Global) -> Result<()> {
        match global.kind {
            _ if (global.thread_local.is_some() || global.emulates_thread_local)
                && !self.unit.format.has_system_linker =>
            {
                Err(Fault::nowhere("this target has no thread-local variables").help("keep the value in a per-CPU map"))
            }
            // Such variables hold the text of annotations, for tools that read the IR.
            _ if global.section.as_deref() == Some("llvm.metadata") => Ok(()),
            GlobalKind::Variable { initialiser: Some(list), .. }
                if global.name.starts_with("llvm.") && global.linkage == Linkage::Appending =>
            {
                self.special(global, list)
            }
            // A loader patches what it stands for.
            _ if global.attachments.get(Attachment::AccessIndex).is_some() => Ok(()),
            GlobalKind::Variable { initialiser: Some(contents), constant } => {
                self.variable(id, global, contents, constant)
            }
            _ if global.is_ifunc && !self.unit.format.has_system_linker => {
                Err(Fault::nowhere("this target's loader resolves no `ifunc`"))
            }
            GlobalKind::Alias(_) => self.alias(id),
            _ => self.function(id, global),
        }
    }

    fn function(&mut self, id: GlobalId, global: &Global) -> Result<()> {
        if let Some(kept) = self.unit.code[id].as_ref().and_then(|code| code.folded_into) {
            self.unit.aliases.push((id, kept, 0));
            return Ok(());
        }
        let (align, offset) = (global.align.unwrap_or(1).max(self.unit.format.code_align), global.offset);
        let is_prefixed = self.how.section_prefixes && self.unit.format.has_system_linker;
        // The last dot keeps it apart from the section of a function that is called `hot`.
        let prefix = if is_prefixed { self.unit.module.section_prefix(global) } else { None };
        let stem = prefix.map(|prefix| format!(".text.{prefix}."));
        let section =
            global.section.clone().unwrap_or_else(|| self.section_name(stem.as_deref().unwrap_or(".text"), id));
        if let Some(chunks) = self.prefix(global, align)? {
            self.place(&section, SectionKind::Code, Some(id), Item { name: None, align, data: Some(chunks), offset })?;
        }
        let item = Item { name: Some(Anchor::Global(id)), align, data: None, offset };
        self.place(&section, SectionKind::Code, Some(id), item)?;
        self.list_patchable(id, global);
        let constants = self.section_name(".rodata", id);
        for (index, bytes) in self.unit.code[id].iter().flat_map(Code::loaded_constants) {
            let item = Item::of(Anchor::Pool(id, index), bytes.len() as u64, vec![Chunk::Bytes(bytes.clone())]);
            self.place(&constants, SectionKind::ReadOnly, Some(id), item)?;
        }
        for (index, table) in self.unit.code[id].iter().flat_map(|code| &code.info.tables).enumerate() {
            let name = Some(Anchor::Table(id, index));
            let base = self.unit.code[id].as_ref().map(|code| Anchor::Block(id, code.table_base(index)));
            let (bytes, minus, shift) = match table.entry {
                TableEntry::Address => (self.layout.model.pointer_bits as u8 / 8, None, 0),
                TableEntry::FromTable => (4, name, 0),
                TableEntry::Narrow { bytes, shift } => (bytes, base, shift),
            };
            let address = |block| Address { plus: Some(Anchor::Block(id, block)), minus, shift, ..Address::default() };
            let entry = |&block| Chunk::Address { bytes, value: address(block) };
            let item =
                Item { name, align: bytes.into(), data: Some(table.targets.iter().map(entry).collect()), offset };
            self.place(&constants, SectionKind::ReadOnly, Some(id), item)?;
        }
        Ok(())
    }

    /// Tells a tracer where the instructions start that it may overwrite.
    fn list_patchable(&mut self, id: GlobalId, global: &Global) {
        let attributes = global.attributes();
        let [before, after] = ["patchable-function-prefix", "patchable-function-entry"].map(|key| attributes.nops(key));
        if before + after == 0 {
            return;
        }
        let (bytes, offset) =
            (self.layout.model.pointer_bits as u8 / 8, self.unit.format.code_align * u64::from(before));
        let value = Address { plus: Some(Anchor::Inst(id, 0)), offset: -(offset as i64), ..Address::default() };
        let item = Item {
            name: None,
            align: bytes.into(),
            data: Some(vec![Chunk::Address { bytes, value }]),
            offset: global.offset,
        };
        let name = attributes.get("patchable-function-entry-section").unwrap_or("__patchable_function_entries");
        let section = Section {
            group: Group::of(global),
            linked_to: Some(id),
            ..Section::new(name, SectionKind::Data, vec![item])
        };
        self.unit.sections.push(section);
    }

    /// The data that ends where a function starts, padded in front to a multiple of `align`.
    fn prefix(&self, function: &Global, align: u64) -> Result<Option<Vec<Chunk>>> {
        let module = self.unit.module;
        let nodes = [Attachment::TypeHash, Attachment::Signature].map(|kind| function.attachments.get(kind));
        let words = nodes.into_iter().flatten().flat_map(|node| module.metadata[node].items());
        let words = words.filter_map(|item| if let Meta::Constant(id) = *item { Some(id) } else { None });
        let constants = Vec::from_iter(function.function().and_then(|own| own.prefix).into_iter().chain(words));
        let nops = function.attributes().nops("patchable-function-prefix");
        if constants.is_empty() && nops == 0 {
            return Ok(None);
        }
        if !self.unit.format.has_system_linker {
            return Err(Fault::nowhere("this target cannot have data before a function")
                .help("compile without `-fsanitize=kcfi` and `-fsanitize=function`"));
        }
        let mut initialiser = self.initialiser();
        for id in constants {
            initialiser.constant(id, self.layout.size(module.constants[id].ty))?;
        }
        initialiser.chunks.extend((nops > 0).then(|| Chunk::Bytes(self.unit.format.padding.repeat(nops as usize))));
        let size: u64 = initialiser.chunks.iter().map(Chunk::size).sum();
        let padding = (!size.is_multiple_of(align)).then(|| Chunk::Zeros(align - size % align));
        Ok(Some(padding.into_iter().chain(initialiser.chunks).collect()))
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
        let space = self.unit.space_section(global);
        let named = global.section.as_deref().or(space.as_deref());
        let is_bss = is_zero && !self.how.no_zeros_in_bss;
        let is_small = (1..=self.unit.format.small_data).contains(&size)
            && !(constant || global.is_local() || self.how.position_independent)
            && !matches!(self.unit.module.types[global.value_type], Type::Array(..));
        // Linkers sort these by the size of their accesses.
        let small = is_small.then(|| format!(".s{}.{}", if is_bss { "bss" } else { "data" }, align.min(8)));
        // With the attribute by which `#pragma clang section` renames it.
        let (name, kind, attribute) = match named {
            None if global.thread_local.is_some() && is_bss => (".tbss", SectionKind::ThreadZeros, ""),
            None if global.thread_local.is_some() => (".tdata", SectionKind::ThreadData, ""),
            Some(name) => {
                (name, named_kind(name, is_zero, !constant || is_relocated, global.thread_local.is_some()), "")
            }
            None if constant
                && is_string
                && align == 1
                && global.unnamed_address
                && global.is_local()
                && global.attributes().get("rodata-section").is_none() =>
            {
                (".rodata.str1.1", SectionKind::Strings, "")
            }
            None if let Some(name) = &small => (
                &**name,
                if is_bss { SectionKind::Zeros } else { SectionKind::Data },
                if is_bss { "bss-section" } else { "data-section" },
            ),
            None if constant && is_relocated => (".data.rel.ro", SectionKind::Data, "relro-section"),
            None if constant => (".rodata", SectionKind::ReadOnly, "rodata-section"),
            None if is_bss => (".bss", SectionKind::Zeros, "bss-section"),
            None => (".data", SectionKind::Data, "data-section"),
        };
        let renamed = global.attributes().get(attribute);
        let is_shared = named.or(renamed).is_some()
            || kind == SectionKind::Strings && !self.retained.contains(&id) && global.comdat.is_none();
        let name = renamed.unwrap_or(name);
        let item = Item { name: Some(Anchor::Global(id)), align, data: Some(chunks), offset: global.offset };
        self.place(&if is_shared { name.into() } else { self.section_name(name, id) }, kind, Some(id), item)
    }

    fn alias(&mut self, id: GlobalId) -> Result<()> {
        let (globals, mut offset, mut named) = (&self.unit.module.globals, 0i64, id);
        for _ in 0..MAX_NESTING {
            let GlobalKind::Alias(target) = globals[named].kind else { break };
            let Address { plus, minus, offset: step, .. } = self.initialiser().address(Value::Const(target))?;
            offset = offset.wrapping_add(step);
            match (plus, minus) {
                (Some(Anchor::Global(next)), None) if globals[next].is_ifunc => {
                    return Err(
                        Fault::nowhere("an alias of an `ifunc` is not supported").help("declare a second `ifunc`")
                    );
                }
                (Some(Anchor::Global(next)), None) => named = next,
                (None, None) => {
                    self.unit.numbers.push((id, offset));
                    return Ok(());
                }
                _ => return Err(unrepresentable()),
            }
        }
        let object = &globals[named];
        let is_special = object.name.starts_with("llvm.") || object.section.as_deref() == Some("llvm.metadata");
        let has_place = object.linkage != Linkage::Common && !matches!(object.kind, GlobalKind::Alias(_));
        if !object.is_defined() || is_special || !has_place {
            return Err(Fault::nowhere("an alias must lead to a function or a variable that this module defines"));
        }
        let kept = self.unit.code[named].as_ref().and_then(|code| code.folded_into);
        self.unit.aliases.push((id, kept.unwrap_or(named), offset));
        Ok(())
    }

    /// The lists of constructors and destructors. The other `llvm.` variables instruct optimisers.
    fn special(&mut self, global: &Global, list: ConstId) -> Result<()> {
        let module = self.unit.module;
        let (section, kind) = match global.name.as_str() {
            "llvm.global_ctors" if self.how.use_ctors => (".ctors", SectionKind::Data),
            "llvm.global_dtors" if self.how.use_ctors => (".dtors", SectionKind::Data),
            "llvm.global_ctors" => (".init_array", SectionKind::Constructors),
            "llvm.global_dtors" => (".fini_array", SectionKind::Destructors),
            "llvm.used" | "llvm.compiler.used" | "llvm.global.annotations" => return Ok(()),
            name => return Err(Fault::nowhere(format!("the variable `@{name}` is not supported"))),
        };
        let members = |id: ConstId| {
            if let ConstKind::Aggregate(members) = &module.constants[id].kind { &members[..] } else { &[] }
        };
        let mut entries = members(list).to_vec();
        // Those sections run the other way round, and count their priorities down.
        if self.how.use_ctors {
            entries.reverse();
        }
        for entry in entries {
            let &[priority, function, ref key @ ..] = members(entry) else { continue };
            let owner = key.first().and_then(|&key| module.global(Value::Const(key)));
            if !matches!(module.types[module.constants[function].ty], Type::Pointer(_)) {
                return Err(unrepresentable());
            }
            let priority = module.integer(Value::Const(priority)).unwrap_or(DEFAULT_PRIORITY);
            let rank = if self.how.use_ctors { DEFAULT_PRIORITY.saturating_sub(priority) } else { priority };
            let name = if priority == DEFAULT_PRIORITY { section.into() } else { format!("{section}.{rank:05}") };
            let (mut initialiser, size) = (self.initialiser(), self.layout.size(module.constants[function].ty));
            initialiser.constant(function, size)?;
            let item = Item { name: None, align: size, data: Some(initialiser.chunks), offset: global.offset };
            self.place(&name, kind, owner, item)?;
        }
        Ok(())
    }
}

/// ELF's tools go by a section's name first, and then by what is in it.
fn named_kind(name: &str, is_zero: bool, is_writable: bool, is_thread_local: bool) -> SectionKind {
    let is = |stems: &[&str]| {
        stems.iter().any(|stem| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    match () {
        _ if is(&[".tbss", ".gnu.linkonce.tb"]) && is_zero => SectionKind::ThreadZeros,
        _ if is(&[".tbss", ".tdata", ".gnu.linkonce.td"]) || is_thread_local => SectionKind::ThreadData,
        _ if is(&[".preinit_array"]) => SectionKind::EarlyConstructors,
        _ if is(&[".init_array"]) => SectionKind::Constructors,
        _ if is(&[".fini_array"]) => SectionKind::Destructors,
        _ if is(&[".bss", ".sbss", ".gnu.linkonce.b", ".gnu.linkonce.sb"]) && is_zero => SectionKind::Zeros,
        _ if is(&[".text"]) => SectionKind::Code,
        _ if is(&["__llvm_covmap", "__llvm_covfun", "__llvm_covdata", "__llvm_covnames", ".llvmbc", ".llvmcmd"]) => {
            SectionKind::Description
        }
        _ if name.starts_with(".note") && is_writable => SectionKind::WritableNote,
        _ if name.starts_with(".note") => SectionKind::Note,
        _ if is_writable => SectionKind::Data,
        _ => SectionKind::ReadOnly,
    }
}
