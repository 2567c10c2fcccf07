//! What a call of an intrinsic yields, by the meanings of the instructions that it stands for.

use super::meaning::{Environment, Lanes, evaluate, regroup};
use super::term::{TRUE, Term, Terms};
use crate::ops::{Op, Ty};
use crate::rules::{InstId, Intrinsic, Isa, Role};

/// The term loads or stores.
pub struct AccessesMemory;

struct Call<'a> {
    terms: &'a Terms,
    isa: &'a Isa,
    operands: Vec<Lanes>,
    specified: Term,
}

/// The lanes of the result, and when they are specified. `like` is their width and their number.
pub fn call_intrinsic(
    terms: &Terms,
    isa: &Isa,
    intrinsic: &Intrinsic,
    arguments: &[Lanes],
    like: (u32, usize),
) -> Result<(Lanes, Term), AccessesMemory> {
    let operand = |(role, lanes): (&Role, &Lanes)| match role {
        Role::Immediate(_) => Lanes::from_buf([terms.sext(lanes[0], 64)]),
        _ => lanes.clone(),
    };
    let operands = intrinsic.parameters.iter().zip(arguments).map(operand).collect();
    let mut call = Call { terms, isa, operands, specified: TRUE };
    let mut result = Lanes::new();
    for term in &intrinsic.terms {
        let lanes = evaluate(terms, term, &mut call)?;
        let bits = result.first().map_or(lanes[0].bits, |first| first.bits);
        result.extend(regroup(terms, &lanes, bits));
    }
    Ok((refit(terms, &result, like), call.specified))
}

/// The same bits as so many lanes of a width: their start, or they and zeros.
fn refit(terms: &Terms, lanes: &[Term], (bits, count): (u32, usize)) -> Lanes {
    let unit = bits.min(lanes[0].bits);
    let mut units = regroup(terms, lanes, unit);
    units.resize(count * (bits / unit) as usize, Term::constant(unit, 0));
    regroup(terms, &units, bits)
}

impl Environment for Call<'_> {
    type Stop = AccessesMemory;

    fn operand(&mut self, index: usize, ty: Ty) -> Result<Lanes, AccessesMemory> {
        Ok(refit(self.terms, &self.operands[index], (ty.bits(), ty.lanes())))
    }

    fn effect(&mut self, _: Op, _: Ty, _: &[Lanes]) -> Result<Lanes, AccessesMemory> {
        Err(AccessesMemory)
    }

    fn provided(&mut self, condition: Term, value: Term) -> Term {
        self.specified = self.terms.and(self.specified, condition);
        value
    }

    fn instruction(&mut self, id: InstId, ty: Ty, inputs: &[Lanes]) -> Result<Lanes, AccessesMemory> {
        let operands = [&[Lanes::new()], inputs].concat();
        let outer = std::mem::replace(&mut self.operands, operands);
        let result = evaluate(self.terms, &self.isa[id].meaning, self)?;
        self.operands = outer;
        Ok(refit(self.terms, &result, (ty.bits(), ty.lanes())))
    }
}
