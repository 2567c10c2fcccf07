//! Parameters, calls and results on a target that passes them by name.

use super::inference::{is_only_read, plain_space};
use super::spaces::convert_address;
use super::state::State;
use super::templates::transfer;
use super::variadic::gather_arguments;
use crate::ir::{Extension, FloatKind, Layout, ParamAttributes};
use crate::targets::ptx::kernels::is_kernel;
use crate::targets::ptx::transfer::{Call, ParamLayout, Transfer, space};
use crate::translate::prelude::*;
use crate::translate::{address_of, container_type, load_int, part_types, resize_int, stack_object, store_piece};

const LARGEST_PARAMETER: u64 = 1 << 16;

/// Outside a kernel's parameters, an integer takes at least a word. `None` stands for `void`.
pub fn param_layout(layout: &Layout, ty: TypeId, attrs: ParamAttributes, kernel: bool) -> Result<Option<ParamLayout>> {
    let whole = attrs.by_value.unwrap_or(ty);
    if layout.types[whole] == Type::Void {
        return Ok(None);
    }
    let (mut size, mut align, mut pieces) = (layout.size(whole), layout.align(whole), Vec::new());
    if size == 0 || size > LARGEST_PARAMETER {
        return Err(unsupported("passing an empty object, or one of more than 64 KiB,"));
    }
    if attrs.by_value.is_some() {
        align = attrs.align_log2.map_or(align, |log2| align.max(1 << log2));
        let step = 1 << (align | size | 8).trailing_zeros();
        pieces.extend((0..size).step_by(step).map(|offset| (offset, Ty::holding(8 * step as u32))));
        return Ok(Some(ParamLayout { size, align, is_scalar: false, pieces }));
    }
    let mut pending = vec![(0, ty)];
    while let Some((start, ty)) = pending.pop() {
        let container = match layout.types[ty] {
            // As with llc, an odd lane is passed in the next wider type, though memory has it packed.
            Type::Vector(count, lane) if !layout.bits(lane).is_power_of_two() || layout.bits(lane) < 8 => {
                let (stride, room) = (layout.size(lane), layout.size(ty));
                if ty != whole && (u64::from(count) * stride > room) {
                    return Err(unsupported(format!("passing `{}` within an aggregate", layout.types.show(ty))));
                }
                (size, align) = (size.max(start + u64::from(count) * stride), align.max(stride.min(8)));
                pending.extend((0..count).rev().map(|index| (start + u64::from(index) * stride, lane)));
                continue;
            }
            _ if layout.types.member_count(ty).is_some() => {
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
    let is_integer = matches!(layout.types[ty], Type::Int(..=64));
    if is_integer && size < 4 && !kernel {
        return Ok(Some(ParamLayout { size: 4, align: 4, is_scalar: true, pieces: vec![(0, Ty::I32)] }));
    }
    let is_scalar = is_integer || layout.types.member_count(ty).is_none() && matches!(size, 4 | 8);
    Ok(Some(ParamLayout { size, align, is_scalar, pieces }))
}

fn wrap_argument(t: &mut Translator, value: ir::Value, attributes: ParamAttributes, to: &ParamLayout) -> Result<Parts> {
    if attributes.by_value.is_some() {
        let from = address_of(t, value, attributes.align_log2.map_or(to.align, |log2| 1 << log2), 1, false)?;
        return to.pieces.iter().map(|&(offset, ty)| Ok(load_int(t, ty.bits(), from.plus(offset))?.top())).collect();
    }
    if let (Type::Int(_), true) = (&t.cx.module.types[t.cx.type_of(value)], to.is_scalar) {
        let sign =
            if attributes.extension == Some(Extension::Sign) { Signedness::Signed } else { Signedness::Unsigned };
        let int = t.scalar(value)?.int();
        return Ok(resize_int(t.b, &int, to.pieces[0].1.bits(), sign).limbs);
    }
    let parts = t.value(value)?;
    Ok(parts.into_iter().zip(&to.pieces).map(|(part, piece)| t.b.resize(Op::Zext, part, piece.1)).collect())
}

fn unwrap_argument(t: &mut Translator, ty: TypeId, pieces: Parts) -> Result<Parts> {
    let types = part_types(t.cx, ty)?;
    Ok(pieces.into_iter().zip(types).map(|(piece, ty)| t.b.resize(Op::Zext, piece, ty)).collect())
}

pub fn receive_by_name(t: &mut Translator) -> Result<()> {
    let in_kernel = is_kernel(t.cx.module, t.cx.id);
    if matches!(t.cx.module.types[t.cx.module.globals[t.cx.id].value_type], Type::Function { variadic: true, .. }) {
        if in_kernel {
            return Err(Fault::nowhere("a kernel cannot be variadic"));
        }
        let (index, ty) = (t.cx.source.signature.params.len(), t.b.pointer);
        let address = transfer(t, Transfer::Parameter { index, offset: 0, ty }, &[], &[ty], false)[0];
        t.state::<State>().further_arguments = Some(address);
    }
    for (index, &attributes) in t.cx.source.signature.params.iter().enumerate() {
        let (ty, known) = (t.cx.source.locals[index], t.state::<State>().spaces.0[index].unwrap_or(space::GENERIC));
        let Some(param) = param_layout(t.cx.layout, ty, attributes, in_kernel)? else { continue };
        let is_generic = attributes.by_value.is_some() && known == space::GENERIC;
        // The address of a device function's parameter is a local one, which costs a copy only if it is used.
        let is_named = attributes.by_value.is_some() && (is_generic || !in_kernel && is_only_read(t.cx, index, false));
        if is_named || attributes.by_value.is_some() && known == space::PARAMETER {
            let address = transfer(t, Transfer::ParameterAddress { index, is_generic }, &[], &[t.b.pointer], false)[0];
            t.state::<State>().named_parameters.extend(is_named.then_some((address, (index, param))));
            t.locals[index] = one(address);
            continue;
        }
        let read =
            |&(offset, ty): &(u64, Ty)| transfer(t, Transfer::Parameter { index, offset, ty }, &[], &[ty], false)[0];
        let pieces: Parts = param.pieces.iter().map(read).collect();
        t.locals[index] = if attributes.by_value.is_some() {
            let copy = Address { space: known, ..Address::new(stack_object(t, param.size, param.align)?, param.align) };
            let placed = pieces.into_iter().zip(param.pieces);
            placed.for_each(|(piece, (offset, _))| store_piece(t, piece, copy.plus(offset)));
            one(copy.base)
        } else if ty == ir::Types::POINTER {
            one(convert_address(t.b, Op::ToSpace, pieces[0], plain_space(known)))
        } else {
            unwrap_argument(t, ty, pieces)?
        };
    }
    Ok(())
}

/// `None` unless an address is at a fixed place in a parameter that is only read. Then it has the value, if that is one piece.
pub fn read_parameter(t: &mut Translator, ty: TypeId, from: Address) -> Option<Option<Parts>> {
    let (cx, (base, offset)) = (t.cx, t.b.function.displaced(from.base));
    let (index, param) = t.state::<State>().named_parameters.get(&base).filter(|_| !from.volatile)?;
    let (index, offset, piece) = (*index, from.offset.wrapping_add_signed(offset), container_type(cx, ty).0);
    let bytes = u64::from(piece.bytes());
    let is_piece = cx.module.types.member_count(ty).is_none() && cx.layout.stored_bits(ty) == 8 * bytes as u32;
    let fits = is_piece && (offset | param.align).is_multiple_of(bytes) && offset.saturating_add(bytes) <= param.size;
    Some(fits.then(|| transfer(t, Transfer::Parameter { index, offset, ty: piece }, &[], &[piece], false)))
}

pub fn return_by_name(t: &mut Translator, value: Option<ir::Value>) -> Result<()> {
    let attributes = t.cx.source.signature.result;
    if let Some(value) = value
        && let Some(param) = param_layout(t.cx.layout, t.cx.type_of(value), attributes, false)?
    {
        for (piece, &(offset, ty)) in wrap_argument(t, value, attributes, &param)?.into_iter().zip(&param.pieces) {
            transfer(t, Transfer::Result { offset, ty }, &[piece], &[], true);
        }
    }
    let action = t.b.action(Op::Return, &[]);
    t.b.leave(Some(Effect::of(action)), Vec::new());
    Ok(())
}

pub fn call_by_name(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let Opcode::Call(ty, _) = inst.opcode else { unreachable!("it is a call") };
    let named = t.cx.module.global(inst.operands[0]);
    if let Some(global) = named.map(|id| &t.cx.module.globals[id]).filter(|global| global.name.starts_with("llvm.")) {
        return Err(unsupported(format!("the intrinsic `{}`", global.name)));
    }
    let Type::Function { params: ref fixed, variadic: is_variadic, .. } = t.cx.module.types[ty] else {
        unreachable!("it is a function's")
    };
    let (mut inputs, mut params): (Vec<Value>, _) = (Vec::new(), Vec::new());
    for (index, &argument) in inst.operands[1..].iter().enumerate().take(fixed.len()) {
        let attributes = t.cx.attributes(inst, Some(index));
        let Some(param) = param_layout(t.cx.layout, t.cx.type_of(argument), attributes, false)? else {
            continue;
        };
        inputs.extend(wrap_argument(t, argument, attributes, &param)?);
        params.push(param);
    }
    if is_variadic {
        inputs.push(gather_arguments(t, inst, fixed.len())?);
        params.extend(param_layout(t.cx.layout, Types::POINTER, ParamAttributes::default(), false)?);
    }
    let callee = named.filter(|&id| t.cx.module.globals[id].value_type == ty);
    if callee.is_none() {
        inputs.push(t.single(inst.operands[0])?);
    }
    let result = param_layout(t.cx.layout, inst.ty, t.cx.attributes(inst, None), false)?;
    let types: Vec<Ty> = result.iter().flat_map(|param| &param.pieces).map(|piece| piece.1).collect();
    let pieces = transfer(t, Transfer::Call(Call { callee, params, result, is_variadic }), &inputs, &types, true);
    unwrap_argument(t, inst.ty, pieces)
}
