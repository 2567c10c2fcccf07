//! The pure instructions, on unbounded integers and software floats.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{Double, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::datum::{Computed, Datum, Stop};
use super::interpreter::Interpreter;
use crate::ir::function::{BinaryOp, CastOp, Flags, FloatOp, FloatPredicate, Inst, IntPredicate, Opcode};
use crate::ir::intrinsic::Signedness::{self, Signed, Unsigned};
use crate::ir::intrinsic::{IntegerIntrinsic, Intrinsic, Reduction};
use crate::ir::types::{Type, TypeId};

/// Runs `$body` with `$float` as the software float of a width.
macro_rules! with_float {
    ($bits:expr, $float:ident => $body:expr) => {
        match $bits {
            32 => with_float!(@ $float = Single, $body),
            64 => with_float!(@ $float = Double, $body),
            _ => with_float!(@ $float = Quad, $body),
        }
    };
    (@ $float:ident = $kind:ty, $body:expr) => {{
        type $float = $kind;
        $body
    }};
}

fn number(datum: &Datum, bits: u32, sign: Signedness) -> BigInt {
    let value = BigInt::from(datum.bits().clone());
    if sign == Signed && value.bit(u64::from(bits) - 1) { value - (BigInt::from(1) << bits) } else { value }
}

fn wrap(value: BigInt, bits: u32) -> Datum {
    Datum::Bits((value & ((BigInt::from(1) << bits) - BigInt::from(1))).into_parts().1)
}

fn clamp(value: BigInt, bits: u32, sign: Signedness) -> BigInt {
    let size = BigInt::from(1) << bits;
    let least: BigInt = if sign == Signed { -(&size >> 1u8) } else { BigInt::ZERO };
    value.clamp(least.clone(), least + size - 1)
}

fn truth(holds: bool) -> Datum {
    u64::from(holds).into()
}

fn float<F: Float>(datum: &Datum) -> F {
    F::from_bits(datum.bits().try_into().unwrap_or(0))
}

/// The payload of a computed NaN is not specified.
fn from_float<F: Float>(value: F) -> Computed {
    if value.is_nan() { Err(Stop::Undefined("a computed NaN")) } else { Ok(Datum::Bits(value.to_bits().into())) }
}

/// The true result, before it wraps.
fn exact(op: BinaryOp, sign: Signedness, bits: u32, args: &[Datum]) -> Result<BigInt, Stop> {
    let (left, right) = (number(&args[0], bits, sign), number(&args[1], bits, sign));
    let count = || {
        u32::try_from(args[1].bits()).ok().filter(|&count| count < bits).ok_or(Stop::Undefined("an oversized shift"))
    };
    let divisible = right != BigInt::ZERO && clamp(&left / &right, bits, sign) == &left / &right;
    Ok(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << count()?,
        BinaryOp::LShr | BinaryOp::AShr => left >> count()?,
        BinaryOp::UDiv | BinaryOp::SDiv if divisible => left / right,
        BinaryOp::URem | BinaryOp::SRem if divisible => left % right,
        _ => return Err(Stop::Undefined("a division by zero, or one that overflows")),
    })
}

fn binary(op: BinaryOp, flags: Flags, bits: u32, args: &[Datum]) -> Computed {
    let sign = if matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr) { Signed } else { Unsigned };
    let result = exact(op, sign, bits, args)?;
    let wraps = |sign| exact(op, sign, bits, args).is_ok_and(|value| clamp(value.clone(), bits, sign) != value);
    let undone = if matches!(op, BinaryOp::LShr | BinaryOp::AShr) { BinaryOp::Shl } else { BinaryOp::Mul };
    let is_inexact = || {
        exact(undone, sign, bits, &[wrap(result.clone(), bits), args[1].clone()]) != Ok(number(&args[0], bits, sign))
    };
    if flags.contains(Flags::NO_SIGNED_WRAP) && wraps(Signed)
        || flags.contains(Flags::NO_UNSIGNED_WRAP) && wraps(Unsigned)
        || flags.contains(Flags::DISJOINT) && args[0].bits() & args[1].bits() != BigUint::ZERO
        || flags.contains(Flags::EXACT) && is_inexact()
    {
        return Err(Stop::Undefined("a flag that does not hold"));
    }
    Ok(wrap(result, bits))
}

fn compare(predicate: IntPredicate, bits: u32, args: &[Datum]) -> bool {
    use IntPredicate::*;
    let sign = if matches!(predicate, Slt | Sle | Sgt | Sge) { Signed } else { Unsigned };
    let order = number(&args[0], bits, sign).cmp(&number(&args[1], bits, sign));
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
    }
}

