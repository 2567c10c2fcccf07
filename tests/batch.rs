//! Many modules at once, and what is left when writing goes wrong.

mod support;

use std::path::Path;
use std::process::{Command, Output, Stdio};

use support::{BINARY, run};

fn module(triple: &str) -> String {
    format!("target triple = \"{triple}\"\ndefine i32 @f(i32 %x) {{\n  ret i32 %x\n}}\n")
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn compile(folder: impl AsRef<Path>, words: &[&str]) -> Output {
    Command::new(BINARY).arg("compile").args(words).current_dir(folder).output().unwrap()
}

fn files_in(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries
        .filter(|entry| entry.path().is_file())
        .map(|entry| entry.path().strip_prefix(folder).unwrap().display().to_string())
        .collect()
}

#[test]
fn mirrors_folders_reads_lists_and_goes_on_after_an_error() {
    let folder = folder_with(&[
        ("ir/a.ll", &module("loongarch64")),
        ("ir/bad.ll", "target triple = \"bpfel\"\nnonsense"),
        ("ir/deep/é b.ll", &module("bpfel")),
        ("ir/notes.txt", ""),
        ("more/gpu.ll", &module("nvptx64")),
        ("dsp.ll", &module("hexagon")),
        ("list", "\u{feff}more/gpu.ll\r\n\r\n./dsp.ll\r\n"),
    ]);
    let output = compile(&folder, &["ir", "@list", "--out-dir", "out"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "failed: ir/bad.ll\n4 compiled, 1 failed\n");
    // Away from a terminal, there is no progress bar.
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.starts_with("error") && errors.contains("ir/bad.ll:2:1") && !errors.contains('\r'), "{errors}");
    assert_eq!(files_in(&folder.path().join("out")), ["a.s", "deep/é b.s", "dsp.s", "more/gpu.s"]);
    assert_eq!(
        std::fs::read(folder.path().join("out/dsp.s")).unwrap(),
        compile(&folder, &["dsp.ll", "-o", "-"]).stdout
    );

    let output = compile(&folder, &["ir", "--out-dir", "out", "--format", "json", "-filetype=obj", "-j1"]);
    let summary: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&summary["compiled"], &summary["failed"]), (&2.into(), &1.into()));
    assert_eq!((&summary["results"][0]["output"], &summary["results"][1]["line"]), (&"out/a.o".into(), &2.into()));
}

#[test]
fn refuses_two_inputs_with_one_output() {
    let folder = folder_with(&[("one/f.ll", &module("bpfel")), ("two/f.ll", &module("bpfel"))]);
    let output = compile(&folder, &["one", "two", "--out-dir", "out"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("would both be compiled to `out/f.s`"));
    assert!(!folder.path().join("out").exists());
    assert_eq!(compile(&folder, &["one/f.ll", "two/f.ll"]).status.code(), Some(2));
    assert!(compile(&folder, &["one/f.ll", "two/f.ll", "one/f.ll", "--out-dir", "out"]).status.success());
}

#[test]
fn a_failed_write_keeps_the_old_file() {
    let folder = folder_with(&[("f.ll", &module("bpfel")), ("f.s", "old")]);
    let limited = format!("trap '' XFSZ; ulimit -f 0; exec '{BINARY}' f.ll");
    let output = Command::new("sh").args(["-c", &limited]).current_dir(&folder).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write `f.s`"));
    assert_eq!(std::fs::read_to_string(folder.path().join("f.s")).unwrap(), "old");
    assert_eq!(files_in(folder.path()), ["f.ll", "f.s"]);
    assert!(compile(&folder, &["f.ll", "-o", "/dev/null"]).status.success());
    assert_eq!(compile(&folder, &["f.ll", "-o", "/dev/full"]).status.code(), Some(1));
}

#[test]
fn an_interrupt_leaves_only_whole_files() {
    let names = Vec::from_iter((0..2000).map(|number| format!("ir/{number}.ll")));
    let source = module("bpfel");
    let folder = folder_with(&Vec::from_iter(names.iter().map(|name| (name.as_str(), source.as_str()))));
    let (whole, out) = (compile(&folder, &["ir/0.ll", "-o", "-"]).stdout, folder.path().join("out"));
    let mut child = Command::new(BINARY)
        .args(["ir", "--out-dir", "out"])
        .current_dir(&folder)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !out.join("10.s").exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    // SAFETY: it only sends a signal.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    child.wait().unwrap();
    for name in files_in(&out) {
        assert!(name.ends_with(".s") && std::fs::read(out.join(&name)).unwrap() == whole, "{name}");
    }
}

#[test]
fn describes_itself() {
    let text = |words: &[&str]| String::from_utf8(run(Command::new(BINARY).args(words).env("NO_COLOR", "1"))).unwrap();
    assert!(text(&["--help"]).contains("Examples:") && !text(&["compile", "--help"]).contains('\x1b'));
    assert_eq!(text(&["--version"]), concat!("egraph-isel ", env!("CARGO_PKG_VERSION"), "\n"));
    assert!(text(&["completions", "bash"]).contains("--out-dir"));
    let folder = tempfile::tempdir().unwrap();
    text(&["man", folder.path().to_str().unwrap()]);
    assert!(std::fs::read_to_string(folder.path().join("egraph-isel-compile.1")).unwrap().contains("filetype"));
}
