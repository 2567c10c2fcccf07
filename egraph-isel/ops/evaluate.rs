//! The meaning of each pure operation on concrete bits.

use super::op::{Op, Shape};
use super::ty::Ty;
use super::wide::{self, float_order};

/// Whether a partial operation has a specified result. `from` is the type of the first operand.
pub fn is_specified(op: Op, ty: Ty, from: Ty, args: &[u64]) -> bool {
    let (ty, from) = (ty.lane(), from.lane());
    let signed = |index: usize| ty.signed(args[index]);
    let divisible = || args[1] != 0 && !(args[0] == ty.sign_bit() && signed(1) == -1);
    let power = |exponent: u32| 2f64.powi(exponent as i32);
    match op {
        Op::UDiv | Op::URem => args[1] != 0,
        Op::SDiv | Op::SRem => divisible(),
        Op::UDivExact => args[1] != 0 && args[0].is_multiple_of(args[1]),
        Op::SDivExact => divisible() && signed(0) % signed(1) == 0,
        Op::OrDisjoint => args[0] & args[1] == 0,
        Op::Shl | Op::LShr | Op::AShr | Op::SShlSat | Op::UShlSat => args[1] < ty.bits().into(),
        Op::ZextNonneg => args[0] & from.sign_bit() == 0,
        Op::FToS => (-power(ty.bits() - 1)..power(ty.bits() - 1)).contains(&to_float(from, args[0]).trunc()),
        Op::FToU => (0.0..power(ty.bits())).contains(&to_float(from, args[0]).trunc()),
        _ => !op.may_fuse(),
    }
}

/// The bits of the result, whose type is `ty`; `None` for an operation that is not pure. Operands have no bits set
/// beyond their types. Where [`is_specified`] fails, division and shifts give what SMT-LIB says, and products are rounded.
pub fn evaluate(op: Op, ty: Ty, from: Ty, args: &[u64]) -> Option<u64> {
    let (ty, from) = (ty.lane(), from.lane());
    let bits = match op.shape() {
        Shape::Int(_) => integer(op, ty, args),
        Shape::IntCompare => compare(op, from, args[0], args[1]).into(),
        Shape::Overflow => {
            let [left, right] = [0, 1].map(|index| (args[index].into(), from.bits()));
            wide::overflows(op.checked().0, op.checked().1, left, right).into()
        }
        Shape::Order if op == Op::SCmp => from.signed(args[0]).cmp(&from.signed(args[1])) as u64,
        Shape::Order => args[0].cmp(&args[1]) as u64,
        Shape::Select => args[if args[0] != 0 { 1 } else { 2 }],
        Shape::Convert => convert(op, ty, from, args[0]),
        Shape::Pair => args[1] << 32 | args[0],
        Shape::Float(_) => float(op, ty, args),
        Shape::FloatCompare => float_order(op, to_float(from, args[0]).partial_cmp(&to_float(from, args[1]))).into(),
        _ => return None,
    };
    Some(bits & ty.mask())
}

fn integer(op: Op, ty: Ty, args: &[u64]) -> u64 {
    let width = ty.bits();
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or(0));
    let (sa, sb) = (ty.signed(a), ty.signed(b));
    let joined = |high: u64, low: u64| u128::from(high) << width | u128::from(low);
    let funnel_left = |high, low, count: u64| (joined(high, low) << (count % u64::from(width)) >> width) as u64;
    let funnel_right = |high, low, count: u64| (joined(high, low) >> (count % u64::from(width))) as u64;
    let saturate = |exact: i128| exact.clamp(ty.signed(ty.sign_bit()).into(), (ty.sign_bit() - 1).into()) as u64;
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::SMulHigh => ((i128::from(sa) * i128::from(sb)) >> width) as u64,
        Op::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::UDiv | Op::UDivExact => a.checked_div(b).unwrap_or(u64::MAX),
        Op::URem => a.checked_rem(b).unwrap_or(a),
        Op::SDiv | Op::SDivExact if b == 0 => (if sa < 0 { 1 } else { -1i64 }) as u64,
        Op::SDiv | Op::SDivExact => sa.wrapping_div(sb) as u64,
        Op::SRem if b == 0 => a,
        Op::SRem => sa.wrapping_rem(sb) as u64,
        Op::WideDiv => joined(a, b).checked_div(c.into()).unwrap_or(u128::MAX) as u64,
        // In this model, each space has a window at its number in the top byte.
        Op::InSpace => a.wrapping_add(integer(Op::Rotr, ty, &[b, 8])),
        Op::ToSpace => a.wrapping_sub(integer(Op::Rotr, ty, &[b, 8])),
        Op::And => a & b,
        Op::Or | Op::OrDisjoint => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.unbounded_shl(b.min(64) as u32),
        Op::LShr => a.unbounded_shr(b.min(64) as u32),
        Op::AShr => (sa >> b.min(63)) as u64,
        Op::Rotl => funnel_left(a, a, b),
        Op::Rotr => funnel_right(a, a, b),
        Op::Fshl => funnel_left(a, b, c),
        Op::Fshr => funnel_right(a, b, c),
        Op::Clz => (a.leading_zeros() - (64 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::Popcount => a.count_ones().into(),
        Op::Bswap => a.swap_bytes() >> (64 - width.max(8)),
        Op::Bitreverse => a.reverse_bits() >> (64 - width),
        Op::Abs => sa.unsigned_abs(),
        Op::SMin => sa.min(sb) as u64,
        Op::SMax => sa.max(sb) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SAddSat => saturate(i128::from(sa) + i128::from(sb)),
        Op::SSubSat => saturate(i128::from(sa) - i128::from(sb)),
        Op::UAddSat => a.saturating_add(b).min(ty.mask()),
        Op::USubSat => a.saturating_sub(b),
        Op::SShlSat => saturate(i128::from(sa) << b.min(width.into())),
        Op::UShlSat => (u128::from(a) << b.min(width.into())).min(ty.mask().into()) as u64,
        Op::IsClass => c >> float_class(ty, a, b) & 1,
        _ => unreachable!("{op:?} is not an integer operation"),
    }
}