fn float_binary<F: Float>(op: FloatOp, args: &[Datum]) -> Computed {
    let (left, right) = (float::<F>(&args[0]), float::<F>(&args[1]));
    let result = match op {
        FloatOp::Add => left + right,
        FloatOp::Sub => left - right,
        FloatOp::Mul => left * right,
        FloatOp::Div => left / right,
        FloatOp::Rem => left.c_fmod(right),
    };
    from_float(result.value)
}

fn float_outcome<F: Float>(args: &[Datum]) -> u8 {
    match float::<F>(&args[0]).partial_cmp(&float::<F>(&args[1])) {
        Some(Ordering::Less) => FloatPredicate::LESS,
        Some(Ordering::Equal) => FloatPredicate::EQUAL,
        Some(Ordering::Greater) => FloatPredicate::GREATER,
        None => FloatPredicate::UNORDERED,
    }
}

/// Rounds toward zero. What does not fit 128 bits saturates.
fn float_to_number<F: Float>(datum: &Datum) -> (BigInt, bool) {
    let value = float::<F>(datum);
    let magnitude = value.abs().to_u128_r(128, Round::TowardZero, &mut false);
    let sign = if value.is_negative() { Sign::Minus } else { Sign::Plus };
    (BigInt::from_biguint(sign, magnitude.value.into()), !magnitude.status.contains(Status::INVALID_OP))
}

fn cast(cast: CastOp, flags: Flags, from: u32, to: u32, arg: &Datum) -> Computed {
    let sign =
        if matches!(cast, CastOp::SExt | CastOp::FloatToSigned | CastOp::SignedToFloat) { Signed } else { Unsigned };
    let value = number(arg, from, sign);
    match cast {
        CastOp::FloatExt | CastOp::FloatTrunc => {
            with_float!(from, F => with_float!(to, T => from_float::<T>(float::<F>(arg).convert(&mut false).value)))
        }
        CastOp::FloatToSigned | CastOp::FloatToUnsigned => match with_float!(from, F => float_to_number::<F>(arg)) {
            (value, true) if clamp(value.clone(), to, sign) == value => Ok(wrap(value, to)),
            _ => Err(Stop::Undefined("a float out of an integer's range")),
        },
        CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
            with_float!(to, T => from_float(T::from_str_r(&value.to_string(), Round::NearestTiesToEven).expect("digits").value))
        }
        _ if flags.contains(Flags::NON_NEGATIVE) && value.bit(u64::from(from) - 1) => {
            Err(Stop::Undefined("a flag that does not hold"))
        }
        _ => Ok(wrap(value, to)),
    }
}

fn integer_intrinsic(kind: IntegerIntrinsic, bits: u32, result_bits: u32, args: &[Datum]) -> Computed {
    use IntegerIntrinsic::*;
    let (first, width) = (args[0].bits(), u64::from(bits));
    let both = |sign| (number(&args[0], bits, sign), number(&args[1], bits, sign));
    let permuted = |source: &dyn Fn(u64) -> u64| {
        (0..width).filter(|&bit| first.bit(source(bit))).map(|bit| BigInt::from(1) << bit).sum()
    };
    let joined = || (BigInt::from(first << bits | args[1].bits()), u32::try_from(args[2].bits() % bits).unwrap_or(0));
    let result: BigInt = match kind {
        Abs => number(&args[0], bits, Signed).into_parts().1.into(),
        Min(sign) => both(sign).0.min(both(sign).1),
        Max(sign) => both(sign).0.max(both(sign).1),
        ThreeWay(sign) => (both(sign).0.cmp(&both(sign).1) as i8).into(),
        SaturatingAdd(sign) => clamp(exact(BinaryOp::Add, sign, bits, args)?, bits, sign),
        SaturatingSub(sign) => clamp(exact(BinaryOp::Sub, sign, bits, args)?, bits, sign),
        SaturatingShift(sign) => clamp(exact(BinaryOp::Shl, sign, bits, args)?, bits, sign),
        CountOnes => first.count_ones().into(),
        LeadingZeros => (width - first.bits()).into(),
        TrailingZeros => first.trailing_zeros().unwrap_or(width).into(),
        ByteSwap => permuted(&|bit| width - 8 - bit / 8 * 8 + bit % 8),
        BitReverse => permuted(&|bit| width - 1 - bit),
        FunnelLeft => joined().0 << joined().1 >> bits,
        FunnelRight => joined().0 >> joined().1,
    };
    Ok(wrap(result, result_bits))
}

