//! Memory made of separate objects, in which a stray access is noticed.

use std::collections::BTreeMap;

use num_bigint::BigUint;

use super::{Datum, Interpreter, Stop};
use crate::ir::{Type, TypeId};

#[derive(Default)]
pub struct Memory(BTreeMap<u64, Vec<u8>>);

impl Memory {
    /// A new object of zeros, with a gap before it.
    pub fn allocate(&mut self, size: u64, align: u64) -> u64 {
        let end = self.0.last_key_value().map_or(0x10000, |(start, bytes)| start + bytes.len() as u64);
        let start = (end + 64).next_multiple_of(align);
        self.0.insert(start, vec![0; size as usize]);
        start
    }

    pub fn bytes(&mut self, address: u64, length: u64) -> Result<&mut [u8], Stop> {
        let object = self.0.range_mut(..=address).next_back();
        let bytes =
            object.and_then(|(start, bytes)| bytes.get_mut((address - start) as usize..)?.get_mut(..length as usize));
        bytes.ok_or(Stop::Undefined("an access outside every object"))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        self.bytes(address, bytes.len() as u64).map(|place| place.copy_from_slice(bytes))
    }

    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Result<(), Stop> {
        let bytes = self.bytes(from, length)?.to_vec();
        self.write(to, &bytes)
    }
}

impl Interpreter<'_> {
    pub(super) fn load(&mut self, address: u64, ty: TypeId) -> Result<Datum, Stop> {
        let layout = self.layout;
        if matches!(layout.types[ty], Type::Array(..) | Type::Struct { .. }) {
            return layout
                .members(ty)
                .map(|(offset, member)| self.load(address + offset, member))
                .collect::<Result<_, _>>()
                .map(Datum::List);
        }
        let bytes = self.memory.bytes(address, layout.bits(ty).div_ceil(8).into())?;
        let bits = if layout.model.big_endian { BigUint::from_bytes_be(bytes) } else { BigUint::from_bytes_le(bytes) };
        Ok(self.unflatten(&bits, ty))
    }

    pub(super) fn store(&mut self, address: u64, ty: TypeId, datum: &Datum) -> Result<(), Stop> {
        let layout = self.layout;
        if matches!(layout.types[ty], Type::Array(..) | Type::Struct { .. }) {
            return layout
                .members(ty)
                .zip(datum.members())
                .try_for_each(|((offset, member), datum)| self.store(address + offset, member, datum));
        }
        let mut bytes = self.flatten(datum, ty).to_bytes_le();
        bytes.resize(layout.bits(ty).div_ceil(8) as usize, 0);
        if layout.model.big_endian {
            bytes.reverse();
        }
        self.memory.write(address, &bytes)
    }

    /// The lanes of a vector, from the least significant when it is read as one integer.
    fn lane_order(&self, ty: TypeId) -> Vec<usize> {
        let lanes = 0..self.layout.types.lanes(ty).unwrap_or(1) as usize;
        if self.layout.model.big_endian { lanes.rev().collect() } else { lanes.collect() }
    }

    pub(super) fn flatten(&self, datum: &Datum, ty: TypeId) -> BigUint {
        let bits = self.layout.bits(self.layout.types.lane(ty));
        self.lane_order(ty)
            .into_iter()
            .rev()
            .fold(BigUint::ZERO, |whole, lane| whole << bits | datum.members()[lane].bits())
    }

    pub(super) fn unflatten(&self, whole: &BigUint, ty: TypeId) -> Datum {
        let bits = self.layout.bits(self.layout.types.lane(ty)) as usize;
        let lane = |place: usize| Datum::Bits((whole >> (place * bits)) % (BigUint::from(1u8) << bits));
        if self.layout.types.lanes(ty).is_some() {
            Datum::List(self.lane_order(ty).into_iter().map(lane).collect())
        } else {
            lane(0)
        }
    }
}
