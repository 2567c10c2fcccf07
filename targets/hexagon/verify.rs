//! Checks a finished packet against the processor's rules, without the code that formed it.

use super::Hexagon;
use super::packet::{Memory, Packet, WORDS, Word};
use crate::machine::{Inst, Operand};
use crate::rules::{BitSet, Register};

impl Hexagon<'_> {
    /// The rule that a packet breaks, or that makes it differ from its members run in order.
    pub fn broken_rule(&self, packet: &Packet<'_>, members: &[&Inst]) -> Option<&'static str> {
        let words = &packet.words[..];
        let count = |test: &dyn Fn(&Word<'_>) -> bool| words.iter().filter(|word| test(word)).count();
        let is_store = |word: &Word<'_>| self.memory(&word.inst) == Memory::Written;
        let pairs = || (0..words.len()).flat_map(|later| words[..later].iter().map(move |one| (one, &words[later])));
        let collide = |(one, other): (&Word<'_>, &Word<'_>)| {
            let guard = one.inst.marks.guard.filter(|_| one.news.predicate == other.news.predicate);
            one.inst.own_writes(self.isa).intersects(other.inst.own_writes(self.isa))
                && guard.is_none_or(|guard| other.inst.marks.guard != Some(guard.opposite()))
        };
        let lacks_slots = |slots: u8| count(&|word| word.slots & !slots == 0) > slots.count_ones() as usize;
        let accesses = words.iter().rev().take_while(|word| self.uses_memory_unit(word)).count();
        let has_word = |order: usize| words.iter().any(|word| word.order == order || word.absorbed == Some(order));
        let rules = [
            (!(0..members.len() - usize::from(packet.ends_loop)).all(has_word), "a member has no word"),
            (packet.size() as usize > 4 * WORDS, "it has more than four words"),
            (words.len() > 1 && (0..16).any(lacks_slots), "its instructions need the same slots"),
            (pairs().any(collide), "it writes a register twice"),
            (
                packet.duplex.is_none() && count(&|word| self.uses_memory_unit(word)) > accesses,
                "an access is not in the lowest slots",
            ),
            (
                count(&is_store) > 1 && count(&|word| is_store(word) && word.news.value.is_some()) > 0,
                "a store of a new value is not its only store",
            ),
            (
                packet.ends_loop && count(&|word| super::packet::is_control(word.record)) > 0,
                "it ends a loop and also jumps",
            ),
            (!self.passes_results_on(words, members), "it reads an old value where the program reads the new one"),
        ];
        rules.into_iter().find(|rule| rule.0).map(|rule| rule.1)
    }

    /// Whether each member that depends on an earlier one has a word that asks for the new value.
    fn passes_results_on(&self, words: &[Word<'_>], members: &[&Inst]) -> bool {
        let units = |register: Register| self.isa.registers.units(register);
        let taken_new = |order: usize| {
            let own = words.iter().filter(|word| word.order == order);
            own.flat_map(|word| {
                let value = word.news.value.map(|(operand, _)| word.inst.operands[operand]);
                let guard = word.inst.marks.guard.filter(|_| word.news.predicate);
                value.and_then(Operand::as_register).into_iter().chain(guard.map(|guard| guard.register))
            })
            .map(units)
            .collect::<BitSet>()
        };
        let mut made = BitSet::default();
        members.iter().enumerate().all(|(order, member)| {
            let is_stale = member.own_reads(self.isa).without(taken_new(order)).intersects(made);
            made |= member.own_writes(self.isa);
            member.marks.is_written || !is_stale
        })
    }
}
