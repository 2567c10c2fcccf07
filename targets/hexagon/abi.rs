//! The calling convention. Variadic arguments go on the stack, except under musl, where they travel as named ones do.

use super::target::Hexagon;
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::rules::Features;
use crate::support::Result;
use crate::target::{Abi, Arguments, ByValue, Location, Part, Place, Subtarget};

/// An object that is passed by value takes at least this much of the stack.
const SMALLEST_OBJECT: u32 = 8;

/// Uses the first `count` registers. A pair starts at an even one, and a skipped register stays unused.
fn locate(hexagon: &Hexagon, parts: &[Part], count: u32) -> Arguments {
    let (mut places, mut next, mut stack_bytes) = (Vec::new(), 0u32, 0u32);
    for part in parts {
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
        places.push(Place { location, as_integer: false });
    }
    let spare = if hexagon.is_musl { next..count } else { 0..0 };
    Arguments { places, stack_bytes, spare_registers: spare.map(|number| hexagon.word(number)).collect() }
}

impl Abi for Hexagon<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(32, false, 8)
    }

    fn subtarget(&self, _: Features) -> Subtarget {
        Subtarget {
            long_double_bits: 64,
            by_value: ByValue::AmongStackArguments,
            va_list_pointers: if self.is_musl { 3 } else { 1 },
            ..Subtarget::new(self.data_model(), Ty::I32, self.conventions.stack_align)
        }
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        Ok(locate(self, parts, 6))
    }

    fn is_packed(&self, lane_bits: u32, bits: u32) -> bool {
        matches!(lane_bits, 8 | 16 | 32) && (bits == 32 || bits.is_multiple_of(64))
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        Some(locate(self, parts, 2)).filter(|results| results.stack_bytes == 0).map(|results| results.places)
    }
}
