//! Registers, their banks, and the classes that operands draw from.
//!
//! Registers that overlap, such as a pair and its halves, share *units*. Interference is decided on units alone.

use super::sexp::Sexp;
use crate::collections::index_type;
use crate::diagnostic::Result;
use crate::ops::Ty;

index_type!(Register);
index_type!(BankId);
index_type!(ClassId);

/// A set of registers, or of units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BitSet(pub u128);

impl BitSet {
    pub const ALL: Self = Self(u128::MAX);

    pub fn of(index: usize) -> Self {
        Self(1 << index)
    }

    pub fn contains(self, index: usize) -> bool {
        self.0 >> index & 1 != 0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let nonempty = |bits: u128| (bits != 0).then_some(bits);
        std::iter::successors(nonempty(self.0), move |bits| nonempty(bits & (bits - 1)))
            .map(|bits| bits.trailing_zeros() as usize)
    }
}

impl std::ops::BitOr for BitSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for BitSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl std::ops::BitAnd for BitSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl FromIterator<Self> for BitSet {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::default(), |all, set| all | set)
    }
}

pub struct RegisterInfo {
    pub name: String,
    pub bank: BankId,
    /// What stands for it in an encoding.
    pub number: u32,
    pub units: BitSet,
}

/// The registers that can hold values of some types. Narrower integers lie in the low bits.
pub struct Bank {
    pub types: Vec<Ty>,
    pub field_bits: u32,
}

impl Bank {
    pub fn widest(&self) -> Ty {
        self.types[self.types.len() - 1]
    }
}

pub struct Class {
    pub name: String,
    pub bank: BankId,
    pub members: BitSet,
}

#[derive(Default)]
pub struct Registers {
    pub all: Vec<RegisterInfo>,
    pub banks: Vec<Bank>,
    pub classes: Vec<Class>,
    /// The other names that assembly may use.
    pub aliases: Vec<(String, Register)>,
}

impl Registers {
    pub fn find(&self, name: &str) -> Option<Register> {
        let alias = || self.aliases.iter().find(|alias| alias.0 == name).map(|alias| alias.1);
        self.all.iter().position(|register| register.name == name).map(Register::new).or_else(alias)
    }

    pub fn units(&self, register: Register) -> BitSet {
        self.all[register].units
    }

    pub fn all_units(&self) -> BitSet {
        self.all.iter().map(|register| register.units).collect()
    }

    /// Registers that the target's own code relies on, by their names with spaces between.
    pub fn list(&self, names: &str) -> Vec<Register> {
        names
            .split_whitespace()
            .map(|name| self.find(name).unwrap_or_else(|| panic!("the target's files define `{name}`")))
            .collect()
    }

    /// The type that fills a register.
    pub fn widest(&self, register: Register) -> Ty {
        self.banks[self.all[register].bank].widest()
    }

    pub fn bank_of(&self, ty: Ty) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.types.contains(&ty)).map(BankId::new)
    }

    /// Whether a `narrow` value is the low bits of a register that holds a `wide` one, so that truncating is free.
    pub fn shares_bits(&self, narrow: Ty, wide: Ty) -> bool {
        narrow == wide || wide.is_int() && narrow < wide && self.bank_of(narrow) == self.bank_of(wide)
    }

    pub(super) fn named(&self, sexp: &Sexp<'_>) -> Result<Register> {
        self.find(sexp.atom()?).ok_or_else(|| sexp.fault("there is no such register"))
    }

    pub(super) fn class_named(&self, sexp: &Sexp<'_>) -> Result<ClassId> {
        let found = self.classes.iter().position(|class| Some(class.name.as_str()) == sexp.as_atom());
        found.map(ClassId::new).ok_or_else(|| sexp.fault("there is no such register class"))
    }

    /// `(bank name (holds type ...) (field bits) (registers name-or-(name part ...) ...))`. A bank is a class too.
    pub(super) fn declare_bank(&mut self, form: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<()> {
        let calls: Vec<_> = items.iter().skip(1).filter_map(Sexp::as_call).collect();
        let [("holds", types @ [_, ..]), ("field", [bits]), ("registers", registers)] = calls[..] else {
            return Err(form.fault("expected `(bank name (holds type ...) (field bits) (registers name ...))`"));
        };
        let (bank, mut members) = (BankId::new(self.banks.len()), BitSet::default());
        self.banks.push(Bank {
            types: types.iter().map(Sexp::ty).collect::<Result<_>>()?,
            field_bits: bits.number()? as u32,
        });
        for (number, register) in registers.iter().enumerate() {
            if self.all.len() == 128 {
                return Err(register.fault("a target is limited to 128 registers"));
            }
            let own = BitSet::of(self.all.len());
            let (name, number, units) = match register.as_call() {
                Some((name, parts @ [first, ..])) => {
                    let units = parts.iter().map(|part| Ok(self.units(self.named(part)?))).collect::<Result<_>>()?;
                    (name, self.all[self.named(first)?].number, units)
                }
                _ => (register.atom()?, number as u32, own),
            };
            self.all.push(RegisterInfo { name: name.into(), bank, number, units });
            members |= own;
        }
        self.classes.push(Class { name: items[0].atom()?.into(), bank, members });
        Ok(())
    }

    /// `(alias name register)`, or `(alias prefix class)` for that prefix before the number of each member.
    pub(super) fn declare_alias(&mut self, name: &str, named: &Sexp<'_>) -> Result<()> {
        match self.class_named(named) {
            Ok(class) => {
                let numbered = |index: usize| (format!("{name}{}", self.all[index].number), Register::new(index));
                self.aliases.extend(self.classes[class].members.iter().map(numbered));
            }
            Err(_) => self.aliases.push((name.into(), self.named(named)?)),
        }
        Ok(())
    }

    /// `(class name register ...)`
    pub(super) fn declare_class(&mut self, form: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<()> {
        let [name, registers @ ..] = items else { return Err(form.fault("expected `(class name register ...)`")) };
        let registers: Vec<Register> = registers.iter().map(|register| self.named(register)).collect::<Result<_>>()?;
        let bank = registers.first().map(|&first| self.all[first].bank);
        let bank = bank.filter(|&bank| registers.iter().all(|&register| self.all[register].bank == bank));
        let bank = bank.ok_or_else(|| form.fault("a class needs registers, all of one bank"))?;
        let members = registers.iter().map(|register| BitSet::of(register.index())).collect();
        self.classes.push(Class { name: name.atom()?.into(), bank, members });
        Ok(())
    }
}
