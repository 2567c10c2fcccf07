//! Reads assembly text by matching it against the syntax of each instruction's record, on any target.

use super::lexer::{name, sum, without_comments};
use crate::code::{Guard, Inst, Operand};
use crate::ops::Ty;
use crate::rules::{InstId, Instruction, Isa, OperandInfo, Piece, Register, Role, Spelling};
use crate::scalar::{Symbol, SymbolId};
use crate::support::{BlockId, Fault, Result};

const MOST_STATEMENTS: usize = 1 << 20;

/// Collects the labels of all assembly in one function.
pub struct Assembler<'a> {
    isa: &'a Isa,
    definitions: Vec<(String, BlockId)>,
    references: Vec<Reference>,
}

struct Reference {
    name: String,
    inst: usize,
    operand: usize,
    /// How many labels were defined before it, which is what `1f` and `1b` count from.
    defined: usize,
    source: u32,
    /// The same text as a jump to a symbol, in case the function has no such label.
    otherwise: Option<Inst>,
}

/// What the assembler appends to.
pub struct Destination<'o> {
    pub insts: &'o mut Vec<Inst>,
    pub labels: &'o mut Vec<Option<usize>>,
    pub symbols: &'o mut Vec<Symbol>,
}

type Operands<'t> = Vec<Option<Parsed<'t>>>;

#[derive(Clone, Copy, PartialEq)]
enum Parsed<'t> {
    Operand(Operand),
    Name(&'t str, i32),
}

/// The name by which text refers to a block of the function.
pub fn block_label(block: BlockId) -> String {
    format!(".Lblock.{}", block.0)
}

impl<'a> Assembler<'a> {
    pub fn new(isa: &'a Isa) -> Self {
        Self { isa, definitions: Vec::new(), references: Vec::new() }
    }

