//! What registers hold. Registers that overlap share *cells*, of up to 64 bits each.

use smallvec::SmallVec;

use super::meaning::{Lanes, regroup};
use super::term::{Term, Terms};
use crate::ops::Ty;
use crate::rules::{Isa, Register};
use crate::support::{BitSet, index_type};

index_type!(Cell);

/// Which cells each register has, from the lowest.
pub struct RegisterFile {
    cells: Vec<SmallVec<[Cell; 2]>>,
    /// By cell: its width, the unit that it belongs to, and what it is wired to.
    pub bits: Vec<u32>,
    pub units: Vec<usize>,
    pub wired: Vec<Option<Term>>,
}

impl RegisterFile {
    pub fn new(isa: &Isa) -> Self {
        let (registers, word) = (&isa.registers, isa.pointer().bits());
        let width = |index: usize| {
            let ty = registers.widest(Register::new(index));
            ty.bits() * ty.lanes() as u32 / registers.all[index].units.iter().count() as u32
        };
        let mut widths = vec![0; registers.all.len()];
        for (index, register) in registers.all.iter().enumerate() {
            register.units.iter().for_each(|unit| widths[unit] = widths[unit].max(width(index)));
        }
        let (mut bits, mut units, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
        for (unit, &width) in widths.iter().enumerate() {
            firsts.push(bits.len());
            bits.extend((0..width.div_ceil(word)).map(|_| width.min(word)));
            units.resize(bits.len(), unit);
        }
        let cells_of = |index: usize| {
            let (firsts, count) = (&firsts, width(index).div_ceil(word) as usize);
            registers.all[index]
                .units
                .iter()
                .flat_map(|unit| firsts[unit]..firsts[unit] + count)
                .map(Cell::new)
                .collect()
        };
        let cells: Vec<SmallVec<_>> = (0..registers.all.len()).map(cells_of).collect();
        let mut wired = vec![None; bits.len()];
        for record in &isa.instructions {
            if let (Some(register), crate::rules::Kind::Literal(value)) = (record.register, record.meaning.kind) {
                let cell: Cell = cells[register][0];
                wired[cell] = Some(Term::constant(bits[cell], value.into()));
            }
        }
        Self { cells, bits, units, wired }
    }

    pub fn cells(&self, register: Register) -> &[Cell] {
        &self.cells[register]
    }

    pub fn cells_of(&self, units: BitSet) -> impl Iterator<Item = Cell> {
        (0..self.units.len()).filter(move |&cell| units.contains(self.units[cell])).map(Cell::new)
    }

    /// The cells that a write of a register leaves undefined: the rest of a longer one.
    pub fn beyond(&self, register: Register) -> impl Iterator<Item = Cell> {
        let last = self.cells[register].last().map_or(0, |cell| cell.index());
        (last + 1..self.units.len()).take_while(move |&cell| self.units[cell] == self.units[last]).map(Cell::new)
    }

    /// A value from the contents of a register's cells.
    pub fn read(terms: &Terms, cells: &[Term], ty: Ty) -> Lanes {
        if ty.is_vector() {
            regroup(terms, cells, ty.bits())
        } else {
            let count = ty.bits().div_ceil(cells[0].bits) as usize;
            Lanes::from_buf([terms.trunc(terms.concat(&cells[..count]), ty.bits())])
        }
    }

    /// The contents of so many cells of this width. `rest` makes the bits that a narrow value leaves open.
    pub fn split(terms: &Terms, value: &[Term], count: usize, bits: u32, rest: impl FnOnce(u32) -> Term) -> Lanes {
        let whole = count as u32 * bits;
        match *value {
            // A flag fills its register.
            [flag] if flag.bits == 1 && whole <= 8 => Lanes::from_buf([terms.sext(flag, bits)]),
            [narrow] if narrow.bits < whole => {
                regroup(terms, &[terms.concat(&[narrow, rest(whole - narrow.bits)])], bits)
            }
            _ => regroup(terms, value, bits),
        }
    }
}
