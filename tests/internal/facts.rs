//! The transfer functions of the facts, and the table of operations that they and the prover lean on.

use quickcheck::Gen;

use crate::ops::{Facts, Op, Shape, Ty, evaluate, is_specified};
use crate::prove::interesting;
use crate::support::Set;

fn holds(facts: Facts, value: u64) -> bool {
    let ty = facts.ty;
    value & facts.zeros == 0
        && value & facts.ones == facts.ones
        && matches!(ty.signed(value) >> (ty.bits() - u32::from(facts.sign_bits)), 0 | -1)
}

/// Everything that can be known about a value of a narrow type, with the values that each description allows.
fn all_facts(ty: Ty) -> Vec<(Facts, Vec<u64>)> {
    let mut all: Vec<(Facts, Vec<u64>)> = Vec::new();
    let mut seen = Set::default();
    for (zeros, ones) in (0..=ty.mask())
        .flat_map(|zeros| (0..=ty.mask()).map(move |ones| (zeros, ones)))
        .filter(|(zeros, ones)| zeros & ones == 0)
    {
        for sign_bits in 1..=ty.bits() {
            let stated = Facts { zeros, ones, sign_bits: sign_bits as u8, ty };
            let values: Vec<u64> = (0..=ty.mask()).filter(|&value| holds(stated, value)).collect();
            let facts = Facts::new(ty, zeros, ones, sign_bits);
            assert!(values.iter().all(|&value| holds(facts, value)), "{stated:?} became {facts:?}");
            all.extend(
                (!values.is_empty() && seen.insert((facts.zeros, facts.ones, facts.sign_bits)))
                    .then_some((facts, values)),
            );
        }
    }
    all
}

/// A fact must hold for the result, and there may be none where the result is unspecified.
fn check(op: Op, result: Facts, from: Ty, args: &[u64]) {
    let sound = if is_specified(op, result.ty, from, args) {
        holds(result, evaluate(op, result.ty, from, args).unwrap())
    } else {
        result == Facts::unknown(result.ty)
    };
    assert!(sound, "{} of {args:x?} at {from:?} is not {result:x?}", op.name());
}

fn integer_ops(arity: usize) -> impl Iterator<Item = Op> {
    Op::ALL
        .iter()
        .copied()
        .filter(move |op| op.shape() == Shape::Int(arity) || arity == 2 && op.shape() == Shape::IntCompare)
}

fn result_type(op: Op, ty: Ty) -> Ty {
    if op.shape() == Shape::IntCompare { Ty::I1 } else { ty }
}

#[test]
fn binary_operations_exhaustively_at_four_bits() {
    let all = all_facts(Ty::I4);
    for ((left, lefts), (right, rights)) in all.iter().flat_map(|left| all.iter().map(move |right| (left, right))) {
        for op in integer_ops(2) {
            let result = Facts::of(op, result_type(op, Ty::I4), &[*left, *right]);
            lefts.iter().for_each(|&a| rights.iter().for_each(|&b| check(op, result, Ty::I4, &[a, b])));
        }
        for (condition, chosen) in all_facts(Ty::I1) {
            let result = Facts::of(Op::Select, Ty::I4, &[condition, *left, *right]);
            assert!(
                chosen
                    .iter()
                    .all(|&first| if first == 1 { lefts } else { rights }.iter().all(|&value| holds(result, value)))
            );
        }
        assert!(lefts.iter().filter(|value| rights.contains(value)).all(|&value| holds(left.both(*right), value)));
    }
}

#[test]
fn unary_operations_exhaustively_at_eight_bits() {
    let conversions = [
        (Op::Trunc, Ty::I1),
        (Op::Trunc, Ty::I4),
        (Op::Zext, Ty::I64),
        (Op::Sext, Ty::I16),
        (Op::Sext, Ty::I64),
        (Op::ZextNonneg, Ty::I32),
    ];
    for (facts, values) in all_facts(Ty::I8) {
        for (op, ty) in integer_ops(1).map(|op| (op, Ty::I8)).chain(conversions) {
            let result = Facts::of(op, ty, &[facts]);
            values.iter().for_each(|&value| check(op, result, Ty::I8, &[value]));
        }
    }
}

#[test]
fn every_operation_at_random_at_the_real_widths() {
    let mut source = Gen::from_size_and_seed(256, 0);
    for ty in [Ty::I8, Ty::I16, Ty::I32, Ty::I64].into_iter().cycle().take(20_000) {
        let values = [(); 3].map(|()| interesting(&mut source, ty));
        let facts = values.map(|value| {
            let (known, signed) = (interesting(&mut source, ty), ty.signed(value));
            let sign_bits = (signed ^ signed >> 63).leading_zeros() + ty.bits() - 64;
            Facts::new(ty, !value & known, value & known, sign_bits.min(interesting(&mut source, Ty::I8) as u32))
        });
        for op in (1..=3).flat_map(integer_ops) {
            check(op, Facts::of(op, result_type(op, ty), &facts[..op.arity()]), ty, &values);
        }
    }
}

#[test]
fn operations_that_are_said_to_commute_do() {
    let mut source = Gen::from_size_and_seed(256, 0);
    for op in Op::ALL.iter().copied().filter(|op| op.commutes()) {
        let ty = if op.result_type(Ty::I32, Ty::I32).is_some() { Ty::I32 } else { Ty::F32 };
        for [a, b, c] in (0..5000).map(|_| [(); 3].map(|()| interesting(&mut source, ty))) {
            let result = |args: [u64; 3]| evaluate(op, op.result_type(ty, ty).unwrap(), ty, &args);
            assert_eq!(result([a, b, c]), result([b, a, c]), "{} of {a:#x} and {b:#x}", op.name());
        }
    }
}
