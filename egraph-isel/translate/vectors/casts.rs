//! Changes to the type of a vector's lanes.

use super::gather::gather;
use super::operands::{Fill, resized, vector_operand};
use super::shapes::{
    Translated, assemble_lanes, build_vector, each_register, is_mask, lanes_of, mask_lane, regroup_vector,
    vector_of_registers, vector_shape,
};
use crate::translate::prelude::*;
use crate::translate::values::{
    SHORT, apply, as_int, extract_lane, int_operand, integer, regroup, reinterpret, resize_int, shift_by,
    short_registers,
};

pub fn cast_vector(t: &mut Translator, cast: CastOp, inst: &ir::Inst) -> Result<Option<Vector>> {
    let (from_mask, Some((_, to))) = (is_mask(t.cx, t.cx.type_of(inst.operands[0])), vector_shape(t.cx, inst.ty))
    else {
        return Ok(None);
    };
    let is_signed = matches!(cast, CastOp::SExt | CastOp::SignedToFloat | CastOp::FloatToSigned);
    let mut vector = vector_operand(t, inst.operands[0])?;
    let (from, fill) = (vector.lane(t.b), if is_signed { Fill::Sign } else { Fill::Zero });
    let convert = |t: &mut Translator, op: Op, vector: &Vector, lane: Ty| {
        each_register(t, [vector], |t, [own]| t.b.compute(op, lane.filling(t.b.ty(own).bytes()), &[own]))
    };
    if from_mask {
        vector = resized(t, vector, integer(to), Fill::Same);
        if !is_signed {
            vector = each_register(t, [&vector], |t, [own]| t.b.with(Op::LShr, own, u64::from(to.bits() - 1)));
        }
    }
    Ok(match cast {
        CastOp::Trunc if is_mask(t.cx, inst.ty) => Some(each_register(t, [&vector], |t, [own]| {
            let raised = t.b.with(Op::Shl, own, u64::from(from.bits() - 1));
            t.b.with(Op::AShr, raised, u64::from(from.bits() - 1))
        })),
        _ if is_mask(t.cx, inst.ty) => None,
        CastOp::FloatExt | CastOp::FloatTrunc => Some(resized_floats(t, &vector, to)),
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
            let wide = if to.bits() > from.bits() { resized_floats(t, &vector, Ty::F64) } else { vector };
            let whole = convert(t, if is_signed { Op::FToS } else { Op::FToU }, &wide, integer(wide.lane(t.b)));
            Some(resized(t, whole, to, fill))
        }
        // By way of a `double`, it would be rounded twice.
        CastOp::SignedToFloat | CastOp::UnsignedToFloat if vector.lane(t.b).bits() > to.bits() => None,
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
            let whole = resized(t, vector, integer(to), fill);
            Some(convert(t, if is_signed { Op::SToF } else { Op::UToF }, &whole, to))
        }
        _ => Some(resized(t, vector, to, fill)),
    })
}

/// `fext` takes the first lanes of a register, and `fdemote` fills them.
fn resized_floats(t: &mut Translator, vector: &Vector, to: Ty) -> Vector {
    let (pieces, ty) = (short_registers(t.b, vector), to.filling(SHORT));
    let convert = |t: &mut Translator, op: Op, piece: Value| {
        let piece = regroup(t.b, piece, if op == Op::FExt { Ty::V4F32 } else { Ty::V2F64 });
        t.b.compute(op, ty, &[piece])
    };
    let mut made = Vec::new();
    if to == Ty::F64 {
        for index in 0..vector.count.div_ceil(2) {
            let wanted = |byte| (byte < 8).then_some((pieces[index / 2], 8 * (index % 2) + byte));
            let first = gather(t, std::array::from_fn(wanted));
            made.push(convert(t, Op::FExt, first));
        }
    } else {
        for pair in pieces.chunks(2) {
            let halves = Vec::from_iter(pair.iter().map(|&piece| convert(t, Op::FDemote, piece)));
            made.push(gather(t, std::array::from_fn(|byte| Some((*halves.get(byte / 8)?, byte % 8)))));
        }
    }
    assemble_lanes(t, &made, vector.count, to)
}

/// One bit for each lane of a mask.
pub fn lane_signs(t: &mut Translator, mask: &Vector) -> Result<Int> {
    let (bits, mut whole) = (mask.count as u32, None);
    // To pack two registers costs less than to read both.
    let packed = mask_lane(bits).min(mask.lane(t.b));
    let mask = &resized(t, mask.clone(), packed, Fill::Same);
    for (index, piece) in short_registers(t.b, mask).into_iter().enumerate() {
        let (start, signs) = ((index * t.b.ty(piece).lanes()) as u32, t.b.unary(Op::Signs, piece));
        let signs = regroup(t.b, signs, Ty::V2I64);
        let signs = extract_lane(t.b, signs, 0);
        let signs = resize_int(t.b, &int_operand(t.b, signs), bits, Signedness::Unsigned);
        let placed = shift_by(t.b, BinaryOp::Shl, &signs, start);
        whole = Some(whole.map_or(Ok(placed.clone()), |whole| apply(t, BinaryOp::Or, &whole, &placed))?);
    }
    Ok(whole.expect("a vector has a register"))
}

pub fn recast_vector(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Translated>> {
    let (operand, bits) = (inst.operands[0], t.cx.layout.bits(inst.ty));
    let (from_mask, to) = (is_mask(t.cx, t.cx.type_of(operand)), vector_shape(t.cx, inst.ty));
    let word = Ty::holding(bits);
    let is_words = bits >= 8 && bits.is_multiple_of(word.bits());
    Ok(match (vector_of_registers(t, operand), to) {
        _ if is_mask(t.cx, inst.ty) => None,
        (Some(vector), Some((_, lane))) if !from_mask => Some(Translated::Vector(regroup_vector(t, &vector, lane))),
        (Some(mask), None) if from_mask => {
            let signs = lane_signs(t, &mask)?;
            Some(Translated::Parts(reinterpret(t, &signs, inst.ty)))
        }
        (Some(vector), None) if is_words => {
            let words = regroup_vector(t, &vector, word);
            let limbs = lanes_of(t, &words, inst.ty);
            Some(Translated::Parts(reinterpret(t, &Int { bits, limbs }, inst.ty)))
        }
        (None, Some((_, lane))) if is_words && vector_shape(t.cx, t.cx.type_of(operand)).is_none() => {
            let scalar = t.scalar(operand)?;
            let limbs = Vec::from_iter(as_int(t.b, &scalar).limbs.into_iter().map(Some));
            let words = build_vector(t, &limbs, word);
            Some(Translated::Vector(regroup_vector(t, &words, lane)))
        }
        _ => None,
    })
}
