//! Chooses what the upper bits of narrow block parameters and pinned values hold.
//!
//! The e-graph sees these values as leaves, so it cannot move an extension across them. Parameters that feed one
//! another form a web, and each web is widened by the extension that its uses want and its inputs give most cheaply.

use crate::ir::Extension;
use crate::ops::{Facts, Op, Shape, Ty};
use crate::scalar::{Definition, Function, Goal, Statement, Value};
use crate::support::{Dominators, Loops, UnionFind};
use crate::target::{ScalarPass, Subtarget};

/// The extra instructions that each choice costs, weighted by frequency.
#[derive(Clone, Copy, Default)]
struct Costs {
    none: f32,
    sign: f32,
    zero: f32,
}

pub const EXTEND_NARROW_VALUES: ScalarPass = ("extend-narrow-values", extend_narrow_values);

pub fn extend_narrow_values(function: &mut Function, subtarget: &Subtarget) {
    let choices = choose(function, subtarget);
    let word = subtarget.word;
    for id in 0..function.blocks.len() {
        let mut block = std::mem::take(&mut function.blocks[id]);
        let mut body = Vec::with_capacity(block.body.len());
        for param in block.params.iter_mut().filter(|param| choices[**param].is_some()) {
            body.push(Statement::Compute(*param));
            *param = widen_opaque(function, *param, word);
        }
        for statement in block.body {
            match statement {
                Statement::Pin { value, result } if choices[result].is_some() => {
                    let value = extend(function, value, choices[result], word, &mut body);
                    body.push(Statement::Pin { value, result: widen_opaque(function, result, word) });
                    body.push(Statement::Compute(result));
                }
                other => body.push(other),
            }
        }
        block.body = body;
        function.blocks[id] = block;
    }
    // A widened parameter remembers its narrow self, whose choice the arguments must follow.
    let mut wanted = vec![None; function.values.len()];
    for (narrow, &choice) in choices.iter().enumerate().filter(|(_, choice)| choice.is_some()) {
        function.values[narrow].args.iter().for_each(|&wide| wanted[wide] = choice);
    }
    for id in 0..function.blocks.len() {
        let (mut edges, mut body) = (std::mem::take(&mut function.blocks[id].edges), Vec::new());
        for edge in &mut edges {
            for (index, arg) in edge.args.iter_mut().enumerate() {
                *arg = extend(function, *arg, wanted[function.blocks[edge.target].params[index]], word, &mut body);
            }
        }
        function.blocks[id].edges = edges;
        function.blocks[id].body.append(&mut body);
    }
}

/// Redefines `narrow` as the low bits of a new opaque value, which it returns.
fn widen_opaque(function: &mut Function, narrow: Value, word: Ty) -> Value {
    let wide = function.add(Op::Opaque, word, &[], function.values[narrow].source);
    let definition = &mut function.values[narrow];
    (definition.op, definition.args) = (Op::Trunc, [wide][..].into());
    wide
}

fn extend(function: &mut Function, value: Value, op: Option<Op>, word: Ty, body: &mut Vec<Statement>) -> Value {
    let Some(op) = op else { return value };
    let extended = function.add(op, word, &[value], function.values[value].source);
    body.push(Statement::Compute(extended));
    extended
}

