//! Selection with its reasons: the e-graph, what was chosen in it, what lost, and by which rules.

use egg::{Id, Language};

use super::why_not::{Attempt, Fate, inquire};
use crate::ops::Anchored;
use crate::rules::OperandInfo;
use crate::scalar::SymbolId;
use crate::select::extract::{Candidates, FORBIDDEN, Root, Search, Strategy, UNIT};
use crate::select::graph::{Effort, History, Trace};
use crate::select::place::{Instance, place};
use crate::select::prelude::*;
use crate::select::selector::{Saturated, saturate};
use crate::select::target::{Input, SelectionTarget};

pub struct Report<'r> {
    pub classes: Vec<ClassReport<'r>>,
    /// The class of each instruction, in the order of the code. A constant may appear several times.
    pub listing: Vec<usize>,
    /// The classes that the function's effects and edges need.
    pub roots: Vec<usize>,
    /// The class of each value of the function.
    pub values: Vec<Option<usize>>,
    pub efforts: Map<usize, Effort>,
    /// For the rules that were asked about.
    pub attempts: Vec<Attempt<'r>>,
}

pub struct ClassReport<'r> {
    pub ty: Ty,
    /// Where in the source it, or else its first user, comes from.
    pub source: Option<u32>,
    pub nodes: Vec<NodeReport<'r>>,
    /// The node that computes it, if it is needed.
    pub chosen: Option<usize>,
}

pub struct NodeReport<'r> {
    pub kind: NodeKind,
    pub name: String,
    pub operands: Vec<OperandReport>,
    /// In simple instructions, weighted by frequency when compiling for speed. Only candidates have a cost.
    pub cost: Option<f32>,
    /// What the whole function would cost more with this node in place of the chosen one, if that is possible.
    pub extra: Option<f32>,
    pub bytes: u32,
    /// It overwrites an operand, which may take a copy.
    pub is_tied: bool,
    /// For the chosen node.
    pub rules: Vec<&'r Rule>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Operation,
    Instruction,
    /// A truncation or a refinement, which reads its operand's register.
    Free,
    /// A parameter, or the result of a call. Its name is that of the value.
    Given,
}

pub enum OperandReport {
    Class(usize),
    Text(String),
}

impl<'r> ClassReport<'r> {
    pub fn chosen_node(&self) -> Option<&NodeReport<'r>> {
        Some(&self.nodes[self.chosen?])
    }

    /// The index of each node, with each class that it uses.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.nodes.iter().enumerate().flat_map(|(index, node)| node.classes().map(move |operand| (index, operand)))
    }
}

impl NodeReport<'_> {
    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().filter_map(|own| if let OperandReport::Class(class) = own { Some(*class) } else { None })
    }
}

struct Describer<'a> {
    isa: &'a Isa,
    symbol_name: &'a dyn Fn(SymbolId) -> String,
    /// The e-class of each class of the report. The candidates come first, under their own numbers.
    ids: Vec<Id>,
    numbers: Map<Id, usize>,
}

