//! Selects as branches, and ranges as two tests.

use super::state::State;
use crate::translate::prelude::*;
use crate::translate::{Branch, branch_on_bit, int_constant, logical_operands, split_condition};

/// As control flow, a select shares the blocks of other paths, and each side computes only its own value. The
/// extension of a comparison is a select too, if it ends a path.
pub fn select_by_branch(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let is_bit = |value: Option<&ir::Value>| value.is_some_and(|&value| t.cx.type_of(value) == ir::Types::BOOL);
    if inst.ty == ir::Types::BOOL || !is_bit(inst.operands.first()) {
        return Ok(None);
    }
    let flows_out = inst.result.is_some_and(|local| t.state::<State>().flows_out[local]);
    let is_test = |own: &ir::Inst| matches!(own.opcode, Opcode::Compare(_));
    let is_fresh_test = flows_out && t.cx.uses.sole_definition(inst.operands[0]).is_some_and(is_test)
        || logical_operands(t.cx, inst.operands[0]).is_some();
    let (then, otherwise) = match inst.opcode {
        Opcode::Select => (t.value(inst.operands[1])?, t.value(inst.operands[2])?),
        Opcode::Cast(cast @ (ir::CastOp::ZExt | ir::CastOp::SExt)) if is_fresh_test => {
            let [then, otherwise] = [if cast == ir::CastOp::ZExt { 1 } else { -1 }, 0]
                .map(|value| int_constant(t.b, t.cx.layout.bits(inst.ty), value).limbs);
            (then, otherwise)
        }
        _ => return Ok(None),
    };
    let [first, second, join] = [(); 3].map(|()| t.b.new_block());
    branch_with_bounds(t, inst.operands[0], Edge::to(first, 0.5), Edge::to(second, 0.5))?;
    let results = then.iter().map(|&part| t.b.param(join, t.b.ty(part))).collect();
    for (side, args) in [(first, then), (second, otherwise)] {
        t.b.block = side;
        t.b.jump(Edge { target: join, args: args.into_vec(), probability: 1.0 });
    }
    t.b.block = join;
    Ok(Some(results))
}

pub fn branch_with_bounds(t: &mut Translator, condition: ir::Value, then: Edge, otherwise: Edge) -> Result<()> {
    let leaf: Branch = |t, condition, then, otherwise| {
        let Some((value, range, inside)) = range_test(t.cx, condition) else {
            return branch_on_bit(t, condition, then, otherwise);
        };
        let (value, (hit, miss)) = (t.single(value)?, if inside { (then, otherwise) } else { (otherwise, then) });
        branch_on_range(t.b, value, range, hit, miss);
        Ok(())
    };
    split_condition(t, condition, [then, otherwise], leaf, 0)
}

/// clang tests `low <= x <= high` as `x - low < count`, from which a verifier learns nothing about `x`. This finds
/// `x`, the range, and whether the condition holds inside it.
fn range_test(cx: &Context, condition: ir::Value) -> Option<(ir::Value, (u64, u64), bool)> {
    let compare = cx.uses.definition(condition)?;
    let (Opcode::Compare(predicate), &[shifted, limit]) = (&compare.opcode, &compare.operands[..]) else {
        return None;
    };
    let sum = cx.uses.sole_definition(shifted).filter(|sum| matches!(sum.opcode, Opcode::Binary(BinaryOp::Add)))?;
    let bits = cx.layout.bits(sum.ty);
    let ty = Some(Ty::holding(bits)).filter(|ty| ty.bits() == bits && bits > 1)?;
    let (low, limit) = (cx.module.integer(sum.operands[1])?.wrapping_neg() & ty.mask(), cx.module.integer(limit)?);
    let (last, inside) = match predicate {
        IntPredicate::Ult => (limit.checked_sub(1)?, true),
        IntPredicate::Ugt => (limit, false),
        _ => return None,
    };
    let high = low.wrapping_add(last) & ty.mask();
    // A range that wraps as unsigned numbers is the outside of one that does not.
    Some(if low <= high {
        (sum.operands[0], (low, high), inside)
    } else {
        (sum.operands[0], (high + 1, low.checked_sub(1).filter(|&top| top > high)?), !inside)
    })
}

/// Tests both ends of an unsigned range.
pub fn branch_on_range(b: &mut Builder, value: Value, (low, high): (u64, u64), inside: Edge, outside: Edge) {
    let (middle, low) = (b.new_block(), b.constant_like(value, low));
    let is_below = b.binary(Op::Ult, value, low);
    b.branch(is_below, outside.clone(), Edge::to(middle, inside.probability + outside.probability));
    b.block = middle;
    let high = b.constant_like(value, high);
    let is_above = b.binary(Op::Ult, high, value);
    b.branch(is_above, outside, inside);
}
