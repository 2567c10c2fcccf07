//! The part of the e-graph that extraction chooses from, in flat arrays.
//!
//! Only instructions and free nodes are candidates, and only where they are available. Classes are numbered operands
//! first, with the members of each cycle next to one another.

use std::ops::Range;

use egg::{Id, Language};
use smallvec::SmallVec;

use crate::scalar::{Effect, Statement};
use crate::select::graph::{EGraph, Graph, RuleIndex};
use crate::select::prelude::*;
use crate::select::target::SelectionTarget;

const UNSEEN: u32 = u32::MAX;

pub struct Candidate {
    /// Its operands are class numbers.
    pub node: Node,
    pub cost: i64,
}

pub struct Class {
    pub candidates: Range<usize>,
    /// The classes that reach this one and that it reaches.
    pub cycle: Range<usize>,
    pub available: Position,
    /// Where the source computes it.
    pub origins: SmallVec<[Position; 2]>,
    /// How many uses it has in the source.
    pub uses: u32,
    pub last_use: Position,
    /// It is an offset from another value, a comparison or an extension, which a selector repeats in each user.
    pub is_foldable: bool,
    /// How many operations of the source compute it and nothing else.
    pub exclusive_ops: u32,
    /// What one unit of cost weighs in this class.
    pub weight: f32,
    pub id: Id,
}

/// A value that the skeleton needs.
pub struct Root {
    pub class: usize,
    pub value: Value,
    pub position: Position,
    /// It is only moved somewhere: an argument of a call or of an edge.
    pub is_moved: bool,
}

pub struct Candidates {
    pub classes: Vec<Class>,
    pub candidates: Vec<Candidate>,
    /// In the order of the skeleton: for an effect its inputs and then its action, and edges last.
    pub roots: Vec<Root>,
}

impl Candidates {
    pub fn new(graph: &Graph, function: &Function, positions: &Positions, target: SelectionTarget<'_>) -> Self {
        let egraph = &graph.egraph;
        let class_of = |value: Value| graph.classes[value].map(|id| usize::from(egraph.find(id)));
        let mut roots = roots(function, positions);
        let mut walk = Walk::new(egraph, target.rules.isa, target.verifier.accepts_moved_base());
        for root in &mut roots {
            root.class = walk.number(class_of(root.value).expect("the skeleton's values are in the graph"));
        }
        let Walk { mut classes, mut candidates, numbers, .. } = walk;
        for candidate in &mut candidates {
            candidate.node.update_children(|id| Id::from(numbers[usize::from(id)] as usize));
        }
        let number_of = |value: Value| class_of(value).map(|id| numbers[id] as usize);
        let mut uses = vec![0; function.values.len()];
        roots.iter().for_each(|root| uses[root.value] += 1);
        // Backwards, so that dead values use nothing.
        let computed: Vec<(Position, Value)> = computations(function, positions).collect();
        let actions = roots.iter().map(|root| root.value).filter(|&value| function.ty(value) == Ty::EFFECT);
        for value in actions.chain(computed.iter().rev().map(|computed| computed.1)) {
            if uses[value] > 0 {
                function.values[value].args.iter().for_each(|&arg| uses[arg] += 1);
            }
        }
        let mut last_uses = vec![Position::ANYWHERE; function.values.len()];
        let mut note = |value: Value, position: Position| last_uses[value] = last_uses[value].max(position);
        roots.iter().for_each(|root| note(root.value, root.position));
        let effects =
            roots.iter().filter(|root| function.ty(root.value) == Ty::EFFECT).map(|root| (root.position, root.value));
        for (position, user) in computed.iter().copied().filter(|computed| uses[computed.1] > 0).chain(effects) {
            function.values[user].args.iter().for_each(|&arg| note(arg, position));
        }
        let mut exclusive_ops = vec![0; function.values.len()];
        for &(position, value) in computed.iter().filter(|computed| uses[computed.1] > 0) {
            let definition = &function.values[value];
            let below: u32 = definition.args.iter().filter(|&&arg| uses[arg] == 1).map(|&arg| exclusive_ops[arg]).sum();
            exclusive_ops[value] = below + u32::from(definition.op != Op::Trunc);
            if let Some(class) = number_of(value).and_then(|number| classes.get_mut(number)) {
                class.exclusive_ops = if class.origins.is_empty() { exclusive_ops[value] } else { class.exclusive_ops };
                class.origins.push(position);
            }
        }
        for (value, &count) in uses.iter().enumerate().filter(|(_, count)| **count > 0) {
            if let Some(class) = number_of(Value::new(value)).and_then(|number| classes.get_mut(number)) {
                class.uses += count;
                class.last_use = class.last_use.max(last_uses[value]);
            }
        }
        Self { classes, candidates, roots }
    }

