//! Assembly on virtual registers: a program's own, the target's table of intrinsics, and transfers.

use std::sync::Arc;

use super::division::by_reciprocal;
use super::state::State;
use crate::ir::{Attachment, InlineAssembly, Meta};
use crate::ops::Facts;
use crate::rules::{InstId, Piece, Register, Role};
use crate::scalar::{Assembly, AssemblyOperand};
use crate::support::ENTRY;
use crate::targets::ptx::denormals::flushes_denormals;
use crate::targets::ptx::transfer::Transfer;
use crate::translate::prelude::*;
use crate::translate::{
    add_assembly, by_lane, container_type, mismatch, pack, part_types, resize_int, scalars_of, unpack,
};

/// The error, in units of the last place, that a table's `loose` entry may have.
const LOOSE_ERROR: f32 = 2.0;
const INTRINSIC: Option<Transfer> = Some(Transfer::Entry { is_float_operation: false });

/// The type of the register that a constraint asks for.
fn register_type(constraint: &str) -> Option<(char, Ty)> {
    let kinds =
        [('b', Ty::I1), ('h', Ty::I16), ('c', Ty::I16), ('r', Ty::I32), ('f', Ty::F32), ('l', Ty::I64), ('d', Ty::F64)];
    kinds.into_iter().find(|kind| constraint.trim_start_matches(['=', '&']) == kind.0.encode_utf8(&mut [0; 4]))
}

fn place_assembly(b: &mut Builder, assembly: Assembly, inputs: &[Value], outputs: &[Ty]) -> Parts {
    let results: Parts = outputs.iter().map(|&ty| b.opaque(ty)).collect();
    let outputs = results.iter().map(|&result| (result, Register::default())).collect();
    let assembly = Some((add_assembly(b, Assembly { source: b.source, ..assembly }), inputs.into()));
    b.push(Statement::Effect(Effect { assembly, outputs, ..Effect::default() }));
    results
}

pub fn transfer(t: &mut Translator, transfer: Transfer, inputs: &[Value], outputs: &[Ty], has_effects: bool) -> Parts {
    let callee = if let Transfer::Call(call) = &transfer { call.callee } else { None };
    let assembly =
        Assembly { pseudo: Some(Arc::new(transfer)), callee, is_removable: !has_effects, ..Assembly::default() };
    place_assembly(t.b, assembly, inputs, outputs)
}

/// The same bits in another type, without those that it has no room for.
fn recast(b: &mut Builder, value: Value, ty: Ty) -> Value {
    if b.ty(value) == ty {
        return value;
    }
    let bits = b.bitcast(value, Ty::holding(b.ty(value).bits()));
    let bits = b.resize(Op::Zext, bits, Ty::holding(ty.bits()));
    b.bitcast(bits, ty)
}

/// `own` tells the target's assembly from a program's, which may need a register where it has a constant.
fn fill_template(
    b: &mut Builder,
    assembly: &InlineAssembly,
    args: &[Value],
    results: &[Ty],
    own: Option<Transfer>,
) -> Result<Parts> {
    let (mut operands, mut inputs, mut outputs, mut args) = (Vec::new(), Vec::new(), Vec::new(), args.iter());
    for text in assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~')) {
        let (tied, kind) = (text.parse::<usize>().ok(), register_type(text));
        if let Some((_, ty)) = kind
            && text.starts_with('=')
        {
            operands.push(AssemblyOperand::Output(outputs.len()));
            outputs.push(ty);
            continue;
        }
        let ty = tied.and_then(|output| outputs.get(output).copied()).or(kind.map(|kind| kind.1));
        if ty.is_none() && !["i", "n"].contains(&text) {
            return Err(unsupported(format!("the constraint `{text}`")));
        }
        let value = *args.next().ok_or_else(mismatch)?;
        operands.push(match (tied, kind, b.function.constant(value)) {
            (Some(output), ..) => AssemblyOperand::Tied { output, input: inputs.len() },
            (_, Some((letter, _)), _) => AssemblyOperand::Input(inputs.len(), letter),
            (_, _, Some(bits)) => AssemblyOperand::Text(b.ty(value).max(Ty::I8).signed(bits).to_string()),
            _ => return Err(unsupported(format!("the constraint `{text}` with this operand"))),
        });
        inputs.extend(ty.map(|ty| recast(b, value, ty)));
    }
    if args.next().is_some() || outputs.len() != results.len() {
        return Err(mismatch());
    }
    let is_removable = !assembly.has_effects && !assembly.constraints.contains("~{memory}");
    let (template, pseudo) = (assembly.template.clone(), own.map(|own| Arc::new(own) as _));
    let assembly = Assembly { template, operands, is_removable, pseudo, ..Assembly::default() };
    let made = place_assembly(b, assembly, &inputs, &outputs);
    Ok(made.into_iter().zip(results).map(|(value, &ty)| recast(b, value, ty)).collect())
}

