//! What a rule claims, as pure expressions over free unknowns. The tester evaluates them, and the prover translates them.

use super::build::{parts, truth};
use super::prelude::*;
use crate::rules::InstId;

#[derive(Clone, PartialEq)]
pub struct Unknown {
    pub name: String,
    pub ty: Ty,
    pub role: UnknownRole,
    /// It is one lane of a wide vector.
    pub is_lane: bool,
}

impl Unknown {
    pub fn is_input(&self) -> bool {
        matches!(self.role, UnknownRole::Input | UnknownRole::Constant)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownRole {
    /// A value or an address that the rule matches, or the contents of memory.
    Input,
    /// A constant that the rule matches.
    Constant,
    /// The bits above a narrow operand.
    Junk,
    /// A mask of the bits that the analysis knows, or a bound on the sign bits that it knows.
    Knowledge,
}

/// Two things that must be equal.
#[derive(Clone, PartialEq)]
pub struct Obligation {
    pub what: &'static str,
    pub left: Expr,
    pub right: Expr,
}

#[derive(Clone, Default, PartialEq)]
pub struct Claim {
    pub unknowns: Vec<Unknown>,
    /// When the rule applies.
    pub assumptions: Vec<Expr>,
    pub obligations: Vec<Obligation>,
    /// The library routines whose stated meanings it rests on.
    pub routines: Vec<InstId>,
}

pub struct Counterexample {
    pub what: &'static str,
    pub inputs: Vec<(String, String)>,
    pub results: Option<[String; 2]>,
}

impl Claim {
    pub(super) fn require(&mut self, what: &'static str, left: Expr, right: Expr) {
        if left.ty.is_pair() {
            return parts(&left)
                .into_iter()
                .zip(parts(&right))
                .for_each(|(left, right)| self.require(what, left, right));
        }
        self.obligations.extend((left != right).then_some(Obligation { what, left, right }));
    }

    /// Whether some operation in it passes the test.
    pub fn has(&self, test: impl Fn(Op) -> bool) -> bool {
        let sides = self.obligations.iter().flat_map(|obligation| [&obligation.left, &obligation.right]);
        sides.chain(&self.assumptions).any(|side| side.any(&mut |expr| expr.op().is_some_and(&test)))
    }

    pub fn applies(&self, values: &[u64]) -> bool {
        self.assumptions.iter().all(|assumption| assumption.evaluate(&mut { values }) == Some(1))
    }

    /// The first obligation that these values of the unknowns break.
    pub fn refute(&self, values: &[u64]) -> Option<Counterexample> {
        let sides = |obligation: &Obligation| {
            [&obligation.left, &obligation.right].map(|side| side.evaluate(&mut { values }).unwrap_or(0))
        };
        let mut evaluated = self.obligations.iter().map(|obligation| (obligation, sides(obligation)));
        let (broken, results) = evaluated.find(|(_, [left, right])| left != right)?;
        let is_shown = |(unknown, value): &(&Unknown, &u64)| match unknown.role {
            UnknownRole::Input | UnknownRole::Constant => true,
            UnknownRole::Junk => **value != 0,
            UnknownRole::Knowledge => false,
        };
        let shown = self.unknowns.iter().zip(values).filter(is_shown);
        let inputs = shown.map(|(unknown, &value)| (unknown.name.clone(), unknown.ty.show(value)));
        let results = (broken.left != truth()).then(|| results.map(|bits| broken.left.ty.show(bits)));
        Some(Counterexample { what: broken.what, inputs: inputs.collect(), results })
    }
}
