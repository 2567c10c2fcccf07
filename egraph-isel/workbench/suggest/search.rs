//! Finds instructions that agree with a fragment on sample inputs: any one or two, or a sequence that is offered.

use std::cell::Cell;

use smallvec::SmallVec;

use super::fragments::{CONSTANTS, Fragment, VARIABLES};
use super::samples::{SAMPLES, Samples, inputs, outcome};
use crate::ops::{Op, Ty};
use crate::rules::{Expr, Features, InstId, Instruction, Isa, Kind, Role};
use crate::support::Set;

/// What lies above a narrow value.
const JUNK: u64 = 0xa5c3_96e1_7b2d_48f0;
const MOST_RESULTS: usize = 8;
/// How many operations of meanings are evaluated for one fragment, in the search for one instruction and in that for two.
const BUDGETS: [usize; 2] = [1_000_000, 30_000_000];

/// Something that an instruction can be given.
#[derive(Clone)]
pub struct Operand {
    /// Its text with numbers, and with the fragment's constants as variables.
    pub text: [String; 2],
    /// `None` for an immediate.
    ty: Option<Ty>,
    values: Samples,
    size: u32,
}

pub struct Search<'a> {
    isa: &'a Isa,
    records: &'a [InstId],
    term: &'a Expr,
    wanted: Samples,
    /// The variables, and then what else costs nothing.
    registers: Vec<Operand>,
    numbers: Vec<Operand>,
    /// The results are smaller than this.
    size: u32,
    budget: Cell<usize>,
}

/// The instructions whose records tell all that they do, and that take only integers.
pub fn usable(isa: &Isa, features: Features) -> Vec<InstId> {
    let is_plain = |role: Role| match role {
        Role::Def { ty, .. } | Role::Use { ty, .. } => ty.is_int() || ty == Ty::FLAG,
        _ => matches!(role, Role::Immediate(_) | Role::Label(_)),
    };
    let variants = Set::from_iter(isa.instructions.iter().flat_map(|record| &record.variants).map(|variant| variant.1));
    let is_usable = |&id: &InstId| {
        let record = &isa[id];
        let is_whole =
            record.reads.is_empty() && record.writes.is_empty() && record.library.is_none() && !variants.contains(&id);
        let is_allowed = features.contains(record.requires) && record.ban.is_none();
        is_whole && is_allowed && record.operands.iter().all(|operand| is_plain(operand.role))
    };
    (0..isa.instructions.len()).map(InstId::new).filter(is_usable).collect()
}

fn cost(record: &Instruction) -> u32 {
    record.size + u32::from(record.tied_operand().is_some())
}

fn number(value: i64, general: String) -> Operand {
    Operand { text: [value.to_string(), general], ty: None, values: [value as u64; SAMPLES], size: 0 }
}

/// The immediates worth trying, each with the simplest way to compute it from the fragment's constants.
fn numbers(fragment: &Fragment) -> Vec<Operand> {
    let named = || {
        fragment
            .constants
            .iter()
            .zip(CONSTANTS)
            .map(|(constant, name)| (constant.2, name, i64::from(constant.1.bits())))
    };
    let mut all: Vec<(i64, String)> = named().map(|(value, name, _)| (value, name.into())).collect();
    all.extend([0, 1, -1].map(|value| (value, value.to_string())));
    let highest = |value: i64| 63 - i64::from(value.leading_zeros());
    for (value, name, width) in named() {
        all.extend([
            (value.wrapping_neg(), format!("(- 0 {name})")),
            (!value, format!("(~ {name})")),
            (value.wrapping_add(1), format!("(+ {name} 1)")),
            (value.wrapping_sub(1), format!("(- {name} 1)")),
            (value.count_ones().into(), format!("(popcount i64 {name})")),
            (value.trailing_zeros().into(), format!("(lowest-bit {name})")),
            ((!value).trailing_zeros().into(), format!("(lowest-bit (~ {name}))")),
            (highest(value), format!("(highest-bit {name})")),
            (width.wrapping_sub(value), format!("(- {width} {name})")),
            ((width - 1).wrapping_sub(value), format!("(- {} {name})", width - 1)),
        ]);
        for (other, second, _) in named().filter(|other| other.1 != name) {
            all.push((value.wrapping_add(other), format!("(+ {name} {second})")));
            all.push((value.wrapping_sub(other), format!("(- {name} {second})")));
            all.push((value.unbounded_shl(other as u32), format!("(<< {name} {second})")));
            all.push((value.wrapping_add(highest(other)), format!("(+ {name} (highest-bit {second}))")));
        }
    }
    let widths = fragment.variables.iter().chain([&fragment.term.ty]).map(|ty| i64::from(ty.bits()));
    all.extend(
        widths.flat_map(|width| [width - 1, width, (1 << width.min(32)) - 1]).map(|value| (value, value.to_string())),
    );
    let mut seen = Set::default();
    all.into_iter().filter(|own| seen.insert(own.0)).map(|(value, general)| number(value, general)).collect()
}

