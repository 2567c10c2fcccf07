//! `.BTF` and `.BTF.ext`, made from the debug metadata.

mod code;
mod reach;
mod types;

use std::collections::BTreeMap;

use crate::code::Operand;
use crate::emit::{Anchor, Chunk, Item, Section, SectionKind, Unit};
use crate::ir::{Attachment, GlobalId, Linkage, MetaId};
use crate::support::{Map, Result, Set};
use crate::targets::bpf::relocation::Relocation;
use types::{EXTERN, Kind, Types};

const MAGIC: u16 = 0xeb9f;
const STATIC: u32 = 0;
const GLOBAL: u32 = 1;
/// Also returns the value of each relocation that stands for a type's id. Without debug information there is nothing.
pub fn sections(unit: &Unit) -> Result<(Vec<Section>, Map<GlobalId, u64>)> {
    let module = unit.module;
    let used = used_globals(unit);
    let described = |&id: &GlobalId| {
        module.globals[id].is_defined() || used.contains(&id) || module.globals[id].function().is_none()
    };
    let roots = module.source_order().into_iter().filter(described);
    let roots = Vec::from_iter(roots.filter_map(|id| Some((id, description(unit, id, &used)?))));
    if roots.is_empty() {
        return Ok(Default::default());
    }
    let is_map =
        |id: GlobalId| module.globals[id].section.as_deref().is_some_and(|section| section.starts_with(".maps"));
    let mut types =
        Types::new(module, reach::whole_structs(module, roots.iter().map(|&(id, node)| (node, is_map(id)))));
    let places = unit.places();
    let (mut ids, mut members) = (Map::default(), BTreeMap::<String, Vec<[u32; 3]>>::new());
    for &(id, node) in &roots {
        let global = &module.globals[id];
        let linkage = match global.linkage {
            _ if !global.is_defined() => EXTERN,
            Linkage::Internal | Linkage::Private => STATIC,
            _ => GLOBAL,
        };
        let (place, arena) = (places.get(&Anchor::Global(id)), unit.space_section(global));
        let (entry, section) = match global.function() {
            _ if Relocation::of(global).is_some() => (types.of(Some(node)), None),
            Some(_) => {
                (types.function(node, linkage), if linkage == EXTERN { global.section.as_deref() } else { None })
            }
            None if global.linkage == Linkage::Private => (types.of(module.metadata[node].node("type")), None),
            None => (
                types.variable(&unit.symbol_name(id), node, linkage),
                place.map(|place| place.0).or(global.section.as_deref()).or(arena.as_deref()),
            ),
        };
        ids.insert(id, entry);
        let size = if global.function().is_some() { 0 } else { unit.layout.size(global.value_type) as u32 };
        section.inspect(|section| {
            members.entry(section.to_string()).or_default().push([entry, place.map_or(0, |place| place.1 as u32), size])
        });
    }
    // Loaders look for a description of the constants even if none of them has a name.
    if unit.sections.iter().any(|section| section.name == ".rodata") {
        members.entry(".rodata".into()).or_default();
    }
    for (section, members) in members {
        types.add(Kind::DataSection, &section, members.len(), 0, members.concat());
    }
    let extension = code::extension(unit, &mut types, &ids, &places);
    let (words, strings) = types.finish()?;
    let length = 4 * words.len() as u32;
    let main = [
        &header(unit, &[0, length, length, strings.len() as u32])[..],
        &[code::words(unit, &words), Chunk::Bytes(strings)],
    ]
    .concat();
    let section = |name: &str, chunks| {
        Section::new(name, SectionKind::Description, vec![Item { name: None, align: 4, data: Some(chunks), offset: 0 }])
    };
    let lengths = extension.each_ref().map(|part| part.iter().map(Chunk::size).sum::<u64>() as u32);
    let fields = [0, lengths[0], lengths[0], lengths[1], lengths[0] + lengths[1], lengths[2]];
    let extension =
        (lengths[0] > 0).then(|| section(".BTF.ext", [header(unit, &fields).into(), extension.concat()].concat()));
    ids.retain(|&id, _| Relocation::of(&module.globals[id]).is_some_and(|relocation| relocation.is_type_id()));
    let sections = [section(".BTF", main)].into_iter().chain(extension).collect();
    Ok((sections, ids.into_iter().map(|(id, ty)| (id, ty.into())).collect()))
}

/// The globals that code or data names.
fn used_globals(unit: &Unit) -> Set<GlobalId> {
    let mut anchors = Vec::new();
    for (id, code) in unit.code.iter().enumerate().filter_map(|(id, code)| Some((GlobalId::new(id), code.as_ref()?))) {
        for operand in code.insts.iter().flat_map(|inst| &inst.operands) {
            if let Operand::Symbol(symbol, _) = *operand {
                anchors.push(unit.anchor(id, &code.info.symbols[symbol]));
            }
        }
    }
    let texts = unit.code.iter().flatten().flat_map(|code| &code.verbatim).map(|own| &own.text);
    let words = texts.flat_map(|text| text.split(|sign: char| !sign.is_alphanumeric() && sign != '_'));
    anchors.extend(words.filter_map(|word| Some(Anchor::Global(*unit.by_name.get(word)?))));
    let chunks = unit.sections.iter().flat_map(|section| &section.items).flat_map(|item| item.data.iter().flatten());
    anchors.extend(chunks.filter_map(|chunk| if let Chunk::Address { value, .. } = chunk { value.plus } else { None }));
    anchors.into_iter().filter_map(|anchor| if let Anchor::Global(id) = anchor { Some(id) } else { None }).collect()
}

/// The subprogram or the variable that describes a global, or the type at the root of a relocation.
fn description(unit: &Unit, id: GlobalId, used: &Set<GlobalId>) -> Option<MetaId> {
    let global = &unit.module.globals[id];
    if let Some(relocation) = Relocation::of(global) {
        return used.contains(&id).then_some(relocation.root);
    }
    let node = global.attachments.get(Attachment::Debug)?;
    if global.function().is_some() { Some(node) } else { unit.module.metadata[node].node("var") }
}

fn header(unit: &Unit, fields: &[u32]) -> [Chunk; 2] {
    let magic = if unit.layout.model.big_endian { MAGIC.to_be_bytes() } else { MAGIC.to_le_bytes() };
    let (version, flags) = (1, 0);
    [
        Chunk::Bytes([magic, [version, flags]].concat()),
        code::words(unit, &[&[8 + 4 * fields.len() as u32], fields].concat()),
    ]
}
