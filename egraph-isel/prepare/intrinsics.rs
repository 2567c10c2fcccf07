//! Calls of intrinsics, sent to the code for their kind.

use super::values::Scalar;
use super::{Builtin, Parts, Translator, one};
use crate::diagnostic::Result;
use crate::ir::{self, Intrinsic, Reduction, Signedness};
use crate::ops::{Op, Ty};

impl Translator<'_> {
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, inst: &ir::Inst) -> Result<Parts> {
        let args = &inst.operands[1..];
        let bits = self.layout.bits(self.module.types.lane(inst.ty));
        match intrinsic {
            Intrinsic::Ignored => {
                return Ok(self.part_types(inst.ty)?.into_iter().map(|ty| self.b.constant(ty, 0)).collect());
            }
            Intrinsic::Identity => return self.value(args[0]),
            Intrinsic::IsConstant => {
                let known = matches!(self.module.constant(args[0]), Some(ir::ConstKind::Bits(_) | ir::ConstKind::Zero));
                return Ok(self.int_constant(bits, known.into()).limbs);
            }
            Intrinsic::ObjectSize => {
                let wants_minimum = self.module.integer(args[1]) == Some(1);
                return Ok(self.int_constant(bits, if wants_minimum { 0 } else { -1 }).limbs);
            }
            Intrinsic::Integer(kind) => {
                return self.by_lane(inst, &args[..kind.arity()], |this, args| {
                    Ok(this.integer_intrinsic(kind, &args.iter().map(Scalar::int).collect::<Vec<_>>(), bits)?.limbs)
                });
            }
            Intrinsic::WithOverflow(op, sign) => {
                let mut flags = Parts::new();
                let mut parts = self.by_lane(inst, args, |this, args| {
                    let (result, overflows) = this.with_overflow(op, sign, &args[0].int(), &args[1].int())?;
                    flags.push(overflows);
                    Ok(result.limbs)
                })?;
                parts.extend(flags);
                return Ok(parts);
            }
            Intrinsic::Reduce(reduction) => return self.reduce(reduction, args),
            Intrinsic::TrailingZeroLanes => return self.trailing_zero_lanes(args[0], bits),
            Intrinsic::LoadRelative | Intrinsic::PointerMask | Intrinsic::StackSave => {
                return self.pointer_intrinsic(intrinsic, args).map(one);
            }
            Intrinsic::MemoryCopy { overlapping, inline } => self.memory_copy(inst, overlapping, inline)?,
            Intrinsic::MemorySet { inline } => self.memory_set(inst, inline)?,
            Intrinsic::VaStart => self.va_start(args[0])?,
            Intrinsic::VaCopy => self.va_copy(args[0], args[1])?,
            Intrinsic::StackRestore => {
                let saved = self.single(args[0])?;
                self.set_stack_pointer(saved);
            }
            Intrinsic::Prefetch => drop(self.prefetch(args)?),
            Intrinsic::ClearCache => {
                let (start, end) = (self.value(args[0])?, self.value(args[1])?);
                self.library_call("__clear_cache", &[&start, &end], &[])?;
            }
            Intrinsic::FrameAddress | Intrinsic::ReturnAddress => {
                return self.frame_address(args[0], intrinsic == Intrinsic::ReturnAddress).map(one);
            }
            Intrinsic::ReadRegister => return self.read_register(args[0], bits),
            Intrinsic::WriteRegister => self.write_register(args[0], args[1])?,
            Intrinsic::TypeNumber => {
                let number = self.type_number(self.module.global(args[0]));
                return Ok(self.int_constant(bits, number as i64).limbs);
            }
            Intrinsic::MathPair(name, stored) => return self.math_pair(name, stored, inst),
            Intrinsic::Trap | Intrinsic::DebugTrap => match call_attribute(inst, "trap-func-name") {
                Some(name) => {
                    // `ubsantrap` passes on the kind of check.
                    let code = args.first().map(|&code| self.single(code)).transpose()?;
                    let code = code.map(|code| [self.b.resize(Op::Zext, code, Ty::I32)]);
                    self.library_call(name, &Vec::from_iter(code.iter().map(|code| &code[..])), &[])?;
                }
                None if matches!(intrinsic, Intrinsic::Trap) => self.b.effect(Op::Trap, &[]),
                None => self.b.effect(Op::DebugTrap, &[]),
            },
            _ => return self.by_lane(inst, args, |this, args| this.float_intrinsic(intrinsic, args, bits)),
        }
        Ok(Parts::new())
    }

    pub fn builtin(&mut self, builtin: Builtin, inst: &ir::Inst) -> Result<Parts> {
        use ir::IntPredicate::*;
        /// LLVM numbers its predicates from 32, in this order.
        const PREDICATES: [ir::IntPredicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
        let misused = || crate::diagnostic::Fault::nowhere("the types of this intrinsic do not fit it");
        match (builtin, &inst.operands[1..]) {
            (Builtin::Assembly(assembly), _) => self.inline_assembly(&assembly, inst),
            (Builtin::Setting, &[mut name]) if matches!(self.module.types[inst.ty], ir::Type::Int(_)) => {
                while let Some(ir::ConstKind::Expression(cast)) = self.module.constant(name) {
                    name = cast.operands[0];
                }
                let bytes = self.module.global(name).and_then(|id| self.module.fixed_bytes(self.layout, id, 256));
                let bytes =
                    bytes.ok_or_else(|| super::unsupported("asking for a setting whose name is no constant"))?;
                let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
                let value = self.cx.abi.setting(self.module, self.cx.features, name);
                Ok(self.int_constant(self.layout.bits(inst.ty), value as i64).limbs)
            }
            (Builtin::Operand(index), args) => {
                self.value(*args.get(index).filter(|&&arg| self.type_of(arg) == inst.ty).ok_or_else(misused)?)
            }
            (Builtin::Compare, &[predicate, left, right])
                if self.type_of(left) == self.type_of(right) && inst.ty == ir::Types::BOOL =>
            {
                let predicate =
                    self.module.integer(predicate).and_then(|number| PREDICATES.get(number.checked_sub(32)? as usize));
                let (left, right) = (self.scalar(left)?.int(), self.scalar(right)?.int());
                Ok(one(self.compare(*predicate.filter(|_| left.bits > 0).ok_or_else(misused)?, &left, &right)))
            }
            _ => Err(misused()),
        }
    }

    pub fn float_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Scalar], bits: u32) -> Result<Parts> {
        match intrinsic {
            // Widening would make a denormal normal.
            _ if self.is_half(args[0].ty) && intrinsic != Intrinsic::FloatClass => {
                self.half_intrinsic(intrinsic, args, bits)
            }
            Intrinsic::Math(name, count) => self.math(name, &args[..count]),
            Intrinsic::MultiplyAdd => self.multiply_add(&args[..3]),
            Intrinsic::Canonicalise => {
                let unit = self.int_constant(32, 1);
                let unit = self.int_to_float(&unit, args[0].ty, Signedness::Signed)?;
                self.float_arithmetic(ir::FloatOp::Mul, &args[0], &self.typed(args[0].ty, unit))
            }
            Intrinsic::PowerInt => self.with_exponent("powi", &args[0], &args[1].int()),
            Intrinsic::LoadExponent => self.with_exponent("ldexp", &args[0], &args[1].int()),
            Intrinsic::MathToInt(name) => self.math_to_int(name, &args[0], bits),
            Intrinsic::SaturatingToInt(sign) => self.saturating_to_int(&args[0], bits, sign),
            _ => {
                let classes = args[1].parts.first().and_then(|&mask| self.b.function.constant(mask));
                let classes = classes.ok_or_else(|| super::unsupported("`llvm.is.fpclass` with a variable mask"))?;
                self.float_class(&args[0], classes).map(one)
            }
        }
    }

    fn pointer_intrinsic(&mut self, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<crate::scalar::Value> {
        if intrinsic == Intrinsic::StackSave {
            return Ok(self.b.compute(Op::StackPointer, self.b.pointer, &[]));
        }
        let (base, operand) = (self.single(args[0])?, self.scalar(args[1])?);
        let operand = self.resize(&operand.int(), self.b.pointer.bits(), Signedness::Signed).top();
        if intrinsic == Intrinsic::PointerMask {
            return Ok(self.b.binary(Op::And, base, operand));
        }
        let entry = self.b.binary(Op::Add, base, operand);
        let distance = self.b.compute(Op::Load, Ty::I32, &[entry]);
        let distance = self.b.resize(Op::Sext, distance, self.b.pointer);
        Ok(self.b.binary(Op::Add, base, distance))
    }

    fn reduce(&mut self, reduction: Reduction, args: &[ir::Value]) -> Result<Parts> {
        let mut lanes = self.scalars_of(args[0])?;
        if let Some(&vector) = args.get(1) {
            lanes.extend(self.scalars_of(vector)?);
        }
        let mut total = lanes[0].clone();
        for lane in &lanes[1..] {
            total.parts = match reduction {
                Reduction::Binary(op) => self.apply(op, &total.int(), &lane.int())?.limbs,
                Reduction::Integer(kind) => self.integer_intrinsic(kind, &[total.int(), lane.int()], lane.bits)?.limbs,
                Reduction::Float(op) if self.is_half(lane.ty) => {
                    self.half_operation(op, &[total.clone(), lane.clone()])?
                }
                Reduction::Math(name) if self.is_half(lane.ty) => {
                    self.rounded(name, &[total.clone(), lane.clone()], |this, wide| this.math(name, wide))?
                }
                Reduction::Float(op) => self.float_arithmetic(op, &total, lane)?,
                Reduction::Math(name) => self.math(name, &[total.clone(), lane.clone()])?,
            };
        }
        Ok(total.parts)
    }
}

fn call_attribute<'i>(call: &'i ir::Inst, key: &str) -> Option<&'i str> {
    if let ir::Opcode::Call(_, signature) = &call.opcode { signature.attributes.get(key) } else { None }
}
