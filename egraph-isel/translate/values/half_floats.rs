//! `half` and `bfloat`, which are computed as `float`. A `float` has over twice their digits, so a
//! result that is computed there and then rounded is exact.

use super::arithmetic::{apply, apply_with};
use super::floats::{
    float_arithmetic, float_compare, float_resize, float_to_int, int_to_float, math_routine, multiply_add, on_floats,
};
use super::integers::{int_compare, narrow_int, resize_int, select_int};
use super::lanes::{OnScalars, by_lane};
use crate::translate::prelude::*;

pub fn nan_box(b: &mut Builder, half: Value) -> Value {
    let word = b.resize(Op::Zext, half, Ty::I32);
    let word = b.with(Op::Or, word, 0xffff_0000);
    b.bitcast(word, Ty::F32)
}

pub fn nan_unbox(b: &mut Builder, float: Value) -> Value {
    let word = b.bitcast(float, Ty::I32);
    b.resize(Op::Zext, word, Ty::I16)
}

fn is_bfloat(cx: &Context, ty: TypeId) -> bool {
    cx.module.types[ty] == Type::Float(ir::FloatKind::BFloat)
}

pub fn widen_half(t: &mut Translator, value: &Scalar) -> Result<Scalar> {
    Ok(t.cx.typed(Types::FLOAT, (t.lowering.extend_half)(t, value)?))
}

pub fn shorten_to_half(t: &mut Translator, from: TypeId, parts: &[Value], to: TypeId) -> Result<Parts> {
    (t.lowering.truncate_to_half)(t, &t.cx.typed(from, parts.into()), to)
}

pub fn extend_half(t: &mut Translator, value: &Scalar) -> Result<Parts> {
    Ok(one(t.b.compute(if is_bfloat(t.cx, value.ty) { Op::FromBFloat } else { Op::FromHalf }, Ty::F32, &value.parts)))
}

pub fn truncate_to_half(t: &mut Translator, from: &Scalar, to: TypeId) -> Result<Parts> {
    on_floats(t, if is_bfloat(t.cx, to) { Op::ToBFloat } else { Op::ToHalf }, Some(Ty::I16), &[from])
}

pub fn int_to_half_by_double(t: &mut Translator, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
    if int.bits > 64 && is_bfloat(t.cx, to) {
        return Err(unsupported("a `bfloat` from an integer of more than 64 bits"));
    }
    let int = sticky(t, int, sign)?;
    let exact = int_to_float(t, &int, Types::DOUBLE, sign)?;
    shorten_to_half(t, Types::DOUBLE, &exact, to)
}

/// An integer that a `double` holds exactly, and that rounds to a half as the given one does.
fn sticky(t: &mut Translator, int: &Int, sign: Signedness) -> Result<Int> {
    if int.bits <= 53 {
        return Ok(int.clone());
    }
    let low = narrow_int(t.b, int, 53);
    let restored = resize_int(t.b, &low, int.bits, sign);
    let is_exact = int_compare(t.b, ir::IntPredicate::Eq, &restored, int);
    let rest = apply_with(t, BinaryOp::And, int, 0x7ff)?;
    let carried = apply_with(t, BinaryOp::Add, &rest, 0x7ff)?;
    let marked = apply(t, BinaryOp::Or, int, &carried)?;
    let marked = apply_with(t, BinaryOp::And, &marked, !0x7ff)?;
    Ok(select_int(t.b, is_exact, int, &marked))
}

/// In the target's own way, or else in `float`.
pub fn rounded(t: &mut Translator, name: &str, args: &[Scalar], compute: &mut OnScalars) -> Result<Parts> {
    if let Some(result) = (t.lowering.half_operation)(t, name, args)? {
        return Ok(result);
    }
    let mut wide: Vec<Scalar> = args.iter().map(|arg| widen_half(t, arg)).collect::<Result<_>>()?;
    // The sum after an exact product needs more digits.
    if name == "fma" {
        for arg in &mut wide {
            *arg = t.cx.typed(Types::DOUBLE, float_resize(t, arg, Types::DOUBLE)?);
        }
    }
    let result = compute(t, &wide)?;
    shorten_to_half(t, wide[0].ty, &result, args[0].ty)
}

pub fn half_operation(t: &mut Translator, op: FloatOp, args: &[Scalar]) -> Result<Parts> {
    let name = format!("f{op:?}").to_lowercase();
    rounded(t, &name, args, &mut |t, wide| float_arithmetic(t, op, &wide[0], &wide[1]))
}

fn convert_half(t: &mut Translator, cast: CastOp, from: &Scalar, to: TypeId) -> Result<Parts> {
    let is_signed = matches!(cast, CastOp::FloatToSigned | CastOp::SignedToFloat);
    let sign = if is_signed { Signedness::Signed } else { Signedness::Unsigned };
    match cast {
        CastOp::FloatTrunc => shorten_to_half(t, from.ty, &from.parts, to),
        // A `float` holds such an integer exactly.
        CastOp::SignedToFloat | CastOp::UnsignedToFloat if from.bits <= 24 => {
            let exact = int_to_float(t, &from.int(), Types::FLOAT, sign)?;
            shorten_to_half(t, Types::FLOAT, &exact, to)
        }
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => (t.lowering.int_to_half)(t, &from.int(), to, sign),
        _ => match widen_half(t, from)? {
            wide if to == Types::FLOAT => Ok(wide.parts),
            wide if cast == CastOp::FloatExt => float_resize(t, &wide, to),
            wide => Ok(float_to_int(t, &wide, t.cx.layout.bits(to), sign)?.limbs),
        },
    }
}

pub fn half_arithmetic(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let takes_half = || inst.operands.last().is_some_and(|&operand| t.cx.is_half(t.cx.type_of(operand)));
    if !t.cx.is_half(inst.ty) && !takes_half() {
        return Ok(None);
    }
    let to = t.cx.module.types.lane(inst.ty);
    match (&inst.opcode, t.cx.called_intrinsic(inst)) {
        (&Opcode::Float(op), _) => by_lane(t, inst, &inst.operands, &mut |t, args| half_operation(t, op, args)),
        (&Opcode::FloatCompare(predicate), _) => by_lane(t, inst, &inst.operands, &mut |t, args| {
            let (left, right) = (widen_half(t, &args[0])?, widen_half(t, &args[1])?);
            float_compare(t, predicate, &left, &right).map(one)
        }),
        (Opcode::Cast(CastOp::Bitcast), _) | (_, Some(Intrinsic::Math("fabs", _))) => return Ok(None),
        (&Opcode::Cast(cast), _) => {
            by_lane(t, inst, &inst.operands, &mut |t, args| convert_half(t, cast, &args[0], to))
        }
        (_, Some(Intrinsic::MultiplyAdd)) => {
            by_lane(t, inst, &inst.operands[1..], &mut |t, args| rounded(t, "fma", args, &mut multiply_add))
        }
        (_, Some(Intrinsic::Math(name, _))) => by_lane(t, inst, &inst.operands[1..], &mut |t, args| {
            rounded(t, name, args, &mut |t, wide| math_routine(t, name, wide))
        }),
        _ => return Ok(None),
    }
    .map(Some)
}
