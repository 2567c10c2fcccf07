//! Float operations in SMT-LIB's IEEE theory, from bits to bits. Arithmetic yields one quiet NaN, as when evaluating.

use symbolic_expressions::Sexp;

use super::terms::{literal, smt, truth};
use crate::ops::{Op, Shape, Ty};

/// The bits of the exponent and of the significand.
type Format = (u32, u32);

const HALF: Format = (5, 11);
const BFLOAT: Format = (8, 8);

fn format(ty: Ty) -> Format {
    match ty {
        Ty::F32 => (8, 24),
        Ty::F128 => (15, 113),
        _ => (11, 53),
    }
}

fn conversion(name: &str, (exponent, significand): Format) -> Sexp {
    smt!("_" name exponent significand)
}

fn bit_pattern(bits: u32, value: u128) -> Sexp {
    smt!("_" {format!("bv{value}")} bits)
}

/// What an integer cannot hold becomes its nearest end, and a NaN 0.
fn saturate(is_signed: bool, ty: Ty, from: Ty, value: &Sexp) -> Sexp {
    let (name, least) = if is_signed { ("fp.to_sbv", ty.sign_bit()) } else { ("fp.to_ubv", 0) };
    let limit = smt!({conversion("to_fp_unsigned", format(from))} "RNE" {bit_pattern(65, 1 << (ty.bits() - u32::from(is_signed)))});
    let is_low = if is_signed { smt!("fp.leq" value ("fp.neg" limit)) } else { smt!("fp.isNegative" value) };
    let inside = smt!("ite" ("fp.geq" value limit) {literal(ty, !least)} (("_" name {ty.bits()}) "RTZ" value));
    smt!("ite" ("fp.isNaN" value) {literal(ty, 0)} ("ite" is_low {literal(ty, least)} inside))
}

pub fn float(op: Op, ty: Ty, from: Ty, bits: &[Sexp]) -> Sexp {
    let [x, y, z] = [0, 1, 2].map(|index| &bits[index.min(bits.len() - 1)]);
    let (source, target) = match op {
        Op::FromHalf => (HALF, format(ty)),
        Op::ToHalf => (format(from), HALF),
        Op::ToBFloat => (format(from), BFLOAT),
        _ => (format(from), format(ty)),
    };
    let [a, b, c] = &[x, y, z].map(|bits| smt!({conversion("to_fp", source)} bits));
    let [sign, rest] = [0, 1].map(|less| bit_pattern(ty.bits(), (1 << (ty.bits() - 1)) - less));
    let nan = bit_pattern(target.0 + target.1, ((2 << target.0) - 1) << (target.1 - 2));
    let unless_nan = |value: Sexp| smt!("ite" ("fp.isNaN" a) a ("ite" ("fp.isNaN" b) b value));
    let pick = |test: &str, tie: &str| smt!("ite" ("or" ("fp.isNaN" b) (test a b) ("and" ("fp.eq" a b) (tie a))) a b);
    let result = match op {
        _ if op.shape() == Shape::FloatCompare => return compare(op, a, b),
        Op::FNeg => return smt!("bvxor" x sign),
        Op::FAbs => return smt!("bvand" x rest),
        Op::CopySign => return smt!("bvor" ("bvand" x rest) ("bvand" y sign)),
        // The theory's remainder is not C's, so this is a function of which nothing is known.
        Op::FRem => return smt!({format!("fmod{}", ty.bits())} x y),
        Op::FToS => return smt!(("_" "fp.to_sbv" {ty.bits()}) "RTZ" a),
        Op::FToU => return smt!(("_" "fp.to_ubv" {ty.bits()}) "RTZ" a),
        Op::SToF => smt!({conversion("to_fp", target)} "RNE" x),
        Op::UToF => smt!({conversion("to_fp_unsigned", target)} "RNE" x),
        Op::FToSSat | Op::FToUSat => return saturate(op == Op::FToSSat, ty, from, a),
        Op::FExt | Op::FDemote | Op::FromHalf | Op::ToHalf | Op::ToBFloat => {
            smt!({conversion("to_fp", target)} "RNE" a)
        }
        Op::FMin | Op::FMinimumNum => pick("fp.lt", "fp.isNegative"),
        Op::FMax | Op::FMaximumNum => pick("fp.gt", "fp.isPositive"),
        Op::FMinimum => unless_nan(pick("fp.lt", "fp.isNegative")),
        Op::FMaximum => unless_nan(pick("fp.gt", "fp.isPositive")),
        Op::FMulAdd => return float(Op::FAdd, ty, from, &[float(Op::FMul, ty, from, &bits[..2]), z.clone()]),
        Op::Fma => smt!("fp.fma" "RNE" a b c),
        Op::FSqrt => smt!("fp.sqrt" "RNE" a),
        Op::Floor => smt!("fp.roundToIntegral" "RTN" a),
        Op::Ceil => smt!("fp.roundToIntegral" "RTP" a),
        Op::FTrunc => smt!("fp.roundToIntegral" "RTZ" a),
        Op::Round => smt!("fp.roundToIntegral" "RNA" a),
        Op::RoundEven => smt!("fp.roundToIntegral" "RNE" a),
        _ => smt!({op.name().trim_end_matches("-contract").replacen('f', "fp.", 1)} "RNE" a b),
    };
    smt!("let" (("result" result)) ("ite" ("fp.isNaN" "result") nan ("fp.to_ieee_bv" "result")))
}

fn compare(op: Op, a: &Sexp, b: &Sexp) -> Sexp {
    let unordered = smt!("or" ("fp.isNaN" a) ("fp.isNaN" b));
    let ordered = match op {
        Op::FOeq | Op::FUeq => smt!("fp.eq" a b),
        Op::FOne | Op::FUne => smt!("or" ("fp.lt" a b) ("fp.gt" a b)),
        Op::FOlt | Op::FUlt => smt!("fp.lt" a b),
        Op::FOle | Op::FUle => smt!("fp.leq" a b),
        _ => Sexp::String((op == Op::FOrd).to_string()),
    };
    truth(smt!("ite" unordered {op.name().starts_with("fu").to_string()} ordered))
}
