//! Tests a claim by evaluating it: on edge values, then on seeded inputs that are steered to satisfy its guards.

use quickcheck::{Arbitrary, Gen};

use super::claim::{Claim, Counterexample, Unknown, UnknownRole};
use crate::ops::Ty;
use crate::rules::Kind;

const EDGE_CASES: usize = 400;
const RANDOM_CASES: usize = 300;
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
        (UnknownRole::Junk, _) | (_, Ty::I1 | Ty::Flag) => vec![0, ty.mask()],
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
    let mut passed = match combinations(claim, &claim.unknowns.iter().map(edges).collect::<Vec<_>>(), EDGE_CASES) {
        Tested::Holds(count) => count,
        Tested::NeverApplies => 0,
        failure => return failure,
    };
    let mentioned = |assumption: &crate::rules::Expr| {
        (0..claim.unknowns.len())
            .filter(|&index| assumption.any(&mut |expr| expr.kind == Kind::Variable(index)))
            .collect()
    };
    let mentioned: Vec<Vec<usize>> = claim.assumptions.iter().map(mentioned).collect();
    let (mut source, mut draws) = (Gen::from_size_and_seed(256, seed), 0);
    // A guard may want one number that no shape would hit.
    let mut named = Vec::new();
    for assumption in &claim.assumptions {
        assumption.visit(&mut |expr| {
            if let Kind::Literal(bits) = expr.kind {
                named.extend([bits, bits.wrapping_add(1), bits.wrapping_sub(1), bits.wrapping_neg(), !bits]);
            }
        });
    }
    let draw = |source: &mut Gen, unknown: &Unknown| match (
        unknown.role,
        source.choose(&BYTES).copied(),
        source.choose(&named),
    ) {
        (UnknownRole::Knowledge, Some(0..160), _) => unknown.ty.mask(),
        (UnknownRole::Input | UnknownRole::Constant, Some(0..32), Some(&bits)) => bits & unknown.ty.mask(),
        _ => interesting(source, unknown.ty),
    };
    for _ in 0..RANDOM_CASES {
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
                passed += 1;
                break;
            };
            let Some(&index) = source.choose(&mentioned[failing]) else { return Tested::NeverApplies };
            values[index] = draw(&mut source, &claim.unknowns[index]);
        }
    }
    if passed == 0 { Tested::NeverApplies } else { Tested::Holds(passed) }
}

/// Tries every input whose values fit a few bits, sign-extended. Returns that width too.
pub fn exhaust(claim: &Claim) -> (u32, Tested) {
    let is_input = |unknown: &Unknown| matches!(unknown.role, UnknownRole::Input | UnknownRole::Constant);
    let inputs = claim.unknowns.iter().filter(|unknown| is_input(unknown)).count() as u32;
    let width = (EXHAUSTIVE_BITS / inputs.max(1)).clamp(1, 16);
    let choices = |unknown: &Unknown| {
        let half = 1i64 << (width.min(unknown.ty.bits()) - 1);
        if is_input(unknown) {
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
            let mut simpler = ty
                .signed(values[index])
                .shrink()
                .map(|value| value as u64 & ty.mask())
                .filter(|&value| value != values[index]);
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
