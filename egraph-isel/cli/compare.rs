//! `egraph-isel compare`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::compile::TargetFlags;
use super::files::{self, Status};
use super::runs::{Input, Run, run_llc, run_selector};
use crate::driver::{Options, Selector, Targets};
use crate::support::{Error, decode};
use crate::workbench::{Comparison, Figures, FunctionFigures, compare};

/// The column of other rules, or of a saved run.
const BASELINE: &str = "baseline";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of LLVM IR, or folders of them
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Also compile with this llc, which is then the baseline
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Compare dag with these rule files in place of those of --rules; with no path, with the built-in rules alone
    #[arg(long, value_name = "PATH", num_args = 0..=1, conflicts_with = "llc")]
    against_rules: Option<Vec<PathBuf>>,
    /// Compare dag with a run that --format json has saved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["llc", "against_rules"])]
    baseline: Option<PathBuf>,
    /// Fail if dag's code and data are more than this many times the baseline's
    #[arg(long, value_name = "RATIO", value_parser = ratio)]
    fail_above: Option<f64>,
    /// Where to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write a web page with a chart and the listings side by side
    #[arg(long, conflicts_with = "format")]
    html: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Count outlining, whose routines get a row of their own
    #[arg(long)]
    outline: bool,
    /// Do not, which is the default
    #[arg(long, conflicts_with = "outline")]
    no_outline: bool,
    #[command(flatten)]
    target: TargetFlags,
}

fn ratio(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|ratio: &f64| ratio.is_finite() && *ratio > 0.0)
        .ok_or("expected a positive number, such as 1.01")
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let Arguments { llc, against_rules, baseline, fail_above, output, .. } = &arguments;
    let base = Options {
        no_outlining: !arguments.outline,
        threads: NonZeroUsize::new(1),
        ..arguments.target.clone().options()?
    };
    let (inputs, other) =
        (files::modules(&arguments.inputs)?, against_rules.as_deref().map(files::read_rules).transpose()?);
    files::Inputs::new(
        inputs.iter().chain(baseline),
        &[&base.rules[..], other.as_deref().unwrap_or_default()].concat(),
    )
    .protect_from(output)?;
    let saved = baseline.as_deref().map(read_saved).transpose()?;
    let with = |selector| Options { selector, ..base.clone() };
    let mut own = match other {
        Some(rules) => vec![(BASELINE, Options { rules, ..base.clone() })],
        None if saved.is_some() => Vec::new(),
        None => vec![("greedy", with(Selector::Greedy)), ("tree", with(Selector::Tree))],
    };
    own.push((compare::SUBJECT, base.clone()));
    let last = llc.as_ref().map(|_| "llc").or(saved.as_ref().map(|_| BASELINE));
    let compilers = Vec::from_iter(own.iter().map(|own| own.0).chain(last).map(String::from));
    let (mut functions, mut totals) = (Vec::new(), vec![Figures::default(); compilers.len()]);
    for path in &inputs {
        let (file, source) = files::read_module(path)?;
        let (mut runs, inputs): (Vec<Run>, Vec<Input>) =
            own.iter().map(|own| run_selector(targets, &file, &source, &own.1)).collect::<Result<_, _>>()?;
        runs.extend(llc.as_ref().map(|llc| run_llc(llc, &file, &source, &base, &inputs[0])).transpose()?);
        for (total, run) in totals.iter_mut().zip(&runs) {
            total.seconds = run.seconds.map(|seconds| seconds + total.seconds.unwrap_or(0.0));
            total.data = run.data.map(|bytes| bytes + total.data.unwrap_or(0));
        }
        let has_routines = runs.iter().any(|run| run.functions.contains_key(compare::OUTLINED));
        for name in inputs[0].functions.iter().map(|own| &*own.0).chain(has_routines.then_some(compare::OUTLINED)) {
            let missing =
                |compiler| Error::plain(format!("cannot find `{name}` in what `{compiler}` made of `{file}`"));
            let none = || (name == compare::OUTLINED).then(|| Figures { bytes: Some(0), ..Figures::default() });
            let by_compiler = runs.iter_mut().zip(&compilers);
            let found = by_compiler
                .map(|(run, compiler)| run.functions.remove(name).or_else(none).ok_or_else(|| missing(compiler)));
            functions.push(FunctionFigures::new(file.clone(), name.into(), found.collect::<Result<_, _>>()?));
        }
    }
    if let Some(saved) = saved {
        totals[1] = join_saved(saved, &mut functions);
    }
    let comparison = Comparison::new(compilers, last.unwrap_or(own[0].0), functions, totals);
    let bytes = match arguments.format {
        _ if arguments.html => compare::page(&comparison).into_bytes(),
        Format::Text => compare::text(&comparison).into_bytes(),
        Format::Json => format!("{:#}\n", serde_json::json!(comparison)).into_bytes(),
        Format::Csv => compare::csv(&comparison).map_err(|error| Error::plain(error.to_string()))?,
    };
    files::write(output, &bytes)?;
    match (fail_above, comparison.whole_ratio()) {
        (&Some(limit), ratio) if ratio > limit => Err(Error::plain(format!(
            "code and data are {ratio:.4} times those of {}, above the limit of {limit}",
            comparison.baseline
        ))),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn read_saved(path: &Path) -> Result<Comparison, Error> {
    let (name, bytes) = files::read(path)?;
    let wrong = |why: &dyn std::fmt::Display| {
        Error::plain(format!("`{name}` is not what `compare --format json` writes: {why}"))
    };
    let saved: Comparison =
        serde_json::from_str(decode(&bytes).trim_start_matches('\u{feff}')).map_err(|error| wrong(&error))?;
    let lists = || saved.functions.iter().map(|function| &function.figures).chain([&saved.totals]);
    let is_whole =
        saved.column(compare::SUBJECT).is_some() && lists().all(|figures| figures.len() == saved.compilers.len());
    if is_whole { Ok(saved) } else { Err(wrong(&"it lacks figures for dag")) }
}

/// Adds the saved figures to each function, and returns their total. What only one run has is empty in the other.
fn join_saved(saved: Comparison, functions: &mut Vec<FunctionFigures>) -> Figures {
    let column = saved.column(compare::SUBJECT).expect("that has been checked");
    let mut old = BTreeMap::from_iter(
        saved.functions.into_iter().map(|mut own| ((own.file, own.name), own.figures.swap_remove(column))),
    );
    for function in functions.iter_mut() {
        function.figures.push(old.remove(&(function.file.clone(), function.name.clone())).unwrap_or_default());
    }
    functions.extend(
        old.into_iter()
            .map(|((file, name), figures)| FunctionFigures::new(file, name, vec![Figures::default(), figures])),
    );
    saved.totals[column].clone()
}
