//! Gives the words of a packet their slots, and makes two of them a duplex where it can.

use smallvec::SmallVec;

use super::Hexagon;
use super::packet::{Memory, Packet, WORDS, Word, Words};
use crate::machine::Opcode;
use crate::ops::Op;

/// The groups of the halves in slots 0 and 1, for each class of duplex.
const DUPLEXES: [[&str; 2]; 15] = [
    ["l1", "l1"],
    ["l2", "l1"],
    ["l2", "l2"],
    ["a", "a"],
    ["l1", "a"],
    ["l2", "a"],
    ["s1", "a"],
    ["s2", "a"],
    ["s1", "l1"],
    ["s1", "l2"],
    ["s1", "s1"],
    ["s2", "s1"],
    ["s2", "l1"],
    ["s2", "l2"],
    ["s2", "s2"],
];

/// For each slot from 0, the word in it.
type Filling = [Option<usize>; WORDS];

impl Hexagon<'_> {
    pub fn place<'a>(&'a self, words: Words<'a>) -> Option<Packet<'a>> {
        // An assembler must be able to take the text without finding the same duplex.
        if words.len() + words.iter().filter(|word| word.extended.is_some()).count() > WORDS {
            return None;
        }
        if words.len() <= 1 {
            return Some(Packet { words, duplex: None, ends_loop: false });
        }
        let ordered = |words: &[Word<'a>], filling: Filling| {
            filling.iter().rev().flatten().map(|&index| words[index].clone()).collect()
        };
        let mut best = self.fill(&words, [None; WORDS], 0).map(|filling| Packet {
            words: ordered(&words, filling),
            duplex: None,
            ends_loop: false,
        })?;
        let halves: SmallVec<[(usize, Word<'a>); WORDS]> =
            words.iter().enumerate().filter_map(|(index, word)| Some((index, self.half(word)?))).collect();
        for ((low, lower), (high, upper)) in halves.iter().flat_map(|low| halves.iter().map(move |high| (low, high))) {
            let Some(class) = self.duplex(lower, upper).filter(|_| low != high) else { continue };
            let mut paired = words.clone();
            (paired[*low], paired[*high]) = (lower.clone(), upper.clone());
            if let Some(filling) = self.fill(&paired, [Some(*low), Some(*high), None, None], 0) {
                let packet = Packet { words: ordered(&paired, filling), duplex: Some(class), ends_loop: false };
                best = if packet.size() < best.size() { packet } else { best };
            }
        }
        Some(best)
    }

    fn half<'a>(&'a self, word: &Word<'a>) -> Option<Word<'a>> {
        (word.form.kind == "plain").then_some(())?;
        let (form, extended) = self.form(&word.inst, |form| form.kind.starts_with("half-"), word.news)?;
        Some(Word { form, extended, ..word.clone() })
    }

    fn duplex(&self, lower: &Word<'_>, upper: &Word<'_>) -> Option<u32> {
        let groups = [lower, upper].map(|half| &half.form.kind["half-".len()..]);
        // These count as different opcodes, though one form here has them both.
        let opcode = |half: &Word<'_>| {
            half.form.bits
                | if half.record.name.ends_with(".imm") || half.record.name == "combine.ii" {
                    self.immediate_opcode(half)
                } else {
                    0
                }
        };
        let must_be_lower =
            upper.record.effect == Some(Op::Return) || upper.inst.opcode == Opcode::Target(self.names.allocframe);
        let is_in_order = groups[0] != groups[1] || opcode(lower) >= opcode(upper);
        let class = DUPLEXES.iter().position(|&pair| pair == groups)?;
        (is_in_order && !must_be_lower && lower.extended.is_none()).then_some(class as u32)
    }

    /// The bits of a half's first immediate.
    fn immediate_opcode(&self, half: &Word<'_>) -> u32 {
        let first =
            half.inst.operands.iter().enumerate().find_map(|(index, operand)| Some((index, operand.as_immediate()?)));
        first.map_or(0, |(index, value)| {
            crate::rules::deposit(value as u32, half.form.mask(crate::rules::Field::Operand(index)))
        })
    }

    /// Finds slots for the words from `next` on that have none yet.
    fn fill(&self, words: &[Word<'_>], filling: Filling, next: usize) -> Option<Filling> {
        let Some(word) = words.get(next) else { return self.obeys_rules(words, filling).then_some(filling) };
        if filling.contains(&Some(next)) {
            return self.fill(words, filling, next + 1);
        }
        (0..WORDS).rev().filter(|&slot| word.slots >> slot & 1 != 0 && filling[slot].is_none()).find_map(|slot| {
            let mut more = filling;
            more[slot] = Some(next);
            self.fill(words, more, next + 1)
        })
    }

    fn obeys_rules(&self, words: &[Word<'_>], filling: Filling) -> bool {
        let [first, second, third, fourth] = filling.map(|index| Some(&words[index?]));
        let is_store = |word: &Word<'_>| self.memory(&word.inst) == Memory::Written;
        if second.is_some_and(|word| self.uses_memory_unit(word))
            && !first.is_some_and(|word| self.uses_memory_unit(word))
        {
            return false;
        }
        let stores_fit = match (first, second.filter(|&word| is_store(word))) {
            (_, None) => true,
            // Slot 1 stores first, and only beside a plain store.
            (Some(first), Some(second)) => {
                let is_plain = first.slots != 1 || first.inst.opcode == Opcode::Target(self.names.allocframe);
                is_store(first)
                    && is_plain
                    && (second.order <= first.order || second.inst.is_apart_from(&first.inst, self.isa))
            }
            (None, Some(_)) => false,
        };
        let is_jump = |word: &&Word<'_>| word.record.label().is_some();
        let jumps_fit = match words.iter().filter(is_jump).count() {
            0 | 1 => true,
            _ => third
                .filter(is_jump)
                .zip(fourth.filter(is_jump))
                .is_some_and(|(later, earlier)| earlier.order < later.order),
        };
        stores_fit && jumps_fit
    }
}
