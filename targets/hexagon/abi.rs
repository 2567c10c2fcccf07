//! The calling convention. Variadic arguments go on the stack, except under musl, where they travel as named ones do.

use super::target::{Bank, Hexagon};
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::rules::{Features, Register};
use crate::support::Result;
use crate::target::{Abi, Arguments, ByValue, Location, Part, Place, Subtarget};

/// An object that is passed by value takes at least this much of the stack.
const SMALLEST_OBJECT: u32 = 8;

/// The vector registers for arguments. A single vector may take one that a pair has skipped.
#[derive(Default)]
struct Vectors {
    free: u32,
    /// Between the halves of a pair: the number of the upper one, unless the pair is on the stack.
    upper: Option<Option<u32>>,
}

impl Vectors {
    fn take(&mut self, hexagon: &Hexagon, part: &Part, is_argument: bool) -> Option<Register> {
        let number = self.upper.take().unwrap_or_else(|| {
            let (wanted, step, end) =
                if part.starts_pair { (3, 2, 16) } else { (1, 1, if is_argument { 16 } else { 1 }) };
            let number = (0..end).step_by(step).find(|number| self.free >> number & wanted == wanted);
            self.free &= !number.map_or(0, |number| wanted << number);
            self.upper = part.starts_pair.then(|| number.map(|low| low + 1));
            number
        });
        Some(hexagon.conventions.order[Bank::Vector as usize][number? as usize])
    }
}

/// Uses the first `count` registers. A pair starts at an even one, and a skipped register stays unused.
fn locate(hexagon: &Hexagon, parts: &[Part], count: u32) -> Arguments {
    let (mut places, mut next, mut stack_bytes) = (Vec::new(), 0u32, 0u32);
    let mut vectors = Vectors { free: (1 << if count > 2 { 16 } else { 2 }) - 1, ..Vectors::default() };
    for part in parts {
        if part.ty.is_vector() {
            let location = vectors.take(hexagon, part, count > 2).map_or_else(
                || {
                    stack_bytes = stack_bytes.next_multiple_of(part.ty.bytes()) + part.ty.bytes();
                    Location::Stack(stack_bytes - part.ty.bytes())
                },
                Location::Register,
            );
            places.push(Place::at(location));
            continue;
        }
        let words = part.ty.bytes().div_ceil(4);
        let (size, align) =
            part.by_value.map_or((4 * words, 4 * words), |(size, align)| (size.max(SMALLEST_OBJECT), align));
        let takes_register = part.by_value.is_none() && (hexagon.is_musl || !part.variadic);
        if takes_register {
            next = next.next_multiple_of(words) + words;
        }
        let location = if takes_register && next <= count {
            Location::Register(if words == 1 { hexagon.word(next - 1) } else { hexagon.pair(next - 2) })
        } else {
            stack_bytes = stack_bytes.next_multiple_of(align) + size;
            Location::Stack(stack_bytes - size)
        };
        places.push(Place::at(location));
    }
    let spare = if hexagon.is_musl { next..count } else { 0..0 };
    Arguments { places, stack_bytes, spare_registers: spare.map(|number| hexagon.word(number)).collect() }
}

impl Abi for Hexagon<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(32, false, 8)
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        Subtarget {
            long_double_bits: 64,
            rounds_vector_addresses: self.isa.has(features, "hvx"),
            by_value: ByValue::AmongStackArguments,
            va_list_pointers: if self.is_musl { 3 } else { 1 },
            ..Subtarget::new(self.data_model(), Ty::I32, self.conventions.stack_align)
        }
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        Ok(locate(self, parts, 6))
    }

    fn is_reserved(&self, register: Register) -> bool {
        self.conventions.reserved.includes(self.isa.registers.units(register))
    }

    fn control_registers(&self) -> &[&str] {
        &["sa0", "lc0", "sa1", "lc1", "m0", "m1", "usr", "ugp", "cs0", "cs1"]
    }

    fn handler_registers(&self) -> Vec<Register> {
        vec![self.pair(0), self.pair(2)]
    }

    fn is_packed(&self, lane_bits: u32, bits: u32) -> bool {
        matches!(lane_bits, 8 | 16 | 32) && (bits == 32 || bits.is_multiple_of(64))
    }

    /// Half a register is the least. Masks count only where they have a lane for each byte, half or word.
    fn vector_registers(
        &self,
        features: Features,
        lane_bits: u32,
        lanes: usize,
        are_floats: bool,
    ) -> Option<(Ty, usize)> {
        let length =
            self.vector_bytes.filter(|_| self.isa.has(features, if are_floats { "hvx-floats" } else { "hvx" }))?;
        let bytes = match lane_bits {
            1 if [1, 2, 4].contains(&(length / lanes as u32)) => length,
            8 | 16 | 32 => lane_bits / 8 * lanes as u32,
            _ => 0,
        };
        (2 * bytes >= length).then(|| (Ty::I32.filling(length), bytes.div_ceil(length) as usize))
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        Some(locate(self, parts, 2)).filter(|results| results.stack_bytes == 0).map(|results| results.places)
    }
}
