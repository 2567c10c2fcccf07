//! Operations on values that may be pairs.

use crate::rules::{Expr, Kind};
use crate::translate::prelude::*;

/// Each operand comes as its type and its parts.
pub fn operation(t: &mut Translator, op: Op, ty: Ty, operands: &[(Ty, &[Value])]) -> Result<Parts> {
    let args = Vec::from_iter(operands.iter().map(|&(ty, parts)| t.b.join(ty, parts)));
    let result = compute(t, op, ty, &args)?;
    Ok(t.b.split(result).into_iter().collect())
}

/// An operation on two integers of 128 bits.
pub fn on_int_pairs(b: &mut Builder, op: Op, left: &Int, right: &Int) -> Parts {
    let [left, right] = [left, right].map(|int| b.join(Ty::I128, &int.limbs));
    let result = b.binary(op, left, right);
    b.split(result).into_iter().collect()
}

/// A call that needs the stack cannot float in the e-graph. Where pairs would need it, their rules are applied here.
fn compute(t: &mut Translator, op: Op, ty: Ty, args: &[Value]) -> Result<Value> {
    let last = t.b.ty(args[args.len() - 1]);
    let is_call = (ty.is_pair() || last.is_pair()) && !matches!(op, Op::BuildPair | Op::LowPart | Op::HighPart);
    if is_call
        && !t.cx.subtarget.passes_pairs
        && let Some(term) = (t.cx.expansion)(op, last, ty)
    {
        return instantiate(t, &term, args);
    }
    Ok(t.b.compute(op, ty, args))
}

fn instantiate(t: &mut Translator, term: &Expr, variables: &[Value]) -> Result<Value> {
    match term.kind {
        Kind::Variable(index) => return Ok(variables[index]),
        Kind::Op(Op::Const) => return Ok(t.b.constant(term.ty, term.evaluate(&mut &[][..]).unwrap_or_default())),
        _ => {}
    }
    let args: Vec<Value> = term.args.iter().map(|arg| instantiate(t, arg, variables)).collect::<Result<_>>()?;
    let Kind::Inst(id) = term.kind else {
        return compute(t, term.op().expect("a result holds operations, instructions and variables"), term.ty, &args);
    };
    let record = &t.cx.isa[id];
    let name = record.library.as_ref().ok_or_else(|| unsupported(format!("`{}` in a rule for pairs", record.name)))?;
    let arguments = Vec::from_iter(args.iter().map(|&arg| t.b.split(arg)));
    let results = if term.ty.is_pair() { &[Ty::I64; 2][..] } else { &[term.ty] };
    let parts = t.library_call(name, &Vec::from_iter(arguments.iter().map(|parts| &parts[..])), results)?;
    Ok(t.b.join(term.ty, &parts))
}
