//! Reads a module and picks its target.

use std::sync::OnceLock;

use crate::collections::Map;
use crate::diagnostic::{Error, Fault, Result, guarded};
use crate::options::{Options, RuleFile};
use crate::pipeline::{Compilation, Input};
use crate::requests::{Tables, judge_module};
use crate::rules::verify::Claim;
use crate::rules::{File, Rule, RuleSet};
use crate::target::Description;
use crate::workbench::{self, Outcome};
use crate::{ir, llvm, machine, overrides, targets};

fn architecture(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

/// The target of a triple, with the name of its architecture.
pub fn find_target(triple: &str) -> Result<(&'static Description, &str)> {
    let architecture = architecture(triple);
    let found = targets::ALL.iter().find(|target| target.names.contains(&architecture));
    found.map(|target| (target, architecture)).ok_or_else(|| {
        let known: Vec<&str> = targets::ALL.iter().flat_map(|target| target.names).copied().collect();
        let message = if triple.is_empty() {
            "the module names no target".into()
        } else {
            format!("the target `{triple}` is not supported")
        };
        Fault::nowhere(message).help(format!("pass `-mtriple=` with one of: {}", known.join(", ")))
    })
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

/// Reads what it can of a target's files and a user's, and returns every fault.
pub fn read_rules(target: &Description, added: &[RuleFile]) -> (RuleSet, Vec<Fault>) {
    let (set, mut faults) = RuleSet::read(files_with(target, added), true);
    if !set.unknown_names.is_empty() {
        // One file may serve several targets.
        let known: Vec<String> =
            targets::ALL.iter().flat_map(Description::files).flat_map(|file| file.rule_names()).collect();
        for (name, offset) in set.unknown_names.iter().filter(|unknown| !known.contains(&unknown.0)) {
            let nearest = known.iter().min_by_key(|known| strsim::levenshtein(known, name)).map_or("", String::as_str);
            faults.push(
                Fault::at(*offset, format!("there is no rule `{name}`"))
                    .help(format!("the nearest name is `{nearest}`")),
            );
        }
    }
    (set, faults)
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

/// A user's rules, and those that depend on a user's files, are tested first, so that a false one is refused.
fn load_rules(target: &Description, added: &[RuleFile], is_extended: bool) -> Result<RuleSet, Error> {
    if added.is_empty() {
        return RuleSet::load(if is_extended { target.files() } else { target.common_files() }, false);
    }
    let (set, mut faults) = read_rules(target, added);
    if faults.is_empty() {
        let own: Vec<_> = set.rules.iter().filter(|rule| is_in(added, &set, rule.offset)).collect();
        let mut findings = workbench::evaluate(&set, &dependants(target, added, &set), 0);
        if findings.iter().all(|finding| matches!(finding.outcome, Outcome::Passed)) {
            findings = workbench::test(&set, &own, 0);
        }
        faults.extend(
            findings
                .into_iter()
                .filter_map(|finding| if let Outcome::Failed(fault, _) = finding.outcome { Some(fault) } else { None }),
        );
    }
    if faults.is_empty() {
        Ok(set)
    } else {
        Err(Error::join(faults.into_iter().map(|fault| set.locate(fault)).collect()))
    }
}

/// The rules of each target, with and without its extension, once they are needed. It serves one list of added files.
#[derive(Default)]
pub struct Loaded([[OnceLock<Result<RuleSet, Error>>; 2]; targets::ALL.len()]);

impl Loaded {
    fn rules(&self, target: &Description, module: &ir::Module, options: &Options) -> Result<&RuleSet, Error> {
        let own =
            module.globals.iter().filter_map(|global| global.function()?.signature.attributes.get("target-features"));
        let asks = |switches: &str| target.extension.0.iter().any(|switch| switches.contains(switch));
        let is_extended = !options.rules.is_empty() || own.chain([options.features.as_str()]).any(asks);
        let index = targets::ALL.iter().position(|known| known.names == target.names).expect("it is one of them");
        let rules =
            self.0[index][usize::from(is_extended)].get_or_init(|| load_rules(target, &options.rules, is_extended));
        rules.as_ref().map_err(Error::clone)
    }
}

/// Sets up a compilation and hands it to `work`.
pub fn with_compilation<T>(
    name: &str,
    source: &[u8],
    options: &Options,
    work: impl FnOnce(&Compilation<'_>) -> Result<T>,
) -> Result<T, Error> {
    with_rules(&Loaded::default(), name, source, options, work)
}

pub fn with_rules<T>(
    loaded: &Loaded,
    name: &str,
    source: &[u8],
    options: &Options,
    work: impl FnOnce(&Compilation<'_>) -> Result<T>,
) -> Result<T, Error> {
    let locate = |fault: Fault| fault.locate(name, source);
    let mut module =
        guarded(|| llvm::read(source).and_then(|module| ir::verify(&module).map(|()| module))).map_err(locate)?;
    let (triple, offset) = chosen_triple(&module, options);
    let (description, _) =
        find_target(&triple).map_err(|fault| locate(offset.into_iter().fold(fault, Fault::or_at)))?;
    let stated = module.triple.as_ref().map(|stated| architecture(&stated.0).to_owned()).unwrap_or_default();
    let is_foreign = !stated.is_empty() && !description.names.contains(&&*stated);
    if is_foreign {
        forget_processors(&mut module);
    }
    let own = Tables::parse(description.requests);
    let mut warnings = judge_module(&module, &triple, &options.features, &own).map_err(locate)?;
    let rules = loaded.rules(description, &module, options)?;
    let target = (description.build)(&rules.isa, &triple, options);
    let mut model = target.data_model();
    if let Some((layout, offset)) = &module.data_layout {
        match model.with_layout(layout, &module.types).map_err(|fault| fault.or_at(*offset)) {
            Ok(adopted) => model = adopted,
            // As llc does, since the options say that the module is to be taken for another target's.
            Err(fault) if stated != architecture(&triple) => warnings.push(fault.help("the target's own is used")),
            Err(fault) => return Err(locate(fault.help("make the IR with clang's `--target=` for this target"))),
        }
    }
    if target.back_end().native().is_some() {
        machine::absorb_assembly(&mut module, &rules.isa, model).map_err(locate)?;
    }
    overrides::apply(&mut module, options, model);
    let input = Input { name, text: source, module: &module, triple: &triple, model, warnings };
    guarded(|| work(&Compilation::new(input, options, rules, &*target)?)).map_err(locate)
}

/// With its offset in the source, if it is the module's. A lone architecture replaces only that part.
fn chosen_triple(module: &ir::Module, options: &Options) -> (String, Option<u32>) {
    let (stated, offset) = module.triple.clone().unwrap_or_default();
    match &options.triple {
        Some(triple) if triple.contains('-') => (triple.clone(), None),
        Some(lone) => (format!("{lone}{}", &stated[architecture(&stated).len()..]), None),
        None => (stated, Some(offset)),
    }
}

/// IR that was made for another architecture names processors and features that mean nothing here.
fn forget_processors(module: &mut ir::Module) {
    for global in &mut module.globals {
        if let ir::GlobalKind::Function(function) = &mut global.kind {
            function.signature.attributes.remove(&["target-cpu", "target-features"]);
        }
    }
}
