//! No false rule and no broken instruction is trusted, and what users wrote for a release still loads.

mod support;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use support::{BINARY, assert_all, run};

const TIMES_TEN: &str = "define i64 @f(i64 %x) {\n  %y = mul i64 %x, 10\n  ret i64 %y\n}\n";

/// A folder with a module, `f.ll`, and these files.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("f.ll", TIMES_TEN)].iter().chain(files) {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// The exit status, and both output streams together.
fn outcome(command: &mut Command, folder: impl AsRef<Path>, words: &str) -> (i32, String) {
    let output = command.args(words.split(' ')).current_dir(&folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn expect(folder: impl AsRef<Path>, words: &str, status: i32, message: &str) -> Result<(), String> {
    let found = outcome(&mut Command::new(BINARY), folder, words);
    if found.0 == status && found.1.contains(message) {
        Ok(())
    } else {
        Err(format!("`{words}`, for `{message}`: {found:?}"))
    }
}

fn with_forms(forms: &str, words: &str, status: i32, message: &str) -> Result<(), String> {
    expect(folder_with(&[("own.rules", &format!("(version 1)\n{forms}"))]), words, status, message)
        .map_err(|error| format!("{forms}: {error}"))
}

#[test]
fn a_rule_that_is_false_for_one_input_is_refused() {
    let rules = [
        "(eq i32 ?x (const 100)) => (const 0)",
        "(ult i32 ?x (const 1000)) => (ule i32 ?x (const 1000))",
        "(eq i64 (add i64 ?x (const 77777)) (const 123456789)) => (const 0)",
        "(ne i64 (xor i64 ?x ?y) (const 987654321)) => (const 1)",
        "(eq i64 (lshr i64 ?x (const 9)) (const 54321)) => (const 0)",
        "(slt i64 ?x (const ?c)) => (sle i64 ?x (const ?c)) (when (= (& ?c 0xff0) 0x530))",
    ];
    assert_all(rules.map(|rule| {
        with_forms(&format!("(rule own {rule})"), "f.ll -march=loongarch64 --rules own.rules", 1, "`own` is false")
    }));
}

#[test]
fn the_rules_that_depend_on_a_copy_are_tested() {
    let edited = |path: &str, old: &str, new: &str| {
        let text = std::fs::read_to_string(path).unwrap();
        assert!(text.contains(old));
        folder_with(&[(path, &text.replace(old, new))])
    };
    let prelude = "rewrite-rules/generic/prelude.rules";
    let folder = edited(prelude, "(= (popcount i64 ?n) 1)", "(<= (popcount i64 ?n) 2)");
    let meanings = edited("targets/bpf/arithmetic.isa", "(?from (?as s))", "(?from (add ?t (?as s) 1))");
    assert_all([
        expect(&folder, &format!("f.ll -march=loongarch64 --rules {prelude}"), 1, "`mul-pow2 [i64]` is false"),
        expect(&folder, &format!("rules test {prelude}"), 1, "`mul-pow2 [i64]` is false"),
        expect(&meanings, "f.ll -march=bpf --rules targets/bpf/arithmetic.isa", 1, "`zero-extend-32` is false"),
    ]);
}

#[test]
fn each_record_is_checked_whole() {
    let record = |range: &str, text: &str, encoding: &str, meaning: &str| {
        format!(
            "(inst own (operands (def rd gpr) (use rj gpr) (imm n {range})) {text} {encoding} (semantics {meaning}))"
        )
    };
    let (text, bits) = ("(asm \"addi.d ${rd}, ${rj}, {n}\")", "(encoding (bits 10 0x00b) (bits 12 n) rj rd)");
    let good = record("0 100", text, bits, "(+ rj n)");
    let broken = [
        (record("0 100", text, "", "(+ rj n)"), "has no `encoding`"),
        (record("0 100", "", bits, "(+ rj n)"), "has no `asm`"),
        (record("0 100", "(asm \"addi.d ${rd}, ${rj}, 1\")", bits, "(+ rj n)"), "leaves `n` out of its `asm`"),
        (record("0 5000", text, bits, "(+ rj n)"), "too few bits for `n`: 12 cannot hold 0 to 5000"),
        (
            record("0 100", text, "(encoding (bits 10 0x00b) (bits 12 n) (bits 5 0) rd)", "(+ rj n)"),
            "never encodes `rj`",
        ),
        (
            record("0 100", text, "(encoding (bits 10 0x80b) (bits 12 n) rj rd)", "(+ rj n)"),
            "does not fit a field of 10 bits",
        ),
        (record("0 100", text, bits, "(- rj n)"), "has the encoding of `addi.d`"),
        (record("0 4095", text, bits, "(+ rj n)"), "has the encoding of `addi.d`"),
        (record("0 100", text, &format!("{bits} (latency 70000)"), "(+ rj n)"), "from 0 to 1000"),
        (format!("{good}\n{good}\n(select own (add i64 ?x (const ?c)) => (own ?x ?c))"), "`own` is defined twice"),
    ];
    let words = "f.ll -march=loongarch64 --rules own.rules -o -";
    assert_all(
        broken
            .iter()
            .map(|(forms, message)| with_forms(forms, words, 1, message))
            .chain([with_forms(&good, words, 0, "f:")]),
    );
}

#[test]
fn no_rule_is_passed_over_in_silence() {
    let float = "(rule own (fneg f64 ?x) => (fabs f64 ?x))";
    assert_all([
        with_forms(float, "rules test own.rules", 1, "`own` is false"),
        with_forms(float, "rules test own.rules --target bpf", 0, "skipped own: it has no instance on bpfel"),
        with_forms(
            "(rule or-as-add (or i64 ?x ?y) => (add i64 ?x ?y))",
            "rules test own.rules",
            1,
            "`or-as-add` is false",
        ),
        with_forms(
            "(forbid \"why\" mul-pwo2)",
            "f.ll -march=bpf --rules own.rules",
            1,
            "the nearest name is `mul-pow2`",
        ),
        with_forms("(forbid \"why\" call-near count-in-place)", "f.ll -march=hexagon --rules own.rules -o -", 0, "f:"),
    ]);
}

#[test]
fn a_meaning_is_a_pattern_unless_a_rule_says_otherwise() {
    let tenfold = "(inst tenfold (operands (def rd gpr) (use rj gpr)) (asm \"tenfold ${rd}, ${rj}\")
        (encoding (opcode 22 0xfffffc00) rj rd) (semantics (mul i64 rj 10)))";
    let (words, product) =
        ("f.ll -march=loongarch64 --rules own.rules -o -", "(select own (mul i64 ?x (const 10)) => (tenfold ?x)");
    assert_all([
        with_forms(tenfold, words, 0, "tenfold $a0, $a0"),
        with_forms(&format!("{tenfold} (forbid \"why\" meaning-of-tenfold)"), words, 0, "slli.d"),
        with_forms(&format!("{tenfold} {product} (requires size))"), words, 0, "slli.d"),
    ]);
    // The name of a released rule still switches off what it selected.
    let sum = "define i64 @f(i64 %x, i64 %y) {\n  %z = sub i64 %x, %y\n  ret i64 %z\n}\n";
    let folder = folder_with(&[("f.ll", sum), ("own.rules", "(version 1)\n(forbid \"why\" arithmetic-64)")]);
    assert_all([expect(&folder, words, 1, "no rule lowers `sub`")]);
}

#[test]
fn only_a_flagged_product_may_be_fused() {
    let words = "rules test own.rules --target loongarch64";
    let fused = |sum: &str, product: &str, arrow: &str| {
        format!("(rule own ({sum} f32 ({product} f32 ?x ?y) ?z) {arrow} (fma f32 ?x ?y ?z))")
    };
    assert_all([
        with_forms(&fused("fadd-contract", "fmul-contract", "~>"), words, 0, "1 passed"),
        with_forms(&fused("fadd-contract", "fmul-contract", "=>"), words, 1, "`own` is false"),
        with_forms(&fused("fadd-contract", "fmul", "~>"), words, 1, "`own` is false"),
        with_forms(&fused("fadd", "fmul-contract", "~>"), words, 1, "`own` is false"),
    ]);
}

#[test]
fn a_rule_on_pairs_is_tested_in_both_parts() {
    let without_carry = "(rule own (add i128 (build-pair i128 ?a ?b) (build-pair i128 ?c ?d))
        => (build-pair i128 (add i64 ?a ?c) (add i64 ?b ?d)))";
    let routine = "(routine tenfold (result i64) (operands (x i64)) (semantics (mul i64 x 10)))
        (forbid \"why\" arithmetic-64) (legalise own (mul i64 ?x (const 10)) => (tenfold ?x))";
    assert_all([
        with_forms(without_carry, "rules test own.rules", 1, "`own` is false"),
        with_forms("(rule own (add i128 ?x (const 0)) => ?x)", "rules check own.rules", 1, "`i128` has no constants"),
        with_forms(routine, "rules test own.rules --target loongarch64", 0, "1 passed"),
        with_forms(
            &routine.replace("(x i64)", "(x i32)"),
            "rules check own.rules --target loongarch64",
            1,
            "whole registers",
        ),
    ]);
}

#[test]
fn a_generic_rule_reaches_bpf_only_when_allowed() {
    let path = "rewrite-rules/generic/select.rules";
    let text = std::fs::read_to_string(path).unwrap()
        + "(rule unjudged (mul i64 ?x (const 10)) => (mul i64 (add i64 ?x ?x) (const 5)))";
    let folder = folder_with(&[(path, &text), ("own.rules", "(version 1)\n(allow \"it keeps bounds\" unjudged)")]);
    let coverage = format!("rules coverage f.ll --march=bpf --filter unjudged --rules {path}");
    assert_all([
        expect(
            &folder,
            &format!("f.ll -march=bpf --rules {path}"),
            0,
            "warning: the generic rule `unjudged` is left out",
        ),
        expect(&folder, &coverage, 0, "0 rules, 0 matched"),
        expect(&folder, &format!("{coverage} --rules own.rules"), 0, "1 rules, 1 matched"),
    ]);
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn the_cache_keeps_only_this_solvers_proofs() {
    // Only one input in 2^64 tells the sides apart, and nothing in the rule names it.
    let rule =
        "(version 1)\n(rule own (eq i64 (bswap i64 (mul i64 ?x (const 3))) (const 0x123456789abcdef)) => (const 0))";
    let folder = folder_with(&[("own.rules", rule), ("bin/z3", "")]);
    let words = "rules prove own.rules --cache cache";
    for (script, status, message) in
        [("echo unsat; exit 3", 1, "Z3 failed"), ("echo unknown", 0, "1 skipped"), ("echo unsat", 0, "1 passed")]
    {
        let solver = folder.path().join("bin/z3");
        std::fs::write(&solver, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(&solver, PermissionsExt::from_mode(0o755)).unwrap();
        let found = outcome(Command::new(BINARY).env("PATH", folder.path().join("bin")), &folder, words);
        assert!(found.0 == status && found.1.contains(message), "{script}: {found:?}");
        assert_all([expect(&folder, words, 1, "`own` is false")]);
    }
}

/// The archive holds the rule and instruction files of the release. A user's copy of each takes the built-in one's place.
#[test]
fn each_file_of_version_1_loads_as_a_copy() {
    let folder = folder_with(&[]);
    run(Command::new("tar").args(["-xzf", "tests/rules/version-1.tar.gz", "-C"]).arg(folder.path()));
    let mut results = Vec::new();
    for (own, architecture) in
        [("bpf", "bpf"), ("loongarch", "loongarch64"), ("hexagon", "hexagon"), ("ptx", "nvptx64")]
    {
        let folders = ["rewrite-rules/generic".into(), format!("targets/{own}"), format!("rewrite-rules/{own}")];
        let load = |paths: &[String]| {
            expect(&folder, &format!("f.ll -march={architecture} --rules {}", paths.join(" --rules ")), 0, "")
        };
        results.push(load(&folders));
        for entry in folders.iter().flat_map(|path| std::fs::read_dir(folder.path().join(path)).unwrap()) {
            let path = entry.unwrap().path().strip_prefix(&folder).unwrap().display().to_string();
            // One that has not changed since is today's, among today's.
            if std::fs::read(&path).unwrap() != std::fs::read(folder.path().join(&path)).unwrap() {
                results.push(load(&[path]));
            }
        }
    }
    assert_all(results);
}

#[test]
fn a_targets_whole_folders_load_as_copies() {
    let (own, architectures) = (
        ["bpf", "loongarch", "loongarch", "hexagon", "ptx", "ptx"],
        ["bpf", "loongarch64", "loongarch32", "hexagon", "nvptx64", "nvptx"],
    );
    let load = |(own, architecture)| {
        let words = format!(
            "fuzz/subject.ll -march={architecture} --verify -o - --rules targets/{own} --rules rewrite-rules/{own}"
        );
        expect(".", &words, 0, "sum")
    };
    assert_all(own.into_iter().zip(architectures).map(load));
}

#[test]
fn a_copy_of_the_instructions_for_checks_serves_the_checks() {
    let folder = folder_with(&[("targets/hexagon/decoding.isa", "(version 1)\n(inst broken")]);
    let words = "f.ll -march=hexagon -filetype=obj --rules targets/hexagon/decoding.isa --verify";
    expect(folder, words, 1, "targets/hexagon/decoding.isa:2").unwrap();
}

#[test]
fn a_node_holds_many_operands_and_a_target_many_registers() {
    let numbered = |stem: &str, count| (0..count).map(|number| format!(" {stem}{number}")).collect::<String>();
    let forms = format!(
        "(features{}) (bank wide (holds v128i8 v2i16) (field 8) (registers{}))
         (inst mix (operands (def d b64) (use a b64) (use b b64) (use c b64) (use e b64) (use f b64) (use g b64)
             (imm k 0 99) (imm m 0 99) (imm n 0 99))
           (asm \"mix {{d}}, {{a}}, {{b}}, {{c}}, {{e}}, {{f}}, {{g}}, {{k}}, {{m}}, {{n}};\") (size 1) (latency 0)
           (semantics (xor i64 (udiv i64 (+ (* a b) k) (| c 1)) (udiv i64 (+ (* e f) m) (| g (| n 1))))))
         (select mix (xor i64 (udiv i64 (add i64 (mul i64 ?a ?b) (const ?k)) (or i64 ?c (const 1)))
             (udiv i64 (add i64 (mul i64 ?e ?f) (const ?m)) (or i64 ?g (const 9)))) => (mix ?a ?b ?c ?e ?f ?g ?k ?m 8)
           (example (xor i64 (udiv i64 (add i64 (mul i64 %a %b) (const 3)) (or i64 %c (const 1)))
             (udiv i64 (add i64 (mul i64 %e %f) (const 5)) (or i64 %g (const 9))))))",
        numbered("feature", 100),
        numbered("w", 200)
    );
    with_forms(&forms, "rules test own.rules --target nvptx64", 0, "2 passed").unwrap();
    let too_many = [
        format!("(features{})", numbered("feature", 256)),
        format!("(bank wide (holds v2i16) (field 9) (registers{}))", numbered("w", 257)),
    ];
    assert_all(
        too_many
            .map(|forms| with_forms(&forms, "rules check own.rules --target nvptx64", 1, "a target is limited to 25")),
    );
}
