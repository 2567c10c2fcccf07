//! Floats. `float` and `double` are machine values; `fp128` is a pair.

use super::arithmetic::{apply, apply_with, negate_if};
use super::integer_intrinsics::{integer_intrinsic, min_or_max};
use super::integers::{
    as_int, int_compare, int_constant, int_operand, is_negative, narrow_int, resize_int, select_int, select_parts,
    shift_by,
};
use super::pairs::operation;
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{FloatKind, FloatPredicate, IntegerIntrinsic};
use crate::translate::prelude::*;

/// How the libraries name a format, and how it is laid out.
#[derive(Clone, Copy)]
pub struct Format {
    /// In the runtime's names, such as `__addtf3`.
    pub mode: &'static str,
    /// After the C library's names, such as `sinl`, if it has any for this format.
    suffix: Option<&'static str>,
    fraction_bits: u32,
    pub ty: Ty,
    pub parts: &'static [Ty],
}

impl Format {
    /// The C library's name for this format's version of a routine.
    pub fn routine(&self, name: &str) -> Result<String> {
        let lacking = || {
            unsupported(format!("`{name}` of `fp128`"))
                .note("the C library has no such routine, since its `long double` is a `double`")
        };
        Ok(format!("{name}{}", self.suffix.ok_or_else(lacking)?))
    }
}

/// The operation for a predicate, or `Const` if it is always or never true, and whether it takes its operands swapped.
pub fn float_comparison(predicate: FloatPredicate) -> (Op, bool) {
    const ORDERED: [Op; 8] = [Op::Const, Op::FOeq, Op::FOlt, Op::FOle, Op::FOlt, Op::FOle, Op::FOne, Op::FOrd];
    const UNORDERED: [Op; 8] = [Op::FUno, Op::FUeq, Op::FUlt, Op::FUle, Op::FUlt, Op::FUle, Op::FUne, Op::Const];
    let (outcomes, unordered) = (predicate.0 & 7, predicate.0 & FloatPredicate::UNORDERED != 0);
    let op = if unordered { UNORDERED } else { ORDERED }[usize::from(outcomes)];
    let greater = outcomes & !FloatPredicate::EQUAL == FloatPredicate::GREATER;
    (op, greater)
}

/// The operation that a routine of the C library stands for.
pub fn math_op(name: &str) -> Option<Op> {
    match name {
        "sqrt" => Some(Op::FSqrt),
        "trunc" => Some(Op::FTrunc),
        "rint" | "nearbyint" => Some(Op::RoundEven),
        "fminimum_num" => Some(Op::FMinimumNum),
        "fmaximum_num" => Some(Op::FMaximumNum),
        _ => Op::named(name),
    }
}

pub fn float_format(cx: &Context, ty: TypeId) -> Result<Format> {
    let (mode, suffix, fraction_bits, parts): (_, _, _, &[Ty]) = match cx.module.types[ty] {
        Type::Float(FloatKind::Single) => ("sf", "f", 23, &[Ty::F32]),
        Type::Float(FloatKind::Double) => ("df", "", 52, &[Ty::F64]),
        Type::Float(FloatKind::Quad) => ("tf", "l", 112, &[Ty::I64; 2]),
        _ => return Err(unsupported(format!("arithmetic on `{}`", cx.module.types.show(ty)))),
    };
    let suffix = Some(suffix).filter(|&own| own != "l" || cx.subtarget.long_double_bits == 128);
    Ok(Format { mode, suffix, fraction_bits, ty: if let [ty] = *parts { ty } else { Ty::F128 }, parts })
}

/// An operation on floats of one format. Without a `result`, it yields that too.
pub fn on_floats(t: &mut Translator, op: Op, result: Option<Ty>, args: &[&Scalar]) -> Result<Parts> {
    let ty = float_format(t.cx, args[0].ty)?.ty;
    operation(t, op, result.unwrap_or(ty), &Vec::from_iter(args.iter().map(|arg| (ty, &arg.parts[..]))))
}

pub fn float_arithmetic(t: &mut Translator, op: FloatOp, left: &Scalar, right: &Scalar) -> Result<Parts> {
    let op = match op {
        FloatOp::Add => Op::FAdd,
        FloatOp::Sub => Op::FSub,
        FloatOp::Mul => Op::FMul,
        FloatOp::Div => Op::FDiv,
        FloatOp::Rem => Op::FRem,
    };
    on_floats(t, op, None, &[left, right])
}

pub fn float_negate(b: &mut Builder, value: &Scalar) -> Parts {
    change_sign(b, value, Op::FNeg, Op::Xor, 0)
}

/// Applies `op` to a machine float, or else `on_bits` to the limb that holds the sign, with the sign bit xor `flip`.
fn change_sign(b: &mut Builder, value: &Scalar, op: Op, on_bits: Op, flip: u64) -> Parts {
    let mut parts = value.parts.clone();
    let (top, ty) = (parts.len() - 1, b.ty(parts[0]));
    parts[top] =
        if ty.is_float() { b.unary(op, parts[top]) } else { b.with(on_bits, parts[top], ty.sign_bit() ^ flip) };
    parts
}

