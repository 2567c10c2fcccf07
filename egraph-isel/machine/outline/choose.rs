//! Takes the repeat that saves the most, again and again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::occurrence::Occurrence;
use super::program::{BodyId, Kind, Program, Role};
use super::repeats::{self, Likeness, Repeat, Site};
use crate::support::knob;

const LIKENESSES: [Likeness; 3] = [
    Likeness { renames: false, reorders: true },
    Likeness { renames: true, reorders: true },
    Likeness { renames: true, reorders: false },
];
/// So many occurrences are tried as the model of a routine.
const MODELS: usize = 4;

/// One routine, and what it stands for.
pub struct Choice {
    /// The first is the model.
    pub occurrences: Vec<Occurrence>,
    /// The routine exists, and the model is all of it.
    pub existing: Option<BodyId>,
    saving: i32,
}

struct Chooser<'p, 'a> {
    program: &'p mut Program<'a>,
    sites: Vec<Site>,
    repeats: Vec<Repeat>,
    /// The repeats by the most that they may save.
    queue: BinaryHeap<(i32, Reverse<usize>)>,
    is_taken: Vec<bool>,
}

pub fn choose(program: &mut Program) -> Vec<Choice> {
    let (mobility, mut sites) = (repeats::mobility(program), Vec::new());
    let mask = knob("LIKE", 3.0) as usize;
    let repeats = (0..3).filter(|i| mask >> i & 1 != 0).flat_map(|i| repeats::find(program, &mobility, LIKENESSES[i], &mut sites)).collect();
    let is_taken = vec![false; program.items.len()];
    let mut chooser = Chooser { program, sites, repeats, queue: BinaryHeap::new(), is_taken };
    let least = knob("LEAST", 1.0) as i32;
    let promises = (0..chooser.repeats.len()).map(|number| (chooser.promise(&chooser.repeats[number]), Reverse(number)));
    chooser.queue = promises.filter(|promise| promise.0 >= least).collect();
    let mut choices = Vec::new();
    while let Some((promised, Reverse(number))) = chooser.queue.pop() {
        let Some(choice) = chooser.evaluate(number, least) else { continue };
        chooser.queue.push((choice.saving, Reverse(number)));
        if choice.saving >= promised {
            chooser.take(&choice);
            choices.push(choice);
        }
    }
    choices
}

impl Chooser<'_, '_> {
    /// A guess at what a repeat saves, which is seldom too low.
    fn promise(&self, repeat: &Repeat) -> i32 {
        let site = &self.sites[repeat.sites.start];
        let shapes = site.distances[..repeat.length].iter().map(|&own| self.program.shape_at((site.end - u32::from(own)) as usize));
        let bytes: i32 = shapes.map(|shape| shape.bytes).sum();
        let entry = self.program.setting.private.entry_bytes as i32;
        let returns = self.sites[repeat.sites.clone()].iter().filter(|site| self.program.is_plain_return(site.end as usize + 1));
        let bonus = if repeat.length > 1 { returns.count() as i32 * 2 * entry } else { 0 };
        repeat.sites.len() as i32 * (bytes - entry) - bytes + bonus
    }

    fn occurrence(&self, site: &Site, length: usize) -> Option<Occurrence> {
        let first = site.end as usize - usize::from(*site.distances[..length].iter().max()?);
        if self.is_taken[first..=site.end as usize].contains(&true) { None } else { Occurrence::new(self.program, site, length) }
    }

    /// The best routine for a repeat. If its sites need different ones, it is parted into repeats that do not.
    fn evaluate(&mut self, number: usize, least: i32) -> Option<Choice> {
        let Repeat { length, ref sites } = self.repeats[number];
        let mut found = Vec::from_iter(sites.clone().filter_map(|site| Some((self.occurrence(&self.sites[site], length)?, site))));
        found.sort_by(|one, other| (one.0.key(), one.0.span.end).cmp(&(other.0.key(), other.0.span.end)));
        let groups = Vec::from_iter(found.chunk_by(|one, other| one.0.key() == other.0.key()).filter(|group| group.len() > 1));
        if let [only] = groups[..] {
            return self.best_choice(only).filter(|choice| choice.saving >= least);
        }
        for group in groups {
            let Some(choice) = self.best_choice(group).filter(|choice| choice.saving >= least) else { continue };
            let start = self.sites.len();
            group.iter().for_each(|own| self.sites.push(self.sites[own.1].clone()));
            self.queue.push((choice.saving, Reverse(self.repeats.len())));
            self.repeats.push(Repeat { length, sites: start..self.sites.len() });
        }
        None
    }

    /// The routine that an occurrence is all of.
    fn whole_routine(&self, own: &Occurrence) -> Option<BodyId> {
        let body = &self.program.bodies[own.body];
        let length = body.items.len() - if own.is_tail { 1 } else { 2 };
        let Role::Routine { entry, .. } = body.role else { return None };
        let is_alike = (self.program.shapes[entry].kind == Kind::Exit) == own.is_tail;
        (is_alike && own.items.len() == length).then_some(own.body)
    }

