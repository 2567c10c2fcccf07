//! Writes a claim in SMT-LIB. Every value is a bit vector, even a float or a truth.

use std::fmt::Write;

use super::claim::Claim;
use super::floats;
use crate::collections::Map;
use crate::ops::{Op, Shape, Ty};
use crate::rules::{Expr, Kind};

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

const OPAQUE_FUNCTIONS: &str = "(declare-fun product ((_ BitVec 64) (_ BitVec 64)) (_ BitVec 64))\n\
                                (declare-fun quotient ((_ BitVec 64) (_ BitVec 64)) (_ BitVec 64))\n";

struct Script {
    question: Question,
    text: String,
    /// Each distinct term has a name, so that what both sides share is plainly the same.
    names: Map<String, String>,
}

pub fn script(claim: &Claim, question: Question) -> String {
    let text = if question == Question::MightFail { OPAQUE_FUNCTIONS } else { "" };
    let mut script = Script { question, text: text.into(), names: Map::default() };
    for (index, unknown) in claim.unknowns.iter().enumerate() {
        let _ = writeln!(script.text, "(declare-const u{index} (_ BitVec {}))", unknown.ty.bits());
    }
    let mut assertions: Vec<String> =
        claim.assumptions.iter().map(|assumption| format!("(= {} #b1)", script.name(assumption))).collect();
    if question != Question::Applies {
        let differences = claim.obligations.iter().map(|obligation| {
            format!(" (distinct {} {})", script.name(&obligation.left), script.name(&obligation.right))
        });
        assertions.push(format!("(or false{})", differences.collect::<String>()));
    }
    let assertions: String = assertions.iter().map(|assertion| format!("(assert {assertion})\n")).collect();
    let declarations = if script.text.contains("(fmod") { floats::DECLARATIONS } else { "" };
    format!("{declarations}{}{assertions}", script.text)
}

