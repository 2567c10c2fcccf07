//! The command line.

mod batch;
mod cc;
mod compare;
mod compile;
mod explain;
mod files;
mod findings;
mod interrupts;
mod rules;
mod runs;
mod validate;
mod words;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::driver::Targets;
use crate::support::{Error, guarded};
use files::Status;

/// Compiles LLVM IR by equality saturation, in place of llc.
///
/// `compile` is the default command, so `egraph-isel in.ll -o out.s` works as llc does.
#[derive(Parser)]
#[command(name = "egraph-isel", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  egraph-isel -filetype=obj file.ll -o file.o
  egraph-isel cc --target=bpfel -O2 -g -c probe.c
  egraph-isel validate file.ll --object file.o
  egraph-isel compare file.ll --llc llc
  egraph-isel rules prove mine.rules";

#[derive(Subcommand)]
enum Command {
    /// Compile LLVM IR to assembly or to object files
    Compile(compile::Arguments),
    /// Work as clang does, with clang's arguments, but generate the code here
    Cc(cc::Arguments),
    /// Compare the size and compile time of functions under each selector, and under llc
    Compare(compare::Arguments),
    /// Decide for each function whether its machine code does what its IR says
    Validate(validate::Arguments),
    /// Check, test, prove and measure rewrite rules
    #[command(subcommand)]
    Rules(rules::Command),
    /// Show why each instruction of a function was chosen, and what lost
    Explain(explain::Arguments),
    /// Print the script that completes arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    Man { folder: PathBuf },
}

/// Runs the command, and returns its exit status: 1 for an error in the input, and 2 for one in the arguments.
pub fn main(targets: &Targets) -> ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    // Nothing of clang's may be taken for a flag of ours, not even `--`.
    if words.get(1).is_some_and(|first| first == "cc") {
        return report(|| cc::run(targets, words[2..].into()));
    }
    let command = Arguments::command();
    let words = words::respell(&command, with_command(&command, words)).unwrap_or_else(|error| error.exit());
    let arguments = Arguments::from_arg_matches(&command.get_matches_from(words)).unwrap_or_else(|error| error.exit());
    report(|| match arguments.command {
        Command::Compile(arguments) => compile::run(targets, arguments),
        Command::Cc(arguments) => cc::run(targets, arguments.words),
        Command::Compare(arguments) => compare::run(targets, arguments),
        Command::Validate(arguments) => validate::run(targets, arguments),
        Command::Rules(command) => rules::run(targets, command),
        Command::Explain(arguments) => explain::run(targets, arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "egraph-isel", &mut script);
            files::write("-".as_ref(), &script).map(|()| ExitCode::SUCCESS)
        }
        Command::Man { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), &folder))
            .map(|()| ExitCode::SUCCESS)
            .map_err(|error| Error::plain(format!("cannot write to `{}`: {error}", folder.display()))),
    })
}

/// The same for `egraph-isel-cc`.
pub fn driver_main(targets: &Targets) -> ExitCode {
    report(|| cc::run(targets, std::env::args_os().skip(1).collect()))
}

fn report(work: impl FnOnce() -> Status) -> ExitCode {
    // A panic is reported as an internal error, with the function that caused it.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    guarded(|| Ok(work())).unwrap_or_else(|fault| Err(fault.unplaced())).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

/// Supplies the default command.
fn with_command(command: &clap::Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let names_command = |word: &OsString| {
        command.find_subcommand(word).is_some()
            || ["help", "--help", "-help", "-h", "--version", "-version", "-V"].iter().any(|name| word == name)
    };
    if words.get(1).is_some_and(|first| !names_command(first)) {
        words.insert(1, "compile".into());
    }
    words
}
