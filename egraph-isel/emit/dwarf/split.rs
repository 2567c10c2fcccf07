//! Split DWARF: a unit without relocations, a table of its addresses, and a skeleton that names both.
//!
//! `gimli` writes no indices of addresses. Each address becomes an index that is padded to the same length, so that no
//! offset changes.

use gimli::SectionId::{self, *};
use gimli::constants::*;
use gimli::write::{self, AttributeValue as Value, Dwarf, Relocation, RelocationTarget, Sections};
use gimli::{DebugMacinfoOffset, DebugMacroOffset};

use super::bytes::{Anchors, Bytes, unwritable};
use super::units::Built;
use crate::emit::prelude::*;
use crate::support::encode_name;

/// The bytes before the first entry of a unit of version 5, and of its table of addresses.
const UNIT_HEADER: usize = 12;
const TABLE_HEADER: u32 = 8;

type Table = indexmap::IndexSet<(Anchor<'static>, i64), fxhash::FxBuildHasher>;

/// Adds the sections of the split unit and of its addresses, and returns the skeleton. That names the table of addresses
/// as `.debug_macinfo` and the ranges as `.debug_macro`, since `gimli` has attributes only for such sections.
pub fn split(
    unit: &mut Unit,
    Built { unit: full, table, ranges }: Built,
    name: &str,
    anchors: &Anchors,
    starts: &mut Map<SectionId, Anchor<'static>>,
) -> Result<Built> {
    let (encoding, directory) = (full.encoding(), full.get(full.root()).get(DW_AT_comp_dir).cloned());
    let (mut dwarf, mut sections, mut addresses) =
        (Dwarf::new(), Sections::new(Bytes::new(&unit.layout.model)), Table::default());
    dwarf.units.add(full);
    dwarf.write(&mut sections).map_err(unwritable)?;
    let is_standard = encoding.version == 5;
    let [mut info, locations, lists] = [DebugInfo, if is_standard { DebugLocLists } else { DebugLoc }, DebugRngLists]
        .map(|id| {
            let bytes = sections.get(id).expect("`gimli` writes these");
            (id, with_indices(unit, id, bytes, anchors, is_standard, &mut addresses))
        });
    let (mut abbreviations, id) =
        (with_index_forms(sections.debug_abbrev.contents(), is_standard), fxhash::hash64(&(&info.1, name)));
    let first_attribute = UNIT_HEADER + usize::from(is_standard);
    info.1[first_attribute..][..8].copy_from_slice(&unit.layout.model.bytes_of(&id.into(), 8));
    if is_standard {
        move_id_to_header(&mut info.1, &mut abbreviations, DW_UT_split_compile);
    }
    for (id, bytes) in
        [info, (DebugAbbrev, abbreviations), locations, lists].into_iter().filter(|own| !own.1.is_empty())
    {
        let item = Item::of(unit.new_anchor(), 1, vec![Chunk::Bytes(bytes)]);
        let section = Section::new(&format!("{}.dwo", id.name()), SectionKind::Description, vec![item]);
        unit.sections.push(Section { is_excluded: true, ..section });
    }
    starts.insert(DebugMacinfo, add_table(unit, addresses, encoding));
    let mut skeleton = write::Unit::new(encoding, write::LineProgram::none());
    let root = skeleton.get_mut(skeleton.root());
    root.set(DW_AT_GNU_dwo_id, Value::Data8(id));
    root.set(if is_standard { DW_AT_dwo_name } else { DW_AT_GNU_dwo_name }, Value::String(encode_name(name)));
    directory.into_iter().for_each(|directory| root.set(DW_AT_comp_dir, directory));
    let base = Value::DebugMacinfoRef(DebugMacinfoOffset(if is_standard { TABLE_HEADER as usize } else { 0 }));
    root.set(if is_standard { DW_AT_addr_base } else { DW_AT_GNU_addr_base }, base);
    // Before version 5, ranges stay in the object.
    if !sections.debug_ranges.is_empty() {
        let start = *starts.entry(DebugMacro).or_insert_with(|| unit.new_anchor());
        let item = Item::of(start, 1, sections.debug_ranges.chunks(start, anchors, |_| None));
        unit.sections.push(Section::new(DebugRanges.name(), SectionKind::Description, vec![item]));
        root.set(DW_AT_GNU_ranges_base, Value::DebugMacroRef(DebugMacroOffset(0)));
    }
    Ok(Built { unit: skeleton, table, ranges })
}

/// For version 5.
pub fn make_skeleton(sections: &mut Sections<Bytes>) {
    let (mut info, mut abbreviations) =
        (sections.debug_info.contents().to_vec(), sections.debug_abbrev.contents().to_vec());
    move_id_to_header(&mut info, &mut abbreviations, DW_UT_skeleton);
    abbreviations[1] = DW_TAG_skeleton_unit.0 as u8;
    sections.debug_info.replace(&info);
    sections.debug_abbrev.replace(&abbreviations);
}

/// The root's first attribute changes places with the root's code, and so leaves its abbreviation.
fn move_id_to_header(info: &mut [u8], abbreviations: &mut Vec<u8>, kind: DwUt) {
    info[6] = kind.0;
    info[UNIT_HEADER..][..9].rotate_left(1);
    abbreviations.drain(3..6);
}

fn add_table(unit: &mut Unit, addresses: Table, encoding: gimli::Encoding) -> Anchor<'static> {
    let (bytes, model) = (encoding.address_size, &unit.layout.model);
    let length = u64::from(TABLE_HEADER) - 4 + addresses.len() as u64 * u64::from(bytes);
    let header = [model.bytes_of(&length.into(), 4), model.bytes_of(&5u8.into(), 2), vec![bytes, 0]].concat();
    let entry = |(anchor, offset)| Chunk::Address {
        bytes,
        value: Address { plus: Some(anchor), offset, ..Address::default() },
    };
    let chunks =
        (encoding.version == 5).then_some(Chunk::Bytes(header)).into_iter().chain(addresses.into_iter().map(entry));
    let start = unit.new_anchor();
    unit.sections.push(Section::new(
        DebugAddr.name(),
        SectionKind::Description,
        vec![Item::of(start, 1, chunks.collect())],
    ));
    start
}

