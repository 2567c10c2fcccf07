//! The features that an instruction, a bank or a rule depends on.

use crate::support::BitSet;

/// A set of a target's features, such as an instruction-set extension or a code model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub BitSet);

impl Features {
    /// Every target has this one: the function is compiled for size.
    pub const SIZE: Self = Self(BitSet::of(0));

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0.without(other.0))
    }

    pub fn contains(self, other: Self) -> bool {
        self.0.includes(other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0.intersects(other.0)
    }
}
