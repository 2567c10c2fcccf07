//! `egraph-isel rules suggest`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::compile::TargetFlags;
use super::files::{self, Status};
use super::findings::Format;
use crate::driver::{self, Targets};
use crate::prove::Prover;
use crate::support::Fault;
use crate::workbench::{Census, Suggestion};

/// A rule that takes Z3 longer is passed over.
const PROOF_SECONDS: u32 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// Modules of LLVM IR, all for one target
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// How many of the most frequent fragments to search equivalents for
    #[arg(long, value_name = "N", default_value_t = 100)]
    fragments: usize,
    #[command(flatten)]
    target: TargetFlags,
    #[arg(long, default_value = "text")]
    format: Format,
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let (options, prover) =
        (arguments.target.options()?, Prover::new(PROOF_SECONDS, None).map_err(|fault| fault.unplaced())?);
    let (mut census, mut first, mut found) = (Census::default(), None, Vec::new());
    for (number, input) in (1..).zip(&arguments.inputs) {
        let (name, source) = files::read_module(input)?;
        driver::with_compilation(targets, &name, &source, &options, |compilation| {
            let own = targets.find(compilation.triple)?.names[0];
            if *first.get_or_insert(own) != own {
                return Err(Fault::nowhere(format!("`{name}` is for another target than the files before it")));
            }
            census.add(compilation)?;
            if number == arguments.inputs.len() {
                found = census.suggest(compilation.rules, arguments.fragments, &prover)?;
            }
            Ok(())
        })?;
    }
    let entry = |own: &Suggestion| {
        format!("\n;; {} bytes in {} places, instead of {}\n{}\n", own.bytes, own.occurrences, own.replaces, own.rule)
    };
    let text = match arguments.format {
        Format::Json => format!("{:#}\n", serde_json::json!({"suggestions": found})),
        Format::Text => {
            format!("(version 1)\n;; {} proven rules\n{}", found.len(), found.iter().map(entry).collect::<String>())
        }
    };
    files::write(Path::new("-"), text.as_bytes()).map(|()| ExitCode::SUCCESS)
}
