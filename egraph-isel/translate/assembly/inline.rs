//! Inline assembly: its constraints become registers and text. The template is assembled after allocation.

use super::constraints::{Constraint, constraints, mismatch};
use crate::assembler::{identifier, symbol_name};
use crate::ir::InlineAssembly;
use crate::rules::Register;
use crate::scalar::{Assembly, AssemblyOperand, Definition};
use crate::support::BitSet;
use crate::target::ConstraintKind;
use crate::translate::memory::store;
use crate::translate::prelude::*;
use crate::translate::values::part_types;
use crate::translate::vectors::{from_register, lanes_of, vector_register, vector_shape};

/// The values of each output, with the type of the input that is tied to it.
type Outputs = Vec<(Parts, Option<TypeId>)>;

pub fn inline_assembly(t: &mut Translator, assembly: &InlineAssembly, inst: &ir::Inst) -> Result<Parts> {
    let constraints = constraints(assembly, &inst.operands[1..])?;
    let mut result_types = match t.cx.module.types[inst.ty] {
        ir::Type::Struct { .. } => t.cx.layout.members(inst.ty).map(|member| member.1).collect(),
        ir::Type::Void => Vec::new(),
        _ => vec![inst.ty],
    }
    .into_iter();
    // A benchmark names a value in a register to have it computed, which only a statement of its own makes sure of.
    let is_word =
        |value| t.cx.module.constant(value).is_none() && t.cx.layout.bits(t.cx.type_of(value)) <= t.b.pointer.bits();
    let only_reads = constraints.iter().all(|own| own.text == "r" && own.argument.is_some_and(is_word));
    let outputs = if assembly.template.trim().is_empty() && (constraints.is_empty() || !only_reads) {
        if let [output, input] = &constraints[..]
            && let (Some(place), Some(value), "0") = (output.argument, input.argument, input.text)
            && result_types.len() == 0
            && is_stored(t, place, value)?
        {
            let value = t.single(value)?;
            t.b.hide(value);
            t.b.effect(Op::Barrier, &[]);
            return Ok(Parts::new());
        }
        compiler_barrier(t, &constraints)?
    } else {
        let (effect, outputs) = assembly_effect(t, assembly, &constraints, result_types.as_slice())?;
        t.b.push(Statement::Effect(effect));
        outputs
    };
    let mut results = Parts::new();
    for (constraint, (values, tied_type)) in constraints.iter().filter(|constraint| constraint.is_output()).zip(outputs)
    {
        match (constraint.argument, tied_type) {
            (None, _) => results.extend(as_type(t, &values, result_types.next().ok_or_else(mismatch)?)?),
            (Some(address), Some(ty)) if matches!(t.cx.module.types[t.cx.type_of(address)], ir::Type::Pointer(_)) => {
                let (address, values) = (t.single(address)?, as_type(t, &values, ty)?);
                store(t, ty, &values, Address::new(address, t.cx.layout.align(ty)))?;
            }
            _ => {}
        }
    }
    result_types.next().map_or(Ok(results), |_| Err(mismatch()))
}

/// `asm goto`, as the exit of a block whose first edge is the one that falls through, and its results.
pub fn assembly_exit(t: &mut Translator, inst: &ir::Inst) -> Result<(Effect, Parts)> {
    let Some(ConstKind::Assembly(assembly)) = t.cx.module.constant(inst.operands[0]) else {
        return Err(unsupported("`callbr` of a function"));
    };
    let constraints = constraints(assembly, &inst.operands[1..])?;

    let is_stored = |(index, own): (usize, &Constraint)| own.is_indirect() && tied_to(&constraints, index).is_some();
    if constraints.iter().enumerate().any(is_stored) {
        return Err(unsupported("an output of `asm goto` that may be in a register or in memory").help("use `+r`"));
    }
    if inst.ty == Types::VOID {
        return Ok((assembly_effect(t, assembly, &constraints, &[])?.0, Parts::new()));
    }
    // Outputs need code after the statement, as the result of an `invoke` does.
    let results = inline_assembly(t, assembly, inst)?;
    Ok((empty_assembly(t.b), results))
}

