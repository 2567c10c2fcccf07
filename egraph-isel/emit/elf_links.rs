//! Fills in what the `object` crate's writer has no field for: links between sections, and groups that are no comdat.

use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, elf};

use super::prelude::*;

/// `are_comdats` has an entry for each group, in their order.
pub fn complete(bytes: &mut [u8], unit: &Unit, are_comdats: &[bool]) -> object::Result<()> {
    if !are_comdats.contains(&false) && unit.sections.iter().all(|section| section.linked_to.is_none()) {
        return Ok(());
    }
    let words = if unit.layout.model.pointer_bits == 64 {
        let link = std::mem::offset_of!(elf::SectionHeader64<Endianness>, sh_link);
        patches::<elf::FileHeader64<Endianness>>(bytes, unit, are_comdats, link)?
    } else {
        let link = std::mem::offset_of!(elf::SectionHeader32<Endianness>, sh_link);
        patches::<elf::FileHeader32<Endianness>>(bytes, unit, are_comdats, link)?
    };
    for (offset, word) in words {
        bytes[offset as usize..][..4].copy_from_slice(&unit.layout.model.bytes_of(&word.into(), 4));
    }
    Ok(())
}

type Patches = object::Result<Vec<(u64, usize)>>;

/// The words to write, each with its offset in the file.
fn patches<Header: FileHeader>(bytes: &[u8], unit: &Unit, are_comdats: &[bool], link: usize) -> Patches {
    let file = Header::parse(bytes)?;
    let order = file.endian()?;
    let headers = file.section_headers(order, bytes)?;
    let groups = headers.iter().filter(|header| header.sh_type(order) == elf::SHT_GROUP).zip(are_comdats);
    let mut words: Vec<(u64, usize)> =
        groups.filter(|group| !group.1).map(|group| (group.0.sh_offset(order).into(), 0)).collect();
    // The unit's sections keep their order, among those that the writer adds.
    let is_own = |&index: &usize| {
        ![elf::SHT_NULL, elf::SHT_GROUP, elf::SHT_REL, elf::SHT_RELA].contains(&headers[index].sh_type(order))
    };
    let numbered = Vec::from_iter((0..headers.len()).filter(is_own).zip(&unit.sections));
    let items = numbered.iter().flat_map(|&(index, section)| section.items.iter().map(move |item| (item, index)));
    let named = items.filter_map(|(item, index)| Some((item.name?, index)));
    let homes: Map<Anchor<'_>, usize> = named.collect();
    for (index, section) in numbered {
        let at = file.e_shoff(order).into() + (index * size_of::<Header::SectionHeader>() + link) as u64;
        words.extend(section.linked_to.and_then(|id| homes.get(&Anchor::Global(id))).map(|&home| (at, home)));
    }
    Ok(words)
}
