//! The figures of a comparison, and their tables.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    /// Every list of figures is in this order.
    pub compilers: Vec<String>,
    /// The one that the others are measured against.
    #[serde(default)]
    pub baseline: String,
    pub totals: Vec<Figures>,
    /// The largest differences between `dag` and the baseline come first.
    pub functions: Vec<FunctionFigures>,
}

#[derive(Serialize, Deserialize)]
pub struct FunctionFigures {
    pub file: String,
    pub name: String,
    /// The name in the source, if it is mangled as in C++ or Rust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    pub figures: Vec<Figures>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    /// Absent where the target has no object files, or the function no symbol.
    pub bytes: Option<u64>,
    pub instructions: u64,
    /// In totals: the bytes of constants, tables and variables that an object stores.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<u64>,
    /// Absent for a single function under `llc`.
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub listing: String,
}

/// The compiler that a comparison is about.
pub const SUBJECT: &str = "dag";

impl Figures {
    pub fn size(&self) -> u64 {
        self.bytes.unwrap_or(self.instructions)
    }
}

impl FunctionFigures {
    pub fn new(file: String, name: String, figures: Vec<Figures>) -> Self {
        let rust = rustc_demangle::try_demangle(&name).ok().map(|symbol| format!("{symbol:#}"));
        let cpp =
            || cpp_demangle::Symbol::new(name.as_bytes()).ok().filter(|_| name.starts_with("_Z"))?.demangle().ok();
        Self { demangled: rust.or_else(cpp), file, name, figures }
    }

    pub fn title(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }
}

impl Comparison {
    /// `totals` has each compiler's time and data for all files.
    pub fn new(
        compilers: Vec<String>,
        baseline: &str,
        functions: Vec<FunctionFigures>,
        mut totals: Vec<Figures>,
    ) -> Self {
        for (column, total) in totals.iter_mut().enumerate() {
            let all = || functions.iter().map(move |function| &function.figures[column]);
            total.bytes = all().filter_map(|figures| figures.bytes).reduce(|sum, bytes| sum + bytes);
            total.instructions = all().map(|figures| figures.instructions).sum();
        }
        let mut comparison = Self { compilers, baseline: baseline.into(), totals, functions: Vec::new() };
        let mut functions = functions;
        functions.sort_by_key(|function| std::cmp::Reverse(comparison.change(&function.figures).abs()));
        comparison.functions = functions;
        comparison
    }

    pub fn column(&self, compiler: &str) -> Option<usize> {
        self.compilers.iter().position(|own| own == compiler)
    }

    /// The columns of the baseline and of the subject.
    pub fn sides(&self) -> [usize; 2] {
        [&self.baseline, SUBJECT].map(|name| self.column(name).expect("both have run"))
    }

    pub fn unit(&self) -> &'static str {
        if self.totals[self.sides()[1]].bytes.is_some() { "bytes" } else { "instructions" }
    }

    /// A compiler's total code over the baseline's.
    pub fn ratio(&self, column: usize) -> f64 {
        self.totals[column].size() as f64 / self.totals[self.sides()[0]].size().max(1) as f64
    }

    /// The subject's code and data over the baseline's.
    pub fn whole_ratio(&self) -> f64 {
        let totals = self.sides().map(|side| &self.totals[side]);
        let has_data = totals.iter().all(|total| total.data.is_some());
        let [baseline, own] = totals.map(|total| total.size() + total.data.filter(|_| has_data).unwrap_or(0));
        own as f64 / baseline.max(1) as f64
    }

    /// How much larger the subject is than the baseline.
    pub fn change(&self, figures: &[Figures]) -> i64 {
        let [baseline, own] = self.sides().map(|side| figures[side].size() as i64);
        own - baseline
    }
}

const CELL_WIDTH: usize = 26;

fn cell(figures: &Figures) -> String {
    let bytes = figures.bytes.map_or("-".into(), |bytes| bytes.to_string());
    let time = figures.seconds.map_or("-".into(), |seconds| format!("{:.1}", 1000.0 * seconds));
    format!("{bytes:>9}{:>8}{time:>9}", figures.instructions)
}

pub fn text(comparison: &Comparison) -> String {
    let (baseline, count) = (comparison.sides()[0], comparison.compilers.len());
    let row = |figures: &[Figures], name: &str| {
        format!("{:>+8}{}  {name}\n", comparison.change(figures), figures.iter().map(cell).collect::<String>())
    };
    let names: String = comparison.compilers.iter().map(|name| format!("{name:>CELL_WIDTH$}")).collect();
    let mut text = format!("{:8}{names}\n  change{}  function\n", "", "    bytes   insts       ms".repeat(count));
    for function in &comparison.functions {
        text += &row(&function.figures, &format!("{} ({})", function.title().escape_debug(), function.file));
    }
    let ratio = |column: usize| format!("{} {:.3}x", comparison.compilers[column], comparison.ratio(column));
    let ratios: Vec<String> = (0..count).filter(|&column| column != baseline).map(ratio).collect();
    let summary =
        format!("\n{} against {}: {}\n", comparison.unit(), comparison.compilers[baseline], ratios.join(", "));
    let data = |total: &Figures| Figures { bytes: total.data, ..Figures::default() };
    let data = Vec::from_iter(comparison.totals.iter().map(data));
    let cells: String = data
        .iter()
        .map(|own| format!("{:>9}{:17}", own.bytes.map_or("-".into(), |bytes| bytes.to_string()), ""))
        .collect();
    text + &row(&comparison.totals, "total") + &format!("{:>+8}{cells}  data\n", comparison.change(&data)) + &summary
}

/// One row for each function and compiler. The totals have no file and no function.
pub fn csv(comparison: &Comparison) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["file", "function", "compiler", "bytes", "instructions", "seconds", "data"])?;
    let rows = comparison.functions.iter().map(|function| (&*function.file, &*function.name, &function.figures));
    for (file, name, all) in rows.chain([("", "", &comparison.totals)]) {
        for (compiler, figures) in comparison.compilers.iter().zip(all) {
            let Figures { bytes, instructions, seconds, data, .. } = figures;
            writer.serialize((as_text(file), as_text(name), compiler, bytes, instructions, seconds, data))?;
        }
    }
    Ok(writer.into_inner()?)
}

/// A spreadsheet takes a cell that starts so for a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.into() }
}