fn with_index_forms(abbreviations: &[u8], is_standard: bool) -> Vec<u8> {
    let (mut numbers, mut written) = (abbreviations.split_inclusive(|byte| byte & 0x80 == 0), Vec::new());
    // Each has its code, its tag and whether it has children, and then pairs of a name and a form.
    while let Some(code) = numbers.next() {
        written.extend(code.iter().chain(numbers.by_ref().take(2).flatten()));
        while let Some((name, form)) = numbers.next().zip(numbers.next()) {
            let index: &[u8] = if is_standard { &[DW_FORM_addrx.0 as u8] } else { &[0x81, 0x3e] };
            written.extend(name.iter().chain(if form == [DW_FORM_addr.0 as u8] { index } else { form }));
            if name == [0] {
                break;
            }
        }
    }
    written
}

fn with_indices(
    unit: &Unit,
    id: SectionId,
    section: &Bytes,
    anchors: &Anchors,
    is_standard: bool,
    table: &mut Table,
) -> Vec<u8> {
    let (mut bytes, mut last_end) = (section.contents().to_vec(), None);
    for &Relocation { offset, size, target, addend, .. } in section.relocations() {
        let (mut place, is_second) = (offset..offset + usize::from(size), last_end == Some(offset));
        let RelocationTarget::Symbol(symbol) = target else {
            bytes[place].copy_from_slice(&unit.layout.model.bytes_of(&(addend as u64).into(), size.into()));
            continue;
        };
        let anchor = anchors.get(symbol);
        match (anchor, id) {
            (Anchor::Global(global), _) => {
                let choices = [[DW_OP_GNU_addr_index, DW_OP_GNU_const_index], [DW_OP_addrx, DW_OP_constx]];
                bytes[offset - 1] = choices[usize::from(is_standard)]
                    [usize::from(unit.module.globals[global].thread_local.is_some())]
                .0;
            }
            (_, DebugInfo) => {}
            _ if is_second => {}
            // The older lists have no byte for the kind of an entry, and their split form has.
            (_, DebugLoc) => (bytes[offset], place.start) = (DW_LLE_startx_endx.0, offset + 1),
            (_, DebugLocLists) => bytes[offset - 1] = DW_LLE_startx_endx.0,
            _ => bytes[offset - 1] = DW_RLE_startx_endx.0,
        }
        last_end = (!is_second && !matches!(anchor, Anchor::Global(_))).then_some(place.end);
        let (index, count) = (table.insert_full((anchor, addend)).0 as u64, place.len());
        for (byte, digit) in bytes[place].iter_mut().zip(0..) {
            *byte = (index >> (7 * digit)) as u8 & 0x7f | if digit + 1 < count { 0x80 } else { 0 };
        }
    }
    bytes
}
