//! Shows that two terms are equal, by taking them apart and carrying the rest back along every edge.
//!
//! An equation that comes round a loop to where it has been holds by induction.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::selected::Selected;
use super::state::State;
use super::values::{Atom, Place, Values};
use crate::support::{BlockId, Set};
use crate::symbolic::{FALSE, Node, NodeId, TRUE, Term};

/// Of the selected code, and of the finished code.
pub type Equation = [Term; 2];

/// Both sides' runs of a block. Its terms speak of what holds at its start.
pub struct Segment {
    pub block: BlockId,
    /// The edges that lead to it.
    pub entries: Vec<usize>,
}

pub struct Edge {
    pub from: usize,
    /// Which of the block's edges it is, and the finished code's state there.
    pub index: usize,
    pub state: State,
    /// What a branch has found to be a certain number.
    pub fact: Option<(Equation, Term)>,
}

/// The first segment is the function's entry.
pub struct Graph<'a> {
    pub values: &'a Values<'a>,
    pub selected: &'a Selected<'a>,
    pub segments: Vec<Segment>,
    pub edges: Vec<Edge>,
    /// How many steps a choice between equations may look ahead.
    pub foresight: u32,
    /// How many equations between unlike instructions one proof may carry back, to where they may fold to the same.
    pub patience: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub segment: usize,
    /// The edge that it is left by, if that has a fact.
    pub edge: Option<usize>,
}

type Goals = SmallVec<[Equation; 4]>;

#[derive(Default)]
pub struct Prover {
    seen: Set<(Site, [Option<NodeId>; 2], u64)>,
    pending: VecDeque<(Site, Equation)>,
    unlike: u32,
}

impl Prover {
    /// `None` if the fuel has run out first. Steps that only try out a choice take fuel of their own unless `is_trial`.
    pub fn prove(
        &mut self,
        graph: &Graph,
        site: Site,
        goals: &[Equation],
        fuel: &mut u32,
        is_trial: bool,
    ) -> Option<bool> {
        goals.iter().for_each(|&goal| self.add(site, goal));
        while let Some((site, goal)) = self.pending.pop_front() {
            *fuel = fuel.checked_sub(1)?;
            let own = &mut { graph.foresight };
            if !self.step(graph, site, goal, if is_trial { fuel } else { own }, is_trial) {
                return Some(false);
            }
        }
        Some(true)
    }

    fn add(&mut self, site: Site, [left, right]: Equation) {
        // What is added to both is taken away, from an unknown by preference.
        let common = if left.node.is_some() { left.offset } else { right.offset };
        if left != right && self.seen.insert((site, [left.node, right.node], right.minus(left.offset).offset as u64)) {
            self.pending.push_back((site, [left.minus(common), right.minus(common)]));
        }
    }

    fn step(&mut self, graph: &Graph, site: Site, goal: Equation, fuel: &mut u32, is_trial: bool) -> bool {
        let values = graph.values;
        if let Some(other) = site.edge.and_then(|edge| by_fact(values, goal, graph.edges[edge].fact?)) {
            let plain = Site { edge: None, ..site };
            match Prover::default().prove(graph, plain, &[other], fuel, true) {
                Some(true) => return true,
                None if !is_trial && !graph.is_plausible(plain, &[goal], &mut { graph.foresight }) => {
                    self.add(plain, other);
                    return true;
                }
                _ => {}
            }
        }
        // Like instructions may differ in their operands and still fold to the same, further back on the only way here.
        let is_lone = graph.segments[site.segment].entries.len() == 1;
        if graph.patience > 0 && is_lone && goal[0].bits == goal[1].bits && self.carry_back(graph, site, goal) {
            return true;
        }
        let nodes = goal.map(|side| values.terms.bare(side.base()));
        if let [Some(left), Some(right)] = &nodes
            && !left.args.is_empty()
            && !right.args.is_empty()
            && (left.kind == right.kind || !may_be_reloaded_flag(values, right))
        {
            if left.kind != right.kind && self.unlike < graph.patience {
                self.unlike += 1;
                return self.carry_back(graph, site, goal);
            }
            let mut goals: Goals = left.args.iter().zip(&right.args).map(|(&left, &right)| [left, right]).collect();
            if left.kind != right.kind || goal[0].offset != goal[1].offset || left.args.len() != right.args.len() {
                return false;
            }
            if let Some([one, other]) = values.commuting(left.kind).filter(|_| !graph.is_plausible(site, &goals, fuel))
            {
                (goals[one][1], goals[other][1]) = (right.args[other], right.args[one]);
            }
            goals.into_iter().for_each(|goal| self.add(site, goal));
            return true;
        }
        if nodes[0].as_ref().is_some_and(|left| values.atom_of(left.kind) == Some(Atom::Any)) {
            return true;
        }
        goal[0].bits == goal[1].bits && goal[0].node != goal[1].node && self.carry_back(graph, site, goal)
    }