/// Applies a target's one-line assembly, from the register `$1` to the register `$0`, to a value.
pub fn apply_assembly(t: &mut Translator, assembly: &InlineAssembly, value: Value) -> Result<Value> {
    let (register, result) = (free_register(t.cx, t.b.ty(value), BitSet::default())?, t.b.opaque(t.b.ty(value)));
    let operands = vec![AssemblyOperand::Fixed(register, 'r'), AssemblyOperand::Input(0, 'r')];
    let (template, source) = (assembly.template.clone(), t.b.source);
    let index = add_assembly(t.b, Assembly { template, operands, source, ..Assembly::default() });
    let outputs = Vec::from_iter(assembly.template.contains("$0").then_some((result, register)));
    let result = if outputs.is_empty() { value } else { result };
    t.b.push(Statement::Effect(Effect { assembly: Some((index, vec![value])), outputs, ..Effect::default() }));
    Ok(result)
}

fn as_type(t: &mut Translator, values: &[Value], ty: TypeId) -> Result<Parts> {
    if let (&[register], Some((count, own))) = (values, vector_shape(t.cx, ty)) {
        let value = from_register(t, register, own, count).ok_or_else(mismatch)?;
        return Ok(lanes_of(t, Vector { value, count }, ty));
    }
    let types = part_types(t.cx, ty)?;
    let convert = |(index, ty): (usize, Ty)| match values.get(index).copied() {
        Some(value) if t.b.ty(value).is_int() && ty.is_int() => Ok(t.b.resize(Op::Zext, value, ty)),
        Some(value) if t.b.ty(value).bits() == ty.bits() => Ok(t.b.bitcast(value, ty)),
        Some(_) => Err(mismatch()),
        None => Ok(t.b.constant(ty, 0)),
    };
    types.into_iter().enumerate().map(convert).collect()
}

fn tied_to(constraints: &[Constraint], output: usize) -> Option<ir::Value> {
    constraints.iter().find(|input| input.text.parse() == Ok(output))?.argument
}

/// Whether the last effect has put a value where a pointer points, or the value has been loaded from there since.
fn is_stored(t: &mut Translator, place: ir::Value, value: ir::Value) -> Result<bool> {
    let (&[place], &[value]) = (&t.value(place)?[..], &t.value(value)?[..]) else { return Ok(false) };
    let function = &t.b.function;
    let is = |action: Value, op: Op, args: &[Value]| {
        function.values[action].op == op && function.values[action].args[..] == *args
    };
    let decides = |statement: &Statement| match *statement {
        Statement::Compute(own) => (own == value).then(|| is(own, Op::Load, &[place])),
        Statement::Effect(Effect { action: Some(action), .. }) => Some(is(action, Op::Store, &[place, value])),
        _ => Some(false),
    };
    Ok(function.blocks[t.b.block].body.iter().rev().find_map(decides).unwrap_or(false))
}

/// An empty template only hides values and memory from the optimiser, so it needs no particular registers.
fn compiler_barrier(t: &mut Translator, constraints: &[Constraint]) -> Result<Outputs> {
    let mut outputs = Vec::new();
    for (index, constraint) in constraints.iter().enumerate() {
        let is_read = !constraint.is_output() && !constraint.is_indirect() && constraint.letter().is_some();
        let input = if is_read {
            constraint.argument.filter(|&argument| t.cx.module.constant(argument).is_none())
        } else {
            tied_to(constraints, index)
        };
        let parts = input.map(|input| t.value(input)).transpose()?.unwrap_or_default();
        let hidden: Parts = parts.into_iter().map(|part| t.b.hide(part)).collect();
        outputs.extend(constraint.is_output().then(|| (hidden, input.map(|input| t.cx.type_of(input)))));
    }
    t.b.effect(Op::Barrier, &[]);
    Ok(outputs)
}

pub fn add_assembly(b: &mut Builder, assembly: Assembly) -> u32 {
    let assemblies = &mut b.function.info.assemblies;
    assemblies.push(assembly);
    assemblies.len() as u32 - 1
}

/// An effect that only reads or writes registers, or ends a block.
pub fn empty_assembly(b: &mut Builder) -> Effect {
    Effect { assembly: Some((add_assembly(b, Assembly::default()), Vec::new())), ..Effect::default() }
}

fn free_register(cx: &Context, ty: Ty, taken: BitSet) -> Result<Register> {
    let registers = &cx.isa.registers;
    let order = registers.bank_of(ty).and_then(|bank| cx.conventions?.order.get(bank.index()));
    let free = order.into_iter().flatten().copied().find(|&register| !registers.units(register).intersects(taken));
    free.ok_or_else(|| Fault::nowhere("no register is left for an output of this inline assembly"))
}