pub fn float_compare(t: &mut Translator, predicate: FloatPredicate, left: &Scalar, right: &Scalar) -> Result<Value> {
    let ((op, greater), unordered) = (float_comparison(predicate), predicate.0 & FloatPredicate::UNORDERED != 0);
    let (left, right) = if greater { (right, left) } else { (left, right) };
    Ok(if op == Op::Const {
        t.b.constant(Ty::I1, unordered.into())
    } else {
        on_floats(t, op, Some(Ty::I1), &[left, right])?[0]
    })
}

pub fn float_resize(t: &mut Translator, value: &Scalar, to: TypeId) -> Result<Parts> {
    let (source, result) = (float_format(t.cx, value.ty)?, float_format(t.cx, to)?);
    on_floats(t, if source.ty < result.ty { Op::FExt } else { Op::FDemote }, Some(result.ty), &[value])
}

/// The type through which an integer of up to 128 bits is converted. The routines for pairs start at 64.
fn converted_type(bits: u32, format: Format) -> Ty {
    if bits > 64 { Ty::I128 } else { Ty::holding(bits.max(if format.ty.is_pair() { 64 } else { 32 })) }
}

pub fn float_to_int(t: &mut Translator, value: &Scalar, bits: u32, sign: Signedness) -> Result<Int> {
    let format = float_format(t.cx, value.ty)?;
    let whole = if bits > 128 {
        float_to_huge(t, value, bits, format)?
    } else {
        let (op, ty) = (if sign == Signed { Op::FToS } else { Op::FToU }, converted_type(bits, format));
        Int { bits: ty.bits(), limbs: on_floats(t, op, Some(ty), &[value])? }
    };
    Ok(narrow_int(t.b, &whole, bits))
}

/// Shifts the significand by the exponent, since the runtime stops at 128 bits.
fn float_to_huge(t: &mut Translator, value: &Scalar, bits: u32, format: Format) -> Result<Int> {
    let pattern = as_int(t.b, value);
    let negative = is_negative(t.b, &pattern);
    let exponent_bits = value.bits - format.fraction_bits - 1;
    let exponent = shift_by(t.b, BinaryOp::LShr, &pattern, format.fraction_bits);
    let exponent = narrow_int(t.b, &exponent, exponent_bits);
    let width = bits + format.fraction_bits;
    let exponent = resize_int(t.b, &exponent, width, Unsigned);
    let exponent = apply_with(t, BinaryOp::Sub, &exponent, (1 << (exponent_bits - 1)) - 1)?;
    let fraction = narrow_int(t.b, &pattern, format.fraction_bits);
    let (fraction, unit) = (resize_int(t.b, &fraction, width, Unsigned), int_constant(t.b, width, 1));
    let hidden = shift_by(t.b, BinaryOp::Shl, &unit, format.fraction_bits);
    let significand = apply(t, BinaryOp::Or, &fraction, &hidden)?;
    let scaled = apply(t, BinaryOp::Shl, &significand, &exponent)?;
    let magnitude = shift_by(t.b, BinaryOp::LShr, &scaled, format.fraction_bits);
    let (below_one, zero) = (is_negative(t.b, &exponent), int_constant(t.b, width, 0));
    let magnitude = select_int(t.b, below_one, &zero, &magnitude);
    negate_if(t, negative, &magnitude)
}

pub fn int_to_float(t: &mut Translator, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
    let format = float_format(t.cx, to)?;
    if int.bits > 128 {
        return huge_to_float(t, int, to, sign);
    }
    let ty = converted_type(int.bits, format);
    let whole = resize_int(t.b, int, ty.bits(), sign);
    operation(t, if sign == Signed { Op::SToF } else { Op::UToF }, format.ty, &[(ty, &whole.limbs)])
}

/// Converts the top 128 bits, with a sticky bit for the rest, and scales the result.
fn huge_to_float(t: &mut Translator, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
    let negative = if sign == Signed { is_negative(t.b, int) } else { t.b.constant(Ty::I1, 0) };
    let magnitude = negate_if(t, negative, int)?;
    let zeros = integer_intrinsic(t, IntegerIntrinsic::LeadingZeros, std::slice::from_ref(&magnitude), int.bits)?;
    let spare = t.b.constant(Ty::I64, (int.bits - 128).into());
    let scale = t.b.binary(Op::USubSat, spare, zeros.limbs[0]);
    let count = resize_int(t.b, &int_operand(t.b, scale), int.bits, Unsigned);
    let kept = apply(t, BinaryOp::LShr, &magnitude, &count)?;
    let restored = apply(t, BinaryOp::Shl, &kept, &count)?;
    let inexact = int_compare(t.b, IntPredicate::Ne, &restored, &magnitude);
    let (kept, sticky) = (narrow_int(t.b, &kept, 128), resize_int(t.b, &int_operand(t.b, inexact), 128, Unsigned));
    let kept = apply(t, BinaryOp::Or, &kept, &sticky)?;
    let rounded = int_to_float(t, &kept, to, Unsigned)?;
    let scaled = with_exponent(t, "ldexp", &t.cx.typed(to, rounded), &int_operand(t.b, scale))?;
    let negated = float_negate(t.b, &t.cx.typed(to, scaled.clone()));
    Ok(select_parts(t.b, negative, &negated, &scaled))
}

