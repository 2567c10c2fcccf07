//! Finds two records with the same bits and different meanings. One may well be a special case of the other.

use std::hash::{BuildHasher, Hash};

use crate::rules::expr::Environment;
use crate::rules::instruction::Instruction;
use crate::rules::isa::Isa;
use crate::rules::operand::{OperandInfo, Piece, Role};
use crate::rules::prelude::*;
use crate::rules::registers::Register;

const TRIALS: u64 = 24;
/// An operand with at most so many values is decoded by trying each.
const FEW_VALUES: i128 = 256;

pub fn find(own: &Encoding, all: &[Encoding]) -> Option<String> {
    let is_alike = |other: &&Encoding<'_>| {
        !std::ptr::eq(own, *other) && other.record.size == own.record.size && own.shares_fixed_bits(other)
    };
    let other = all.iter().filter(is_alike).find(|other| own.is_taken_for(other) || other.is_taken_for(own))?;
    Some(format!("has the encoding of `{}`, which does something else", other.record.name))
}

fn mixed(seed: impl Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(seed)
}

/// Each with its operands, and the width of what it stores.
type Effects = Vec<(Op, Vec<u64>, Option<Ty>)>;

/// Registers and memory that hold arbitrary numbers, and a record of the effects.
struct State {
    operands: Vec<u64>,
    effects: Effects,
}

impl Environment for State {
    fn variable(&self, index: usize) -> u64 {
        self.operands[index]
    }

    fn special(&mut self, expr: &Expr, args: &[u64]) -> Option<u64> {
        let op = expr.op().filter(|op| matches!(op, Op::Load | Op::Store | Op::Branch))?;
        self.effects.push((op, args.into(), expr.args.get(1).map(|value| Ty::holding(value.ty.bits()))));
        Some(mixed(args))
    }
}

