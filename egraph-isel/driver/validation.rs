//! Validates a module's functions, in parallel, and keeps the verdicts by what they depend on.

use std::path::PathBuf;
use std::time::Duration;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::compilation::{Compilation, Job};
use super::description::BackEnd;
use super::options::{FileType, Output};
use super::output::{object_bytes, selected_code, thread_pool};
use crate::ir::{Flags, GlobalId};
use crate::support::{self, Fault, Map, Result, guarded};
use crate::validate::{self, Limits, Platform, Program, Status, Verdict};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Validation<'a> {
    /// Any compiler's object. Without one, the module is compiled.
    pub object: Option<&'a [u8]>,
    /// All, if there are none.
    pub functions: &'a [String],
    pub timeout: Duration,
    pub cache: Option<PathBuf>,
    /// It is told how many functions there are, and then of each that is done.
    pub progress: &'a indicatif::ProgressBar,
}

pub struct Verdicts {
    /// In the order of the source.
    pub functions: Vec<Verdict>,
    pub has_solver: bool,
}

pub fn default_cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("egraph-isel/verdicts"))
}

pub const NO_SOLVER: &str = "`z3` is not on the `PATH`, so functions are only tested";

/// The output, unless a function is refuted.
pub fn with_validation(compilation: &Compilation, mut output: Output) -> Result<Output> {
    let object = (compilation.options.file_type == FileType::Object).then_some(&output.bytes[..]);
    let request = Validation {
        object,
        functions: &[],
        timeout: DEFAULT_TIMEOUT,
        cache: default_cache(),
        progress: &indicatif::ProgressBar::hidden(),
    };
    let Verdicts { functions, has_solver } = validate(compilation, &request)?;
    if let Some((verdict, counterexample)) =
        functions.iter().find_map(|verdict| Some((verdict, verdict.counterexample.as_ref()?)))
    {
        let fault = Fault::at(
            counterexample.source,
            format!("the code for `{}` does not do what its IR says", verdict.name.escape_debug()),
        );
        return Err(counterexample.to_string().lines().fold(fault, |fault, line| fault.note(line.trim_start())));
    }
    let warning = (!has_solver).then(|| Fault::nowhere(NO_SOLVER));
    output.warnings.extend(support::warnings(
        warning.into_iter().collect(),
        compilation.input.name,
        compilation.input.text,
    ));
    Ok(output)
}

pub fn validate(compilation: &Compilation, request: &Validation) -> Result<Verdicts> {
    let (module, target) = (compilation.module, compilation.target);
    let name = |job: &Job| module.globals[job.id].name.as_str();
    if let Some(unknown) =
        request.functions.iter().find(|wanted| !compilation.functions.iter().any(|job| name(job) == *wanted))
    {
        return Err(Fault::nowhere(format!("the module defines no function `{unknown}`")));
    }
    let jobs = Vec::from_iter(
        compilation
            .functions
            .iter()
            .filter(|job| request.functions.is_empty() || request.functions.iter().any(|own| own == name(job))),
    );
    let features: Map<GlobalId, _> = compilation.functions.iter().map(|job| (job.id, job.features)).collect();
    let (isa, features, builtin) =
        (compilation.decoding(true)?, &|id| features[&id], &|global: &_| target.builtin(global));
    let is_rough = compilation.options.target_settings.keys().any(|name| name.contains("-prec-"));
    let permitted = if is_rough { Flags::APPROXIMATE } else { Flags::empty() };
    let native = match target.back_end() {
        BackEnd::Native(native) => native,
        _ if request.object.is_some() => {
            return Err(Fault::nowhere("this target has no object files").help("leave out `--object`"));
        }
        BackEnd::Portable(portable) => {
            let code = selected_code(compilation)?;
            let listing = portable.listing(isa, module, &compilation.layout, &code);
            let (conventions, builtin) = (listing.conventions(), &|global: &_| listing.builtin(global));
            let platform = Platform {
                abi: &*listing,
                conventions,
                machine: None,
                reorder_word: None,
                isa,
                decoder: &*listing,
                builtin,
                permitted,
                features,
            };
            let program = Program::of_code(module, &compilation.layout, platform, |id| listing.bytes(id))?;
            listing.link(&|id| program.address(id));
            return decide_all(compilation, &program, &[], &jobs, request);
        }
    };
    let object = request.object.map_or_else(|| object_bytes(compilation, native), |bytes| Ok(bytes.into()))?;
    let decoder = native.decoder(isa);
    let reorder_word = compilation.layout.model.big_endian.then_some(native.format().reorder_word);
    let platform = Platform {
        abi: target,
        conventions: native.conventions(),
        machine: Some(native),
        reorder_word,
        isa,
        decoder: &*decoder,
        builtin,
        permitted,
        features,
    };
    let program = Program::of_object(module, &compilation.layout, platform, &object, native.format().architecture)?;
    decide_all(compilation, &program, &object, &jobs, request)
}

fn decide_all(
    compilation: &Compilation,
    program: &Program,
    code: &[u8],
    jobs: &[&Job],
    request: &Validation,
) -> Result<Verdicts> {
    let solver = validate::solver_identity();
    let limits = Limits { timeout: request.timeout, has_solver: solver.is_some() };
    // A build of the validator counts as another, whatever its version says.
    let own =
        std::env::current_exe().and_then(|path| path.metadata()).map(|file| (file.len(), file.modified().ok())).ok();
    let settings = format!("{own:?} {solver:?} {:?} {} {:?}", request.timeout, compilation.triple, compilation.options);
    let key = Sha256::new()
        .chain_update(Sha256::digest(settings))
        .chain_update(Sha256::digest(compilation.input.text))
        .chain_update(code);
    let decide = |job: &&Job| {
        let name = &compilation.module.globals[job.id].name;
        let digest: String = key
            .clone()
            .chain_update(Sha256::digest(name))
            .finalize()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let entry = request.cache.as_ref().map(|folder| folder.join(digest));
        let known = entry.as_ref().and_then(|entry| serde_json::from_slice(&std::fs::read(entry).ok()?).ok());
        let verdict = known.map_or_else(
            || {
                let (verdict, is_repeatable) =
                    guarded(|| Ok(validate::validate_function(program, job.id, compilation.input.text, limits)))
                        .map_err(|fault| compilation.blame(job, fault))?;
                // A refutation is always replayed. The cache only saves time, so one that cannot be written is no error.
                if let (Some((folder, entry)), true) =
                    (request.cache.as_ref().zip(entry), is_repeatable && verdict.status != Status::Refuted)
                {
                    let _ = std::fs::create_dir_all(folder)
                        .and_then(|()| std::fs::write(entry, serde_json::to_vec(&verdict)?));
                }
                Ok(verdict)
            },
            Ok,
        );
        request.progress.inc(1);
        verdict
    };
    request.progress.set_length(jobs.len() as u64);
    let pool = thread_pool(compilation.options.threads.map_or(0, usize::from))?;
    let verdicts: Vec<Result<Verdict>> = pool.install(|| jobs.par_iter().with_max_len(1).map(decide).collect());
    request.progress.finish_and_clear();
    Ok(Verdicts { functions: verdicts.into_iter().collect::<Result<_>>()?, has_solver: limits.has_solver })
}
