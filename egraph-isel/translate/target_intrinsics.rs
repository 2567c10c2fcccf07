//! Intrinsics that stand for a term over the target's instructions. Each instruction is also its meaning, so that rules
//! see through it.

use super::memory::{load_piece, store_piece};
use super::prelude::*;
use super::values::{operands_of, part_types, regroup, same_bits};
use super::vectors::{Translated, from_register, lanes_of, vector_register, vector_shape};
use crate::rules::{self, Expr, InstId, Kind, Role};

struct Call<'a> {
    name: &'a str,
    arguments: Vec<Value>,
}

pub fn target_intrinsic(t: &mut Translator, intrinsic: &rules::Intrinsic, inst: &ir::Inst) -> Result<Translated> {
    let name = t.cx.callee(inst).map_or("", |callee| &callee.name);
    let mismatch = || Fault::nowhere(format!("this call does not have the type of `{name}`"));
    intrinsic.terms.iter().try_for_each(|term| check_processor(t.cx, name, term))?;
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
    if let [term] = &intrinsic.terms[..] {
        let result = call.emit(t, term)?;
        return as_result(t, result, inst.ty)?.ok_or_else(mismatch);
    }
    let mut parts = Parts::new();
    for (term, index) in intrinsic.terms.iter().zip(0..) {
        let (result, ty) = (call.emit(t, term)?, t.cx.module.types.member(inst.ty, index).ok_or_else(mismatch)?);
        parts.extend(match as_result(t, result, ty)?.ok_or_else(mismatch)? {
            Translated::Vector(vector) => lanes_of(t, vector, ty),
            Translated::Parts(own) => own,
        });
    }
    if parts.len() == part_types(t.cx, inst.ty)?.len() { Ok(Translated::Parts(parts)) } else { Err(mismatch()) }
}

/// `None` if the source's type does not suit it.
fn as_result(t: &mut Translator, result: Option<Value>, source: TypeId) -> Result<Option<Translated>> {
    let Some(result) = result else { return Ok((source == Types::VOID).then(|| Translated::Parts(Parts::new()))) };
    Ok(match (vector_shape(t.cx, source), &part_types(t.cx, source)?[..]) {
        (Some((count, ty)), _) => from_register(t, result, ty, count).map(|value| Translated::vector(value, count)),
        (_, &[ty]) if is_promotion(t.b.ty(result), ty) || bits(t.b.ty(result)) >= bits(ty) => {
            same_bits(t.b, result, ty).map(|value| Translated::Parts(one(value)))
        }
        _ => None,
    })
}

fn check_processor(cx: &Context, name: &str, term: &Expr) -> Result<()> {
    term.args.iter().try_for_each(|arg| check_processor(cx, name, arg))?;
    let Kind::Inst(id) = term.kind else { return Ok(()) };
    let problem = match &cx.isa[id].ban {
        Some(reason) => format!("which is banned, since {reason}"),
        None if !cx.features.contains(cx.isa[id].requires) => {
            format!(
                "which takes the feature `{}`",
                cx.isa.names_of(cx.isa[id].requires.without(cx.features)).join("` and `")
            )
        }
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
            Kind::Inst(id) => return self.instruction(t, id, term),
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

    fn instruction(&self, t: &mut Translator, id: InstId, term: &Expr) -> Result<Option<Value>> {
        let (record, mut inputs) = (&t.cx.isa[id], Vec::new());
        for (operand, arg) in record.operands.iter().filter(|own| own.role.is_input()).zip(&term.args) {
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
        if !record.has_result() {
            t.b.effectful_instruction(id, &inputs);
            return Ok(None);
        }
        let result = t.b.instruction(id, term.ty, &inputs);
        // The meaning of what works on a pair of vectors would only be split.
        let is_held = |ty: Ty| ty.bytes() <= 8 || ty.bits() == 1 || (t.cx.holds)(ty);
        let is_exact = is_held(term.ty)
            && term.ty == record.meaning.ty
            && term
                .args
                .iter()
                .zip(&record.operands[1..])
                .all(|(arg, operand)| !matches!(operand.role, Role::Use { ty, .. } if ty != arg.ty));
        let meaning = if is_exact { expand(t.b, &record.meaning, &inputs) } else { None };
        Ok(Some(meaning.map_or(result, |meaning| t.b.either(result, meaning))))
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
