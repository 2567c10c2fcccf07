//! Address spaces, and what moves several values at once or by name.

use crate::ir::GlobalId;
use crate::ops::Ty;
use crate::rules::Features;
use crate::scalar::Assembly;

/// The numbers of address spaces, mostly as the IR has them, and of the ways to access one.
pub mod space {
    pub const GENERIC: u8 = 0;
    pub const GLOBAL: u8 = 1;
    /// The shared memory of all blocks of a cluster.
    pub const CLUSTER: u8 = 2;
    pub const SHARED: u8 = 3;
    pub const CONSTANT: u8 = 4;
    pub const LOCAL: u8 = 5;
    pub const PARAMETER: u8 = 6;
    /// Global memory that nothing writes while the kernel runs.
    pub const READ_ONLY: u8 = 7;
    /// Added to the first four. Its further multiples are the [`super::ORDERS`] at each of the [`super::SCOPES`].
    pub const VOLATILE: u8 = 8;
    /// Only intrinsics reach it.
    pub const TENSOR: u8 = u8::MAX;

    pub const IR_TENSOR: u32 = 6;
    pub const IR_CLUSTER: u32 = 7;
    pub const IR_PARAMETER: u32 = 101;
}

pub const ORDERS: [&str; 3] = [".relaxed", ".acquire", ".release"];
pub const SCOPES: [&str; 4] = [".cta", ".cluster", ".gpu", ".sys"];

/// What is added to a space for an atomic access, by the indices of its order and its scope.
pub fn atomic_way(order: usize, scope: usize) -> u8 {
    space::VOLATILE * (2 + order * SCOPES.len() + scope) as u8
}

/// How an access names a space and a way.
pub fn space_name(number: u8) -> String {
    let names = ["", ".global", ".shared::cluster", ".shared", ".const", ".local", ".param", ".global.nc"];
    let name = names[usize::from(number % space::VOLATILE)];
    match usize::from(number / space::VOLATILE) {
        0 => name.into(),
        1 => format!(".volatile{name}"),
        way => format!("{}{}{name}", ORDERS[(way - 2) / SCOPES.len()], SCOPES[(way - 2) % SCOPES.len()]),
    }
}

/// How one argument or result is passed.
#[derive(Clone, Debug, PartialEq)]
pub struct ParamLayout {
    pub size: u64,
    pub align: u64,
    /// It is one number, and not an array of bytes.
    pub is_scalar: bool,
    /// The offset of each machine value in it.
    pub pieces: Vec<(u64, Ty)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub callee: Option<GlobalId>,
    pub params: Vec<ParamLayout>,
    pub result: Option<ParamLayout>,
    /// Its last parameter is the address of the further arguments.
    pub is_variadic: bool,
}

/// An `Entry` of the table of intrinsics may have numbers as inputs, and one that stands for an operation of the IR
/// follows the function's mode for denormals. A `Call` takes the pieces of its arguments, and then the pointer if there
/// is no callee. `Lanes` takes an address; its lanes are the outputs, or else the other inputs.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    Entry { is_float_operation: bool, needs: Features },
    Parameter { index: usize, offset: u64, ty: Ty },
    ParameterAddress { index: usize, is_generic: bool },
    Result { offset: u64, ty: Ty },
    Call(Call),
    Lanes { space: u8, offset: i64, ty: Ty },
}

impl Transfer {
    /// A program's own assembly has none.
    pub fn of(assembly: &Assembly) -> Option<&Self> {
        assembly.pseudo.as_ref()?.downcast_ref()
    }
}
