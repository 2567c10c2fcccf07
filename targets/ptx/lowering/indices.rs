//! The constant in an index of 32 bits. An access can take it, where the IR promises that the sum does not wrap.

use crate::translate::prelude::*;

/// A larger constant would not fit an offset once it is scaled.
const LARGEST_CONSTANT: u64 = 1 << 16;

/// An index of 64 bits as a variable and a constant.
pub fn split_index(t: &mut Translator, index: ir::Value) -> Option<(Value, u64)> {
    let (cx, cast, types) = (t.cx, t.cx.uses.definition(index)?, &t.cx.module.types);
    let sum = cx.uses.definition(*cast.operands.first()?)?;
    let (Opcode::Binary(BinaryOp::Add | BinaryOp::Or), &[variable, constant]) = (&sum.opcode, &sum.operands[..]) else {
        return None;
    };
    if t.b.pointer != Ty::I64 || types[cast.ty] != Type::Int(64) || types[sum.ty] != Type::Int(32) {
        return None;
    }
    let never = |wrap| sum.flags.intersects(wrap | Flags::DISJOINT);
    let extend = match cast.opcode {
        Opcode::Cast(CastOp::SExt) if never(Flags::NO_SIGNED_WRAP) => Op::Sext,
        Opcode::Cast(CastOp::ZExt) if never(Flags::NO_UNSIGNED_WRAP) => Op::Zext,
        Opcode::Cast(CastOp::ZExt) if never(Flags::NO_SIGNED_WRAP) && cast.flags.contains(Flags::NON_NEGATIVE) => {
            Op::Sext
        }
        _ => return None,
    };
    let bits = cx.module.integer(constant)?;
    let constant = if extend == Op::Sext { Ty::I32.signed(bits) as u64 } else { bits };
    if constant.wrapping_add(LARGEST_CONSTANT) >= 2 * LARGEST_CONSTANT {
        return None;
    }
    let variable = t.single(variable).ok()?;
    Some((t.b.resize(extend, variable, Ty::I64), constant))
}
