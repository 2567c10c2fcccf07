//! Random programs give the interpreter's result however they are compiled.

use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult};

use super::execute::{executed, interpreted, variants};
use super::generate::program;
use super::setting;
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
fn agrees_with_the_interpreter(triple: &str, Seed(seed): Seed, size: u8) -> TestResult {
    let source = program(triple, seed, size.into());
    let expected = match interpreted(&source) {
        Ok(bytes) => bytes,
        Err(Stop::Undefined(_)) => return TestResult::discard(),
        Err(Stop::Unsupported(what)) => return TestResult::error(format!("the interpreter lacks {what}")),
    };
    for options in variants(triple, seed) {
        if let Some(byte) =
            executed(triple, &source, &options).iter().zip(&expected).position(|(got, wanted)| got != wanted)
        {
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
