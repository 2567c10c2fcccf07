//! The bits that make words into packets.

use crate::rules::Instruction;

pub const WORDS: usize = 4;
pub const EXTENDER_FIELD: u32 = 0x0fff_3fff;

/// What the two parse bits of a word say. With neither, it is a duplex, which ends its packet.
pub const CONTINUES: u32 = 0x4000;
pub const ENDS_LOOP: u32 = 0x8000;
pub const ENDS: u32 = 0xc000;

/// Among HVX's resources, as `hvx/registers.isa` numbers them. An unaligned access takes slot 1 too.
pub const ARITHMETIC_UNITS: u8 = 0x0f;
pub const SECOND_SLOT: u8 = 0x40;

/// The groups of the halves in slots 0 and 1, for each class of duplex.
pub const DUPLEXES: [&str; 15] = [
    "l1 l1", "l2 l1", "l2 l2", "a a", "l1 a", "l2 a", "s1 a", "s2 a", "s1 l1", "s1 l2", "s1 s1", "s2 s1", "s2 l1",
    "s2 l2", "s2 s2",
];

pub fn is_hvx(record: &Instruction) -> bool {
    !record.resources.is_empty()
}
