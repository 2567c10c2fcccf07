//! Constrained floats: each is its plain operation, marked so that it happens where it stands.

use super::builder::Expander;
use crate::ir::{CastOp, ConstKind, Flags, FloatPredicate, Intrinsic, Meta, Opcode, Type, TypeId, Types, Value};
use crate::llvm::keywords::{cast_op, float_op};

/// The text of a `metadata` argument.
pub fn text_of<'e>(expander: &'e Expander, argument: Value) -> Option<&'e str> {
    if let ConstKind::Metadata(Meta::Text(text)) = expander.module.constant(argument)? { Some(text) } else { None }
}

pub fn float_predicate(expander: &Expander, argument: Value) -> Option<Opcode> {
    let name = text_of(expander, argument)?;
    Some(Opcode::FloatCompare(FloatPredicate(FloatPredicate::NAMES.iter().position(|own| *own == name)? as u8)))
}

pub fn constrained(expander: &mut Expander, operation: &str, ty: TypeId, arguments: &[Value]) -> Option<()> {
    let values = &arguments[..arguments.iter().position(|&argument| text_of(expander, argument).is_some())?];
    let (start, name) = (expander.insts.len(), format!("llvm.{operation}"));
    match (operation, values) {
        ("fcmp" | "fcmps", &[left, right]) => {
            let compare = float_predicate(expander, arguments[2])?;
            if operation == "fcmps" {
                signal_if_unordered(expander, ty, left, right);
            }
            expander.emit(compare, ty, values)
        }
        (_, [_, _]) if let Some(op) = float_op(operation) => expander.emit(Opcode::Float(op), ty, values),
        (_, [_]) if let Some(cast) = cast_op(operation).filter(|&cast| cast != CastOp::Trunc) => {
            expander.emit(Opcode::Cast(cast), ty, values)
        }
        _ => Intrinsic::named(&name).map(|_| expander.call(&name, ty, values))?,
    };
    expander.insts[start..].iter_mut().for_each(|inst| inst.flags |= Flags::STRICT);
    expander.function.is_strict = true;
    Some(())
}

/// Converting a NaN to an integer raises the invalid exception, and converting zero raises none.
fn signal_if_unordered(expander: &mut Expander, ty: TypeId, left: Value, right: Value) {
    let unordered = Opcode::FloatCompare(FloatPredicate(FloatPredicate::UNORDERED));
    let mut is_unordered = expander.emit(unordered, ty, &[left, right]);
    if ty != Types::BOOL {
        is_unordered = expander.call("llvm.vector.reduce.or", Types::BOOL, &[is_unordered]);
    }
    let [nan, zero] = [0x7fc0_0000u32, 0].map(|bits| expander.constant(Types::FLOAT, ConstKind::Bits(bits.into())));
    let (chosen, word) = (expander.select(is_unordered, nan, zero), expander.module.types.intern(Type::Int(32)));
    expander.emit(Opcode::Cast(CastOp::FloatToSigned), word, &[chosen]);
}
