//! The calling conventions, for the scalars that the front end has reduced arguments to.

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
        let word = self.isa.pointer().bytes();
        for part in parts {
            let takes_float = part.ty.is_float() && part.ty.bits() <= self.floats.passed && !part.variadic;
            if takes_float && let Some(&register) = floats.split_off_first() {
                places.push(Place::at(Location::Register(register)));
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
                places.push(Place::at(location));
                continue;
            }
            // `va_arg` finds a value of two words at an even register.
            let is_split = part.ty.bytes() > word;
            if (part.starts_pair || is_split) && part.variadic && integers.len() % 2 == 1 {
                integers = &integers[1..];
            }
            let mut next = |align: u32| match integers.split_off_first() {
                Some(&register) => Location::Register(register),
                None => {
                    stack_bytes = stack_bytes.next_multiple_of(align) + word;
                    Location::Stack(stack_bytes - word)
                }
            };
            let location = next(if part.starts_pair || is_split { 2 * word } else { word });
            let as_integer = part.ty.is_float() && (is_split || matches!(location, Location::Register(_)));
            places.push(Place { location, as_integer, upper_word: is_split.then(|| next(word)) });
        }
        Arguments { places, stack_bytes, spare_registers: integers.to_vec() }
    }
}

impl Abi for LoongArch<'_> {
    fn data_model(&self) -> DataModel {
        DataModel::new(self.isa.pointer().bits(), false, 16)
    }

    fn subtarget(&self, features: Features) -> Subtarget {
        let has = |name| self.isa.has(features, name);
        let common = Subtarget {
            unaligned_access: has("ual"),
            float_bits: if has("soft-f32") {
                0
            } else if has("soft-f64") {
                32
            } else {
                64
            },
            has_fma: !has("soft-f64"),
            half_container: if self.floats.passed > 0 { Ty::F32 } else { Ty::I16 },
            ..Subtarget::new(self.data_model(), self.isa.pointer(), self.conventions.stack_align)
        };
        if self.is_32_bit() {
            Subtarget { splits_longs: true, widest_atomic: 4, widest_direct: 64, ..common }
        } else {
            Subtarget { upper_half: Some(Extension::Sign), passes_pairs: true, ..common }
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

    fn mostly_preserved(&self) -> Vec<Register> {
        self.isa.registers.list("a0 a1 a2 a3 a4 a5 a6 a7 t4 t5 t6 t7")
    }

    fn handler_registers(&self) -> Vec<Register> {
        self.integer_arguments[..4].into()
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