/// The number of a class in the mask of `llvm.is.fpclass`.
fn float_class(ty: Ty, bits: u64, fraction: u64) -> usize {
    let (greatest, normal) = (ty.sign_bit() - 1, integer(Op::Shl, ty, &[1, fraction]) & ty.mask());
    let (magnitude, infinity) = (bits & greatest, normal.wrapping_neg() & greatest);
    let rank = [1, normal, infinity].into_iter().filter(|&start| magnitude >= start).count();
    match bits & ty.sign_bit() {
        _ if magnitude > infinity => usize::from(magnitude & normal >> 1 != 0),
        0 => 6 + rank,
        _ => 5 - rank,
    }
}

fn compare(op: Op, ty: Ty, a: u64, b: u64) -> bool {
    match op {
        Op::Eq => a == b,
        Op::Ne => a != b,
        Op::Ult => a < b,
        Op::Ule => a <= b,
        Op::Slt => ty.signed(a) < ty.signed(b),
        _ => ty.signed(a) <= ty.signed(b),
    }
}

fn convert(op: Op, ty: Ty, from: Ty, a: u64) -> u64 {
    match (op, ty) {
        (Op::Sext, _) => from.signed(a) as u64,
        (Op::FExt | Op::FDemote, _) => from_float(ty, to_float(from, a)),
        // Straight to the narrow type: through a double it would be rounded twice.
        (Op::SToF, Ty::F32) => (from.signed(a) as f32).to_bits().into(),
        (Op::UToF, Ty::F32) => (a as f32).to_bits().into(),
        (Op::SToF, _) => (from.signed(a) as f64).to_bits(),
        (Op::UToF, _) => (a as f64).to_bits(),
        (Op::FToS, _) => to_float(from, a) as i64 as u64,
        (Op::FToU, _) => to_float(from, a) as u64,
        (Op::FToSSat | Op::FToUSat | Op::ToHalf | Op::ToBFloat, _) => {
            wide::float(op, ty.bits(), &[(a.into(), from.bits())]) as u64
        }
        (Op::FromHalf, _) => wide::from_half(a),
        (Op::FromBFloat, _) => a << 16,
        (Op::HighPart, _) => a >> 32,
        _ => a,
    }
}

/// A double has over twice the precision of a float, so rounding through it is exact for all but `fma`.
fn float(op: Op, ty: Ty, args: &[u64]) -> u64 {
    let [a, b, c] = [0, 1, 2].map(|index| to_float(ty, args.get(index).copied().unwrap_or(0)));
    let pick = |first: bool| if b.is_nan() || first && !a.is_nan() { a } else { b };
    let result = match op {
        Op::FNeg => return args[0] ^ ty.sign_bit(),
        Op::FAbs => return args[0] & !ty.sign_bit(),
        Op::CopySign => return args[0] & !ty.sign_bit() | args[1] & ty.sign_bit(),
        Op::FAdd | Op::FAddContract => a + b,
        Op::FSub | Op::FSubContract => a - b,
        Op::FMul | Op::FMulContract => a * b,
        Op::FMulAdd => to_float(ty, from_float(ty, a * b)) + c,
        Op::FDiv => a / b,
        Op::FRem => a % b,
        Op::Fma if ty == Ty::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        Op::Fma => a.mul_add(b, c),
        Op::FSqrt => a.sqrt(),
        Op::FMinimum | Op::FMaximum if a.is_nan() || b.is_nan() => f64::NAN,
        Op::FMin | Op::FMinimum | Op::FMinimumNum => pick(a.total_cmp(&b).is_lt()),
        Op::FMax | Op::FMaximum | Op::FMaximumNum => pick(a.total_cmp(&b).is_gt()),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::FTrunc => a.trunc(),
        Op::Round => a.round(),
        Op::RoundEven => a.round_ties_even(),
        _ => unreachable!("{op:?} is not a float operation"),
    };
    from_float(ty, result)
}

fn to_float(ty: Ty, bits: u64) -> f64 {
    if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// Arithmetic yields one quiet NaN, so that no result depends on the host.
fn from_float(ty: Ty, value: f64) -> u64 {
    match (ty, value.is_nan()) {
        (Ty::F32, true) => 0x7fc0_0000,
        (Ty::F32, false) => (value as f32).to_bits().into(),
        (_, true) => 0x7ff8 << 48,
        (_, false) => value.to_bits(),
    }
}
