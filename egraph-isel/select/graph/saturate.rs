//! Applies the rules as nodes arrive.
//!
//! Operands are saturated before their users exist, so one pass finds nearly everything. Later rounds revisit only the
//! nodes above classes that changed. Exploration stops at a budget in proportion to the function; lowering goes on.

use egg::{Id, Language};

use super::facts::{EGraph, Known, instruction_facts};
use super::index::RuleIndex;
use super::matcher::{Bound, Matcher};
use super::trace::{Match, Tracer};
use crate::rules::{Arrow, Purpose};
use crate::select::prelude::*;

/// Nodes for each node of the input: what exploration may use, and what shows that lowering does not end.
const EXPLORATION_BUDGET: usize = 24;
const LOWERING_LIMIT: usize = 1000;
const SMALL_FUNCTION_ALLOWANCE: usize = 16;
/// A class with this many nodes is not explored further.
const CROWDED_CLASS: usize = 24;
/// Rewrites of rewrites beyond this depth are only lowered.
const DEEPEST_EXPLORATION: u32 = 10;
const DEEPEST_RECURSION: u32 = 40;
const REVISITS: usize = 2;

pub struct Saturator<'a, 'r> {
    pub graph: EGraph,
    pub rules: &'r RuleIndex<'r>,
    positions: &'a Positions,
    pub explores: bool,
    trace: Tracer<'a, 'r>,
    inputs: usize,
    /// The distinct nodes so far. Tracing adds ids for duplicates, and must not change what is found.
    nodes: usize,
    matches: Vec<Match<'r>>,
    /// Nodes that were found too deep in the recursion to be rewritten at once.
    postponed: Vec<Id>,
    /// By id: when each node was last matched, and when each class last gained something that patterns can see.
    matched: Vec<u32>,
    changed: Vec<u32>,
    clock: u32,
}

impl<'a, 'r> Saturator<'a, 'r> {
    pub fn new(rules: &'r RuleIndex, positions: &'a Positions, explores: bool, trace: Tracer<'a, 'r>) -> Self {
        let (matches, postponed, matched, changed) = Default::default();
        let explained = || EGraph::default().with_explanations_enabled().without_explanation_length_optimization();
        let (graph, inputs) = (if trace.is_some() { explained() } else { EGraph::default() }, SMALL_FUNCTION_ALLOWANCE);
        let (nodes, clock) = (0, 1);
        Self { graph, trace, nodes, rules, positions, explores, inputs, matches, postponed, matched, changed, clock }
    }

    /// Adds a node of the function, with all that the rules make of it.
    pub fn input(&mut self, node: Node, facts: Option<Facts>) -> Result<Id> {
        // A vector may be split as far as its lanes.
        let operand = node.children().first().map_or(node.ty, |&first| self.graph[first].data.facts.ty);
        self.inputs += node.ty.lanes().max(operand.lanes());
        let id = self.operand(node, facts, 0);
        self.drain()?;
        Ok(id)
    }

    /// Adds what a `carry` rule, given by its index, makes of a class. `given` is a node that has that value too.
    pub fn instantiate(&mut self, rule: usize, operand: Id, given: Option<Node>) -> Result<Id> {
        let found = Match::of_class(self.rules.rule(rule), operand);
        self.inputs += 1;
        self.trace.iter_mut().for_each(|trace| trace.begin(&found, operand));
        let class = self.argument(&found.rule.result, &found, 0);
        if let Some(node) = given {
            let (id, _) = self.add(node, None, false);
            self.merge(class, id, true);
        }
        self.trace.iter_mut().for_each(|trace| trace.end());
        self.drain().map(|()| class)
    }

    /// Records that one class is another plus a number.
    pub fn add_sum(&mut self, total: Id, base: Id, step: u64) -> Result<()> {
        let ty = self.graph[total].data.facts.ty;
        let mut sum = Node::new(Head::Op(Op::Add), ty);
        sum.push(base);
        sum.push(self.operand(Node::leaf(Op::Const, ty, step & ty.mask()), None, 0));
        // No rule looks at the operations in a constant's class, so it is lowered before it joins that.
        let (sum, _) = self.add(sum, None, false);
        self.rewrite(sum, DEEPEST_EXPLORATION);
        self.merge(total, sum, false);
        self.drain()
    }

    /// Whether the guards of a `carry` rule hold for a class.
    pub fn admits(&self, rule: &Rule, operand: Id) -> bool {
        let found = &Match::of_class(rule, operand);
        rule.guards.iter().all(|guard| guard.evaluate(&mut Bound { graph: &self.graph, found }) == Some(1))
    }

