//! Instructions as data. The printer, the encoder, the cost model and the evaluator all read this one record.

use std::fmt;

use super::sexp::Sexp;
use super::term::{Context, Sort, Terms, Variable};
use super::{BitSet, ClassId, Expr, Features, Form, Isa, Register};
use crate::collections::index_type;
use crate::diagnostic::Result;
use crate::ops::{Op, Shape, Ty};

index_type!(InstId);

/// What one node of the e-graph has room for.
pub const MAX_REGISTER_INPUTS: usize = 4;
pub const MAX_IMMEDIATES: usize = 2;

pub struct Instruction {
    pub name: String,
    /// The result, if there is one, comes first.
    pub operands: Vec<OperandInfo>,
    pub syntax: Vec<Piece>,
    /// Other ways in which assembly may write it.
    pub spellings: Vec<Vec<Piece>>,
    /// A pseudo-instruction has several words, or none.
    pub words: Vec<Word>,
    /// Or else the encodings that a bundler chooses from.
    pub forms: Vec<Form>,
    pub size: u32,
    /// The slots of a bundle that can take it. With none, it is a bundle by itself.
    pub slots: u8,
    /// The units that it reads and writes without naming them. The allocator does not look at these.
    pub reads: BitSet,
    pub writes: BitSet,
    /// For an access at a register plus a displacement: the displacement's operand, and the bytes.
    pub displaced_access: Option<(usize, u32)>,
    pub latency: u32,
    pub requires: Features,
    /// The result or the effect, with the operands as variables.
    pub meaning: Expr,
    /// The operation at the root of an effect, or the read that ties a value to its site.
    pub effect: Option<Op>,
    /// The result is simply this register, and nothing is emitted.
    pub register: Option<Register>,
    /// It stands for a call of this routine.
    pub library: Option<String>,
    /// Branches with the same operands and the opposite condition. The first that the processor has is used.
    pub inverses: Vec<String>,
    /// The target's own code expands it, or forms it.
    pub is_pseudo: bool,
    /// Where its form stands in the files.
    pub offset: u32,
}

pub struct OperandInfo {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// An `early` result is written before the inputs have all been read.
    Def {
        class: ClassId,
        ty: Ty,
        early: bool,
    },
    /// A `tied` input arrives in the result's register.
    Use {
        class: ClassId,
        ty: Ty,
        tied: bool,
    },
    Immediate(Range),
    Symbol,
    /// A number that the loader patches. The instruction is never moved where it would not have run.
    Patched,
    /// The distance to a block.
    Label(Range),
}

/// Every multiple of `step` in `min..=max`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub min: i64,
    pub max: i64,
    pub step: i64,
    /// It also takes the offset of a stack slot from the register before it.
    pub takes_slots: bool,
    /// With one more word, it takes any 32 bits, or a symbol.
    pub extends: bool,
}

pub enum Piece {
    Text(String),
    Operand(usize, Spelling),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Plain,
    /// `{#r}`: a register's number.
    Number,
    /// `{+n}`: a number with its sign apart, as in `- 8`.
    Signed,
    /// `{>to}`: a distance in steps from the end of the instruction, as in `+3`.
    Steps,
}

pub struct Word {
    /// From the most significant; each with its width.
    pub fields: Vec<(u32, Expr)>,
    pub bytes: u32,
    /// The ELF relocation that fills in a symbol operand.
    pub relocation: Option<(u32, usize)>,
}

impl Word {
    /// `operands` holds each register's number, each immediate, and the distance to each label.
    pub fn bits(&self, operands: &[u64]) -> u64 {
        self.fields.iter().fold(0, |bits: u64, (width, value)| {
            let value = value.evaluate(&mut { operands }).unwrap_or(0);
            bits.unbounded_shl(*width) | value & !u64::MAX.unbounded_shl(*width)
        })
    }
}

impl Range {
    /// `MIN MAX [STEP [extendable]]`
    pub(super) fn read(isa: &Isa, form: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<Self> {
        let bound = |sexp: &Sexp<'_>| match scope(isa, &[], false).typed(sexp, Ty::I64, Context::Static)?.kind {
            super::Kind::Literal(bits) => Ok(bits as i64),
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

    /// Whether the instruction's own field has room for a value.
    pub fn holds(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value) && value % self.step == 0
    }

    pub fn admits(self, value: i64) -> bool {
        self.holds(value) || self.extends && i32::try_from(value).is_ok()
    }
}

impl Role {
    /// Whether a rule supplies this operand.
    pub fn is_input(self) -> bool {
        !matches!(self, Self::Def { .. } | Self::Label(_))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Def { ty, .. } | Self::Use { ty, .. } => write!(f, "`{ty}`"),
            Self::Immediate(Range { min, max, step: 1, .. }) => write!(f, "{min} to {max}"),
            Self::Immediate(range) | Self::Label(range) => {
                write!(f, "multiples of {} from {} to {}", range.step, range.min, range.max)
            }
            Self::Symbol => f.write_str("a symbol"),
            Self::Patched => f.write_str("a patched number"),
        }
    }
}

