//! Gives values other registers after allocation, such as the one where a later copy would take them.

use crate::machine::liveness::{live_in, live_out};
use crate::machine::prelude::*;

/// How far back from a copy its source's definition is looked for.
const REACH: usize = 12;

pub const ABSORB_COPIES: MachinePass = ("absorb-copies", absorb_copies);

pub fn absorb_copies(function: &mut MachineFunction, machine: &dyn Machine) {
    let cfg = function.cfg();
    let live_in = live_in(function, &cfg, machine);
    let loads_commute = !function.info.has_ordered_accesses;
    for &id in &cfg.order {
        let mut live = live_out(&function.blocks[id], &live_in);
        let insts = &mut function.blocks[id].insts;
        let mut absorbed = vec![false; insts.len()];
        for index in (0..insts.len()).rev() {
            if let (Opcode::Copy, &[Operand::Register(to), Operand::Register(from)]) =
                (insts[index].opcode, &insts[index].operands[..])
                && !machine.isa().registers.units(from).intersects(live)
            {
                absorbed[index] =
                    absorb(&mut insts[index.saturating_sub(REACH)..index], to, from, loads_commute, machine);
            }
            if !absorbed[index] {
                live = live.without(machine.writes(&insts[index])) | machine.reads(&insts[index]);
            }
        }
        let mut absorbed = absorbed.into_iter();
        insts.retain(|_| absorbed.next() == Some(false));
    }
}

/// Makes `insts` leave in `to` what they left in `from`, if that is possible.
fn absorb(insts: &mut [Inst], to: Register, from: Register, loads_commute: bool, machine: &dyn Machine) -> bool {
    let isa = machine.isa();
    let [to_units, from_units] = [to, from].map(|register| isa.registers.units(register));
    // A spill on the way may take a scratch register without naming it.
    if machine.conventions().scratch.iter().any(|&scratch| isa.registers.units(scratch).intersects(to_units)) {
        return false;
    }
    let Some(last) = insts.iter().rposition(|inst| machine.writes(inst).intersects(from_units)) else { return false };
    let (definition, between) = (&insts[last], &insts[last + 1..]);
    let (Some(record), true) = (definition.record(isa), definition.result(isa) == Some(Operand::Register(from))) else {
        return false;
    };
    let Role::Def { class, early: false, .. } = record.operands[0].role else { return false };
    let touched: BitSet = between.iter().map(|inst| machine.reads(inst) | machine.writes(inst)).collect();
    if !isa.registers.classes[class].members.contains(to.index()) || touched.intersects(from_units) {
        return false;
    }
    let mut renamed = definition.clone();
    renamed.operands[0] = Operand::Register(to);
    if let Some(tied) = record.tied_operand() {
        match record.commutes_with(tied).filter(|&other| definition.operands[other] == Operand::Register(to)) {
            Some(other) => {
                renamed.operands.swap(tied, other);
                renamed.source.1.distrust_operands();
            }
            None => return false,
        }
    }
    // While something still uses the new register, the definition waits, unless its operands change.
    let is_undisturbed = |inst: &Inst| {
        let are_loads = loads_commute && inst.effect(isa) == Some(Op::Load);
        let commutes = definition.is_pure(isa) && !record.is_patched() || inst.is_pure(isa) || are_loads;
        commutes && !machine.writes(inst).intersects(machine.reads(definition))
    };
    let uses_new = |inst: &Inst| (machine.reads(inst) | machine.writes(inst)).intersects(to_units);
    let wait = between.iter().rposition(uses_new).map_or(0, |user| user + 1);
    if wait > 0 && !(matches!(record.effect, None | Some(Op::Load)) && between[..wait].iter().all(is_undisturbed)) {
        return false;
    }
    insts[last] = renamed;
    insts[last..=last + wait].rotate_left(1);
    true
}

/// Moves the last value that `insts` compute in `old`, which dies with them, to a register outside `taken`.
pub fn rename_last(insts: &mut [Inst], old: Register, taken: BitSet, machine: &dyn Machine) {
    let (isa, conventions) = (machine.isa(), machine.conventions());
    let (units, named) = (isa.registers.units(old), Operand::Register(old));
    let is_birth = |inst: &Inst| {
        machine.writes(inst).intersects(units) && inst.record(isa).and_then(|own| own.tied_operand()).is_none()
    };
    let Some(start) = insts.iter().rev().take(REACH).position(is_birth).map(|back| insts.len() - 1 - back) else {
        return;
    };
    let life = &mut insts[start..];
    // Only operands that name the whole register can be renamed.
    let is_plain = |inst: &Inst| {
        let mut others = inst.operands.iter().filter_map(|operand| operand.as_register()).filter(|&own| own != old);
        let is_plain = inst.fixed.is_none() && inst.effect(isa) != Some(Op::Call);
        is_plain && !others.any(|own| isa.registers.units(own).intersects(units))
    };
    if life[0].result(isa) != Some(named) || !life.iter().all(is_plain) {
        return;
    }
    let touched: BitSet = life.iter().map(|inst| machine.reads(inst) | machine.writes(inst)).collect();
    let saved: BitSet = conventions.preserved.iter().map(|&register| isa.registers.units(register)).collect();
    let suits = |new: &&Register| {
        let accepts = |inst: &Inst, index| match inst.role(isa, index) {
            Some(Role::Def { class, .. } | Role::Use { class, .. }) => {
                isa.registers.classes[class].members.contains(new.index())
            }
            _ => true,
        };
        let takes_it =
            |inst: &Inst| (0..inst.operands.len()).all(|index| inst.operands[index] != named || accepts(inst, index));
        !isa.registers.units(**new).intersects(taken | touched | saved) && life.iter().all(takes_it)
    };
    let Some(&new) = conventions.order[isa.registers.all[old].bank].iter().find(suits) else { return };
    life[0].operands[0] = Operand::Register(new);
    let later = life[1..].iter_mut().flat_map(|inst| &mut inst.operands);
    later.filter(|operand| **operand == named).for_each(|operand| *operand = Operand::Register(new));
}
