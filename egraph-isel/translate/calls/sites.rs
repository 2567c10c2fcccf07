//! Calls, under the target's convention.

use super::parts::{
    Passed, describe_argument, describe_parts, is_indirect, needs_no_bits, parts, plain, receive, send_all,
    vector_align,
};
use super::vectors::{incoming, load_result, outgoing};
use crate::scalar::OUTGOING;
use crate::target::{ByValue, Location, Part};
use crate::translate::memory::{
    copy_object, load_piece, reserve_outgoing, set_stack_pointer, stack_object, store, store_piece,
};
use crate::translate::prelude::*;
use crate::translate::translator::CallSite;

pub fn call_function(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let site = call_site(t, inst);
    let results = describe_parts(t, inst.ty, site.result, false)?;
    if let Some(places) = t.cx.abi.locate_results(&parts(&results)) {
        let call = Effect { yields_number: site.yields_number, ..set_up_call(t, Op::Call, inst, &site, None)? };
        let call = with_landing(t, call);
        let received = receive(t, call, &results, &places)?;
        return Ok(incoming(t, inst.ty, &received)?.define(t, inst));
    }
    let align = t.cx.layout.align(inst.ty);
    let buffer = stack_object(t, t.cx.layout.size(inst.ty), align)?;
    let call = set_up_call(t, Op::Call, inst, &site, Some(buffer))?;
    let call = with_landing(t, call);
    t.b.push(Statement::Effect(call));
    Ok(load_result(t, inst.ty, Address::new(buffer, align))?.define(t, inst))
}

pub fn tail_call(t: &mut Translator, inst: &ir::Inst) -> Result<()> {
    let call = set_up_call(t, Op::TailCall, inst, &call_site(t, inst), None)?;
    t.b.leave(Some(call), Vec::new());
    Ok(())
}

fn call_site(t: &Translator, inst: &ir::Inst) -> CallSite {
    // `-fno-plt` asks for a call through the address that the loader has written.
    let skips_linkage_table = |callee: &Global| {
        callee.attributes().traits.contains(Traits::BIND_NOW) && t.cx.position_independent && !callee.binds_locally()
    };
    let argument = |(index, &value): (usize, &ir::Value)| (value, t.cx.attributes(inst, Some(index)));
    let mut site = CallSite {
        callee: inst.operands[0],
        is_direct: !t.cx.callee(inst).is_some_and(skips_linkage_table),
        arguments: inst.operands[1..].iter().enumerate().map(argument).collect(),
        result: t.cx.attributes(inst, None),
        yields_number: false,
    };
    (t.lowering.adjust_call)(t.cx, inst, &mut site);
    site
}

fn describe_operand(t: &Translator, inst: &ir::Inst, site: &CallSite, index: usize) -> Result<Vec<Passed>> {
    let Opcode::Call(ty, _) = inst.opcode else { unreachable!("it is a call") };
    let is_fixed = matches!(&t.cx.module.types[ty], Type::Function { params, .. } if index < params.len());
    describe_argument(t, t.cx.type_of(site.arguments[index].0), site.arguments[index].1, !is_fixed)
}

/// Whether a call's arguments all travel in registers, and its result arrives as this function must return it.
/// A `va_list` points into the frame, and `tail` promises nothing about that.
pub fn can_reuse_frame(t: &Translator, inst: &ir::Inst) -> Result<bool> {
    let (site, mut passed) = (call_site(t, inst), Vec::new());
    for (index, (argument, attributes)) in site.arguments.iter().enumerate() {
        if attributes.by_value.is_some() || is_indirect(t.cx, t.cx.type_of(*argument)) {
            return Ok(false);
        }
        passed.extend(describe_operand(t, inst, &site, index)?);
    }
    let promised = t.cx.source.signature.result.extension;
    Ok(t.frame.variadic_start.is_none()
        && t.b.function.info.also_preserved.is_empty()
        && t.cx.abi.locate_arguments(&parts(&passed))?.stack_bytes == 0
        && t.cx.abi.locate_results(&parts(&describe_parts(t, inst.ty, site.result, false)?)).is_some()
        && (promised.is_none() || promised == site.result.extension))
}

fn set_up_call(t: &mut Translator, op: Op, inst: &ir::Inst, site: &CallSite, buffer: Option<Value>) -> Result<Effect> {
    let callee = match t.cx.module.global(site.callee) {
        Some(id) if t.cx.module.globals[id].name.starts_with("llvm.") => {
            return Err(unsupported(format!("the intrinsic `{}`", t.cx.module.globals[id].name)));
        }
        Some(id) if site.is_direct => t.b.symbol(Op::Function, Symbol::Global(id)),
        _ => t.single(site.callee)?,
    };
    t.b.function.info.calls_returns_twice |= t.cx.module.call_traits(inst).contains(Traits::RETURNS_TWICE);
    let (mut values, mut passed) = (Parts::from_iter(buffer), Vec::from_iter(buffer.map(|_| plain(t.b.pointer))));
    let mut undefined = Vec::new();
    for (index, &(argument, attributes)) in site.arguments.iter().enumerate() {
        let mut parts = outgoing(t, argument)?;
        if let (Some(ty), ByValue::PointerToCopy, [pointer]) =
            (attributes.by_value, t.cx.subtarget.by_value, &mut parts[..])
        {
            let align = attributes.align_log2.map_or(t.cx.layout.align(ty), |log2| 1 << log2);
            let copy = stack_object(t, t.cx.layout.size(ty), align)?;
            copy_object(t, Address::new(copy, align), Address::new(*pointer, align), t.cx.layout.size(ty))?;
            *pointer = copy;
        }
        let ty = t.cx.type_of(argument);
        if is_indirect(t.cx, ty) {
            let copy = stack_object(t, t.cx.layout.size(ty), t.cx.layout.align(ty))?;
            store(t, ty, &parts, Address::new(copy, t.cx.layout.align(ty)))?;
            parts = one(copy);
        } else if attributes.by_value.is_none() && needs_no_bits(t.cx, argument, attributes) {
            undefined.extend(values.len()..values.len() + parts.len());
        }
        values.extend(parts);
        passed.extend(describe_operand(t, inst, site, index)?);
    }
    pass_arguments(t, op, callee, &values, &passed, &undefined)
}

