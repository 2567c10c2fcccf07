//! The tables that tell a personality routine where each call's exceptions land, and what that pad takes.

use gimli::leb128::write::{signed, unsigned};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_udata4, DwEhPe};

use super::prelude::*;
use super::unit::Group;
use crate::ops::Op;
use crate::scalar::{Clause, Handlers};
use crate::support::BlockId;

#[derive(Default)]
pub struct Tables {
    /// A table is never written to, so it reaches a global through a pointer.
    pointers: Vec<Item>,
    pointer_to: Map<GlobalId, Anchor<'static>>,
    /// The tables of the functions that are in no comdat.
    plain: Vec<Item>,
}

/// The first and the last instruction of a run of calls that land alike.
type Site = (usize, usize, Option<(u32, BlockId)>);

fn with_unsigned(mut bytes: Vec<u8>, value: usize) -> Vec<u8> {
    let _ = unsigned(&mut bytes, value as u64);
    bytes
}

/// The chains of clauses, where each handler's starts (from 1, or 0 to only clean up), and the lists of filters.
fn actions(handlers: &Handlers) -> (Vec<u8>, Vec<usize>, Vec<u8>) {
    let (mut chains, mut starts, mut filters) = (Vec::new(), Vec::new(), Vec::new());
    for clauses in &handlers.actions {
        let clauses = if clauses[..] == [Clause::Cleanup] { &[] } else { &clauses[..] };
        starts.push(if clauses.is_empty() { 0 } else { chains.len() + 1 });
        for (index, clause) in clauses.iter().enumerate() {
            let number = match clause {
                Clause::Catch(number) => *number as i64,
                Clause::Cleanup => 0,
                Clause::Filter(numbers) => {
                    let start = filters.len() as i64;
                    filters = numbers.iter().copied().chain([0]).fold(filters, with_unsigned);
                    -1 - start
                }
            };
            let _ = signed(&mut chains, number);
            chains.push((index + 1 < clauses.len()).into());
        }
    }
    (chains, starts, filters)
}

fn sites(unit: &Unit, code: &Code, offsets: &[u64]) -> Vec<Site> {
    let mut sites: Vec<Site> = Vec::new();
    for (index, call) in code.insts.iter().enumerate().filter(|(_, inst)| inst.effect(unit.isa) == Some(Op::Call)) {
        let (start, end) =
            (offsets.partition_point(|&at| at < offsets[index]), offsets.partition_point(|&at| at <= offsets[index]));
        match sites.last_mut().filter(|site| site.2 == call.landing()) {
            Some(site) => site.1 = end,
            None => sites.push((start, end, call.landing())),
        }
    }
    sites
}

impl Tables {
    fn pointer(&mut self, unit: &mut Unit, id: GlobalId) -> Anchor<'static> {
        *self.pointer_to.entry(id).or_insert_with(|| {
            let (anchor, bytes) = (unit.new_anchor(), unit.layout.model.pointer_bits as u8 / 8);
            let value = Address { plus: Some(Anchor::Global(id)), ..Address::default() };
            self.pointers.push(Item::of(anchor, bytes.into(), vec![Chunk::Address { bytes, value }]));
            anchor
        })
    }

    /// Returns the pointer to the function's personality and its table, if it has landing pads.
    pub fn add(&mut self, unit: &mut Unit, id: GlobalId, code: &Code, offsets: &[u64]) -> Option<[Anchor<'static>; 2]> {
        let (handlers, entry) = (&code.info.handlers, Anchor::Inst(id, 0));
        let (personality, table) = (self.pointer(unit, handlers.personality?), unit.new_anchor());
        let (chains, starts, filters) = actions(handlers);
        let size = |chunks: &[Chunk]| chunks.iter().map(Chunk::size).sum::<u64>() as usize;
        let mut body = Vec::new();
        for (start, end, landing) in sites(unit, code, offsets) {
            let [start, end] = [start, end].map(|index| Anchor::Inst(id, index));
            let pad = landing.map_or(Chunk::Zeros(4), |(_, pad)| Chunk::distance(4, Anchor::Block(id, pad), entry, 0));
            let action = with_unsigned(Vec::new(), landing.map_or(0, |(handler, _)| starts[handler as usize]));
            body.extend([Chunk::distance(4, start, entry, 0), Chunk::distance(4, end, start, 0)]);
            body.extend([pad, Chunk::Bytes(action)]);
        }
        body.insert(0, Chunk::Bytes(with_unsigned(vec![DW_EH_PE_udata4.0], size(&body))));
        body.push(Chunk::Bytes(chains));
        let mut header = vec![DW_EH_PE_omit.0; 2];
        if !handlers.types.is_empty() || !filters.is_empty() {
            // The types are aligned by padding before them, which may lengthen the distance to their end.
            let padded = |padding: usize| {
                let distance = size(&body) + padding + 4 * handlers.types.len();
                let header = with_unsigned(vec![DW_EH_PE_omit.0, DISTANCE_TO_POINTER.0], distance);
                (header.len() + distance).is_multiple_of(4).then_some((header, padding))
            };
            let padding;
            (header, padding) = (0..).find_map(padded)?;
            body.push(Chunk::Bytes(vec![0; padding]));
        }
        body.insert(0, Chunk::Bytes(header));
        let places = (size(&body) as i64..).step_by(4);
        for (info, at) in handlers.types.iter().rev().zip(places) {
            body.push(info.map_or(Chunk::Zeros(4), |info| Chunk::distance(4, self.pointer(unit, info), table, -at)));
        }
        body.push(Chunk::Bytes(filters));
        let (item, global) = (Item::of(table, 4, body), &unit.module.globals[id]);
        if global.comdat.is_some() {
            let section = Section::new(".gcc_except_table", SectionKind::ReadOnly, vec![item]);
            unit.sections.push(Section { group: Group::of(global), ..section });
        } else {
            self.plain.push(item);
        }
        Some([personality, table])
    }

    pub fn finish(self, unit: &mut Unit) {
        let tables = Section::new(".gcc_except_table", SectionKind::ReadOnly, self.plain);
        let sections = [tables, Section::new(".data.rel.ro.handlers", SectionKind::Data, self.pointers)];
        unit.sections.extend(sections.into_iter().filter(|section| !section.items.is_empty()));
    }
}

pub const DISTANCE_TO_POINTER: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | DISTANCE.0);

pub const DISTANCE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
