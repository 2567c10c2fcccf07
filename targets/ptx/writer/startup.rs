//! Constructors and destructors, as the loaders of LLVM's offloading and of its C library expect them.
//!
//! PTX has no sections. The loader finds each entry by its name, which ends in its priority, sorts them into an array,
//! stores the ends of that, and launches a kernel that calls them.

use super::declarations::name;
use crate::ir::{ConstId, ConstKind, GlobalKind, Module, Value};
use crate::support::{Result, unsupported};

/// The variables and the kernels. The functions that they name are marked in `mentioned`.
pub fn write(module: &Module, bits: u32, mentioned: &mut [bool]) -> Result<String> {
    let members = |id: ConstId| if let ConstKind::Aggregate(own) = &module.constants[id].kind { &own[..] } else { &[] };
    // It tells the static functions of different modules apart.
    let (mut text, unit) = (String::new(), fxhash::hash64(&module.source_name));
    for (list, stage) in [("llvm.global_ctors", "init"), ("llvm.global_dtors", "fini")] {
        let Some(global) = module.globals.iter().find(|global| global.name == list) else { continue };
        let GlobalKind::Variable { initialiser: Some(entries), .. } = global.kind else { continue };
        for (index, &entry) in members(entries).iter().enumerate() {
            let &[priority, function, ..] = members(entry) else { continue };
            let odd = || unsupported("a constructor or destructor that is no function").or_at(global.offset);
            let id = module.global(Value::Const(function)).ok_or_else(odd)?;
            let (own, priority) = (name(&module.globals[id]), module.integer(Value::Const(priority)).unwrap_or(0));
            mentioned[id.index()] = true;
            let object = format!("__{stage}_array_object_{own}_{unit:x}{index}_{priority}");
            text += &format!(".visible .const .align {} .u{bits} {object} = {own};\n", bits / 8);
        }
        text.extend((!members(entries).is_empty()).then(|| kernel(stage, bits)));
    }
    Ok(text)
}

/// Destructors run from the end of their array.
fn kernel(stage: &str, bits: u32) -> String {
    let bytes = bits / 8;
    let (from, to, step) = match stage {
        "init" => ("start", "end", format!("ld.global.b{bits} %function, [%at];\n\tadd.s{bits} %at, %at, {bytes};")),
        _ => ("end", "start", format!("sub.s{bits} %at, %at, {bytes};\n\tld.global.b{bits} %function, [%at];")),
    };
    format!(
        "\
.weak .global .align {bytes} .u{bits} __{stage}_array_start;
.weak .global .align {bytes} .u{bits} __{stage}_array_end;

.weak .entry nvptx$device${stage}()
.maxntid 1
{{
\t.reg .pred %is_done;
\t.reg .b{bits} %at, %limit, %function;
\tld.global.b{bits} %at, [__{stage}_array_{from}];
\tld.global.b{bits} %limit, [__{stage}_array_{to}];
$L0:
\tsetp.eq.b{bits} %is_done, %at, %limit;
\t@%is_done ret;
\t{step}
\t$P0: .callprototype _ ();
\tcall %function, (), $P0;
\tbra.uni $L0;
}}
"
    )
}
