//! The commands that clang's driver would run, as `clang -###` prints them.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::cli::interrupts;
use crate::support::{Error, text};

/// How the lines start that clang prints under `-###` and `-v` whatever the work is.
const BANNER: [&str; 6] =
    ["Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", "Configuration file: ", " (in-process)"];

/// One command, with the program first.
pub struct Step(pub Vec<String>);

pub struct Plan {
    pub steps: Vec<Step>,
    pub banner: Vec<String>,
    /// Anything else, which is clang's own warnings and errors.
    pub remarks: Vec<String>,
    pub is_valid: bool,
}

pub fn say(line: &str) {
    let _ = io::stderr().write_all(&text::encode(&format!("{line}\n")));
}

impl Step {
    pub fn value(&self, flag: &str) -> Option<&str> {
        self.0.windows(2).rev().find(|pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    pub fn is_front_end(&self) -> bool {
        self.0.get(1).is_some_and(|word| word == "-cc1")
    }

    /// Where it asks for code, if it does.
    pub fn action(&self) -> Option<usize> {
        let generates = self.is_front_end() && !self.0.iter().any(|word| word == "-emit-llvm");
        self.0.iter().position(|word| generates && (word == "-emit-obj" || word == "-S"))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(text::to_os(&self.0[0]));
        command.args(self.0[1..].iter().map(|word| text::to_os(word)));
        command
    }

    /// The command with some flags before its own, which may override them.
    pub fn with_flags(&self, flags: &[&str]) -> Command {
        let added = flags.iter().map(|&flag| flag.into());
        Self(self.0[..1].iter().cloned().chain(added).chain(self.0[1..].iter().cloned()).collect()).command()
    }

    pub fn cannot_run(&self, error: io::Error) -> Error {
        Error::plain(format!("cannot run `{}`: {error}", self.0[0]))
    }

    /// Runs it to its end, and keeps what it prints if `captures`.
    pub fn run(&self, captures: bool) -> Result<Output, Error> {
        let stdout = if captures { Stdio::piped() } else { Stdio::inherit() };
        interrupts::output(self.command().stdout(stdout)).map_err(|error| self.cannot_run(error))
    }

    /// Quoted as clang does, so that a shell reads each word as it is.
    pub fn quoted(&self) -> String {
        let escape = |c: char| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c]);
        self.0.iter().map(|word| format!(" \"{}\"", word.chars().flat_map(escape).collect::<String>())).collect()
    }
}

impl Plan {
    /// `clang` is the command with its arguments. The plan's temporary files are in `folder`.
    pub fn ask(mut clang: Command, folder: &Path) -> io::Result<Self> {
        clang.env("TMPDIR", folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let answer = interrupts::output(&mut clang)?;
        let printed = text::decode(&answer.stderr);
        let mut plan =
            Self { steps: Vec::new(), banner: Vec::new(), remarks: Vec::new(), is_valid: answer.status.success() };
        let mut rest = &*printed;
        while !rest.is_empty() {
            let mut ends = rest.match_indices('\n').map(|(end, _)| end + 1).chain([rest.len()]);
            // A command starts with a blank and a quote, and an argument may hold a line break.
            let words_until = |end| Some((end, shlex::split(&rest[..end])?));
            let step = if rest.starts_with(" \"") { ends.clone().find_map(words_until) } else { None };
            let line;
            (line, rest) = rest.split_at(step.as_ref().map(|step| step.0).or(ends.next()).unwrap_or(rest.len()));
            match step {
                Some((_, words)) => plan.steps.push(Step(words)),
                None if plan.banner.is_empty() && line.contains("clang version ")
                    || BANNER.iter().any(|start| line.starts_with(start)) =>
                {
                    plan.banner.push(line.trim_end().into())
                }
                None => plan.remarks.push(line.trim_end().into()),
            }
        }
        // Older versions exit with 0 after an error. The word may be coloured.
        plan.is_valid &= !plan.remarks.iter().any(|line| line.contains(": error: ") || line.contains("merror: "));
        Ok(plan)
    }
}
