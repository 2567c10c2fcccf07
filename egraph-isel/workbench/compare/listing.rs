//! Finds each function in a compiler's output.

use object::{Object, ObjectSection, ObjectSymbol, Section, SectionKind};

use super::figures::Figures;
use crate::emit::OUTLINED_PREFIX;
use crate::support::{Map, decode};

/// The row of a file's outlined routines.
pub const OUTLINED: &str = "(outlined routines)";

/// The instructions of each function that is found. `wanted` has the spellings of each name.
pub fn listings(wanted: &[(String, Vec<String>)], assembly: &str) -> Map<String, Figures> {
    let spelled =
        wanted.iter().flat_map(|(name, spellings)| spellings.iter().map(move |spelling| (spelling.as_str(), name)));
    let (names, mut functions, mut current) = (Map::from_iter(spelled), Map::<String, Figures>::default(), None);
    for whole in assembly.lines() {
        let line = whole.split("//").next().unwrap_or_default().trim_end();
        let is_end = [".size", ".Lfunc_end"].iter().any(|end| line.trim_start().starts_with(end));
        if let Some(&name) = started(whole).and_then(|spelling| names.get(&*spelling)) {
            current = Some(functions.entry(name.clone()).or_default());
        } else if is_end || ["}", ";"].contains(&line) || line.ends_with(");") && line.starts_with(['.', ')']) {
            current = None;
        } else if let (Some(figures), true) = (current.as_mut(), is_code(line)) {
            figures.instructions += instructions(line);
            figures.listing += &format!("{}\n", line.replace('\t', " "));
        }
    }
    functions
}

/// The same with their bytes, and the bytes of all data. Outlined routines count together, under [`OUTLINED`].
pub fn measure(
    wanted: &[(String, Vec<String>)],
    assembly: &str,
    object: Option<&[u8]>,
) -> object::Result<(Map<String, Figures>, Option<u64>)> {
    let is_routine = |name: &String| name.starts_with(OUTLINED_PREFIX) && wanted.iter().all(|own| own.0 != *name);
    let routines = Vec::from_iter(assembly.lines().filter_map(started).filter(is_routine));
    let wanted = [wanted, &[(OUTLINED.into(), routines)]].concat();
    let mut functions = listings(&wanted, assembly);
    let Some(object) = object.map(object::File::parse).transpose()? else { return Ok((functions, None)) };
    let names = Map::from_iter(
        wanted.iter().flat_map(|(name, spellings)| spellings.iter().map(move |own| (own.as_str(), name))),
    );
    for symbol in object.symbols().filter(|symbol| symbol.is_definition()) {
        let is_label = symbol.name().is_ok_and(|name| name.starts_with(".L"));
        let name = if is_label { None } else { names.get(&*decode(symbol.name_bytes()?)) };
        let figures = name.and_then(|&name| functions.get_mut(name));
        figures.into_iter().for_each(|figures| figures.bytes = Some(figures.bytes.unwrap_or(0) + symbol.size()));
    }
    let is_data = |section: &Section| {
        let is_stored = matches!(
            section.kind(),
            SectionKind::Data | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString | SectionKind::Tls
        );
        is_stored && section.name() != Ok(".eh_frame")
    };
    Ok((functions, Some(object.sections().filter(is_data).map(|section| section.size()).sum())))
}

/// The name that a line defines: by a label, or by the heading of a function with its parameters in brackets.
fn started(line: &str) -> Option<String> {
    if line.starts_with('.') && line.split(' ').any(|word| word == ".entry" || word == ".func") {
        let head = line.split("//").next()?.trim_end().trim_end_matches(')').strip_suffix('(')?;
        return head.rsplit(' ').next().map(String::from);
    }
    match line.strip_prefix('"') {
        Some(quoted) => Some(quoted.split_once("\":")?.0.replace("\\\"", "\"").replace("\\\\", "\\")),
        None => Some(line.split_once(':')?.0.into()),
    }
}

/// An instruction or a label, and not a directive or a comment.
fn is_code(line: &str) -> bool {
    let text = line.trim_start();
    let is_directive =
        text.starts_with('.') && !text.starts_with(".byte\t0x") && (line.starts_with('\t') || !line.contains(':'));
    !text.is_empty() && !text.starts_with(['#', ')']) && !is_directive
}

/// A line may hold several statements, or only the braces of a packet.
fn instructions(line: &str) -> u64 {
    let statements = line.split(';').map(|statement| statement.trim_start_matches([' ', '\t', '{', '}']));
    let is_instruction =
        |statement: &&str| statement.starts_with(|first: char| first.is_ascii_alphabetic() || "@*".contains(first));
    if line.starts_with("\t.byte") {
        return 1;
    }
    if line.starts_with('\t') { statements.filter(is_instruction).count() as u64 } else { 0 }
}
