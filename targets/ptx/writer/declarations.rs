//! Names, linkage and the headings of functions.

use crate::ir::{Global, GlobalId, GlobalKind, Layout, Linkage, Module, Type, Value};
use crate::support::{Fault, Result, encode, unsupported};
use crate::targets::ptx::kernels;
use crate::targets::ptx::lowering::param_layout;
use crate::targets::ptx::processors::Demands;
use crate::targets::ptx::transfer::ParamLayout;

pub const RESULT: &str = "%result";

/// PTX has no quoted names. A dot is spelled as LLVM does, and any other sign by its code.
pub fn name(global: &Global) -> String {
    let spell = |byte: u8| match byte {
        b'.' => "_$_".into(),
        b'_' | b'$' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("${byte:02x}"),
    };
    let name: String = encode(global.name.trim_start_matches('\u{1}')).into_iter().map(spell).collect();
    let starts_well =
        name.starts_with(|first: char| first.is_ascii_alphabetic() || name.len() > 1 && !first.is_ascii_digit());
    if starts_well && name != "WARP_SZ" { name } else { format!("$_{name}") }
}

pub fn linkage(global: &Global) -> &'static str {
    match global.linkage {
        _ if !global.is_defined() => ".extern ",
        Linkage::Private | Linkage::Internal => "",
        Linkage::Weak | Linkage::Common => ".weak ",
        _ => ".visible ",
    }
}

pub fn parameter_name(function: &Global, index: usize) -> String {
    format!("{}_param_{index}", name(function))
}

pub fn parameter(param: &ParamLayout, name: &str) -> String {
    match param.is_scalar {
        true => format!(".param .b{} {name}", 8 * param.size),
        false => format!(".param .align {} .b8 {name}[{}]", param.align, param.size),
    }
}

/// The function that an alias finally names. Any other global is its own.
pub fn aliasee(module: &Module, id: GlobalId) -> Result<GlobalId> {
    if !matches!(module.globals[id].kind, GlobalKind::Alias(_)) {
        return Ok(id);
    }
    let next = |&own: &GlobalId| match module.globals[own].kind {
        GlobalKind::Alias(named) => module.global(Value::Const(named)),
        _ => None,
    };
    let last = std::iter::successors(Some(id), next).take(module.globals.len() + 1).last().unwrap_or(id);
    let own = &module.globals[last];
    let is_fit = own.function().is_some() && own.is_defined() && !kernels::is_kernel(module, last);
    if is_fit && own.linkage != Linkage::Weak && module.globals[id].linkage != Linkage::Weak {
        return Ok(last);
    }
    Err(unsupported("this alias")
        .note("PTX has aliases only of device functions that are defined, and none that is weak"))
}

pub fn prototype(module: &Module, layout: &Layout, id: GlobalId) -> Result<String> {
    let (global, is_kernel, own) =
        (&module.globals[id], kernels::is_kernel(module, id), &module.globals[aliasee(module, id)?]);
    let (Type::Function { result, params, variadic }, Some(function)) = (&module.types[own.value_type], own.function())
    else {
        unreachable!("only a function has a prototype")
    };
    let mut declared = Vec::new();
    for (index, (&ty, &attributes)) in params.iter().zip(&function.signature.params).enumerate() {
        let Some(param) = param_layout(layout, ty, attributes, is_kernel)? else { continue };
        let space = ["", ".global ", "", ".shared ", ".const ", ".local "];
        declared.push(match module.types[ty] {
            // An OpenCL runtime learns from this what to pass.
            Type::Pointer(number @ 1..=5) if is_kernel && param.is_scalar => {
                let align = 1u64 << attributes.align_log2.unwrap_or(0);
                let (bits, space) = (8 * param.size, space[number as usize]);
                format!("\n\t.param .u{bits} .ptr {space}.align {align} {}", parameter_name(global, index))
            }
            _ => format!("\n\t{}", parameter(&param, &parameter_name(global, index))),
        });
    }
    if *variadic {
        declared.push(format!("\n\t.param .b{} {}", layout.model.pointer_bits, parameter_name(global, params.len())));
    }
    let kind = match param_layout(layout, *result, function.signature.result, false)? {
        Some(_) if is_kernel => return Err(Fault::nowhere("a kernel cannot have a result")),
        Some(result) => format!(".func ({})", parameter(&result, RESULT)),
        None => (if is_kernel { ".entry" } else { ".func" }).into(),
    };
    Ok(format!("{}{kind} {}({})", linkage(global), name(global), declared.join(",")))
}

pub fn heading(module: &Module, layout: &Layout, id: GlobalId, demands: &mut Demands) -> Result<String> {
    let bounds = if kernels::is_kernel(module, id) { kernels::bounds(module, id, demands)? } else { String::new() };
    Ok(prototype(module, layout, id)? + &bounds)
}
