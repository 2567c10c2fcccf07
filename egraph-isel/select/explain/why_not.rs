//! How far a rule got at each node that its pattern starts with.
//!
//! The matcher is built for speed and keeps no reasons. This one walks the finished graph, and keeps the failure that
//! came after the most had matched.

use egg::{Id, Language};

use crate::rules::{MAX_VARIABLES, Printer, Purpose, Sort};
use crate::select::graph::{Bound, DEEPEST_REFINEMENT, EGraph, Match, immediates_fit};
use crate::select::prelude::*;

/// Nodes that are looked at for one root.
const MOST_STEPS: usize = 20_000;

/// What became of a rule at one class of the report.
pub struct Attempt<'r> {
    pub rule: &'r Rule,
    pub class: usize,
    pub fate: Fate,
}

/// Later ones came closer.
#[derive(Clone, PartialEq, PartialOrd)]
pub enum Fate {
    /// So many parts of the pattern matched, and then this one did not, since the class held only that.
    Mismatch {
        matched: usize,
        expected: String,
        found: String,
    },
    /// With what was known of its variables.
    Guard {
        passed: usize,
        guard: String,
        facts: Vec<String>,
    },
    Immediate {
        instruction: String,
        facts: Vec<String>,
    },
    /// The operands do not exist where the value is needed, or memory may change between two accesses.
    Unavailable,
    /// Exploration had stopped at this class.
    OverBudget,
    /// The pattern came to match only after the last round.
    TooLate,
    /// The candidate of the class that owes itself to the rule and costs least, if there is one.
    Fired {
        node: Option<usize>,
    },
}

pub struct Inquiry<'a, 'r> {
    graph: &'a EGraph,
    printer: Printer<'a>,
    found: Match<'r>,
    is_bound: [bool; MAX_VARIABLES],
    best: Option<Fate>,
    steps_left: usize,
}

/// Why a rule was not applied at a node that its pattern starts with. `is_starved` if exploration stopped there.
pub fn inquire(graph: &EGraph, isa: &Isa, rule: &Rule, class: Id, node: &Node, is_starved: bool) -> Fate {
    let (printer, found) = (Printer { isa, variables: &rule.variables }, Match::of_class(rule, class));
    let mut inquiry =
        Inquiry { graph, printer, found, is_bound: [false; MAX_VARIABLES], best: None, steps_left: MOST_STEPS };
    if rule.pattern.is_leaf_op() {
        inquiry.go_on(&[(&rule.pattern, class)], 0);
    } else {
        inquiry.operands(&rule.pattern, node, &[], 1);
    }
    let exists_there = |(index, variable): (usize, &crate::rules::Variable)| {
        !matches!(variable.sort, Sort::Value(_))
            || graph[inquiry.found.class(index)].data.available <= graph[class].data.available
    };
    match inquiry.best.clone() {
        Some(Fate::TooLate) | None if is_starved && matches!(rule.purpose, Purpose::Explore | Purpose::Simplify) => {
            Fate::OverBudget
        }
        Some(Fate::TooLate) if rule.pattern.has_site(isa) || !rule.variables.iter().enumerate().all(exists_there) => {
            Fate::Unavailable
        }
        best => best.unwrap_or(Fate::TooLate),
    }
}

type Goals<'g> = [(&'g Expr, Id)];

impl Inquiry<'_, '_> {
    fn note(&mut self, fate: Fate) {
        if self.best.as_ref().is_none_or(|best| *best < fate) {
            self.best = Some(fate);
        }
    }

    fn is_over(&self) -> bool {
        self.steps_left == 0 || self.best == Some(Fate::TooLate)
    }

