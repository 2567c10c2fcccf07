//! Takes the repeat that saves the most, again and again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::occurrence::Occurrence;
use super::program::{BodyId, Kind, Program, Role};
use super::repeats::{self, Repeat, Site};

/// So many occurrences are tried as the model of a routine.
const MODELS: usize = 4;
/// What the move of a leaf function's return address is charged at. Later routines get it for nothing.
const MOVE_BYTES: i32 = 3;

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
    let (mut repeats, mut queue) = (Vec::new(), BinaryHeap::new());
    let sites = repeats::find(program, |repeat, sites| {
        if let promised @ 1.. = promise(program, sites, repeat.length) {
            queue.push((promised, Reverse(repeats.len())));
            repeats.push(repeat);
        }
    });
    let is_taken = vec![false; program.items.len()];
    let (mut chooser, mut choices) = (Chooser { program, sites, repeats, queue, is_taken }, Vec::new());
    while let Some((_, Reverse(number))) = chooser.queue.pop() {
        let Some(choice) = chooser.evaluate(number) else { continue };
        let is_best = chooser.queue.peek().is_none_or(|next| choice.saving >= next.0);
        // The sites that it leaves may have a routine of their own.
        if !is_best || chooser.repeats[number].sites.len() > choice.occurrences.len() + 1 {
            chooser.queue.push((choice.saving, Reverse(number)));
        }
        if is_best {
            chooser.take(&choice);
            choices.push(choice);
        }
    }
    choices
}

/// The most that a repeat may save.
fn promise(program: &Program, sites: &[Site], length: usize) -> i32 {
    let (first, how) = (&sites[0], program.setting.private);
    let shapes =
        || first.distances[..length].iter().map(|&own| program.shape_at((first.end - u32::from(own)) as usize));
    let (bytes, entry) = (shapes().map(|shape| shape.bytes).sum::<i32>(), how.entry_bytes as i32);
    if bytes <= entry {
        return 0;
    }
    let (last, ret) = (program.shape_at(first.end as usize), program.shapes[program.ret].bytes);
    let ending = match last.kind {
        Kind::Exit => 0,
        _ if shapes().skip(1).any(|shape| shape.kind == Kind::Call) => how.frame_bytes as i32,
        Kind::Call | Kind::Jump => 0,
        _ => ret,
    };
    // The end of a routine may be all of it, or fall into the new one.
    let bonus = |site: &Site| match program.bodies[program.items[site.end as usize].body].role {
        Role::Routine { .. } if last.kind == Kind::Exit || program.is_plain_return(site.end as usize + 1) => {
            ending + 2 * entry
        }
        _ if program.is_plain_return(site.end as usize + 1) => ret,
        _ => 0,
    };
    let bonuses = sites.iter().map(bonus).sum::<i32>() + if last.callee.is_some() { entry } else { 0 };
    sites.len() as i32 * (bytes - entry) - bytes - ending + bonuses
}

impl Chooser<'_, '_> {
    fn occurrence(&self, site: &Site, length: usize) -> Option<Occurrence> {
        let first = site.end as usize - usize::from(*site.distances[..length].iter().max()?);
        if self.is_taken[first..=site.end as usize].contains(&true) {
            None
        } else {
            Occurrence::new(self.program, site, length)
        }
    }

