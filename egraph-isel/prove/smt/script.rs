//! Writes a claim in SMT-LIB. Every value is a bit vector, even a float or a truth.

use symbolic_expressions::Sexp;

use super::floats::float;
use super::terms::{extract, joined, literal, sign_extend, smt, sort, truth, zero_extend};
use crate::prove::claim::{Claim, Obligation};
use crate::prove::prelude::*;

/// What a script is satisfiable for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// The rule can apply.
    Applies,
    /// It can apply and be wrong.
    Fails,
    /// It can be wrong if products and quotients are arbitrary functions. A rule that cannot is right with the true ones.
    MightFail,
}

struct Script {
    question: Question,
    commands: Vec<Sexp>,
    /// Each distinct term has a name, so that what both sides share is plainly the same.
    names: Map<String, Sexp>,
}

pub fn unknown(index: usize) -> Sexp {
    Sexp::String(format!("u{index}"))
}

pub fn script(claim: &Claim, question: Question) -> Vec<Sexp> {
    let declare = |(name, bits): (&str, u32)| smt!("declare-fun" name ({sort(bits)} {sort(bits)}) {sort(bits)});
    let commands =
        [("product", 64), ("quotient", 64), ("fmod32", 32), ("fmod64", 64), ("fmod128", 128)].map(declare).into();
    let mut script = Script { question, commands, names: Map::default() };
    for (index, own) in claim.unknowns.iter().enumerate() {
        script.commands.push(smt!("declare-const" {unknown(index)} {sort(own.ty.bits())}));
    }
    let mut assertions = Vec::from_iter(claim.assumptions.iter().map(|own| smt!("=" {script.name(own)} "#b1")));
    if question != Question::Applies {
        let differs = |own: &Obligation| smt!("distinct" {script.name(&own.left)} {script.name(&own.right)});
        assertions.push(joined("or", claim.obligations.iter().map(differs).chain([Sexp::String("false".into())])));
    }
    script.commands.extend(assertions.iter().map(|assertion| smt!("assert" assertion)));
    script.commands
}

