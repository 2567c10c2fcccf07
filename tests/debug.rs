//! What lldb and the other readers of DWARF find in our code.

mod support;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use support::{BINARY, assert_all, emulator, run, saved, unpacked};

const ARCHITECTURES: [&str; 2] = ["loongarch64", "hexagon"];
const DEBUGGED: &str = include_str!("programs/debugged.c");

/// A folder with the source `f.c`.
struct Project(tempfile::TempDir);

impl Project {
    fn new(source: &str) -> Self {
        Self(saved("f.c", source).0)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, program: impl AsRef<Path>, words: &str) -> String {
        let printed = run(Command::new(program.as_ref()).args(words.split_whitespace()).current_dir(&self.0));
        String::from_utf8(printed).unwrap()
    }

    fn verify(&self, object: &str) {
        assert!(self.run("llvm-dwarfdump-22", &format!("--verify {object}")).ends_with("No errors.\n"));
    }

    /// Links `f.o`, and returns what lldb prints while it runs the program under QEMU.
    fn debug(&self, architecture: &str, commands: &[&str]) -> String {
        self.verify("f.o");
        let runtime = std::fs::read_dir(unpacked(&format!("{architecture}-runtime"))).unwrap();
        let (libraries, socket) = (runtime.map(|entry| entry.unwrap().path()), self.path("socket"));
        run(Command::new("ld.lld-22").args(["-static", "f.o", "-o", "f"]).args(libraries).current_dir(&self.0));
        let mut qemu = emulator(architecture);
        let mut guest = qemu.arg("-g").arg(&socket).arg(self.path("f")).stderr(Stdio::null()).spawn().unwrap();
        while !socket.exists() && guest.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let connect = format!("process connect unix-connect://{}", socket.display());
        let script = [&connect[..]].into_iter().chain(commands.iter().copied()).flat_map(|own| ["-o", own]);
        let printed =
            Command::new("lldb-22").args(["--no-lldbinit", "--batch", "f"]).args(script).current_dir(&self.0).output();
        guest.kill().unwrap();
        guest.wait().unwrap();
        let _ = std::fs::remove_file(socket);
        String::from_utf8(printed.unwrap().stdout).unwrap()
    }
}

fn holds(text: &str, parts: &[&str], context: &str) -> Result<(), String> {
    let missing = parts.iter().find(|part| !text.contains(**part));
    missing.map_or(Ok(()), |part| Err(format!("{context}: no `{part}` in:\n{text}")))
}

#[test]
#[ignore = "needs clang, lldb and QEMU; `tests/run` runs it"]
fn a_debugger_shows_the_variables() {
    // At the first instruction of a function, lldb ignores the unwind table on Hexagon.
    let commands =
        ["b stop", "c", "c", "si", "bt", "frame select 2", "frame variable", "target variable origin greeting"];
    let expected = [
        "inlined(doubled=40) at f.c:14",
        "work(count=20, colour=GREEN, scale=2.5) at f.c:24",
        "main at f.c:32",
        "(point) local = (x = 20, y = 7, flags = 2)",
        "(int) never_computed = 120",
        "(short) inner = 60",
        "(point) origin = (x = 1, y = -2, flags = 5)",
        "(const char[6]) greeting = \"hello\"",
    ];
    let builds = [
        ("clang-22", "-O0 -gdwarf-4", "-O0 -filetype=obj"),
        ("clang-22", "-O2 -gdwarf-5", "-filetype=obj"),
        ("clang-22", "-O2 -gdwarf-4", "-filetype=asm"),
        ("clang-22", "-O2 -gdwarf-5 -ffunction-sections", "-filetype=asm -function-sections"),
        ("clang-22", "-O2 -gdwarf-4", "-filetype=obj -split-dwarf-file=f.dwo -split-dwarf-output=f.dwo"),
        ("clang-16", "-O2 -g", "-filetype=obj"),
    ];
    let mut results = Vec::new();
    for architecture in ARCHITECTURES {
        let target = format!("--target={architecture}-linux-musl");
        for (clang, clang_flags, flags) in builds {
            let project = Project::new(DEBUGGED);
            project.run(clang, &format!("{target} {clang_flags} -S -emit-llvm f.c"));
            project.run(BINARY, &format!("f.ll {flags}"));
            if flags.contains("=asm") {
                project.run("clang-22", &format!("{target} {clang_flags} -g0 -c f.s"));
            }
            let context = format!("{clang} {target} {clang_flags} {flags}");
            results.push(holds(&project.debug(architecture, &commands), &expected, &context));
        }
        let project = Project::new(DEBUGGED);
        project.run(BINARY, &format!("cc {target} -O2 -g -gsplit-dwarf -Werror -c f.c"));
        project.verify("f.dwo");
        assert!(!project.run("llvm-dwarfdump-22", "--debug-info f.o").contains("DW_TAG_variable"));
        results.push(holds(&project.debug(architecture, &commands), &expected, &target));
    }
    assert_all(results);
}