    /// The best routine for a repeat. If its sites need different ones, it is parted into repeats that do not.
    fn evaluate(&mut self, number: usize) -> Option<Choice> {
        let Repeat { length, ref sites } = self.repeats[number];
        let mut found = Vec::with_capacity(sites.len());
        found.extend(sites.clone().filter_map(|site| Some((self.occurrence(&self.sites[site], length)?, site))));
        let mut sorted = Vec::from_iter(found.iter().map(|(own, site)| (fxhash::hash64(&own.key()), own, *site)));
        sorted.sort_unstable_by_key(|own| (own.0, own.1.span.end));
        let groups = sorted.chunk_by(|one, other| one.1.key() == other.1.key()).filter(|group| group.len() > 1);
        let choice =
            |group: &[(u64, &Occurrence, usize)]| self.best_routine(&Vec::from_iter(group.iter().map(|own| own.1)));
        let mut best = Vec::from_iter(groups.filter_map(|group| Some((choice(group)?, group))));
        if best.len() == 1 {
            let ((saving, users), group) = best.remove(0);
            let occurrences = Vec::from_iter(users.into_iter().map(|user| group[user].1.clone()));
            return Some(Choice { existing: self.whole_routine(&occurrences[0]), occurrences, saving });
        }
        for ((saving, _), group) in best {
            let start = self.sites.len();
            group.iter().for_each(|own| self.sites.push(self.sites[own.2].clone()));
            self.queue.push((saving, Reverse(self.repeats.len())));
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

    /// What one routine can save, if anything, and its users by their indices. The first is its model.
    fn best_routine(&self, group: &[&Occurrence]) -> Option<(i32, Vec<usize>)> {
        let mut model = Some(group.iter().position(|own| self.whole_routine(own).is_some()).unwrap_or(0));
        let (mut best, mut is_served) = ((0, Vec::new()), vec![false; group.len()]);
        for _ in 0..MODELS {
            let Some(first) = model else { break };
            let (own, mut users, mut free_from) = (group[first], vec![first], 0);
            for (index, other) in group.iter().enumerate().filter(|other| other.1.accepts(own)) {
                is_served[index] = true;
                let is_apart = other.span.end <= own.span.start || own.span.end <= other.span.start;
                if is_apart && other.span.start >= free_from {
                    free_from = other.span.end;
                    users.push(index);
                }
            }
            let saving = self.saving(&Vec::from_iter(users.iter().map(|&user| group[user])));
            if users.len() > 1 && saving > best.0 {
                best = (saving, users);
            }
            model = is_served.iter().position(|&is_served| !is_served);
        }
        (best.0 > 0).then_some(best)
    }

    fn bytes(&self, own: &Occurrence) -> i32 {
        own.items.iter().map(|&index| self.program.shape_at(index as usize).bytes).sum()
    }

    /// Whether a routine needs no return of its own, since it ends in a call or a jump.
    fn ends_by_itself(&self, own: &Occurrence) -> bool {
        matches!(self.program.shape_at(own.span.end - 1).kind, Kind::Call | Kind::Jump | Kind::Exit)
    }

    /// What one user saves.
    fn gain(&self, own: &Occurrence, bytes: i32) -> i32 {
        let program = &*self.program;
        let is_return_spared = own.precedes_return
            && program.items[own.span.end].label.is_none()
            && match program.bodies[own.body].role {
                Role::Function { unpaid_moves, .. } => unpaid_moves > 0,
                Role::Routine { .. } => !self.ends_by_itself(own),
            };
        let spared = if is_return_spared { program.shapes[program.ret].bytes } else { 0 };
        bytes - program.way_into(own.owner).entry_bytes as i32 + spared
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
            && self.program.shape_at(own.span.end - 1).callee.is_none()
    }

    fn saving(&self, users: &[&Occurrence]) -> i32 {
        let (program, model) = (&*self.program, users[0]);
        let (how, existing) = (program.way_into(model.owner), self.whole_routine(model));
        let users = &users[existing.iter().count()..];
        let mut leaves = Vec::from_iter(users.iter().filter(|own| own.needs_holder).map(|own| own.body));
        leaves.dedup();
        let unpaid = |&body: &BodyId| {
            if let Role::Function { unpaid_moves, .. } = program.bodies[body].role { unpaid_moves } else { 0 }
        };
        let moves: i32 = leaves.iter().map(unpaid).sum();
        let is_free =
            existing.is_none_or(|own| matches!(program.bodies[own].role, Role::Routine { is_followed_to: false, .. }));
        let jumps_spared = i32::from(is_free && users.iter().any(|own| self.ends_routine(own)))
            + i32::from(existing.is_none() && self.successor(model).is_some());
        let ending = match (model.needs_frame, self.ends_by_itself(model)) {
            (true, _) => how.frame_bytes as i32,
            (false, true) => 0,
            (false, false) => program.shapes[program.ret].bytes,
        };
        let bytes = self.bytes(model);
        let routine = if existing.is_some() { 0 } else { bytes + ending };
        let gains: i32 = users.iter().map(|own| self.gain(own, bytes)).sum();
        gains + how.entry_bytes as i32 * jumps_spared - MOVE_BYTES * moves - routine
    }

    fn take(&mut self, choice: &Choice) {
        let followed = self.successor(&choice.occurrences[0]).filter(|_| choice.existing.is_none());
        if let Some(Role::Routine { is_followed_to, .. }) = followed.map(|body| &mut self.program.bodies[body].role) {
            *is_followed_to = true;
        }
        for own in &choice.occurrences {
            self.is_taken[own.span.clone()].fill(true);
            if let (Role::Function { unpaid_moves, .. }, true) =
                (&mut self.program.bodies[own.body].role, own.needs_holder)
            {
                *unpaid_moves = 0;
            }
        }
    }
}
