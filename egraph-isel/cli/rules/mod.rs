//! `egraph-isel rules`

mod coverage;
mod file_tests;
mod format;
mod list;
mod selection;
mod suggest;

use std::path::PathBuf;

use super::files::Status;
use super::findings::Tally;
use crate::driver::{self, Targets};
use crate::prove::{self, Finding, Outcome, Prover};
use crate::rules::Instruction;
use crate::support::Fault;
use crate::workbench;
use coverage::Coverage;
use selection::{Selection, is_path};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the syntax and types of rules, and that every operation can be lowered
    Check(Selection),
    /// Run each rule's examples, evaluate both of its sides on many inputs, and run file tests
    Test {
        #[command(flatten)]
        selection: Selection,
        /// The seed of the random inputs
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Write what each file test now gives into it
        #[arg(long)]
        bless: bool,
    },
    /// Prove each rule with Z3
    Prove {
        #[command(flatten)]
        selection: Selection,
        /// How long Z3 may take for one instance
        #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=86_400))]
        timeout: u32,
        /// Where results are kept [default: egraph-isel/proofs in the user's cache]
        #[arg(long, value_name = "FOLDER")]
        cache: Option<PathBuf>,
        /// Prove everything again, and keep nothing
        #[arg(long, conflicts_with = "cache")]
        no_cache: bool,
    },
    /// Count how often each rule matches and is extracted on some modules, and what it costs
    Coverage(Coverage),
    /// Find and prove rules that would make the code of some modules smaller
    Suggest(suggest::Arguments),
    /// Show the rules and instructions that are loaded, and where they come from
    List(list::Arguments),
    /// Lay rule files out in the usual way
    Fmt(format::Arguments),
}

pub fn run(targets: &Targets, command: Command) -> Status {
    match command {
        Command::Check(selection) => {
            let is_whole = selection.wanted.iter().all(|wanted| is_path(wanted));
            selection.work(targets, Tally::default(), |set, rules, files| {
                let is_asked_for = |record: &&Instruction| is_whole && driver::is_in(files, set, record.offset);
                let instructions = set.isa.instructions.iter().filter(is_asked_for).map(|record| record.name.clone());
                let loaded = rules
                    .iter()
                    .map(|rule| rule.title())
                    .chain(instructions)
                    .map(|name| Finding { name, outcome: Outcome::Passed });
                // One file's count stays its own, but a gap that it opens is reported.
                let is_all = rules.len() == set.rules.len();
                let operations = is_whole.then(|| workbench::completeness(set)).into_iter().flatten();
                let failed = |fault: Fault| Finding { name: String::new(), outcome: Outcome::Failed(fault, None) };
                let records = if is_all { set.check_records() } else { Vec::new() };
                let faults = records.into_iter().chain(set.unjudged.iter().cloned()).map(failed);
                let gaps = operations.filter(|finding| is_all || !matches!(finding.outcome, Outcome::Passed));
                Ok(loaded.chain(faults).chain(gaps).collect())
            })
        }
        Command::Test { mut selection, seed, bless } => {
            let (tests, mut tally) = (file_tests::take(&mut selection.wanted)?, Tally::default());
            for test in &tests {
                file_tests::run(targets, test, &selection, bless, &mut tally)?;
            }
            if selection.wanted.is_empty() && !tests.is_empty() {
                return tally.print(selection.format);
            }
            selection.work(targets, tally, |set, rules, _| Ok(prove::test_rules(set, rules, seed)))
        }
        Command::Prove { selection, timeout, cache, no_cache } => {
            let usual = || Some(dirs::cache_dir()?.join("egraph-isel/proofs"));
            let cache = if no_cache { None } else { cache.or_else(usual) };
            let prover = Prover::new(timeout, cache).map_err(Fault::unplaced)?;
            selection.work(targets, Tally::default(), |set, rules, _| prove::prove_rules(set, rules, &prover))
        }
        Command::Coverage(arguments) => arguments.run(targets),
        Command::Suggest(arguments) => suggest::run(targets, arguments),
        Command::List(arguments) => list::run(targets, arguments),
        Command::Fmt(arguments) => format::run(arguments),
    }
}
