//! Reads the records of instructions, and their further encodings.

use super::encoding::{Field, Form, Limit};
use super::features::Features;
use super::instruction::{Instruction, MAX_IMMEDIATES, MAX_REGISTER_INPUTS, Word};
use super::isa::Isa;
use super::operand::{OperandInfo, Piece, Range, Role, Spelling};
use super::prelude::*;
use super::registers::ClassId;
use super::rule;
use super::term::{Sort, Terms, Usage, Variable};

const ROUTINE_LATENCY: u32 = 30;

impl Instruction {
    /// `items` follow the word `inst`, with templates expanded.
    pub fn read(isa: &Isa, form: &Sexp, items: &[Sexp]) -> Result<Self> {
        let name = items.first().ok_or_else(|| form.fault("an instruction needs a name"))?.atom()?;
        let clauses: Vec<(&str, &[Sexp<'_>])> = items[1..].iter().map(Sexp::call).collect::<Result<_>>()?;
        let clause = |wanted: &str| clauses.iter().find(|clause| clause.0 == wanted).map(|clause| clause.1);
        let operands = clause("operands").unwrap_or_default().iter().map(|operand| read_operand(isa, operand));
        let operands: Vec<OperandInfo> = operands.collect::<Result<_>>()?;
        Self::with_operands(isa, form, name, operands, &items[1..])
    }

    /// `NAME (result TYPE) (operands (NAME TYPE) ...) CLAUSE ...`
    pub fn read_routine(isa: &Isa, form: &Sexp, items: &[Sexp]) -> Result<Self> {
        let expected =
            || form.fault("expected `(routine name (result TYPE) (operands (name TYPE) ...) (semantics ...))`");
        let [name, result, operands, clauses @ ..] = items else { return Err(expected()) };
        let (("result", [result]), ("operands", operands)) = (result.call()?, operands.call()?) else {
            return Err(expected());
        };
        let (mut infos, name) = (Vec::new(), name.atom()?);
        for operand in [None].into_iter().chain(operands.iter().map(Some)) {
            let (name, sexp) = match operand.map(Sexp::call).transpose()? {
                None => ("", result),
                Some((name, [ty])) => (name, ty),
                _ => return Err(expected()),
            };
            let ty = sexp.ty()?;
            if operand.is_some() && ty < isa.pointer() {
                return Err(sexp
                    .fault("a routine takes whole registers")
                    .help("extend this in the rule, as the ABI asks"));
            }
            let bank = isa
                .registers
                .bank_of(if ty.is_pair() { Ty::I64 } else { ty })
                .or(isa.registers.pair_part(ty).and(isa.registers.bank_of(Ty::I32)));
            let class = isa.registers.classes.iter().position(|class| Some(class.bank) == bank);
            // Without registers for the type, no rule for the routine has an instance.
            let class = ClassId::new(class.unwrap_or_default());
            let role = if operand.is_some() {
                Role::Use { class, ty, tied: false }
            } else {
                Role::Def { class, ty, early: false }
            };
            infos.push(OperandInfo { name: name.into(), role });
        }
        let routine = Self::with_operands(isa, form, name, infos, clauses)?;
        let library = routine.library.clone().or(Some(name.into()));
        Ok(Self { library, latency: routine.latency.max(ROUTINE_LATENCY), ..routine })
    }

    fn with_operands(isa: &Isa, form: &Sexp, name: &str, operands: Vec<OperandInfo>, items: &[Sexp]) -> Result<Self> {
        let clauses: Vec<(&str, &[Sexp<'_>])> = items.iter().map(Sexp::call).collect::<Result<_>>()?;
        check_operands(form, &operands)?;
        let result =
            if let Some(&OperandInfo { role: Role::Def { ty, .. }, .. }) = operands.first() { ty } else { Ty::EFFECT };
        let Some((_, [meaning])) = clauses.iter().find(|clause| clause.0 == "semantics") else {
            return Err(form.fault("an instruction needs `(semantics expression)`"));
        };
        let meaning = scope(isa, &operands, true).typed(meaning, result, Usage::Meaning)?;
        let mut effect = None;
        meaning.visit(&mut |expr| effect = effect.or(expr.op().filter(|op| op.has_site())));
        let mut instruction = Self {
            name: name.into(),
            operands,
            syntax: Vec::new(),
            spellings: Vec::new(),
            words: Vec::new(),
            size: 0,
            forms: Vec::new(),
            slots: 0,
            resources: Vec::new(),
            control: None,
            reads: BitSet::default(),
            writes: BitSet::default(),
            displaced_access: None,
            latency: 1,
            requires: Features::default(),
            meaning,
            effect,
            register: None,
            library: None,
            is_untested: false,
            inverses: Vec::new(),
            variants: Vec::new(),
            is_pseudo: false,
            is_by_name: false,
            cost: None,
            ban: None,
            is_added: false,
            offset: form.offset,
        };
        for (&clause, sexp) in clauses.iter().zip(items) {
            instruction.read_clause(isa, sexp, clause)?;
        }
        let displacement = instruction.immediates().find(|(_, range)| range.takes_slots).map(|(index, _)| index);
        let mut bytes = None;
        instruction.meaning.visit(&mut |expr| match expr.op() {
            // An address that is rounded tells no range of bytes.
            Some(Op::Load | Op::Store) if expr.args[0].op() == Some(Op::And) => {}
            Some(Op::Load) => bytes = Some(expr.ty.bytes()),
            Some(Op::Store) => bytes = Some(expr.args[1].ty.bytes()),
            _ => {}
        });
        Ok(Self { displaced_access: displacement.zip(bytes), ..instruction })
    }

    fn read_clause(&mut self, isa: &Isa, sexp: &Sexp, clause: (&str, &[Sexp<'_>])) -> Result<()> {
        match clause {
            ("operands" | "semantics" | "intrinsic", _) => {}
            ("asm", parts) => {
                if !self.syntax.is_empty() {
                    self.syntax.push(Piece::Text("\n".into()));
                }
                let line = self.read_syntax(parts)?;
                self.syntax.extend(line);
            }
            ("encoding", [pattern, clauses @ ..])
                if pattern.as_atom().map_or(pattern.text().is_ok(), |joined| joined.contains(' ')) =>
            {
                self.forms.insert(0, Form::read(isa, self, "plain", pattern, clauses)?);
                self.size = self.forms[0].width / 8;
            }
            ("size", [bytes]) => self.size = number_in(bytes, 0..=1000)?,
            ("slots", slots) => {
                self.slots = slots.iter().try_fold(0, |all, slot| number_in(slot, 0..=7).map(|slot| all | 1 << slot))?
            }
            ("resources", sets) => {
                self.resources = sets.iter().map(|set| Ok(number_in(set, 1..=255)? as u8)).collect::<Result<_>>()?
            }
            ("control", [operand]) => self.control = Some(self.operand_named(operand.atom()?, operand)?),
            ("each", clauses) => clauses.iter().try_for_each(|own| self.read_clause(isa, own, own.call()?))?,
            ("reads" | "writes", names) => {
                let units = names.iter().map(|name| Ok(isa.registers.units(isa.registers.named(name)?)));
                let units = units.collect::<Result<_>>()?;
                *(if clause.0 == "reads" { &mut self.reads } else { &mut self.writes }) = units;
            }
            ("encoding", fields) => {
                let word = self.read_word(isa, sexp, fields)?;
                self.size += word.bytes;
                self.words.push(word);
            }
            ("latency", [cycles]) => self.latency = number_in(cycles, 0..=1000)?,
            ("requires", features) => self.requires = self.requires.with(rule::features(isa, features)?),
            ("register", [register]) => self.register = Some(isa.registers.named(register)?),
            ("library", [routine]) => self.library = Some(routine.atom()?.into()),
            ("untested", []) => self.is_untested = true,
            ("inverse", names) => {
                self.inverses = names.iter().map(|name| name.atom().map(String::from)).collect::<Result<_>>()?
            }
            (name, _) => return Err(sexp.fault(format!("an instruction has no clause `{name}` of this form"))),
        }
        Ok(())
    }

    pub fn operand_named(&self, name: &str, sexp: &Sexp) -> Result<usize> {
        let position = self.operands.iter().position(|operand| operand.name == name);
        position.ok_or_else(|| sexp.fault(format!("there is no operand `{name}`")))
    }

    /// A bare word stands for itself, which lets a template supply the mnemonic.
    pub fn read_syntax(&self, parts: &[Sexp]) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for part in parts {
            let mut rest = part.as_atom().map_or_else(|| part.text(), Ok)?;
            while let Some((before, (name, after))) =
                rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
            {
                // A brace that has another inside it is text.
                if name.contains('{') {
                    pieces.push(Piece::Text(format!("{before}{{")));
                    rest = &rest[before.len() + 1..];
                    continue;
                }
                let (spelling, name) = match name.split_at_checked(1) {
                    Some(("#", name)) => (Spelling::Number, name),
                    Some((">", name)) => (Spelling::Steps, name),
                    Some(("/", name)) => (Spelling::Scaled, name),
                    Some(("+", name)) => (Spelling::Signed, name),
                    _ => (Spelling::Plain, name),
                };
                pieces.extend([Piece::Text(before.into()), Piece::Operand(self.operand_named(name, part)?, spelling)]);
                rest = after;
            }
            pieces.push(Piece::Text(rest.into()));
        }
        Ok(pieces)
    }

    fn read_word(&self, isa: &Isa, sexp: &Sexp, items: &[Sexp]) -> Result<Word> {
        let mut terms = scope(isa, &self.operands, false);
        let mut word = Word { fields: Vec::new(), bytes: 0, relocation: None };
        for item in items {
            let (width, value) = match (item.as_call(), item.as_atom()) {
                (Some(("relocate", [kind, operand])), _) => {
                    word.relocation =
                        Some((number_in(kind, 0..=u32::MAX)?, self.operand_named(operand.atom()?, operand)?));
                    continue;
                }
                (Some(("bits", [width, value])), _) => match terms.typed(width, Ty::I64, Usage::Static)?.kind {
                    Kind::Literal(bits @ 1..=64) => (bits as u32, value),
                    _ => return Err(width.fault("expected a width from 1 to 64")),
                },
                (_, Some(digits)) if digits.starts_with("0b") => (digits[2..].replace('_', "").len() as u32, item),
                _ => match self.operands[self.operand_named(item.atom()?, item)?].role {
                    Role::Def { class, .. } | Role::Use { class, .. } => {
                        (isa.registers.banks[isa.registers.classes[class].bank].field_bits, item)
                    }
                    _ => return Err(item.fault("an immediate needs a width").help("write `(bits WIDTH value)`")),
                },
            };
            let field = terms.typed(value, Ty::I64, Usage::Meaning)?;
            if matches!(field.kind, Kind::Literal(bits) if !matches!((bits as i64).unbounded_shr(width - 1), -1..=1)) {
                return Err(value.fault(format!("this number does not fit a field of {width} bits")));
            }
            word.fields.push((width, field));
        }
        let bits: u32 = word.fields.iter().map(|field| field.0).sum();
        if !matches!(bits, 8 | 16 | 32 | 64) {
            return Err(sexp.fault(format!("these fields add up to {bits} bits, not to 8, 16, 32 or 64")));
        }
        Ok(Word { bytes: bits / 8, ..word })
    }
}

impl Range {
    /// `MIN MAX [STEP [extendable]]`
    pub fn read(isa: &Isa, form: &Sexp, items: &[Sexp]) -> Result<Self> {
        let bound = |sexp: &Sexp| match scope(isa, &[], false).typed(sexp, Ty::I64, Usage::Static)?.kind {
            Kind::Literal(bits) => Ok(bits as i64),
            _ => Err(sexp.fault("expected a number")),
        };
        let (min, max, step, extends) = match items {
            [min, max] => (min, max, 1, false),
            [min, max, step] => (min, max, bound(step)?, false),
            [min, max, step, word] if word.as_atom() == Some("extendable") => (min, max, step.number()?, true),
            _ => return Err(form.fault("expected a range, such as `0 252 4`")),
        };
        Ok(Self { min: bound(min)?, max: bound(max)?, step: step.max(1), takes_slots: false, extends })
    }
}

impl Form {
    /// `"pattern" clause ...`. In the pattern, a letter is a bit of the operand of that name, from the top.
    pub fn read(isa: &Isa, record: &Instruction, kind: &str, pattern: &Sexp, clauses: &[Sexp]) -> Result<Self> {
        let (fields, limits, syntax) = Default::default();
        let mut form =
            Self { kind: kind.into(), bits: 0, width: 0, fixed: 0, fields, limits, syntax, relocation: None };
        for sign in pattern.as_atom().map_or_else(|| pattern.text(), Ok)?.chars().rev().filter(|&sign| sign != ' ') {
            let bit = 1u32.checked_shl(form.width).ok_or_else(|| pattern.fault("a pattern has at most 32 bits"))?;
            form.width += 1;
            let field = match sign {
                '0' | '1' | '-' => {
                    form.bits |= if sign == '1' { bit } else { 0 };
                    form.fixed |= if sign == '-' { 0 } else { bit };
                    continue;
                }
                'a'..='z' => Field::Operand(record.operand_named(sign.encode_utf8(&mut [0; 4]), pattern)?),
                _ => Field::Mark(sign),
            };
            match form.fields.iter_mut().find(|known| known.0 == field) {
                Some(known) => known.1 |= bit,
                None => form.fields.push((field, bit)),
            }
        }
        for clause in clauses {
            match clause.call()? {
                ("flip", masks) => {
                    for mask in masks {
                        form.bits ^= number_in(mask, 0..=u32::MAX)? & form.fixed;
                    }
                }
                ("asm", parts) => form.syntax = record.read_syntax(parts)?,
                ("relocate", [kind, operand]) => {
                    form.relocation =
                        Some((number_in(kind, 0..=u32::MAX)?, record.operand_named(operand.atom()?, operand)?))
                }
                (name, [other]) => {
                    let same = record.operand_named(other.atom()?, other).map(Limit::Same);
                    let limit = same.or_else(|_| isa.registers.named(other).map(Limit::Register));
                    form.limits.push((record.operand_named(name, clause)?, limit?));
                }
                (name, bounds) => form
                    .limits
                    .push((record.operand_named(name, clause)?, Limit::Range(Range::read(isa, clause, bounds)?))),
            }
        }
        Ok(form)
    }
}

pub fn number_in(sexp: &Sexp, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
    let number = u32::try_from(sexp.number()?).ok().filter(|number| range.contains(number));
    number.ok_or_else(|| sexp.fault(format!("expected a number from {} to {}", range.start(), range.end())))
}

/// The operands as variables: registers stand for their `contents`, or else for their numbers.
fn scope<'a>(isa: &'a Isa, operands: &[OperandInfo], contents: bool) -> Terms<'a> {
    let variable = |operand: &OperandInfo| match operand.role {
        Role::Def { .. } if contents => Variable { name: String::new(), sort: Sort::Number(Ty::I64) },
        Role::Use { ty, .. } if contents => Variable { name: operand.name.clone(), sort: Sort::Value(ty) },
        _ => Variable { name: operand.name.clone(), sort: Sort::Number(Ty::I64) },
    };
    Terms { isa, variables: operands.iter().map(variable).collect() }
}

fn read_operand(isa: &Isa, sexp: &Sexp) -> Result<OperandInfo> {
    let (kind, items) = sexp.call()?;
    let role = match (kind, items) {
        ("def" | "early-def" | "use" | "tied", [_, class, ty @ ..]) if ty.len() < 2 => {
            let class = isa.registers.class_named(class)?;
            let bank = &isa.registers.banks[isa.registers.classes[class].bank];
            let ty = ty.first().map_or(Ok(bank.widest()), Sexp::ty)?;
            if !bank.types.contains(&ty) || ty.is_pair() {
                return Err(sexp.fault(format!("these registers do not hold `{ty}`")));
            }
            if kind.ends_with("def") {
                Role::Def { class, ty, early: kind != "def" }
            } else {
                Role::Use { class, ty, tied: kind == "tied" }
            }
        }
        ("imm" | "displacement" | "label", [_, bounds @ ..]) if (2..5).contains(&bounds.len()) => {
            let range = Range { takes_slots: kind == "displacement", ..Range::read(isa, sexp, bounds)? };
            if kind == "label" { Role::Label(range) } else { Role::Immediate(range) }
        }
        ("symbol", [_]) => Role::Symbol,
        ("patched", [_]) => Role::Patched,
        _ => return Err(sexp.fault("expected an operand, such as `(use rj gpr)` or `(imm shift 1 4)`")),
    };
    Ok(OperandInfo { name: items[0].atom()?.into(), role })
}

fn check_operands(form: &Sexp, operands: &[OperandInfo]) -> Result<()> {
    let count = |test: fn(Role) -> bool| operands.iter().filter(|operand| test(operand.role)).count();
    let registers = count(|role| matches!(role, Role::Use { .. }));
    let is_repeated =
        |(index, own): (usize, &OperandInfo)| operands[..index].iter().any(|other| other.name == own.name);
    let tied = count(|role| matches!(role, Role::Use { tied: true, .. }));
    if operands.iter().enumerate().any(is_repeated) {
        Err(form.fault("two operands have one name"))
    } else if tied > count(|role| matches!(role, Role::Def { .. })) {
        Err(form.fault("only one input can be tied, and only to a result"))
    } else if operands.iter().skip(1).any(|operand| matches!(operand.role, Role::Def { .. })) {
        Err(form.fault("only the first operand can be a result"))
    } else if registers > MAX_REGISTER_INPUTS || count(Role::is_input) - registers > MAX_IMMEDIATES {
        Err(form.fault(format!(
            "an instruction is limited to {MAX_REGISTER_INPUTS} register inputs and {MAX_IMMEDIATES} immediates"
        )))
    } else {
        Ok(())
    }
}
