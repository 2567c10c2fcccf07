//! The entries of a function's code: its scopes, its inlined calls, and where their variables are.

use std::ops::Range;

use gimli::constants::*;
use gimli::write::{self, AttributeValue as Value, Expression, LocationList, RangeList, UnitEntryId as EntryId};

use super::entries::Entries;
use crate::debug::{Description, Scope, Span, Whereabouts, enclosing};
use crate::emit::prelude::*;
use crate::ir::MetaId;

/// NVIDIA's number for a thread's local memory.
const LOCAL_CLASS: u8 = 6;

pub struct Function {
    pub id: GlobalId,
    /// How many instructions it has.
    pub length: usize,
    /// Those of its instructions, unless an assembler or the linker may change them.
    pub offsets: Option<Vec<u64>>,
    pub frame_base: Expression,
}

impl Function {
    pub fn add(self, entries: &mut Entries, Description { scopes, variables, .. }: Description) {
        let (module, mut by_scope) = (entries.module, Vec::from_iter(scopes.iter().map(|_| Vec::new())));
        variables.into_iter().for_each(|(scope, node, found)| by_scope[scope].push((node, Some(found))));
        // One that is nowhere must still hide an outer one of its name.
        let mut retained = Map::<MetaId, Vec<MetaId>>::default();
        let functions =
            indexmap::IndexSet::<_, fxhash::FxBuildHasher>::from_iter(scopes.iter().map(|scope| scope.node));
        for node in functions.into_iter().flat_map(|node| entries.listed(node, "retainedNodes")) {
            let scope =
                module.metadata[node].node("scope").map(|scope| enclosing(module, &entries.shared.declaring, scope));
            scope.into_iter().for_each(|scope| retained.entry(scope).or_default().push(node));
        }
        // Each scope's entry, and whether that only refers to the abstract one.
        let mut made: Vec<(EntryId, bool)> = Vec::new();
        for (scope, mut variables) in scopes.iter().zip(by_scope) {
            let Some((entry, is_instance)) = self.scope(entries, scope, &made) else { return };
            let known = Set::from_iter(variables.iter().map(|own| own.0));
            variables.extend(
                retained
                    .get(&scope.node)
                    .into_iter()
                    .flatten()
                    .filter(|own| !known.contains(own))
                    .map(|&own| (own, None)),
            );
            variables.sort_by_key(|own| (module.metadata[own.0].number("arg") - 1).cast_unsigned());
            for (node, found) in variables {
                self.variable(entries, (entry, is_instance), node, found);
            }
            made.push((entry, is_instance));
        }
    }

    fn scope(&self, entries: &mut Entries, scope: &Scope, made: &[(EntryId, bool)]) -> Option<(EntryId, bool)> {
        let (origin, parent) = (entries.entry(scope.node)?, scope.parent.map(|parent| made[parent]));
        let is_function = entries.unit.get(origin).tag() == DW_TAG_subprogram;
        let is_instance = match parent {
            None => {
                entries.shared.inlined.contains(&scope.node) || entries.unit.get(origin).get(DW_AT_low_pc).is_some()
            }
            Some((_, is_instance)) => is_instance || is_function,
        };
        let mut entry = origin;
        if is_instance {
            let tag = if is_function && parent.is_some() {
                DW_TAG_inlined_subroutine
            } else {
                entries.unit.get(origin).tag()
            };
            entry = entries.unit.add(parent.map_or(entries.unit.root(), |parent| parent.0), tag);
            entries.set(entry, DW_AT_abstract_origin, Value::UnitRef(origin));
        }
        match (parent, scope.inlined_at) {
            (None, _) => entries.set(entry, DW_AT_frame_base, Value::Exprloc(self.frame_base.clone())),
            (_, Some(call)) if is_function => {
                entries.set_place(entry, [DW_AT_call_file, DW_AT_call_line, DW_AT_call_column], call)
            }
            _ => {}
        }
        let whole = 0..self.length;
        self.set_ranges(entries, entry, if parent.is_none() { std::slice::from_ref(&whole) } else { &scope.ranges });
        Some((entry, is_instance))
    }

