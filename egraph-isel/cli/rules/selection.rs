//! Which rules a command works on, and on which targets.

use std::path::{Path, PathBuf};

use crate::cli::files::{self, Status};
use crate::cli::findings::{Format, Tally};
use crate::driver::{self, Description, RuleFile, Targets};
use crate::prove::{Finding, Outcome};
use crate::rules::{Absent, Rule, RuleSet};
use crate::support::{Error, Fault, Set};

#[derive(clap::Args)]
pub struct Selection {
    /// Rule files or folders to work on, or parts of the names of rules [default: all rules]
    #[arg(value_name = "FILE|NAME")]
    pub wanted: Vec<PathBuf>,
    /// The architecture [default: the first that the files suit, or without files each in turn]
    #[arg(long)]
    pub target: Option<String>,
    /// A rule file, or a folder of them, to load as well
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    pub format: Format,
}

/// Decided by its spelling alone, so that what lies in the current folder cannot turn a name into a path.
pub fn is_path(word: &Path) -> bool {
    word.to_string_lossy().contains(std::path::is_separator) || word == Path::new(".") || files::is_rule_file(word)
}

impl Selection {
    /// `job` gets the rules that are asked for, and the files that are.
    pub fn work(
        self,
        known: &Targets,
        mut tally: Tally,
        job: impl Fn(&RuleSet, &[&Rule], &[RuleFile]) -> Result<Vec<Finding>, Fault>,
    ) -> Status {
        let (paths, names): (Vec<PathBuf>, Vec<PathBuf>) = self.wanted.into_iter().partition(|wanted| is_path(wanted));
        let (own, others) = (files::read_rules(&paths)?, files::read_rules(&self.rules)?);
        let added: Vec<RuleFile> = others.iter().filter(|other| !own.contains(other)).chain(&own).cloned().collect();
        let read = |target: &Description| known.read_rules(target, &added);
        let misfit = |target: &Description| (known.count_own(target, &added), read(target).1.len());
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
        let (mut done, mut absent) = (Set::default(), Vec::new());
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
                _ => job(&set, &wanted, &own).map_err(Fault::unplaced)?,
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
