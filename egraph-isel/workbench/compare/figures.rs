//! The figures of a comparison, and their tables.

use serde::Serialize;

#[derive(Serialize)]
pub struct Comparison {
    /// The selectors, and then perhaps `llc`. Every list of figures is in this order.
    pub compilers: Vec<String>,
    pub totals: Vec<Figures>,
    /// The largest differences between `dag` and the baseline come first.
    pub functions: Vec<FunctionFigures>,
}

#[derive(Serialize)]
pub struct FunctionFigures {
    pub file: String,
    pub name: String,
    pub figures: Vec<Figures>,
}

#[derive(Clone, Default, Serialize)]
pub struct Figures {
    /// Absent where the target has no object files, or the function no symbol.
    pub bytes: Option<u64>,
    pub instructions: u64,
    /// Absent for a single function under `llc`.
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub listing: String,
}

/// The places of `greedy` and `dag` among the compilers.
const GREEDY: usize = 0;
pub const DAG: usize = 2;

impl Figures {
    pub fn size(&self) -> u64 {
        self.bytes.unwrap_or(self.instructions)
    }
}

impl Comparison {
    /// `seconds` holds each compiler's time for all files.
    pub fn new(compilers: Vec<String>, functions: Vec<FunctionFigures>, seconds: &[f64]) -> Self {
        let total = |(column, &seconds): (usize, &f64)| {
            let all = || functions.iter().map(move |function| &function.figures[column]);
            let bytes = all().filter_map(|figures| figures.bytes).reduce(|sum, bytes| sum + bytes);
            let instructions = all().map(|figures| figures.instructions).sum();
            Figures { bytes, instructions, seconds: Some(seconds), listing: String::new() }
        };
        let mut comparison = Self { compilers, totals: seconds.iter().enumerate().map(total).collect(), functions };
        let baseline = comparison.baseline();
        comparison.functions.sort_by_key(|function| std::cmp::Reverse(change(&function.figures, baseline).abs()));
        comparison
    }

    /// `llc` if it ran, and otherwise `greedy`.
    pub fn baseline(&self) -> usize {
        if self.compilers.len() > DAG + 1 { DAG + 1 } else { GREEDY }
    }

    pub fn unit(&self) -> &'static str {
        if self.totals[DAG].bytes.is_some() { "bytes" } else { "instructions" }
    }

    /// A compiler's total size over the baseline's.
    pub fn ratio(&self, column: usize) -> f64 {
        self.totals[column].size() as f64 / self.totals[self.baseline()].size().max(1) as f64
    }
}

/// How much larger `dag` is than the baseline.
pub fn change(figures: &[Figures], baseline: usize) -> i64 {
    figures[DAG].size() as i64 - figures[baseline].size() as i64
}

const CELL_WIDTH: usize = 26;

fn cell(figures: &Figures) -> String {
    let bytes = figures.bytes.map_or("-".into(), |bytes| bytes.to_string());
    let time = figures.seconds.map_or("-".into(), |seconds| format!("{:.1}", 1000.0 * seconds));
    format!("{bytes:>9}{:>8}{time:>9}", figures.instructions)
}

pub fn text(comparison: &Comparison) -> String {
    let (baseline, count) = (comparison.baseline(), comparison.compilers.len());
    let row = |figures: &[Figures], name: &str| {
        format!("{:>+8}{}  {name}\n", change(figures, baseline), figures.iter().map(cell).collect::<String>())
    };
    let names: String = comparison.compilers.iter().map(|name| format!("{name:>CELL_WIDTH$}")).collect();
    let mut text = format!("{:8}{names}\n  change{}  function\n", "", "    bytes   insts       ms".repeat(count));
    for function in &comparison.functions {
        text += &row(&function.figures, &format!("{} ({})", function.name.escape_debug(), function.file));
    }
    let ratio = |column: usize| format!("{} {:.3}x", comparison.compilers[column], comparison.ratio(column));
    let ratios: Vec<String> = (0..count).filter(|&column| column != baseline).map(ratio).collect();
    let summary =
        format!("\n{} against {}: {}\n", comparison.unit(), comparison.compilers[baseline], ratios.join(", "));
    text + &row(&comparison.totals, "total") + &summary
}

/// One row for each function and compiler. The totals have no file and no function.
pub fn csv(comparison: &Comparison) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["file", "function", "compiler", "bytes", "instructions", "seconds"])?;
    let rows = comparison.functions.iter().map(|function| (&*function.file, &*function.name, &function.figures));
    for (file, name, all) in rows.chain([("", "", &comparison.totals)]) {
        for (compiler, figures) in comparison.compilers.iter().zip(all) {
            let Figures { bytes, instructions, seconds, .. } = figures;
            writer.serialize((as_text(file), as_text(name), compiler, bytes, instructions, seconds))?;
        }
    }
    Ok(writer.into_inner()?)
}

/// A spreadsheet takes a cell that starts so for a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.into() }
}
