//! Which register units are live in allocated code.

use super::prelude::*;

pub fn live_in(function: &MachineFunction, cfg: &Cfg, machine: &dyn Machine) -> Vec<BitSet> {
    let summarise = |block: &Block| {
        block.insts.iter().rev().fold((BitSet::default(), BitSet::default()), |(read, written), inst| {
            let writes = machine.writes(inst);
            (read.without(writes) | machine.reads(inst), written | writes)
        })
    };
    let (mut live, written): (Vec<BitSet>, Vec<BitSet>) = function.blocks.iter().map(summarise).unzip();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &id in cfg.order.iter().rev() {
            let entering = live[id] | live_out(&function.blocks[id], &live).without(written[id]);
            changed |= std::mem::replace(&mut live[id], entering) != entering;
        }
    }
    live
}

pub fn live_out(block: &Block, live_in: &[BitSet]) -> BitSet {
    block.edges.iter().map(|edge| live_in[edge.target]).collect()
}

/// Drops pure instructions whose results are never read.
pub fn remove_dead(function: &mut MachineFunction, cfg: &Cfg, machine: &dyn Machine) {
    let (isa, live_in) = (machine.isa(), live_in(function, cfg, machine));
    for &id in &cfg.order {
        let block = &mut function.blocks[id];
        let mut live = live_out(block, &live_in);
        block.insts.reverse();
        block.insts.retain(|inst| {
            let writes = machine.writes(inst);
            let is_dead = inst.is_pure(isa) && writes != BitSet::default() && !writes.intersects(live);
            if !is_dead {
                live = live.without(writes) | machine.reads(inst);
            }
            !is_dead
        });
        block.insts.reverse();
    }
}

pub fn writes_register_only(inst: &Inst, machine: &dyn Machine) -> bool {
    let scratch: BitSet =
        machine.conventions().scratch.iter().map(|&register| machine.isa().registers.units(register)).collect();
    let writes = machine.writes(inst);
    inst.is_pure(machine.isa()) && writes != BitSet::default() && !(writes | machine.reads(inst)).intersects(scratch)
}