#[test]
#[ignore = "needs clang, lldb and QEMU; `tests/run` runs it"]
fn a_backtrace_passes_through_shared_code() {
    let functions = ["first", "second", "third", "fourth"].iter().zip(1..).map(|(name, number)| {
        format!(
            "__attribute__((noinline)) int {name}(int *p) {{ note(p[1] * 77 + p[2]); note(p[3] ^ p[4]); stop();
               note(p[5] - p[6]); return p[0] * {number}; }}\n"
        )
    });
    let project = Project::new(&format!(
        "volatile int sink; int data[8];
         __attribute__((noinline)) void note(int x) {{ sink = x; }}
         __attribute__((noinline)) void stop(void) {{ sink = 0; }}
         {}int main(void) {{ return third(data) + first(data) + second(data) + fourth(data); }}\n",
        String::from_iter(functions)
    ));
    let builds =
        ARCHITECTURES.into_iter().flat_map(|own| ["", "-ffunction-sections -funwind-tables"].map(|flags| (own, flags)));
    assert_all(builds.map(|(architecture, flags)| {
        project.run(BINARY, &format!("cc --target={architecture}-linux-musl -Oz -g {flags} -c f.c"));
        let printed = project.debug(architecture, &["b stop", "c", "bt"]);
        holds(&printed, &["#1: ", "`OUTLINED_FUNCTION_", "`third(", "`main at f.c:12"], architecture)
    }));
}

/// Random statements over the variables `v0` to `v7`, which stop at an instruction or in a call.
fn statements(random: &mut SmallRng, depth: u32, text: &mut String) {
    for _ in 0..random.random_range(3..7) {
        let [target, left, right] = [0; 3].map(|_| format!("v{}", random.random_range(0..8)));
        let (operator, number) =
            (["+", "-", "*", "&", "|", "^", "<"].choose(random).unwrap(), random.random_range(1..8));
        let _ = match random.random_range(0..if depth == 0 { 8 } else { 10 }) {
            0 | 1 => writeln!(text, "{target} = {left} {operator} {right};"),
            2 => writeln!(text, "{target} = {left} {operator} {};", random.random_range(0..5000)),
            3 => writeln!(text, "{target} = {left} {} {number};", ["<<", ">>", "/"].choose(random).unwrap()),
            4 => writeln!(text, "sink = {left}; {target} = {right} + sink;"),
            // The comment tells the stops apart, so that none are merged.
            5 | 6 => writeln!(text, "stops++;\n__asm__ volatile(\"nop /* STOP {} */\");", text.len()),
            7 => writeln!(text, "stops++;\nprobe({});", text.len()),
            kind => {
                let _ = match kind {
                    8 => writeln!(text, "if ({left} & {number}) {{"),
                    _ => writeln!(text, "for (turns[{depth}] = 0; turns[{depth}] < 2; turns[{depth}]++) {{"),
                };
                statements(random, depth - 1, text);
                writeln!(text, "}}")
            }
        };
    }
}

/// Layout duplicates this loop's test, and the first copy reads `v5` as the first value of `v6`, which it is no longer at the call.
/// In `v2` and `v3`, a debugger must wrap around at 32 bits and see a sign there.
const KNOWN_HARD: &str = "void known(void) {
    unsigned v0 = sink * 64217;
    int v1 = v0 | 1 << 31, v2 = v1 / 5, v3 = (unsigned)v1 * 38614 >> 5;
    unsigned short v4 = v0 << 5;
    sink = 5;
    long long v5 = sink * 3, v6 = v5;
    while (v6 & 1) v6 = sink + 1;
    stops++;
    probe(0);
    stops++;
    __asm__ volatile(\"nop /* STOP */\");
    sink += v0 ^ v1 ^ v4 ^ v5;
}\n";

fn random_program(seed: u64) -> String {
    let types = ["int", "unsigned", "long long", "unsigned long long", "short", "unsigned short"];
    let (mut random, mut main) = (SmallRng::seed_from_u64(seed), String::new());
    let mut text =
        String::from("volatile long long sink = 0x7654321089abcdef; volatile int stops, turns[3];\nvoid probe(int);\n");
    for function in 0..12 {
        let _ = writeln!(text, "void f{function}(void) {{");
        for variable in 0..8 {
            let _ = writeln!(
                text,
                "{} v{variable} = sink * {};",
                types.choose(&mut random).unwrap(),
                random.random::<u16>()
            );
        }
        (0..2).for_each(|_| statements(&mut random, 2, &mut text));
        text += "sink += v0 ^ v1 ^ v2 ^ v3 ^ 0x1234567;\n}\n";
        let _ = write!(main, "f{function}(); ");
    }
    format!("{text}{KNOWN_HARD}void probe(int id) {{ turns[0] = id; }}\nint main(void) {{ {main}known(); }}\n")
}

