//! The tests that look inside the compiler. They are built into the library's test binary, so that its public API
//! can stay small.

mod csmith;
mod decoding;
mod encodings;
mod execute;
mod facts;
mod generate;
mod golden;
mod meanings;
mod packets;
mod prover;
mod ptx;
mod random;
mod requests;
mod scalar;
mod simulate;
#[path = "../support/mod.rs"]
mod support;
mod terms;
mod tidy;
mod unallocated;
mod vectors;
mod verifier;

pub use verifier::Sabotage;

use crate::driver::{Description, Targets};
use crate::rules::RuleSet;
use crate::targets::ALL;

fn find_target(triple: &str) -> &'static Description {
    Targets::new(ALL).find(triple).unwrap()
}

fn built_in(target: &str) -> RuleSet {
    RuleSet::load(find_target(target).files(), false).unwrap()
}

/// With the records that only checks read.
fn decoding(target: &str) -> crate::rules::Isa {
    RuleSet::load_instructions([find_target(target).files(), find_target(target).decoding.into()].concat()).unwrap()
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn built_in_files_are_whole_and_judged() {
    for target in ALL {
        let set = built_in(target.names[0]);
        let faults = set.check_records().into_iter().chain(set.unjudged.clone());
        support::assert_all(faults.map(|fault| Err(set.locate(fault).to_string())));
        assert_eq!(set.unknown_names, []);
    }
}
