//! eBPF from C: what objects hold, what llc gets wrong, and what cannot be compiled.

mod support;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};
use support::run;

const BINARY: &str = env!("CARGO_BIN_EXE_egraph-isel");
const LEVELS: [&str; 4] = ["v1", "v2", "v3", "v4"];

/// The IR of a C file, in a folder of its own.
struct Unit(tempfile::TempDir);

impl Unit {
    fn new(source: &str, target: &str, level: &str) -> Self {
        let unit = Self(tempfile::tempdir().unwrap());
        std::fs::write(unit.path("in.c"), source).unwrap();
        let flags = [&format!("--target={target}"), &format!("-mcpu={level}"), "-O2", "-g", "-S", "-emit-llvm", "in.c"];
        run(Command::new("clang-22").current_dir(&unit.0).args(flags));
        unit
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn object(&self) -> PathBuf {
        run(Command::new(BINARY).arg("-filetype=obj").arg(self.path("in.ll")));
        self.path("in.o")
    }

    /// The instructions, without labels and directives.
    fn code(&self) -> Vec<String> {
        let text =
            String::from_utf8(run(Command::new(BINARY).args(["--verify", "-o", "-"]).arg(self.path("in.ll")))).unwrap();
        text.lines()
            .filter_map(|line| line.strip_prefix('\t'))
            .filter(|line| !line.starts_with('.'))
            .map(String::from)
            .collect()
    }
}

fn output(program: &str, words: &[&str], file: &Path) -> String {
    String::from_utf8(run(Command::new(program).args(words).arg(file))).unwrap()
}

fn section(object: &Path, name: &str) -> Vec<u8> {
    let bytes = std::fs::read(object).unwrap();
    object::File::parse(&*bytes).unwrap().section_by_name(name).unwrap().data().unwrap().to_vec()
}

fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in:\n{text}"));
}

const FEATURES: &str = include_str!("programs/bpf/features.c");

#[test]
#[ignore = "needs clang and bpftool; `tests/run` runs it"]
fn btf_describes_types_and_relocations() {
    let unit = Unit::new(FEATURES, "bpfel", "v3");
    let object = unit.object();
    let types = output("/usr/sbin/bpftool", &["btf", "dump", "file"], &object);
    assert_holds(
        &types,
        &[
            "STRUCT 'task' size=70040",
            "'flags' type_id=",
            "bitfield_size=3",
            "FWD 'hidden'",
            "TYPE_TAG 'user'",
            "DECL_TAG 'identity'",
            "ENUM64 'wide'",
            "'GREEN' val=5",
            "FLOAT 'float'",
            "linkage=static",
            "linkage=extern",
            "DATASEC '.ksyms'",
            "DATASEC '.kconfig'",
            "DATASEC '.maps'",
            "DATASEC '.rodata'",
            "DATASEC '.bss'",
        ],
    );
    assert_holds(
        &output("llvm-objdump-22", &["-dr"], &object),
        &[
            "<byte_off> [",
            "struct task::pid (0:0)",
            "struct task::tail (0:6)",
            "<byte_sz> [",
            "<target_type_id>",
            "<type_size>",
            "<enumval_value>",
            "R_BPF_64_64\ttable",
            "R_BPF_64_32\trelease",
        ],
    );
    assert_holds(&String::from_utf8_lossy(&section(&object, ".BTF")), &["    release(task);"]);
    run(Command::new("/usr/sbin/bpftool").args(["gen", "object"]).arg(unit.path("linked.o")).arg(object));
}

#[test]
#[ignore = "needs clang and llvm-mc; `tests/run` runs it"]
fn assembly_and_object_agree_in_both_byte_orders() {
    for (target, level) in ["bpfel", "bpfeb"].into_iter().flat_map(|target| LEVELS.map(|level| (target, level))) {
        let unit = Unit::new(FEATURES, target, level);
        run(Command::new(BINARY).arg(unit.path("in.ll")));
        let flags = ["-triple", target, "-mcpu=v4", "-filetype=obj", "in.s", "-o", "assembled.o"];
        run(Command::new("llvm-mc-22").current_dir(&unit.0).args(flags));
        let direct = unit.object();
        for name in ["tp/probe", "socket", ".text", ".rodata", ".BTF", ".BTF.ext"] {
            assert_eq!(section(&direct, name), section(&unit.path("assembled.o"), name), "{name} for {target} {level}");
        }
    }
}

/// llc 22 stops at v3.
#[test]
fn a_branch_reaches_over_forty_thousand_slots() {
    let stores = "store volatile i32 5, ptr %p\n".repeat(40_000);
    for level in LEVELS {
        let unit = Unit(tempfile::tempdir().unwrap());
        let source = format!(
            "target triple = \"bpfel\"\ndefine i32 @far(ptr %p, i64 %c) \"target-cpu\"=\"{level}\" {{\n\
             %skips = icmp eq i64 %c, 0\nbr i1 %skips, label %end, label %long\nlong:\n{stores}br label %end\n\
             end:\n%last = load volatile i32, ptr %p\nret i32 %last\n}}\n"
        );
        std::fs::write(unit.path("in.ll"), source).unwrap();
        let code = section(&unit.object(), ".text");
        assert_eq!([false, true].map(|holds| stores_on_path(&code, holds)), [0, 40_000], "{level}");
    }
}

