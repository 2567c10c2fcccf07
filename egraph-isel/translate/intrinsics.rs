//! Calls of intrinsics, sent to the code for their kind.

use super::assembly::{add_assembly, inline_assembly, prefetch, read_register, write_register};
use super::calls::{frame_address, va_copy, va_start};
use super::control::type_number;
use super::memory::{load, memory_copy, memory_set, outgoing_bytes, pattern_set, set_stack_pointer, stack_object};
use super::prelude::*;
use super::values::{
    active_lanes, apply, by_lane, carryless_product, fixed_point, float_arithmetic, float_class, float_format,
    float_resize, half_operation, int_constant, int_to_float, integer_intrinsic, math_routine, math_to_int,
    multiply_add, part_types, rearrange, resize_int, rounded, saturating_to_int, scalars_of, shorten_to_half,
    trailing_zero_lanes, widen_half, with_exponent, with_overflow,
};
use super::vectors::masked_access;
use crate::ir::Reduction;
use crate::scalar::{Assembly, INCOMING};
use crate::support::BitSet;

pub fn lower_intrinsic(t: &mut Translator, intrinsic: Intrinsic, inst: &ir::Inst) -> Result<Parts> {
    let args = &inst.operands[1..];
    let bits = t.cx.layout.bits(t.cx.module.types.lane(inst.ty));
    match intrinsic {
        Intrinsic::Ignored => {
            return Ok(part_types(t.cx, inst.ty)?.into_iter().map(|ty| t.b.constant(ty, 0)).collect());
        }
        Intrinsic::Identity => return t.value(args[0]),
        Intrinsic::IsConstant => {
            let known = matches!(t.cx.module.constant(args[0]), Some(ir::ConstKind::Bits(_) | ir::ConstKind::Zero));
            return Ok(int_constant(t.b, bits, known.into()).limbs);
        }
        Intrinsic::ObjectSize => {
            let wants_minimum = t.cx.module.integer(args[1]) == Some(1);
            return Ok(int_constant(t.b, bits, if wants_minimum { 0 } else { -1 }).limbs);
        }
        Intrinsic::Integer(kind) => {
            return by_lane(t, inst, &args[..kind.arity()], &mut |t, args| {
                Ok(integer_intrinsic(t, kind, &args.iter().map(Scalar::int).collect::<Vec<_>>(), bits)?.limbs)
            });
        }
        Intrinsic::WithOverflow(op, sign) => {
            let mut flags = Parts::new();
            let mut parts = by_lane(t, inst, args, &mut |t, args| {
                let (result, overflows) = with_overflow(t, op, sign, &args[0].int(), &args[1].int())?;
                flags.push(overflows);
                Ok(result.limbs)
            })?;
            parts.extend(flags);
            return Ok(parts);
        }
        Intrinsic::AllowCheck => return Ok(one(t.b.constant(Ty::I1, 1))),
        Intrinsic::ArithmeticFence => return Ok(t.value(args[0])?.into_iter().map(|part| t.b.pin(part)).collect()),
        Intrinsic::FixedPoint(_) | Intrinsic::CarrylessProduct => return formula(t, intrinsic, inst, bits),
        Intrinsic::Rearrange(kind) => return rearrange(t, kind, inst),
        Intrinsic::ActiveLanes => return active_lanes(t, inst),
        Intrinsic::StepVector => {
            let lanes = 0..t.cx.module.types.lanes(inst.ty).unwrap_or(1);
            return Ok(lanes.flat_map(|lane| int_constant(t.b, bits, lane.into()).limbs).collect());
        }
        Intrinsic::PatternSet => pattern_set(t, inst)?,
        Intrinsic::Reduce(reduction) => return reduce(t, reduction, args),
        Intrinsic::Masked(kind) => return masked_access(t, kind, inst),
        Intrinsic::TrailingZeroLanes => return trailing_zero_lanes(t, args[0], bits),
        Intrinsic::LoadRelative | Intrinsic::PointerMask | Intrinsic::StackSave => {
            return pointer_intrinsic(t, intrinsic, args).map(one);
        }
        Intrinsic::MemoryCopy { overlapping, inline } => memory_copy(t, inst, overlapping, inline)?,
        Intrinsic::MemorySet { inline } => memory_set(t, inst, inline)?,
        Intrinsic::VaStart => va_start(t, args[0])?,
        Intrinsic::VaCopy => va_copy(t, args[0], args[1])?,
        Intrinsic::StackRestore => {
            let saved = t.single(args[0])?;
            set_stack_pointer(t.b, saved);
        }
        Intrinsic::Prefetch => drop(prefetch(t, args)?),
        Intrinsic::ClearCache => {
            let (start, end) = (t.value(args[0])?, t.value(args[1])?);
            t.library_call("__clear_cache", &[&start, &end], &[])?;
        }
        Intrinsic::FrameAddress | Intrinsic::ReturnAddress => {
            return frame_address(t, args[0], intrinsic == Intrinsic::ReturnAddress).map(one);
        }
        Intrinsic::CallFrame | Intrinsic::DynamicOffset | Intrinsic::SaveAll => {
            return about_frame(t, intrinsic, args, bits);
        }
        Intrinsic::State(_) | Intrinsic::SetRounding => return about_state(t, intrinsic, inst, bits),
        Intrinsic::ReadRegister => return read_register(t, args[0], bits),
        Intrinsic::WriteRegister => write_register(t, args[0], args[1])?,
        Intrinsic::TypeNumber => {
            let number = type_number(t.b, t.cx.module.global(args[0]));
            return Ok(int_constant(t.b, bits, number as i64).limbs);
        }
        Intrinsic::MathPair(name, stored) => return math_pair(t, name, stored, inst),
        Intrinsic::Trap | Intrinsic::DebugTrap => trap(t, intrinsic, inst)?,
        Intrinsic::ToHalfBits | Intrinsic::FromHalfBits => return convert_half_bits(t, intrinsic, inst),
        _ => return by_lane(t, inst, args, &mut |t, args| float_intrinsic(t, intrinsic, args, bits)),
    }
    Ok(Parts::new())
}

