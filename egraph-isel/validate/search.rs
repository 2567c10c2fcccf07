//! Symbolic runs: every path within the bound for a proof, and then paths to the blocks that tests have not reached.

use std::time::Instant;

use super::run::{self, Context, Progress, State, Subject};
use super::solver::{Answer, Solver};
use super::source::Stop;
use super::testing::{Refutation, Tester};
use crate::support::Set;
use crate::symbolic::{TRUE, Term};

/// How often a path may choose to go round a loop.
pub const BOUND: u32 = 2;
/// A loop whose course is fixed is cut after so many rounds, and the code after so many steps without an event.
const MOST_FIXED_ROUNDS: u32 = 1100;
const MOST_IDLE_STEPS: u32 = 200_000;
/// How many paths to a block may turn out impossible before it is given up.
const MOST_ATTEMPTS: u8 = 3;
const MOST_WAITING: usize = 2000;

/// What a step, a node and a fork cost, in the solver's units of work.
pub const STEP_WORK: u64 = 2;
const NODE_WORK: u64 = 3;
const FORK_WORK: u64 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Proof,
    Coverage,
}

#[derive(Default)]
pub struct Findings {
    /// Why there is no proof.
    pub obstacle: Option<String>,
    /// Some path has been cut at the bound, and some has come to its end.
    pub is_cut: bool,
    pub is_finished: bool,
    /// It has to start again, since an object's place has been learnt.
    pub is_void: bool,
    pub work: u64,
}

pub struct Search<'s, 'a> {
    cx: &'s Context<'s>,
    subject: &'s Subject<'a>,
    tester: &'s mut Tester,
    solver: Solver,
    goal: Goal,
    waiting: Vec<State<'a>>,
    /// The paths that have gone beyond the bound, or to where others have been.
    parked: Vec<State<'a>>,
    attempts: Vec<u8>,
    visited: Vec<u32>,
    fork_work: u64,
    test_steps: u64,
    findings: Findings,
}

type Refuted<T = ()> = Result<T, Box<Refutation>>;

pub fn search(subject: &Subject, tester: &mut Tester, goal: Goal, budget: u64, deadline: Instant) -> Refuted<Findings> {
    subject.with_context(None, 0, |cx| {
        let solver = Solver::new(budget / 4, deadline.saturating_duration_since(Instant::now()));
        let (waiting, parked, visited, findings) = Default::default();
        let (attempts, test_steps) = (vec![0; subject.function.blocks.len()], tester.steps);
        let mut search = Search {
            cx,
            subject,
            tester,
            solver,
            goal,
            waiting,
            parked,
            attempts,
            visited,
            fork_work: 0,
            test_steps,
            findings,
        };
        match run::enter(cx) {
            Ok(state) => search.waiting.push(state),
            Err(stop) => search.give_up(stop),
        }
        while let Some(state) = search.next() {
            let is_spent = |search: &Search| {
                search.work() > budget || search.waiting.len() > MOST_WAITING || Instant::now() > deadline
            };
            if !search.follow(state, &is_spent)? {
                search.findings.obstacle.get_or_insert("it has more paths than the time allows".into());
                break;
            }
        }
        Ok(Findings { work: search.work(), ..search.findings })
    })
}

