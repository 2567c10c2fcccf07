//! Where things lie. On a 64-bit target no address fits a word, so that code which truncates one is found out.

use std::ops::Range;

pub const NULL_PAGE: u64 = 1 << 12;

#[derive(Clone)]
pub struct Regions {
    pub image: Range<u64>,
    /// For objects of the IR whose place in the code is not known.
    pub unplaced: Range<u64>,
    /// It ends at the stack pointer of the function's entry.
    pub stack: Range<u64>,
    /// What made-up pointers point to.
    pub heap: Range<u64>,
    pub return_address: u64,
}

impl Regions {
    pub fn new(pointer_bits: u32) -> Self {
        let high = if pointer_bits == 64 { 0x35 << 36 } else { 0 };
        let range = |start: u64, end: u64| high + start..high + end;
        Self {
            image: range(0x1230_0000, 0x4000_0000),
            unplaced: range(0x5000_0000, 0x6000_0000),
            stack: range(0x7000_0000, 0x7fd0_0000 - 16),
            heap: range(0x9000_0000, 0xe000_0000),
            return_address: high + 0x1100_0ff4,
        }
    }

    /// Whether an offset that is added to something unknown makes an address in a frame.
    pub fn is_near_stack(&self, address: u64) -> bool {
        (self.unplaced.start - (1 << 24)..self.stack.end + (1 << 16)).contains(&address)
    }
}
