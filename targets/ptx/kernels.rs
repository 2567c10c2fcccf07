//! What marks a kernel and bounds its launches: attributes, or in older IR `!nvvm.annotations`.

use crate::diagnostic::{Fault, Result};
use crate::ir::metadata::Meta;
use crate::ir::{GlobalId, Module, Value};

fn annotation(module: &Module, function: GlobalId, key: &str) -> Option<u64> {
    let (_, list) = module.named_metadata.iter().find(|named| named.0 == "nvvm.annotations")?;
    let entries = module.metadata[*list]
        .items()
        .filter_map(|item| if let Meta::Node(id) = item { Some(&module.metadata[*id]) } else { None });
    let own = entries.filter(|entry| {
        matches!(entry.items().next(), Some(&Meta::Constant(id)) if module.global(Value::Const(id)) == Some(function))
    });
    own.flat_map(|entry| entry.fields[1..].chunks(2)).find_map(|pair| match pair {
        [(_, Meta::Text(name)), (_, Meta::Constant(id))] if **name == *key => module.integer(Value::Const(*id)),
        _ => None,
    })
}

pub fn is_kernel(module: &Module, function: GlobalId) -> bool {
    module.globals[function].function().is_some_and(|own| own.signature.result.is_kernel)
        || annotation(module, function, "kernel") == Some(1)
}

/// The directives that follow a kernel's parameters.
pub fn bounds(module: &Module, kernel: GlobalId) -> Result<String> {
    let mut text = String::new();
    for (name, directive) in
        [("reqntid", "reqntid"), ("maxntid", "maxntid"), ("minctasm", "minnctapersm"), ("maxnreg", "maxnreg")]
    {
        let stated =
            module.globals[kernel].function().and_then(|own| own.signature.attributes.get(&format!("nvvm.{name}")));
        let axes = ["x", "y", "z"].map(|axis| annotation(module, kernel, &format!("{name}{axis}")));
        let numbers: Vec<u64> = match stated {
            Some(list) => list
                .split(',')
                .map(|number| number.trim().parse())
                .collect::<Result<_, _>>()
                .map_err(|_| Fault::nowhere(format!("`nvvm.{name}` must be a list of numbers")))?,
            None if axes.iter().any(Option::is_some) => axes.map(|axis| axis.unwrap_or(1)).into(),
            None => annotation(module, kernel, name).into_iter().collect(),
        };
        if !numbers.is_empty() {
            text += &format!("\n.{directive} {}", numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(", "));
        }
    }
    Ok(text)
}
