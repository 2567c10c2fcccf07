//! Abstraction and refinement: the solver starts with the question alone. Each of its models is checked against the whole
//! path, and it is then told only what that model has got wrong.

use std::time::Duration;

use super::model::{Guesses, Model};
use super::script::{self, is_withheld};
use super::session::Session;
use crate::prove::{smt, sort};
use crate::support::{Map, Set};
use crate::symbolic::{FALSE, NodeId, TRUE, Term};
use crate::validate::run::{Context, Path};

const MOST_ROUNDS: usize = 16;
/// What a question and each node in it cost besides, in the solver's units of work.
const QUESTION_WORK: u64 = 3000;
const NODE_WORK: u64 = 40;

pub enum Answer {
    Impossible,
    Possible(Box<Model>),
    Unknown,
}

pub struct Solver {
    session: Option<Session>,
    lifetime: Duration,
    /// The most work for one check.
    limit: u64,
    overhead: u64,
    questions: u64,
    /// For a condition: the sets of facts under which it has been found impossible.
    impossible: Map<Term, Vec<Vec<Term>>>,
}

/// What the solver has been told in one question.
#[derive(Default)]
struct Told {
    nodes: Set<NodeId>,
    /// The nodes that it may give any value.
    free: Vec<NodeId>,
    conditions: Vec<Term>,
}

impl Solver {
    pub fn new(limit: u64, lifetime: Duration) -> Self {
        Self { session: None, lifetime, limit, overhead: 0, questions: 0, impossible: Map::default() }
    }

    pub fn work(&self) -> u64 {
        self.overhead + self.session.as_ref().map_or(0, |session| session.work)
    }

    /// Whether `goal` can hold on a path where the IR is defined. A model has a value for `wanted` too.
    pub fn solve(&mut self, cx: &Context, path: &Path, goal: Term, wanted: Term) -> Answer {
        let facts = Vec::from_iter(path.facts.iter().chain(&path.assumptions).copied());
        let is_given = |needed: &Vec<Term>| needed.iter().all(|fact| facts.contains(fact));
        if goal == FALSE || self.impossible.get(&goal).is_some_and(|known| known.iter().any(is_given)) {
            return Answer::Impossible;
        }
        let mut told = Told::default();
        let answer = self.scoped(|solver| solver.refine(cx, goal, &facts, path.facts.len(), wanted, &mut told));
        if matches!(answer, Answer::Impossible) {
            told.conditions.retain(|condition| facts.contains(condition));
            self.impossible.entry(goal).or_default().push(told.conditions);
        }
        answer
    }

    /// The same, with inputs that a concrete run is likely to accept: pointers that lie in the heap, and apart.
    pub fn witness(&mut self, cx: &Context, path: &Path, goal: Term) -> Answer {
        let model = match self.solve(cx, path, goal, TRUE) {
            Answer::Possible(model) => model,
            other => return other,
        };
        let (terms, heap) = (cx.terms, &cx.program.regions.heap);
        let in_heap = |&pointer: &Term| {
            terms.less(false, pointer.minus(heap.start.into()), pointer.like((heap.end - heap.start).into()))
        };
        let facts = Vec::from_iter(
            path.facts.iter().chain(&path.assumptions).copied().chain(path.pointers.iter().map(in_heap)),
        );
        match self.scoped(|solver| solver.refine(cx, goal, &facts, path.facts.len(), TRUE, &mut Told::default())) {
            Answer::Possible(nicer) => Answer::Possible(nicer),
            _ => Answer::Possible(model),
        }
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Option<Answer>) -> Answer {
        if self.questions == 0 {
            self.session = Session::start(self.lifetime);
        }
        self.questions += 1;
        self.session.iter_mut().for_each(|session| session.send(&smt!("push" "1")));
        let answer = work(self);
        self.session.iter_mut().for_each(|session| session.send(&smt!("pop" "1")));
        answer.unwrap_or(Answer::Unknown)
    }

    /// Of the facts, the first `branches` are the likeliest to matter.
    fn refine(
        &mut self,
        cx: &Context,
        goal: Term,
        facts: &[Term],
        branches: usize,
        wanted: Term,
        told: &mut Told,
    ) -> Option<Answer> {
        let leaves = |term: Term| cx.terms.cone([term], |_, node| is_withheld(node));
        let own: Set<NodeId> = leaves(goal).into_iter().chain(leaves(wanted)).collect();
        let is_related = |fact: &&Term| leaves(**fact).iter().any(|id| own.contains(id));
        let mut fresh =
            Vec::from_iter(facts[..branches].iter().rev().take(48).filter(is_related).copied().chain([goal]));
        let mut cone = None;
        for _ in 0..MOST_ROUNDS {
            fresh.iter().try_for_each(|&condition| self.assert(cx, condition, told))?;
            self.overhead += QUESTION_WORK;
            let session = self.session.as_mut()?;
            if !session.check(self.limit)? {
                return Some(Answer::Impossible);
            }
            let values = session.values(told.free.iter().map(|&id| script::name(id)).collect())?;
            let guesses: Guesses = told.free.iter().copied().zip(values).collect();
            let cone =
                cone.get_or_insert_with(|| cx.terms.cone(facts.iter().copied().chain([goal, wanted]), |_, _| false));
            self.overhead += cone.len() as u64;
            let holds = |model: &Model| facts.iter().chain([&goal]).all(|&fact| model.value(fact) == 1);
            let model = Model::new(cx, cone, &guesses, 16 * self.questions + 4);
            if holds(&model) {
                return Some(Answer::Possible(Box::new(model)));
            }
            fresh = facts
                .iter()
                .copied()
                .filter(|&fact| model.value(fact) == 0 && !told.conditions.contains(&fact))
                .collect();
            // Without new facts, it is what the told ones are made of that has been got wrong.
            if fresh.is_empty()
                || told.conditions.iter().any(|&own| (own == goal || facts.contains(&own)) && model.value(own) == 0)
            {
                fresh.extend(model.lemmas.iter().filter(|lemma| !told.conditions.contains(lemma)));
                if fresh.is_empty() && model.undefined.is_empty() {
                    return None;
                }
                model.undefined.iter().try_for_each(|&id| self.define(cx, id, told))?;
            }
        }
        None
    }

    fn assert(&mut self, cx: &Context, condition: Term, told: &mut Told) -> Option<()> {
        self.declare(cx, &[condition], told)?;
        told.conditions.push(condition);
        self.session.as_mut().map(|session| session.send(&smt!("assert" ("=" {script::term(condition)} "#b1"))))
    }

    fn define(&mut self, cx: &Context, id: NodeId, told: &mut Told) -> Option<()> {
        let node = cx.terms.node(id);
        self.declare(cx, &node.args, told)?;
        told.free.retain(|&own| own != id);
        self.session.as_mut()?.send(&smt!("assert" ("=" {script::name(id)} {script::definition(&node)?})));
        Some(())
    }

    fn declare(&mut self, cx: &Context, roots: &[Term], told: &mut Told) -> Option<()> {
        let session = self.session.as_mut()?;
        for id in cx.terms.cone(roots.iter().copied(), |id, node| told.nodes.contains(&id) || is_withheld(node)) {
            let (node, name) = (cx.terms.node(id), script::name(id));
            if !told.nodes.insert(id) {
                continue;
            }
            self.overhead += NODE_WORK;
            if is_withheld(&node) {
                told.free.push(id);
                session.send(&smt!("declare-const" name {sort(node.bits)}));
            } else {
                session.send(&smt!("define-fun" name () {sort(node.bits)} {script::definition(&node)?}));
            }
        }
        Some(())
    }
}
