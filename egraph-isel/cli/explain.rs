//! `egraph-isel explain`

use std::path::PathBuf;
use std::process::ExitCode;

use super::compile::TargetFlags;
use super::findings::Format;
use super::{files, setup};
use crate::diagnostic::Error;
use crate::options::Selector;
use crate::workbench::explain::{dot, explain, page};

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR as text, or - for standard input
    input: PathBuf,
    /// The function to explain
    #[arg(long, value_name = "NAME")]
    function: String,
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

pub fn run(arguments: Arguments) -> Result<ExitCode, Error> {
    let Arguments { input, function, output, html, dot: graphviz, format, selector, target } = arguments;
    let (name, source) = files::read_module(&input)?;
    let options = target.options()?;
    files::Inputs::new([&input], &options.rules).protect_from(&output)?;
    let text = setup::with_compilation(&name, &source, &options, |compilation| {
        let explanation = explain(compilation, &source, &function, selector)?;
        Ok(match format {
            _ if html && selector == Selector::Greedy => page(&[explanation]),
            _ if html => page(&[explanation, explain(compilation, &source, &function, Selector::Greedy)?]),
            _ if graphviz => dot(&explanation),
            Format::Json => format!("{:#}\n", serde_json::json!(explanation)),
            Format::Text => explanation.text(),
        })
    })?;
    files::write(&output, text.as_bytes()).map(|()| ExitCode::SUCCESS)
}