impl Encoding<'_> {
    fn fixed(&self, word: usize) -> u64 {
        !self.masks.iter().fold(0, |varying, mask| varying | mask[word]) & u64::MAX >> (64 - 8 * self.word_bytes(word))
    }

    fn word_bytes(&self, word: usize) -> u32 {
        self.record.words.get(word).map_or(4, |word| word.bytes)
    }

    /// A directive for data has no fixed bits, and is no instruction.
    fn shares_fixed_bits(&self, other: &Self) -> bool {
        let agrees = |word: usize| (self.base[word] ^ other.base[word]) & self.fixed(word) & other.fixed(word) == 0;
        let is_as_long = !self.base.is_empty() && self.base.len() == other.base.len();
        is_as_long && (0..self.base.len()).all(agrees) && self.fixed(0) != 0 && other.fixed(0) != 0
    }

    /// Whether some words of this record are the other's too, with another meaning.
    fn is_taken_for(&self, other: &Self) -> bool {
        (0..TRIALS).any(|trial| {
            let pick = |(index, values): (usize, &Vec<u64>)| values[mixed((trial, index)) as usize % values.len()];
            let operands: Vec<u64> = self.samples.iter().enumerate().map(pick).collect();
            let Some(decoded) = other.decode(&self.words(&operands)) else { return false };
            match (self.outcome(&operands, trial), other.outcome(&decoded, trial)) {
                (Some(own), Some(theirs)) => {
                    let mask = self.record.meaning.ty.mask() & other.record.meaning.ty.mask();
                    own.1 != theirs.1 || (own.0 ^ theirs.0) & mask != 0
                }
                _ => (self.is_opaque() || other.is_opaque()) && !self.is_alias_of(other),
            }
        })
    }

    fn decode(&self, words: &[u64]) -> Option<Vec<u64>> {
        let mut operands = self.first();
        for (index, info) in self.record.operands.iter().enumerate() {
            let differences = |value: u64| {
                let own = self.words(&self.with(index, value));
                let flips = own.iter().zip(words).map(|(own, word)| own ^ word);
                flips.zip(&self.masks[index]).map(|(flips, mask)| (flips & mask).count_ones()).sum::<u32>()
            };
            operands[index] = match info.role {
                Role::Immediate(range) | Role::Label(range)
                    if (i128::from(range.max) - i128::from(range.min)) / i128::from(range.step) < FEW_VALUES =>
                {
                    let values = (range.min..=range.max).step_by(range.step as usize);
                    values.map(|value| value as u64).min_by_key(|&value| differences(value))?
                }
                // Each power of two of its steps flips one bit.
                Role::Immediate(range) | Role::Label(range) => (0..64).fold(range.min as u64, |value, power| {
                    let next = value.wrapping_add((range.step as u64).unbounded_shl(power));
                    if range.holds(next as i64) && differences(next) < differences(value) { next } else { value }
                }),
                _ => self.samples[index].iter().copied().min_by_key(|&value| differences(value))?,
            };
        }
        (self.words(&operands) == words).then_some(operands)
    }

    /// Its meaning is more than arithmetic, a load, a store or a branch, or depends on a linker.
    fn is_opaque(&self) -> bool {
        let record = self.record;
        let is_plain = |op: Op| !op.has_site() || matches!(op, Op::Load | Op::Store | Op::Branch);
        record.words.iter().any(|word| word.relocation.is_some())
            || record.forms.iter().any(|form| form.relocation.is_some())
            || record.meaning.any(&mut |expr| {
                expr.ty.is_vector() || expr.kind == Kind::FrameBase || expr.op().is_some_and(|op| !is_plain(op))
            })
    }

    /// What cannot be evaluated may be a special case of another, or share its mnemonic, or transfer control as that does.
    fn is_alias_of(&self, other: &Self) -> bool {
        let mnemonic = |own: &Self| {
            let plain = |piece: &Piece| if let Piece::Text(text) = piece { text.clone() } else { String::new() };
            let text: String = own.record.syntax.iter().map(plain).collect();
            let mut words = text.split(|sign: char| !sign.is_alphanumeric() && !"._".contains(sign));
            words.find(|word| word.len() > 1).map(String::from)
        };
        let is_control = |own: &Self| {
            matches!(own.record.effect, Some(Op::Branch | Op::Jump | Op::Call | Op::TailCall | Op::Return))
        };
        let is_special =
            |own: &Self, general: &Self| own.is_opaque() && own.fixed(0).count_ones() > general.fixed(0).count_ones();
        let is_akin = mnemonic(self) == mnemonic(other) || is_control(self) && is_control(other);
        // A linker then fills in different bits.
        let relocation = |own: &Self| own.record.words.first()?.relocation.map(|relocation| relocation.0);
        let is_linked_apart = relocation(self).zip(relocation(other)).is_some_and(|kinds| kinds.0 != kinds.1);
        is_special(self, other) || is_special(other, self) || is_akin || is_linked_apart
    }

    /// The result, and the effects with the result's register, when each register holds a number of its own.
    fn outcome(&self, operands: &[u64], trial: u64) -> Option<(u64, (Effects, Option<u64>))> {
        let (isa, record) = (self.isa, self.record);
        let contents = |(index, info): (usize, &OperandInfo)| {
            let Role::Use { class, tied, ty } = info.role else { return operands[index] };
            let (bank, number) = (isa.registers.classes[class].bank, operands[if tied { 0 } else { index }]);
            let is_it = |register: Register| {
                isa.registers.all[register].bank == bank && u64::from(isa.registers.all[register].number) == number
            };
            let wired = isa.instructions.iter().find(|other| other.register.is_some_and(is_it));
            let wired = wired.and_then(|other| other.meaning.evaluate(&mut &[0][..]));
            wired.unwrap_or(mixed((trial, bank, number))) & ty.mask()
        };
        let mut state =
            State { operands: record.operands.iter().enumerate().map(contents).collect(), effects: Vec::new() };
        let result = if self.is_opaque() { None } else { record.meaning.evaluate(&mut state) }?;
        Some((result, (state.effects, record.has_result().then(|| operands[0]))))
    }
}

/// A record, seen as a function from the numbers of its operands to words.
pub struct Encoding<'i> {
    pub isa: &'i Isa,
    pub record: &'i Instruction,
    /// For each operand: every register, or a range's first value and that plus each power of two of its steps.
    pub samples: Vec<Vec<u64>>,
    /// The words with the first of each, and for each operand the bits of those that it can change.
    pub base: Vec<u64>,
    pub masks: Vec<Vec<u64>>,
}
