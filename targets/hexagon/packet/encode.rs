//! Packets as bytes and as text.

use super::form::form_packet;
use super::format::{CONTINUES, ENDS, ENDS_LOOP, EXTENDER_FIELD, is_hvx};
use super::verify::broken_rule;
use super::word::{Packet, Word, find_form, register_field, split_branch};
use crate::code::Operand::{Immediate, Register as Reg};
use crate::code::{Encoded, Fixup, Namer, syntax_text};
use crate::machine::prelude::*;
use crate::rules::{Features, Field, Limit, deposit};
use crate::scalar::FunctionInfo;
use crate::target::HardwareLoop;
use crate::targets::hexagon::loops::counted_loop;
use crate::targets::hexagon::pseudos::expand;
use crate::targets::hexagon::target::Hexagon;

const R_HEX_B22_PCREL: u32 = 1;
const R_HEX_B32_PCREL_X: u32 = 16;
const R_HEX_32_6_X: u32 = 17;
const R_HEX_B22_PCREL_X: u32 = 18;
const R_HEX_6_X: u32 = 30;
const R_HEX_6_PCREL_X: u32 = 65;
const R_HEX_GOT_32_6_X: u32 = 69;
const R_HEX_GOT_11_X: u32 = 71;
/// For thread-local variables: the relocation of an instruction, and that of its extender.
const THREAD_RELOCATIONS: [(u32, u32); 3] = [(76, 75), (82, 80), (84, 83)];

