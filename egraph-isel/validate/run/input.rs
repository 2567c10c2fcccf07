//! The inputs of a concrete run: arguments, results of calls and memory, each made up when it is first read.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::rc::Rc;

use crate::ir::LocalId;
use crate::support::Map;
use crate::symbolic::{Cell, Term, floats, mask};

/// A number that is not memory's. Most come with how many calls have been made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Argument(LocalId, usize),
    Result(u32, usize),
    /// Where the result goes, if that is memory.
    ResultAddress,
    /// What nothing has defined: a register, a byte of the stack, and what the instruction at an address leaves open.
    Register(u32, Cell),
    Stack(u32, u64),
    Open(u32, u64, u32),
    /// A choice of the machine's, after so many others.
    Choice(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hint {
    Junk,
    Pointer,
    Integer,
    Float,
    /// So many values from this one.
    Within(u64, u64),
}

#[derive(Clone)]
pub struct Input {
    seed: u64,
    /// The function's constants, which its tests are likely to be about.
    constants: Rc<[u128]>,
    heap: Range<u64>,
    pub values: Map<Name, u128>,
    /// By the number of calls before, and the address.
    pub memory: Map<(u32, u64), u8>,
}

impl Input {
    pub fn new(seed: u64, constants: Rc<[u128]>, heap: Range<u64>) -> Self {
        Self { seed, constants, heap, values: Map::default(), memory: Map::default() }
    }

    fn random(&self, key: impl Hash) -> u64 {
        std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((self.seed, key))
    }

    /// Whether variables have their first contents, as they do when a program starts.
    pub fn keeps_variables(&self) -> bool {
        self.seed.is_multiple_of(16)
    }

    /// Far from any other, and as aligned as any access needs.
    pub fn pointer(&self, key: impl Hash) -> u64 {
        self.heap.start + self.random(key) % (self.heap.end - self.heap.start) / 64 * 64
    }

    /// The seed decides a style too: small numbers end loops soon, and equal pointers try the order of accesses.
    fn make(&self, key: impl Hash + Copy, bits: u32, hint: Hint) -> u128 {
        let (choice, any) =
            (self.random((key, 0)), u128::from(self.random((key, 1))) << 64 | u128::from(self.random((key, 2))));
        let constant = || self.constants.get(any as usize % self.constants.len().max(1)).copied().unwrap_or(0);
        let small = (any >> 32) % if self.seed % 8 == 1 { 40 } else { 4 };
        let float = |value: i64| {
            floats::apply(&Default::default(), crate::ops::Op::SToF, bits, &[Term::constant(64, value as u128)]).offset
        };
        let value = match (hint, choice % 16) {
            (Hint::Junk, _) => any,
            (Hint::Within(start, count), _) => {
                u128::from(start) + [small, any][choice as usize % 2] % u128::from(count.max(1))
            }
            (Hint::Pointer, 0) if self.seed % 2 == 1 => 0,
            (Hint::Pointer, _) if self.seed % 8 == 6 => (self.pointer(0) + 8 * (small as u64)).into(),
            (Hint::Pointer, _) => self.pointer(key).into(),
            (Hint::Integer, ..=13) if self.seed % 4 < 2 => small,
            (Hint::Integer, ..=2) => small,
            (Hint::Integer, 3..=8 | 14) => constant().wrapping_add([0, 0, 1, u128::MAX][(choice >> 8) as usize % 4]),
            (Hint::Integer, 9) => {
                [u128::MAX, 1 << (bits - 1), mask(bits - 1), small.wrapping_neg()][(choice >> 8) as usize % 4]
            }
            (Hint::Integer, 10 | 11) => any & mask((choice >> 8) as u32 % bits + 1),
            (Hint::Float, ..=10) => float((any % 41) as i64 - 20),
            (Hint::Float, 11 | 12) => constant(),
            (Hint::Float, 13) => float(any as i64 >> ((choice >> 8) % 64)),
            _ => any,
        };
        value & mask(bits)
    }

    pub fn value(&mut self, name: Name, bits: u32, hint: Hint) -> u128 {
        let known = self.values.get(&name).copied();
        let value = known.unwrap_or_else(|| self.make(name, bits, hint));
        self.values.insert(name, value);
        value & mask(bits)
    }

    /// Makes up the bytes of a value that have not been read before.
    pub fn touch(&mut self, calls: u32, address: u64, bytes: u32, hint: Hint, big_endian: bool) {
        if (0..bytes.into()).all(|offset| self.memory.contains_key(&(calls, address.wrapping_add(offset)))) {
            return;
        }
        let value = self.make((calls, address), 8 * bytes, hint);
        for place in 0..bytes {
            let index = if big_endian { bytes - 1 - place } else { place };
            self.memory.entry((calls, address.wrapping_add(place.into()))).or_insert((value >> (8 * index)) as u8);
        }
    }
}
