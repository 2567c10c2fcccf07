//! Block parameters and pinned values as nodes.
//!
//! A parameter may carry any total function of its value, if each edge passes that function of its argument. `carry`
//! rules name such functions. Each gives the parameter a *variant*, and extraction keeps at most one.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::saturate::Saturator;
use crate::scalar::Statement;
use crate::select::prelude::*;
use crate::support::BlockId;

/// A variant asks for the same of the parameters that feed it. This bounds how many loops that goes back through.
const MOST_PASSES: usize = 4;

type Arguments = SmallVec<[Id; 2]>;

pub struct Parameter {
    pub value: Value,
    /// `None` for a pinned value, whose one argument is computed even if nothing uses it.
    pub block: Option<BlockId>,
    /// The first is the value itself.
    pub variants: SmallVec<[Variant; 1]>,
    site: Position,
}

pub struct Variant {
    /// The [`Rule::index`] of its `carry` rule.
    pub rule: Option<usize>,
    pub ty: Ty,
    pub class: Id,
    /// By edge, in the order of the blocks.
    pub args: Arguments,
}

/// The node by which a variant, given by its number, is simply there.
pub fn variant_node(value: Value, number: usize, ty: Ty) -> Node {
    let mut node = Node::leaf(Op::Opaque, ty, value.0.into());
    node.immediates[1] = number as u64;
    node
}

/// Each with its one variant so far.
pub fn parameters(function: &Function, positions: &Positions, classes: &[Option<Id>]) -> Vec<Parameter> {
    let class = |value: Value| classes[value].expect("the skeleton's values are in the graph");
    let plain = |value: Value, block, site, args| {
        let variants = smallvec![Variant { rule: None, ty: function.ty(value), class: class(value), args }];
        Parameter { value, block, variants, site }
    };
    let (mut all, mut firsts) = (Vec::new(), vec![0; function.blocks.len()]);
    for &id in &positions.cfg.order {
        firsts[id] = all.len();
        let params = function.blocks[id].params.iter();
        all.extend(params.map(|&param| plain(param, Some(id), positions.start(id), Arguments::new())));
        for (position, statement) in positions.statements(function, id) {
            if let Statement::Pin { value, result } = *statement {
                all.push(plain(result, None, position.next(), smallvec![class(value)]));
            }
        }
    }
    for edge in positions.cfg.order.iter().flat_map(|&id| &function.blocks[id].edges) {
        for (parameter, &arg) in all[firsts[edge.target]..].iter_mut().zip(&edge.args) {
            parameter.variants[0].args.push(class(arg));
        }
    }
    all
}

/// Adds the variants that something may gain by.
pub fn add_variants(all: &mut [Parameter], function: &Function, saturator: &mut Saturator) -> Result<()> {
    for _ in 0..MOST_PASSES {
        let passed = Set::from_iter(all.iter().filter_map(|own| signature(own, &own.variants[0].args, saturator)));
        let mut has_added = false;
        // What is hidden behind a pin must come out as it went in.
        for parameter in all.iter_mut().rev().filter(|own| !function.promised.contains_key(&own.value)) {
            for rule in saturator.rules.carriers(parameter.variants[0].ty) {
                if is_wanted(parameter, rule, &passed, saturator) {
                    add_variant(parameter, rule, saturator)?;
                    has_added = true;
                }
            }
        }
        if !has_added {
            break;
        }
        saturator.rebuild();
    }
    Ok(())
}

/// Merges the variants of a block's parameters that get equal arguments on every edge. Returns whether there were any.
pub fn merge_equal(all: &[Parameter], saturator: &mut Saturator) -> bool {
    let (mut known, mut has_merged) = (Map::default(), false);
    for (parameter, variant) in all.iter().flat_map(|own| own.variants.iter().map(move |variant| (own, variant))) {
        if let Some(key) = signature(parameter, &variant.args, saturator) {
            has_merged |= saturator.equate(*known.entry(key).or_insert(variant.class), variant.class);
        }
    }
    has_merged
}

fn signature(parameter: &Parameter, args: &[Id], saturator: &Saturator) -> Option<(BlockId, Arguments)> {
    let block = parameter.block.filter(|_| !args.is_empty())?;
    Some((block, args.iter().map(|&arg| saturator.graph.find(arg)).collect()))
}

/// Whether the function computes the rule's term anyway, or passes it in another parameter. A rule with guards says
/// itself where it pays.
fn is_wanted(parameter: &Parameter, rule: &Rule, passed: &Set<(BlockId, Arguments)>, saturator: &Saturator) -> bool {
    let own = &parameter.variants[0];
    // A pinned access keeps its width.
    let suits = parameter.block.is_some() || rule.result.ty.bits() > own.ty.bits();
    let suits = suits && saturator.rules.is_held(rule.result.ty);
    let is_new = parameter.variants.iter().all(|variant| variant.rule != Some(rule.index));
    if !suits || !is_new || saturator.graph[own.class].data.has_constant_node() || !saturator.admits(rule, own.class) {
        return false;
    }
    let is_passed = || {
        let args: Option<Arguments> = own.args.iter().map(|&arg| saturator.look_up(&rule.result, arg)).collect();
        args.and_then(|args| signature(parameter, &args, saturator)).is_some_and(|key| passed.contains(&key))
    };
    !rule.guards.is_empty() || saturator.look_up(&rule.result, own.class).is_some() || is_passed()
}

fn add_variant(parameter: &mut Parameter, rule: &Rule, saturator: &mut Saturator) -> Result<()> {
    let (own, ty) = (&parameter.variants[0], rule.result.ty);
    let args = own.args.iter().map(|&arg| saturator.instantiate(rule.index, arg, None)).collect::<Result<_>>()?;
    let node = variant_node(parameter.value, parameter.variants.len(), ty).at(parameter.site);
    let class = saturator.instantiate(rule.index, own.class, Some(node))?;
    parameter.variants.push(Variant { rule: Some(rule.index), ty, class, args });
    Ok(())
}
