//! What marks a kernel and bounds its launches: attributes, or in older IR `!nvvm.annotations`.

use super::processors::Demands;
use crate::ir::{GlobalId, Meta, Module, Value};
use crate::support::{Fault, Result};

/// Each bound's name in the IR, its directive, and whether it is about clusters.
const BOUNDS: [(&str, &str, bool); 6] = [
    ("reqntid", "reqntid", false),
    ("maxntid", "maxntid", false),
    ("minctasm", "minnctapersm", false),
    ("maxnreg", "maxnreg", false),
    ("cluster_dim", "reqnctapercluster", true),
    ("maxclusterrank", "maxclusterrank", true),
];

/// Each name and value that the module gives a global, with the offset of its entry.
fn annotations(module: &Module) -> impl Iterator<Item = (Option<GlobalId>, &str, &Meta, u32)> {
    module.named("nvvm.annotations").map(|entry| &module.metadata[entry]).flat_map(|entry| {
        let owner =
            if let Some(&Meta::Constant(id)) = entry.items().next() { module.global(Value::Const(id)) } else { None };
        entry.fields.get(1..).unwrap_or_default().chunks(2).filter_map(move |pair| match pair {
            [(_, Meta::Text(name)), (_, value)] => Some((owner, &**name, value, entry.offset)),
            _ => None,
        })
    })
}

fn annotation(module: &Module, function: GlobalId, key: &str) -> Option<u64> {
    module.number(annotations(module).find(|found| found.0 == Some(function) && found.1 == key)?.2)
}

pub fn check_annotations(module: &Module) -> Result<()> {
    let is_known = |name: &str| {
        let stem = name.trim_end_matches(['x', 'y', 'z']).trim_end_matches('_');
        ["kernel", "grid_constant"].contains(&name) || BOUNDS.iter().any(|bound| bound.0 == stem)
    };
    match annotations(module).find(|found| !is_known(found.1)) {
        Some((_, name, _, offset)) => Err(Fault::at(offset, format!("the annotation `{name}` is not supported"))),
        None => Ok(()),
    }
}

pub fn is_grid_constant(module: &Module, kernel: GlobalId, parameter: usize) -> bool {
    let lists_it = |list: &Meta| {
        let Meta::Node(list) = *list else { return false };
        module.metadata[list].items().any(|item| module.number(item) == Some(parameter as u64 + 1))
    };
    module.globals[kernel].function().is_some_and(|own| own.signature.params[parameter].is_grid_constant)
        || annotations(module).any(|found| found.0 == Some(kernel) && found.1 == "grid_constant" && lists_it(found.2))
}

pub fn is_kernel(module: &Module, function: GlobalId) -> bool {
    module.globals[function].function().is_some_and(|own| own.signature.result.is_kernel)
        || annotation(module, function, "kernel") == Some(1)
}

/// The directives that follow a kernel's parameters.
pub fn bounds(module: &Module, kernel: GlobalId, demands: &mut Demands) -> Result<String> {
    let (mut text, attributes) = (String::new(), module.globals[kernel].attributes());
    let blocks_are_clusters = attributes.get("nvvm.blocksareclusters").is_some();
    if blocks_are_clusters {
        demands.add(&["sm_90", "ptx90"], "`nvvm.blocksareclusters`")?;
    }
    for (name, directive, needs_clusters) in BOUNDS {
        let stated = attributes.get(&format!("nvvm.{name}"));
        let joint = if name == "cluster_dim" { "_" } else { "" };
        let axes = ["x", "y", "z"].map(|axis| annotation(module, kernel, &format!("{name}{joint}{axis}")));
        let numbers: Vec<u64> = match stated {
            Some(list) => {
                let numbers: Result<_, _> = list.split(',').map(|number| number.trim().parse()).collect();
                numbers.map_err(|_| Fault::nowhere(format!("`nvvm.{name}` must be a list of numbers")))?
            }
            None if axes.iter().any(Option::is_some) => axes.map(|axis| axis.unwrap_or(1)).into(),
            None => annotation(module, kernel, name).into_iter().collect(),
        };
        if !numbers.is_empty() && needs_clusters {
            demands.add(&["sm_90"], &format!("`nvvm.{name}`"))?;
        }
        if name == "cluster_dim" && !numbers.is_empty() && !blocks_are_clusters {
            text += "\n.explicitcluster";
        }
        // Zeros leave the size of a cluster to the launch.
        if numbers.iter().any(|&number| number != 0) {
            text += &format!("\n.{directive} {}", numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(", "));
        }
    }
    Ok(text + if blocks_are_clusters { "\n.blocksareclusters" } else { "" })
}
