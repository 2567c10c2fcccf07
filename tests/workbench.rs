//! Checking, testing and proving rules.

mod support;

use std::path::Path;
use std::process::Command;

use support::{BINARY, assert_all, check_golden, fixtures, json, outcome, saved, text};

const TRUE_RULE: &str =
    "(version 1)\n;; Ångström\n(rule differ\n  (sub i64 (or i64 ?x ?y) (and i64 ?x ?y)) => (xor i64 ?x ?y))\n";

/// Each file in a folder must fail `rules COMMAND`, with the output that it records.
fn check_failures(folder: &str, command: &[&str]) {
    let check = |path: &Path| {
        let (status, output) =
            outcome(Command::new(BINARY).current_dir(folder).arg("rules").args(command).arg(path.file_name().unwrap()));
        assert_eq!(status, 1, "{}: {output}", path.display());
        check_golden(path, "output", &output)
    };
    assert_all(fixtures(folder, "rules").iter().map(|path| check(path)));
}

#[test]
fn the_built_in_rules_check_and_test() {
    for command in ["check", "test"] {
        let report = json(&["rules", command]);
        assert!(report["passed"].as_u64().unwrap() > 1000 && report["failed"] == 0, "{command}");
    }
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn the_built_in_rules_are_proven() {
    let report =
        json(&["rules", "prove", "--timeout", "30", "--cache", concat!(env!("CARGO_TARGET_TMPDIR"), "/proofs")]);
    let [passed, failed, skipped, assumed] =
        ["passed", "failed", "skipped", "assumed"].map(|count| report[count].as_f64().unwrap());
    // This floor may only rise.
    assert!(
        failed == 0.0 && passed >= 0.997 * (passed + skipped + assumed),
        "{passed} proven, {failed} refuted, {skipped} skipped, {assumed} assumed"
    );
}

/// The commands take HVX at 128 bytes, unless a file stands in for the one that says so.
#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn the_rules_for_short_hvx_registers_are_proven() {
    let (_folder, file) =
        saved("targets/hexagon/hvx/length-128.isa", include_str!("../targets/hexagon/hvx/length-64.isa"));
    let words =
        ["rules", "prove", "--no-cache", "--timeout", "30", "--target", "hexagon", "--rules", &file, "hvx-", "V6."];
    let report = json(&words);
    assert!(
        report["passed"].as_u64() > Some(700) && report["failed"] == 0 && report["skipped"] == 0,
        "{}",
        report["passed"]
    );
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn a_proof_names_its_contracts_and_a_users_own_is_assumed() {
    let built_in = json(&["rules", "prove", "--no-cache", "--target", "hexagon", "divide-pairs"]);
    let first = &built_in["results"][0];
    assert_eq!((&first["status"], &first["contracts"][0]), (&"passed".into(), &"__divti3".into()));
    let source = "(version 1)\n(routine twice (result i64) (operands (x i64)) (semantics (add i64 x x)))\n\
        (legalise by-call (add i64 ?x ?x) => (twice ?x))";
    let (_folder, file) = saved("mine.rules", source);
    assert_eq!(json(&["rules", "prove", "--no-cache", &file])["assumed"], 1);
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn rules_that_move_lanes_are_decided_lane_by_lane() {
    let source = "(version 1)
        (rule right (lane v4i32 (with-lane v4i32 ?v ?x (const ?i)) (const ?i)) => ?x)
        (rule swapped (shuffle v2i64 ?x ?y (const 0x0200)) => (shuffle v2i64 ?y ?x (const 0x0002)))
        (rule regrouped (lane v4i32 (regroup v4i32 (?v v2i64)) (const 2)) => (trunc i32 (lane v2i64 ?v (const 1))))
        (rule wrong (shuffle v2i64 ?x ?y (const 0x0200)) => (shuffle v2i64 ?y ?x (const 0x0003)))";
    let (_folder, file) = saved("lanes.rules", source);
    let (status, output) =
        outcome(Command::new(BINARY).args(["rules", "prove", "--no-cache", "--target", "loongarch64", &file]));
    assert!(status == 1 && output.contains("`wrong` is false") && output.ends_with("3 passed, 1 failed\n"), "{output}");
}

#[test]
fn check_points_at_every_error() {
    check_failures("tests/rules/check", &["check"]);
}

#[test]
fn test_refutes_false_rules_and_examples() {
    check_failures("tests/rules/test", &["test"]);
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn prove_finds_what_testing_cannot() {
    check_failures("tests/rules/prove", &["prove", "--no-cache"]);
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn an_edit_proves_only_the_edited_rule() {
    let source = format!("{TRUE_RULE}(rule twice (add i32 ?x ?x) => (shl i32 ?x (const 1)))");
    let (folder, file) = saved("mine.rules", &source);
    let cache = folder.path().join("cache");
    let prove =
        || assert_eq!(text(&["rules", "prove", &file, "--cache", cache.to_str().unwrap()]), "2 passed, 0 failed\n");
    let written = || {
        std::fs::read_dir(&cache)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    prove();
    let before = written();
    std::fs::write(&file, source.replace("i32", "i16").replace("differ", "renamed")).unwrap();
    prove();
    assert_eq!((before.len(), written().len()), (2, 3));
    assert!(before.iter().all(|time| written().contains(time)));
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn a_time_out_is_no_proof() {
    let output = text(&["rules", "prove", "--no-cache", "--timeout", "1", "popcount-by-halving"]);
    assert!(
        output.contains("skipped popcount-by-halving [i64]: Z3 gave no answer in 1 s; it holds for all"),
        "{output}"
    );
    assert!(output.ends_with(" skipped\n"), "{output}");
}

#[test]
fn a_missing_z3_gets_a_hint() {
    let (status, output) = outcome(Command::new(BINARY).env("PATH", "").args(["rules", "prove", "mul-pow2"]));
    assert!(status == 1 && output.contains("apt install z3"), "{output}");
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let (status, output) = outcome(Command::new(BINARY).args(["rules", "test", "no-such-rule"]));
    assert!(status == 1 && output.contains("no rule"), "{output}");
}

#[test]
fn an_edited_copy_replaces_a_built_in_file_and_its_gap_is_found() {
    let original = std::fs::read_to_string("rewrite-rules/loongarch/bits.rules").unwrap();
    let (_folder, file) = saved("rewrite-rules/loongarch/bits.rules", &original.replace("(i16 revb.2h) ", ""));
    let (status, output) = outcome(Command::new(BINARY).args(["rules", "check", &file]));
    assert!(status == 1 && output.contains("no rules lower `(bswap i16 i16)` at the level `normal`"), "{output}");
}

#[test]
fn a_false_rule_is_refused_when_compiling() {
    let (folder, file) = saved("mine.rules", &TRUE_RULE.replace("xor", "add"));
    let out = folder.path().join("out.s");
    let (status, output) = outcome(Command::new(BINARY).args(["examples/differ.ll", "--rules", &file, "-o"]).arg(&out));
    assert!(
        status == 1
            && output.contains("the rule `differ` is false")
            && output.contains("mine.rules:3:1")
            && !out.exists(),
        "{output}"
    );
}

#[test]
fn rule_files_as_people_save_them_load_the_same() {
    for source in [
        TRUE_RULE.into(),
        TRUE_RULE.replace('\n', "\r\n"),
        format!("\u{feff}{TRUE_RULE}"),
        TRUE_RULE.replace(' ', "\t"),
    ] {
        let (folder, _) = saved("an odd näme.rules", &source);
        assert!(
            text(&["examples/differ.ll", "-o", "-", "--rules", folder.path().to_str().unwrap()]).contains("\txor $a0"),
            "{source:?}"
        );
    }
}

#[test]
fn a_file_finds_its_target_and_may_reuse_built_in_names() {
    let source = "(version 1)\n(define (top ?t) 1)\n(select plain (add i64 ?x ?x) => (shl64i ?x (top i64)))";
    let (_folder, file) = saved("mine.rules", source);
    let report = json(&["rules", "test", &file]);
    assert_eq!((report["passed"].as_u64(), report["results"][0]["target"].as_str()), (Some(1), Some("bpfel")));
}

#[test]
fn rules_that_never_end_are_an_error() {
    let endless =
        "(version 1)\n(select endless (add i64 ?x (const ?c)) => (add i64 (add i64 ?x (const (+ ?c 1))) (const -1)))";
    let (_folder, file) = saved("endless.rules", endless);
    let (status, output) = outcome(Command::new(BINARY).args(["examples/collatz.ll", "-o", "-", "--rules", &file]));
    assert!(status == 1 && output.contains("without end"), "{output}");
}

#[test]
fn coverage_counts_matches_and_extractions() {
    let report = json(&["rules", "coverage", "examples/collatz.ll", "examples/differ.ll"]);
    let counts = |name: &str| {
        let rule = report["rules"].as_array().unwrap().iter().find(|rule| rule["name"] == name).unwrap();
        ["matched", "extracted"].map(|count| rule[count].as_u64().unwrap())
    };
    assert_eq!([counts("mul-two-bits"), counts("float-select")], [[1, 1], [0, 0]]);
    assert!(matches!(counts("divide-64"), [1..=u64::MAX, 0]), "{:?}", counts("divide-64"));
}

/// Saves each `lisp` or `llvm` block under the name in its first line, and runs each `$` line. `...` stands for any lines.
#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn the_walk_through_works_as_written() {
    let manual = std::fs::read_to_string("docs/rules.md").unwrap();
    let (folder, _) = saved("examples/differ.ll", &std::fs::read_to_string("examples/differ.ll").unwrap());
    let mut commands = 0;
    for block in manual.split("\n## ").nth(1).unwrap().split("```").skip(1).step_by(2) {
        if let Some(file) = block.strip_prefix("lisp\n").or(block.strip_prefix("llvm\n")) {
            std::fs::write(folder.path().join(file.lines().next().unwrap().trim_start_matches([';', ' '])), file)
                .unwrap();
        }
        for (command, expected) in block.split("\n$ egraph-isel ").skip(1).map(|step| step.split_once('\n').unwrap()) {
            let (_, output) = outcome(
                Command::new(BINARY).current_dir(&folder).env("XDG_CACHE_HOME", folder.path()).args(command.split(' ')),
            );
            assert!(expected.split("...").all(|part| output.contains(part.trim())), "{command} gives:\n{output}");
            commands += 1;
        }
    }
    assert!(commands >= 10);
}
