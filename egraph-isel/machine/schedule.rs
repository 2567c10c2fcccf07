//! A list scheduler that fills latencies while registers are plentiful, and otherwise keeps the order it was given.
//!
//! It also holds back the new value of a loop variable until the old one is dead, so that both can share a register.

use super::prelude::*;

/// Instructions are reordered within runs of this many, whose sets fit a word.
const WINDOW: usize = 64;

struct Item {
    /// The instructions that must come first, and those that should.
    after: u64,
    rather_after: u64,
    /// Those that read its result.
    readers: u64,
    latency: u32,
}

pub fn schedule(function: &mut MachineFunction, isa: &Isa, registers: usize) {
    // The other half is left to the values that live through the window.
    let roomy = if function.for_size() { 0 } else { registers / 2 };
    let mut replaces = Map::default();
    for edge in function.blocks.iter().flat_map(|block| &block.edges) {
        replaces.extend(edge.args.iter().copied().zip(function.blocks[edge.target].params.iter().copied()));
    }
    let can_move = |inst: &Inst| inst.is_pure(isa) || matches!(inst.effect(isa), Some(Op::Load | Op::Store));
    for block in &mut function.blocks {
        let runs = block.insts.split_mut(|inst| !can_move(inst)).flat_map(|run| run.chunks_mut(WINDOW));
        for window in runs.filter(|window| window.len() > 1) {
            let order = arrange(&dependences(window, &replaces, isa), roomy);
            if !order.is_sorted() {
                let arranged: Vec<Inst> = order.into_iter().map(|index| window[index].clone()).collect();
                window.clone_from_slice(&arranged);
            }
        }
    }
}

/// Accesses keep their order, since nothing here knows which of them overlap or are volatile.
fn dependences(window: &[Inst], replaces: &Map<Virtual, Virtual>, isa: &Isa) -> Vec<Item> {
    let readers = |value: Virtual| {
        let reads = window.iter().map(|inst| {
            inst.operands[..].contains(&Operand::Virtual(value)) && inst.virtual_uses(isa).any(|used| used == value)
        });
        reads.rev().fold(0, |set, reads| set << 1 | u64::from(reads))
    };
    let mut items: Vec<Item> = Vec::with_capacity(window.len());
    let mut last_access = 0;
    for (index, inst) in window.iter().enumerate() {
        let result = inst.virtual_defs(isa).next();
        let mut after = items.iter().rev().fold(0, |set, item| set << 1 | item.readers >> index & 1);
        if !inst.is_pure(isa) {
            after |= std::mem::replace(&mut last_access, 1 << index);
        }
        let rather_after =
            result.and_then(|result| replaces.get(&result)).map_or(0, |&old| readers(old) & !(1 << index));
        let latency = inst.record(isa).map_or(1, |record| record.latency);
        items.push(Item { after, rather_after, readers: result.map_or(0, readers), latency });
    }
    items
}

fn arrange(items: &[Item], roomy: usize) -> Vec<usize> {
    let mut order: Vec<usize> = Vec::with_capacity(items.len());
    let (mut done, mut cycle, mut ready_at) = (0u64, 0, [0; WINDOW]);
    while order.len() < items.len() {
        let ready = || (0..items.len()).filter(|&index| done >> index & 1 == 0 && items[index].after & !done == 0);
        let willing = || ready().filter(|&index| items[index].rather_after & !done == 0);
        let has_room = roomy > 0 && order.iter().filter(|&&index| items[index].readers & !done != 0).count() < roomy;
        let unstalled = has_room.then(|| willing().find(|&index| ready_at[index] <= cycle)).flatten();
        let next =
            unstalled.or_else(|| willing().next()).or_else(|| ready().next()).expect("dependences point backwards");
        cycle = cycle.max(ready_at[next]) + 1;
        for reader in (next..items.len()).filter(|&reader| items[next].readers >> reader & 1 != 0) {
            ready_at[reader] = ready_at[reader].max(cycle + items[next].latency.saturating_sub(1));
        }
        done |= 1 << next;
        order.push(next);
    }
    order
}
