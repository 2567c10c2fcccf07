//! Random programs give the interpreter's result however they are compiled.

use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult};

use super::execute::{emulated, executed, interpreted, variants};
use super::generate::program;
use super::setting;
use crate::driver::Options;
use crate::ir::interpret::Stop;

/// It does not shrink, since a smaller one gives another program.
#[derive(Clone, Copy, Debug)]
struct Seed(u64);

impl Arbitrary for Seed {
    fn arbitrary(source: &mut Gen) -> Self {
        Self(u64::arbitrary(source))
    }
}

/// `quickcheck` shrinks `size`, which gives a shorter program with the same beginning.
fn agrees_with_the_interpreter(triple: &str, seed: Seed, size: u8) -> TestResult {
    agrees_when_run(triple, seed, size, |source, options| executed(triple, source, options))
}

fn agrees_when_run(triple: &str, Seed(seed): Seed, size: u8, run: impl Fn(&str, &Options) -> Vec<u8>) -> TestResult {
    let source = program(triple, seed, size.into());
    let expected = match interpreted(&source) {
        Ok(bytes) => bytes,
        Err(Stop::Undefined(_)) => return TestResult::discard(),
        Err(Stop::Unsupported(what)) => return TestResult::error(format!("the interpreter lacks {what}")),
    };
    for options in variants(triple, seed) {
        if let Some(byte) = run(&source, &options).iter().zip(&expected).position(|(got, wanted)| got != wanted) {
            return TestResult::error(format!("byte {byte} of `@out` differs with {options:?}:\n{source}"));
        }
    }
    TestResult::passed()
}

/// `RANDOM_PROGRAMS` and `RANDOM_SEED` make a longer or a different run.
fn check(count: u64, property: fn(Seed, u8) -> TestResult) {
    let count = setting("RANDOM_PROGRAMS", count);
    let mut check = QuickCheck::new()
        .rng(Gen::from_size_and_seed(256, setting("RANDOM_SEED", 0)))
        .tests(count)
        .min_tests_passed(count)
        .max_tests(4 * count);
    check.quickcheck(property);
}

#[test]
fn loongarch64() {
    check(200, |seed, size| agrees_with_the_interpreter("loongarch64", seed, size));
}

#[test]
fn bpfel() {
    check(100, |seed, size| agrees_with_the_interpreter("bpfel", seed, size / 3));
}

#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn hexagon() {
    check(60, |seed, size| agrees_with_the_interpreter("hexagon", seed, size));
}

#[test]
fn nvptx64() {
    check(100, |seed, size| agrees_with_the_interpreter("nvptx64", seed, size));
}

/// Each ABI, on a processor with just what it needs and on one with more.
#[test]
#[ignore = "needs lld and QEMU; `tests/run` runs it"]
fn soft_floats_and_la32() {
    const PROFILES: [(&str, &str); 10] = [
        ("ilp32s", "+32s"),
        ("ilp32s", "-32s"),
        ("lp64s", "-f"),
        ("ilp32d", "+32s,+d"),
        ("lp64f", "+f,-d"),
        ("ilp32f", "+f"),
        ("lp64s", "+d"),
        ("ilp32s", "+32s,+d"),
        ("ilp32f", "+32s,+d"),
        ("lp64f", "+d"),
    ];
    check(50, |seed, size| {
        let (abi, features) = PROFILES[(seed.0 % PROFILES.len() as u64) as usize];
        agrees_when_run(
            if abi.starts_with("ilp32") { "loongarch32" } else { "loongarch64" },
            seed,
            size,
            |source, options| {
                let features = format!("{},{features}", options.features);
                emulated(abi, source, &Options { abi: Some(abi.into()), features, ..options.clone() })
            },
        )
    });
}
