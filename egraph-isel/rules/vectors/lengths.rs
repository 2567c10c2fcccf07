//! The instances of one rule at several numbers of lanes.

use crate::rules::features::Features;
use crate::rules::isa::Isa;
use crate::rules::operand::Role;
use crate::rules::prelude::*;
use crate::rules::rule::{Lanes, Rule};
use crate::rules::term::{Sort, Variable};

/// A rule with a `lanes` clause stands for its multiples. Any other that treats all lanes alike also holds for the
/// shorter vectors that lie in the same registers.
pub fn at_each_length(rule: Rule, isa: &Isa) -> Vec<Rule> {
    let (widest, longest) = extremes(&rule);
    if rule.lanes == Lanes::AsWritten && longest == 1 {
        return vec![rule];
    }
    let is_lanewise = rule.pattern.is_lanewise(isa) && rule.result.is_lanewise(isa);
    let counts = (1..=Ty::MAX_LANES.ilog2()).map(|power| 1 << power);
    let at = |lanes: usize| widest.iter().map(move |&ty| (ty, ty.times(ty.lanes() * lanes / longest)));
    // Where a vector would stay whole, it is split only for want of the features that its registers need.
    let splits_without = |lanes: usize| match at(lanes).any(|own| is_split(isa, own.1)) {
        true => Some(Features::default()),
        false => at(lanes)
            .find_map(|own| Some(isa.registers.banks[isa.registers.bank_of(own.1)?].requires))
            .filter(|own| *own != Features::default()),
    };
    let counts: Vec<usize> = match rule.lanes {
        Lanes::Any => counts.filter(|&lanes| lanes >= longest).collect(),
        Lanes::Split => counts.filter(|&lanes| lanes >= longest && splits_without(lanes).is_some()).collect(),
        _ if !is_lanewise || widest.is_empty() || widest.iter().any(|ty| ty.lanes() < longest) => Vec::new(),
        _ => counts
            .filter(|&lanes| lanes < longest && at(lanes).all(|own| isa.registers.share_bank(own.0, own.1)))
            .collect(),
    };
    let copies = counts.into_iter().map(|lanes| {
        let excluded = if rule.lanes == Lanes::Split { splits_without(lanes) } else { None };
        Rule { excludes: rule.excludes.with(excluded.unwrap_or_default()), ..scaled(&rule, isa, lanes, longest) }
    });
    let mut all = Vec::from_iter((rule.lanes == Lanes::AsWritten).then(|| rule.clone()).into_iter().chain(copies));
    if is_lanewise {
        all.iter_mut().skip(1).for_each(|copy| copy.lanes = Lanes::Copied);
    }
    all
}

/// The largest vectors of a rule's pattern, and the most lanes that one of its types has.
fn extremes(rule: &Rule) -> (Vec<Ty>, usize) {
    let (mut vectors, mut longest) = (Vec::new(), 1);
    for side in [&rule.pattern, &rule.result] {
        side.visit(&mut |expr| longest = longest.max(expr.ty.lanes()));
    }
    rule.pattern.visit(&mut |expr| vectors.extend(Some(expr.ty).filter(|ty| ty.is_vector())));
    let largest = vectors.iter().map(|ty| ty.bytes()).max();
    vectors.retain(|ty| Some(ty.bytes()) == largest);
    (vectors, longest)
}

/// Within a vector register, halves are worth no instructions of their own. Within a scalar one they are.
fn is_split(isa: &Isa, ty: Ty) -> bool {
    let registers = &isa.registers;
    !registers.share_bank(ty, ty.half()) || registers.share_bank(ty, Ty::holding(8 * ty.bytes()))
}

/// The same rule with `lanes` where it has `written`.
fn scaled(rule: &Rule, isa: &Isa, lanes: usize, written: usize) -> Rule {
    let mut copy = rule.clone();
    let resize = |ty: Ty| if ty == Ty::I1 { ty } else { ty.times(ty.lanes() * lanes / written) };
    for side in [&mut copy.pattern, &mut copy.result] {
        scale(side, &mut copy.variables, isa, &resize);
    }
    let separator = if rule.instance.is_empty() { "" } else { ", " };
    Rule { instance: format!("{}{separator}{lanes} lanes", rule.instance), ..copy }
}

fn scale(expr: &mut Expr, variables: &mut [Variable], isa: &Isa, resize: &impl Fn(Ty) -> Ty) {
    expr.ty = if expr.ty == Ty::EFFECT { expr.ty } else { resize(expr.ty) };
    let has_lanes = |index: usize| match expr.kind {
        Kind::Inst(id) => {
            let mut inputs = isa[id].operands.iter().filter(|operand| operand.role.is_input());
            inputs.nth(index).is_some_and(|operand| matches!(operand.role, Role::Use { ty, .. } if ty.is_vector()))
        }
        Kind::Op(Op::Splat | Op::Load | Op::FromPool) => false,
        Kind::Op(Op::Lane | Op::WithLane) => index == 0,
        Kind::Op(Op::Store) => index == 1,
        Kind::Op(op) => op.shape() != Shape::Leaf,
        _ => false,
    };
    for index in Vec::from_iter((0..expr.args.len()).filter(|&index| has_lanes(index))) {
        scale(&mut expr.args[index], variables, isa, resize);
    }
    if let Kind::Variable(index) = expr.kind {
        variables[index].sort = Sort::Value(expr.ty);
    }
}
