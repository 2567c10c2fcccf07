//! `egraph-isel cc` as the compiler of real builds.

mod support;

use std::path::Path;
use std::process::{Child, Command, Stdio};

use support::{BINARY, crate_sources, emulator, run, unpacked};

const DRIVER: &str = env!("CARGO_BIN_EXE_egraph-isel-cc");
const SOURCE: &str = "#include \"own.h\"\nint scale(int x) { return x * FACTOR / 7; }\n";

/// What compiles for a target against musl, and what then links.
fn flags(architecture: &str) -> (String, String) {
    let headers = unpacked("ziglang/lib/libc/include").display().to_string();
    let runtime = std::fs::read_dir(unpacked(&format!("{architecture}-runtime"))).unwrap();
    let runtime = Vec::from_iter(runtime.map(|entry| entry.unwrap().path().display().to_string())).join(" ");
    (
        format!(
            "--target={architecture}-unknown-linux-musl -nostdlibinc -idirafter{headers}/{architecture}-linux-musl -idirafter{headers}/generic-musl"
        ),
        format!("-static -nostdlib -fuse-ld=lld {runtime}"),
    )
}

/// clang signs its objects, and this compiler does not.
fn assert_ours(object: &Path) {
    let bytes = std::fs::read(object).unwrap();
    assert!(bytes.starts_with(b"\x7fELF") && !bytes.windows(8).any(|name| name == b".comment"), "{}", object.display());
}

fn small_project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a b$.c"), SOURCE).unwrap();
    std::fs::write(folder.path().join("scale.c"), SOURCE).unwrap();
    std::fs::write(folder.path().join("own.h"), "#define FACTOR 12\n").unwrap();
    folder
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn takes_clangs_arguments() {
    let folder = small_project();
    let cc = |words: &[&str]| {
        Command::new(BINARY).args(["cc", "--target=loongarch64"]).args(words).current_dir(&folder).output().unwrap()
    };
    let text = |words: &[&str]| String::from_utf8(cc(words).stdout).unwrap();
    assert!(cc(&["-c", "-MD", "-Os", "a b$.c", "scale.c"]).status.success());
    assert_ours(&folder.path().join("a b$.o"));
    assert_eq!(std::fs::read_to_string(folder.path().join("scale.d")).unwrap(), "scale.o: scale.c own.h\n");
    assert!(text(&["-E", "scale.c"]).contains("x * 12 / 7"));
    assert!(text(&["-S", "-emit-llvm", "scale.c", "-o", "-"]).contains("define "));
    assert!(text(&["-S", "-ffunction-sections", "scale.c", "-o", "-"]).contains(".text.scale"));
    assert!(text(&["--version"]).contains("clang version"));
    let failures: [(&[&str], &str); 5] = [
        (&["-c", "-flto", "-ffat-lto-objects", "scale.c"], "needs clang's own code generator"),
        (&["-c", "absent.c"], "no such file"),
        (&["-c", "-Dx=3", "scale.c"], "scale.c:2:"),
        (&["-c", "--target=x86_64", "scale.c"], "is not supported"),
        (&["-c", "-fisel=--selector=none", "scale.c"], "invalid value 'none'"),
    ];
    for (words, message) in failures {
        let output = cc(&[words, &["-o", "failed.o"]].concat());
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && errors.contains(message), "{words:?}: {errors}");
        assert!(!folder.path().join("failed.o").exists());
    }
}

#[test]
#[ignore = "needs clang, lld, make and QEMU; `tests/run` runs it"]
fn bzip2_builds_with_its_own_makefile() {
    let (folder, (compiling, linking)) = (tempfile::tempdir().unwrap(), flags("loongarch64"));
    run(Command::new("cp").arg("-rT").arg(crate_sources("bzip2-sys", "0.1.13").join("bzip2-1.0.8")).arg(folder.path()));
    let settings = [
        format!("CC={DRIVER} {compiling}"),
        format!("LDFLAGS={linking}"),
        "AR=llvm-ar-22".into(),
        "RANLIB=true".into(),
    ];
    run(Command::new("make").args(settings).args(["-j2", "bzip2"]).current_dir(&folder));
    assert_ours(&folder.path().join("compress.o"));
    let bzip2 = |words: &[&str]| run(emulator("loongarch64").arg("./bzip2").args(words).current_dir(&folder));
    let original = std::fs::read(folder.path().join("bzlib.c")).unwrap();
    bzip2(&["bzlib.c"]);
    assert!(std::fs::metadata(folder.path().join("bzlib.c.bz2")).unwrap().len() < original.len() as u64 / 4);
    assert_eq!(bzip2(&["-dc", "bzlib.c.bz2"]), original);
}

