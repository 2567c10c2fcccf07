//! Holds the tables of requests against the lists of LLVM itself, so that nothing that it knows is missing.

use std::process::Command;

use super::support::run;
use crate::driver::{CC1, IR, Tables};
use crate::ir::RequestKind;
use crate::support::Set;
use crate::targets::ALL;

fn assert_listed<'n>(tables: &Tables, kind: RequestKind, names: impl IntoIterator<Item = &'n str>, least: usize) {
    let names = Vec::from_iter(names);
    assert!(names.len() >= least, "LLVM lists only {names:?}");
    let missing = Vec::from_iter(names.into_iter().filter(|name| tables.find(kind, name, "").is_none()));
    assert!(missing.is_empty(), "{kind:?}: {missing:?}");
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

/// What a tool prints of the bitcode of a module.
fn through_bitcode(module: &str, tool: &str, flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("module.ll"), module).unwrap();
    run(Command::new("llvm-as-22").args(["-disable-verify", "module.ll"]).current_dir(&folder));
    text(run(Command::new(tool).arg("module.bc").args(flags).current_dir(&folder)))
}

#[test]
#[ignore = "needs LLVM; `tests/run` runs it"]
fn every_attribute() {
    // No tool prints them, but the library numbers them from 1, and knows the last.
    let library = unsafe { libloading::Library::new("libLLVM-22.so") }.unwrap();
    let last = unsafe { library.get::<extern "C" fn() -> u32>(b"LLVMGetLastEnumAttributeKind") }.unwrap();
    let number =
        unsafe { library.get::<extern "C" fn(*const u8, usize) -> u32>(b"LLVMGetEnumAttributeKindForName") }.unwrap();
    let listed: Set<u32> = IR.names(RequestKind::Attribute).map(|name| number(name.as_ptr(), name.len())).collect();
    // The last is a mark of the end.
    let missing = Vec::from_iter((1..last()).filter(|kind| !listed.contains(kind)));
    assert!(last() > 90 && missing.is_empty(), "{missing:?} of {}", last());
}

#[test]
#[ignore = "needs LLVM; `tests/run` runs it"]
fn every_calling_convention() {
    let module: String = (1..1024).map(|number| format!("declare cc {number} void @f{number}()\n")).collect();
    let printed = through_bitcode(&module, "llvm-dis-22", &["-o", "-"]);
    let names = printed.lines().filter_map(|line| line.strip_prefix("declare ")?.split([' ', '(']).next());
    assert_listed(
        &IR,
        RequestKind::Convention,
        names.map(|name| if name.starts_with("cc") { "cc" } else { name }),
        1000,
    );
}

#[test]
#[ignore = "needs LLVM; `tests/run` runs it"]
fn every_kind_of_metadata() {
    // Each record has the kind's number, and then the characters of its name.
    let dump = through_bitcode("", "llvm-bcanalyzer-22", &["-dump"]);
    let name = |record: &str| {
        record
            .split("op")
            .skip(2)
            .map(|field| char::from(field.split(['=', ' ', '/']).nth(1).unwrap().parse::<u8>().unwrap()))
            .collect()
    };
    let names: Vec<String> = dump.lines().filter(|line| line.contains("<KIND ")).map(name).collect();
    assert_listed(&IR, RequestKind::Attachment, names.iter().map(String::as_str), 40);
}

#[test]
#[ignore = "needs LLVM; `tests/run` runs it"]
fn every_target_feature() {
    for target in ALL {
        let help = Command::new("llc-22").args(["-mattr=help", "-march", target.names[0]]).output().unwrap();
        let help = text(help.stderr);
        let lines = help.split("Available features").nth(1).unwrap().lines().filter(|line| line.starts_with("  "));
        let names = lines.filter_map(|line| line.split_whitespace().next());
        let switches = Vec::from_iter(names.flat_map(|name| [format!("+{name}"), format!("-{name}")]));
        assert_listed(&Tables::parse(target.requests), RequestKind::Feature, switches.iter().map(String::as_str), 6);
    }
}

#[test]
#[ignore = "needs clang; `tests/run` runs it"]
fn every_flag_of_the_front_end() {
    for clang in ["clang-16", "clang-19", "clang-22"] {
        let help = text(run(Command::new(clang).args(["-cc1", "--help"])));
        let flags = help
            .lines()
            .filter(|line| line.starts_with("  -"))
            .filter_map(|line| line[2..].split([' ', '=', '<', ',']).next());
        assert_listed(&CC1, RequestKind::FrontEndFlag, flags, 700);
    }
}
