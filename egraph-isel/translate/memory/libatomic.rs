//! Atomic accesses that are too wide for the processor, or misaligned, as calls of `libatomic`.

use super::access::{load, store};
use super::atomics::{updated, updated_float};
use super::stack::stack_object;
use crate::ir::IntegerIntrinsic::{Max, Min};
use crate::translate::prelude::*;
use crate::translate::values::{
    apply, apply_with, integer_intrinsic, pack, part_types, scalars_of, split_scalars, unpack,
};

/// One access. The routines with its size in their names take and return integers; the others take addresses.
struct Atomic {
    address: Value,
    ty: TypeId,
    size: u64,
    is_sized: bool,
    order: Value,
}

pub fn atomic_by_library(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (pointer, ty, ordering, align) = match inst.opcode {
        Opcode::Load(access) => (inst.operands[0], inst.ty, access.ordering, access.align),
        Opcode::Store(access) => (inst.operands[1], t.cx.type_of(inst.operands[0]), access.ordering, access.align),
        Opcode::AtomicUpdate(_, ordering) | Opcode::CompareExchange(ordering) => {
            (inst.operands[0], t.cx.type_of(inst.operands[1]), ordering.or(Some(Ordering::Sequential)), None)
        }
        _ => return Ok(None),
    };
    let Some(ordering) = ordering.filter(|_| t.cx.frame_record().is_some()) else { return Ok(None) };
    let size = u64::from(t.cx.layout.stored_bits(ty).div_ceil(8));
    let is_aligned = align.is_none_or(|align| align >= size);
    if is_aligned && size <= t.cx.subtarget.widest_atomic {
        return Ok(None);
    }
    // C's numbers. Whatever a failed exchange asks for, the strongest order gives it.
    let order = match (&inst.opcode, ordering) {
        (Opcode::CompareExchange(_), _) | (_, Ordering::Sequential) => 5,
        (_, Ordering::Relaxed) => 0,
        (_, Ordering::Acquire) => 2,
        (_, Ordering::Release) => 3,
        (_, Ordering::AcquireRelease) => 4,
    };
    let is_sized = is_aligned && size == 2 * u64::from(t.cx.subtarget.word.bytes());
    let atomic = Atomic { address: t.single(pointer)?, ty, size, is_sized, order: t.b.constant(Ty::I32, order) };
    Ok(Some(match &inst.opcode {
        Opcode::Load(_) => atomic.call(t, "load", None, true)?,
        Opcode::Store(_) => {
            let value = t.value(inst.operands[0])?;
            atomic.call(t, "store", Some(&value), false)?
        }
        Opcode::AtomicUpdate(operation, _) => atomic.update(t, operation, inst.operands[1])?,
        _ => {
            let (expected, new) = (t.value(inst.operands[1])?, t.value(inst.operands[2])?);
            let (mut old, is_stored) = atomic.compare_exchange(t, &expected, &new)?;
            old.push(is_stored);
            old
        }
    }))
}

impl Atomic {
    fn buffer(&self, t: &mut Translator, value: Option<&[Value]>) -> Result<Address> {
        let align = t.cx.layout.align(self.ty).min(t.cx.subtarget.stack_align);
        let buffer = Address::new(stack_object(t, self.size, align)?, align);
        value.into_iter().try_for_each(|value| store(t, self.ty, value, buffer)).map(|()| buffer)
    }

    fn argument(&self, t: &mut Translator, value: &[Value]) -> Result<Parts> {
        if self.is_sized {
            return Ok(pack(t, &split_scalars(t.cx, self.ty, value)?)?.limbs);
        }
        Ok(one(self.buffer(t, Some(value))?.base))
    }

    fn invoke(&self, t: &mut Translator, name: &str, rest: &[&[Value]], results: &[Ty]) -> Result<Parts> {
        let (size, address) = ([t.b.constant(t.b.pointer, self.size)], [self.address]);
        let first: &[&[Value]] = if self.is_sized { &[&address] } else { &[&size, &address] };
        let name = if self.is_sized { format!("__atomic_{name}_{}", self.size) } else { format!("__atomic_{name}") };
        t.library_call(&name, &[first, rest].concat(), results)
    }

