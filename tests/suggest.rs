//! `egraph-isel rules suggest`

mod support;

use support::{json, saved, text};

/// The bytes of a module's code under some rule files.
fn size(module: &str, rules: &[&str]) -> u64 {
    let flags = rules.iter().flat_map(|file| ["--rules", file]);
    json(&Vec::from_iter(["compare", module].into_iter().chain(flags)))["totals"][2]["bytes"].as_u64().unwrap()
}

fn module(triple: &str, signature: &str, body: &str) -> (tempfile::TempDir, String) {
    saved(
        "in.ll",
        &format!(
            "target triple = \"{triple}\"\ndeclare void @g()\ndefine {signature} minsize nounwind {{\n{body}\n}}\n"
        ),
    )
}

#[test]
#[ignore = "needs Z3; `tests/run` runs it"]
fn finds_rules_that_were_taken_away_and_states_what_they_save() {
    let cases = [
        (
            "hexagon",
            "accumulate-shifted",
            "i32 @f(i32 %x, i32 %y)",
            "%low = lshr i32 %y, 5\n%rest = sub i32 %x, %low\nret i32 %rest",
            "=> (sub-lsri ?x ?y ?a)",
        ),
        (
            "loongarch64",
            "load-indexed",
            "i64 @f(ptr %p, i64 %i)",
            "%q = getelementptr i8, ptr %p, i64 %i\n%v = load i64, ptr %q\nret i64 %v",
            "=> (ldx.d ",
        ),
        (
            "loongarch64",
            "store-indexed",
            "void @f(ptr %p, i64 %i)",
            "%q = getelementptr i8, ptr %p, i64 %i\nstore i64 %i, ptr %q\nret void",
            "=> (stx.d ",
        ),
        (
            "loongarch64",
            "branch-on-comparison",
            "void @f(i64 %x, i64 %y, ptr %p)",
            "%c = icmp ult i64 %x, %y\nbr i1 %c, label %a, label %b\na:\nstore volatile i64 0, ptr %p\nbr label %b\nb:\nret void",
            "(branch i1 (ult i64 ?x ?y))",
        ),
    ];
    for (triple, rule, signature, body, expected) in cases {
        let ((folder, module), (_other, without)) = (
            module(triple, signature, body),
            saved("without.rules", &format!("(version 1) (forbid \"a test\" {rule})")),
        );
        let found = folder.path().join("found.rules").to_str().unwrap().to_owned();
        let suggest = || json(&["rules", "suggest", &module, "--rules", &without, "--write", &found]);
        let best = suggest()["suggestions"][0].clone();
        assert!(
            best["rule"].as_str().is_some_and(|text| text.contains(expected) && text.contains("(example ")),
            "{rule}: {best}"
        );
        let [before, after] = [size(&module, &[&without]), size(&module, &[&without, &found])];
        assert_eq!((best["bytes"].as_u64(), after), (Some(before - after), size(&module, &[])), "{rule}");
        // A second run starts from the file, and adds nothing to it.
        assert_eq!(suggest()["suggestions"], serde_json::json!([]));
        assert!(
            text(&["rules", "test", &found, "--rules", &without, "--target", triple]).ends_with("2 passed, 0 failed\n")
        );
    }
}

#[test]
#[ignore = "needs Z3 and llc; `tests/run` runs it"]
fn takes_a_longer_sequence_from_llc() {
    let body = "%a = and i64 %x, 65535\n%b = and i64 %y, 65535\n%sum = add i64 %a, %b\n%low = and i64 %sum, 1048575\nret i64 %low";
    let (_folder, module) = module("loongarch64", "i64 @f(i64 %x, i64 %y)", body);
    let (_other, without) = saved("without.rules", "(version 1) (forbid \"a test\" mask-keeps-all)");
    let saved = |flags: &[&str]| {
        json(&[&["rules", "suggest", &module, "--rules", &without], flags].concat())["together"].as_u64()
    };
    assert_eq!([saved(&[]), saved(&["--llc", "llc-22"])], [Some(0), Some(4)]);
}