fn math<F: Float>(name: &str, args: &[Datum]) -> Computed {
    let arg = |index: usize| float::<F>(&args[index]);
    let rounded = |mode| arg(0).round_to_integral(mode).value;
    if matches!(name, "fmin" | "fmax")
        && (arg(0).is_zero() && arg(1).is_zero() || arg(0).is_signaling() || arg(1).is_signaling())
    {
        return Err(Stop::Undefined("the lesser of two zeros, or of a signalling NaN"));
    }
    from_float(match name {
        "fabs" => arg(0).abs(),
        "copysign" => arg(0).copy_sign(arg(1)),
        "fminimum_num" | "fmaximum_num" if arg(0).is_nan() || arg(1).is_nan() => arg(usize::from(arg(0).is_nan())),
        "fminimum_num" => arg(0).minimum(arg(1)),
        "fmaximum_num" => arg(0).maximum(arg(1)),
        "fmin" => arg(0).min(arg(1)),
        "fmax" => arg(0).max(arg(1)),
        "fminimum" => arg(0).minimum(arg(1)),
        "fmaximum" => arg(0).maximum(arg(1)),
        "fma" => arg(0).mul_add(arg(1), arg(2)).value,
        "floor" => rounded(Round::TowardNegative),
        "ceil" => rounded(Round::TowardPositive),
        "trunc" => rounded(Round::TowardZero),
        "round" => rounded(Round::NearestTiesToAway),
        "rint" | "nearbyint" | "roundeven" => rounded(Round::NearestTiesToEven),
        _ => return Err(Stop::Unsupported(name.into())),
    })
}

/// By squaring, in the order of the runtime's routine.
fn integer_power<F: Float>(base: F, exponent: i32) -> F {
    let one = F::from_u128(1).value;
    let (mut product, mut square) = (one, base);
    for bit in 0..u32::BITS {
        product = if exponent.unsigned_abs() >> bit & 1 != 0 { (product * square).value } else { product };
        square = (square * square).value;
    }
    if exponent < 0 { (one / product).value } else { product }
}

fn fraction_and_exponent<F: Float>(datum: &Datum) -> Computed {
    let mut exponent = 0;
    let fraction = from_float(float::<F>(datum).frexp(&mut exponent))?;
    Ok(Datum::List(vec![fraction, wrap(exponent.into(), 32)]))
}

/// The bit of `is.fpclass`'s mask for a value.
fn float_class<F: Float>(datum: &Datum) -> u32 {
    let value = float::<F>(datum);
    let ranks = [value.is_zero(), value.is_denormal(), value.is_finite()];
    let rank = ranks.iter().take_while(|holds| !**holds).count() as u32;
    if value.is_nan() {
        u32::from(!value.is_signaling())
    } else if value.is_negative() {
        5 - rank
    } else {
        6 + rank
    }
}

