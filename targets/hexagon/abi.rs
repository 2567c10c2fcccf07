//! The calling convention. Variadic arguments go on the stack, except under musl, where they travel as named ones do.

use super::Hexagon;
use crate::diagnostic::Result;
use crate::ir::DataModel;
use crate::ops::Ty;
use crate::prepare::{Abi, Arguments, Builtin, Habits, Location, Part, Place};
use crate::rules::Features;
use crate::scalar::FrameRecord;

/// An object that is passed by value takes at least this much of the stack.
const SMALLEST_OBJECT: u32 = 8;

impl Hexagon<'_> {
    /// Uses the first `count` registers. A pair starts at an even one, and a skipped register stays unused.
    fn locate(&self, parts: &[Part], count: u32) -> Arguments {
        let (mut places, mut next, mut stack_bytes) = (Vec::new(), 0u32, 0u32);
        for part in parts {
            let words = part.ty.bytes().div_ceil(4);
            let (size, align) =
                part.by_value.map_or((4 * words, 4 * words), |(size, align)| (size.max(SMALLEST_OBJECT), align));
            let takes_register = part.by_value.is_none() && (self.is_musl || !part.variadic);
            if takes_register {
                next = next.next_multiple_of(words) + words;
            }
            let location = if takes_register && next <= count {
                Location::Register(if words == 1 { self.word(next - 1) } else { self.pair(next - 2) })
            } else {
                stack_bytes = stack_bytes.next_multiple_of(align) + size;
                Location::Stack(stack_bytes - size)
            };
            places.push(Place { location, as_integer: false });
        }
        let spare = if self.is_musl { next..count } else { 0..0 };
        Arguments { places, stack_bytes, spare_registers: spare.map(|number| self.word(number)).collect() }
    }
}

impl Abi for Hexagon<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(32, false, 8)
    }

    fn habits(&self, _: Features) -> Habits {
        Habits {
            word: Ty::I32,
            stack_align: self.conventions.stack_align,
            narrowest_compared: Ty::I32,
            copies_objects_to_stack: true,
            packs_vectors: true,
            splits_variadic_list: self.is_musl,
            has_absolute_addresses: true,
            reserves_memory: true,
            frame_record: Some(FrameRecord {
                depth: 8,
                is_implied: true,
                link: 0,
                return_address: 4,
                exception: [0, 1].map(|number| self.word(number)),
            }),
            ..Habits::default()
        }
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        Ok(self.locate(parts, 6))
    }

    fn builtin(&self, name: &str) -> Option<Builtin> {
        super::intrinsics::assembly(name).map(Builtin::Assembly)
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        Some(self.locate(parts, 2)).filter(|results| results.stack_bytes == 0).map(|results| results.places)
    }
}
