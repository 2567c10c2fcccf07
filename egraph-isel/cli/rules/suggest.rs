//! `egraph-isel rules suggest`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cli::compile::TargetFlags;
use crate::cli::files::{self, Status};
use crate::cli::findings::Format;
use crate::cli::runs::{run_llc, run_selector};
use crate::driver::{Options, Targets};
use crate::prove::Prover;
use crate::support::{Error, Fault};
use crate::workbench::{Corpus, Suggestion, Suggestions};

/// A rule that takes Z3 longer is passed over.
const PROOF_SECONDS: u32 = 2;
const VERSION: &str = "(version 1)\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// Modules of LLVM IR or folders of them, all for one target
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// How many of the costliest fragments to search two instructions for; 30 times as many are searched for one
    #[arg(long, value_name = "N", default_value_t = 100)]
    fragments: usize,
    /// Also try the instruction sequences of this llc, from the functions that it makes smaller
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Append the rules to this file. If it exists, they are those that save more on top of it
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let mut options = Options { no_outlining: true, threads: NonZeroUsize::new(1), ..arguments.target.options()? };
    let (prover, inputs) =
        (Prover::new(PROOF_SECONDS, None).map_err(Fault::unplaced)?, files::modules(&arguments.inputs)?);
    arguments.write.iter().try_for_each(|path| files::Inputs::new(&inputs, &[]).protect_from(path))?;
    let existing = arguments.write.as_ref().filter(|path| path.exists());
    for file in files::read_rules(&Vec::from_iter(existing.cloned()))? {
        if options.rules.iter().all(|known| known.text != file.text) {
            options.rules.push(file);
        }
    }
    let mut corpus = Corpus::new(targets, &options);
    for input in &inputs {
        let (name, source) = files::read_module(input)?;
        let theirs =
            |llc: &PathBuf| run_llc(llc, &name, &source, &options, &run_selector(targets, &name, &source, &options)?.1);
        let rival = arguments.llc.as_ref().map(theirs).transpose()?.and_then(|run| run.object);
        corpus.add(name, source, rival.as_deref())?;
    }
    let found = corpus.suggest(arguments.fragments, &prover)?;
    if let Some(path) = &arguments.write {
        append(path, existing.is_some(), &entries(&found))?;
    }
    let Suggestions { suggestions, unit, together } = &found;
    let text = match arguments.format {
        Format::Json => format!("{:#}\n", serde_json::json!(found)),
        Format::Text => format!(
            "{VERSION};; {} proven rules, which together save {together} {unit}\n{}",
            suggestions.len(),
            entries(&found)
        ),
    };
    files::write(Path::new("-"), text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn entries(found: &Suggestions) -> String {
    let entry = |own: &Suggestion| {
        format!("\n;; Saves {} {}. Without it: {}\n{}\n", own.bytes, found.unit, own.replaces, own.rule)
    };
    found.suggestions.iter().map(entry).collect()
}

fn append(path: &Path, exists: bool, entries: &str) -> Result<(), Error> {
    let old = if exists { files::read(path)?.1 } else { VERSION.into() };
    let new = if old.ends_with(b"\r\n") { entries.replace('\n', "\r\n") } else { entries.into() };
    files::write(path, &[old, new.into()].concat())
}