pub fn report<'r>(
    function: &Function,
    target: SelectionTarget<'r>,
    strategy: Strategy,
    symbol_name: &dyn Fn(SymbolId) -> String,
    asked: &[&'r Rule],
) -> Result<Report<'r>> {
    let (rules, mut trace) = (target.rules, Trace::new());
    let tuning = Tuning::usual(function.info.goal);
    let saturated = saturate(function, target, strategy, Some(&mut trace))?;
    let ((candidates, choices), Saturated { positions, mut graph, .. }) = (saturated.extract(tuning)?, saturated);
    let placement = place(&candidates, &choices, Input { function, positions: &positions, target, tuning });
    let ids: Vec<Id> = candidates.classes.iter().map(|class| class.id).collect();
    let mut describer = Describer { isa: rules.isa, symbol_name, numbers: ids.iter().copied().zip(0..).collect(), ids };
    let mut search = Search::new(&candidates, choices.clone());
    let mut classes = Vec::new();
    while let Some(&id) = describer.ids.get(classes.len()) {
        classes.push(describer.class(&graph.egraph[id].nodes, classes.len(), &candidates, &mut search));
    }
    let number_of = |class: &Option<Id>| describer.numbers.get(&graph.egraph.find((*class)?)).copied();
    let values = Vec::from_iter(graph.classes.iter().map(number_of));
    for (definition, number) in
        function.values.iter().zip(&values).rev().filter(|(own, _)| !own.args.is_empty() || own.op.has_site())
    {
        number.iter().for_each(|&number| classes[number].source = Some(definition.source));
    }
    // From the roots down, so that each node is explained by what its first user asked for.
    let wanted = |root: &Root| {
        let id = describer.ids[root.class];
        let own = graph.classes[root.value].filter(|&own| graph.egraph.find(own) == id);
        (root.class, own.unwrap_or(id), Some(function.values[root.value].source))
    };
    let mut pending: Vec<(usize, Id, Option<u32>)> = candidates.roots.iter().rev().map(wanted).collect();
    let (mut history, mut seen) = (History::new(&mut graph.egraph, &trace), Map::default());
    while let Some((number, wanted, source)) = pending.pop() {
        let (class, node) = (&mut classes[number], candidates.candidates[choices[number]].node);
        let Some((id, written)) =
            history.identify(describer.ids[number], &node.map_children(|child| describer.ids[usize::from(child)]))
        else {
            continue;
        };
        let (Some(chosen), None) = (class.chosen, seen.insert((number, wanted), ())) else { continue };
        class.source = class.source.or(source);
        let known = &mut class.nodes[chosen].rules;
        for rule in history.rules(wanted, id) {
            if !known.iter().any(|other| other.name == rule.name) {
                known.push(rule);
            }
        }
        pending
            .extend(node.operands().zip(written.children()).map(|(operand, &wanted)| (operand, wanted, class.source)));
    }
    let attempts = describer.attempts(asked, &classes, &mut history);
    let is_emitted = |own: &&Instance| matches!(own.node.head, Head::Inst(id) if rules.isa[id].register.is_none());
    let mut instances = Vec::from_iter(placement.instances.iter().rev().filter(is_emitted));
    instances.sort_by_key(|instance| (instance.position, instance.node.ty == Ty::EFFECT));
    let listing = instances.into_iter().map(|instance| instance.class).collect();
    let roots = candidates.roots.iter().map(|root| root.class).collect();
    Ok(Report { classes, listing, roots, values, efforts: trace.efforts, attempts })
}

