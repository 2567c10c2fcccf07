//! A comparison as one web page, without scripts. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use super::figures::{Comparison, DAG, Figures, FunctionFigures, change};

/// Only the functions that differ the most have their listings, which keeps the page quick to open.
const MOST_LISTINGS: usize = 100;

const STYLE: &str = include_str!("page.css");

fn described(figures: &Figures) -> String {
    let bytes = figures.bytes.map_or(String::new(), |bytes| format!("{bytes} bytes, "));
    let time = figures.seconds.map_or(String::new(), |seconds| format!(", {:.1} ms", 1000.0 * seconds));
    format!("{bytes}{} instructions{time}", figures.instructions)
}

pub fn page(comparison: &Comparison) -> String {
    let largest = comparison.totals.iter().map(Figures::size).max().unwrap_or(0).max(1);
    let bar = |(column, (name, total)): (usize, (&String, &Figures))| {
        let (class, width) =
            (if column == DAG { "bar ours" } else { "bar" }, 100.0 * total.size() as f64 / largest as f64);
        let (ratio, figures) = (comparison.ratio(column), described(total));
        let bar = format!("<div class=\"{class}\" style=\"width: {width:.1}%\"></div>");
        format!("<b>{name}</b>{bar}<span>{ratio:.3}x: {figures}</span>\n")
    };
    let chart: String = comparison.compilers.iter().zip(&comparison.totals).enumerate().map(bar).collect();
    let functions = comparison.functions.iter().enumerate();
    let functions: String = functions.map(|(rank, function)| details(comparison, function, rank)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Code size by compiler</title>\n<style>\n{STYLE}</style>\n<h1>Code size by compiler</h1>\n\
         <div class=\"chart\">\n{chart}</div>\n<h2>Functions</h2>\n\
         <p>The {} that dag adds to {}, the largest change first. The first {MOST_LISTINGS} have listings.</p>\n{functions}</html>\n",
        comparison.unit(),
        comparison.compilers[comparison.baseline()],
    )
}

fn details(comparison: &Comparison, function: &FunctionFigures, rank: usize) -> String {
    let column = |(name, figures): (&String, &Figures)| {
        let listing = if rank < MOST_LISTINGS { escape(&figures.listing) } else { "".into() };
        format!("<div><b>{name}</b> {}<pre>{listing}</pre></div>", described(figures))
    };
    let change = change(&function.figures, comparison.baseline());
    let (open, class) = (if rank == 0 { " open" } else { "" }, if change > 0 { "loss" } else { "win" });
    let (name, file) = (escape(&function.name), escape(&function.file));
    let columns: String = comparison.compilers.iter().zip(&function.figures).map(column).collect();
    let summary = format!("<summary><b class=\"{class}\">{change:+}</b> <code>{name}</code> in {file}</summary>");
    format!("<details{open}>{summary}\n<div class=\"listings\">{columns}</div></details>\n")
}
