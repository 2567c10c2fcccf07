//! Makes the chosen routines, and puts their calls in place of what they stand for.

use super::choose::Choice;
use super::occurrence::{Occurrence, Target};
use super::program::{Body, BodyId, Item, Kind, Label, Program, Role};
use crate::code::Source;
use crate::machine::prelude::*;

pub fn replace(program: &mut Program, choices: Vec<Choice>) {
    let (old_count, mut uses) = (program.items.len(), Vec::new());
    for choice in &choices {
        let routine = choice.existing.unwrap_or_else(|| add_routine(program, &choice.occurrences[0]));
        for own in &choice.occurrences {
            adapt(program, routine, own, &choice.occurrences[0]);
        }
        uses.extend(choice.occurrences[choice.existing.iter().count()..].iter().map(|own| (own, routine)));
    }
    uses.sort_unstable_by_key(|own| own.0.span.start);
    let (mut items, mut done) = (Vec::with_capacity(old_count), 0);
    for (own, routine) in uses {
        items.extend_from_slice(&program.items[done..own.span.start]);
        add_use(program, own, routine, &mut items);
        done = own.span.end;
    }
    items.extend_from_slice(&program.items[done..]);
    let mut start = 0;
    for (body, own) in program.bodies.iter_mut().zip(items.chunk_by(|one, other| one.body == other.body)) {
        body.items = start..start + own.len();
        start = body.items.end;
    }
    program.items = items;
    for index in 0..program.items.len() {
        let ends_routine = matches!(program.bodies[program.items[index].body].role, Role::Routine { .. })
            && program.shape_at(index).callee.is_some()
            && (program.shape_at(index).kind == Kind::Exit || program.precedes_return(index));
        let callee = program.shape_at(index).callee.filter(|_| ends_routine);
        if let Some(Role::Routine { is_followed_to, .. }) = callee.map(|callee| &mut program.bodies[callee].role) {
            *is_followed_to = true;
        }
    }
}

/// A copy of the model. What is live in it is left to `adapt`.
fn add_routine(program: &mut Program, model: &Occurrence) -> BodyId {
    let (body, start, length) = (BodyId::new(program.bodies.len()), program.items.len(), model.items.len());
    let mut items = Vec::from_iter(model.items.iter().map(|&index| program.items[index as usize]));
    let blank = Item { source: Source::default(), label: None, target: None, is_pinned: true, ..items[length - 1] };
    items.extend((!model.is_tail).then_some(Item { shape: program.ret, ..blank }));
    items.push(Item { shape: program.end, ..blank });
    let mut labels: Vec<Option<Label>> = vec![None; items.len()];
    for item in &mut items {
        if let Some(Target::Inside(distance)) = model.target(program, item) {
            let label = *labels[length - distance as usize].get_or_insert_with(|| program.new_label(0));
            program.label_uses[label] += 1;
            item.target = Some(label);
        }
    }
    for (item, label) in items.into_iter().zip(labels) {
        // One that is jumped to runs in its user's frame.
        let (row, needs_link) = if model.is_tail { (item.row, item.needs_link) } else { (0, !model.needs_frame) };
        program.items.push(Item { body, label, row, needs_link, live: BitSet::default(), ..item });
    }
    let how = program.way_into(model.owner);
    let entry = program.entry(body, if model.is_tail { how.tail_call } else { how.call });
    let role = Role::Routine { entry, owner: model.owner, is_followed_to: false };
    let (items, user) = (start..program.items.len(), program.bodies[model.body].user);
    program.bodies.push(Body { items, role, user, unwinds: false, has_ordered_accesses: false });
    body
}

/// Tells a routine, whose instructions are those of `model`, what one more user needs of it.
fn adapt(program: &mut Program, routine: BodyId, user: &Occurrence, model: &Occurrence) {
    let Body { unwinds, has_ordered_accesses, .. } = program.bodies[user.body];
    let body = &mut program.bodies[routine];
    body.unwinds |= unwinds;
    body.has_ordered_accesses |= has_ordered_accesses;
    let start = body.items.start;
    // An existing routine may have the instructions in another order than its sequence.
    let place = |position: usize| if model.body == routine { model.items[position] as usize } else { start + position };
    for (position, &index) in user.items.iter().enumerate() {
        let theirs = program.items[index as usize];
        let own = &mut program.items[place(position)];
        own.uses_stack |= theirs.uses_stack;
        own.needs_link |= user.is_tail && theirs.needs_link;
    }
    let ends = Vec::from_iter(user.live());
    let mut live = BitSet::default();
    for position in (0..user.items.len()).rev() {
        live |= ends.iter().filter(|end| end.0 == position + 1).map(|end| end.1).collect();
        program.items[start + position].live |= live;
        let shape = program.shape_at(start + position);
        let is_plain = matches!(shape.kind, Kind::Pure | Kind::Load | Kind::Store | Kind::Effect);
        live = if is_plain { live.without(shape.writes) } else { live } | shape.reads;
    }
}

/// The items that a sequence has sunk past, and then its call.
fn add_use(program: &Program, own: &Occurrence, routine: BodyId, out: &mut Vec<Item>) {
    let members = || own.items.iter().map(|&index| index as usize);
    let (first, last) = (program.items[own.span.start], program.items[own.span.end - 1]);
    // All that the routine may read or leave alone.
    let live: BitSet = members().map(|index| program.items[index].live | program.shape_at(index).reads).collect();
    let inputs = live.without(dead_on_entry(program, own));
    let start = out.len();
    for index in own.span.clone().filter(|&index| !members().any(|own| own == index)) {
        let item = program.items[index];
        out.push(Item { label: None, live: item.live | inputs, ..item });
    }
    let Role::Routine { entry, .. } = program.bodies[routine].role else { unreachable!("it is a routine") };
    let any = |has: fn(&Item) -> bool| members().any(|index| has(&program.items[index]));
    let placed = members().rev().map(|index| program.items[index].source).find(|own| own.0 != 0).unwrap_or_default();
    let source = Source(placed.0, if placed.1.is_merged() { Note::MERGED } else { Note::default() });
    let (needs_link, uses_stack) = (any(|item| item.needs_link), any(|item| item.uses_stack));
    let row = program.items[own.items[0] as usize].row;
    out.push(Item {
        shape: entry,
        source,
        label: None,
        target: None,
        live: inputs | last.live,
        row,
        needs_link,
        uses_stack,
        ..last
    });
    out[start].label = first.label;
}

/// The units that a sequence writes before it reads them or branches.
fn dead_on_entry(program: &Program, own: &Occurrence) -> BitSet {
    let (mut read, mut dead) = (BitSet::default(), BitSet::default());
    for shape in own.items.iter().map(|&index| program.shape_at(index as usize)) {
        if !matches!(shape.kind, Kind::Pure | Kind::Load | Kind::Store) {
            break;
        }
        read |= shape.reads;
        dead |= shape.writes.without(read);
    }
    dead
}