    /// Explains why a root has no instructions, by the deepest operation beneath it that no rule lowers.
    pub fn unlowered(&self, lowered: Vec<bool>, graph: &Graph, function: &Function, rules: &RuleIndex) -> Fault {
        let failed: Set<Id> =
            self.classes.iter().zip(&lowered).filter(|(_, done)| !**done).map(|(class, _)| class.id).collect();
        let has_failed =
            |&value: &Value| graph.classes[value].is_some_and(|id| failed.contains(&graph.egraph.find(id)));
        let root = self.roots.iter().map(|root| root.value).find(has_failed);
        let deepest =
            std::iter::successors(root, |&value| function.values[value].args.iter().copied().find(has_failed)).last();
        let definition = &function.values[deepest.expect("a root has failed")];
        let operands: Vec<Ty> = definition.args.iter().map(|&arg| function.ty(arg)).collect();
        rules.why_unlowered(definition.op, definition.ty, &operands).or_at(definition.source)
    }
}

fn computations<'a>(function: &'a Function, positions: &'a Positions) -> impl Iterator<Item = (Position, Value)> + 'a {
    let statements = positions.cfg.order.iter().flat_map(|&block| positions.statements(function, block));
    statements
        .filter_map(|(position, own)| if let Statement::Compute(value) = own { Some((position, *value)) } else { None })
}

fn roots(function: &Function, positions: &Positions) -> Vec<Root> {
    let mut roots = Vec::new();
    let root = |value, position, is_moved| Root { class: 0, value, position, is_moved };
    let of_effect = |effect: &Effect, position, roots: &mut Vec<Root>| {
        roots.extend(effect.inputs.iter().map(|input| root(input.0, position, true)));
        roots.extend(effect.assembly_inputs().iter().map(|&input| root(input, position, false)));
        roots.extend(effect.action.map(|action| root(action, position, false)));
    };
    for &id in &positions.cfg.order {
        for (position, statement) in positions.statements(function, id) {
            match statement {
                Statement::Compute(_) => {}
                Statement::Pin { value, .. } => roots.push(root(*value, position, false)),
                Statement::Effect(effect) => of_effect(effect, position, &mut roots),
            }
        }
        let (block, exit) = (&function.blocks[id], positions.exit(id));
        block.exit.iter().for_each(|effect| of_effect(effect, exit, &mut roots));
        roots.extend(block.edges.iter().flat_map(|edge| &edge.args).map(|&arg| root(arg, exit, true)));
    }
    roots
}

/// Whether a class is another value plus a number.
fn is_displaced(graph: &EGraph, id: Id) -> bool {
    let is_number = |child: Id| graph[child].data.ops & (Op::Const.bit() | Op::PatchedShort.bit()) != 0;
    let is_other = |child: Id| graph.find(child) != graph.find(id);
    graph[id].iter().any(|node| node.op() == Some(Op::Add) && node.any(is_number) && node.all(is_other))
}

fn is_foldable(graph: &EGraph, id: Id) -> bool {
    let is_cheap = |op: Op| op.shape() == Shape::IntCompare || matches!(op, Op::Zext | Op::Sext | Op::ZextNonneg);
    is_displaced(graph, id) || graph[id].iter().filter_map(Node::op).any(is_cheap)
}

