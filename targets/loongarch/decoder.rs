//! Reads and links any compiler's code.

use crate::rules::{Isa, WordTable};
use crate::target::{Decoder, Formula, Origin, Packet, Referent, Runtime, Undecoded};

pub struct LoongArchDecoder<'i> {
    isa: &'i Isa,
    table: WordTable<'i>,
    runtime: Runtime,
}

/// How a value goes into the bytes, by the psABI's table of relocations.
#[derive(Clone, Copy)]
enum Patch {
    Nothing,
    Data(usize),
    /// The bytes gain the value, or lose it.
    Add(usize),
    Subtract(usize),
    /// So many bits of the value, from this one.
    Bits(u32, u32),
    /// The same, of the distance in pages from the instruction that lies so many bytes before.
    Pages(u32, u32, u64),
    /// The upper part, for a lower one with a sign.
    Rounded,
    Branch(u32),
    Call,
}

/// The four parts of an address that is relative to a page, and of an absolute one.
const PAGED: [Patch; 4] =
    [Patch::Pages(20, 12, 0), Patch::Bits(12, 0), Patch::Pages(20, 32, 8), Patch::Pages(12, 52, 12)];
const ABSOLUTE: [Patch; 4] = [Patch::Bits(20, 12), Patch::Bits(12, 0), Patch::Bits(20, 32), Patch::Bits(12, 52)];

fn relocation(kind: u32) -> Option<(Referent, Origin, Patch)> {
    use {Origin::*, Referent::*};
    let index = kind as usize;
    Some(match kind {
        // None, and the marks for a linker that relaxes.
        0 | 100 | 102 | 122 => (Symbol, Zero, Patch::Nothing),
        1 | 2 => (Symbol, Zero, Patch::Data(4 * index)),
        47 | 48 | 50 | 51 => (Symbol, Zero, Patch::Add([1, 2, 3, 4, 8][index - 47])),
        52 | 53 | 55 | 56 => (Symbol, Zero, Patch::Subtract([1, 2, 3, 4, 8][index - 52])),
        64..=66 => (Symbol, Place, Patch::Branch([0, 5, 10][index - 64])),
        67..=70 => (Symbol, Zero, ABSOLUTE[index - 67]),
        71..=74 => (Symbol, Zero, PAGED[index - 71]),
        75..=78 => (Entry, Zero, PAGED[index - 75]),
        83..=86 => (ThreadOffset, Zero, ABSOLUTE[index - 83]),
        87..=90 => (ThreadOffsetEntry, Zero, PAGED[index - 87]),
        95 | 97 => (Entry, Zero, PAGED[0]),
        99 => (Symbol, Place, Patch::Data(4)),
        103 => (Symbol, Place, Patch::Bits(20, 2)),
        109 => (Symbol, Place, Patch::Data(8)),
        110 => (Symbol, Place, Patch::Call),
        121 => (ThreadOffset, Zero, Patch::Rounded),
        123 => (ThreadOffset, Zero, ABSOLUTE[1]),
        128 => (Symbol, Place, Patch::Rounded),
        130 | 134 | 136 => (Entry, Place, Patch::Rounded),
        132 => (ThreadOffsetEntry, Place, Patch::Rounded),
        129 | 131 | 133 | 135 | 137 => (UpperPart, Zero, ABSOLUTE[1]),
        _ => return None,
    })
}

/// The lower parts are sign-extended as they are added, which the upper ones make up for.
fn page_distance(target: u64, from: u64) -> u64 {
    let mut distance = (target & !0xfff).wrapping_sub(from & !0xfff);
    if target & 0x800 != 0 {
        distance = distance.wrapping_add(0x1000).wrapping_sub(1 << 32);
    }
    distance.wrapping_add((distance & 1 << 31) << 1)
}

fn insert(bytes: &mut [u8], value: u64, bits: u32, low: u32) {
    if let Some(word) = bytes.first_chunk_mut() {
        let field = !(u32::MAX << bits) << low;
        *word = (u32::from_le_bytes(*word) & !field | (value as u32) << low & field).to_le_bytes();
    }
}

impl<'i> LoongArchDecoder<'i> {
    pub fn new(isa: &'i Isa) -> Self {
        let [link, here, next, thread] = ["ra", "pc", "next-pc", "tp"].map(|name| isa.registers.list(name)[0]);
        let runtime = Runtime {
            link: Some(link),
            counters: Some([here, next]),
            thread_pointer: Some(thread),
            ..Runtime::default()
        };
        Self { isa, table: WordTable::new(isa), runtime }
    }
}

impl Decoder for LoongArchDecoder<'_> {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded> {
        Packet::of_words(&self.table, self.isa, &bytes[..bytes.len().min(4)])
    }

    fn formula(&self, kind: u32) -> Option<Formula> {
        relocation(kind).map(|(referent, origin, _)| Formula(referent, origin))
    }

    fn patch(&self, kind: u32, bytes: &mut [u8], value: u64, place: u64) {
        let old = |size: usize| bytes.iter().take(size).rev().fold(0, |old: u64, &byte| old << 8 | u64::from(byte));
        let position = |bits: u32| if bits == 20 { 5 } else { 10 };
        let (size, value) = match relocation(kind).map_or(Patch::Nothing, |own| own.2) {
            Patch::Nothing => return,
            Patch::Data(size) => (size, value),
            Patch::Add(size) => (size, old(size).wrapping_add(value)),
            Patch::Subtract(size) => (size, old(size).wrapping_sub(value)),
            Patch::Bits(bits, low) => return insert(bytes, value >> low, bits, position(bits)),
            Patch::Pages(bits, low, back) => {
                return insert(bytes, page_distance(value, place.wrapping_sub(back)) >> low, bits, position(bits));
            }
            Patch::Rounded => return insert(bytes, value.wrapping_add(0x800) >> 12, 20, 5),
            Patch::Branch(upper_bits) => {
                insert(bytes, value >> 2, 16, 10);
                return insert(bytes, value >> 18, upper_bits, 0);
            }
            Patch::Call => {
                insert(bytes, value.wrapping_add(1 << 17) >> 18, 20, 5);
                return insert(bytes.get_mut(4..).unwrap_or_default(), value >> 2, 16, 10);
            }
        };
        bytes.iter_mut().zip(&value.to_le_bytes()[..size]).for_each(|(place, &byte)| *place = byte);
    }
}