#[test]
#[ignore = "needs clang, lld, CMake, Ninja and QEMU; `tests/run` runs it"]
fn cmake_and_ninja_build_and_follow_headers() {
    let (folder, (compiling, linking)) = (small_project(), flags("hexagon"));
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("main.c", "#include <stdio.h>\nint scale(int);\nint main(void) { printf(\"%d\", scale(70)); }\n");
    write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(scale scale.c)\nadd_executable(p main.c)\n\
         target_link_libraries(p scale)\n",
    );
    let settings =
        [format!("C_COMPILER={DRIVER}"), format!("C_FLAGS={compiling}"), format!("EXE_LINKER_FLAGS={linking}")];
    let others = ["SYSTEM_NAME=Linux", "BUILD_TYPE=MinSizeRel"].map(String::from);
    let settings = settings.into_iter().chain(others).map(|setting| format!("-DCMAKE_{setting}"));
    run(Command::new("cmake").args(["-GNinja", "-Bbuild"]).args(settings).current_dir(&folder));
    for (factor, expected) in [(12, b"120"), (13, b"130")] {
        write("own.h", &format!("#define FACTOR {factor}\n"));
        run(Command::new("ninja").args(["-C", "build"]).current_dir(&folder));
        assert_eq!(run(emulator("hexagon").arg(folder.path().join("build/p"))), expected);
    }
    assert_ours(&folder.path().join("build/CMakeFiles/scale.dir/scale.c.o"));
}

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        // SAFETY: it only sends a signal, on which the worker stops its own children.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs clang, ccache and distcc; `tests/run` runs it"]
fn ccache_and_distcc_give_the_same_objects() {
    let (folder, shared) = (small_project(), tempfile::tempdir().unwrap());
    // The workers drop their rights, and must still reach the driver.
    let driver = shared.path().join("egraph-isel-cc");
    std::fs::copy(DRIVER, &driver).unwrap();
    run(Command::new("chmod").arg("755").arg(shared.path()));
    let ports = [(); 2]
        .map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|own| own.local_addr().unwrap().port());
    let start = |port: u16| {
        let flags = [
            "--daemon",
            "--no-detach",
            "--enable-tcp-insecure",
            "--listen=127.0.0.1",
            "--allow=127.0.0.1",
            "--jobs=1",
            "--log-stderr",
        ];
        let mut worker = Worker(
            Command::new("distccd").args(flags).arg(format!("--port={port}")).stderr(Stdio::null()).spawn().unwrap(),
        );
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(worker.0.try_wait().unwrap().is_none(), "distccd has stopped");
            std::thread::yield_now();
        }
        worker
    };
    let _workers = ports.map(start);
    let object = |launcher: &str, port: u16| {
        let mut command = Command::new(launcher);
        command.env("CCACHE_DIR", folder.path().join("cache")).env("DISTCC_DIR", folder.path());
        command.env("DISTCC_HOSTS", format!("127.0.0.1:{port}")).env("DISTCC_FALLBACK", "0");
        run(command
            .arg(&driver)
            .args(["--target=hexagon-linux-musl", "-O2", "-c", "scale.c", "-o", "scale.o"])
            .current_dir(&folder));
        assert_ours(&folder.path().join("scale.o"));
        let bytes = std::fs::read(folder.path().join("scale.o")).unwrap();
        std::fs::remove_file(folder.path().join("scale.o")).unwrap();
        bytes
    };
    let direct = object("env", 0);
    for (launcher, port) in [("ccache", 0), ("ccache", 0), ("distcc", ports[0]), ("distcc", ports[1])] {
        assert!(object(launcher, port) == direct, "{launcher}");
    }
    let statistics = run(Command::new("ccache").arg("--print-stats").env("CCACHE_DIR", folder.path().join("cache")));
    let hits = String::from_utf8(statistics).unwrap();
    assert!(hits.lines().any(|line| line.ends_with("_cache_hit\t1")), "{hits}");
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn a_probe_for_another_target_is_answered_where_it_needs_no_code() {
    let folder = tempfile::tempdir().unwrap();
    let succeeds = |source: &str, output: &str| {
        std::fs::write(folder.path().join("probe.c"), source).unwrap();
        let words = ["cc", "--target=x86_64-linux", "-c", "probe.c", "-o", output];
        Command::new(support::BINARY).args(words).current_dir(&folder).output().unwrap().status.success()
    };
    let object = folder.path().join("probe.o");
    assert!(succeeds("void f(void) {}", "/dev/null") && !succeeds("void f(void) { wrong }", "/dev/null"));
    assert!(!succeeds("void f(void) {}", "probe.o") && !object.exists());
    assert!(succeeds("void *p = &p;", "probe.o") && object.exists());
}

