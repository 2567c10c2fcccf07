//! Operations that treat all lanes alike, and reductions.

use super::super::{Translator, integer_intrinsics, one};
use super::casts::Fill;
use super::{Made, SHORT, Vector, integer};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, Flags, FloatOp, IntPredicate, IntegerIntrinsic, Intrinsic, Opcode, Reduction};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

fn binary(op: BinaryOp) -> Option<Op> {
    Op::named(&format!("{op:?}").to_lowercase())
}

fn float(op: FloatOp) -> Option<Op> {
    Op::named(&format!("f{op:?}").to_lowercase())
}

impl Translator<'_> {
    pub(super) fn compared(&mut self, op: Op, left: Value, right: Value) -> Value {
        let (ty, holds) = (self.b.ty(left), self.b.binary(op, left, right));
        self.b.compute(Op::Sext, integer(ty).filling(ty.bytes()), &[holds])
    }

    pub(super) fn blend(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        let (ty, inverse) = (self.b.ty(then), self.b.not(mask));
        let [then, otherwise] = [(then, mask), (otherwise, inverse)].map(|(side, mask)| {
            let bits = self.regroup(side, self.b.ty(mask));
            self.b.binary(Op::And, bits, mask)
        });
        let either = self.b.binary(Op::Or, then, otherwise);
        self.regroup(either, ty)
    }

    /// The first operand that lies in registers decides how wide the lanes of masks are.
    pub(super) fn alike(&mut self, operands: &[ir::Value]) -> Result<Vec<Vector>> {
        let model = operands.iter().copied().find(|&operand| self.held(operand).is_some()).unwrap_or(operands[0]);
        let lane =
            self.held(model).map(|own| own.lane(&self.b)).or(self.shape(self.type_of(model)).map(|shape| shape.1));
        operands.iter().map(|&operand| self.vector_as(operand, lane.expect("operands have shapes"))).collect()
    }

    fn apply_to_all(&mut self, op: Option<Op>, ty: ir::TypeId, operands: &[ir::Value]) -> Result<Option<Vector>> {
        let Some((op, (count, lane))) = op.zip(self.shape(ty)) else { return Ok(None) };
        let whole = self.registers_for(count, lane).0;
        let is_logic = matches!(op, Op::And | Op::Or | Op::Xor);
        if !(self.cx.knows)(op, whole, whole) || self.is_mask(ty) && !is_logic {
            return Ok(None);
        }
        let args = self.alike(&operands[..op.arity()])?;
        let register = |index: usize| {
            let args = Vec::from_iter(args.iter().map(|arg| arg.registers[index]));
            self.b.compute(op, self.b.ty(args[0]), &args)
        };
        Ok(Some(Vector { registers: (0..args[0].registers.len()).map(register).collect(), count }))
    }

    pub(super) fn lanewise(&mut self, inst: &ir::Inst) -> Result<Option<Vector>> {
        let (mut operands, intrinsic) = (&inst.operands[..], self.called_intrinsic(inst));
        if intrinsic.is_some() {
            operands = &operands[1..];
        }
        let op = match (&inst.opcode, intrinsic) {
            (&Opcode::Binary(op), _) => binary(op),
            (&Opcode::Float(op), _) => match self.fusible_product(inst) {
                Some((side, product)) => {
                    return self
                        .fused(op, side, [product.operands[0], product.operands[1], operands[1 - side]])
                        .map(Some);
                }
                None => float(op),
            },
            (Opcode::FloatNegate, _) => Some(Op::FNeg),
            (&Opcode::Compare(predicate), _) => return self.compare_integers(predicate, operands),
            (&Opcode::FloatCompare(predicate), _) => {
                let ((op, is_swapped), args) = (super::super::floats::comparison(predicate), self.alike(operands)?);
                let sides = [&args[usize::from(is_swapped)], &args[usize::from(!is_swapped)]];
                return Ok((op != Op::Const)
                    .then(|| self.each_register(sides, |this, [left, right]| this.compared(op, left, right))));
            }
            (Opcode::Select, _) => return self.choose(operands).map(Some),
            (Opcode::Freeze, _) => {
                let vector = self.vector(operands[0])?;
                return Ok(Some(self.each_register([&vector], |this, [own]| this.freeze(own))));
            }
            (Opcode::ElementPointer(element), _) => return self.pointers(*element, inst),
            (_, Some(Intrinsic::Integer(IntegerIntrinsic::ByteSwap))) => return self.swap_bytes(operands[0]).map(Some),
            (_, Some(Intrinsic::Integer(kind))) => integer_intrinsics::native(kind),
            (_, Some(Intrinsic::Math(name, _))) => super::super::floats::operation(name),
            (_, Some(Intrinsic::MultiplyAdd)) => Some(Op::Fma),
            _ => None,
        };
        self.apply_to_all(op, inst.ty, operands)
    }

    fn fused(&mut self, op: FloatOp, side: usize, operands: [ir::Value; 3]) -> Result<Vector> {
        let args = self.alike(&operands)?;
        Ok(self.each_register([&args[0], &args[1], &args[2]], |this, values| this.fuse(op, side, values)))
    }

    fn compare_integers(&mut self, predicate: IntPredicate, operands: &[ir::Value]) -> Result<Option<Vector>> {
        use IntPredicate::*;
        // All ones is -1 at any width, and the greatest too, so masks compare as their bits do.
        let (args, is_swapped) = (self.alike(operands)?, matches!(predicate, Ugt | Uge | Sgt | Sge));
        let op = match predicate {
            Eq | Ne => Op::Eq,
            Ult | Ugt => Op::Ult,
            Ule | Uge => Op::Ule,
            Slt | Sgt => Op::Slt,
            Sle | Sge => Op::Sle,
        };
        Ok(Some(self.each_register(
            [&args[usize::from(is_swapped)], &args[usize::from(!is_swapped)]],
            |this, [left, right]| {
                let mask = this.compared(op, left, right);
                if predicate == Ne { this.b.not(mask) } else { mask }
            },
        )))
    }

    fn choose(&mut self, operands: &[ir::Value]) -> Result<Vector> {
        let all_masks = operands.iter().all(|&operand| self.is_mask(self.type_of(operand)));
        let mut sides = self.alike(&operands[usize::from(!all_masks)..])?;
        let (lane, count) = (integer(sides[0].lane(&self.b)), sides[0].count);
        let mask = if all_masks {
            sides.remove(0)
        } else if self.is_mask(self.type_of(operands[0])) {
            self.vector_as(operands[0], lane)?
        } else {
            let bit = self.single(operands[0])?;
            let mask = self.b.resize(Op::Sext, bit, lane);
            self.built(&vec![Some(mask); count], lane)
        };
        Ok(self.each_register([&mask, &sides[0], &sides[1]], |this, [mask, then, otherwise]| {
            this.blend(mask, then, otherwise)
        }))
    }

    /// A `getelementptr` with one index.
    fn pointers(&mut self, element: ir::TypeId, inst: &ir::Inst) -> Result<Option<Vector>> {
        let (Some((count, lane)), &[base, index]) = (self.shape(inst.ty), &inst.operands[..]) else { return Ok(None) };
        let mut spread = |operand: ir::Value| match self.shape(self.type_of(operand)) {
            Some(_) => self.vector(operand).map(|own| self.resized(own, lane, Fill::Sign)),
            None => {
                let scalar = self.scalar(operand)?.int();
                let scalar = self.resize(&scalar, lane.bits(), ir::Signedness::Signed).top();
                Ok(self.built(&vec![Some(scalar); count], lane))
            }
        };
        let (base, index, stride) = (spread(base)?, spread(index)?, self.layout.size(element));
        Ok(Some(self.each_register([&base, &index], |this, [base, index]| {
            let offset = match stride.is_power_of_two() {
                true => this.b.with(Op::Shl, index, stride.ilog2().into()),
                false => this.b.with(Op::Mul, index, stride),
            };
            this.b.binary(Op::Add, base, offset)
        })))
    }

    /// Folds the registers into one, and then that one's halves until a lane is left.
    pub(super) fn reduce_vector(&mut self, reduction: Reduction, inst: &ir::Inst) -> Result<Option<Made>> {
        let operand = inst.operands[inst.operands.len() - 1];
        let op = match reduction {
            Reduction::Binary(op) => binary(op),
            Reduction::Integer(kind) => integer_intrinsics::native(kind),
            Reduction::Float(op) => float(op).filter(|_| inst.flags.contains(Flags::REASSOCIATE)),
            Reduction::Math(name) => super::super::floats::operation(name),
        };
        let Some((op, vector)) = op.zip(self.held(operand)).filter(|(_, vector)| vector.count.is_power_of_two()) else {
            return Ok(None);
        };
        if self.is_mask(self.type_of(operand)) {
            let bits = self.signs(&vector)?;
            let result = match op {
                Op::Or | Op::UMax | Op::SMin => self.compare_with(IntPredicate::Ne, &bits, 0),
                Op::And | Op::Mul | Op::UMin | Op::SMax => self.compare_with(IntPredicate::Eq, &bits, -1),
                _ => {
                    let count =
                        self.integer_intrinsic(IntegerIntrinsic::CountOnes, std::slice::from_ref(&bits), bits.bits)?;
                    self.narrow(&count, 1).top()
                }
            };
            return Ok(Some(Made::Parts(one(result))));
        }
        let (lane, pieces) = (vector.lane(&self.b), self.short_registers(&vector));
        let mut total = pieces[1..].iter().fold(pieces[0], |total, &piece| self.b.binary(op, total, piece));
        let mut bytes = (vector.count as u32 * lane.bytes()).min(SHORT);
        // Neighbours are added into lanes of twice the width, which is one step each.
        while op == Op::Add && self.b.ty(total).lane().bytes() < bytes.min(8) {
            let half = self.b.ty(total);
            let pairs = self.regroup(total, Ty::holding(2 * half.bits()).filling(SHORT));
            let (odd, even) =
                (self.b.with(Op::LShr, pairs, half.bits().into()), self.b.with(Op::And, pairs, half.mask()));
            total = self.b.binary(Op::Add, odd, even);
        }
        let ty = self.b.ty(total);
        while bytes > ty.lane().bytes() {
            bytes /= 2;
            let upper = self
                .gather(std::array::from_fn(|byte| (byte < bytes as usize).then(|| (total, byte + bytes as usize))));
            let upper = self.regroup(upper, ty);
            total = self.b.binary(op, total, upper);
        }
        let mut result = self.lane(total, 0);
        if lane.is_int() {
            result = self.b.resize(Op::Zext, result, lane);
        } else if let [_, start, _] = inst.operands[..] {
            let start = self.single(start)?;
            result = self.b.binary(op, start, result);
        }
        Ok(Some(Made::Parts(one(result))))
    }
}
