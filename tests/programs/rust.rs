//! A library without `std`, whose IR from rustc the reader must take.
#![no_std]

#[unsafe(no_mangle)]
pub fn checksum(bytes: &[u8]) -> Option<u128> {
    bytes.iter().try_fold(1u128, |sum, &byte| sum.checked_mul(u128::from(byte) | 1)?.checked_add(sum.rotate_left(7)))
}

#[unsafe(no_mangle)]
pub fn largest(values: &[f64; 4], index: usize) -> f64 {
    values[index].max(values[0])
}
