//! `egraph-isel rules list`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::Serialize;

use crate::cli::files::{self, Status};
use crate::cli::findings::Format;
use crate::driver::Targets;
use crate::rules::RuleSet;
use crate::support::{Error, Fault};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only what has one of these in its name, or in that of its file
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The architecture [default: each that the added files suit]
    #[arg(long)]
    target: Option<String>,
    /// A rule file, or a folder of them, to load as well
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Entry {
    target: &'static str,
    /// The word that its form starts with, or `off`.
    kind: &'static str,
    name: String,
    instances: usize,
    file: String,
    line: usize,
    /// Why it is off, or what a user's line has changed.
    note: Option<String>,
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let added = files::read_rules(&arguments.rules)?;
    let chosen = match &arguments.target {
        Some(triple) => vec![targets.find(triple).map_err(Fault::unplaced)?],
        None => targets.all.iter().collect(),
    };
    let added_count = |target| targets.count_own(target, &added);
    let mut read = Vec::from_iter(chosen.into_iter().map(|target| (target, targets.read_rules(target, &added))));
    let best = read.iter().map(|(target, (_, faults))| (added_count(target), faults.len())).min();
    read.retain(|(target, (_, faults))| Some((added_count(target), faults.len())) == best);
    let mut all = Vec::new();
    for (target, (set, faults)) in read {
        if !faults.is_empty() {
            return Err(Error::join(faults.into_iter().map(|fault| set.locate(fault)).collect()));
        }
        all.extend(entries(target.names[0], &set));
    }
    let is_named =
        |entry: &Entry| arguments.names.iter().any(|part| entry.name.contains(part) || entry.file.contains(part));
    all.retain(|entry| arguments.names.is_empty() || is_named(entry));
    let line = |Entry { target, kind, name, instances, file, line, note }: &Entry| {
        let note = note.as_ref().map_or(String::new(), |note| format!(" ({note})"));
        format!("{target:<12} {kind:<9} {name:<40} {instances:>4}  {file}:{line}{note}\n")
    };
    let text = match arguments.format {
        Format::Json => format!("{:#}\n", serde_json::json!({"entries": all})),
        Format::Text => all.iter().map(line).collect(),
    };
    files::write(Path::new("-"), text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn entries(target: &'static str, set: &RuleSet) -> Vec<Entry> {
    let entry = |kind, name: &str, instances, offset, note| {
        let (file, line) = set.place(offset);
        Entry { target, kind, name: name.into(), instances, file: file.into(), line, note }
    };
    let instructions = set.isa.instructions.iter().map(|record| {
        let (ban, cost) = (
            record.ban.as_ref().map(|why| format!("banned, since {why}")),
            record.cost.map(|cost| format!("costs {cost}")),
        );
        entry(if record.library.is_some() { "routine" } else { "inst" }, &record.name, 1, record.offset, ban.or(cost))
    });
    let rules = set.rules.chunk_by(|one, other| one.name == other.name && one.offset == other.offset);
    let rules = rules.map(|own| entry(own[0].purpose.word(), &own[0].name, own.len(), own[0].offset, None));
    let absent = set.absent.chunk_by(|one, other| one.offset == other.offset && one.reason == other.reason);
    let absent = absent.map(|own| entry("off", &own[0].name, 0, own[0].offset, Some(own[0].reason.clone())));
    instructions.chain(rules).chain(absent).collect()
}
