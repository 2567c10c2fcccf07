//! Vectors, split into their lanes.

use smallvec::SmallVec;

use super::integers::Int;
use super::values::Scalar;
use super::{Parts, Translator};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, ConstKind, Flags, IntPredicate, Signedness, TypeId};
use crate::ops::Op;
use crate::scalar::Value;

impl Translator<'_> {
    /// Applies `lane` to each lane of the operands, or once to scalars. A scalar beside vectors stands in every lane.
    pub fn by_lane(
        &mut self,
        inst: &ir::Inst,
        operands: &[ir::Value],
        mut lane: impl FnMut(&mut Self, &[Scalar]) -> Result<Parts>,
    ) -> Result<Parts> {
        let types = &self.module.types;
        let lanes = types.lanes(inst.ty).or_else(|| types.lanes(self.type_of(operands[0])));
        let Some(lanes) = lanes else {
            let args: SmallVec<[Scalar; 3]> =
                operands.iter().map(|&operand| self.scalar(operand)).collect::<Result<_>>()?;
            return lane(self, &args);
        };
        let vectors: Vec<_> = operands.iter().map(|&operand| self.scalars_of(operand)).collect::<Result<_>>()?;
        let mut parts = Parts::new();
        for index in 0..lanes as usize {
            let args: Vec<Scalar> = vectors.iter().map(|vector| vector[index % vector.len()].clone()).collect();
            parts.extend(lane(self, &args)?);
        }
        Ok(parts)
    }

    pub fn by_lane_or_whole_select(&mut self, inst: &ir::Inst) -> Result<Parts> {
        if self.module.types.lanes(inst.ty).is_some() {
            return self.by_lane(inst, &inst.operands, |this, args| {
                Ok(this.select_parts(args[0].parts[0], &args[1].parts, &args[2].parts))
            });
        }
        let condition = self.single(inst.operands[0])?;
        let (then, otherwise) = (self.value(inst.operands[1])?, self.value(inst.operands[2])?);
        Ok(self.select_parts(condition, &then, &otherwise))
    }

    pub fn extract_element(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let lanes = self.scalars_of(inst.operands[0])?;
        if let Some(index) = self.module.integer(inst.operands[1]) {
            return Ok(lanes[index as usize % lanes.len()].parts.clone());
        }
        let mut picked = lanes[0].parts.clone();
        for (index, lane) in lanes.iter().enumerate().skip(1) {
            let chosen = self.is_lane(inst.operands[1], index)?;
            picked = self.select_parts(chosen, &lane.parts, &picked);
        }
        Ok(picked)
    }

    pub fn insert_element(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let (lanes, new) = (self.scalars_of(inst.operands[0])?, self.value(inst.operands[1])?);
        let mut parts = Parts::new();
        for (index, lane) in lanes.into_iter().enumerate() {
            parts.extend(match self.module.integer(inst.operands[2]) {
                Some(wanted) if wanted == index as u64 => new.clone(),
                Some(_) => lane.parts,
                None => {
                    let chosen = self.is_lane(inst.operands[2], index)?;
                    self.select_parts(chosen, &new, &lane.parts)
                }
            });
        }
        Ok(parts)
    }

    fn is_lane(&mut self, index: ir::Value, lane: usize) -> Result<Value> {
        let index = self.scalar(index)?.int();
        let index = self.resize(&index, 32, Signedness::Unsigned);
        Ok(self.b.with(Op::Eq, index.limbs[0], lane as u64))
    }

    pub fn shuffle(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let mut lanes = self.scalars_of(inst.operands[0])?;
        lanes.extend(self.scalars_of(inst.operands[1])?);
        let pick = |lane: usize| match self.module.constant(inst.operands[2]) {
            Some(ConstKind::Aggregate(mask)) => self.module.integer(ir::Value::Const(mask[lane])).unwrap_or(0) as usize,
            _ => 0,
        };
        let count = self.module.types.lanes(inst.ty).unwrap_or(1) as usize;
        Ok((0..count).flat_map(|lane| lanes[pick(lane) % lanes.len()].parts.clone()).collect())
    }

    pub fn bitcast(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let types = &self.module.types;
        let (from, to) = (types.lane(self.type_of(inst.operands[0])), types.lane(inst.ty));
        let lanes = self.scalars_of(inst.operands[0])?;
        if self.layout.bits(from) != self.layout.bits(to) {
            let whole = self.pack(&lanes)?;
            return self.unpack(&whole, inst.ty);
        }
        let mut parts = Parts::new();
        for lane in &lanes {
            let bits = self.as_int(lane);
            parts.extend(self.reinterpret(&bits, to));
        }
        Ok(parts)
    }

    /// The bit at which a lane starts when its vector is read as one integer.
    fn lane_start(&self, index: usize, count: usize, bits: u32) -> u32 {
        bits * (if self.layout.model.big_endian { count - 1 - index } else { index }) as u32
    }

    pub fn pack(&mut self, lanes: &[Scalar]) -> Result<Int> {
        let total = lanes[0].bits * lanes.len() as u32;
        let parts: Parts = lanes.iter().flat_map(|lane| lane.parts.clone()).collect();
        if let Some(whole) = self.wholes.get(&parts).filter(|whole| whole.bits == total) {
            return Ok(whole.clone());
        }
        let mut whole = self.int_constant(total, 0);
        for (index, lane) in lanes.iter().enumerate() {
            let bits = self.as_int(lane);
            let start = self.lane_start(index, lanes.len(), lane.bits);
            // Only the limbs that the lane touches, which keeps long vectors linear.
            let touched = (start / 64) as usize..(start + lane.bits).div_ceil(64) as usize;
            let width = if total > 64 { 64 * touched.len() as u32 } else { total };
            let placed = self.resize(&bits, width, Signedness::Unsigned);
            let placed = self.shift_by(BinaryOp::Shl, &placed, start % 64);
            let window = Int { bits: width, limbs: whole.limbs[touched.clone()].into() };
            whole.limbs[touched]
                .copy_from_slice(&self.arithmetic(BinaryOp::Or, Flags::empty(), &window, &placed)?.limbs);
        }
        Ok(whole)
    }

    pub fn unpack(&mut self, whole: &Int, ty: TypeId) -> Result<Parts> {
        let (lane, count) = (self.module.types.lane(ty), self.module.types.lanes(ty).unwrap_or(1) as usize);
        let bits = self.layout.bits(lane);
        let mut parts = Parts::new();
        for index in 0..count {
            let start = self.lane_start(index, count, bits);
            let limbs: Parts = whole.limbs[(start / 64) as usize..(start + bits).div_ceil(64) as usize].into();
            let window = Int { bits: self.b.ty(limbs[0]).bits() * limbs.len() as u32, limbs };
            let shifted = self.shift_by(BinaryOp::LShr, &window, start % 64);
            let lane_bits = self.resize(&shifted, bits, Signedness::Unsigned);
            parts.extend(self.reinterpret(&lane_bits, lane));
        }
        self.wholes.insert(parts.clone(), whole.clone());
        Ok(parts)
    }

    pub fn trailing_zero_lanes(&mut self, vector: ir::Value, bits: u32) -> Result<Parts> {
        let lanes = self.scalars_of(vector)?;
        let mut count = self.int_constant(bits, lanes.len() as i64).limbs;
        for (index, lane) in lanes.iter().enumerate().rev() {
            let is_set = self.compare_with(IntPredicate::Ne, &lane.int(), 0);
            let here = self.int_constant(bits, index as i64).limbs;
            count = self.select_parts(is_set, &here, &count);
        }
        Ok(count)
    }
}