    fn call(&self, t: &mut Translator, name: &str, value: Option<&[Value]>, yields: bool) -> Result<Parts> {
        let mut arguments = Vec::from_iter(value.map(|value| self.argument(t, value)).transpose()?);
        let buffer = (yields && !self.is_sized).then(|| self.buffer(t, None)).transpose()?;
        arguments.extend(buffer.map(|buffer| one(buffer.base)).into_iter().chain([one(self.order)]));
        let results = vec![Ty::I64; if yields && self.is_sized { self.size as usize / 8 } else { 0 }];
        let limbs = self.invoke(t, name, &Vec::from_iter(arguments.iter().map(|own| &own[..])), &results)?;
        match buffer {
            Some(buffer) => load(t, self.ty, buffer),
            None if yields => unpack(t, &Int { bits: 8 * self.size as u32, limbs }, self.ty),
            None => Ok(limbs),
        }
    }

    /// Returns what was there, and whether it has been replaced.
    fn compare_exchange(&self, t: &mut Translator, expected: &[Value], new: &[Value]) -> Result<(Parts, Value)> {
        let (found, new, order) = (self.buffer(t, Some(expected))?, self.argument(t, new)?, [t.b.constant(Ty::I32, 5)]);
        let is_stored = self.invoke(t, "compare_exchange", &[&[found.base], &new, &order, &order], &[Ty::I1])?[0];
        Ok((load(t, self.ty, found)?, is_stored))
    }

    fn update(&self, t: &mut Translator, operation: &str, operand: ir::Value) -> Result<Parts> {
        let value = t.value(operand)?;
        match operation {
            "xchg" => return self.call(t, "exchange", Some(&value), true),
            "add" | "sub" | "and" | "or" | "xor" | "nand"
                if self.is_sized && t.cx.module.types.lanes(self.ty).is_none() =>
            {
                return self.call(t, &format!("fetch_{operation}"), Some(&value), true);
            }
            _ => {}
        }
        let [operand] = &scalars_of(t, operand)?[..] else { return Err(unsupported("an atomic update of a vector")) };
        let (first, [again, done]) =
            (load(t, self.ty, Address::new(self.address, 1))?, [(); 2].map(|()| t.b.new_block()));
        let old = Parts::from_iter(part_types(t.cx, self.ty)?.into_iter().map(|ty| t.b.param(again, ty)));
        t.b.jump(Edge { args: first.into_vec(), ..Edge::to(again, 1.0) });
        t.b.block = again;
        let new = updated_scalar(t, operation, [t.cx.typed(self.ty, old.clone()), operand.clone()])?;
        let (found, is_stored) = self.compare_exchange(t, &old, &new)?;
        t.b.branch(is_stored, Edge::to(done, 0.9), Edge { args: found.into_vec(), ..Edge::to(again, 0.1) });
        t.b.block = done;
        Ok(old)
    }
}

/// What an `atomicrmw` makes of the old value and its operand, however wide they are.
pub fn updated_scalar(t: &mut Translator, operation: &str, args: [Scalar; 2]) -> Result<Parts> {
    let ([old, value], is_float) =
        (args.each_ref().map(Scalar::int), matches!(t.cx.module.types[args[0].ty], Type::Float(_)));
    let sign = if operation.starts_with('u') { Signedness::Unsigned } else { Signedness::Signed };
    let plain = [
        ("add", BinaryOp::Add),
        ("sub", BinaryOp::Sub),
        ("and", BinaryOp::And),
        ("or", BinaryOp::Or),
        ("xor", BinaryOp::Xor),
    ];
    Ok(match operation {
        _ if is_float => return updated_float(t, operation, args),
        _ if old.limbs.len() == 1 => return updated(t.b, operation, old.top(), value.top()).map(one),
        "min" | "umin" => integer_intrinsic(t, Min(sign), &[old, value], args[0].bits)?,
        "max" | "umax" => integer_intrinsic(t, Max(sign), &[old, value], args[0].bits)?,
        "nand" => {
            let both = apply(t, BinaryOp::And, &old, &value)?;
            apply_with(t, BinaryOp::Xor, &both, -1)?
        }
        _ => match plain.iter().find(|own| own.0 == operation) {
            Some(&(_, op)) => apply(t, op, &old, &value)?,
            None => return Err(unsupported(format!("`atomicrmw {operation}` of `i{}`", old.bits))),
        },
    }
    .limbs)
}
