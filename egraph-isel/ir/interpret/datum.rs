//! Values, and why a run may have none.

use num_bigint::BigUint;

/// Why a run has no result.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The program did something undefined, or computed poison, so any code would be right.
    Undefined(&'static str),
    Unsupported(String),
}

/// The bits of a scalar, or the members of an aggregate or a vector.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Bits(BigUint),
    List(Vec<Datum>),
}

impl Datum {
    pub fn bits(&self) -> &BigUint {
        match self {
            Self::Bits(bits) => bits,
            Self::List(members) => members[0].bits(),
        }
    }

    pub fn word(&self) -> u64 {
        self.bits().iter_u64_digits().next().unwrap_or(0)
    }

    pub fn members(&self) -> &[Self] {
        if let Self::List(members) = self { members } else { std::slice::from_ref(self) }
    }
}

impl From<u64> for Datum {
    fn from(value: u64) -> Self {
        Self::Bits(value.into())
    }
}

pub type Computed = Result<Datum, Stop>;
