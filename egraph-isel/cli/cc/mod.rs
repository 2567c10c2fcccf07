//! `egraph-isel cc`: clang's own driver plans the work, and this takes over the steps that would generate code.

mod flags;
mod foreign;
mod plan;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use clap::{CommandFactory, Parser};

use crate::cli::files::{self, Status};
use crate::cli::{interrupts, words};
use crate::driver::{Options, Targets, compile_module};
use crate::support::{self, Error, Fault, INSTALL_CLANG, SourceLine, find_clang, text};
use flags::Translated;
use plan::{Plan, Step};

/// Starts a flag of `compile` among clang's.
const OWN_FLAG: &str = "-fisel=";
/// Has clang's driver do its own part, and run no step.
const DRIVER_ONLY: &str = "-fdriver-only";
const DEEPEST_RESPONSE_FILE: u32 = 16;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// clang's arguments. -fisel=FLAG gives a flag to `compile`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<OsString>,
}

/// A step as it is run here.
struct Job {
    step: Step,
    output: Option<String>,
    /// For a step that now writes IR: the flags of `compile`, and what they come to.
    generation: Option<(Vec<String>, Options)>,
}

pub fn run(targets: &Targets, words: Vec<OsString>) -> Status {
    let given = Vec::from_iter(words.iter().map(text::from_os));
    let expanded = expand(given.clone(), DEEPEST_RESPONSE_FILE);
    let own = Vec::from_iter(expanded.iter().filter_map(|word| Some(word.strip_prefix(OWN_FLAG)?.to_owned())));
    // clang reads response files itself, unless one holds a flag that it must not see.
    let hides_own = own.len() > given.iter().filter(|word| word.starts_with(OWN_FLAG)).count();
    let passed = if hides_own { &expanded } else { &given }.iter().filter(|word| !word.starts_with(OWN_FLAG));
    let missing = || Fault::nowhere("clang is not on the `PATH`").help(INSTALL_CLANG).unplaced();
    let clang = Step([text::from_os(find_clang().ok_or_else(missing)?)].into_iter().chain(passed.cloned()).collect());
    // The plan names temporary files, which must be private and gone at the end.
    let work = |folder: tempfile::TempDir| follow_plan(targets, &clang, &expanded, &own, folder.path());
    let no_folder = |error| Error::plain(format!("cannot make a temporary folder: {error}"));
    match interrupts::with_temporary(tempfile::tempdir, work).map_err(no_folder)?? {
        Some(status) => Ok(status),
        None => Err(cannot_run(&clang, clang.command().exec())),
    }
}