impl<'a> Search<'a> {
    pub fn new(fragment: &'a Fragment, isa: &'a Isa, records: &'a [InstId], size: u32) -> Self {
        let (inputs, term, numbers) = (inputs(fragment), &fragment.term, numbers(fragment));
        let at = |sample: usize| outcome(term, &Vec::from_iter(inputs.iter().map(|own| own[sample]))).unwrap_or(0);
        let variable = |((&ty, name), &values)| Operand {
            text: [0, 1].map(|_| format!("?{name}")),
            ty: Some(ty),
            values,
            size: 0,
        };
        let registers = fragment.variables.iter().zip(VARIABLES).zip(&inputs).map(variable).collect();
        let mut search = Self {
            isa,
            records,
            term,
            wanted: std::array::from_fn(at),
            registers,
            numbers,
            size,
            budget: BUDGETS[0].into(),
        };
        // A register that holds zero, or a constant that becomes an immediate of its user.
        let own = &search.numbers[..fragment.constants.len().min(search.numbers.len())];
        let is_free = |record: &&Instruction| record.size == 0 && record.has_result() && record.effect.is_none();
        let free = records.iter().map(|&id| &isa[id]).filter(is_free).flat_map(|record| match &record.operands[1..] {
            [] => vec![search.apply(record, &[], false)],
            [_] => own.iter().map(|number| search.apply(record, &[number], false)).collect(),
            _ => Vec::new(),
        });
        let free = Vec::from_iter(free.flatten());
        search.registers.extend(free);
        search
    }

