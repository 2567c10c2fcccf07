//! Lets the instruction that computes a value write it where a later copy would take it.

use super::liveness::{live_in, live_out};
use super::{Function, Inst, Machine, Opcode, Operand};
use crate::ops::Op;
use crate::rules::{BitSet, Register, Role};

/// How far back from a copy its source's definition is looked for.
const REACH: usize = 12;

pub fn absorb_copies(function: &mut Function, machine: &dyn Machine) {
    let cfg = function.cfg();
    let live_in = live_in(function, &cfg, machine);
    for &id in &cfg.order {
        let mut live = live_out(&function.blocks[id], &live_in);
        let insts = &mut function.blocks[id].insts;
        let mut absorbed = vec![false; insts.len()];
        for index in (0..insts.len()).rev() {
            if let (Opcode::Copy, &[Operand::Register(to), Operand::Register(from)]) =
                (insts[index].opcode, &insts[index].operands[..])
                && !machine.isa().registers.units(from).intersects(live)
            {
                absorbed[index] = absorb(&mut insts[index.saturating_sub(REACH)..index], to, from, machine);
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
fn absorb(insts: &mut [Inst], to: Register, from: Register, machine: &dyn Machine) -> bool {
    let isa = machine.isa();
    let [to_units, from_units] = [to, from].map(|register| isa.registers.units(register));
    let Some(last) = insts.iter().rposition(|inst| machine.writes(inst).intersects(from_units)) else { return false };
    let (definition, between) = (&insts[last], &insts[last + 1..]);
    let Some(record) = definition.record(isa).filter(|_| definition.result(isa) == Some(Operand::Register(from)))
    else {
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
            Some(other) => renamed.operands.swap(tied, other),
            None => return false,
        }
    }
    // While something still uses the new register, the definition waits, unless its operands change.
    let is_undisturbed = |inst: &Inst| {
        !machine.writes(inst).intersects(machine.reads(definition))
            && (definition.is_pure(isa) && !record.is_patched() || inst.is_pure(isa))
    };
    let can_wait = matches!(record.effect, None | Some(Op::Load)) && between.iter().all(is_undisturbed);
    let must_wait = touched.intersects(to_units);
    if must_wait && !can_wait {
        return false;
    }
    insts[last] = renamed;
    insts[last..].rotate_left(must_wait.into());
    true
}
