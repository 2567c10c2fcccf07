//! The meaning on an instruction's record, as terms.

use smallvec::{SmallVec, smallvec};

use super::operations;
use super::term::{Term, Terms};
use crate::ops::{Op, Shape, Ty};
use crate::rules::{Expr, Kind};

/// A term for each lane. A scalar has one, and an effect none.
pub type Lanes = SmallVec<[Term; 1]>;

/// What a meaning asks of the machine that it runs on.
pub trait Environment {
    type Stop;

    fn operand(&mut self, index: usize, ty: Ty) -> Result<Lanes, Self::Stop>;

    /// An operation that has a site. `ty` is that of its result, or of what it stores.
    fn effect(&mut self, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, Self::Stop>;

    /// `value` where the condition holds, and otherwise whatever the processor likes.
    fn provided(&mut self, condition: Term, value: Term) -> Term;
}

pub fn evaluate<E: Environment>(terms: &Terms, expr: &Expr, environment: &mut E) -> Result<Lanes, E::Stop> {
    let (ty, bits) = (expr.ty, expr.ty.bits());
    let op = match expr.kind {
        Kind::Literal(value) => return Ok(smallvec![Term::constant(bits, value.into()); ty.lanes()]),
        Kind::Variable(index) => return environment.operand(index, ty),
        Kind::FrameBase => return environment.effect(Op::StackPointer, ty, &[]),
        Kind::Provided => {
            let condition = evaluate(terms, &expr.args[0], environment)?;
            let lanes = evaluate(terms, &expr.args[1], environment)?.into_iter().zip(condition.iter().cycle());
            return Ok(lanes.map(|(lane, &holds)| environment.provided(holds, lane)).collect());
        }
        Kind::Op(op) => op,
        _ => unreachable!("only rules have such nodes"),
    };
    let mut args: SmallVec<[Lanes; 3]> = SmallVec::new();
    for arg in &expr.args {
        args.push(evaluate(terms, arg, environment)?);
    }
    Ok(match op.shape() {
        _ if op == Op::FromPool => environment.effect(Op::Load, ty, &args)?,
        _ if op.has_site() => environment.effect(op, expr.args.get(1).map_or(ty, |value| value.ty), &args)?,
        Shape::Across(_) => across(terms, op, ty, &args),
        Shape::Leaf => smallvec![terms.trunc(args[0][0], bits); ty.lanes()],
        _ => {
            // A comparison of vectors has their lanes, though its type does not say so.
            let count = if ty == Ty::I1 { args[0].len() } else { ty.lanes() };
            let lane = |index: usize| {
                let own: SmallVec<[Term; 3]> = args.iter().map(|arg| arg[index % arg.len()]).collect();
                operations::apply(terms, op, bits, &own)
            };
            (0..count).map(lane).collect()
        }
    })
}

/// The same bits as lanes of another width.
pub fn regroup(terms: &Terms, lanes: &[Term], bits: u32) -> Lanes {
    match lanes[0].bits {
        own if own == bits => lanes.into(),
        own if own < bits => lanes.chunks((bits / own) as usize).map(|group| terms.concat(group)).collect(),
        own => {
            let split = |&lane: &Term| (0..own / bits).map(move |index| terms.extract(lane, index * bits, bits));
            lanes.iter().flat_map(split).collect()
        }
    }
}

fn across(terms: &Terms, op: Op, ty: Ty, args: &[Lanes]) -> Lanes {
    // The number of a lane is an immediate.
    let (first, number) = (&args[0], args[args.len() - 1][0].offset as usize);
    let both = || Vec::from_iter(first.iter().chain(&args[1]).copied());
    match op {
        Op::Regroup => regroup(terms, first, ty.bits()),
        Op::Lane => smallvec![first[number % first.len()]],
        Op::WithLane => (0..first.len())
            .map(|index| if index == number % first.len() { args[1][0] } else { first[index] })
            .collect(),
        Op::Shuffle => {
            let (both, byte) = (both(), |index: usize| number >> (8 * index) & 0xff);
            (0..first.len()).map(|index| both[(byte(index % 4) + index / 4 * byte(4)) % both.len()]).collect()
        }
        Op::Permute => {
            let both = both();
            let pick = |&wanted: &Term| {
                let wanted = terms.trunc(wanted, both.len().ilog2());
                let step = |rest, (&lane, index)| terms.select(terms.eq(wanted, wanted.like(index)), lane, rest);
                both.iter().zip(0..).fold(both[0], step)
            };
            args[2].iter().map(pick).collect()
        }
        Op::Signs => {
            let signs = Vec::from_iter(first.iter().map(|&lane| terms.extract(lane, lane.bits - 1, 1)));
            regroup(terms, &[terms.zext(terms.concat(&signs), 8 * ty.bytes())], ty.bits())
        }
        Op::HalfOf => first[number % 2 * ty.lanes()..][..ty.lanes()].into(),
        _ => both().into(),
    }
}
