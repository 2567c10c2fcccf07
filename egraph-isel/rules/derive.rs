//! Patterns that follow from meanings. An instruction that computes a term needs no `select` rule for it.

use super::features::Features;
use super::instruction::Instruction;
use super::isa::Isa;
use super::operand::Role;
use super::prelude::*;
use super::rule::{Arrow, Lanes, MAX_PATTERN_NODES, Purpose, Rule};
use super::term::{Sort, Variable};

/// What the name of such a rule starts with. That of the instruction follows.
pub const PREFIX: &str = "meaning-of-";

struct Pattern<'a> {
    isa: &'a Isa,
    record: &'a Instruction,
    variables: Vec<Variable>,
}

/// The rule that selects an instruction wherever its meaning is computed, if that meaning is a pattern.
pub fn derived_rule(isa: &Isa, id: InstId) -> Option<Rule> {
    let record = &isa[id];
    let is_pure = record.effect.is_none() && record.reads.is_empty() && record.writes.is_empty();
    if !is_pure || record.library.is_some() || record.register.is_some() || record.is_by_name {
        return None;
    }
    // The extension of a result is no part of the pattern: the facts of the instruction tell other rules of it.
    let (meaning, whole) = (&record.meaning, record.meaning.ty);
    let is_extended = |inner: &Expr| {
        operand_beneath(inner).is_none() && !whole.is_vector() && isa.registers.shares_bits(inner.ty, whole)
    };
    let core = match (meaning.op(), &meaning.args[..]) {
        (Some(Op::Sext | Op::Zext), [inner]) if is_extended(inner) => inner,
        _ => meaning,
    };
    let mut builder = Pattern { isa, record, variables: Vec::new() };
    let pattern = builder.term(core)?;
    let mut nodes = 1;
    pattern.visit(&mut |expr| nodes += expr.args.len());
    if pattern.op().is_none_or(|op| op == Op::Const)
        || nodes > MAX_PATTERN_NODES
        || pattern.args.iter().any(|arg| arg.any(&mut |expr| builder.is_open(expr)))
    {
        return None;
    }
    let inputs = record.operands.iter().filter(|operand| operand.role.is_input());
    let args = inputs.map(|operand| builder.bound(&operand.name)).collect::<Option<_>>()?;
    let instruction = Expr { kind: Kind::Inst(id), ty: whole, args };
    let rule = Rule {
        index: 0,
        name: format!("{PREFIX}{}", record.name),
        instance: String::new(),
        purpose: Purpose::Select,
        arrow: if builder.is_open(&pattern) { Arrow::Refine } else { Arrow::Equal },
        result: if core.ty == whole {
            instruction
        } else {
            Expr { kind: Kind::Op(Op::Trunc), ty: core.ty, args: vec![instruction] }
        },
        variables: builder.variables,
        pattern,
        subject: None,
        lanes: Lanes::AsWritten,
        guards: Vec::new(),
        requires: record.requires,
        excludes: Features::default(),
        offset: record.offset,
    };
    rule.obstacle(isa).is_none().then_some(rule)
}

/// The operand of which an expression is all or the low bits.
fn operand_beneath(expr: &Expr) -> Option<usize> {
    match (expr.kind, &expr.args[..]) {
        (Kind::Op(Op::Trunc), _) if expr.ty.is_vector() => None,
        (Kind::Variable(index), _)
        | (Kind::Op(Op::Trunc | Op::LowHalf | Op::Const), &[Expr { kind: Kind::Variable(index), .. }]) => Some(index),
        _ => None,
    }
}

