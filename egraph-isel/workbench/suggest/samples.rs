//! Tells computations apart by what they do on sample inputs.

use std::hash::BuildHasher;

use quickcheck::Gen;

use super::fragments::Fragment;
use crate::ops::{Op, Ty};
use crate::prove::interesting;
use crate::rules::{Environment, Expr};

pub const SAMPLES: usize = 64;
pub type Samples = [u64; SAMPLES];

/// Each access yields a hash of all that it is given.
struct Machine<'a> {
    operands: &'a [u64],
    effect: u64,
}

impl Environment for Machine<'_> {
    fn variable(&self, index: usize) -> u64 {
        self.operands[index]
    }

    fn special(&mut self, expr: &Expr, args: &[u64]) -> Option<u64> {
        let op = expr.op().filter(|op| matches!(op, Op::Load | Op::Store | Op::Branch))?;
        self.effect = fxhash::FxBuildHasher::default().hash_one((op, expr.written_type().bits(), args)).rotate_left(29);
        Some(self.effect)
    }
}

/// The value of a term or of a meaning, or a hash of its effect.
pub fn outcome(expr: &Expr, operands: &[u64]) -> Option<u64> {
    let mut machine = Machine { operands, effect: 0 };
    let value = expr.evaluate(&mut machine)?;
    Some(if expr.ty == Ty::EFFECT { machine.effect } else { value })
}

/// For each variable. Every other sample lies where a comparison may change: beside a constant, or another variable.
pub fn inputs(fragment: &Fragment) -> Vec<Samples> {
    let (source, mut all) = (&mut Gen::from_size_and_seed(256, 0), Vec::<Samples>::new());
    let numbers = fragment.constants.iter().flat_map(|constant| [constant.2 as u64, constant.2.wrapping_neg() as u64]);
    let numbers = Vec::from_iter(numbers.chain([0]));
    for &ty in &fragment.variables {
        let draw = |sample: usize| {
            let near = Vec::from_iter(numbers.iter().copied().chain(all.iter().map(|other| other[sample])));
            let edge = source
                .choose(&near)
                .zip(source.choose(&[0, 0, 1, u64::MAX]))
                .map(|(base, step)| base.wrapping_add(*step));
            edge.filter(|_| sample % 2 == 1).unwrap_or_else(|| interesting(source, ty)) & ty.mask()
        };
        all.push(std::array::from_fn(draw));
    }
    all
}
