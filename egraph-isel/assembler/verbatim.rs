//! What must be known of assembly that passes through unread.

use super::lexer::{name, sum};
use crate::ir::{ConstKind, Module};
use crate::support::Set;

/// More than any branch spans, so counting further would change nothing.
const LONGEST: u64 = 1 << 18;

fn statements(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', ';']).map(str::trim).filter(|statement| !statement.is_empty())
}

/// The labels that start a statement, and what follows them.
fn labelled(mut statement: &str) -> (Vec<&str>, &str) {
    let mut labels = Vec::new();
    while let Some((label, rest)) = name(statement).and_then(|(label, rest)| Some((label, rest.strip_prefix(':')?))) {
        labels.push(label);
        statement = rest.trim_start();
    }
    (labels, statement)
}

/// Whether inline assembly plainly reaches beyond its function: into another section, or by defining a global.
pub fn reaches_out(module: &Module) -> bool {
    let templates = module.constants.iter().filter_map(|constant| match &constant.kind {
        ConstKind::Assembly(assembly) => Some(assembly.template.as_str()),
        _ => None,
    });
    let mut labels = Set::default();
    for (own, statement) in templates.flat_map(statements).map(labelled) {
        if statement.starts_with(".pushsection") || statement.starts_with(".section") {
            return true;
        }
        labels.extend(own);
    }
    !labels.is_empty() && module.globals.iter().any(|global| !global.is_defined() && labels.contains(&*global.name))
}

/// The bytes that branches allow for a text. A macro counts as one statement, as with GCC. Where that is too little
/// and a branch falls short, the assembler says so.
pub fn greatest_length(text: &str, longest_statement: u64) -> u64 {
    let (mut total, mut repeats) = (0u64, vec![1u64]);
    for (_, statement) in statements(text).map(labelled) {
        let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        let number = |text: &str| sum(text).and_then(|found| u64::try_from(found.0).ok());
        let (count, items) = (number(rest), rest.split(',').count() as u64);
        let times = repeats[repeats.len() - 1];
        let bytes = match (word, count) {
            ("", _) => 0,
            (".rept" | ".irp" | ".irpc", _) => {
                let own = if word == ".irp" { items } else { count.unwrap_or(rest.len() as u64) };
                repeats.push(times.saturating_mul(own));
                0
            }
            (".endr", _) => {
                repeats.truncate(repeats.len().max(2) - 1);
                0
            }
            (".space" | ".skip" | ".zero" | ".balign", Some(count)) => count,
            (".fill", Some(count)) => count.saturating_mul(8),
            (".p2align" | ".align", Some(count)) => 1 << count.min(32),
            (".ascii" | ".asciz" | ".string", _) => rest.len() as u64,
            _ if word.starts_with('.') => 8 * items,
            _ => longest_statement,
        };
        total = total.saturating_add(bytes.saturating_mul(times));
    }
    total.min(LONGEST)
}
