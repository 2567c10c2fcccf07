//! Operations on floats that depend on the rounding mode and raise exceptions.

use super::floats::{float_format, math_op};
use super::integers::{int_operand, resize_int};
use super::lanes::by_lane;
use crate::translate::prelude::*;

/// No rule sees the operands, so nothing is folded or shared, and the result is computed here even if it is unused.
pub fn strict_instruction(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let (outer, first) = (t.lowering.operand, usize::from(matches!(inst.opcode, Opcode::Call(..))));
    for &operand in &inst.operands[first..] {
        let hidden = t.value(operand)?.into_iter().map(|part| t.b.hide(part)).collect();
        t.hidden.insert(operand, hidden);
    }
    t.lowering.operand = |t, operand| Ok(t.hidden[&operand].clone());
    let parts = by_routine(t, inst).transpose().unwrap_or_else(|| (t.lowering.instruction)(t, inst));
    (t.lowering.operand, t.hidden) = (outer, Map::default());
    Ok(parts?.into_iter().map(|part| t.b.pin(part)).collect())
}

/// The usual code for these holds only in the default mode, or raises exceptions on a side that it then drops.
fn by_routine(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (to, from) =
        (t.cx.module.types.lane(inst.ty), t.cx.module.types.lane(t.cx.type_of(inst.operands[inst.operands.len() - 1])));
    let is_plain = |ty| ty == Types::FLOAT || ty == Types::DOUBLE;
    let bits = [to, from].map(|ty| t.cx.layout.bits(ty));
    match (&inst.opcode, t.cx.called_intrinsic(inst)) {
        _ if t.cx.frame_record().is_none() => return Ok(None),
        (_, Some(Intrinsic::Math(name, 1)))
            if math_op(name) == Some(Op::RoundEven) && name != "rint" && !t.cx.is_half(to) =>
        {
            let format = float_format(t.cx, to)?;
            by_lane(t, inst, &inst.operands[1..], &mut |t, args| {
                t.library_call(&format.routine(name)?, &[&args[0].parts], format.parts)
            })
        }
        (Opcode::Cast(CastOp::FloatToUnsigned), _) if is_plain(from) && bits[0] == 64 => {
            let name = format!("__fixuns{}di", float_format(t.cx, from)?.mode);
            by_lane(t, inst, &inst.operands, &mut |t, args| t.library_call(&name, &[&args[0].parts], &[Ty::I64]))
        }
        (Opcode::Cast(CastOp::UnsignedToFloat), _) if is_plain(to) && bits[1] == 64 => {
            by_lane(t, inst, &inst.operands, &mut |t, args| unsigned_to_float(t, &args[0], to))
        }
        _ => return Ok(None),
    }
    .map(Some)
}

/// A number with its top bit set is halved, converted once, and doubled, which is exact.
fn unsigned_to_float(t: &mut Translator, number: &Scalar, to: TypeId) -> Result<Parts> {
    let (value, ty) = (number.parts[0], float_format(t.cx, to)?.ty);
    let (is_large, half, odd) =
        (t.b.with(Op::Slt, value, 0), t.b.with(Op::LShr, value, 1), t.b.with(Op::And, value, 1));
    let sticky = t.b.binary(Op::Or, half, odd);
    let fitting = t.b.select(is_large, sticky, value);
    let (fitting, large) = (t.b.hide(fitting), resize_int(t.b, &int_operand(t.b, is_large), 32, Signedness::Unsigned));
    let factor = t.b.with(Op::Add, large.top(), 1);
    let [converted, factor] = [fitting, factor].map(|int| t.b.compute(Op::SToF, ty, &[int]));
    Ok(one(t.b.binary(Op::FMul, converted, factor)))
}
