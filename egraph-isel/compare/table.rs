//! A comparison as text and as CSV.

use super::{Comparison, Figures, change};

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
            writer.serialize((
                as_text(file),
                as_text(name),
                compiler,
                figures.bytes,
                figures.instructions,
                figures.seconds,
            ))?;
        }
    }
    Ok(writer.into_inner()?)
}

/// A spreadsheet takes a cell that starts so for a formula, unless an apostrophe comes first.
fn as_text(cell: &str) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{cell}") } else { cell.into() }
}
