//! What the meanings of instructions depend on, and why a run may not go on.

use std::cell::RefCell;

use super::value::{Object, Scalar, leaves};
use crate::ir::{Attachment, Flags, FloatKind, Inst, Layout, Module, Type, TypeId};
use crate::symbolic::{FALSE, TRUE, Term, Terms, mask};

/// An instruction that stops has changed nothing, so it can run again once more is known.
#[derive(Debug)]
pub enum Stop {
    /// It needs to know whether this holds.
    Fork(Term),
    /// It needs to know this value.
    Choose(Term),
    /// It needs to know that this object lies at this address.
    Place(Object, u64),
    /// The IR's behaviour is undefined, which permits anything.
    Undefined,
    /// This run, or this kind of run, cannot tell.
    Inconclusive(String),
    Unsupported(String),
    /// The code has done something else than the IR.
    Differs,
}

impl Stop {
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("{what} is not modelled"))
    }
}

pub struct Semantics<'a> {
    pub module: &'a Module,
    pub layout: &'a Layout<'a>,
    pub terms: &'a Terms,
    pub address: &'a dyn Fn(Object) -> u64,
    pub is_concrete: bool,
    /// Whether a symbolic run rounds a product and a sum once, where it may.
    pub fuses: bool,
    /// What the options and the function's attributes permit for all arithmetic on floats.
    pub permitted: Flags,
    /// What must hold for the instructions so far to be defined.
    pub assumptions: RefCell<Vec<Term>>,
}

impl<'a> Semantics<'a> {
    pub fn new(
        module: &'a Module,
        layout: &'a Layout<'a>,
        terms: &'a Terms,
        address: &'a dyn Fn(Object) -> u64,
    ) -> Self {
        Self {
            module,
            layout,
            terms,
            address,
            is_concrete: false,
            fuses: false,
            permitted: Flags::empty(),
            assumptions: RefCell::default(),
        }
    }

    pub fn flags(&self, inst: &Inst) -> Flags {
        let is_loose = inst.attachments.get(Attachment::Accuracy).is_some();
        inst.flags | self.permitted | if is_loose { Flags::APPROXIMATE } else { Flags::empty() }
    }

    pub fn assume(&self, condition: Term) -> Result<(), Stop> {
        self.assumptions.borrow_mut().extend(condition.node.map(|_| condition));
        if condition == FALSE { Err(Stop::Undefined) } else { Ok(()) }
    }

    /// The bits of a value whose use is undefined unless all of them are defined.
    pub fn defined(&self, scalar: &Scalar) -> Result<Term, Stop> {
        self.assume(if scalar.undefined == 0 { scalar.poison.negated() } else { FALSE }).map(|()| scalar.term)
    }

    /// A value that the IR does not fix, though it is no poison.
    pub fn unknown(&self, bits: u32, what: &str) -> Result<Scalar, Stop> {
        if self.is_concrete {
            Ok(Scalar::undefined(bits))
        } else {
            Err(Stop::Inconclusive(format!("{what} is not modelled")))
        }
    }

    /// A result that depends on all bits of its operands, and is also poison if `poison` holds.
    pub fn derived(&self, term: Term, operands: &[Scalar], poison: Term) -> Scalar {
        let poison = operands.iter().fold(poison, |any, operand| self.either(any, operand.poison));
        let undefined = if operands.iter().any(|operand| operand.undefined != 0) { mask(term.bits) } else { 0 };
        Scalar { term, poison, undefined, origin: None }
    }

    pub fn either(&self, one: Term, other: Term) -> Term {
        match (one, other) {
            (FALSE, own) | (own, FALSE) => own,
            (TRUE, _) | (_, TRUE) => TRUE,
            _ => self.terms.or(one, other),
        }
    }

    /// The width of a scalar, or of a vector's lane.
    pub fn lane_bits(&self, ty: TypeId) -> Result<u32, Stop> {
        let lane = self.module.types.lane(ty);
        match self.module.types[lane] {
            Type::Int(129..) | Type::Float(FloatKind::Half | FloatKind::BFloat) => {
                Err(Stop::unsupported(format!("the type `{}`", self.module.types.show(lane))))
            }
            _ => Ok(self.layout.bits(lane)),
        }
    }

    /// The offset, the type and the width of each scalar.
    pub fn leaves(&self, ty: TypeId) -> Result<Vec<(u64, TypeId, u32)>, Stop> {
        let all = leaves(self.layout, ty).ok_or_else(|| Stop::unsupported("a value of more than 1024 scalars"))?;
        all.into_iter().map(|(offset, ty)| Ok((offset, ty, self.lane_bits(ty)?))).collect()
    }

    /// The same bits as scalars of another width.
    pub fn reinterpret(&self, scalars: &[Scalar], bits: u32) -> Vec<Scalar> {
        let (from, mut ordered) = (scalars[0].bits(), scalars.to_vec());
        if from == bits {
            return ordered;
        }
        let turn = |lanes: &mut Vec<Scalar>| {
            if self.layout.model.big_endian {
                lanes.reverse()
            }
        };
        turn(&mut ordered);
        let lane = |low: u32| {
            let (mut pieces, mut poison, mut undefined) = (Vec::new(), FALSE, 0);
            for index in low / from..(low + bits).div_ceil(from) {
                let (own, start) = (&ordered[index as usize], low.max(index * from));
                let (skipped, width) = (start - index * from, (low + bits).min(index * from + from) - start);
                pieces.push(self.terms.extract(own.term, skipped, width));
                poison = self.either(poison, own.poison);
                undefined |= (own.undefined >> skipped & mask(width)) << (start - low);
            }
            Scalar { term: self.terms.concat(&pieces), poison, undefined, origin: None }
        };
        let mut lanes = (0..from * scalars.len() as u32).step_by(bits as usize).map(lane).collect();
        turn(&mut lanes);
        lanes
    }
}
