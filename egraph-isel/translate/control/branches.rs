//! Branches on conditions.

use crate::translate::prelude::*;
use crate::translate::translator::Branch;
use crate::translate::values::compare_with;

/// A condition is split into at most this many levels of branches.
const DEEPEST_CONDITION: u32 = 40;

/// Branches on each operand of a conjunction or disjunction in turn: a compare and a branch are often one instruction.
pub fn split_condition(t: &mut Translator, test: ir::Value, edges: [Edge; 2], leaf: Branch, depth: u32) -> Result<()> {
    let [mut then, mut otherwise] = edges;
    let (Some((both, first, second)), ..DEEPEST_CONDITION) = (logical_operands(t.cx, test), depth) else {
        return leaf(t, test, then, otherwise);
    };
    let middle = t.b.new_block();
    let early = if both { &mut otherwise } else { &mut then };
    early.probability /= 2.0;
    let early = early.clone();
    let onward = Edge::to(middle, then.probability + otherwise.probability);
    split_condition(t, first, if both { [onward, early] } else { [early, onward] }, leaf, depth + 1)?;
    t.b.block = middle;
    split_condition(t, second, [then, otherwise], leaf, depth + 1)
}

pub fn branch_on_bit(t: &mut Translator, condition: ir::Value, then: Edge, otherwise: Edge) -> Result<()> {
    let bit = tested_bit(t, condition)?;
    t.b.branch(bit, then, otherwise);
    Ok(())
}

/// A `bool` that is known to be 0 or 1 needs no mask, since to branch on any other is undefined.
fn tested_bit(t: &mut Translator, condition: ir::Value) -> Result<Value> {
    let is_exact = |inst: &&ir::Inst| {
        matches!(inst.opcode, Opcode::Cast(ir::CastOp::Trunc)) && inst.flags.contains(ir::Flags::NO_UNSIGNED_WRAP)
    };
    let Some(truncation) = t.cx.uses.definition(condition).filter(is_exact) else { return t.single(condition) };
    let whole = t.scalar(truncation.operands[0])?.int();
    Ok(compare_with(t.b, IntPredicate::Ne, &whole, 0))
}

/// The operands of a condition that only its branch uses, and whether both must hold.
pub fn logical_operands(cx: &Context, condition: ir::Value) -> Option<(bool, ir::Value, ir::Value)> {
    let inst = cx.uses.sole_definition(condition)?;
    match (&inst.opcode, &inst.operands[..]) {
        (Opcode::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[first, second]) => {
            Some((*op == BinaryOp::And, first, second))
        }
        (Opcode::Select, &[first, second, other]) if cx.module.integer(other) == Some(0) => Some((true, first, second)),
        (Opcode::Select, &[first, other, second]) if cx.module.integer(other) == Some(1) => {
            Some((false, first, second))
        }
        _ => None,
    }
}
