//! Lowers the cost of the whole DAG by local search. Reference counts tell what each change brings in and lets go.

use smallvec::SmallVec;

use super::candidates::{Candidates, Choices, FORBIDDEN, NONE};
use super::cost::UNIT;
use crate::select::graph::Head;

const ROUNDS: usize = 3;
/// Reference-count updates for each candidate.
const STEP_BUDGET: usize = 400;
/// A compound move looks at no more users of a class than this.
const MOST_USERS: usize = 12;
/// What lies beyond so many classes that only one choice needs, the other choices are taken to need too.
const MOST_FREED: usize = 48;
/// A compound move may start with a step that loses up to this many instructions.
const BOLDEST_STEP: f32 = 2.5;

/// Classes with the choices that they had before a compound move.
pub type Journal = SmallVec<[(usize, usize); 8]>;

pub struct Search<'a> {
    pub graph: &'a Candidates,
    pub choices: Choices,
    /// By candidate.
    costs: Vec<i64>,
    references: Vec<u32>,
    /// For each class, those with a candidate that uses it.
    users: Vec<SmallVec<[u32; 4]>>,
    /// The classes that the last change made needed.
    pub arrivals: Vec<usize>,
    pending: Vec<usize>,
    steps_left: usize,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Candidates, choices: Choices) -> Self {
        let count = graph.classes.len();
        let steps_left = STEP_BUDGET * graph.candidates.len();
        let (users, arrivals, pending) = Default::default();
        let (costs, references) = (graph.candidates.iter().map(|candidate| candidate.cost).collect(), vec![0; count]);
        let mut search = Self { graph, choices, costs, references, users, arrivals, pending, steps_left };
        search.pending.extend(graph.roots.iter().map(|root| root.class));
        search.settle(true);
        search
    }

    /// Reads a value from the low bits of a register that is needed anyway, as any selector does.
    pub fn reuse_registers(&mut self) {
        for class in (0..self.choices.len()).rev() {
            self.take_best(class, &mut Journal::new(), 0, |this, candidate| {
                let node = &this.graph.candidates[candidate].node;
                !matches!(node.head, Head::Inst(_)) && node.operands().all(|operand| this.references[operand] > 0)
            });
        }
    }

    pub fn index_users(&mut self) {
        self.users = vec![SmallVec::new(); self.choices.len()];
        for (number, class) in self.graph.classes.iter().enumerate().filter(|(_, class)| class.candidates.len() > 1) {
            for operand in
                self.graph.candidates[class.candidates.clone()].iter().flat_map(|candidate| candidate.node.operands())
            {
                if self.users[operand].last() != Some(&(number as u32)) {
                    self.users[operand].push(number as u32);
                }
            }
        }
    }

    /// The classes that have a choice, and a candidate that uses this one.
    pub fn users(&self, class: usize) -> impl Iterator<Item = usize> {
        self.users[class].iter().map(|&user| user as usize)
    }

    /// Gives each class in turn its best candidate, and returns the change in cost.
    pub fn descend(&mut self) -> i64 {
        (0..self.choices.len())
            .rev()
            .filter_map(|class| self.take_best(class, &mut Journal::new(), 0, |_, _| true))
            .sum()
    }

    pub fn improve(&mut self) {
        self.index_users();
        for _ in 0..ROUNDS {
            let mut gain = self.descend();
            for class in (0..self.choices.len()).rev() {
                gain += self.speculate(class) + self.abandon(class);
            }
            if gain > -(UNIT as i64) / 2 {
                break;
            }
        }
    }

    pub fn is_needed(&self, class: usize) -> bool {
        self.references[class] > 0
    }

    /// What the whole would cost more with another candidate for a needed class.
    pub fn difference(&mut self, class: usize, candidate: usize) -> Option<i64> {
        let current = self.choices[class];
        (self.is_needed(class) && self.is_legal(class, candidate)).then(|| {
            let change = self.switch(class, candidate);
            self.switch(class, current);
            change
        })
    }

    #[cfg(test)]
    pub fn scramble(&mut self, seed: u64) {
        use rand::{RngExt, SeedableRng};
        let mut random = rand::rngs::SmallRng::seed_from_u64(seed);
        for class in (0..self.choices.len()).rev().filter(|&class| self.graph.classes[class].candidates.len() > 1) {
            let candidate = random.random_range(self.graph.classes[class].candidates.clone());
            if self.is_legal(class, candidate) {
                self.choices[class] = candidate;
            }
        }
    }

    /// Makes classes roots, and returns the cost of what that brings in.
    pub fn hold(&mut self, classes: &[usize]) -> i64 {
        self.arrivals.clear();
        self.pending.extend(classes);
        self.settle(true)
    }

    /// Undoes [`Self::hold`], and returns the cost of what that lets go.
    pub fn release(&mut self, classes: &[usize]) -> i64 {
        self.pending.extend(classes);
        self.settle(false)
    }

    /// Gives a candidate of a class another cost, and returns the change to the whole.
    pub fn reprice(&mut self, class: usize, candidate: usize, cost: i64) -> i64 {
        let change = cost - std::mem::replace(&mut self.costs[candidate], cost);
        if self.is_needed(class) && self.choices[class] == candidate { change } else { 0 }
    }

    /// Gives a class its best candidate even if nothing needs it yet, and returns the change in cost.
    pub fn reconsider(&mut self, class: usize, journal: &mut Journal) -> i64 {
        if self.choices[class] == NONE {
            return 0;
        }
        self.hold(&[class]) + self.take_best(class, journal, 0, |_, _| true).unwrap_or(0) - self.release(&[class])
    }

    /// Adds or drops a candidate's references to its operands, and returns the cost of what that brings in or lets go.
    fn refer(&mut self, candidate: usize, add: bool) -> i64 {
        self.pending.extend(self.graph.candidates[candidate].node.operands());
        self.settle(add)
    }

    /// Drops a candidate's references. Returns the cost of what that lets go, and the classes that keep one after all.
    fn free_nearest(&mut self, candidate: usize) -> (i64, SmallVec<[usize; 4]>) {
        let (mut cost, mut kept, mut room) = (0, SmallVec::new(), MOST_FREED);
        self.pending.extend(self.graph.candidates[candidate].node.operands());
        let mut next = 0;
        while let Some(&class) = self.pending.get(next) {
            next += 1;
            if self.references[class] == 1 && room == 0 {
                kept.push(class);
                continue;
            }
            self.references[class] -= 1;
            if self.references[class] == 0 {
                (cost, room) = (cost + self.costs[self.choices[class]], room - 1);
                self.pending.extend(self.graph.candidates[self.choices[class]].node.operands());
            }
        }
        self.pending.clear();
        (cost, kept)
    }

    /// Adds or drops one reference to each pending class, and returns the cost of what that brings in or lets go.
    fn settle(&mut self, add: bool) -> i64 {
        let mut cost = 0;
        while let Some(class) = self.pending.pop() {
            self.steps_left = self.steps_left.saturating_sub(1);
            let count = &mut self.references[class];
            *count = if add { *count + 1 } else { *count - 1 };
            if *count == u32::from(add) {
                let candidate = &self.graph.candidates[self.choices[class]];
                cost += self.costs[self.choices[class]];
                self.pending.extend(candidate.node.operands());
                self.arrivals.extend(add.then_some(class));
            }
        }
        cost
    }

    /// Changes the choice of a class, and returns the change in cost.
    pub fn switch(&mut self, class: usize, candidate: usize) -> i64 {
        let old = std::mem::replace(&mut self.choices[class], candidate);
        self.arrivals.clear();
        if self.references[class] == 0 {
            return 0;
        }
        self.costs[candidate] - self.costs[old] + self.refer(candidate, true) - self.refer(old, false)
    }

    fn is_legal(&mut self, class: usize, candidate: usize) -> bool {
        let (graph, cycle) = (self.graph, &self.graph.classes[class].cycle);
        let operands = graph.candidates[candidate].node.operands();
        if candidate == self.choices[class]
            || self.costs[candidate] == FORBIDDEN
            || operands.clone().any(|operand| self.choices[operand] == NONE)
        {
            return false;
        }
        if cycle.len() == 1 {
            return operands.into_iter().all(|operand| operand != class);
        }
        let mut reached: SmallVec<[usize; 8]> = operands.filter(|operand| cycle.contains(operand)).collect();
        while let Some(next) = reached.pop() {
            if next == class || self.steps_left == 0 {
                return false;
            }
            self.steps_left -= 1;
            reached
                .extend(graph.candidates[self.choices[next]].node.operands().filter(|operand| cycle.contains(operand)));
        }
        true
    }

    fn is_open(&self, class: usize) -> bool {
        self.references[class] > 0 && self.graph.classes[class].candidates.len() > 1 && self.steps_left > 0
    }

    /// Switches to the best allowed candidate, if that changes the cost by less than `bound`. Returns the change.
    pub fn take_best(
        &mut self,
        class: usize,
        journal: &mut Journal,
        bound: i64,
        allowed: impl Fn(&Self, usize) -> bool,
    ) -> Option<i64> {
        if !self.is_open(class) {
            return None;
        }
        let (graph, current) = (self.graph, self.choices[class]);
        let mut others = SmallVec::<[usize; 16]>::new();
        for other in graph.classes[class].candidates.clone() {
            if other != current && allowed(self, other) {
                others.push(other);
            }
        }
        if others.is_empty() {
            self.arrivals.clear();
            return None;
        }
        // Without the present choice, each other one only adds.
        let (freed, kept) = self.free_nearest(current);
        let mut best = (bound.saturating_add(self.costs[current] + freed), NONE);
        for other in others {
            if self.costs[other] < best.0 && self.is_legal(class, other) {
                let cost = self.costs[other] + self.refer(other, true);
                self.refer(other, false);
                best = if cost < best.0 { (cost, other) } else { best };
            }
        }
        self.refer(current, true);
        kept.into_iter().for_each(|class| self.references[class] -= 1);
        self.arrivals.clear();
        (best.1 != NONE).then(|| {
            journal.push((class, current));
            self.switch(class, best.1)
        })
    }

    /// Keeps a compound move if it gains.
    fn conclude(&mut self, change: i64, journal: Journal) -> i64 {
        if change >= 0 {
            self.undo(journal);
        }
        change.min(0)
    }

    pub fn undo(&mut self, journal: Journal) {
        journal.into_iter().rev().for_each(|(class, choice)| _ = self.switch(class, choice));
    }

    /// Takes a step that loses, for what others can then share.
    fn speculate(&mut self, class: usize) -> i64 {
        let info = &self.graph.classes[class];
        let mut gain = 0;
        for candidate in info.candidates.clone() {
            if !self.is_open(class) || !self.is_legal(class, candidate) {
                continue;
            }
            let mut journal: Journal = [(class, self.choices[class])][..].into();
            let mut change = self.switch(class, candidate);
            if change as f32 <= BOLDEST_STEP * UNIT * info.weight {
                let mut affected: SmallVec<[usize; 16]> = self.arrivals.iter().copied().take(MOST_USERS).collect();
                for &arrival in self.arrivals.iter().take(MOST_USERS) {
                    affected.extend(self.users[arrival].iter().take(MOST_USERS).map(|&user| user as usize));
                }
                affected.extend(info.cycle.clone().take(MOST_USERS));
                for other in affected.into_iter().filter(|&other| other != class) {
                    change += self.take_best(other, &mut journal, 0, |_, _| true).unwrap_or(0);
                }
            }
            gain += self.conclude(change, journal);
        }
        gain
    }

    /// Moves all users off a shared class at once, since none of them gains by leaving alone.
    fn abandon(&mut self, class: usize) -> i64 {
        let users = self.users[class].len();
        if !(2..=users).contains(&(self.references[class] as usize)) || users > MOST_USERS {
            return 0;
        }
        let uses = |this: &Self, candidate: usize| {
            this.graph.candidates[candidate].node.operands().any(|operand| operand == class)
        };
        let (mut journal, mut change) = (Journal::new(), 0);
        for user in self.users[class].clone().into_iter().map(|user| user as usize) {
            if self.references[user] > 0 && uses(self, self.choices[user]) {
                let Some(step) = self.take_best(user, &mut journal, i64::MAX, |this, candidate| !uses(this, candidate))
                else {
                    break;
                };
                change += step;
            }
        }
        self.conclude(change, journal)
    }
}