fn about_frame(t: &mut Translator, intrinsic: Intrinsic, args: &[ir::Value], bits: u32) -> Result<Parts> {
    let conventions = t.cx.conventions.filter(|own| own.frame_record.is_some());
    let conventions = conventions.ok_or_else(|| Fault::because("its frames are not the program's to see"))?;
    Ok(match intrinsic {
        Intrinsic::SaveAll => {
            let clobbers = conventions.preserved.iter().map(|&own| t.cx.isa.registers.units(own)).collect::<BitSet>();
            let clobbers = clobbers.without(t.cx.isa.registers.units(conventions.frame_pointer) | conventions.reserved);
            let index = add_assembly(t.b, Assembly { clobbers, ..Assembly::default() });
            t.b.function.info.has_frame_pointer = true;
            t.b.push(Statement::Effect(Effect { assembly: Some((index, Vec::new())), ..Effect::default() }));
            Parts::new()
        }
        Intrinsic::DynamicOffset => {
            let offset = outgoing_bytes(t);
            one(t.b.resize(Op::Zext, offset, Ty::holding(bits)))
        }
        _ => {
            let mut address = t.b.slot(INCOMING, 0);
            for &offset in args {
                let offset = t.scalar(offset)?.int();
                let offset = resize_int(t.b, &offset, t.b.pointer.bits(), Signedness::Signed).top();
                address = t.b.binary(Op::Add, address, offset);
            }
            one(address)
        }
    })
}

/// Without registers for floats, they are always rounded to the nearest.
fn about_state(t: &mut Translator, intrinsic: Intrinsic, inst: &ir::Inst, bits: u32) -> Result<Parts> {
    let is_fixed = intrinsic != Intrinsic::State(0) && t.cx.subtarget.is_soft(Ty::F32);
    let name = t.cx.callee(inst).map_or("", |callee| &callee.name).replace("flt.rounds", "get.rounding");
    match (t.cx.entry(&name), intrinsic) {
        (Some(entry), _) if !is_fixed => inline_assembly(t, entry, inst),
        (_, Intrinsic::State(usual)) => Ok(int_constant(t.b, bits, usual.into()).limbs),
        _ => Err(Fault::because("it has one way to round")),
    }
}

