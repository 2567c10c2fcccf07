//! What finished code has done to its registers and to its own part of the frame since the start of a block.

use super::shapes::Cells;
use super::values::{Atom, Place, Values};
use crate::rules::Register;
use crate::support::{BitSet, Map};
use crate::symbolic::{Cell, Term};

#[derive(Clone)]
pub struct State {
    written: Map<Place, Term>,
    /// The units that calls have overwritten. A call keeps only the first 64 bits of any other.
    clobbered: BitSet,
    pub memory: Term,
}

impl State {
    pub fn new(values: &Values) -> Self {
        Self { written: Map::default(), clobbered: BitSet::default(), memory: values.atom(Atom::Memory, 1) }
    }

    fn is_lost(&self, values: &Values, place: Place) -> bool {
        let (Place::Cell(cell), units) = (place, &values.records.file.units) else { return false };
        let is_upper =
            cell.index().checked_sub(64 / values.pointer_bits as usize).is_some_and(|low| units[low] == units[cell]);
        self.clobbered.contains(units[cell]) || is_upper && !self.clobbered.is_empty()
    }

    /// `None` if it is as it was.
    pub fn changed(&self, values: &Values, place: Place, bits: u32) -> Option<Term> {
        let known = self.written.get(&place).copied();
        known
            .filter(|own| own.bits == bits)
            .or_else(|| (known.is_some() || self.is_lost(values, place)).then(|| values.atom(Atom::Junk, bits)))
    }

    pub fn get(&self, values: &Values, place: Place, bits: u32) -> Term {
        let wired = if let Place::Cell(cell) = place { values.records.file.wired[cell] } else { None };
        wired.or_else(|| self.changed(values, place, bits)).unwrap_or_else(|| values.atom(Atom::Held(place), bits))
    }

    pub fn set(&mut self, place: Place, value: Term) {
        self.written.insert(place, value);
    }

    pub fn read(&self, values: &Values, register: Register) -> Cells {
        let bits = values.records.layout(register).1;
        values.records.file.cells(register).iter().map(|&cell| self.get(values, Place::Cell(cell), bits)).collect()
    }

    pub fn write(&mut self, values: &Values, register: Register, cells: &[Term]) {
        let file = &values.records.file;
        file.cells(register).iter().zip(cells).for_each(|(&cell, &value)| self.set(Place::Cell(cell), value));
        self.spoil(values, file.beyond(register));
    }

    pub fn spoil(&mut self, values: &Values, cells: impl Iterator<Item = Cell>) {
        cells.for_each(|cell| self.set(Place::Cell(cell), values.atom(Atom::Junk, 64)));
    }

    pub fn call(&mut self, values: &Values, clobbered: BitSet) {
        self.clobbered = clobbered;
        let mut written = std::mem::take(&mut self.written);
        written.retain(|&place, _| !self.is_lost(values, place));
        self.written = written;
    }
}