/// Bitcode in a file and in an archive that also has an object, a linker script, and something unused.
fn link_bitcode(architecture: &str, kind: &str, archive_flags: &str) {
    let (folder, (compiling, linking)) = (tempfile::tempdir().unwrap(), flags(architecture));
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "main=.c",
        "#include <stdio.h>\nint scale(int), native(void);\nextern char placed[];\n\
        int main(int n, char **v) { printf(\"%d %d %d\", scale(70 * n), native(), (int)(long)placed); }\n",
    );
    write("scale.c", "int scale(int x) { return x * 12 / 7; }\nint unused_function(void) { return 1; }\n");
    write(
        "called.c",
        "static int count;\n__attribute__((constructor)) static void start(void) { count = 5; }\nint called_back(void) { return count; }\n",
    );
    write("native.c", "int called_back(void);\nint native(void) { return called_back() + 1; }\n");
    write("script.lds", "placed = 4660;\nINPUT(-lown)\n");
    let cc = |words: String| {
        Command::new(DRIVER)
            .args(compiling.split(' '))
            .args(["-Oz", "-fno-pic", "-fisel=--verify"])
            .args(words.split(' '))
            .current_dir(&folder)
            .output()
            .unwrap()
    };
    for words in [format!("{kind} -c main=.c scale.c called.c"), "-c native.c".into()] {
        assert!(cc(words).status.success());
    }
    assert!(std::fs::read(folder.path().join("scale.o")).unwrap().starts_with(b"BC"));
    run(Command::new("llvm-ar-22")
        .args([archive_flags, "libown.a", "scale.o", "native.o", "called.o"])
        .current_dir(&folder));
    // Without `-flto` too, the linker must not generate the code.
    for (inputs, flag) in [("main=.o", kind), ("main=.o", "-O2"), ("main=.c", "-O2")] {
        let linked = cc(format!("{flag} {inputs} -L. script.lds {linking} -Wl,--gc-sections,-Map=map -o program"));
        assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));
        assert_eq!(run(emulator(architecture).arg(folder.path().join("program"))), b"120 6 4660");
        let map = std::fs::read_to_string(folder.path().join("map")).unwrap();
        assert!(map.contains("/lto.o:(.text.called_back)") && map.contains("libown.a(native.o):(.text)"), "{map}");
        assert!(!map.contains("unused_function") && !map.contains("lto.o:(.comment)"), "{map}");
    }
    let refused = cc(format!("{kind} main=.o -fuse-ld=bfd --ld-path=/usr/bin/ld -o refused"));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("link with `-fuse-ld=lld`") && !refused.status.success());
    let undefined = cc(format!("{kind} main=.o {linking} -o refused"));
    assert!(
        String::from_utf8_lossy(&undefined.stderr).contains("undefined symbol: scale") && !undefined.status.success()
    );
    assert!(!folder.path().join("refused").exists());
}

#[test]
#[ignore = "needs clang, lld and QEMU; `tests/run` runs it"]
fn links_bitcode_with_objects_and_archives() {
    link_bitcode("loongarch64", "-flto", "rc");
    link_bitcode("loongarch64", "-flto=thin", "rcT");
    link_bitcode("hexagon", "-flto=thin", "rc");
}
