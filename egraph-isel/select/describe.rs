//! Copies out of the e-graph how each value that a debugger may ask for follows from others.
//!
//! A value that no instruction computes is often equal to an expression of ones that some do.

use std::collections::VecDeque;

use egg::{Id, Language};

use super::graph::Graph;
use super::prelude::*;
use crate::ops::Anchored;
use crate::scalar::{Form, Symbol, SymbolId, Term, TermId, Terms};

/// How many operations away from a named value others are looked for, and in how many ways each.
const DEEPEST: u32 = 4;
const MOST_FORMS: usize = 8;

/// The terms by what selection calls them.
#[derive(Default)]
pub struct Described {
    pub terms: std::sync::Arc<Terms>,
    pub of_class: Map<Id, TermId>,
    pub of_opaque: Map<Value, TermId>,
}

struct Describer<'a> {
    function: &'a Function,
    graph: &'a Graph,
    terms: Terms,
    of_class: Map<Id, TermId>,
    pending: VecDeque<(Id, TermId, u32)>,
    /// By class: the operations that give it back from classes that are computed from it.
    inverses: Map<Id, Vec<(Op, [Id; 2])>>,
}

pub fn describe(function: &Function, graph: &Graph) -> Described {
    let (terms, of_class, pending) = Default::default();
    let mut describer = Describer { function, graph, terms, of_class, pending, inverses: inverses(graph) };
    for (local, parts, bits) in &function.named {
        let parts = parts.iter().map(|&part| describer.value(part)).collect();
        describer.terms.of_local.insert(*local, (parts, *bits));
    }
    while let Some((class, term, depth)) = describer.pending.pop_front() {
        describer.terms.all[term].forms = describer.forms(class, depth).into_iter().take(MOST_FORMS).collect();
    }
    let Describer { terms, of_class, .. } = describer;
    let opaque = (0..function.values.len()).map(Value::new).filter(|&value| function.values[value].op == Op::Opaque);
    let of_opaque = opaque.filter_map(|value| Some((value, *of_class.get(&graph.egraph.find(graph.classes[value]?))?)));
    Described { terms: terms.into(), of_opaque: of_opaque.collect(), of_class }
}

fn inverses(graph: &Graph) -> Map<Id, Vec<(Op, [Id; 2])>> {
    let (egraph, mut found) = (&graph.egraph, Map::<Id, Vec<_>>::default());
    for class in egraph.classes().filter(|class| class.data.facts.constant().is_none()) {
        for node in &class.nodes {
            let is_constant = |id: Id| egraph[id].data.facts.constant().is_some();
            let (operand, op, other) = match (node.op(), node.children()) {
                (Some(Op::Sext | Op::Zext), &[narrow]) => (narrow, Op::Trunc, class.id),
                (Some(Op::Bitcast), &[same]) => (same, Op::Bitcast, class.id),
                (Some(Op::Add), &[own, number] | &[number, own]) if is_constant(number) => (own, Op::Sub, number),
                (Some(Op::Xor), &[own, number] | &[number, own]) if is_constant(number) => (own, Op::Xor, number),
                _ => continue,
            };
            found.entry(egraph.find(operand)).or_default().push((op, [class.id, other]));
        }
    }
    found.values_mut().for_each(|own| own.sort_by_key(|(op, operands)| (*op != Op::Trunc, *operands, *op)));
    found
}

impl Describer<'_> {
    fn add(&mut self, ty: Ty, form: Option<Form>) -> TermId {
        self.terms.all.push(Term { ty, forms: form.into_iter().collect() });
        TermId::new(self.terms.all.len() - 1)
    }

    /// A leaf that nothing uses is not in the graph.
    fn value(&mut self, value: Value) -> TermId {
        let definition = &self.function.values[value];
        match self.graph.classes[value] {
            Some(class) => self.class(class, 0),
            None => self.add(definition.ty, self.leaf(definition.op, definition.immediate)),
        }
    }

    fn class(&mut self, class: Id, depth: u32) -> TermId {
        let class = self.graph.egraph.find(class);
        if let Some(&known) = self.of_class.get(&class) {
            return known;
        }
        let term = self.add(self.graph.egraph[class].data.facts.ty, None);
        self.of_class.insert(class, term);
        self.pending.push_back((class, term, depth));
        term
    }

    fn leaf(&self, op: Op, immediate: u64) -> Option<Form> {
        let Anchored { id, offset } = Anchored::unpack(immediate);
        match op {
            Op::Const => Some(Form::Constant(immediate)),
            Op::Slot => Some(Form::Slot(id, offset)),
            Op::Symbol | Op::GotSymbol => match self.function.info.symbols[SymbolId(id)] {
                Symbol::Global(global) => Some(Form::Global(global, offset)),
                _ => None,
            },
            _ => None,
        }
    }

    fn forms(&mut self, class: Id, depth: u32) -> Vec<Form> {
        let own = &self.graph.egraph[class];
        let leaf = own.nodes.iter().find_map(|node| self.leaf(node.op()?, node.immediates[0]));
        if leaf.is_some() || depth == DEEPEST || own.data.facts.ty.is_vector() {
            return Vec::from_iter(leaf);
        }
        let mut ways = Vec::from_iter(own.nodes.iter().filter_map(|node| {
            let op = if node.head == Head::Refine { Op::Bitcast } else { node.op().filter(|&op| is_described(op))? };
            Some((op, [*node.children().first()?, *node.children().last()?]))
        }));
        ways.extend(self.inverses.get(&class).into_iter().flatten().take(MOST_FORMS));
        ways.sort_by_key(|(op, operands)| (!matches!(op, Op::Trunc | Op::Bitcast), operands[0] != operands[1]));
        ways.truncate(MOST_FORMS);
        let form = |(op, operands): (Op, [Id; 2])| Form::Apply(op, operands.map(|own| self.class(own, depth + 1)));
        ways.into_iter().map(form).collect()
    }
}

/// Whether a debugger's stack machine can do it.
fn is_described(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Sub | Mul | And | Or | OrDisjoint | Xor | Shl | LShr | AShr | Eq | Ne | SDiv)
        || matches!(op, Zext | ZextNonneg | Sext | Trunc | Bitcast | BuildPair | LowPart | HighPart)
}
