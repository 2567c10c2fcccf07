//! Polynomials with integer coefficients, and the ranges of their values.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use num_bigint::BigInt;
use num_integer::Integer;

/// The atoms of a product, in order. The constant term has none.
pub type Monomial = Vec<usize>;

/// No coefficient is zero, so equal polynomials are written alike.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(pub BTreeMap<Monomial, BigInt>);

#[derive(Clone)]
pub struct Range {
    pub least: BigInt,
    pub most: BigInt,
}

pub fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

impl Polynomial {
    pub fn number(value: impl Into<BigInt>) -> Self {
        [(Monomial::new(), value.into())].into_iter().collect()
    }

    pub fn atom(atom: usize) -> Self {
        [(vec![atom], 1.into())].into_iter().collect()
    }

    pub fn constant(&self) -> Option<BigInt> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    /// As `divisor * whole + rest`, where the whole takes every term that the divisor divides.
    pub fn split(&self, divisor: &BigInt) -> (Self, Self) {
        let share = |(monomial, factor): (&Monomial, &BigInt)| {
            (monomial.is_empty() || factor.is_multiple_of(divisor))
                .then(|| (monomial.clone(), factor.div_floor(divisor)))
        };
        let whole: Self = self.0.iter().filter_map(share).collect();
        let rest = self - &(&whole * &Self::number(divisor.clone()));
        (whole, rest)
    }

    pub fn range(&self, of_atom: impl Fn(usize) -> Range) -> Range {
        let term = |(monomial, factor): (&Monomial, &BigInt)| {
            monomial.iter().fold(Range::exactly(factor.clone()), |product, &atom| &product * &of_atom(atom))
        };
        self.0.iter().map(term).fold(Range::exactly(0), |sum, term| &sum + &term)
    }
}

impl FromIterator<(Monomial, BigInt)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, BigInt)>>(terms: I) -> Self {
        let mut sum = BTreeMap::<Monomial, BigInt>::new();
        terms.into_iter().for_each(|(monomial, factor)| *sum.entry(monomial).or_default() += factor);
        sum.retain(|_, factor| *factor != BigInt::ZERO);
        Self(sum)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        self.0.clone().into_iter().chain(other.0.iter().map(|(monomial, factor)| (monomial.clone(), -factor))).collect()
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let product = |(left, right): ((&Monomial, &BigInt), (&Monomial, &BigInt))| {
            let mut monomial = [&left.0[..], right.0].concat();
            monomial.sort_unstable();
            (monomial, left.1 * right.1)
        };
        self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right))).map(product).collect()
    }
}

impl Range {
    pub fn new(least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    pub fn exactly(value: impl Into<BigInt> + Clone) -> Self {
        Self::new(value.clone(), value)
    }

    pub fn unsigned(bits: u32) -> Self {
        Self::new(0, power(bits) - 1)
    }

    pub fn within(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    pub fn floor(&self, divisor: &BigInt) -> Self {
        Self { least: self.least.div_floor(divisor), most: self.most.div_floor(divisor) }
    }
}

impl Add for &Range {
    type Output = Range;

    fn add(self, other: Self) -> Range {
        Range::new(&self.least + &other.least, &self.most + &other.most)
    }
}

impl Sub for &Range {
    type Output = Range;

    fn sub(self, other: Self) -> Range {
        Range::new(&self.least - &other.most, &self.most - &other.least)
    }
}

impl Mul for &Range {
    type Output = Range;

    fn mul(self, other: Self) -> Range {
        let mut corners = [
            &self.least * &other.least,
            &self.least * &other.most,
            &self.most * &other.least,
            &self.most * &other.most,
        ];
        corners.sort();
        let [least, .., most] = corners;
        Range { least, most }
    }
}
