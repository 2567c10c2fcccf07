//! Encodings that are written as patterns of bits. An instruction may have several, for a bundler to choose from.

use super::sexp::Sexp;
use super::{Instruction, Isa, Piece, Range, Register};
use crate::diagnostic::Result;

pub struct Form {
    /// What the target calls such a form. An instruction's own encoding is `plain`.
    pub kind: String,
    /// The bits that are fixed, and how many the pattern has in all.
    pub bits: u32,
    pub width: u32,
    pub fields: Vec<(Field, u32)>,
    limits: Vec<(usize, Limit)>,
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
    /// `"pattern" clause ...`. In the pattern, a letter is a bit of the operand of that name, from the top.
    pub(super) fn read(
        isa: &Isa,
        record: &Instruction,
        kind: &str,
        pattern: &Sexp<'_>,
        clauses: &[Sexp<'_>],
    ) -> Result<Self> {
        let (fields, limits, syntax) = Default::default();
        let mut form = Self { kind: kind.into(), bits: 0, width: 0, fields, limits, syntax, relocation: None };
        for sign in pattern.as_atom().map_or_else(|| pattern.text(), Ok)?.chars().rev().filter(|&sign| sign != ' ') {
            let bit = 1u32.checked_shl(form.width).ok_or_else(|| pattern.fault("a pattern has at most 32 bits"))?;
            form.width += 1;
            let field = match sign {
                '0' | '1' | '-' => {
                    form.bits |= if sign == '1' { bit } else { 0 };
                    continue;
                }
                'a'..='z' => Field::Operand(record.operand_named(sign.encode_utf8(&mut [0; 4]), pattern)?),
                _ => Field::Mark(sign),
            };
            match form.fields.iter_mut().find(|known| known.0 == field) {
                Some(known) => known.1 |= bit,
                None => form.fields.push((field, bit)),
            }
        }
        for clause in clauses {
            match clause.call()? {
                ("asm", parts) => form.syntax = record.read_syntax(parts)?,
                ("relocate", [kind, operand]) => {
                    form.relocation = Some((
                        super::instruction::number_in(kind, 0..=u32::MAX)?,
                        record.operand_named(operand.atom()?, operand)?,
                    ))
                }
                (name, [other]) => {
                    let same = record.operand_named(other.atom()?, other).map(Limit::Same);
                    form.limits.push((
                        record.operand_named(name, clause)?,
                        same.or_else(|_| isa.registers.named(other).map(Limit::Register))?,
                    ));
                }
                (name, bounds) => form
                    .limits
                    .push((record.operand_named(name, clause)?, Limit::Range(Range::read(isa, clause, bounds)?))),
            }
        }
        Ok(form)
    }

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
