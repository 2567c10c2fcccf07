//! Encodes an instruction from its record.

use smallvec::SmallVec;

use super::prelude::*;
use crate::code::{Encoded, Fixup, Inst, Operand};
use crate::rules::Instruction;
use crate::support::BlockId;

/// Appends the words of an instruction. `operands` holds each register's number, each immediate, and the distance to
/// each label. `big_endian` is the target's way to turn an instruction word around.
pub fn encode_inst(record: &Instruction, operands: &[u64], big_endian: Option<fn(&mut [u8])>, out: &mut Vec<u8>) {
    for word in &record.words {
        let mut bytes: SmallVec<[u8; 8]> = word.bits(operands).to_le_bytes()[..word.bytes as usize].into();
        match big_endian {
            Some(reorder) if word.fields.len() > 1 => reorder(&mut bytes),
            Some(_) => bytes.reverse(),
            None => {}
        }
        out.extend(bytes);
    }
}

/// The bytes of an instruction or a bundle that holds one of a user's, which a stock assembler would not know.
/// What needs a relocation, or a distance that the linker may change, has none.
pub fn raw_bytes(unit: &Unit, members: &[&Inst], distance: &dyn Fn(BlockId) -> i64) -> Option<Vec<u8>> {
    members.iter().find(|inst| inst.record(unit.isa).is_some_and(|record| record.is_added))?;
    let mut out = Encoded::default();
    if let Some(bundler) = unit.bundler {
        bundler.encode(members, distance, &mut out);
        return out.fixups.is_empty().then_some(out.bytes);
    }
    let number = |operand: &Operand| match *operand {
        Operand::Register(register) => Some(unit.isa.registers.all[register].number.into()),
        Operand::Immediate(value) => Some(value as u64),
        Operand::Label(block) if !unit.relaxed.contains(&true) => Some(distance(block) as u64),
        _ => None,
    };
    let operands: Vec<u64> = members[0].operands.iter().map(number).collect::<Option<_>>()?;
    let reorder = unit.layout.model.big_endian.then_some(unit.format.reorder_word);
    encode_inst(members[0].record(unit.isa)?, &operands, reorder, &mut out.bytes);
    Some(out.bytes)
}

/// The bytes of a function without bundles, and its relocations.
pub fn encode_function<'m>(unit: &Unit<'m>, id: GlobalId, code: &'m Code, offsets: &[u64]) -> Encoded {
    let (mut out, reorder) = (Encoded::default(), unit.layout.model.big_endian.then_some(unit.format.reorder_word));
    for (inst, &here) in code.insts.iter().zip(offsets) {
        let record = inst.record(unit.isa).expect("finished code has no pseudo-instructions");
        let number = |&operand: &Operand| match operand {
            Operand::Register(register) => unit.isa.registers.all[register].number.into(),
            Operand::Immediate(value) => value as u64,
            Operand::Label(block) => offsets[code.label_index(block)].wrapping_sub(here),
            Operand::Symbol(symbol, _) => unit.patched_bits(id, &code.info.symbols[symbol]).unwrap_or(0),
            _ => 0,
        };
        encode_inst(record, &inst.operands.iter().map(number).collect::<SmallVec<[u64; 6]>>(), reorder, &mut out.bytes);
        let mut at = here;
        for word in &record.words {
            if let Some((kind, Operand::Symbol(symbol, addend))) =
                word.relocation.map(|(kind, operand)| (kind, inst.operands[operand]))
            {
                out.fixups.push(Fixup { at, kind, symbol, addend });
            }
            at += u64::from(word.bytes);
        }
    }
    out
}
