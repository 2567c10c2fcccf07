//! One place where a sequence occurs: whether a routine can stand for it, and which.

use std::ops::Range;

use smallvec::SmallVec;

use super::program::{BodyId, Item, Kind, Program, Role};
use super::repeats::Site;
use crate::machine::prelude::*;

/// Where a branch of a sequence goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// To the place of so many instructions before the end.
    Inside(u32),
    Outside(u32),
}

/// What two sequences of the same tokens must agree in, besides what they leave in registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Flow {
    /// A unit is read as it was at the start of the stretch.
    Input(u8),
    /// A unit is read that the write with this number has written.
    Result(u16),
    Branch(Target),
    Row(u32),
}

/// Code between two places where control may come or go. At those, values have the same names in the routine and its user.
#[derive(Clone, Default)]
struct Stretch {
    /// The units that it writes, each with the number of its last write.
    written: SmallVec<[(u8, u16); 6]>,
    /// At its end.
    live: BitSet,
    /// The position in the sequence that it ends before.
    end: usize,
}

#[derive(Clone)]
pub struct Occurrence {
    /// The items that it lies among. Those that are not its own go before it.
    pub span: Range<usize>,
    /// Its own, in the order of the routine.
    pub items: SmallVec<[u32; 8]>,
    pub body: BodyId,
    /// The function whose labels it branches to.
    pub owner: Option<BodyId>,
    /// It is entered by a jump, and never comes back.
    pub is_tail: bool,
    /// It makes a call before its end, so its routine must save the return address.
    pub needs_frame: bool,
    /// A return follows it, so a jump to its routine can stand for both.
    pub precedes_return: bool,
    /// Its function must keep the return address elsewhere.
    pub needs_holder: bool,
    flow: SmallVec<[Flow; 12]>,
    stretches: SmallVec<[Stretch; 1]>,
}

impl Occurrence {
    pub fn new(program: &Program, site: &Site, length: usize) -> Option<Self> {
        let (end, distances) = (site.end as usize, &site.distances[..length]);
        let span = end - usize::from(*distances.iter().max()?)..end + 1;
        let items: SmallVec<[u32; 8]> =
            distances.iter().rev().map(|&distance| site.end - u32::from(distance)).collect();
        let own = || items.iter().map(|&index| (&program.items[index as usize], program.shape_at(index as usize)));
        let (body, is_tail) = (program.items[end].body, program.shape_at(end).kind == Kind::Exit);
        let (holder, is_function) = match program.bodies[body].role {
            Role::Function { holder, .. } => (holder, true),
            Role::Routine { .. } => (None, false),
        };
        let has_calls = own().any(|(_, shape)| shape.kind == Kind::Call);
        let ends_in_jump = program.jump_for(end).is_some();
        let needs_frame =
            !is_tail && own().take(length - usize::from(ends_in_jump)).any(|(_, shape)| shape.kind == Kind::Call);
        let takes_frame = own().any(|(_, shape)| shape.takes_frame);
        let precedes_return = !is_tail && program.precedes_return(end);
        let needs_holder = !is_tail && !precedes_return && own().any(|(item, _)| item.needs_link);
        let is_allowed = match is_tail {
            // Without its return, the same sequence serves more places.
            true => (takes_frame || !program.is_plain_return(end)) && !(has_calls && holder.is_some()),
            false => !takes_frame && (holder.is_some() || !needs_holder),
        };
        if !is_allowed || needs_frame && own().any(|(item, _)| item.uses_stack) {
            return None;
        }
        let (flow, stretches) = Default::default();
        let mut found = Self {
            span,
            items,
            body,
            owner: None,
            is_tail,
            needs_frame,
            precedes_return,
            needs_holder,
            flow,
            stretches,
        };
        found.follow_control(program)?;
        if found.owner.is_some() && (is_tail || needs_frame || !is_function) {
            return None;
        }
        found.follow_values(program);
        Some(found)
    }

