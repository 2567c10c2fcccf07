//! The types of machine values. A pointer is an integer of its width.
//!
//! The bits of a vector, its constants and the facts about it are those of any one of its lanes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lane {
    I1,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    F128,
    Flag,
    Effect,
    #[cfg(test)]
    I4,
}

/// A power of two of equal lanes. A scalar has one, and integers are ordered by their width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ty {
    lanes_log2: u8,
    lane: Lane,
}

const NAMES: [&str; 11] = ["i1", "i8", "i16", "i32", "i64", "i128", "f32", "f64", "f128", "flag", "effect"];

impl Ty {
    pub const MAX_LANES: usize = 256;
    pub const I1: Self = Self::scalar(Lane::I1);
    pub const I8: Self = Self::scalar(Lane::I8);
    pub const I16: Self = Self::scalar(Lane::I16);
    pub const I32: Self = Self::scalar(Lane::I32);
    pub const I64: Self = Self::scalar(Lane::I64);
    pub const F32: Self = Self::scalar(Lane::F32);
    pub const F64: Self = Self::scalar(Lane::F64);
    /// No register holds these two. They are pairs of `i64`, and have neither constants nor facts.
    pub const I128: Self = Self::scalar(Lane::I128);
    pub const F128: Self = Self::scalar(Lane::F128);
    /// One bit in a bank of its own, such as the result of a float comparison.
    pub const FLAG: Self = Self::scalar(Lane::Flag);
    /// What a store, a branch or a call yields.
    pub const EFFECT: Self = Self::scalar(Lane::Effect);
    /// Narrow enough for tests to try every value.
    #[cfg(test)]
    pub const I4: Self = Self::scalar(Lane::I4);
    pub const V2I64: Self = Self::I64.times(2);
    pub const V4I64: Self = Self::I64.times(4);
    pub const SCALARS: [Self; 11] = [
        Self::I1,
        Self::I8,
        Self::I16,
        Self::I32,
        Self::I64,
        Self::I128,
        Self::F32,
        Self::F64,
        Self::F128,
        Self::FLAG,
        Self::EFFECT,
    ];
    /// Every [`Ty::index`] is below this.
    pub const COUNT: usize = NAMES.len() * (Self::MAX_LANES.ilog2() as usize + 1);

    const fn scalar(lane: Lane) -> Self {
        Self { lanes_log2: 0, lane }
    }

    /// So many of its lanes.
    pub const fn times(self, lanes: usize) -> Self {
        Self { lanes_log2: lanes.ilog2() as u8, ..self }
    }

    pub fn index(self) -> usize {
        usize::from(self.lanes_log2) * NAMES.len() + self.lane as usize
    }

    pub fn named(name: &str) -> Option<Self> {
        let Some(vector) = name.strip_prefix('v') else {
            return Some(Self::SCALARS[NAMES.iter().position(|&known| known == name)?]);
        };
        let (count, lane) = vector.split_at(vector.find(['i', 'f'])?);
        let count = count
            .parse()
            .ok()
            .filter(|count: &usize| (2..=Self::MAX_LANES).contains(count) && count.is_power_of_two())?;
        Self::named(lane)
            .filter(|&lane| lane == Self::FLAG || (8..=64).contains(&lane.bits()))
            .map(|lane| lane.times(count))
    }

    /// The narrowest integer type that holds `bits`, or else the widest.
    pub fn holding(bits: u32) -> Self {
        [Self::I1, Self::I8, Self::I16, Self::I32].into_iter().find(|ty| ty.bits() >= bits).unwrap_or(Self::I64)
    }

    pub fn bits(self) -> u32 {
        [1, 8, 16, 32, 64, 128, 32, 64, 128, 1, 1, 4][self.lane as usize]
    }

    /// The size of the whole, with all its lanes.
    pub fn bytes(self) -> u32 {
        (self.bits() << self.lanes_log2).div_ceil(8)
    }

    pub fn is_vector(self) -> bool {
        self.lanes_log2 > 0
    }

    pub fn lanes(self) -> usize {
        1 << self.lanes_log2
    }

    /// A scalar is its own lane.
    pub fn lane(self) -> Self {
        Self::scalar(self.lane)
    }

    /// With half as many lanes, or twice as many. Half of two is a scalar, which stays itself.
    pub fn half(self) -> Self {
        Self { lanes_log2: self.lanes_log2.saturating_sub(1), ..self }
    }

    pub fn doubled(self) -> Self {
        Self { lanes_log2: self.lanes_log2 + 1, ..self }
    }

    /// As many lanes of another type.
    pub fn with_lane(self, lane: Self) -> Self {
        Self { lane: lane.lane, ..self }
    }

    /// As many integers of the same width.
    pub fn as_ints(self) -> Self {
        self.with_lane(Self::holding(self.bits()))
    }

    /// The vector of so many bytes whose lanes are of this type.
    pub fn filling(self, bytes: u32) -> Self {
        self.times((bytes / self.lane().bytes()) as usize)
    }

    pub fn is_pair(self) -> bool {
        self.bits() > 64
    }

    /// For a pair, this and the next two speak of one part.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.part_bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.part_bits() - 1)
    }

    /// Reads the low bits of `value` as a signed number.
    pub fn signed(self, value: u64) -> i64 {
        let spare = 64 - self.part_bits();
        (value << spare) as i64 >> spare
    }

    pub fn part_bits(self) -> u32 {
        self.bits().min(64)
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
        self <= Self::I128
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F128)
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lane = NAMES[self.lane as usize];
        if self.is_vector() { write!(f, "v{}{lane}", self.lanes()) } else { f.write_str(lane) }
    }
}
