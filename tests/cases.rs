//! Small programs that state what must become of them, in `tests/cases`. A line `case: NAME` starts each.
//!
//! | Line | Meaning |
//! |---|---|
//! | `flags: ...` | The driver's flags, or llc's for IR. Each such line is one run. |
//! | `has: PATTERN`, `lacks: PATTERN` | In the messages, the assembly, the files beside them, or the object's dump |
//! | `expect: fails` | Exit status 1, and no output |
//! | `expect: runs` | `main` returns 0 under QEMU, from the object and from the assembly |
//! | `expect: loads` | The verifier of Linux 6.1 takes each program |
//! | `partner: ...` | Flags with which clang makes a second object of the same text, to link with |
//! | `link: ...` | Further flags for the linker |
//!
//! A case that names one of LoongArch's rarer ABIs, or Hexagon's `elf` triple, runs without a C library.
//! Unless a case has a pattern for it, a warning is a failure. PTX must pass `ptxas`.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use support::{BINARY, assert_all, emulator, fixtures, link_with, run, unpacked};

struct Case {
    name: String,
    extension: &'static str,
    text: String,
    flags: String,
}

fn values<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    text.lines().filter_map(move |line| {
        line.strip_prefix("// ").or(line.strip_prefix("; "))?.strip_prefix(key)?.strip_prefix(": ")
    })
}

fn cases(folder: &str) -> Vec<Case> {
    let (start, mut cases) = (Regex::new(r"(?m)^(?://|;) case: ").unwrap(), Vec::new());
    for extension in ["c", "ll"] {
        for path in fixtures(&format!("tests/cases/{folder}"), extension) {
            for case in start.split(&std::fs::read_to_string(&path).unwrap()).skip(1) {
                let (name, text) = case.split_once('\n').unwrap();
                assert!(values(text, "flags").count() > 0, "{name} has no flags");
                let run = |flags: &str| Case {
                    name: format!("{name} ({flags})"),
                    extension,
                    text: text.into(),
                    flags: flags.into(),
                };
                cases.extend(values(text, "flags").map(run));
            }
        }
    }
    cases
}

impl Case {
    fn expects(&self, outcome: &str) -> bool {
        values(&self.text, "expect").any(|expected| expected == outcome)
    }

    /// Compiles it in a folder of its own, and checks all but a kernel's verdict.
    fn check(&self, folder: &Path) -> Result<(), String> {
        let (is_ir, is_ptx) = (self.extension == "ll", self.flags.contains("nvptx") || self.flags.contains("cuda"));
        let source = format!("input.{}", self.extension);
        std::fs::write(folder.join(&source), &self.text).unwrap();
        let compile = |words: &[&str]| {
            let mut command = Command::new(BINARY);
            command.args(if is_ir { &["--verify"][..] } else { &["cc", "-fisel=--verify"] });
            command.args(self.flags.split(' ')).arg(&source).args(words).current_dir(folder).output().unwrap()
        };
        let done = compile(if is_ir { &["-o", "out.s"] } else { &["-S", "-o", "out.s"] });
        // clang says this of the single-float ABIs even under `-w`.
        let remark = Regex::new("warning: '\\w+f' has not been standardized").unwrap();
        let mut transcript = remark.replace_all(&String::from_utf8_lossy(&done.stderr), "").into_owned();
        let fails = self.expects("fails");
        if done.status.code() != Some(fails.into()) || folder.join("out.s").exists() == fails {
            return Err(format!("{}: {}\n{transcript}", self.name, done.status));
        }
        if transcript.contains("warning") && !values(&self.text, "has").any(|pattern| pattern.contains("warning")) {
            return Err(format!("{}: {transcript}", self.name));
        }
        let read =
            |name: &str| String::from_utf8_lossy(&std::fs::read(folder.join(name)).unwrap_or_default()).into_owned();
        transcript += &(read("out.s") + &read("out.su"));
        let tool = |program: &Path, words: &[&str]| {
            String::from_utf8_lossy(&run(Command::new(program).args(words).current_dir(folder))).into_owned()
        };
        if is_ptx && !fails {
            let processor = Regex::new(r"\.target (\w+)").unwrap().captures(&transcript).unwrap()[1].to_owned();
            tool(&unpacked("cuda/nvidia/cuda_nvcc/bin/ptxas"), &["-c", "-arch", &processor, "out.s", "-o", "out.o"]);
        } else if !fails {
            assert!(
                compile(&[if is_ir { "-filetype=obj" } else { "-c" }, "-o", "out.o"]).status.success(),
                "{}",
                self.name
            );
            transcript += &tool("llvm-readelf-22".as_ref(), &["-hSWgs", "out.o"]);
            if transcript.contains(".BTF") {
                transcript += &tool("bpftool".as_ref(), &["btf", "dump", "file", "out.o"]);
            }
            if transcript.contains(".debug_info") {
                transcript += &tool("llvm-dwarfdump-22".as_ref(), &["--debug-info", "out.o"]);
            }
        }
        for (key, is_wanted) in [("has", true), ("lacks", false)] {
            let is_wrong =
                |pattern: &&str| Regex::new(&format!("(?m){pattern}")).unwrap().is_match(&transcript) != is_wanted;
            if let Some(pattern) = values(&self.text, key).find(is_wrong) {
                return Err(format!("{}: `{key}: {pattern}` fails on\n{transcript}", self.name));
            }
        }
        if self.expects("runs") { self.execute(folder) } else { Ok(()) }
    }