pub fn use_template(t: &mut Translator, asm: &InlineAssembly, inst: &ir::Inst, own: Option<Transfer>) -> Result<Parts> {
    let mut args = Vec::new();
    for &operand in &inst.operands[1..] {
        let lanes = scalars_of(t, operand)?;
        let parts = if lanes.len() > 1 { pack(t, &lanes)?.limbs } else { t.value(operand)? };
        let [value] = parts[..] else {
            return Err(unsupported("an operand of assembly that needs several registers"));
        };
        args.push(value);
    }
    let (is_vector, bits) = (t.cx.module.types.lanes(inst.ty).is_some(), t.cx.layout.bits(inst.ty));
    if is_vector && bits <= 64 {
        let limbs = fill_template(t.b, asm, &args, &[Ty::holding(bits)], own)?;
        return unpack(t, &Int { bits, limbs }, inst.ty);
    }
    let results = fill_template(t.b, asm, &args, &part_types(t.cx, inst.ty)?, own)?;
    if let (&[result], Some(limit)) = (&results[..], t.cx.attributes(inst, None).below) {
        let zeros = !u64::MAX.unbounded_shr((limit - 1).leading_zeros());
        t.b.function.promised.insert(result, Facts::new(t.b.ty(result), zeros, 0, 1));
    }
    Ok(results)
}

pub fn apply_entry(t: &mut Translator, name: &str, args: &[Value], results: &[Ty]) -> Result<Parts> {
    let entry = t.cx.entry(name).ok_or_else(|| {
        Fault::because("the processor has no instruction for it")
            .note(format!("the table of intrinsics has no `{name}` for it"))
            .help("name a newer processor, or use a type of 32 or 64 bits")
    })?;
    fill_template(t.b, entry, args, results, INTRINSIC)
}

/// What never changes, such as the number of the thread, is read once for all paths.
fn read_once(t: &mut Translator, entry: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
    let key = (entry.template.clone(), t.cx.attributes(inst, None).below);
    if let Some(known) =
        t.state::<State>().readings.get(&key).cloned().filter(|known| {
            part_types(t.cx, inst.ty).is_ok_and(|types| known.iter().map(|&part| t.b.ty(part)).eq(types))
        })
    {
        return Ok(known);
    }
    let here = std::mem::replace(&mut t.b.block, ENTRY);
    let reading = use_template(t, entry, inst, INTRINSIC)?;
    t.b.block = here;
    t.state::<State>().readings.insert(key, reading.clone());
    Ok(reading)
}

/// An intrinsic keeps its denormals even in a function that flushes them. There it cannot be the instruction that rules select.
pub fn unflushed(t: &mut Translator, id: InstId, inst: &ir::Inst) -> Result<Option<Parts>> {
    let record = &t.cx.isa[id];
    let types = record
        .operands
        .iter()
        .filter_map(|own| if let Role::Def { ty, .. } | Role::Use { ty, .. } = own.role { Some(ty) } else { None });
    if !flushes_denormals(&t.cx.source.signature.attributes) || types.clone().all(|ty| ty != Ty::F32) {
        return Ok(None);
    }
    let letter = |ty: Ty| {
        ["f", "d", "l"].into_iter().find(|letter| register_type(letter).is_some_and(|own| own.1 == ty)).unwrap_or("r")
    };
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Operand(index, _) => format!("${index}"),
    };
    let template = record.syntax.iter().map(piece).collect::<String>() + ";";
    let assembly = InlineAssembly {
        template,
        constraints: format!("={}", Vec::from_iter(types.map(letter)).join(",")),
        has_effects: false,
    };
    use_template(t, &assembly, inst, INTRINSIC).map(Some)
}

