//! Decides whether some instructions can form one packet that does what they do in order, and how it is encoded.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::fuse::fused_words;
use super::slots::assign_slots;
use super::word::{Memory, News, Packet, Words, add_words, find_form, is_control, memory_access, tested_predicate};
use crate::machine::prelude::*;
use crate::targets::hexagon::target::{Bank, Hexagon};

/// The smallest packet of these instructions, if they can share one.
pub fn form_packet<'a>(hexagon: &'a Hexagon, members: &[&'a Inst]) -> Option<Packet<'a>> {
    let news = new_values(hexagon, members)?;
    let ends_loop = members.last()?.opcode == Opcode::Machine(hexagon.names.endloop);
    let members = &members[..members.len() - usize::from(ends_loop)];
    let choices = fused_words(hexagon, members, &news).into_iter().chain(plain_words(hexagon, members, &news));
    let arrange = if ends_loop { end_loop } else { assign_slots };
    choices.filter_map(|words| arrange(hexagon, words)).min_by_key(Packet::size)
}

/// An instruction that has a half form finds a partner about half of the time.
pub fn likely_size(hexagon: &Hexagon, inst: &Inst) -> u32 {
    let Some(record) = inst.record(hexagon.isa) else { return 0 };
    let half = find_form(hexagon, inst, |form| form.kind.starts_with("half-"), News::default());
    match form_packet(hexagon, &[inst]).map(|packet| packet.size()) {
        Some(4) if half.is_some_and(|half| half.1.is_none()) => 3,
        size => size.unwrap_or(record.size),
    }
}

/// The mark of a loop's end is in a word that is not the packet's last.
fn end_loop<'a>(hexagon: &'a Hexagon, mut words: Words<'a>) -> Option<Packet<'a>> {
    loop {
        match assign_slots(hexagon, words.clone())? {
            packet if packet.size() >= 8 => return Some(Packet { ends_loop: true, ..packet }),
            _ => {
                let nop = Cow::Owned(Inst::new(hexagon.names.nop, []));
                add_words(hexagon, nop, usize::MAX, News::default(), &mut words)?
            }
        }
    }
}

/// The instructions of a packet read before any of them writes, except where they ask for a new value.
fn new_values(hexagon: &Hexagon, members: &[&Inst]) -> Option<SmallVec<[News; 6]>> {
    let (isa, units) = (hexagon.isa, |register| hexagon.isa.registers.units(register));
    let mut all: SmallVec<[News; 6]> = SmallVec::new();
    for (index, &later) in members.iter().enumerate() {
        let (record, mut news) = (later.record(isa)?, News::default());
        let (tested, written) = (tested_predicate(hexagon, later), later.own_writes(isa));
        for (order, &earlier) in members[..index].iter().enumerate() {
            // What is written as a packet means the old values.
            let before = earlier.record(isa)?;
            let made = if later.flags.is_written { Default::default() } else { earlier.own_writes(isa) };
            let is_jump = later.is(hexagon.names.jump) || record.effect == Some(Op::Branch) && tested.is_some();
            let is_second_jump = before.effect == Some(Op::Branch) && !earlier.is(hexagon.names.jump) && is_jump;
            let conflicts = match (memory_access(hexagon, earlier), memory_access(hexagon, later)) {
                (Memory::Untouched, _) | (_, Memory::Untouched) => false,
                (Memory::Written, Memory::Read) if !earlier.is_apart_from(later, isa) => true,
                _ => earlier.flags.is_ordered && later.flags.is_ordered,
            };
            if is_control(before) && !is_second_jump || conflicts || made.intersects(record.reads) {
                return None;
            }
            if tested.is_some_and(|guard| units(guard.register).intersects(made)) {
                news.predicate = true;
                if earlier.flags.guard.is_some() {
                    return None;
                }
            }
            let sources = later.operands.iter().enumerate().skip(record.has_result().into());
            for (operand, source) in sources.filter_map(|(operand, source)| Some((operand, source.as_register()?))) {
                let is_guard =
                    record.effect == Some(Op::Branch) && tested.is_some_and(|guard| guard.register == source);
                if units(source).intersects(made) && hexagon.bank(source) == Bank::Vector {
                    pass_vector(hexagon, members, (order, &mut all[order]), (index, &mut news), operand)?;
                } else if units(source).intersects(made) && !is_guard {
                    let holds_float =
                        |role| matches!(role, Role::Def { ty, .. } | Role::Use { ty, .. } if Ty::is_float(ty));
                    let is_float = before.operands.iter().any(|info| holds_float(info.role));
                    let is_word = earlier.result(isa) == Some(Operand::Register(source))
                        && isa.registers.widest(source) == Ty::I32;
                    let is_late = earlier.flags.guard.is_some() || is_float && is_control(record);
                    if !is_word || is_late || news.value.replace((operand, order)).is_some() {
                        return None;
                    }
                }
            }
        }
        for (earlier, theirs) in members.iter().zip(&mut all).filter(|pair| pair.0.own_writes(isa).intersects(written))
        {
            // Its reader has the last word on the register, so the load need not write it.
            if theirs.is_current
                && !theirs.is_temporary
                && later.flags.guard.is_none()
                && later.result(isa) == earlier.result(isa)
                && later.is_pure(isa)
            {
                theirs.is_temporary = true;
                continue;
            }
            let opposite = later.flags.guard.map(Guard::opposite);
            if opposite.is_none() || earlier.flags.guard != opposite || theirs.predicate != news.predicate {
                return None;
            }
        }
        all.push(news);
    }
    Some(all)
}

/// A vector passes within a packet from a load to all that read it, or from a computation to a store.
fn pass_vector(
    hexagon: &Hexagon,
    members: &[&Inst],
    (order, theirs): (usize, &mut News),
    (index, news): (usize, &mut News),
    operand: usize,
) -> Option<()> {
    let (isa, earlier, later) = (hexagon.isa, members[order], members[index]);
    let (before, record) = (earlier.record(isa)?, later.record(isa)?);
    if earlier.result(isa) != Some(later.operands[operand]) || earlier.flags.guard.is_some() {
        return None;
    }
    if theirs.is_temporary {
        return Some(());
    }
    if before.effect == Some(Op::Load) {
        let reads_old = members[..order].iter().any(|other| other.own_reads(isa).intersects(earlier.own_writes(isa)));
        theirs.is_current = true;
        return (!reads_old && record.tied_operand() != Some(operand)).then_some(());
    }
    let is_stored = record.effect == Some(Op::Store) && before.tied_operand().is_none();
    (is_stored && news.value.replace((operand, order)).is_none()).then_some(())
}

fn plain_words<'a>(hexagon: &'a Hexagon, members: &[&'a Inst], news: &[News]) -> Option<Words<'a>> {
    let mut words = Words::new();
    for (order, (&inst, &news)) in members.iter().zip(news).enumerate() {
        add_words(hexagon, Cow::Borrowed(inst), order, news, &mut words)?;
    }
    Some(words)
}
