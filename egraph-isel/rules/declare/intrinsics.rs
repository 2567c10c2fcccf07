//! The three things that an intrinsic can stand for. A later entry replaces an earlier one.

use crate::ir::InlineAssembly;
use crate::rules::features::Features;
use crate::rules::isa::{Intrinsic, Isa};
use crate::rules::operand::{Range, Role};
use crate::rules::prelude::*;
use crate::rules::registers::ClassId;
use crate::rules::rule;
use crate::rules::term::{Sort, Terms, Usage, Variable};

fn enter(isa: &mut Isa, name: &Sexp, intrinsic: Intrinsic) -> Result<()> {
    isa.intrinsics.remove(name.atom()?);
    isa.by_intrinsic.insert(name.atom()?.into(), intrinsic);
    Ok(())
}

/// An instruction. `order` names its inputs as the call has them, if that is not as the record does.
pub fn name_instruction(isa: &mut Isa, name: &Sexp, id: InstId, order: &[Sexp]) -> Result<()> {
    let record = &isa[id];
    if record.effect.is_some() || !record.has_result() {
        return Err(name.fault("only an instruction that just computes a value can be an intrinsic"));
    }
    let inputs = 1..record.operands.len();
    let named = order.iter().map(|operand| record.operand_named(operand.atom()?, operand));
    let order: Vec<usize> = if order.is_empty() { inputs.clone().collect() } else { named.collect::<Result<_>>()? };
    let argument = |operand: usize| {
        let ty = if let Role::Use { ty, .. } = record.operands[operand].role { ty } else { Ty::I64 };
        Some(Expr::leaf(Kind::Variable(order.iter().position(|&own| own == operand)?), ty))
    };
    let args = inputs.map(argument).collect::<Option<Vec<Expr>>>().filter(|args| args.len() == order.len());
    let args = args.ok_or_else(|| name.fault(format!("name each input of `{}` once", record.name)))?;
    let term = Expr { kind: Kind::Inst(id), ty: record.meaning.ty, args };
    let parameters = order.iter().map(|&operand| record.operands[operand].role).collect();
    enter(isa, name, Intrinsic { parameters, terms: vec![term] })
}

/// `((name TYPE) (name MIN MAX [STEP]) ...) TERM ...`
pub fn name_terms(isa: &mut Isa, name: &Sexp, list: &Sexp, written: &[Sexp]) -> Result<()> {
    let (mut terms, mut parameters) = (Terms { isa, variables: Vec::new() }, Vec::new());
    for parameter in list.as_list().unwrap_or_default() {
        let (name, rest) = parameter.call()?;
        let (role, sort) = match rest {
            [ty] => (Role::Use { class: ClassId::new(0), ty: ty.ty()?, tied: false }, Sort::Value(ty.ty()?)),
            bounds => (Role::Immediate(Range::read(isa, parameter, bounds)?), Sort::Number(Ty::I64)),
        };
        parameters.push(role);
        terms.variables.push(Variable { name: name.into(), sort });
    }
    let read: Vec<Expr> = written.iter().map(|term| terms.term(term, None, Usage::Result)).collect::<Result<_>>()?;
    let is_unfit = |expr: &Expr| match expr.kind {
        Kind::Inst(id) => isa[id].effect.is_some_and(|effect| effect != Op::Store),
        Kind::Op(op) => op.has_site() && !matches!(op, Op::Load | Op::Store) || expr.is_leaf_op() && op != Op::Const,
        kind => matches!(kind, Kind::Query(..)),
    };
    if let Some(index) = read.iter().position(|term| term.any(&mut { is_unfit })) {
        return Err(written[index].fault("the term of an intrinsic may only compute, `load` and `store`"));
    }
    enter(isa, name, Intrinsic { parameters, terms: read })
}

/// `NAME "constraints" (asm PART ...) [(effects)] [(requires FEATURE ...)]`
pub fn name_assembly(isa: &mut Isa, form: &Sexp, items: &[Sexp]) -> Result<()> {
    let [name, constraints, clauses @ ..] = items else {
        return Err(form.fault("expected `(intrinsic name \"constraints\" (asm \"text\"))`"));
    };
    let spelled = |part: &Sexp| part.as_atom().map_or_else(|| part.text(), Ok).map(String::from);
    let mut assembly =
        InlineAssembly { template: String::new(), constraints: spelled(constraints)?, has_effects: false };
    let mut requires = Features::default();
    for clause in clauses {
        match clause.call()? {
            ("asm", parts) => {
                // A text cannot hold its own quotes.
                assembly.template = parts.iter().map(spelled).collect::<Result<String>>()?.replace('\'', "\"");
            }
            ("effects", []) => assembly.has_effects = true,
            ("requires", features) => requires = rule::features(isa, features)?,
            (name, _) => return Err(clause.fault(format!("an intrinsic has no clause `{name}` of this form"))),
        }
    }
    isa.by_intrinsic.remove(&spelled(name)?);
    isa.intrinsics.insert(spelled(name)?, (assembly, requires));
    Ok(())
}
