//! Writes what is left of a claim in one region as linear arithmetic, with the laws of products and quotients.

use std::collections::BTreeSet;

use num_bigint::BigInt;
use symbolic_expressions::Sexp;

use super::atoms::{Atoms, Definition, Number};
use super::polynomial::{Monomial, Polynomial, Range};
use super::regions::Part;
use super::words::Words;
use crate::prove::claim::Claim;
use crate::prove::prelude::*;
use crate::prove::smt::{joined, smt};

struct Script<'a> {
    atoms: &'a Atoms,
    monomials: BTreeSet<Monomial>,
    facts: Vec<Sexp>,
}

/// Granlund and Montgomery's lemma. Let `q = x div d` for a natural `x` up to `limit`, `m = n div d + 1`, and
/// `e = m * d - n`. If `e * limit` stays below `n`, then `x * m div n` is `q`. The operands are `x`, `n`, `q * n`,
/// `x * m` and `e * limit`.
fn reciprocal_law([x, n, low, product, error]: [&Sexp; 5]) -> Sexp {
    let high = smt!("+" low n);
    smt!("and" ("<=" low product) ("=>" (">" x "0") ("<" low product))
        ("=>" ("<=" error n) ("<=" product high)) ("=>" ("<" error n) ("<" product high)))
}

/// Satisfiable if that lemma is false. It holds of real numbers already, for which the question is decidable.
pub fn lemma() -> Vec<Sexp> {
    let names = ["x", "limit", "d", "n", "q", "m", "e"];
    let [x, limit, d, n, q, m, e] = &names.map(|name| Sexp::String(name.into()));
    let quotient = smt!("<=" "0" ("-" x ("*" q d)) ("-" d "1"));
    let given = smt!("and" ("<=" "0" x limit) (">" d "0") (">" n "0") quotient ("=" e ("-" ("*" m d) n)) (">" e "0"));
    let law = reciprocal_law([x, n, &smt!("*" q n), &smt!("*" x m), &smt!("*" e limit)]);
    names
        .map(|name| smt!("declare-const" name "Real"))
        .into_iter()
        .chain([smt!("assert" given), smt!("assert" ("not" law))])
        .collect()
}

/// Satisfiable if the claim may fail in the region. `None` where it plainly holds.
pub fn script(claim: &Claim, region: &[Part]) -> Option<Vec<Sexp>> {
    let (mut words, mut assumptions) = (Words::in_region(claim, region), Vec::new());
    let is_possible = |number: &Number| number.range.most > BigInt::ZERO;
    for assumption in &claim.assumptions {
        let word = words.word(assumption);
        assumptions.push(Some(words.unsigned(&word, 1)).filter(is_possible)?);
    }
    let mut differences = Vec::new();
    for obligation in &claim.obligations {
        let difference = &words.word(&obligation.left) - &words.word(&obligation.right);
        differences.extend(Some(words.unsigned(&difference, obligation.left.ty.bits())).filter(is_possible));
    }
    let failure = differences.into_iter().reduce(|sum, other| &sum + &other)?;
    let mut script = Script { atoms: &words.atoms, monomials: BTreeSet::new(), facts: Vec::new() };
    for positive in assumptions.iter().chain([&failure]) {
        let term = script.term(&positive.value);
        script.facts.push(smt!(">" term "0"));
    }
    (0..words.atoms.all.len()).for_each(|atom| script.define(atom));
    script.monomials.clone().iter().for_each(|monomial| script.bound(monomial));
    let functions = ["quotient", "remainder"].map(|name| smt!("declare-fun" name ("Int" "Int") "Int"));
    let variables = script.monomials.iter().map(|monomial| smt!("declare-const" {name(monomial)} "Int"));
    Some(
        functions
            .into_iter()
            .chain(variables)
            .chain([smt!("assert" {joined("and", script.facts.drain(..))})])
            .collect(),
    )
}

fn name(monomial: &Monomial) -> Sexp {
    Sexp::String(monomial.iter().map(|atom| format!("a{atom}")).collect())
}

