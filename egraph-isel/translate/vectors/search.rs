//! Finds the fewest instructions that move bytes as wanted, among the permutations that their meanings give.

use crate::rules::{Isa, Permutation, Role};
use crate::translate::parts::Byte;
use crate::translate::prelude::*;

pub enum Plan<'m> {
    /// The bytes lie so already: `Of` is where they start.
    Given(Byte),
    /// With a plan for each source, by operand.
    Move(&'m Permutation, Vec<(usize, Plan<'m>)>),
}

impl Plan<'_> {
    fn cost(&self, isa: &Isa) -> u32 {
        match self {
            Self::Given(start) => 4 * u32::from(*start == Byte::Zero),
            Self::Move(last, sources) => last.cost(isa) + sources.iter().map(|own| own.1.cost(isa)).sum::<u32>(),
        }
    }
}

/// Where the bytes start, if they are zeros or one run that is aligned to `unit`.
pub fn run_of(wanted: &[Byte], unit: usize) -> Option<Byte> {
    let mut start = Byte::Any;
    for (place, &byte) in wanted.iter().enumerate() {
        let own = match byte {
            Byte::Any => continue,
            Byte::Zero => Byte::Zero,
            Byte::Of(value, at) => Byte::Of(value, at.checked_sub(place).filter(|start| start % unit == 0)?),
        };
        if std::mem::replace(&mut start, own) != own && wanted[..place].iter().any(|&earlier| earlier != Byte::Any) {
            return None;
        }
    }
    Some(start)
}

pub struct Search<'m> {
    isa: &'m Isa,
    /// Those that the processor has, with the sizes of their operands.
    moves: Vec<(&'m Permutation, Vec<u32>)>,
}

impl<'m> Search<'m> {
    pub fn new(cx: &Context<'m>) -> Self {
        let usable = cx.isa.permutations().iter().filter(|own| cx.features.contains(cx.isa[own.id].requires));
        Self { isa: cx.isa, moves: usable.map(|own| (own, own.sizes(cx.isa))).collect() }
    }

    /// One instruction, or one whose sources take another each. `wanted` fills a register.
    pub fn plan(&self, wanted: &[Byte]) -> Option<Plan<'m>> {
        let direct = self.in_one_step(wanted);
        if direct.as_ref().is_some_and(|plan| plan.cost(self.isa) <= 8) {
            return direct;
        }
        let mut failed = Set::default();
        let mut source = |(operand, bytes): (usize, Vec<Byte>)| {
            if failed.contains(&bytes) {
                return None;
            }
            let plan = run_of(&bytes, bytes.len()).map(Plan::Given).or_else(|| self.in_one_step(&bytes));
            failed.extend(plan.is_none().then_some(bytes));
            Some((operand, plan?))
        };
        let plans = self.moves.iter().filter_map(|(last, sizes)| {
            Some(Plan::Move(last, sources(last, sizes, wanted)?.into_iter().map(&mut source).collect::<Option<_>>()?))
        });
        direct.into_iter().chain(plans).min_by_key(|plan| plan.cost(self.isa))
    }

    pub fn in_one_step(&self, wanted: &[Byte]) -> Option<Plan<'m>> {
        // Most instructions leave most bytes in place, so one that moves rules them out soonest.
        let moved = wanted.iter().enumerate().find_map(|(place, &byte)| match byte {
            Byte::Of(_, at) if at % wanted.len() != place => Some((place, at)),
            _ => None,
        });
        let may_fit = |(own, sizes): &&(&Permutation, Vec<u32>)| {
            let brings = |(place, at): (usize, usize)| {
                own.bytes[place]
                    .is_some_and(|(operand, byte)| at % sizes[usize::from(operand)] as usize == usize::from(byte))
            };
            own.bytes.len() == wanted.len() && moved.is_none_or(brings)
        };
        let plans = self.moves.iter().filter(may_fit).filter_map(|(own, sizes)| {
            let given =
                |(operand, bytes): (usize, Vec<Byte>)| Some((operand, Plan::Given(run_of(&bytes, bytes.len())?)));
            Some(Plan::Move(own, sources(own, sizes, wanted)?.into_iter().map(given).collect::<Option<_>>()?))
        });
        plans.take(4).min_by_key(|plan| plan.cost(self.isa))
    }
}

/// What each source of an instruction must hold for it to yield the wanted bytes.
fn sources(own: &Permutation, sizes: &[u32], wanted: &[Byte]) -> Option<Vec<(usize, Vec<Byte>)>> {
    if own.bytes.len() != wanted.len() {
        return None;
    }
    let mut all = Vec::from_iter(sizes.iter().map(|&size| vec![Byte::Any; size as usize]));
    for (&byte, from) in wanted.iter().zip(&own.bytes).filter(|pair| *pair.0 != Byte::Any) {
        let held = match *from {
            Some((operand, at)) => std::mem::replace(&mut all[usize::from(operand)][usize::from(at)], byte),
            None => Byte::Zero,
        };
        if held != byte && held != Byte::Any {
            return None;
        }
    }
    Some(all.into_iter().enumerate().filter(|source| !source.1.is_empty()).collect())
}

/// The inputs of an instruction: its numbers, and its sources by operand.
pub fn inputs(b: &mut Builder, isa: &Isa, own: &Permutation, sources: &[(usize, Value)]) -> Vec<Value> {
    let input = |(index, number): (usize, &Option<u64>)| match (isa[own.id].operands[index].role, *number) {
        (Role::Use { ty, .. }, Some(number)) => Some(b.constant(ty, number)),
        (_, Some(number)) => Some(b.constant(Ty::I64, number)),
        _ => sources.iter().find(|source| source.0 == index).map(|source| source.1),
    };
    own.numbers.iter().enumerate().filter_map(input).collect()
}
