//! Encodings that are written as patterns of bits. An instruction may have several, for a bundler to choose from.

use crate::rules::operand::{Piece, Range};
use crate::rules::registers::Register;

pub struct Form {
    /// What the target calls such a form. An instruction's own encoding is `plain`.
    pub kind: String,
    /// The bits that are fixed, and how many the pattern has in all.
    pub bits: u32,
    pub width: u32,
    /// The places of the pattern's zeros and ones.
    pub fixed: u32,
    pub fields: Vec<(Field, u32)>,
    pub limits: Vec<(usize, Limit)>,
    /// Its text, if that is not the instruction's.
    pub syntax: Vec<Piece>,
    pub relocation: Option<(u32, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Operand(usize),
    /// A sign whose meaning is the target's.
    Mark(char),
}

/// What a form needs of an operand.
#[derive(Clone, Copy)]
pub enum Limit {
    Range(Range),
    Register(Register),
    Same(usize),
}

impl Form {
    pub fn mask(&self, field: Field) -> u32 {
        self.fields.iter().find(|known| known.0 == field).map_or(0, |known| known.1)
    }

    pub fn limit(&self, operand: usize) -> Option<Limit> {
        self.limits.iter().find(|known| known.0 == operand).map(|known| known.1)
    }

    /// Whether it is narrower in some operand than the instruction, or in all by its shortness.
    pub fn is_special(&self) -> bool {
        self.width < 32 || !self.syntax.is_empty()
    }
}

/// Spreads the low bits of `value` over the ones of `mask`.
pub fn deposit(value: u32, mask: u32) -> u32 {
    (0..32).filter(|bit| mask >> bit & 1 != 0).zip(0..).map(|(bit, from)| (value >> from & 1) << bit).sum()
}

/// The reverse: the bits of `word` under `mask`, side by side.
pub fn gather(word: u32, mask: u32) -> u32 {
    (0..32).filter(|bit| mask >> bit & 1 != 0).zip(0..).map(|(bit, to)| (word >> bit & 1) << to).sum()
}
