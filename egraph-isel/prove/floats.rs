//! Float operations in SMT-LIB's IEEE theory, from bits to bits. Arithmetic yields one quiet NaN, as when evaluating.

use symbolic_expressions::Sexp;

use super::terms::{literal, smt, truth};
use crate::ops::{Op, Shape, Ty};

fn conversion(name: &str, ty: Ty) -> Sexp {
    if ty == Ty::F32 { smt!("_" name "8" "24") } else { smt!("_" name "11" "53") }
}

pub fn float(op: Op, ty: Ty, from: Ty, bits: &[Sexp]) -> Sexp {
    let [x, y, z] = [0, 1, 2].map(|index| &bits[index.min(bits.len() - 1)]);
    let [a, b, c] = &[x, y, z].map(|bits| smt!({conversion("to_fp", from)} bits));
    let (sign, rest) = (literal(ty, ty.sign_bit()), literal(ty, ty.sign_bit() - 1));
    let pick = |test: &str, tie: &str| smt!("ite" ("or" ("fp.isNaN" b) (test a b) ("and" ("fp.eq" a b) (tie a))) a b);
    let result = match op {
        _ if op.shape() == Shape::FloatCompare => return compare(op, a, b),
        Op::FNeg => return smt!("bvxor" x sign),
        Op::FAbs => return smt!("bvand" x rest),
        Op::CopySign => return smt!("bvor" ("bvand" x rest) ("bvand" y sign)),
        // The theory's remainder is not C's, so this is a function of which nothing is known.
        Op::FRem => return smt!({if ty == Ty::F32 { "fmodf" } else { "fmod" }} x y),
        Op::FToS => return smt!(("_" "fp.to_sbv" {ty.bits()}) "RTZ" a),
        Op::FToU => return smt!(("_" "fp.to_ubv" {ty.bits()}) "RTZ" a),
        Op::SToF => smt!({conversion("to_fp", ty)} "RNE" x),
        Op::UToF => smt!({conversion("to_fp_unsigned", ty)} "RNE" x),
        Op::FExt | Op::FDemote => smt!({conversion("to_fp", ty)} "RNE" a),
        Op::FMin => pick("fp.lt", "fp.isNegative"),
        Op::FMax => pick("fp.gt", "fp.isPositive"),
        Op::Fma => smt!("fp.fma" "RNE" a b c),
        Op::FSqrt => smt!("fp.sqrt" "RNE" a),
        Op::Floor => smt!("fp.roundToIntegral" "RTN" a),
        Op::Ceil => smt!("fp.roundToIntegral" "RTP" a),
        Op::FTrunc => smt!("fp.roundToIntegral" "RTZ" a),
        Op::Round => smt!("fp.roundToIntegral" "RNA" a),
        Op::RoundEven => smt!("fp.roundToIntegral" "RNE" a),
        _ => smt!({op.name().replacen('f', "fp.", 1)} "RNE" a b),
    };
    let nan = literal(ty, if ty == Ty::F32 { 0x7fc0_0000 } else { 0x7ff8 << 48 });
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
