//! Constants, and the instructions that only compute.

use super::semantics::{Semantics, Stop};
use super::value::{Object, Scalar, Value};
use super::{floats, integers};
use crate::ir::{self, CastOp, ConstId, ConstKind, Flags, FloatOp, GlobalKind, Inst, Opcode, Type, TypeId};
use crate::ops::Op;
use crate::symbolic::{self, FALSE, Term};

pub fn constant(s: &Semantics, id: ConstId) -> Result<Value, Stop> {
    let (ty, kind) = (s.module.constants[id].ty, &s.module.constants[id].kind);
    let filled = |scalar: fn(u32) -> Scalar| Ok(s.leaves(ty)?.into_iter().map(|leaf| scalar(leaf.2)).collect());
    let pointer = |object| {
        let term = Term::constant(s.layout.model.pointer_bits, (s.address)(object).into());
        Ok([Scalar { origin: Some(object), ..term.into() }].into())
    };
    match kind {
        ConstKind::Bits(bits) => Ok([Term::constant(s.lane_bits(ty)?, bits.try_into().unwrap_or(0)).into()].into()),
        ConstKind::Zero => filled(|bits| Term::constant(bits, 0).into()),
        ConstKind::Undefined => filled(Scalar::undefined),
        ConstKind::Bytes(bytes) => Ok(bytes.iter().map(|&byte| Term::constant(8, byte.into()).into()).collect()),
        ConstKind::Aggregate(members) => {
            Ok(members.iter().map(|&member| constant(s, member)).collect::<Result<Vec<_>, _>>()?.concat().into())
        }
        &ConstKind::Global(id) => match s.module.globals[id].kind {
            GlobalKind::Alias(named) => constant(s, named),
            _ => pointer(Object::Global(id)),
        },
        &ConstKind::BlockAddress(function, block) => pointer(Object::Label(function, block)),
        ConstKind::Expression(inst) => {
            let ids = inst
                .operands
                .iter()
                .filter_map(|&operand| if let ir::Value::Const(id) = operand { Some(id) } else { None });
            let operands: Vec<_> =
                ids.map(|id| Ok((s.module.constants[id].ty, constant(s, id)?))).collect::<Result<_, _>>()?;
            compute(s, inst, &operands)
        }
        ConstKind::Assembly(_) | ConstKind::Metadata(_) => Ok([].into()),
    }
}

/// A scalar operand serves every lane.
pub fn by_lane(
    operands: &[(TypeId, Value)],
    mut lane: impl FnMut(&[Scalar]) -> Result<Scalar, Stop>,
) -> Result<Value, Stop> {
    let count = operands.iter().map(|operand| operand.1.len()).max().unwrap_or(1);
    let own = |index: usize| {
        operands.iter().map(|(_, value)| value[index % value.len()]).collect::<smallvec::SmallVec<[_; 3]>>()
    };
    if count == 1 { Ok([lane(&own(0))?].into()) } else { (0..count).map(|index| lane(&own(index))).collect() }
}

pub fn float_operation(op: FloatOp) -> Op {
    match op {
        FloatOp::Add => Op::FAdd,
        FloatOp::Sub => Op::FSub,
        FloatOp::Mul => Op::FMul,
        FloatOp::Div => Op::FDiv,
        FloatOp::Rem => Op::FRem,
    }
}

pub fn compute(s: &Semantics, inst: &Inst, operands: &[(TypeId, Value)]) -> Result<Value, Stop> {
    let (first, flags, bits) = (&operands[0].1, s.flags(inst), s.lane_bits(inst.ty)?);
    match &inst.opcode {
        // Each use of a frozen value sees the same one, which a concrete run cannot know.
        Opcode::Freeze if s.is_concrete => {
            Ok(first.iter().map(|&own| if own.poison == FALSE { own } else { Scalar::undefined(own.bits()) }).collect())
        }
        Opcode::Freeze => Ok(first.iter().map(|&own| Scalar { poison: FALSE, undefined: 0, ..own }).collect()),
        Opcode::Cast(CastOp::Bitcast) => Ok(s.reinterpret(first, bits).into()),
        Opcode::ExtractValue(path) => Ok(first[member(s, operands[0].0, path)?].into()),
        Opcode::InsertValue(path) => {
            let mut whole = first.to_vec();
            whole[member(s, inst.ty, path)?].copy_from_slice(&operands[1].1);
            Ok(whole.into())
        }
        Opcode::ExtractElement | Opcode::InsertElement => Ok(element(s, first, &operands[1..])),
        Opcode::Shuffle => {
            let both = [&first[..], &operands[1].1].concat();
            let pick = |index: &Scalar| both.get(index.term.offset as usize).filter(|_| index.undefined == 0).copied();
            Ok(operands[2].1.iter().map(|index| pick(index).unwrap_or(Scalar::undefined(bits))).collect())
        }
        Opcode::Select if operands[1].1.is_empty() => Ok([].into()),
        opcode => by_lane(operands, |args| {
            Ok(match *opcode {
                Opcode::Binary(op) => integers::binary(s, integers::operation(op), flags, [args[0], args[1]])?,
                Opcode::Compare(predicate) => integers::compare(s, predicate, flags, [args[0], args[1]]),
                Opcode::Select if s.is_concrete && flags.intersects(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS) => {
                    Scalar::undefined(args[1].bits())
                }
                Opcode::Select => integers::select(s, args[0], [args[1], args[2]]),
                Opcode::Float(op) => floats::arithmetic(s, float_operation(op), flags, bits, args),
                Opcode::FloatNegate => floats::arithmetic(s, Op::FNeg, flags, bits, args),
                Opcode::FloatCompare(predicate) => floats::compare(s, predicate.0, flags, [args[0], args[1]]),
                Opcode::Cast(op) => cast(s, op, flags, args[0], bits),
                Opcode::ElementPointer(element) => element_pointer(s, element, flags, args),
                _ => return Err(Stop::unsupported("this instruction")),
            })
        }),
    }
}

