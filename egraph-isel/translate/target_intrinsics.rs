//! Intrinsics that stand for a term over the target's instructions. Each instruction is also its meaning, so that rules
//! see through it.

use super::memory::{load_piece, store_piece};
use super::prelude::*;
use super::values::{operands_of, part_types, regroup, same_bits};
use super::vectors::{Translated, from_register, vector_register, vector_shape};
use crate::rules::{self, Expr, InstId, Kind, Role};

struct Call<'a> {
    name: &'a str,
    arguments: Vec<Value>,
}

pub fn target_intrinsic(t: &mut Translator, intrinsic: &rules::Intrinsic, inst: &ir::Inst) -> Result<Translated> {
    let name = t.cx.callee(inst).map_or("", |callee| &callee.name);
    let mismatch = || Fault::nowhere(format!("this call does not have the type of `{name}`"));
    check_processor(t.cx, name, &intrinsic.term)?;
    if inst.operands.len() != intrinsic.parameters.len() + 1 {
        return Err(mismatch());
    }
    let mut call = Call { name, arguments: Vec::new() };
    for (position, (&role, &argument)) in intrinsic.parameters.iter().zip(&inst.operands[1..]).enumerate() {
        call.arguments.push(match role {
            Role::Use { ty, .. } => register_argument(t, argument, ty)?.ok_or_else(mismatch)?,
            _ => constant_argument(t, argument, role)?.ok_or_else(|| {
                Fault::nowhere(format!("argument {} of `{name}` must be a constant: {role}", position + 1))
            })?,
        });
    }
    let Some(result) = call.emit(t, &intrinsic.term)? else {
        return if inst.ty == Types::VOID { Ok(Translated::Parts(Parts::new())) } else { Err(mismatch()) };
    };
    let translated = match (vector_shape(t.cx, inst.ty), &part_types(t.cx, inst.ty)?[..]) {
        (Some((count, ty)), _) => from_register(t, result, ty, count).map(|value| Translated::vector(value, count)),
        (_, &[ty]) if is_promotion(t.b.ty(result), ty) || bits(t.b.ty(result)) >= bits(ty) => {
            same_bits(t.b, result, ty).map(|value| Translated::Parts(one(value)))
        }
        _ => None,
    };
    translated.ok_or_else(mismatch)
}

fn check_processor(cx: &Context, name: &str, term: &Expr) -> Result<()> {
    term.args.iter().try_for_each(|arg| check_processor(cx, name, arg))?;
    let Kind::Inst(id) = term.kind else { return Ok(()) };
    let problem = match &cx.isa[id].ban {
        Some(reason) => format!("which is banned, since {reason}"),
        None if !cx.features.contains(cx.isa[id].requires) => "which this processor lacks".into(),
        None => return Ok(()),
    };
    Err(Fault::nowhere(format!("`{name}` needs `{}`, {problem}", cx.isa[id].name)))
}

fn constant_argument(t: &mut Translator, argument: ir::Value, role: Role) -> Result<Option<Value>> {
    let value = t.single(argument)?;
    let number = t.b.function.constant(value).map(|bits| t.b.ty(value).signed(bits));
    let number = number.filter(|&number| matches!(role, Role::Immediate(range) if range.admits(number)));
    Ok(number.map(|number| t.b.constant(Ty::I64, number as u64)))
}

fn register_argument(t: &mut Translator, argument: ir::Value, ty: Ty) -> Result<Option<Value>> {
    if vector_shape(t.cx, t.cx.type_of(argument)).is_some() {
        return vector_register(t, argument, ty);
    }
    Ok(match t.value(argument)?[..] {
        [value] if is_promotion(ty, t.b.ty(value)) || bits(ty) == bits(t.b.ty(value)) => same_bits(t.b, value, ty),
        _ => None,
    })
}

fn bits(ty: Ty) -> u32 {
    ty.bits() * ty.lanes() as u32
}

/// An intrinsic takes and yields what is narrower as an `int`.
fn is_promotion(narrow: Ty, wide: Ty) -> bool {
    wide == Ty::I32 && bits(narrow) < 32
}