pub fn is_nonlinear(op: Op) -> bool {
    matches!(op, Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
}

impl Script {
    fn name(&mut self, expr: &Expr) -> Sexp {
        let op = match expr.kind {
            Kind::Literal(bits) => return literal(expr.ty, bits),
            Kind::Variable(index) => return unknown(index),
            Kind::Op(op) => op,
            _ => unreachable!("a claim holds only operations on unknowns"),
        };
        let mut args: Vec<Sexp> = expr.args.iter().map(|arg| self.name(arg)).collect();
        // A solver is slow to see that the operands of a product commute. The tests check that they do.
        if op.commutes() {
            args[..2].sort_by_cached_key(Sexp::to_string);
        }
        let (ty, from, [a, b, c]) =
            (expr.ty, expr.operand_type(), [0, 1, 2].map(|index| &args[index.min(args.len() - 1)]));
        let term = match (op.shape(), op) {
            _ if is_nonlinear(op) && !ty.is_pair() && self.question == Question::MightFail => opaque(op, ty, a, b),
            (Shape::Int(_), _) => integer(op, ty, [a, b, c]),
            (_, Op::Eq) => truth(smt!("=" a b)),
            (_, Op::Ne) => truth(smt!("distinct" a b)),
            (Shape::IntCompare, _) => truth(smt!({format!("bv{}", op.name())} a b)),
            (Shape::Overflow, _) => {
                let ((plain, is_signed), width) = (op.checked(), from.bits());
                let (name, extend) = (format!("bv{}", plain.name()), if is_signed { sign_extend } else { zero_extend });
                truth(smt!("distinct" (name {extend(a, width)} {extend(b, width)}) {extend(&smt!(name a b), width)}))
            }
            (Shape::Order, _) => {
                let less = if op == Op::SCmp { "bvslt" } else { "bvult" };
                smt!("ite" (less a b) {literal(ty, u64::MAX)} ("ite" ("=" a b) {literal(ty, 0)} {literal(ty, 1)}))
            }
            (_, Op::BuildPair) => smt!("concat" b a),
            (_, Op::HighPart) => extract(a, 2 * ty.bits() - 1, ty.bits()),
            (_, Op::FromBFloat) => smt!("concat" a {literal(Ty::I16, 0)}),
            (Shape::Select, _) => smt!("ite" ("=" a "#b1") b c),
            (_, Op::Bitcast) => return a.clone(),
            (_, Op::Trunc | Op::LowPart) => extract(a, ty.bits() - 1, 0),
            (_, Op::Sext) => sign_extend(a, ty.bits() - from.bits()),
            (_, Op::Zext | Op::ZextNonneg) => zero_extend(a, ty.bits() - from.bits()),
            _ => float(op, ty, from, &args),
        };
        let fresh = Sexp::String(format!("t{}", self.names.len()));
        let define = || {
            self.commands.push(smt!("define-fun" fresh () {sort(ty.bits())} term));
            fresh
        };
        self.names.entry(term.to_string()).or_insert_with(define).clone()
    }
}

/// In terms of one product and one unsigned quotient at 64 bits. Signed division and remainders are as SMT-LIB defines them.
fn opaque(op: Op, ty: Ty, a: &Sexp, b: &Sexp) -> Sexp {
    let (zero, spare) = (literal(ty, 0), 64 - ty.bits());
    let call = |name: &str, a: &Sexp, b: &Sexp| {
        extract(&smt!(name {zero_extend(a, spare)} {zero_extend(b, spare)}), ty.bits() - 1, 0)
    };
    let pick = |first: &str, second: &str| smt!("ite" ("bvult" "a" "b") first second);
    match op {
        Op::Mul => smt!("let" (("a" a) ("b" b)) {call("product", &pick("a", "b"), &pick("b", "a"))}),
        Op::UDiv => smt!("ite" ("=" b zero) ("bvnot" zero) {call("quotient", a, b)}),
        Op::SDiv => signed_quotient(ty, a, b, opaque(Op::UDiv, ty, &magnitude(ty, a), &magnitude(ty, b))),
        Op::URem => smt!("bvsub" a {opaque(Op::Mul, ty, &opaque(Op::UDiv, ty, a, b), b)}),
        _ => smt!("bvsub" a {opaque(Op::Mul, ty, &opaque(Op::SDiv, ty, a, b), b)}),
    }
}

fn magnitude(ty: Ty, value: &Sexp) -> Sexp {
    smt!("ite" ("bvslt" value {literal(ty, 0)}) ("bvneg" value) value)
}

/// Negates `unsigned` if exactly one of `a` and `b` is negative.
fn signed_quotient(ty: Ty, a: &Sexp, b: &Sexp, unsigned: Sexp) -> Sexp {
    let zero = literal(ty, 0);
    smt!("let" (("q" unsigned)) ("ite" ("=" ("bvslt" a zero) ("bvslt" b zero)) "q" ("bvneg" "q")))
}

fn integer(op: Op, ty: Ty, [a, b, c]: [&Sexp; 3]) -> Sexp {
    let (width, number) = (ty.bits(), |value: u64| literal(ty, value));
    let (signed, unsigned) = (|value: &Sexp| sign_extend(value, width), |value: &Sexp| zero_extend(value, width));
    let (high, low) = (|value| extract(&value, 2 * width - 1, width), |value| extract(&value, width - 1, 0));
    let funnel = |shift: &str, high: &Sexp, low: &Sexp, count: &Sexp| smt!(shift ("concat" high low) {unsigned(&smt!("bvand" count {number(u64::from(width) - 1)}))});
    let count_zeros = |positions: Vec<u32>| {
        let step = |rest: Sexp, (count, &at)| smt!("ite" ("=" {extract(a, at, at)} "#b1") {number(count as u64)} rest);
        positions.iter().enumerate().rev().fold(number(width.into()), step)
    };
    let reversed = |unit: u32| {
        let pieces = (0..width / unit).map(|index| extract(a, index * unit + unit - 1, index * unit));
        pieces.reduce(|high, low| smt!("concat" high low)).unwrap_or(a.clone())
    };
    let saturating = |operation: &str| {
        let exact = smt!(operation {signed(a)} {signed(b)});
        let (least, most) = (number(ty.sign_bit()), number(ty.sign_bit() - 1));
        let not_below = smt!("ite" ("bvsgt" exact {signed(&most)}) most (operation a b));
        smt!("ite" ("bvslt" exact {signed(&least)}) least not_below)
    };
    let on_magnitudes = |operation: &str| smt!(operation {magnitude(ty, a)} {magnitude(ty, b)});
    match op {
        // As SMT-LIB defines them. Z3 simplifies only the unsigned ones by a power of two.
        Op::SDiv | Op::SDivExact => signed_quotient(ty, a, b, on_magnitudes("bvudiv")),
        Op::SRem => signed_quotient(ty, a, &number(0), on_magnitudes("bvurem")),
        Op::UDivExact => smt!("bvudiv" a b),
        Op::OrDisjoint => smt!("bvor" a b),
        Op::SMulHigh => high(smt!("bvmul" {signed(a)} {signed(b)})),
        Op::UMulHigh => high(smt!("bvmul" {unsigned(a)} {unsigned(b)})),
        Op::WideDiv => low(smt!("bvudiv" ("concat" a b) {unsigned(c)})),
        Op::InSpace => smt!("bvadd" a (("_" "rotate_right" "8") b)),
        Op::ToSpace => smt!("bvsub" a (("_" "rotate_right" "8") b)),
        Op::Rotl => high(funnel("bvshl", a, a, b)),
        Op::Rotr => low(funnel("bvlshr", a, a, b)),
        Op::Fshl => high(funnel("bvshl", a, b, c)),
        Op::Fshr => low(funnel("bvlshr", a, b, c)),
        Op::Clz => count_zeros((0..width).rev().collect()),
        Op::Ctz => count_zeros((0..width).collect()),
        Op::Popcount => count_ones(a, width),
        Op::Bswap => reversed(8),
        Op::Bitreverse => reversed(1),
        Op::Abs => magnitude(ty, a),
        Op::SMin => smt!("ite" ("bvslt" a b) a b),
        Op::UMin => smt!("ite" ("bvult" a b) a b),
        Op::SMax => smt!("ite" ("bvslt" a b) b a),
        Op::UMax => smt!("ite" ("bvult" a b) b a),
        Op::SAddSat => saturating("bvadd"),
        Op::SSubSat => saturating("bvsub"),
        Op::UAddSat => smt!("ite" ("bvult" ("bvnot" a) b) {number(u64::MAX)} ("bvadd" a b)),
        Op::USubSat => smt!("ite" ("bvult" a b) {number(0)} ("bvsub" a b)),
        Op::SShlSat | Op::UShlSat => {
            let (back, limit) = match op {
                Op::SShlSat => {
                    ("bvashr", smt!("ite" ("bvslt" a {number(0)}) {number(ty.sign_bit())} {number(ty.sign_bit() - 1)}))
                }
                _ => ("bvlshr", number(u64::MAX)),
            };
            smt!("ite" ("=" (back ("bvshl" a b) b) a) ("bvshl" a b) limit)
        }
        Op::IsClass => smt!("bvand" ("bvlshr" c {float_class(ty, a, b)}) {number(1)}),
        _ => smt!({format!("bv{}", op.name())} a b),
    }
}

fn float_class(ty: Ty, bits: &Sexp, fraction: &Sexp) -> Sexp {
    let (number, greatest) = (|value: u64| literal(ty, value), literal(ty, ty.sign_bit() - 1));
    let (size, normal) = (smt!("bvand" bits greatest), smt!("bvshl" {number(1)} fraction));
    let infinity = smt!("bvand" ("bvneg" normal) greatest);
    let reaches = |start: &Sexp| zero_extend(&truth(smt!("bvuge" size start)), ty.bits() - 1);
    let rank = smt!("bvadd" {reaches(&number(1))} {reaches(&normal)} {reaches(&infinity)});
    let nan = smt!("ite" ("=" ("bvand" size ("bvlshr" normal {number(1)})) {number(0)}) {number(0)} {number(1)});
    smt!("ite" ("bvugt" size infinity) nan ("ite" ("bvslt" bits {number(0)}) ("bvsub" {number(5)} rank) ("bvadd" {number(6)} rank)))
}

/// A tree of narrow adders, which a solver follows far more easily than a chain of wide ones.
fn count_ones(value: &Sexp, width: u32) -> Sexp {
    let mut sums = Vec::from_iter((0..width).map(|bit| extract(value, bit, bit)));
    while sums.len() > 1 {
        sums = sums.chunks(2).map(|pair| smt!("bvadd" {zero_extend(&pair[0], 1)} {zero_extend(&pair[1], 1)})).collect();
    }
    zero_extend(&sums[0], width - 1 - width.ilog2())
}
