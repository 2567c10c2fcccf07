//! Reads and links any compiler's code.

use crate::rules::{Isa, WordTable};
use crate::target::{Decoder, Formula, Origin, Packet, Referent, Runtime, Undecoded};

pub const R_BPF_64_64: u32 = 1;
pub const R_BPF_64_ABS64: u32 = 2;
pub const R_BPF_64_ABS32: u32 = 3;
pub const R_BPF_64_32: u32 = 10;
const TO_LITTLE_ENDIAN: u8 = 0xd4;
const TO_BIG_ENDIAN: u8 = 0xdc;

pub struct BpfDecoder<'i> {
    isa: &'i Isa,
    table: WordTable<'i>,
    runtime: Runtime,
    big_endian: bool,
}

/// From either byte order to the other: the opcode stays first; the registers, the offset and the immediate turn around.
pub fn reorder_slot(slot: &mut [u8]) {
    slot[1] = slot[1].rotate_left(4);
    slot[2..4].reverse();
    slot[4..].reverse();
}

impl<'i> BpfDecoder<'i> {
    pub fn new(isa: &'i Isa, big_endian: bool) -> Self {
        let runtime =
            Runtime { counters: Some(["pc", "next-pc"].map(|name| isa.registers.list(name)[0])), ..Runtime::default() };
        Self { isa, table: WordTable::new(isa), runtime, big_endian }
    }

    fn read(&self, bytes: &[u8], start: usize, size: usize) -> i64 {
        let field = bytes.get(start..start + size).unwrap_or_default();
        let unsigned = crate::ir::DataModel::new(64, self.big_endian, 16).number_in(field);
        if size == 4 { (unsigned as i32).into() } else { unsigned as i64 }
    }

    fn write(&self, bytes: &mut [u8], start: usize, size: usize, value: u64) {
        if let Some(field) = bytes.get_mut(start..start + size) {
            field.copy_from_slice(&value.to_le_bytes()[..size]);
            if self.big_endian {
                field.reverse();
            }
        }
    }
}

impl Decoder for BpfDecoder<'_> {
    fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded> {
        let mut slots = bytes[..bytes.len().min(16) / 8 * 8].to_vec();
        if self.big_endian && !slots.is_empty() {
            slots.chunks_mut(8).for_each(reorder_slot);
            // The records say what these do on a little-endian machine.
            if [TO_LITTLE_ENDIAN, TO_BIG_ENDIAN].contains(&slots[0]) {
                slots[0] ^= TO_LITTLE_ENDIAN ^ TO_BIG_ENDIAN;
            }
        }
        Packet::of_words(&self.table, self.isa, &slots)
    }

    fn formula(&self, kind: u32) -> Option<Formula> {
        match kind {
            R_BPF_64_64 | R_BPF_64_ABS64 | R_BPF_64_ABS32 => Some(Formula(Referent::Symbol, Origin::Zero)),
            R_BPF_64_32 => Some(Formula(Referent::Symbol, Origin::Place)),
            _ => None,
        }
    }

    fn addend(&self, kind: u32, bytes: &[u8]) -> i64 {
        match kind {
            R_BPF_64_ABS64 => self.read(bytes, 0, 8),
            R_BPF_64_ABS32 => self.read(bytes, 0, 4),
            R_BPF_64_32 => 8 * (self.read(bytes, 4, 4) + 1),
            _ => self.read(bytes, 4, 4),
        }
    }

    fn patch(&self, kind: u32, bytes: &mut [u8], value: u64, _place: u64) {
        match kind {
            R_BPF_64_ABS64 => self.write(bytes, 0, 8, value),
            R_BPF_64_ABS32 => self.write(bytes, 0, 4, value),
            R_BPF_64_32 => self.write(bytes, 4, 4, (value >> 3).wrapping_sub(1)),
            _ => {
                [(4, value), (12, value >> 32)].into_iter().for_each(|(start, half)| self.write(bytes, start, 4, half))
            }
        }
    }
}