/// The type in which a register holds an operand.
fn operand_type(cx: &Context, letter: char, ty: Option<TypeId>) -> Ty {
    let bits = ty.map_or(0, |ty| cx.layout.bits(ty));
    match ty.and_then(|ty| vector_shape(cx, ty)) {
        Some((count, _)) if count == bits as usize => Ty::FLAG.times(count),
        Some((_, vector)) if letter != 'r' || vector.bytes() > 8 => vector,
        _ if letter == 'f' => {
            if bits == 32 {
                Ty::F32
            } else {
                Ty::F64
            }
        }
        _ => cx.subtarget.word.max(Ty::holding(bits)),
    }
}

/// An argument as the one register that holds it.
fn register_argument(t: &mut Translator, argument: ir::Value) -> Result<Value> {
    if let Some((_, vector)) = vector_shape(t.cx, t.cx.type_of(argument)) {
        let ty = operand_type(t.cx, 'r', Some(t.cx.type_of(argument)));
        let is_whole = ty.is_vector() || ty.bytes() == vector.bytes();
        let value =
            if is_whole && t.cx.isa.registers.bank_of(ty).is_some() { vector_register(t, argument, ty)? } else { None };
        return value.ok_or_else(|| unsupported("an operand of inline assembly that no register holds"));
    }
    let [value] = t.value(argument)?[..] else {
        return Err(unsupported("an operand of inline assembly that needs several registers"));
    };
    // Programs cast an operand to a narrow type to be handed its register as it is, so only a constant is extended.
    let is_extended = t.b.ty(value) == Ty::I1 || t.b.ty(value).is_int() && t.b.function.constant(value).is_some();
    Ok(if is_extended { t.b.resize(Op::Zext, value, t.cx.subtarget.word.max(t.b.ty(value))) } else { value })
}

/// An argument in the bank of a given register.
fn fixed_argument(t: &mut Translator, argument: ir::Value, register: Register) -> Result<Value> {
    let (value, registers) = (register_argument(t, argument)?, &t.cx.isa.registers);
    let (ty, wanted) = (t.b.ty(value), registers.widest(register));
    if registers.bank_of(ty) == registers.bank_of(wanted) {
        return Ok(value);
    }
    let bits = t.b.bitcast(value, Ty::holding(ty.bits()));
    let bits = t.b.resize(Op::Zext, bits, Ty::holding(wanted.bits()));
    Ok(t.b.bitcast(bits, wanted))
}

/// A number or a symbol, for the constraints that take one.
fn constant_text(t: &mut Translator, constraint: &Constraint) -> Option<String> {
    let argument = constraint.argument.filter(|&argument| t.cx.module.constant(argument).is_some())?;
    let [value] = t.value(argument).ok()?[..] else { return None };
    let text = constant_spelling(t, value)?;
    let takes_it = |code: &str| match t.cx.abi.constraint(code) {
        Some(ConstraintKind::Number(range)) => text.parse().is_ok_and(|number| range.contains(&number)),
        _ => ["i", "n", "s", "X"].contains(&code),
    };
    constraint.codes().any(takes_it).then_some(text)
}

/// The letter by which the target spells an operand in memory.
fn memory_letter(cx: &Context, constraint: &Constraint) -> Option<char> {
    constraint.codes().find_map(|code| match cx.abi.constraint(code) {
        Some(ConstraintKind::Memory(letter)) => Some(letter),
        _ => ["m", "o"].contains(&code).then_some('m'),
    })
}

fn constant_spelling(t: &Translator, value: Value) -> Option<String> {
    let function = &t.b.function;
    let Definition { op, ty, args, immediate, .. } = &function.values[value];
    match op {
        Op::Const => Some(ty.max(&Ty::I8).signed(*immediate).to_string()),
        Op::Add => Some(format!("{}{:+}", constant_spelling(t, args[0])?, ty.signed(function.constant(args[1])?))),
        _ => match *function.symbol(value)? {
            Symbol::Global(id) if t.cx.is_verbatim => Some(identifier(&symbol_name(&t.cx.module.globals[id]))),
            Symbol::Global(id) => Some(t.cx.module.globals[id].name.clone()),
            _ => None,
        },
    }
}

fn find_register(cx: &Context, name: &str) -> Result<Register> {
    cx.isa.registers.find(name).ok_or_else(|| Fault::nowhere(format!("there is no register `{name}`")))
}

