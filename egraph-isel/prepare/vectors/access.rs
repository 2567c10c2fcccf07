//! Whole vectors in memory, and single lanes of vectors.

use super::super::memory::Address;
use super::super::{Parts, Translator, one};
use super::{Made, SHORT, Vector, integer};
use crate::diagnostic::Result;
use crate::ir::{self, Access, ConstKind, Flags, Opcode, Signedness, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

impl Translator<'_> {
    /// The address of a vector that is whole registers or one integer, with the type of each access.
    fn vector_place(
        &mut self,
        inst: &ir::Inst,
        pointer: ir::Value,
        ty: TypeId,
        access: Access,
    ) -> Result<Option<(Address, Ty)>> {
        let is_plain = access.ordering.is_none() && !inst.flags.contains(Flags::VOLATILE) && !self.is_mask(ty);
        let Some((count, lane)) = self.shape(ty).filter(|_| is_plain) else { return Ok(None) };
        let piece = match count as u32 * lane.bytes() {
            bytes @ (2 | 4 | 8) => Ty::holding(8 * bytes),
            bytes if bytes.is_multiple_of(SHORT) => Ty::I64.filling(self.registers_for(count, lane).0.bytes()),
            _ => return Ok(None),
        };
        let address = Address::new(self.accessible(pointer)?, access.align.unwrap_or(self.layout.align(ty)));
        Ok((self.habits.unaligned_access || address.align >= piece.bytes().into()).then_some((address, piece)))
    }

    pub(super) fn load_vector(&mut self, inst: &ir::Inst, access: Access) -> Result<Option<Vector>> {
        let place = self.vector_place(inst, inst.operands[0], inst.ty, access)?;
        let Some(((from, piece), (count, lane))) = place.zip(self.shape(inst.ty)) else { return Ok(None) };
        let (ty, length) = self.registers_for(count, lane);
        let register = |index: usize| {
            let loaded = self.load_piece(piece, from.plus(index as u64 * u64::from(ty.bytes())));
            let loaded = if piece.is_vector() { loaded } else { self.splat(loaded, piece.filling(SHORT)) };
            self.regroup(loaded, ty)
        };
        Ok(Some(Vector { registers: (0..length).map(register).collect(), count }))
    }

    pub(super) fn store_vector(&mut self, inst: &ir::Inst, access: Access) -> Result<Option<Made>> {
        let value = inst.operands[0];
        let Some((to, piece)) = self.vector_place(inst, inst.operands[1], self.type_of(value), access)? else {
            return Ok(None);
        };
        if !piece.is_vector() && self.held(value).is_none() {
            let lanes = self.scalars_of(value)?;
            let whole = self.pack(&lanes)?.top();
            self.store_piece(whole, to);
        } else {
            let vector = self.vector(value)?;
            self.store_registers(&vector, piece, to);
        }
        Ok(Some(Made::Parts(Parts::new())))
    }

    fn store_registers(&mut self, vector: &Vector, piece: Ty, to: Address) {
        for (index, whole) in self.regrouped(vector, piece.lane()).registers.into_iter().enumerate() {
            let stored = if piece.is_vector() { whole } else { self.lane(whole, 0) };
            self.store_piece(stored, to.plus(index as u64 * u64::from(piece.bytes())));
        }
    }

    pub(super) fn pick_lane(&mut self, inst: &ir::Inst) -> Result<Made> {
        let (ty, index) = (self.type_of(inst.operands[0]), self.module.integer(inst.operands[1]));
        if let (Some(_), None) = (index, self.held(inst.operands[0])) {
            return self.extract_element(inst).map(Made::Parts);
        }
        let vector = self.vector(inst.operands[0])?;
        if let Some(index) = index {
            return Ok(Made::Parts(one(self.scalar_at(&vector, index as usize % vector.count, ty))));
        }
        // Any other is loaded from a copy, which an index out of range must not leave.
        let (lane, room) = (vector.lane(&self.b), vector.count.next_power_of_two() as u64);
        let piece = Ty::I64.filling(vector.ty(&self.b).bytes());
        let copy = Address::new(
            self.stack_object((room * u64::from(lane.bytes())).max(SHORT.into()), SHORT.into())?,
            SHORT.into(),
        );
        self.store_registers(&vector, piece, copy);
        let index = self.scalar(inst.operands[1])?.int();
        let index = self.resize(&index, self.b.pointer.bits(), Signedness::Unsigned).top();
        let index = self.b.with(Op::And, index, room - 1);
        let offset = self.b.with(Op::Shl, index, lane.bytes().ilog2().into());
        let place = Address::new(self.b.binary(Op::Add, copy.base, offset), lane.bytes().into());
        let picked = self.load_piece(lane, place);
        Ok(Made::Parts(one(if self.is_mask(ty) { self.b.resize(Op::Zext, picked, Ty::I1) } else { picked })))
    }

    fn inserted(&mut self, scalar: ir::Value, lane: Ty) -> Result<Value> {
        let scalar = self.single(scalar)?;
        Ok(if self.b.ty(scalar) == Ty::I1 { self.b.resize(Op::Sext, scalar, lane) } else { scalar })
    }

    /// The scalars of a vector that is made by inserting them into a constant.
    fn inserted_lanes(&mut self, inst: &ir::Inst, count: usize, lane: Ty) -> Result<Option<Vec<Option<Value>>>> {
        let (mut written, mut step) = (vec![None; count], inst);
        let start = loop {
            let index = self.module.integer(step.operands[2]).and_then(|index| written.get_mut(index as usize));
            let Some(place @ None) = index else { return Ok(None) };
            *place = Some(step.operands[1]);
            match self.definition(step.operands[0]) {
                Some(earlier) if matches!(earlier.opcode, Opcode::InsertElement) => step = earlier,
                _ => break self.module.constant(step.operands[0]),
            }
        };
        let given = |index: usize| match start? {
            ConstKind::Undefined => Some(None),
            ConstKind::Aggregate(members) => {
                let member = Some(ir::Value::Const(members[index]));
                Some(member.filter(|&member| !matches!(self.module.constant(member), Some(ConstKind::Undefined))))
            }
            _ => None,
        };
        let scalars: Option<Vec<_>> =
            written.into_iter().enumerate().map(|(index, own)| own.map(Some).or_else(|| given(index))).collect();
        let translate = |scalar: Option<ir::Value>| scalar.map(|scalar| self.inserted(scalar, lane)).transpose();
        scalars.map(|scalars| scalars.into_iter().map(translate).collect()).transpose()
    }

    pub(super) fn replace_lane(&mut self, inst: &ir::Inst) -> Result<Option<Vector>> {
        let Some((count, lane)) = self.shape(inst.ty) else { return Ok(None) };
        // Each step of a chain is built whole, so a long one would cost the square of its length.
        if count <= SHORT as usize
            && let Some(lanes) = self.inserted_lanes(inst, count, lane)?
        {
            return Ok(Some(self.built(&lanes, lane)));
        }
        let mut vector = self.vector(inst.operands[0])?;
        let (ty, lane) = (vector.ty(&self.b), vector.lane(&self.b));
        let scalar = self.inserted(inst.operands[1], lane)?;
        if let Some(index) = self.module.integer(inst.operands[2]) {
            let index = index as usize % count;
            vector.registers[index / ty.lanes()] =
                self.with_lane(vector.registers[index / ty.lanes()], scalar, index % ty.lanes());
            return Ok(Some(vector));
        }
        let index = self.scalar(inst.operands[2])?.int();
        let index = self.resize(&index, lane.bits(), Signedness::Unsigned).top();
        let numbers = Vec::from_iter((0..count).map(|number| Some(self.b.constant(integer(lane), number as u64))));
        let numbers = self.built(&numbers, integer(lane));
        let (index, new) = (self.splat(index, numbers.ty(&self.b)), self.splat(scalar, ty));
        Ok(Some(self.each_register([&vector, &numbers], |this, [old, numbers]| {
            let chosen = this.compared(Op::Eq, numbers, index);
            this.blend(chosen, new, old)
        })))
    }
}
