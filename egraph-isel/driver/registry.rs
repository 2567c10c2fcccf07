//! The targets that a build has, and their rules.

use std::sync::OnceLock;

use super::description::{Description, Needs};
use super::options::{Options, RuleFile};
use crate::ir;
use crate::prove::{self, Claim, Outcome};
use crate::rules::{File, Isa, Rule, RuleSet};
use crate::support::{Error, Fault, Map, Result};

type Loaded<T> = OnceLock<Result<T, Error>>;

pub struct Targets {
    pub all: &'static [Description],
    /// For each, by the extensions that are wanted, once they are needed. They serve one list of added files.
    loaded: Vec<Vec<Loaded<RuleSet>>>,
    /// For each, by the extensions that the code has and whether all others follow.
    decoding: Vec<Vec<[Loaded<Isa>; 2]>>,
}

fn for_each_choice<T: Default>(all: &[Description]) -> Vec<Vec<T>> {
    all.iter().map(|target| (0..1 << target.extensions.len()).map(|_| T::default()).collect()).collect()
}

impl Targets {
    pub fn new(all: &'static [Description]) -> Self {
        Self { all, loaded: for_each_choice(all), decoding: for_each_choice(all) }
    }

    /// The target of a triple.
    pub fn find(&self, triple: &str) -> Result<&'static Description> {
        let architecture = architecture(triple);
        let found = self.all.iter().find(|target| target.names.contains(&architecture));
        found.ok_or_else(|| {
            let known: Vec<&str> = self.all.iter().flat_map(|target| target.names).copied().collect();
            let message = if triple.is_empty() {
                "the module names no target".into()
            } else {
                format!("the target `{triple}` is not supported")
            };
            Fault::nowhere(message).help(format!("pass `-mtriple=` with one of: {}", known.join(", ")))
        })
    }

    pub fn rules(&self, target: &Description, module: &ir::Module, options: &Options) -> Result<&RuleSet, Error> {
        let wanted = target.wanted(&Needs::of(module, options));
        let load = || self.load_rules(target, &options.rules, wanted);
        let rules = self.loaded[self.index(target)][wanted].get_or_init(load);
        rules.as_ref().map_err(Error::clone)
    }

    fn index(&self, target: &Description) -> usize {
        self.all.iter().position(|known| known.names == target.names).expect("it is one of them")
    }

    /// A module's instructions, and after them those that only checks need. `is_foreign` code may hold any of the target's.
    pub fn decoding(
        &self,
        target: &Description,
        module: &ir::Module,
        options: &Options,
        is_foreign: bool,
    ) -> Result<&Isa> {
        let needs = Needs::of(module, options);
        let wanted = target.wanted(&needs);
        let load = || {
            let mut files = self.with_added(target, target.files_of(wanted), &options.rules);
            if is_foreign {
                let all = target.files_of(target.wanted(&Needs { everything: true, ..needs }) & !wanted);
                files.extend(all.into_iter().skip(target.files_of(0).len()));
            }
            let own_or_copy = |file: &File| {
                options
                    .rules
                    .iter()
                    .rfind(|own| is_copy(own, file))
                    .map_or_else(|| file.clone(), |own| loadable(own, false))
            };
            files.extend(target.decoding.iter().map(own_or_copy));
            RuleSet::load_instructions(files)
        };
        let loaded = self.decoding[self.index(target)][wanted][usize::from(is_foreign)].get_or_init(load);
        loaded.as_ref().map_err(|error| Fault::nowhere(format!("the instructions for checks do not load:\n{error}")))
    }

    /// Reads what it can of a target's files and a user's, and returns every fault.
    pub fn read_rules(&self, target: &Description, added: &[RuleFile]) -> (RuleSet, Vec<Fault>) {
        self.read_files(self.with_added(target, target.files(), added))
    }

    /// How many of a user's files are no copies of the target's.
    pub fn count_own(&self, target: &Description, added: &[RuleFile]) -> usize {
        self.with_added(target, target.files(), added).iter().filter(|file| file.is_added).count()
    }

    /// A user's copy of a built-in file takes its place, so it can be edited without a rebuild.
    fn with_added(&self, target: &Description, mut files: Vec<File>, added: &[RuleFile]) -> Vec<File> {
        let built_in = files.len();
        // A copied folder also holds files for checks, and for the target's other architectures and ABIs.
        let mut unused = target.decoding.to_vec();
        if added.iter().any(|own| files.iter().any(|file| is_copy(own, file))) {
            unused.extend(
                self.all.iter().filter(|other| other.requests == target.requests).flat_map(Description::every_file),
            );
        }
        for own in added {
            match files[..built_in].iter().position(|file| is_copy(own, file)) {
                Some(index) => files[index] = loadable(own, false),
                None if unused.iter().any(|file| is_copy(own, file)) => {}
                None => files.push(loadable(own, true)),
            }
        }
        files
    }

    fn read_files(&self, files: Vec<File>) -> (RuleSet, Vec<Fault>) {
        let (set, mut faults) = RuleSet::read(files, true);
        if !set.unknown_names.is_empty() {
            // One file may serve several targets.
            let known: Vec<String> =
                self.all.iter().flat_map(Description::files).flat_map(|file| file.rule_names()).collect();
            for (name, offset) in set.unknown_names.iter().filter(|unknown| !known.contains(&unknown.0)) {
                let nearest =
                    known.iter().min_by_key(|known| strsim::levenshtein(known, name)).map_or("", String::as_str);
                let help = format!("the nearest name is `{nearest}`");
                faults.push(Fault::at(*offset, format!("there is no rule `{name}`")).help(help));
            }
        }
        (set, faults)
    }

    /// A user's rules, and those that depend on a user's files, are tested first, so that a false one is refused.
    fn load_rules(&self, target: &Description, added: &[RuleFile], wanted: usize) -> Result<RuleSet, Error> {
        if added.is_empty() {
            return RuleSet::load(target.files_of(wanted), false);
        }
        let (set, mut faults) = self.read_files(self.with_added(target, target.files_of(wanted), added));
        if faults.is_empty() {
            let own: Vec<_> = set.rules.iter().filter(|rule| is_in(added, &set, rule.offset)).collect();
            let mut findings = prove::evaluate_rules(&set, &dependants(target, added, &set), 0);
            if findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed)) {
                findings = prove::test_rules(&set, &own, 0);
            }
            faults.extend(findings.into_iter().filter_map(|finding| {
                if let Outcome::Failed(fault, _) = finding.outcome { Some(fault) } else { None }
            }));
        }
        if faults.is_empty() {
            Ok(set)
        } else {
            Err(Error::join(faults.into_iter().map(|fault| set.locate(fault)).collect()))
        }
    }
}