impl Call<'_> {
    /// A store has no value.
    fn emit(&self, t: &mut Translator, term: &Expr) -> Result<Option<Value>> {
        let mut args = Vec::new();
        let op = match term.kind {
            Kind::Variable(index) => return Ok(Some(self.arguments[index])),
            Kind::Inst(id) => return self.instruction(t, id, term).map(Some),
            Kind::Op(Op::Const) => return Ok(Some(t.b.constant(term.ty, self.number(t.b, &term.args[0])))),
            _ => term.op().expect("a term holds operations and instructions"),
        };
        for arg in &term.args {
            args.extend(self.emit(t, arg)?);
        }
        // The instructions behind these take any address.
        Ok(Some(match op {
            Op::Load => load_piece(t, term.ty, Address::new(args[0], 1)),
            Op::Store => {
                store_piece(t, args[1], Address::new(args[0], 1));
                return Ok(None);
            }
            Op::Regroup => regroup(t.b, args[0], term.ty),
            _ => t.b.compute(op, term.ty, &args),
        }))
    }

    fn number(&self, b: &Builder, expr: &Expr) -> u64 {
        let numbers = Vec::from_iter(self.arguments.iter().map(|&own| b.function.constant(own).unwrap_or(0)));
        expr.evaluate(&mut &numbers[..]).expect("an immediate is arithmetic")
    }

    fn instruction(&self, t: &mut Translator, id: InstId, term: &Expr) -> Result<Value> {
        let (record, mut inputs) = (&t.cx.isa[id], Vec::new());
        for (operand, arg) in record.operands[1..].iter().zip(&term.args) {
            let Role::Immediate(range) = operand.role else {
                inputs.extend(self.emit(t, arg)?);
                continue;
            };
            let number = self.number(t.b, arg);
            if !range.admits(number as i64) {
                let message = format!("`{}` needs `{}` with {}", self.name, record.name, number as i64);
                return Err(Fault::nowhere(format!("{message}, but that takes {}", operand.role)));
            }
            inputs.push(t.b.constant(Ty::I64, number));
        }
        let result = t.b.instruction(id, term.ty, &inputs);
        let is_exact = term.ty == record.meaning.ty
            && term
                .args
                .iter()
                .zip(&record.operands[1..])
                .all(|(arg, operand)| !matches!(operand.role, Role::Use { ty, .. } if ty != arg.ty));
        let meaning = if is_exact { expand(t.b, &record.meaning, &inputs) } else { None };
        Ok(meaning.map_or(result, |meaning| t.b.either(result, meaning)))
    }
}

/// `None` unless every operation is specified for these operands, as it always is in a meaning.
fn expand(b: &mut Builder, meaning: &Expr, inputs: &[Value]) -> Option<Value> {
    if meaning.op().is_none() && !matches!(meaning.kind, Kind::Literal(_) | Kind::Variable(_) | Kind::Provided) {
        return None;
    }
    let args: Vec<Value> = meaning.args.iter().map(|arg| expand(b, arg, inputs)).collect::<Option<_>>()?;
    let is_in_range = |count: Value| {
        let mask = operands_of(b, Op::And, count).map_or(count, |sides| sides[1]);
        b.function.constant(mask).is_some_and(|count| count < meaning.ty.bits().into())
    };
    match meaning.kind {
        _ if meaning.ty.is_pair() => None,
        Kind::Literal(bits) => Some(b.constant(meaning.ty, bits)),
        Kind::Variable(index) => Some(inputs[index - 1]),
        Kind::Provided => (b.function.constant(args[0]) == Some(1)).then_some(args[1]),
        Kind::Op(Op::Const) => b.function.constant(args[0]).map(|bits| b.constant(meaning.ty, bits)),
        Kind::Op(op @ (Op::Shl | Op::LShr | Op::AShr)) if is_in_range(args[1]) => {
            Some(b.compute(op, meaning.ty, &args))
        }
        Kind::Op(op) if !op.is_partial() && !meaning.is_leaf_op() => Some(b.compute(op, meaning.ty, &args)),
        _ => None,
    }
}