impl Pattern<'_> {
    fn term(&mut self, expr: &Expr) -> Option<Expr> {
        let constant = |number| Expr { kind: Kind::Op(Op::Const), ty: expr.ty, args: vec![number] };
        if let Some(operand) = operand_beneath(expr).map(|index| &self.record.operands[index]) {
            return match operand.role {
                Role::Use { ty, .. } if self.isa.registers.shares_bits(expr.ty, ty) => {
                    self.bind(&operand.name, Sort::Value(expr.ty))
                }
                // A displacement is also for slots, and an empty range only for symbols. Written rules know of those.
                Role::Immediate(range) if !range.takes_slots && range.min <= range.max => {
                    self.bind(&operand.name, Sort::Number(expr.ty)).map(constant)
                }
                _ => None,
            };
        }
        match expr.kind {
            Kind::Literal(bits) => Some(constant(Expr::leaf(Kind::Literal(expr.ty.signed(bits) as u64), Ty::I64))),
            Kind::Op(_) if !expr.is_leaf_op() => {
                let args: Vec<Expr> = expr.args.iter().map(|arg| self.term(arg)).collect::<Option<_>>()?;
                // Arithmetic on constants has been folded before any rule sees it.
                args.iter().any(|arg| !arg.is_leaf_op()).then_some(Expr { args, ..*expr })
            }
            _ => None,
        }
    }

    /// Fails if the operand is also read at another type.
    fn bind(&mut self, name: &str, sort: Sort) -> Option<Expr> {
        if self.bound(name).is_none() {
            self.variables.push(Variable { name: format!("?{name}"), sort });
        }
        self.bound(name)
            .filter(|found| matches!(found.kind, Kind::Variable(index) if self.variables[index].sort == sort))
    }

    fn bound(&self, name: &str) -> Option<Expr> {
        let index = self.variables.iter().position(|variable| variable.name[1..] == *name)?;
        let ty = if let Sort::Value(ty) = self.variables[index].sort { ty } else { Ty::I64 };
        Some(Expr::leaf(Kind::Variable(index), ty))
    }

    /// Whether some match leaves the result of this node unspecified.
    fn is_open(&self, node: &Expr) -> bool {
        match node.op() {
            Some(Op::Shl | Op::LShr | Op::AShr) => {
                self.greatest(&node.args[1]).is_none_or(|count| count >= node.ty.bits().into())
            }
            op => op.is_some_and(Op::is_partial),
        }
    }

    fn greatest(&self, count: &Expr) -> Option<u64> {
        match (count.op()?, count.args[0].kind) {
            (Op::And, _) => count.args.iter().filter_map(|arg| self.greatest(arg)).min(),
            (Op::Const, Kind::Literal(bits)) => Some(bits),
            (Op::Const, Kind::Variable(index)) => {
                let is_own =
                    |&(operand, _): &(usize, _)| self.record.operands[operand].name == self.variables[index].name[1..];
                let (_, range) = self.record.immediates().find(is_own)?;
                (range.min >= 0 && !range.extends).then_some(range.max as u64)
            }
            _ => None,
        }
    }
}

impl Rule {
    /// The instruction that it selects, if its result is that one alone.
    pub fn sole_instruction(&self) -> Option<InstId> {
        let root = if self.result.op() == Some(Op::Trunc) { &self.result.args[0] } else { &self.result };
        let Kind::Inst(id) = root.kind else { return None };
        root.args.iter().all(|arg| matches!(arg.kind, Kind::Variable(_))).then_some(id)
    }

    /// Whether both turn the same operation into one and the same instruction.
    pub fn overlaps(&self, other: &Self) -> bool {
        let root =
            |rule: &Self| (rule.sole_instruction(), rule.pattern.kind, rule.pattern.ty, rule.pattern.operand_type());
        root(self) == root(other) && shape(&self.pattern) == shape(&other.pattern)
    }
}

/// The operations of a pattern, in an order that does not depend on how commuting operands are written.
fn shape(pattern: &Expr) -> Vec<(Op, Ty)> {
    let mut ops = Vec::new();
    pattern.visit(&mut |expr| ops.extend(expr.op().map(|op| (op, expr.ty))));
    ops.sort_unstable();
    ops
}