fn convert_half_bits(t: &mut Translator, intrinsic: Intrinsic, inst: &ir::Inst) -> Result<Parts> {
    let given = t.scalar(inst.operands[1])?;
    if intrinsic == Intrinsic::ToHalfBits {
        return shorten_to_half(t, given.ty, &given.parts, Types::HALF);
    }
    let wide = widen_half(t, &t.cx.typed(Types::HALF, given.parts))?;
    if inst.ty == Types::FLOAT { Ok(wide.parts) } else { float_resize(t, &wide, inst.ty) }
}

fn trap(t: &mut Translator, intrinsic: Intrinsic, inst: &ir::Inst) -> Result<()> {
    let Some(name) = call_attribute(inst, "trap-func-name") else {
        t.b.effect(if intrinsic == Intrinsic::Trap { Op::Trap } else { Op::DebugTrap }, &[]);
        return Ok(());
    };
    // `ubsantrap` passes on the kind of check.
    let code = inst.operands.get(1).map(|&code| t.single(code)).transpose()?;
    let code = code.map(|code| [t.b.resize(Op::Zext, code, Ty::I32)]);
    t.library_call(name, &Vec::from_iter(code.iter().map(|code| &code[..])), &[]).map(drop)
}

fn formula(t: &mut Translator, intrinsic: Intrinsic, inst: &ir::Inst, bits: u32) -> Result<Parts> {
    let factors = &inst.operands[1..3];
    let Intrinsic::FixedPoint(kind) = intrinsic else {
        return by_lane(t, inst, factors, &mut |t, args| {
            Ok(carryless_product(t, &args[0].int(), &args[1].int())?.limbs)
        });
    };
    let greatest = bits - u32::from(kind.sign == Signedness::Signed);
    let scale = t.cx.module.integer(inst.operands[3]).filter(|&scale| scale <= greatest.into());
    let scale = scale.ok_or_else(|| Fault::nowhere(format!("the scale must be a constant: 0 to {greatest}")))?;
    by_lane(t, inst, factors, &mut |t, args| {
        Ok(fixed_point(t, kind, [args[0].int(), args[1].int()], scale as u32)?.limbs)
    })
}

pub fn float_intrinsic(t: &mut Translator, intrinsic: Intrinsic, args: &[Scalar], bits: u32) -> Result<Parts> {
    match intrinsic {
        // Widening would make a denormal normal.
        _ if t.cx.is_half(args[0].ty) && intrinsic != Intrinsic::FloatClass => half_intrinsic(t, intrinsic, args, bits),
        Intrinsic::Math(name, count) => math_routine(t, name, &args[..count]),
        Intrinsic::MultiplyAdd => multiply_add(t, &args[..3]),
        Intrinsic::Canonicalise => {
            let unit = int_constant(t.b, 32, 1);
            let unit = int_to_float(t, &unit, args[0].ty, Signedness::Signed)?;
            float_arithmetic(t, ir::FloatOp::Mul, &args[0], &t.cx.typed(args[0].ty, unit))
        }
        Intrinsic::PowerInt => with_exponent(t, "powi", &args[0], &args[1].int()),
        Intrinsic::LoadExponent => with_exponent(t, "ldexp", &args[0], &args[1].int()),
        Intrinsic::MathToInt(name) => math_to_int(t, name, &args[0], bits),
        Intrinsic::SaturatingToInt(sign) => saturating_to_int(t, &args[0], bits, sign),
        _ => {
            let classes = args[1].parts.first().and_then(|&mask| t.b.function.constant(mask));
            let classes = classes.ok_or_else(|| unsupported("`llvm.is.fpclass` with a variable mask"))?;
            float_class(t, &args[0], classes).map(one)
        }
    }
}

fn pointer_intrinsic(t: &mut Translator, intrinsic: Intrinsic, args: &[ir::Value]) -> Result<Value> {
    if intrinsic == Intrinsic::StackSave {
        return Ok(t.b.compute(Op::StackPointer, t.b.pointer, &[]));
    }
    let (base, operand) = (t.single(args[0])?, t.scalar(args[1])?);
    let operand = resize_int(t.b, &operand.int(), t.b.pointer.bits(), Signedness::Signed).top();
    if intrinsic == Intrinsic::PointerMask {
        return Ok(t.b.binary(Op::And, base, operand));
    }
    let entry = t.b.binary(Op::Add, base, operand);
    let distance = t.b.compute(Op::Load, Ty::I32, &[entry]);
    let distance = t.b.resize(Op::Sext, distance, t.b.pointer);
    Ok(t.b.binary(Op::Add, base, distance))
}