    fn operands<'g>(&mut self, pattern: &'g Expr, node: &Node, rest: &Goals<'g>, matched: usize) {
        for swapped in 0..=usize::from(pattern.op().is_some_and(Op::commutes)) {
            let mut classes = node.children().to_vec();
            if swapped == 1 {
                classes.swap(0, 1);
            }
            self.go_on(&Vec::from_iter(pattern.args.iter().zip(classes).chain(rest.iter().copied())), matched);
        }
    }

    fn go_on(&mut self, goals: &Goals, matched: usize) {
        if self.is_over() {
            return;
        }
        self.steps_left -= 1;
        let Some((&(pattern, class), rest)) = goals.split_first() else { return self.conclude() };
        let (graph, mut has_matched) = (self.graph, false);
        match pattern.kind {
            _ if graph[class].data.facts.ty != pattern.ty => {}
            Kind::Variable(index) => {
                has_matched = self.bind(index, usize::from(graph.find(class)) as u64, rest, matched)
            }
            Kind::Op(op) if pattern.is_leaf_op() => {
                let constant = graph[class].data.facts.constant().map(|bits| pattern.ty.signed(bits) as u64);
                let leaf = graph[class].iter().find(|node| node.op() == Some(op)).map(|node| node.immediates[0]);
                match (if op == Op::Const { constant } else { leaf }, pattern.args[0].kind) {
                    (Some(bits), Kind::Variable(index)) => has_matched = self.bind(index, bits, rest, matched),
                    (Some(bits), _)
                        if pattern.args[0]
                            .evaluate(&mut &self.found.bindings[..])
                            .is_some_and(|own| (own ^ bits) & pattern.ty.mask() == 0) =>
                    {
                        has_matched = true;
                        self.go_on(rest, matched + 1);
                    }
                    _ => {}
                }
            }
            _ => {
                for node in visible(graph, class, 0).into_iter().filter(|node| node.op() == pattern.op()) {
                    has_matched = true;
                    self.operands(pattern, node, rest, matched + 1);
                }
            }
        }
        if !has_matched {
            self.note(Fate::Mismatch { matched, expected: self.printer.term(pattern), found: describe(graph, class) });
        }
    }

    /// Returns whether the variable can have this value.
    fn bind(&mut self, index: usize, bits: u64, rest: &Goals, matched: usize) -> bool {
        let was_bound = std::mem::replace(&mut self.is_bound[index], true);
        let agrees = !was_bound || self.found.bindings[index] == bits;
        if agrees {
            self.found.bindings[index] = bits;
            self.go_on(rest, matched + 1);
        }
        self.is_bound[index] = was_bound;
        agrees
    }

    fn conclude(&mut self) {
        let (rule, found) = (self.found.rule, self.found);
        let bound = &mut Bound { graph: self.graph, found: &found };
        let mut conditions = Vec::new();
        rule.guards.iter().for_each(|guard| conjuncts(guard, &mut conditions));
        if let Some(passed) = conditions.iter().position(|guard| guard.evaluate(bound) != Some(1)) {
            let guard = conditions[passed];
            return self.note(Fate::Guard { passed, guard: self.printer.computation(guard), facts: self.facts(guard) });
        }
        let mut unfit = None;
        rule.result.visit(&mut |expr| {
            if matches!(expr.kind, Kind::Inst(_)) && !immediates_fit(expr, rule, self.printer.isa, bound) {
                unfit = Some(Fate::Immediate { instruction: self.printer.term(expr), facts: self.facts(expr) });
            }
        });
        self.note(unfit.unwrap_or(Fate::TooLate));
    }

    /// The numbers that an expression reads, and what is known of the values that it asks about.
    fn facts(&self, expr: &Expr) -> Vec<String> {
        let fact = |(index, variable): (usize, &crate::rules::Variable)| match variable.sort {
            Sort::Number(_) if expr.any(&mut |own| own.kind == Kind::Variable(index)) => {
                Some(format!("{} = {}", variable.name, Ty::I64.show(self.found.bindings[index])))
            }
            Sort::Value(_) if expr.any(&mut |own| matches!(own.kind, Kind::Query(_, asked) if asked == index)) => {
                let Facts { zeros, ones, sign_bits, .. } = self.graph[self.found.class(index)].data.facts;
                Some(format!(
                    "{} has known zeros {zeros:#x}, known ones {ones:#x} and {sign_bits} equal top bits",
                    variable.name
                ))
            }
            _ => None,
        };
        self.found.rule.variables.iter().enumerate().filter_map(fact).collect()
    }
}

fn conjuncts<'e>(guard: &'e Expr, all: &mut Vec<&'e Expr>) {
    if guard.op() == Some(Op::And) { guard.args.iter().for_each(|part| conjuncts(part, all)) } else { all.push(guard) }
}

/// The operations that a pattern can see in a class.
fn visible(graph: &EGraph, class: Id, depth: u32) -> Vec<&Node> {
    let seen = |node| match node {
        &Node { head: Head::Op(_), .. } => vec![node],
        Node { head: Head::Refine, .. } if depth < DEEPEST_REFINEMENT => visible(graph, node.children()[0], depth + 1),
        _ => Vec::new(),
    };
    if graph[class].data.has_constant_node() { Vec::new() } else { graph[class].iter().flat_map(seen).collect() }
}

fn describe(graph: &EGraph, class: Id) -> String {
    let facts = graph[class].data.facts;
    if let Some(bits) = facts.constant() {
        return format!("the `{}` constant {}", facts.ty, facts.ty.show(bits));
    }
    let mut ops =
        Vec::from_iter(visible(graph, class, 0).into_iter().filter_map(Node::op).filter(|&op| op != Op::Opaque));
    ops.sort_unstable();
    ops.dedup();
    match &Vec::from_iter(ops.iter().map(|op| format!("`{}`", op.name())))[..] {
        [] => format!("an `{}` that is a parameter or the result of a call", facts.ty),
        names => format!("an `{}` made by {}", facts.ty, names.join(" or ")),
    }
}
