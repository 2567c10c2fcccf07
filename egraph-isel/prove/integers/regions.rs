//! Divides the values of a claim's unknowns into regions, in each of which signs and shift counts are known.

use num_bigint::BigInt;

use super::atoms::Number;
use super::polynomial::{Range, power};
use super::words::Words;
use crate::prove::claim::{Claim, UnknownRole};
use crate::prove::prelude::*;

const MOST_REGIONS: usize = 20_000;
/// So many of the low bits of an odd factor are tried one by one, as a first guess at its inverse needs.
const GUESSED_BITS: u32 = 5;

/// The numbers `offset + 2^shift * n`, for each `n` of a range.
#[derive(Clone)]
pub struct Part {
    offset: BigInt,
    shift: u32,
    steps: Range,
}

impl Part {
    fn between(least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        Self { offset: BigInt::ZERO, shift: 0, steps: Range::new(least, most) }
    }
}

/// Each holds a part for every unknown. Together they cover these cases of the constants. `None` if they are too many.
pub fn regions(claim: &Claim, cases: &[Vec<(usize, u64)>]) -> Option<Vec<Vec<Part>>> {
    let mut all = Vec::new();
    let usual = Vec::from_iter((0..claim.unknowns.len()).map(|index| parts(claim, index)));
    for case in cases {
        let mut own = vec![Vec::new()];
        for (index, usual) in usual.iter().enumerate() {
            let value =
                case.iter().find(|fixed| fixed.0 == index).map(|fixed| claim.unknowns[index].ty.signed(fixed.1));
            let parts = value.map_or_else(|| usual.clone(), |value| vec![Part::between(value, value)]);
            if all.len() + own.len() * parts.len() > MOST_REGIONS {
                return None;
            }
            own = own
                .iter()
                .flat_map(|region| parts.iter().map(|part| [&region[..], std::slice::from_ref(part)].concat()))
                .collect();
        }
        all.extend(own);
    }
    Some(all)
}

fn parts(claim: &Claim, index: usize) -> Vec<Part> {
    let (bits, role) = (claim.unknowns[index].ty.bits(), claim.unknowns[index].role);
    let half = power(bits - 1);
    let mut parts = vec![Part::between(-&half, -1), Part::between(0, 0)];
    match role {
        UnknownRole::Junk | UnknownRole::Knowledge => return vec![Part::between(0, power(bits) - 1)],
        UnknownRole::Input => parts[1] = Part::between(0, half - 1),
        UnknownRole::Constant if claim.has(|op| op == Op::Clz) => {
            let magnitudes =
                |high| [Part::between(power(high), power(high)), Part::between(power(high) + 1, power(high + 1) - 1)];
            parts.extend((0..bits - 1).flat_map(magnitudes));
        }
        UnknownRole::Constant if claim.has(|op| op == Op::Ctz) => {
            for (low, odd) in (0..bits - 1).flat_map(|low| (1..1 << GUESSED_BITS).step_by(2).map(move |odd| (low, odd)))
            {
                let (offset, shift) = (power(low) * odd, low + GUESSED_BITS);
                parts.push(Part { steps: Range::new(0, (&half - 1 - &offset) >> shift), offset, shift });
            }
        }
        UnknownRole::Constant => parts.push(Part::between(1, half - 1)),
    }
    parts.retain(|part| part.steps.least <= part.steps.most);
    parts
}

impl Words {
    pub fn in_region(claim: &Claim, region: &[Part]) -> Self {
        let (mut words, limb) = (Self::default(), power(32));
        for (unknown, part) in claim.unknowns.iter().zip(region) {
            // A product of wide values is taken apart into those of their halves.
            let steps = if unknown.role == UnknownRole::Input && unknown.ty.bits() == 64 {
                let high = &words.atoms.free(part.steps.floor(&limb)) * &Number::new(limb.clone());
                &high + &words.atoms.free(Range::unsigned(32))
            } else {
                words.atoms.free(part.steps.clone())
            };
            words.unknowns.push(&(&steps * &Number::new(power(part.shift))) + &Number::new(part.offset.clone()));
        }
        claim.assumptions.iter().for_each(|assumption| words.solve_for_multiple(assumption));
        words
    }