    fn best_choice(&self, group: &[(Occurrence, usize)]) -> Option<Choice> {
        let all = || group.iter().map(|own| &own.0);
        let (mut best, mut model) = (None::<(i32, Vec<&Occurrence>)>, all().find(|own| self.whole_routine(own).is_some()).or(all().next()));
        let mut is_served = vec![false; group.len()];
        for _ in 0..MODELS {
            let Some(own) = model else { break };
            let (mut users, mut free_from) = (vec![own], 0);
            for (other, is_served) in all().zip(&mut is_served).filter(|other| other.0.accepts(own)) {
                *is_served = true;
                let is_apart = other.span.end <= own.span.start || own.span.end <= other.span.start;
                if is_apart && other.span.start >= free_from && self.gain(other) > 0 {
                    free_from = other.span.end;
                    users.push(other);
                }
            }
            let saving = self.saving(&users);
            if users.len() > 1 && best.as_ref().is_none_or(|best| saving > best.0) {
                best = Some((saving, users));
            }
            model = all().zip(&is_served).find(|other| !other.1).map(|other| other.0);
        }
        let (saving, users) = best?;
        Some(Choice { existing: self.whole_routine(users[0]), occurrences: users.into_iter().cloned().collect(), saving })
    }

    fn bytes(&self, own: &Occurrence) -> i32 {
        own.items.iter().map(|&index| self.program.shape_at(index as usize).bytes).sum()
    }

    /// Whether a routine needs no return of its own, since it ends in a call or a jump.
    fn ends_by_itself(&self, own: &Occurrence) -> bool {
        matches!(self.program.shape_at(own.span.end - 1).kind, Kind::Call | Kind::Jump | Kind::Exit)
    }

    /// What one user saves.
    fn gain(&self, own: &Occurrence) -> i32 {
        let program = &*self.program;
        let is_return_spared = own.precedes_return
            && program.items[own.span.end].label.is_none()
            && match program.bodies[own.body].role {
                Role::Function { unpaid_moves, .. } => unpaid_moves > 0,
                Role::Routine { .. } => !self.ends_by_itself(own),
            };
        let spared = if is_return_spared { program.shapes[program.ret].bytes } else { 0 };
        self.bytes(own) - program.way_into(own.owner).entry_bytes as i32 + spared
    }

    /// The routine that a sequence ends by entering, if it could fall into that.
    fn successor(&self, own: &Occurrence) -> Option<BodyId> {
        let callee = self.program.shape_at(own.span.end - 1).callee?;
        let is_free = matches!(self.program.bodies[callee].role, Role::Routine { is_followed_to: false, owner, .. } if owner == own.owner);
        is_free.then_some(callee)
    }

    /// Whether it ends a routine, which could then fall into the new one.
    fn ends_routine(&self, own: &Occurrence) -> bool {
        matches!(self.program.bodies[own.body].role, Role::Routine { .. })
            && (own.is_tail || own.precedes_return && self.program.items[own.span.end].label.is_none())
            && self.successor_is_spared(own)
    }

    fn successor_is_spared(&self, own: &Occurrence) -> bool {
        self.program.shape_at(own.span.end - 1).callee.is_none()
    }

    fn saving(&self, users: &[&Occurrence]) -> i32 {
        let (program, model) = (&*self.program, users[0]);
        let (how, existing) = (program.way_into(model.owner), self.whole_routine(model));
        let users = &users[existing.iter().count()..];
        let mut leaves = Vec::from_iter(users.iter().filter(|own| own.needs_holder).map(|own| own.body));
        leaves.dedup();
        let unpaid = |&body: &BodyId| if let Role::Function { unpaid_moves, .. } = program.bodies[body].role { unpaid_moves } else { 0 };
        let moves: i32 = leaves.iter().map(unpaid).sum();
        let is_free = existing.is_none_or(|own| matches!(program.bodies[own].role, Role::Routine { is_followed_to: false, .. }));
        let jumps_spared = i32::from(is_free && users.iter().any(|own| self.ends_routine(own)))
            + i32::from(existing.is_none() && self.successor(model).is_some());
        let ending = match (model.needs_frame, self.ends_by_itself(model)) {
            (true, _) => how.frame_bytes as i32,
            (false, true) => 0,
            (false, false) => program.shapes[program.ret].bytes,
        };
        let routine = if existing.is_some() { 0 } else { self.bytes(model) + ending };
        let gains: i32 = users.iter().map(|own| self.gain(own)).sum();
        gains + how.entry_bytes as i32 * jumps_spared - knob("MOVE", 3.0) as i32 * moves - routine
    }

    fn take(&mut self, choice: &Choice) {
        let followed = self.successor(&choice.occurrences[0]).filter(|_| choice.existing.is_none());
        if let Some(Role::Routine { is_followed_to, .. }) = followed.map(|body| &mut self.program.bodies[body].role) {
            *is_followed_to = true;
        }
        for own in &choice.occurrences {
            self.is_taken[own.span.clone()].fill(true);
            if let (Role::Function { unpaid_moves, .. }, true) = (&mut self.program.bodies[own.body].role, own.needs_holder) {
                *unpaid_moves = 0;
            }
        }
    }
}