    fn execute(&self, folder: &Path) -> Result<(), String> {
        let is_hexagon = self.flags.contains("hexagon");
        let abi = ["lp64s", "lp64f", "ilp32s", "ilp32f", "ilp32d"].into_iter().find(|abi| self.flags.contains(abi));
        let triple =
            ["hexagon", "loongarch32", "loongarch64"].into_iter().find(|own| self.flags.contains(own)).unwrap();
        let architecture =
            if self.flags.contains("hexagon-unknown-elf") { "hexagon-elf" } else { abi.unwrap_or(triple) };
        let features = if is_hexagon { "-mcpu=hexagonv68" } else { "-mattr=+d,+lsx" };
        let assemble = ["-triple", triple, features, "-filetype=obj", "out.s", "-o", "assembled.o"];
        run(Command::new("llvm-mc-22")
            .args(assemble)
            .args(abi.map(|abi| format!("-target-abi={abi}")))
            .current_dir(folder));
        let partner = folder.join("partner.o");
        let mut flags = Vec::from_iter(values(&self.text, "link").flat_map(|flags| flags.split(' ')));
        for own in values(&self.text, "partner") {
            let words = self.flags.split(' ').chain(own.split(' ')).chain(["-c", "input.c", "-o", "partner.o"]);
            run(Command::new("clang-22").args(words).current_dir(folder));
            flags.push(partner.to_str().unwrap());
        }
        for object in ["out.o", "assembled.o"] {
            let status =
                emulator(architecture).arg(link_with(architecture, &folder.join(object), &flags)).status().unwrap();
            if !status.success() {
                return Err(format!("{}: {object}: {status}", self.name));
            }
        }
        Ok(())
    }
}

/// Returns each case that has passed so far, with its folder.
fn check_all(folder: &str) -> Vec<(Case, tempfile::TempDir)> {
    let checked = Vec::from_iter(cases(folder).into_iter().map(|case| (case, tempfile::tempdir().unwrap())));
    assert_all(checked.iter().map(|(case, folder)| case.check(folder.path())));
    checked
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn cpus() {
    check_all("cpus");
}

#[test]
#[ignore = "needs clang and ptxas; `tests/run` runs it"]
fn ptx() {
    check_all("ptx");
}

/// Boots Debian's Linux 6.1 with no disk and no network. Its only process loads each object, and attaches nothing.
#[test]
#[ignore = "needs clang, QEMU and Linux 6.1; `tests/run` runs it"]
fn bpf() {
    let (checked, root) = (check_all("bpf"), tempfile::tempdir().unwrap());
    let loaded = Vec::from_iter(checked.iter().filter(|(case, _)| case.expects("loads")));
    for (number, (_, folder)) in loaded.iter().enumerate() {
        std::fs::copy(folder.path().join("out.o"), root.path().join(format!("{number}.o"))).unwrap();
    }
    let source = PathBuf::from("tests/programs/bpf/load_all.c");
    run(Command::new("gcc")
        .args(["-O1", "-static"])
        .arg(source)
        .args(["-lbpf", "-lelf", "-lz", "-o"])
        .arg(root.path().join("init")));
    run(Command::new("sh").args(["-c", "ls init *.o | cpio --quiet -o -H newc > initrd"]).current_dir(&root));
    let machine = "-accel tcg -m 1G -nodefaults -nic none -no-reboot -display none -serial stdio -initrd initrd";
    let console = run(Command::new("qemu-system-x86_64")
        .args(machine.split(' '))
        .args(["-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests", "-kernel"])
        .arg(unpacked("old-kernel/vmlinuz"))
        .current_dir(&root));
    let console = String::from_utf8_lossy(&console);
    let verdicts = Vec::from_iter(console.split("object ").skip(1));
    assert_eq!(verdicts.len(), loaded.len(), "{console}");
    assert_all(loaded.iter().zip(verdicts).map(|((case, _), verdict)| {
        if verdict.contains("verdict: loaded") { Ok(()) } else { Err(format!("{}: {verdict}", case.name)) }
    }));
}
