//! Reads packets: their extenders, duplexes, guards, new values and ends of loops.

use super::format::{CONTINUES, DUPLEXES, ENDS, ENDS_LOOP, EXTENDER_FIELD, WORDS, is_hvx};
use crate::machine::prelude::*;
use crate::rules::{Field, Form, Limit, Range, gather};
use crate::target::{Packet, Step, Undecoded};
use crate::targets::hexagon::branches::test_of;

/// Every form of every record that says what it does, the best first.
pub struct FormTable<'i> {
    pub isa: &'i Isa,
    forms: Vec<(InstId, &'i Form)>,
    predicates: Vec<Register>,
}

/// A whole word, or a half of a duplex with its group.
#[derive(Clone, Copy)]
struct Piece {
    bits: u32,
    group: Option<&'static str>,
    extender: Option<u32>,
}

/// The halves of a duplex, the upper first, or else the word.
fn pieces(word: u32, extender: Option<u32>) -> Result<Vec<Piece>, Undecoded> {
    if word & ENDS != 0 {
        return Ok(vec![Piece { bits: word, group: None, extender }]);
    }
    let class = DUPLEXES.get((word >> 29 << 1 | word >> 13 & 1) as usize).and_then(|groups| groups.split_once(' '));
    let (lower, upper) = class.ok_or(Undecoded::Illegal("a duplex of a reserved class"))?;
    let half = |bits: u32, group, extender| Piece { bits: bits & 0x1fff, group: Some(group), extender };
    Ok(vec![half(word >> 16, upper, extender), half(word, lower, None)])
}

fn range_of(record: &Instruction, form: &Form, operand: usize) -> Option<Range> {
    match (form.limit(operand), record.operands[operand].role) {
        (_, Role::Label(_)) => Some(Range { min: -1, max: 0, step: 4, takes_slots: false, extends: true }),
        (Some(Limit::Range(range)), _) | (_, Role::Immediate(range)) => Some(range),
        _ => None,
    }
}

/// The operand that an extender goes with.
fn extended_operand(record: &Instruction, form: &Form) -> Option<usize> {
    let extends = |&operand: &usize| range_of(record, form, operand).is_some_and(|range| range.extends);
    record.label().map(|label| label.0).or_else(|| (0..record.operands.len()).find(extends))
}

impl<'i> FormTable<'i> {
    pub fn new(isa: &'i Isa) -> Self {
        let is_plain = |record: &Instruction| {
            // A far call has the bits of a near one, whose operand says that it is relative.
            let names_symbol = isa.has(record.requires, "long-calls")
                || record.operands.iter().any(|operand| matches!(operand.role, Role::Symbol));
            record.is_understood() && !names_symbol
        };
        let records = isa.instructions.iter().enumerate().filter(|own| is_plain(own.1));
        let mut forms: Vec<_> =
            records.flat_map(|(id, record)| record.forms.iter().map(move |form| (InstId::new(id), form))).collect();
        forms.sort_by_key(|&(id, form)| std::cmp::Reverse((isa[id].precedence(form.fixed.count_ones()), id)));
        Self { isa, forms, predicates: isa.registers.list("p0 p1 p2 p3") }
    }

    fn fitting(&self, piece: Piece) -> impl Iterator<Item = (InstId, &'i Form)> {
        self.forms.iter().copied().filter(move |&(id, form)| {
            let range = || extended_operand(&self.isa[id], form).and_then(|own| range_of(&self.isa[id], form, own));
            piece.bits & form.fixed == form.bits
                && form.kind.strip_prefix("half-") == piece.group
                // An empty range is that of an operand that is always extended.
                && if piece.extender.is_some() { range().is_some() } else { range().is_none_or(|own| own.min <= own.max) }
        })
    }

    fn why_not(&self, piece: Piece) -> Undecoded {
        let mut regions = self.isa[self.isa.built_in("reserved")].forms.iter();
        if piece.extender.is_some() && self.fitting(Piece { extender: None, ..piece }).next().is_some() {
            Undecoded::Illegal("an extender before an instruction that takes none")
        } else if piece.group.is_some() || regions.any(|region| piece.bits & region.fixed == region.bits) {
            Undecoded::Illegal("a reserved encoding")
        } else {
            Undecoded::Unknown
        }
    }

