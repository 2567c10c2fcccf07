//! What records and rules both speak of: features, operands, and how text spells those.

use std::fmt;

use super::prelude::*;
use super::registers::ClassId;

pub struct OperandInfo {
    pub name: String,
    pub role: Role,
}

/// An `early` result is written before the inputs have all been read, and a `tied` input arrives in the result's
/// register. The loader fills in a `Patched` number, so its instruction is never moved where it would not have run. A
/// `Label` is the distance to a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Def { class: ClassId, ty: Ty, early: bool },
    Use { class: ClassId, ty: Ty, tied: bool },
    Immediate(Range),
    Symbol,
    Patched,
    Label(Range),
}

/// Every multiple of `step` in `min..=max`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub min: i64,
    pub max: i64,
    pub step: i64,
    /// It also takes the offset of a stack slot from the register before it.
    pub takes_slots: bool,
    /// With one more word, it takes any 32 bits, or a symbol.
    pub extends: bool,
}

pub enum Piece {
    Text(String),
    Operand(usize, Spelling),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Plain,
    /// `{#r}`: a register's number.
    Number,
    /// `{+n}`: a number with its sign apart, as in `- 8`.
    Signed,
    /// `{>to}`: a distance in steps from the end of the instruction, as in `+3`.
    Steps,
    /// `{/n}`: a number divided by its step.
    Scaled,
}

impl Role {
    pub fn register_type(self) -> Option<Ty> {
        if let Self::Def { ty, .. } | Self::Use { ty, .. } = self { Some(ty) } else { None }
    }

    /// Whether a rule supplies this operand.
    pub fn is_input(self) -> bool {
        !matches!(self, Self::Def { .. } | Self::Label(_))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Def { ty, .. } | Self::Use { ty, .. } => write!(f, "`{ty}`"),
            Self::Immediate(Range { min, max, step: 1, .. }) => write!(f, "{min} to {max}"),
            Self::Immediate(range) | Self::Label(range) => {
                write!(f, "multiples of {} from {} to {}", range.step, range.min, range.max)
            }
            Self::Symbol => f.write_str("a symbol"),
            Self::Patched => f.write_str("a patched number"),
        }
    }
}

impl Range {
    /// Whether the instruction's own field has room for a value.
    pub fn holds(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value) && value % self.step == 0
    }

    pub fn admits(self, value: i64) -> bool {
        self.holds(value) || self.extends && i32::try_from(value).is_ok()
    }
}
