//! eBPF's calling convention and intrinsics.

use super::target::Bpf;
use crate::ir::{DataModel, Extension};
use crate::ops::Ty;
use crate::rules::Features;
use crate::support::{Fault, Result};
use crate::target::{Abi, Arguments, Location, Part, Place, Subtarget};

impl Bpf<'_> {
    fn places(&self, registers: &str) -> Vec<Place> {
        let place = |register| Place { as_integer: true, ..Place::at(Location::Register(register)) };
        self.isa.registers.list(registers).into_iter().map(place).collect()
    }
}

impl Abi for Bpf<'_> {
    fn returns_after_trap(&self) -> bool {
        true
    }

    fn data_model(&self) -> DataModel {
        DataModel::new(64, self.big_endian, 16)
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        Subtarget {
            // A verifier lets no pointer be masked, and takes the top of the frame to be aligned.
            slot_align: u64::MAX,
            upper_half: self.isa.has(features, "alu32").then_some(Extension::Zero),
            narrowest_compared: if self.isa.has(features, "jmp32") { Ty::I32 } else { Ty::I64 },
            // With 32-bit registers, llc extends no further than those.
            extended_type: Ty::I32,
            forgets_stored_immediates: self.isa.has(features, "some-immediates")
                && !self.isa.has(features, "any-immediates"),
            ..Subtarget::new(self.data_model(), Ty::I64, self.conventions.stack_align)
        }
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        let mut places = self.places("r1 r2 r3 r4 r5");
        if parts.len() > places.len() {
            return Err(Fault::nowhere(format!("eBPF passes at most 5 arguments, but this needs {}", parts.len()))
                .help("pass a pointer to a struct, or mark the function `__always_inline`"));
        }
        places.truncate(parts.len());
        Ok(Arguments { places, stack_bytes: 0, spare_registers: Vec::new() })
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        (parts.len() <= 1).then(|| self.places("r0").into_iter().take(parts.len()).collect())
    }

    /// The loader makes one map of each data section, so its variables keep their distances.
    fn shares_base(&self, section: &str) -> bool {
        let is_in =
            |stem: &&str| section.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        [".data", ".bss", ".rodata", ".addr_space"].iter().any(is_in)
    }
}
