//! How a value of the source maps to machine values: constants, aggregates and casts.
//!
//! An integer lives in the narrowest machine type that holds it, or in 64-bit limbs; the bits beyond its width are
//! unspecified. Floats that no register holds live as integers.

use std::ops::Range;

use num_bigint::BigUint;
use smallvec::{SmallVec, smallvec};

use super::integers::Int;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::{Fault, Result};
use crate::ir::{self, CastOp, ConstKind, Flags, FloatKind, Signedness, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::{Symbol, Value};

/// The most machine values that one value of the source may become.
const MAX_PARTS: u64 = 1 << 16;

/// An integer, a pointer or a float.
#[derive(Clone)]
pub struct Scalar {
    pub ty: TypeId,
    pub bits: u32,
    pub parts: Parts,
}

impl Scalar {
    pub fn int(&self) -> Int {
        Int { bits: self.bits, limbs: self.parts.clone() }
    }
}

impl Translator<'_> {
    pub fn value(&mut self, value: ir::Value) -> Result<Parts> {
        let kept = self.kept(value)?;
        Ok(self.as_declared(value, kept))
    }

    /// The same, but a pointer is an address within its inferred space.
    pub fn kept(&mut self, value: ir::Value) -> Result<Parts> {
        let constant = match value {
            ir::Value::Local(local) => {
                return Ok(match self.vectors.get(&local).cloned() {
                    Some(vector) => self.lanes_of(&vector, self.type_of(value)),
                    None => self.locals[local].clone(),
                });
            }
            ir::Value::Const(id) => &self.module.constants[id],
        };
        Ok(match &constant.kind {
            ConstKind::Bits(bits) => self.bits(constant.ty, bits)?,
            ConstKind::Zero | ConstKind::Undefined => self.bits(constant.ty, &BigUint::ZERO)?,
            ConstKind::Bytes(bytes) => bytes.iter().map(|&byte| self.b.constant(Ty::I8, byte.into())).collect(),
            ConstKind::Aggregate(members) => {
                let mut parts = Parts::new();
                self.part_types(constant.ty)?;
                for &member in members {
                    parts.extend(self.value(ir::Value::Const(member))?);
                }
                parts
            }
            ConstKind::Global(id) => one(self.global_address(*id)?),
            &ConstKind::BlockAddress(function, block) => one(match self.module.label_number(function, block) {
                Some(number) => self.b.constant(self.b.pointer, number),
                None => self.b.symbol(Op::Symbol, Symbol::Label(function, block)),
            }),
            ConstKind::Expression(inst) => self.instruction(inst)?,
            ConstKind::Assembly(_) | ConstKind::Metadata(_) => return Err(unsupported("metadata as a value")),
        })
    }

    /// A value that is one machine value, such as a pointer or a condition.
    pub fn single(&mut self, value: ir::Value) -> Result<Value> {
        Ok(self.value(value)?[0])
    }

    pub fn scalar(&mut self, value: ir::Value) -> Result<Scalar> {
        let parts = self.value(value)?;
        Ok(self.typed(self.type_of(value), parts))
    }

    pub fn typed(&self, ty: TypeId, parts: Parts) -> Scalar {
        Scalar { ty, bits: self.layout.bits(ty), parts }
    }

    fn bits(&mut self, ty: TypeId, bits: &BigUint) -> Result<Parts> {
        let limbs = bits.iter_u64_digits().chain(std::iter::repeat(0));
        Ok(self.part_types(ty)?.into_iter().zip(limbs).map(|(ty, limb)| self.b.constant(ty, limb)).collect())
    }

    /// The machine type and the number of the parts of a scalar.
    pub fn container(&self, ty: TypeId) -> (Ty, usize) {
        match self.module.types[ty] {
            Type::Float(FloatKind::Single) => (Ty::F32, 1),
            Type::Float(FloatKind::Double) => (Ty::F64, 1),
            _ => (Ty::holding(self.layout.bits(ty)), self.layout.bits(ty).div_ceil(64) as usize),
        }
    }

    /// The scalars inside a value of type `ty`, in order.
    pub fn scalar_types(&self, ty: TypeId) -> Result<SmallVec<[TypeId; 2]>> {
        let (mut scalars, mut pending): (_, SmallVec<[TypeId; 2]>) = (SmallVec::new(), smallvec![ty]);
        let mut size = 0u64;
        while let Some(ty) = pending.pop() {
            let members = self.module.types.member_count(ty);
            size = size.saturating_add(members.unwrap_or(self.container(ty).1.saturating_sub(1) as u64));
            if size > MAX_PARTS {
                return Err(Fault::nowhere(format!("this value has more than the limit of {MAX_PARTS} parts"))
                    .help("keep it in memory, and copy it with `llvm.memcpy`"));
            }
            match members {
                Some(count) => pending.extend((0..count).rev().filter_map(|index| self.module.types.member(ty, index))),
                None if self.layout.bits(ty) > 0 => scalars.push(ty),
                None => {}
            }
        }
        Ok(scalars)
    }

    pub fn part_types(&self, ty: TypeId) -> Result<SmallVec<[Ty; 2]>> {
        let containers = self.scalar_types(ty)?.into_iter().map(|scalar| self.container(scalar));
        Ok(containers.flat_map(|(ty, count)| std::iter::repeat_n(ty, count)).collect())
    }

    /// Cuts the parts of a value into its scalars.
    pub fn scalars(&self, ty: TypeId, parts: &[Value]) -> Result<SmallVec<[Scalar; 1]>> {
        let mut parts = parts.iter().copied();
        let cut = |ty| self.typed(ty, parts.by_ref().take(self.container(ty).1).collect());
        Ok(self.scalar_types(ty)?.into_iter().map(cut).collect())
    }

    pub fn scalars_of(&mut self, value: ir::Value) -> Result<SmallVec<[Scalar; 1]>> {
        let parts = self.value(value)?;
        self.scalars(self.type_of(value), &parts)
    }

    fn member_range(&self, mut ty: TypeId, path: &[u32]) -> Result<Range<usize>> {
        let mut start = 0;
        for &index in path {
            for (_, earlier) in self.layout.members(ty).take(index as usize) {
                start += self.part_types(earlier)?.len();
            }
            ty = self.module.types.member(ty, index.into()).unwrap_or(ty);
        }
        Ok(start..start + self.part_types(ty)?.len())
    }

    pub fn extract_value(&mut self, inst: &ir::Inst, path: &[u32]) -> Result<Parts> {
        let whole = self.value(inst.operands[0])?;
        Ok(whole[self.member_range(self.type_of(inst.operands[0]), path)?].into())
    }

    pub fn insert_value(&mut self, inst: &ir::Inst, path: &[u32]) -> Result<Parts> {
        let (mut whole, member) = (self.value(inst.operands[0])?, self.value(inst.operands[1])?);
        whole[self.member_range(inst.ty, path)?].copy_from_slice(&member);
        Ok(whole)
    }

    pub fn select_parts(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Parts {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.b.select(condition, then, otherwise)).collect()
    }

    pub fn cast(&mut self, cast: CastOp, inst: &ir::Inst) -> Result<Parts> {
        if cast == CastOp::Bitcast {
            return self.bitcast(inst);
        }
        if cast == CastOp::AddressSpace && self.habits.has_virtual_registers {
            return self.cast_space(inst);
        }
        let to = self.module.types.lane(inst.ty);
        let bits = self.layout.bits(to);
        self.by_lane(inst, &inst.operands, |this, args| {
            let from = &args[0];
            Ok(match cast {
                CastOp::ZExt if inst.flags.contains(Flags::NON_NEGATIVE) && from.int().is_native() && bits <= 64 => {
                    one(this.b.resize(Op::ZextNonneg, from.parts[0], Ty::holding(bits)))
                }
                CastOp::AddressSpace => one(this.change_space(from.parts[0], from.ty, to)?),
                CastOp::IntToPointer if this.layout.stored_bits(to) < bits => {
                    let short = this.resize(&from.int(), this.layout.stored_bits(to), Signedness::Unsigned);
                    this.resize(&short, bits, Signedness::Unsigned).limbs
                }
                CastOp::SExt => this.resize(&from.int(), bits, Signedness::Signed).limbs,
                CastOp::FloatExt | CastOp::FloatTrunc => this.float_resize(from, to)?,
                CastOp::FloatToSigned => this.float_to_int(from, bits, Signedness::Signed)?.limbs,
                CastOp::FloatToUnsigned => this.float_to_int(from, bits, Signedness::Unsigned)?.limbs,
                CastOp::SignedToFloat => this.int_to_float(&from.int(), to, Signedness::Signed)?,
                CastOp::UnsignedToFloat => this.int_to_float(&from.int(), to, Signedness::Unsigned)?,
                _ => this.resize(&from.int(), bits, Signedness::Unsigned).limbs,
            })
        })
    }

    /// The bits of a scalar, as an integer.
    pub fn as_int(&mut self, scalar: &Scalar) -> Int {
        let ty = Ty::holding(scalar.bits);
        Int { bits: scalar.bits, limbs: scalar.parts.iter().map(|&part| self.b.bitcast(part, ty)).collect() }
    }

    /// The scalar of type `ty` with these bits.
    pub fn reinterpret(&mut self, int: &Int, ty: TypeId) -> Parts {
        let (container, _) = self.container(ty);
        int.limbs.iter().map(|&limb| self.b.bitcast(limb, container)).collect()
    }
}