    pub fn assemble(&mut self, text: &str, source: u32, out: &mut Destination) -> Result<()> {
        // Whether each enclosing `.ifc` holds.
        let mut conditions: Vec<bool> = Vec::new();
        let text = without_comments(text, self.isa.comment.as_deref().unwrap_or("#"));
        let text = text.replace('{', "\n{\n").replace('}', "\n}\n");
        let mut bundle = None;
        for mut statement in repeated(text.split(['\n', ';']).map(str::trim), source)? {
            let (word, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
            let same = || rest.split_once(',').is_some_and(|(one, other)| one.trim() == other.trim());
            match word {
                ".ifc" | ".ifnc" => conditions.push(same() == (word == ".ifc")),
                ".else" => conditions.last_mut().into_iter().for_each(|holds| *holds = !*holds),
                ".endif" => drop(conditions.pop()),
                _ if conditions.contains(&false) => {}
                "{" => bundle = Some(out.insts.len()),
                "}" => {
                    let start =
                        bundle.take().ok_or_else(|| Fault::at(source, "this `}` closes no packet").for_assembler())?;
                    out.insts[start..].iter_mut().rev().skip(1).for_each(|inst| inst.flags.joins_next = true);
                }
                _ => {
                    while let Some((label, rest)) = name(statement)
                        .filter(|(label, _)| self.isa.registers.find(label).is_none())
                        .and_then(|(label, rest)| Some((label, rest.trim_start().strip_prefix(':')?)))
                    {
                        self.definitions.push((label.into(), BlockId::new(out.labels.len())));
                        out.labels.push(Some(out.insts.len()));
                        statement = rest.trim_start();
                    }
                    if !statement.is_empty() {
                        self.instruction(statement, source, out)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The instruction that a statement is, if that is one of a user's files and has only registers and numbers.
    pub fn added_instruction(isa: &'a Isa, statement: &str) -> Option<Inst> {
        let mut records = isa.instructions.iter().enumerate().filter(|(_, record)| record.is_added);
        records.find_map(|(id, record)| {
            let parsed = Self::new(isa).operands(record, &record.syntax, statement)?;
            let plain = |parsed| if let Some(Parsed::Operand(operand)) = parsed { Some(operand) } else { None };
            Some(Inst::new(InstId::new(id), parsed.into_iter().map(plain).collect::<Option<Vec<_>>>()?))
        })
    }

    /// Aims the jumps, now that every label is known.
    pub fn finish(self, insts: &mut [Inst], labels: usize) -> Result<()> {
        for Reference { name, inst, operand, defined, source, otherwise } in &self.references {
            let (before, after) = self.definitions.split_at(*defined);
            let local = |direction: char| name.strip_suffix(direction).filter(|number| number.parse::<u32>().is_ok());
            let found = match (local('f'), local('b')) {
                (Some(number), _) => after.iter().find(|label| label.0 == number),
                (_, Some(number)) => before.iter().rfind(|label| label.0 == number),
                _ => after.iter().chain(before.iter().rev()).find(|label| label.0 == *name),
            };
            let block = found.map(|label| label.1).or_else(|| name.strip_prefix(".Lblock.")?.parse().ok().map(BlockId));
            match (block.filter(|block| block.index() < labels), otherwise) {
                (Some(block), _) => insts[*inst].operands[*operand] = Operand::Label(block),
                (None, Some(jump)) if !name.starts_with(".L") => {
                    insts[*inst] = Inst { flags: insts[*inst].flags, ..jump.clone() }
                }
                _ => {
                    let message = format!("the label `{name}` is not defined in this function");
                    return Err(Fault::at(*source, message).for_assembler());
                }
            }
        }
        Ok(())
    }

    fn instruction(&mut self, statement: &str, source: u32, out: &mut Destination) -> Result<()> {
        let isa = self.isa;
        let records = isa.instructions.iter().enumerate().filter(|(_, record)| record.size > 0);
        let read = |(id, record): (usize, &Instruction)| {
            let mut spellings = [&record.syntax].into_iter().chain(&record.spellings);
            Some((InstId::new(id), spellings.find_map(|syntax| self.operands(record, syntax, statement))?))
        };
        let mut matches = records.filter_map(read);
        let unknown = || {
            Fault::at(source, format!("`{statement}` is no instruction of this target, or has an operand out of range"))
                .for_assembler()
        };
        let Some((id, parsed)) = matches.next() else {
            let (guard, rest) = self.guard(statement).ok_or_else(unknown)?;
            self.instruction(rest, source, out).map_err(|_| unknown())?;
            let inst = out.insts.last_mut().filter(|inst| inst.flags.guard.is_none()).ok_or_else(unknown)?;
            inst.flags.guard = Some(guard);
            return Ok(());
        };
        let label = isa[id].label().and_then(|(operand, _)| match parsed[operand] {
            Some(Parsed::Name(name, _)) => Some((operand, name)),
            _ => None,
        });
        let otherwise = label.and_then(|_| matches.find(|other| isa[other.0].label().is_none()));
        let mut build = |id: InstId, parsed: Vec<Option<Parsed<'_>>>| {
            let operand = |(parsed, info): (Option<Parsed<'_>>, &OperandInfo)| match (parsed, info.role) {
                (Some(Parsed::Operand(operand)), _) => operand,
                (Some(Parsed::Name(name, offset)), Role::Symbol | Role::Immediate(_)) => {
                    out.symbols.push(Symbol::Library(name.into()));
                    Operand::Symbol(SymbolId::new(out.symbols.len() - 1), offset)
                }
                // A spelling that leaves a register out means the first of its class.
                (None, Role::Def { class, .. } | Role::Use { class, tied: false, .. }) => {
                    Operand::Register(Register::new(isa.registers.classes[class].members.iter().next().unwrap_or(0)))
                }
                _ => Operand::Immediate(0),
            };
            let mut inst = Inst::new(id, parsed.into_iter().zip(&isa[id].operands).map(operand));
            inst.flags.is_written = true;
            inst.from_source(source)
        };
        let (inst, otherwise) = (build(id, parsed), otherwise.map(|(id, parsed)| build(id, parsed)));
        if let Some((operand, name)) = label {
            let (inst, defined) = (out.insts.len(), self.definitions.len());
            self.references.push(Reference { name: name.into(), inst, operand, defined, source, otherwise });
        }
        out.insts.push(inst);
        Ok(())
    }

    /// `if (p0)` or `if (!p0)`, and the instruction after it.
    fn guard<'t>(&self, statement: &'t str) -> Option<(Guard, &'t str)> {
        let (condition, rest) = statement.strip_prefix("if")?.trim_start().strip_prefix('(')?.split_once(')')?;
        let register = self.isa.registers.find(condition.trim_start_matches(['!', ' ']).trim_end())?;
        let is_flag = self.isa.registers.widest(register) == Ty::FLAG && !rest.trim_start().starts_with("if");
        is_flag.then_some((Guard { register, sense: !condition.contains('!') }, rest.trim_start()))
    }

    fn operands<'t>(&self, record: &Instruction, syntax: &[Piece], mut text: &'t str) -> Option<Operands<'t>> {
        let mut operands = Vec::new();
        for piece in syntax {
            match piece {
                Piece::Text(literal) if literal == "\n" => return None,
                Piece::Text(literal) => {
                    for wanted in literal.chars().filter(|c| !c.is_whitespace()) {
                        text = text.trim_start().strip_prefix(wanted)?;
                    }
                }
                &Piece::Operand(index, spelling) => {
                    let parsed;
                    (parsed, text) = self.operand(record.operands[index].role, spelling, text.trim_start())?;
                    operands.resize(record.operands.len(), None);
                    // An operand that is spelled twice must be the same.
                    if operands[index].replace(parsed).is_some_and(|earlier| earlier != parsed) {
                        return None;
                    }
                }
            }
        }
        operands.resize(record.operands.len(), None);
        text.trim().is_empty().then_some(operands)
    }

    fn operand<'t>(&self, role: Role, spelling: Spelling, text: &'t str) -> Option<(Parsed<'t>, &'t str)> {
        let registers = &self.isa.registers;
        let immediate = |value: i64, rest| Some((Parsed::Operand(Operand::Immediate(value)), rest));
        match role {
            Role::Def { class, .. } | Role::Use { class, .. } => {
                let spelled = |index: usize| {
                    let register = &registers.all[index];
                    let after = |name: &str| {
                        text.strip_prefix(name)
                            .filter(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
                    };
                    let mut aliases = registers.aliases.iter().filter(|alias| alias.1.index() == index);
                    let rest = match spelling {
                        Spelling::Number => after(&register.number.to_string()),
                        _ => after(&register.name).or_else(|| aliases.find_map(|alias| after(&alias.0))),
                    };
                    Some((Parsed::Operand(Operand::Register(Register::new(index))), rest?))
                };
                registers.classes[class].members.iter().find_map(spelled)
            }
            Role::Immediate(range) if range.extends && text.starts_with('#') => {
                self.operand(role, spelling, &text[1..]).or_else(|| self.operand(Role::Symbol, spelling, &text[1..]))
            }
            Role::Immediate(range) => {
                let (value, rest) = sum(text)?;
                let value = value.saturating_mul(if spelling == Spelling::Scaled { range.step } else { 1 });
                // A 32-bit field takes its bits however they are written.
                let value = if range.admits(i32::MIN.into()) && !range.admits(1 << 31) && value >> 32 == 0 {
                    (value as i32).into()
                } else {
                    value
                };
                range.admits(value).then(|| immediate(value, rest))?
            }
            Role::Label(range) => match name(text).filter(|(word, _)| word.parse::<i64>().is_err()) {
                Some((word, rest)) => Some((Parsed::Name(word, 0), rest)),
                None => {
                    let (count, rest) = sum(text)?;
                    let distance = if spelling == Spelling::Steps {
                        count.saturating_add(1).saturating_mul(range.step)
                    } else {
                        count
                    };
                    range.admits(distance).then(|| immediate(distance, rest))?
                }
            },
            Role::Symbol => {
                let (word, rest) = name(text).filter(|(word, _)| {
                    !word.starts_with(|c: char| c.is_ascii_digit()) && registers.find(word).is_none()
                })?;
                let has_offset = rest.trim_start().starts_with(['+', '-']);
                let (offset, rest) = if has_offset { sum(rest).unwrap_or((0, rest)) } else { (0, rest) };
                Some((Parsed::Name(word, offset.try_into().ok()?), rest))
            }
            Role::Patched => None,
        }
    }
}

/// The statements, with those between `.rept N` and `.endr` written out.
fn repeated<'t>(statements: impl Iterator<Item = &'t str>, source: u32) -> Result<Vec<&'t str>> {
    let (mut all, mut open) = (Vec::new(), Vec::new());
    let unbalanced = || Fault::at(source, "each `.rept` needs a count and an `.endr`").for_assembler();
    for statement in statements {
        if let Some(count) = statement.strip_prefix(".rept") {
            open.push((all.len(), sum(count).and_then(|count| usize::try_from(count.0).ok()).ok_or_else(unbalanced)?));
        } else if statement.starts_with(".irp") || statement.starts_with(".macro") {
            return Err(Fault::at(source, "this defines a macro").for_assembler());
        } else if statement == ".endr" {
            let (start, count) = open.pop().ok_or_else(unbalanced)?;
            let body = all.split_off(start);
            if body.len().saturating_mul(count).saturating_add(start) > MOST_STATEMENTS {
                let message = format!("this repeats to more than the limit of {MOST_STATEMENTS} statements");
                return Err(Fault::at(source, message));
            }
            all.extend(body.iter().cycle().take(body.len() * count));
        } else if !statement.is_empty() {
            all.push(statement);
        }
    }
    if open.is_empty() { Ok(all) } else { Err(unbalanced()) }
}
