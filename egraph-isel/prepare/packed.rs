//! Vectors of narrow integers, on targets that keep one in a register.

use super::integers::Int;
use super::{Parts, Translator};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, Type, TypeId};
use crate::ops::Op;
use crate::scalar::Value;

impl Translator<'_> {
    /// The width of a vector that travels as an integer.
    pub fn packed_bits(&self, ty: TypeId) -> Option<u32> {
        let (bits, lane) = (self.layout.bits(ty), self.module.types.lane(ty));
        let is_narrow = lane != ty && matches!(self.module.types[lane], Type::Int(8 | 16 | 32));
        (self.habits.packs_vectors && is_narrow && (bits == 32 || bits.is_multiple_of(64))).then_some(bits)
    }

    pub fn packed(&mut self, value: ir::Value) -> Result<Parts> {
        if self.packed_bits(self.type_of(value)).is_none() {
            return self.value(value);
        }
        let lanes = self.scalars_of(value)?;
        Ok(self.pack(&lanes)?.limbs)
    }

    pub fn unpacked(&mut self, ty: TypeId, limbs: Parts) -> Result<Parts> {
        match self.packed_bits(ty) {
            Some(bits) => self.unpack(&Int { bits, limbs }, ty),
            None => Ok(limbs),
        }
    }

    /// Whether packing these lanes costs nothing.
    pub fn is_whole(&self, ty: TypeId, lanes: &[Value]) -> bool {
        let is_constant = || lanes.iter().all(|&lane| self.b.function.constant(lane).is_some());
        self.packed_bits(ty).is_some() && (self.wholes.contains_key(lanes) || is_constant())
    }

    /// An operation on all lanes at once, if its operands are whole.
    pub fn packed_arithmetic(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let ir::Opcode::Binary(op) = inst.opcode else { return Ok(None) };
        let op = match op {
            _ if self.packed_bits(inst.ty).is_none() => return Ok(None),
            BinaryOp::Add => Op::Add,
            BinaryOp::Sub => Op::Sub,
            BinaryOp::And => Op::And,
            BinaryOp::Or => Op::Or,
            BinaryOp::Xor => Op::Xor,
            _ => return Ok(None),
        };
        let sides = [self.value(inst.operands[0])?, self.value(inst.operands[1])?];
        if !sides.iter().all(|lanes| self.is_whole(inst.ty, lanes)) {
            return Ok(None);
        }
        let bits = self.layout.bits(self.module.types.lane(inst.ty));
        let (left, right) = (self.packed(inst.operands[0])?, self.packed(inst.operands[1])?);
        let limbs = left.into_iter().zip(right).map(|(left, right)| self.in_lanes(op, bits, left, right)).collect();
        self.unpacked(inst.ty, limbs).map(Some)
    }

    /// The top bit of each lane is set aside, so that no carry leaves it. Rules know this shape.
    fn in_lanes(&mut self, op: Op, bits: u32, left: Value, right: Value) -> Value {
        if !matches!(op, Op::Add | Op::Sub) {
            return self.b.binary(op, left, right);
        }
        // A constant would fold into the shape.
        let [left, right] =
            [left, right].map(|side| if self.b.function.constant(side).is_some() { self.hide(side) } else { side });
        let tops = (u64::MAX / (u64::MAX >> (64 - bits))) << (bits - 1);
        let mut flips = self.b.binary(Op::Xor, left, right);
        let left = if op == Op::Add {
            self.b.with(Op::And, left, !tops)
        } else {
            flips = self.b.not(flips);
            self.b.with(Op::Or, left, tops)
        };
        let (right, flips) = (self.b.with(Op::And, right, !tops), self.b.with(Op::And, flips, tops));
        let rest = self.b.binary(op, left, right);
        self.b.binary(Op::Xor, rest, flips)
    }
}
