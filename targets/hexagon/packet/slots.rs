//! Gives the words of a packet their slots, and makes two of them a duplex where it can.

use smallvec::SmallVec;

use super::format::{DUPLEXES, SECOND_SLOT, WORDS, is_hvx};
use super::word::{Memory, Packet, Word, Words, find_form, memory_access, uses_memory_unit};
use crate::ops::Op;
use crate::rules::{Field, deposit};
use crate::targets::hexagon::target::Hexagon;

/// For each slot from 0, the word in it.
type Filling = [Option<usize>; WORDS];

pub fn assign_slots<'a>(hexagon: &'a Hexagon, words: Words<'a>) -> Option<Packet<'a>> {
    // An assembler must be able to take the text without finding the same duplex.
    if words.len() + words.iter().filter(|word| word.extended.is_some()).count() > WORDS {
        return None;
    }
    if words.len() <= 1 {
        return Some(Packet { words, duplex: None, ends_loop: false });
    }
    if !has_resources(&words, 0) {
        return None;
    }
    let ordered = |words: &[Word<'a>], filling: Filling| {
        filling.iter().rev().flatten().map(|&index| words[index].clone()).collect()
    };
    let filling = fill_slots(hexagon, &words, [None; WORDS], 0)?;
    let mut best = Packet { words: ordered(&words, filling), duplex: None, ends_loop: false };
    let halves: SmallVec<[(usize, Word<'a>); WORDS]> =
        words.iter().enumerate().filter_map(|(index, word)| Some((index, as_half(hexagon, word)?))).collect();
    for ((low, lower), (high, upper)) in halves.iter().flat_map(|low| halves.iter().map(move |high| (low, high))) {
        let (Some(class), false) = (duplex_class(hexagon, lower, upper), low == high) else { continue };
        let mut paired = words.clone();
        (paired[*low], paired[*high]) = (lower.clone(), upper.clone());
        if let Some(filling) = fill_slots(hexagon, &paired, [Some(*low), Some(*high), None, None], 0) {
            let packet = Packet { words: ordered(&paired, filling), duplex: Some(class), ends_loop: false };
            best = if packet.size() < best.size() { packet } else { best };
        }
    }
    Some(best)
}

fn has_resources(words: &[Word], taken: u8) -> bool {
    match words {
        [] => true,
        [first, rest @ ..] if !is_hvx(first.record) => has_resources(rest, taken),
        [first, rest @ ..] => first.resources().any(|set| set & taken == 0 && has_resources(rest, taken | set)),
    }
}

fn as_half<'a>(hexagon: &'a Hexagon, word: &Word<'a>) -> Option<Word<'a>> {
    if word.form.kind != "plain" {
        return None;
    }
    let (form, extended) = find_form(hexagon, &word.inst, |form| form.kind.starts_with("half-"), word.news)?;
    Some(Word { form, extended, ..word.clone() })
}

fn duplex_class(hexagon: &Hexagon, lower: &Word, upper: &Word) -> Option<u32> {
    let groups = [lower, upper].map(|half| &half.form.kind["half-".len()..]);
    // An immediate that picks among several instructions of the manual, which one form here has, counts as opcode.
    let picks = |half: &Word| {
        half.record.effect == Some(Op::Store) && half.record.immediates().count() == 2
            || half.inst.is(hexagon.names.combine_ii)
    };
    let opcode = |half: &Word| half.form.bits | if picks(half) { immediate_opcode(half) } else { 0 };
    let must_be_lower = upper.record.effect == Some(Op::Return) || upper.inst.is(hexagon.names.allocframe);
    let is_in_order = groups[0] != groups[1] || opcode(lower) >= opcode(upper);
    let class = DUPLEXES.iter().position(|pair| pair.split_once(' ') == Some(groups.into()))?;
    (is_in_order && !must_be_lower && lower.extended.is_none()).then_some(class as u32)
}

/// The bits of a half's first immediate.
fn immediate_opcode(half: &Word) -> u32 {
    let first =
        half.inst.operands.iter().enumerate().find_map(|(index, operand)| Some((index, operand.as_immediate()?)));
    first.map_or(0, |(index, value)| deposit(value as u32, half.form.mask(Field::Operand(index))))
}

/// Finds slots for the words from `next` on that have none yet.
fn fill_slots(hexagon: &Hexagon, words: &[Word], filling: Filling, next: usize) -> Option<Filling> {
    let Some(word) = words.get(next) else { return obeys_rules(hexagon, words, filling).then_some(filling) };
    if filling.contains(&Some(next)) {
        return fill_slots(hexagon, words, filling, next + 1);
    }
    (0..WORDS).rev().filter(|&slot| word.slots >> slot & 1 != 0 && filling[slot].is_none()).find_map(|slot| {
        let mut more = filling;
        more[slot] = Some(next);
        fill_slots(hexagon, words, more, next + 1)
    })
}

fn obeys_rules(hexagon: &Hexagon, words: &[Word], filling: Filling) -> bool {
    let [first, second, third, fourth] = filling.map(|index| Some(&words[index?]));
    let is_store = |word: &Word| memory_access(hexagon, &word.inst) == Memory::Written;
    if second.is_some_and(|word| uses_memory_unit(hexagon, word))
        && !first.is_some_and(|word| uses_memory_unit(hexagon, word))
    {
        return false;
    }
    if second.is_some() && words.iter().any(|word| word.resources().any(|set| set & SECOND_SLOT != 0)) {
        return false;
    }
    let stores_fit = match (first, second.filter(|&word| is_store(word))) {
        (_, None) => true,
        // Slot 1 stores first, and only beside a plain store.
        (Some(first), Some(second)) => {
            let is_plain = first.slots != 1 || first.inst.is(hexagon.names.allocframe);
            let is_in_order = second.order <= first.order || second.inst.is_apart_from(&first.inst, hexagon.isa);
            is_store(first) && is_plain && is_in_order
        }
        (None, Some(_)) => false,
    };
    let is_jump = |word: &&Word<'_>| word.record.label().is_some();
    let jumps_fit = match words.iter().filter(is_jump).count() {
        0 | 1 => true,
        _ => {
            matches!((third.filter(is_jump), fourth.filter(is_jump)), (Some(late), Some(early)) if early.order < late.order)
        }
    };
    stores_fit && jumps_fit
}
