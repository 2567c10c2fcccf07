//! What a CPU leaves to its libraries, and a GPU must compute in place.

use crate::translate::prelude::*;
use crate::translate::{by_lane, no_library, shorten_to_half, widen_half};

/// The bits of a float's fraction, and the bias of its exponent.
fn format(ty: Ty) -> (u64, u64) {
    if ty == Ty::F32 { (23, 127) } else { (52, 1023) }
}

pub fn routine_in_place(t: &mut Translator, name: &str, args: &[&[Value]], _: &[Ty]) -> Result<Parts> {
    match (name, args) {
        ("ldexpf" | "ldexp", &[&[value], &[exponent]]) => Ok(one(scale(t.b, value, exponent))),
        ("__powisf2" | "__powidf2", &[&[base], &[exponent]]) => Ok(one(power(t.b, base, exponent))),
        _ => Err(no_library(name, "call a function of the device's own library, and link that into the module")),
    }
}

/// For an exponent that a normal number can have.
fn power_of_two(b: &mut Builder, ty: Ty, exponent: Value) -> Value {
    let (fraction, bias) = format(ty);
    let biased = b.with(Op::Add, exponent, bias);
    let field = b.resize(Op::Zext, biased, Ty::holding(ty.bits()));
    let bits = b.with(Op::Shl, field, fraction);
    b.bitcast(bits, ty)
}

/// In three products. The first two stop short of the denormals by a whole fraction, so only the last one rounds.
fn scale(b: &mut Builder, mut value: Value, mut exponent: Value) -> Value {
    let (ty, (fraction, bias)) = (b.ty(value), format(b.ty(value)));
    let least = 1u64.wrapping_sub(bias);
    let [zero, up, down, lowest] =
        [0, bias, least.wrapping_add(fraction + 1), least].map(|number| b.constant(Ty::I32, number));
    for _ in 0..2 {
        let (is_large, is_small) = (b.binary(Op::Slt, up, exponent), b.binary(Op::Slt, exponent, lowest));
        let step = b.select(is_small, down, zero);
        let step = b.select(is_large, up, step);
        let factor = power_of_two(b, ty, step);
        (value, exponent) = (b.binary(Op::FMul, value, factor), b.binary(Op::Sub, exponent, step));
    }
    let raised = b.binary(Op::SMax, exponent, lowest);
    let rest = b.binary(Op::SMin, raised, up);
    let factor = power_of_two(b, ty, rest);
    b.binary(Op::FMul, value, factor)
}

/// By squaring, in the order of the runtime's routine.
fn power(b: &mut Builder, base: Value, exponent: Value) -> Value {
    let ty = b.ty(base);
    let (unit, zero) = (b.constant(ty, format(ty).1 << format(ty).0), b.constant(Ty::I32, 0));
    let product = match b.function.constant(exponent) {
        Some(bits) => {
            let (count, mut square, mut product) = ((bits as i32).unsigned_abs(), base, None);
            for bit in 0..u32::BITS - count.leading_zeros() {
                if count >> bit & 1 != 0 {
                    product = Some(product.map_or(square, |so_far| b.binary(Op::FMul, so_far, square)));
                }
                square = b.binary(Op::FMul, square, square);
            }
            product.unwrap_or(unit)
        }
        None => power_in_loop(b, base, exponent, unit),
    };
    let (is_negative, inverse) = (b.binary(Op::Slt, exponent, zero), b.binary(Op::FDiv, unit, product));
    b.select(is_negative, inverse, product)
}

fn power_in_loop(b: &mut Builder, base: Value, exponent: Value, unit: Value) -> Value {
    let (ty, [again, done], count) = (b.ty(base), [(); 2].map(|()| b.new_block()), b.unary(Op::Abs, exponent));
    b.jump(Edge { args: vec![unit, base, count], ..Edge::to(again, 1.0) });
    b.block = again;
    let [so_far, square, count] = [ty, ty, Ty::I32].map(|ty| b.param(again, ty));
    let (is_odd, more) = (b.resize(Op::Zext, count, Ty::I1), b.binary(Op::FMul, so_far, square));
    let args = vec![b.select(is_odd, more, so_far), b.binary(Op::FMul, square, square), b.with(Op::LShr, count, 1)];
    let (product, goes_on) = (args[0], b.with(Op::Ne, args[2], 0));
    b.branch(goes_on, Edge { args, ..Edge::to(again, 0.75) }, Edge::to(done, 0.25));
    b.block = done;
    product
}