impl Interpreter<'_> {
    fn lane_bits(&self, ty: TypeId) -> u32 {
        self.layout.bits(self.module.types.lane(ty))
    }

    fn by_lane(&self, ty: TypeId, args: &[Datum], lane: impl Fn(&[Datum]) -> Computed) -> Computed {
        let Some(lanes) = self.module.types.lanes(ty) else { return lane(args) };
        let pick = |index: usize| {
            args.iter().map(|arg| arg.members()[index % arg.members().len()].clone()).collect::<Vec<_>>()
        };
        (0..lanes as usize).map(|index| lane(&pick(index))).collect::<Result<_, _>>().map(Datum::List)
    }

    pub fn compute(&self, inst: &Inst, types: &[TypeId], mut args: Vec<Datum>) -> Computed {
        let (from, to) = (self.lane_bits(types[0]), self.lane_bits(inst.ty));
        let outside = Stop::Undefined("a lane outside its vector");
        match &inst.opcode {
            Opcode::Freeze => Ok(args.remove(0)),
            Opcode::Cast(CastOp::Bitcast) => Ok(self.unflatten(&self.flatten(&args[0], types[0]), inst.ty)),
            Opcode::ExtractValue(path) => {
                Ok(path.iter().fold(&args[0], |datum, &index| &datum.members()[index as usize]).clone())
            }
            Opcode::InsertValue(path) => Ok(replace(&args[0], path, &args[1])),
            Opcode::ExtractElement => args[0].members().get(args[1].word() as usize).cloned().ok_or(outside),
            Opcode::InsertElement if args[2].word() as usize >= args[0].members().len() => Err(outside),
            Opcode::InsertElement => Ok(replace(&args[0], &[args[2].word() as u32], &args[1])),
            Opcode::Shuffle => {
                let lanes = [args[0].members(), args[1].members()].concat();
                Ok(Datum::List(args[2].members().iter().map(|index| lanes[index.word() as usize].clone()).collect()))
            }
            opcode => self.by_lane(inst.ty, &args, |args| match *opcode {
                Opcode::Binary(op) => binary(op, inst.flags, to, args),
                Opcode::Compare(predicate) => Ok(truth(compare(predicate, from, args))),
                Opcode::Float(op) => with_float!(from, F => float_binary::<F>(op, args)),
                Opcode::FloatNegate => Ok(Datum::Bits(args[0].bits() ^ (BigUint::from(1u8) << (from - 1)))),
                Opcode::FloatCompare(predicate) => {
                    Ok(truth(predicate.0 & with_float!(from, F => float_outcome::<F>(args)) != 0))
                }
                Opcode::Cast(op) => cast(op, inst.flags, from, to, &args[0]),
                Opcode::Select => Ok(args[2 - args[0].word() as usize].clone()),
                Opcode::ElementPointer(element) => Ok(wrap(self.element_address(element, types, args), to)),
                _ => Err(Stop::Unsupported(format!("{opcode:?}"))),
            }),
        }
    }

    fn element_address(&self, mut ty: TypeId, types: &[TypeId], args: &[Datum]) -> BigInt {
        let mut address = BigInt::from(args[0].word());
        for position in 1..args.len() {
            let index = number(&args[position], self.lane_bits(types[position]), Signed);
            match &self.module.types[ty] {
                _ if position == 1 => address += index * self.layout.size(ty),
                &(Type::Array(_, element) | Type::Vector(_, element)) => {
                    (address, ty) = (address + index * self.layout.size(element), element)
                }
                _ => {
                    let (offset, field) =
                        self.layout.members(ty).nth(args[position].word() as usize).expect("a verified field");
                    (address, ty) = (address + offset, field);
                }
            }
        }
        address
    }

    pub fn pure_intrinsic(&self, intrinsic: Intrinsic, ty: TypeId, types: &[TypeId], args: &[Datum]) -> Computed {
        let unsupported = || Stop::Unsupported(format!("{intrinsic:?}"));
        let (from, to) = (self.lane_bits(*types.first().ok_or_else(unsupported)?), self.lane_bits(ty));
        match intrinsic {
            Intrinsic::WithOverflow(op, sign) => {
                let overflows = |value: BigInt| truth(clamp(value.clone(), from, sign) != value);
                let results = self.by_lane(types[0], args, |args| Ok(wrap(exact(op, sign, from, args)?, from)))?;
                let flags = self.by_lane(types[0], args, |args| exact(op, sign, from, args).map(overflows))?;
                Ok(Datum::List(vec![results, flags]))
            }
            Intrinsic::MathPair("frexp", _) if types[0] == self.module.types.lane(types[0]) => {
                with_float!(from, F => fraction_and_exponent::<F>(&args[0]))
            }
            Intrinsic::Reduce(reduction) => {
                let mut lanes = args.iter().flat_map(Datum::members).cloned();
                let first = lanes.next().ok_or_else(unsupported)?;
                lanes.try_fold(first, |total, lane| match reduction {
                    Reduction::Binary(op) => binary(op, Flags::empty(), from, &[total, lane]),
                    Reduction::Integer(kind) => integer_intrinsic(kind, from, to, &[total, lane]),
                    Reduction::Float(op) => with_float!(from, F => float_binary::<F>(op, &[total, lane])),
                    Reduction::Math(name) => with_float!(from, F => math::<F>(name, &[total, lane])),
                })
            }
            _ => self.by_lane(ty, args, |args| match intrinsic {
                Intrinsic::Integer(kind) => integer_intrinsic(kind, from, to, args),
                Intrinsic::Math(name, _) => with_float!(from, F => math::<F>(name, args)),
                Intrinsic::LoadExponent => {
                    with_float!(from, F => from_float(float::<F>(&args[0]).scalbn(args[1].word() as i32)))
                }
                Intrinsic::PowerInt => {
                    with_float!(from, F => from_float(integer_power(float::<F>(&args[0]), args[1].word() as i32)))
                }
                Intrinsic::SaturatingToInt(sign) => {
                    Ok(wrap(clamp(with_float!(from, F => float_to_number::<F>(&args[0])).0, to, sign), to))
                }
                Intrinsic::FloatClass => {
                    Ok(truth(args[1].word() >> with_float!(from, F => float_class::<F>(&args[0])) & 1 != 0))
                }
                Intrinsic::PointerMask => Ok((args[0].word() & args[1].word()).into()),
                _ => Err(unsupported()),
            }),
        }
    }
}

fn replace(whole: &Datum, path: &[u32], member: &Datum) -> Datum {
    let Some((&index, rest)) = path.split_first() else { return member.clone() };
    let mut members = whole.members().to_vec();
    members[index as usize] = replace(&members[index as usize], rest, member);
    Datum::List(members)
}
