//! Merges stores of constants that lie side by side, and drops those that are overwritten unread.

use std::collections::BTreeMap;

use crate::ops::{Op, Ty};
use crate::scalar::{Aliasing, Builder, Definition, Function, Statement, Value};
use crate::support::{BlockId, Map, Set};
use crate::target::{ScalarPass, Subtarget};

/// So many objects have runs open at once.
const MOST_RUNS: usize = 8;

/// Stores to one object, between which nothing reads it. Its constants can all be stored where the first one is.
struct Run {
    base: Value,
    /// The alignment of the base.
    align: u64,
    /// The places of the constants' stores in their block.
    members: Vec<usize>,
    /// By offset: a constant byte, or `None` for one that a later store overwrites.
    bytes: BTreeMap<i64, Option<u8>>,
}

/// Which merges a target wants.
pub struct StorePolicy {
    /// Whether stores through this base are merged at all.
    pub takes_base: fn(&Function, Value) -> bool,
    /// Whether a merged store may hold these bits, in an object that the function loads from.
    pub may_be_reloaded: fn(u64) -> bool,
    /// Whether a constant costs little enough to be worth trying.
    pub is_cheap: fn(Ty, u64) -> bool,
}

struct Merger<'a> {
    b: Builder,
    subtarget: &'a Subtarget,
    policy: &'a StorePolicy,
}

pub const MERGE_STORES: ScalarPass = ("merge-stores", |function, subtarget| {
    let policy = StorePolicy { takes_base: |_, _| true, may_be_reloaded: |_| true, is_cheap: is_short };
    merge_stores(function, subtarget, &policy)
});

pub fn merge_stores(function: &mut Function, subtarget: &Subtarget, policy: &StorePolicy) {
    let b = Builder::extending(std::mem::take(function), Ty::holding(subtarget.model.pointer_bits));
    let mut merger = Merger { b, subtarget, policy };
    merger.merge();
    *function = merger.b.function;
}

