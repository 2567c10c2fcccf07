//! `egraph-isel compare`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use super::compile::TargetFlags;
use super::files::{self, Status};
use crate::driver::{self, BackEnd, FileType, Job, Options, RelocationModel, Selector, Targets};
use crate::ir::Linkage;
use crate::support::{Error, Map, decode};
use crate::workbench::{Comparison, Figures, FunctionFigures, compare};

const SELECTORS: [(&str, Selector); 3] =
    [("greedy", Selector::Greedy), ("tree", Selector::Tree), ("dag", Selector::Dag)];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of LLVM IR as text
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Also compile with this llc, which is then the baseline
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Where to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write a web page with a chart and the listings side by side
    #[arg(long, conflicts_with = "format")]
    html: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Selectors are always compared without outlining
    #[arg(long)]
    no_outline: bool,
    #[command(flatten)]
    target: TargetFlags,
}

/// What one compiler made of one file.
struct Run {
    functions: Map<String, Figures>,
    seconds: f64,
}

/// What is known of a file whatever compiles it.
struct Input {
    /// Each function in source order, with the names that a listing may have for it.
    functions: Vec<(String, Vec<String>)>,
    llc_flags: &'static [&'static str],
    triple: String,
    has_objects: bool,
    is_position_independent: bool,
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let base = Options { no_outlining: true, threads: NonZeroUsize::new(1), ..arguments.target.options()? };
    files::Inputs::new(&arguments.inputs, &base.rules).protect_from(&arguments.output)?;
    let mut compilers: Vec<String> = SELECTORS.iter().map(|selector| selector.0.into()).collect();
    compilers.extend(arguments.llc.as_ref().map(|_| "llc".into()));
    let (mut functions, mut seconds) = (Vec::new(), vec![0.0; compilers.len()]);
    for path in &arguments.inputs {
        let (file, source) = files::read_module(path)?;
        let options = SELECTORS.iter().map(|&(_, selector)| Options { selector, ..base.clone() });
        let own = options.map(|options| run_selector(targets, &file, &source, &options));
        let (mut runs, inputs): (Vec<Run>, Vec<Input>) = own.collect::<Result<_, _>>()?;
        if let Some(llc) = &arguments.llc {
            runs.push(run_llc(llc, &file, &source, &base, &inputs[0])?);
        }
        seconds.iter_mut().zip(&runs).for_each(|(sum, run)| *sum += run.seconds);
        for (name, _) in &inputs[0].functions {
            let missing =
                |compiler| Error::plain(format!("cannot find `{name}` in what `{compiler}` made of `{file}`"));
            let by_compiler = runs.iter_mut().zip(&compilers);
            let found = by_compiler.map(|(run, compiler)| run.functions.remove(name).ok_or_else(|| missing(compiler)));
            let figures = found.collect::<Result<_, _>>()?;
            functions.push(FunctionFigures { file: file.clone(), name: name.clone(), figures });
        }
    }
    let comparison = Comparison::new(compilers, functions, &seconds);
    let bytes = match arguments.format {
        _ if arguments.html => compare::page(&comparison).into_bytes(),
        Format::Text => compare::text(&comparison).into_bytes(),
        Format::Json => format!("{:#}\n", serde_json::json!(comparison)).into_bytes(),
        Format::Csv => compare::csv(&comparison).map_err(|error| Error::plain(error.to_string()))?,
    };
    files::write(&arguments.output, &bytes).map(|()| ExitCode::SUCCESS)
}

fn measure(file: &str, input: &Input, assembly: &[u8], object: Option<&[u8]>) -> Result<Map<String, Figures>, Error> {
    compare::measure(&input.functions, &decode(assembly), object)
        .map_err(|error| Error::plain(format!("cannot read the object file of `{file}`: {error}")))
}

fn run_selector(targets: &Targets, file: &str, source: &[u8], options: &Options) -> Result<(Run, Input), Error> {
    // Each selector pays for loading the rules, as a run of the command does.
    let (start, targets) = (Instant::now(), &Targets::new(targets.all));
    let (assembly, input, times) = driver::with_compilation(targets, file, source, options, |compilation| {
        let assembly = driver::compile(compilation)?.bytes;
        let names = |job: &Job| {
            let global = &compilation.module.globals[job.id];
            let plain = global.name.trim_start_matches('\u{1}');
            let spellings = match compilation.target.back_end() {
                BackEnd::Portable(portable) => vec![portable.name(global), plain.into()],
                _ if global.linkage == Linkage::Private => vec![format!(".L_{plain}"), format!(".L{plain}")],
                _ => vec![plain.into()],
            };
            (global.name.clone(), spellings)
        };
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
    let mut functions = measure(file, &input, &assembly, object.as_ref().map(|object| &*object.bytes))?;
    for ((name, _), time) in input.functions.iter().zip(times) {
        functions.get_mut(name).into_iter().for_each(|figures| figures.seconds = time);
    }
    Ok((Run { functions, seconds }, input))
}

fn run_llc(llc: &Path, file: &str, source: &[u8], options: &Options, input: &Input) -> Result<Run, Error> {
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
    Ok(Run { functions: measure(file, input, &assembly, object.as_deref())?, seconds })
}
