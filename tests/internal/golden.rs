//! Each golden holds a module, and calls with their results. It is also a file test, which `rules test` runs.
//!
//! `; run: i64 @f(i64 1) == 2` is never blessed. It holds in the interpreter and for every variant of the compiled
//! code, so a careless bless cannot approve a wrong answer.

use std::path::Path;

use super::execute::{executed, interpreted, variants};
use super::support::{assert_all, fixtures, input_part};

pub fn run_lines(module: &str) -> Vec<&str> {
    module.lines().filter_map(|line| line.strip_prefix("; run: ")).collect()
}

/// The module with a `@test` that sets one byte of `@out` for each `run` line that holds.
pub fn with_driver(module: &str, runs: &[&str]) -> String {
    let mut body = String::new();
    for (index, run) in runs.iter().enumerate() {
        let (call, expected) = run.split_once(" == ").expect("`TYPE @function(ARGUMENTS) == RESULT`");
        let ty = call.split(' ').find(|word| !word.ends_with("ext")).unwrap();
        let equal = if matches!(ty, "float" | "double") { "fcmp oeq" } else { "icmp eq" };
        body += &format!("%r{index} = call {call}\n%c{index} = {equal} {ty} %r{index}, {expected}\n");
        body += &format!("store i1 %c{index}, ptr getelementptr (i8, ptr @out, i32 {index})\n");
    }
    format!(
        "{module}\n@out = global [{} x i8] zeroinitializer\ndefine void @test() {{\n{body}ret void\n}}\n",
        runs.len()
    )
}

fn check(path: &Path, triple: &str) -> Result<(), String> {
    let text = std::fs::read_to_string(path).unwrap();
    let module = format!("target triple = \"{triple}\"\n{}", input_part(&text, "asm"));
    let runs = run_lines(&module);
    assert!(!runs.is_empty(), "{} runs nothing", path.display());
    let driven = with_driver(&module, &runs);
    let compiled =
        variants(triple, 1).into_iter().map(|options| (format!("{options:?}"), executed(triple, &driven, &options)));
    for (how, held) in compiled.chain([("the interpreter".into(), interpreted(&driven).unwrap())]) {
        if let Some(failed) = held.iter().position(|&held| held != 1) {
            return Err(format!("{}: `{}` fails with {how}", path.display(), runs[failed]));
        }
    }
    Ok(())
}

#[test]
fn loongarch64() {
    assert_all(fixtures("tests/golden/loongarch64", "ll").iter().map(|path| check(path, "loongarch64")));
}

#[test]
fn bpfel() {
    assert_all(fixtures("tests/golden/bpfel", "ll").iter().map(|path| check(path, "bpfel")));
}

#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn hexagon() {
    assert_all(fixtures("tests/golden/hexagon", "ll").iter().map(|path| check(path, "hexagon")));
}

#[test]
fn nvptx64() {
    assert_all(fixtures("tests/golden/nvptx64", "ll").iter().map(|path| check(path, "nvptx64")));
}
