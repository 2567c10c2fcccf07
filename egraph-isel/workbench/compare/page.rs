//! A comparison as one self-contained web page. Everything that comes from the input is escaped.

use html_escape::encode_safe as escape;

use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::figures::{Comparison, Figures, FunctionFigures, SUBJECT};

/// Only the functions that differ the most have their listings, which keeps the page quick to open.
const MOST_LISTINGS: usize = 100;

const STYLE: &str = include_str!("page.css");

fn described(figures: &Figures) -> String {
    let bytes = figures.bytes.map_or(String::new(), |bytes| format!("{bytes} bytes, "));
    let time = figures.seconds.map_or(String::new(), |seconds| format!(", {:.1} ms", 1000.0 * seconds));
    let data = figures.data.map_or(String::new(), |bytes| format!(", {bytes} bytes of data"));
    format!("{bytes}{} instructions{data}{time}", figures.instructions)
}

pub fn page(comparison: &Comparison) -> String {
    let subject = comparison.sides()[1];
    let largest = comparison.totals.iter().map(Figures::size).max().unwrap_or(0).max(1);
    let bar = |(column, (name, total)): (usize, (&String, &Figures))| {
        let (class, width) =
            (if column == subject { "bar ours" } else { "bar" }, 100.0 * total.size() as f64 / largest as f64);
        let (ratio, figures) = (comparison.ratio(column), described(total));
        let bar = format!("<div class=\"{class}\" style=\"width: {width:.1}%\"></div>");
        format!("<b>{name}</b>{bar}<span>{ratio:.3}x: {figures}</span>\n")
    };
    let chart: String = comparison.compilers.iter().zip(&comparison.totals).enumerate().map(bar).collect();
    let functions = comparison.functions.iter().enumerate();
    let rows: String = functions.map(|(rank, function)| rows(comparison, function, rank)).collect();
    let count =
        |sign| comparison.functions.iter().filter(|own| comparison.change(&own.figures).signum() == sign).count();
    let titles = ["Function", "File", "Change"].into_iter().chain(comparison.compilers.iter().map(String::as_str));
    let heads: String = titles.map(|title| format!("<th><button>{}</button>", escape(title))).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Code size by compiler</title>\n<style>\n{STYLE}</style>\n<h1>Code size by compiler</h1>\n\
         <p id=\"summary\">Against {}, {SUBJECT} has {:+} {} of code: {} functions are smaller, {} larger and {} the same.</p>\n\
         <div class=\"chart\">\n{chart}</div>\n<h2>Functions</h2>\n\
         <p>A heading sorts by its column. The {MOST_LISTINGS} that differ most unfold to their listings.</p>\n\
         <table>\n<thead><tr>{heads}</tr></thead>\n{rows}</table>\n<script>\n{}</script>\n</html>\n",
        escape(&comparison.baseline),
        comparison.change(&comparison.totals),
        comparison.unit(),
        count(-1),
        count(1),
        count(0),
        include_str!("page.js")
    )
}

/// A function's figures, and under them its listings.
fn rows(comparison: &Comparison, function: &FunctionFigures, rank: usize) -> String {
    let (change, name) = (comparison.change(&function.figures), escape(function.title()));
    let sizes: String = function.figures.iter().map(|own| format!("<td class=\"number\">{}", own.size())).collect();
    let (title, listings) = if rank < MOST_LISTINGS {
        let columns = 3 + function.figures.len();
        let row = format!(
            "<tr hidden><td colspan=\"{columns}\"><div class=\"listings\">{}</div></tr>",
            listings(comparison, function)
        );
        (format!("<button aria-expanded=\"false\">{name}</button>"), row)
    } else {
        (name.into(), String::new())
    };
    let class = ["win", "", "loss"][(change.signum() + 1) as usize];
    let figures = format!("<td>{}<td class=\"number {class}\">{change:+}{sizes}", escape(&function.file));
    format!("<tbody><tr><td><code>{title}</code>{figures}</tr>{listings}</tbody>\n")
}

/// The baseline's and the subject's, with the instructions marked that only one has.
fn listings(comparison: &Comparison, function: &FunctionFigures) -> String {
    let sides = comparison.sides();
    let lines = sides.map(|side| Vec::from_iter(function.figures[side].listing.lines()));
    let [old, new] = lines.each_ref().map(|lines| Vec::from_iter(lines.iter().map(|line| without_numbers(line))));
    let mut texts = [String::new(), String::new()];
    for change in capture_diff_slices(Algorithm::Myers, &old, &new).iter().flat_map(|run| run.iter_changes(&old, &new))
    {
        for (side, index) in [change.old_index(), change.new_index()].into_iter().enumerate() {
            let (line, mark) = (escape(index.map_or("", |index| lines[side][index])), ["del", "ins"][side]);
            // A saved run has no listings, so nothing can be told apart.
            let is_marked = change.tag() != ChangeTag::Equal && index.is_some() && !old.is_empty();
            texts[side] += &if is_marked { format!("<{mark}>{line}</{mark}>\n") } else { format!("{line}\n") };
        }
    }
    let column = |(&side, text): (&usize, &String)| {
        format!(
            "<div><b>{}</b> {}<pre>\n{text}</pre></div>",
            escape(&comparison.compilers[side]),
            described(&function.figures[side])
        )
    };
    sides.iter().zip(&texts).map(column).collect()
}

/// Two listings seldom agree in the numbers of their registers and labels, which would drown the real differences.
fn without_numbers(line: &str) -> String {
    let words = line
        .split(|sign: char| !sign.is_ascii_alphanumeric() && !"._$%".contains(sign))
        .filter(|word| !word.is_empty());
    let is_numbered = |word: &str| {
        word.starts_with(['$', '%'])
            || word.starts_with(".L")
            || word.trim_end_matches(|sign: char| sign.is_ascii_digit()).len() == 1
    };
    words.filter(|word| !is_numbered(word) || word.parse::<u64>().is_ok()).collect::<Vec<_>>().join(" ")
}
