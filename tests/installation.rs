//! Each way to install gives binaries that work from any folder.

mod support;

use std::path::Path;
use std::process::Command;

use support::run;

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // The three builds share their dependencies, and nothing else that this test's own build has set.
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("installation"));
    command
        .env("CARGO_PROFILE_DEV_OPT_LEVEL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    command
}

fn install_and_compile(source: &[&str]) {
    let (root, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    run(cargo().args(["install", "--debug", "--locked", "--root"]).arg(root.path()).args(source));
    std::fs::write(elsewhere.path().join("f.c"), "int f(int x) { return x + 41; }").unwrap();
    std::fs::copy("examples/collatz.ll", elsewhere.path().join("collatz.ll")).unwrap();
    let text = |name: &str, words: &[&str]| {
        String::from_utf8(run(Command::new(root.path().join("bin").join(name))
            .args(words)
            .args(["-o", "-"])
            .current_dir(&elsewhere)))
        .unwrap()
    };
    assert!(text("egraph-isel", &["collatz.ll"]).contains("\tret\n"));
    assert!(text("egraph-isel-cc", &["--target=bpfel", "-O2", "-S", "f.c"]).contains("+= 41"));
}

#[test]
#[ignore = "needs clang and git, and builds three times; `tests/run` runs it"]
fn from_a_folder_a_repository_and_a_package() {
    install_and_compile(&["--path", "."]);

    let folder = tempfile::tempdir().unwrap();
    run(cargo().args(["package", "--no-verify", "--allow-dirty", "--locked"]));
    let name = concat!("egraph-isel-", env!("CARGO_PKG_VERSION"));
    let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("installation/package/{name}.crate"));
    run(Command::new("tar").arg("-xmf").arg(archive).current_dir(&folder));
    install_and_compile(&["--path", folder.path().join(name).to_str().unwrap()]);

    // A repository of the files as they are now, whether or not they are committed.
    let repository = folder.path().join("repository");
    let git = |words: &[&str]| run(Command::new("git").arg("--git-dir").arg(&repository).args(words));
    git(&["init", "--bare"]);
    git(&["--work-tree=.", "add", "."]);
    git(&["--work-tree=.", "-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "Everything"]);
    install_and_compile(&["--git", &format!("file://{}", repository.display()), "egraph-isel"]);
}
