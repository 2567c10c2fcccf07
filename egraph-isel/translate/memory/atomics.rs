//! Atomic updates. Each is pinned, so it happens exactly once.

use super::access::load_piece;
use crate::translate::prelude::*;
use crate::translate::values::{
    as_int, float_arithmetic, int_operand, math_routine, reinterpret, shorten_to_half, widen_half,
};

/// Computes what is stored from the old value.
pub type Change<'a> = &'a dyn Fn(&mut Translator, Value) -> Result<Value>;

/// Applies a change to so much memory, and yields the old value.
type Update<'a> = &'a dyn Fn(&mut Translator, Ty, Change) -> Result<Value>;
/// Takes the address, the expected value and the new one, and yields the old one.
type Exchange<'a> = &'a dyn Fn(&mut Translator, [Value; 3]) -> Result<Value>;

/// The two ends of a loop that changes a word atomically.
pub struct Retry {
    pub load: fn(&mut Translator, Value, Ty) -> Value,
    /// Takes the address, the word that was loaded and the new one, and yields whether it has stored that.
    pub store: fn(&mut Translator, [Value; 3]) -> Result<Value>,
}

pub const LOAD_RESERVED: Retry = Retry {
    load: |t, address, word| pinned_result(t.b, Op::LoadReserved, word, &[address]),
    store: |t, [address, _, new]| Ok(pinned_result(t.b, Op::StoreConditional, Ty::I1, &[address, new])),
};

pub const COMPARE_EXCHANGE: Retry = Retry {
    load: |t, address, word| {
        load_piece(t, word, Address { volatile: true, ..Address::new(address, word.bytes().into()) })
    },
    store: |t, args| {
        let found = pinned_result(t.b, Op::CompareExchange, t.b.ty(args[1]), &args);
        Ok(t.b.binary(Op::Eq, found, args[1]))
    },
};

fn atomic_operand(t: &mut Translator, operand: ir::Value) -> Result<Value> {
    let scalar = t.scalar(operand)?;
    let is_word =
        scalar.int().is_native() && scalar.bits >= 8 && scalar.parts.len() == 1 && t.b.ty(scalar.parts[0]).is_int();
    if is_word {
        Ok(scalar.parts[0])
    } else {
        Err(unsupported(format!("an atomic update of `{}`", t.cx.module.types.show(scalar.ty))))
    }
}

fn pinned_result(b: &mut Builder, op: Op, ty: Ty, args: &[Value]) -> Value {
    let value = b.compute(op, ty, args);
    b.pin(value)
}

/// An update as one instruction. Unless it `fetches` the old value, that may be one which yields nothing.
pub fn atomic_instruction(t: &mut Translator, inst: &ir::Inst, fetches: bool) -> Result<Parts> {
    let Opcode::AtomicUpdate(operation, _) = &inst.opcode else {
        return compare_exchange(t, inst, &|t, args| {
            Ok(pinned_result(t.b, Op::CompareExchange, t.b.ty(args[1]), &args))
        });
    };
    let (address, mut value) = (t.address(inst.operands[0])?.base, atomic_operand(t, inst.operands[1])?);
    let (fetching, silent) = atomic_ops(operation).ok_or_else(|| unsupported(format!("`atomicrmw {operation}`")))?;
    let zero = t.b.constant_like(value, 0);
    if &**operation == "sub" {
        value = t.b.binary(Op::Sub, zero, value);
    }
    if let (Some(op), false) = (silent, fetches) {
        t.b.effect(op, &[address, value]);
        return Ok(one(zero));
    }
    Ok(one(pinned_result(t.b, fetching, t.b.ty(value), &[address, value])))
}

/// Any update as a loop. A comparison that fails has only loaded, so `after_compare` may have to order it.
pub fn atomic_loop(t: &mut Translator, inst: &ir::Inst, retry: &Retry, after_compare: Option<Op>) -> Result<Parts> {
    if let Opcode::AtomicUpdate(operation, _) = &inst.opcode {
        let address = t.address(inst.operands[0])?.base;
        return composed_update(t, inst, operation, &|t, ty, change| retry_loop(t, retry, address, ty, None, change));
    }
    compare_exchange(t, inst, &|t, [address, expected, new]| {
        let old = retry_loop(t, retry, address, t.b.ty(new), Some(expected), &|_, _| Ok(new))?;
        after_compare.into_iter().for_each(|fence| t.b.effect(fence, &[]));
        Ok(old)
    })
}

pub fn compare_exchange(t: &mut Translator, inst: &ir::Inst, exchange: Exchange) -> Result<Parts> {
    let address = t.address(inst.operands[0])?.base;
    let (expected, new) = (atomic_operand(t, inst.operands[1])?, atomic_operand(t, inst.operands[2])?);
    let old = exchange(t, [address, expected, new])?;
    Ok([old, t.b.binary(Op::Eq, old, expected)][..].into())
}

