//! The operations on single machine values that functions are reduced to and that rules are written in: their names,
//! their meanings, and what can be known about their results.

pub mod evaluate;
mod facts;
mod op;
mod ty;
pub mod wide;

pub use evaluate::evaluate;
#[cfg(test)]
pub use evaluate::is_specified;
pub use facts::Facts;
pub use op::{Op, Shape};
pub use ty::Ty;

/// A symbol or a stack slot with an offset, packed into the bits of an immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Anchored {
    pub id: u32,
    pub offset: i32,
}

impl Anchored {
    pub fn pack(self) -> u64 {
        u64::from(self.id) << 32 | u64::from(self.offset as u32)
    }

    pub fn unpack(bits: u64) -> Self {
        Self { id: (bits >> 32) as u32, offset: bits as i32 }
    }
}
