//! A step of clang's plan as it is run here.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use clap::{CommandFactory, Parser};

use super::flags::Translated;
use super::foreign;
use super::link::{self, Optimised};
use super::plan::{Step, say};
use crate::cli::{files, interrupts, words};
use crate::driver::{FileType, Options, Targets, compile_module};
use crate::support::{self, Error, Fault, SourceLine, text};

/// What the jobs of one command share.
pub struct Build<'a> {
    pub targets: &'a Targets,
    /// The user's command, its words with those of response files, and what `-fisel=` gives.
    pub clang: &'a Step,
    pub words: &'a [String],
    pub own: &'a [String],
    pub folder: &'a Path,
}

pub struct Job {
    pub step: Step,
    pub output: Option<String>,
    kind: Kind,
}

enum Kind {
    Unchanged,
    /// It now writes IR. With the flags of `compile`, and what they come to.
    Generate(Vec<String>, Box<Options>),
    /// For a target that is not supported: where it asks for code, and what to say if it needs some.
    Foreign(usize, Error),
    /// With the flags of `compile` for any bitcode among its inputs.
    Link(Vec<String>),
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

fn options(flags: &[String]) -> Result<Options, Error> {
    let spelled = [OsString::new()].into_iter().chain(flags.iter().map(|flag| text::to_os(flag))).collect();
    let respelled = words::respell(&Translated::command(), spelled).unwrap_or_else(|error| error.exit());
    Translated::parse_from(respelled).code.options()
}

impl Step {
    fn warn(&self, faults: Vec<Fault>) {
        let warnings = support::warnings(faults, "", b"");
        let shown = warnings.iter().filter(|warning| self.is_error(warning).is_some());
        shown.for_each(|warning| say(&warning.to_string()));
    }
}

impl Job {
    pub fn new(build: &Build, mut step: Step) -> Result<Self, Error> {
        let output = step.value("-o").map(String::from);
        if link::needs_lld(&step, build.words)
            || link::is_lld(&step) && step.0.iter().any(|word| word.ends_with("emit-asm"))
        {
            let fault = Fault::nowhere("this link would have LLVM generate the code for `-flto`");
            return Err(fault.help("link with `-fuse-ld=lld`, and without `--lto-emit-asm`").unplaced());
        }
        if link::may_link_bitcode(&step) {
            let flags = [link::link_flags(&mut step), build.own.into()].concat();
            return Ok(Self { step, output, kind: Kind::Link(flags) });
        }
        let for_llvm = step.take_llvm_flags();
        if let (Some(flag), true) =
            (build.own.first(), step.writes_bitcode_for_link() && build.words.iter().any(|word| word == "-c"))
        {
            options(build.own)?;
            let fault =
                Fault::nowhere(format!("`-fisel={flag}` has no effect here, since `-flto` generates code at the link"));
            step.warn(vec![fault.help("give it to the command that links")]);
        }
        let Some(action) = step.action() else { return Ok(Self { step, output, kind: Kind::Unchanged }) };
        if let Some(refusal) = foreign::refusal(build.targets, &step) {
            return Ok(Self { step, output, kind: Kind::Foreign(action, refusal) });
        }
        step.warn(step.judge().map_err(Fault::unplaced)?);
        let flags = [step.own_flags(action), for_llvm, build.own.into()].concat();
        let options = options(&flags)?;
        let source = step.0.last().map(|source| text::to_os(source));
        let read = files::Inputs::new(source, &options.rules);
        output.iter().try_for_each(|output| read.protect_from(text::to_os(output).as_ref()))?;
        step.0[action] = "-emit-llvm".into();
        if step.value("-dependency-file").is_some() {
            step.0.extend(options.rules.iter().map(|file| format!("-fdepfile-entry={}", file.name)));
        }
        step.0.extend(["-o".into(), "-".into()]);
        Ok(Self { step, output, kind: Kind::Generate(flags, options.into()) })
    }

