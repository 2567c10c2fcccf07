//! The words of a packet: each instruction in the form that holds its operands.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::format::{ARITHMETIC_UNITS, WORDS};
use crate::machine::prelude::*;
use crate::rules::{Field, Form, Limit};
use crate::target::REACHES;
use crate::targets::hexagon::target::Hexagon;

/// One instruction in one of its forms.
#[derive(Clone)]
pub struct Word<'a> {
    pub inst: Cow<'a, Inst>,
    pub record: &'a Instruction,
    pub form: &'a Form,
    /// The operand whose upper bits are in an extender before it.
    pub extended: Option<usize>,
    pub slots: u8,
    /// Its place in the order of the program.
    pub order: usize,
    /// The place of a later member whose work it does too.
    pub absorbed: Option<usize>,
    pub news: News,
}

/// What an instruction takes from earlier ones in its packet.
#[derive(Clone, Copy, Default)]
pub struct News {
    pub predicate: bool,
    /// An operand, and the place of its producer in the order of the program.
    pub value: Option<(usize, usize)>,
    /// For the load of a vector: later members read what it loads, and one of those may overwrite that.
    pub is_current: bool,
    pub is_temporary: bool,
}

pub type Words<'a> = SmallVec<[Word<'a>; WORDS]>;

/// The words in the order of their encoding. In a duplex, the last two are halves.
pub struct Packet<'a> {
    pub words: Words<'a>,
    pub duplex: Option<u32>,
    pub ends_loop: bool,
}

impl Packet<'_> {
    pub fn size(&self) -> u32 {
        let extenders = self.words.iter().filter(|word| word.extended.is_some()).count();
        4 * (self.words.len() + extenders - usize::from(self.duplex.is_some())) as u32
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Untouched,
    Read,
    Written,
}

impl Word<'_> {
    /// The sets of HVX's resources, of which it needs one. What is only passed on takes no arithmetic unit.
    pub fn resources(&self) -> impl Iterator<Item = u8> {
        let kept = if self.news.is_temporary || self.news.value.is_some() { !ARITHMETIC_UNITS } else { u8::MAX };
        self.record.resources.iter().map(move |set| set & kept)
    }
}

pub fn is_control(record: &Instruction) -> bool {
    matches!(record.effect, Some(Op::Branch | Op::Jump | Op::Call | Op::TailCall | Op::Return))
}

pub fn memory_access(hexagon: &Hexagon, inst: &Inst) -> Memory {
    let is = |ids: [_; 2]| ids.map(Opcode::Machine).contains(&inst.opcode);
    match inst.effect(hexagon.isa) {
        Some(Op::Store) => Memory::Written,
        Some(Op::Load) => Memory::Read,
        _ if is([hexagon.names.allocframe, hexagon.names.allocframe_saving]) => Memory::Written,
        _ if is([hexagon.names.deallocframe, hexagon.names.dealloc_return]) => Memory::Read,
        _ => Memory::Untouched,
    }
}

/// A jump on a new value does too.
pub fn uses_memory_unit(hexagon: &Hexagon, word: &Word) -> bool {
    memory_access(hexagon, &word.inst) != Memory::Untouched || word.news.value.is_some()
}

/// The predicate that an instruction depends on.
pub fn tested_predicate(hexagon: &Hexagon, inst: &Inst) -> Option<Guard> {
    let Opcode::Machine(id) = inst.opcode else { return None };
    match hexagon.tests[id] {
        Some((None, sense)) => Some(Guard { register: inst.operands[0].as_register()?, sense }),
        _ => inst.flags.guard,
    }
}

/// A branch as the comparison that it needs, and its guard.
pub fn split_branch(hexagon: &Hexagon, branch: &Inst) -> Option<(Option<Inst>, Guard)> {
    let Opcode::Machine(id) = branch.opcode else { return None };
    let (Some(compare), sense) = hexagon.tests[id]? else { return Some((None, tested_predicate(hexagon, branch)?)) };
    let register = hexagon.conventions.scratch[2];
    let compare = Inst::new(compare, [Operand::Register(register), branch.operands[0], branch.operands[1]]);
    Some((Some(compare.from_source(branch.source.0)), Guard { register, sense }))
}

