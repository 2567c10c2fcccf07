//! Tests a claim by evaluating it: on edge values, then on seeded inputs that are steered to satisfy its guards.

use std::collections::BTreeSet;

use quickcheck::{Arbitrary, Gen};

use super::claim::{Claim, Counterexample, Unknown, UnknownRole};
use super::prelude::*;
use crate::support::index_of;

const EDGE_CASES: usize = 400;
const RANDOM_CASES: usize = 300;
/// How many of those are also moved to where a comparison changes, and how many to each number that the rule names.
const VARIED_CASES: usize = 12;
const SWEPT_CASES: usize = 2;
/// With more lanes than this, one case costs as much as many, so there are fewer and none is varied.
const FEW_LANES: usize = 16;
/// The most literals that are combined in pairs.
const PAIRED_LITERALS: usize = 8;
/// How many inputs are drawn in all, and for one case, while looking for those that satisfy the guards.
const MOST_DRAWS: usize = 400_000;
const DRAWS_FOR_A_CASE: usize = 4000;
/// An exhaustive check shares this many bits among the unknowns.
const EXHAUSTIVE_BITS: u32 = 18;

pub enum Tested {
    /// On so many inputs.
    Holds(usize),
    Fails(Counterexample),
    /// No input was found that satisfies the guards.
    NeverApplies,
}

/// A value of a shape that rules care about: small, a run or a few bits, near a power of two, or a round float.
pub fn interesting(source: &mut Gen, ty: Ty) -> u64 {
    let [any, dice] =
        [(); 2].map(|()| (0..8).fold(0, |bits, _| bits << 8 | u64::from(*source.choose(&BYTES).unwrap_or(&0))));
    let [low, high] = [dice >> 8, dice >> 16].map(|position| 1u64 << (position % 256 % u64::from(ty.bits())));
    let value = match dice % 16 {
        0 => any % 5,
        1 | 2 => any % (u64::from(ty.bits()) + 2),
        3 => low,
        4 => low.wrapping_add(any % 3).wrapping_sub(1),
        5 => (low - 1) << 1 | 1,
        6 => high.max(low) - high.min(low),
        7 => high | low,
        8 => (any % 4096).wrapping_mul(low),
        9 | 10 => any & (low - 1),
        11 => any << 32 | any & 0xffff_ffff,
        12 if ty == Ty::F32 => (any as i16 as f32 / 4.0 * low as f32).to_bits().into(),
        12 if ty == Ty::F64 => (f64::from(any as i16) / 4.0 * low as f64).to_bits(),
        12 => u64::arbitrary(source),
        _ => any,
    };
    [value, value, !value, value.wrapping_neg()][(dice >> 24) as usize % 4] & ty.mask()
}

const BYTES: [u8; 256] = {
    let (mut bytes, mut index) = ([0; 256], 0);
    while index < 256 {
        bytes[index] = index as u8;
        index += 1;
    }
    bytes
};

fn edges(unknown: &Unknown) -> Vec<u64> {
    let ty = unknown.ty;
    let floats = [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, f64::from(f32::MIN_POSITIVE)];
    match (unknown.role, ty) {
        (UnknownRole::Knowledge, _) => vec![ty.mask()],
        (UnknownRole::Junk, _) | (_, Ty::I1 | Ty::FLAG) => vec![0, ty.mask()],
        (_, Ty::F32) => floats.map(|value| (value as f32).to_bits().into()).into(),
        (_, Ty::F64) => floats.map(f64::to_bits).into(),
        _ => vec![0, 1, ty.mask(), ty.sign_bit(), ty.sign_bit() - 1, 2, u64::from(ty.bits() - 1)],
    }
}

/// Tries up to `limit` combinations of `choices`, evenly spread.
fn combinations(claim: &Claim, choices: &[Vec<u64>], limit: usize) -> Tested {
    let total = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let (mut values, mut passed) = (vec![0; choices.len()], 0);
    for mut number in (0..total).step_by(total.div_ceil(limit) | 1) {
        for (value, choices) in values.iter_mut().zip(choices) {
            (*value, number) = (choices[number % choices.len()], number / choices.len());
        }
        if claim.applies(&values) {
            if claim.refute(&values).is_some() {
                return shrink(claim, values);
            }
            passed += 1;
        }
    }
    if passed == 0 { Tested::NeverApplies } else { Tested::Holds(passed) }
}

