//! SMT-LIB terms: how to write one, and those that integers and floats share.

use symbolic_expressions::Sexp;

use crate::ops::Ty;

pub trait Item {
    fn sexp(&self) -> Sexp;
}

impl Item for Sexp {
    fn sexp(&self) -> Sexp {
        self.clone()
    }
}

impl Item for str {
    fn sexp(&self) -> Sexp {
        Sexp::String(self.into())
    }
}

impl Item for u32 {
    fn sexp(&self) -> Sexp {
        Sexp::String(self.to_string())
    }
}

/// A list, whose items are lists, literals, variables, or expressions in braces.
macro_rules! smt {
    (@item ($($item:tt)*)) => { smt!($($item)*) };
    (@item {$item:expr}) => { smt!(@item $item) };
    (@item $item:expr) => {{ use $crate::prove::Item as _; $item.sexp() }};
    ($($item:tt)*) => { symbolic_expressions::Sexp::List(vec![$(smt!(@item $item)),*]) };
}
pub(crate) use smt;

pub fn sort(bits: u32) -> Sexp {
    smt!("_" "BitVec" bits)
}

pub fn literal(ty: Ty, bits: u64) -> Sexp {
    smt!("_" {format!("bv{}", bits & ty.mask())} {ty.bits()})
}

pub fn truth(condition: Sexp) -> Sexp {
    smt!("ite" condition "#b1" "#b0")
}

pub fn extract(value: &Sexp, high: u32, low: u32) -> Sexp {
    smt!(("_" "extract" high low) value)
}

pub fn zero_extend(value: &Sexp, bits: u32) -> Sexp {
    smt!(("_" "zero_extend" bits) value)
}

pub fn sign_extend(value: &Sexp, bits: u32) -> Sexp {
    smt!(("_" "sign_extend" bits) value)
}

/// An operator on any number of operands.
pub fn joined(operator: &str, operands: impl IntoIterator<Item = Sexp>) -> Sexp {
    Sexp::List([operator.sexp()].into_iter().chain(operands).collect())
}
