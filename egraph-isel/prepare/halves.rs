//! `half` and `bfloat`, on a target whose table converts them. A `float` has over twice their digits, so a result that
//! is computed there and then rounded is exact.

use super::values::Scalar;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, CastOp, FloatOp, Intrinsic, Opcode, Signedness, Type, TypeId, Types};
use crate::ops::Ty;

impl Translator<'_> {
    fn is_half(&self, ty: TypeId) -> bool {
        let lane = self.module.types.lane(ty);
        matches!(self.module.types[lane], Type::Float(_)) && self.layout.bits(lane) == 16
    }

    fn widened(&mut self, value: &Scalar) -> Result<Scalar> {
        let parts =
            self.apply_entry(&format!("{}.to.float", self.module.types.show(value.ty)), &value.parts, &[Ty::F32])?;
        Ok(self.typed(Types::FLOAT, parts))
    }

    /// By the table's own entry for the operation, or else in `float`.
    fn rounded(
        &mut self,
        name: &str,
        args: &[Scalar],
        compute: impl FnOnce(&mut Self, &[Scalar]) -> Result<Parts>,
    ) -> Result<Parts> {
        let kind = self.module.types.show(args[0].ty);
        if name == "fma" || self.entry(&format!("{name}.{kind}")).is_some() {
            let args: Parts = args.iter().map(|arg| arg.parts[0]).collect();
            return self.apply_entry(&format!("{name}.{kind}"), &args, &[Ty::I16]);
        }
        let wide: Vec<Scalar> = args.iter().map(|arg| self.widened(arg)).collect::<Result<_>>()?;
        let result = compute(self, &wide)?;
        self.apply_entry(&format!("float.to.{kind}"), &result, &[Ty::I16])
    }

    fn convert_half(&mut self, cast: CastOp, from: &Scalar, to: TypeId) -> Result<Parts> {
        let is_signed = matches!(cast, CastOp::FloatToSigned | CastOp::SignedToFloat);
        let (sign, kind) =
            (if is_signed { Signedness::Signed } else { Signedness::Unsigned }, self.module.types.show(to));
        match cast {
            CastOp::FloatTrunc => {
                self.apply_entry(&format!("{}.to.{kind}", self.module.types.show(from.ty)), &from.parts, &[Ty::I16])
            }
            // A `float` holds such an integer exactly.
            CastOp::SignedToFloat | CastOp::UnsignedToFloat if from.bits <= 24 => {
                let exact = self.int_to_float(&from.int(), Types::FLOAT, sign)?;
                self.apply_entry(&format!("float.to.{kind}"), &exact, &[Ty::I16])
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

    pub fn half_arithmetic(&mut self, inst: &ir::Inst) -> Result<Option<Parts>> {
        let takes_half = || inst.operands.last().is_some_and(|&operand| self.is_half(self.type_of(operand)));
        if !self.is_half(inst.ty) && !takes_half() {
            return Ok(None);
        }
        let to = self.module.types.lane(inst.ty);
        match (&inst.opcode, self.called_intrinsic(inst)) {
            (Opcode::Float(FloatOp::Rem), _) => Err(unsupported("`frem`")),
            (&Opcode::Float(op), _) => self.by_lane(inst, &inst.operands, |this, args| {
                let name = format!("f{op:?}").to_lowercase();
                this.rounded(&name, args, |this, wide| this.float_arithmetic(op, &wide[0], &wide[1]))
            }),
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