pub fn test(claim: &Claim, seed: u64) -> Tested {
    let share = if claim.unknowns.iter().filter(|unknown| unknown.is_lane).count() > FEW_LANES { 5 } else { 1 };
    let mut passed =
        match combinations(claim, &claim.unknowns.iter().map(edges).collect::<Vec<_>>(), EDGE_CASES / share) {
            Tested::Holds(count) => count,
            Tested::NeverApplies => 0,
            failure => return failure,
        };
    let mentioned = |assumption: &Expr| {
        let is_in = |&index: &usize| assumption.any(&mut |expr| expr.kind == Kind::Variable(index));
        (0..claim.unknowns.len()).filter(is_in).collect()
    };
    let mentioned: Vec<Vec<usize>> = claim.assumptions.iter().map(mentioned).collect();
    let (mut source, mut draws) = (Gen::from_size_and_seed(256, seed), 0);
    // A guard may want one number that no shape would hit.
    let named = Vec::from_iter(literals(&claim.assumptions).into_iter().flat_map(neighbours));
    let draw = |source: &mut Gen, unknown: &Unknown| match (
        unknown.role,
        source.choose(&BYTES).copied(),
        source.choose(&named),
    ) {
        (UnknownRole::Knowledge, Some(0..160), _) => unknown.ty.mask(),
        (UnknownRole::Input | UnknownRole::Constant, Some(0..32), Some(&bits)) => bits & unknown.ty.mask(),
        _ => interesting(source, unknown.ty),
    };
    let mut varied = if share == 1 { 0 } else { VARIED_CASES };
    for _ in 0..RANDOM_CASES / share {
        let mut values: Vec<u64> = claim.unknowns.iter().map(|unknown| draw(&mut source, unknown)).collect();
        // Draws again only for what a failing guard looks at.
        for _ in 0..DRAWS_FOR_A_CASE.min(MOST_DRAWS - draws) {
            draws += 1;
            let Some(failing) =
                claim.assumptions.iter().position(|assumption| assumption.evaluate(&mut &values[..]) != Some(1))
            else {
                if claim.refute(&values).is_some() {
                    return shrink(claim, values);
                }
                if varied < VARIED_CASES
                    && let Some(failing) = vary(claim, &values, varied < SWEPT_CASES)
                {
                    return shrink(claim, failing);
                }
                varied += 1;
                passed += 1;
                break;
            };
            let Some(&index) = source.choose(&mentioned[failing]) else { return Tested::NeverApplies };
            values[index] = draw(&mut source, &claim.unknowns[index]);
        }
    }
    if passed == 0 { Tested::NeverApplies } else { Tested::Holds(passed) }
}

fn literals<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<u64> {
    let mut found = Vec::new();
    for expr in exprs {
        expr.visit(&mut |expr| {
            if let Kind::Literal(bits) = expr.kind {
                index_of(&mut found, expr.ty.signed(bits) as u64);
            }
        });
    }
    found
}

fn neighbours(bits: u64) -> [u64; 5] {
    [bits, bits.wrapping_add(1), bits.wrapping_sub(1), bits.wrapping_neg(), !bits]
}

/// Changes one input of a case at a time to where the sides may part: to each number that they name, and by as much as
/// makes the operands of one of their comparisons meet. Returns the first case that fails.
fn vary(claim: &Claim, values: &[u64], sweeps: bool) -> Option<Vec<u64>> {
    let sides = || claim.obligations.iter().flat_map(|obligation| [&obligation.left, &obligation.right]);
    let mut numbers = if sweeps { literals(sides()) } else { Vec::new() };
    let paired = Vec::from_iter(numbers.iter().copied().filter(|&bits| bits != 0).take(PAIRED_LITERALS));
    for (one, other) in paired.iter().flat_map(|&one| paired.iter().map(move |&other| (one, other))) {
        numbers.extend([one.wrapping_mul(other), one / other, one | other]);
        numbers.extend((other < 64).then(|| [one << other, one >> other]).into_iter().flatten());
    }
    let mut gaps = Vec::new();
    for side in sides() {
        side.visit(&mut |expr| {
            let compares = |op: Op| {
                matches!(op.shape(), Shape::IntCompare | Shape::FloatCompare)
                    || matches!(op, Op::UMin | Op::UMax | Op::SMin | Op::SMax)
            };
            if let (true, [left, right]) = (expr.op().is_some_and(compares), &expr.args[..]) {
                let [left, right] = [left, right].map(|operand| operand.evaluate(&mut { values }).unwrap_or(0));
                index_of(&mut gaps, (left.wrapping_sub(right), left ^ right));
            }
        });
    }
    let mut trial = values.to_vec();
    for (index, unknown) in claim.unknowns.iter().enumerate().filter(|(_, unknown)| unknown.is_input()) {
        let old = values[index];
        let meeting = gaps.iter().flat_map(|&(gap, flips)| [old.wrapping_add(gap), old.wrapping_sub(gap), old ^ flips]);
        let tried: BTreeSet<u64> =
            numbers.iter().copied().chain(meeting).flat_map(neighbours).map(|bits| bits & unknown.ty.mask()).collect();
        for value in tried {
            trial[index] = value;
            if claim.applies(&trial) && claim.refute(&trial).is_some() {
                return Some(trial);
            }
        }
        trial[index] = old;
    }
    None
}

/// Tries every input whose values fit a few bits, sign-extended. Returns that width too.
pub fn exhaust(claim: &Claim) -> (u32, Tested) {
    let inputs = claim.unknowns.iter().filter(|unknown| unknown.is_input()).count() as u32;
    let width = (EXHAUSTIVE_BITS / inputs.max(1)).clamp(1, 16);
    let choices = |unknown: &Unknown| {
        let half = 1i64 << (width.min(unknown.ty.bits()) - 1);
        if unknown.is_input() {
            (-half..half).map(|value| value as u64 & unknown.ty.mask()).collect()
        } else {
            edges(unknown)
        }
    };
    (width, combinations(claim, &claim.unknowns.iter().map(choices).collect::<Vec<_>>(), usize::MAX))
}

/// Makes each value as simple as it can be while the claim still fails.
pub fn shrink(claim: &Claim, mut values: Vec<u64>) -> Tested {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, unknown) in claim.unknowns.iter().enumerate() {
            let (ty, mut trial) = (unknown.ty, values.clone());
            let simpler = ty.signed(values[index]).shrink().map(|value| value as u64 & ty.mask());
            let mut simpler = simpler.filter(|&value| value != values[index]);
            if simpler.any(|value| {
                trial[index] = value;
                claim.applies(&trial) && claim.refute(&trial).is_some()
            }) {
                (values, changed) = (trial, true);
            }
        }
    }
    claim.refute(&values).map_or(Tested::NeverApplies, Tested::Fails)
}
