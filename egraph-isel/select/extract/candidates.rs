//! The part of the e-graph that extraction chooses from, in flat arrays.
//!
//! Only instructions and free nodes are candidates, and only where they are available. Classes are numbered operands
//! first, with the members of each cycle next to one another.

use std::ops::Range;

use egg::{Id, Language};
use smallvec::SmallVec;

use crate::scalar::{Effect, Statement};
use crate::select::graph::{EGraph, Graph, RuleIndex, variant_node};
use crate::select::prelude::*;
use crate::select::target::SelectionTarget;

const UNSEEN: u32 = u32::MAX;

pub struct Candidate {
    /// Its operands are class numbers.
    pub node: Node,
    pub cost: i64,
}

#[derive(Clone)]
pub struct Class {
    pub candidates: Range<usize>,
    /// The classes that reach this one and that it reaches.
    pub cycle: Range<usize>,
    pub available: Position,
    /// Where the source computes it.
    pub origins: SmallVec<[Position; 2]>,
    /// Where it is likely to be computed.
    pub home: Position,
    /// Where the source uses it, in order.
    pub uses: SmallVec<[Position; 2]>,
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
    /// The block parameter or the pinned value that it becomes.
    pub feeds: Option<Value>,
}

pub struct Parameter {
    pub value: Value,
    pub is_pinned: bool,
    /// The roots that feed it.
    pub roots: SmallVec<[usize; 2]>,
    /// The first is the value itself.
    pub variants: SmallVec<[Variant; 1]>,
}

/// Something that a parameter can carry.
pub struct Variant {
    /// Variants of different parameters are alike if this is.
    pub rule: Option<usize>,
    pub ty: Ty,
    pub class: usize,
    /// By which the class is simply there. A constant has none.
    pub candidate: Option<usize>,
    /// The class for each of the parameter's roots.
    pub args: SmallVec<[usize; 2]>,
    /// That of the moves.
    pub cost: i64,
}

pub struct Candidates {
    pub classes: Vec<Class>,
    pub candidates: Vec<Candidate>,
    /// In the order of the skeleton: for an effect its inputs and then its action, and edges last.
    pub roots: Vec<Root>,
    pub parameters: Vec<Parameter>,
    /// The type in which each parameter arrives, if it is passed at all.
    pub carried: Map<Value, Ty>,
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
        let parameters = parameters(graph, &roots, &mut walk);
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
        let mut note = |value: Value, position: Position| {
            number_of(value)
                .and_then(|number| classes.get_mut(number))
                .into_iter()
                .for_each(|own| own.uses.push(position))
        };
        roots.iter().for_each(|root| note(root.value, root.position));
        let effects =
            roots.iter().filter(|root| function.ty(root.value) == Ty::EFFECT).map(|root| (root.position, root.value));
        for (position, user) in computed.iter().copied().filter(|computed| uses[computed.1] > 0).chain(effects) {
            function.values[user].args.iter().for_each(|&arg| note(arg, position));
        }
        classes.iter_mut().for_each(|class| class.uses.sort_unstable());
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
        let mut graph = Self { classes, candidates, roots, parameters, carried: Map::default() };
        graph.find_homes();
        graph
    }

    /// Each class that a parameter may be passed, or that the skeleton needs, with the place of that.
    pub fn demands(&self) -> impl Iterator<Item = (usize, Position)> {
        let variants =
            self.parameters.iter().flat_map(|own| own.variants[1..].iter().map(move |variant| (own, variant)));
        let carried = variants.flat_map(|(own, variant)| variant.args.iter().zip(&own.roots));
        let carried = carried.map(|(&class, &root)| (class, self.roots[root].position));
        self.roots.iter().map(|root| (root.class, root.position)).chain(carried)
    }

    /// A class that only rules have made is computed where its first user is.
    fn find_homes(&mut self) {
        let mut inherited = vec![Position(u32::MAX); self.classes.len()];
        self.demands().for_each(|(class, position)| inherited[class] = inherited[class].min(position));
        for (number, class) in self.classes.iter_mut().enumerate().rev() {
            let own = &self.candidates[class.candidates.clone()];
            let site = own.iter().map(|own| own.node.site).find(|&site| site != Position::ANYWHERE);
            let user = Some(inherited[number]).filter(|home| home.0 != u32::MAX);
            let site =
                site.filter(|_| own.iter().all(|own| own.node.op() != Some(Op::Opaque)) || class.origins.is_empty());
            class.home = class.origins.first().copied().or(site).or(user).unwrap_or(class.available);
            for operand in own.iter().flat_map(|own| own.node.operands()) {
                inherited[operand] = inherited[operand].min(class.home);
            }
        }
    }

    /// Lets only the chosen variant of each parameter be simply there.
    pub fn forbid_variants(&mut self, chosen: &[Option<usize>]) {
        for (parameter, &chosen) in self.parameters.iter().zip(chosen) {
            for (number, variant) in parameter.variants.iter().enumerate() {
                let cost = if chosen == Some(number) { 1 } else { FORBIDDEN };
                variant.candidate.into_iter().for_each(|own| self.candidates[own].cost = cost);
            }
        }
    }

    /// Makes the arguments of the chosen variants the roots. No other choice can be made afterwards.
    pub fn keep_variants(&mut self, chosen: &[Option<usize>]) {
        self.forbid_variants(chosen);
        for (parameter, chosen) in std::mem::take(&mut self.parameters).into_iter().zip(chosen) {
            let Some(variant) = chosen.map(|number| &parameter.variants[number]) else { continue };
            parameter.roots.iter().zip(&variant.args).for_each(|(&root, &class)| self.roots[root].class = class);
            self.carried.insert(parameter.value, variant.ty);
        }
        self.roots.retain(|root| root.feeds.is_none_or(|parameter| self.carried.contains_key(&parameter)));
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
    let root = |value, position, is_moved| Root { class: 0, value, position, is_moved, feeds: None };
    let of_effect = |effect: &Effect, position, roots: &mut Vec<Root>| {
        roots.extend(effect.inputs.iter().map(|input| root(input.0, position, true)));
        roots.extend(effect.assembly_inputs().iter().map(|&input| root(input, position, false)));
        roots.extend(effect.action.map(|action| root(action, position, false)));
    };
    for &id in &positions.cfg.order {
        for (position, statement) in positions.statements(function, id) {
            match statement {
                Statement::Compute(_) => {}
                &Statement::Pin { value, result } => {
                    roots.push(Root { feeds: Some(result), ..root(value, position, false) })
                }
                Statement::Effect(effect) => of_effect(effect, position, &mut roots),
            }
        }
        let (block, exit) = (&function.blocks[id], positions.exit(id));
        block.exit.iter().for_each(|effect| of_effect(effect, exit, &mut roots));
        let passed = block.edges.iter().flat_map(|edge| edge.args.iter().zip(&function.blocks[edge.target].params));
        roots.extend(passed.map(|(&arg, &param)| Root { feeds: Some(param), ..root(arg, exit, true) }));
    }
    roots
}

