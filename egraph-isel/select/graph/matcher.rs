//! Finds the matches of the rules at one node.

use egg::{Id, Language};

use super::facts::EGraph;
use super::index::{Immediate, Program, RuleIndex, Step};
use super::trace::{DEEPEST_REFINEMENT, Match, Tracer};
use crate::rules::{Environment, MAX_PATTERN_NODES, MAX_VARIABLES, Sort, Variable};
use crate::select::prelude::*;

/// One rule gives at most this many matches at one node, however many nodes the classes below it have.
const MOST_MATCHES: usize = 8;
/// It also looks at no more nodes than this: where classes contain themselves, the ways to fail grow exponentially
/// with the depth of the pattern.
const MOST_VISITS: usize = 1 << 16;

pub struct Bound<'a> {
    pub graph: &'a EGraph,
    pub found: &'a Match<'a>,
}

impl Environment for Bound<'_> {
    fn variable(&self, index: usize) -> u64 {
        self.found.bindings[index]
    }

    fn facts(&self, index: usize) -> Option<Facts> {
        Some(self.graph[self.found.class(index)].data.facts)
    }
}

pub struct Matcher<'a, 'r> {
    pub graph: &'a EGraph,
    pub rules: &'r RuleIndex<'r>,
    pub positions: &'a Positions,
    pub matches: &'a mut Vec<Match<'r>>,
    pub trace: Tracer<'a, 'r>,
}

type Visit<'v, 'r, M> = dyn FnMut(&mut M, &Node, &mut Search<'r>) + 'v;

struct Search<'r> {
    found: Match<'r>,
    cursors: [Id; MAX_PATTERN_NODES],
    root: Node,
    available: Position,
    limit: usize,
    visits: usize,
}