/// A float operation, by the name of its `double` routine in the C library.
pub fn math_routine(t: &mut Translator, name: &str, args: &[Scalar]) -> Result<Parts> {
    if name == "fabs" {
        return Ok(change_sign(t.b, &args[0], Op::FAbs, Op::And, u64::MAX));
    }
    if let Some(op) = math_op(name) {
        return on_floats(t, op, None, &Vec::from_iter(args));
    }
    let format = float_format(t.cx, args[0].ty)?;
    let arguments = Vec::from_iter(args.iter().map(|arg| &arg.parts[..]));
    t.library_call(&format.routine(name)?, &arguments, format.parts)
}

pub fn multiply_add(t: &mut Translator, args: &[Scalar]) -> Result<Parts> {
    if t.cx.contracts && !float_format(t.cx, args[0].ty)?.ty.is_pair() {
        return on_floats(t, Op::FMulAdd, None, &Vec::from_iter(args));
    }
    let product = float_arithmetic(t, FloatOp::Mul, &args[0], &args[1])?;
    float_arithmetic(t, FloatOp::Add, &t.cx.typed(args[0].ty, product), &args[2])
}

/// `ldexp` or `powi`.
pub fn with_exponent(t: &mut Translator, name: &str, value: &Scalar, exponent: &Int) -> Result<Parts> {
    let (format, exponent) = (float_format(t.cx, value.ty)?, resize_int(t.b, exponent, 32, Signed));
    let name = if name == "powi" { format!("__powi{}2", format.mode) } else { format.routine(name)? };
    t.library_call(&name, &[&value.parts, &exponent.limbs], format.parts)
}

pub fn math_to_int(t: &mut Translator, name: &str, value: &Scalar, bits: u32) -> Result<Parts> {
    let name = float_format(t.cx, value.ty)?.routine(name)?;
    let result = t.library_call(&name, &[&value.parts], &[Ty::I64])?;
    Ok(resize_int(t.b, &int_operand(t.b, result[0]), bits, Signed).limbs)
}

pub fn saturating_to_int(t: &mut Translator, value: &Scalar, bits: u32, sign: Signedness) -> Result<Parts> {
    if matches!(bits, 32 | 64) && !float_format(t.cx, value.ty)?.ty.is_pair() {
        return on_floats(t, if sign == Signed { Op::FToSSat } else { Op::FToUSat }, Some(Ty::holding(bits)), &[value]);
    }
    let mut result = float_to_int(t, value, bits, sign)?;
    // A limit that the format rounds outward is still the first value that saturates.
    for (greatest, beyond) in [(false, FloatPredicate::LESS), (true, FloatPredicate::GREATER)] {
        let limit = min_or_max(t.b, bits, sign, greatest);
        let bound = int_to_float(t, &limit, value.ty, sign)?;
        let bound = t.cx.typed(value.ty, bound);
        let saturates = float_compare(t, FloatPredicate(beyond | FloatPredicate::EQUAL), value, &bound)?;
        result = select_int(t.b, saturates, &limit, &result);
    }
    let nan = float_compare(t, FloatPredicate(FloatPredicate::UNORDERED), value, value)?;
    let zero = int_constant(t.b, bits, 0);
    Ok(select_int(t.b, nan, &zero, &result).limbs)
}

/// `is.fpclass`.
pub fn float_class(t: &mut Translator, value: &Scalar, classes: u64) -> Result<Value> {
    let fraction_bits = match t.cx.module.types[value.ty] {
        Type::Float(FloatKind::Half) => 10,
        Type::Float(FloatKind::BFloat) => 7,
        _ => float_format(t.cx, value.ty)?.fraction_bits,
    };
    let pattern = as_int(t.b, value);
    let mut top = pattern.top();
    // Of a lower part, it only matters whether it is zero.
    if let [low, _] = pattern.limbs[..] {
        let is_set = t.b.with(Op::Ne, low, 0);
        let sticky = t.b.resize(Op::Zext, is_set, Ty::I64);
        top = t.b.binary(Op::Or, top, sticky);
    }
    let [fraction, classes] = [u64::from(fraction_bits % 64), classes].map(|number| t.b.constant_like(top, number));
    let is_member = t.b.compute(Op::IsClass, t.b.ty(top), &[top, fraction, classes]);
    Ok(t.b.resize(Op::Zext, is_member, Ty::I1))
}