fn parameters(graph: &Graph, roots: &[Root], walk: &mut Walk) -> Vec<Parameter> {
    let mut feeders: Map<Value, SmallVec<[usize; 2]>> = Map::default();
    for (index, root) in roots.iter().enumerate() {
        root.feeds.into_iter().for_each(|parameter| feeders.entry(parameter).or_default().push(index));
    }
    let mut all = Vec::with_capacity(graph.parameters.len());
    for own in &graph.parameters {
        let mut variants = SmallVec::new();
        for (number, variant) in own.variants.iter().enumerate() {
            let mut number_of = |id: Id| walk.number(graph.egraph.find(id).into());
            let (args, class) = (variant.args.iter().map(|&arg| number_of(arg)).collect(), number_of(variant.class));
            let node = variant_node(own.value, number, variant.ty);
            let is_given = |&index: &usize| walk.candidates[index].node.at(Position::ANYWHERE) == node;
            let candidate = walk.classes[class].candidates.clone().find(is_given);
            variants.push(Variant { rule: variant.rule, ty: variant.ty, class, candidate, args, cost: 0 });
        }
        let roots = feeders.remove(&own.value).unwrap_or_default();
        all.push(Parameter { value: own.value, is_pinned: own.block.is_none(), roots, variants });
    }
    all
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
                Head::Op(Op::Trunc | Op::LowHalf) => {
                    self.isa.registers.shares_bits(node.ty, graph[node.children()[0]].data.facts.ty)
                }
                Head::Op(Op::Bitcast | Op::Regroup) => {
                    self.isa.registers.share_bank(node.ty, graph[node.children()[0]].data.facts.ty)
                }
                Head::Op(op) => matches!(op, Op::Opaque | Op::BuildPair | Op::LowPart | Op::HighPart),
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
        let legal: SmallVec<[&Node; 8]> = class.nodes.iter().filter(is_usable).filter(is_legal).collect();
        self.candidates.extend(legal.into_iter().map(|&node| Candidate { node, cost: 0 }));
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
                uses: SmallVec::new(),
                is_foldable: is_foldable(self.graph, id),
                home: available,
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

/// The cost of a candidate that must not be chosen.
pub const FORBIDDEN: i64 = 1 << 44;
