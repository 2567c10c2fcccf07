//! Whole programs: made into IR by clang, compiled, linked by `ld.lld` against musl, and run under QEMU.

mod support;

use std::path::Path;
use std::process::Command;

use support::{link_and_run, run, unpacked};

const TRIPLE: &str = "--target=loongarch64-unknown-linux-musl";

fn to_ir(clang: &str, flags: &[&str], output: &Path) {
    let headers =
        ["loongarch64-linux-musl", "generic-musl"].map(|folder| unpacked("ziglang/lib/libc/include").join(folder));
    let headers = headers.iter().flat_map(|folder| ["-idirafter".as_ref(), folder.as_os_str()]);
    run(Command::new(clang)
        .args([TRIPLE, "-nostdlibinc", "-fcommon", "-S", "-emit-llvm", "tests/programs/language.c"])
        .args(headers)
        .args(flags)
        .arg("-o")
        .arg(output));
}

/// Runs it both as an object file and by way of assembly text, and returns what it prints.
fn compile_and_run(ir: &Path, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let [object, text, assembled] = ["direct.o", "text.s", "assembled.o"].map(|name| folder.path().join(name));
    for (filetype, output) in [("-filetype=obj", &object), ("-filetype=asm", &text)] {
        run(Command::new(env!("CARGO_BIN_EXE_egraph-isel"))
            .args(["--verify", filetype])
            .args(flags)
            .arg(ir)
            .arg("-o")
            .arg(output));
    }
    run(Command::new("clang-22").args([TRIPLE, "-c"]).arg(&text).arg("-o").arg(&assembled));
    let printed = link_and_run(&object);
    assert_eq!(printed, link_and_run(&assembled));
    String::from_utf8(printed).unwrap()
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn c_from_each_clang() {
    let expected = std::fs::read_to_string("tests/programs/language.out").unwrap();
    let builds: [(&str, &[&str], &[&str]); 7] = [
        ("clang-22", &["-O2"], &[]),
        ("clang-22", &["-O2", "-fPIC", "-g"], &["--selector=tree", "-code-model=medium"]),
        ("clang-22", &["-Oz", "-fno-pic"], &[]),
        ("clang-22", &["-Oz"], &["--selector=greedy"]),
        ("clang-22", &["-O0", "-g"], &["-O0"]),
        ("clang-19", &["-O3", "-g"], &[]),
        ("clang-16", &["-O1", "-g"], &[]),
    ];
    let ir = tempfile::NamedTempFile::new().unwrap();
    for (clang, clang_flags, flags) in builds {
        to_ir(clang, clang_flags, ir.path());
        assert_eq!(compile_and_run(ir.path(), flags), expected, "{clang} {clang_flags:?} {flags:?}");
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn huge_integers() {
    assert_eq!(compile_and_run(Path::new("tests/programs/huge-integers.ll"), &[]), "");
}