impl Instruction {
    pub fn has_result(&self) -> bool {
        self.meaning.ty != Ty::Effect
    }

    pub fn is_patched(&self) -> bool {
        self.operands.iter().any(|operand| matches!(operand.role, Role::Patched))
    }

    /// The input that shares the result's register.
    pub fn tied_operand(&self) -> Option<usize> {
        self.operands.iter().position(|operand| matches!(operand.role, Role::Use { tied: true, .. }))
    }

    /// The register input that can change places with this one.
    pub fn commutes_with(&self, operand: usize) -> Option<usize> {
        fn beneath_conversions(expr: &Expr) -> &Expr {
            if expr.op().is_some_and(|op| op.shape() == Shape::Convert) {
                beneath_conversions(&expr.args[0])
            } else {
                expr
            }
        }
        let core = beneath_conversions(&self.meaning);
        let ([one, other], true) = (&core.args[..], core.op()?.commutes()) else { return None };
        let (super::Kind::Variable(first), super::Kind::Variable(second)) =
            (beneath_conversions(one).kind, beneath_conversions(other).kind)
        else {
            return None;
        };
        let are_alike = one.op() == other.op()
            && [first, second].iter().all(|&index| matches!(self.operands[index].role, Role::Use { .. }));
        [(first, second), (second, first)].into_iter().find(|pair| are_alike && pair.0 == operand).map(|pair| pair.1)
    }

    /// The first register in the address of an access.
    pub fn address_operand(&self) -> Option<usize> {
        let mut found = None;
        self.meaning.visit(&mut |expr| {
            if expr.op().is_some_and(|op| matches!(op.shape(), Shape::Load | Shape::Store | Shape::Update(_))) {
                expr.args[0].visit(&mut |part| match part.kind {
                    super::Kind::Variable(index) if matches!(self.operands[index].role, Role::Use { .. }) => {
                        found = found.or(Some(index))
                    }
                    _ => {}
                });
            }
        });
        found
    }

    pub fn label(&self) -> Option<(usize, Range)> {
        self.operands.iter().enumerate().find_map(|(index, operand)| {
            if let Role::Label(range) = operand.role { Some((index, range)) } else { None }
        })
    }

    /// `items` follow the word `inst`, with templates expanded.
    pub(super) fn read(isa: &Isa, form: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<Self> {
        let name = items.first().ok_or_else(|| form.fault("an instruction needs a name"))?.atom()?;
        let clauses: Vec<(&str, &[Sexp<'_>])> = items[1..].iter().map(Sexp::call).collect::<Result<_>>()?;
        let clause = |wanted: &str| clauses.iter().find(|clause| clause.0 == wanted).map(|clause| clause.1);
        let operands: Vec<OperandInfo> = clause("operands")
            .unwrap_or_default()
            .iter()
            .map(|operand| read_operand(isa, operand))
            .collect::<Result<_>>()?;
        check_operands(form, &operands)?;
        let result =
            if let Some(&OperandInfo { role: Role::Def { ty, .. }, .. }) = operands.first() { ty } else { Ty::Effect };
        let Some([meaning]) = clause("semantics") else {
            return Err(form.fault("an instruction needs `(semantics expression)`"));
        };
        let meaning = scope(isa, &operands, true).typed(meaning, result, Context::Meaning)?;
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
            reads: BitSet::default(),
            writes: BitSet::default(),
            displaced_access: None,
            latency: 1,
            requires: Features::default(),
            meaning,
            effect,
            register: None,
            library: None,
            inverses: Vec::new(),
            is_pseudo: false,
            offset: form.offset,
        };
        for (&clause, sexp) in clauses.iter().zip(&items[1..]) {
            instruction.read_clause(isa, sexp, clause)?;
        }
        let displacement = instruction
            .operands
            .iter()
            .position(|operand| matches!(operand.role, Role::Immediate(range) if range.takes_slots));
        let mut bytes = None;
        instruction.meaning.visit(&mut |expr| match expr.op() {
            Some(Op::Load) => bytes = Some(expr.ty.bytes()),
            Some(Op::Store) => bytes = Some(expr.args[1].ty.bytes()),
            _ => {}
        });
        Ok(Self { displaced_access: displacement.zip(bytes), ..instruction })
    }

    /// How many instructions it is, without an extender.
    pub fn length(&self) -> usize {
        self.words.len().max((self.size > 0).into())
    }

    /// Whether these immediates, in order, need an extender. `None` stands for a symbol.
    pub fn is_extended(&self, immediates: impl Iterator<Item = Option<i64>>) -> bool {
        self.immediates()
            .zip(immediates)
            .any(|((_, range), value)| range.extends && !value.is_some_and(|value| range.holds(value)))
    }

    pub fn immediates(&self) -> impl Iterator<Item = (usize, Range)> {
        self.operands.iter().enumerate().filter_map(|(index, operand)| {
            if let Role::Immediate(range) = operand.role { Some((index, range)) } else { None }
        })
    }

    fn read_clause(&mut self, isa: &Isa, sexp: &Sexp<'_>, clause: (&str, &[Sexp<'_>])) -> Result<()> {
        match clause {
            ("operands" | "semantics", _) => {}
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
            ("reads" | "writes", names) => {
                let units = names
                    .iter()
                    .map(|name| Ok(isa.registers.units(isa.registers.named(name)?)))
                    .collect::<Result<_>>()?;
                *(if clause.0 == "reads" { &mut self.reads } else { &mut self.writes }) = units;
            }
            ("encoding", fields) => {
                let word = self.read_word(isa, sexp, fields)?;
                self.size += word.bytes;
                self.words.push(word);
            }
            ("latency", [cycles]) => self.latency = number_in(cycles, 0..=1000)?,
            ("requires", features) => self.requires = self.requires.with(super::rule::features(isa, features)?),
            ("register", [register]) => self.register = Some(isa.registers.named(register)?),
            ("library", [routine]) => self.library = Some(routine.atom()?.into()),
            ("inverse", names) => {
                self.inverses = names.iter().map(|name| name.atom().map(String::from)).collect::<Result<_>>()?
            }
            (name, _) => return Err(sexp.fault(format!("an instruction has no clause `{name}` of this form"))),
        }
        Ok(())
    }

