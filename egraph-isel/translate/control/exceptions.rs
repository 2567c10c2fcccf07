//! `invoke` and `resume`. A call that may throw ends its block, which then has an edge to the landing pad.

use crate::scalar::Clause;
use crate::support::index_of;
use crate::translate::prelude::*;

pub fn handler_number(t: &mut Translator, pad: BlockId) -> Result<u32> {
    t.cx.frame_record().ok_or_else(|| unsupported("on this target, exception handling"))?;
    let personality = t.cx.source.personality.and_then(|constant| t.cx.module.global(ir::Value::Const(constant)));
    let personality = personality.ok_or_else(|| unsupported("a personality that is no function"))?;
    let pad = t.cx.source.blocks[pad].landing_pad().expect("the verifier checks that");
    let mut clauses = Vec::new();
    for &operand in &pad.operands {
        clauses.push(match (operand, t.cx.module.types.member_count(t.cx.type_of(operand))) {
            (ir::Value::Const(list), Some(_)) => Clause::Filter(
                t.cx.module.listed_globals(list).into_iter().map(|info| type_number(t.b, info)).collect(),
            ),
            _ => Clause::Catch(type_number(t.b, t.cx.module.global(operand))),
        });
    }
    clauses.extend(matches!(pad.opcode, Opcode::LandingPad { cleanup: true }).then_some(Clause::Cleanup));
    let handlers = &mut t.b.function.info.handlers;
    handlers.personality = Some(personality);
    Ok(index_of(&mut handlers.actions, clauses) as u32)
}

pub fn type_number(b: &mut Builder, info: Option<GlobalId>) -> usize {
    1 + index_of(&mut b.function.info.handlers.types, info)
}

pub fn resume(t: &mut Translator, thrown: ir::Value) -> Result<Parts> {
    let exception: Value = t.single(thrown)?;
    t.library_call("_Unwind_Resume", &[&[exception]], &[])
}
