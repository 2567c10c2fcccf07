//! Where each term is at one point of the code, or how it follows from those that are somewhere.

use smallvec::{SmallVec, smallvec};

use super::formula::{Arithmetic, FIRST_SPECIAL_UNIT, Formula, Word, Words};
use super::numbering::{Number, Numbering};
use crate::code::Code;
use crate::ir::{GlobalId, Module};
use crate::ops::{Op, Ty};
use crate::scalar::{Form, TermId, Terms};
use crate::support::BitSet;

/// How many operations a debugger is asked to do for one value.
const DEEPEST: u8 = 4;
/// Floats may lie in the units below this one too.
const FIRST_UNNUMBERED_UNIT: usize = 64;

/// The cells that a formula reads, with what they hold.
pub type Reads = SmallVec<[(u16, Number); 2]>;

pub struct Holders<'a> {
    module: &'a Module,
    code: &'a Code,
    terms: &'a Terms,
    numbering: &'a Numbering,
    arithmetic: Arithmetic,
    state: Vec<Number>,
    /// By term: the cells that hold each of its units, the one that has longest first.
    cells: Vec<[SmallVec<[u16; 4]>; 2]>,
    /// By term: the fewest operations that can ever give it.
    least_depths: Vec<u8>,
    /// By term: when it was last not found, and within how many operations.
    failures: Vec<(u32, u8)>,
    /// It advances whenever a term that was not found might be.
    pub time: u32,
    /// The units that must not be read, and whether spill slots may be.
    avoided: (BitSet, bool),
}

impl<'a> Holders<'a> {
    pub fn new(
        module: &'a Module,
        code: &'a Code,
        terms: &'a Terms,
        numbering: &'a Numbering,
        arithmetic: Arithmetic,
    ) -> Self {
        let (count, mut least_depths) = (terms.all.len(), vec![u8::MAX; terms.all.len()]);
        numbering.meanings.values().flatten().for_each(|&(term, _)| least_depths[term] = 0);
        for _ in 0..=DEEPEST {
            for (index, term) in terms.all.iter().enumerate().rev() {
                let depth = |form: &Form| match *form {
                    Form::Apply(_, [left, right]) => least_depths[left].max(least_depths[right]).saturating_add(1),
                    _ => 0,
                };
                least_depths[index] = term.forms.iter().map(depth).fold(least_depths[index], u8::min);
            }
        }
        let (state, cells) = (vec![0; numbering.units + numbering.heights.len()], vec![Default::default(); count]);
        let (failures, avoided) = (vec![(0, 0); count], (BitSet::default(), true));
        Self { module, code, terms, numbering, arithmetic, state, cells, least_depths, failures, time: 1, avoided }
    }

    pub fn set(&mut self, cell: u16, number: Number) {
        let old = std::mem::replace(&mut self.state[usize::from(cell)], number);
        if old == number {
            return;
        }
        let meanings = |number| self.numbering.meanings.get(&number).into_iter().flatten();
        meanings(old).for_each(|&(term, part)| self.cells[term][usize::from(part)].retain(|own| *own != cell));
        for &(term, part) in meanings(number) {
            self.cells[term][usize::from(part)].push(cell);
            self.time += 1;
        }
    }

    pub fn avoid(&mut self, units: BitSet, keeps_frame: bool) {
        self.time += u32::from((units, keeps_frame) != self.avoided);
        self.avoided = (units, keeps_frame);
    }

    fn is_avoided(&self, cell: u16) -> bool {
        if usize::from(cell) < self.numbering.units { self.avoided.0.contains(cell.into()) } else { !self.avoided.1 }
    }

    pub fn still_hold(&self, reads: &Reads) -> bool {
        reads.iter().all(|&(cell, number)| self.state[usize::from(cell)] == number && !self.is_avoided(cell))
    }

    /// By as few operations as will do.
    pub fn find(&mut self, term: TermId, reads: &mut Reads) -> Option<Words> {
        (0..=DEEPEST).find_map(|depth| self.within(term, depth, reads))
    }