impl<'a> Search<'_, 'a> {
    fn work(&self) -> u64 {
        let steps = self.cx.steps.get() + self.tester.steps - self.test_steps;
        self.solver.work() + STEP_WORK * steps + NODE_WORK * self.cx.terms.count() as u64 + self.fork_work
    }

    fn next(&mut self) -> Option<State<'a>> {
        match self.goal {
            _ if self.findings.is_void => None,
            Goal::Proof => self.waiting.pop(),
            Goal::Coverage if (0..self.attempts.len()).all(|block| !self.is_wanted(block)) => None,
            Goal::Coverage => self.waiting.pop().or_else(|| self.parked.pop()),
        }
    }

    fn is_wanted(&self, block: usize) -> bool {
        let is_reachable = self.subject.cfg.is_reachable(crate::support::BlockId::new(block));
        is_reachable && !self.subject.reached_blocks.borrow()[block] && self.attempts[block] < MOST_ATTEMPTS
    }

    fn give_up(&mut self, stop: Stop) {
        if let Stop::Unsupported(reason) | Stop::Inconclusive(reason) = stop {
            self.findings.obstacle.get_or_insert(reason);
        }
    }

    /// Follows a path until it ends or forks. Returns whether the budget has lasted.
    fn follow(&mut self, mut state: State<'a>, is_spent: &dyn Fn(&Self) -> bool) -> Refuted<bool> {
        let mut idle = 0;
        loop {
            if idle % 64 == 0 && is_spent(self) {
                return Ok(false);
            }
            let progress = run::advance(self.cx, self.subject.function, &mut state);
            idle = if matches!(progress, Ok(Progress::Stepped)) { idle + 1 } else { 0 };
            // A question cuts a comparison short, which is then made again.
            let obligations = self.cx.obligations.take();
            if !matches!(progress, Err(Stop::Fork(_) | Stop::Choose(_) | Stop::Place(..))) {
                let mut seen = Set::default();
                obligations
                    .into_iter()
                    .filter(|&own| seen.insert(own))
                    .try_for_each(|differs| self.discharge(&state, differs, is_spent))?;
            }
            match progress {
                _ if self.findings.is_void => {}
                Ok(Progress::Stepped) if idle > MOST_IDLE_STEPS => self.discharge(&state, TRUE, is_spent)?,
                Ok(Progress::Stepped | Progress::Called) => continue,
                Ok(Progress::Entered) => match self.enter_block(state)? {
                    Some(going_on) => {
                        state = going_on;
                        continue;
                    }
                    None => return Ok(true),
                },
                Ok(Progress::Finished) => self.findings.is_finished = true,
                Err(Stop::Fork(condition)) => self.fork(state, condition),
                Err(Stop::Choose(term)) => self.choose(state, term),
                // On a path that cannot be taken, the address would be anything.
                Err(Stop::Place(object, address)) if self.is_possible(&state, TRUE) => {
                    self.subject.places.borrow_mut().insert(object, address);
                    self.findings.is_void = true;
                }
                Err(Stop::Undefined) => self.findings.is_finished |= state.memories.calls > 0,
                Err(Stop::Differs) => {}
                Err(stop)
                    if self.goal == Goal::Proof
                        && self.findings.obstacle.is_none()
                        && self.is_possible(&state, TRUE) =>
                {
                    self.give_up(stop)
                }
                Err(_) => {}
            }
            return Ok(true);
        }
    }

    fn is_possible(&mut self, state: &State, condition: Term) -> bool {
        !matches!(self.solver.solve(self.cx, &state.path, condition, TRUE), Answer::Impossible)
    }

    /// Returns the path, if it goes on at once.
    fn enter_block(&mut self, state: State<'a>) -> Refuted<Option<State<'a>>> {
        let block = state.source.block;
        let trips = state.source.trips.get(&block).copied().unwrap_or_default();
        if self.goal == Goal::Proof {
            let is_beyond = trips.chosen > BOUND || trips.all > MOST_FIXED_ROUNDS;
            // A loop that cannot go round again is not cut.
            self.findings.is_cut = self.findings.is_cut || is_beyond && self.is_possible(&state, TRUE);
            return Ok(Some(state).filter(|_| !is_beyond));
        }
        if self.is_wanted(block.index()) {
            self.attempts[block] += 1;
            match self.solver.witness(self.cx, &state.path, TRUE) {
                Answer::Impossible => return Ok(None),
                Answer::Possible(model) => self.replay(model.input)?,
                Answer::Unknown => {}
            }
        } else if state.path.facts.len() > state.source.explored {
            let mut state = state;
            state.source.explored = state.path.facts.len();
            let is_new = self.visits(block) == 0;
            if is_new {
                self.waiting.push(state)
            } else {
                self.park(state)
            }
            return Ok(None);
        }
        Ok(Some(state))
    }

    fn visits(&mut self, block: crate::support::BlockId) -> u32 {
        self.visited.resize(self.attempts.len(), 0);
        self.visited[block] += 1;
        self.visited[block] - 1
    }

    fn park(&mut self, state: State<'a>) {
        if self.parked.len() >= MOST_WAITING {
            self.parked.drain(..MOST_WAITING / 2);
        }
        self.parked.push(state);
    }

    fn replay(&mut self, input: run::Input) -> Refuted {
        let placings = self.tester.placings;
        self.tester.test(self.subject, input, 20_000 + 2 * self.cx.steps.get())?;
        self.findings.is_void |= self.tester.placings > placings;
        Ok(())
    }

    /// Shows that the code cannot differ in some way, or else tries to show that it does.
    fn discharge(&mut self, state: &State, differs: Term, is_spent: &dyn Fn(&Self) -> bool) -> Refuted {
        let answer = if self.findings.is_void || is_spent(self) {
            Answer::Unknown
        } else {
            self.solver.witness(self.cx, &state.path, differs)
        };
        let obstacle = match answer {
            Answer::Impossible => return Ok(()),
            Answer::Unknown => "the solver cannot tell whether two values are equal",
            Answer::Possible(model) => {
                self.replay(model.input)?;
                "the code may differ only where the IR leaves it a choice"
            }
        };
        self.findings.obstacle.get_or_insert(obstacle.into());
        Ok(())
    }

    /// The IR's branches are taken both ways without asking. The code's mostly follow from those, which is worth a question.
    fn fork(&mut self, state: State<'a>, condition: Term) {
        let mut sides = vec![condition.negated(), condition];
        if state.pending.is_some()
            && let Some(closed) = (0..2).find(|&side| !self.is_possible(&state, sides[side]))
        {
            let mut state = state;
            state.path.learn(self.cx.terms, sides.swap_remove(closed), 0);
            return self.waiting.push(state);
        }
        self.fork_work += FORK_WORK + state.size();
        for (mut state, side) in [state.clone(), state].into_iter().zip(sides) {
            state.path.assume(self.cx.terms, side);
            self.waiting.push(state);
        }
    }

    /// Goes on with one value that a term can have, and leaves the others for later.
    fn choose(&mut self, mut state: State<'a>, term: Term) {
        let value = match self.solver.solve(self.cx, &state.path, TRUE, term) {
            Answer::Possible(model) => model.value(term),
            Answer::Impossible => return,
            Answer::Unknown => {
                return self.give_up(Stop::Inconclusive("the solver cannot tell what an address is".into()));
            }
        };
        let (is_it, mut other) = (self.cx.terms.eq(term, term.like(value)), state.clone());
        other.path.assume(self.cx.terms, is_it.negated());
        state.path.assume(self.cx.terms, is_it);
        state.path.learn(self.cx.terms, term, value);
        self.fork_work += FORK_WORK + state.size();
        self.waiting.extend([other, state]);
    }
}
