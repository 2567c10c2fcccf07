//! The calls and the operations that the table of intrinsics has.

use super::division::by_reciprocal;
use super::entries::{Entry, Words};
use super::inference::plain_space;
use super::spaces::space_of;
use super::state::State;
use super::templates::{apply_entry, apply_float_entry, register_arguments, yield_result};
use crate::ir::{Attachment, InlineAssembly, Meta};
use crate::rules::{InstId, Piece, Role};
use crate::support::ENTRY;
use crate::targets::ptx::denormals::flushes_denormals;
use crate::targets::ptx::processors::generation_of;
use crate::targets::ptx::transfer::{Transfer, space, space_name};
use crate::translate::prelude::*;
use crate::translate::{by_lane, container_type, int_constant, part_types, resize_int};

/// The error, in units of the last place, that a table's `loose` entry may have.
const LOOSE_ERROR: f32 = 2.0;
/// The bits of the longest vector that an intrinsic takes in one register.
const WORD: u32 = 32;

/// An entry that names `$space` takes the first argument as an address within that.
fn call_entry(t: &mut Translator, entry: Entry, name: &str, inst: &ir::Inst) -> Result<Parts> {
    let (mut args, mut named) = (register_arguments(t, &inst.operands[1..], WORD)?, String::new());
    if let Some(&pointer) = inst.operands.get(1).filter(|_| entry.names("$space")) {
        let known = plain_space(space_of(t, pointer));
        if known == space::SHARED || t.cx.type_of(pointer) != Types::POINTER && known != space::TENSOR {
            (args[0], named) = (t.address(pointer)?.base, space_name(known));
        }
    }
    let (assembly, needs) = entry.instantiate(t, name, &mut args, Words { space: &named, semantics: "" })?;
    yield_result(t, (&assembly, Some(Transfer::Entry { is_float_operation: false, needs })), &args, inst, WORD)
}

/// What never changes, such as the number of the thread, is read once for all paths.
fn read_once(t: &mut Translator, entry: Entry, name: &str, inst: &ir::Inst) -> Result<Parts> {
    let (key, types) =
        ((entry.assembly.template.clone(), t.cx.attributes(inst, None).below), part_types(t.cx, inst.ty)?);
    let known = t.state::<State>().readings.get(&key).cloned();
    if let Some(known) = known.filter(|known| known.iter().map(|&part| t.b.ty(part)).eq(types)) {
        return Ok(known);
    }
    let here = std::mem::replace(&mut t.b.block, ENTRY);
    let reading = call_entry(t, entry, name, inst)?;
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
    let letter = |ty: Ty| match ty {
        Ty::F32 => "f",
        Ty::F64 => "d",
        Ty::I64 => "l",
        _ => "r",
    };
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Operand(index, _) => format!("${index}"),
    };
    let assembly = &InlineAssembly {
        template: record.syntax.iter().map(piece).collect::<String>() + ";",
        constraints: format!("={}", Vec::from_iter(types.map(letter)).join(",")),
        has_effects: false,
    };
    call_entry(t, Entry { assembly, needs: record.requires }, &record.name, inst).map(Some)
}

/// An operation that the table has, perhaps only as an approximation that the instruction allows.
pub fn table_operation(t: &mut Translator, inst: &ir::Inst) -> Result<Option<Parts>> {
    let cx = t.cx;
    let (name, operands) = match (&inst.opcode, cx.callee(inst)) {
        (_, Some(callee)) => (callee.name.as_str(), &inst.operands[1..]),
        (Opcode::Float(FloatOp::Div), _) => ("fdiv", &inst.operands[..]),
        _ => return Ok(None),
    };
    if let Some(entry) = Entry::find(cx, name) {
        let is_reading = operands.is_empty() && !entry.assembly.has_effects;
        return if is_reading { read_once(t, entry, name, inst) } else { call_entry(t, entry, name, inst) }.map(Some);
    }
    let allowed = inst.attachments.get(Attachment::Accuracy).and_then(|node| cx.module.metadata[node].items().next());
    let error = if let Some(&Meta::Constant(id)) = allowed { cx.module.integer(ir::Value::Const(id)) } else { None };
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
    let lane = cx.module.types.lane(inst.ty);
    let named = |way: &(&str, bool)| Entry::available(cx, &format!("{stem}.{}.{}", cx.module.types.show(lane), way.0));
    let is_float = matches!(cx.module.types[lane], Type::Float(_)) && name != stem || name == "fdiv";
    let Some(entry) = ways.iter().filter(|way| way.1 && is_float).find_map(named) else { return Ok(None) };
    let mut apply = |t: &mut Translator, args: &[Scalar]| {
        if name == "fdiv"
            && let Some(product) = by_reciprocal(t.b, args[0].parts[0], args[1].parts[0])
        {
            return Ok(one(product));
        }
        let args: Parts = args.iter().map(|arg| arg.parts[0]).collect();
        apply_float_entry(t, entry, name, &args, container_type(cx, lane).0)
    };
    by_lane(t, inst, operands, &mut apply).map(Some)
}