    fn address(&self, entries: &mut Entries, index: usize, addend: i64) -> write::Address {
        entries.shared.anchors.displaced(Anchor::Inst(self.id, index), addend)
    }

    fn set_ranges(&self, entries: &mut Entries, entry: EntryId, ranges: &[Range<usize>]) {
        if let (true, [first, .., last]) = (entries.shared.style.is_for_gpu, ranges) {
            return self.set_ranges(entries, entry, std::slice::from_ref(&(first.start..last.end)));
        }
        if let [only] = ranges {
            let begin = Value::Address(self.address(entries, only.start, 0));
            let end = match &self.offsets {
                Some(offsets) if entries.unit.version() >= 4 => Value::Udata(offsets[only.end] - offsets[only.start]),
                _ => Value::Address(self.address(entries, only.end, 0)),
            };
            entries.set(entry, DW_AT_low_pc, begin);
            return entries.set(entry, DW_AT_high_pc, end);
        }
        let mut list = Vec::from_iter(
            self.offsets.is_some().then(|| write::Range::BaseAddress { address: self.address(entries, 0, 0) }),
        );
        list.extend(ranges.iter().map(|own| match &self.offsets {
            Some(offsets) => write::Range::OffsetPair { begin: offsets[own.start], end: offsets[own.end] },
            None => write::Range::StartEnd {
                begin: self.address(entries, own.start, 0),
                end: self.address(entries, own.end, 0),
            },
        }));
        let list = entries.unit.ranges.add(RangeList(list));
        entries.set(entry, DW_AT_ranges, Value::RangeListRef(list));
    }

    fn variable(
        &self,
        entries: &mut Entries,
        (scope, is_instance): (EntryId, bool),
        node: MetaId,
        found: Option<Whereabouts>,
    ) {
        let Some(mut entry) = entries.entry(node) else { return };
        let own = &entries.module.metadata[node];
        if is_instance && *own.kind == *"DILocalVariable" {
            let origin = entry;
            entry = entries.unit.add(scope, entries.unit.get(origin).tag());
            entries.set(entry, DW_AT_abstract_origin, Value::UnitRef(origin));
        }
        if own.has_flag("DIFlagObjectPointer") && own.number("arg") > 0 {
            entries.set(scope, DW_AT_object_pointer, Value::UnitRef(entry));
        }
        let location = match found {
            Some(Whereabouts::Everywhere(location)) => {
                let frame = entries.shared.style.is_for_gpu.then_some(Anchor::Pool(self.id, 0));
                frame.iter().for_each(|_| entries.set(entry, DW_AT_address_class, Value::Data1(LOCAL_CLASS)));
                Value::Exprloc(entries.encode(&location, frame))
            }
            Some(Whereabouts::Within(spans)) if !spans.is_empty() => {
                let list = self.location_list(entries, &spans);
                Value::LocationListRef(entries.unit.locations.add(list))
            }
            _ => return,
        };
        entries.set(entry, DW_AT_location, location);
    }

    fn location_list(&self, entries: &mut Entries, spans: &[Span]) -> LocationList {
        let base =
            self.offsets.is_some().then(|| write::Location::BaseAddress { address: self.address(entries, 0, 0) });
        let located = |Span { insts, ends_in_call, location }: &Span| {
            let data = entries.encode(location, None);
            match &self.offsets {
                Some(offsets) => write::Location::OffsetPair {
                    begin: offsets[insts.start],
                    end: offsets[insts.end] - u64::from(*ends_in_call),
                    data,
                },
                None => {
                    let (begin, end) = (
                        self.address(entries, insts.start, 0),
                        self.address(entries, insts.end, -i64::from(*ends_in_call)),
                    );
                    write::Location::StartEnd { begin, end, data }
                }
            }
        };
        LocationList(base.into_iter().chain(spans.iter().map(located)).collect())
    }
}