    pub fn show(&self) {
        let Kind::Generate(flags, _) = &self.kind else { return say(&self.step.quoted()) };
        let ends = [["egraph-isel", "compile"], ["-o", self.output.as_deref().unwrap_or("-")]];
        let [start, end] = ends.map(|words| Vec::from(words.map(String::from)));
        say(&format!("{} |{}", self.step.quoted(), Step([start, flags.clone(), end].concat()).quoted()));
    }

    /// Reports its own errors, and returns its exit status.
    pub fn run(&self, build: &Build) -> u8 {
        let output = PathBuf::from(text::to_os(self.output.as_deref().unwrap_or("-")));
        let done = match &self.kind {
            Kind::Unchanged => self.step.run(false).map(|done| exit_code(done.status)),
            Kind::Generate(_, options) => {
                let source = self.step.value("-main-file-name").unwrap_or("the input");
                generate(build, &self.step, source, options, &output)
            }
            Kind::Foreign(action, refusal) => foreign::probe(&self.step, *action, refusal).map(exit_code),
            Kind::Link(flags) => self.link(build, flags),
        };
        let code = done.unwrap_or_else(|error| {
            eprintln!("{error}");
            1
        });
        // As with clang, no build may take an older file for this one.
        let is_ours = matches!(self.kind, Kind::Generate(..) | Kind::Link(_)) && !files::is_standard_stream(&output);
        if code != 0 && is_ours && output.symlink_metadata().is_ok_and(|old| old.is_file()) {
            let _ = std::fs::remove_file(output);
        }
        code
    }

    fn link(&self, build: &Build, flags: &[String]) -> Result<u8, Error> {
        let optimised = Optimised::new(&self.step)?;
        if optimised.finished.status.success() && !optimised.has_bitcode() {
            return Ok(exit_code(self.step.run(false)?.status));
        }
        let _ = std::io::stderr().write_all(&optimised.finished.stderr);
        if !optimised.finished.status.success() {
            return Ok(exit_code(optimised.finished.status));
        }
        let mut query = build.clang.with_flags(&["-print-effective-triple"]);
        let triple = interrupts::output(query.stdout(Stdio::piped()).stderr(Stdio::null()));
        let triple = text::decode(&triple.map_err(|error| build.clang.cannot_run(error))?.stdout).trim().to_owned();
        let mut printer = optimised.printer(&build.clang.0[0], &triple, build.folder)?;
        printer.0.extend(build.words.iter().filter(|word| *word == "-w").cloned());
        let object = build.folder.join("lto.o");
        let code = generate(build, &printer, "the linked program", &options(flags)?, &object)?;
        if code != 0 {
            return Ok(code);
        }
        let link = optimised.replace_bitcode(&self.step, &object, build.folder)?;
        if Optimised::new(&link)?.has_bitcode() {
            let fault = Fault::nowhere("the link needs more bitcode after its code has been generated");
            return Err(fault
                .help("compile runtime libraries without `-flto`, and no file with `-ffat-lto-objects`")
                .unplaced());
        }
        Ok(exit_code(link.run(false)?.status))
    }
}

/// Compiles the IR that `step` prints.
fn generate(build: &Build, step: &Step, source: &str, options: &Options, output: &Path) -> Result<u8, Error> {
    let made = step.run(true)?;
    if !made.status.success() {
        return Ok(exit_code(made.status));
    }
    let split_dwarf_output = step.value("-split-dwarf-output").filter(|_| options.file_type == FileType::Object);
    let options = Options { extracts_split_dwarf: split_dwarf_output.is_some(), ..options.clone() };
    let compiled = compile_module(build.targets, &format!("the IR of {source}"), &made.stdout, &options)?;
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
    split_dwarf_output.iter().try_for_each(|path| files::write(text::to_os(path).as_ref(), &compiled.split_dwarf))?;
    files::write(output, &compiled.bytes).map(|()| 0)
}
