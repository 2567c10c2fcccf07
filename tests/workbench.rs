//! The rule author's commands.

mod support;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use support::{assert_all, check_golden, fixtures, run};

const BINARY: &str = env!("CARGO_BIN_EXE_egraph-isel");
const TRUE_RULE: &str =
    "(version 1)\n;; Ångström\n(rule differ\n  (sub i64 (or i64 ?x ?y) (and i64 ?x ?y)) => (xor i64 ?x ?y))\n";

/// The exit status, and both output streams together.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn text(words: &[&str]) -> String {
    String::from_utf8(run(Command::new(BINARY).args(words))).unwrap()
}

fn json(words: &[&str]) -> Value {
    serde_json::from_str(&text(&[words, &["--format", "json"]].concat())).unwrap()
}

/// A folder with one file in it, and that file's path.
fn saved(name: &str, contents: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    (folder, path.to_str().unwrap().into())
}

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
        json(&["rules", "prove", "--timeout", "2", "--cache", concat!(env!("CARGO_TARGET_TMPDIR"), "/proofs")]);
    let [passed, failed, skipped, assumed] =
        ["passed", "failed", "skipped", "assumed"].map(|count| report[count].as_f64().unwrap());
    // Some instances take Z3 longer than this short limit, so the floor leaves room for a slow machine.
    assert!(
        failed == 0.0 && passed >= 0.93 * (passed + skipped + assumed),
        "{passed} proven, {failed} refuted, {skipped} skipped, {assumed} assumed"
    );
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
    let output = text(&["rules", "prove", "--no-cache", "--timeout", "1", "udiv-by-long-reciprocal"]);
    assert!(
        output.contains("skipped udiv-by-long-reciprocal [i64]: Z3 gave no answer in 1 s; it holds for all"),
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

#[test]
fn explain_gives_rules_lines_and_alternatives() {
    let explanation = json(&["explain", "examples/collatz.ll", "--function", "collatz"]);
    let steps = explanation["instructions"].as_array().unwrap();
    let step = steps.iter().find(|step| step["text"].as_str().unwrap().contains("alsl.d")).unwrap();
    let rules: Vec<&Value> = step["rules"].as_array().unwrap().iter().map(|rule| &rule["name"]).collect();
    assert_eq!(
        (rules.first().unwrap().as_str(), rules.last().unwrap().as_str()),
        (Some("mul-two-bits"), Some("add-shifted"))
    );
    assert_eq!(step["source"], "%tripled = mul i64 %x, 3");
    assert!(
        step["alternatives"].as_array().unwrap().iter().any(|rival| rival["text"]
            .as_str()
            .unwrap()
            .starts_with("mul.d")
            && rival["extra"].as_f64() > Some(0.0))
    );
}

#[test]
fn explain_shows_what_compile_selects() {
    for path in fixtures("tests/golden/loongarch64", "ll") {
        let words = [path.to_str().unwrap(), "-march=loongarch64"];
        let (_, log) = outcome(Command::new(BINARY).args(words).args(["--print-after=select", "-o", "/dev/null"]));
        for listing in log.split("; @").skip(1) {
            let name = listing.split(' ').next().unwrap();
            let mnemonics = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
            let selected: Vec<&str> =
                mnemonics.filter(|word| !["entry", "copy", "jump", "->"].contains(word)).collect();
            let explanation = json(&["explain", words[0], words[1], "--function", name]);
            let steps =
                explanation["instructions"].as_array().unwrap().iter().map(|step| step["text"].as_str().unwrap());
            let explained: Vec<&str> =
                steps.map(|text| text.rsplit(" = ").next().unwrap().split(' ').next().unwrap()).collect();
            assert_eq!(selected, explained, "@{name} in {}", path.display());
        }
    }
}

const HOSTILE: &str = "target triple = \"loongarch64\"\n@\"<img src=x>&\\22\" = dso_local global i64 0\n\
    define i64 @\"</title><script>x</script>\"(i64 %x) {\n  %y = load i64, ptr @\"<img src=x>&\\22\" ; <b>bold</b>\n  \
    %z = mul i64 %y, 9\n  ret i64 %z\n}";

#[test]
#[ignore = "needs Chromium; `tests/run` runs it"]
fn the_page_draws_both_graphs_and_keeps_names_as_text() {
    let (folder, file) = saved("hostile.ll", HOSTILE);
    let page = text(&["explain", &file, "--function", "</title><script>x</script>", "--html"]);
    let probe = "<script>const count = (query) => document.querySelectorAll(query).length;
        const [left, right] = [...document.querySelectorAll('section')].map((section) => section.getBoundingClientRect());
        const fill = (query) => getComputedStyle(document.querySelector(query)).fill;
        document.body.textContent = '@@' + encodeURIComponent(JSON.stringify({
          injected: count('img, b, script') - 1, graphs: count('svg'), heading: document.querySelector('h1').textContent,
          beside: left.top === right.top && left.right <= right.left, marked: fill('.chosen rect') !== fill('.candidate rect'),
          broken: [...document.querySelectorAll('a')].filter((link) => !document.querySelector(link.hash + ' .chosen')).length,
          spilling: [...document.querySelectorAll('.node')].filter((node) => node.lastChild.getBBox().width > node.children[1].getBBox().width).length,
          fetched: performance.getEntriesByType('resource').length,
        })).replace(/%../g, (code) => '%3C%3E%26'.includes(code) ? '?' : decodeURIComponent(code)) + '@@';</script>";
    let path = folder.path().join("page.html");
    std::fs::write(&path, page + probe).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium refuses to start its sandbox as root.
    chromium.args((run(Command::new("id").arg("-u")) == b"0\n").then_some("--no-sandbox"));
    chromium
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .args(["--window-size=1500,900", "--dump-dom"]);
    let dom = String::from_utf8(run(chromium.arg(path))).unwrap();
    let seen: Value = serde_json::from_str(dom.split("@@").nth(1).unwrap()).unwrap();
    let heading = "@?/title??script?x?/script?";
    assert_eq!(
        seen,
        serde_json::json!({"injected": 0, "graphs": 2, "heading": heading, "beside": true, "marked": true, "broken": 0, "spilling": 0, "fetched": 0})
    );
}

#[test]
#[ignore = "needs Graphviz; `tests/run` runs it"]
fn graphviz_takes_the_graph() {
    let (folder, file) = saved("hostile.ll", HOSTILE);
    let graph = folder.path().join("graph.dot");
    text(&["explain", &file, "--function", "</title><script>x</script>", "--dot", "-o", graph.to_str().unwrap()]);
    let drawing = String::from_utf8(run(Command::new("dot").arg("-Tsvg").arg(graph))).unwrap();
    assert!(
        drawing.contains("alsl.d") && drawing.contains("@&lt;img src=x&gt;&amp;") && drawing.contains("palegreen"),
        "{drawing}"
    );
}

/// Saves each `lisp` block under the name in its first line, and runs each `$` line. `...` stands for any lines.
#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn the_walk_through_works_as_written() {
    let manual = std::fs::read_to_string("docs/rules.md").unwrap();
    let (folder, _) = saved("examples/differ.ll", &std::fs::read_to_string("examples/differ.ll").unwrap());
    let mut commands = 0;
    for block in manual.split("\n## ").nth(1).unwrap().split("```").skip(1).step_by(2) {
        if let Some(file) = block.strip_prefix("lisp\n") {
            std::fs::write(folder.path().join(file.lines().next().unwrap().trim_start_matches(";; ")), file).unwrap();
        }
        for (command, expected) in block.split("\n$ egraph-isel ").skip(1).map(|step| step.split_once('\n').unwrap()) {
            let (_, output) = outcome(
                Command::new(BINARY).current_dir(&folder).env("XDG_CACHE_HOME", folder.path()).args(command.split(' ')),
            );
            assert!(expected.split("...").all(|part| output.contains(part.trim())), "{command} gives:\n{output}");
            commands += 1;
        }
    }
    assert!(commands >= 4);
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn suggest_finds_a_rule_that_was_taken_away() {
    let source = "target triple = \"hexagon\"\ndefine i32 @f(i32 %x, i32 %y) {\n\
        %low = lshr i32 %y, 5\n%rest = sub i32 %x, %low\nret i32 %rest\n}\n";
    let (_folder, module) = saved("in.ll", source);
    let (_other, without) = saved("without.rules", "(version 1) (forbid \"a test\" accumulate-shifted)");
    let suggested = text(&["rules", "suggest", &module, "--rules", &without]);
    assert!(suggested.contains("(sub i32 ?x (lshr i32 ?y (const ?a))) => (sub-lsri ?x ?y ?a)"), "{suggested}");
    let (_third, pasted) = saved("pasted.rules", &suggested);
    assert!(text(&[&module, "--rules", &without, "--rules", &pasted, "-o", "-"]).contains("r0 -= lsr(r1,#5)"));
    assert_eq!(json(&["rules", "suggest", &module])["suggestions"], serde_json::json!([]));
}
