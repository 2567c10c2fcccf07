//! Decides whether some instructions can form one packet that does what they do in order, and how it is encoded.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Hexagon;
use crate::machine::{Guard, Inst, Opcode, Operand, REACHES};
use crate::ops::{Op, Ty};
use crate::rules::{Field, Form, Instruction, Limit, Role};

pub const WORDS: usize = 4;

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

pub fn is_control(record: &Instruction) -> bool {
    matches!(record.effect, Some(Op::Branch | Op::Jump | Op::Call | Op::TailCall | Op::Return))
}

impl Hexagon<'_> {
    /// The smallest packet of these instructions, if they can share one.
    pub fn packet<'a>(&'a self, members: &[&'a Inst]) -> Option<Packet<'a>> {
        let news = self.news(members)?;
        let ends_loop = members.last()?.opcode == Opcode::Target(self.names.endloop);
        let members = &members[..members.len() - usize::from(ends_loop)];
        let choices = self.fused(members, &news).into_iter().chain(self.words(members, &news));
        choices
            .filter_map(|words| if ends_loop { self.end_loop(words) } else { self.place(words) })
            .min_by_key(Packet::size)
    }

    /// The mark of a loop's end is in a word that is not the packet's last.
    fn end_loop<'a>(&'a self, mut words: Words<'a>) -> Option<Packet<'a>> {
        loop {
            match self.place(words.clone())? {
                packet if packet.size() >= 8 => return Some(Packet { ends_loop: true, ..packet }),
                _ => {
                    self.add_words(Cow::Owned(Inst::new(self.names.nop, [])), usize::MAX, News::default(), &mut words)?
                }
            }
        }
    }

    pub fn memory(&self, inst: &Inst) -> Memory {
        let is = |ids: [_; 2]| ids.map(Opcode::Target).contains(&inst.opcode);
        match inst.effect(self.isa) {
            Some(Op::Store) => Memory::Written,
            Some(Op::Load) => Memory::Read,
            _ if is([self.names.allocframe, self.names.allocframe_saving]) => Memory::Written,
            _ if is([self.names.deallocframe, self.names.dealloc_return]) => Memory::Read,
            _ => Memory::Untouched,
        }
    }

    /// A jump on a new value does too.
    pub fn uses_memory_unit(&self, word: &Word<'_>) -> bool {
        self.memory(&word.inst) != Memory::Untouched || word.news.value.is_some()
    }

    /// The instructions of a packet read before any of them writes, except where they ask for a new value.
    fn news(&self, members: &[&Inst]) -> Option<SmallVec<[News; 6]>> {
        let (isa, units) = (self.isa, |register| self.isa.registers.units(register));
        let mut all: SmallVec<[News; 6]> = SmallVec::new();
        for (index, &later) in members.iter().enumerate() {
            let (record, mut news) = (later.record(isa)?, News::default());
            let (tested, written) = (self.tested(later), later.own_writes(isa));
            for (order, &earlier) in members[..index].iter().enumerate() {
                // What is written as a packet means the old values.
                let (before, made) = (
                    earlier.record(isa)?,
                    if later.marks.is_written { Default::default() } else { earlier.own_writes(isa) },
                );
                let is_second_jump = before.effect == Some(Op::Branch)
                    && earlier.opcode != Opcode::Target(self.names.jump)
                    && later.opcode == Opcode::Target(self.names.jump);
                let conflicts = match (self.memory(earlier), self.memory(later)) {
                    (Memory::Untouched, _) | (_, Memory::Untouched) => false,
                    (Memory::Written, Memory::Read) if !earlier.is_apart_from(later, isa) => true,
                    _ => earlier.marks.is_ordered && later.marks.is_ordered,
                };
                if is_control(before) && !is_second_jump || conflicts || made.intersects(record.reads) {
                    return None;
                }
                if tested.is_some_and(|guard| units(guard.register).intersects(made)) {
                    news.predicate = true;
                    earlier.marks.guard.is_none().then_some(())?;
                }
                let sources = later.operands.iter().enumerate().skip(record.has_result().into());
                for (operand, source) in sources.filter_map(|(operand, source)| Some((operand, source.as_register()?)))
                {
                    let is_guard =
                        record.effect == Some(Op::Branch) && tested.is_some_and(|guard| guard.register == source);
                    if units(source).intersects(made) && !is_guard {
                        let is_float = before.operands.iter().any(
                            |info| matches!(info.role, Role::Def { ty, .. } | Role::Use { ty, .. } if ty.is_float()),
                        );
                        let is_word = earlier.result(isa) == Some(Operand::Register(source))
                            && isa.registers.widest(source) == Ty::I32;
                        let is_late = earlier.marks.guard.is_some() || is_float && is_control(record);
                        (is_word && !is_late && news.value.replace((operand, order)).is_none()).then_some(())?;
                    }
                }
            }
            for (earlier, theirs) in members.iter().zip(&all).filter(|pair| pair.0.own_writes(isa).intersects(written))
            {
                let opposite = later.marks.guard.map(Guard::opposite);
                (opposite.is_some() && earlier.marks.guard == opposite && theirs.predicate == news.predicate)
                    .then_some(())?;
            }
            all.push(news);
        }
        Some(all)
    }

    /// The predicate that an instruction depends on.
    fn tested(&self, inst: &Inst) -> Option<Guard> {
        let Opcode::Target(id) = inst.opcode else { return None };
        match self.names.tests[id] {
            Some((None, sense)) => Some(Guard { register: inst.operands[0].as_register()?, sense }),
            _ => inst.marks.guard,
        }
    }

    /// A branch as the comparison that it needs, and its guard.
    pub fn split(&self, branch: &Inst) -> Option<(Option<Inst>, Guard)> {
        let Opcode::Target(id) = branch.opcode else { return None };
        let (Some(compare), sense) = self.names.tests[id]? else { return Some((None, self.tested(branch)?)) };
        let register = self.conventions.scratch[2];
        let compare = Inst::new(compare, [Operand::Register(register), branch.operands[0], branch.operands[1]]);
        Some((Some(compare.from_source(branch.source.0)), Guard { register, sense }))
    }

    fn words<'a>(&'a self, members: &[&'a Inst], news: &[News]) -> Option<Words<'a>> {
        let mut words = Words::new();
        for (order, (&inst, &news)) in members.iter().zip(news).enumerate() {
            self.add_words(Cow::Borrowed(inst), order, news, &mut words)?;
        }
        Some(words)
    }

    pub fn add_words<'a>(&'a self, inst: Cow<'a, Inst>, order: usize, news: News, words: &mut Words<'a>) -> Option<()> {
        let made = |inst: Inst, kind, news| self.word_in(Cow::Owned(inst), kind, order, news);
        let is_branch = inst.effect(self.isa) == Some(Op::Branch) && inst.opcode != Opcode::Target(self.names.jump);
        let kind = match (news.value, inst.marks.guard) {
            (None, None) => "plain",
            (None, Some(_)) => "guarded",
            (Some((0, _)), None) => "new",
            (Some((1, _)), None) => "new-second",
            _ => return None,
        };
        if inst.opcode == Opcode::Target(self.names.allocframe_saving) {
            let place = [
                Operand::Register(self.pair(16)),
                Operand::Register(self.conventions.stack_pointer),
                Operand::Immediate(-16),
            ];
            words.push(made(Inst::new(self.names.std, place), kind, news)?);
            words.push(made(Inst::new(self.names.allocframe, inst.operands.clone()), kind, news)?);
        } else if !is_branch || news.value.is_some() {
            words.push(self.word_in(inst, kind, order, news).filter(|word| !(is_branch && word.extended.is_some()))?);
        } else if let Some(word) = ["compound", "direct"][..1 + usize::from(inst.marks.for_size)]
            .iter()
            .find_map(|kind| self.word_in(inst.clone(), kind, order, news).filter(|word| word.extended.is_none()))
        {
            words.push(word);
        } else {
            let (compare, guard) = self.split(&inst)?;
            let mut jump = Inst { marks: inst.marks, ..Inst::new(self.names.jump, inst.operands.last().copied()) };
            jump.marks.guard = Some(guard);
            let predicate = news.predicate || compare.is_some();
            if let Some(compare) = compare {
                words.push(made(compare, "plain", News::default())?);
            }
            words.push(made(jump, "guarded", News { predicate, value: None })?);
        }
        Some(())
    }

    fn word_in<'a>(&'a self, inst: Cow<'a, Inst>, kind: &str, order: usize, news: News) -> Option<Word<'a>> {
        let record = inst.record(self.isa)?;
        let (form, extended) = self.form(&inst, |form| form.kind == kind, news)?;
        let slots = match kind {
            "new" | "new-second" => 0b0001,
            "compound" => 0b1100,
            "direct" => 0b1000,
            _ => record.slots,
        };
        Some(Word { inst, record, form, extended, slots, order, absorbed: None, news })
    }

    /// The first wanted form that holds an instruction's operands, with the one that needs an extender.
    pub fn form<'a>(
        &'a self,
        inst: &Inst,
        wanted: impl Fn(&Form) -> bool,
        news: News,
    ) -> Option<(&'a Form, Option<usize>)> {
        let record = inst.record(self.isa)?;
        let fit = |form: &'a Form| {
            let mut extended = None;
            for (index, (&operand, info)) in inst.operands.iter().zip(&record.operands).enumerate() {
                let width = form.mask(Field::Operand(index)).count_ones();
                match (operand, form.limit(index), info.role) {
                    (_, Some(Limit::Register(register)), _) => (operand == Operand::Register(register)).then_some(())?,
                    (_, Some(Limit::Same(other)), _) => (operand == inst.operands[other]).then_some(())?,
                    (Operand::Register(register), ..) if news.value.is_none_or(|value| value.0 != index) => {
                        (width == 0 || self.register_field(register, width).is_some()).then_some(())?;
                    }
                    (Operand::Label(_), ..)
                        if record.effect != Some(Op::Barrier)
                            && REACHES[usize::from(inst.marks.reach)] > 2 << width =>
                    {
                        extended.replace(index).is_none().then_some(())?;
                    }
                    (_, Some(Limit::Range(range)), Role::Immediate(_)) | (_, None, Role::Immediate(range)) if !matches!(operand, Operand::Immediate(value) if range.holds(value)) =>
                    {
                        (range.extends && extended.replace(index).is_none()).then_some(())?;
                    }
                    _ => {}
                }
            }
            Some((form, extended))
        };
        record.forms.iter().filter(|form| wanted(form)).find_map(fit)
    }

    /// A short field reaches r0 to r7 and r16 to r23, and a pair's field may leave out its lowest bit.
    pub fn register_field(&self, register: crate::rules::Register, width: u32) -> Option<u32> {
        let (number, is_pair) = (self.number(register), u32::from(self.isa.registers.widest(register) == Ty::I64));
        match width + is_pair {
            4 => (number & 8 == 0).then_some((number & 7 | number >> 4 << 3) >> is_pair),
            5 => Some(number >> is_pair),
            _ => Some(number),
        }
    }
}
