//! Checks that the rules lower every operation at every type, or that a rule file says that they need not.

use rayon::prelude::*;

use crate::ops::{Op, Shape, Ty};
use crate::prove::{Finding, Outcome, Probe};
use crate::rules::{Expr, Features, Isa, Kind, RuleSet, Sort, Variable};
use crate::scalar::Goal;
use crate::select::RuleIndex;
use crate::support::Fault;

/// Rules for constant operands have guards, which could leave a gap between them and the general rule.
const CONSTANTS: [u64; 6] = [0, 1, 5, 200, u64::MAX, 0x1234_5678_9abc_def1];

/// One finding for each operation, type and feature level.
pub fn completeness(set: &RuleSet) -> Vec<Finding> {
    let operations = operations(&set.isa);
    let levels = set.isa.levels.iter().flat_map(|(name, features)| {
        [(name, *features, Goal::Speed), (name, features.with(Features::SIZE), Goal::Size)]
    });
    let check_level = |(level, features, goal): (&String, Features, Goal)| {
        let index = RuleIndex::new(set, features);
        let variables = vec![Variable { name: "%x".into(), sort: Sort::Value(Ty::I64) }; 3];
        let level = format!("{level}{}", if goal == Goal::Size { ", for size" } else { "" });
        let check = |operation: &Expr| {
            let (op, last) = (operation.op().expect("it is an operation"), operation.args.last().map(|last| last.ty));
            // Without floats nothing makes a flag, and only a processor without `i64` takes that apart.
            let has_flag = operation.any(&mut |expr| expr.ty == Ty::FLAG) && !index.is_held(Ty::FLAG);
            let is_part = matches!(op, Op::BuildPair | Op::LowPart | Op::HighPart) && index.is_held(Ty::I64);
            let is_listed = has_flag
                || is_part
                || set.unsupported.iter().any(|listed| listed.covers(op, operation.ty, last, features));
            let gap = (!is_listed)
                .then(|| {
                    let mut terms = with_constants(operation).into_iter();
                    terms.find(|term| Probe::new(term, &variables, &index, goal).is_err())
                })
                .flatten();
            let fault = |term: Expr| {
                Fault::nowhere(format!("no rules lower `{}` at the level `{level}`", show(&term)))
                    .help("add a `select` or `legalise` rule, or list it as `unsupported`")
            };
            let outcome = gap.map_or(Outcome::Passed, |term| Outcome::Failed(fault(term), None));
            Finding { name: format!("{} at {level}", show(operation)), outcome }
        };
        operations.par_iter().map(check).collect::<Vec<_>>()
    };
    levels.flat_map(check_level).collect()
}

/// Every well-typed operation on variables, at the types that the target's registers hold.
fn operations(isa: &Isa) -> Vec<Expr> {
    // An operation on vectors that has no rule is split into lanes.
    let held: Vec<Ty> =
        Ty::SCALARS.into_iter().filter(|&ty| ty == Ty::I64 || isa.registers.bank_of(ty).is_some()).collect();
    let mut operations = Vec::new();
    for &op in
        Op::ALL.iter().filter(|op| !matches!(op, Op::Opaque | Op::WideDiv | Op::InSpace | Op::ToSpace | Op::IsClass))
    {
        for (&ty, &from) in held.iter().flat_map(|ty| held.iter().map(move |from| (ty, from))) {
            let is_address = matches!(op.shape(), Shape::Leaf | Shape::Act | Shape::State | Shape::Signal)
                && !matches!(op, Op::Const | Op::Branch);
            let is_wanted = (op.shape() == Shape::Convert || from == ty) && (!is_address || ty == isa.pointer());
            let (Some(result), true) = (op.result_type(ty, from), is_wanted) else { continue };
            let operand = |index: usize| {
                Expr::leaf(Kind::Variable(index), op.operand_type(index, ty, isa.pointer()).unwrap_or(from))
            };
            let args = if op.shape() == Shape::Leaf {
                vec![Expr::leaf(Kind::Literal(0), Ty::I64)]
            } else {
                (0..op.arity()).map(operand).collect()
            };
            let operation = Expr { kind: Kind::Op(op), ty: result, args };
            // A function is only ever called.
            operations.push(if matches!(op, Op::Function | Op::ThreadDescriptor) {
                Expr { kind: Kind::Op(Op::Call), ty: Ty::EFFECT, args: vec![operation] }
            } else {
                operation
            });
        }
    }
    operations
}

fn with_constants(operation: &Expr) -> Vec<Expr> {
    let constant =
        |ty, bits| Expr { kind: Kind::Op(Op::Const), ty, args: vec![Expr::leaf(Kind::Literal(bits), Ty::I64)] };
    let mut terms = vec![operation.clone()];
    for bits in CONSTANTS {
        terms.extend((operation.op() == Some(Op::Const)).then(|| constant(operation.ty, bits)));
        for index in 0..if operation.is_leaf_op() { 0 } else { operation.args.len() } {
            let mut term = operation.clone();
            term.args[index] = constant(term.args[index].ty, bits);
            terms.push(term);
        }
    }
    terms
}

fn show(term: &Expr) -> String {
    let args: String = term.args.iter().map(|arg| format!(" {}", show(arg))).collect();
    match term.kind {
        Kind::Op(op) if term.ty == Ty::EFFECT => format!("({}{args})", op.name()),
        Kind::Op(op) => format!("({} {}{args})", op.name(), term.ty),
        Kind::Literal(bits) => (bits as i64).to_string(),
        _ => term.ty.to_string(),
    }
}