impl<'r> Matcher<'_, 'r> {
    /// Appends the matches rooted at `node`, of the rules that `wanted` accepts.
    pub fn search(&mut self, id: Id, node: &Node, wanted: impl Fn(&Rule) -> bool) {
        let Head::Op(op) = node.head else { return };
        let class = &self.graph[id].data;
        if class.has_constant_node() && op != Op::Const {
            return;
        }
        let (mut offered, mut ty) = ([0; 2], node.ty);
        for (index, &child) in node.children().iter().enumerate() {
            let data = &self.graph[child].data;
            ty = data.facts.ty;
            if let Some(ops) = offered.get_mut(index) {
                let is_constant =
                    data.facts.constant().is_some() || ty.is_vector() && self.refined_constant(child).is_some();
                *ops = data.ops | if is_constant { Op::Const.bit() } else { 0 };
            }
        }
        let programs = self.rules.programs(op, ty);
        let Some(first) = programs.first() else { return };
        let found = Match { rule: first.rule, bindings: [0; MAX_VARIABLES], site: node.site, refined: false };
        let (cursors, available) = ([id; MAX_PATTERN_NODES], class.available);
        let mut search = Search { found, cursors, root: *node, available, limit: 0, visits: 0 };
        for program in programs.iter().filter(|program| program.rule.pattern.ty == node.ty && wanted(program.rule)) {
            (search.found.rule, search.limit) = (program.rule, self.matches.len() + MOST_MATCHES);
            for swapped in 0..=usize::from(op.commutes() && !program.is_symmetric) {
                if program.needs[0] & !offered[swapped] | program.needs[1] & !offered[1 - swapped] == 0 {
                    search.cursors[..node.len()].copy_from_slice(node.children());
                    search.cursors.swap(0, swapped);
                    search.visits = 0;
                    self.trace.iter_mut().for_each(|trace| trace.run_clock_for(Some(program.rule)));
                    self.run(program, 0, &mut search);
                    self.trace.iter_mut().for_each(|trace| trace.run_clock_for(None));
                }
            }
        }
    }

    fn run(&mut self, program: &'r Program<'r>, mut next: usize, search: &mut Search<'r>) {
        let graph = self.graph;
        while let Some(step) = program.steps.get(next) {
            next += 1;
            let holds = match *step {
                Step::Bind(cursor, variable) => {
                    search.found.bindings[variable] = usize::from(graph.find(search.cursors[cursor])) as u64;
                    true
                }
                Step::Same(cursor, variable) => graph.find(search.cursors[cursor]) == search.found.class(variable),
                Step::Type(cursor, ty) => graph[search.cursors[cursor]].data.facts.ty == ty,
                Step::Leaf(cursor, Op::Const, _)
                    if self.rules.has_vectors
                        && let Some(constant) = self.refined_constant(search.cursors[cursor]) =>
                {
                    let before = (search.cursors[cursor], search.found.refined);
                    (search.cursors[cursor], search.found.refined) = (constant, true);
                    self.run(program, next - 1, search);
                    (search.cursors[cursor], search.found.refined) = before;
                    return;
                }
                Step::Leaf(cursor, op, ref immediate) => self.leaf(search, cursor, op, immediate),
                Step::Node(cursor, op, operands) => {
                    let class = search.cursors[cursor];
                    return self.nodes(class, op, 0, search, &mut |this, node, search| {
                        for swapped in 0..=usize::from(op.commutes()) {
                            search.cursors[operands..][..node.len()].copy_from_slice(node.children());
                            search.cursors.swap(operands, operands + swapped);
                            this.run(program, next, search);
                        }
                    });
                }
            };
            if !holds {
                return;
            }
        }
        if self.matches.len() < search.limit && self.accepts(search) {
            self.matches.push(search.found);
        }
    }

    fn nodes(&mut self, class: Id, op: Op, depth: u32, search: &mut Search<'r>, visit: &mut Visit<'_, 'r, Self>) {
        let class = &self.graph[class];
        // A constant's other nodes say nothing useful, and there may be very many.
        if class.data.ops & op.bit() == 0 || class.data.has_constant_node() {
            return;
        }
        let (site, refined) = (search.found.site, search.found.refined);
        for node in &class.nodes {
            search.visits += 1;
            if self.matches.len() >= search.limit || search.visits > MOST_VISITS {
                break;
            } else if node.head == Head::Op(op) {
                // A load can only happen with a store if memory is the same at both.
                if op.has_site() && site != Position::ANYWHERE && !self.positions.is_quiet_between(node.site, site) {
                    continue;
                }
                search.found.site = site.max(node.site);
                visit(self, node, search);
            } else if node.head == Head::Refine && depth < DEEPEST_REFINEMENT {
                search.found.refined = true;
                self.nodes(node.children()[0], op, depth + 1, search, visit);
            }
            (search.found.site, search.found.refined) = (site, refined);
        }
    }

    /// A long vector has no other way to its halves, if it is only refined to a constant.
    fn refined_constant(&self, class: Id) -> Option<Id> {
        let is_open =
            |id: Id| Some(self.graph[id].data.facts).is_some_and(|own| own.ty.is_vector() && own.constant().is_none());
        let refinement = |&id: &Id| {
            let own = is_open(id).then(|| self.graph[id].nodes.iter().find(|node| node.head == Head::Refine));
            own.flatten().map(|node| node.children()[0])
        };
        let mut chain = std::iter::successors(Some(class), refinement).skip(1).take(DEEPEST_REFINEMENT as usize);
        chain.find(|&id| !is_open(id))
    }

    fn leaf(&self, search: &mut Search<'r>, cursor: usize, op: Op, immediate: &Immediate) -> bool {
        let class = &self.graph[search.cursors[cursor]];
        let ty = class.data.facts.ty;
        let bits = match op {
            Op::Const => class.data.facts.constant().map(|bits| ty.signed(bits) as u64),
            _ if search.root.head == Head::Op(op) => Some(search.root.immediates[0]),
            _ => class.nodes.iter().find(|node| node.head == Head::Op(op)).map(|node| node.immediates[0]),
        };
        bits.is_some_and(|bits| match *immediate {
            Immediate::Bind(variable) => {
                search.found.bindings[variable] = bits;
                true
            }
            Immediate::Equals(expr) => {
                let compared = if op == Op::Const { ty.mask() } else { u64::MAX };
                expr.evaluate(&mut &search.found.bindings[..]).is_some_and(|wanted| (wanted ^ bits) & compared == 0)
            }
        })
    }

    fn accepts(&self, search: &Search<'r>) -> bool {
        let (found, rule) = (&search.found, search.found.rule);
        let bound = &mut Bound { graph: self.graph, found };
        // A class below may hold nodes from other paths, whose operands do not exist here.
        let dominates = |position| self.positions.dominates(position, search.available);
        let is_available = |(index, variable): (usize, &Variable)| {
            !matches!(variable.sort, Sort::Value(_)) || dominates(self.graph[found.class(index)].data.available)
        };
        rule.guards.iter().all(|guard| guard.evaluate(bound) == Some(1))
            && immediates_fit(&rule.result, rule, self.rules.isa, bound)
            && dominates(found.site)
            && rule.variables.iter().enumerate().all(is_available)
            && !(found.refined && rule.subject.is_some())
    }
}

/// Whether every immediate of a result has a value, and one that its instruction can hold.
pub fn immediates_fit(result: &Expr, rule: &Rule, isa: &Isa, bound: &mut impl Environment) -> bool {
    match result.kind {
        Kind::Inst(id) => {
            let inputs = isa[id].operands.iter().filter(|operand| operand.role.is_input());
            inputs.zip(&result.args).all(|(operand, arg)| match operand.role {
                Role::Use { .. } => immediates_fit(arg, rule, isa, bound),
                Role::Immediate(range) if !rule.is_anchor(arg) => {
                    arg.evaluate(bound).is_some_and(|bits| range.admits(bits as i64))
                }
                _ => arg.evaluate(bound).is_some(),
            })
        }
        Kind::Op(op) if result.is_leaf_op() => op == Op::Const || result.args[0].evaluate(bound).is_some(),
        _ => result.args.iter().all(|arg| immediates_fit(arg, rule, isa, bound)),
    }
}