    /// A value that is assumed to leave no remainder becomes a multiple of its divisor.
    fn solve_for_multiple(&mut self, assumption: &Expr) {
        let (Some(Op::Eq), [remainder, Expr { kind: Kind::Literal(0), .. }]) = (assumption.op(), &assumption.args[..])
        else {
            return;
        };
        let (Some(op @ (Op::URem | Op::SRem)), &[Expr { kind: Kind::Variable(index), ty, .. }, ref divisor]) =
            (remainder.op(), &remainder.args[..])
        else {
            return;
        };
        let read = |words: &mut Self, word: Number| {
            if op == Op::SRem { words.signed(&word, ty.bits()) } else { words.unsigned(&word, ty.bits()) }
        };
        let (dividend, divisor) = (self.unknowns[index].clone(), self.word(divisor));
        let (dividend, divisor) = (read(self, dividend), read(self, divisor));
        let (size, divisor) = (self.magnitude(&dividend), self.magnitude(&divisor));
        let multiple = self.atoms.multiple(&divisor, size.range);
        self.unknowns[index] = self.atoms.if_negative(&dividend, &(&Number::new(0) - &multiple), &multiple);
    }
}

/// Whether the translation of a side is wrong for these values of the unknowns, or no region holds them.
#[cfg(test)]
pub fn misreads(claim: &Claim, values: &[u64]) -> bool {
    use super::atoms::Definition;
    use super::polynomial::Polynomial;
    let (mut region, mut free) = (Vec::new(), Vec::new());
    for (index, (unknown, &bits)) in claim.unknowns.iter().zip(values).enumerate() {
        let value = if unknown.is_input() { BigInt::from(unknown.ty.signed(bits)) } else { bits.into() };
        let step = |part: &Part| (&value - &part.offset) >> part.shift;
        let holds = |part: &Part| {
            (step(part) << part.shift) + &part.offset == value
                && (&part.steps.least..=&part.steps.most).contains(&&step(part))
        };
        let Some(part) = parts(claim, index).into_iter().find(holds) else { return true };
        match unknown.role == UnknownRole::Input && unknown.ty.bits() == 64 {
            true => free.extend([&value >> 32, &value & BigInt::from(u32::MAX)]),
            false => free.extend((part.steps.least != part.steps.most).then(|| step(&part))),
        }
        region.push(part);
    }
    let mut words = Words::in_region(&Claim { unknowns: claim.unknowns.clone(), ..Claim::default() }, &region);
    let sides = claim.obligations.iter().flat_map(|own| [&own.left, &own.right]).chain(&claim.assumptions);
    let sides = Vec::from_iter(sides.map(|side| (side, words.word(side))));
    let mut atoms = free;
    let at = |value: &Polynomial, atoms: &[BigInt]| value.range(|atom| Range::exactly(atoms[atom].clone())).least;
    for (definition, range) in &words.atoms.all[atoms.len()..] {
        let at = |value| at(value, &atoms);
        let value = match definition {
            Definition::Free(_) => unreachable!("only unknowns are free"),
            Definition::Floor(value, divisor) => num_integer::Integer::div_floor(&at(value), divisor),
            Definition::Quotient(dividend, divisor) => {
                at(dividend).checked_div(&at(divisor)).unwrap_or(range.least.clone())
            }
            Definition::Choice([test, then, otherwise]) => at(if at(test) < BigInt::ZERO { then } else { otherwise }),
            Definition::Opaque(_, types, _) if types.iter().any(|ty| ty.is_pair()) => return false,
            Definition::Opaque(op, [ty, from], args) => {
                let args = Vec::from_iter(args.iter().map(|arg| u64::try_from(at(arg)).unwrap()));
                crate::ops::evaluate(*op, *ty, *from, &args).unwrap().into()
            }
        };
        if value < range.least || value > range.most {
            return true;
        }
        atoms.push(value);
    }
    sides.iter().any(|(side, word)| {
        let value = at(&word.value, &atoms);
        value < word.range.least
            || value > word.range.most
            || value & BigInt::from(side.ty.mask()) != side.evaluate(&mut { values }).unwrap().into()
    })
}
