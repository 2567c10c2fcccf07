//! Conversions of scalars, and of vectors lane by lane.

use super::floats::{float_resize, float_to_int, int_to_float};
use super::integers::resize_int;
use super::lanes::{bitcast_parts, by_lane};
use crate::translate::prelude::*;

pub fn convert(t: &mut Translator, cast: CastOp, inst: &ir::Inst) -> Result<Parts> {
    if cast == CastOp::Bitcast {
        return bitcast_parts(t, inst);
    }

    let to = t.cx.module.types.lane(inst.ty);
    let bits = t.cx.layout.bits(to);
    by_lane(t, inst, &inst.operands, &mut |t, args| {
        let from = &args[0];
        Ok(match cast {
            CastOp::ZExt if inst.flags.contains(Flags::NON_NEGATIVE) && from.int().is_native() && bits <= 64 => {
                one(t.b.resize(Op::ZextNonneg, from.parts[0], Ty::holding(bits)))
            }
            CastOp::AddressSpace => from.parts.clone(),
            CastOp::IntToPointer if t.cx.layout.stored_bits(to) < bits => {
                let short = resize_int(t.b, &from.int(), t.cx.layout.stored_bits(to), Signedness::Unsigned);
                resize_int(t.b, &short, bits, Signedness::Unsigned).limbs
            }
            CastOp::SExt => resize_int(t.b, &from.int(), bits, Signedness::Signed).limbs,
            CastOp::FloatExt | CastOp::FloatTrunc => float_resize(t, from, to)?,
            CastOp::FloatToSigned => float_to_int(t, from, bits, Signedness::Signed)?.limbs,
            CastOp::FloatToUnsigned => float_to_int(t, from, bits, Signedness::Unsigned)?.limbs,
            CastOp::SignedToFloat => int_to_float(t, &from.int(), to, Signedness::Signed)?,
            CastOp::UnsignedToFloat => int_to_float(t, &from.int(), to, Signedness::Unsigned)?,
            _ => resize_int(t.b, &from.int(), bits, Signedness::Unsigned).limbs,
        })
    })
}
