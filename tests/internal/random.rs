//! Random programs give the interpreter's result however they are compiled.

use quickcheck::{Gen, QuickCheck, TestResult};

use super::execute::{interpreted, simulated, variants};
use super::generate::program;
use crate::ir::interpret::Stop;

/// `quickcheck` shrinks `size`, which gives a shorter program with the same beginning.
fn agrees_with_the_interpreter(seed: u64, size: u8) -> TestResult {
    let source = program("loongarch64", seed, size.into());
    let expected = match interpreted(&source) {
        Ok(bytes) => bytes,
        Err(Stop::Undefined(_)) => return TestResult::discard(),
        Err(Stop::Unsupported(what)) => return TestResult::error(format!("the interpreter lacks {what}")),
    };
    for options in variants(seed) {
        if let Some(byte) = simulated(&source, &options).iter().zip(&expected).position(|(got, wanted)| got != wanted) {
            return TestResult::error(format!("byte {byte} of `@out` differs with {options:?}:\n{source}"));
        }
    }
    TestResult::passed()
}

/// `RANDOM_PROGRAMS` and `RANDOM_SEED` make a longer or a different run.
#[test]
fn random_programs() {
    let setting = |name, default| std::env::var(name).map_or(default, |value: String| value.parse().unwrap());
    let count = setting("RANDOM_PROGRAMS", 200);
    let mut check = QuickCheck::new()
        .rng(Gen::from_size_and_seed(256, setting("RANDOM_SEED", 0)))
        .tests(count)
        .min_tests_passed(count)
        .max_tests(4 * count);
    check.quickcheck(agrees_with_the_interpreter as fn(u64, u8) -> TestResult);
}