    /// The class of a term whose one variable is `operand`, if the graph has it.
    pub fn look_up(&self, term: &Expr, operand: Id) -> Option<Id> {
        let constant = |bits| self.graph.lookup(Node::leaf(Op::Const, term.ty, bits));
        let mut node = match term.op() {
            None => return Some(operand),
            Some(Op::Const) => return constant(term.evaluate(&mut &[][..])?),
            Some(op) => Node::new(Head::Op(op), term.ty),
        };
        for arg in &term.args {
            node.push(self.look_up(arg, operand)?);
        }
        self.order_operands(&mut node);
        Known::of(&self.graph, &node, None).facts.constant().map_or_else(|| self.graph.lookup(node), constant)
    }

    /// Returns whether they were different classes.
    pub fn equate(&mut self, one: Id, other: Id) -> bool {
        let are_different = self.graph.find(one) != self.graph.find(other);
        self.merge(one, other, false);
        are_different
    }

    pub fn finish(&mut self) -> Result<()> {
        self.rebuild();
        for _ in 0..REVISITS {
            let before = self.clock;
            for id in (0..self.matched.len()).map(Id::from) {
                if self.is_stale(id) {
                    self.rewrite(id, 0);
                    self.drain()?;
                }
            }
            if self.clock == before {
                break;
            }
            self.graph.rebuild();
        }
        self.rebuild();
        Ok(())
    }

    /// `egg` goes over every class even if nothing has changed.
    pub fn rebuild(&mut self) {
        if !self.graph.clean {
            self.graph.rebuild();
        }
    }

    fn drain(&mut self) -> Result<()> {
        while let Some(id) = self.postponed.pop() {
            if self.nodes > self.inputs * LOWERING_LIMIT {
                return Err(Fault::nowhere("the `legalise` and `select` rules rewrite this without end"));
            }
            self.rewrite(id, DEEPEST_EXPLORATION);
        }
        Ok(())
    }

    fn is_stale(&self, id: Id) -> bool {
        let node = self.graph.id_to_node(id);
        let since = self.matched[usize::from(id)];
        node.op().is_some()
            && node.children().iter().any(|&child| self.changed[usize::from(self.graph.find(child))] > since)
    }

    fn order_operands(&self, node: &mut Node) {
        if node.op().is_some_and(Op::commutes) {
            let operands = [0, 1].map(|index| self.graph.find(node.children()[index]));
            if operands[0] > operands[1] {
                node.children_mut().swap(0, 1);
            }
        }
    }

    /// Returns the node's id, and whether it is new. With `fold`, a node whose value is known becomes that constant.
    fn add(&mut self, mut node: Node, facts: Option<Facts>, fold: bool) -> (Id, bool) {
        self.order_operands(&mut node);
        let known = Known::of(&self.graph, &node, facts);
        if let (Some(bits), true) = (known.facts.constant(), fold && node.op().is_some_and(|op| op != Op::Const)) {
            return self.add(Node::leaf(Op::Const, node.ty, bits), None, false);
        }
        self.graph.analysis.incoming = Some(known);
        let id = self.graph.add_uncanonical(node);
        let count = self.graph.nodes().len();
        self.matched.resize(count, u32::MAX);
        self.changed.resize(count, 0);
        let is_new = self.graph.analysis.incoming.take().is_none();
        if is_new {
            self.nodes += 1;
            self.trace.iter_mut().for_each(|trace| trace.made(id));
        }
        (id, is_new)
    }

    fn operand(&mut self, node: Node, facts: Option<Facts>, depth: u32) -> Id {
        let (id, is_new) = self.add(node, facts, true);
        if is_new {
            self.rewrite(id, depth);
        }
        id
    }

    fn rewrite(&mut self, id: Id, depth: u32) {
        let node = *self.graph.id_to_node(id);
        if node.op().is_none() {
            return;
        }
        if depth > DEEPEST_RECURSION || self.nodes > self.inputs * LOWERING_LIMIT {
            return self.postponed.push(id);
        }
        self.matched[usize::from(id)] = self.clock;
        let is_in_budget = depth < DEEPEST_EXPLORATION && self.nodes < self.inputs * EXPLORATION_BUDGET;
        let has_room = is_in_budget && self.graph[id].len() < CROWDED_CLASS;
        self.trace.iter_mut().filter(|_| !has_room).for_each(|trace| _ = trace.starved.insert(id));
        let explores = self.explores;
        let wanted = |rule: &Rule| rule.purpose.lowers() || has_room && (explores || rule.purpose == Purpose::Simplify);
        let first = self.matches.len();
        let Self { ref graph, rules, positions, ref mut matches, ref mut trace, .. } = *self;
        Matcher { graph, rules, positions, matches, trace: trace.as_deref_mut() }.search(id, &node, wanted);
        for index in first..self.matches.len() {
            let found = self.matches[index];
            self.trace.iter_mut().for_each(|trace| trace.begin(&found, id));
            self.apply(id, &found, depth + 1);
            self.trace.iter_mut().for_each(|trace| trace.end());
        }
        self.matches.truncate(first);
    }

