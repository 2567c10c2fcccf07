//! Registers, their banks, and the classes that operands draw from.
//!
//! Registers that overlap, such as a pair and its halves, share *units*. Interference is decided on units alone.

use super::features::Features;
use super::prelude::*;
use crate::support::index_type;

index_type!(Register);
index_type!(BankId);
index_type!(ClassId);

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
    /// Without these, vectors that it would hold are split.
    pub requires: Features,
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

    /// The member of a class that an encoding names by this number.
    pub fn numbered(&self, class: ClassId, number: u32) -> Option<Register> {
        self.classes[class].members.iter().find(|&member| self.all[member].number == number).map(Register::new)
    }

    pub fn units(&self, register: Register) -> BitSet {
        self.all[register].units
    }

    pub fn all_units(&self) -> BitSet {
        self.all.iter().map(|register| register.units).collect()
    }

    /// Registers that the target's own code relies on, by their names with spaces between.
    pub fn list(&self, names: &str) -> Vec<Register> {
        let find = |name| self.find(name).unwrap_or_else(|| panic!("the target's files define `{name}`"));
        names.split_whitespace().map(find).collect()
    }

    /// The type that fills a register.
    pub fn widest(&self, register: Register) -> Ty {
        self.banks[self.all[register].bank].widest()
    }

    /// The lower or the upper half of a register that is made of two.
    pub fn half(&self, whole: Register, index: usize) -> Option<Register> {
        let units = self.units(whole);
        units.iter().nth(index).filter(|_| units.iter().count() == 2).map(Register::new)
    }

    /// The register of a bank that has `part` for that half.
    pub fn around(&self, part: Register, index: usize, bank: BankId) -> Option<Register> {
        let mut all = (0..self.all.len()).map(Register::new);
        all.find(|&whole| self.all[whole].bank == bank && self.half(whole, index) == Some(part))
    }

    /// The members of a class, if the loaded files have it.
    pub fn members(&self, class: &str) -> Option<Vec<Register>> {
        Some(self.classes.iter().find(|own| own.name == class)?.members.iter().map(Register::new).collect())
    }

    pub fn bank_of(&self, ty: Ty) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.types.contains(&ty)).map(BankId::new)
    }

    /// For a value that lies in two registers, the type of each.
    pub fn pair_part(&self, ty: Ty) -> Option<Ty> {
        (ty.is_pair() || ty == Ty::I64 && self.bank_of(ty).is_none()).then(|| Ty::holding(ty.bits() / 2))
    }

    /// In one register, or in several if it is a pair or a vector. A target without floats has no pairs that are floats.
    pub fn can_hold(&self, ty: Ty) -> bool {
        let has_vectors = || self.banks.iter().any(|bank| bank.types.iter().any(|own| own.is_vector()));
        let part = match ty {
            _ if ty.is_vector() && has_vectors() => ty.lane(),
            Ty::I128 => Ty::I64,
            Ty::F128 => Ty::F64,
            _ => ty,
        };
        self.bank_of(self.pair_part(part).unwrap_or(part)).is_some()
    }

    /// Whether a `narrow` value is the low bits or lanes of a register that holds a `wide` one, so that truncating is free.
    pub fn shares_bits(&self, narrow: Ty, wide: Ty) -> bool {
        let is_part = if wide.is_vector() { narrow.lane() == wide.lane() } else { wide.is_int() && !wide.is_pair() };
        narrow == wide || is_part && narrow < wide && self.share_bank(narrow, wide)
    }

    /// Whether an instruction that works on a `wide` value can take or yield a `narrow` one. Vectors are just their bytes.
    pub fn overlays(&self, narrow: Ty, wide: Ty) -> bool {
        let are_bytes = (narrow.is_vector() || wide.is_vector()) && narrow.bits().min(wide.bits()) >= 8;
        self.shares_bits(narrow, wide) || are_bytes && narrow.bytes() <= wide.bytes() && self.share_bank(narrow, wide)
    }

    pub fn share_bank(&self, one: Ty, other: Ty) -> bool {
        self.bank_of(one).is_some_and(|bank| self.bank_of(other) == Some(bank))
    }

    pub fn named(&self, sexp: &Sexp) -> Result<Register> {
        self.find(sexp.atom()?).ok_or_else(|| sexp.fault("there is no such register"))
    }

    pub fn class_named(&self, sexp: &Sexp) -> Result<ClassId> {
        let found = self.classes.iter().position(|class| Some(class.name.as_str()) == sexp.as_atom());
        found.map(ClassId::new).ok_or_else(|| sexp.fault("there is no such register class"))
    }

    /// `(bank name (holds type ...) (field bits) (registers name-or-(name part ...) ...))`. A bank is a class too.
    pub fn declare_bank(&mut self, form: &Sexp, items: &[Sexp]) -> Result<()> {
        let calls: Vec<_> = items.iter().skip(1).filter_map(Sexp::as_call).collect();
        let [("holds", types @ [_, ..]), ("field", [bits]), ("registers", registers)] = calls[..] else {
            return Err(form.fault("expected `(bank name (holds type ...) (field bits) (registers name ...))`"));
        };
        let (bank, mut members) = (BankId::new(self.banks.len()), BitSet::default());
        let types = types.iter().map(Sexp::ty).collect::<Result<_>>()?;
        self.banks.push(Bank { types, field_bits: bits.number()? as u32, requires: Features::default() });
        for (number, register) in registers.iter().enumerate() {
            if self.all.len() == BitSet::CAPACITY {
                return Err(register.fault(format!("a target is limited to {} registers", BitSet::CAPACITY)));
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

    /// `(holds bank type ...)`: more types, none of them wider than its widest.
    pub fn declare_types(&mut self, bank: &Sexp, types: &[Sexp]) -> Result<()> {
        let bank = self.classes[self.class_named(bank)?].bank;
        for sexp in types {
            if sexp.ty()?.bytes() > self.banks[bank].widest().bytes() {
                return Err(sexp.fault("these registers are too narrow for it"));
            }
            self.banks[bank].types.insert(0, sexp.ty()?);
        }
        Ok(())
    }

    /// `(alias name register)`, or `(alias prefix class)` for that prefix before the number of each member.
    pub fn declare_alias(&mut self, name: &str, named: &Sexp) -> Result<()> {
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
    pub fn declare_class(&mut self, form: &Sexp, items: &[Sexp]) -> Result<()> {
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
