//! Floats. `float` and `double` are machine values; `fp128` is two limbs, computed by library calls.

use super::integers::{Int, extension_op};
use super::values::Scalar;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::Signedness::{self, Signed, Unsigned};
use crate::ir::{BinaryOp, FloatKind, FloatOp, FloatPredicate, IntPredicate, IntegerIntrinsic, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

/// How the libraries name a format, and how it is laid out.
#[derive(Clone, Copy)]
pub struct Format {
    /// In the runtime's names, such as `__addtf3`.
    pub mode: &'static str,
    /// After the C library's names, such as `sinl`.
    suffix: &'static str,
    fraction_bits: u32,
    parts: &'static [Ty],
}

impl Format {
    fn native(self) -> Option<Ty> {
        Some(self.parts[0]).filter(|ty| ty.is_float())
    }
}

/// The operation for a predicate, or `Const` if it is always or never true, and whether it takes its operands swapped.
pub fn comparison(predicate: FloatPredicate) -> (Op, bool) {
    const ORDERED: [Op; 8] = [Op::Const, Op::FOeq, Op::FOlt, Op::FOle, Op::FOlt, Op::FOle, Op::FOne, Op::FOrd];
    const UNORDERED: [Op; 8] = [Op::FUno, Op::FUeq, Op::FUlt, Op::FUle, Op::FUlt, Op::FUle, Op::FUne, Op::Const];
    let (outcomes, unordered) = (predicate.0 & 7, predicate.0 & FloatPredicate::UNORDERED != 0);
    let op = if unordered { UNORDERED } else { ORDERED }[usize::from(outcomes)];
    let greater = outcomes & !FloatPredicate::EQUAL == FloatPredicate::GREATER;
    (op, greater)
}

/// The operation that a routine of the C library stands for.
pub fn operation(name: &str) -> Option<Op> {
    match name {
        "sqrt" => Some(Op::FSqrt),
        "trunc" => Some(Op::FTrunc),
        "rint" | "nearbyint" => Some(Op::RoundEven),
        _ => Op::named(name),
    }
}

impl Translator<'_> {
    pub fn format(&self, ty: TypeId) -> Result<Format> {
        let (mode, suffix, fraction_bits, parts): (_, _, _, &[Ty]) = match self.module.types[ty] {
            Type::Float(FloatKind::Single) => ("sf", "f", 23, &[Ty::F32]),
            Type::Float(FloatKind::Double) => ("df", "", 52, &[Ty::F64]),
            Type::Float(FloatKind::Quad) => ("tf", "l", 112, &[Ty::I64; 2]),
            _ => return Err(unsupported(format!("arithmetic on `{}`", self.module.types.show(ty)))),
        };
        Ok(Format { mode, suffix, fraction_bits, parts })
    }

    pub fn float_arithmetic(&mut self, op: FloatOp, left: &Scalar, right: &Scalar) -> Result<Parts> {
        let format = self.format(left.ty)?;
        let (op, routine) = match op {
            FloatOp::Add => (Op::FAdd, "__addtf3"),
            FloatOp::Sub => (Op::FSub, "__subtf3"),
            FloatOp::Mul => (Op::FMul, "__multf3"),
            FloatOp::Div => (Op::FDiv, "__divtf3"),
            FloatOp::Rem => (Op::FRem, "fmodl"),
        };
        match format.native() {
            Some(_) => Ok(one(self.b.binary(op, left.parts[0], right.parts[0]))),
            None => self.library_call(routine, &[&left.parts, &right.parts], format.parts),
        }
    }

    pub fn float_negate(&mut self, value: &Scalar) -> Parts {
        self.change_sign(value, Op::FNeg, Op::Xor, 0)
    }

    /// Applies `op` to a machine float, or else `on_bits` to the limb that holds the sign, with the sign bit xor `flip`.
    fn change_sign(&mut self, value: &Scalar, op: Op, on_bits: Op, flip: u64) -> Parts {
        let mut parts = value.parts.clone();
        let (top, ty) = (parts.len() - 1, self.b.ty(parts[0]));
        parts[top] = if ty.is_float() {
            self.b.unary(op, parts[top])
        } else {
            self.b.with(on_bits, parts[top], ty.sign_bit() ^ flip)
        };
        parts
    }

    pub fn float_compare(&mut self, predicate: FloatPredicate, left: &Scalar, right: &Scalar) -> Result<Value> {
        let ((op, greater), unordered) = (comparison(predicate), predicate.0 & FloatPredicate::UNORDERED != 0);
        let (left, right) = if greater { (right, left) } else { (left, right) };
        match self.format(left.ty)?.native() {
            _ if op == Op::Const => Ok(self.b.constant(Ty::I1, unordered.into())),
            Some(_) => Ok(self.b.binary(op, left.parts[0], right.parts[0])),
            None => self.quad_compare(op, left, right),
        }
    }

    /// Each routine returns a number that compares to zero as the operands do; they differ in what a NaN gives.
    fn quad_compare(&mut self, op: Op, left: &Scalar, right: &Scalar) -> Result<Value> {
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
                let (unordered, equal) =
                    (self.quad_compare(Op::FUno, left, right)?, self.quad_compare(Op::FOeq, left, right)?);
                let either = self.b.binary(Op::Or, unordered, equal);
                return Ok(if op == Op::FUeq { either } else { self.b.not(either) });
            }
        };
        let order = self.library_call(routine, &[&left.parts, &right.parts], &[Ty::I32])?;
        Ok(self.b.with(test, order[0], 0))
    }

    pub fn float_resize(&mut self, value: &Scalar, to: TypeId) -> Result<Parts> {
        let (source, result) = (self.format(value.ty)?, self.format(to)?);
        let widens = source.fraction_bits < result.fraction_bits;
        if let Some((_, ty)) = source.native().zip(result.native()) {
            return Ok(one(self.b.compute(if widens { Op::FExt } else { Op::FDemote }, ty, &value.parts)));
        }
        let name = format!("__{}{}{}2", if widens { "extend" } else { "trunc" }, source.mode, result.mode);
        self.library_call(&name, &[&value.parts], result.parts)
    }

    pub fn float_to_int(&mut self, value: &Scalar, bits: u32, sign: Signedness) -> Result<Int> {
        let format = self.format(value.ty)?;
        let whole = if bits > 128 {
            self.float_to_huge(value, bits, format)?
        } else if bits <= 64 && format.native().is_some() {
            let op = if sign == Signed { Op::FToS } else { Op::FToU };
            let result = self.b.compute(op, Ty::holding(bits.max(32)), &value.parts);
            self.int(result)
        } else {
            let (mode, limbs) = if bits <= 64 { ("di", 1) } else { ("ti", 2) };
            let name = format!("__fix{}{}{mode}", if sign == Signed { "" } else { "uns" }, format.mode);
            Int { bits: 64 * limbs as u32, limbs: self.library_call(&name, &[&value.parts], &[Ty::I64; 2][..limbs])? }
        };
        Ok(self.narrow(&whole, bits))
    }

    /// Shifts the significand by the exponent, since the runtime stops at 128 bits.
    fn float_to_huge(&mut self, value: &Scalar, bits: u32, format: Format) -> Result<Int> {
        let pattern = self.as_int(value);
        let negative = self.is_negative(&pattern);
        let exponent_bits = value.bits - format.fraction_bits - 1;
        let exponent = self.shift_by(BinaryOp::LShr, &pattern, format.fraction_bits);
        let exponent = self.narrow(&exponent, exponent_bits);
        let width = bits + format.fraction_bits;
        let exponent = self.resize(&exponent, width, Unsigned);
        let exponent = self.apply_with(BinaryOp::Sub, &exponent, (1 << (exponent_bits - 1)) - 1)?;
        let fraction = self.narrow(&pattern, format.fraction_bits);
        let (fraction, unit) = (self.resize(&fraction, width, Unsigned), self.int_constant(width, 1));
        let hidden = self.shift_by(BinaryOp::Shl, &unit, format.fraction_bits);
        let significand = self.apply(BinaryOp::Or, &fraction, &hidden)?;
        let scaled = self.apply(BinaryOp::Shl, &significand, &exponent)?;
        let magnitude = self.shift_by(BinaryOp::LShr, &scaled, format.fraction_bits);
        let (below_one, zero) = (self.is_negative(&exponent), self.int_constant(width, 0));
        let magnitude = self.select_int(below_one, &zero, &magnitude);
        self.negate_if(negative, &magnitude)
    }

    pub fn int_to_float(&mut self, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
        let format = self.format(to)?;
        if int.bits > 128 {
            return self.huge_to_float(int, to, sign);
        }
        let full = self.fill(int, sign);
        if let Some(ty) = format.native().filter(|_| int.bits <= 64) {
            let operand = self.b.resize(extension_op(sign), full.top(), Ty::holding(int.bits.max(32)));
            return Ok(one(self.b.compute(if sign == Signed { Op::SToF } else { Op::UToF }, ty, &[operand])));
        }
        let (full, mode) = (self.resize(&full, full.bits.max(64), sign), if int.bits <= 64 { "di" } else { "ti" });
        let name = format!("__float{}{mode}{}", if sign == Signed { "" } else { "un" }, format.mode);
        self.library_call(&name, &[&full.limbs], format.parts)
    }

    /// Converts the top 128 bits, with a sticky bit for the rest, and scales the result.
    fn huge_to_float(&mut self, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
        let negative = if sign == Signed { self.is_negative(int) } else { self.b.constant(Ty::I1, 0) };
        let magnitude = self.negate_if(negative, int)?;
        let zeros =
            self.integer_intrinsic(IntegerIntrinsic::LeadingZeros, std::slice::from_ref(&magnitude), int.bits)?;
        let spare = self.b.constant(Ty::I64, (int.bits - 128).into());
        let scale = self.b.binary(Op::USubSat, spare, zeros.limbs[0]);
        let count = self.resize(&self.int(scale), int.bits, Unsigned);
        let kept = self.apply(BinaryOp::LShr, &magnitude, &count)?;
        let restored = self.apply(BinaryOp::Shl, &kept, &count)?;
        let inexact = self.compare(IntPredicate::Ne, &restored, &magnitude);
        let (kept, sticky) = (self.narrow(&kept, 128), self.resize(&self.int(inexact), 128, Unsigned));
        let kept = self.apply(BinaryOp::Or, &kept, &sticky)?;
        let rounded = self.int_to_float(&kept, to, Unsigned)?;
        let scaled = self.with_exponent("ldexp", &self.typed(to, rounded), &self.int(scale))?;
        let negated = self.float_negate(&self.typed(to, scaled.clone()));
        Ok(self.select_parts(negative, &negated, &scaled))
    }

    /// A float operation, by the name of its `double` routine in the C library.
    pub fn math(&mut self, name: &str, args: &[Scalar]) -> Result<Parts> {
        if name == "fabs" {
            return Ok(self.change_sign(&args[0], Op::FAbs, Op::And, u64::MAX));
        }
        if name.starts_with("fminimum") || name.starts_with("fmaximum") {
            return self.ordered_extreme(name.starts_with("fmin"), name.ends_with("_num"), args);
        }
        let format = self.format(args[0].ty)?;
        if let Some((op, ty)) = operation(name).zip(format.native()) {
            return Ok(one(self.b.compute(op, ty, &args.iter().map(|arg| arg.parts[0]).collect::<Parts>())));
        }
        let name = format!("{}{}", if name == "roundeven" { "rint" } else { name }, format.suffix);
        self.library_call(&name, &args.iter().map(|arg| &arg.parts[..]).collect::<Vec<_>>(), format.parts)
    }

    /// A routine with two results, the last `stored` of which it writes to memory.
    pub fn math_pair(&mut self, name: &str, stored: usize, inst: &crate::ir::Inst) -> Result<Parts> {
        let value = self.scalar(inst.operands[1])?;
        let (format, size, align) = (self.format(value.ty)?, self.layout.size(inst.ty), self.layout.align(inst.ty));
        let buffer = super::memory::Address::new(self.stack_object(size, align)?, align);
        let members = Vec::from_iter(self.layout.members(inst.ty).skip(2 - stored));
        let places = Vec::from_iter(members.iter().map(|member| [self.b.with(Op::Add, buffer.base, member.0)]));
        let arguments = Vec::from_iter([&value.parts[..]].into_iter().chain(places.iter().map(|place| &place[..])));
        let returned = if stored == 1 { format.parts } else { &[] };
        let mut results = self.library_call(&format!("{name}{}", format.suffix), &arguments, returned)?;
        for (offset, member) in members {
            results.extend(self.load(member, buffer.plus(offset))?);
        }
        Ok(results)
    }

    /// `minimum` and `maximum`, which order the zeros. A NaN wins, unless `prefers_number`: then even a signalling one
    /// loses, which no library routine promises.
    fn ordered_extreme(&mut self, least: bool, prefers_number: bool, args: &[Scalar]) -> Result<Parts> {
        if prefers_number && self.habits.has_minimum_number {
            return self.math(if least { "fmin" } else { "fmax" }, args);
        }
        let mut args = [args[0].clone(), args[1].clone()];
        for side in 0..2 * usize::from(prefers_number) {
            let is_nan = self.float_compare(FloatPredicate(FloatPredicate::UNORDERED), &args[side], &args[side])?;
            args[side].parts = self.select_parts(is_nan, &args[1 - side].parts, &args[side].parts);
        }
        let [left, right] = &args;
        let order = FloatPredicate(if least { FloatPredicate::LESS } else { FloatPredicate::GREATER });
        let first = self.float_compare(order, left, right)?;
        let ordered = self.select_parts(first, &left.parts, &right.parts);
        let (left_bits, right_bits) = (self.as_int(left), self.as_int(right));
        let tie = self.apply(if least { BinaryOp::Or } else { BinaryOp::And }, &left_bits, &right_bits)?;
        let (tie, equal) =
            (self.reinterpret(&tie, left.ty), self.float_compare(FloatPredicate(FloatPredicate::EQUAL), left, right)?);
        let ordered = self.select_parts(equal, &tie, &ordered);
        let unordered = self.float_compare(FloatPredicate(FloatPredicate::UNORDERED), left, right)?;
        let nan = self.float_arithmetic(FloatOp::Add, left, right)?;
        Ok(self.select_parts(unordered, &nan, &ordered))
    }

    pub fn multiply_add(&mut self, args: &[Scalar]) -> Result<Parts> {
        if self.habits.fused_multiply_add && self.format(args[0].ty)?.native().is_some() {
            return self.math("fma", args);
        }
        let product = self.float_arithmetic(FloatOp::Mul, &args[0], &args[1])?;
        self.float_arithmetic(FloatOp::Add, &self.typed(args[0].ty, product), &args[2])
    }

    /// `ldexp` or `powi`.
    pub fn with_exponent(&mut self, name: &str, value: &Scalar, exponent: &Int) -> Result<Parts> {
        let (format, exponent) = (self.format(value.ty)?, self.resize(exponent, 32, Signed));
        let name = if name == "powi" { format!("__powi{}2", format.mode) } else { format!("{name}{}", format.suffix) };
        self.library_call(&name, &[&value.parts, &exponent.limbs], format.parts)
    }

    pub fn math_to_int(&mut self, name: &str, value: &Scalar, bits: u32) -> Result<Parts> {
        let name = format!("{name}{}", self.format(value.ty)?.suffix);
        let result = self.library_call(&name, &[&value.parts], &[Ty::I64])?;
        Ok(self.resize(&self.int(result[0]), bits, Signed).limbs)
    }

    pub fn saturating_to_int(&mut self, value: &Scalar, bits: u32, sign: Signedness) -> Result<Parts> {
        let mut result = self.float_to_int(value, bits, sign)?;
        // A limit that the format rounds outward is still the first value that saturates.
        for (greatest, beyond) in [(false, FloatPredicate::LESS), (true, FloatPredicate::GREATER)] {
            let limit = self.extreme(bits, sign, greatest);
            let bound = self.int_to_float(&limit, value.ty, sign)?;
            let bound = self.typed(value.ty, bound);
            let saturates = self.float_compare(FloatPredicate(beyond | FloatPredicate::EQUAL), value, &bound)?;
            result = self.select_int(saturates, &limit, &result);
        }
        let nan = self.float_compare(FloatPredicate(FloatPredicate::UNORDERED), value, value)?;
        let zero = self.int_constant(bits, 0);
        Ok(self.select_int(nan, &zero, &result).limbs)
    }

    /// `is.fpclass`. Each class is a range of magnitudes, and all but the NaNs come in two signs.
    pub fn float_class(&mut self, value: &Scalar, classes: u64) -> Result<Value> {
        let fraction_bits = match self.module.types[value.ty] {
            Type::Float(FloatKind::Half) => 10,
            Type::Float(FloatKind::BFloat) => 7,
            _ => self.format(value.ty)?.fraction_bits,
        };
        let pattern = self.as_int(value);
        let negative = self.is_negative(&pattern);
        let positive = self.b.not(negative);
        let magnitude = self.narrow(&pattern, value.bits - 1);
        let [zero, unit, ones] = [0, 1, -1].map(|number| self.int_constant(value.bits - 1, number));
        let [normal, infinity, quiet] = [(&unit, fraction_bits), (&ones, fraction_bits), (&ones, fraction_bits - 1)]
            .map(|(int, count)| self.shift_by(BinaryOp::Shl, int, count));
        let signalling = self.apply(BinaryOp::Or, &infinity, &unit)?;
        // The start of each range, with the bits of its negative and its positive class.
        let ranges = [(zero, 5, 6), (unit, 4, 7), (normal, 3, 8), (infinity, 2, 9), (signalling, 0, 0), (quiet, 1, 1)];
        let mut result = self.b.constant(Ty::I1, 0);
        for (start, if_negative, if_positive) in ranges {
            let member = match (classes >> if_negative & 1, classes >> if_positive & 1) {
                (1, 0) => negative,
                (0, 1) => positive,
                (both, _) => self.b.constant(Ty::I1, both),
            };
            if member != result {
                let reached = self.compare(IntPredicate::Uge, &magnitude, &start);
                result = self.b.select(reached, member, result);
            }
        }
        Ok(result)
    }
}