pub fn is_nonlinear(op: Op) -> bool {
    matches!(op, Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
}

pub fn literal(ty: Ty, bits: u64) -> String {
    format!("(_ bv{bits} {})", ty.bits())
}

pub fn truth(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

fn extract(value: &str, high: u32, low: u32) -> String {
    format!("((_ extract {high} {low}) {value})")
}

impl Script {
    fn name(&mut self, expr: &Expr) -> String {
        let op = match expr.kind {
            Kind::Literal(bits) => return literal(expr.ty, bits),
            Kind::Variable(index) => return format!("u{index}"),
            Kind::Op(op) => op,
            _ => unreachable!("a claim holds only operations on unknowns"),
        };
        let mut args: Vec<String> = expr.args.iter().map(|arg| self.name(arg)).collect();
        // A solver is slow to see that the operands of a product commute. The tests check that they do.
        if op.commutes() {
            args[..2].sort();
        }
        let (ty, from) = (expr.ty, expr.operand_type());
        let term = match (op.shape(), op) {
            _ if is_nonlinear(op) && self.question == Question::MightFail => opaque(op, ty, &args[0], &args[1]),
            (Shape::Int(_), _) => integer(op, ty, &args),
            (Shape::IntCompare, _) => compare(op, &args),
            (Shape::Select, _) => format!("(ite (= {} #b1) {} {})", args[0], args[1], args[2]),
            (_, Op::Bitcast) => return args.remove(0),
            (_, Op::Trunc) => extract(&args[0], ty.bits() - 1, 0),
            (_, Op::Sext) => format!("((_ sign_extend {}) {})", ty.bits() - from.bits(), args[0]),
            (_, Op::Zext | Op::ZextNonneg) => format!("((_ zero_extend {}) {})", ty.bits() - from.bits(), args[0]),
            _ => floats::term(op, ty, from, &args),
        };
        let fresh = format!("t{}", self.names.len());
        let define = |term: &String| {
            let _ = writeln!(self.text, "(define-fun {fresh} () (_ BitVec {}) {term})", ty.bits());
            fresh
        };
        self.names.entry(term).or_insert_with_key(define).clone()
    }
}

fn compare(op: Op, args: &[String]) -> String {
    let name = match op {
        Op::Eq => "=",
        Op::Ne => "distinct",
        _ => &format!("bv{}", op.name()),
    };
    truth(&format!("({name} {} {})", args[0], args[1]))
}

/// In terms of one product and one unsigned quotient at 64 bits. Signed division and remainders are as SMT-LIB defines them.
fn opaque(op: Op, ty: Ty, a: &str, b: &str) -> String {
    let zero = literal(ty, 0);
    let call = |name: &str, a: &str, b: &str| {
        extract(
            &format!("({name} ((_ zero_extend {0}) {a}) ((_ zero_extend {0}) {b}))", 64 - ty.bits()),
            ty.bits() - 1,
            0,
        )
    };
    match op {
        Op::Mul => {
            format!("(let ((a {a}) (b {b})) {})", call("product", "(ite (bvult a b) a b)", "(ite (bvult a b) b a)"))
        }
        Op::UDiv => format!("(ite (= {b} {zero}) (bvnot {zero}) {})", call("quotient", a, b)),
        Op::SDiv => signed_quotient(ty, a, b, &opaque(Op::UDiv, ty, &magnitude(ty, a), &magnitude(ty, b))),
        _ => format!(
            "(bvsub {a} {})",
            opaque(Op::Mul, ty, &opaque(if op == Op::URem { Op::UDiv } else { Op::SDiv }, ty, a, b), b)
        ),
    }
}

fn magnitude(ty: Ty, value: &str) -> String {
    integer(Op::Abs, ty, &[value.into()])
}

/// Negates `unsigned` if exactly one of `a` and `b` is negative.
fn signed_quotient(ty: Ty, a: &str, b: &str, unsigned: &str) -> String {
    format!("(let ((q {unsigned})) (ite (= (bvslt {a} {0}) (bvslt {b} {0})) q (bvneg q)))", literal(ty, 0))
}

fn integer(op: Op, ty: Ty, args: &[String]) -> String {
    let width = ty.bits();
    let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or("", String::as_str));
    let number = |value: u64| literal(ty, value & ty.mask());
    let widened = |kind: &str, value: &str| format!("((_ {kind}_extend {width}) {value})");
    let (high, low) =
        (|value: String| extract(&value, 2 * width - 1, width), |value: String| extract(&value, width - 1, 0));
    let funnel = |shift: &str, high: &str, low: &str, count: &str| {
        format!(
            "({shift} (concat {high} {low}) {})",
            widened("zero", &format!("(bvand {count} {})", number(u64::from(width) - 1)))
        )
    };
    let count_zeros = |positions: Vec<u32>| {
        let step = |rest: String, (count, &position): (usize, &u32)| {
            format!("(ite (= {} #b1) {} {rest})", extract(a, position, position), number(count as u64))
        };
        positions.iter().enumerate().rev().fold(number(width.into()), step)
    };
    let reversed = |unit: u32| {
        (0..width / unit)
            .map(|index| extract(a, index * unit + unit - 1, index * unit))
            .reduce(|high, low| format!("(concat {high} {low})"))
            .unwrap_or(a.into())
    };
    let saturating = |operation: &str| {
        let exact = format!("({operation} {} {})", widened("sign", a), widened("sign", b));
        let (least, most) = (number(ty.sign_bit()), number(ty.sign_bit() - 1));
        format!(
            "(ite (bvslt {exact} {}) {least} (ite (bvsgt {exact} {}) {most} ({operation} {a} {b})))",
            widened("sign", &least),
            widened("sign", &most)
        )
    };
    match op {
        // As SMT-LIB defines them. Z3 simplifies only the unsigned ones by a power of two.
        Op::SDiv => signed_quotient(ty, a, b, &integer(Op::UDiv, ty, &[magnitude(ty, a), magnitude(ty, b)])),
        Op::SRem => signed_quotient(ty, a, &number(0), &integer(Op::URem, ty, &[magnitude(ty, a), magnitude(ty, b)])),
        Op::UDivExact => integer(Op::UDiv, ty, args),
        Op::SDivExact => integer(Op::SDiv, ty, args),
        Op::OrDisjoint => integer(Op::Or, ty, args),
        Op::SMulHigh => high(format!("(bvmul {} {})", widened("sign", a), widened("sign", b))),
        Op::UMulHigh => high(format!("(bvmul {} {})", widened("zero", a), widened("zero", b))),
        Op::WideDiv => low(format!("(bvudiv (concat {a} {b}) {})", widened("zero", c))),
        Op::InSpace => format!("(bvadd {a} ((_ rotate_right 8) {b}))"),
        Op::ToSpace => format!("(bvsub {a} ((_ rotate_right 8) {b}))"),
        Op::Rotl => high(funnel("bvshl", a, a, b)),
        Op::Rotr => low(funnel("bvlshr", a, a, b)),
        Op::Fshl => high(funnel("bvshl", a, b, c)),
        Op::Fshr => low(funnel("bvlshr", a, b, c)),
        Op::Clz => count_zeros((0..width).rev().collect()),
        Op::Ctz => count_zeros((0..width).collect()),
        Op::Popcount => {
            // Summed as a tree of narrow adders, which a solver follows far more easily than a chain of wide ones.
            let (mut sums, mut bits): (Vec<String>, u32) = ((0..width).map(|bit| extract(a, bit, bit)).collect(), 1);
            while sums.len() > 1 {
                sums = sums
                    .chunks(2)
                    .map(|pair| format!("(bvadd ((_ zero_extend 1) {}) ((_ zero_extend 1) {}))", pair[0], pair[1]))
                    .collect();
                bits += 1;
            }
            format!("((_ zero_extend {}) {})", width - bits, sums[0])
        }
        Op::Bswap => reversed(8),
        Op::Bitreverse => reversed(1),
        Op::Abs => format!("(ite (bvslt {a} {}) (bvneg {a}) {a})", number(0)),
        Op::SMin | Op::UMin => format!("(ite (bv{}lt {a} {b}) {a} {b})", &op.name()[..1]),
        Op::SMax | Op::UMax => format!("(ite (bv{}lt {a} {b}) {b} {a})", &op.name()[..1]),
        Op::SAddSat => saturating("bvadd"),
        Op::SSubSat => saturating("bvsub"),
        Op::UAddSat => format!("(ite (bvult (bvnot {a}) {b}) {} (bvadd {a} {b}))", number(u64::MAX)),
        Op::USubSat => format!("(ite (bvult {a} {b}) {} (bvsub {a} {b}))", number(0)),
        _ => format!("(bv{} {a} {b})", op.name()),
    }
}
