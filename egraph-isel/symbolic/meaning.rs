//! The meaning on an instruction's record, as terms.

use smallvec::{SmallVec, smallvec};

use super::operations;
use super::term::{self, Term, Terms};
use crate::ops::{Op, Shape, Ty};
use crate::rules::{Expr, InstId, Kind};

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

    fn instruction(&mut self, _id: InstId, _ty: Ty, _inputs: &[Lanes]) -> Result<Lanes, Self::Stop> {
        unreachable!("a meaning holds no instructions")
    }
}

struct Evaluator<'a, E> {
    terms: &'a Terms,
    environment: &'a mut E,
    /// Of each `each-lane` and `fold` around the node at hand.
    indices: Vec<u128>,
    /// The vectors whose lanes those read, which do not depend on an index.
    vectors: Vec<(&'a Expr, Lanes)>,
}

pub fn evaluate<E: Environment>(terms: &Terms, expr: &Expr, environment: &mut E) -> Result<Lanes, E::Stop> {
    Evaluator { terms, environment, indices: Vec::new(), vectors: Vec::new() }.lanes(expr)
}

impl<'a, E: Environment> Evaluator<'a, E> {
    fn lanes(&mut self, expr: &'a Expr) -> Result<Lanes, E::Stop> {
        let (terms, ty, bits) = (self.terms, expr.ty, expr.ty.bits());
        match (expr.kind, &expr.args[..]) {
            (Kind::Literal(value), _) => return Ok(smallvec![Term::constant(bits, value.into()); ty.lanes()]),
            (Kind::Variable(index), _) => return self.environment.operand(index, ty),
            (Kind::Index(depth), _) => return Ok(smallvec![Term::constant(64, self.indices[depth])]),
            (Kind::EachLane, [body]) => return self.at_each_index(ty.lanes() as u64, body),
            (Kind::Fold(op), [Expr { kind: Kind::Literal(count), .. }, body]) => {
                let steps = self.at_each_index(*count, body)?.into_iter();
                return Ok(steps
                    .reduce(|total, step| operations::apply(terms, op, bits, &[total, step]))
                    .into_iter()
                    .collect());
            }
            (Kind::Op(Op::Lane), [vector, number]) if !vector.any(&mut |own| matches!(own.kind, Kind::Index(_))) => {
                let (number, place) = (self.lanes(number)?[0], self.remember(vector)?);
                return Ok(smallvec![pick(terms, &self.vectors[place].1, number)]);
            }
            _ => {}
        }
        let args: SmallVec<[Lanes; 3]> = expr.args.iter().map(|arg| self.lanes(arg)).collect::<Result<_, _>>()?;
        let environment = &mut *self.environment;
        Ok(match expr.kind {
            Kind::FrameBase => environment.effect(Op::StackPointer, ty, &[])?,
            Kind::Provided => {
                let lanes = args[1].iter().zip(args[0].iter().cycle());
                lanes.map(|(&lane, &holds)| environment.provided(holds, lane)).collect()
            }
            Kind::Inst(id) => environment.instruction(id, ty, &args)?,
            Kind::Unmodelled(name) => {
                let inputs = args.iter().flatten().copied().chain([Term::constant(64, name.into())]);
                let whole = terms.apply(term::Kind::Function("unmodelled"), 64, &Vec::from_iter(inputs));
                let lane = |index: usize| [whole, Term::constant(8, index as u128)];
                (0..ty.lanes()).map(|index| terms.apply(term::Kind::Function("lane"), bits, &lane(index))).collect()
            }
            Kind::Op(Op::FromPool) => environment.effect(Op::Load, ty, &args)?,
            Kind::Op(op) if op.has_site() => {
                environment.effect(op, expr.args.get(1).map_or(ty, |value| value.ty), &args)?
            }
            Kind::Op(op) => operation(terms, op, ty, &args),
            _ => unreachable!("only rules have such nodes"),
        })
    }

    fn at_each_index(&mut self, count: u64, body: &'a Expr) -> Result<Lanes, E::Stop> {
        let mut lanes = Lanes::new();
        for index in 0..count {
            self.indices.push(index.into());
            lanes.push(self.lanes(body)?[0]);
            self.indices.pop();
        }
        Ok(lanes)
    }

    fn remember(&mut self, vector: &'a Expr) -> Result<usize, E::Stop> {
        if let Some(place) = self.vectors.iter().position(|known| known.0 == vector) {
            return Ok(place);
        }
        let lanes = self.lanes(vector)?;
        self.vectors.push((vector, lanes));
        Ok(self.vectors.len() - 1)
    }
}

fn operation(terms: &Terms, op: Op, ty: Ty, args: &[Lanes]) -> Lanes {
    match op.shape() {
        Shape::Across(_) => across(terms, op, ty, args),
        Shape::Leaf => smallvec![terms.trunc(args[0][0], ty.bits()); ty.lanes()],
        _ => {
            // A comparison of vectors has their lanes, though its type does not say so.
            let count = if ty == Ty::I1 { args[0].len() } else { ty.lanes() };
            let lane = |index: usize| {
                let own: SmallVec<[Term; 3]> = args.iter().map(|arg| arg[index % arg.len()]).collect();
                operations::apply(terms, op, ty.bits(), &own)
            };
            (0..count).map(lane).collect()
        }
    }
}

/// The lane of a number, which wraps around.
fn pick(terms: &Terms, lanes: &[Term], number: Term) -> Term {
    if let Some(known) = number.value() {
        return lanes[known as usize % lanes.len()];
    }
    let number = terms.trunc(number, lanes.len().ilog2());
    let step = |rest, (&lane, index)| terms.select(terms.eq(number, number.like(index)), lane, rest);
    lanes.iter().zip(0..).fold(lanes[0], step)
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
        Op::Lane => smallvec![pick(terms, first, args[1][0])],
        Op::WithLane => (0..first.len())
            .map(|index| if index == number % first.len() { args[1][0] } else { first[index] })
            .collect(),
        Op::Shuffle => {
            let (both, byte) = (both(), |index: usize| number >> (8 * index) & 0xff);
            (0..first.len()).map(|index| both[(byte(index % 4) + index / 4 * byte(4)) % both.len()]).collect()
        }
        Op::Permute => {
            let both = both();
            args[2].iter().map(|&wanted| pick(terms, &both, wanted)).collect()
        }
        Op::Signs => {
            let signs = Vec::from_iter(first.iter().map(|&lane| terms.extract(lane, lane.bits - 1, 1)));
            let zeros = std::iter::repeat(Term::constant(1, 0));
            regroup(terms, &Vec::from_iter(signs.into_iter().chain(zeros).take(8 * ty.bytes() as usize)), ty.bits())
        }
        Op::HalfOf => first[number % 2 * ty.lanes()..][..ty.lanes()].into(),
        Op::LowHalf => first[..ty.lanes()].into(),
        Op::HighHalf => first[ty.lanes()..].into(),
        _ => both().into(),
    }
}
