//! Builds the expressions that claims are made of.

use super::prelude::*;

pub fn number(ty: Ty, bits: u64) -> Expr {
    if ty.is_pair() {
        return pair(ty, bits, (bits as i64 >> 63) as u64);
    }
    Expr::leaf(Kind::Literal(bits & ty.mask()), ty)
}

fn pair(ty: Ty, low: u64, high: u64) -> Expr {
    let [low, high] = [low, high].map(|bits| Expr::leaf(Kind::Literal(bits), Ty::I64));
    apply(Op::BuildPair, ty, [&low, &high])
}

pub fn parts(value: &Expr) -> [Expr; 2] {
    [Op::LowPart, Op::HighPart].map(|part| apply(part, Ty::I64, [value]))
}

pub fn apply<const N: usize>(op: Op, ty: Ty, args: [&Expr; N]) -> Expr {
    Expr { kind: Kind::Op(op), ty, args: args.map(Expr::clone).into() }
}

pub fn binary(op: Op, left: &Expr, right: &Expr) -> Expr {
    if left.ty.is_pair() && matches!(op, Op::Eq | Op::Ne) {
        let ([a, b], [c, d]) = (parts(left), parts(right));
        return binary(if op == Op::Eq { Op::And } else { Op::Or }, &binary(op, &a, &c), &binary(op, &b, &d));
    }
    let compares = matches!(op.shape(), Shape::IntCompare | Shape::FloatCompare);
    apply(op, if compares { Ty::I1 } else { left.ty }, [left, right])
}

pub fn with(op: Op, left: &Expr, right: u64) -> Expr {
    binary(op, left, &number(left.ty, right))
}

pub fn truth() -> Expr {
    number(Ty::I1, 1)
}

pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    let mut open = Vec::from_iter(conditions.into_iter().flat_map(conjuncts));
    open.dedup();
    let both = |one, other| Expr { kind: Kind::Op(Op::And), ty: Ty::I1, args: vec![one, other] };
    open.into_iter().reduce(both).unwrap_or_else(truth)
}

/// What must all hold for a condition to.
pub fn conjuncts(condition: Expr) -> Vec<Expr> {
    let (mut pending, mut all) = (vec![condition], Vec::new());
    while let Some(next) = pending.pop() {
        match next.op() {
            Some(Op::And) => pending.extend(next.args.into_iter().rev()),
            _ => all.extend((next != truth()).then_some(next)),
        }
    }
    all
}

/// The same bits at another type, extended by `extension` or truncated.
pub fn convert(value: &Expr, extension: Op, ty: Ty) -> Expr {
    let int = Ty::holding(value.ty.bits());
    match int.bits().cmp(&ty.bits()) {
        _ if value.ty == ty => value.clone(),
        std::cmp::Ordering::Equal => apply(Op::Bitcast, ty, [value]),
        std::cmp::Ordering::Less => apply(extension, ty, [&convert(value, extension, int)]),
        std::cmp::Ordering::Greater => {
            convert(&apply(Op::Trunc, Ty::holding(ty.bits()), [&convert(value, extension, int)]), extension, ty)
        }
    }
}

/// The same bits as an integer.
pub fn as_bits(value: &Expr) -> Expr {
    convert(value, Op::Zext, Ty::holding(value.ty.bits()))
}

/// When a partial operation has a result; [`crate::ops::is_specified`] as an expression.
pub fn domain(op: Op, ty: Ty, args: &[Expr]) -> Expr {
    let least = || if ty.is_pair() { pair(ty, 0, 1 << 63) } else { number(ty, ty.sign_bit()) };
    let no_overflow = || binary(Op::Or, &binary(Op::Ne, &args[0], &least()), &with(Op::Ne, &args[1], u64::MAX));
    let half_range = 2f64.powi(ty.bits() as i32 - 1);
    let in_range = |least: f64, limit: f64| {
        let whole = apply(Op::FTrunc, args[0].ty, [&args[0]]);
        let float = |value: f64| match whole.ty {
            Ty::F32 => number(Ty::F32, (value as f32).to_bits().into()),
            Ty::F64 => number(Ty::F64, value.to_bits()),
            _ => apply(Op::FExt, whole.ty, [&number(Ty::F64, value.to_bits())]),
        };
        all([binary(Op::FOle, &float(least), &whole), binary(Op::FOlt, &whole, &float(limit))])
    };
    let divides = |remainder| with(Op::Eq, &binary(remainder, &args[0], &args[1]), 0);
    match op {
        Op::UDiv | Op::URem => with(Op::Ne, &args[1], 0),
        Op::SDiv | Op::SRem => all([with(Op::Ne, &args[1], 0), no_overflow()]),
        Op::UDivExact => all([domain(Op::UDiv, ty, args), divides(Op::URem)]),
        Op::SDivExact => all([domain(Op::SDiv, ty, args), divides(Op::SRem)]),
        Op::OrDisjoint => with(Op::Eq, &binary(Op::And, &args[0], &args[1]), 0),
        Op::Shl | Op::LShr | Op::AShr | Op::SShlSat | Op::UShlSat => with(Op::Ult, &args[1], ty.bits().into()),
        Op::ZextNonneg => with(Op::Ult, &args[0], args[0].ty.sign_bit()),
        Op::FToS => in_range(-half_range, half_range),
        Op::FToU => in_range(0.0, 2.0 * half_range),
        _ => number(Ty::I1, (!op.may_fuse()).into()),
    }
}

/// The other right results of an operation that may leave a product unrounded.
pub fn fused_results(value: &Expr) -> Vec<Expr> {
    let (ty, args) = (value.ty, &value.args);
    let signed = |term: &Expr, is_negated: bool| if is_negated { apply(Op::FNeg, ty, [term]) } else { term.clone() };
    let fused = |side: usize| {
        let (product, subtracts) = (&args[side], value.op() == Some(Op::FSubContract));
        let [left, right] = &product.args[..] else { return None };
        let (left, addend) = (signed(left, subtracts && side == 1), signed(&args[1 - side], subtracts && side == 0));
        (product.op() == Some(Op::FMulContract)).then(|| apply(Op::Fma, ty, [&left, right, &addend]))
    };
    match value.op() {
        Some(Op::FMulAdd) => vec![Expr { kind: Kind::Op(Op::Fma), ..value.clone() }],
        Some(Op::FAddContract | Op::FSubContract) => (0..2).filter_map(fused).collect(),
        _ => Vec::new(),
    }
}