fn fitting_packet<'a>(hexagon: &'a Hexagon, members: &[&'a Inst]) -> Packet<'a> {
    form_packet(hexagon, members).expect("a bundle has been found to fit")
}

/// The bits of the word at `index`, and the value of its extended operand.
fn word_bits(hexagon: &Hexagon, packet: &Packet, index: usize, distance: &dyn Fn(BlockId) -> i64) -> (u32, u32) {
    let (word, mut whole) = (&packet.words[index], 0);
    let (guard, mut bits) = (word.inst.flags.guard, word.form.bits);
    for &(field, mask) in &word.form.fields {
        let value = match (field, word.news.value) {
            (Field::Mark('?'), _) => guard.map_or(0, |guard| hexagon.number(guard.register)),
            (Field::Mark('!'), _) => guard.is_some_and(|guard| !guard.sense).into(),
            (Field::Mark('*'), _) => word.news.predicate.into(),
            (Field::Mark(mark), _) => (mark == '^' && word.inst.flags.is_likely).into(),
            (Field::Operand(operand), Some((new, producer))) if operand == new => {
                let between = packet.words[..index].iter().rev().take_while(|other| other.order != producer);
                // The distance to a vector counts only HVX's instructions.
                between.filter(|other| is_hvx(other.record) || !is_hvx(word.record)).count() as u32 + 1
            }
            (Field::Operand(operand), _) => {
                let (value, step) =
                    match (word.inst.operands[operand], word.form.limit(operand), word.record.operands[operand].role) {
                        (Reg(register), ..) => {
                            (register_field(hexagon, register, mask.count_ones()).unwrap_or(0).into(), 1)
                        }
                        (Operand::Label(block), ..) => (distance(block), 4),
                        (Immediate(value), Some(Limit::Range(range)), _)
                        | (Immediate(value), _, Role::Immediate(range)) => (value, range.step),
                        _ => (0, 1),
                    };
                if word.extended == Some(operand) {
                    whole = value as u32;
                    whole & 63
                } else {
                    (value / step) as u32
                }
            }
        };
        bits |= deposit(value, mask);
    }
    (bits, whole)
}

/// The relocations of a word's extender and of the word itself, if it names a symbol.
fn word_relocations(word: &Word) -> Option<(Operand, [u32; 2])> {
    let (kind, operand) = word.record.forms[0].relocation?;
    if let Some(&(_, extender)) = THREAD_RELOCATIONS.iter().find(|own| own.0 == kind) {
        return Some((word.inst.operands[operand], [extender, kind]));
    }
    let kinds = match kind {
        R_HEX_6_PCREL_X | R_HEX_B22_PCREL_X => [R_HEX_B32_PCREL_X, kind],
        R_HEX_GOT_11_X => [R_HEX_GOT_32_6_X, kind],
        _ => [R_HEX_32_6_X, if word.form.kind.starts_with("half-") { R_HEX_6_X } else { kind }],
    };
    Some((word.inst.operands[operand], kinds))
}

fn word_text(hexagon: &Hexagon, word: &Word, name: Namer) -> String {
    let syntax = if word.form.syntax.is_empty() { &word.record.syntax } else { &word.form.syntax };
    let mut text = syntax_text(syntax, &word.inst, hexagon.isa, word.extended, name);
    if word.form.mask(Field::Mark('^')) != 0 {
        let end = text.find("jump").map_or(0, |start| start + text[start..].find(' ').unwrap_or(0));
        text.insert_str(end, if word.inst.flags.is_likely { ":t" } else { ":nt" });
    } else if word.news.value.is_some() {
        text += ".new";
    } else if word.news.predicate && word.record.effect == Some(Op::Return) {
        text += ":t";
    }
    let Some(Guard { register, sense }) = word.inst.flags.guard else { return text };
    let (not, new) = (if sense { "" } else { "!" }, if word.news.predicate { ".new" } else { "" });
    format!("if ({not}{}{new}) {text}", hexagon.isa.registers.all[register].name)
}

impl Bundler for Hexagon<'_> {
    fn expand(&self, inst: Inst, info: &mut FunctionInfo, out: &mut Vec<Inst>) {
        expand(self, inst, info, out)
    }

    fn size(&self, members: &[&Inst]) -> Option<u32> {
        form_packet(self, members).map(|packet| packet.size())
    }

    fn split_branch(&self, branch: &Inst) -> Option<(Option<Inst>, Guard)> {
        split_branch(self, branch)
    }

    fn branch_on(&self, guard: Guard, model: &Inst) -> Inst {
        let operands = [Operand::Register(guard.register), model.operands[model.operands.len() - 1]];
        let id = if guard.sense { self.names.jump_if } else { self.names.jump_unless };
        Inst { flags: model.flags, ..Inst::new(id, operands).from_source(model.source.0) }
    }

    fn can_guard(&self, inst: &Inst) -> bool {
        let names_symbol = inst.operands.iter().any(|operand| matches!(operand, Operand::Symbol(..)));
        !names_symbol
            && !inst.record(self.isa).is_some_and(is_hvx)
            && !inst.is(self.names.jump)
            && find_form(self, inst, |form| form.kind == "guarded", Default::default()).is_some()
    }

    fn takes_hints(&self, features: Features) -> bool {
        self.isa.has(features, "v60")
    }

    fn hardware_loop(&self, body: &[Inst], branch: &Inst, start: BlockId) -> Option<HardwareLoop> {
        counted_loop(self, body, branch, start)
    }

    fn fault(&self, members: &[&Inst]) -> Option<&'static str> {
        broken_rule(self, &fitting_packet(self, members), members)
    }

    fn encode(&self, members: &[&Inst], distance: &dyn Fn(BlockId) -> i64, out: &mut Encoded) {
        let (packet, mut words) = (fitting_packet(self, members), Vec::new());
        let whole_words = packet.words.len() - usize::from(packet.duplex.is_some());
        for (index, word) in packet.words[..whole_words].iter().enumerate() {
            let (mut bits, whole) = word_bits(self, &packet, index, distance);
            if let Some((Operand::Symbol(symbol, offset), kinds)) = word_relocations(word) {
                for (&kind, place) in kinds[usize::from(word.extended.is_none())..].iter().zip(words.len() as i32..) {
                    // A distance counts from the start of the packet.
                    let is_relative =
                        matches!(kind, R_HEX_B22_PCREL | R_HEX_B22_PCREL_X | R_HEX_B32_PCREL_X | R_HEX_6_PCREL_X);
                    let (at, addend) =
                        (out.bytes.len() as u64 + 4 * place as u64, offset + if is_relative { 4 * place } else { 0 });
                    out.fixups.push(Fixup { at, kind, symbol, addend });
                }
            }
            words.extend(word.extended.map(|_| deposit(whole >> 6, EXTENDER_FIELD) | CONTINUES));
            match packet.duplex {
                _ if index + 1 < whole_words => bits |= CONTINUES,
                Some(class) => {
                    let lower = word_bits(self, &packet, index + 1, distance).0;
                    bits = class >> 1 << 29 | bits << 16 | (class & 1) << 13 | lower
                }
                None => bits |= ENDS,
            }
            words.push(bits);
        }
        if packet.ends_loop {
            words[0] ^= CONTINUES ^ ENDS_LOOP;
        }
        out.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn text(&self, members: &[&Inst], name: Namer) -> String {
        let Packet { mut words, ends_loop, .. } = fitting_packet(self, members);
        words.sort_by_key(|word| {
            (word.order, word.record.effect == Some(Op::Branch) || word.record.effect == Some(Op::Barrier))
        });
        let lines: Vec<String> = words.iter().map(|word| word_text(self, word, name)).collect();
        format!("{{ {} }}{}", lines.join("\n  "), if ends_loop { ":endloop0" } else { "" })
    }
}