    fn carry_back(&mut self, graph: &Graph, site: Site, goal: Equation) -> bool {
        let (values, mut is_open) = (graph.values, false);
        for &index in &graph.segments[site.segment].entries {
            let edge = &graph.edges[index];
            let mut before =
                |side: Term| values.substitute(side, |atom, own| graph.before(edge, atom, own, &mut is_open));
            let (Some(left), Some(right)) = (before(goal[0]), before(goal[1])) else { return false };
            self.add(Site { segment: edge.from, edge: edge.fact.map(|_| index) }, [left, right]);
        }
        if site.segment > 0 {
            return is_open;
        }
        let initial = |atom, own: Term| match atom {
            Atom::Held(Place::Cell(cell)) => Some(values.atom(Atom::Initial(cell), own.bits)),
            _ => Some(own),
        };
        let at_entry = values.substitute(goal[1], initial).filter(|&right| right != goal[1]);
        at_entry.inspect(|&right| self.add(site, [goal[0], right])).is_some()
    }
}

/// A flag that comes from another place shows what it is only where it was put there.
fn may_be_reloaded_flag(values: &Values, node: &Node) -> bool {
    let source = if let ([only], 1) = (&node.args[..], node.bits) { values.terms.bare(*only) } else { None };
    matches!(source.and_then(|source| values.atom_of(source.kind)), Some(Atom::Held(_)))
}

/// The flag that a value is made from, if only one of its truths gives this number.
fn copied_flag(values: &Values, value: Term, number: Term) -> Option<(Term, Term)> {
    let [flag @ Term { bits: 1, .. }] = values.terms.bare(value.base())?.args[..] else { return None };
    match [FALSE, TRUE].map(|truth| values.with_input(value, flag, truth).value().map(|own| own == number.offset)) {
        [Some(if_false), Some(if_true)] if if_false != if_true => Some((flag, Term::truth(if_true))),
        _ => None,
    }
}

/// An equation that says the same as one, where a value is known to be a number.
fn by_fact(values: &Values, [left, right]: Equation, ([tested, holder], number): (Equation, Term)) -> Option<Equation> {
    let mut known = [values.replace(left, tested, number), values.replace(right, holder, number)];
    if let Some((flag, truth)) = copied_flag(values, tested, number) {
        known[0] = values.replace(known[0], flag, truth);
    }
    match known.map(|side| side.node.is_none()) {
        [true, true] => Some(known),
        [true, _] if left.node.is_some() => Some([known[0], right]),
        [_, true] if right.node.is_some() => Some([left, known[1]]),
        // One side has the number folded in, where the other still computes with the value.
        _ if (known[0] == left) != (known[1] == right) => Some(known),
        _ if left == number => Some([tested, right]),
        _ => (right == number).then_some([left, holder]),
    }
}

impl Graph<'_> {
    /// Whether nothing nearby refutes them.
    pub fn is_plausible(&self, site: Site, goals: &[Equation], fuel: &mut u32) -> bool {
        Prover::default().prove(self, site, goals, fuel, true) != Some(false)
    }

    /// What an atom after an edge is before it. `is_open` is set unless it is the same everywhere.
    fn before(&self, edge: &Edge, atom: Atom, own: Term, is_open: &mut bool) -> Option<Term> {
        let block = self.segments[edge.from].block;
        let earlier = match atom {
            Atom::Live(register, cell) => self.selected.across(block, edge.index, register, cell).unwrap_or(own),
            Atom::Held(place) => edge.state.changed(self.values, place, own.bits).unwrap_or(own),
            Atom::Memory => self.selected.blocks[block].as_ref()?.memory,
            Atom::Bottom => self.selected.blocks[block].as_ref()?.bottom,
            Atom::Made(..) | Atom::After(_) | Atom::Junk => return None,
            Atom::Top | Atom::Initial(_) | Atom::Symbol(_) | Atom::Any => return Some(own),
        };
        *is_open = true;
        Some(earlier)
    }
}
