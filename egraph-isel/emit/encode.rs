//! Encodes an instruction from its record.

use smallvec::SmallVec;

use crate::rules::Instruction;

/// Appends the words of an instruction. `operands` holds each register's number, each immediate, and the distance to
/// each label. `big_endian` is the target's way to turn an instruction word around.
pub fn encode(record: &Instruction, operands: &[u64], big_endian: Option<fn(&mut [u8])>, out: &mut Vec<u8>) {
    for word in &record.words {
        let field = |bits: u64, (width, value): &(u32, crate::rules::Expr)| {
            let value = value.evaluate(&mut { operands }).unwrap_or(0);
            bits.unbounded_shl(*width) | value & !u64::MAX.unbounded_shl(*width)
        };
        let mut bytes: SmallVec<[u8; 8]> =
            word.fields.iter().fold(0, field).to_le_bytes()[..word.bytes as usize].into();
        match big_endian {
            Some(reorder) if word.fields.len() > 1 => reorder(&mut bytes),
            Some(_) => bytes.reverse(),
            None => {}
        }
        out.extend(bytes);
    }
}