/// An `atomicrmw` as plain arithmetic, which `update` applies to memory.
pub fn composed_update(t: &mut Translator, inst: &ir::Inst, operation: &str, update: Update) -> Result<Parts> {
    let value = t.scalar(inst.operands[1])?;
    let is_float = matches!(t.cx.module.types[value.ty], ir::Type::Float(_));
    let is_scalar = t.cx.module.types.lanes(value.ty).is_none();
    let fits = operation == "xchg" || operation.starts_with('f') == is_float;
    if !fits || !is_scalar || t.cx.layout.stored_bits(value.ty) < value.bits || !matches!(value.bits, 8 | 16 | 32 | 64)
    {
        return Err(unsupported(format!("`atomicrmw {operation}` of `{}`", t.cx.module.types.show(value.ty))));
    }
    let change = |t: &mut Translator, old| {
        if operation == "xchg" || !is_float {
            let bits = as_int(t.b, &value).top();
            return updated(t.b, operation, old, bits);
        }
        let old = reinterpret(t, &int_operand(t.b, old), value.ty);
        let new = updated_float(t, operation, [t.cx.typed(value.ty, old), value.clone()])?;
        Ok(t.b.bitcast(new[0], Ty::holding(value.bits)))
    };
    let old = update(t, Ty::holding(value.bits), &change)?;
    Ok(reinterpret(t, &int_operand(t.b, old), value.ty))
}

pub fn updated(b: &mut Builder, operation: &str, old: Value, value: Value) -> Result<Value> {
    let mut either = |is_low: (Op, Value, Value), (op, amount): (Op, Option<Value>), otherwise: Option<Value>| {
        let [zero, unit] = [0, 1].map(|number| b.constant_like(old, number));
        let (stepped, holds) = (b.binary(op, old, amount.unwrap_or(unit)), b.binary(is_low.0, is_low.1, is_low.2));
        b.select(holds, stepped, otherwise.unwrap_or(zero))
    };
    Ok(match operation {
        "uinc_wrap" => either((Op::Ult, old, value), (Op::Add, None), None),
        "usub_cond" => either((Op::Ule, value, old), (Op::Sub, Some(value)), Some(old)),
        "udec_wrap" => {
            let less = b.with(Op::Sub, old, 1);
            b.binary(Op::UMin, less, value)
        }
        "nand" => {
            let both = b.binary(Op::And, old, value);
            b.not(both)
        }
        "xchg" => value,
        _ => {
            let op = match operation {
                "max" => Some(Op::SMax),
                "min" => Some(Op::SMin),
                "usub_sat" => Some(Op::USubSat),
                "add" | "sub" | "and" | "or" | "xor" | "umax" | "umin" => Op::named(operation),
                _ => None,
            };
            b.binary(op.ok_or_else(|| unsupported(format!("`atomicrmw {operation}`")))?, old, value)
        }
    })
}

pub fn updated_float(t: &mut Translator, operation: &str, args: [Scalar; 2]) -> Result<Parts> {
    if t.cx.is_half(args[0].ty) {
        let wide = [widen_half(t, &args[0])?, widen_half(t, &args[1])?];
        let new = updated_float(t, operation, wide)?;
        return shorten_to_half(t, ir::Types::FLOAT, &new, args[0].ty);
    }
    match operation {
        "fadd" => float_arithmetic(t, ir::FloatOp::Add, &args[0], &args[1]),
        "fsub" => float_arithmetic(t, ir::FloatOp::Sub, &args[0], &args[1]),
        "fmax" | "fmin" | "fmaximum" | "fminimum" => math_routine(t, operation, &args),
        _ => Err(unsupported(format!("`atomicrmw {operation}`"))),
    }
}

/// Stores what `change` makes of the old value, unless that is not the `expected` one, and returns the old value.
/// A byte or a half is changed within its word.
pub fn retry_loop(
    t: &mut Translator,
    retry: &Retry,
    address: Value,
    ty: Ty,
    expected: Option<Value>,
    change: Change,
) -> Result<Value> {
    let (word, [again, store, done]) = (ty.max(Ty::I32), [(); 3].map(|()| t.b.new_block()));
    let skew = t.b.with(Op::And, address, if ty < word { 3 } else { 0 });
    let (aligned, shift) = (t.b.binary(Op::Sub, address, skew), t.b.with(Op::Shl, skew, 3));
    let shift = t.b.resize(Op::Zext, shift, word);
    t.b.function.info.has_ordered_accesses = true;
    t.b.jump(Edge::to(again, 1.0));

    t.b.block = again;
    let whole = (retry.load)(t, aligned, word);
    let lowered = t.b.binary(Op::LShr, whole, shift);
    let old = t.b.resize(Op::Zext, lowered, ty);
    let goes_on = match expected {
        Some(expected) => t.b.binary(Op::Eq, old, expected),
        None => t.b.constant(Ty::I1, 1),
    };
    t.b.branch(goes_on, Edge::to(store, 0.9), Edge::to(done, 0.1));

    t.b.block = store;
    let mut new = change(t, old)?;
    if ty < word {
        let flips = t.b.binary(Op::Xor, old, new);
        let flips = t.b.resize(Op::Zext, flips, word);
        let flips = t.b.binary(Op::Shl, flips, shift);
        new = t.b.binary(Op::Xor, whole, flips);
    }
    let is_stored = (retry.store)(t, [aligned, whole, new])?;
    t.b.branch(is_stored, Edge::to(done, 0.9), Edge::to(again, 0.1));
    t.b.block = done;
    Ok(old)
}

/// The operations that stand for an `atomicrmw`: the one that yields the old value, and the one that does not.
pub fn atomic_ops(operation: &str) -> Option<(Op, Option<Op>)> {
    Some(match operation {
        "add" | "sub" => (Op::FetchAdd, Some(Op::StoreAdd)),
        "and" => (Op::FetchAnd, Some(Op::StoreAnd)),
        "or" => (Op::FetchOr, Some(Op::StoreOr)),
        "xor" => (Op::FetchXor, Some(Op::StoreXor)),
        "xchg" => (Op::Exchange, None),
        _ => return None,
    })
}