    /// The right sides that are smaller than the fragment's code, the smallest first.
    pub fn equivalents<'e>(&self, tries_pairs: bool, offered: impl Iterator<Item = &'e Expr>) -> Vec<Operand> {
        let (mut found, mut inner) = (Vec::new(), Vec::new());
        self.each(None, true, &mut |made| found.push(made));
        if found.is_empty() && tries_pairs {
            self.budget.set(BUDGETS[1]);
            let mut seen = Set::from_iter(self.registers.iter().map(|own| (own.ty, own.values)));
            self.each(None, false, &mut |made| inner.extend(seen.insert((made.ty, made.values)).then_some(made)));
            inner.sort_by_key(|made| made.text[1].len());
            inner
                .iter()
                .take_while(|_| self.budget.get() > BUDGETS[0])
                .for_each(|through| self.each(Some(through), true, &mut |made| found.push(made)));
        }
        let count = self.registers.iter().take_while(|own| own.text[0].starts_with('?')).count();
        for sequence in offered.filter(|_| count > 0) {
            let assignments = (0..count.pow(3)).map(|code| [code % count, code / count % count, code / count / count]);
            found.extend(
                assignments
                    .filter_map(|variables| self.fill(sequence, variables, true))
                    .find(|made| made.size < self.size),
            );
        }
        found.sort_by_key(|made| (made.size, made.text[1].len(), made.text[1].clone()));
        found.dedup_by(|one, other| one.text == other.text);
        found.truncate(MOST_RESULTS);
        found
    }

    /// An offered sequence, on these of the fragment's variables.
    fn fill(&self, tree: &Expr, variables: [usize; 3], is_root: bool) -> Option<Operand> {
        match tree.kind {
            Kind::Variable(index) => Some(self.registers[*variables.get(index)?].clone()),
            Kind::Literal(bits) => {
                let known = self.numbers.iter().find(|number| number.values[0] == bits).cloned();
                Some(known.unwrap_or_else(|| number(bits as i64, (bits as i64).to_string())))
            }
            Kind::Inst(id) if self.records.binary_search(&id).is_ok() && self.suits(&self.isa[id], is_root) => {
                let args: Vec<Operand> =
                    tree.args.iter().map(|arg| self.fill(arg, variables, false)).collect::<Option<_>>()?;
                self.apply(&self.isa[id], &Vec::from_iter(&args), is_root)
            }
            _ => None,
        }
    }

    /// Whether an instruction can be the last of an equivalent, or else an earlier one.
    fn suits(&self, record: &Instruction, is_root: bool) -> bool {
        let (ty, own) = (self.term.ty, record.meaning.ty);
        let may_load = record.effect == Some(Op::Load) && self.term.any(&mut |expr| expr.op() == Some(Op::Load));
        match (is_root, ty) {
            (true, Ty::EFFECT) => record.meaning.op() == self.term.op(),
            _ => {
                record.has_result()
                    && (record.effect.is_none() || may_load)
                    && (!is_root || self.isa.registers.shares_bits(ty, own))
            }
        }
    }

    fn fits(&self, role: Role, operand: &Operand) -> bool {
        match (role, operand.ty) {
            (Role::Use { ty, .. }, Some(own)) => self.isa.registers.shares_bits(own, ty),
            (Role::Immediate(range), None) => range.holds(operand.values[0] as i64),
            _ => false,
        }
    }

    /// Visits each instruction that leaves room for what must follow, on the free operands and on `through` exactly once.
    fn each(&self, through: Option<&Operand>, is_root: bool, visit: &mut dyn FnMut(Operand)) {
        let (spent, all) = (through.map_or(0, |through| through.size), self.records.iter().map(|&id| &self.isa[id]));
        let last = all.clone().map(|record| record.size).filter(|&size| size > 0 && !is_root).min().unwrap_or(0);
        for record in all
            .filter(|record| record.size > 0 && spent + cost(record) + last < self.size && self.suits(record, is_root))
        {
            let offered = || self.registers.iter().chain(through).chain(&self.numbers);
            let roles = record.operands.iter().map(|operand| operand.role).filter(|role| role.is_input());
            let choices =
                Vec::from_iter(roles.map(|role| Vec::from_iter(offered().filter(|operand| self.fits(role, operand)))));
            let (count, mut operations) = (choices.iter().map(Vec::len).product::<usize>(), 0);
            record.meaning.visit(&mut |_| operations += 1);
            // One instruction with many operands must leave something for the others.
            if count * operations > self.budget.get() / 4 {
                continue;
            }
            self.budget.set(self.budget.get() - count * operations);
            for mut number in 0..count {
                let pick = |among: &Vec<_>| {
                    let picked = among[number % among.len()];
                    number /= among.len();
                    picked
                };
                let operands: SmallVec<[&Operand; 6]> = choices.iter().map(pick).collect();
                if operands.iter().map(|operand| operand.size).sum::<u32>() == spent {
                    self.apply(record, &operands, is_root).into_iter().for_each(&mut *visit);
                }
            }
        }
    }

    fn apply(&self, record: &Instruction, args: &[&Operand], is_root: bool) -> Option<Operand> {
        let (mut values, compared) =
            ([0; SAMPLES], if self.term.ty == Ty::EFFECT { u64::MAX } else { self.term.ty.mask() });
        for (sample, value) in values.iter_mut().enumerate() {
            let mut given = args.iter();
            let held = |role: Role| match role.is_input().then(|| given.next()).flatten() {
                Some(arg) => {
                    self.fits(role, arg).then(|| arg.values[sample] | arg.ty.map_or(0, |ty| JUNK & !ty.mask()))
                }
                None => Some(0),
            };
            let inputs: SmallVec<[u64; 7]> =
                record.operands.iter().map(|operand| operand.role).map(held).collect::<Option<_>>()?;
            *value = outcome(&record.meaning, &inputs)
                .filter(|value| !is_root || value & compared == self.wanted[sample])?;
        }
        let text = |way: usize| {
            let texts: String = args.iter().map(|operand| format!(" {}", operand.text[way])).collect();
            format!("({}{texts})", record.name)
        };
        let size = cost(record) + args.iter().map(|operand| operand.size).sum::<u32>();
        Some(Operand { text: [text(0), text(1)], ty: Some(record.meaning.ty), values, size })
    }
}
