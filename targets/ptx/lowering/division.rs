//! Quicker ways to divide.

use crate::ops::Facts;
use crate::translate::prelude::*;

/// A quotient by a constant, to within one and a half units of the last place.
pub fn by_reciprocal(b: &mut Builder, dividend: Value, divisor: Value) -> Option<Value> {
    let (Some(bits), Ty::F32) = (b.function.constant(divisor), b.ty(divisor)) else { return None };
    let reciprocal = Some(f32::from_bits(bits as u32).recip()).filter(|reciprocal| reciprocal.is_normal())?;
    Some(b.with(Op::FMul, dividend, reciprocal.to_bits().into()))
}

fn known_facts(t: &Translator, value: Value, depth: u32) -> Facts {
    let function = &t.b.function;
    let (definition, unknown) = (&function.values[value], Facts::unknown(function.ty(value)));
    match definition.op {
        Op::Const => Facts::exactly(definition.ty, definition.immediate),
        Op::Opaque => function.promised.get(&value).copied().unwrap_or(unknown),
        _ if depth == DEEPEST_FACT => unknown,
        op => {
            let args = Vec::from_iter(definition.args.iter().map(|&arg| known_facts(t, arg, depth + 1)));
            Facts::of(op, definition.ty, &args)
        }
    }
}

/// A loop often carries its counter extended, and a phi of words is one.
pub fn divide_carried_word(t: &mut Translator, inst: &ir::Inst, op: Op) -> Result<Option<Parts>> {
    let cx = t.cx;
    let is_extension = |own: &ir::Inst| {
        matches!(own.opcode, Opcode::Cast(CastOp::ZExt)) && cx.layout.bits(cx.type_of(own.operands[0])) <= 32
    };
    let is_word = |&value: &ir::Value| match cx.uses.definition(value) {
        Some(own) => is_extension(own),
        None => cx.module.integer(value).is_some_and(|number| number <= u32::MAX.into()),
    };
    let is_phi_of_words = |own: &ir::Inst| matches!(own.opcode, Opcode::Phi) && own.operands.iter().all(is_word);
    if cx.module.types[inst.ty] != Type::Int(64) || !cx.uses.definition(inst.operands[0]).is_some_and(is_phi_of_words) {
        return Ok(None);
    }
    let (dividend, divisor) = (t.single(inst.operands[0])?, t.single(inst.operands[1])?);
    let word = t.b.resize(Op::Zext, dividend, Ty::I32);
    let dividend = t.b.resize(Op::Zext, word, Ty::I64);
    Ok(Some(one(divide_in_words(t, op, dividend, divisor))))
}

/// 64-bit division is slow, so operands that turn out to be small take the 32-bit one. The rules need no test
/// for an unsigned dividend that is known to be small.
pub fn divide_in_words(t: &mut Translator, op: Op, left: Value, right: Value) -> Value {
    if !matches!(op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) || t.b.ty(left) != Ty::I64 {
        return t.b.binary(op, left, right);
    }
    let is_small = |value| known_facts(t, value, 0).zeros >> 32 == u64::from(u32::MAX);
    let is_decided = is_small(left) && (matches!(op, Op::UDiv | Op::URem) || is_small(right));
    if is_decided {
        // Nothing is known of a quotient as such, since it may be unspecified.
        let result = t.b.binary(op, left, right);
        let word = t.b.resize(Op::Zext, result, Ty::I32);
        return t.b.resize(Op::Zext, word, Ty::I64);
    }
    if t.cx.for_size() || t.b.function.constant(right).is_some() {
        return t.b.binary(op, left, right);
    }
    let [short, long, join] = [(); 3].map(|()| t.b.new_block());
    let either = t.b.binary(Op::Or, left, right);
    let are_small = t.b.with(Op::Ule, either, u32::MAX.into());
    t.b.branch(are_small, Edge::to(short, 0.5), Edge::to(long, 0.5));
    t.b.block = short;
    let [dividend, divisor] = [left, right].map(|value| t.b.resize(Op::Zext, value, Ty::I32));
    let result = t.b.binary(if matches!(op, Op::URem | Op::SRem) { Op::URem } else { Op::UDiv }, dividend, divisor);
    let result = t.b.resize(Op::Zext, result, Ty::I64);
    t.b.jump(Edge { target: join, args: vec![result], probability: 1.0 });
    t.b.block = long;
    let result = t.b.binary(op, left, right);
    t.b.jump(Edge { target: join, args: vec![result], probability: 1.0 });
    t.b.block = join;
    t.b.param(join, Ty::I64)
}

/// How many operations deep a value's known bits are looked for.
const DEEPEST_FACT: u32 = 4;
