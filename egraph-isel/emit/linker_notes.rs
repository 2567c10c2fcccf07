//! Sections that are not loaded, and tell a linker or a tool about the module.

use super::unit::{Address, Anchor, Chunk, Item, Section, SectionKind, Unit};
use crate::support::encode_name;

/// Each list of strings in the IR, with the section that holds them.
const LISTS: [(&str, &str, SectionKind); 3] = [
    ("llvm.dependent-libraries", ".deplibs", SectionKind::Libraries),
    ("llvm.linker.options", ".linker-options", SectionKind::LinkerOptions),
    ("llvm.commandline", ".GCC.command.line", SectionKind::Remarks),
];

pub fn add_linker_notes(unit: &mut Unit) {
    let module = unit.module;
    for (list, name, kind) in LISTS {
        let texts = module.named(list).flat_map(|node| module.metadata[node].texts());
        let bytes: Vec<u8> = texts.flat_map(|text| [encode_name(text), vec![0]].concat()).collect();
        if !bytes.is_empty() {
            unit.sections.push(Section::new(name, kind, vec![unnamed(vec![Chunk::Bytes(bytes)])]));
        }
    }
}

/// For each function with a fixed frame: its address, and the frame's size as a ULEB128.
pub fn add_stack_sizes(unit: &mut Unit) {
    let (mut added, bytes) = (Vec::new(), unit.layout.model.pointer_bits as u8 / 8);
    for section in &unit.sections {
        let (mut items, mut first) = (Vec::new(), None);
        for item in &section.items {
            let Some(Anchor::Global(id)) = item.name else { continue };
            let Some(code) = unit.code[id].as_ref().filter(|code| !code.info.has_dynamic_stack) else {
                continue;
            };
            let value = Address { plus: Some(Anchor::Inst(id, 0)), ..Address::default() };
            let size = gimli::leb128::write::Leb128::unsigned(code.info.stack_bytes()).bytes().into();
            items.push(unnamed(vec![Chunk::Address { bytes, value }, Chunk::Bytes(size)]));
            first = first.or(Some(id));
        }
        let sizes = Section::new(".stack_sizes", SectionKind::Description, items);
        added.extend(first.map(|_| Section { group: section.group.clone(), linked_to: first, ..sizes }));
    }
    unit.sections.extend(added);
}

fn unnamed(chunks: Vec<Chunk>) -> Item {
    Item { name: None, align: 1, data: Some(chunks), offset: 0 }
}