/// The values at the indices `undefined` keep their places, but nothing is put there.
fn pass_arguments(
    t: &mut Translator,
    op: Op,
    callee: Value,
    values: &[Value],
    passed: &[Passed],
    undefined: &[usize],
) -> Result<Effect> {
    let arguments = t.cx.abi.locate_arguments(&parts(passed))?;
    reserve_outgoing(t, arguments.stack_bytes);
    let on_stack = passed.iter().zip(&arguments.places).filter(|own| matches!(own.1.location, Location::Stack(_)));
    let wanted = |part: Part| {
        part.by_value.map(|object| object.1.into()).or(part.ty.is_vector().then(|| vector_align(t.cx, part.ty)))
    };
    let align = on_stack.filter_map(|own| wanted(own.0.part)).max();
    // `va_arg` finds such an object by rounding its address up, and a vector is loaded where it is aligned.
    let bottom = align.filter(|&align| align > t.cx.subtarget.stack_align).map(|align| {
        let old = t.b.compute(Op::StackPointer, t.b.pointer, &[]);
        let aligned = t.b.with(Op::And, old, align.wrapping_neg());
        set_stack_pointer(t.b, aligned);
        aligned
    });
    let mut inputs = Vec::new();
    for index in (0..values.len()).filter(|index| undefined.binary_search(index).is_err()) {
        let value = values[index];
        if let (Some((size, align)), Location::Stack(offset)) =
            (passed[index].part.by_value, arguments.places[index].location)
        {
            let place = t.b.slot(OUTGOING, offset as i32);
            copy_object(t, Address::new(place, align.into()), Address::new(value, align.into()), size.into())?;
            continue;
        }

        inputs.extend(send_all(t, &[value], &passed[index..], &arguments.places[index..], bottom)?);
    }
    Ok(Effect { inputs, ..Effect::of(t.b.action(op, &[callee])) })
}

pub fn call_routine(t: &mut Translator, name: &str, arguments: &[&[Value]], results: &[Ty]) -> Result<Parts> {
    let passed_results: Vec<Passed> = results.iter().map(|&ty| plain(ty)).collect();
    let places = t.cx.abi.locate_results(&parts(&passed_results));
    // What fits no registers is a pair, in memory.
    let new_pair =
        |t: &mut Translator| stack_object(t, 16, t.cx.subtarget.stack_align).map(|slot| Address::new(slot, 8));
    let buffer = if places.is_none() { Some(new_pair(t)?) } else { None };
    let mut values = Vec::from_iter(buffer.map(|buffer| buffer.base));
    let mut passed = vec![plain(t.b.pointer); values.len()];
    for &argument in arguments {
        if argument.iter().map(|&value| t.b.ty(value).bits()).sum::<u32>() > t.cx.subtarget.widest_direct {
            let copy = new_pair(t)?;
            argument.iter().zip([0, 8]).for_each(|(&value, offset)| store_piece(t, value, copy.plus(offset)));
            values.push(copy.base);
            passed.push(plain(t.b.pointer));
            continue;
        }
        for (index, &value) in argument.iter().enumerate() {
            let ty = t.b.ty(value);
            let extension = (ty.is_int() && ty < t.cx.subtarget.word).then_some((Signedness::Signed, ty.bits()));
            let part = Part { starts_pair: argument.len() == 2 && index == 0, ..Part::of(ty) };
            values.push(value);
            passed.push(Passed { part, extension, is_boxed: false });
        }
    }
    let callee = t.b.symbol(Op::Function, Symbol::Library(name.into()));
    let call = pass_arguments(t, Op::Call, callee, &values, &passed, &[])?;
    let Some(buffer) = buffer else { return receive(t, call, &passed_results, &places.unwrap_or_default()) };
    t.b.push(Statement::Effect(call));
    Ok(results.iter().zip([0, 8]).map(|(&ty, offset)| load_piece(t, ty, buffer.plus(offset))).collect())
}

/// Gives the call of an `invoke` its handler, and the registers that the pad reads.
pub fn with_landing(t: &mut Translator, mut call: Effect) -> Effect {
    if let Some(((handler, thrown), record)) = t.landing.take().zip(t.cx.frame_record()) {
        call.handler = Some(handler);
        call.outputs.extend(thrown.into_iter().zip(record.exception));
    }
    call
}

/// For a target without a library. `help` is the way out.
pub fn no_library(routine: &str, help: &str) -> Fault {
    Fault::because(format!("it needs `{routine}`, and there is no library")).help(help)
}