fn reduce(t: &mut Translator, reduction: Reduction, args: &[ir::Value]) -> Result<Parts> {
    let mut lanes = scalars_of(t, args[0])?;
    if let Some(&vector) = args.get(1) {
        lanes.extend(scalars_of(t, vector)?);
    }
    let mut total = lanes[0].clone();
    for lane in &lanes[1..] {
        total.parts = match reduction {
            Reduction::Binary(op) => apply(t, op, &total.int(), &lane.int())?.limbs,
            Reduction::Integer(kind) => integer_intrinsic(t, kind, &[total.int(), lane.int()], lane.bits)?.limbs,
            Reduction::Float(op) if t.cx.is_half(lane.ty) => half_operation(t, op, &[total.clone(), lane.clone()])?,
            Reduction::Math(name) if t.cx.is_half(lane.ty) => {
                rounded(t, name, &[total.clone(), lane.clone()], &mut |t, wide| math_routine(t, name, wide))?
            }
            Reduction::Float(op) => float_arithmetic(t, op, &total, lane)?,
            Reduction::Math(name) => math_routine(t, name, &[total.clone(), lane.clone()])?,
        };
    }
    Ok(total.parts)
}

/// An intrinsic other than arithmetic whose first operand is a half, which a `float` stands in for.
pub fn half_intrinsic(t: &mut Translator, intrinsic: Intrinsic, args: &[Scalar], bits: u32) -> Result<Parts> {
    let wide = [&[widen_half(t, &args[0])?], &args[1..]].concat();
    let result = float_intrinsic(t, intrinsic, &wide, bits)?;
    let yields_integer = matches!(intrinsic, Intrinsic::MathToInt(_) | Intrinsic::SaturatingToInt(_));
    if yields_integer { Ok(result) } else { shorten_to_half(t, Types::FLOAT, &result, args[0].ty) }
}

fn math_pair(t: &mut Translator, name: &str, stored: usize, inst: &ir::Inst) -> Result<Parts> {
    let (types, mut seconds) = (&t.cx.module.types, Parts::new());
    let second = types.lane(types.member(inst.ty, 1).expect("it has two results"));
    let mut parts = by_lane(t, inst, &inst.operands[1..], &mut |t, args| {
        let (ty, is_half) = (args[0].ty, t.cx.is_half(args[0].ty));
        let value = if is_half { widen_half(t, &args[0])? } else { args[0].clone() };
        let members = [value.ty, if second == ty { value.ty } else { second }];
        let mut results = call_for_pair(t, name, &value, &members[2 - stored..])?;
        for result in results.iter_mut().take(if second == ty { 2 } else { 1 }).filter(|_| is_half) {
            *result = shorten_to_half(t, Types::FLOAT, result, ty)?;
        }
        seconds.extend(results.swap_remove(1));
        Ok(results.swap_remove(0))
    })?;
    parts.extend(seconds);
    Ok(parts)
}

/// A routine with two results, the last of which it writes to memory. `stored` has the types of those.
fn call_for_pair(t: &mut Translator, name: &str, value: &Scalar, stored: &[TypeId]) -> Result<Vec<Parts>> {
    let (format, mut places) = (float_format(t.cx, value.ty)?, Vec::new());
    for &ty in stored {
        places.push([stack_object(t, t.cx.layout.size(ty), t.cx.layout.align(ty))?]);
    }
    let arguments = Vec::from_iter([&value.parts[..]].into_iter().chain(places.iter().map(|place| &place[..])));
    let returned =
        t.library_call(&format.routine(name)?, &arguments, if stored.len() == 1 { format.parts } else { &[] })?;
    let mut results = Vec::from_iter((stored.len() == 1).then_some(returned));
    for (&ty, [place]) in stored.iter().zip(places) {
        results.push(load(t, ty, Address::new(place, t.cx.layout.align(ty)))?);
    }
    Ok(results)
}

fn call_attribute<'i>(call: &'i ir::Inst, key: &str) -> Option<&'i str> {
    if let ir::Opcode::Call(_, signature) = &call.opcode { signature.attributes.get(key) } else { None }
}
