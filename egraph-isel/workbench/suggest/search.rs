//! Finds one or two instructions that agree with a fragment on sample inputs.

use quickcheck::Gen;
use smallvec::SmallVec;

use super::fragments::{CONSTANTS, Fragment, VARIABLES};
use crate::ops::{Op, Ty, evaluate};
use crate::prove::interesting;
use crate::rules::{Expr, Features, Instruction, Isa, Kind, Role};
use crate::support::Set;

const SAMPLES: usize = 24;
/// What lies above a narrow value.
const JUNK: u64 = 0xa5c3_96e1_7b2d_48f0;
const MOST_RESULTS: usize = 6;

/// Something that an instruction can be given.
#[derive(Clone)]
pub struct Operand {
    /// Its text with numbers, and with the fragment's constants as variables.
    pub text: [String; 2],
    /// `None` for an immediate.
    ty: Option<Ty>,
    values: [u64; SAMPLES],
    size: u32,
}

struct Search<'a> {
    isa: &'a Isa,
    records: Vec<&'a Instruction>,
    numbers: Vec<Operand>,
}

/// The right sides that are smaller than `size`, the smallest first.
pub fn equivalents(fragment: &Fragment, isa: &Isa, features: Features, size: u32) -> Vec<Operand> {
    let source = &mut Gen::from_size_and_seed(256, 0);
    let variable = |(&ty, name): (&Ty, &str)| {
        let values = std::array::from_fn(|_| interesting(source, ty) & ty.mask());
        Operand { text: [name.into(), name.into()], ty: Some(ty), values, size: 0 }
    };
    let variables: Vec<Operand> = fragment.variables.iter().zip(VARIABLES).map(variable).collect();
    let wanted: [u64; SAMPLES] = std::array::from_fn(|sample| value_of(&fragment.term, &variables, sample));
    let is_plain = |role: Role| match role {
        Role::Def { ty, .. } | Role::Use { ty, .. } => ty.is_int(),
        _ => matches!(role, Role::Immediate(_)),
    };
    let is_usable = |record: &&Instruction| {
        let computes = record.effect.is_none() && record.operands.iter().all(|operand| is_plain(operand.role));
        computes && (1..size).contains(&record.size) && features.contains(record.requires)
    };
    let search =
        Search { isa, records: isa.instructions.iter().filter(is_usable).collect(), numbers: numbers(fragment) };
    let (ty, mut found, mut seen, mut inner) = (fragment.term.ty, Vec::new(), Set::default(), Vec::new());
    let keep =
        |made: &Operand| inner.extend((made.size < size && seen.insert((made.ty, made.values))).then(|| made.clone()));
    search.each(&variables, None, size, |_| true, keep);
    let mut look = |through: Option<&Operand>| {
        let agrees = |(sample, value): (usize, u64)| value & ty.mask() == wanted[sample];
        let keep = |made: &Operand| {
            found.extend(made.ty.is_some_and(|own| isa.registers.shares_bits(ty, own)).then(|| made.clone()))
        };
        search.each(&variables, through, size, agrees, keep);
    };
    look(None);
    inner.iter().for_each(|through| look(Some(through)));
    found.sort_by_key(|made| (made.size, made.text[1].len()));
    found.truncate(MOST_RESULTS);
    found
}

fn value_of(term: &Expr, variables: &[Operand], sample: usize) -> u64 {
    match (term.kind, term.args.first().map(|first| first.kind)) {
        (Kind::Variable(index), _) => variables[index].values[sample],
        (Kind::Op(Op::Const), Some(Kind::Literal(bits))) => bits,
        _ => {
            let args: Vec<u64> = term.args.iter().map(|arg| value_of(arg, variables, sample)).collect();
            term.op().and_then(|op| evaluate(op, term.ty, term.args[0].ty, &args)).unwrap_or(0)
        }
    }
}

