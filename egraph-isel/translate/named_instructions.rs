//! Intrinsics that stand for one of the target's instructions. Each is that instruction and also its meaning, so that rules
//! see through it.

use super::prelude::*;
use super::values::part_types;
use crate::rules::{Expr, InstId, Kind, Role};

pub fn named_instruction(t: &mut Translator, id: InstId, call: &ir::Inst) -> Result<Value> {
    let (isa, name) = (t.cx.isa, t.cx.callee(call).map_or("", |callee| &callee.name));
    let (record, arguments) = (&isa[id], &call.operands[1..]);
    let mismatch = || Fault::nowhere(format!("this call does not have the type of `{name}`"));
    if let Some(reason) = &record.ban {
        return Err(Fault::nowhere(format!("`{name}` needs `{}`, which is banned, since {reason}", record.name)));
    } else if !t.cx.features.contains(record.requires) {
        return Err(Fault::nowhere(format!("`{name}` needs `{}`, which this processor lacks", record.name)));
    } else if arguments.len() != record.operands.len() - 1 {
        return Err(mismatch());
    }
    let mut inputs = Vec::new();
    for (position, (operand, &argument)) in record.operands[1..].iter().zip(arguments).enumerate() {
        let value = t.single(argument)?;
        let number = t.b.function.constant(value).map(|bits| t.b.ty(value).signed(bits));
        inputs.push(match (operand.role, number) {
            (Role::Use { ty, .. }, _) if ty.bits() == t.b.ty(value).bits() => t.b.bitcast(value, ty),
            (Role::Immediate(range), Some(number)) if range.admits(number) => t.b.constant(Ty::I64, number as u64),
            (Role::Immediate(_), _) => {
                return Err(Fault::nowhere(format!(
                    "argument {} of `{name}` must be a constant: {}",
                    position + 1,
                    operand.role
                )));
            }
            _ => return Err(mismatch()),
        });
    }
    let ty = match part_types(t.cx, call.ty)?[..] {
        [ty] if ty.bits() == record.meaning.ty.bits() => ty,
        _ => return Err(mismatch()),
    };
    inputs.extend(expand(t.b, &record.meaning, &inputs));
    let result = t.b.function.add(Op::Intrinsic, record.meaning.ty, &inputs, t.b.source);
    t.b.function.values[result].immediate = id.0.into();
    t.b.push(Statement::Compute(result));
    Ok(t.b.bitcast(result, ty))
}

/// `None` unless every operation is specified for these operands, as it always is in a meaning.
fn expand(b: &mut Builder, meaning: &Expr, inputs: &[Value]) -> Option<Value> {
    let args: Vec<Value> = meaning.args.iter().map(|arg| expand(b, arg, inputs)).collect::<Option<_>>()?;
    let is_in_range = |count: Value| b.function.constant(count).is_some_and(|count| count < meaning.ty.bits().into());
    match meaning.kind {
        Kind::Literal(bits) => Some(b.constant(meaning.ty, bits)),
        Kind::Variable(index) => Some(inputs[index - 1]),
        Kind::Provided => (b.function.constant(args[0]) == Some(1)).then_some(args[1]),
        Kind::Op(Op::Const) => b.function.constant(args[0]).map(|bits| b.constant(meaning.ty, bits)),
        Kind::Op(op @ (Op::Shl | Op::LShr | Op::AShr)) if is_in_range(args[1]) => {
            Some(b.compute(op, meaning.ty, &args))
        }
        Kind::Op(op) if !op.is_partial() && !meaning.is_leaf_op() => Some(b.compute(op, meaning.ty, &args)),
        _ => None,
    }
}