fn cast(s: &Semantics, op: CastOp, flags: Flags, from: Scalar, bits: u32) -> Scalar {
    match op {
        CastOp::FloatExt => floats::arithmetic(s, Op::FExt, flags, bits, &[from]),
        CastOp::FloatTrunc => floats::arithmetic(s, Op::FDemote, flags, bits, &[from]),
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
            floats::to_integer(s, op == CastOp::FloatToSigned, false, from, bits)
        }
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
            let from = integers::resize(s, CastOp::ZExt, flags, from, from.bits());
            let op = if op == CastOp::SignedToFloat { Op::SToF } else { Op::UToF };
            s.derived(symbolic::floats::apply(s.terms, op, bits, &[from.term]), &[from], FALSE)
        }
        _ => integers::resize(s, op, flags, from, bits),
    }
}

/// Which scalars of an aggregate are those of a member.
fn member(s: &Semantics, mut ty: TypeId, path: &[u32]) -> Result<std::ops::Range<usize>, Stop> {
    let mut start = 0;
    for &index in path {
        for (_, earlier) in s.layout.members(ty).take(index as usize) {
            start += s.leaves(earlier)?.len();
        }
        ty = s.module.types.member(ty, index.into()).expect("the reader has checked the path");
    }
    Ok(start..start + s.leaves(ty)?.len())
}

/// `rest` is the index, after the new lane if there is one.
fn element(s: &Semantics, lanes: &[Scalar], rest: &[(TypeId, Value)]) -> Value {
    let index = rest[rest.len() - 1].1[0];
    let wide = s.terms.zext(index.term, index.bits().max(32));
    let is_at = |place: usize| s.derived(s.terms.eq(wide, wide.like(place as u128)), &[index], FALSE);
    let is_outside = s.terms.less(false, wide, wide.like(lanes.len() as u128)).negated();
    let checked = |own: Scalar| Scalar { poison: s.either(own.poison, is_outside), ..own };
    let numbered = lanes.iter().copied().enumerate();
    match rest {
        [(_, new), _] => {
            numbered.map(|(place, old)| checked(integers::select(s, is_at(place), [new[0], old]))).collect()
        }
        _ => [checked(numbered.fold(lanes[0], |other, (place, own)| integers::select(s, is_at(place), [own, other])))]
            .into(),
    }
}

fn element_pointer(s: &Semantics, mut ty: TypeId, flags: Flags, args: &[Scalar]) -> Scalar {
    let (terms, mut address, mut wraps) = (s.terms, args[0].term, FALSE);
    for (position, index) in args.iter().enumerate().skip(1) {
        let index = terms.resize(index.term, address.bits, true);
        let (count, size, inner) = match s.module.types[ty] {
            _ if position == 1 => (index, s.layout.size(ty), Some(ty)),
            Type::Array(_, element) | Type::Vector(_, element) => (index, s.layout.size(element), Some(element)),
            _ => (
                index.like(1),
                s.layout.offset(ty, index.offset as u64),
                s.module.types.member(ty, index.offset as u64),
            ),
        };
        ty = inner.unwrap_or(ty);
        let offset = terms.scale(count, size.into());
        let next = terms.add(address, offset);
        if s.is_concrete && flags.intersects(Flags::IN_BOUNDS | Flags::NO_UNSIGNED_WRAP) {
            let is_back = terms.less(true, offset, offset.like(0));
            let is_lost = terms.or(
                terms.overflows(Op::Mul, true, count, count.like(size.into())),
                terms.ne(terms.less(false, next, address), is_back),
            );
            wraps = terms
                .or(wraps, terms.or(is_lost, terms.and(is_back, Term::truth(flags.contains(Flags::NO_UNSIGNED_WRAP)))));
        }
        address = next;
    }
    Scalar { origin: args[0].origin, ..s.derived(address, args, wraps) }
}
