//! Gives each stretch between calls its own copy of the constants' classes.
//!
//! A constant is made again beyond a call, so it is no cheaper for being needed elsewhere. With copies, the reference
//! counts of extraction say just that.

use egg::{Id, Language};

use super::candidates::{Candidate, Candidates, Class};
use crate::select::prelude::*;

/// A region, or else the place of one move, which makes its constant for itself.
type Scope = (Position, bool);

pub fn localise_constants(graph: &mut Candidates, positions: &Positions) {
    let Candidates { classes, candidates, roots, parameters, .. } = graph;
    // Of a constant it only matters whether it has several uses, and each copy would list them all.
    classes.iter_mut().filter(|class| class.available == Position::ANYWHERE).for_each(|class| class.uses.truncate(2));
    let is_constant = |class: usize| classes[class].available == Position::ANYWHERE;
    let operands =
        |class: usize| candidates[classes[class].candidates.clone()].iter().flat_map(|own| own.node.operands());
    let of_class = |class: usize| (positions.region(classes[class].home), false);
    let scopes = Vec::from_iter(roots.iter().map(|root| match root.is_moved {
        true => (root.position, true),
        false => (positions.region(root.position), false),
    }));
    let mut pending = Vec::from_iter(scopes.iter().copied().zip(roots.iter().map(|root| root.class)));
    for (parameter, variant) in parameters.iter().flat_map(|own| own.variants.iter().map(move |variant| (own, variant)))
    {
        pending.extend(parameter.roots.iter().map(|&root| scopes[root]).zip(variant.args.iter().copied()));
        pending.push(((Position::ANYWHERE, true), variant.class));
    }
    let values = Vec::from_iter((0..classes.len()).filter(|&class| !is_constant(class)));
    pending.extend(values.iter().flat_map(|&user| operands(user).map(move |operand| (of_class(user), operand))));
    let mut numbers: Map<(Scope, usize), usize> = Map::default();
    while let Some((scope, class)) = pending.pop() {
        if is_constant(class) && numbers.insert((scope, class), 0).is_none() {
            pending.extend(operands(class).map(|operand| (scope, operand)));
        }
    }
    // Within a scope the order stays, and with it each cycle in one piece.
    let mut order = Vec::from_iter(numbers.keys().copied());
    order.sort_unstable();
    order.extend(values.iter().map(|&class| (of_class(class), class)));
    let mut moved_to = vec![0; classes.len()];
    for (new, &(scope, old)) in order.iter().enumerate() {
        *(if is_constant(old) { numbers.entry((scope, old)).or_default() } else { &mut moved_to[old] }) = new;
    }
    let number = |scope, class| if is_constant(class) { numbers[&(scope, class)] } else { moved_to[class] };
    let count = order.iter().map(|&(_, old)| classes[old].candidates.len()).sum();
    let (mut new_classes, mut new_candidates) = (Vec::with_capacity(order.len()), Vec::with_capacity(count));
    for (new, &(scope, old)) in order.iter().enumerate() {
        let (class, first) = (&classes[old], new_candidates.len());
        new_candidates.extend(candidates[class.candidates.clone()].iter().map(|own| Candidate {
            node: own.node.map_children(|operand| Id::from(number(scope, operand.into()))),
            cost: own.cost,
        }));
        let cycle = new + class.cycle.start - old..new + class.cycle.end - old;
        new_classes.push(Class { candidates: first..new_candidates.len(), cycle, ..class.clone() });
    }
    roots.iter_mut().zip(&scopes).for_each(|(root, &scope)| root.class = number(scope, root.class));
    for parameter in parameters.iter_mut() {
        for variant in &mut parameter.variants {
            let (old, new) = (variant.class, number((Position::ANYWHERE, true), variant.class));
            variant.candidate =
                variant.candidate.map(|own| own - classes[old].candidates.start + new_classes[new].candidates.start);
            variant.class = new;
            variant.args.iter_mut().zip(&parameter.roots).for_each(|(arg, &root)| *arg = number(scopes[root], *arg));
        }
    }
    (*classes, *candidates) = (new_classes, new_candidates);
}
