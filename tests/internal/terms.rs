//! A term in normal form has the value that plain arithmetic gives.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::setting;
use crate::ops::{Op, Ty, evaluate};
use crate::support::Map;
use crate::symbolic::{Kind, Term, Terms, operations};

const TYPES: [Ty; 5] = [Ty::I1, Ty::I8, Ty::I16, Ty::I32, Ty::I64];
const OPERATIONS: &str = "add add sub mul and and or or xor shl shl lshr lshr ashr udiv urem sdiv srem rotl smin umax eq ne slt ult sle ule \
                          select select trunc trunc zext zext sext sext bswap abs uadd-sat ssub-sat fshl popcount";
const ASSIGNMENTS: usize = 6;

/// A term with its type, and what it is under each assignment.
type Known = (Term, Ty, [u64; ASSIGNMENTS]);

fn number(ty: Ty, random: &mut SmallRng) -> u64 {
    let (shift, width) = (random.random_range(0..ty.bits()), random.random_range(1..=64));
    let choices =
        [0, 1, u64::MAX, shift.into(), shift.into(), 1 << shift, u64::MAX >> (64 - width) << shift, random.random()];
    choices.choose(random).unwrap() & ty.mask()
}

fn operand(pool: &[Known], ty: Ty, random: &mut SmallRng) -> Known {
    let (fitting, value) = (Vec::from_iter(pool.iter().rev().filter(|own| own.1 == ty).take(4)), number(ty, random));
    fitting
        .choose(random)
        .filter(|_| random.random_bool(0.7))
        .map_or((Term::constant(ty.bits(), value.into()), ty, [value; ASSIGNMENTS]), |own| **own)
}

fn grow(terms: &Terms, pool: &[Known], random: &mut SmallRng) -> Option<Known> {
    let op = Op::named(Vec::from_iter(OPERATIONS.split_whitespace()).choose(random)?).unwrap();
    let [from, other] = [(); 2].map(|()| *TYPES.choose(random).unwrap());
    let to = match op {
        Op::Trunc => Some(other).filter(|own| own.bits() < from.bits())?,
        Op::Zext | Op::Sext => Some(other).filter(|own| own.bits() > from.bits())?,
        Op::Eq | Op::Ne | Op::Slt | Op::Ult | Op::Sle | Op::Ule => Ty::I1,
        Op::Bswap if from.bits() < 16 => return None,
        _ => from,
    };
    let args = Vec::from_iter(
        (0..op.arity()).map(|index| operand(pool, if op == Op::Select && index == 0 { Ty::I1 } else { from }, random)),
    );
    let mut values = [0; ASSIGNMENTS];
    for (index, value) in values.iter_mut().enumerate() {
        let numbers = Vec::from_iter(args.iter().map(|arg| arg.2[index]));
        // Partial operations are only asked where they are defined.
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        let is_division = matches!(op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem);
        if is_shift && numbers[1] >= from.bits().into() || is_division && (numbers[1] == 0 || numbers[1] == from.mask())
        {
            return None;
        }
        *value = evaluate(op, to, from, &numbers)?;
    }
    Some((operations::apply(terms, op, to.bits(), &Vec::from_iter(args.iter().map(|arg| arg.0))), to, values))
}

#[test]
fn normal_forms_keep_their_values() {
    let mut checked = 0;
    for seed in 0..setting("TERM_SEEDS", 1500) {
        let (terms, random) = (Terms::default(), &mut SmallRng::seed_from_u64(seed));
        let variable = |(&ty, key): (&Ty, u64)| {
            (terms.variable(key, ty.bits()), ty, [(); ASSIGNMENTS].map(|()| number(ty, random)))
        };
        let mut pool: Vec<Known> = TYPES.iter().chain(&TYPES).zip(0..).map(variable).collect();
        (0..80).for_each(|_| pool.extend(grow(&terms, &pool.clone(), random)));
        for assignment in 0..ASSIGNMENTS {
            let mut values = Map::default();
            for id in terms.cone(pool.iter().map(|own| own.0), |_, _| false) {
                let node = terms.node(id);
                let value = if let Kind::Variable(key) = node.kind {
                    Some(pool[key as usize].2[assignment].into())
                } else {
                    terms.combine(&node, |id| values.get(&id).copied())
                };
                values.insert(id, value.unwrap());
            }
            for (index, &(term, _, expected)) in pool.iter().enumerate() {
                let found = term.like(term.node.map_or(0, |id| values[&id])).plus(term.offset).offset;
                assert_eq!(found, expected[assignment].into(), "seed {seed}, term {index}");
                checked += 1;
            }
        }
    }
    assert!(checked > 100_000);
}
