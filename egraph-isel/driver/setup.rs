//! Reads a module and picks its target.

use super::compilation::{Compilation, Input};
use super::options::{Options, Output};
use super::output::compile;
use super::overrides;
use super::processors::processors;
use super::registry::{Targets, architecture};
use super::requests::{Tables, judge_module};
use super::validation::with_validation;
use crate::assembler;
use crate::ir;
use crate::llvm;
use crate::support::{Error, Fault, Result, guarded};

pub fn compile_module(targets: &Targets, name: &str, source: &[u8], options: &Options) -> Result<Output, Error> {
    with_compilation(targets, name, source, options, |compilation| {
        let output = compile(compilation)?;
        if options.validate { with_validation(compilation, output) } else { Ok(output) }
    })
}

/// Sets up a compilation and hands it to `work`. If that meets assembly which the built-in assembler does not know, it
/// starts again, and then all of the module's assembly passes through: one statement may define what another uses.
pub fn with_compilation<T>(
    targets: &Targets,
    name: &str,
    source: &[u8],
    options: &Options,
    mut work: impl FnMut(&Compilation<'_>) -> Result<T>,
) -> Result<T, Error> {
    let mut done = attempt(targets, name, source, options, false, &mut work)?;
    if done.as_ref().is_err_and(Fault::is_for_assembler) {
        done = attempt(targets, name, source, options, true, &mut work)?;
    }
    done.map_err(|fault| fault.locate(name, source))
}

fn attempt<T>(
    targets: &Targets,
    name: &str,
    source: &[u8],
    options: &Options,
    is_verbatim: bool,
    work: &mut impl FnMut(&Compilation<'_>) -> Result<T>,
) -> Result<Result<T>, Error> {
    let locate = |fault: Fault| fault.locate(name, source);
    let mut module = guarded(|| read_verified(source)).map_err(locate)?;
    let (triple, offset) = chosen_triple(&module, options);
    let description = targets.find(&triple).map_err(|fault| locate(offset.into_iter().fold(fault, Fault::or_at)))?;
    let stated = module.triple.as_ref().map(|stated| architecture(&stated.0).to_owned()).unwrap_or_default();
    let is_foreign = !stated.is_empty() && !description.names.contains(&&*stated);
    if is_foreign {
        forget_processors(&mut module);
    }
    let own = Tables::parse(description.requests);
    let rules = targets.rules(description, &module, options)?;
    let options = &overrides::expand_processors(&mut module, options, &rules.isa);
    let mut warnings =
        judge_module(&module, &triple, &options.features, &own, &rules.isa.added_features).map_err(locate)?;
    let target = (description.build)(&rules.isa, &triple, options, &processors(&module, options));
    let mut model = target.data_model();
    if let Some((layout, offset)) = &module.data_layout {
        match model.with_layout(layout, &module.types).map_err(|fault| fault.or_at(*offset)) {
            Ok(adopted) => model = adopted,
            // As llc does, since the options say that the module is to be taken for another target's.
            Err(fault) if stated != architecture(&triple) => warnings.push(fault.help("the target's own is used")),
            Err(fault) => return Err(locate(fault.help("make the IR with clang's `--target=` for this target"))),
        }
    }
    let is_native = target.back_end().native().is_some();
    let is_verbatim = is_native && (is_verbatim || assembler::reaches_out(&module));
    if is_native
        && !is_verbatim
        && let Err(fault) = assembler::absorb_assembly(&mut module, &rules.isa, model)
    {
        return Ok(Err(fault));
    }
    overrides::apply(&mut module, options, model);
    if !target.has_computed_jumps() {
        overrides::number_labels(&mut module);
    }
    let input = Input {
        name,
        text: source,
        module: &module,
        triple: &triple,
        model,
        warnings,
        is_verbatim,
        targets,
        description,
    };
    Ok(guarded(|| work(&Compilation::new(input, options, rules, &*target)?)))
}

pub fn read_verified(source: &[u8]) -> Result<ir::Module> {
    let mut module = llvm::read(source)?;
    ir::verify(&module)?;
    if llvm::expand(&mut module) {
        ir::verify(&module)?;
    }
    Ok(module)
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