/// The words with each `@file` that can be read replaced by its own.
fn expand(words: Vec<String>, depth: u32) -> Vec<String> {
    let contents = |word: &str| {
        let path = PathBuf::from(text::to_os(word.strip_prefix('@')?));
        // Reading a pipe would leave nothing for clang.
        let bytes = (depth > 0 && path.is_file()).then(|| std::fs::read(path).ok())??;
        shlex::split(&text::decode(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    };
    words.into_iter().flat_map(|word| contents(&word).map_or(vec![word], |inner| expand(inner, depth - 1))).collect()
}

fn cannot_run(step: &Step, error: std::io::Error) -> Error {
    Error::plain(format!("cannot run `{}`: {error}", step.0[0]))
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

fn say(line: &str) {
    let _ = std::io::stderr().write_all(&text::encode(&format!("{line}\n")));
}

/// The command with some flags before the user's, which may override them.
fn with_flags(clang: &Step, flags: &[&str]) -> Command {
    let added = flags.iter().map(|&flag| flag.into());
    Step(clang.0[..1].iter().cloned().chain(added).chain(clang.0[1..].iter().cloned()).collect()).command()
}

/// `None` if no step generates code, so that clang can do all the work.
fn follow_plan(
    targets: &Targets,
    clang: &Step,
    words: &[String],
    own: &[String],
    folder: &Path,
) -> Result<Option<ExitCode>, Error> {
    let has = |flag: &str| words.iter().any(|word| word == flag);
    // Through a pipe, clang cannot see that its messages go to a terminal.
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_none_or(|kind| kind == "dumb");
    let flags: &[&str] =
        if std::io::stderr().is_terminal() && !is_plain { &["-###", "-fcolor-diagnostics"] } else { &["-###"] };
    let plan = Plan::ask(with_flags(clang, flags), folder).map_err(|error| cannot_run(clang, error))?;
    // Such a plan has no step of clang's that generates code: the linker would.
    if let Some(flag) = plan.steps.iter().flat_map(|step| &step.0).find(|word| word.starts_with("-flto=")) {
        return Err(Error::plain(format!("`{flag}` needs clang's own code generator, and is not supported")));
    }
    if plan.is_valid && (has(DRIVER_ONLY) || plan.steps.iter().all(|step| step.action().is_none())) {
        return Ok(None);
    }
    let is_shown = has("-###") || has("-v");
    let banner = if is_shown { &plan.banner[..] } else { &[] };
    banner.iter().chain(&plan.remarks).for_each(|line| say(line));
    if !plan.is_valid {
        return Ok(Some(ExitCode::FAILURE));
    }
    let jobs: Vec<Job> = plan.steps.into_iter().map(|step| Job::new(targets, step, own)).collect::<Result<_, _>>()?;
    if has("-###") {
        jobs.iter().for_each(Job::show);
        return Ok(Some(ExitCode::SUCCESS));
    }
    write_database(clang, words, folder)?;
    let (mut status, mut missing) = (0, Vec::new());
    for job in &jobs {
        if is_shown {
            job.show();
        }
        // As clang does, it goes on with every step that needs nothing of one that has failed.
        let code = if job.step.0.iter().any(|word| missing.contains(word)) { status } else { job.run(targets) };
        if code != 0 {
            missing.extend(job.output.clone().filter(|output| output != "-"));
            status = if status == 0 { code } else { status };
        }
    }
    Ok(Some(status.into()))
}

/// clang writes what `-MJ` asks for only where it does not merely print its plan.
fn write_database(clang: &Step, words: &[String], folder: &Path) -> Result<(), Error> {
    let Some(index) = words.iter().rposition(|word| word.starts_with("-MJ") || word == "-gen-cdb-fragment-path") else {
        return Ok(());
    };
    let mut command = with_flags(clang, &[DRIVER_ONLY]);
    interrupts::output(command.env("TMPDIR", folder).stdin(Stdio::null()).stderr(Stdio::null()))
        .map_err(|error| cannot_run(clang, error))?;
    let joined = words[index].strip_prefix("-MJ").filter(|path| !path.is_empty());
    let path = PathBuf::from(text::to_os(joined.or(words.get(index + 1).map(String::as_str)).unwrap_or_default()));
    if !path.is_file() {
        return Ok(());
    }
    let entries = text::decode(&files::read(&path)?.1).replace(&format!(", \"{DRIVER_ONLY}\""), "");
    files::write(&path, &text::encode(&entries))
}

impl Job {
    fn new(targets: &Targets, mut step: Step, own: &[String]) -> Result<Self, Error> {
        let (output, for_llvm) = (step.value("-o").map(String::from), step.take_llvm_flags());
        let Some(action) = step.action() else { return Ok(Self { step, output, generation: None }) };
        if foreign::refusal(targets, &step).is_some() {
            return Ok(Self { step, output, generation: None });
        }
        let warnings = support::warnings(step.judge().map_err(Fault::unplaced)?, "", b"");
        let shown = warnings.iter().filter(|warning| step.is_error(warning).is_some());
        shown.for_each(|warning| say(&warning.to_string()));
        let flags = [step.own_flags(action), for_llvm, own.into()].concat();
        let spelled = [OsString::new()].into_iter().chain(flags.iter().map(|flag| text::to_os(flag))).collect();
        let respelled = words::respell(&Translated::command(), spelled).unwrap_or_else(|error| error.exit());
        let options = Translated::parse_from(respelled).code.options()?;
        let source = step.0.last().map(|source| text::to_os(source));
        let read = files::Inputs::new(source, &options.rules);
        output.iter().try_for_each(|output| read.protect_from(text::to_os(output).as_ref()))?;
        step.0[action] = "-emit-llvm".into();
        if step.value("-dependency-file").is_some() {
            step.0.extend(options.rules.iter().map(|file| format!("-fdepfile-entry={}", file.name)));
        }
        step.0.extend(["-o".into(), "-".into()]);
        Ok(Self { step, output, generation: Some((flags, options)) })
    }

    fn show(&self) {
        let Some((flags, _)) = &self.generation else { return say(&self.step.quoted()) };
        let ends = [["egraph-isel", "compile"], ["-o", self.output.as_deref().unwrap_or("-")]];
        let [start, end] = ends.map(|words| Vec::from(words.map(String::from)));
        say(&format!("{} |{}", self.step.quoted(), Step([start, flags.clone(), end].concat()).quoted()));
    }

    /// Reports its own errors, and returns its exit status.
    fn run(&self, targets: &Targets) -> u8 {
        let output = PathBuf::from(text::to_os(self.output.as_deref().unwrap_or("-")));
        let done = match &self.generation {
            Some((_, options)) => self.generate(options, &output, targets),
            None => match self.step.action().zip(foreign::refusal(targets, &self.step)) {
                Some((action, refusal)) => foreign::probe(&self.step, action, refusal).map(exit_code),
                None => interrupts::output(&mut self.step.command())
                    .map(|done| exit_code(done.status))
                    .map_err(|error| cannot_run(&self.step, error)),
            },
        };
        let code = done.unwrap_or_else(|error| {
            eprintln!("{error}");
            1
        });
        // As with clang, no build may take an older object for this source's.
        let is_ours = self.generation.is_some() && !files::is_standard_stream(&output);
        if code != 0 && is_ours && output.symlink_metadata().is_ok_and(|old| old.is_file()) {
            let _ = std::fs::remove_file(output);
        }
        code
    }

    fn generate(&self, options: &Options, output: &Path, targets: &Targets) -> Result<u8, Error> {
        let step = &self.step;
        let made =
            interrupts::output(step.command().stdout(Stdio::piped())).map_err(|error| cannot_run(step, error))?;
        if !made.status.success() {
            return Ok(exit_code(made.status));
        }
        let source = step.value("-main-file-name").unwrap_or("the input");
        let compiled = compile_module(targets, &format!("the IR of {source}"), &made.stdout, options)?;
        eprint!("{}", compiled.log);
        let mut has_failed = false;
        for mut warning in compiled.warnings {
            // Nobody sees the IR, so its lines would tell nothing.
            warning.in_input = Some(SourceLine { file: source.into(), line: 0, column: 0 });
            if let Some(is_error) = step.is_error(&warning) {
                say(&warning.render(is_error));
                has_failed |= is_error;
            }
        }
        if has_failed {
            return Ok(1);
        }
        if let Some(path) = step.value("-stack-usage-file") {
            files::write(text::to_os(path).as_ref(), &text::encode(&compiled.stack_usage))?;
        }
        files::write(output, &compiled.bytes).map(|()| 0)
    }
}