/// A number that depends on how the program is compiled, by the name in the call's argument.
pub fn reflect(t: &mut Translator, inst: &ir::Inst) -> Result<Parts> {
    let Context { module, layout, isa, features, .. } = *t.cx;
    let (&[_, mut name], Type::Int(bits)) = (&inst.operands[..], &module.types[inst.ty]) else {
        return Err(Fault::nowhere("the types of this intrinsic do not fit it"));
    };
    while let Some(ConstKind::Expression(cast)) = module.constant(name) {
        name = cast.operands[0];
    }
    let bytes = module.global(name).and_then(|id| module.fixed_bytes(layout, id, 256));
    let bytes = bytes.ok_or_else(|| unsupported("asking for a setting whose name is no constant"))?;
    let flag = |name| module.flag(name).and_then(|value| module.number(value)).unwrap_or(0);
    let value = match bytes.split(|&byte| byte == 0).next().unwrap_or_default() {
        b"__CUDA_ARCH" => 10 * u64::from(generation_of(isa, features)),
        b"__CUDA_FTZ" => flag("nvvm-reflect-ftz"),
        b"__CUDA_PREC_SQRT" => flag("nvvm-reflect-prec-sqrt"),
        _ => 0,
    };
    Ok(int_constant(t.b, *bits, value as i64).limbs)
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
    let name = format!("{from}.to.{}", t.cx.module.types.show(to));
    if name == "float.to.bfloat" && Entry::available(t.cx, &name).is_none() {
        return Ok(one(round_to_bfloat(t.b, parts[0])));
    }
    apply_entry(t, &name, parts, &[Ty::I16])
}

/// To the nearest, and from a tie to the even one. A NaN must not become an infinity.
fn round_to_bfloat(b: &mut Builder, float: Value) -> Value {
    let bits = b.bitcast(float, Ty::I32);
    let (upper, biased) = (b.with(Op::LShr, bits, 16), b.with(Op::Add, bits, 0x7fff));
    let odd = b.with(Op::And, upper, 1);
    let sum = b.binary(Op::Add, biased, odd);
    let (rounded, quiet, magnitude) =
        (b.with(Op::LShr, sum, 16), b.with(Op::Or, upper, 0x40), b.with(Op::And, bits, 0x7fff_ffff));
    let is_number = b.with(Op::Ule, magnitude, 0x7f80_0000);
    let word = b.select(is_number, rounded, quiet);
    b.resize(Op::Zext, word, Ty::I16)
}

pub fn int_to_half(t: &mut Translator, int: &Int, to: TypeId, sign: Signedness) -> Result<Parts> {
    let int = resize_int(t.b, int, int.bits.next_multiple_of(32), sign);
    convert_to_half(t, &format!("{}{}", if sign == Signedness::Signed { 's' } else { 'u' }, int.bits), &int.limbs, to)
}

/// Without an entry, the operation is done in a wider type.
pub fn table_half_operation(t: &mut Translator, operation: &str, args: &[Scalar]) -> Result<Option<Parts>> {
    let name = format!("{operation}.{}", t.cx.module.types.show(args[0].ty));
    // The wider type for `fma` is `double`, which only newer processors round to `bfloat`.
    if Entry::available(t.cx, &name).is_none() && name != "fma.bfloat" {
        return Ok(None);
    }
    apply_entry(t, &name, &args.iter().map(|arg| arg.parts[0]).collect::<Parts>(), &[Ty::I16]).map(Some)
}
