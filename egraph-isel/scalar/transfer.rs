//! What moves several values at once, or by name, on a target whose registers are virtual.

use crate::ir::GlobalId;
use crate::ops::Ty;

/// The numbers of address spaces, as the IR has them, and of the ways to access one.
pub mod space {
    pub const GENERIC: u8 = 0;
    pub const GLOBAL: u8 = 1;
    pub const SHARED: u8 = 3;
    pub const CONSTANT: u8 = 4;
    pub const LOCAL: u8 = 5;
    pub const PARAMETER: u8 = 6;
    /// Global memory that nothing writes while the kernel runs.
    pub const READ_ONLY: u8 = 7;
    /// Added to the first three.
    pub const VOLATILE: u8 = 8;
}

/// How one argument or result is passed.
#[derive(Clone, Debug, PartialEq)]
pub struct Parcel {
    pub size: u64,
    pub align: u64,
    /// It is one number, and not an array of bytes.
    pub is_scalar: bool,
    /// The offset of each machine value in it.
    pub pieces: Vec<(u64, Ty)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    Parameter {
        index: usize,
        offset: u64,
        ty: Ty,
    },
    ParameterAddress {
        index: usize,
        is_generic: bool,
    },
    Result {
        offset: u64,
        ty: Ty,
    },
    /// The inputs are the pieces of the arguments, and then the pointer if there is no callee.
    Call {
        callee: Option<GlobalId>,
        params: Vec<Parcel>,
        result: Option<Parcel>,
    },
    /// The first input is the address. The lanes are the outputs, or else the other inputs.
    Lanes {
        space: u8,
        offset: i64,
        ty: Ty,
    },
}
