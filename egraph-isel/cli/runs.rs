//! Compiles one module with a selector or with llc, and measures the result.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::files;
use crate::driver::{self, FileType, Job, Options, RelocationModel, Targets};
use crate::support::{Error, Map, decode};
use crate::workbench::{Figures, compare};

/// What one compiler made of one file.
pub struct Run {
    pub functions: Map<String, Figures>,
    pub seconds: Option<f64>,
    pub data: Option<u64>,
    pub object: Option<Vec<u8>>,
}

/// What is known of a file whatever compiles it.
pub struct Input {
    /// Each function in source order, with the names that a listing may have for it.
    pub functions: Vec<(String, Vec<String>)>,
    llc_flags: &'static [&'static str],
    triple: String,
    has_objects: bool,
    is_position_independent: bool,
}

fn measure(file: &str, input: &Input, assembly: &[u8], object: Option<&[u8]>, seconds: f64) -> Result<Run, Error> {
    let (functions, data) = compare::measure(&input.functions, &decode(assembly), object)
        .map_err(|error| Error::plain(format!("cannot read the object file of `{file}`: {error}")))?;
    Ok(Run { functions, seconds: Some(seconds), data, object: object.map(Vec::from) })
}

pub fn run_selector(targets: &Targets, file: &str, source: &[u8], options: &Options) -> Result<(Run, Input), Error> {
    // Each selector pays for loading the rules, as a run of the command does.
    let (start, targets) = (Instant::now(), &Targets::new(targets.all));
    let (assembly, input, times) = driver::with_compilation(targets, file, source, options, |compilation| {
        let assembly = driver::compile(compilation)?.bytes;
        let names = |job: &Job| (compilation.module.globals[job.id].name.clone(), compilation.spellings(job));
        let times = Vec::from_iter(compilation.functions.iter().map(|job| job.time.get().map(Duration::as_secs_f64)));
        let input = Input {
            functions: compilation.functions.iter().map(names).collect(),
            llc_flags: compilation.target.llc_flags(),
            triple: compilation.triple.into(),
            has_objects: compilation.target.back_end().native().is_some(),
            is_position_independent: driver::is_position_independent(compilation.module, options),
        };
        Ok((assembly, input, times))
    })?;
    let (seconds, as_object) =
        (start.elapsed().as_secs_f64(), Options { file_type: FileType::Object, ..options.clone() });
    let object = input.has_objects.then(|| driver::compile_module(targets, file, source, &as_object)).transpose()?;
    let mut run = measure(file, &input, &assembly, object.as_ref().map(|object| &*object.bytes), seconds)?;
    for ((name, _), time) in input.functions.iter().zip(times) {
        run.functions.get_mut(name).into_iter().for_each(|figures| figures.seconds = time);
    }
    Ok((run, input))
}

pub fn run_llc(llc: &Path, file: &str, source: &[u8], options: &Options, input: &Input) -> Result<Run, Error> {
    let cannot =
        |why: &dyn std::fmt::Display| Error::plain(format!("`{}` cannot compile `{file}`: {why}", llc.display()));
    let is_static = options.relocation_model == Some(RelocationModel::Static);
    let model = options.code_model.as_ref().map(|model| model.replace("normal", "small").replace("extreme", "large"));
    let relocation = input.is_position_independent.then_some("pic").or(is_static.then_some("static"));
    let flags = [
        Some(format!("-mtriple={}", input.triple)),
        options.cpu.as_ref().map(|cpu| format!("-mcpu={cpu}")),
        (!options.features.is_empty()).then(|| format!("-mattr={}", options.features)),
        model.map(|model| format!("-code-model={model}")),
        relocation.map(|model| format!("-relocation-model={model}")),
        options.abi.as_ref().map(|abi| format!("-target-abi={abi}")),
    ];
    let compile = |file_type: &str| {
        let mut command = Command::new(llc);
        command.args(options.target_settings.iter().map(|(name, value)| format!("-{name}={value}")));
        command.args(flags.iter().flatten()).args(input.llc_flags).args([file_type, "-o", "-"]);
        command.stdin(files::anonymous(source).map_err(|error| cannot(&error))?);
        match command.output().map_err(|error| cannot(&error))? {
            done if done.status.success() => Ok(done.stdout),
            done => Err(cannot(&String::from_utf8_lossy(&done.stderr).lines().next().unwrap_or("it failed"))),
        }
    };
    let start = Instant::now();
    let (assembly, seconds) = (compile("-filetype=asm")?, start.elapsed().as_secs_f64());
    let object = input.has_objects.then(|| compile("-filetype=obj")).transpose()?;
    measure(file, input, &assembly, object.as_deref(), seconds)
}