pub fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

fn is_copy(own: &RuleFile, built_in: &File) -> bool {
    std::path::absolute(&own.name).unwrap_or_else(|_| own.name.clone().into()).ends_with(&*built_in.name)
}

fn loadable(own: &RuleFile, is_added: bool) -> File {
    File { name: own.name.clone().into(), text: own.text.clone().into(), is_added }
}

/// Whether one of `files` holds the form at an offset.
pub fn is_in(files: &[RuleFile], set: &RuleSet, offset: u32) -> bool {
    files.iter().any(|file| file.name == set.file_at(offset).0.name)
}

/// The rules of other files that claim something else because of a user's copy of a built-in one.
pub fn dependants<'s>(target: &Description, added: &[RuleFile], set: &'s RuleSet) -> Vec<&'s Rule> {
    if !target.files().iter().any(|file| added.iter().any(|own| is_copy(own, file))) {
        return Vec::new();
    }
    let pristine = RuleSet::read(target.files(), false).0;
    let mut by_title: Map<String, Vec<&Rule>> = Map::default();
    pristine.rules.iter().for_each(|rule| by_title.entry(rule.title()).or_default().push(rule));
    let is_known = |rule: &Rule| {
        let known = by_title.get(&rule.title()).map_or(&[][..], Vec::as_slice);
        // A claim about wide vectors takes long to make.
        known.iter().any(|old| rule.is_like(&set.isa, old, &pristine.isa))
            || known.iter().any(|old| Claim::of(old, &pristine.isa) == Claim::of(rule, &set.isa))
    };
    set.rules.iter().filter(|rule| !is_in(added, set, rule.offset) && !is_known(rule)).collect()
}
