//! The types of machine values. A pointer is an integer of its width.
//!
//! The bits of a vector, its constants and the facts about it are those of any one of its lanes.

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
    V16I8,
    V8I16,
    V4I32,
    V2I64,
    V4F32,
    V2F64,
    V32I8,
    V16I16,
    V8I32,
    V4I64,
    V8F32,
    V4F64,
    /// Narrow enough for tests to try every value.
    #[cfg(test)]
    I4,
}

impl Ty {
    #[rustfmt::skip]
    pub const ALL: [Self; 21] = [
        Self::I1, Self::I8, Self::I16, Self::I32, Self::I64, Self::F32, Self::F64, Self::Flag, Self::Effect,
        Self::V16I8, Self::V8I16, Self::V4I32, Self::V2I64, Self::V4F32, Self::V2F64,
        Self::V32I8, Self::V16I16, Self::V8I32, Self::V4I64, Self::V8F32, Self::V4F64,
    ];
    #[rustfmt::skip]
    const NAMES: [&str; 21] = [
        "i1", "i8", "i16", "i32", "i64", "f32", "f64", "flag", "effect",
        "v16i8", "v8i16", "v4i32", "v2i64", "v4f32", "v2f64",
        "v32i8", "v16i16", "v8i32", "v4i64", "v8f32", "v4f64",
    ];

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
            Self::I8 | Self::V16I8 | Self::V32I8 => 8,
            Self::I16 | Self::V8I16 | Self::V16I16 => 16,
            Self::I32 | Self::F32 | Self::V4I32 | Self::V4F32 | Self::V8I32 | Self::V8F32 => 32,
            Self::I64 | Self::F64 | Self::V2I64 | Self::V2F64 | Self::V4I64 | Self::V4F64 => 64,
            #[cfg(test)]
            Self::I4 => 4,
        }
    }

    /// The size of the whole, with all its lanes.
    pub fn bytes(self) -> u32 {
        if self.is_vector() { 16 << u32::from(self >= Self::V32I8) } else { self.bits().div_ceil(8) }
    }

    pub fn is_vector(self) -> bool {
        (Self::V16I8..=Self::V4F64).contains(&self)
    }

    pub fn lanes(self) -> usize {
        (self.bytes() / self.lane().bytes()) as usize
    }

    /// A scalar is its own lane.
    pub fn lane(self) -> Self {
        if self.is_vector() { Self::ALL[1 + (self as usize - Self::V16I8 as usize) % 6] } else { self }
    }

    /// The vector of 16 or 32 bytes whose lanes are of this type.
    pub fn filling(self, bytes: u32) -> Self {
        Self::ALL[if bytes == 16 { Self::V16I8 } else { Self::V32I8 } as usize + self.lane() as usize - 1]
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
