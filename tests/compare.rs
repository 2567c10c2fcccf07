//! `egraph-isel compare`

mod support;

use std::process::Command;

use serde_json::Value;
use support::{BINARY, in_browser, json, outcome, run, saved, text};

const SOURCE: &str = "@data = global i32 1\ndeclare void @other()\n\
    define i32 @small(i32 %x) {\nret i32 %x\n}\n\
    define i64 @larger(i64 %x, i64 %y) minsize {\n%a = add i64 %x, 1\n%b = shl i64 %a, 3\n%c = xor i64 %b, %y\nret i64 %c\n}\n";

/// The name of the file needs quoting in CSV and in HTML.
fn compared(flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a,<b>.ll"), SOURCE).unwrap();
    let mut command = Command::new(BINARY);
    String::from_utf8(run(command.current_dir(&folder).args(["compare", "a,<b>.ll"]).args(flags))).unwrap()
}

/// The bytes and instructions of `@small` under each compiler.
fn small(flags: &[&str]) -> Vec<(Option<u64>, u64)> {
    let report: Value = serde_json::from_str(&compared(&[flags, &["--format=json"]].concat())).unwrap();
    let functions = report["functions"].as_array().unwrap();
    let sum: u64 = functions.iter().map(|function| function["figures"][2]["instructions"].as_u64().unwrap()).sum();
    assert_eq!((functions.len(), Some(sum)), (2, report["totals"][2]["instructions"].as_u64()));
    let figures = functions.iter().find(|function| function["name"] == "small").unwrap()["figures"].as_array().unwrap();
    figures.iter().map(|own| (own["bytes"].as_u64(), own["instructions"].as_u64().unwrap())).collect()
}

const EXPECTED: [(&str, Option<u64>, u64); 4] =
    [("loongarch64", Some(4), 1), ("bpfel", Some(16), 2), ("hexagon", Some(4), 1), ("nvptx64", None, 3)];

#[test]
fn counts_bytes_and_instructions_on_each_target() {
    for (target, bytes, instructions) in EXPECTED {
        assert_eq!(small(&["-mtriple", target]), [(bytes, instructions); 3], "{target}");
    }
}

#[test]
#[ignore = "needs llc; `tests/run` runs it"]
fn counts_llcs_in_the_same_way() {
    for (target, bytes, instructions) in EXPECTED {
        assert_eq!(small(&["-mtriple", target, "--llc", "llc-22"])[3], (bytes, instructions), "{target}");
    }
}

#[test]
fn writes_each_format() {
    let written = |flag| compared(&["-mtriple=loongarch64", flag]);
    assert!(written("--format=text").contains("bytes against greedy: tree "));
    assert!(written("--format=csv").contains("\n\"a,<b>.ll\",small,dag,4,1,"));
    let page = written("--html");
    assert!(page.contains("a,&lt;b&gt;.ll") && page.contains("<pre>\n ret\n</pre>"), "{page}");
}

const REPEATED: &str = "%a = mul i64 %x, %y\n%b = xor i64 %a, %y\n%c = mul i64 %b, %a\n%d = sub i64 %c, %x\n%e = mul i64 %d, %b\n\
    %f = xor i64 %e, %a\n%g = mul i64 %f, %d\nret i64 %g";

/// A folder of two modules. One has a mangled name and a rule's worth of waste, and the other code to outline.
fn project() -> (tempfile::TempDir, String) {
    let differ = std::fs::read_to_string("examples/differ.ll").unwrap().replace("@differ", "@_ZN4bits6differEll");
    let (folder, _) =
        saved("ir/deep/differ.ll", &(differ + "@table = constant [5 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5]\n"));
    let twins: String =
        (0..3).map(|n| format!("define i64 @twin{n}(i64 %x, i64 %y) minsize nounwind {{\n{REPEATED}\n}}\n")).collect();
    std::fs::write(folder.path().join("ir/twins.ll"), format!("target triple = \"loongarch64\"\n{twins}")).unwrap();
    let rule = "(version 1)\n(rule differ (sub i64 (or i64 ?x ?y) (and i64 ?x ?y)) => (xor i64 ?x ?y))";
    std::fs::write(folder.path().join("mine.rules"), rule).unwrap();
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, path)
}

#[test]
fn takes_folders_demangles_and_counts_data_and_outlined_code() {
    let (_folder, path) = project();
    let [plain, outlined] = ["--no-outline", "--outline"].map(|flag| json(&["compare", &path, flag]));
    let find = |report: &Value, key: &str, name: &str| {
        report["functions"].as_array().unwrap().iter().find(|own| own[key] == name).cloned()
    };
    let bytes = |function: Option<Value>| function.map(|own| own["figures"][2]["bytes"].as_u64().unwrap());
    assert_eq!(bytes(find(&plain, "demangled", "bits::differ(long, long)")), Some(16));
    assert_eq!(plain["totals"][2]["data"], 20);
    assert_eq!(["twin2", "(outlined routines)"].map(|name| bytes(find(&plain, "name", name))), [Some(32), None]);
    let [last, routines] = ["twin2", "(outlined routines)"].map(|name| bytes(find(&outlined, "name", name)).unwrap());
    assert!(
        last < 32 && routines > 0 && outlined["totals"][2]["bytes"].as_u64() < plain["totals"][2]["bytes"].as_u64(),
        "{outlined}"
    );
}

#[test]
fn compares_rules_or_a_saved_run_and_can_be_a_gate() {
    let (_folder, path) = project();
    let compare =
        |flags: &str| outcome(Command::new(BINARY).current_dir(&path).args(["compare", "ir"]).args(flags.split(' ')));
    let report: Value = serde_json::from_str(&compare("--rules mine.rules --format json --against-rules").1).unwrap();
    let [before, after] = [0, 1].map(|column| report["totals"][column]["bytes"].as_u64().unwrap());
    assert_eq!(before - after, 8);
    assert_eq!(compare("--rules mine.rules --format json -o saved.json").0, 0);
    assert_eq!(compare("--rules mine.rules --baseline saved.json --fail-above 1").0, 0);
    assert_eq!(compare("--baseline saved.json --fail-above 1.1").0, 0);
    let (status, output) = compare("--baseline saved.json --fail-above 1.01");
    assert!(status == 1 && output.contains("above the limit of 1.01") && output.contains("+8"), "{output}");
    assert!(compare("--baseline mine.rules").1.contains("is not what `compare --format json` writes"));
}

#[test]
#[ignore = "needs Chromium; `tests/run` runs it"]
fn the_page_sorts_and_unfolds_marked_listings() {
    let (_folder, path) = project();
    let page = text(&["compare", &path, "--rules", &format!("{path}/mine.rules"), "--html", "--against-rules"]);
    let script = "const first = () => one('tbody code').textContent, shown = () => one('ins').offsetHeight > 0;
        const [opening, before] = [first(), shown()];
        one('td button').click();
        const after = shown();
        for (const _ of [1, 2]) one('th button').click();
        ({ summary: one('#summary').textContent, opening, before, after, sorted: first(), added: one('ins').textContent.trim(), removed: count('del'),
          cut: document.documentElement.scrollWidth > innerWidth, fetched: performance.getEntriesByType('resource').length })";
    let summary = "Against baseline, dag has -8 bytes of code: 1 functions are smaller, 0 larger and 3 the same.";
    let expected = serde_json::json!({"summary": summary, "opening": "bits::differ(long, long)", "before": false, "after": true, "sorted": "twin2",
        "added": "xor $a0, $a0, $a1", "removed": 3, "cut": false, "fetched": 0});
    assert_eq!(in_browser(&page, script), expected);
}
