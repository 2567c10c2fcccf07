//! The prover itself: it must agree with the evaluator on every operation, and catch rules that were made wrong.

use quickcheck::Gen;
use rayon::prelude::*;

use super::built_in;
use crate::ops::{Op, Shape, Ty, evaluate, is_specified};
use crate::prove::{self, Claim, Obligation, Prover, Tested, Verdict, interesting};
use crate::rules::{Expr, Kind, Rule, Sort};

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn z3_agrees_with_the_evaluator() {
    let (isa, mut source) = (built_in("loongarch64").isa, Gen::from_size_and_seed(256, 0));
    let types = [Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F32, Ty::F64];
    for op in Op::ALL.iter().copied().filter(|op| op.arity() > 0 && !op.has_site() && *op != Op::FRem) {
        let mut claim = Claim::default();
        for (ty, from) in types
            .into_iter()
            .flat_map(|ty| types.map(|from| (ty, from)))
            .filter(|(ty, from)| ty == from || op.shape() == Shape::Convert)
        {
            let Some(result) = op.result_type(ty, from) else { continue };
            for _ in 0..40 {
                let types: Vec<Ty> =
                    (0..op.arity()).map(|index| op.operand_type(index, ty, Ty::I64).unwrap_or(from)).collect();
                let values: Vec<u64> = types.iter().map(|&ty| interesting(&mut source, ty)).collect();
                let left = Expr {
                    kind: Kind::Op(op),
                    ty: result,
                    args: values.iter().zip(&types).map(|(&bits, &ty)| Expr::leaf(Kind::Literal(bits), ty)).collect(),
                };
                let specified = is_specified(op, result, types[0], &values);
                assert_eq!(
                    prove::inline(&isa, &left, &[], true).specified.evaluate(&mut &[][..]),
                    Some(specified.into()),
                    "{left:?}"
                );
                let right = Expr::leaf(Kind::Literal(evaluate(op, result, types[0], &values).unwrap()), result);
                claim.obligations.extend((specified || !matches!(op, Op::FToS | Op::FToU)).then_some(Obligation {
                    what: "",
                    left,
                    right,
                }));
            }
        }
        assert!(
            matches!(Prover::new(60, None).unwrap().prove(&claim, true).unwrap(), Verdict::Proven),
            "{}",
            op.name()
        );
    }
}

/// Changes the first node, in preorder, that `change` accepts.
fn mutate(expr: &mut Expr, change: &impl Fn(&mut Expr) -> bool) -> bool {
    change(expr) || expr.args.iter_mut().any(|arg| mutate(arg, change))
}

/// The rule with a constant, an operand or a guard changed, where it has one.
fn mutants(rule: &Rule) -> Vec<(&'static str, Rule)> {
    let nudge = |expr: &mut Expr| {
        let is_number = matches!(expr.kind, Kind::Literal(_))
            || matches!(expr.kind, Kind::Variable(index) if matches!(rule.variables[index].sort, Sort::Number(_)));
        if is_number {
            *expr = Expr {
                kind: Kind::Op(Op::Xor),
                ty: expr.ty,
                args: vec![expr.clone(), Expr::leaf(Kind::Literal(1), expr.ty)],
            };
        }
        is_number
    };
    // Another variable of the same type, or else a constant.
    let replace = |expr: &mut Expr| {
        let Kind::Variable(index) = expr.kind else { return false };
        let sort = rule.variables[index].sort;
        let other = (0..rule.variables.len()).find(|&other| other != index && rule.variables[other].sort == sort);
        if matches!(sort, Sort::Value(_)) {
            expr.kind = other.map_or(Kind::Literal(1), Kind::Variable);
        }
        matches!(sort, Sort::Value(_))
    };
    let [mut constant, mut operand, mut guard] = [(); 3].map(|()| rule.clone());
    let made = [
        mutate(&mut constant.result, &nudge),
        mutate(&mut operand.result, &replace),
        !std::mem::take(&mut guard.guards).is_empty(),
    ];
    [("constant", constant), ("operand", operand), ("guard", guard)]
        .into_iter()
        .zip(made)
        .filter(|mutant| mutant.1)
        .map(|mutant| mutant.0)
        .collect()
}

