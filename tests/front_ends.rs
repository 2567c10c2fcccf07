//! Programs in Zig and in Rust are compiled from their front ends' IR, linked and run.

mod support;

use std::path::Path;
use std::process::Command;

use support::{BINARY, emulator, link_with, run, unpacked};

fn compile(folder: &Path, name: &str) -> String {
    let object = folder.join(name).with_extension("o").to_str().unwrap().to_owned();
    let flags = ["-filetype=obj", "--verify", "--function-sections", "--data-sections", "-o", &object];
    let done = Command::new(BINARY).arg(folder.join(name).with_extension("ll")).args(flags).output().unwrap();
    assert!(done.status.success() && done.stderr.is_empty(), "{name}: {}", String::from_utf8_lossy(&done.stderr));
    object
}

#[test]
#[ignore = "needs Zig, clang, lld and QEMU; `tests/run` runs it"]
fn zig() {
    let (folder, source) = (tempfile::tempdir().unwrap(), std::fs::canonicalize("tests/programs/hello.zig").unwrap());
    for architecture in ["loongarch64", "hexagon"] {
        let mut zig = Command::new(unpacked("ziglang/zig"));
        zig.envs(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"].map(|name| (name, folder.path())));
        zig.arg("build-exe").arg(&source).args(["-target", &format!("{architecture}-linux-musl"), "-OReleaseSmall"]);
        run(zig.args(["-fno-emit-bin", "-femit-llvm-ir=hello.ll"]).current_dir(&folder));
        let (runtime, program) = (unpacked(&format!("{architecture}-runtime")), folder.path().join("hello"));
        let libraries =
            ["libcompiler_rt.a", "frames.o"].map(|name| runtime.join(name)).into_iter().filter(|own| own.exists());
        run(Command::new("ld.lld-22").arg(compile(folder.path(), "hello")).args(libraries).arg("-o").arg(&program));
        assert_eq!(run(emulator(architecture).arg(program)), b"hello, world 42 1.50\n");
    }
}

/// `core` and `alloc` are compiled from their sources too.
fn rust(target: &str, runtime: &str) {
    let (folder, library) = (tempfile::tempdir().unwrap(), unpacked("rust-library"));
    let builtins = folder.path().join("builtins.rs");
    std::fs::write(&builtins, "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]").unwrap();
    let crates = [
        ("core", library.join("core/src/lib.rs"), "rlib"),
        ("compiler_builtins", builtins, "rlib"),
        ("alloc", library.join("alloc/src/lib.rs"), "rlib"),
        ("firmware", std::fs::canonicalize("tests/programs/firmware.rs").unwrap(), "staticlib"),
    ];
    for (name, source, kind) in crates {
        let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["--target", target, "--crate-name", name, "--crate-type", kind]);
        rustc.args(["--edition=2024", "--cap-lints=allow", "-Copt-level=s", "-Ccodegen-units=1", "-L."]);
        // Only with the whole program does rustc write the functions that lead to the allocator.
        let whole: &[&str] = if kind == "rlib" { &["--emit=link"] } else { &["-Clto", "--emit=llvm-ir,link"] };
        run(rustc.args(whole).arg(source).current_dir(&folder));
    }
    let program = link_with(runtime, compile(folder.path(), "firmware").as_ref(), &["--gc-sections"]);
    let expected = format!("{{\"A\": 3, \"B\": 2, \"C\": 1}} [-1000.0, 0.1, 2.5] {}\n", u128::MAX / 7);
    assert_eq!(String::from_utf8(run(emulator(runtime).arg(program))).unwrap(), expected);
}

#[test]
#[ignore = "needs Rust's sources, lld and QEMU; `tests/run` runs it"]
fn rust_on_la64() {
    rust("loongarch64-unknown-none-softfloat", "lp64s");
}

#[test]
#[ignore = "needs Rust's sources, lld and QEMU; `tests/run` runs it"]
fn rust_on_la32() {
    rust("loongarch32-unknown-none", "ilp32d");
}

#[test]
#[ignore = "needs Rust's sources, lld and QEMU; `tests/run` runs it"]
fn rust_on_hexagon() {
    rust("hexagon-unknown-none-elf", "hexagon-elf");
}