/// LLVM only builds SSA form here, which keeps every value. So the same source, unoptimised, says what is right.
#[test]
#[ignore = "needs clang, lldb and QEMU; `tests/run` runs it"]
fn a_variable_may_be_unavailable_but_is_never_wrong() {
    let commands = [
        "breakpoint set -f f.c -p STOP -C 'target variable stops' -C 'frame variable' -G true",
        "breakpoint set -n probe -C 'target variable stops' -C 'frame select 1' -C 'frame variable' -G true",
        "continue",
    ];
    let variable = regex::Regex::new(r"(?m)^\([a-z ]+\) (v\d|stops) = (-?\d+)$").unwrap();
    let setting = |name, default: u64| std::env::var(name).map_or(default, |own| own.parse().unwrap());
    let (first, count) = (setting("RANDOM_SEED", 0), setting("RANDOM_PROGRAMS", 8));
    let (mut available, mut asked) = (0, 0);
    for (architecture, seed) in (first..first + count).flat_map(|seed| ARCHITECTURES.map(|own| (own, seed))) {
        let project = Project::new(&random_program(seed));
        let flags = format!("--target={architecture}-linux-musl -g -fwrapv -w f.c");
        // By the stop's number, since lldb sets no breakpoint on the second copy of a duplicated line.
        let values = || {
            let (printed, mut stop, mut found) = (project.debug(architecture, &commands), 0, BTreeMap::new());
            for (_, [name, value]) in variable.captures_iter(&printed).map(|own| own.extract()) {
                match name {
                    "stops" => stop = value.parse().unwrap(),
                    _ => _ = found.insert((stop, name.to_owned()), value.to_owned()),
                }
            }
            found
        };
        project.run("clang-22", &format!("{flags} -O0 -c"));
        let right = values();
        assert!(right.len() > 200, "{architecture}, seed {seed}");
        project.run(
            "clang-22",
            &format!("{flags} -O{} -Xclang -disable-llvm-passes -S -emit-llvm", ["2", "z"][seed as usize % 2]),
        );
        project.run("opt-22", "-passes=mem2reg -S f.ll -o f.ll");
        project.run(BINARY, "f.ll -filetype=obj");
        let shown = values();
        if let Some((place, value)) = shown.iter().find(|own| right.get(own.0) != Some(own.1)) {
            panic!("{architecture}, {:?}: {place:?} is {value}, not {:?}", project.0.keep(), right.get(place));
        }
        (available, asked) = (available + shown.len(), asked + right.len());
    }
    assert!(available * 2 > asked, "only {available} of {asked} values are available");
}

#[test]
#[ignore = "needs clang, pahole and bpftool; `tests/run` runs it"]
fn pahole_and_bpftool_read_ebpf_objects_as_they_read_clangs() {
    let project = Project::new(
        "struct event { char kind; long time; unsigned flags : 3; union { int id; char name[5]; }; } last;
         long age(struct event *seen) { return seen->time - last.time; }\n",
    );
    let read = || ["-F dwarf f.o", "-F btf f.o"].map(|words| project.run("pahole", words));
    let types = || project.run("/usr/sbin/bpftool", "btf dump file f.o format c");
    project.run("clang-22", "--target=bpfel -O2 -g -c f.c");
    let expected = (read(), types());
    assert!(expected.0.iter().all(|layout| layout.contains("XXX 7 bytes hole")));
    project.run(BINARY, "cc --target=bpfel -O2 -g -c f.c");
    project.verify("f.o");
    assert_eq!((read(), types()), expected);
}

#[test]
#[ignore = "needs clang and ptxas; `tests/run` runs it"]
fn ptxas_places_the_variables_of_a_kernel() {
    let project = Project::new(
        "__attribute__((device)) int g; __attribute__((shared)) int s[4]; __attribute__((constant)) int c = 3;
         __attribute__((global)) void k(int *p) { int x = *p + c; { int y = x * 2; s[0] = y; } *p = x + g + s[1]; }\n",
    );
    let flags = "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80 -g -O0";
    project.run("clang-22", &format!("{flags} -S -emit-llvm f.c -o f.ll"));
    project.run(BINARY, "f.ll -mcpu=sm_80 -O0 -o f.ptx");
    project.run(unpacked("cuda/nvidia/cuda_nvcc/bin/ptxas"), "-g -arch=sm_80 f.ptx -o f.cubin");
    let placed = |(name, class, place): (&str, u8, &str)| {
        let entry = project.run("llvm-dwarfdump-22", &format!("--name={name} f.cubin"));
        holds(&entry, &[&format!("DW_AT_address_class\t(0x0{class})"), place], name)
    };
    let globals = [("g", 5, "DW_OP_addr"), ("s", 8, "DW_OP_addr"), ("c", 4, "DW_OP_addr")];
    assert_all(globals.into_iter().chain(["p", "x", "y"].map(|name| (name, 6, "DW_OP_fbreg"))).map(placed));
}