impl Describer<'_> {
    fn attempts<'r>(
        &self,
        asked: &[&'r Rule],
        classes: &[ClassReport],
        history: &mut History<'_, 'r>,
    ) -> Vec<Attempt<'r>> {
        let mut attempts = Vec::new();
        for &rule in asked {
            for (id, node) in history.roots_of(rule) {
                let class = history.graph.find(id);
                let Some(&number) = self.numbers.get(&class) else { continue };
                let fate = if history.has_applied(rule, id) {
                    let nodes = history.graph[class].nodes.clone();
                    let mut owed = |&index: &usize| {
                        history
                            .identify(class, &nodes[index])
                            .is_some_and(|own| history.rules(id, own.0).iter().any(|used| used.name == rule.name))
                    };
                    let own = &classes[number];
                    let extra = |&index: &usize| {
                        if own.chosen == Some(index) { f32::MIN } else { own.nodes[index].extra.unwrap_or(f32::MAX) }
                    };
                    let candidates =
                        (0..nodes.len()).filter(|&index| own.nodes[index].cost.is_some()).filter(&mut owed);
                    Fate::Fired { node: candidates.min_by(|one, other| extra(one).total_cmp(&extra(other))) }
                } else {
                    inquire(history.graph, self.isa, rule, class, &node, history.trace.starved.contains(&id))
                };
                attempts.push(Attempt { rule, class: number, fate });
            }
        }
        attempts
    }

    fn class<'r>(&mut self, nodes: &[Node], number: usize, all: &Candidates, search: &mut Search) -> ClassReport<'r> {
        let mut class = ClassReport { ty: nodes[0].ty, source: None, nodes: Vec::new(), chosen: None };
        let own = all.classes.get(number).map_or(0..0, |class| class.candidates.clone());
        for node in nodes {
            let index = own
                .clone()
                .find(|&index| all.candidates[index].node.map_children(|child| self.ids[usize::from(child)]) == *node);
            let mut report = self.node(node, index.is_some());
            if let Some(index) = index.filter(|&index| all.candidates[index].cost != FORBIDDEN) {
                report.cost = Some(all.candidates[index].cost as f32 / UNIT);
                report.extra = search.difference(number, index).map(|extra| extra as f32 / UNIT);
                let is_chosen = search.is_needed(number) && search.choices[number] == index;
                class.chosen = class.chosen.or(is_chosen.then_some(class.nodes.len()));
            }
            class.nodes.push(report);
        }
        class
    }

    fn node<'r>(&mut self, node: &Node, is_candidate: bool) -> NodeReport<'r> {
        let Self { isa, symbol_name, ids, numbers } = self;
        let mut classes = node.children().iter().map(|&child| {
            OperandReport::Class(*numbers.entry(child).or_insert_with(|| {
                ids.push(child);
                ids.len() - 1
            }))
        });
        let anchored = |bits: u64, is_slot: bool| {
            let Anchored { id, offset } = Anchored::unpack(bits);
            let name = if is_slot { format!("slot{id}") } else { symbol_name(SymbolId(id)) };
            OperandReport::Text(if offset == 0 { name } else { format!("{name}{offset:+}") })
        };
        let (bits, mut bytes) = (node.immediates[0], 0);
        let (kind, name, operands) = match node.head {
            Head::Refine => (NodeKind::Free, "refine".into(), classes.collect()),
            Head::Op(Op::Opaque) => match node.immediates[1] {
                0 => (NodeKind::Given, format!("v{bits}"), Vec::new()),
                variant => (NodeKind::Given, format!("v{bits}.{variant}"), Vec::new()),
            },
            Head::Op(Op::Const) => {
                (NodeKind::Operation, "const".into(), vec![OperandReport::Text(node.ty.signed(bits).to_string())])
            }
            Head::Op(op) if op.shape() == Shape::Leaf => {
                (NodeKind::Operation, op.name().into(), vec![anchored(bits, op == Op::Slot)])
            }
            Head::Op(op) => {
                (if is_candidate { NodeKind::Free } else { NodeKind::Operation }, op.name().into(), classes.collect())
            }
            Head::Inst(id) => {
                let mut immediates = node.immediates.into_iter();
                let operand = |operand: &OperandInfo| match operand.role {
                    Role::Use { .. } => classes.next(),
                    Role::Immediate(range)
                        if !(range.takes_slots && node.has_slot || range.extends && node.has_symbol) =>
                    {
                        Some(OperandReport::Text((immediates.next()? as i64).to_string()))
                    }
                    Role::Immediate(_) | Role::Symbol | Role::Patched => {
                        Some(anchored(immediates.next()?, node.has_slot))
                    }
                    Role::Def { .. } | Role::Label(_) => None,
                };
                bytes = isa[id].size;
                (NodeKind::Instruction, isa[id].name.clone(), isa[id].operands.iter().filter_map(operand).collect())
            }
        };
        let is_tied = matches!(node.head, Head::Inst(id) if isa[id].tied_operand().is_some());
        NodeReport { kind, name, operands, cost: None, extra: None, bytes, is_tied, rules: Vec::new() }
    }
}
