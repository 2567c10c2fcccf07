//! Arithmetic on integers. Whatever is no polynomial becomes an atom, with a definition.

use std::ops::{Add, Mul, Sub};

use num_bigint::BigInt;

use super::polynomial::{Polynomial, Range};
use crate::prove::prelude::*;

/// An integer, and a range that holds it.
#[derive(Clone)]
pub struct Number {
    pub value: Polynomial,
    pub range: Range,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Definition {
    /// Any number in its range. Each has its own name.
    Free(usize),
    Floor(Polynomial, BigInt),
    /// Of two natural numbers. It is anything in its range if the divisor is zero.
    Quotient(Polynomial, Polynomial),
    /// The second if the first is negative, and otherwise the third.
    Choice([Polynomial; 3]),
    /// An operation on words of which little is known, with the types of its result and its first operand.
    Opaque(Op, [Ty; 2], Vec<Polynomial>),
}

#[derive(Default)]
pub struct Atoms {
    pub all: Vec<(Definition, Range)>,
    known: Map<Definition, Number>,
}

impl Number {
    pub fn new(value: impl Into<BigInt> + Clone) -> Self {
        Self { value: Polynomial::number(value.clone()), range: Range::exactly(value) }
    }

    pub fn within(self, range: Range) -> Self {
        Self { range: self.range.within(range), ..self }
    }
}

macro_rules! operator {
    ($trait:ident $method:ident) => {
        impl $trait for &Number {
            type Output = Number;

            fn $method(self, other: Self) -> Number {
                Number { value: (&self.value).$method(&other.value), range: (&self.range).$method(&other.range) }
            }
        }
    };
}

operator!(Add add);
operator!(Sub sub);
operator!(Mul mul);

impl Atoms {
    pub fn atom(&mut self, definition: Definition, range: Range) -> Number {
        if range.least == range.most {
            return Number::new(range.least);
        }
        let add = |definition: &Definition| {
            self.all.push((definition.clone(), range.clone()));
            Number { value: Polynomial::atom(self.all.len() - 1), range: range.clone() }
        };
        self.known.entry(definition).or_insert_with_key(add).clone().within(range)
    }

    pub fn free(&mut self, range: Range) -> Number {
        self.atom(Definition::Free(self.all.len()), range)
    }

    pub fn range(&self, value: &Polynomial) -> Range {
        value.range(|atom| self.all[atom].1.clone())
    }

    /// Terms may have cancelled, which the range of an operation does not show.
    pub fn tighten(&self, number: Number) -> Number {
        let range = self.range(&number.value);
        number.within(range)
    }

    pub fn floor(&mut self, number: &Number, divisor: &BigInt) -> Number {
        let range = number.range.floor(divisor);
        if range.least == range.most {
            return Number::new(range.least);
        }
        let (whole, rest) = number.value.split(divisor);
        let of_rest = self.range(&rest).floor(divisor);
        let part = self.atom(Definition::Floor(rest, divisor.clone()), of_rest);
        self.tighten(Number { value: &whole + &part.value, range })
    }

    pub fn modulo(&mut self, number: &Number, divisor: &BigInt) -> Number {
        let multiple = &self.floor(number, divisor) * &Number::new(divisor.clone());
        self.tighten(number - &multiple).within(Range::new(0, divisor - 1))
    }

    /// Of natural numbers. The remainder by zero is the dividend.
    pub fn divide(&mut self, dividend: &Number, divisor: &Number) -> (Number, Number) {
        let [least, most] = [&divisor.range.least, &divisor.range.most].map(|bound| bound.max(&1.into()).clone());
        let quotient = match divisor.value.constant() {
            Some(_) => self.floor(dividend, &least),
            None => {
                let range = Range::new(&dividend.range.least / &most, &dividend.range.most / &least);
                self.atom(Definition::Quotient(dividend.value.clone(), divisor.value.clone()), range)
            }
        };
        let limit = if divisor.range.least > BigInt::ZERO { most - 1 } else { dividend.range.most.clone() };
        let remainder = (dividend - &(&quotient * divisor)).within(Range::new(0, limit));
        (quotient, self.tighten(remainder))
    }

    /// Any natural multiple of a natural number, within a range.
    pub fn multiple(&mut self, divisor: &Number, range: Range) -> Number {
        let quotient = self.free(Range::new(0, range.most.clone()));
        let value = &quotient.value * &divisor.value;
        self.known.insert(Definition::Quotient(value.clone(), divisor.value.clone()), quotient);
        Number { value, range }
    }

    pub fn if_negative(&mut self, test: &Number, then: &Number, otherwise: &Number) -> Number {
        let test = self.tighten(test.clone());
        if test.range.most < BigInt::ZERO {
            return then.clone();
        } else if test.range.least >= BigInt::ZERO || then.value == otherwise.value {
            return otherwise.clone();
        }
        let (one, other) = (then.range.clone(), otherwise.range.clone());
        let range = Range::new(one.least.min(other.least), one.most.max(other.most));
        self.atom(Definition::Choice([test.value, then.value.clone(), otherwise.value.clone()]), range)
    }

    /// 1 or 0.
    pub fn is_less(&mut self, left: &Number, right: &Number) -> Number {
        self.if_negative(&(left - right), &Number::new(1), &Number::new(0))
    }
}
