//! `egraph-isel rules fmt`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cli::files::{self, Status};
use crate::rules;
use crate::support::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Rule files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing; name the files that would change, and fail if there are any
    #[arg(long)]
    check: bool,
}

pub fn run(arguments: Arguments) -> Status {
    // No file is touched unless all can be read.
    let mut changed = Vec::new();
    for file in files::read_rules(&arguments.paths)? {
        let formatted = rules::format(&file.text).map_err(|fault| fault.locate(&file.name, file.text.as_bytes()))?;
        changed.extend((formatted != file.text).then_some((file.name, formatted)));
    }
    for (name, formatted) in &changed {
        if arguments.check {
            files::write(Path::new("-"), &text::encode(&format!("{name}\n")))?;
        } else {
            files::write(Path::new(&text::to_os(name)), &text::encode(formatted))?;
        }
    }
    Ok(if arguments.check && !changed.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
