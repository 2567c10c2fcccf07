//! Holds all that a module and the options ask for against the tables.

use super::tables::{IR, Tables};
use crate::ir::{Global, Meta, Module, Request, RequestKind};
use crate::support::{Fault, Result, Set};

/// `features` are the options', and `added` those that a user's files declare. Returns the warnings.
pub fn judge_module(
    module: &Module,
    triple: &str,
    features: &str,
    own: &Tables,
    added: &[String],
) -> Result<Vec<Fault>> {
    let (tables, mut warnings) = ([own, &IR], Vec::new());
    let place = module.triple.as_ref().filter(|stated| stated.0 == triple).map(|stated| stated.1);
    let parts = triple.split('-').skip(1).filter(|part| !part.is_empty());
    let parts = parts.map(|part| Request::new(RequestKind::TriplePart, part, "", place));
    let flags = module.flags().map(|(name, value, offset)| {
        let value = match value {
            Meta::Text(text) => text.to_string(),
            number => module.number(number).map(|number| number.to_string()).unwrap_or_default(),
        };
        Request::new(RequestKind::ModuleFlag, name, value, Some(offset))
    });
    let is_built_in = |switch: &Request| !added.iter().any(|name| *name == switch.name[1..]);
    for request in parts.chain(flags).chain(switches("", features, None).filter(is_built_in)) {
        warnings.extend(request.judge(&tables)?);
    }
    for request in &module.requests {
        let has_it = |global: &&Global| {
            request.kind == RequestKind::Attribute && global.attributes().get(&request.name) == Some(&request.value)
        };
        match request.judge(&tables) {
            Ok(warning) => warnings.extend(warning),
            Err(fault) => match module.globals.iter().filter(has_it).min_by_key(|global| !global.is_defined()) {
                Some(global) if global.is_defined() => {
                    return Err(fault.in_function(&global.name).originating(module.origin(global, None)));
                }
                // How a function that is only declared is compiled is not this module's business.
                Some(_) => {}
                None => return Err(fault),
            },
        }
    }
    let (mut lists, mut names) = (Set::default(), Set::from_iter(features.split(',').map(String::from)));
    for global in module.globals.iter().filter(|global| global.is_defined()) {
        let Some(list) = global.attributes().get("target-features").filter(|&list| lists.insert(list)) else {
            continue;
        };
        for request in switches(list, features, Some(global.offset))
            .filter(is_built_in)
            .filter(|own| names.insert(own.name.clone()))
        {
            let blame = |fault: Fault| fault.in_function(&global.name).originating(module.origin(global, None));
            warnings.extend(request.judge(&tables).map_err(blame)?);
        }
    }
    Ok(warnings)
}

/// The entries of two lists of features that no later one overrides, each with its sign.
fn switches<'a>(first: &'a str, second: &'a str, offset: Option<u32>) -> impl Iterator<Item = Request> + 'a {
    let mut seen = Set::default();
    let entries = first.split(',').chain(second.split(',')).rev().filter(|entry| !entry.is_empty());
    entries.filter(move |entry| seen.insert(entry.trim_start_matches(['+', '-']))).map(move |entry| {
        let sign = if entry.starts_with(['+', '-']) { "" } else { "+" };
        Request::new(RequestKind::Feature, format!("{sign}{entry}"), "", offset)
    })
}
