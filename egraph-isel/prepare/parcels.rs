//! Parameters, calls and results on a target that passes them by name.

use super::memory::Address;
use super::{Parts, Translator, one, unsupported};
use crate::diagnostic::Result;
use crate::ir::{self, Extension, FloatKind, Layout, Module, Opcode, ParamAttributes, Signedness, Type, TypeId};
use crate::ops::{Op, Ty};
use crate::scalar::{Effect, Parcel, Transfer, Value, space};

const LARGEST_PARCEL: u64 = 1 << 16;

/// Outside a kernel's parameters, an integer takes at least a word. `None` stands for `void`.
pub fn parcel(
    module: &Module,
    layout: &Layout<'_>,
    ty: TypeId,
    attributes: ParamAttributes,
    in_kernel: bool,
) -> Result<Option<Parcel>> {
    let whole = attributes.by_value.unwrap_or(ty);
    if module.types[whole] == Type::Void {
        return Ok(None);
    }
    let (mut size, mut align, mut pieces) = (layout.size(whole), layout.align(whole), Vec::new());
    if size == 0 || size > LARGEST_PARCEL {
        return Err(unsupported("passing an empty object, or one of more than 64 KiB,"));
    }
    if attributes.by_value.is_some() {
        align = attributes.align_log2.map_or(align, |log2| align.max(1 << log2));
        let step = 1 << (align | size | 8).trailing_zeros();
        pieces.extend((0..size).step_by(step).map(|offset| (offset, Ty::holding(8 * step as u32))));
        return Ok(Some(Parcel { size, align, is_scalar: false, pieces }));
    }
    let mut pending = vec![(0, ty)];
    while let Some((start, ty)) = pending.pop() {
        let container = match module.types[ty] {
            // As with llc, an odd lane is passed in the next wider type, though memory has it packed.
            Type::Vector(count, lane) if !layout.bits(lane).is_power_of_two() || layout.bits(lane) < 8 => {
                let (stride, room) = (layout.size(lane), layout.size(ty));
                if ty != whole && (u64::from(count) * stride > room) {
                    return Err(unsupported(format!("passing `{}` within an aggregate", module.types.show(ty))));
                }
                (size, align) = (size.max(start + u64::from(count) * stride), align.max(stride.min(8)));
                pending.extend((0..count).rev().map(|index| (start + u64::from(index) * stride, lane)));
                continue;
            }
            _ if module.types.member_count(ty).is_some() => {
                let members: Vec<_> = layout.members(ty).map(|(offset, member)| (start + offset, member)).collect();
                pending.extend(members.into_iter().rev());
                continue;
            }
            Type::Float(FloatKind::Single) => Ty::F32,
            Type::Float(FloatKind::Double) => Ty::F64,
            _ => Ty::holding(layout.stored_bits(ty).max(8)),
        };
        pieces.extend((0..layout.bits(ty).div_ceil(64)).map(|limb| (start + 8 * u64::from(limb), container)));
    }
    if pieces.iter().any(|&(offset, ty)| (offset | align) % u64::from(ty.bytes()) != 0) {
        return Err(unsupported("passing a packed struct as a value"));
    }
    let is_integer = matches!(module.types[ty], Type::Int(..=64));
    if is_integer && size < 4 && !in_kernel {
        return Ok(Some(Parcel { size: 4, align: 4, is_scalar: true, pieces: vec![(0, Ty::I32)] }));
    }
    let is_scalar = is_integer || module.types.member_count(ty).is_none() && matches!(size, 4 | 8);
    Ok(Some(Parcel { size, align, is_scalar, pieces }))
}

