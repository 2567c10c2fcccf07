//! Rewrites the intrinsics and attributes that stand for plainer IR, as LLVM does before its own selection.

mod builder;
mod lanes;
mod runtime;
mod strict;

use crate::ir::{GlobalId, GlobalKind, Inst, Module, Opcode};
use builder::Expander;

/// Returns whether it has changed anything. What is malformed stays as it is, or is left to the verifier.
pub fn expand(module: &mut Module) -> bool {
    let is_unknown = |global: &crate::ir::Global| global.name.starts_with("llvm.") && global.intrinsic.is_none();
    let may_expand = module.globals.iter().any(|global| global.function().is_some() && is_unknown(global));
    let mut expander = Expander::new(module);
    for id in (0..expander.module.globals.len()).map(GlobalId::new) {
        let global = &mut expander.module.globals[id];
        let is_wanted = global.is_defined() && (may_expand || runtime::is_instrumented(global.attributes()));
        let (GlobalKind::Function(function), true) = (&mut global.kind, is_wanted) else { continue };
        expander.function = std::mem::take(function);
        expand_function(&mut expander, id);
        expander.module.globals[id].kind = GlobalKind::Function(Box::new(std::mem::take(&mut expander.function)));
    }
    expander.has_changed
}

fn expand_function(expander: &mut Expander, id: GlobalId) {
    for block in 0..expander.function.blocks.len() {
        let mut insts = std::mem::take(&mut expander.function.blocks[block].insts).into_iter().peekable();
        while let Some(inst) = insts.next() {
            let start = expander.insts.len();
            expander.offset = inst.offset;
            match expand_call(expander, id, &inst, insts.peek()) {
                Some(()) => expander.stand_for(&inst, start),
                None => expander.insts.splice(start.., [inst]).for_each(drop),
            }
            if expander.insts.last().is_some_and(Inst::is_terminator) {
                break;
            }
        }
        expander.function.blocks[block].insts = std::mem::take(&mut expander.insts);
    }
    runtime::instrument(expander, id);
    expander.finish_entry();
}

/// The last instruction that it adds yields the call's result.
fn expand_call(expander: &mut Expander, id: GlobalId, call: &Inst, next: Option<&Inst>) -> Option<()> {
    if !matches!(call.opcode, Opcode::Call(..)) || call.is_terminator() {
        return None;
    }
    let callee = &expander.module.globals[expander.module.global(call.operands[0])?];
    if callee.intrinsic.is_some() {
        return None;
    }
    let name = callee.name.strip_prefix("llvm.")?;
    let is_type =
        |word: &&str| word.starts_with(['i', 'f', 'p', 'v', 'b']) && word.contains(|c: char| c.is_ascii_digit());
    let stem = Vec::from_iter(name.split('.').take_while(|word| !is_type(word))).join(".");
    let arguments = &call.operands[1..];
    if let Some(operation) = stem.strip_prefix("experimental.constrained.") {
        strict::constrained(expander, operation, call.ty, arguments)
    } else if let Some(operation) = stem.strip_prefix("vp.") {
        lanes::predicated(expander, operation, call)
    } else if stem == "eh.return" {
        runtime::return_to_handler(expander, id, arguments, next?)
    } else {
        lanes::other(expander, &stem, call.ty, arguments)
            .or_else(|| runtime::other(expander, &stem, call.ty, arguments))
    }
}