pub fn add_words<'a>(
    hexagon: &'a Hexagon,
    inst: Cow<'a, Inst>,
    order: usize,
    news: News,
    words: &mut Words<'a>,
) -> Option<()> {
    let made = |inst: Inst, kind, news| word_in(hexagon, Cow::Owned(inst), kind, order, news);
    let is_branch = inst.effect(hexagon.isa) == Some(Op::Branch) && !inst.is(hexagon.names.jump);
    let kind = match (news.value, inst.flags.guard) {
        (None, None) if news.is_temporary => "tmp",
        (None, None) if news.is_current => "cur",
        (None, None) => "plain",
        (None, Some(_)) => "guarded",
        (Some((0, _)), None) => "new",
        (Some((1, _)), None) => "new-second",
        _ => return None,
    };
    if inst.is(hexagon.names.allocframe_saving) {
        let [pair, base] = [hexagon.pair(16), hexagon.conventions.stack_pointer].map(Operand::Register);
        let place = [pair, base, Operand::Immediate(-16)];
        words.push(made(Inst::new(hexagon.names.std, place), kind, news)?);
        words.push(made(Inst::new(hexagon.names.allocframe, inst.operands.clone()), kind, news)?);
    } else if !is_branch || news.value.is_some() {
        words.push(word_in(hexagon, inst, kind, order, news).filter(|word| !(is_branch && word.extended.is_some()))?);
    } else if let Some(word) = ["compound", "direct"][..1 + usize::from(inst.flags.for_size)]
        .iter()
        .find_map(|kind| word_in(hexagon, inst.clone(), kind, order, news).filter(|word| word.extended.is_none()))
    {
        words.push(word);
    } else {
        let (compare, guard) = split_branch(hexagon, &inst)?;
        let mut jump = Inst { flags: inst.flags, ..Inst::new(hexagon.names.jump, inst.operands.last().copied()) };
        jump.flags.guard = Some(guard);
        let predicate = news.predicate || compare.is_some();
        if let Some(compare) = compare {
            words.push(made(compare, "plain", News::default())?);
        }
        words.push(made(jump, "guarded", News { predicate, ..News::default() })?);
    }
    Some(())
}

fn word_in<'a>(hexagon: &'a Hexagon, inst: Cow<'a, Inst>, kind: &str, order: usize, news: News) -> Option<Word<'a>> {
    let record = inst.record(hexagon.isa)?;
    let (form, extended) = find_form(hexagon, &inst, |form| form.kind == kind, news)?;
    let slots = match kind {
        "new" | "new-second" => 0b0001,
        "compound" => 0b1100,
        "direct" => 0b1000,
        _ => record.slots,
    };
    Some(Word { inst, record, form, extended, slots, order, absorbed: None, news })
}

/// A form, with the operand that needs an extender.
type Fit<'a> = (&'a Form, Option<usize>);

/// The first wanted form that holds an instruction's operands.
pub fn find_form<'a>(hexagon: &'a Hexagon, inst: &Inst, wanted: impl Fn(&Form) -> bool, news: News) -> Option<Fit<'a>> {
    let record = inst.record(hexagon.isa)?;
    let fit = |form: &'a Form| {
        let mut extended = None;
        for (index, (&operand, info)) in inst.operands.iter().zip(&record.operands).enumerate() {
            let width = form.mask(Field::Operand(index)).count_ones();
            let fits = match (operand, form.limit(index), info.role) {
                (_, Some(Limit::Register(register)), _) => operand == Operand::Register(register),
                (_, Some(Limit::Same(other)), _) => operand == inst.operands[other],
                (Operand::Register(register), ..) if news.value.is_none_or(|value| value.0 != index) => {
                    width == 0 || register_field(hexagon, register, width).is_some()
                }
                (Operand::Label(_), ..) if record.effect != Some(Op::Barrier) => {
                    REACHES[usize::from(inst.flags.reach)] <= 2 << width || extended.replace(index).is_none()
                }
                (_, Some(Limit::Range(range)), Role::Immediate(_)) | (_, None, Role::Immediate(range)) => {
                    matches!(operand, Operand::Immediate(value) if range.holds(value))
                        || range.extends && extended.replace(index).is_none()
                }
                _ => true,
            };
            if !fits {
                return None;
            }
        }
        Some((form, extended))
    };
    record.forms.iter().filter(|form| wanted(form)).find_map(fit)
}

/// A short field reaches r0 to r7 and r16 to r23, and a pair's field may leave out its lowest bit.
pub fn register_field(hexagon: &Hexagon, register: Register, width: u32) -> Option<u32> {
    let (number, is_pair) = (hexagon.number(register), u32::from(hexagon.isa.registers.widest(register) == Ty::I64));
    match width + is_pair {
        4 => (number & 8 == 0).then_some((number & 7 | number >> 4 << 3) >> is_pair),
        5 => Some(number >> is_pair),
        _ => Some(number),
    }
}