    fn apply(&mut self, matched: Id, found: &Match<'r>, depth: u32) {
        let rule = found.rule;
        let subject = rule.subject.map_or(matched, |variable| found.class(variable));
        let (result, is_new) = match rule.result.kind {
            Kind::Variable(variable) => (found.class(variable), false),
            _ => {
                let node = self.build(&rule.result, found, depth);
                // A class that exists has its facts; one that is only refined to starts with none.
                let facts = (rule.arrow == Arrow::Refine).then(|| self.instruction_facts(&node)).flatten();
                // The rules for a constant would otherwise fold straight back into it.
                self.add(node, facts, rule.pattern.op() != Some(Op::Const))
            }
        };
        if rule.arrow == Arrow::Equal && !found.refined {
            self.merge(subject, result, is_new);
            if is_new {
                self.rewrite(result, depth);
            }
            return;
        }
        if is_new {
            self.rewrite(result, depth);
        }
        let owner = self.graph.find(subject);
        if owner != self.graph.find(result) {
            let mut refinement = Node::new(Head::Refine, rule.result.ty);
            refinement.immediates[0] = usize::from(owner) as u64;
            refinement.push(result);
            let (refinement, is_new) = self.add(refinement, None, false);
            self.merge(subject, refinement, is_new);
        }
    }

    fn merge(&mut self, subject: Id, result: Id, is_new: bool) {
        let is_instruction = is_new && matches!(self.graph.id_to_node(result).head, Head::Inst(_));
        let merged = match &self.trace {
            Some(trace) => self.graph.union_trusted(subject, result, trace.reason()),
            None => self.graph.union(subject, result),
        };
        if merged && !is_instruction {
            self.clock += 1;
            self.changed[usize::from(self.graph.find(subject))] = self.clock;
        }
    }

    /// The node at the root of a result, whose operands have been added.
    fn build(&mut self, result: &Expr, found: &Match<'r>, depth: u32) -> Node {
        let immediate = |graph: &EGraph, expr: &Expr| {
            expr.evaluate(&mut Bound { graph, found }).expect("the matcher checks immediates")
        };
        match result.kind {
            Kind::Op(op) if result.is_leaf_op() => {
                let bits = immediate(&self.graph, if op == Op::Const { result } else { &result.args[0] });
                Node::leaf(op, result.ty, bits)
            }
            Kind::Op(op) => {
                let mut node = Node::new(Head::Op(op), result.ty);
                result.args.iter().for_each(|arg| node.push(self.argument(arg, found, depth)));
                if op.has_site() { node.at(found.site) } else { node }
            }
            Kind::Inst(id) => {
                let instruction = &self.rules.isa[id];
                let (mut node, mut immediates) = (Node::new(Head::Inst(id), result.ty), 0);
                for (operand, arg) in
                    instruction.operands.iter().filter(|operand| operand.role.is_input()).zip(&result.args)
                {
                    if let Role::Use { .. } = operand.role {
                        node.push(self.argument(arg, found, depth));
                    } else {
                        node.immediates[immediates] = immediate(&self.graph, arg);
                        if matches!(operand.role, Role::Immediate(_)) && found.rule.is_anchor(arg) {
                            *(if found.rule.is_slot(arg) { &mut node.has_slot } else { &mut node.has_symbol }) = true;
                        }
                        immediates += 1;
                    }
                }
                if instruction.effect.is_some() { node.at(found.site) } else { node }
            }
            _ => unreachable!("a result holds only operations, instructions and variables"),
        }
    }

    fn argument(&mut self, arg: &Expr, found: &Match<'r>, depth: u32) -> Id {
        if let Kind::Variable(variable) = arg.kind {
            return found.class(variable);
        }
        let node = self.build(arg, found, depth);
        self.operand(node, self.instruction_facts(&node), depth)
    }

    fn instruction_facts(&self, node: &Node) -> Option<Facts> {
        let Head::Inst(id) = node.head else { return None };
        Some(instruction_facts(&self.graph, node, &self.rules.isa[id]))
    }
}
