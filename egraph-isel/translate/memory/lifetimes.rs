//! Lets stack objects whose marked lifetimes never overlap share one slot.

use fixedbitset::FixedBitSet;

use crate::ir::{Inst, LocalId, Value};
use crate::translate::prelude::*;

/// Only so many objects take part, which keeps the sets small.
const MOST_OBJECTS: usize = 1024;

/// For each object that shares, the first of its group, with the size and the alignment that the group needs.
pub fn shared_objects(cx: &Context, cfg: &Cfg) -> Map<LocalId, (LocalId, u64, u64)> {
    let Context { module, layout, source: function, .. } = *cx;
    let insts = || function.blocks.iter().flat_map(|block| &block.insts);
    let marker = |inst: &Inst| {
        let Opcode::Call(..) = inst.opcode else { return None };
        let name = &module.globals[module.global(inst.operands[0])?].name;
        Some((name.strip_prefix("llvm.lifetime.")?.starts_with("start"), *inst.operands.last()?))
    };
    let started: Set<Value> = insts().filter_map(marker).filter(|marker| marker.0).map(|marker| marker.1).collect();
    let object = |inst: &Inst| match inst.opcode {
        Opcode::Alloca { element, align } if inst.operands.is_empty() => {
            let local = inst.result.filter(|&local| started.contains(&Value::Local(local)))?;
            Some((local, layout.size(element), align.unwrap_or(layout.align(element))))
        }
        _ => None,
    };
    let mut objects: Vec<(LocalId, u64, u64)> =
        function.blocks[0].insts.iter().filter_map(object).take(MOST_OBJECTS).collect();
    // After a `longjmp`, an object whose lifetime looks over may be read again.
    if objects.len() < 2 || insts().any(|inst| module.call_traits(inst).contains(Traits::RETURNS_TWICE)) {
        return Map::default();
    }
    objects.sort_by_key(|object| std::cmp::Reverse(object.1));
    let numbers: Map<Value, usize> =
        objects.iter().enumerate().map(|(number, object)| (Value::Local(object.0), number)).collect();
    let events = |block: &ir::Block| {
        let markers = block.insts.iter().filter_map(marker);
        markers.filter_map(|(starts, object)| Some((starts, *numbers.get(&object)?))).collect()
    };
    let events: Vec<Vec<(bool, usize)>> = function.blocks.iter().map(events).collect();
    let empty = FixedBitSet::with_capacity(objects.len());
    let (mut entering, mut overlaps) = (vec![empty.clone(); events.len()], vec![empty.clone(); objects.len()]);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let mut live = entering[block].clone();
            for &(starts, number) in &events[block] {
                if starts {
                    overlaps[number].union_with(&live);
                }
                live.set(number, starts);
            }
            for &next in &cfg.successors[block] {
                changed |= cfg.is_retreating(block, next) && !live.is_subset(&entering[next]);
                entering[next].union_with(&live);
            }
        }
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for number in 0..objects.len() {
        let is_apart = |&other: &usize| !overlaps[number].contains(other) && !overlaps[other].contains(number);
        match groups.iter_mut().find(|group| group.iter().all(is_apart)) {
            Some(group) => group.push(number),
            None => groups.push(vec![number]),
        }
    }
    let mut shared = Map::default();
    for group in groups {
        let (first, size, _) = objects[group[0]];
        let align = group.iter().map(|&number| objects[number].2).max().unwrap_or(1);
        shared.extend(group.into_iter().map(|number| (objects[number].0, (first, size, align))));
    }
    shared
}
