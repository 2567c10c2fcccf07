//! Finds the record and the operands of instruction words, by inverting the fields of the records.

use smallvec::SmallVec;

use crate::rules::expr::{InstId, Kind};
use crate::rules::instruction::Instruction;
use crate::rules::isa::Isa;
use crate::rules::operand::{Range, Role};

/// An immediate with at most so many values is found by trying each.
const FEW_VALUES: i128 = 256;

/// The records that can stand for bytes, the best first, each with its fixed bits and their values.
pub struct WordTable<'i> {
    isa: &'i Isa,
    entries: Vec<(InstId, u128, u128)>,
}

impl Instruction {
    /// What it does is on its record, or on those that it names with `does`.
    pub fn is_understood(&self) -> bool {
        self.variant("does").is_some() || !self.meaning.any(&mut |expr| expr.op() == Some(crate::ops::Op::Barrier))
    }

    /// Of several records for the same bits, the greatest says the most. Among equals, the later one wins.
    pub fn precedence(&self, fixed_bits: u32) -> impl Ord + use<> {
        let result_bytes = if self.has_result() { self.meaning.ty.bytes() } else { 0 };
        (self.words.len() <= 1, self.variant("does").map(|_| fixed_bits), result_bytes)
    }

    /// The first two words as one number, with only the fields that `is_wanted` picks.
    fn fields(&self, operands: &[u64], is_wanted: impl Fn(&crate::rules::expr::Expr) -> bool) -> (u128, u128) {
        let (mut bits, mut mask, mut low) = (0, 0, 0);
        for (width, value) in self.words.iter().flat_map(|word| word.fields.iter().rev()) {
            if is_wanted(value) {
                let field = !u128::MAX.unbounded_shl(*width) << low;
                (bits, mask) =
                    (bits | u128::from(value.evaluate(&mut { operands }).unwrap_or(0)) << low & field, mask | field);
            }
            low += width;
        }
        (bits, mask)
    }
}

impl<'i> WordTable<'i> {
    pub fn new(isa: &'i Isa) -> Self {
        let is_plain = |record: &Instruction| {
            let is_named = record.operands.iter().any(|operand| matches!(operand.role, Role::Symbol | Role::Patched));
            !is_named && (1..=2).contains(&record.words.len()) && record.is_understood()
        };
        let entry = |(index, record): (usize, &Instruction)| {
            let (bits, mask) = record.fields(&[], |value| matches!(value.kind, Kind::Literal(_)));
            (InstId::new(index), mask, bits)
        };
        let mut entries: Vec<_> =
            isa.instructions.iter().enumerate().filter(|own| is_plain(own.1)).map(entry).collect();
        entries.sort_by_key(|&(id, mask, _)| std::cmp::Reverse((isa[id].precedence(mask.count_ones()), id)));
        Self { isa, entries }
    }

    /// The record of the little-endian words that `bytes` starts with, and the number of each operand.
    pub fn decode(&self, bytes: &[u8]) -> Option<(InstId, SmallVec<[u64; 6]>)> {
        let words = bytes.iter().take(16).rev().fold(0, |words: u128, &byte| words << 8 | u128::from(byte));
        let mut fitting = self.entries.iter().filter(|&&(_, mask, bits)| words & mask == bits);
        fitting.find_map(|&(id, ..)| {
            let record = Some(&self.isa[id]).filter(|record| record.size as usize <= bytes.len())?;
            let mut operands: SmallVec<[u64; 6]> = record.operands.iter().map(|_| 0).collect();
            for index in 0..operands.len() {
                operands[index] = self.operand(record, index, &mut operands.clone(), words)?;
            }
            let (bits, mask) = record.fields(&operands, |_| true);
            (words & mask == bits).then_some((id, operands))
        })
    }

    fn operand(&self, record: &Instruction, index: usize, operands: &mut [u64], words: u128) -> Option<u64> {
        let result = operands[0];
        let mut flips = |value: u64| {
            operands[index] = value;
            let (bits, mask) =
                record.fields(operands, |field| field.any(&mut |expr| expr.kind == Kind::Variable(index)));
            bits ^ words & mask
        };
        match record.operands[index].role {
            Role::Use { tied: true, .. } => Some(result),
            Role::Def { class, .. } | Role::Use { class, .. } => {
                let members = self.isa.registers.classes[class].members.iter();
                members.map(|member| self.isa.registers.all[member].number.into()).find(|&number| flips(number) == 0)
            }
            Role::Immediate(range) | Role::Label(range) => immediate(range, flips),
            Role::Symbol | Role::Patched => None,
        }
    }
}

/// The value for which no bit is wrong. From a range's start, each power of two of its steps flips one bit.
fn immediate(range: Range, mut flips: impl FnMut(u64) -> u128) -> Option<u64> {
    let count = (i128::from(range.max) - i128::from(range.min)) / i128::from(range.step);
    if count < FEW_VALUES {
        return (range.min..=range.max)
            .step_by(range.step as usize)
            .map(|value| value as u64)
            .find(|&value| flips(value) == 0);
    }
    let improve = |value: u64, power: u32| {
        let next = value.wrapping_add((range.step as u64) << power);
        if flips(next).count_ones() < flips(value).count_ones() { next } else { value }
    };
    Some((0..=count.ilog2()).fold(range.min as u64, improve)).filter(|&value| range.holds(value as i64))
}
