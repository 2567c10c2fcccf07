//! A unit for each of a module's compilations, with its global variables and whatever its functions name.

use gimli::constants::*;
use gimli::write::{Address, AttributeValue as Value, Range, RangeList};

use super::attributes::fill_all;
use super::entries::{Entries, Shared, named};
use super::lines::LineTable;
use crate::debug::{self, Arithmetic, Formula, Location, Place, type_bits};
use crate::emit::prelude::*;
use crate::ir::{Attachment, DataModel, MetaId, Module};
use crate::support::encode_name;

/// Adds a function, given its node, and returns the number of its instructions.
pub type AddFunction<'f> = dyn FnMut(&mut Entries, GlobalId, MetaId) -> Option<usize> + 'f;

/// A unit whose root says nothing yet about its code.
pub struct Built {
    pub unit: gimli::write::Unit,
    pub table: LineTable,
    pub ranges: Vec<Range>,
}

impl Built {
    pub fn finish(self) -> gimli::write::Unit {
        let Self { mut unit, table, ranges } = self;
        unit.line_program = table.finish();
        if !ranges.is_empty() {
            let (root, ranges) = (unit.root(), unit.ranges.add(RangeList(ranges)));
            unit.get_mut(root).set(DW_AT_low_pc, Value::Address(Address::Constant(0)));
            unit.get_mut(root).set(DW_AT_ranges, Value::RangeListRef(ranges));
        }
        unit
    }
}

pub fn build_units(
    (module, model): (&Module, &DataModel),
    shared: &mut Shared,
    encoding: gimli::Encoding,
    ids: impl Iterator<Item = GlobalId>,
    add_function: &mut AddFunction,
) -> Vec<Built> {
    let (sources, homes, mut units) = (Vec::from_iter(module.compile_units()), homes(module), Vec::new());
    let mut functions = Map::<Option<MetaId>, Vec<_>>::default();
    for (id, node) in ids.filter_map(|id| Some((id, module.globals[id].attachments.get(Attachment::Debug)?))) {
        functions.entry(module.metadata[node].node("unit").or(sources.first().copied())).or_default().push((id, node));
    }
    for source in sources {
        let node = &module.metadata[source];
        let [directory, name] = ["directory", "filename"].map(|field| {
            let name = encode_name(node.node("file").map_or("", |file| module.metadata[file].text(field)));
            if name.is_empty() { b".".into() } else { name }
        });
        let table = LineTable::new(encoding, directory.clone(), name.clone());
        let (mut entries, mut ranges) = (Entries::new(module, model, shared, encoding, table), Vec::new());
        let root = entries.unit.root();
        if entries.shared.style.is_split {
            // It comes first, where version 5 has it in the header.
            entries.set(root, DW_AT_GNU_dwo_id, Value::Data8(0));
        }
        entries.set_text(root, DW_AT_producer, node.text("producer"));
        if let Some(language) = named(node.word("language"), (1..64).map(DwLang), DwLang::static_string) {
            entries.set(root, DW_AT_language, Value::Data2(language.0));
        }
        entries.set(root, DW_AT_name, Value::String(name));
        entries.set(root, DW_AT_comp_dir, Value::String(directory));
        add_globals(&mut entries, source, &homes);
        for (id, node) in functions.remove(&Some(source)).unwrap_or_default() {
            let Some(length) = add_function(&mut entries, id, node) else { continue };
            let [begin, end] = [0, length].map(|index| entries.shared.anchors.address(Anchor::Inst(id, index)));
            ranges.push(Range::StartEnd { begin, end });
        }
        for list in ["enums", "retainedTypes", "imports"] {
            entries.listed(source, list).for_each(|node| _ = entries.entry(node));
        }
        fill_all(&mut entries);
        units.extend((entries.unit.count() > 1).then_some(Built { unit: entries.unit, table: entries.table, ranges }));
    }
    units
}

/// NVIDIA's number for the memory of a global variable in one of LLVM's address spaces.
fn address_class(space: u32) -> u8 {
    match space {
        3 => 8,
        4 => 4,
        _ => 5,
    }
}

/// For each expression of a global variable, the object that it is attached to.
fn homes(module: &Module) -> Map<MetaId, GlobalId> {
    let globals = module.globals.iter().enumerate();
    let defined =
        globals.filter(|own| own.1.is_defined() && own.1.function().is_none() && !own.1.emulates_thread_local);
    let attached = |(id, global): (usize, &ir::Global)| {
        let nodes =
            Vec::from_iter(global.attachments.0.iter().filter(|own| own.0 == Attachment::Debug).map(|own| own.1));
        nodes.into_iter().map(move |node| (node, GlobalId::new(id)))
    };
    defined.flat_map(attached).collect()
}

/// An optimiser may have split a variable, or replaced it by its value.
fn add_globals(entries: &mut Entries, source: MetaId, homes: &Map<MetaId, GlobalId>) {
    let (module, arithmetic) = (entries.module, Arithmetic { address_bits: entries.model.pointer_bits });
    let mut pieces = indexmap::IndexMap::<MetaId, Vec<(u64, Location)>, fxhash::FxBuildHasher>::default();
    for node in entries.listed(source, "globals") {
        let (Some(variable), expression) = (module.metadata[node].node("var"), module.metadata[node].node("expr"))
        else {
            continue;
        };
        let expression = expression.map(|own| debug::Expression::read(&module.metadata[own])).unwrap_or_default();
        let bits = expression.fragment.clone().unwrap_or(0..type_bits(module, variable).max(8));
        let address = homes.get(&node).map(|&id| Formula::Global(id, 0));
        let found = expression.of_global(arithmetic, address, (bits.end - bits.start).div_ceil(8));
        pieces
            .entry(variable)
            .or_default()
            .extend(found.filter(|_| bits.start % 8 == 0).map(|own| (bits.start / 8, own)));
    }
    for (variable, mut pieces) in pieces {
        let Some(entry) = entries.entry(variable) else { continue };
        let (mut location, mut end) = (Location::new(), 0);
        pieces.sort_by_key(|piece| (piece.0, !matches!(piece.1[..], [(Place::Memory(_), _)])));
        for (start, own) in pieces {
            if start >= end {
                location.extend((start > end).then_some((Place::Unavailable, start - end)));
                end = start + own.iter().map(|piece| piece.1).sum::<u64>();
                location.extend(own);
            }
        }
        let size = type_bits(module, variable).div_ceil(8);
        location.extend((end > 0 && end < size).then(|| (Place::Unavailable, size - end)));
        if let (true, [(Place::Memory(Formula::Global(id, _)), _), ..]) =
            (entries.shared.style.is_for_gpu, &location[..])
        {
            entries.set(entry, DW_AT_address_class, Value::Data1(address_class(module.globals[*id].address_space)));
        }
        if !location.is_empty() {
            let expression = entries.encode(&location, None);
            entries.set(entry, DW_AT_location, Value::Exprloc(expression));
        }
    }
}