    pub(super) fn operand_named(&self, name: &str, sexp: &Sexp<'_>) -> Result<usize> {
        self.operands
            .iter()
            .position(|operand| operand.name == name)
            .ok_or_else(|| sexp.fault(format!("there is no operand `{name}`")))
    }

    /// A bare word stands for itself, which lets a template supply the mnemonic.
    pub(super) fn read_syntax(&self, parts: &[Sexp<'_>]) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for part in parts {
            let mut rest = part.as_atom().map_or_else(|| part.text(), Ok)?;
            while let Some((before, (name, after))) =
                rest.split_once('{').and_then(|(before, open)| Some((before, open.split_once('}')?)))
            {
                // Of two braces, the first is text.
                if name.starts_with('{') {
                    pieces.push(Piece::Text(format!("{before}{{")));
                    rest = &rest[before.len() + 1..];
                    continue;
                }
                let (spelling, name) = match name.split_at_checked(1) {
                    Some(("#", name)) => (Spelling::Number, name),
                    Some((">", name)) => (Spelling::Steps, name),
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

    fn read_word(&self, isa: &Isa, sexp: &Sexp<'_>, items: &[Sexp<'_>]) -> Result<Word> {
        let mut terms = scope(isa, &self.operands, false);
        let mut word = Word { fields: Vec::new(), bytes: 0, relocation: None };
        for item in items {
            let (width, value) = match (item.as_call(), item.as_atom()) {
                (Some(("relocate", [kind, operand])), _) => {
                    word.relocation =
                        Some((number_in(kind, 0..=u32::MAX)?, self.operand_named(operand.atom()?, operand)?));
                    continue;
                }
                (Some(("bits", [width, value])), _) => match terms.typed(width, Ty::I64, Context::Static)?.kind {
                    super::Kind::Literal(bits @ 1..=64) => (bits as u32, value),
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
            let field = terms.typed(value, Ty::I64, Context::Meaning)?;
            if matches!(field.kind, super::Kind::Literal(bits) if !matches!((bits as i64).unbounded_shr(width - 1), -1..=1))
            {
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

pub(super) fn number_in(sexp: &Sexp<'_>, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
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

fn read_operand(isa: &Isa, sexp: &Sexp<'_>) -> Result<OperandInfo> {
    let (kind, items) = sexp.call()?;
    let role = match (kind, items) {
        ("def" | "early-def" | "use" | "tied", [_, class, ty @ ..]) if ty.len() < 2 => {
            let class = isa.registers.class_named(class)?;
            let bank = &isa.registers.banks[isa.registers.classes[class].bank];
            let ty = ty.first().map_or(Ok(bank.widest()), Sexp::ty)?;
            if !bank.types.contains(&ty) {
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

fn check_operands(form: &Sexp<'_>, operands: &[OperandInfo]) -> Result<()> {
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

impl Expr {
    /// Whether this expression, with the instructions in it, has a node that belongs to a site.
    pub fn has_site(&self, isa: &Isa) -> bool {
        self.any(&mut |expr| match expr.kind {
            super::Kind::Op(op) => op.has_site(),
            super::Kind::Inst(id) => isa[id].effect.is_some(),
            _ => false,
        })
    }

    pub fn is_leaf_op(&self) -> bool {
        self.op().is_some_and(|op| op.shape() == Shape::Leaf)
    }
}
