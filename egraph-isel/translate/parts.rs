//! The machine values that stand for values of the source.

use smallvec::SmallVec;

use crate::ir::TypeId;
use crate::ops::Ty;
use crate::scalar::Value;

/// The machine values that make up one value of the source, lowest first.
pub type Parts = SmallVec<[Value; 2]>;

pub fn one(value: Value) -> Parts {
    smallvec::smallvec![value]
}

/// An integer, a pointer or a float.
#[derive(Clone)]
pub struct Scalar {
    pub ty: TypeId,
    pub bits: u32,
    pub parts: Parts,
}

impl Scalar {
    pub fn int(&self) -> Int {
        Int { bits: self.bits, limbs: self.parts.clone() }
    }
}

/// An integer of the source. The bits of its last limb beyond `bits` are unspecified.
#[derive(Clone)]
pub struct Int {
    pub bits: u32,
    pub limbs: Parts,
}

impl Int {
    /// Whether it fills one machine value exactly.
    pub fn is_native(&self) -> bool {
        self.bits == Ty::holding(self.bits).bits()
    }

    /// The width at which it is computed: whole limbs, and at least a byte.
    pub fn full_bits(&self) -> u32 {
        Ty::holding(self.bits.max(8)).bits() * self.limbs.len() as u32
    }

    pub fn top(&self) -> Value {
        self.limbs[self.limbs.len() - 1]
    }
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: u64,
    /// `base` lies `skew` bytes past a multiple of this.
    pub align: u64,
    pub skew: u64,
    pub volatile: bool,
    /// The space that `base` is an address in.
    pub space: u8,
}

impl Address {
    pub fn new(base: Value, align: u64) -> Self {
        Self { base, offset: 0, align, skew: 0, volatile: false, space: 0 }
    }

    pub fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }

    pub fn alignment(self) -> u64 {
        1 << (self.align | self.offset.wrapping_add(self.skew)).trailing_zeros()
    }
}

#[derive(Clone, Copy)]
pub struct Vector {
    pub value: Value,
    /// How many of its lanes the source has.
    pub count: usize,
}

/// What a byte of a vector is wanted to be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Byte {
    Any,
    Zero,
    /// A value, and the offset in it.
    Of(Value, usize),
}