/// An operation that the table has, perhaps only as an approximation that the instruction allows.
pub fn table_operation(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let (name, operands) = match (&inst.opcode, inst.operands.first().and_then(|&callee| t.cx.module.global(callee))) {
        (Opcode::Call(..), Some(callee)) => (t.cx.module.globals[callee].name.as_str(), &inst.operands[1..]),
        (Opcode::Float(FloatOp::Div), _) => ("fdiv", &inst.operands[..]),
        _ => return Ok(None),
    };
    if let Some(entry) = t.cx.entry(name) {
        let is_reading = operands.is_empty() && !entry.has_effects;
        return if is_reading { read_once(t, entry, inst) } else { use_template(t, entry, inst, INTRINSIC) }.map(Some);
    }
    let allowed = inst.attachments.get(Attachment::Accuracy).and_then(|node| t.cx.module.metadata[node].items().next());
    let error = if let Some(&Meta::Constant(id)) = allowed { t.cx.module.integer(ir::Value::Const(id)) } else { None };
    let is_loose = error.is_some_and(|bits| f32::from_bits(bits as u32) >= LOOSE_ERROR);
    let stem = name.strip_prefix("llvm.").and_then(|name| name.split('.').next()).unwrap_or(name);
    let demanded = match stem {
        "fdiv" => t.state::<State>().division,
        "sqrt" => t.state::<State>().root,
        _ => None,
    };
    let ways = match demanded {
        Some(way) => vec![(way, true)],
        None => vec![("afn", inst.flags.contains(Flags::APPROXIMATE)), ("loose", is_loose), ("any", true)],
    };
    let lane = t.cx.module.types.lane(inst.ty);
    let named = |way: &(&str, bool)| t.cx.entry(&format!("{stem}.{}.{}", t.cx.module.types.show(lane), way.0));
    let is_float = matches!(t.cx.module.types[lane], Type::Float(_)) && name != stem || name == "fdiv";
    let Some(entry) = ways.iter().filter(|way| way.1 && is_float).find_map(named) else { return Ok(None) };
    let ty = container_type(t.cx, lane).0;
    let mut apply = |t: &mut Translator, args: &[Scalar]| {
        if name == "fdiv"
            && let Some(product) = by_reciprocal(t.b, args[0].parts[0], args[1].parts[0])
        {
            return Ok(one(product));
        }
        let args: Parts = args.iter().map(|arg| arg.parts[0]).collect();
        fill_template(t.b, entry, &args, &[ty], Some(Transfer::Entry { is_float_operation: true }))
    };
    by_lane(t, inst, operands, &mut apply).map(Some)
}

/// Marks the loops that the source forbids to unroll.
pub fn rolled_loops(cx: &Context, cfg: &Cfg) -> Vec<bool> {
    let mut is_rolled = vec![false; cx.source.blocks.len()];
    let forbids = |hint: &Meta| {
        let Meta::Node(hint) = hint else { return false };
        let hint = &cx.module.metadata[*hint];
        let is_once =
            |item: &Meta| matches!(item, &Meta::Constant(id) if cx.module.integer(ir::Value::Const(id)) == Some(1));
        hint.texts() == ["llvm.loop.unroll.disable"]
            || hint.texts() == ["llvm.loop.unroll.count"] && hint.items().any(is_once)
    };
    if cx.entry("rolled-loop").is_none() {
        return is_rolled;
    }
    for &id in &cfg.order {
        let exit = cx.source.blocks[id].terminator();
        if exit.attachments.get(Attachment::Loop).is_some_and(|hints| cx.module.metadata[hints].items().any(forbids)) {
            exit.blocks.iter().for_each(|&to| is_rolled[to] |= cfg.is_retreating(id, to));
        }
    }
    is_rolled
}

pub fn convert_to_half(t: &mut Translator, from: &str, parts: &[Value], to: TypeId) -> Result<Parts> {
    apply_entry(t, &format!("{from}.to.{}", t.cx.module.types.show(to)), parts, &[Ty::I16])
}

pub fn int_to_half(t: &mut Translator, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
    let int = resize_int(t.b, int, int.bits.next_multiple_of(32), sign);
    convert_to_half(t, &format!("{}{}", if sign == Signedness::Signed { 's' } else { 'u' }, int.bits), &int.limbs, to)
}

/// `fma` has no other way, since `float` would round it twice and there is no library.
pub fn table_half_operation(t: &mut Translator, operation: &str, args: &[Scalar]) -> Result<Option<Parts>> {
    let name = format!("{operation}.{}", t.cx.module.types.show(args[0].ty));
    if operation != "fma" && t.cx.entry(&name).is_none() {
        return Ok(None);
    }
    apply_entry(t, &name, &args.iter().map(|arg| arg.parts[0]).collect::<Parts>(), &[Ty::I16]).map(Some)
}
