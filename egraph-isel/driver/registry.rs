//! The targets that a build has, and their rules.

use std::sync::OnceLock;

use super::description::Description;
use super::options::{Options, RuleFile};
use crate::ir;
use crate::prove::{self, Claim, Outcome};
use crate::rules::{File, Isa, Rule, RuleSet};
use crate::support::{Error, Fault, Map, Result};

pub struct Targets {
    pub all: &'static [Description],
    /// The rules of each, with and without its extension, once they are needed. They serve one list of added files.
    loaded: Vec<[OnceLock<Result<RuleSet, Error>>; 2]>,
    decoding: Vec<OnceLock<Result<Isa, Error>>>,
}

impl Targets {
    pub fn new(all: &'static [Description]) -> Self {
        let (loaded, decoding) = all.iter().map(|_| <([OnceLock<_>; 2], OnceLock<_>)>::default()).collect();
        Self { all, loaded, decoding }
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
        let own =
            module.globals.iter().filter_map(|global| global.function()?.signature.attributes.get("target-features"));
        let asks = |switches: &str| target.extension.0.iter().any(|switch| switches.contains(switch));
        let is_extended = !options.rules.is_empty() || own.chain([options.features.as_str()]).any(asks);
        let rules = self.loaded[self.index(target)][usize::from(is_extended)]
            .get_or_init(|| self.load_rules(target, &options.rules, is_extended));
        rules.as_ref().map_err(Error::clone)
    }

    fn index(&self, target: &Description) -> usize {
        self.all.iter().position(|known| known.names == target.names).expect("it is one of them")
    }

    /// A target's instructions, and after them those that only checks need.
    pub fn decoding(&self, target: &Description, options: &Options) -> Result<&Isa> {
        let load = || RuleSet::load_instructions([files_with(target, &options.rules), target.decoding.into()].concat());
        let loaded = self.decoding[self.index(target)].get_or_init(load);
        loaded.as_ref().map_err(|error| Fault::nowhere(format!("the instructions for checks do not load:\n{error}")))
    }

    /// Reads what it can of a target's files and a user's, and returns every fault.
    pub fn read_rules(&self, target: &Description, added: &[RuleFile]) -> (RuleSet, Vec<Fault>) {
        let (set, mut faults) = RuleSet::read(files_with(target, added), true);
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
    fn load_rules(&self, target: &Description, added: &[RuleFile], is_extended: bool) -> Result<RuleSet, Error> {
        if added.is_empty() {
            return RuleSet::load(if is_extended { target.files() } else { target.common_files() }, false);
        }
        let (set, mut faults) = self.read_rules(target, added);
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

/// A target's files and a user's. A user's copy of a built-in file takes its place, so it can be edited without a rebuild.
pub fn files_with(target: &Description, added: &[RuleFile]) -> Vec<File> {
    let mut files = target.files();
    let built_in = files.len();
    for RuleFile { name, text } in added {
        let file = File { name: name.clone().into(), text: text.clone().into(), is_added: false };
        let path = std::path::absolute(name).unwrap_or_else(|_| name.into());
        match files[..built_in].iter().position(|known| path.ends_with(&*known.name)) {
            Some(index) => files[index] = file,
            None => files.push(File { is_added: true, ..file }),
        }
    }
    files
}

/// Whether one of `files` holds the form at an offset.
pub fn is_in(files: &[RuleFile], set: &RuleSet, offset: u32) -> bool {
    files.iter().any(|file| file.name == set.file_at(offset).0.name)
}

/// The rules of other files that claim something else because of a user's copy of a built-in one.
pub fn dependants<'s>(target: &Description, added: &[RuleFile], set: &'s RuleSet) -> Vec<&'s Rule> {
    if files_with(target, added).iter().filter(|file| file.is_added).count() == added.len() {
        return Vec::new();
    }
    let pristine = RuleSet::read(target.files(), false).0;
    let mut claims: Map<String, Vec<Claim>> = Map::default();
    pristine.rules.iter().for_each(|rule| claims.entry(rule.title()).or_default().push(Claim::of(rule, &pristine.isa)));
    let is_known =
        |rule: &Rule| claims.get(&rule.title()).is_some_and(|known| known.contains(&Claim::of(rule, &set.isa)));
    set.rules.iter().filter(|rule| !is_in(added, set, rule.offset) && !is_known(rule)).collect()
}
