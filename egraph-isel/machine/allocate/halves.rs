//! Values that are halves of another. If they get the halves of its register, nothing need move.

use crate::machine::prelude::*;

/// The virtual registers of an instruction that takes a register apart or puts one together.
#[derive(Clone, Copy)]
pub struct Kinship {
    /// Each with the point at which the instruction reads or writes it.
    pub whole: (Virtual, u32),
    pub halves: [Option<(Virtual, u32)>; 2],
    pub weight: f32,
}

/// Turns an allocated instruction into the copy that it comes down to. Returns whether anything is left.
pub fn simplify(inst: &mut Inst, machine: &dyn Machine) -> bool {
    let Some(halving) = machine.halving(inst) else { return true };
    let whole = inst.operands[halving.whole].as_register().expect("it has been allocated");
    let half = |index| machine.isa().registers.half(whole, index).map(Operand::Register);
    let given = (0..2).filter_map(|index| Some((half(index)?, inst.operands[halving.halves[index]?])));
    let copy = match Vec::from_iter(given.filter(|(own, other)| own != other))[..] {
        [] => return false,
        [(own, other)] if halving.whole > 0 => Inst::copy(other, own),
        // The other half stays as it is, so this one may be read there.
        [(own, other)] => Inst::copy(own, other),
        _ => return true,
    };
    *inst = copy.from_source(inst.source.0);
    true
}
