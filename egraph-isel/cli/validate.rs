//! `egraph-isel validate`

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::compile::CodeFlags;
use super::files::{self, Status};
use super::findings::Format;
use crate::driver::{self, DEFAULT_TIMEOUT, Targets, Validation, Verdicts};
use crate::validate::{self, Verdict};

#[derive(clap::Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR, or - for standard input
    input: PathBuf,
    /// Any compiler's object file for it [default: what `compile` makes]
    #[arg(long, value_name = "FILE")]
    object: Option<PathBuf>,
    /// Only this function; it may be given several times
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// The most time for each function
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs_f64(), value_parser = seconds)]
    timeout: f64,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Where verdicts are kept [default: egraph-isel/verdicts in the user's cache]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Neither use nor keep verdicts
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    #[command(flatten)]
    code: CodeFlags,
}

const EXAMPLES: &str = "\
The exit status is 1 if a function is refuted, and 2 if the input cannot be validated at all.

Examples:
  egraph-isel validate file.ll
  egraph-isel validate file.ll --object made-by-llc.o --function main --format json";

fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.001..=1e6).contains(seconds))
        .ok_or("expected seconds, from 0.001 to 1000000".into())
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    // The status 1 is for a refutation alone.
    Ok(validate(targets, arguments).unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::from(2)
    }))
}

fn validate(targets: &Targets, arguments: Arguments) -> Status {
    let (name, source) = files::read_module(&arguments.input)?;
    let object = arguments.object.as_deref().map(files::read).transpose()?;
    let request = Validation {
        object: object.as_ref().map(|own| &*own.1),
        functions: &arguments.function,
        timeout: Duration::from_secs_f64(arguments.timeout),
        cache: if arguments.no_cache { None } else { arguments.cache.or_else(driver::default_cache) },
        progress: &indicatif::ProgressBar::new(0),
    };
    let options = arguments.code.options()?;
    let Verdicts { functions, has_solver } =
        driver::with_compilation(targets, &name, &source, &options, |own| driver::validate(own, &request))?;
    if !has_solver {
        eprintln!("warning: {}", driver::NO_SOLVER);
    }
    let count = |status| functions.iter().filter(|verdict| verdict.status == status).count();
    let text = if arguments.format == Format::Json {
        let mut report = serde_json::json!({"functions": functions, "solver": has_solver});
        validate::Status::ALL.into_iter().for_each(|status| report[status.name()] = count(status).into());
        format!("{report:#}\n")
    } else {
        let counts = validate::Status::ALL.map(|status| format!("{} {}", count(status), status.name()));
        functions.iter().map(line).collect::<String>() + &counts.join(", ") + "\n"
    };
    files::write("-".as_ref(), text.as_bytes())?;
    Ok(if count(validate::Status::Refuted) > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn line(verdict: &Verdict) -> String {
    let mut text = format!("{:<12}{}", verdict.status.name(), verdict.name.escape_debug());
    let bound = verdict.bound.map(|bound| format!("loops up to {bound} times"));
    let reached = verdict.reached.map(|share| format!("tests reach {:.0}% of its instructions", 100.0 * share));
    for (index, remark) in bound.iter().chain(&reached).chain(&verdict.reason).enumerate() {
        let _ = write!(text, "{} {remark}", if index == 0 { ':' } else { ';' });
    }
    text + "\n" + &verdict.counterexample.as_ref().map(ToString::to_string).unwrap_or_default()
}
