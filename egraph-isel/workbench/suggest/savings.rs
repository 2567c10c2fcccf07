//! Measures what each proposed rule saves, by compiling the modules with it.

use std::cmp::Reverse;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rayon::prelude::*;
use serde::Serialize;

use super::census::{Census, Entry};
use super::rivals::sequences;
use super::wording::{Author, Proposal};
use crate::driver::{self, Compilation, Job, Options, RuleFile, Targets, with_compilation};
use crate::prove::Prover;
use crate::support::{Error, Fault, Map, Result, Set, decode};
use crate::workbench::compare::listings;

/// How many fragments of one family are searched.
const MOST_OF_A_FAMILY: usize = 2;
/// A search for one instruction is so much quicker than one for two.
const SINGLES_FOR_A_PAIR: usize = 30;

pub struct Corpus<'a> {
    targets: &'a Targets,
    options: &'a Options,
    /// The name and the text of each.
    modules: Vec<(String, Vec<u8>)>,
    architecture: Option<&'static str>,
    census: Census,
    size: u64,
}

#[derive(Serialize)]
pub struct Suggestions {
    /// Those that save the most come first.
    pub suggestions: Vec<Suggestion>,
    pub unit: &'static str,
    pub together: u64,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub rule: String,
    pub occurrences: u64,
    /// What the modules lose with this rule alone, in the unit of the whole.
    pub bytes: u64,
    /// The code of its example without it.
    pub replaces: String,
}

/// The code of each function of an object.
fn functions(object: &[u8]) -> Result<Map<String, &[u8]>> {
    let file =
        object::File::parse(object).map_err(|error| Fault::nowhere(format!("cannot read an object file: {error}")))?;
    let code = |symbol: object::Symbol<'_, '_>| {
        let bytes =
            file.section_by_index(symbol.section_index()?).ok()?.data_range(symbol.address(), symbol.size()).ok()??;
        Some((decode(symbol.name_bytes().ok()?).into(), bytes))
    };
    Ok(file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(code).collect())
}

/// Of each function, as `compare` counts it.
fn sizes(compilation: &Compilation) -> Result<Map<String, u64>> {
    let name = |job: &Job| compilation.module.globals[job.id].name.clone();
    let Some(native) = compilation.target.back_end().native() else {
        let wanted = Vec::from_iter(compilation.functions.iter().map(|job| (name(job), compilation.spellings(job))));
        let found = listings(&wanted, &decode(&driver::compile(compilation)?.bytes));
        return Ok(found.into_iter().map(|(name, figures)| (name, figures.instructions)).collect());
    };
    let object = driver::object_bytes(compilation, native)?;
    let code = functions(&object)?;
    Ok(compilation
        .functions
        .iter()
        .map(name)
        .filter_map(|name| Some((name.clone(), code.get(&name)?.len() as u64)))
        .collect())
}

impl<'a> Corpus<'a> {
    pub fn new(targets: &'a Targets, options: &'a Options) -> Self {
        Self { targets, options, modules: Vec::new(), architecture: None, census: Census::default(), size: 0 }
    }

    /// `rival` is another compiler's object for the module.
    pub fn add(&mut self, name: String, source: Vec<u8>, rival: Option<&[u8]>) -> Result<(), Error> {
        let has_code = with_compilation(self.targets, &name, &source, self.options, |compilation| {
            let own = compilation.input.description.names[0];
            if *self.architecture.get_or_insert(own) != own {
                return Err(Fault::nowhere(format!("`{name}` is for another target than the files before it")));
            }
            let (ours, theirs) = (sizes(compilation)?, rival.map(functions).transpose()?.unwrap_or_default());
            self.size += ours.values().sum::<u64>();
            for job in &compilation.functions {
                let name = &compilation.module.globals[job.id].name;
                let smaller =
                    theirs.get(name).filter(|code| ours.get(name).is_some_and(|&size| size > code.len() as u64));
                let rival = match smaller.zip(compilation.target.back_end().native()) {
                    Some((code, native)) => {
                        let isa = compilation.decoding(true)?;
                        Some(sequences(code, &*native.decoder(isa), isa).into())
                    }
                    None => None,
                };
                let report = driver::report(compilation, job, self.options.selector, &[])?;
                self.census.add(&driver::prepare(compilation, job)?, &report, rival);
            }
            Ok(!compilation.functions.is_empty())
        })?;
        self.modules.extend(has_code.then_some((name, source)));
        Ok(())
    }

    /// Searches the `most` costly fragments. A rule is kept if it saves by itself, and also on top of the better ones.
    pub fn suggest(&self, most: usize, prover: &Prover) -> Result<Suggestions, Error> {
        let mut found = Suggestions { suggestions: Vec::new(), unit: "bytes", together: 0 };
        let Some((name, source)) = self.modules.last() else { return Ok(found) };
        let proposals = with_compilation(self.targets, name, source, self.options, |compilation| {
            if compilation.target.back_end().native().is_none() {
                found.unit = "instructions";
            }
            let job = &compilation.functions[0];
            let author = Author::new(compilation.rules, compilation.index(job), job.features, prover);
            Ok(self.proposals(&author, most))
        })?;
        let alone = |(Proposal { rule, replaces, .. }, occurrences)| Suggestion {
            bytes: self.saving([&rule]),
            rule,
            occurrences,
            replaces,
        };
        let mut measured: Vec<Suggestion> = proposals.into_par_iter().with_max_len(1).map(alone).collect();
        measured.sort_by_key(|suggestion| Reverse(suggestion.bytes));
        for next in measured.into_iter().filter(|suggestion| suggestion.bytes > 0) {
            let together = match &found.suggestions[..] {
                [] => next.bytes,
                kept => self.saving(kept.iter().chain([&next]).map(|own| &own.rule)),
            };
            if together > found.together {
                found.together = together;
                found.suggestions.push(next);
            }
        }
        Ok(found)
    }

    /// Each with the number of places that led to it.
    fn proposals(&self, author: &Author, most: usize) -> Vec<(Proposal, u64)> {
        let families = self.census.families();
        let worthy = families.iter().flat_map(|family| {
            let occurrences: u64 = family.iter().map(|entry| entry.occurrences).sum();
            let members =
                family.iter().take(8 * MOST_OF_A_FAMILY).filter(|entry| author.code(&entry.fragment).is_some());
            members.take(MOST_OF_A_FAMILY).map(move |&entry| (entry, occurrences))
        });
        let worthy: Vec<(&Entry, u64)> = worthy.take(most.saturating_mul(SINGLES_FOR_A_PAIR)).collect();
        let propose = |(rank, (entry, occurrences))| Some((author.propose(entry, rank < most)?, occurrences));
        let (all, mut names): (Vec<_>, _) =
            (worthy.into_par_iter().enumerate().with_max_len(1).filter_map(propose).collect(), Set::default());
        all.into_iter().filter(|(proposal, _)| names.insert(proposal.name.clone())).collect()
    }

    /// Nothing, if the modules grow or do not compile.
    fn saving<'r>(&self, rules: impl IntoIterator<Item = &'r String>) -> u64 {
        let text = rules.into_iter().fold("(version 1)".to_owned(), |text, rule| text + "\n" + rule);
        let (targets, mut options) = (Targets::new(self.targets.all), self.options.clone());
        options.rules.push(RuleFile::new("suggested", text));
        let size = |(name, source): &(String, Vec<u8>)| {
            with_compilation(&targets, name, source, &options, sizes).map(|sizes| sizes.values().sum::<u64>())
        };
        self.modules.par_iter().map(size).sum::<Result<u64, Error>>().map_or(0, |size| self.size.saturating_sub(size))
    }
}
