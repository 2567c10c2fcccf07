//! Reports the calls that remain of functions with GCC's `error` and `warning` attributes.

use crate::ir::Module;
use crate::scalar::Function;
use crate::translate::prelude::*;

/// It runs after translation, which drops the calls behind a `__builtin_constant_p` that has stayed false.
pub fn diagnose(module: &Module, function: &mut Function) -> Result<()> {
    let mut warnings = Vec::new();
    for block in function.cfg().order.into_iter().map(|id| &function.blocks[id]) {
        let effects =
            block.body.iter().filter_map(|own| if let Statement::Effect(own) = own { Some(own) } else { None });
        for (callee, offset) in effects.chain(&block.exit).filter_map(|effect| direct_call(function, effect)) {
            let callee = &module.globals[callee];
            let fault = |kind: &str, text: &str| {
                Fault::at(offset, format!("call to '{}' declared with '{kind}' attribute: {text}", callee.name))
            };
            if let Some(text) = callee.attributes().get("dontcall-error") {
                return Err(fault("error", text));
            }
            if let Some(text) = callee.attributes().get("dontcall-warn") {
                warnings.push(fault("warning", text).in_group("attribute-warning"));
            }
        }
    }
    function.info.warnings.extend(warnings);
    Ok(())
}

/// The callee, and where the source calls it.
fn direct_call(function: &Function, effect: &Effect) -> Option<(GlobalId, u32)> {
    if let Some((index, _)) = effect.assembly {
        let assembly = &function.info.assemblies[index as usize];
        return Some((assembly.callee?, assembly.source));
    }
    let action = &function.values[effect.action?];
    match (action.op, function.symbol(*action.args.first()?)?) {
        (Op::Call | Op::TailCall, &Symbol::Global(callee)) => Some((callee, action.source)),
        _ => None,
    }
}
