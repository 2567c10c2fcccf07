//! Which register units are live among a function's items.

use std::ops::Range;

use super::program::{Kind, Label, Program};
use crate::machine::prelude::*;

/// Where liveness has not settled after so many passes, everything counts as live.
const MOST_PASSES: usize = 16;

/// What an item needs, and what it replaces.
fn effect(program: &Program, index: usize) -> (BitSet, BitSet) {
    let (isa, shape) = (program.setting.machine.isa(), program.shape_at(index));
    let link = isa.registers.units(program.setting.shared.link);
    let leaves = matches!(shape.inst.effect(isa), Some(Op::Return | Op::TailCall));
    match shape.kind {
        // A routine that builds or takes down the frame keeps the function's values.
        Kind::Call if shape.inst.changes_frame() => (shape.reads, link),
        _ if leaves && !program.rows[program.items[index].row as usize].saves(link, isa) => {
            (shape.reads | link, BitSet::default())
        }
        _ if shape.inst.flags.guard.is_some() => (shape.reads, BitSet::default()),
        _ => (shape.reads, shape.writes),
    }
}

/// What is live before and after each item. `addressed` are the labels that a jump through a register may reach.
pub fn liveness(program: &Program, items: Range<usize>, addressed: &[Label]) -> Vec<[BitSet; 2]> {
    let (isa, start) = (program.setting.machine.isa(), items.start);
    let places: Map<Label, usize> =
        items.clone().filter_map(|index| Some((program.items[index].label?, index - start))).collect();
    let effects = Vec::from_iter(items.clone().map(|index| effect(program, index)));
    let targets = Vec::from_iter(program.items[items.clone()].iter().map(|item| Some(places[&item.target?])));
    let mut live = vec![[BitSet::default(); 2]; items.len()];
    for _ in 0..MOST_PASSES {
        let at_addresses: BitSet = addressed.iter().map(|label| live[places[label]][0]).collect();
        let mut is_settled = true;
        for (index, &(reads, writes)) in effects.iter().enumerate().rev() {
            let shape = program.shape_at(start + index);
            let onward = match shape.kind {
                Kind::Exit if shape.inst.effect(isa) == Some(Op::Jump) => at_addresses,
                Kind::Exit | Kind::Jump | Kind::End => BitSet::default(),
                _ => live[index + 1][0],
            };
            let after = onward | targets[index].map_or_else(BitSet::default, |target| live[target][0]);
            let before = after.without(writes) | reads;
            is_settled &= before == live[index][0] || program.items[start + index].label.is_none();
            live[index] = [before, after];
        }
        if is_settled {
            return live;
        }
    }
    vec![[BitSet::ALL; 2]; items.len()]
}