/// For each narrow parameter or pinned value, the extension to widen it by.
fn choose(function: &Function, subtarget: &Subtarget) -> Vec<Option<Op>> {
    let cfg = function.cfg();
    let frequency = match function.info.goal {
        Goal::Speed => function.frequencies(&cfg, &Loops::new(&cfg, &Dominators::new(&cfg))),
        Goal::Size => vec![1.0; cfg.block_count()],
    };
    // Each candidate with one of its inputs, and how often that arrives.
    let mut inputs = Vec::new();
    for &id in &cfg.order {
        let block = &function.blocks[id];
        for edge in &block.edges {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            inputs.extend(pairs.map(|(&param, &arg)| (param, arg, frequency[id])));
        }
        for statement in &block.body {
            if let Statement::Pin { value, result } = *statement {
                inputs.push((result, value, frequency[id]));
            }
        }
    }
    inputs.retain(|&(value, ..)| function.ty(value) < subtarget.word && !function.promised.contains_key(&value));
    let mut is_candidate = vec![false; function.values.len()];
    inputs.iter().for_each(|&(value, ..)| is_candidate[value] = true);
    let mut webs = UnionFind::new(function.values.len());
    let mut costs = vec![Costs::default(); function.values.len()];
    inputs.iter().filter(|input| is_candidate[input.1]).for_each(|input| webs.join(input.0.index(), input.1.index()));
    for &(value, input, weight) in inputs.iter().filter(|input| !is_candidate[input.1]) {
        let (sign, zero) = free_extensions(function, input, subtarget, 2);
        let costs = &mut costs[webs.find(value.index())];
        costs.sign += if sign { 0.0 } else { weight };
        costs.zero += if zero { 0.0 } else { weight };
    }
    for &id in &cfg.order {
        let block = &function.blocks[id];
        let computed =
            block.body.iter().filter_map(|own| if let Statement::Compute(value) = own { Some(*value) } else { None });
        for user in computed.chain(block.exit.as_ref().and_then(|exit| exit.action)) {
            let definition = &function.values[user];
            for (index, &arg) in definition.args.iter().enumerate().filter(|(_, arg)| is_candidate[**arg]) {
                let wants = wanted_by(definition, index, function.ty(arg) >= subtarget.narrowest_compared);
                let costs = &mut costs[webs.find(arg.index())];
                costs.none += wants.none * frequency[id];
                costs.sign += wants.sign * frequency[id];
                costs.zero += wants.zero * frequency[id];
            }
        }
    }
    let choice = |index: usize| {
        let Costs { none, sign, zero } = costs[webs.find(index)];
        let prefers_sign = function.values[index].ty == Ty::I32 && subtarget.upper_half == Some(Extension::Sign);
        let (cost, op) = if sign < zero || sign == zero && prefers_sign { (sign, Op::Sext) } else { (zero, Op::Zext) };
        (is_candidate[index] && cost <= none).then_some(op)
    };
    (0..function.values.len()).map(choice).collect()
}

/// What each state of an operand's upper bits costs its user.
fn wanted_by(user: &Definition, index: usize, is_native: bool) -> Costs {
    let (none, sign, zero) = match user.op {
        op if is_native && !matches!(op, Op::Sext | Op::Zext | Op::ZextNonneg) => (0.0, 0.0, 0.0),
        Op::Sext | Op::Slt | Op::Sle | Op::SDiv | Op::SRem | Op::SMin | Op::SMax => (1.0, 0.0, 1.0),
        Op::Zext => (1.0, 1.0, 0.0),
        Op::ZextNonneg | Op::Eq | Op::Ne | Op::Ult | Op::Ule | Op::UMin | Op::UMax | Op::Branch => (1.0, 0.0, 0.0),
        Op::Select if index == 0 => (1.0, 0.0, 0.0),
        Op::Select | Op::And | Op::Or | Op::Xor => (0.5, 0.0, 0.0),
        _ => (0.0, 0.0, 0.0),
    };
    Costs { none, sign, zero }
}

/// Whether a value's sign extension, and its zero extension, come at no cost.
fn free_extensions(function: &Function, value: Value, subtarget: &Subtarget, depth: u32) -> (bool, bool) {
    let Definition { op, ty, args, .. } = &function.values[value];
    match op {
        Op::Const | Op::Zext => (true, true),
        Op::Load => (subtarget.has_signed_loads, true),
        Op::Sext => (true, false),
        _ if matches!(op.shape(), Shape::Update(_)) => {
            (*ty == Ty::I32 && subtarget.upper_half == Some(Extension::Sign), false)
        }
        Op::Trunc => {
            let facts = function.promised.get(&args[0]).copied().unwrap_or(Facts::unknown(function.ty(args[0])));
            (u32::from(facts.sign_bits) > facts.ty.bits() - ty.bits(), facts.zeros | ty.mask() == facts.ty.mask())
        }
        Op::And | Op::Or | Op::Xor | Op::Select if depth > 0 => {
            let operands =
                args[args.len() - 2..].iter().map(|&arg| free_extensions(function, arg, subtarget, depth - 1));
            let (sign, zero) = operands.fold((true, true), |all, one| (all.0 && one.0, all.1 && one.1));
            (sign || *ty == Ty::I32 && subtarget.upper_half == Some(Extension::Sign), zero || *op == Op::And)
        }
        _ if *ty == Ty::I32 => {
            (subtarget.upper_half == Some(Extension::Sign), subtarget.upper_half == Some(Extension::Zero))
        }
        _ => (false, *ty == Ty::I1),
    }
}
