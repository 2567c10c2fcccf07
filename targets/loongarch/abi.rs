//! The LP64D calling convention, for the scalars that the front end has reduced arguments to.

use super::target::LoongArch;
use crate::ir::{DataModel, Extension};
use crate::ops::Ty;
use crate::rules::{Features, Register};
use crate::support::Result;
use crate::target::{Abi, Arguments, ConstraintKind, Location, Part, Place, Subtarget};

impl LoongArch<'_> {
    /// Uses the first `count` argument registers of each bank. A float falls back on an integer register.
    fn locate(&self, parts: &[Part], count: usize) -> Arguments {
        let (mut integers, mut floats) = (&self.integer_arguments[..count], &self.float_arguments[..count]);
        let (mut places, mut stack_bytes) = (Vec::new(), 0u32);
        for part in parts {
            if let Some(&register) = (part.ty.is_float() && !part.variadic).then(|| floats.split_off_first()).flatten()
            {
                places.push(Place { location: Location::Register(register), as_integer: false });
                continue;
            }
            if part.ty.is_vector() {
                let class =
                    self.isa.registers.members(if part.ty.bytes() > 16 { "xr" } else { "vr" }).unwrap_or_default();
                let location = match floats.split_off_first() {
                    Some(&float) => Location::Register(class[self.isa.registers.all[float].number as usize]),
                    None => {
                        stack_bytes = stack_bytes.next_multiple_of(8) + part.ty.bytes();
                        Location::Stack(stack_bytes - part.ty.bytes())
                    }
                };
                places.push(Place { location, as_integer: false });
                continue;
            }
            // `va_arg` finds a 128-bit value at an even register.
            if part.starts_pair && part.variadic && integers.len() % 2 == 1 {
                integers = &integers[1..];
            }
            places.push(match integers.split_off_first() {
                Some(&register) => Place { location: Location::Register(register), as_integer: part.ty.is_float() },
                None => {
                    let offset = stack_bytes.next_multiple_of(if part.starts_pair { 16 } else { 8 });
                    stack_bytes = offset + 8;
                    Place { location: Location::Stack(offset), as_integer: false }
                }
            });
        }
        Arguments { places, stack_bytes, spare_registers: integers.to_vec() }
    }
}

impl Abi for LoongArch<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(64, false, 16)
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        Subtarget {
            unaligned_access: self.isa.has(features, "ual"),
            upper_half: Some(Extension::Sign),
            has_fma: true,
            passes_pairs: true,
            half_container: Ty::F32,
            ..Subtarget::new(self.data_model(), Ty::I64, self.conventions.stack_align)
        }
    }

    fn constraint(&self, code: &str) -> Option<ConstraintKind> {
        Some(match code {
            "I" => ConstraintKind::Number(-2048..=2047),
            "J" => ConstraintKind::Number(0..=0),
            "K" => ConstraintKind::Number(0..=4095),
            "l" => ConstraintKind::Number(-32768..=32767),
            "k" => ConstraintKind::Memory('k'),
            "ZB" => ConstraintKind::Memory('B'),
            "ZC" => ConstraintKind::Memory('m'),
            "q" => ConstraintKind::RegisterExcept(self.conventions.preserved[0]),
            _ => return None,
        })
    }

    fn is_reserved(&self, register: Register) -> bool {
        self.isa.registers.list("tp r21").contains(&register)
    }

    fn vector_registers(
        &self,
        features: Features,
        lane_bits: u32,
        lanes: usize,
        are_floats: bool,
    ) -> Option<(Ty, usize)> {
        let bytes = lane_bits / 8 * lanes as u32;
        let register = if bytes > 16 && self.isa.has(features, "lasx") { Ty::V4I64 } else { Ty::V2I64 };
        let has_lanes = matches!(lane_bits, 32 | 64) || matches!(lane_bits, 8 | 16) && !are_floats;
        (has_lanes && self.isa.has(features, "lsx")).then(|| (register, bytes.div_ceil(register.bytes()) as usize))
    }

    fn locate_arguments(&self, parts: &[Part]) -> Result<Arguments> {
        Ok(self.locate(parts, 8))
    }

    fn locate_results(&self, parts: &[Part]) -> Option<Vec<Place>> {
        Some(self.locate(parts, 2)).filter(|results| results.stack_bytes == 0).map(|results| results.places)
    }
}
