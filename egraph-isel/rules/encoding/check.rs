//! Checks each instruction record as a whole: that its text and its bits say all that its meaning depends on, and that
//! those bits are not another instruction's.

use super::form::{Field, Form, Limit, deposit};
use super::overlap::{self, Encoding};
use crate::rules::instruction::Instruction;
use crate::rules::isa::Isa;
use crate::rules::operand::{Piece, Range, Role};
use crate::rules::prelude::*;

/// A fault for each of the records that `is_wanted` picks, if it has one.
pub fn check(isa: &Isa, is_wanted: impl Fn(&Instruction) -> bool) -> Vec<Fault> {
    if !isa.instructions.iter().any(&is_wanted) {
        return Vec::new();
    }
    let encodings: Vec<Encoding<'_>> = isa.instructions.iter().map(|record| Encoding::of(isa, record)).collect();
    let fault = |own: &Encoding| {
        let lost = || if own.record.syntax.is_empty() { None } else { own.lost_operand() };
        let what = own.missing_part().or_else(lost).or_else(|| overlap::find(own, &encodings))?;
        Some(Fault::at(own.record.offset, format!("the instruction `{}` {what}", own.record.name)))
    };
    let mut faults: Vec<Fault> =
        encodings.iter().filter(|own| is_wanted(own.record) && !own.record.is_pseudo).filter_map(fault).collect();
    faults.dedup_by_key(|fault| fault.offset());
    faults
}

pub fn samples(range: Range) -> Vec<u64> {
    let steps = (0..64).map(|power| i128::from(range.step) << power);
    let values = steps.map(|distance| i128::from(range.min) + distance).take_while(|&value| value <= range.max.into());
    let mut samples = Vec::from_iter([range.min as u64].into_iter().chain(values.map(|value| value as u64)));
    samples.extend([range.max, 0].into_iter().filter(|&value| range.holds(value)).map(|value| value as u64));
    samples
}

impl<'i> Encoding<'i> {
    fn of(isa: &'i Isa, record: &'i Instruction) -> Self {
        let values = |role: Role| match role {
            Role::Def { class, .. } | Role::Use { class, tied: false, .. } => {
                let members = isa.registers.classes[class].members.iter();
                members.map(|member| isa.registers.all[member].number.into()).collect()
            }
            Role::Immediate(range) | Role::Label(range) => samples(range),
            Role::Patched => vec![0, 1],
            Role::Use { .. } | Role::Symbol => vec![0],
        };
        let samples = record.operands.iter().map(|operand| values(operand.role)).collect();
        let mut own = Self { isa, record, samples, base: Vec::new(), masks: Vec::new() };
        own.base = own.words(&own.first());
        for (operand, values) in own.samples.iter().enumerate() {
            let mut mask = vec![0; own.base.len()];
            for words in values.iter().map(|&value| own.words(&own.with(operand, value))) {
                mask.iter_mut().zip(words).zip(&own.base).for_each(|((mask, word), base)| *mask |= word ^ base);
            }
            own.masks.push(mask);
        }
        own
    }

    pub fn first(&self) -> Vec<u64> {
        self.samples.iter().map(|values| values.first().copied().unwrap_or(0)).collect()
    }

    pub fn with(&self, operand: usize, value: u64) -> Vec<u64> {
        let mut operands = self.first();
        operands[operand] = value;
        operands
    }

