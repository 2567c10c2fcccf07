//! A comparison as one web page, without scripts. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use super::{Comparison, DAG, Figures, Function, change};

/// Only the functions that differ the most have their listings, which keeps the page quick to open.
const MOST_LISTINGS: usize = 100;

const STYLE: &str = "
body { margin: 1.5rem; font: 14px/1.4 system-ui, sans-serif; color: #1c2128; background: #fff; }
.chart { display: grid; grid-template-columns: auto minmax(4rem, 32rem) auto; gap: 4px 12px; justify-content: start; }
.bar { background: #8c959f; } .bar.ours { background: #1a7f37; }
details { border-top: 1px solid #d0d7de; padding: 4px 0; } summary { overflow-wrap: anywhere; }
.win { color: #1a7f37; } .loss { color: #cf222e; }
.listings { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(20rem, 1fr); gap: 1rem; overflow: auto; }
pre { margin: 0; font-size: 12px; overflow: auto; }
";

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
        format!(
            "<b>{name}</b><div class=\"{class}\" style=\"width: {width:.1}%\"></div><span>{ratio:.3}x: {figures}</span>\n"
        )
    };
    let chart: String = comparison.compilers.iter().zip(&comparison.totals).enumerate().map(bar).collect();
    let functions = comparison.functions.iter().enumerate();
    let functions: String = functions.map(|(rank, function)| details(comparison, function, rank)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Code size by compiler</title>\n<style>{STYLE}</style>\n<h1>Code size by compiler</h1>\n\
         <div class=\"chart\">\n{chart}</div>\n<h2>Functions</h2>\n\
         <p>The {} that dag adds to {}, the largest change first. The first {MOST_LISTINGS} have listings.</p>\n{functions}</html>\n",
        comparison.unit(),
        comparison.compilers[comparison.baseline()],
    )
}

fn details(comparison: &Comparison, function: &Function, rank: usize) -> String {
    let column = |(name, figures): (&String, &Figures)| {
        let listing = if rank < MOST_LISTINGS { escape(&figures.listing) } else { "".into() };
        format!("<div><b>{name}</b> {}<pre>{listing}</pre></div>", described(figures))
    };
    let change = change(&function.figures, comparison.baseline());
    format!(
        "<details{}><summary><b class=\"{}\">{change:+}</b> <code>{}</code> in {}</summary>\n<div class=\"listings\">{}</div></details>\n",
        if rank == 0 { " open" } else { "" },
        if change > 0 { "loss" } else { "win" },
        escape(&function.name),
        escape(&function.file),
        comparison.compilers.iter().zip(&function.figures).map(column).collect::<String>(),
    )
}