    fn within(&mut self, term: TermId, depth: u8, reads: &mut Reads) -> Option<Words> {
        let (when, tried) = self.failures[term];
        if self.least_depths[term] > depth || when == self.time && tried >= depth {
            return None;
        }
        let (own, before) = (&self.terms.all[term], reads.len());
        let found = self.held(term, reads).or_else(|| {
            own.forms.iter().find_map(|&form| {
                reads.truncate(before);
                self.by_form(form, own.ty, depth, reads)
            })
        });
        if found.is_none() {
            reads.truncate(before);
            self.failures[term] = (self.time, depth);
        }
        found
    }

    fn held(&self, term: TermId, reads: &mut Reads) -> Option<Words> {
        let (ty, word) = (self.terms.all[term].ty, self.arithmetic.address_bits);
        let last_unit = if ty.is_float() { FIRST_UNNUMBERED_UNIT } else { FIRST_SPECIAL_UNIT.into() };
        let (mut words, mut left) =
            (Words::new(), Some(ty.bits()).filter(|_| !ty.is_vector() && (ty.is_int() || ty.is_float()))?);
        for cells in &self.cells[term] {
            let is_numbered =
                |&&cell: &&u16| usize::from(cell) < last_unit || usize::from(cell) >= self.numbering.units;
            let cell = *cells.iter().filter(is_numbered).find(|&&cell| !self.is_avoided(cell))?;
            let (formula, room) = match usize::from(cell).checked_sub(self.numbering.units) {
                Some(slot) => {
                    (Formula::Load(Box::new(Formula::Frame(self.numbering.heights[slot])), word as u8 / 8), word)
                }
                None => (Formula::Register(cell), if cell >= FIRST_SPECIAL_UNIT { 64 } else { word }),
            };
            reads.push((cell, self.state[usize::from(cell)]));
            words.push(Word { formula, bits: left.min(room) });
            left -= left.min(room);
            if left == 0 {
                return Some(words);
            }
        }
        None
    }

    /// The linker knows the address of what the module defines, whether or not any code uses it.
    pub fn global(&self, id: GlobalId, offset: i64) -> Option<Words> {
        let global = &self.module.globals[id];
        let is_plain = global.is_defined()
            && global.thread_local.is_none()
            && !global.is_ifunc
            && !global.name.starts_with("llvm.");
        is_plain.then(|| smallvec![Word { formula: Formula::Global(id, offset), bits: self.arithmetic.address_bits }])
    }

    fn by_form(&mut self, form: Form, ty: Ty, depth: u8, reads: &mut Reads) -> Option<Words> {
        let (arithmetic, bits) = (self.arithmetic, ty.bits());
        let (op, [left, right]) = match form {
            _ if ty.is_vector() => return None,
            Form::Constant(number) => return (bits <= 64).then(|| smallvec![Word::constant(number, bits)]),
            Form::Global(id, offset) => return self.global(id, offset.into()),
            Form::Slot(slot, offset) => {
                let height = (*self.code.info.slot_heights.get(slot as usize)?)?;
                return Some(smallvec![Word { formula: Formula::Frame(height + i64::from(offset)), bits }]);
            }
            Form::Apply(op, operands) => (op, operands),
        };
        let first = self.within(left, depth.checked_sub(1)?, reads)?;
        let second = if left == right { first.clone() } else { self.within(right, depth - 1, reads)? };
        let word = match (op, &first[..], &second[..]) {
            (Op::Trunc | Op::Bitcast | Op::LowPart, ..) => return arithmetic.slice(&first, 0, bits.into()),
            (Op::HighPart, ..) => return arithmetic.slice(&first, bits.into(), bits.into()),
            (Op::BuildPair, ..) => return Some(first.into_iter().chain(second).collect()),
            (Op::Zext | Op::ZextNonneg | Op::Sext, [word], _) => arithmetic.resize(word.clone(), bits, op == Op::Sext),
            (_, [left], [right]) if left.bits == right.bits => {
                arithmetic.binary(if op == Op::OrDisjoint { Op::Or } else { op }, left.clone(), right.clone())
            }
            _ => None,
        };
        Some(smallvec![word?])
    }
}
