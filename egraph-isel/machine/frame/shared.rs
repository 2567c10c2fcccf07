//! Fits a function to the shared routine that saves its registers, which also copies the first arguments to them.

use crate::machine::prelude::*;

/// The copies at the entry that could be made before all else: each by its index, with its two registers.
fn entry_copies(function: &MachineFunction, machine: &dyn Machine) -> Vec<(usize, Register, Register)> {
    let (mut touched, mut written, mut copies) = (BitSet::default(), BitSet::default(), Vec::new());
    let units = |register| machine.isa().registers.units(register);
    for (index, inst) in function.blocks[ENTRY].insts.iter().enumerate() {
        if let (Opcode::Copy, &[Operand::Register(to), Operand::Register(from)]) = (inst.opcode, &inst.operands[..])
            && !units(to).intersects(touched)
            && !units(from).intersects(written)
        {
            copies.push((index, to, from));
        }
        written |= machine.writes(inst);
        touched |= machine.reads(inst) | written;
    }
    copies
}

/// Gives each argument the saved register that the routine copies it to, and the other values the first that are left.
/// Returns the indices of the copies that this makes needless.
pub fn rename_saved(function: &mut MachineFunction, machine: &dyn Machine) -> Vec<usize> {
    let (registers, all) = (&machine.isa().registers, &machine.shared_saves(BitSet::ALL)[1..]);
    let insts = || function.blocks.iter().flat_map(|block| &block.insts);
    let is_uniform =
        |class: BitSet| all.iter().all(|own| class.contains(own.index()) == class.contains(all[0].index()));
    let is_named = |inst: &Inst| {
        inst.record(machine.isa()).is_some_and(|record| {
            all.iter().any(|&own| (record.reads | record.writes).intersects(registers.units(own)))
        })
    };
    if !registers.classes.iter().all(|class| is_uniform(class.members))
        || insts().any(|inst| inst.fixed.is_none() && is_named(inst))
    {
        return Vec::new();
    }
    let (made, mut names, mut needless) = (entry_copies(function, machine), Vec::new(), Vec::new());
    for (saved, argument) in machine.argument_copies() {
        if let Some(&(index, old, _)) = made.iter().find(|copy| copy.2 == argument && all.contains(&copy.1)) {
            names.push((old, saved));
            needless.push(index);
        }
    }
    let written: BitSet = insts().map(|inst| machine.writes(inst)).collect();
    let rest =
        all.iter().filter(|&&own| registers.units(own).intersects(written) && names.iter().all(|name| name.0 != own));
    let free = all.iter().filter(|&&own| names.iter().all(|name| name.1 != own));
    let others = Vec::from_iter(rest.copied().zip(free.copied()));
    names.extend(others);
    for operand in function.blocks.iter_mut().flat_map(|block| &mut block.insts).flat_map(|inst| &mut inst.operands) {
        if let Some(&(_, new)) = names.iter().find(|name| *operand == Operand::Register(name.0)) {
            *operand = Operand::Register(new);
        }
    }
    needless.sort_unstable();
    needless
}

pub fn drop_copies(function: &mut MachineFunction, machine: &dyn Machine, copies: &[usize]) {
    let (Some(routines), made) = (&mut function.info.frame_routines, machine.argument_copies()) else { return };
    for &index in copies.iter().rev() {
        let copy = function.blocks[ENTRY].insts.remove(index);
        let number = made.iter().position(|own| copy.operands[0] == Operand::Register(own.0));
        routines.copies = routines.copies.max(number.map_or(0, |number| number + 1));
    }
}
