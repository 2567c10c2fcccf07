//! Marks each instruction with the terms that it reads and writes, while its registers are still virtual.

use smallvec::SmallVec;

use crate::code::{Inst, MachineFunction, Note, Opcode, Operand, Virtual};
use crate::rules::Isa;
use crate::scalar::{Port, Tag, TermId};
use crate::support::{BitSet, Map};

/// A branch gets its label only later, in place of a zero.
pub fn hash_of_numbers(inst: &Inst) -> u64 {
    let numbers = inst.operands.iter().filter_map(|operand| operand.as_immediate()).filter(|&number| number != 0);
    numbers.fold(0, |hash, number| fxhash::hash64(&(hash, number)))
}

pub fn tag_instructions(function: &mut MachineFunction, isa: &Isa) {
    let Some(notes) = &mut function.info.notes else { return };
    let mut held: Map<Virtual, SmallVec<[TermId; 1]>> = Map::default();
    notes.holders.drain(..).for_each(|(register, term)| held.entry(Virtual(register)).or_default().push(term));
    let terms_of = |register: Virtual| held.get(&register).into_iter().flatten().copied();
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let has_result = inst.result(isa).is_some();
        let port = |index: usize| if index == 0 && has_result { Port::Result } else { Port::Operand(index as u8) };
        let named = inst.operands.iter().enumerate().filter_map(|(index, own)| Some((own.as_virtual()?, port(index))));
        let inputs = inst.inputs().iter().map(|&(own, register)| (own, Port::Input(register)));
        let outputs = inst.outputs().iter().map(|&(own, register)| (own, Port::Output(register)));
        let terms =
            named.chain(inputs).chain(outputs).flat_map(|(own, port)| terms_of(own).map(move |term| (port, term)));
        let (mut terms, mut clobbers): (SmallVec<_>, _) = (terms.collect(), BitSet::default());
        let opcode = match inst.opcode {
            Opcode::Entry => {
                let arrivals = inst.outputs().iter().flat_map(|&(own, at)| terms_of(own).map(move |term| (at, term)));
                notes.arrivals.extend(arrivals);
                continue;
            }
            Opcode::Assembly(_) => {
                terms.retain(|own: &mut (Port, TermId)| matches!(own.0, Port::Output(_)));
                clobbers =
                    inst.outputs().iter().map(|own| isa.registers.units(own.1)).chain([inst.clobbers()]).collect();
                None
            }
            // A far address in the frame takes several instructions, which may all be like this one.
            Opcode::Machine(_)
                if inst.is_pure(isa) && inst.operands.iter().any(|own| matches!(own, Operand::Slot(..))) =>
            {
                continue;
            }
            Opcode::Machine(id) if !terms.is_empty() => Some(id),
            _ => continue,
        };
        inst.source.1 = Note::tagged(notes.tags.len());
        notes.tags.push(Tag { opcode, numbers: hash_of_numbers(inst), terms, clobbers });
    }
}
