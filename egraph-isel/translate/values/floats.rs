//! Floats. `float` and `double` are machine values; `fp128` is two limbs, computed by library calls.

use super::arithmetic::{apply, apply_with, negate_if};
use super::integer_intrinsics::{integer_intrinsic, min_or_max};
use super::integers::{
    as_int, extension_op, fill_upper_bits, int_compare, int_constant, int_operand, is_negative, narrow_int,
    reinterpret, resize_int, select_int, select_parts, shift_by,
};
use crate::ir::Signedness::{Signed, Unsigned};
use crate::ir::{FloatKind, FloatPredicate, IntegerIntrinsic};
use crate::translate::prelude::*;

/// How the libraries name a format, and how it is laid out.
#[derive(Clone, Copy)]
pub struct Format {
    /// In the runtime's names, such as `__addtf3`.
    pub mode: &'static str,
    /// After the C library's names, such as `sinl`.
    pub suffix: &'static str,
    fraction_bits: u32,
    pub parts: &'static [Ty],
}

impl Format {
    fn native(self) -> Option<Ty> {
        Some(self.parts[0]).filter(|ty| ty.is_float())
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
    Ok(Format { mode, suffix, fraction_bits, parts })
}

pub fn float_arithmetic(t: &mut Translator, op: FloatOp, left: &Scalar, right: &Scalar) -> Result<Parts> {
    let format = float_format(t.cx, left.ty)?;
    let (op, routine) = match op {
        FloatOp::Add => (Op::FAdd, "__addtf3"),
        FloatOp::Sub => (Op::FSub, "__subtf3"),
        FloatOp::Mul => (Op::FMul, "__multf3"),
        FloatOp::Div => (Op::FDiv, "__divtf3"),
        FloatOp::Rem => (Op::FRem, "fmodl"),
    };
    match format.native() {
        Some(_) => Ok(one(t.b.binary(op, left.parts[0], right.parts[0]))),
        None => t.library_call(routine, &[&left.parts, &right.parts], format.parts),
    }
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
    match float_format(t.cx, left.ty)?.native() {
        _ if op == Op::Const => Ok(t.b.constant(Ty::I1, unordered.into())),
        Some(_) => Ok(t.b.binary(op, left.parts[0], right.parts[0])),
        None => quad_compare(t, op, left, right),
    }
}

/// Each routine returns a number that compares to zero as the operands do; they differ in what a NaN gives.
fn quad_compare(t: &mut Translator, op: Op, left: &Scalar, right: &Scalar) -> Result<Value> {
    let (routine, test) = match op {
        Op::FOeq => ("__eqtf2", Op::Eq),
        Op::FUne => ("__netf2", Op::Ne),
        Op::FOlt => ("__lttf2", Op::Slt),
        Op::FOle => ("__letf2", Op::Sle),
        Op::FUlt => ("__getf2", Op::Slt),
        Op::FUle => ("__gttf2", Op::Sle),
        Op::FUno => ("__unordtf2", Op::Ne),
        Op::FOrd => ("__unordtf2", Op::Eq),
        _ => {
            let (unordered, equal) = (quad_compare(t, Op::FUno, left, right)?, quad_compare(t, Op::FOeq, left, right)?);
            let either = t.b.binary(Op::Or, unordered, equal);
            return Ok(if op == Op::FUeq { either } else { t.b.not(either) });
        }
    };
    let order = t.library_call(routine, &[&left.parts, &right.parts], &[Ty::I32])?;
    Ok(t.b.with(test, order[0], 0))
}

pub fn float_resize(t: &mut Translator, value: &Scalar, to: TypeId) -> Result<Parts> {
    let (source, result) = (float_format(t.cx, value.ty)?, float_format(t.cx, to)?);
    let widens = source.fraction_bits < result.fraction_bits;
    if let Some((_, ty)) = source.native().zip(result.native()) {
        return Ok(one(t.b.compute(if widens { Op::FExt } else { Op::FDemote }, ty, &value.parts)));
    }
    let name = format!("__{}{}{}2", if widens { "extend" } else { "trunc" }, source.mode, result.mode);
    t.library_call(&name, &[&value.parts], result.parts)
}

pub fn float_to_int(t: &mut Translator, value: &Scalar, bits: u32, sign: Signedness) -> Result<Int> {
    let format = float_format(t.cx, value.ty)?;
    let whole = if bits > 128 {
        float_to_huge(t, value, bits, format)?
    } else if bits <= 64 && format.native().is_some() {
        let op = if sign == Signed { Op::FToS } else { Op::FToU };
        let result = t.b.compute(op, Ty::holding(bits.max(32)), &value.parts);
        int_operand(t.b, result)
    } else {
        let (mode, limbs) = if bits <= 64 { ("di", 1) } else { ("ti", 2) };
        let name = format!("__fix{}{}{mode}", if sign == Signed { "" } else { "uns" }, format.mode);
        Int { bits: 64 * limbs as u32, limbs: t.library_call(&name, &[&value.parts], &[Ty::I64; 2][..limbs])? }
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
    let full = fill_upper_bits(t.b, int, sign);
    if let (Some(ty), ..=64) = (format.native(), int.bits) {
        let operand = t.b.resize(extension_op(sign), full.top(), Ty::holding(int.bits.max(32)));
        return Ok(one(t.b.compute(if sign == Signed { Op::SToF } else { Op::UToF }, ty, &[operand])));
    }
    let (full, mode) = (resize_int(t.b, &full, full.bits.max(64), sign), if int.bits <= 64 { "di" } else { "ti" });
    let name = format!("__float{}{mode}{}", if sign == Signed { "" } else { "un" }, format.mode);
    t.library_call(&name, &[&full.limbs], format.parts)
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
    if name.starts_with("fminimum") || name.starts_with("fmaximum") {
        return ordered_extreme(t, name.starts_with("fmin"), name.ends_with("_num"), args);
    }
    let format = float_format(t.cx, args[0].ty)?;
    if let Some((op, ty)) = math_op(name).zip(format.native()) {
        return Ok(one(t.b.compute(op, ty, &args.iter().map(|arg| arg.parts[0]).collect::<Parts>())));
    }
    let name = format!("{}{}", if name == "roundeven" { "rint" } else { name }, format.suffix);
    t.library_call(&name, &args.iter().map(|arg| &arg.parts[..]).collect::<Vec<_>>(), format.parts)
}

/// `minimum` and `maximum`, which order the zeros. A NaN wins, unless `prefers_number`: then even a signalling one
/// loses, which no library routine promises.
fn ordered_extreme(t: &mut Translator, least: bool, prefers_number: bool, args: &[Scalar]) -> Result<Parts> {
    if prefers_number && t.cx.subtarget.has_minimum_number {
        return math_routine(t, if least { "fmin" } else { "fmax" }, args);
    }
    let mut args = [args[0].clone(), args[1].clone()];
    for side in 0..2 * usize::from(prefers_number) {
        let is_nan = float_compare(t, FloatPredicate(FloatPredicate::UNORDERED), &args[side], &args[side])?;
        args[side].parts = select_parts(t.b, is_nan, &args[1 - side].parts, &args[side].parts);
    }
    let [left, right] = &args;
    let order = FloatPredicate(if least { FloatPredicate::LESS } else { FloatPredicate::GREATER });
    let first = float_compare(t, order, left, right)?;
    let ordered = select_parts(t.b, first, &left.parts, &right.parts);
    let (left_bits, right_bits) = (as_int(t.b, left), as_int(t.b, right));
    let tie = apply(t, if least { BinaryOp::Or } else { BinaryOp::And }, &left_bits, &right_bits)?;
    let (tie, equal) =
        (reinterpret(t, &tie, left.ty), float_compare(t, FloatPredicate(FloatPredicate::EQUAL), left, right)?);
    let ordered = select_parts(t.b, equal, &tie, &ordered);
    let unordered = float_compare(t, FloatPredicate(FloatPredicate::UNORDERED), left, right)?;
    let nan = float_arithmetic(t, FloatOp::Add, left, right)?;
    Ok(select_parts(t.b, unordered, &nan, &ordered))
}

pub fn multiply_add(t: &mut Translator, args: &[Scalar]) -> Result<Parts> {
    if t.cx.subtarget.has_fma && float_format(t.cx, args[0].ty)?.native().is_some() {
        return math_routine(t, "fma", args);
    }
    let product = float_arithmetic(t, FloatOp::Mul, &args[0], &args[1])?;
    float_arithmetic(t, FloatOp::Add, &t.cx.typed(args[0].ty, product), &args[2])
}

/// `ldexp` or `powi`.
pub fn with_exponent(t: &mut Translator, name: &str, value: &Scalar, exponent: &Int) -> Result<Parts> {
    let (format, exponent) = (float_format(t.cx, value.ty)?, resize_int(t.b, exponent, 32, Signed));
    let name = if name == "powi" { format!("__powi{}2", format.mode) } else { format!("{name}{}", format.suffix) };
    t.library_call(&name, &[&value.parts, &exponent.limbs], format.parts)
}

pub fn math_to_int(t: &mut Translator, name: &str, value: &Scalar, bits: u32) -> Result<Parts> {
    let name = format!("{name}{}", float_format(t.cx, value.ty)?.suffix);
    let result = t.library_call(&name, &[&value.parts], &[Ty::I64])?;
    Ok(resize_int(t.b, &int_operand(t.b, result[0]), bits, Signed).limbs)
}

pub fn saturating_to_int(t: &mut Translator, value: &Scalar, bits: u32, sign: Signedness) -> Result<Parts> {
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

/// `is.fpclass`. Each class is a range of magnitudes, and all but the NaNs come in two signs.
pub fn float_class(t: &mut Translator, value: &Scalar, classes: u64) -> Result<Value> {
    let fraction_bits = match t.cx.module.types[value.ty] {
        Type::Float(FloatKind::Half) => 10,
        Type::Float(FloatKind::BFloat) => 7,
        _ => float_format(t.cx, value.ty)?.fraction_bits,
    };
    let pattern = as_int(t.b, value);
    let negative = is_negative(t.b, &pattern);
    let positive = t.b.not(negative);
    let magnitude = narrow_int(t.b, &pattern, value.bits - 1);
    let [zero, unit, ones] = [0, 1, -1].map(|number| int_constant(t.b, value.bits - 1, number));
    let [normal, infinity, quiet] = [(&unit, fraction_bits), (&ones, fraction_bits), (&ones, fraction_bits - 1)]
        .map(|(int, count)| shift_by(t.b, BinaryOp::Shl, int, count));
    let signalling = apply(t, BinaryOp::Or, &infinity, &unit)?;
    // The start of each range, with the bits of its negative and its positive class.
    let ranges = [(zero, 5, 6), (unit, 4, 7), (normal, 3, 8), (infinity, 2, 9), (signalling, 0, 0), (quiet, 1, 1)];
    let mut result = t.b.constant(Ty::I1, 0);
    for (start, if_negative, if_positive) in ranges {
        let member = match (classes >> if_negative & 1, classes >> if_positive & 1) {
            (1, 0) => negative,
            (0, 1) => positive,
            (both, _) => t.b.constant(Ty::I1, both),
        };
        if member != result {
            let reached = int_compare(t.b, IntPredicate::Uge, &magnitude, &start);
            result = t.b.select(reached, member, result);
        }
    }
    Ok(result)
}