impl Merger<'_> {
    fn merge(&mut self) {
        let function = &self.b.function;
        let loads = function.values.iter().filter(|definition| definition.op == Op::Load);
        let loaded: Set<Value> = loads.map(|load| function.displaced(load.args[0]).0).collect();
        let aliasing = Aliasing::new(function);
        let runs = Vec::from_iter((0..function.blocks.len()).map(|block| self.runs(BlockId::new(block), &aliasing)));
        for (block, runs) in (0..).map(BlockId).zip(runs) {
            let mut replaced: Map<usize, Vec<Statement>> = Map::default();
            let body = std::mem::take(&mut self.b.function.blocks[block].body);
            self.b.block = block;
            for run in runs {
                let (narrow, wide) = (self.cover(&run, is_short), self.cover(&run, self.policy.is_cheap));
                let pieces = if length(&wide) < length(&narrow) { wide } else { narrow };
                let is_lost =
                    loaded.contains(&run.base) && !pieces.iter().all(|piece| (self.policy.may_be_reloaded)(piece.2));
                if let (true, Statement::Effect(first)) =
                    (pieces.len() < run.members.len() && !is_lost, &body[run.members[0]])
                {
                    self.b.source = first.action.map_or(0, |store| self.b.function.values[store].source);
                    self.store_pieces(&run, &pieces);
                    replaced.extend(run.members.iter().map(|&member| (member, Vec::new())));
                    replaced.insert(run.members[0], std::mem::take(&mut self.b.function.blocks[block].body));
                }
            }
            for (index, statement) in body.into_iter().enumerate() {
                match replaced.remove(&index) {
                    Some(statements) => self.b.function.blocks[block].body.extend(statements),
                    None => self.b.push(statement),
                }
            }
        }
    }

    fn store_pieces(&mut self, run: &Run, pieces: &[(i64, Ty, u64)]) {
        for &(offset, ty, bits) in pieces {
            if let Some(slot) = self.b.function.object(run.base) {
                let slot = &mut self.b.function.info.slots[slot];
                slot.align = slot.align.max(if self.subtarget.unaligned_access { 1 } else { ty.bytes().into() });
                if (0..slot.size as i64).contains(&offset) {
                    slot.size = slot.size.max(offset as u64 + u64::from(ty.bytes()));
                }
            }
            let (address, value) = (self.b.with(Op::Add, run.base, offset as u64), self.b.constant(ty, bits));
            self.b.effect(Op::Store, &[address, value]);
        }
    }

    fn runs(&self, block: BlockId, aliasing: &Aliasing) -> Vec<Run> {
        let function = &self.b.function;
        let is_object = |base| function.object(base).is_some();
        let (mut open, mut closed): (Vec<Run>, Vec<Run>) = Default::default();
        for (index, statement) in function.blocks[block].body.iter().enumerate() {
            let access = match statement {
                Statement::Compute(value) if function.values[*value].op.has_site() => Some(*value),
                Statement::Effect(effect) => effect.action,
                _ => continue,
            };
            let access = access.map(|value| (value, &function.values[value]));
            let Some((value, access @ Definition { op: Op::Load | Op::Store, .. })) = access else {
                closed.append(&mut open);
                continue;
            };
            let (base, offset) = function.displaced(access.args[0]);
            let align = function.plain_stores.get(&value).copied();
            let constant = access.args.get(1).and_then(|&stored| function.constant(stored));
            let size = access.args.get(1).map_or(access.ty, |&stored| function.ty(stored)).bytes() as i64;
            let ends = |run: &mut Run| match align {
                _ if run.base != base => !aliasing.are_apart(run.base, base),
                // A constant cannot move up past a store to the same bytes.
                Some(_) => constant.is_some() && run.bytes.range(offset..offset + size).any(|byte| byte.1.is_none()),
                None => true,
            };
            closed.extend(open.extract_if(.., ends));
            let (Some(align), true) = (align, (self.policy.takes_base)(function, base)) else { continue };
            if constant.is_some() && open.len() < MOST_RUNS && open.iter().all(|run| run.base != base) {
                let align = if is_object(base) { self.subtarget.stack_align } else { 1 };
                open.push(Run { base, align, members: Vec::new(), bytes: BTreeMap::new() });
            }
            if let Some(run) = open.iter_mut().find(|run| run.base == base) {
                let bytes = constant.map(|bits| self.subtarget.model.bytes_of(&bits.into(), size as usize));
                run.bytes.extend((0..size).map(|at| (offset + at, bytes.as_ref().map(|bytes| bytes[at as usize]))));
                run.members.extend(constant.map(|_| index));
                run.align = run.align.max(1 << (align | offset as u64).trailing_zeros());
            }
        }
        closed.into_iter().chain(open).filter(|run| run.members.len() > 1).collect()
    }

    /// The offset, type and value of the stores that write a run's constants. A stack object may grow by the padding
    /// that they write after it.
    fn cover(&self, run: &Run, is_cheap: fn(Ty, u64) -> bool) -> Vec<(i64, Ty, u64)> {
        let (mut pieces, mut next, function) = (Vec::new(), i64::MIN, &self.b.function);
        let end = function.object(run.base).map_or(i64::MAX, |slot| function.info.slots[slot].size as i64);
        for (&offset, _) in run.bytes.iter().filter(|byte| byte.1.is_some()) {
            let piece = |ty: Ty| {
                let size = i64::from(ty.bytes());
                let start = if self.subtarget.unaligned_access { offset } else { offset & -size };
                let is_padding = |at: i64| start < end && at >= end && (start + size) % size == 0;
                let byte = |at: i64| run.bytes.get(&at).map(|byte| byte.unwrap_or(0)).or(is_padding(at).then_some(0));
                let bytes = (start..start + size).map(byte);
                let bits = self.subtarget.model.number_in(&bytes.collect::<Option<Vec<u8>>>()?);
                let is_aligned = self.subtarget.unaligned_access || run.align >= size as u64;
                // A narrower store does as much if the upper half is all padding.
                let is_needed = !is_padding(start + size / 2) || size == 1;
                (start >= next && is_aligned && ty <= self.subtarget.word && is_cheap(ty, bits) && is_needed)
                    .then_some((start, ty, bits))
            };
            if offset >= next
                && let Some(found) = [Ty::I64, Ty::I32, Ty::I16, Ty::I8].into_iter().find_map(piece)
            {
                next = found.0 + i64::from(found.1.bytes());
                pieces.push(found);
            }
        }
        pieces
    }
}

fn is_short(ty: Ty, bits: u64) -> bool {
    i32::try_from(ty.signed(bits)).is_ok()
}

/// About how many words the stores and their constants take.
fn length(pieces: &[(i64, Ty, u64)]) -> usize {
    pieces.iter().map(|&(_, ty, bits)| 1 + usize::from(bits != 0) + usize::from(!is_short(ty, bits))).sum()
}
