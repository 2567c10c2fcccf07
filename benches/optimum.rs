//! How far extraction is from the cheapest choice, which CBC finds as an integer program. It looks inside selection,
//! so it is built with the library's tests: `IR=FOLDER cargo test --release --lib gap_to_the_optimum -- --ignored`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

use super::extract::{Candidates, Choices};
use super::{Strategy, Tuning, saturate};
use crate::driver::{Compilation, Targets, prepare, with_compilation};
use crate::targets::ALL;

/// Every so many functions are solved, each for at most so many seconds.
const STRIDE: usize = 5;
const SECONDS: &str = "5";

fn cost(graph: &Candidates, choices: &Choices) -> i64 {
    let (mut pending, mut is_paid) =
        (Vec::from_iter(graph.roots.iter().map(|root| root.class)), vec![false; choices.len()]);
    let mut total = 0;
    while let Some(class) = pending.pop() {
        if !std::mem::replace(&mut is_paid[class], true) {
            total += graph.candidates[choices[class]].cost;
            pending.extend(graph.candidates[choices[class]].node.operands());
        }
    }
    total
}

/// `x` is whether a candidate is chosen, `n` whether a class is needed, and `t` orders the classes of a cycle.
fn program(graph: &Candidates) -> String {
    let all = || graph.classes.iter().flat_map(|class| class.candidates.clone());
    let mut text = String::from("Minimize\ncost:");
    all().for_each(|index| _ = writeln!(text, " + {} x{index}", graph.candidates[index].cost));
    text += "Subject To\n";
    graph.roots.iter().for_each(|root| _ = writeln!(text, "n{} = 1", root.class));
    for (number, class) in graph.classes.iter().enumerate() {
        let users = |operand: Option<usize>, factor: usize| -> String {
            let uses = |&index: &usize| {
                operand.is_none_or(|operand| graph.candidates[index].node.operands().any(|own| own == operand))
            };
            class.candidates.clone().filter(uses).map(|index| format!("\n - {factor} x{index}")).collect()
        };
        let _ = writeln!(text, "n{number}{} = 0\nn{number} <= 1", users(None, 1));
        let operands = class.candidates.clone().flat_map(|index| graph.candidates[index].node.operands());
        for operand in operands.collect::<std::collections::BTreeSet<_>>() {
            let (_, size) = (writeln!(text, "n{operand}{} >= 0", users(Some(operand), 1)), class.cycle.len());
            if class.cycle.contains(&operand) {
                let _ = writeln!(text, "t{number} - t{operand}{} >= {}", users(Some(operand), size), 1 - size as i64);
            }
        }
    }
    text += "Binaries\n";
    all().for_each(|index| _ = writeln!(text, "x{index}"));
    text + "End\n"
}

fn optimum(graph: &Candidates) -> Option<i64> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.lp"), program(graph)).unwrap();
    let flags = ["in.lp", "seconds", SECONDS, "solve", "solution", "out"];
    Command::new("cbc").current_dir(&folder).args(flags).output().expect("`cbc`, of Debian's coinor-cbc");
    // It writes nothing for a function without values.
    let solution = std::fs::read_to_string(folder.path().join("out")).ok()?;
    Some(solution.lines().next()?.strip_prefix("Optimal - objective value ")?.trim().parse::<f64>().unwrap().round()
        as i64)
}

#[test]
#[ignore = "a benchmark"]
fn gap_to_the_optimum() {
    let entries = std::fs::read_dir(std::env::var("IR").expect("`IR` names a folder of .ll files")).unwrap();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("ll".as_ref())).collect();
    paths.sort();
    let (mut seen, mut unsolved, mut solved) = (0, 0, Vec::new());
    for path in paths {
        let measure = |compilation: &Compilation<'_>| {
            for job in compilation.functions.iter().filter(|_| (seen += 1, seen % STRIDE == 0).1) {
                let function = prepare(compilation, job)?;
                let (graph, choices) = saturate(&function, compilation.selection(job), Strategy::Dag, None)?
                    .extract(Tuning::usual(function.info.goal))?;
                match optimum(&graph) {
                    Some(least) => solved.push((cost(&graph, &choices), least)),
                    None => unsolved += 1,
                }
            }
            Ok(())
        };
        with_compilation(&Targets::new(ALL), "in.ll", &std::fs::read(path).unwrap(), &Default::default(), measure)
            .unwrap();
    }
    assert!(!solved.is_empty() && solved.iter().all(|(ours, least)| ours >= least));
    let (ours, least) = solved.iter().fold((0, 0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    let gap = 100.0 * (ours as f64 / least as f64 - 1.0);
    writeln!(std::io::stderr(), "{gap:.3}% above the optimum on {} functions; {unsolved} not solved", solved.len())
        .unwrap();
}