/// The immediates worth trying, each with the simplest way to compute it from the fragment's constants.
fn numbers(fragment: &Fragment) -> Vec<Operand> {
    let named = || fragment.constants.iter().map(|constant| constant.2).zip(CONSTANTS);
    let mut all: Vec<(i64, String)> = named().map(|(value, name)| (value, name.into())).collect();
    for (value, name) in named() {
        all.extend([
            (value.wrapping_neg(), format!("(- 0 {name})")),
            (!value, format!("(~ {name})")),
            (value.wrapping_add(1), format!("(+ {name} 1)")),
            (value.wrapping_sub(1), format!("(- {name} 1)")),
            (value.count_ones().into(), format!("(popcount i64 {name})")),
            (value.trailing_zeros().into(), format!("(lowest-bit {name})")),
        ]);
        for (other, second) in named().filter(|other| other.1 != name) {
            all.push((value.wrapping_add(other), format!("(+ {name} {second})")));
            all.push((value.wrapping_sub(other), format!("(- {name} {second})")));
            all.push((value.unbounded_shl(other as u32), format!("(<< {name} {second})")));
        }
    }
    all.extend([0, 1, -1, i64::from(fragment.term.ty.bits()) - 1].map(|value| (value, value.to_string())));
    let mut seen = Set::default();
    all.retain(|number| seen.insert(number.0));
    let operand = |(value, general): (i64, String)| Operand {
        text: [value.to_string(), general],
        ty: None,
        values: [value as u64; SAMPLES],
        size: 0,
    };
    all.into_iter().map(operand).collect()
}

impl Search<'_> {
    /// Visits each instruction below `size` whose results pass `test`, on the variables and on `through` exactly once.
    fn each(
        &self,
        variables: &[Operand],
        through: Option<&Operand>,
        size: u32,
        test: impl Fn((usize, u64)) -> bool,
        mut visit: impl FnMut(&Operand),
    ) {
        let spent = through.map_or(0, |through| through.size);
        for record in self.records.iter().filter(|record| spent + record.size < size) {
            let choices = |role: Role| -> Vec<&Operand> {
                let fits = |operand: &&Operand| match (role, operand.ty) {
                    (Role::Use { ty, .. }, Some(own)) => self.isa.registers.shares_bits(own, ty),
                    (Role::Immediate(range), None) => range.holds(operand.values[0] as i64),
                    _ => false,
                };
                variables.iter().chain(through).chain(&self.numbers).filter(fits).collect()
            };
            let choices: Vec<Vec<&Operand>> =
                record.operands[1..].iter().map(|operand| choices(operand.role)).collect();
            for mut number in 0..choices.iter().map(Vec::len).product() {
                let pick = |among: &Vec<_>| {
                    let picked = among[number % among.len()];
                    number /= among.len();
                    picked
                };
                let operands: SmallVec<[&Operand; 6]> = choices.iter().map(pick).collect();
                if operands.iter().map(|operand| operand.size).sum::<u32>() == spent {
                    self.apply(record, &operands, &test).inspect(&mut visit);
                }
            }
        }
    }

    fn apply(&self, record: &Instruction, args: &[&Operand], test: impl Fn((usize, u64)) -> bool) -> Option<Operand> {
        let mut values = [0; SAMPLES];
        for (sample, value) in values.iter_mut().enumerate() {
            let held = |operand: &&Operand| operand.values[sample] | operand.ty.map_or(0, |ty| JUNK & !ty.mask());
            let inputs: SmallVec<[u64; 7]> = std::iter::once(0).chain(args.iter().map(held)).collect();
            *value = record.meaning.evaluate(&mut &inputs[..]).filter(|&value| test((sample, value)))?;
        }
        let text = |way: usize| {
            let texts: String = args.iter().map(|operand| format!(" {}", operand.text[way])).collect();
            format!("({}{texts})", record.name)
        };
        let size = record.size + args.iter().map(|operand| operand.size).sum::<u32>();
        Some(Operand { text: [text(0), text(1)], ty: Some(record.meaning.ty), values, size })
    }
}
