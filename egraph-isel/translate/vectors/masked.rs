//! Accesses to the lanes that a mask picks. The others are never touched, so their addresses may be anything.

use super::masks::blend;
use super::operands::{vector_as, vector_operand};
use super::shapes::{Translated, container, from_registers, vector_shape};
use crate::ir::{Masked, Spread};
use crate::translate::memory::{load, store};
use crate::translate::prelude::*;
use crate::translate::values::{part_types, register_type, regroup, split_vector};

struct Operands {
    place: ir::Value,
    align: u64,
    mask: ir::Value,
    /// What is stored, or what the lanes that are not loaded get.
    data: ir::Value,
}

pub fn masked_access(t: &mut Translator, kind: Masked, inst: &ir::Inst) -> Result<Parts> {
    let (args, first) = (&inst.operands[1..], usize::from(kind.stores));
    let (mask, data) =
        if kind.stores { (args[args.len() - 1], args[0]) } else { (args[args.len() - 2], args[args.len() - 1]) };
    // Before LLVM 22, the alignment was an operand.
    let stated = t.cx.module.integer(args[first + 1]).filter(|_| args.len() == 4);
    let align = stated.or(t.cx.attributes(inst, Some(first)).align_log2.map(|log2| 1 << log2)).unwrap_or(1).max(1);
    let operands = Operands { place: args[first], align, mask, data };
    match in_registers(t, kind, &operands)? {
        Some(whole) => Ok(whole.define(t, inst)),
        None => by_lane(t, kind, &operands),
    }
}

/// Where the target can mask the bytes of a register.
fn in_registers(t: &mut Translator, kind: Masked, operands: &Operands) -> Result<Option<Translated>> {
    let (shape, source) = (vector_shape(t.cx, t.cx.type_of(operands.data)), t.cx.type_of(operands.data));
    let (Some(load_part), Some(store_part), Some((count, ty)), Spread::Adjacent) =
        (t.lowering.load_part, t.lowering.store_part, shape, kind.spread)
    else {
        return Ok(None);
    };
    let register = register_type(t.cx, ty.as_ints());
    if count != ty.lanes() || register.bytes() <= 8 || t.cx.layout.bits(t.cx.module.types.lane(source)) == 1 {
        return Ok(None);
    }
    let (data, mask) = (vector_operand(t, operands.data)?, vector_as(t, operands.mask, register.lane())?);
    let (ints, start) =
        (regroup(t.b, data, ty.as_ints()), Address { align: operands.align, ..t.address(operands.place)? });
    let [parts, masks] = [ints, mask].map(|whole| split_vector(t.b, whole, register.lanes()));
    let (piece, mut loaded) = (container(t.cx, register.bytes()), Parts::new());
    for ((part, mask), index) in parts.into_iter().zip(masks).zip(0..) {
        let (place, bytes) =
            (start.plus(index * u64::from(piece.bytes())), regroup(t.b, mask, Ty::I8.filling(piece.bytes())));
        if kind.stores {
            store_part(t, part, place, Some(bytes))?;
        } else {
            let whole = load_part(t, piece, place, Some(bytes))?;
            loaded.push(regroup(t.b, whole, register));
        }
    }
    if kind.stores {
        return Ok(Some(Translated::Parts(loaded)));
    }
    let whole = from_registers(t.b, loaded);
    let blended = blend(t.b, mask, whole, ints);
    Ok(Some(Translated::vector(regroup(t.b, blended, ty), count)))
}

fn by_lane(t: &mut Translator, kind: Masked, operands: &Operands) -> Result<Parts> {
    let lane = t.cx.module.types.lane(t.cx.type_of(operands.data));
    if !t.cx.layout.bits(lane).is_multiple_of(8) {
        return Err(unsupported("a masked access to lanes that are no whole bytes"));
    }
    let (size, types) = (u64::from(t.cx.layout.bits(lane) / 8), part_types(t.cx, lane)?);
    let (places, mask, data) = (t.value(operands.place)?, t.value(operands.mask)?, t.value(operands.data)?);
    let (mut next, mut result) = (places[0], Parts::new());
    for (index, (&is_on, own)) in mask.iter().zip(data.chunks(types.len())).enumerate() {
        let place = match kind.spread {
            Spread::Adjacent => Address::new(next, operands.align).plus(index as u64 * size),
            Spread::Scattered => Address::new(places[index], operands.align),
            Spread::Compressed => Address::new(next, operands.align.min(1 << size.trailing_zeros())),
        };
        let (otherwise, access) = (if kind.stores { &[] } else { own }, |t: &mut Translator| match kind.stores {
            true => store(t, lane, own, place).map(|()| Parts::new()),
            false => load(t, lane, place),
        });
        result.extend(only_if(t, is_on, otherwise, access)?);
        if kind.spread == Spread::Compressed {
            let count = t.b.resize(Op::Zext, is_on, t.b.pointer);
            let step = t.b.with(Op::Mul, count, size);
            next = t.b.binary(Op::Add, next, step);
        }
    }
    Ok(result)
}

fn only_if(
    t: &mut Translator,
    condition: Value,
    otherwise: &[Value],
    then: impl FnOnce(&mut Translator) -> Result<Parts>,
) -> Result<Parts> {
    if let Some(holds) = t.b.function.constant(condition) {
        return if holds == 0 { Ok(otherwise.into()) } else { then(t) };
    }
    let [taken, after] = [(); 2].map(|()| t.b.new_block());
    let merged = otherwise.iter().map(|&own| t.b.param(after, t.b.ty(own))).collect();
    t.b.branch(condition, Edge::to(taken, 0.5), Edge { args: otherwise.into(), ..Edge::to(after, 0.5) });
    t.b.block = taken;
    let args = then(t)?.to_vec();
    t.b.jump(Edge { args, ..Edge::to(after, 1.0) });
    t.b.block = after;
    Ok(merged)
}