    /// Where a branch to a label goes.
    pub fn target(&self, program: &Program, item: &Item) -> Option<Target> {
        let label = item.target?;
        let labelled = (self.span.start..=self.span.end).find(|&index| program.items[index].label == Some(label));
        let distance = labelled.map(|index| self.span.end - index);
        // All that follows the label must belong to the sequence.
        let is_inside = |&distance: &usize| {
            let suffix = self.items.len().checked_sub(distance).map(|start| &self.items[start..]);
            (distance > 0 || !self.is_tail)
                && suffix.is_some_and(|own| own.iter().all(|&index| index as usize + distance >= self.span.end))
        };
        Some(distance.filter(is_inside).map_or(Target::Outside(label.0), |distance| Target::Inside(distance as u32)))
    }

    /// `None` if other code branches into it.
    fn follow_control(&mut self, program: &Program) -> Option<()> {
        for index in self.items.iter().map(|&index| index as usize) {
            let (item, shape) = (&program.items[index], program.shape_at(index));
            let target = self.target(program, item);
            if matches!(target, Some(Target::Outside(_)))
                || shape.callee.is_some_and(|own| program.owner(own).is_some())
            {
                self.owner = Some(self.body);
            }
            self.flow.extend(target.map(Flow::Branch));
            self.flow.extend(self.is_tail.then_some(Flow::Row(item.row)));
        }
        let mut labels = program.items[self.span.clone()][1..].iter().filter_map(|item| item.label);
        let uses =
            |label| self.items.iter().filter(|&&index| program.items[index as usize].target == Some(label)).count();
        labels.all(|label| uses(label) == program.label_uses[label] as usize).then_some(())
    }

    fn follow_values(&mut self, program: &Program) {
        let (mut stretch, mut writes) = (Stretch::default(), 0);
        for position in 0..self.items.len() {
            let (index, slot) = (self.items[position] as usize, self.span.end - self.items.len() + position);
            if position > 0 && program.items[slot].label.is_some() {
                self.close(&mut stretch, position, program.items[slot - 1].live);
            }
            let shape = program.shape_at(index);
            for &unit in &shape.temporaries_read {
                let written = stretch.written.iter().find(|own| own.0 == unit);
                self.flow.push(written.map_or(Flow::Input(unit), |own| Flow::Result(own.1)));
            }
            if matches!(shape.kind, Kind::Call | Kind::Exit) {
                self.close(&mut stretch, position + 1, program.items[index].live);
                continue;
            }
            for &unit in &shape.temporaries_written {
                match stretch.written.iter_mut().find(|own| own.0 == unit) {
                    Some(own) => own.1 = writes,
                    None => stretch.written.push((unit, writes)),
                }
                writes += 1;
            }
            if matches!(shape.kind, Kind::Branch | Kind::Jump) || position + 1 == self.items.len() {
                self.close(&mut stretch, position + 1, program.items[index].live);
            }
        }
    }

    fn close(&mut self, stretch: &mut Stretch, end: usize, live: BitSet) {
        self.stretches.push(Stretch { live, end, ..std::mem::take(stretch) });
    }

    /// Occurrences with different keys never share a routine.
    pub fn key(&self) -> impl Eq + std::hash::Hash + use<'_> {
        (self.owner, &self.flow, self.stretches.len())
    }

    /// Whether the instructions of `model`, which has the same key, leave in registers what these must.
    pub fn accepts(&self, model: &Self) -> bool {
        self.stretches.iter().zip(&model.stretches).all(|(own, theirs)| {
            let has_all = |one: &Stretch, other: &Stretch| {
                one.written.iter().all(|write| !own.live.contains(write.0.into()) || other.written.contains(write))
            };
            own.end == theirs.end && has_all(own, theirs) && has_all(theirs, own)
        })
    }

    /// What is live at the end of each stretch, with the position that it ends before.
    pub fn live(&self) -> impl Iterator<Item = (usize, BitSet)> {
        self.stretches.iter().map(|stretch| (stretch.end, stretch.live))
    }
}
