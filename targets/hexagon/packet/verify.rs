//! Checks a finished packet against the processor's rules, without the code that formed it.

use super::format::WORDS;
use super::word::{Memory, Packet, Word, is_control, memory_access, uses_memory_unit};
use crate::machine::prelude::*;
use crate::targets::hexagon::target::Hexagon;

/// The rule that a packet breaks, or that makes it differ from its members run in order.
pub fn broken_rule(hexagon: &Hexagon, packet: &Packet, members: &[&Inst]) -> Option<&'static str> {
    let words = &packet.words[..];
    let count = |test: &dyn Fn(&Word<'_>) -> bool| words.iter().filter(|word| test(word)).count();
    let is_store = |word: &Word| memory_access(hexagon, &word.inst) == Memory::Written;
    let pairs = || (0..words.len()).flat_map(|later| words[..later].iter().map(move |one| (one, &words[later])));
    let collide = |(one, other): (&Word<'_>, &Word<'_>)| {
        let guard = if one.news.predicate == other.news.predicate { one.inst.flags.guard } else { None };
        one.inst.own_writes(hexagon.isa).intersects(other.inst.own_writes(hexagon.isa))
            && one.news.is_temporary == other.news.is_temporary
            && guard.is_none_or(|guard| other.inst.flags.guard != Some(guard.opposite()))
    };
    let lacks_slots = |slots: u8| count(&|word| word.slots & !slots == 0) > slots.count_ones() as usize;
    let accesses = words.iter().rev().take_while(|word| uses_memory_unit(hexagon, word)).count();
    let has_word = |order: usize| words.iter().any(|word| word.order == order || word.absorbed == Some(order));
    let is_high = packet.duplex.is_none() && count(&|word| uses_memory_unit(hexagon, word)) > accesses;
    let stores_new = count(&|word| is_store(word) && word.news.value.is_some()) > 0;
    let rules = [
        (!(0..members.len() - usize::from(packet.ends_loop)).all(has_word), "a member has no word"),
        (packet.size() as usize > 4 * WORDS, "it has more than four words"),
        (words.len() > 1 && (0..16).any(lacks_slots), "its instructions need the same slots"),
        (pairs().any(collide), "it writes a register twice"),
        (is_high, "an access is not in the lowest slots"),
        (stores_new && count(&is_store) > 1, "a store of a new value is not its only store"),
        (packet.ends_loop && count(&|word| is_control(word.record)) > 0, "it ends a loop and also jumps"),
        (!passes_results_on(hexagon, words, members), "it reads an old value where the program reads the new one"),
    ];
    rules.into_iter().find(|rule| rule.0).map(|rule| rule.1)
}

/// Whether each member that depends on an earlier one has a word that asks for the new value.
fn passes_results_on(hexagon: &Hexagon, words: &[Word], members: &[&Inst]) -> bool {
    let units = |register: Register| hexagon.isa.registers.units(register);
    let taken_new = |order: usize| {
        let own = words.iter().filter(|word| word.order == order);
        own.flat_map(|word| {
            let value = word.news.value.map(|(operand, _)| word.inst.operands[operand]);
            let guard = if word.news.predicate { word.inst.flags.guard } else { None };
            value.and_then(Operand::as_register).into_iter().chain(guard.map(|guard| guard.register))
        })
        .map(units)
        .collect::<BitSet>()
    };
    let loads = words.iter().filter(|word| word.news.is_current);
    let (mut made, current) = (BitSet::default(), loads.map(|word| word.inst.own_writes(hexagon.isa)).collect());
    members.iter().enumerate().all(|(order, member)| {
        let reads = member.own_reads(hexagon.isa).without(taken_new(order));
        let is_stale = reads.without(current).intersects(made) || reads.without(made).intersects(current);
        made |= member.own_writes(hexagon.isa);
        member.flags.is_written || !is_stale
    })
}
