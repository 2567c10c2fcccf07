//! Whole programs: made into IR by clang, compiled, linked by `ld.lld` against musl, and run under QEMU.

mod support;

use std::path::Path;
use std::process::Command;

use support::{link_and_run, run, unpacked};

const ARCHITECTURES: [&str; 2] = ["loongarch64", "hexagon"];

fn clang(name: &str, architecture: &str) -> Command {
    let mut command = Command::new(name);
    command.arg(format!("--target={architecture}-unknown-linux-musl"));
    command
}

fn to_ir(mut clang: Command, architecture: &str, source: &str, flags: &[&str]) -> tempfile::NamedTempFile {
    let headers = [&format!("{architecture}-linux-musl"), "generic-musl"]
        .map(|folder| unpacked("ziglang/lib/libc/include").join(folder));
    let headers = headers.iter().flat_map(|folder| ["-idirafter".as_ref(), folder.as_os_str()]);
    let ir = tempfile::NamedTempFile::new().unwrap();
    run(clang
        .args(["-nostdlibinc", "-fcommon", "-S", "-emit-llvm", source])
        .args(headers)
        .args(flags)
        .arg("-o")
        .arg(ir.path()));
    ir
}

/// Runs it both as an object file and by way of assembly text, and returns what it prints.
fn compile_and_run(architecture: &str, ir: &Path, flags: &[&str]) -> String {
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
    run(clang("clang-22", architecture).arg("-c").arg(&text).arg("-o").arg(&assembled));
    let printed = link_and_run(architecture, &object);
    assert_eq!(printed, link_and_run(architecture, &assembled));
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
    for (architecture, (name, clang_flags, flags)) in
        ARCHITECTURES.into_iter().flat_map(|one| builds.map(|build| (one, build)))
    {
        let ir = to_ir(clang(name, architecture), architecture, "tests/programs/language.c", clang_flags);
        assert_eq!(
            compile_and_run(architecture, ir.path(), flags),
            expected,
            "{architecture} {name} {clang_flags:?} {flags:?}"
        );
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn huge_integers() {
    assert_eq!(compile_and_run("loongarch64", Path::new("tests/programs/huge-integers.ll"), &[]), "");
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn what_only_hexagon_has() {
    for flags in [&["-O2", "-fno-pic"][..], &["-Oz", "-fPIC", "-mv73"], &["-O1", "-mv60"]] {
        let ir = to_ir(clang("clang-22", "hexagon"), "hexagon", "tests/programs/hexagon.c", flags);
        assert_eq!(compile_and_run("hexagon", ir.path(), &[]), "", "{flags:?}");
    }
}