/// A mutant may still be true: many guards only say when a rule pays. None that Z3 proves may fail a test.
#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn catches_mutants() {
    let set = built_in("loongarch64");
    let first_instances = set.rules.chunk_by(|one, other| one.name == other.name).map(|instances| &instances[0]);
    let all: Vec<(&str, Rule)> = first_instances.flat_map(mutants).collect();
    let prover = Prover::new(1, None).unwrap();
    let judge = |(kind, rule): &(&'static str, Rule)| {
        let claim = Claim::of(rule, &set.isa);
        let verdict = match prover.prove(&claim, claim.assumptions.is_empty()).unwrap() {
            Verdict::Refuted(_) | Verdict::Vacuous => "caught",
            Verdict::Undecided(_) => "undecided",
            Verdict::Proven => {
                assert!(
                    !matches!(prove::test(&claim, 1), Tested::Fails(_)),
                    "Z3 proved a false {kind} mutant of {}",
                    rule.title()
                );
                println!("still true: the {kind} mutant of {}", rule.title());
                "still true"
            }
        };
        (*kind, verdict)
    };
    let verdicts: Vec<(&str, &str)> = all.par_iter().map(judge).collect();
    // The floors guard against a prover that accepts too much or gives up.
    let enough = [("constant", 0.8), ("operand", 0.9), ("guard", 0.5)].map(|(kind, least_share)| {
        let [caught, still_true, undecided] = ["caught", "still true", "undecided"]
            .map(|verdict| verdicts.iter().filter(|&&found| found == (kind, verdict)).count());
        println!("{kind} mutants: {caught} caught, {still_true} still true, {undecided} undecided");
        caught as f64 >= least_share * (caught + still_true + undecided) as f64
    });
    assert_eq!(enough, [true; 3]);
}

#[test]
fn words_become_the_right_integers() {
    let source = &mut Gen::from_size_and_seed(256, 0);
    for set in ["loongarch64", "hexagon", "nvptx64"].map(built_in) {
        for rule in set.rules.iter().filter(|rule| !rule.pattern.any(&mut |expr| expr.ty.is_vector())) {
            let claim = Claim::of(rule, &set.isa);
            let divides = claim.has(|op| {
                matches!(op, Op::UDiv | Op::SDiv | Op::UDivExact | Op::SDivExact | Op::UMulHigh | Op::SMulHigh)
            });
            for _ in 0..if divides { 40 } else { 2 } {
                let values = Vec::from_iter(claim.unknowns.iter().map(|unknown| interesting(source, unknown.ty)));
                assert!(!prove::misreads(&claim, &values), "{} at {values:x?}", rule.title());
            }
        }
    }
}

/// Each is wrong for few inputs at 64 bits, where only the integers give an answer.
#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn a_division_that_is_nearly_right_is_not_proven() {
    let (original, prover) =
        (std::fs::read_to_string("rewrite-rules/generic/division.rules").unwrap(), Prover::new(1, None).unwrap());
    for (name, right, wrong) in [
        ("udiv-by-reciprocal [i64]", "(* ?m ?c)) (<< 1 ?l))", "(* ?m ?c)) (+ (<< 1 ?l) (>> (<< 1 ?l) 3)))"),
        ("sdiv-by-reciprocal [i64]", "(top ?t))) (<< 1 ?l))", "(top ?t))) (+ (<< 1 ?l) (>> (<< 1 ?l) 3)))"),
        ("udiv-by-long-reciprocal [i64]", "?divisor) 1))", "?divisor) 2))"),
        ("sdiv-by-long-reciprocal [i64]", "?divisor) 1))", "?divisor) 0))"),
        ("exact-by-inverse [ptr sdiv-exact]", "(^ (* ?odd 3) 2)", "?odd"),
        ("exact-by-inverse [ptr sdiv-exact]", "(sdiv-exact ashr)", "(sdiv-exact lshr)"),
    ] {
        assert!(original.contains(right), "{right}");
        let set = built_in("loongarch64").with(original.replace(right, wrong));
        let claim = Claim::of(set.rules.iter().rfind(|rule| rule.title() == name).unwrap(), &set.isa);
        assert!(!matches!(prover.prove(&claim, true).unwrap(), Verdict::Proven), "{name} with {wrong}");
    }
}