    fn plain_form(&self) -> Option<&'i Form> {
        self.record.forms.first().filter(|form| form.kind == "plain")
    }

    pub fn words(&self, operands: &[u64]) -> Vec<u64> {
        let mut operands = operands.to_vec();
        self.record.tied_operand().into_iter().for_each(|tied| operands[tied] = operands[0]);
        let Some(form) = self.plain_form() else {
            return self.record.words.iter().map(|word| word.bits(&operands)).collect();
        };
        let field = |&(field, mask): &(Field, u32)| match field {
            Field::Operand(index) => deposit((operands[index] as i64 / self.step(form, index)) as u32, mask),
            Field::Mark(_) => 0,
        };
        vec![(form.bits | form.fields.iter().map(field).sum::<u32>()).into()]
    }

    /// What a field counts in. That of a pair of registers may leave out its lowest bit.
    fn step(&self, form: &Form, operand: usize) -> i64 {
        let (Role::Def { class, .. } | Role::Use { class, .. }) = self.record.operands[operand].role else {
            return self.range(form, operand).map_or(1, |range| range.step);
        };
        let whole = self.isa.registers.banks[self.isa.registers.classes[class].bank].field_bits;
        let is_short = form.mask(Field::Operand(operand)).count_ones() + 1 == whole;
        if is_short && self.samples[operand].iter().all(|number| number % 2 == 0) { 2 } else { 1 }
    }

    fn range(&self, form: &Form, operand: usize) -> Option<Range> {
        match (form.limit(operand), self.record.operands[operand].role) {
            (Some(Limit::Range(range)), Role::Immediate(_) | Role::Label(_))
            | (_, Role::Immediate(range) | Role::Label(range)) => Some(range),
            _ => None,
        }
    }

    /// An instruction without text or bits would vanish from the one kind of output or the other.
    fn missing_part(&self) -> Option<String> {
        let (record, all) = (self.record, &self.isa.instructions);
        if record.register.is_some() || record.library.is_some() {
            return None;
        }
        let model = all.iter().find(|other| !other.words.is_empty() || !other.forms.is_empty());
        let (has_text, has_bits) = (!record.syntax.is_empty(), !record.words.is_empty() || !record.forms.is_empty());
        let does_nothing = record.meaning.op() == Some(Op::Barrier)
            || record.tied_operand().is_some_and(|tied| record.meaning.kind == Kind::Variable(tied));
        let stated: u32 = record.words.iter().map(|word| word.bytes).sum();
        Some(match model {
            _ if does_nothing && !has_text && !has_bits => return None,
            // Where code is only text, a constant is written into its users.
            None if !has_text
                && record.operands.iter().all(|operand| !matches!(operand.role, Role::Use { .. }))
                && !record
                    .meaning
                    .any(&mut |expr| expr.op().is_some_and(|op| op.shape() != Shape::Convert && op != Op::Const)) =>
            {
                return None;
            }
            _ if !has_text => "has no `asm`".into(),
            Some(_) if !has_bits => "has no `encoding`".into(),
            Some(model)
                if model.forms.is_empty() != record.forms.is_empty()
                    || !record.forms.is_empty() && !record.words.is_empty() =>
            {
                let way = if model.forms.is_empty() { "fields" } else { "a pattern" };
                format!("must give its encoding as {way}, as this target's others do")
            }
            Some(_) if !record.words.is_empty() && stated != record.size => {
                format!("has a `size` of its own besides its encoding of {stated} bytes")
            }
            _ if record.inverses.iter().any(|name| self.isa.find(name).is_some()) => return None,
            _ => format!("has the inverse `{}`, which does not exist", record.inverses.first()?),
        })
    }

    fn lost_operand(&self) -> Option<String> {
        let record = self.record;
        (0..record.operands.len()).find_map(|index| {
            let name = &record.operands[index].name;
            let relocations = record.words.iter().map(|word| word.relocation);
            let mut relocations = relocations.chain(record.forms.iter().map(|form| form.relocation)).flatten();
            let is_relocated = relocations.any(|relocation| relocation.1 == index);
            // Where code is only text, a displacement is written with its base.
            let joins_base = self.base.is_empty()
                && matches!(record.operands[index].role, Role::Immediate(range) if range.takes_slots);
            let is_own = |other: usize| {
                other == index || joins_base && other + 1 == index || index == 0 && Some(other) == record.tied_operand()
            };
            let is_written =
                record.syntax.iter().any(|piece| matches!(*piece, Piece::Operand(other, _) if is_own(other)));
            let is_symbol = matches!(record.operands[index].role, Role::Symbol);
            if !is_written && (is_symbol || self.samples[index].iter().any(|&value| value != self.samples[index][0])) {
                Some(format!("leaves `{name}` out of its `asm`"))
                // A bundler lengthens a branch by its own means.
            } else if self.base.is_empty()
                || self.plain_form().is_some() && record.label().is_some_and(|label| label.0 == index)
            {
                None
            } else if is_symbol {
                (!is_relocated).then(|| format!("has no `relocate` for `{name}`"))
            } else {
                self.narrow_field(index)
            }
        })
    }

    /// Whether two values of an operand have the same bits.
    fn narrow_field(&self, operand: usize) -> Option<String> {
        let (info, mut seen) = (&self.record.operands[operand], Map::default());
        let too_wide = |bits: u32| {
            let is_register = matches!(info.role, Role::Def { .. } | Role::Use { .. });
            let values = if is_register { "all of its registers".into() } else { info.role.to_string() };
            format!("has too few bits for `{}`: {bits} cannot hold {values}", info.name)
        };
        let is_known = |&value: &u64| *seen.entry(self.words(&self.with(operand, value))).or_insert(value) != value;
        let is_confused = self.samples[operand].iter().any(is_known);
        match self.masks[operand].iter().map(|mask| mask.count_ones()).sum() {
            0 if is_confused => return Some(format!("never encodes `{}`", info.name)),
            // A directive for data takes a number both signed and unsigned.
            bits if bits == 8 * self.record.size => {}
            bits if is_confused => return Some(too_wide(bits)),
            _ => {}
        }
        // The other forms have ranges of their own.
        self.record.forms.iter().find_map(|form| {
            let bits = form.mask(Field::Operand(operand)).count_ones();
            let (Some(range), Role::Immediate(_)) = (self.range(form, operand), info.role) else { return None };
            (((i128::from(range.max) - i128::from(range.min)) / i128::from(range.step)) >> bits > 0)
                .then(|| too_wide(bits))
        })
    }
}