    /// The bits of a word that a relocation fills in.
    pub fn relocated_field(&self, word: u32, is_extended: bool) -> Option<u32> {
        let piece = *pieces(word, is_extended.then_some(0)).ok()?.first()?;
        let (id, form) = self.fitting(piece).next()?;
        let operand = extended_operand(&self.isa[id], form).or(self.isa[id].immediates().next().map(|own| own.0))?;
        Some(form.mask(Field::Operand(operand)) << if piece.group.is_some() { 16 } else { 0 })
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<Packet, Undecoded> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().take(WORDS).map(|&word| u32::from_le_bytes(word)));
        let last = words.iter().position(|word| ![CONTINUES, ENDS_LOOP].contains(&(word & ENDS)));
        let words = &words[..=last.ok_or(Undecoded::Illegal("a packet without an end"))?];
        let (mut packet, mut extender) = (Packet { size: 4 * words.len() as u64, ..Packet::default() }, None);
        let mut passed_on = Vec::new();
        for &word in words {
            if word >> 28 == 0 && word & ENDS != 0 {
                extender = Some(gather(word, EXTENDER_FIELD) << 6);
                continue;
            }
            for piece in pieces(word, extender.take())? {
                let mut fitting = self.fitting(piece);
                let found = fitting
                    .find_map(|(id, form)| Some((self.instruction(id, form, piece, &packet.insts).transpose()?, form)));
                let (step, form) = found.ok_or_else(|| self.why_not(piece))?;
                self.add_steps(step?, form, &mut packet);
                passed_on.extend(
                    packet
                        .insts
                        .last()
                        .filter(|_| ["cur", "tmp"].contains(&&*form.kind))
                        .map(|load| (load.clone(), form.kind == "tmp")),
                );
            }
        }
        let ends = |index: usize| words.get(index).is_some_and(|word| word & ENDS == ENDS_LOOP);
        if let Some(name) = ["end.inner", "end.outer", "end.both"]
            .get((usize::from(ends(0)) + 2 * usize::from(ends(1))).wrapping_sub(1))
        {
            packet.steps.extend(Step::from(Inst::new(self.isa.built_in(name), [])).expand(self.isa));
        }
        // A new predicate may be read by an instruction that stands before the one that makes it.
        let result = |step: &Step| step.inst.result(self.isa).and_then(Operand::as_register);
        packet.steps.sort_by_key(|step| !result(step).is_some_and(|own| self.is_predicate(own)));
        passed_on.iter().for_each(|(load, is_temporary)| self.pass_on(load, *is_temporary, &mut packet.steps));
        let kept = packet.insts.iter().filter(|&inst| !passed_on.iter().any(|own| own.1 && own.0 == *inst));
        self.check_writes(kept).map(|()| packet)
    }

    /// Every reader in the packet gets the vector that it loads. If that is temporary, the register then is as before.
    fn pass_on(&self, load: &Inst, is_temporary: bool, steps: &mut Vec<Step>) {
        let (loaded, units) = (load.operands[0], load.own_writes(self.isa));
        let first = steps.iter().position(|step| step.inst.opcode == load.opcode && step.inst.operands[0] == loaded);
        steps[..=first.unwrap_or(0)].rotate_right(1);
        let overwrites =
            |step: &Step| step.inst.own_writes(self.isa).intersects(units) && step.inst.flags.guard.is_none();
        let is_store = |step: &Step| step.inst.effect(self.isa) == Some(Op::Store);
        // A store of a new value sees what replaces the vector. All other readers see the vector.
        steps[1..].sort_by_key(|step| (step.new_operands & 1 != 0 && is_store(step), overwrites(step)));
        for step in &mut steps[1..] {
            let reads = |own: &(usize, &Operand)| {
                own.1.as_register().is_some_and(|own| self.isa.registers.units(own).intersects(units))
            };
            step.new_operands |=
                step.inst.operands.iter().enumerate().filter(reads).fold(0, |bits, own| bits | 1 << own.0);
        }
        if is_temporary && !steps[1..].iter().any(overwrites) {
            steps.push(Inst::new(self.isa.built_in("V6.vassign"), [loaded; 2]).into());
        }
    }

    fn is_predicate(&self, register: Register) -> bool {
        self.predicates.iter().any(|&own| self.isa.registers.units(own) == self.isa.registers.units(register))
    }

    fn check_writes<'p>(&self, insts: impl Iterator<Item = &'p Inst>) -> Result<(), Undecoded> {
        let mut written = BitSet::default();
        let results =
            insts.filter(|inst| inst.flags.guard.is_none()).filter_map(|inst| inst.result(self.isa)?.as_register());
        for units in results.filter(|result| !self.is_predicate(*result)).map(|result| self.isa.registers.units(result))
        {
            if written.intersects(units) {
                return Err(Undecoded::Illegal("a packet that writes one register twice"));
            }
            written |= units;
        }
        Ok(())
    }

    fn add_steps(&self, step: Step, form: &Form, packet: &mut Packet) {
        let (isa, inst) = (self.isa, step.inst.clone());
        let predicate =
            ["compound", "compound-p1"].iter().position(|&kind| form.kind == kind).map(|index| self.predicates[index]);
        match (predicate, inst.record(isa).filter(|_| predicate.is_some()).and_then(|record| test_of(isa, record))) {
            (Some(register), Some((Some(compare), sense))) => {
                packet
                    .steps
                    .push(Inst::new(compare, [Operand::Register(register), inst.operands[0], inst.operands[1]]).into());
                let mut jump = Inst::new(isa.built_in("jump"), [inst.operands[2]]);
                jump.flags.guard = Some(Guard { register, sense });
                packet.steps.push(Step { new_guard: true, ..jump.into() });
            }
            _ => packet.steps.extend(step.expand(isa)),
        }
        packet.insts.push(inst);
    }

    /// `None` if the record cannot have these operands.
    fn instruction(&self, id: InstId, form: &Form, piece: Piece, earlier: &[Inst]) -> Result<Option<Step>, Undecoded> {
        let (record, mut step) = (&self.isa[id], Step::from(Inst::new(id, [])));
        let field = |field: Field| (gather(piece.bits, form.mask(field)), form.mask(field).count_ones());
        let new = ["new", "new-second"].iter().position(|&kind| form.kind == kind);
        for (index, info) in record.operands.iter().enumerate() {
            let (raw, width) = field(Field::Operand(index));
            let operand = match (info.role, form.limit(index), range_of(record, form, index)) {
                (_, Some(Limit::Register(register)), _) => Some(Operand::Register(register)),
                (_, Some(Limit::Same(other)), _) => step.inst.operands.get(other).copied(),
                (Role::Use { tied: true, .. }, ..) => Some(step.inst.operands[0]),
                _ if new == Some(index) => {
                    step.new_operands |= 1 << index;
                    let counted =
                        earlier.iter().rev().filter(|own| !is_hvx(record) || own.record(self.isa).is_some_and(is_hvx));
                    let producer =
                        { counted }.nth((raw as usize).wrapping_sub(1)).and_then(|inst| inst.result(self.isa));
                    // Of a pair of vectors, the lowest bit picks a half.
                    let half =
                        |own: Operand| self.isa.registers.half(own.as_register()?, field(Field::Mark('%')).0 as usize);
                    let producer =
                        producer.map(|own| half(own).filter(|_| is_hvx(record)).map_or(own, Operand::Register));
                    Some(producer.ok_or(Undecoded::Illegal("a new value that nothing in its packet makes"))?)
                }
                (Role::Def { class, ty, .. } | Role::Use { class, ty, .. }, ..) => {
                    let (registers, is_pair) = (&self.isa.registers, u32::from(ty.bytes() == 8 && ty.bits() > 1));
                    match width + is_pair {
                        _ if width == 0 => registers.classes[class].members.iter().next().map(Register::new),
                        4 => registers.numbered(class, raw << is_pair & 7 | raw << is_pair >> 3 << 4),
                        5 => registers.numbered(class, raw << is_pair),
                        _ => registers.numbered(class, raw),
                    }
                    .map(Operand::Register)
                }
                (.., Some(range)) => Some(Operand::Immediate(match piece.extender {
                    Some(upper) if extended_operand(record, form) == Some(index) => ((upper | raw & 63) as i32).into(),
                    _ if width == 0 => range.min,
                    _ if range.min < 0 => (i64::from(raw) << (64 - width) >> (64 - width)) * range.step,
                    _ => i64::from(raw) * range.step,
                })),
                _ => None,
            };
            let Some(operand) = operand else { return Ok(None) };
            step.inst.operands.push(operand);
        }
        let mark = |sign: char| field(Field::Mark(sign));
        if let (negated, 1) = mark('!') {
            step.inst.flags.guard =
                Some(Guard { register: self.predicates[mark('?').0 as usize], sense: negated == 0 });
            step.new_guard = mark('*').0 == 1 || form.kind == "guarded-new" || mark('~') == (0, 1);
        }
        Ok(Some(step))
    }
}
