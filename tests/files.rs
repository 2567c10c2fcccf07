//! The commands lose and leak nothing: files, links, modes, signals and names.

mod support;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output, Stdio};

use support::{BINARY, run};

const MODULE: &str =
    "source_filename = \"/home/private/one.c\"\ntarget triple = \"loongarch64\"\ndefine i32 @one() {\n  ret i32 1\n}\n";
const CC: &str = "cc --target=loongarch64-linux-musl";

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in [
            ("one.ll", MODULE),
            ("one.c", "int one(void) { return 1; }\n"),
            ("bad.c", "int bad(\n"),
            ("own.rules", "(version 1)\n"),
        ] {
            folder.write(name, text);
        }
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// Runs a line of the shell, in which `$0` is the command.
    fn shell(&self, line: &str) -> Output {
        Command::new("sh").args(["-c", line, BINARY]).current_dir(&self.0).output().unwrap()
    }

    /// Returns what it says, after checking its exit status.
    fn run(&self, words: &str, status: i32) -> String {
        let output = self.shell(&format!("exec \"$0\" {words}"));
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(status), "{words}: {text}");
        text
    }
}

#[test]
fn output_names_the_source_without_its_folders() {
    let folder = Folder::new();
    for kind in ["asm", "obj"] {
        let output = folder.run(&format!("one.ll -filetype={kind} -o -"), 0);
        assert!(output.contains("one.c") && !output.contains("private"), "{kind}");
    }
}

#[test]
fn no_output_overwrites_an_input() {
    let folder = Folder::new();
    symlink("one.ll", folder.path("link.s")).unwrap();
    std::fs::hard_link(folder.path("one.ll"), folder.path("one.s")).unwrap();
    let commands = [
        "one.ll -o ./one.ll",
        "one.ll -o link.s",
        "one.ll",
        "one.ll --out-dir .",
        "- -o one.ll < one.ll",
        "one.ll --rules own.rules -o own.rules",
        "compare one.ll -o one.ll",
        "explain one.ll --function one -o one.ll",
    ];
    for words in commands {
        assert!(folder.run(words, 1).contains("would overwrite the input"), "{words}");
    }
    assert_eq!(folder.read("one.ll"), MODULE);
}

