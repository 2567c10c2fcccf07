//! Float operations in SMT-LIB's IEEE theory, from bits to bits. Arithmetic yields one quiet NaN, as when evaluating.

use super::smt::{literal, truth};
use crate::ops::{Op, Shape, Ty};

/// The theory's remainder is not C's, so `frem` is a function of which nothing is known.
pub const DECLARATIONS: &str = "(declare-fun fmod32 ((_ BitVec 32) (_ BitVec 32)) (_ BitVec 32))\n\
                                (declare-fun fmod64 ((_ BitVec 64) (_ BitVec 64)) (_ BitVec 64))\n";

fn format_of(ty: Ty) -> &'static str {
    if ty == Ty::F32 { "8 24" } else { "11 53" }
}

pub fn term(op: Op, ty: Ty, from: Ty, bits: &[String]) -> String {
    let floats: Vec<String> = bits.iter().map(|bits| format!("((_ to_fp {}) {bits})", format_of(from))).collect();
    let (all, a, b) = (floats.join(" "), &floats[0], &floats[floats.len() - 1]);
    let (sign, rest) = (literal(ty, ty.sign_bit()), literal(ty, ty.sign_bit() - 1));
    let pick = |test: &str, tie: &str| {
        format!("(ite (or (fp.isNaN {b}) ({test} {all}) (and (fp.eq {all}) ({tie} {a}))) {a} {b})")
    };
    let result = match op {
        _ if op.shape() == Shape::FloatCompare => return compare(op, a, b),
        Op::FNeg => return format!("(bvxor {} {sign})", bits[0]),
        Op::FAbs => return format!("(bvand {} {rest})", bits[0]),
        Op::CopySign => return format!("(bvor (bvand {} {rest}) (bvand {} {sign}))", bits[0], bits[1]),
        Op::FRem => return format!("(fmod{} {})", ty.bits(), bits.join(" ")),
        Op::FToS => return format!("((_ fp.to_sbv {}) RTZ {a})", ty.bits()),
        Op::FToU => return format!("((_ fp.to_ubv {}) RTZ {a})", ty.bits()),
        Op::SToF => format!("((_ to_fp {}) RNE {})", format_of(ty), bits[0]),
        Op::UToF => format!("((_ to_fp_unsigned {}) RNE {})", format_of(ty), bits[0]),
        Op::FExt | Op::FDemote => format!("((_ to_fp {}) RNE {a})", format_of(ty)),
        Op::FMin => pick("fp.lt", "fp.isNegative"),
        Op::FMax => pick("fp.gt", "fp.isPositive"),
        Op::Fma => format!("(fp.fma RNE {all})"),
        Op::Floor => format!("(fp.roundToIntegral RTN {a})"),
        Op::Ceil => format!("(fp.roundToIntegral RTP {a})"),
        Op::FTrunc => format!("(fp.roundToIntegral RTZ {a})"),
        Op::Round => format!("(fp.roundToIntegral RNA {a})"),
        Op::RoundEven => format!("(fp.roundToIntegral RNE {a})"),
        _ => format!("(fp.{} RNE {all})", &op.name()[1..]),
    };
    let nan = literal(ty, if ty == Ty::F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 });
    format!("(let ((result {result})) (ite (fp.isNaN result) {nan} (fp.to_ieee_bv result)))")
}

fn compare(op: Op, a: &str, b: &str) -> String {
    let unordered = format!("(or (fp.isNaN {a}) (fp.isNaN {b}))");
    let ordered = match op {
        Op::FOeq | Op::FUeq => format!("(fp.eq {a} {b})"),
        Op::FOne | Op::FUne => format!("(or (fp.lt {a} {b}) (fp.gt {a} {b}))"),
        Op::FOlt | Op::FUlt => format!("(fp.lt {a} {b})"),
        Op::FOle | Op::FUle => format!("(fp.leq {a} {b})"),
        _ => (op == Op::FOrd).to_string(),
    };
    truth(&format!("(ite {unordered} {} {ordered})", op.name().starts_with("fu")))
}
