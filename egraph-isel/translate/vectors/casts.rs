//! Changes to the type of a vector's lanes.

use super::build::build_vector;
use super::gather::gather;
use super::masks::{lane_signs, resize_lanes};
use super::operands::{as_whole, vector_operand};
use super::shapes::{Translated, is_mask, lanes_of, vector_shape};
use crate::translate::prelude::*;
use crate::translate::values::{as_int, regroup, reinterpret};

pub fn cast_vector(t: &mut Translator, cast: CastOp, inst: &ir::Inst) -> Result<Option<Value>> {
    let (from_mask, Some((_, to))) = (is_mask(t.cx, t.cx.type_of(inst.operands[0])), vector_shape(t.cx, inst.ty))
    else {
        return Ok(None);
    };
    let is_signed = matches!(cast, CastOp::SExt | CastOp::SignedToFloat | CastOp::FloatToSigned);
    let (extension, mut vector) = (if is_signed { Op::Sext } else { Op::Zext }, vector_operand(t, inst.operands[0])?);
    if from_mask {
        vector = resize_lanes(t.b, Op::Sext, vector, to.as_ints());
        vector = t.b.with(Op::LShr, vector, if is_signed { 0 } else { u64::from(to.bits() - 1) });
    }
    let (from, knows) = (t.b.ty(vector), t.cx.knows);
    let convert =
        |b: &mut Builder, op: Op, own: Value, ty: Ty| knows(op, b.ty(own), ty).then(|| b.compute(op, ty, &[own]));
    Ok(match cast {
        CastOp::Trunc if is_mask(t.cx, inst.ty) => {
            let raised = t.b.with(Op::Shl, vector, u64::from(from.bits() - 1));
            Some(t.b.with(Op::AShr, raised, u64::from(from.bits() - 1)))
        }
        _ if is_mask(t.cx, inst.ty) => None,
        CastOp::FloatExt => convert(t.b, Op::FExt, vector, to),
        CastOp::FloatTrunc => convert(t.b, Op::FDemote, vector, to),
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
            let wide = if to.bits() > from.bits() {
                convert(t.b, Op::FExt, vector, to.with_lane(Ty::F64))
            } else {
                Some(vector)
            };
            let op = if is_signed { Op::FToS } else { Op::FToU };
            let whole =
                wide.and_then(|wide| convert(t.b, op, wide, to.with_lane(Ty::holding(to.bits().max(from.bits())))));
            whole.map(|whole| resize_lanes(t.b, extension, whole, to))
        }
        // By way of a `double`, it would be rounded twice.
        CastOp::SignedToFloat | CastOp::UnsignedToFloat if from.bits() > to.bits() => None,
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
            let whole = resize_lanes(t.b, extension, vector, to.as_ints());
            convert(t.b, if is_signed { Op::SToF } else { Op::UToF }, whole, to)
        }
        _ => Some(resize_lanes(t.b, extension, vector, to)),
    })
}

pub fn recast_vector(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Translated>> {
    let (operand, bits) = (inst.operands[0], t.cx.layout.bits(inst.ty));
    let (from, to) = (t.cx.type_of(operand), vector_shape(t.cx, inst.ty));
    let word = Ty::holding(bits);
    let is_words = bits >= 16 && bits.is_multiple_of(word.bits());
    Ok(match (vector_shape(t.cx, from), to) {
        _ if is_mask(t.cx, inst.ty) => None,
        _ if is_mask(t.cx, from) => match t.vector(operand).filter(|_| to.is_none()) {
            Some(mask) => lane_signs(t, mask)?.map(|signs| Translated::Parts(reinterpret(t, &signs, inst.ty))),
            None => None,
        },
        (Some(_), Some((count, ty))) => {
            let vector = vector_operand(t, operand)?;
            Some(Translated::vector(regroup(t.b, vector, ty), count))
        }
        (Some(_), None) if is_words && (t.vector(operand).is_some() || t.cx.module.constant(operand).is_none()) => {
            let vector = vector_operand(t, operand)?;
            let value = regroup(t.b, vector, word.filling(t.b.ty(vector).bytes()));
            let limbs = lanes_of(t, Vector { value, count: (bits / word.bits()) as usize }, inst.ty);
            Some(Translated::Parts(reinterpret(t, &Int { bits, limbs }, inst.ty)))
        }
        (None, Some((count, ty))) if is_words => {
            let scalar = t.scalar(operand)?;
            let limbs = as_int(t.b, &scalar).limbs;
            let words = match (&limbs[..], t.origins.get(&limbs[0]).copied()) {
                ([_], Some((vector, index))) => {
                    let bytes = word.bytes() as usize;
                    gather(t, ty, (0..bytes).map(|byte| Some((vector, index * bytes + byte))))
                }
                (&[only], _) => only,
                _ => as_whole(t, &limbs, word).unwrap_or_else(|| {
                    let mut limbs = Vec::from_iter(limbs.iter().copied().map(Some));
                    limbs.resize(limbs.len().next_power_of_two(), None);
                    build_vector(t, &limbs, word)
                }),
            };
            Some(Translated::vector(regroup(t.b, words, ty), count))
        }
        _ => None,
    })
}
