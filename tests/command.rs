//! The command, as a build system and a person use it.

mod support;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use support::{assert_all, check_golden, fixtures, run};

const SOURCE: &str = "define i32 @f(i32 %x) {\nentry:\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n";

fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_egraph-isel"))
}

fn piped(flags: &[&str], source: &[u8]) -> Output {
    let mut child =
        command().args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The command may refuse its flags before it reads.
    let _ = child.stdin.take().unwrap().write_all(source);
    child.wait_with_output().unwrap()
}

fn assembly(flags: &[&str], source: &str) -> String {
    let output = piped(&[&["-mtriple=loongarch64"], flags].concat(), source.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn error(flags: &[&str], source: &[u8]) -> (Option<i32>, String) {
    let output = piped(flags, source);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn takes_llcs_spellings() {
    let plain = assembly(&[], SOURCE);
    assert!(plain.contains("addi.w $a0, $a0, 1"), "{plain}");
    let spellings: [&[&str]; 5] = [
        &["--mtriple", "loongarch64-unknown-linux-gnu", "-O3", "-o", "-", "-"],
        &["-march=loongarch64", "-mcpu=la464", "-mattr=+d,-lsx", "-mattr", "-lasx"],
        &["-filetype", "asm", "-relocation-model=pic", "--code-model=medium", "--O1"],
        &["-selector=greedy", "-j", "2"],
        &["-O0", "--verify"],
    ];
    spellings.iter().for_each(|flags| assert_eq!(assembly(flags, SOURCE), plain, "{flags:?}"));
    assert_eq!(piped(&["compile", "-march=loongarch64"], SOURCE.as_bytes()).stdout, plain.as_bytes());
}

#[test]
fn the_module_decides_what_the_flags_leave_open() {
    let source = "@g = global i32 0\ndeclare void @h(ptr)\ndefine void @f() {\n call void @h(ptr @g)\n ret void\n}\n";
    let flagged = format!(
        "{source}!llvm.module.flags = !{{!0, !1}}\n!0 = !{{i32 8, !\"PIC Level\", i32 2}}\n!1 = !{{i32 1, !\"Code Model\", i32 1}}"
    );
    let uses = |text: String| (text.contains("%got_pc_hi20(g)"), text.contains("%call36(h)"));
    assert_eq!(uses(assembly(&[], source)), (false, true));
    assert_eq!(uses(assembly(&[], &flagged)), (true, false));
    assert_eq!(uses(assembly(&["-relocation-model=static", "-code-model=medium"], &flagged)), (false, true));
}

#[test]
fn names_the_output_after_the_input() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("an odd näme.ll"), SOURCE).unwrap();
    run(command().current_dir(&folder).args(["-march=loongarch64", "-filetype=obj", "an odd näme.ll"]));
    assert!(std::fs::read(folder.path().join("an odd näme.o")).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn files_as_people_save_them_give_the_same_code() {
    let plain = assembly(&[], SOURCE).into_bytes();
    let variants = [
        SOURCE.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{SOURCE}").into_bytes(),
        SOURCE.replace("  ", "\n\t").into_bytes(),
        SOURCE.replace('\n', " ").into_bytes(),
        [b"; na\xefve\r", SOURCE.as_bytes()].concat(),
        SOURCE.replace("%y", "%\"a b\\22\"").into_bytes(),
        SOURCE.replace("entry:\n", "").replace("%x", "%0").replace("%y", "%2").into_bytes(),
        SOURCE
            .replace("%x)", "future(1, 2) %x) novel \"key\"=\"value\"")
            .replace(", 1\n", ", 1, !unknown !{}\n")
            .into_bytes(),
    ];
    for variant in variants {
        assert_eq!(piped(&["-march=loongarch64"], &variant).stdout, plain, "{}", String::from_utf8_lossy(&variant));
    }
}

#[test]
fn errors_name_their_place_and_leave_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let check = |path: &Path| {
        let out = folder.path().join("out");
        let names_target = std::fs::read_to_string(path).unwrap().starts_with("target triple");
        let output = command()
            .current_dir(path.parent().unwrap())
            .arg(path.file_name().unwrap())
            .args((!names_target).then_some("-march=loongarch64"))
            .arg("-o")
            .arg(&out)
            .output()
            .unwrap();
        assert_eq!((output.status.code(), out.exists()), (Some(1), false), "{}", path.display());
        check_golden(path, "error", &String::from_utf8(output.stderr).unwrap())
    };
    assert_all(fixtures("tests/errors", "ll").iter().map(|path| check(path)));
}

#[test]
fn refuses_what_is_not_ir_for_a_known_target() {
    let nested = format!("@g = global {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
    let cases: [(&[&str], &[u8], i32, &str); 8] = [
        (&["-"], SOURCE.as_bytes(), 1, "the module names no target"),
        (&["-mtriple=x86_64-linux"], SOURCE.as_bytes(), 1, "`x86_64-linux` is not supported"),
        (&["-march=loongarch64", "-code-model=tiny"], b"", 1, "`tiny` code model"),
        (&["-"], b"BC\xc0\xde\x35\x14", 1, "bitcode"),
        (&["-"], b"\xff\xfed\0e\0f\0", 1, "UTF-16"),
        (&["-"], nested.as_bytes(), 1, "limit of 200 levels"),
        (&["no-such-file.ll"], b"", 1, "cannot read `no-such-file.ll`"),
        (&["-O7"], b"", 2, "0..=3"),
    ];
    for (flags, source, status, message) in cases {
        let (code, text) = error(flags, source);
        assert!(code == Some(status) && text.contains(message) && text.len() < 1000, "{flags:?}: {code:?}: {text}");
    }
}

#[test]
fn a_file_cut_short_anywhere_never_panics() {
    let source = std::fs::read("examples/collatz.ll").unwrap();
    let refused = (0..source.len()).filter(|&end| {
        egraph_isel::compile("cut.ll", &source[..end], &Default::default()).is_err_and(|error| error.line().is_some())
    });
    assert!(refused.count() > source.len() / 2);
}

#[test]
fn names_stay_text() {
    let text = assembly(&[], "@\"a\\22; .byte 1 #\" = global i8 0, section \"x\\22,y\"");
    assert!(text.contains("\"a\\\"; .byte 1 #\":\n") && text.contains(".section\t\"x\\\",y\","), "{text}");
    assert!(error(&["-march=loongarch64"], b"@\"a\\0A.byte 1\" = global i8 0").1.contains("control characters"));
}

#[test]
fn prints_after_a_pass() {
    let (code, log) = error(&["-march=loongarch64", "--print-after=prepare,allocate"], SOURCE.as_bytes());
    assert_eq!(code, Some(0));
    assert!(
        log.contains("; @f after prepare\n") && log.contains("add i32") && log.contains("addi.w a0, a0, 1"),
        "{log}"
    );
}

#[test]
fn prints_after_every_pass() {
    let (code, log) = error(&["-march=bpf", "--print-after=all", "--verify"], SOURCE.as_bytes());
    let passes = Vec::from_iter(log.lines().filter_map(|line| line.strip_prefix("; @f after ")));
    assert_eq!((code, passes.first(), passes.last()), (Some(0), Some(&"translate"), Some(&"relax")), "{log}");
    assert!(
        ["hide-untracked", "select", "mark-accesses", "merge-tails"].iter().all(|pass| passes.contains(pass)),
        "{passes:?}"
    );
}

#[test]
fn threads_do_not_change_the_output() {
    let source: String = (0..200)
        .map(|index| SOURCE.replace("@f", &format!("@f{index}")).replace(", 1", &format!(", {}", index * 977)))
        .collect();
    assert_eq!(assembly(&["-j1"], &source), assembly(&["-j7"], &source));
}

#[test]
fn a_far_branch_is_relaxed() {
    let stores = "store volatile i64 %x, ptr %p\n".repeat(33_000);
    let text = assembly(
        &[],
        &format!(
            "define void @f(ptr %p, i64 %x) {{\nbr label %a\na:\n{stores}%y = load i64, ptr %p\n%c = icmp slt i64 %x, %y\nbr i1 %c, label %a, label %b\nb:\nret void\n}}"
        ),
    );
    let tail: Vec<&str> = text.lines().skip_while(|line| !line.contains("ld.d")).skip(1).take(2).collect();
    assert!(tail[0].starts_with("\tbge $a1") && tail[1].starts_with("\tb .L"), "{tail:?}");
}

#[test]
fn compiles_what_rustc_prints() {
    let rustc = std::env::var_os("RUSTC").unwrap_or("rustc".into());
    let flags = [
        "--edition=2024",
        "--crate-type=lib",
        "-O",
        "-g",
        "-Cpanic=abort",
        "--emit=llvm-ir=-",
        "tests/programs/rust.rs",
    ];
    let ir = String::from_utf8(run(Command::new(rustc).args(flags))).unwrap();
    let text = assembly(&["--verify"], &ir);
    assert!(text.contains("checksum:") && text.contains("mulh.du") && text.contains("fmax.d"), "{text}");
}

#[test]
fn each_outlined_function_keeps_its_own_constants() {
    let function = |number| {
        let stores = String::from_iter(
            (0..4).map(|row| format!("store <2 x i64> <i64 {number}, i64 1{row}>, ptr %p\ncall void @g(ptr %p)\n")),
        );
        format!("define void @f{number}(ptr %p) minsize {{\n{stores}ret void\n}}\n")
    };
    let text = assembly(&["-mattr=+lsx"], &(String::from_iter((0..4).map(function)) + "declare void @g(ptr)"));
    let loaded =
        std::collections::BTreeSet::from_iter(text.split("%pc_lo12(").skip(1).map(|rest| rest.split(')').next()));
    assert_eq!(loaded.len(), 16, "{text}");
}

#[test]
fn the_library_compiles_for_the_triple_in_its_options() {
    let source = "define i64 @next(i64 %x) {\n  %y = add i64 %x, 1\n  ret i64 %y\n}";
    let mut options = egraph_isel::Options::default();
    options.triple = Some("loongarch64".into());
    let output = egraph_isel::compile("next.ll", source.as_bytes(), &options).unwrap();
    assert!(String::from_utf8_lossy(&output.bytes).contains("addi.d $a0, $a0, 1"));
}
