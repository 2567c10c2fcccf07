//! A call of each entry in the table of intrinsics, typed from its constraints.

use std::collections::BTreeMap;

use crate::ir::InlineAssembly;
use crate::rules::Isa;
use crate::targets::ptx::{Gpu, version_for};

/// A constant that the instruction takes.
fn constant(name: &str, group: &str, template: &str) -> u32 {
    match name {
        _ if template.contains(&format!("${group}(!")) => 1,
        _ if !group.is_empty() => 0,
        _ if name.contains("setmaxnreg") || name.contains("tensormap_generic") || name.contains(".L2") => 128,
        _ if name.contains("pm.event") || name.contains("alloca") => 4,
        _ => 0,
    }
}

fn function(index: usize, name: &str, entry: &InlineAssembly) -> String {
    let (mut results, mut types, mut params, mut args) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for text in entry.constraints.split(',').filter(|text| !text.is_empty()) {
        let (group, text) = text.split_once(':').unwrap_or(("", text));
        let (letter, count) = text.split_once('*').map_or((text, 1), |(own, count)| (own, count.parse().unwrap()));
        let ty = match letter.trim_start_matches('=') {
            "b" => "i1",
            "h" => "i16",
            "r" | "n" => "i32",
            "l" => "i64",
            "f" => "float",
            "d" => "double",
            "p" => "ptr",
            other => panic!("{name} has the constraint {other}"),
        };
        for _ in 0..count {
            if letter.starts_with('=') {
                results.push(ty);
                continue;
            }
            let value = match letter {
                "n" => format!("i32 {}", constant(name, group, &entry.template)),
                _ => format!("{ty} %x{}", args.len()),
            };
            params.extend((letter != "n").then(|| value.clone()));
            types.push(ty);
            args.push(value);
        }
    }
    let (result, value) = match results[..] {
        [] => ("void".into(), ""),
        [only] => (only.into(), "%y"),
        _ => (format!("{{{}}}", results.join(", ")), "%y"),
    };
    let (types, params, args) = (types.join(", "), params.join(", "), args.join(", "));
    let call = format!("{}call {result} @\"{name}\"({args})", if value.is_empty() { "" } else { "%y = " });
    format!(
        "declare {result} @\"{name}\"({types})\ndefine {result} @f{index}({params}) {{\n{call}\nret {result} {value}\n}}\n"
    )
}

/// One module for the entries that the same GPU and version are the first to have.
pub fn modules(isa: &Isa) -> impl Iterator<Item = (Gpu, String)> {
    let (mut modules, mut entries) = (BTreeMap::<_, String>::new(), Vec::from_iter(&isa.intrinsics));
    entries.sort_by_key(|entry| entry.0);
    // An atomic or a fence of the IR gives these their ordering.
    entries.retain(|(_, (entry, _))| !entry.template.contains("$semantics"));
    assert!(entries.len() > 2000);
    for (index, (name, (entry, needs))) in entries.into_iter().enumerate() {
        let version = version_for(isa, *needs);
        let gpu = Gpu::all().find(|gpu| gpu.features(isa, None).contains(*needs)).unwrap();
        *modules.entry((gpu, version.max(gpu.least_version))).or_default() += &function(index, name, entry);
    }
    modules.into_iter().map(|((gpu, _), source)| (gpu, source))
}
