//! Records what each rule did during saturation, and works out which rules a node of the result owes itself to.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use egg::{Id, Language, TreeTerm};

use super::facts::EGraph;
use crate::rules::{MAX_VARIABLES, Purpose};
use crate::select::prelude::*;

/// What one rule did and cost.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub matches: u64,
    pub nodes: u64,
    pub time: Duration,
}

struct Application<'r> {
    rule: &'r Rule,
    /// The node at which the pattern matched.
    root: Id,
    bindings: [u64; MAX_VARIABLES],
}

pub type Tracer<'a, 'r> = Option<&'a mut Trace<'r>>;

pub struct Trace<'r> {
    /// By [`Rule::index`].
    pub efforts: Map<usize, Effort>,
    /// The nodes at which exploration had stopped.
    pub starved: Set<Id>,
    applications: Vec<Application<'r>>,
    /// The application that made each node, and those that are being carried out, innermost last.
    makers: Map<Id, usize>,
    open: Vec<usize>,
    /// The rule whose time is running, and since when.
    running: (Option<usize>, Instant),
}

impl<'r> Trace<'r> {
    pub fn new() -> Self {
        let (efforts, starved, applications, makers, open) = Default::default();
        Self { efforts, starved, applications, makers, open, running: (None, Instant::now()) }
    }

    /// Charges the time from now on to `rule`, or else to the application that is being carried out.
    pub fn run_clock_for(&mut self, rule: Option<&Rule>) {
        let rule = rule.or(self.open.last().map(|&application| self.applications[application].rule));
        let (previous, since) = std::mem::replace(&mut self.running, (rule.map(|rule| rule.index), Instant::now()));
        previous.inspect(|&rule| self.efforts.entry(rule).or_default().time += self.running.1 - since);
    }

    pub fn begin(&mut self, found: &Match<'r>, root: Id) {
        self.efforts.entry(found.rule.index).or_default().matches += 1;
        self.open.push(self.applications.len());
        self.applications.push(Application { rule: found.rule, root, bindings: found.bindings });
        self.run_clock_for(None);
    }

    pub fn end(&mut self) {
        self.open.pop();
        self.run_clock_for(None);
    }

    pub fn made(&mut self, node: Id) {
        if let Some(&application) = self.open.last() {
            self.makers.insert(node, application);
            self.efforts.entry(self.applications[application].rule.index).or_default().nodes += 1;
        }
    }

    /// What egg is told as the reason for a merge: the number of the application.
    pub fn reason(&self) -> String {
        self.open.last().map_or(String::new(), usize::to_string)
    }
}

/// Answers, for a saturated graph, how its nodes came about.
pub struct History<'a, 'r> {
    pub graph: &'a mut EGraph,
    pub trace: &'a Trace<'r>,
    /// The nodes of each class with their ids, oldest first.
    members: Map<Id, Vec<(Id, Node)>>,
}

impl<'a, 'r> History<'a, 'r> {
    pub fn new(graph: &'a mut EGraph, trace: &'a Trace<'r>) -> Self {
        let mut members: Map<Id, Vec<(Id, Node)>> = Map::default();
        for (id, node) in graph.nodes().iter().enumerate() {
            let canonical = node.map_children(|child| graph.find(child));
            members.entry(graph.find(id.into())).or_default().push((id.into(), canonical));
        }
        Self { graph, trace, members }
    }

    /// The id of a node whose operands are canonical, and its operands as they were first written.
    pub fn identify(&self, class: Id, node: &Node) -> Option<(Id, Node)> {
        let (id, _) = *self.members[&class].iter().find(|member| member.1 == *node)?;
        Some((id, *self.graph.id_to_node(id)))
    }

    /// The nodes that a rule's pattern starts with.
    pub fn roots_of(&self, rule: &Rule) -> Vec<(Id, Node)> {
        let last = |node: &Node| node.children().last().map(|&child| self.graph[child].data.facts.ty);
        let wanted = rule.pattern.args.last().filter(|_| !rule.pattern.is_leaf_op()).map(|arg| arg.ty);
        let suits = |node: &Node| node.op() == rule.pattern.op() && node.ty == rule.pattern.ty && last(node) == wanted;
        self.graph.nodes().iter().enumerate().filter(|own| suits(own.1)).map(|(id, &node)| (id.into(), node)).collect()
    }

    pub fn has_applied(&self, rule: &Rule, root: Id) -> bool {
        self.trace.applications.iter().any(|own| own.rule.index == rule.index && own.root == root)
    }

