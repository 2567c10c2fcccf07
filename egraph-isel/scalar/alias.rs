//! Which accesses cannot touch the same bytes.

use super::function::{Function, Statement, Value};
use crate::ops::{Op, Ty};
use crate::support::{ENTRY, Set};

pub struct Aliasing<'a> {
    function: &'a Function,
    /// They were made before any object of the frame was.
    arguments: Set<Value>,
}

impl<'a> Aliasing<'a> {
    pub fn new(function: &'a Function) -> Self {
        let entry = function.blocks[ENTRY].body.iter().find_map(|statement| match statement {
            Statement::Effect(effect) => Some(effect.outputs.iter().map(|output| output.0).collect()),
            _ => None,
        });
        Self { function, arguments: entry.unwrap_or_default() }
    }

    /// Whether two bases are of different objects.
    pub fn are_apart(&self, one: Value, other: Value) -> bool {
        let object = |base| self.function.object(base);
        let is_outside = |base: Value| {
            self.arguments.contains(&base) || matches!(self.function.values[base].op, Op::Symbol | Op::GotSymbol)
        };
        match (object(one), object(other)) {
            (Some(one), Some(other)) => one != other,
            (Some(_), None) => is_outside(other),
            (None, Some(_)) => is_outside(one),
            (None, None) => false,
        }
    }

    /// Each access is an address and a type.
    pub fn may_overlap(&self, one: (Value, Ty), other: (Value, Ty)) -> bool {
        let [(base, start, end), (other_base, other_start, other_end)] = [one, other].map(|(address, ty)| {
            let (base, offset) = self.function.displaced(address);
            (base, offset, offset + i64::from(ty.bytes()))
        });
        if base == other_base { start < other_end && other_start < end } else { !self.are_apart(base, other_base) }
    }
}
