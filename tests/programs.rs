//! Whole programs: made into IR by clang, compiled, linked by `ld.lld` against musl, and run under QEMU.

mod support;

use std::path::Path;
use std::process::Command;

use support::{BINARY, link_and_run, musl_headers, run, unpacked};

const ARCHITECTURES: [&str; 2] = ["loongarch64", "hexagon"];

fn clang(name: &str, architecture: &str) -> Command {
    let mut command = Command::new(name);
    command.arg(format!("--target={architecture}-unknown-linux-musl"));
    command
}

fn compiler() -> Command {
    Command::new(BINARY)
}

fn to_ir(mut clang: Command, architecture: &str, source: &str, flags: &[&str]) -> tempfile::NamedTempFile {
    let ir = tempfile::NamedTempFile::new().unwrap();
    run(clang
        .args(["-w", "-nostdlibinc", "-fcommon", "-S", "-emit-llvm", source])
        .args(musl_headers(architecture))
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
        run(compiler().args(["--verify", filetype]).args(flags).arg(ir).arg("-o").arg(output));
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

/// Clang's assembler takes only what the processor has.
fn assembled_for(ir: &Path, flags: &[&str], folder: &Path) -> std::path::PathBuf {
    let [text, object] = ["ours.s", "ours.o"].map(|name| folder.join(name));
    run(compiler().arg("--verify").arg(ir).arg("-o").arg(&text));
    run(clang("clang-22", "hexagon").args(flags).arg("-c").arg(&text).arg("-o").arg(&object));
    object
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn the_oldest_hexagon() {
    let folder = tempfile::tempdir().unwrap();
    for (source, expected) in [("language.c", include_str!("programs/language.out")), ("hexagon.c", "")] {
        let ir = to_ir(clang("clang-22", "hexagon"), "hexagon", &format!("tests/programs/{source}"), &["-O2", "-mv5"]);
        assert_eq!(link_and_run("hexagon", &assembled_for(ir.path(), &["-mv5"], folder.path())), expected.as_bytes());
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn hvx_beside_clangs_code() {
    let (folder, source) = (tempfile::tempdir().unwrap(), "tests/programs/hvx.c");
    let [theirs, both] = ["theirs.o", "both.o"].map(|name| folder.path().join(name));
    for level in ["-O0", "-O2", "-Oz"] {
        let flags = [level, "-mhvx", "-mhvx-length=128b", "-fwrapv", "-G0"];
        let mut other = clang("clang-22", "hexagon");
        run(other
            .args(flags)
            .args(musl_headers("hexagon"))
            .args(["-nostdlibinc", "-DTHEIRS", "-c", source, "-o"])
            .arg(&theirs));
        let ir = to_ir(clang("clang-22", "hexagon"), "hexagon", source, &flags);
        let ours = assembled_for(ir.path(), &flags[1..3], folder.path());
        run(Command::new("ld.lld-22").arg("-r").args([&ours, &theirs]).arg("-o").arg(&both));
        assert_eq!(String::from_utf8(link_and_run("hexagon", &both)).unwrap(), "", "{level}");
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn what_only_loongarch_has() {
    for flags in [&["-O2"][..], &["-O0"], &["-Oz", "-mstrict-align"], &["-O2", "-ffast-math", "-mfrecipe"]] {
        let ir = to_ir(clang("clang-22", "loongarch64"), "loongarch64", "tests/programs/loongarch.c", flags);
        let printed = compile_and_run("loongarch64", ir.path(), &["--rules", "tests/programs/estimates.isa"]);
        assert_eq!(printed, "", "{flags:?}");
        let text = String::from_utf8(run(compiler().arg(ir.path()).args(["-o", "-"]))).unwrap();
        assert_eq!(text.contains("frecipe.d") && text.contains("frsqrte.d"), flags.contains(&"-mfrecipe"));
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn what_needs_the_linker_and_the_library() {
    let builds: [(&str, &[&str], &[&str]); 8] = [
        ("hexagon", &["-O2", "-fno-pic", "-fstack-protector-strong"], &[]),
        ("hexagon", &["-Oz", "-fPIC", "-fstack-protector"], &["-function-sections", "-data-sections"]),
        ("loongarch64", &["-O2", "-fstack-protector-strong"], &["-function-sections", "-data-sections"]),
        ("loongarch64", &["-Oz", "-fPIC", "-mrelax", "-fno-asynchronous-unwind-tables"], &[]),
        ("loongarch64", &["-O0", "-fPIC", "-fstack-protector-all"], &["-enable-tlsdesc"]),
        ("loongarch64", &["-O2", "-fPIC", "-ftls-model=local-dynamic", "-mcmodel=extreme"], &[]),
        ("loongarch64", &["-O2", "-fPIC", "-ftls-model=initial-exec", "-mcmodel=extreme", "-mlasx"], &[]),
        ("loongarch64", &["-O1", "-fno-pic", "-mcmodel=extreme"], &[]),
    ];
    for (architecture, clang_flags, flags) in builds {
        let ir = to_ir(clang("clang-22", architecture), architecture, "tests/programs/runtime.c", clang_flags);
        assert_eq!(compile_and_run(architecture, ir.path(), flags), "", "{architecture} {clang_flags:?} {flags:?}");
    }
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn exceptions_pass_through_our_frames() {
    for architecture in ARCHITECTURES {
        let relaxing = if architecture == "hexagon" { "-mv73" } else { "-mrelax" };
        for flags in [&["-O2"][..], &["-Oz", "-fPIC"], &["-O0", "-g"], &["-O2", "-g", relaxing], &["-Oz", relaxing]] {
            let ir = to_ir(clang("clang-22", architecture), architecture, "tests/programs/exceptions.cpp", flags);
            let expected = "~1 ~2 again caught 7, kept 3 15 21 33 3\n~3 ~23 ~103 423\n";
            assert_eq!(compile_and_run(architecture, ir.path(), &[]), expected, "{architecture} {flags:?}");
        }
    }
}

#[test]
#[ignore = "needs clang and lld; `tests/run` runs it"]
fn shared_libraries_link_and_comdats_merge() {
    for architecture in ARCHITECTURES {
        let folder = tempfile::tempdir().unwrap();
        let object = |(source, flag): (&str, &str)| {
            let ir = to_ir(
                clang("clang-22", architecture),
                architecture,
                &format!("tests/programs/{source}"),
                &["-O1", "-fPIC", flag],
            );
            let object = folder.path().join(format!("{flag}.o"));
            run(compiler().arg("-filetype=obj").arg(ir.path()).arg("-o").arg(&object));
            object
        };
        let objects =
            [("runtime.c", "-g"), ("exceptions.cpp", "-Dmain=left"), ("exceptions.cpp", "-Dmain=right")].map(object);
        let library = folder.path().join("all.so");
        let flags = ["-shared", "-z", "text", "--eh-frame-hdr", "--fatal-warnings", "-o"];
        run(Command::new("ld.lld-22").args(flags).arg(&library).args(objects));
        let tables = String::from_utf8(run(Command::new("llvm-dwarfdump-22").arg("--eh-frame").arg(&library))).unwrap();
        let symbols = String::from_utf8(run(Command::new("llvm-nm-22").arg(&library))).unwrap();
        assert_eq!(symbols.matches(" W _Z5raiseIiEvT_\n").count(), 1);
        assert!(tables.contains("LSDA Address"), "{tables}");
    }
}

#[test]
#[ignore = "needs clang and LLVM; `tests/run` runs it"]
fn debuggers_find_lines() {
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("lines é.c"), folder.path().join("lines.o"));
    let text =
        "void first(void), second(int);\nint f(int x) {\n  first();\n  if (x)\n    second(x);\n  return x + 1;\n}\n";
    std::fs::write(&source, text).unwrap();
    let tool =
        |name: &str, flags: &[&str]| String::from_utf8(run(Command::new(name).args(flags).arg(&object))).unwrap();
    for architecture in ["loongarch64", "hexagon", "bpfel"] {
        let compile = |flag: &str, filetype: &str| {
            let ir = to_ir(clang("clang-22", architecture), architecture, source.to_str().unwrap(), &["-O2", flag]);
            let made = run(compiler().args([filetype, "-o", "-"]).arg(ir.path()));
            std::fs::write(&object, made).unwrap();
            if filetype == "-filetype=asm" {
                std::fs::write(
                    &object,
                    tool("llvm-mc-22", &["-filetype=obj", "-triple", architecture, "-o", "/dev/null"]),
                )
                .unwrap();
            }
        };
        let code = || {
            run(Command::new("llvm-objcopy-22")
                .args(["--dump-section", ".text=/dev/stdout"])
                .arg(&object)
                .arg("/dev/null"))
        };
        compile("-g", "-filetype=asm");
        compile("-g0", "-filetype=obj");
        let plain = code();
        compile("-g", "-filetype=obj");
        assert_eq!(plain, code(), "{architecture}");
        assert!(tool("llvm-dwarfdump-22", &["--verify"]).ends_with("No errors.\n"), "{architecture}");
        let relocations = tool("llvm-readelf-22", &["-r"]);
        for (callee, line) in [("first", 3), ("second", 5)] {
            let entry = relocations.lines().find(|entry| entry.split(' ').any(|word| word == callee)).unwrap();
            let address = format!("0x{}", entry.split(' ').next().unwrap());
            let found = tool("llvm-symbolizer-22", &["--functions=short", &address, "--obj"]);
            assert!(found.starts_with(&format!("f\n{}:{line}:", source.display())), "{architecture}: {found}");
        }
    }
}

#[test]
#[ignore = "needs clang, LLVM and lld; `tests/run` runs it"]
fn lines_and_frames_follow_relaxed_code() {
    let folder = tempfile::tempdir().unwrap();
    let [source, program] = ["f.c", "f"].map(|name| folder.path().join(name));
    std::fs::write(&source, "static void g(void) {}\nvoid _start(void) {\n  g();\n  g();\n}\n").unwrap();
    let flags =
        ["cc", "--target=loongarch64-linux", "-g", "-mrelax", "-mcmodel=medium", "-funwind-tables", "-nostdlib"];
    run(compiler().args(flags).args(["-static", "-fuse-ld=lld", "-o"]).arg(&program).arg(&source));
    let tool =
        |name: &str, flags: &[&str]| String::from_utf8(run(Command::new(name).args(flags).arg(&program))).unwrap();
    let code = tool("llvm-objdump-22", &["-d", "--no-show-raw-insn"]);
    let addresses = |mnemonic: &str| {
        let lines = code.lines().filter(|line| line.split('\t').nth(1) == Some(mnemonic));
        Vec::from_iter(lines.map(|line| format!("0x{}", line.split(':').next().unwrap().trim())))
    };
    let line = |address: &String| tool("llvm-symbolizer-22", &[address, "--obj"]).split(':').nth(1).unwrap().to_owned();
    assert_eq!(Vec::from_iter(addresses("bl").iter().map(line)), ["3", "4"], "{code}");
    let frames = tool("llvm-dwarfdump-22", &["--eh-frame"]);
    assert!(frames.contains(&format!("{}: CFA=R3\n", addresses("ret")[0])), "{frames}{code}");
    assert!(tool("llvm-dwarfdump-22", &["--verify"]).ends_with("No errors.\n"));
}

#[test]
#[ignore = "needs clang and ptxas; `tests/run` runs it"]
fn ptx_has_lines() {
    let folder = tempfile::tempdir().unwrap();
    let (source, text) = (folder.path().join("lines é.c"), folder.path().join("lines.ptx"));
    std::fs::write(&source, "void f(int *p) {\n  p[1] = 2;\n}\n").unwrap();
    run(compiler()
        .args([
            "cc",
            "--target=nvptx64",
            "-march=sm_80",
            "--cuda-feature=+ptx78",
            "-O2",
            "-gline-directives-only",
            "-S",
        ])
        .arg(source)
        .arg("-o")
        .arg(&text));
    assert!(std::fs::read_to_string(&text).unwrap().contains(".loc 1 2 8\n\tst."));
    let ptxas = unpacked("cuda/nvidia/cuda_nvcc/bin/ptxas");
    run(Command::new(ptxas).args(["-arch=sm_80", "-c", "-lineinfo", "-o"]).arg(text.with_extension("o")).arg(&text));
}

#[test]
#[ignore = "needs clang and llvm-dis; `tests/run` runs it"]
fn bitcode_is_read_through_llvm_dis() {
    let bitcode = tempfile::NamedTempFile::new().unwrap();
    run(Command::new("llvm-as-22").arg("examples/collatz.ll").arg("-o").arg(bitcode.path()));
    let compile = |input: &Path| String::from_utf8(run(compiler().args(["-o", "-"]).arg(input))).unwrap();
    assert!(
        compile(bitcode.path()).ends_with(compile(Path::new("examples/collatz.ll")).split_once(".text").unwrap().1)
    );
    let without = compiler().arg(bitcode.path()).env("PATH", "").output().unwrap();
    assert!(String::from_utf8_lossy(&without.stderr).contains("this is LLVM bitcode"));
}
