//! Vector predication, and the intrinsics that are a few steps for each lane.

use super::builder::Expander;
use super::strict::{float_predicate, text_of};
use crate::ir::{
    BinaryOp, CastOp, ConstKind, FloatOp, Inst, IntPredicate, Intrinsic, Opcode, Type, TypeId, Types, Value,
};
use crate::llvm::keywords::{binary_op, cast_op, float_op, int_predicate};

fn lane_count(expander: &Expander, vector: Value) -> Option<u32> {
    expander.module.types.lanes(expander.type_of(vector)).filter(|&count| u64::from(count) <= crate::support::MAX_PARTS)
}

/// The lanes of a mask that lie below a length.
fn enabled(expander: &mut Expander, mask: Value, length: Value) -> Value {
    let (ty, zero) = (expander.type_of(mask), expander.constant(expander.type_of(length), ConstKind::Zero));
    let active = expander.call("llvm.get.active.lane.mask", ty, &[zero, length]);
    expander.emit(Opcode::Binary(BinaryOp::And), ty, &[mask, active])
}

/// A lane that is switched off has no specified result, and no operation on values traps, so most need no mask.
pub fn predicated(expander: &mut Expander, operation: &str, call: &Inst) -> Option<()> {
    let (ty, arguments) = (call.ty, &call.operands[1..]);
    match (operation, arguments) {
        ("select", &[mask, then, otherwise, _]) => expander.select(mask, then, otherwise),
        ("merge", &[mask, then, otherwise, length]) => {
            let mask = enabled(expander, mask, length);
            expander.select(mask, then, otherwise)
        }
        ("load" | "gather" | "store" | "scatter", &[ref operands @ .., mask, length]) => {
            let mut operands = [operands, &[enabled(expander, mask, length)]].concat();
            operands.extend((ty != Types::VOID).then(|| expander.constant(ty, ConstKind::Undefined)));
            expander.call(&format!("llvm.masked.{operation}"), ty, &operands)
        }
        ("cttz.elts", &[vector, _, mask, length]) => first_set_lane(expander, ty, vector, mask, length)?,
        (_, &[start, vector, mask, length]) if let Some(kind) = operation.strip_prefix("reduce.") => {
            let (mask, mut total) = (enabled(expander, mask, length), start);
            let kind = [("fmin", "minnum"), ("fmax", "maxnum"), ("fminimum", "minimum"), ("fmaximum", "maximum")]
                .into_iter()
                .find_map(|(own, plain)| (own == kind).then_some(plain))
                .unwrap_or(kind);
            for index in 0..lane_count(expander, vector)? {
                let [lane, is_on] = [vector, mask].map(|own| expander.lane(own, index));
                let next = plain(expander, kind, ty, &[total, lane])?;
                total = expander.select(is_on, next, total);
            }
            total
        }
        ("icmp", &[left, right, predicate, _, _]) => {
            expander.emit(Opcode::Compare(int_predicate(text_of(expander, predicate)?)?), ty, &[left, right])
        }
        ("fcmp", &[left, right, predicate, _, _]) => {
            expander.emit(float_predicate(expander, predicate)?, ty, &[left, right])
        }
        ("roundtozero", &[value, _, _]) => expander.call("llvm.trunc", ty, &[value]),
        (_, &[ref values @ .., _, _]) => plain(expander, operation, ty, values)?,
        _ => return None,
    };
    Some(())
}

/// The instruction or the intrinsic of that name.
fn plain(expander: &mut Expander, operation: &str, ty: TypeId, values: &[Value]) -> Option<Value> {
    let (opcode, name) = match values {
        [_] if operation == "fneg" => (Some(Opcode::FloatNegate), String::new()),
        [_] => (cast_op(operation).map(Opcode::Cast), format!("llvm.{operation}")),
        [_, _] => {
            let arithmetic = binary_op(operation).map(Opcode::Binary).or(float_op(operation).map(Opcode::Float));
            (arithmetic, format!("llvm.{operation}"))
        }
        _ => (None, format!("llvm.{operation}")),
    };
    match opcode {
        Some(opcode) => Some(expander.emit(opcode, ty, values)),
        None => Intrinsic::named(&name).map(|_| expander.call(&name, ty, values)),
    }
}

fn first_set_lane(expander: &mut Expander, ty: TypeId, vector: Value, mask: Value, length: Value) -> Option<Value> {
    let (mask, zeros) = (enabled(expander, mask, length), expander.constant(expander.type_of(vector), ConstKind::Zero));
    let (kept, is_poison) = (expander.select(mask, vector, zeros), expander.int(1, 0));
    let word = expander.type_of(length);
    let first = expander.call("llvm.experimental.cttz.elts", word, &[kept, is_poison]);
    let first = expander.call("llvm.umin", word, &[first, length]);
    resized(expander, first, ty)
}