/// Tarjan's search for strongly connected components, on an explicit stack.
struct Walk<'a> {
    graph: &'a EGraph,
    isa: &'a Isa,
    accepts_moved_base: bool,
    classes: Vec<Class>,
    candidates: Vec<Candidate>,
    /// By e-class id: the final number, and the lowest place on `open` that the class reaches.
    numbers: Vec<u32>,
    lowest: Vec<u32>,
    open: Vec<(usize, Range<usize>)>,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a EGraph, isa: &'a Isa, accepts_moved_base: bool) -> Self {
        let unseen = vec![UNSEEN; graph.nodes().len()];
        let (classes, candidates, open) = Default::default();
        Self { graph, isa, accepts_moved_base, classes, candidates, numbers: unseen.clone(), lowest: unseen, open }
    }

    fn number(&mut self, root: usize) -> usize {
        // Each entry is a place on `open`, with the next candidate and operand to follow.
        let mut path: SmallVec<[(usize, usize, usize); 16]> = SmallVec::new();
        path.extend((self.lowest[root] == UNSEEN).then(|| self.enter(root)));
        while let Some((place, candidate, operand)) = path.last_mut() {
            let (id, end) = (self.open[*place].0, self.open[*place].1.end);
            if *candidate == end {
                let place = *place;
                path.pop();
                self.leave(place);
            } else if let Some(&next) = self.candidates[*candidate].node.children().get(*operand) {
                let next = usize::from(next);
                if self.lowest[next] == UNSEEN {
                    path.push(self.enter(next));
                } else {
                    *operand += 1;
                    if self.numbers[next] == UNSEEN {
                        self.lowest[id] = self.lowest[id].min(self.lowest[next]);
                    }
                }
            } else {
                (*candidate, *operand) = (*candidate + 1, 0);
            }
        }
        self.numbers[root] as usize
    }

    fn enter(&mut self, id: usize) -> (usize, usize, usize) {
        let (graph, first) = (self.graph, self.candidates.len());
        let class = &graph[Id::from(id)];
        let is_usable = |node: &&Node| {
            let is_real = match node.head {
                Head::Op(Op::Trunc) => self.isa.registers.shares_bits(node.ty, graph[node.children()[0]].data.facts.ty),
                Head::Op(Op::Bitcast | Op::Regroup) => {
                    self.isa.registers.bank_of(node.ty)
                        == self.isa.registers.bank_of(graph[node.children()[0]].data.facts.ty)
                }
                Head::Op(op) => op == Op::Opaque,
                Head::Inst(_) | Head::Refine => true,
            };
            let is_there = |child: Id| child != class.id && graph[child].data.available <= class.data.available;
            is_real && node.site <= class.data.available && node.all(is_there)
        };
        // A verifier refuses an access to the context through a pointer that has been moved. So wherever an access can
        // hold the offset itself, no other is legal.
        let has_moved_base = |node: &Node| self.base_of(node).map(|base| is_displaced(graph, base));
        let can_hold_offset = !self.accepts_moved_base
            && class.nodes.iter().filter(is_usable).any(|node| has_moved_base(node) == Some(false));
        let is_legal = |node: &&Node| !can_hold_offset || has_moved_base(node) != Some(true);
        let legal: SmallVec<[Node; 8]> = class.nodes.iter().filter(is_usable).filter(is_legal).copied().collect();
        self.candidates.extend(legal.into_iter().map(|node| Candidate { node, cost: 0 }));
        self.lowest[id] = self.open.len() as u32;
        self.open.push((id, first..self.candidates.len()));
        (self.open.len() - 1, first, 0)
    }

    /// The register that an access takes its address from.
    fn base_of(&self, node: &Node) -> Option<Id> {
        let Head::Inst(id) = node.head else { return None };
        let before = &self.isa[id].operands[..self.isa[id].address_operand()?];
        node.children().get(before.iter().filter(|operand| matches!(operand.role, Role::Use { .. })).count()).copied()
    }

    fn leave(&mut self, place: usize) {
        if self.lowest[self.open[place].0] as usize != place {
            return;
        }
        let cycle = self.classes.len()..self.classes.len() + self.open.len() - place;
        for (id, candidates) in self.open.drain(place..).rev() {
            self.numbers[id] = self.classes.len() as u32;
            let (id, origins) = (Id::from(id), SmallVec::new());
            let available = self.graph[id].data.available;
            self.classes.push(Class {
                candidates,
                cycle: cycle.clone(),
                available,
                origins,
                uses: 0,
                is_foldable: is_foldable(self.graph, id),
                last_use: Position::ANYWHERE,
                exclusive_ops: 0,
                weight: 0.0,
                id,
            });
        }
    }
}

/// For each class, the index of its candidate; [`NONE`] if no instructions compute it.
pub type Choices = Vec<usize>;

pub const NONE: usize = usize::MAX;
