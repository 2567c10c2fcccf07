//! File tests: IR with the code that it should give in its comments, after a line `; asm:`.

use std::path::{Path, PathBuf};

use clap::{CommandFactory, FromArgMatches, Parser};

use super::selection::{Selection, is_path};
use crate::cli::compile::CodeFlags;
use crate::cli::files;
use crate::cli::findings::Tally;
use crate::cli::words::respell;
use crate::driver::{self, FileType, Options, Targets};
use crate::support::{Error, Fault, decode, encode};

const MARKER: &str = "; asm:";
const FLAGS: &str = "; flags:";
/// These say nothing of which code was chosen.
const NOISE: [&str; 7] = [".file", ".globl", ".type", ".p2align", ".size", ".section", ".cfi_"];

#[derive(Parser)]
#[command(name = "; flags:", args_override_self = true)]
struct Flags {
    #[command(flatten)]
    code: CodeFlags,
}

/// Takes the tests out of what is asked for. In a folder, a module without the marker is no test.
pub fn take(wanted: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>, Error> {
    let mut tests = Vec::from_iter(wanted.extract_if(.., |path| files::is_module(path)));
    for folder in std::mem::take(wanted) {
        let (members, count) = (if is_path(&folder) { files::members(&folder) } else { Vec::new() }, tests.len());
        for module in members.iter().filter(|member| files::is_module(member)) {
            let is_test = decode(&files::read(module)?.1).lines().any(|line| line.trim() == MARKER);
            tests.extend(is_test.then(|| module.clone()));
        }
        wanted.extend(
            (tests.len() == count || members.iter().any(|member| files::is_rule_file(member))).then_some(folder),
        );
    }
    Ok(tests)
}

pub fn run(
    targets: &Targets,
    path: &Path,
    selection: &Selection,
    blesses: bool,
    tally: &mut Tally,
) -> Result<(), Error> {
    let (name, bytes) = files::read(path)?;
    let text = decode(&bytes);
    let start: usize = text.split_inclusive('\n').take_while(|line| line.trim() != MARKER).map(str::len).sum();
    let (target, outcome) = match compile(targets, path, &name, &text, selection) {
        Ok((target, actual)) => {
            let (expected, rest) = split_expectation(&text[start..]);
            let outcome = match &expected[..] {
                _ if expected == actual => Ok(()),
                _ if blesses => files::write(path, &encode(&blessed(&text[..start], &actual, rest))),
                [] => {
                    Err(Fault::at(0, "this test expects no code yet").help("`--bless` writes it").locate(&name, &bytes))
                }
                _ => Err(difference(&text, start, &expected, &actual).locate(&name, &bytes)),
            };
            (target, outcome)
        }
        Err(error) => ("", Err(error)),
    };
    tally.add_file(target, &name, outcome);
    Ok(())
}

/// The architecture, and the lines of the code.
fn compile(
    targets: &Targets,
    path: &Path,
    name: &str,
    text: &str,
    selection: &Selection,
) -> Result<(&'static str, Vec<String>), Error> {
    let flags = Vec::from_iter(text.lines().filter_map(|line| line.trim_start_matches('\u{feff}').strip_prefix(FLAGS)))
        .join(" ");
    let wrong = |why: &str| Fault::at(text.find(FLAGS).unwrap_or(0) as u32, why).locate(name, text.as_bytes());
    let words = shlex::split(&flags).ok_or_else(|| wrong("a quote is not closed"))?;
    let words =
        respell(&Flags::command(), [FLAGS.into()].into_iter().chain(words.into_iter().map(Into::into)).collect());
    let parsed = words
        .and_then(|words| Flags::command().try_get_matches_from(words))
        .and_then(|matches| Flags::from_arg_matches(&matches));
    let first_line =
        |error: clap::Error| wrong(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "));
    let own = parsed.map_err(first_line)?.code.beside(path.parent().unwrap_or(path)).options()?;
    let paths =
        Vec::from_iter(selection.rules.iter().chain(selection.wanted.iter().filter(|own| is_path(own))).cloned());
    let mut rules = files::read_rules(&paths)?;
    let identity = |file: &driver::RuleFile| Path::new(&file.name).canonicalize().ok();
    let more = Vec::from_iter(
        own.rules.iter().filter(|file| !rules.iter().any(|known| identity(known) == identity(file))).cloned(),
    );
    // What has been loaded serves only one list of files.
    let fresh = (!more.is_empty()).then(|| Targets::new(targets.all));
    rules.extend(more);
    let options = Options {
        rules,
        file_type: FileType::Assembly,
        triple: own.triple.clone().or(selection.target.clone()),
        ..own
    };
    driver::with_compilation(fresh.as_ref().unwrap_or(targets), name, &encode(text), &options, |compilation| {
        let output = driver::compile(compilation)?;
        let assembly = decode(&output.bytes);
        let is_code = |line: &&str| !line.is_empty() && !NOISE.iter().any(|word| line.trim().starts_with(word));
        let lines = assembly.lines().filter(is_code).map(|line| line.replace('\t', "  ").trim_end().into());
        Ok((compilation.input.description.names[0], lines.collect()))
    })
}

/// The comments after the marker, and whatever follows them.
fn split_expectation(tail: &str) -> (Vec<String>, &str) {
    let own = Vec::from_iter(tail.split_inclusive('\n').take_while(|line| line.trim_start().starts_with(';')));
    let code = |line: &&str| line.trim().trim_start_matches(';').strip_prefix(' ').unwrap_or_default().to_owned();
    (own.iter().skip(1).map(code).collect(), &tail[own.iter().map(|line| line.len()).sum()..])
}

fn blessed(head: &str, code: &[String], rest: &str) -> String {
    let end = if head.contains("\r\n") { "\r\n" } else { "\n" };
    let comments: String = code.iter().map(|line| format!("; {line}{end}")).collect();
    format!("{head}{}{MARKER}{end}{comments}{rest}", if head.ends_with('\n') { "" } else { end })
}

/// Points at the first line that differs.
fn difference(text: &str, start: usize, expected: &[String], actual: &[String]) -> Fault {
    let same = expected.iter().zip(actual).take_while(|(one, other)| one == other).count();
    let skipped: usize = text[start..].split_inclusive('\n').take((1 + same).min(expected.len())).map(str::len).sum();
    let fault = Fault::at((start + skipped) as u32, "the code differs from what this test expects");
    let changes = similar::capture_diff_slices(similar::Algorithm::Myers, expected, actual);
    let changes = changes
        .iter()
        .flat_map(|change| change.iter_changes(expected, actual))
        .filter(|change| change.tag() != similar::ChangeTag::Equal);
    changes
        .fold(fault, |fault, change| fault.note(format!("{} {}", change.tag(), change.value().trim())))
        .help("if the new code is right, `--bless` writes it")
}