#[test]
fn a_link_and_a_mode_survive_a_write_and_the_old_file_a_failed_one() {
    let folder = Folder::new();
    folder.write("real.s", "old");
    std::fs::set_permissions(folder.path("real.s"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("real.s", folder.path("link.s")).unwrap();
    assert!(!folder.shell("ulimit -f 0; exec \"$0\" one.ll -o link.s").status.success());
    assert_eq!(folder.read("real.s"), "old");
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 6, "a temporary file is left");
    folder.run("one.ll -o link.s", 0);
    assert!(folder.path("link.s").is_symlink() && folder.read("real.s").contains("one:"));
    assert_eq!(folder.path("real.s").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_batch_follows_links_to_folders() {
    let folder = Folder::new();
    ["ir", "beside"].iter().for_each(|name| std::fs::create_dir(folder.path(name)).unwrap());
    folder.write("beside/one.ll", MODULE);
    symlink("../beside", folder.path("ir/linked")).unwrap();
    symlink(".", folder.path("ir/itself")).unwrap();
    assert!(folder.run("ir --out-dir out", 0).contains("1 compiled"));
    assert!(folder.read("out/linked/one.s").contains("one:"));
}

#[test]
fn an_unknown_flag_is_named_whole_and_null_writes_nothing() {
    let folder = Folder::new();
    assert!(folder.run("one.ll -bogus", 2).contains("'-bogus'"));
    assert!(folder.run("one.ll -optimize-regalloc", 2).contains("'-optimize-regalloc'"));
    assert!(folder.run("one.ll -frame-pointr=all", 2).contains("nearest known flag is '-frame-pointer'"));
    assert_eq!(folder.run("one.ll -filetype=null", 0), "");
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 4);
}

#[test]
fn the_library_returns_warnings() {
    let output =
        egraph_isel::compile("one.ll", MODULE.replace("() {", "() odd {").as_bytes(), &Default::default()).unwrap();
    let [warning] = &output.warnings[..] else { panic!("{:?}", output.warnings) };
    assert_eq!((warning.line(), warning.message()), (Some(3), "the attribute `odd` is unknown, and is ignored"));
}

#[test]
#[ignore = "needs llc; `tests/run` runs it"]
fn compare_finds_every_function_and_writes_no_formula() {
    let folder = Folder::new();
    let handler = "declare void @throws()\ndeclare i32 @__gxx_personality_v0(...)\n\
        define void @first() personality ptr @__gxx_personality_v0 {\n  invoke void @throws() to label %end unwind label %pad\n\
        pad:\n  %e = landingpad { ptr, i32 } cleanup\n  resume { ptr, i32 } %e\nend:\n  ret void\n}\n";
    let others = "define internal i32 @f.cold() {\n  ret i32 1\n}\ndefine private i32 @hidden() {\n  ret i32 2\n}\n@keep = global [2 x ptr] [ptr @f.cold, ptr @hidden]\n";
    folder.write(
        "cpu.ll",
        &format!("target triple = \"loongarch64\"\n{handler}{others}define i32 @\"=1+1\"() {{\n  ret i32 3\n}}\n"),
    );
    folder.write("gpu.ll", &format!("target triple = \"nvptx64\"\n{others}"));
    let table = folder.run("compare cpu.ll gpu.ll --llc llc-22 --format csv", 0);
    let rows = Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    assert_eq!(rows.len(), 4 * 7, "{table}");
    assert!(rows.iter().all(|row| row[4] != "0") && rows.iter().any(|row| row[1] == "'=1+1"), "{table}");
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn the_driver_keeps_what_clang_writes_and_says() {
    let folder = Folder::new();
    folder.write("flags.rsp", "-c one.c\r\n'-fisel=--rules=own.rules'\r\n");
    let said = folder.run(&format!("{CC} @flags.rsp -MD -MJ one.json -lm -fcolor-diagnostics"), 0);
    assert!(said.contains("\u{1b}[") && said.contains("'linker' input unused"), "{said}");
    assert!(folder.read("one.d").contains("own.rules"));
    let entry = folder.read("one.json");
    assert!(entry.contains("\"file\": \"one.c\"") && !entry.contains("driver-only"), "{entry}");
    let plan = folder.run(&format!("{CC} -### -c one.c"), 0);
    assert!(
        plan.contains("\"-emit-llvm\"") && plan.contains("\"egraph-isel\" \"compile\"") && !plan.contains("-emit-obj"),
        "{plan}"
    );
    assert!(folder.run(&format!("{CC} -c one.c -mllvm -no-such-pass"), 1).contains("Unknown command line argument"));
    assert!(folder.run(&format!("{CC} -c one.c -o one.c"), 1).contains("would overwrite the input"));
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn the_driver_goes_on_after_a_bad_file_and_leaves_no_stale_object() {
    let folder = Folder::new();
    folder.write("bad.o", "stale");
    folder.run(&format!("{CC} -c bad.c one.c"), 1);
    assert!(folder.path("one.o").exists() && !folder.path("bad.o").exists());
    assert!(!folder.run(&format!("{CC} bad.c one.c -nostdlib -fuse-ld=lld"), 1).contains("lld"));
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn the_driver_takes_a_name_that_is_not_utf_8() {
    let (folder, name) = (Folder::new(), OsStr::from_bytes(b"caf\xe9.c"));
    std::fs::copy(folder.path("one.c"), folder.0.path().join(name)).unwrap();
    let object =
        run(Command::new(BINARY).args(CC.split(' ')).args(["-c", "-g", "-o", "-"]).arg(name).current_dir(&folder.0));
    assert!(
        object.windows(6).any(|bytes| bytes == name.as_bytes())
            && !object.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes())
    );
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_signal_ends_the_driver_and_its_folder_unless_it_is_ignored() {
    for (signal, ignored) in [(libc::SIGTERM, false), (libc::SIGHUP, false), (libc::SIGHUP, true)] {
        let temporary = tempfile::tempdir().unwrap();
        let mut command = Command::new(BINARY);
        // clang waits for its standard input, and `-v` says when it has come that far.
        command.args(format!("{CC} -v -xc - -S -o /dev/null").split(' '));
        // Set either way: under `nohup`, this test itself starts with SIGHUP ignored.
        let disposition = if ignored { libc::SIG_IGN } else { libc::SIG_DFL };
        let set_disposition = move || {
            unsafe { libc::signal(signal, disposition) };
            Ok(())
        };
        unsafe { command.pre_exec(set_disposition) };
        let mut child =
            command.env("TMPDIR", temporary.path()).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap()));
        assert!(said.any(|line| line.unwrap().contains("End of search list")));
        assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
        let _open_until_the_end = child.stdin.take().filter(|_| !ignored);
        let status = child.wait().unwrap();
        assert_eq!((status.signal(), status.success()), ((!ignored).then_some(signal), ignored));
        assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
    }
}
