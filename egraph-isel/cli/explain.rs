//! `egraph-isel explain`

use std::path::PathBuf;
use std::process::ExitCode;

use super::compile::TargetFlags;
use super::files::{self, Status};
use super::findings::Format;
use crate::driver::{self, Selector, Targets};
use crate::workbench::{dot, explain, explanation_page};

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text, or - for standard input
    input: PathBuf,
    /// The function to explain
    #[arg(long, value_name = "NAME")]
    function: String,
    /// Say only what became of this rule, wherever its pattern starts
    #[arg(long, value_name = "RULE", conflicts_with_all = ["html", "dot"])]
    why_not: Option<String>,
    /// Where to write, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write a web page that draws the e-graph, beside the greedy selector's
    #[arg(long, conflicts_with_all = ["dot", "format"])]
    html: bool,
    /// Write the e-graph for Graphviz
    #[arg(long, conflicts_with = "format")]
    dot: bool,
    #[arg(long, default_value = "text")]
    format: Format,
    /// How to choose instructions
    #[arg(long, default_value = "dag")]
    selector: Selector,
    #[command(flatten)]
    target: TargetFlags,
}

pub fn run(targets: &Targets, arguments: Arguments) -> Status {
    let Arguments { input, function, why_not, output, html, dot: graphviz, format, selector, target } = arguments;
    let (name, source) = files::read_module(&input)?;
    let options = target.options()?;
    files::Inputs::new([&input], &options.rules).protect_from(&output)?;
    let text = driver::with_compilation(targets, &name, &source, &options, |compilation| {
        let explanation = explain(compilation, &source, &function, selector, why_not.as_deref())?;
        Ok(match format {
            _ if html && selector == Selector::Greedy => explanation_page(&[explanation]),
            _ if html => {
                explanation_page(&[explanation, explain(compilation, &source, &function, Selector::Greedy, None)?])
            }
            _ if graphviz => dot(&explanation),
            Format::Json => format!("{:#}\n", serde_json::json!(explanation)),
            Format::Text => explanation.text(),
        })
    })?;
    files::write(&output, text.as_bytes()).map(|()| ExitCode::SUCCESS)
}
