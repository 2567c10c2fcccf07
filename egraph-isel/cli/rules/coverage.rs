//! `egraph-isel rules coverage`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::cli::compile::TargetFlags;
use crate::cli::files::{self, Status};
use crate::cli::findings::Format;
use crate::driver::{self, Options, Selector, Targets};
use crate::workbench::coverage;

#[derive(clap::Args)]
pub struct Coverage {
    /// Modules of LLVM IR
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Only the rules with this in their names
    #[arg(long, value_name = "NAME", default_value = "")]
    filter: String,
    #[command(flatten)]
    target: TargetFlags,
    /// How to choose instructions
    #[arg(long, default_value = "dag")]
    selector: Selector,
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Coverage {
    pub fn run(self, targets: &Targets) -> Status {
        let (options, mut usage) = (Options { selector: self.selector, ..self.target.options()? }, BTreeMap::new());
        for input in &self.inputs {
            let (name, source) = files::read_module(input)?;
            driver::with_compilation(targets, &name, &source, &options, |compilation| {
                coverage::measure(compilation, &mut usage)
            })?;
        }
        let mut rows: Vec<(String, coverage::Usage)> =
            usage.into_iter().filter(|row| row.0.contains(&self.filter)).collect();
        rows.sort_by_key(|(_, usage)| std::cmp::Reverse((usage.extracted, usage.matched)));
        let text = if self.format == Format::Json {
            let row = |(name, usage): &(String, coverage::Usage)| serde_json::json!({"name": name, "matched": usage.matched, "extracted": usage.extracted, "nodes": usage.nodes, "microseconds": usage.microseconds.round()});
            format!("{:#}\n", serde_json::json!({"rules": rows.iter().map(row).collect::<Vec<_>>()}))
        } else {
            let row = |(name, usage): &(String, coverage::Usage)| {
                let (matched, extracted, time) = (usage.matched, usage.extracted, usage.microseconds / 1000.0);
                format!("{name:<32} {matched:>9} {extracted:>9} {:>9} {time:>9.2}\n", usage.nodes)
            };
            let matched = rows.iter().filter(|row| row.1.matched > 0).count();
            let extracted = rows.iter().filter(|row| row.1.extracted > 0).count();
            let table: String = rows.iter().map(row).collect();
            let total = format!("{} rules, {matched} matched, {extracted} extracted", rows.len());
            format!("{:<32}   matched extracted     nodes   time/ms\n{table}{total}\n", "rule")
        };
        files::write(Path::new("-"), text.as_bytes()).map(|()| ExitCode::SUCCESS)
    }
}
