//! `egraph-isel cc`: clang's own driver plans the work, and this takes over the steps that would generate code.

mod flags;
mod foreign;
mod job;
mod link;
mod plan;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use crate::cli::files::{self, Status};
use crate::cli::interrupts;
use crate::driver::Targets;
use crate::support::{Error, Fault, INSTALL_CLANG, find_clang, text};
use job::{Build, Job};
use plan::{Plan, Step, say};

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
        None => Err(clang.cannot_run(clang.command().exec())),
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
    let plan = Plan::ask(clang.with_flags(flags), folder).map_err(|error| clang.cannot_run(error))?;
    let is_ours = |step: &Step| step.action().is_some() || link::may_link_bitcode(step) || link::needs_lld(step, words);
    if plan.is_valid && (has(DRIVER_ONLY) || !plan.steps.iter().any(is_ours)) {
        return Ok(None);
    }
    let is_shown = has("-###") || has("-v");
    let banner = if is_shown { &plan.banner[..] } else { &[] };
    banner.iter().chain(&plan.remarks).for_each(|line| say(line));
    if !plan.is_valid {
        return Ok(Some(ExitCode::FAILURE));
    }
    let build = Build { targets, clang, words, own, folder };
    let jobs: Vec<Job> = plan.steps.into_iter().map(|step| Job::new(&build, step)).collect::<Result<_, _>>()?;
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
        let code = if job.step.0.iter().any(|word| missing.contains(word)) { status } else { job.run(&build) };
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
    let mut command = clang.with_flags(&[DRIVER_ONLY]);
    interrupts::output(command.env("TMPDIR", folder).stdin(Stdio::null()).stderr(Stdio::null()))
        .map_err(|error| clang.cannot_run(error))?;
    let joined = words[index].strip_prefix("-MJ").filter(|path| !path.is_empty());
    let path = PathBuf::from(text::to_os(joined.or(words.get(index + 1).map(String::as_str)).unwrap_or_default()));
    if !path.is_file() {
        return Ok(());
    }
    let entries = text::decode(&files::read(&path)?.1).replace(&format!(", \"{DRIVER_ONLY}\""), "");
    files::write(&path, &text::encode(&entries))
}