/// Follows code whose only conditional jump compares a flag with zero, and counts its stores.
fn stores_on_path(code: &[u8], flag: bool) -> usize {
    let (mut next, mut stores) = (0isize, 0);
    loop {
        let slot = &code[8 * next as usize..][..8];
        let near = i16::from_le_bytes([slot[2], slot[3]]).into();
        next += 1 + match slot[0] {
            0x95 => return stores,
            0x05 => near,
            0x06 => i32::from_le_bytes(slot[4..].try_into().unwrap()) as isize,
            0x15 | 0x16 if !flag => near,
            0x55 | 0x56 if flag => near,
            _ => 0,
        };
        stores += usize::from(matches!(slot[0], 0x62 | 0x63));
    }
}

/// llc 22 cuts the offset to 16 bits.
/// Compiles a sparse switch for `v3`, and compares the finished code with the selected code.
fn compile_switch(count: u32, ending: fn(u32) -> String) -> Result<egraph_isel::Output, egraph_isel::Error> {
    let each = |line: &dyn Fn(u32) -> String| String::from_iter((0..count).map(line));
    let cases = each(&|n| format!("i32 {}, label %t{n}\n", n * n));
    let blocks = each(&|n| format!("t{n}:\nstore volatile i32 {n}, ptr %p\n{}\n", ending(n)));
    let end = "end:\nstore volatile i32 %k, ptr %p\nret i32 0";
    let source = format!("define i32 @f(i32 %k, ptr %p) {{\nswitch i32 %k, label %t0 [{cases}]\n{blocks}{end}\n}}");
    let mut options = egraph_isel::Options::default();
    (options.triple, options.verify) = (Some("bpfel".into()), true);
    egraph_isel::compile("in.ll", source.as_bytes(), &options)
}

#[test]
fn thousands_of_far_branches_keep_their_targets() {
    let text = String::from_utf8(compile_switch(10_000, |n| format!("ret i32 {}", 3 * n)).unwrap().bytes).unwrap();
    assert!(text.matches("\tgoto").count() > 1000);
}

#[test]
fn too_many_far_branches_are_refused() {
    let error = compile_switch(20_000, |_| "br label %end".into()).err().unwrap();
    assert_holds(&error.to_string(), &["in.ll:1:", "too many branches", "-mcpu=v4"]);
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_relocated_field_lies_beyond_an_offsets_reach() {
    let source = "struct __attribute__((preserve_access_index)) s { char head[70000]; int end; };\n\
                  int end(struct s *s) { return s->end; }";
    assert_eq!(Unit::new(source, "bpfel", "v3").code(), ["r1 += 70000", "r0 = *(u32 *)(r1 + 0)", "exit"]);
}

/// llc 22 tests `index - 3`, which tells the verifier nothing about the index.
#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_range_is_tested_on_the_index_itself() {
    let source = "void mark(char *bytes, unsigned *p) { unsigned i = *p; if (i >= 3 && i <= 20) bytes[i] = 1; }";
    let code = Unit::new(source, "bpfel", "v3").code();
    let index = &code[0][1..2];
    assert_holds(
        &code.join("\n").replace('w', "r"),
        &[&format!("if r{index} < 3 "), &format!("if r{index} > 20 "), &format!("r1 += r{index}")],
    );
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn errors_name_the_c_line_and_a_way_out() {
    let cases = [
        (
            "int f(int, int, int, int, int, int);\nint g(void) { return f(1, 2, 3, 4, 5, 6); }",
            "at most 5 arguments",
            "pass a pointer",
        ),
        ("void f(char *);\nvoid g(void) { char b[513]; f(b); }", "allows 512", "per-CPU array"),
        ("void f(char *);\nvoid g(int n) { f(__builtin_alloca(n)); }", "at run time", "constant upper bound"),
        ("\nvoid g(char *a, char *b, long n) { __builtin_memcpy(a, b, n); }", "no library", "constant length"),
    ];
    for (source, cause, help) in cases {
        let unit = Unit::new(source, "bpfel", "v3");
        let failure = Command::new(BINARY).arg(unit.path("in.ll")).output().unwrap();
        assert_eq!((failure.status.code(), unit.path("in.s").exists()), (Some(1), false));
        assert_holds(&String::from_utf8(failure.stderr).unwrap(), &[cause, help, "in.ll:", "in.c:2"]);
    }
}

/// Runs the commands of the manual's example.
#[test]
#[ignore = "needs clang, bpftool and libbpf; `tests/run` runs it"]
fn the_libbpf_example_works_as_written() {
    let manual = std::fs::read_to_string("docs/bpf.md").unwrap();
    let script = manual.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = tempfile::tempdir().unwrap();
    for name in ["count.bpf.c", "count.c"] {
        std::fs::copy(Path::new("examples/bpf").join(name), folder.path().join(name)).unwrap();
    }
    let path =
        format!("{}:/usr/sbin:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    run(Command::new("sh").args(["-ec", script]).env("PATH", path).current_dir(&folder));
    let ran = Command::new(folder.path().join("count")).output().unwrap();
    if ran.status.code() == Some(77) {
        writeln!(std::io::stderr(), "libbpf example: built but not run, since loading is not permitted").unwrap();
    } else {
        let printed = String::from_utf8(ran.stdout).unwrap();
        assert!(!printed.is_empty() && manual.contains(&printed), "{printed}{}", String::from_utf8_lossy(&ran.stderr));
    }
}
