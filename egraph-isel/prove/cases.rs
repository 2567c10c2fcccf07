//! Splits a claim by the values of its constants. A solver that is lost in `x * c` for any power of two `c` is quick
//! with each of the sixty-four.

use super::build::{all, as_bits, binary, number};
use super::claim::{Claim, Obligation, UnknownRole};
use super::prelude::*;

const MOST_CASES: usize = 4200;

/// The values that a constant's own guards seem to leave it.
pub struct Domain {
    pub unknown: usize,
    pub values: Vec<u64>,
    /// Holds if there are no others.
    pub completeness: Claim,
}

/// The domains that are small enough to try, the smallest first.
pub fn domains(claim: &Claim) -> Vec<Domain> {
    let constants = (0..claim.unknowns.len()).filter(|&index| claim.unknowns[index].role == UnknownRole::Constant);
    let mut domains: Vec<Domain> =
        constants.map(|index| domain(claim, index)).filter(|domain| domain.values.len() <= MOST_CASES).collect();
    domains.sort_by_key(|domain| domain.values.len());
    domains
}

fn domain(claim: &Claim, unknown: usize) -> Domain {
    let ty = claim.unknowns[unknown].ty;
    let is_own = |assumption: &&Expr| {
        !assumption.any(&mut |expr| matches!(expr.kind, Kind::Variable(other) if other != unknown))
    };
    let assumptions = claim.assumptions.iter().filter(is_own).cloned().collect();
    let mut completeness = Claim { unknowns: claim.unknowns.clone(), assumptions, ..Claim::default() };
    let pairs = (0..ty.bits()).flat_map(|high| (0..=high).map(move |low| (1u64 << high, 1u64 << low)));
    let shapes = pairs.flat_map(|(high, low)| [high | low, (high - low) | high]).chain(0..256);
    let mut values: Vec<u64> =
        shapes.flat_map(|bits| [bits, !bits, bits.wrapping_neg()]).map(|bits| bits & ty.mask()).collect();
    values.sort_unstable();
    values.dedup();
    values.retain(|&value| completeness.applies(&vec![value; claim.unknowns.len()]));
    let variable = Expr::leaf(Kind::Variable(unknown), ty);
    let differs = |&value| binary(Op::Ne, &variable, &number(ty, value));
    completeness.assumptions.extend(values.iter().take(MOST_CASES + 1).map(differs));
    Domain { unknown, values, completeness }
}

/// The combinations of as many domains as stay within the limit. Each is a list of unknowns with their values.
pub fn cases(domains: &[Domain]) -> Vec<Vec<(usize, u64)>> {
    domains.iter().fold(vec![Vec::new()], |cases, domain| {
        if cases.len() * domain.values.len() > MOST_CASES {
            return cases;
        }
        let with = |case: &[(usize, u64)], value| [case, &[(domain.unknown, value)]].concat();
        cases.iter().flat_map(|case| domain.values.iter().map(|&value| with(case, value))).collect()
    })
}

/// The claim at some values of its constants, as one that assumes nothing.
pub fn specialise(claim: &Claim, cases: &[Vec<(usize, u64)>]) -> Claim {
    let (mut obligations, never) = (Vec::new(), number(Ty::I1, 0));
    for case in cases {
        let assumptions: Vec<Expr> = claim.assumptions.iter().map(|assumption| substitute(assumption, case)).collect();
        for Obligation { what, left, right } in if assumptions.contains(&never) { &[] } else { &claim.obligations[..] }
        {
            let [left, right] = [left, right].map(|side| as_bits(&substitute(side, case)));
            let broken = all(assumptions.iter().cloned().chain([binary(Op::Ne, &left, &right)]));
            obligations.extend((left != right).then(|| Obligation { what, left: broken, right: never.clone() }));
        }
    }
    Claim { unknowns: claim.unknowns.clone(), obligations, ..Claim::default() }
}

fn substitute(expr: &Expr, case: &[(usize, u64)]) -> Expr {
    match case.iter().find(|fixed| expr.kind == Kind::Variable(fixed.0)) {
        Some(&(_, value)) => number(expr.ty, value),
        None => Expr { args: expr.args.iter().map(|arg| substitute(arg, case)).collect(), ..*expr }.folded(),
    }
}
