//! Changes to the type of a vector's lanes.

use super::super::Translator;
use super::super::integers::Int;
use super::{Made, SHORT, Vector, integer};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, CastOp, Signedness};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

/// What a lane gets above it when it is widened.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Zero,
    Sign,
    /// A copy, which is the sign of a mask's lane.
    Same,
}

impl Translator<'_> {
    /// Doubles or halves the width of integer lanes until it is `lane`'s.
    pub(super) fn resized(&mut self, mut vector: Vector, lane: Ty, fill: Fill) -> Vector {
        while vector.lane(&self.b) != lane {
            let (from, pieces) = (vector.lane(&self.b), self.short_registers(&vector));
            let (size, to) =
                (from.bytes() as usize, Ty::holding(if from < lane { 2 * from.bits() } else { from.bits() / 2 }));
            let mut made = Vec::new();
            for index in 0..(vector.count * to.bytes() as usize).div_ceil(SHORT as usize) {
                made.push(if from < lane {
                    let low = pieces[index / 2];
                    let high = match fill {
                        Fill::Zero => self.b.constant_like(low, 0),
                        Fill::Sign => self.b.with(Op::AShr, low, u64::from(from.bits() - 1)),
                        Fill::Same => low,
                    };
                    self.interleave(low, high, index % 2 == 1)
                } else {
                    let half = size / 2;
                    self.gather(std::array::from_fn(|byte| {
                        let at = (index * SHORT as usize + byte) / half * size + byte % half;
                        (at < vector.count * size).then(|| (pieces[at / SHORT as usize], at % SHORT as usize))
                    }))
                });
            }
            vector = self.assembled(&made, vector.count, to);
        }
        vector
    }

    pub(super) fn cast_vector(&mut self, cast: CastOp, inst: &ir::Inst) -> Result<Option<Vector>> {
        let (from_mask, Some((_, to))) = (self.is_mask(self.type_of(inst.operands[0])), self.shape(inst.ty)) else {
            return Ok(None);
        };
        let is_signed = matches!(cast, CastOp::SExt | CastOp::SignedToFloat | CastOp::FloatToSigned);
        let mut vector = self.vector(inst.operands[0])?;
        let (from, fill) = (vector.lane(&self.b), if is_signed { Fill::Sign } else { Fill::Zero });
        let convert = |this: &mut Self, op: Op, vector: &Vector, lane: Ty| {
            this.each_register([vector], |this, [own]| this.b.compute(op, lane.filling(this.b.ty(own).bytes()), &[own]))
        };
        if from_mask {
            vector = self.resized(vector, integer(to), Fill::Same);
            if !is_signed {
                vector =
                    self.each_register([&vector], |this, [own]| this.b.with(Op::LShr, own, u64::from(to.bits() - 1)));
            }
        }
        Ok(match cast {
            CastOp::Trunc if self.is_mask(inst.ty) => Some(self.each_register([&vector], |this, [own]| {
                let raised = this.b.with(Op::Shl, own, u64::from(from.bits() - 1));
                this.b.with(Op::AShr, raised, u64::from(from.bits() - 1))
            })),
            _ if self.is_mask(inst.ty) => None,
            CastOp::FloatExt | CastOp::FloatTrunc => Some(self.resized_floats(&vector, to)),
            CastOp::FloatToSigned | CastOp::FloatToUnsigned => {
                let wide = if to.bits() > from.bits() { self.resized_floats(&vector, Ty::F64) } else { vector };
                let whole =
                    convert(self, if is_signed { Op::FToS } else { Op::FToU }, &wide, integer(wide.lane(&self.b)));
                Some(self.resized(whole, to, fill))
            }
            // By way of a `double`, it would be rounded twice.
            CastOp::SignedToFloat | CastOp::UnsignedToFloat if vector.lane(&self.b).bits() > to.bits() => None,
            CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
                let whole = self.resized(vector, integer(to), fill);
                Some(convert(self, if is_signed { Op::SToF } else { Op::UToF }, &whole, to))
            }
            _ => Some(self.resized(vector, to, fill)),
        })
    }

    /// `fext` takes the first lanes of a register, and `fdemote` fills them.
    fn resized_floats(&mut self, vector: &Vector, to: Ty) -> Vector {
        let (pieces, ty) = (self.short_registers(vector), to.filling(SHORT));
        let convert = |this: &mut Self, op: Op, piece: Value| {
            let piece = this.regroup(piece, if op == Op::FExt { Ty::V4F32 } else { Ty::V2F64 });
            this.b.compute(op, ty, &[piece])
        };
        let mut made = Vec::new();
        if to == Ty::F64 {
            for index in 0..vector.count.div_ceil(2) {
                let first = self.gather(std::array::from_fn(|byte| {
                    (byte < 8).then_some((pieces[index / 2], 8 * (index % 2) + byte))
                }));
                made.push(convert(self, Op::FExt, first));
            }
        } else {
            for pair in pieces.chunks(2) {
                let halves = Vec::from_iter(pair.iter().map(|&piece| convert(self, Op::FDemote, piece)));
                made.push(self.gather(std::array::from_fn(|byte| Some((*halves.get(byte / 8)?, byte % 8)))));
            }
        }
        self.assembled(&made, vector.count, to)
    }

    /// One bit for each lane of a mask.
    pub(super) fn signs(&mut self, mask: &Vector) -> Result<Int> {
        let (bits, mut whole) = (mask.count as u32, None);
        // To pack two registers costs less than to read both.
        let packed = Ty::holding((8 * SHORT / bits.next_power_of_two()).max(8)).min(mask.lane(&self.b));
        let mask = &self.resized(mask.clone(), packed, Fill::Same);
        for (index, piece) in self.short_registers(mask).into_iter().enumerate() {
            let (start, signs) = ((index * self.b.ty(piece).lanes()) as u32, self.b.unary(Op::Signs, piece));
            let signs = self.regroup(signs, Ty::V2I64);
            let signs = self.lane(signs, 0);
            let signs = self.resize(&self.int(signs), bits, Signedness::Unsigned);
            let placed = self.shift_by(BinaryOp::Shl, &signs, start);
            whole = Some(whole.map_or(Ok(placed.clone()), |whole| self.apply(BinaryOp::Or, &whole, &placed))?);
        }
        Ok(whole.expect("a vector has a register"))
    }

    pub(super) fn recast_vector(&mut self, inst: &ir::Inst) -> Result<Option<Made>> {
        let (operand, bits) = (inst.operands[0], self.layout.bits(inst.ty));
        let (from_mask, to) = (self.is_mask(self.type_of(operand)), self.shape(inst.ty));
        let word = Ty::holding(bits);
        let is_words = bits >= 8 && bits.is_multiple_of(word.bits());
        Ok(match (self.held(operand), to) {
            _ if self.is_mask(inst.ty) => None,
            (Some(vector), Some((_, lane))) if !from_mask => Some(Made::Vector(self.regrouped(&vector, lane))),
            (Some(mask), None) if from_mask => {
                let signs = self.signs(&mask)?;
                Some(Made::Parts(self.reinterpret(&signs, inst.ty)))
            }
            (Some(vector), None) if is_words => {
                let words = self.regrouped(&vector, word);
                let limbs = self.lanes_of(&words, inst.ty);
                Some(Made::Parts(self.reinterpret(&Int { bits, limbs }, inst.ty)))
            }
            (None, Some((_, lane))) if is_words && self.shape(self.type_of(operand)).is_none() => {
                let scalar = self.scalar(operand)?;
                let limbs = Vec::from_iter(self.as_int(&scalar).limbs.into_iter().map(Some));
                let words = self.built(&limbs, word);
                Some(Made::Vector(self.regrouped(&words, lane)))
            }
            _ => None,
        })
    }
}
