//! Reads the tables, and looks a request up in them.

use std::sync::LazyLock;

use crate::ir::{Request, RequestKind};
use crate::support::{Fault, Map, Result};

pub static IR: LazyLock<Tables> = LazyLock::new(|| Tables::parse(include_str!("ir.txt")));
pub static CC1: LazyLock<Tables> = LazyLock::new(|| Tables::parse(include_str!("cc1.txt")));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Honoured,
    Harmless,
    /// It is left undone, which is no reason to stop a build.
    Warned(&'static str),
    Refused(&'static str),
}

#[derive(Default)]
pub struct Tables {
    exact: Map<&'static str, Map<&'static str, Treatment>>,
    prefixes: Vec<(&'static str, &'static str, Treatment)>,
}

impl Tables {
    pub fn parse(text: &'static str) -> Self {
        let (mut tables, mut noun, mut treatment) = (Self::default(), "", Treatment::Honoured);
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            match line.split_once(": ").unwrap_or((line, "")) {
                _ if line.starts_with(' ') => names(line).for_each(|name| tables.add(noun, name, treatment)),
                _ if line.starts_with('[') => noun = line.trim_matches(['[', ']']),
                ("honoured", _) => treatment = Treatment::Honoured,
                ("harmless", reason) if !reason.is_empty() => treatment = Treatment::Harmless,
                ("warned", help) => treatment = Treatment::Warned(help),
                ("refused", help) => treatment = Treatment::Refused(help),
                _ => unreachable!("`{line}` is no line of a table"),
            }
        }
        tables
    }

    fn add(&mut self, noun: &'static str, name: &'static str, treatment: Treatment) {
        match name.strip_suffix('*') {
            Some(prefix) => self.prefixes.push((noun, prefix, treatment)),
            None => {
                let earlier = self.exact.entry(noun).or_default().insert(name, treatment);
                assert!(earlier.is_none(), "`{name}` is listed twice");
            }
        }
    }

    pub fn find(&self, kind: RequestKind, name: &str, value: &str) -> Option<Treatment> {
        let exact = |name: &str| self.exact.get(kind.noun())?.get(name).copied();
        let by_prefix = || {
            let matching = self.prefixes.iter().filter(|entry| entry.0 == kind.noun() && name.starts_with(entry.1));
            matching.max_by_key(|entry| entry.1.len()).map(|entry| entry.2)
        };
        let as_negation = || {
            let (letter, rest) =
                name.split_once("no-").filter(|parts| kind == RequestKind::FrontEndFlag && parts.0.len() <= 2)?;
            self.find(kind, &format!("{letter}{rest}"), "").map(|_| Treatment::Harmless)
        };
        exact(&format!("{name}={value}")).or_else(|| exact(name)).or_else(by_prefix).or_else(as_negation)
    }

    #[cfg(test)]
    pub fn names(&self, kind: RequestKind) -> impl Iterator<Item = &'static str> {
        self.exact[kind.noun()].keys().copied()
    }
}

/// The words of a line. One with a blank stands in quotes.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let pieces = line.split('"').enumerate();
    pieces.flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() })
}

impl Request {
    /// Asks each table in turn. Returns the warning, if there is one.
    pub fn judge(&self, tables: &[&Tables]) -> Result<Option<Fault>> {
        let find = |kind| tables.iter().find_map(|table| Some((kind, table.find(kind, &self.name, &self.value)?)));
        // The text form writes a convention among the attributes of the result.
        let found = if self.kind == RequestKind::Attribute {
            find(self.kind).or(find(RequestKind::Convention))
        } else {
            find(self.kind)
        };
        let fault = |verdict: &str, help: &str| {
            let noun = found.map_or(self.kind, |found| found.0).noun();
            let value = if self.value.is_empty() { String::new() } else { format!("={}", self.value) };
            let fault = Fault::nowhere(format!("the {noun} `{}{value}` {verdict}", self.name));
            let fault = if help.is_empty() { fault } else { fault.help(help) };
            self.offset.into_iter().fold(fault, Fault::or_at)
        };
        match found.map(|found| found.1) {
            Some(Treatment::Honoured | Treatment::Harmless) => Ok(None),
            Some(Treatment::Warned(help)) => Ok(Some(fault("is not supported, and is ignored", help))),
            Some(Treatment::Refused(help)) => Err(fault("is not supported", help)),
            None => Ok(Some(fault("is unknown, and is ignored", ""))),
        }
    }
}
