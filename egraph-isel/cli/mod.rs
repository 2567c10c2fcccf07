//! The command line, and the choice of a target.

mod compare;
mod compile;
mod explain;
mod files;
mod findings;
mod rules;
mod setup;
mod suggest;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[cfg(test)]
pub use setup::find_target;
pub use setup::with_compilation;

/// Compiles LLVM IR by equality saturation, in place of llc.
///
/// `compile` is the default command, so `egraph-isel in.ll -o out.s` works as llc does.
#[derive(Parser)]
#[command(name = "egraph-isel", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile a module of LLVM IR to assembly or to an object file
    Compile(compile::Arguments),
    /// Compare the size and compile time of functions under each selector, and under llc
    Compare(compare::Arguments),
    /// Check, test, prove and measure rewrite rules
    #[command(subcommand)]
    Rules(rules::Command),
    /// Show why each instruction of a function was chosen, and what lost
    Explain(explain::Arguments),
}

/// Runs the command, and returns its exit status: 1 for an error in the input, and 2 for one in the arguments.
pub fn main() -> ExitCode {
    let result = match Arguments::parse_from(normalise(std::env::args_os().collect())).command {
        Command::Compile(arguments) => compile::run(arguments),
        Command::Compare(arguments) => compare::run(arguments),
        Command::Rules(command) => rules::run(command),
        Command::Explain(arguments) => explain::run(arguments),
    };
    result.unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

/// Supplies the default command, and a second dash for the long flags that llc takes with one.
fn normalise(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = Arguments::command();
    let compile = command.find_subcommand("compile").into_iter().flat_map(clap::Command::get_arguments);
    let long_names: Vec<&str> = compile.filter_map(clap::Arg::get_long).chain(["help", "version"]).collect();
    for word in words.iter_mut().skip(1).take_while(|word| *word != "--") {
        let Some(text) = word.to_str() else { continue };
        let name = text.split('=').next().and_then(|flag| flag.strip_prefix('-')).unwrap_or_default();
        if long_names.contains(&name) {
            *word = format!("-{text}").into();
        } else if name == "-o" || name.starts_with("-O") {
            *word = text[1..].into();
        }
    }
    let names_command = |word: &OsString| {
        command.find_subcommand(word).is_some()
            || ["help", "--help", "-h", "--version", "-V"].iter().any(|name| word == name)
    };
    if words.get(1).is_some_and(|first| !names_command(first)) {
        words.insert(1, "compile".into());
    }
    words
}
