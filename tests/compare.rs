//! `egraph-isel compare`

mod support;

use std::process::Command;

use serde_json::Value;
use support::run;

const SOURCE: &str = "@data = global i32 1\ndeclare void @other()\n\
    define i32 @small(i32 %x) {\nret i32 %x\n}\n\
    define i64 @larger(i64 %x, i64 %y) minsize {\n%a = add i64 %x, 1\n%b = shl i64 %a, 3\n%c = xor i64 %b, %y\nret i64 %c\n}\n";

/// The name of the file needs quoting in CSV and in HTML.
fn compared(flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a,<b>.ll"), SOURCE).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_egraph-isel"));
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
    assert!(page.contains("a,&lt;b&gt;.ll") && page.contains("<pre> ret\n</pre>"), "{page}");
}
