//! Random C programs print under random extraction what they print when llc compiles them.

use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use super::setting;
use super::support::{link, run, unpacked};
use crate::driver::{FileType, Options};

const TARGETS: [&str; 2] = ["loongarch64", "hexagon"];
const LEVELS: [&str; 4] = ["-O1", "-O2", "-Oz", "-O1"];

/// `None` if it runs for too long, as about one in eight does.
fn printed(target: &str, object: &Path, seconds: &str) -> Option<Vec<u8>> {
    let emulator = unpacked(&format!("emulators/qemu-{target}"));
    let output = Command::new("timeout").arg(seconds).arg(emulator).arg(link(target, object)).output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// Returns whether the program ends.
fn check(seed: u64) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let [source, ir, object] = ["p.c", "p.ll", "p.o"].map(|name| folder.path().join(name));
    let shape = ["--no-argc", "--max-funcs", "4", "--seed", &seed.to_string(), "-o", "p.c"];
    run(Command::new("csmith").args(shape).current_dir(&folder));
    for target in TARGETS {
        let mut clang = Command::new("clang-22");
        for headers in [&format!("{target}-linux-musl"), "generic-musl"] {
            clang.arg("-idirafter").arg(unpacked("ziglang/lib/libc/include").join(headers));
        }
        clang.args([&format!("--target={target}-unknown-linux-musl"), LEVELS[seed as usize % LEVELS.len()]]);
        run(clang.args(["-w", "-nostdlibinc", "-I/usr/include/csmith", "-S", "-emit-llvm", "-o"]).args([&ir, &source]));
        let reference = ["-O0", "-filetype=obj", "-hexagon-small-data-threshold=0", "-o"];
        run(Command::new("llc-22").args(reference).args([&object, &ir]));
        let Some(expected) = printed(target, &object, "0.5") else { return false };
        let (file_type, threads) = (FileType::Object, std::num::NonZeroUsize::new(1));
        let options = Options { file_type, threads, verify: true, random_extraction: Some(seed), ..Options::default() };
        let compiled = crate::compile("p.ll", &std::fs::read(&ir).unwrap(), &options);
        std::fs::write(&object, compiled.unwrap_or_else(|error| panic!("seed {seed}, {target}: {error}")).bytes)
            .unwrap();
        assert!(printed(target, &object, "60") == Some(expected), "seed {seed} goes wrong on {target}");
    }
    true
}

/// `RANDOM_PROGRAMS` and `RANDOM_SEED` make a longer or a different run.
#[test]
#[ignore = "needs csmith, clang, llc, lld and QEMU; `tests/run` runs it"]
fn agrees_with_llc() {
    let (mut left, mut seed) = (setting("RANDOM_PROGRAMS", 12), setting("RANDOM_SEED", 0));
    for _ in 0..100 {
        let seeds = seed..seed + left;
        (seed, left) = (seeds.end, seeds.into_par_iter().filter(|&seed| !check(seed)).count() as u64);
    }
    assert_eq!(left, 0, "llc's programs do not end");
}