fn integer(value: &BigInt) -> Sexp {
    let digits = Sexp::String(value.magnitude().to_string());
    if *value < BigInt::ZERO { smt!("-" digits) } else { digits }
}

impl Script<'_> {
    fn term(&mut self, value: &Polynomial) -> Sexp {
        self.monomials.extend(value.0.keys().filter(|monomial| !monomial.is_empty()).cloned());
        let term = |(monomial, factor): (&Monomial, &BigInt)| match monomial.is_empty() {
            true => integer(factor),
            false => smt!("*" {integer(factor)} {name(monomial)}),
        };
        joined("+", value.0.iter().map(term).chain([integer(&BigInt::ZERO)]))
    }

    fn define(&mut self, atom: usize) {
        let (own, atoms) = (Polynomial::atom(atom), self.atoms);
        let value = self.term(&own);
        let fact = match &atoms.all[atom].0 {
            Definition::Floor(dividend, divisor) => {
                smt!("<=" "0" {self.term(&(dividend - &(&own * &Polynomial::number(divisor.clone()))))} {integer(&(divisor - 1))})
            }
            Definition::Choice([test, then, otherwise]) => {
                smt!("=" value ("ite" ("<" {self.term(test)} "0") {self.term(then)} {self.term(otherwise)}))
            }
            Definition::Quotient(dividend, divisor) => {
                let [x, d, rest] = [dividend, divisor, &(dividend - &(&own * divisor))].map(|value| self.term(value));
                let reciprocals = joined("and", self.reciprocal_laws(&own, dividend, divisor));
                smt!("=>" (">" d "0") ("and" ("<=" "0" rest ("-" d "1")) ("<=" value x) ("=>" ("<" x d) ("and" ("=" value "0") ("=" rest x)))
                    ("=" value ("quotient" x d)) ("=" rest ("remainder" x d)) reciprocals))
            }
            Definition::Opaque(Op::And, _, args) => {
                smt!("and" ("<=" value {self.term(&args[0])}) ("<=" value {self.term(&args[1])}))
            }
            Definition::Free(_) | Definition::Opaque(..) => return,
        };
        self.facts.push(fact);
    }

    /// The lemma, for each constant that the claim divides by the same divisor.
    fn reciprocal_laws(&mut self, quotient: &Polynomial, dividend: &Polynomial, divisor: &Polynomial) -> Vec<Sexp> {
        let (mut laws, atoms) = (vec![Sexp::String("true".into())], self.atoms);
        for (atom, (definition, _)) in atoms.all.iter().enumerate() {
            let Definition::Quotient(scale, same) = definition else { continue };
            if same == divisor && scale.constant().is_some_and(|scale| scale > BigInt::ZERO) {
                let factor = &Polynomial::atom(atom) + &Polynomial::number(1);
                let error = &(&(&factor * divisor) - scale) * &Polynomial::number(atoms.range(dividend).most);
                let terms =
                    [dividend, scale, &(quotient * scale), &(dividend * &factor), &error].map(|value| self.term(value));
                laws.push(reciprocal_law(terms.each_ref()));
            }
        }
        laws
    }

    /// Its range, and for a product of two atoms McCormick's envelope: their distances from their bounds multiply to no less
    /// than zero.
    fn bound(&mut self, monomial: &Monomial) {
        let Range { least, most } = self.atoms.range(&[(monomial.clone(), 1.into())].into_iter().collect());
        self.facts.push(smt!("<=" {integer(&least)} {name(monomial)} {integer(&most)}));
        let &[left, right] = &monomial[..] else { return };
        let distances = |atom: usize| {
            let (value, range) = (Polynomial::atom(atom), self.atoms.all[atom].1.clone());
            [&value - &Polynomial::number(range.least), &Polynomial::number(range.most) - &value]
        };
        let (left, right) = (distances(left), distances(right));
        for product in left.iter().flat_map(|left| right.iter().map(move |right| left * right)) {
            let term = self.term(&product);
            self.facts.push(smt!(">=" term "0"));
        }
    }
}
