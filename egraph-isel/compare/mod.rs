//! The sizes and compile times of functions under several compilers.

mod listing;
mod page;
mod table;

use serde::Serialize;

pub use listing::measure;
pub use page::page;
pub use table::{csv, text};

#[derive(Serialize)]
pub struct Comparison {
    /// The selectors, and then perhaps `llc`. Every list of figures is in this order.
    pub compilers: Vec<String>,
    pub totals: Vec<Figures>,
    /// The largest differences between `dag` and the baseline come first.
    pub functions: Vec<Function>,
}

#[derive(Serialize)]
pub struct Function {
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
const DAG: usize = 2;

impl Figures {
    fn size(&self) -> u64 {
        self.bytes.unwrap_or(self.instructions)
    }
}

impl Comparison {
    /// `seconds` holds each compiler's time for all files.
    pub fn new(compilers: Vec<String>, functions: Vec<Function>, seconds: &[f64]) -> Self {
        let total = |(column, &seconds): (usize, &f64)| {
            let all = || functions.iter().map(move |function| &function.figures[column]);
            Figures {
                bytes: all().filter_map(|figures| figures.bytes).reduce(|sum, bytes| sum + bytes),
                instructions: all().map(|figures| figures.instructions).sum(),
                seconds: Some(seconds),
                listing: String::new(),
            }
        };
        let mut comparison = Self { compilers, totals: seconds.iter().enumerate().map(total).collect(), functions };
        let baseline = comparison.baseline();
        comparison.functions.sort_by_key(|function| std::cmp::Reverse(change(&function.figures, baseline).abs()));
        comparison
    }

    /// `llc` if it ran, and otherwise `greedy`.
    fn baseline(&self) -> usize {
        if self.compilers.len() > DAG + 1 { DAG + 1 } else { GREEDY }
    }

    fn unit(&self) -> &'static str {
        if self.totals[DAG].bytes.is_some() { "bytes" } else { "instructions" }
    }

    /// A compiler's total size over the baseline's.
    fn ratio(&self, column: usize) -> f64 {
        self.totals[column].size() as f64 / self.totals[self.baseline()].size().max(1) as f64
    }
}

/// How much larger `dag` is than the baseline.
fn change(figures: &[Figures], baseline: usize) -> i64 {
    figures[DAG].size() as i64 - figures[baseline].size() as i64
}
