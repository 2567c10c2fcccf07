//! `egraph-isel cc`: clang's own driver plans the work, and this takes over the steps that would generate code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use clap::Parser;

use super::compile::CodeFlags;
use super::files;
use super::setup::{Loaded, find_target, with_rules};
use crate::diagnostic::{Error, Fault};

/// Starts a flag of `compile` among clang's.
const OWN_FLAG: &str = "-fisel=";

/// The flags that decide what only clang's code generator would do, so that ignoring them would be wrong.
const REFUSED: [&str; 9] = [
    "-flto",
    "-femulated-tls",
    "-fpatchable-function-entry",
    "-fxray-instrument",
    "-fsplit-stack",
    "-fstack-clash-protection",
    "-fbasic-block-sections",
    "-exception-model=sjlj",
    "-fno-use-init-array",
];

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// clang's arguments. -fisel=FLAG gives a flag to `compile`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<OsString>,
}

#[derive(Parser)]
#[command(name = "egraph-isel cc", args_override_self = true)]
struct Translated {
    #[command(flatten)]
    code: CodeFlags,
}

/// One command of clang's plan.
struct Step(Vec<String>);

impl Step {
    fn value(&self, flag: &str) -> Option<&str> {
        self.0.windows(2).rev().find(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    /// Where it asks for code, if it does.
    fn action(&self) -> Option<usize> {
        let is_front_end = self.0.get(1).is_some_and(|word| word == "-cc1");
        self.0
            .iter()
            .position(|word| word == "-emit-obj" || word == "-S")
            .filter(|_| is_front_end && !self.0.iter().any(|word| word == "-emit-llvm"))
    }

    /// What the IR does not say, as flags of `compile`.
    fn flags(&self, action: usize) -> Vec<String> {
        let level = self.0.iter().rev().find(|word| word.starts_with("-O")).filter(|&word| word != "-O0");
        let mut flags = vec![
            format!("--filetype={}", if self.0[action] == "-S" { "asm" } else { "obj" }),
            format!(
                "--relocation-model={}",
                if self.value("-mrelocation-model") == Some("static") { "static" } else { "pic" }
            ),
            format!("-O{}", if level.is_some() { 2 } else { 0 }),
        ];
        flags.extend(self.value("-target-cpu").map(|cpu| format!("--mcpu={cpu}")));
        let same = [
            ("-ffunction-sections", "--function-sections"),
            ("-fdata-sections", "--data-sections"),
            ("-enable-tlsdesc", "--enable-tlsdesc"),
        ];
        flags.extend(same.iter().filter(|pair| self.0.iter().any(|word| word == pair.0)).map(|pair| pair.1.into()));
        flags
    }
}

fn cannot_run(program: impl AsRef<Path>, error: std::io::Error) -> Error {
    Error::plain(format!("cannot run `{}`: {error}", program.as_ref().display()))
}

fn execute(command: &mut Command) -> Result<ExitStatus, Error> {
    command.status().map_err(|error| cannot_run(command.get_program(), error))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

fn find_clang() -> Result<PathBuf, Error> {
    let named = std::env::var_os("EGRAPH_ISEL_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
    named.or_else(|| files::llvm_tool("clang")).ok_or_else(|| {
        Fault::nowhere("clang is not on the `PATH`")
            .help("install clang 16 to 22, or name it in `EGRAPH_ISEL_CLANG`")
            .unplaced()
    })
}

/// The commands that `clang -###` prints, each of which starts with a blank and a quote, and its other lines.
fn read_plan(mut text: &str) -> (Vec<Step>, Vec<&str>) {
    let (mut steps, mut others) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        let mut ends = text.match_indices('\n').map(|(end, _)| end + 1).chain([text.len()]);
        // An argument may hold a line break.
        let command = text
            .starts_with(" \"")
            .then(|| ends.clone().find_map(|end| Some((end, shlex::split(&text[..end])?))))
            .flatten();
        let (line, rest) =
            text.split_at(command.as_ref().map(|command| command.0).or(ends.next()).unwrap_or(text.len()));
        match command {
            Some((_, words)) => steps.push(Step(words)),
            None => others.push(line.trim_end()),
        }
        text = rest;
    }
    (steps, others)
}

/// Has clang write IR in place of code, and compiles that.
fn generate(step: &Step, action: usize, own: &[OsString], loaded: &Loaded) -> Result<ExitStatus, Error> {
    find_target(step.value("-triple").unwrap_or_default())
        .map_err(|fault| fault.help("pass `--target=` with the triple of a supported target").unplaced())?;
    let flags = [OsString::new()]
        .into_iter()
        .chain(step.flags(action).into_iter().map(OsString::from))
        .chain(own.iter().cloned());
    let options = Translated::parse_from(super::with_two_dashes(flags.collect())).code.options()?;
    let (mut words, output) = (step.0.clone(), Path::new(step.value("-o").unwrap_or("-")));
    words[action] = "-emit-llvm".into();
    let mut front_end = Command::new(&words[0]);
    let made = front_end.args(&words[1..]).args(["-o", "-"]).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let made = made.map_err(|error| cannot_run(&words[0], error))?;
    if made.status.success() {
        let name = format!("the IR of {}", step.value("-main-file-name").unwrap_or("the input"));
        let compiled = with_rules(loaded, &name, &made.stdout, &options, |compilation| compilation.run())?;
        eprint!("{}", compiled.log);
        files::write(output, &compiled.bytes)?;
    }
    Ok(made.status)
}

pub fn run(words: Vec<OsString>) -> Result<ExitCode, Error> {
    let own_flag = |word: &OsString| word.to_str()?.strip_prefix(OWN_FLAG).map(OsString::from);
    let own = Vec::from_iter(words.iter().filter_map(own_flag));
    let (clang, words) = (find_clang()?, Vec::from_iter(words.into_iter().filter(|word| own_flag(word).is_none())));
    let failure = |error| cannot_run(&clang, error);
    // The plan names temporary files, which must be private and gone at the end.
    let folder = tempfile::tempdir().map_err(failure)?;
    let plan = Command::new(&clang)
        .arg("-###")
        .args(&words)
        .env("TMPDIR", folder.path())
        .stdin(Stdio::null())
        .output()
        .map_err(failure)?;
    let text = String::from_utf8_lossy(&plan.stderr);
    let (steps, others) = read_plan(&text);
    if let Some(word) = steps
        .iter()
        .flat_map(|step| &step.0)
        .find(|word| REFUSED.iter().any(|flag| word.split('=').next() == Some(flag) || word == flag))
    {
        return Err(Error::plain(format!("`{word}` needs clang's own code generator, and is not supported")));
    }
    if !plan.status.success() || others.iter().any(|line| line.contains(": error: ")) {
        others
            .iter()
            .filter(|line| line.contains("error: ") || line.contains("note: "))
            .for_each(|line| eprintln!("{line}"));
        return Ok(ExitCode::FAILURE);
    }
    if words.iter().all(|word| word != "-###") && steps.iter().any(|step| step.action().is_some()) {
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::plain("an argument or a path is not UTF-8"));
        }
        others.iter().filter(|line| line.contains(": warning: ")).for_each(|line| eprintln!("{line}"));
        let loaded = Loaded::default();
        for step in &steps {
            if words.iter().any(|word| word == "-v") {
                eprintln!(" {}", step.0.join(" "));
            }
            let status = match step.action() {
                Some(action) => generate(step, action, &own, &loaded)?,
                None => execute(Command::new(&step.0[0]).args(&step.0[1..]))?,
            };
            if !status.success() {
                return Ok(exit_code(status));
            }
        }
        return Ok(ExitCode::SUCCESS);
    }
    execute(Command::new(&clang).args(&words)).map(exit_code)
}
