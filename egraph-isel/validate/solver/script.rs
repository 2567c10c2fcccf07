//! Nodes in SMT-LIB.

use symbolic_expressions::Sexp;

use crate::ops::Op;
use crate::prove::{extract, sign_extend, smt, truth, zero_extend};
use crate::symbolic::{Kind, Node, NodeId, Term, mask};

pub fn name(id: NodeId) -> Sexp {
    Sexp::String(format!("n{}", id.0))
}

fn number(bits: u32, value: u128) -> Sexp {
    smt!("_" {format!("bv{}", value & mask(bits))} bits)
}

pub fn term(term: Term) -> Sexp {
    match term.node {
        None => number(term.bits, term.offset),
        Some(id) if term.offset == 0 => name(id),
        Some(id) => smt!("bvadd" {name(id)} {number(term.bits, term.offset)}),
    }
}

/// Whether the solver is first told nothing of it. Most questions do not depend on what such a node is.
pub fn is_withheld(node: &Node) -> bool {
    match node.kind {
        Kind::Integer(op) | Kind::Overflow(op, _) => matches!(op, Op::Mul | Op::UDiv | Op::SDiv | Op::URem | Op::SRem),
        kind => {
            matches!(kind, Kind::Variable(_) | Kind::Byte(_) | Kind::Float(_) | Kind::Function(_) | Kind::Forwarded)
        }
    }
}

/// `None` for an input, and for a function that the solver is never told.
pub fn definition(node: &Node) -> Option<Sexp> {
    let (bits, operand) = (node.bits, |index: usize| term(node.args[index]));
    Some(match node.kind {
        Kind::Variable(_) | Kind::Byte(_) | Kind::Float(_) | Kind::Function(_) | Kind::Instruction(_) => return None,
        Kind::Sum => {
            let summand = |own: &Term| match own.offset {
                1 => term(own.base()),
                factor if factor == mask(bits) => smt!("bvneg" {term(own.base())}),
                factor => smt!("bvmul" {number(bits, factor)} {term(own.base())}),
            };
            node.args.iter().map(summand).reduce(|sum, next| smt!("bvadd" sum next))?
        }
        Kind::Integer(op @ (Op::Clz | Op::Ctz | Op::Popcount)) => count(op, &operand(0), bits),
        Kind::Integer(op) => smt!({format!("bv{}", op.name())} {operand(0)} {operand(1)}),
        Kind::Extract(low) => extract(&operand(0), low + bits - 1, low),
        Kind::Concat => node.args.iter().map(|&piece| term(piece)).reduce(|low, high| smt!("concat" high low))?,
        Kind::Sext => sign_extend(&operand(0), bits - node.args[0].bits),
        Kind::Select => smt!("ite" ("=" {operand(0)} "#b1") {operand(1)} {operand(2)}),
        Kind::Eq => truth(smt!("=" {operand(0)} {operand(1)})),
        Kind::Ult => truth(smt!("bvult" {operand(0)} {operand(1)})),
        Kind::Slt => truth(smt!("bvslt" {operand(0)} {operand(1)})),
        Kind::Overflow(op, is_signed) => {
            let (spare, operation) = (if op == Op::Mul { node.args[0].bits } else { 1 }, format!("bv{}", op.name()));
            let widen = |value: Sexp| if is_signed { sign_extend(&value, spare) } else { zero_extend(&value, spare) };
            truth(
                smt!("distinct" {widen(smt!(operation {operand(0)} {operand(1)}))} (operation {widen(operand(0))} {widen(operand(1))})),
            )
        }
        Kind::Forwarded => operand(0),
    })
}

fn count(op: Op, value: &Sexp, bits: u32) -> Sexp {
    let bit = |count: u32| {
        extract(
            value,
            if op == Op::Clz { bits - 1 - count } else { count },
            if op == Op::Clz { bits - 1 - count } else { count },
        )
    };
    match op {
        Op::Popcount => {
            (0..bits).fold(number(bits, 0), |sum, place| smt!("bvadd" sum {zero_extend(&bit(place), bits - 1)}))
        }
        _ => (0..bits).rfold(
            number(bits, bits.into()),
            |rest, count| smt!("ite" ("=" {bit(count)} "#b1") {number(bits, count.into())} rest),
        ),
    }
}
