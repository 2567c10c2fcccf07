//! Turns initialisers into bytes and addresses.

use num_bigint::BigUint;

use super::prelude::*;
use crate::ir::{BinaryOp, CastOp, ConstId, ConstKind, Inst, Layout, Opcode, Type, TypeId, Value};

pub struct Initialiser<'a> {
    pub module: &'a ir::Module,
    /// Where the blocks are, if code has addresses.
    pub unit: Option<&'a Unit<'a>>,
    pub layout: &'a Layout<'a>,
    pub chunks: Vec<Chunk>,
}

impl Initialiser<'_> {
    fn bytes(&mut self, bytes: &[u8]) {
        match self.chunks.last_mut() {
            Some(Chunk::Bytes(run)) => run.extend(bytes),
            _ if bytes.iter().all(|&byte| byte == 0) => self.zeros(bytes.len() as u64),
            _ => self.chunks.push(Chunk::Bytes(bytes.into())),
        }
    }

    fn zeros(&mut self, count: u64) {
        match self.chunks.last_mut() {
            Some(Chunk::Zeros(run)) => *run += count,
            Some(Chunk::Bytes(run)) if count < 16 => run.resize(run.len() + count as usize, 0),
            _ => self.chunks.extend((count > 0).then_some(Chunk::Zeros(count))),
        }
    }

    fn number(&mut self, value: &BigUint, size: usize) {
        self.bytes(&self.layout.model.bytes_of(value, size));
    }

    /// Appends a constant, padded to `size` bytes.
    pub fn constant(&mut self, id: ConstId, size: u64) -> Result<()> {
        let (module, layout) = (self.module, self.layout);
        let (ty, kind) = (module.constants[id].ty, &module.constants[id].kind);
        let scalar_bytes = layout.stored_bits(ty).div_ceil(8) as usize;
        let written = match (kind, &module.types[ty]) {
            (ConstKind::Zero | ConstKind::Undefined, _) => 0,
            (ConstKind::Bytes(bytes), _) => {
                self.bytes(bytes);
                bytes.len() as u64
            }
            (ConstKind::Aggregate(lanes), &Type::Vector(_, lane)) if !layout.bits(lane).is_multiple_of(8) => {
                let packed = self.packed(lanes, layout.bits(lane));
                self.number(&packed, scalar_bytes);
                scalar_bytes as u64
            }
            (ConstKind::Aggregate(members), _) => {
                let ends = layout.members(ty).skip(1).map(|member| member.0).chain([size]);
                for ((&member, (start, _)), end) in members.iter().zip(layout.members(ty)).zip(ends) {
                    self.constant(member, end - start)?;
                }
                if members.is_empty() { 0 } else { size }
            }
            (ConstKind::Bits(bits), _) => {
                self.number(bits, scalar_bytes);
                scalar_bytes as u64
            }
            _ => {
                self.symbolic(self.address(Value::Const(id))?, scalar_bytes)?;
                scalar_bytes as u64
            }
        };
        self.zeros(size - written);
        Ok(())
    }

    fn packed(&self, lanes: &[ConstId], bits: u32) -> BigUint {
        let shift_in = |whole: BigUint, &lane: &ConstId| match &self.module.constants[lane].kind {
            ConstKind::Bits(value) => whole << bits | value,
            _ => whole << bits,
        };
        if self.layout.model.big_endian {
            lanes.iter().fold(BigUint::ZERO, shift_in)
        } else {
            lanes.iter().rev().fold(BigUint::ZERO, shift_in)
        }
    }

    fn symbolic(&mut self, value: Address, bytes: usize) -> Result<()> {
        match (value.plus, value.minus) {
            (None, None) if bytes <= 8 => self.number(&(value.offset as u64).into(), bytes),
            (Some(_), _) if matches!(bytes, 1 | 2 | 4 | 8) => {
                self.chunks.push(Chunk::Address { bytes: bytes as u8, value })
            }
            _ => return Err(unrepresentable()),
        }
        Ok(())
    }

    pub fn address(&self, value: Value) -> Result<Address> {
        let module = self.module;
        let anchored = |anchor| Ok(Address { plus: Some(anchor), ..Address::default() });
        match module.constant(value).ok_or_else(unrepresentable)? {
            ConstKind::Global(id) => anchored(Anchor::Global(*id)),
            &ConstKind::BlockAddress(function, block) => match module.label_number(function, block) {
                Some(number) => Ok(Address { offset: number as i64, ..Address::default() }),
                None => anchored(self.unit.ok_or_else(unrepresentable)?.label(function, block)),
            },
            ConstKind::Expression(inst) => self.expression(inst).map_err(|fault| fault.or_at(inst.offset)),
            ConstKind::Undefined => Ok(Address::default()),
            _ => {
                Ok(Address { offset: module.integer(value).ok_or_else(unrepresentable)? as i64, ..Address::default() })
            }
        }
    }

    fn bits(&self, value: Value) -> u32 {
        if let Value::Const(id) = value { self.layout.bits(self.module.constants[id].ty) } else { 0 }
    }

    fn expression(&self, inst: &Inst) -> Result<Address> {
        let first = self.address(inst.operands[0])?;
        let is_number = first.plus.is_none() && first.minus.is_none();
        let (from, to) = (self.bits(inst.operands[0]), self.layout.bits(inst.ty));
        match inst.opcode {
            _ if self.module.types.lanes(inst.ty).is_some() => Err(unrepresentable()),
            Opcode::Cast(CastOp::AddressSpace) => Ok(Address { is_cast: true, ..first }),
            Opcode::Cast(CastOp::Trunc | CastOp::PointerToInt | CastOp::IntToPointer | CastOp::Bitcast) => {
                match to > from {
                    false => Ok(first),
                    true if is_number => {
                        Ok(Address { offset: first.offset & ((1i128 << from.min(64)) - 1) as i64, ..first })
                    }
                    true => Err(unrepresentable()),
                }
            }
            Opcode::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) => {
                let mut second = self.address(inst.operands[1])?;
                if op == BinaryOp::Sub {
                    (second.plus, second.minus) = (second.minus, second.plus);
                    second.offset = second.offset.wrapping_neg();
                }
                let either = |one: Option<Anchor<'static>>, other| {
                    if one.and(other).is_some() { Err(unrepresentable()) } else { Ok(one.or(other)) }
                };
                let (plus, minus) = (either(first.plus, second.plus)?, either(first.minus, second.minus)?);
                let offset = first.offset.wrapping_add(second.offset);
                Ok(Address { plus, minus, offset, shift: 0, is_cast: first.is_cast || second.is_cast })
            }
            Opcode::ElementPointer(element) => Ok(Address {
                offset: first.offset.wrapping_add(self.element_offset(element, &inst.operands[1..])?),
                ..first
            }),
            _ => Err(unrepresentable()),
        }
    }

    fn element_offset(&self, mut ty: TypeId, indices: &[Value]) -> Result<i64> {
        let (types, mut offset) = (&self.module.types, 0u64);
        for (position, &index) in indices.iter().enumerate() {
            let spare = 64 - self.bits(index).min(64);
            let index = ((self.module.integer(index).ok_or_else(unrepresentable)? << spare) as i64 >> spare) as u64;
            offset = offset.wrapping_add(if position == 0 {
                index.wrapping_mul(self.layout.size(ty))
            } else {
                self.layout.offset(ty, index)
            });
            ty = match types[ty] {
                _ if position == 0 => ty,
                Type::Array(_, element) | Type::Vector(_, element) => element,
                _ => types.member(ty, index).unwrap_or(ty),
            };
        }
        Ok(offset as i64)
    }
}

pub fn unrepresentable() -> Fault {
    Fault::nowhere("an object file cannot express this initialiser")
        .note("it can hold an address, or the distance between two, plus a number")
}
