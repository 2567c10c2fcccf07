//! Assembly on virtual registers: a program's own, the target's table of intrinsics, and transfers.

use std::sync::Arc;

use super::entries::{Entry, Words};
use crate::ir::InlineAssembly;
use crate::ops::Facts;
use crate::rules::Register;
use crate::scalar::{Assembly, AssemblyOperand};
use crate::targets::ptx::transfer::Transfer;
use crate::translate::prelude::*;
use crate::translate::{add_assembly, mismatch, pack, part_types, scalars_of, unpack};

/// The type of the register that a constraint asks for. A capital never takes an immediate.
fn register_type(b: &Builder, constraint: &str) -> Option<(char, Ty)> {
    let &[letter] = constraint.trim_start_matches(['=', '&']).as_bytes() else { return None };
    let ty = match letter.to_ascii_lowercase() {
        b'b' => Ty::I1,
        b'h' | b'c' => Ty::I16,
        b'r' => Ty::I32,
        b'f' => Ty::F32,
        b'l' => Ty::I64,
        b'd' => Ty::F64,
        b'p' => b.pointer,
        _ => return None,
    };
    Some((letter.into(), ty))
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
pub fn fill_template(
    b: &mut Builder,
    assembly: &InlineAssembly,
    args: &[Value],
    results: &[Ty],
    own: Option<Transfer>,
) -> Result<Parts> {
    let (mut operands, mut inputs, mut outputs, mut args) = (Vec::new(), Vec::new(), Vec::new(), args.iter());
    for text in assembly.constraints.split(',').filter(|text| !text.is_empty() && !text.starts_with('~')) {
        let (tied, kind) = (text.parse::<usize>().ok(), register_type(b, text));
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

/// The registers of a call's arguments. A vector of up to `widest` bits takes one, and a longer one as many as it has lanes.
pub fn register_arguments(t: &mut Translator, operands: &[ir::Value], widest: u32) -> Result<Vec<Value>> {
    let mut args = Vec::new();
    for &operand in operands {
        let lanes = scalars_of(t, operand)?;
        let is_packed = lanes.len() > 1 && t.cx.layout.bits(t.cx.type_of(operand)) <= widest;
        args.extend(if is_packed { pack(t, &lanes)?.limbs } else { t.value(operand)? });
    }
    Ok(args)
}

/// Places assembly whose outputs make up the result of a call, in which vectors lie as they do among arguments.
pub fn yield_result(
    t: &mut Translator,
    (assembly, own): (&InlineAssembly, Option<Transfer>),
    args: &[Value],
    inst: &ir::Inst,
    widest: u32,
) -> Result<Parts> {
    let cx = t.cx;
    let members = match &cx.module.types[inst.ty] {
        Type::Struct { fields, .. } => &fields[..],
        _ => std::slice::from_ref(&inst.ty),
    };
    let packed_bits =
        |ty| Some(cx.layout.bits(ty)).filter(|&bits| cx.module.types.lanes(ty).is_some() && bits <= widest);
    let mut types = Vec::new();
    for &member in members {
        match packed_bits(member) {
            Some(bits) => types.push(Ty::holding(bits)),
            None => types.extend(part_types(cx, member)?),
        }
    }
    let (mut registers, mut parts) = (fill_template(t.b, assembly, args, &types, own)?.into_iter(), Parts::new());
    for &member in members {
        parts.extend(match packed_bits(member) {
            Some(bits) => unpack(t, &Int { bits, limbs: registers.by_ref().take(1).collect() }, member)?,
            None => registers.by_ref().take(part_types(cx, member)?.len()).collect(),
        });
    }
    if let (&[result], Some(limit)) = (&parts[..], cx.attributes(inst, None).below) {
        let zeros = !u64::MAX.unbounded_shr((limit - 1).leading_zeros());
        t.b.function.promised.insert(result, Facts::new(t.b.ty(result), zeros, 0, 1));
    }
    Ok(parts)
}

pub fn inline_ptx(t: &mut Translator, assembly: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
    let args = register_arguments(t, &inst.operands[1..], 64)?;
    if args.len() > inst.operands.len() - 1 {
        return Err(unsupported("an operand of assembly that needs several registers"));
    }
    yield_result(t, (assembly, None), &args, inst, 64)
}

pub fn apply_entry(t: &mut Translator, name: &str, args: &[Value], results: &[Ty]) -> Result<Parts> {
    apply_entry_with(t, name, args, results, Words::default())
}

pub fn apply_entry_with(t: &mut Translator, name: &str, args: &[Value], results: &[Ty], words: Words) -> Result<Parts> {
    let entry = Entry::find(t.cx, name).ok_or_else(|| {
        Fault::because("the processor has no instruction for it")
            .note(format!("the table of intrinsics has no `{name}` for it"))
            .help("use a type of 32 or 64 bits")
    })?;
    let mut args = args.to_vec();
    let (assembly, needs) = entry.instantiate(t, name, &mut args, words)?;
    fill_template(t.b, &assembly, &args, results, Some(Transfer::Entry { is_float_operation: false, needs }))
}

/// The same for an operation of the IR, which follows the function's mode for denormals.
pub fn apply_float_entry(t: &mut Translator, entry: Entry, name: &str, args: &[Value], result: Ty) -> Result<Parts> {
    let mut args = args.to_vec();
    let (assembly, needs) = entry.instantiate(t, name, &mut args, Words::default())?;
    fill_template(t.b, &assembly, &args, &[result], Some(Transfer::Entry { is_float_operation: true, needs }))
}