/// The units that assembly overwrites, and those that a constraint keeps its operands out of.
fn clobbers(cx: &Context, assembly: &InlineAssembly, constraints: &[Constraint]) -> Result<BitSet> {
    let named = assembly.constraints.split(',').filter_map(|text| text.strip_prefix("~{")?.strip_suffix('}'));
    // clang adds the last three to all assembly in IR that is made for an x86 host.
    let named = named.filter(|name| !["memory", "cc", "dirflag", "fpsr", "flags"].contains(name));
    let named = named.filter(|name| !cx.abi.control_registers().contains(name));
    let excepted = |code| match cx.abi.constraint(code)? {
        ConstraintKind::RegisterExcept(register) => Some(Ok(register)),
        _ => None,
    };
    let excepted = constraints.iter().flat_map(Constraint::codes).filter_map(excepted);
    let all = named.map(|name| find_register(cx, name.trim_start_matches('$'))).chain(excepted);
    all.map(|register| Ok(cx.isa.registers.units(register?))).collect()
}

/// Inputs may be in any register. Outputs, and the inputs tied to them, get theirs here.
fn assembly_effect(
    t: &mut Translator,
    assembly: &InlineAssembly,
    constraints: &[Constraint],
    mut results: &[TypeId],
) -> Result<(Effect, Outputs)> {
    let (registers, cx) = (&t.cx.isa.registers, t.cx);
    let (find, mut clobbers) = (|name: &str| find_register(cx, name), clobbers(cx, assembly, constraints)?);
    let pinned = constraints.iter().filter_map(Constraint::named_register).map(|name| Ok(registers.units(find(name)?)));
    let mut taken = clobbers | pinned.collect::<Result<_>>()?;
    let (mut effect, mut operands, mut inputs, mut outputs, mut labels) =
        (Effect::default(), Vec::new(), Vec::new(), Vec::new(), 0);
    for (index, constraint) in constraints.iter().enumerate() {
        let tied = tied_to(constraints, index);
        let in_memory = constraint.is_indirect() && tied.is_none();
        let place = if in_memory { memory_letter(t.cx, constraint) } else { None };
        let operand = match (constraint.argument, place.or(constraint.letter())) {
            (Some(address), Some(letter)) if place.is_some() => {
                outputs.extend(constraint.is_output().then(Default::default));
                inputs.push(register_argument(t, address)?);
                AssemblyOperand::Input(inputs.len() - 1, letter)
            }
            (_, Some(letter)) if constraint.is_output() && !in_memory => {
                let own = constraint.argument.is_none().then(|| results.split_off_first().copied()).flatten();
                let ty = operand_type(t.cx, letter, own.or(tied.map(|input| t.cx.type_of(input))));
                let register = constraint.named_register().map_or_else(|| free_register(t.cx, ty, taken), find)?;
                taken |= registers.units(register);
                match tied {
                    Some(input) => effect.inputs.push((fixed_argument(t, input, register)?, register)),
                    None if constraint.text.contains('&') => clobbers |= registers.units(register),
                    None => {}
                }
                let is_own = registers.share_bank(ty, registers.widest(register)) && !ty.is_int();
                let value = t.b.opaque(if is_own { ty } else { registers.widest(register) });
                effect.outputs.push((value, register));
                outputs.push((one(value), tied.map(|input| t.cx.type_of(input))));
                AssemblyOperand::Fixed(register, letter)
            }
            (None, _) if constraint.text.starts_with('!') => {
                labels += 1;
                AssemblyOperand::Label(labels)
            }
            (Some(argument), letter) if !constraint.is_indirect() => {
                match (constraint.text.parse::<usize>(), constant_text(t, constraint), letter) {
                    (Ok(output), ..) => operands.get(output).cloned().ok_or_else(mismatch)?,
                    (_, Some(text), _) => AssemblyOperand::Text(text),
                    (_, _, Some(letter)) => match constraint.named_register().map(find).transpose()? {
                        Some(register) => {
                            effect.inputs.push((fixed_argument(t, argument, register)?, register));
                            AssemblyOperand::Fixed(register, letter)
                        }
                        None => {
                            inputs.push(register_argument(t, argument)?);
                            AssemblyOperand::Input(inputs.len() - 1, letter)
                        }
                    },
                    _ => {
                        return Err(unsupported(format!("the constraint `{}` with this operand", constraint.text)));
                    }
                }
            }
            _ => return Err(unsupported(format!("the constraint `{}`", constraint.text))),
        };
        operands.push(operand);
    }
    let (template, source) = (assembly.template.clone(), t.b.source);
    let verbatim_in = cx.is_verbatim.then_some(cx.id);
    let index =
        add_assembly(t.b, Assembly { template, operands, clobbers, source, verbatim_in, ..Assembly::default() });
    Ok((Effect { assembly: Some((index, inputs)), ..effect }, outputs))
}
