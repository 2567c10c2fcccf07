//! `egraph-isel compile --out-dir`: many modules at once.

use std::collections::hash_map::Entry;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::files::{self, Status, output_name};
use super::findings::Format;
use crate::driver::{FileType, Options, Output, Targets, compile_module, thread_pool};
use crate::support::{Error, Map, decode, from_os, to_os};

struct Task {
    input: PathBuf,
    output: PathBuf,
}

#[derive(Serialize)]
struct Outcome {
    input: String,
    status: &'static str,
    #[serde(flatten)]
    details: Details,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details {
    Compiled { output: String, bytes: usize },
    Failed { message: String, line: Option<usize>, column: Option<usize> },
}

#[derive(Serialize)]
struct Summary {
    compiled: usize,
    failed: usize,
    results: Vec<Outcome>,
}

/// The arguments, with each `@list` replaced by its lines.
fn listed(arguments: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for argument in arguments {
        match from_os(argument).strip_prefix('@') {
            Some(list) if !argument.exists() => {
                let (name, bytes) = files::read(to_os(list).as_ref())?;
                if bytes.contains(&0) {
                    return Err(Error::plain(format!("the list `{name}` is not UTF-8")));
                }
                let text = decode(&bytes);
                let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
                paths.extend(lines.filter(|line| !line.is_empty()).map(|line| PathBuf::from(to_os(line))));
            }
            _ if files::is_standard_stream(argument) => {
                return Err(Error::plain("`--out-dir` needs files or folders to compile"));
            }
            _ => paths.push(argument.clone()),
        }
    }
    Ok(paths)
}

/// Each module in a folder with its path from there. A file keeps its folders if it lies below the current one.
fn modules(path: &Path) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
    if !path.is_dir() {
        let is_below = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let kept = if is_below { path } else { path.file_name().unwrap_or_default().as_ref() };
        return Ok(vec![(path.into(), kept.components().filter(|&part| part != Component::CurDir).collect())]);
    }
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let member = match &entry {
            Ok(entry) => entry.path().to_owned(),
            // What a link back to a folder leads to has been seen. A dangling one fails as a file, if it is a module.
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path().filter(|link| link.is_symlink()) {
                Some(link) => link.into(),
                None => return Err(Error::plain(format!("cannot read `{}`: {error}", path.display()))),
            },
        };
        if files::is_module(&member) && !member.is_dir() {
            found.push((member.clone(), member.strip_prefix(path).unwrap_or(&member).into()));
        }
    }
    if found.is_empty() {
        return Err(Error::plain(format!("the folder `{}` has no `.ll` or `.bc` files", path.display())));
    }
    Ok(found)
}

fn tasks(arguments: &[PathBuf], folder: &Path, options: &Options) -> Result<Vec<Task>, Error> {
    let (mut tasks, mut writers) = (Vec::<Task>::new(), Map::default());
    for path in listed(arguments)? {
        for (input, relative) in modules(&path)? {
            let output = folder.join(output_name(&relative, options.file_type));
            match writers.entry(output.clone()) {
                Entry::Vacant(vacant) => {
                    vacant.insert(tasks.len());
                    tasks.push(Task { input, output });
                }
                Entry::Occupied(known) if tasks[*known.get()].input == input => {}
                Entry::Occupied(known) => {
                    let [one, other, output] = [&tasks[*known.get()].input, &input, &output].map(|path| path.display());
                    return Err(Error::plain(format!("`{one}` and `{other}` would both be compiled to `{output}`")));
                }
            }
        }
    }
    Ok(tasks)
}

/// Returns what there is to say of it, and the size of the output. A folder is made only for a file that compiles.
fn compile_task(task: &Task, targets: &Targets, options: &Options) -> Result<(String, usize), Error> {
    let compiled = compile_file(targets, &task.input, None, options)?;
    if let (Some(parent), false) = (task.output.parent(), options.file_type == FileType::Null) {
        let unmade = |error| Error::plain(format!("cannot make `{}`: {error}", parent.display()));
        std::fs::create_dir_all(parent).map_err(unmade)?;
        files::write(&task.output, &compiled.bytes)?;
    }
    Ok((remarks(&compiled), compiled.bytes.len()))
}

pub fn run(targets: &Targets, arguments: &[PathBuf], folder: &Path, format: Format, options: Options) -> Status {
    let tasks = tasks(arguments, folder, &options)?;
    let read = files::Inputs::new(tasks.iter().map(|task| &task.input), &options.rules);
    tasks.iter().try_for_each(|task| read.protect_from(&task.output))?;
    let pool = thread_pool(options.threads.map_or(0, usize::from)).map_err(|fault| fault.unplaced())?;
    // The threads go to the files, if there are several.
    let options =
        Options { threads: if tasks.len() > 1 { Some(NonZeroUsize::MIN) } else { options.threads }, ..options };
    let progress = ProgressBar::new(tasks.len() as u64);
    let compile = |task: &Task| {
        let result = compile_task(task, targets, &options);
        progress.inc(1);
        result
    };
    let results: Vec<_> = pool.install(|| tasks.par_iter().with_max_len(1).map(compile).collect());
    progress.finish_and_clear();
    let failed = results.iter().filter(|result| result.is_err()).count();
    let mut summary = Summary { compiled: tasks.len() - failed, failed, results: Vec::new() };
    for (task, result) in tasks.iter().zip(results) {
        let input = task.input.display().to_string();
        let (status, details) = match result {
            Ok((log, bytes)) => {
                eprint!("{log}");
                ("compiled", Details::Compiled { output: task.output.display().to_string(), bytes })
            }
            Err(error) => {
                eprintln!("{error}\n");
                let (line, column) = (error.line(), error.column());
                ("failed", Details::Failed { message: error.message().into(), line, column })
            }
        };
        summary.results.push(Outcome { input, status, details });
    }
    let mut text = Vec::new();
    if format == Format::Json {
        serde_json::to_writer_pretty(&mut text, &summary).expect("it holds only numbers and strings");
        text.push(b'\n');
    } else {
        for outcome in summary.results.iter().filter(|outcome| matches!(outcome.details, Details::Failed { .. })) {
            let _ = writeln!(text, "failed: {}", outcome.input.escape_debug());
        }
        let _ = writeln!(text, "{} compiled, {failed} failed", summary.compiled);
    }
    files::write("-".as_ref(), &text)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Without an output, it only compiles.
pub fn compile_file(targets: &Targets, input: &Path, to: Option<&Path>, options: &Options) -> Result<Output, Error> {
    let (name, source) = files::read_module(input)?;
    let compiled = compile_module(targets, &name, &source, options)?;
    to.into_iter().try_for_each(|to| files::write(to, &compiled.bytes))?;
    Ok(compiled)
}

/// What the passes printed, and the warnings.
pub fn remarks(compiled: &Output) -> String {
    compiled.log.clone() + &compiled.warnings.iter().map(|warning| format!("{warning}\n")).collect::<String>()
}
