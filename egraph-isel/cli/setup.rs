//! Reads a module and picks its target.

use crate::diagnostic::{Error, Fault, Result};
use crate::options::Options;
use crate::pipeline::Compilation;
use crate::rules::RuleSet;
use crate::target::Description;
use crate::{ir, llvm, targets};

/// The target of a triple, with the name of its architecture.
pub fn find_target(triple: &str) -> Result<(&'static Description, &str)> {
    let architecture = triple.split('-').next().unwrap_or_default();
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

/// Sets up a compilation and hands it to `work`.
pub fn with_compilation<T>(
    name: &str,
    source: &[u8],
    options: &Options,
    work: impl FnOnce(&Compilation<'_>) -> Result<T>,
) -> Result<T, Error> {
    let locate = |fault: Fault| fault.locate(name, source);
    let module = llvm::read(source).map_err(locate)?;
    ir::verify(&module).map_err(locate)?;
    let (triple, offset) = match (&options.triple, &module.triple) {
        (Some(triple), _) => (triple.as_str(), None),
        (None, Some((triple, offset))) => (triple.as_str(), Some(*offset)),
        (None, None) => ("", Some(0)),
    };
    let (description, architecture) =
        find_target(triple).map_err(|fault| locate(offset.into_iter().fold(fault, Fault::or_at)))?;
    let rules = RuleSet::load(description.files()).map_err(Error::join)?;
    let target = (description.build)(&rules.isa, architecture);
    work(&Compilation::new(&module, options, triple, &rules, &*target).map_err(locate)?).map_err(locate)
}
