//! Memory made of separate objects, in which a stray access is noticed.

use std::collections::BTreeMap;

use super::datum::Stop;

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