    /// The rules that made `node` and showed it equal to `wanted`, in the order in which they were applied.
    pub fn rules(&mut self, wanted: Id, node: Id) -> Vec<&'r Rule> {
        let (mut applications, mut pending) = (BTreeSet::new(), Vec::new());
        self.derive(wanted, node, &mut pending);
        while let Some(number) = pending.pop() {
            if applications.insert(number) {
                let application = &self.trace.applications[number];
                pending.extend(self.trace.makers.get(&application.root));
                if application.rule.purpose == Purpose::Carry {
                    continue;
                }
                let root = *self.graph.id_to_node(application.root);
                for (wanted, inner) in
                    self.operands_matched(&application.rule.pattern, &root, application).unwrap_or_default()
                {
                    self.derive(wanted, inner, &mut pending);
                }
            }
        }
        let mut seen = Set::default();
        let rules = applications.into_iter().map(|number| self.trace.applications[number].rule);
        rules.filter(|rule| seen.insert(&rule.name)).collect()
    }

    fn derive(&mut self, wanted: Id, node: Id, applications: &mut Vec<usize>) {
        applications.extend(self.trace.makers.get(&node));
        if wanted == node {
            return;
        }
        let explanation = self.graph.explain_id_equivalence(wanted, node);
        let (mut pending, mut seen): (Vec<&Rc<TreeTerm<Node>>>, _) =
            (explanation.explanation_trees.iter().collect(), Set::default());
        while let Some(term) = pending.pop() {
            if seen.insert(Rc::as_ptr(term)) {
                let reason = term.forward_rule.or(term.backward_rule);
                applications.extend(reason.and_then(|reason| reason.as_str().parse::<usize>().ok()));
                // A proof of one term only restates an operand; a longer one is a congruence.
                pending.extend(term.child_proofs.iter().filter(|proof| proof.len() > 1).flatten());
            }
        }
    }

    /// The inner nodes by which `pattern` matches `node`, each with the operand that it stands for.
    fn operands_matched(&self, pattern: &Expr, node: &Node, application: &Application) -> Option<Vec<(Id, Id)>> {
        let in_order = |swapped: bool| {
            let operand = |index: usize| node.children()[if swapped && index < 2 { 1 - index } else { index }];
            let found =
                (0..node.len()).map(|index| self.class_matched(&pattern.args[index], operand(index), application, 0));
            found.collect::<Option<Vec<_>>>().map(|found| found.concat())
        };
        in_order(false).or_else(|| node.op().is_some_and(|op| op.commutes()).then(|| in_order(true)).flatten())
    }

    fn class_matched(&self, pattern: &Expr, operand: Id, applied: &Application, depth: u32) -> Option<Vec<(Id, Id)>> {
        let class = self.graph.find(operand);
        match pattern.kind {
            Kind::Variable(index) => {
                (self.graph.find((applied.bindings[index] as usize).into()) == class).then(Vec::new)
            }
            Kind::Op(Op::Const) => self.graph[class].data.facts.constant().map(|_| Vec::new()),
            _ => self.members[&class].iter().find_map(|&(id, _)| {
                let node = self.graph.id_to_node(id);
                let mut inner = match node.head {
                    Head::Op(op) if pattern.op() == Some(op) => self.operands_matched(pattern, node, applied)?,
                    Head::Refine if depth < DEEPEST_REFINEMENT => {
                        self.class_matched(pattern, node.children()[0], applied, depth + 1)?
                    }
                    _ => return None,
                };
                inner.push((operand, id));
                Some(inner)
            }),
        }
    }
}

/// How many refinements in a row a pattern sees through.
pub const DEEPEST_REFINEMENT: u32 = 3;

#[derive(Clone, Copy)]
pub struct Match<'r> {
    pub rule: &'r Rule,
    /// A class for each value, and the bits of each immediate.
    pub bindings: [u64; MAX_VARIABLES],
    /// The site of the access or effect that was matched.
    pub site: Position,
    /// It went through a refinement, and so yields only a refinement.
    pub refined: bool,
}

impl<'r> Match<'r> {
    /// For a rule whose only variable is a value.
    pub fn of_class(rule: &'r Rule, class: Id) -> Self {
        Self { rule, bindings: [usize::from(class) as u64; MAX_VARIABLES], site: Position::ANYWHERE, refined: false }
    }

    pub fn class(&self, variable: usize) -> Id {
        Id::from(self.bindings[variable] as usize)
    }
}