fn resized(expander: &mut Expander, value: Value, ty: TypeId) -> Option<Value> {
    let types = &expander.module.types;
    let (&Type::Int(from), &Type::Int(to)) = (&types[types.lane(expander.type_of(value))], &types[types.lane(ty)])
    else {
        return None;
    };
    let cast = [CastOp::Trunc, CastOp::Bitcast, CastOp::ZExt][(to.cmp(&from) as i32 + 1) as usize];
    Some(expander.emit(Opcode::Cast(cast), ty, &[value]))
}

pub fn other(expander: &mut Expander, name: &str, ty: TypeId, arguments: &[Value]) -> Option<()> {
    match (name.strip_prefix("experimental.").unwrap_or(name), arguments) {
        ("vector.partial.reduce.add", &[total, vector]) => {
            partial_sum(expander, Opcode::Binary(BinaryOp::Add), total, vector)?
        }
        ("vector.partial.reduce.fadd", &[total, vector]) => {
            partial_sum(expander, Opcode::Float(FloatOp::Add), total, vector)?
        }
        ("vector.compress", &[vector, mask, mut packed]) => {
            let (word, mut count) = (expander.int_type(32), expander.int(32, 0));
            for index in 0..lane_count(expander, vector)? {
                let [lane, is_on] = [vector, mask].map(|own| expander.lane(own, index));
                let longer = expander.emit(Opcode::InsertElement, ty, &[packed, lane, count]);
                let step = expander.emit(Opcode::Cast(CastOp::ZExt), word, &[is_on]);
                count = expander.emit(Opcode::Binary(BinaryOp::Add), word, &[count, step]);
                packed = expander.select(is_on, longer, packed);
            }
        }
        ("vector.extract.last.active", &[vector, mask, mut last]) => {
            for index in 0..lane_count(expander, vector)? {
                let [lane, is_on] = [vector, mask].map(|own| expander.lane(own, index));
                last = expander.select(is_on, lane, last);
            }
        }
        ("vector.match", &[vector, needles, mask]) => {
            let (word, mut found) = (expander.int_type(32), expander.constant(ty, ConstKind::Zero));
            let order = expander.module.types.intern(Type::Vector(lane_count(expander, vector)?, word));
            for index in 0..lane_count(expander, needles)? {
                let place = expander.module.add_constant(word, ConstKind::Bits(index.into()));
                let places =
                    expander.constant(order, ConstKind::Aggregate(vec![place; lane_count(expander, vector)? as usize]));
                let needle = expander.emit(Opcode::Shuffle, expander.type_of(vector), &[needles, needles, places]);
                let is_equal = expander.emit(Opcode::Compare(IntPredicate::Eq), ty, &[vector, needle]);
                found = expander.emit(Opcode::Binary(BinaryOp::Or), ty, &[found, is_equal]);
            }
            expander.emit(Opcode::Binary(BinaryOp::And), ty, &[found, mask]);
        }
        (name, &[buckets, step, mask]) if let Some(operation) = name.strip_prefix("vector.histogram.") => {
            histogram(expander, operation, buckets, step, mask)?
        }
        ("get.vector.length", &[count, most, is_scalable]) if expander.module.integer(is_scalable) == Some(0) => {
            let own = expander.type_of(count);
            let most = resized(expander, most, own)?;
            let least = expander.call("llvm.umin", own, &[count, most]);
            resized(expander, least, ty)?;
        }
        _ => return None,
    }
    Some(())
}

fn partial_sum(expander: &mut Expander, add: Opcode, mut total: Value, vector: Value) -> Option<()> {
    let (ty, width) = (expander.type_of(total), lane_count(expander, total)?);
    for start in (0..lane_count(expander, vector)?).step_by(width as usize) {
        let start = expander.int(64, start.into());
        let part = expander.call("llvm.vector.extract", ty, &[vector, start]);
        total = expander.emit(add.clone(), ty, &[total, part]);
    }
    Some(())
}

/// Lane by lane, since several may name one bucket. One that is switched off updates a bucket of the frame's instead.
fn histogram(expander: &mut Expander, operation: &str, buckets: Value, step: Value, mask: Value) -> Option<()> {
    let ty = expander.type_of(step);
    let spare = expander.temporary(ty);
    for index in 0..lane_count(expander, buckets)? {
        let [bucket, is_on] = [buckets, mask].map(|own| expander.lane(own, index));
        let bucket = expander.select(is_on, bucket, spare);
        let old = expander.load(ty, bucket);
        let new = plain(expander, operation, ty, &[old, step])?;
        expander.store(new, bucket);
    }
    Some(())
}
