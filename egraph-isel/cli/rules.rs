//! `egraph-isel rules`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::compile::TargetFlags;
use super::files::{self, Status};
use super::findings::{Format, Tally};
use super::suggest::{self, Arguments};
use crate::driver::{self, Description, Options, RuleFile, Selector, Targets};
use crate::prove::{self, Finding, Outcome, Prover};
use crate::rules::{Absent, Rule, RuleSet};
use crate::support::{Error, Fault, Set};
use crate::workbench::{self, coverage};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the syntax and types of rules, and that every operation can be lowered
    Check(Selection),
    /// Run each rule's examples, and evaluate both of its sides on many inputs
    Test {
        #[command(flatten)]
        selection: Selection,
        /// The seed of the random inputs
        #[arg(long, default_value_t = 0)]
        seed: u64,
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
    Suggest(Arguments),
}

#[derive(clap::Args)]
pub struct Selection {
    /// Rule files or folders to work on, or parts of the names of rules [default: all rules]
    #[arg(value_name = "FILE|NAME")]
    wanted: Vec<PathBuf>,
    /// The architecture [default: the first that the files suit, or without files each in turn]
    #[arg(long)]
    target: Option<String>,
    /// A rule file, or a folder of them, to load as well
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(clap::Args)]
pub struct Coverage {
    /// Modules of LLVM IR
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Only the rules with this in their names
    #[arg(long, value_name = "NAME", default_value = "")]
    filter: String,
    #[command(flatten)]
    target: TargetFlags,
    /// How to choose instructions
    #[arg(long, default_value = "dag")]
    selector: Selector,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(targets: &Targets, command: Command) -> Status {
    match command {
        Command::Check(selection) => {
            let is_whole = selection.wanted.iter().all(|wanted| is_path(wanted));
            selection.work(targets, |set, rules| {
                let loaded = rules.iter().map(|rule| Finding { name: rule.title(), outcome: Outcome::Passed });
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
        Command::Test { selection, seed } => {
            selection.work(targets, |set, rules| Ok(prove::test_rules(set, rules, seed)))
        }
        Command::Prove { selection, timeout, cache, no_cache } => {
            let usual = || Some(dirs::cache_dir()?.join("egraph-isel/proofs"));
            let cache = if no_cache { None } else { cache.or_else(usual) };
            let prover = Prover::new(timeout, cache).map_err(Fault::unplaced)?;
            selection.work(targets, |set, rules| prove::prove_rules(set, rules, &prover))
        }
        Command::Coverage(arguments) => arguments.run(targets),
        Command::Suggest(arguments) => suggest::run(targets, arguments),
    }
}

/// Decided by its spelling alone, so that what lies in the current folder cannot turn a name into a path.
fn is_path(word: &Path) -> bool {
    word.to_string_lossy().contains(std::path::is_separator) || word == Path::new(".") || files::is_rule_file(word)
}

impl Selection {
    fn work(self, known: &Targets, job: impl Fn(&RuleSet, &[&Rule]) -> Result<Vec<Finding>, Fault>) -> Status {
        let (paths, names): (Vec<PathBuf>, Vec<PathBuf>) = self.wanted.into_iter().partition(|wanted| is_path(wanted));
        let (own, others) = (files::read_rules(&paths)?, files::read_rules(&self.rules)?);
        let added: Vec<RuleFile> = others.iter().filter(|other| !own.contains(other)).chain(&own).cloned().collect();
        let read = |target: &Description| known.read_rules(target, &added);
        let misfit = |target: &Description| {
            (driver::files_with(target, &added).iter().filter(|file| file.is_added).count(), read(target).1.len())
        };
        let mut targets: Vec<&Description> = match &self.target {
            Some(triple) => vec![known.find(triple).map_err(Fault::unplaced)?],
            None => known.all.iter().collect(),
        };
        let is_guessed = self.target.is_none() && !added.is_empty();
        if is_guessed {
            let misfits: Vec<_> = targets.iter().map(|target| misfit(target)).collect();
            let mut suits = misfits.iter().map(|own| Some(own) == misfits.iter().min());
            targets.retain(|_| suits.next() == Some(true));
        }
        let (mut tally, mut done, mut absent) = (Tally::default(), Set::default(), Vec::new());
        for (place, target) in targets.into_iter().enumerate() {
            let (set, faults) = read(target);
            let has_name =
                |name: &str| names.is_empty() || names.iter().any(|part| name.contains(&*part.to_string_lossy()));
            let is_in_files = |offset: u32| paths.is_empty() || driver::is_in(&own, &set, offset);
            let mut wanted: Vec<&Rule> = set.rules.iter().filter(|rule| is_in_files(rule.offset)).collect();
            // A guess is followed by the other targets only for what it has no instance of.
            if is_guessed && place > 0 {
                wanted.retain(|rule| driver::is_in(&added, &set, rule.offset) && !done.contains(&rule.title()));
            }
            if !paths.is_empty() && faults.is_empty() {
                let dependants = driver::dependants(target, &added, &set);
                wanted.extend(dependants.into_iter().filter(|rule| !done.contains(&rule.title())));
            }
            wanted.retain(|rule| has_name(&rule.name));
            let is_named = |rule: &&Absent| {
                let is_asked_for = !paths.is_empty() || !names.is_empty() || driver::is_in(&added, &set, rule.offset);
                is_asked_for && is_in_files(rule.offset) && has_name(&rule.name)
            };
            let named = set.absent.iter().filter(is_named);
            absent.extend(named.map(|rule| (target.names[0], rule.title.clone(), rule.reason.clone())));
            let has_faults = !faults.is_empty();
            let failed = |fault| Finding { name: String::new(), outcome: Outcome::Failed(fault, None) };
            let findings = match () {
                _ if has_faults => faults.into_iter().map(failed).collect(),
                _ if place > 0 && wanted.is_empty() => continue,
                _ => job(&set, &wanted).map_err(Fault::unplaced)?,
            };
            done.extend(wanted.iter().flat_map(|rule| [rule.title(), rule.name.clone()]));
            tally.add(target.names[0], &set, findings);
            if has_faults && is_guessed {
                break;
            }
        }
        for (target, name, reason) in absent.into_iter().filter(|absent| done.insert(absent.1.clone())) {
            let outcome = Outcome::Skipped(format!("it has no instance on {target}: {reason}"));
            tally.add(target, &RuleSet::default(), vec![Finding { name, outcome }]);
        }
        if tally.is_empty() {
            return Err(Error::plain("no rule is in these files or has such a name"));
        }
        tally.print(self.format)
    }
}

impl Coverage {
    fn run(self, targets: &Targets) -> Status {
        let (options, mut usage) = (Options { selector: self.selector, ..self.target.options()? }, BTreeMap::new());
        for input in &self.inputs {
            let (name, source) = files::read_module(input)?;
            driver::with_compilation(targets, &name, &source, &options, |compilation| {
                coverage::measure(compilation, &mut usage)
            })?;
        }
        let mut rows: Vec<(String, coverage::Usage)> =
            usage.into_iter().filter(|row| row.0.contains(&self.filter)).collect();
        rows.sort_by_key(|(_, usage)| std::cmp::Reverse((usage.extracted, usage.matched)));
        let text = if self.format == Format::Json {
            let row = |(name, usage): &(String, coverage::Usage)| serde_json::json!({"name": name, "matched": usage.matched, "extracted": usage.extracted, "nodes": usage.nodes, "microseconds": usage.microseconds.round()});
            format!("{:#}\n", serde_json::json!({"rules": rows.iter().map(row).collect::<Vec<_>>()}))
        } else {
            let row = |(name, usage): &(String, coverage::Usage)| {
                let (matched, extracted, time) = (usage.matched, usage.extracted, usage.microseconds / 1000.0);
                format!("{name:<32} {matched:>9} {extracted:>9} {:>9} {time:>9.2}\n", usage.nodes)
            };
            let matched = rows.iter().filter(|row| row.1.matched > 0).count();
            let extracted = rows.iter().filter(|row| row.1.extracted > 0).count();
            let table: String = rows.iter().map(row).collect();
            let total = format!("{} rules, {matched} matched, {extracted} extracted", rows.len());
            format!("{:<32}   matched extracted     nodes   time/ms\n{table}{total}\n", "rule")
        };
        files::write(Path::new("-"), text.as_bytes()).map(|()| ExitCode::SUCCESS)
    }
}
