//! The kinds of nodes, and what each computes.

use std::hash::BuildHasher;

use crate::ops::Op;
pub use crate::ops::wide::mask;
use crate::ops::wide::{float, integer, overflows, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An input, by a number that its maker chooses.
    Variable(u64),
    /// The byte at an address, in memory as so many calls have left it.
    Byte(u32),
    /// Each operand is a node, whose `offset` is its factor. They are in order, and none is a sum.
    Sum,
    /// A product, a division, a bitwise operation, a shift by a variable, or a count of bits.
    Integer(Op),
    /// The bits from this one up.
    Extract(u32),
    /// The lowest piece comes first. Its constant pieces are zeros.
    Concat,
    Sext,
    Select,
    Eq,
    Ult,
    Slt,
    /// Whether a sum, a difference or a product overflows, as signed numbers or not.
    Overflow(Op, bool),
    /// Arithmetic on floats, or a conversion. It yields one quiet NaN.
    Float(Op),
    /// A function of which only this name is known.
    Function(&'static str),
    /// What an instruction yields, by a number that its maker chooses. It has no value.
    Instruction(u64),
    /// Its operand, which is a read that earlier stores may or may not have reached. A solver starts without it.
    Forwarded,
}

/// Each operand comes with its width. An input has no value, and a sum's operands are no values.
pub fn fold(kind: Kind, bits: u32, args: &[(u128, u32)]) -> Option<u128> {
    let value = match kind {
        Kind::Variable(_) | Kind::Byte(_) | Kind::Instruction(_) | Kind::Sum => return None,
        Kind::Integer(op) => integer(op, args[0], args[args.len() - 1]),
        Kind::Extract(low) => args[0].0 >> low,
        Kind::Concat => args.iter().rev().fold(0, |high: u128, piece| high.unbounded_shl(piece.1) | piece.0),
        Kind::Sext => signed(args[0]) as u128,
        Kind::Select => args[2 - args[0].0 as usize].0,
        Kind::Eq => (args[0] == args[1]).into(),
        Kind::Ult => (args[0].0 < args[1].0).into(),
        Kind::Slt => (signed(args[0]) < signed(args[1])).into(),
        Kind::Overflow(op, is_signed) => overflows(op, is_signed, args[0], args[1]).into(),
        Kind::Float(op) => float(op, bits, args),
        Kind::Function(name) => {
            let mixed = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one((name, args));
            float(Op::SToF, bits, &[(u128::from(mixed >> 44), 32)])
        }
        Kind::Forwarded => args[0].0,
    };
    Some(value & mask(bits))
}
