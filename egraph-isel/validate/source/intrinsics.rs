//! The intrinsics that only compute.

use super::instructions::{by_lane, float_operation};
use super::semantics::{Semantics, Stop};
use super::value::{Scalar, Value};
use super::{floats, integers};
use crate::ir::{Flags, Inst, Intrinsic, Reduction, Signedness, TypeId};
use crate::rules::Isa;
use crate::symbolic::floats::is_in_class;
use crate::symbolic::{FALSE, Term, call_intrinsic, operations};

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

/// An intrinsic of the target's means what its instructions do. `like` is the width and the number of the result's lanes.
pub fn target_intrinsic(
    s: &Semantics,
    isa: &Isa,
    name: &str,
    arguments: &[Value],
    like: (u32, usize),
) -> Result<Value, Stop> {
    let lanes = Vec::from_iter(arguments.iter().map(|own| own.iter().map(|lane| lane.term).collect()));
    let intrinsic = &isa.by_intrinsic[name];
    if lanes.len() != intrinsic.parameters.len() {
        return Err(Stop::Undefined);
    }
    let called = call_intrinsic(s.terms, isa, intrinsic, &lanes, like);
    let (result, specified) = called.map_err(|_| Stop::unsupported("an intrinsic that accesses memory"))?;
    let whole = s.derived(result[0], &arguments.concat(), s.terms.not(specified));
    Ok(result.into_iter().map(|term| Scalar { term, ..whole }).collect())
}
