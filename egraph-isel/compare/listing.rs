//! Finds each function in a compiler's output.

use object::{Object, ObjectSymbol};

use super::Figures;
use crate::collections::Map;

/// The figures of each function by its name, without times.
pub fn measure(assembly: &str, object: Option<&[u8]>) -> object::Result<Map<String, Figures>> {
    let (mut functions, mut current) = (Map::<String, Figures>::default(), None);
    for line in assembly.lines().map(|line| line.split("//").next().unwrap_or_default().trim_end()) {
        if let Some(name) = started(line).filter(|_| current.is_none() || line.starts_with('.')) {
            current = Some(name);
        } else if line == "}" || [".size", ".Lfunc_end"].iter().any(|end| line.trim_start().starts_with(end)) {
            current = None;
        } else if let Some(name) = current.filter(|_| is_code(line)) {
            let figures = functions.entry(name.into()).or_default();
            figures.instructions += instructions(line);
            figures.listing += &format!("{}\n", line.replace('\t', " "));
        }
    }
    let Some(object) = object else { return Ok(functions) };
    for symbol in object::File::parse(object)?.symbols() {
        if let Some(figures) = functions.get_mut(symbol.name()?).filter(|_| symbol.is_definition()) {
            figures.bytes = Some(symbol.size());
        }
    }
    Ok(functions)
}

/// The name that a line starts the definition of.
fn started(line: &str) -> Option<&str> {
    if line.starts_with('.') && line.split(' ').any(|word| word == ".entry" || word == ".func") {
        return line.trim_end_matches([')', ';']).strip_suffix('(')?.rsplit(' ').next();
    }
    let (label, _) = line.split_once(':').filter(|_| !line.starts_with(['.', '#', '\t', ' ', '$']))?;
    Some(label.trim_matches('"'))
}

/// An instruction or a label, and not a directive or a comment.
fn is_code(line: &str) -> bool {
    let text = line.trim_start();
    !text.is_empty()
        && !text.starts_with(['#', ')'])
        && (!text.starts_with('.') || !line.starts_with('\t') && line.contains(':'))
}

/// A line may hold several statements, or only the braces of a packet.
fn instructions(line: &str) -> u64 {
    let statements = line.split(';').map(|statement| statement.trim_start_matches([' ', '\t', '{', '}']));
    let is_instruction =
        |statement: &&str| statement.starts_with(|first: char| first.is_ascii_alphabetic() || "@*".contains(first));
    if line.starts_with('\t') { statements.filter(is_instruction).count() as u64 } else { 0 }
}
