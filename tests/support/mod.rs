//! What all tests share: fixtures, blessing, and outside tools.

#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::Command;

/// The command. Only the tests outside the library have it.
pub const BINARY: &str = match option_env!("CARGO_BIN_EXE_egraph-isel") {
    Some(path) => path,
    None => "",
};

/// The files with one extension in a folder of the repository, in order.
pub fn fixtures(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect();
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no .{extension} files");
    paths
}

/// The part of a fixture before the line `; NAME:`, after which its expected output stands in comments.
pub fn input_part<'t>(text: &'t str, name: &str) -> &'t str {
    text.split(&format!("; {name}:\n")).next().unwrap()
}

/// Compares the comments after `; NAME:` with `actual`. With `BLESS=1` it rewrites them, and nothing else.
pub fn check_golden(path: &Path, name: &str, actual: &str) -> Result<(), String> {
    let text = std::fs::read_to_string(path).unwrap();
    let comments: String = actual.lines().map(|line| format!("; {line}").trim_end().to_owned() + "\n").collect();
    let wanted = format!("{}; {name}:\n{comments}", input_part(&text, name));
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, wanted).unwrap();
    } else if text != wanted {
        return Err(format!("{} now gives:\n{actual}\nIf that is right, run `BLESS=1 cargo test`.", path.display()));
    }
    Ok(())
}

pub fn assert_all(results: impl IntoIterator<Item = Result<(), String>>) {
    let failures: Vec<String> = results.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// Runs a tool that must succeed, and returns its output.
pub fn run(command: &mut Command) -> Vec<u8> {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; `tests/run` installs the tools"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Something that `tests/run` has unpacked.
pub fn unpacked(name: &str) -> PathBuf {
    let folder = std::env::var_os("EGRAPH_ISEL_TOOLS").expect("run this test through `tests/run`");
    Path::new(&folder).join(name)
}

/// The folder of a crate that holds C sources, which Cargo fetches.
pub fn crate_sources(name: &str, version: &str) -> PathBuf {
    let folder = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[package]\nname = 'fetch'\n[lib]\npath = 'lib.rs'\n[workspace]\n[dependencies]\n{name} = '={version}'\n"
    );
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let found = run(Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]).current_dir(&folder));
    let found: serde_json::Value = serde_json::from_slice(&found).unwrap();
    let package = found["packages"].as_array().unwrap().iter().find(|package| package["name"] == name).unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().into()
}

/// The flags with which clang finds the C library's headers.
pub fn musl_headers(architecture: &str) -> [String; 2] {
    [&format!("{architecture}-linux-musl"), "generic-musl"]
        .map(|folder| format!("-idirafter{}", unpacked("ziglang/lib/libc/include").join(folder).display()))
}

/// Links an object against musl, and returns the program.
pub fn link(architecture: &str, object: &Path) -> PathBuf {
    link_with(architecture, object, &[])
}

/// In place of the architecture, an ABI such as `ilp32s` names a runtime without a C library.
pub fn link_with(architecture: &str, object: &Path, flags: &[&str]) -> PathBuf {
    let (program, runtime) = (object.with_extension("elf"), unpacked(&format!("{architecture}-runtime")));
    let libraries = std::fs::read_dir(&runtime).unwrap().map(|entry| entry.unwrap().path());
    run(Command::new("ld.lld-22")
        .args(["-static", "--eh-frame-hdr", "-S"])
        .args(flags)
        .arg(object)
        .args(libraries)
        .arg("-o")
        .arg(&program));
    if architecture.starts_with("ilp32") {
        widen(&program);
    }
    program
}

/// QEMU loads no program for LA32. LA64 runs its instructions alike while addresses are below 2 GiB, so this gives the
/// same segments the headers of a 64-bit file.
fn widen(program: &Path) {
    let image = std::fs::read(program).unwrap();
    let field =
        |at: usize, size: usize| image[at..at + size].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let packed = |fields: &[(u64, usize)]| {
        Vec::from_iter(fields.iter().flat_map(|own| own.0.to_le_bytes().into_iter().take(own.1)))
    };
    let (entry, table, flags, count) = (field(24, 4), field(28, 4) as usize, field(36, 4), field(44, 2));
    let mut wide = [b"\x7fELF\x02", &image[5..24]].concat();
    wide.extend(packed(&[
        (entry, 8),
        (image.len() as u64, 8),
        (0, 8),
        (flags, 4),
        (64, 2),
        (56, 2),
        (count, 2),
        (0, 6),
    ]));
    wide.extend(&image[wide.len()..]);
    for segment in (table..).step_by(32).take(count as usize) {
        let order = [(0, 4), (6, 4), (1, 8), (2, 8), (3, 8), (4, 8), (5, 8), (7, 8)];
        wide.extend(packed(&order.map(|(word, size)| (field(segment + 4 * word, 4), size))));
    }
    std::fs::write(program, wide).unwrap();
}

pub fn emulator(architecture: &str) -> Command {
    let machine = if architecture.starts_with("hexagon") { "hexagon" } else { "loongarch64" };
    Command::new(unpacked(&format!("emulators/qemu-{machine}")))
}

/// Runs it under QEMU too. It must exit with 0; returns its output.
pub fn link_and_run(architecture: &str, object: &Path) -> Vec<u8> {
    run(emulator(architecture).arg(link(architecture, object)))
}

/// The exit status, and both output streams together.
pub fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn text(words: &[&str]) -> String {
    String::from_utf8(run(Command::new(BINARY).args(words))).unwrap()
}

pub fn json(words: &[&str]) -> serde_json::Value {
    serde_json::from_str(&text(&[words, &["--format", "json"]].concat())).unwrap()
}

/// A folder with one file in it, and that file's path.
pub fn saved(name: &str, contents: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, contents).unwrap();
    (folder, path.to_str().unwrap().into())
}

/// Opens a page in Chromium at 1,400 pixels, and returns the value of a script's last expression there.
pub fn in_browser(page: &str, script: &str) -> serde_json::Value {
    let probe = format!(
        "<script>const count = (query) => document.querySelectorAll(query).length, one = (query) => document.querySelector(query);
        const seen = eval({});
        document.body.textContent = '@@' + [...new TextEncoder().encode(JSON.stringify(seen))].join(' ') + '@@';</script>",
        serde_json::json!(script)
    );
    let (folder, path) = saved("page.html", &(page.to_owned() + &probe));
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // Chromium refuses to start its sandbox as root.
    chromium.args((run(Command::new("id").arg("-u")) == b"0\n").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let dom = String::from_utf8(run(chromium.args(["--window-size=1400,900", "--dump-dom", &path]))).unwrap();
    let bytes =
        dom.split("@@").nth(1).unwrap().split(' ').map(|byte| byte.parse().expect("the script runs to its end"));
    serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap()
}
