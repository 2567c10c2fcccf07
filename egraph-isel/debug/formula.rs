//! What a debugger computes from registers and memory. Its arithmetic has the width of an address.

use smallvec::{SmallVec, smallvec};

use crate::ir::GlobalId;
use crate::ops::{Facts, Op, Ty};

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Constant(u64),
    /// By its unit.
    Register(u16),
    /// An address, by its height above the stack pointer at the entry.
    Frame(i64),
    Global(GlobalId, i64),
    /// So many bytes at an address.
    Load(Box<Formula>, u8),
    Binary(Op, Box<[Formula; 2]>),
}

/// The low bits of a formula. The others may be anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub formula: Formula,
    pub bits: u32,
}

/// A value, lowest word first.
pub type Words = SmallVec<[Word; 1]>;

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Unavailable,
    Memory(Formula),
    Value(Formula),
}

/// The pieces of a variable in the order of memory, each with its bytes.
pub type Location = SmallVec<[(Place, u64); 1]>;

/// The first unit that is no general register. DWARF's arithmetic reads only those.
pub const FIRST_SPECIAL_UNIT: u16 = 32;

fn mask(bits: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - bits.min(64))
}

impl Word {
    pub fn constant(number: u64, bits: u32) -> Self {
        Self { formula: Formula::Constant(number & mask(bits)), bits }
    }

    pub fn number(&self) -> Option<u64> {
        if let Formula::Constant(number) = self.formula { Some(number & mask(self.bits)) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub address_bits: u32,
}

impl Arithmetic {
    fn can_compute(self, word: &Word) -> bool {
        let is_special = matches!(word.formula, Formula::Register(unit) if unit >= FIRST_SPECIAL_UNIT);
        word.number().is_some() || word.bits <= self.address_bits && !is_special
    }

    fn raw(op: Op, left: Formula, right: Formula) -> Formula {
        match (op, left, right) {
            (Op::Add | Op::Sub | Op::Shl | Op::LShr, left, Formula::Constant(0)) => left,
            (Op::Add, Formula::Frame(height), Formula::Constant(more)) => {
                Formula::Frame(height.wrapping_add(more as i64))
            }
            (Op::Add, Formula::Global(id, offset), Formula::Constant(more)) if more < 1 << 30 && offset < 1 << 30 => {
                Formula::Global(id, offset + more as i64)
            }
            (op, left, right) => Formula::Binary(op, Box::new([left, right])),
        }
    }

    /// With nothing above its bits. lldb computes with 64 even where an address has 32.
    fn clean(self, word: Word) -> Formula {
        match word.formula {
            _ if let Some(number) = word.number() => Formula::Constant(number),
            Formula::Load(_, bytes) if u32::from(bytes) * 8 == word.bits => word.formula,
            Formula::Register(_) if word.bits == self.address_bits => word.formula,
            _ if word.bits >= 64 => word.formula,
            formula => Self::raw(Op::And, formula, Formula::Constant(mask(word.bits))),
        }
    }

    /// With its sign above its bits. Debuggers differ on what `DW_OP_shra` does, and agree on this.
    fn signed(self, word: Word) -> Formula {
        let sign = || Formula::Constant(1 << (word.bits - 1));
        match word.number() {
            Some(number) => Formula::Constant((((number << (64 - word.bits)) as i64) >> (64 - word.bits)) as u64),
            None if word.bits >= 64 => word.formula,
            None => Self::raw(Op::Sub, Self::raw(Op::Xor, self.clean(word.clone()), sign()), sign()),
        }
    }

    pub fn resize(self, word: Word, bits: u32, is_signed: bool) -> Option<Word> {
        if bits <= word.bits {
            return Some(Word { bits, ..word }).filter(|_| bits > 0);
        }
        let fits = bits <= self.address_bits || word.number().is_some() && bits <= 64;
        let formula =
            (fits && self.can_compute(&word)).then(|| if is_signed { self.signed(word) } else { self.clean(word) });
        Some(Word { formula: formula?, bits })
    }

    /// On two words of one width.
    pub fn binary(self, op: Op, left: Word, right: Word) -> Option<Word> {
        let (bits, result_bits) = (left.bits, if matches!(op, Op::Eq | Op::Ne) { 1 } else { left.bits });
        if let (Some(_), Some(_)) = (left.number(), right.number()) {
            let extend = |word: Word| self.resize(word, 64, matches!(op, Op::AShr | Op::SDiv))?.number();
            let operands = [extend(left)?, extend(right)?].map(|own| Facts::exactly(Ty::I64, own));
            let ty = if matches!(op, Op::Eq | Op::Ne) { Ty::I1 } else { Ty::I64 };
            return Some(Word::constant(Facts::of(op, ty, &operands).constant()?, result_bits));
        }
        if bits > self.address_bits || !self.can_compute(&left) || !self.can_compute(&right) {
            return None;
        }
        let formula = match op {
            Op::Add if left.number().is_some() => return self.binary(op, right, left),
            Op::Add if right.number().is_some() => Self::raw(op, left.formula, self.signed(right)),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => Self::raw(op, left.formula, right.formula),
            Op::Shl => Self::raw(op, left.formula, self.clean(right)),
            Op::LShr | Op::Eq | Op::Ne => Self::raw(op, self.clean(left), self.clean(right)),
            Op::SDiv if right.number().is_some_and(|divisor| divisor != 0) => {
                Self::raw(op, self.signed(left), self.signed(right))
            }
            Op::AShr => {
                let (count, sign) = (right.number().filter(|&count| count < bits.into())?, 1 << (bits - 1));
                let raised = Self::raw(Op::Xor, self.clean(left), Formula::Constant(sign));
                let lowered = Self::raw(Op::LShr, raised, Formula::Constant(count));
                Self::raw(Op::Sub, lowered, Formula::Constant(sign >> count))
            }
            _ => return None,
        };
        Some(Word { formula, bits: result_bits })
    }

    pub fn load(self, address: Word, bytes: u8) -> Option<Word> {
        let fits = u32::from(bytes) * 8 <= self.address_bits && bytes > 0;
        let address = self.address(address).filter(|_| fits)?;
        let loaded = Word { formula: Formula::Load(Box::new(address), bytes), bits: u32::from(bytes) * 8 };
        self.resize(loaded, self.address_bits, false)
    }

    pub fn address(self, word: Word) -> Option<Formula> {
        (word.bits >= self.address_bits && self.can_compute(&word)).then_some(word.formula)
    }

    pub fn displace(self, address: Formula, bytes: u64) -> Formula {
        Self::raw(Op::Add, address, Formula::Constant(bytes))
    }

    /// So many bits of a value from `start` on, if it has them all.
    pub fn slice(self, words: &[Word], start: u64, bits: u64) -> Option<Words> {
        let (mut found, mut low): (Words, u64) = (smallvec![], 0);
        for word in words {
            let (from, to) = (start.max(low), (start + bits).min(low + u64::from(word.bits)));
            if from < to {
                let count = Word::constant(from - low, word.bits);
                let lowered = if from == low { word.clone() } else { self.binary(Op::LShr, word.clone(), count)? };
                found.push(Word { bits: (to - from) as u32, ..lowered });
            }
            low += u64::from(word.bits);
        }
        (low >= start + bits).then_some(found)
    }
}
