//! The intrinsics that only compute.

use super::instructions::{by_lane, float_operation};
use super::semantics::{Semantics, Stop};
use super::value::{Scalar, Value};
use super::{floats, integers};
use crate::ir::{Flags, Inst, Intrinsic, Reduction, Signedness, TypeId};
use crate::ops::{Op, Ty};
use crate::rules::Instruction;
use crate::symbolic::floats::is_in_class;
use crate::symbolic::{Environment, FALSE, Lanes, Term, evaluate, operations};

pub fn pure_intrinsic(
    s: &Semantics,
    intrinsic: Intrinsic,
    inst: &Inst,
    operands: &[(TypeId, Value)],
) -> Result<Value, Stop> {
    let (terms, flags, bits) = (s.terms, s.flags(inst), s.lane_bits(inst.ty)?);
    match intrinsic {
        Intrinsic::Identity => Ok(operands[0].1.clone()),
        Intrinsic::WithOverflow(op, sign) => {
            let op = integers::operation(op);
            let with = |result: &dyn Fn(Term, Term) -> Term| {
                by_lane(operands, |args| Ok(s.derived(result(args[0].term, args[1].term), args, FALSE)))
            };
            let results = with(&|a, b| operations::apply(terms, op, a.bits, &[a, b]))?;
            Ok([results, with(&|a, b| terms.overflows(op, sign == Signedness::Signed, a, b))?].concat().into())
        }
        Intrinsic::Reduce(reduction) => {
            let mut lanes = operands.iter().flat_map(|operand| operand.1.iter().copied());
            let first = lanes.next().expect("a vector has lanes");
            let step = |total, lane| match reduction {
                Reduction::Binary(op) => integers::binary(s, integers::operation(op), Flags::empty(), [total, lane]),
                Reduction::Integer(kind) => Ok(integers::intrinsic(s, kind, bits, &[total, lane])),
                Reduction::Float(op) => Ok(floats::arithmetic(s, float_operation(op), flags, bits, &[total, lane])),
                Reduction::Math(name) => Ok(floats::routine(s, name, flags, &[total, lane])),
            };
            Ok([lanes.try_fold(first, step)?].into())
        }
        Intrinsic::TrailingZeroLanes => {
            let (lanes, number) = (&operands[0].1, |index: usize| Scalar::from(Term::constant(bits, index as u128)));
            let none = Scalar { poison: operands[1].1[0].term, ..number(lanes.len()) };
            let is_set = |lane: &Scalar| s.derived(terms.ne(lane.term, lane.term.like(0)), &[*lane], FALSE);
            Ok([lanes
                .iter()
                .enumerate()
                .rfold(none, |later, (index, lane)| integers::select(s, is_set(lane), [number(index), later]))]
            .into())
        }
        Intrinsic::Integer(kind) => by_lane(operands, |args| Ok(integers::intrinsic(s, kind, bits, args))),
        Intrinsic::Math(name, _) => by_lane(operands, |args| Ok(floats::routine(s, name, flags, args))),
        Intrinsic::MultiplyAdd => by_lane(operands, |args| Ok(floats::multiply_add(s, flags, args))),
        Intrinsic::SaturatingToInt(sign) => {
            by_lane(operands, |args| Ok(floats::to_integer(s, sign == Signedness::Signed, true, args[0], bits)))
        }
        Intrinsic::FloatClass => by_lane(operands, |args| {
            Ok(s.derived(is_in_class(terms, args[0].term, args[1].term.offset as u32), args, FALSE))
        }),
        Intrinsic::PointerMask => by_lane(operands, |args| {
            let masked = terms.and(args[0].term, terms.resize(args[1].term, bits, true));
            Ok(Scalar { origin: args[0].origin, ..s.derived(masked, args, FALSE) })
        }),
        _ => {
            let name = s.module.global(inst.operands[0]).map_or("", |id| &s.module.globals[id].name);
            s.leaves(inst.ty)?.into_iter().map(|leaf| s.unknown(leaf.2, &format!("`{name}`"))).collect()
        }
    }
}

/// An intrinsic that stands for an instruction means what that does.
pub fn named_instruction(s: &Semantics, record: &Instruction, operands: &[Scalar]) -> Result<Scalar, Stop> {
    struct Given<'a>(&'a Semantics<'a>, &'a [Scalar], Term);
    impl Environment for Given<'_> {
        type Stop = Stop;

        fn operand(&mut self, index: usize, ty: Ty) -> Result<Lanes, Stop> {
            let operand = self.1.get(index - 1).filter(|operand| operand.bits() <= ty.bits()).ok_or(Stop::Undefined)?;
            Ok([self.0.terms.sext(operand.term, ty.bits())].into())
        }

        fn effect(&mut self, _: Op, _: Ty, _: &[Lanes]) -> Result<Lanes, Stop> {
            Err(Stop::unsupported("an intrinsic with an effect"))
        }

        fn provided(&mut self, condition: Term, value: Term) -> Term {
            self.2 = self.0.either(self.2, self.0.terms.not(condition));
            value
        }
    }
    let mut given = Given(s, operands, FALSE);
    let result = evaluate(s.terms, &record.meaning, &mut given)?[0];
    Ok(s.derived(result, operands, given.2))
}
