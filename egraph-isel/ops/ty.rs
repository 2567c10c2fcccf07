//! The types of machine values. A pointer is an integer of its width.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ty {
    I1,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// One bit in a bank of its own, such as the result of a float comparison.
    Flag,
    /// What a store, a branch or a call yields.
    Effect,
    /// Narrow enough for tests to try every value.
    #[cfg(test)]
    I4,
}

impl Ty {
    pub const ALL: [Self; 9] =
        [Self::I1, Self::I8, Self::I16, Self::I32, Self::I64, Self::F32, Self::F64, Self::Flag, Self::Effect];
    const NAMES: [&str; 9] = ["i1", "i8", "i16", "i32", "i64", "f32", "f64", "flag", "effect"];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&known| known == name).map(|index| Self::ALL[index])
    }

    /// The narrowest integer type that holds `bits`, or else the widest.
    pub fn holding(bits: u32) -> Self {
        [Self::I1, Self::I8, Self::I16, Self::I32].into_iter().find(|ty| ty.bits() >= bits).unwrap_or(Self::I64)
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::I1 | Self::Flag | Self::Effect => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
            #[cfg(test)]
            Self::I4 => 4,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Reads the low bits of `value` as a signed number.
    pub fn signed(self, value: u64) -> i64 {
        let spare = 64 - self.bits();
        (value << spare) as i64 >> spare
    }

    /// A value for people to read, with its bits where they say more.
    pub fn show(self, bits: u64) -> String {
        match self {
            Self::F32 => format!("{:?} ({bits:#x})", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
            _ if bits < 10 => bits.to_string(),
            _ => format!("{} ({bits:#x})", self.signed(bits)),
        }
    }

    pub fn is_int(self) -> bool {
        self <= Self::I64
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}