impl Translator<'_> {
    fn parcel(&self, ty: TypeId, attributes: ParamAttributes) -> Result<Option<Parcel>> {
        parcel(self.module, self.layout, ty, attributes, false)
    }

    fn wrapped(&mut self, value: ir::Value, attributes: ParamAttributes, parcel: &Parcel) -> Result<Parts> {
        if attributes.by_value.is_some() {
            let from =
                self.address_of(value, attributes.align_log2.map_or(parcel.align, |log2| 1 << log2), 1, false)?;
            return parcel
                .pieces
                .iter()
                .map(|&(offset, ty)| Ok(self.load_int(ty.bits(), from.plus(offset))?.top()))
                .collect();
        }
        if let (Type::Int(_), true) = (&self.module.types[self.type_of(value)], parcel.is_scalar) {
            let sign =
                if attributes.extension == Some(Extension::Sign) { Signedness::Signed } else { Signedness::Unsigned };
            let int = self.scalar(value)?.int();
            return Ok(self.resize(&int, parcel.pieces[0].1.bits(), sign).limbs);
        }
        let parts = self.value(value)?;
        Ok(parts.into_iter().zip(&parcel.pieces).map(|(part, piece)| self.b.resize(Op::Zext, part, piece.1)).collect())
    }

    fn unwrapped(&mut self, ty: TypeId, pieces: Parts) -> Result<Parts> {
        let types = self.part_types(ty)?;
        Ok(pieces.into_iter().zip(types).map(|(piece, ty)| self.b.resize(Op::Zext, piece, ty)).collect())
    }

    pub fn receive_parcels(&mut self) -> Result<()> {
        let is_kernel = self.cx.abi.is_kernel(self.module, self.id);
        if matches!(self.module.types[self.module.globals[self.id].value_type], Type::Function { variadic: true, .. }) {
            return Err(unsupported("a variadic function"));
        }
        for (index, &attributes) in self.source.signature.params.iter().enumerate() {
            let (ty, known) = (self.source.locals[index], self.spaces[index].unwrap_or(space::GENERIC));
            let Some(parcel) = parcel(self.module, self.layout, ty, attributes, is_kernel)? else { continue };
            let is_generic = attributes.by_value.is_some() && known == space::GENERIC;
            if known == space::PARAMETER || is_generic {
                self.locals[index] =
                    self.transfer(Transfer::ParameterAddress { index, is_generic }, &[], &[self.b.pointer], false);
                continue;
            }
            let read = |&(offset, ty): &(u64, Ty)| {
                self.transfer(Transfer::Parameter { index, offset, ty }, &[], &[ty], false)[0]
            };
            let pieces: Parts = parcel.pieces.iter().map(read).collect();
            self.locals[index] = if attributes.by_value.is_some() {
                let copy = Address {
                    space: known,
                    ..Address::new(self.stack_object(parcel.size, parcel.align)?, parcel.align)
                };
                pieces
                    .into_iter()
                    .zip(parcel.pieces)
                    .for_each(|(piece, (offset, _))| self.store_piece(piece, copy.plus(offset)));
                one(copy.base)
            } else if ty == ir::Types::POINTER {
                one(self.moved(Op::ToSpace, pieces[0], super::spaces::plain(known)))
            } else {
                self.unwrapped(ty, pieces)?
            };
        }
        Ok(())
    }

    pub fn return_parcel(&mut self, value: Option<ir::Value>) -> Result<()> {
        let attributes = self.source.signature.result;
        if let Some(value) = value
            && let Some(parcel) = self.parcel(self.type_of(value), attributes)?
        {
            for (piece, &(offset, ty)) in self.wrapped(value, attributes, &parcel)?.into_iter().zip(&parcel.pieces) {
                self.transfer(Transfer::Result { offset, ty }, &[piece], &[], true);
            }
        }
        let action = self.b.action(Op::Return, &[]);
        self.b.leave(Some(Effect::of(action)), Vec::new());
        Ok(())
    }

    pub fn call_with_parcels(&mut self, inst: &ir::Inst) -> Result<Parts> {
        let Opcode::Call(ty, _) = inst.opcode else { unreachable!("it is a call") };
        let named = self.module.global(inst.operands[0]);
        if let Some(global) = named.map(|id| &self.module.globals[id]).filter(|global| global.name.starts_with("llvm."))
        {
            return Err(unsupported(format!("the intrinsic `{}`", global.name)));
        }
        if matches!(self.module.types[ty], Type::Function { variadic: true, .. }) {
            return Err(
                unsupported("a call of a variadic function").help("in CUDA, clang turns `printf` into `vprintf`")
            );
        }
        let (mut inputs, mut params): (Vec<Value>, _) = (Vec::new(), Vec::new());
        for (index, &argument) in inst.operands[1..].iter().enumerate() {
            let attributes = self.attributes(inst, Some(index));
            let Some(parcel) = self.parcel(self.type_of(argument), attributes)? else { continue };
            inputs.extend(self.wrapped(argument, attributes, &parcel)?);
            params.push(parcel);
        }
        let callee = named.filter(|&id| self.module.globals[id].value_type == ty);
        if callee.is_none() {
            inputs.push(self.single(inst.operands[0])?);
        }
        let result = self.parcel(inst.ty, self.attributes(inst, None))?;
        let types: Vec<Ty> = result.iter().flat_map(|parcel| &parcel.pieces).map(|piece| piece.1).collect();
        let pieces = self.transfer(Transfer::Call { callee, params, result }, &inputs, &types, true);
        self.unwrapped(inst.ty, pieces)
    }
}
