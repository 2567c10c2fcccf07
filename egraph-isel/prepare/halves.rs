//! `half` and `bfloat`, which the target's table or its runtime converts. A `float` has over twice their digits, so a
//! result that is computed there and then rounded is exact.

use super::integers::Int;
use super::values::Scalar;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, BinaryOp, CastOp, FloatOp, Intrinsic, Opcode, Signedness, Type, TypeId, Types};
use crate::ops::{Op, Ty};
use crate::scalar::Value;

impl Translator<'_> {
    pub fn is_half(&self, ty: TypeId) -> bool {
        let lane = self.module.types.lane(ty);
        matches!(self.module.types[lane], Type::Float(_)) && self.layout.bits(lane) == 16
    }

    pub fn boxed(&mut self, half: Value) -> Value {
        let word = self.b.resize(Op::Zext, half, Ty::I32);
        let word = self.b.with(Op::Or, word, 0xffff_0000);
        self.b.bitcast(word, Ty::F32)
    }

    pub fn unboxed(&mut self, float: Value) -> Value {
        let word = self.b.bitcast(float, Ty::I32);
        self.b.resize(Op::Zext, word, Ty::I16)
    }

    fn is_brain(&self, ty: TypeId) -> bool {
        self.module.types[ty] == Type::Float(ir::FloatKind::BFloat)
    }

    pub fn widened(&mut self, value: &Scalar) -> Result<Scalar> {
        let half = value.parts[0];
        let parts = if self.habits.has_virtual_registers {
            self.apply_entry(&format!("{}.to.float", self.module.types.show(value.ty)), &[half], &[Ty::F32])?
        } else if self.is_brain(value.ty) {
            let word = self.b.resize(Op::Zext, half, Ty::I32);
            let word = self.b.with(Op::Shl, word, 16);
            one(self.b.bitcast(word, Ty::F32))
        } else {
            let passed =
                if self.habits.boxes_halves { self.boxed(half) } else { self.b.resize(Op::Zext, half, Ty::I32) };
            self.library_call("__extendhfsf2", &[&[passed]], &[Ty::F32])?
        };
        Ok(self.typed(Types::FLOAT, parts))
    }

    pub fn shortened(&mut self, from: TypeId, parts: &[Value], to: TypeId) -> Result<Parts> {
        if self.habits.has_virtual_registers {
            let [from, to] = [from, to].map(|ty| self.module.types.show(ty));
            return self.apply_entry(&format!("{from}.to.{to}"), parts, &[Ty::I16]);
        }
        let name = format!("__trunc{}{}f2", self.format(from)?.mode, if self.is_brain(to) { 'b' } else { 'h' });
        match self.habits.boxes_halves {
            true => self.library_call(&name, &[parts], &[Ty::F32]).map(|float| one(self.unboxed(float[0]))),
            false => self.library_call(&name, &[parts], &[Ty::I16]),
        }
    }

    /// An integer that a `double` holds exactly, and that rounds to a half as the given one does.
    fn sticky(&mut self, int: &Int, sign: Signedness) -> Result<Int> {
        if int.bits <= 53 {
            return Ok(int.clone());
        }
        let low = self.narrow(int, 53);
        let restored = self.resize(&low, int.bits, sign);
        let is_exact = self.compare(ir::IntPredicate::Eq, &restored, int);
        let rest = self.apply_with(BinaryOp::And, int, 0x7ff)?;
        let carried = self.apply_with(BinaryOp::Add, &rest, 0x7ff)?;
        let marked = self.apply(BinaryOp::Or, int, &carried)?;
        let marked = self.apply_with(BinaryOp::And, &marked, !0x7ff)?;
        Ok(self.select_int(is_exact, int, &marked))
    }

    /// By the table's own entry for the operation, or else in `float`.
    pub fn rounded(
        &mut self,
        name: &str,
        args: &[Scalar],
        compute: impl FnOnce(&mut Self, &[Scalar]) -> Result<Parts>,
    ) -> Result<Parts> {
        let kind = self.module.types.show(args[0].ty);
        if name == "fma" && self.habits.has_virtual_registers || self.entry(&format!("{name}.{kind}")).is_some() {
            let args: Parts = args.iter().map(|arg| arg.parts[0]).collect();
            return self.apply_entry(&format!("{name}.{kind}"), &args, &[Ty::I16]);
        }
        let mut wide: Vec<Scalar> = args.iter().map(|arg| self.widened(arg)).collect::<Result<_>>()?;
        // The sum after an exact product needs more digits.
        for arg in wide.iter_mut().filter(|_| name == "fma") {
            let parts = self.float_resize(arg, Types::DOUBLE)?;
            *arg = self.typed(Types::DOUBLE, parts);
        }
        let result = compute(self, &wide)?;
        self.shortened(wide[0].ty, &result, args[0].ty)
    }

    pub fn half_operation(&mut self, op: FloatOp, args: &[Scalar]) -> Result<Parts> {
        let name = format!("f{op:?}").to_lowercase();
        self.rounded(&name, args, |this, wide| this.float_arithmetic(op, &wide[0], &wide[1]))
    }

    fn convert_half(&mut self, cast: CastOp, from: &Scalar, to: TypeId) -> Result<Parts> {
        let is_signed = matches!(cast, CastOp::FloatToSigned | CastOp::SignedToFloat);
        let (sign, kind) =
            (if is_signed { Signedness::Signed } else { Signedness::Unsigned }, self.module.types.show(to));
        match cast {
            CastOp::FloatTrunc => self.shortened(from.ty, &from.parts, to),
            // A `float` holds such an integer exactly.
            CastOp::SignedToFloat | CastOp::UnsignedToFloat if from.bits <= 24 => {
                let exact = self.int_to_float(&from.int(), Types::FLOAT, sign)?;
                self.shortened(Types::FLOAT, &exact, to)
            }
            CastOp::SignedToFloat | CastOp::UnsignedToFloat if !self.habits.has_virtual_registers => {
                if from.bits > 64 && self.is_brain(to) {
                    return Err(unsupported("a `bfloat` from an integer of more than 64 bits"));
                }
                let int = self.sticky(&from.int(), sign)?;
                let exact = self.int_to_float(&int, Types::DOUBLE, sign)?;
                self.shortened(Types::DOUBLE, &exact, to)
            }
            CastOp::SignedToFloat | CastOp::UnsignedToFloat => {
                let bits = from.bits.next_multiple_of(32);
                let int = self.resize(&from.int(), bits, sign);
                self.apply_entry(
                    &format!("{}{bits}.to.{kind}", if is_signed { "s" } else { "u" }),
                    &int.limbs,
                    &[Ty::I16],
                )
            }
            _ => match self.widened(from)? {
                wide if to == Types::FLOAT => Ok(wide.parts),
                wide if cast == CastOp::FloatExt => self.float_resize(&wide, to),
                wide => Ok(self.float_to_int(&wide, self.layout.bits(to), sign)?.limbs),
            },
        }
    }

    /// An intrinsic other than arithmetic whose first operand is a half, which a `float` stands in for.
    pub fn half_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Scalar], bits: u32) -> Result<Parts> {
        let wide = [&[self.widened(&args[0])?], &args[1..]].concat();
        let result = self.float_intrinsic(intrinsic, &wide, bits)?;
        let yields_integer = matches!(intrinsic, Intrinsic::MathToInt(_) | Intrinsic::SaturatingToInt(_));
        if yields_integer { Ok(result) } else { self.shortened(Types::FLOAT, &result, args[0].ty) }
    }

    pub fn half_arithmetic(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let takes_half = || inst.operands.last().is_some_and(|&operand| self.is_half(self.type_of(operand)));
        if !self.is_half(inst.ty) && !takes_half() {
            return Ok(None);
        }
        let to = self.module.types.lane(inst.ty);
        match (&inst.opcode, self.called_intrinsic(inst)) {
            (Opcode::Float(FloatOp::Rem), _) if self.habits.has_virtual_registers => Err(unsupported("`frem`")),
            (&Opcode::Float(op), _) => self.by_lane(inst, &inst.operands, |this, args| this.half_operation(op, args)),
            (&Opcode::FloatCompare(predicate), _) => self.by_lane(inst, &inst.operands, |this, args| {
                let (left, right) = (this.widened(&args[0])?, this.widened(&args[1])?);
                this.float_compare(predicate, &left, &right).map(one)
            }),
            (Opcode::Cast(CastOp::Bitcast), _) | (_, Some(Intrinsic::Math("fabs", _))) => return Ok(None),
            (&Opcode::Cast(cast), _) => {
                self.by_lane(inst, &inst.operands, |this, args| this.convert_half(cast, &args[0], to))
            }
            (_, Some(Intrinsic::MultiplyAdd)) => {
                self.by_lane(inst, &inst.operands[1..], |this, args| this.rounded("fma", args, Self::multiply_add))
            }
            (_, Some(Intrinsic::Math(name, _))) => self.by_lane(inst, &inst.operands[1..], |this, args| {
                this.rounded(name, args, |this, wide| this.math(name, wide))
            }),
            _ => return Ok(None),
        }
        .map(Some)
    }
}