/// The fraction and the exponent. Zero and what is not finite stay as they are.
fn split_float(b: &mut Builder, value: Value) -> [Value; 2] {
    let (ty, (fraction, bias)) = (b.ty(value), format(b.ty(value)));
    let (int, field_mask) = (Ty::holding(ty.bits()), 2 * bias + 1);
    let field_of = |b: &mut Builder, bits| {
        let lowered = b.with(Op::LShr, bits, fraction);
        let word = b.resize(Op::Zext, lowered, Ty::I32);
        b.with(Op::And, word, field_mask)
    };
    let bits = b.bitcast(value, int);
    let field = field_of(b, bits);
    let (is_denormal, [lift, zero]) = (b.with(Op::Eq, field, 0), [fraction, 0].map(|own| b.constant(Ty::I32, own)));
    let lift = b.select(is_denormal, lift, zero);
    let factor = power_of_two(b, ty, lift);
    let normal = b.binary(Op::FMul, value, factor);
    let bits = b.bitcast(normal, int);
    let field = field_of(b, bits);
    let (from_one, rest) = (b.with(Op::Sub, field, 1), b.with(Op::And, bits, !(field_mask << fraction)));
    let (is_number, half) = (b.with(Op::Ult, from_one, field_mask - 1), b.with(Op::Or, rest, (bias - 1) << fraction));
    let (half, exponent) = (b.bitcast(half, ty), b.with(Op::Sub, field, bias - 1));
    let exponent = b.binary(Op::Sub, exponent, lift);
    [b.select(is_number, half, value), b.select(is_number, exponent, zero)]
}

/// Does `compute` on each lane as a `float` or a `double`.
fn on_floats(
    t: &mut Translator,
    inst: &ir::Inst,
    operands: &[ir::Value],
    compute: &mut dyn FnMut(&mut Builder, &[Value]) -> Value,
) -> Result<Parts> {
    by_lane(t, inst, operands, &mut |t, args| {
        let (ty, mut values) = (args[0].ty, Parts::new());
        if args[0].bits > 64 {
            return Err(Fault::because("there is no library"));
        }
        for arg in args {
            values.extend(if t.cx.is_half(ty) { widen_half(t, arg)?.parts } else { arg.parts.clone() });
        }
        let result = one(compute(t.b, &values));
        if t.cx.is_half(ty) { shorten_to_half(t, Types::FLOAT, &result, ty) } else { Ok(result) }
    })
}

pub fn fraction_and_exponent(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let (types, mut exponents) = (&t.cx.module.types, Parts::new());
    let wanted = Ty::holding(t.cx.layout.bits(types.lane(types.member(inst.ty, 1).expect("it has two results"))));
    let mut parts = on_floats(t, inst, &inst.operands[1..], &mut |b, args| {
        let [fraction, exponent] = split_float(b, args[0]);
        exponents.push(b.resize(Op::Sext, exponent, wanted));
        fraction
    })?;
    parts.extend(exponents);
    Ok(parts)
}

/// It is exact only while the quotient is, which `afn` allows.
pub fn rough_remainder(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    on_floats(t, inst, &inst.operands, &mut |b, args| {
        let quotient = b.binary(Op::FDiv, args[0], args[1]);
        let whole = b.unary(Op::FTrunc, quotient);
        let negated = b.unary(Op::FNeg, whole);
        let rest = b.compute(Op::Fma, b.ty(whole), &[negated, args[1], args[0]]);
        // The divisor may be infinite.
        let is_zero = b.with(Op::FOeq, whole, 0);
        b.select(is_zero, args[0], rest)
    })
}
