//! Inline assembly in the IR. It is assembled for registers of its own, and then runs as the code does.

use super::access::SourceMemory;
use super::context::{Context, Subject};
use super::convention::members;
use super::input::Hint;
use super::processor::Bus;
use super::state::Outcome;
use super::state::{EventKind, Exit, Inline, Path, Processor};
use crate::assembler::{Assembler, Destination, substitute};
use crate::code::{self, Encoded, Fixup, Operand};
use crate::emit::encode_inst;
use crate::ir::{self, ConstKind, InlineAssembly, Opcode};
use crate::ops::Ty;
use crate::rules::Register;
use crate::scalar::{Assembly, AssemblyOperand, Symbol};
use crate::support::{BitSet, BlockId};
use crate::symbolic::{FALSE, TRUE, Term};
use crate::target::{ConstraintKind, Formula, Location, Machine, Origin, Part, Referent};
use crate::translate::{Constraint, constraints};
use crate::validate::source::{Scalar, Stop};

/// The labels of `asm goto` lie after the end, so far apart.
const LABEL_STEP: u64 = 8;

fn refused(why: &str) -> Stop {
    Stop::Unsupported(format!("its inline assembly {why}"))
}

/// A constant operand as the text that stands for it.
fn spelling(subject: &Subject, constraint: &Constraint) -> Option<String> {
    let (module, argument) = (subject.program.module, constraint.argument?);
    let is_number =
        |code: &str| matches!(subject.program.platform.abi.constraint(code), Some(ConstraintKind::Number(_)));
    if !constraint
        .codes()
        .any(|code| ["i", "n", "s", "X"].contains(&code) || is_number(code) && constraint.letter().is_none())
    {
        return None;
    }
    let bits = subject.program.layout.bits(subject.function.type_of(argument, module));
    match module.constant(argument)? {
        &ConstKind::Global(id) => Some(module.globals[id].name.clone()),
        ConstKind::Expression(cast) if matches!(cast.opcode, Opcode::Cast(_)) => {
            spelling(subject, &Constraint { argument: Some(cast.operands[0]), ..*constraint })
        }
        _ => Some(Ty::holding(bits.max(8)).signed(module.integer(argument)?).to_string()),
    }
}

/// The bytes of some statements at the function's own address. A label of the IR is one after their end.
fn assemble(subject: &Subject, statements: &[Assembly], machine: &dyn Machine) -> Option<Vec<u8>> {
    let (isa, program) = (machine.isa(), subject.program);
    let (mut assembler, mut insts, mut symbols) = (Assembler::new(isa), Vec::new(), Vec::new());
    let outer =
        statements.iter().flat_map(|own| &own.operands).filter(|own| matches!(own, AssemblyOperand::Label(_))).count()
            + 1;
    let mut labels = vec![None; outer];
    let spell = |operand: &AssemblyOperand, modifier: &str| match *operand {
        AssemblyOperand::Fixed(register, letter) => Some(machine.spell(letter, register)),
        AssemblyOperand::Text(ref text) if text == "0" && modifier == "z" => {
            Some(machine.spell('r', Register::default()))
        }
        AssemblyOperand::Text(ref text) => Some(text.clone()),
        AssemblyOperand::Label(edge) => Some(crate::assembler::block_label(BlockId::new(edge))),
        _ => None,
    };
    for (unique, statement) in statements.iter().enumerate() {
        let destination = &mut Destination { insts: &mut insts, labels: &mut labels, symbols: &mut symbols };
        assembler.assemble(&substitute(statement, unique, spell).ok()?, 0, destination).ok()?;
    }
    assembler.finish(&mut insts, labels.len()).ok()?;
    let packets = Vec::from_iter(insts.chunk_by(|one, _| one.flags.joins_next).map(Vec::from_iter));
    let mut offsets = vec![0];
    for members in &packets {
        let size = machine.bundler().map_or(Some(members[0].record(isa)?.size), |bundler| bundler.size(members))?;
        let start = offsets.pop()?;
        offsets.extend(members.iter().map(|_| start).chain([start + u64::from(size)]));
    }
    let end = offsets[insts.len()];
    let place = |label: BlockId| labels[label].map_or(end + LABEL_STEP * u64::from(label.0), |index| offsets[index]);
    let mut out = Encoded::default();
    for members in &packets {
        let here = out.bytes.len() as u64;
        match machine.bundler() {
            Some(bundler) => bundler.encode(members, &|label| place(label).wrapping_sub(here) as i64, &mut out),
            None => encode_words(subject, members[0], &|label| place(label).wrapping_sub(here), &mut out)?,
        }
    }
    for Fixup { at, kind, symbol, addend } in out.fixups {
        let (Symbol::Library(name), Some(Formula(Referent::Symbol, origin))) =
            (&symbols[symbol], program.platform.decoder.formula(kind))
        else {
            return None;
        };
        let (address, place) =
            (program.image.symbols.get(name)?.start.wrapping_add_signed(addend.into()), subject.address + at);
        let value = if matches!(origin, Origin::Place) { address.wrapping_sub(place) } else { address };
        program.platform.decoder.patch(kind, &mut out.bytes[at as usize..], value, place);
    }
    Some(out.bytes)
}

fn encode_words(
    subject: &Subject,
    inst: &code::Inst,
    distance: &dyn Fn(BlockId) -> u64,
    out: &mut Encoded,
) -> Option<()> {
    let (platform, mut at) = (subject.program.platform, out.bytes.len() as u64);
    let number = |&operand: &Operand| match operand {
        Operand::Register(register) => platform.isa.registers.all[register].number.into(),
        Operand::Label(label) => distance(label),
        other => other.as_immediate().unwrap_or(0) as u64,
    };
    let record = inst.record(platform.machine?.isa())?;
    encode_inst(record, &Vec::from_iter(inst.operands.iter().map(number)), platform.reorder_word, &mut out.bytes);
    for word in &record.words {
        if let Some((kind, Operand::Symbol(symbol, addend))) =
            word.relocation.map(|(kind, operand)| (kind, inst.operands[operand]))
        {
            out.fixups.push(Fixup { at, kind, symbol, addend });
        }
        at += u64::from(word.bytes);
    }
    Some(())
}

/// For a function that is nothing but assembly on constants: whether its code starts with what that assembles to.
pub fn has_written_bytes(subject: &Subject) -> Option<bool> {
    let (module, [block]) = (subject.program.module, &subject.function.blocks[..]) else { return None };
    let statement = |inst: &ir::Inst| {
        let ConstKind::Assembly(written) = module.constant(*inst.operands.first()?)? else { return None };
        let operands = constraints(written, &inst.operands[1..])
            .ok()?
            .into_iter()
            .map(|own| spelling(subject, &own).map(AssemblyOperand::Text));
        Some(Assembly {
            template: written.template.clone(),
            operands: operands.collect::<Option<_>>()?,
            ..Assembly::default()
        })
    };
    let (ir::Inst { opcode: Opcode::Unreachable, .. }, body @ [_, ..]) = block.insts.split_last()? else { return None };
    let bytes =
        assemble(subject, &body.iter().map(statement).collect::<Option<Vec<_>>>()?, subject.program.platform.machine?)?;
    Some(subject.program.image.bytes(subject.address).starts_with(&bytes))
}

fn refuse_vectors(cx: &Context, inst: &ir::Inst) -> Result<(), Stop> {
    let module = cx.program.module;
    let arguments = inst.operands[1..].iter().map(|&argument| cx.subject.function.type_of(argument, module));
    match arguments.chain(members(cx, inst.ty)?).any(|ty| module.types.lanes(ty).is_some()) {
        true => Err(Stop::unsupported("a vector operand of inline assembly")),
        false => Ok(()),
    }
}

/// Gives each operand a register or a text, and starts the assembly.
pub fn begin(memory: &mut SourceMemory, written: &InlineAssembly) -> Result<Outcome, Stop> {
    let (cx, inst, module) = (memory.cx, memory.inst, memory.cx.program.module);
    let machine = cx.program.platform.machine.ok_or_else(|| Stop::unsupported("inline assembly"))?;
    refuse_vectors(cx, inst)?;
    let (registers, all) = (
        &machine.isa().registers,
        constraints(written, &inst.operands[1..]).map_err(|_| refused("has too few operands"))?,
    );
    let named = written
        .constraints
        .split(',')
        .filter_map(|text| registers.find(text.split_once('{')?.1.strip_suffix('}')?.trim_start_matches('$')));
    let mut taken: BitSet = named.map(|register| registers.units(register)).collect();
    let mut inline = Inline {
        processor: Processor::new(cx, cx.subject.address),
        bytes: [].into(),
        outputs: Vec::new(),
        allowed: taken,
        written: BitSet::default(),
    };
    let (mut results, mut operands) = (cx.s.leaves(inst.ty)?.into_iter(), Vec::new());
    for (index, constraint) in all.iter().enumerate() {
        let value = constraint.argument.map(|argument| memory.activation.value(cx, argument)).transpose()?;
        let tied = all.iter().find(|input| input.text.parse() == Ok(index)).and_then(|input| input.argument);
        let (in_memory, value) = (constraint.is_indirect() && tied.is_none(), value.unwrap_or([].into()));
        let ty = match (tied.or(constraint.argument), constraint.is_output() && constraint.argument.is_none()) {
            (_, true) => results.next().map(|leaf| leaf.1),
            (argument, _) => argument.map(|argument| cx.subject.function.type_of(argument, module)),
        };
        let letter = if in_memory { 'm' } else { constraint.letter().unwrap_or('r') };
        let operand = match (
            constraint.text.parse::<usize>().ok().and_then(|output| operands.get(output).cloned()),
            spelling(cx.subject, constraint),
            ty,
        ) {
            (Some(output), ..) => output,
            (_, Some(text), _) => AssemblyOperand::Text(text),
            (.., None) => AssemblyOperand::Label(
                1 + operands.iter().filter(|own| matches!(own, AssemblyOperand::Label(_))).count(),
            ),
            (.., Some(ty)) => {
                let held = if letter == 'f' {
                    Ty::F64
                } else {
                    cx.subject.subtarget.word.max(Ty::holding(cx.program.layout.bits(ty)))
                };
                let order = registers.bank_of(held).and_then(|bank| machine.conventions().order.get(bank.index()));
                let free = order
                    .into_iter()
                    .flatten()
                    .rev()
                    .copied()
                    .find(|&register| !registers.units(register).intersects(taken));
                let register = constraint
                    .named_register()
                    .map_or(free, |name| registers.find(name))
                    .ok_or_else(|| refused("has too many operands"))?;
                taken |= registers.units(register);
                inline.written |= constraint.named_register().map(|_| registers.units(register)).unwrap_or_default();
                AssemblyOperand::Fixed(register, letter)
            }
        };
        if let AssemblyOperand::Fixed(register, letter) = operand {
            if constraint.is_output() && !in_memory {
                inline.allowed |= registers.units(register);
                inline.outputs.push((register, value.first().copied().zip(ty)));
            } else {
                let is_whole = written.template.trim().is_empty() || letter == 'w' || letter == 'f';
                pass(memory, &mut inline.processor, register, &value, is_whole)?;
            }
        }
        operands.push(operand);
    }
    let statement = Assembly { template: written.template.clone(), operands, ..Assembly::default() };
    inline.bytes =
        assemble(cx.subject, &[statement], machine).ok_or_else(|| refused("cannot be assembled on its own"))?.into();
    memory.activation.inline = Some(Box::new(inline));
    Ok(Outcome::Running)
}

/// The bits of a register above a narrow operand are the compiler's to choose.
fn pass(
    memory: &mut SourceMemory,
    processor: &mut Processor,
    register: Register,
    value: &[Scalar],
    sees_only_it: bool,
) -> Result<(), Stop> {
    let (cx, &[scalar]) = (memory.cx, value) else { return Err(refused("has an operand of several scalars")) };
    let bits = cx.program.platform.isa.registers.widest(register).bits();
    if scalar.bits() < bits && !sees_only_it || scalar.undefined != 0 || scalar.poison != FALSE {
        cx.doubt.set(Some("inline assembly may read bits that are not defined"));
    }
    memory.escape(value);
    processor.set(
        cx,
        register,
        cx.terms.resize(scalar.term, bits, cx.subject.subtarget.upper_half == Some(ir::Extension::Sign)),
    );
    Ok(())
}

impl Bus for SourceMemory<'_> {
    fn path(&self) -> &Path {
        self.path
    }

    fn calls(&self) -> u32 {
        self.memories.calls
    }

    fn load(&mut self, address: Term, bytes: u32) -> Result<Term, Stop> {
        let place = self.locate(&address.into(), bytes.into(), 1, false)?;
        let scalar = self.read_scalar(place, 0, 8 * bytes, Hint::Integer);
        if scalar.undefined != 0 || scalar.poison != FALSE {
            self.cx.doubt.set(Some("inline assembly may read bits that are not defined"));
        }
        Ok(scalar.term)
    }

    fn store(&mut self, address: Term, value: Term, commits: bool) -> Result<(), Stop> {
        let place = self.locate(&address.into(), (value.bits / 8).into(), 1, true)?;
        if commits {
            self.write_scalar(place, 0, value.into());
        }
        Ok(())
    }
}

pub fn step(memory: &mut SourceMemory) -> Result<Outcome, Stop> {
    let mut inline = memory.activation.inline.take().expect("assembly is running");
    inline.processor.choices = memory.activation.choices;
    let outcome = step_in(memory, &mut inline);
    memory.activation.choices = inline.processor.choices;
    if !matches!(outcome, Ok(Outcome::Value(_) | Outcome::Jump(_))) {
        memory.activation.inline = Some(inline);
    }
    outcome
}

fn step_in(memory: &mut SourceMemory, inline: &mut Inline) -> Result<Outcome, Stop> {
    let (cx, start, end) = (memory.cx, memory.cx.subject.address, inline.bytes.len() as u64);
    let address = match inline.processor.exit(cx, memory.path)? {
        None => inline.processor.next,
        Some(Exit::Jump(Term { node: None, offset, .. })) => offset as u64,
        Some(Exit::Call(callee)) => {
            return Ok(Outcome::Event(EventKind::WrittenCall { callee, registers: argument_registers(cx, inline) }));
        }
        Some(Exit::Trap) => return Ok(Outcome::Event(EventKind::Trap)),
        Some(_) => return Err(refused("leaves the function")),
    };
    let offset = address.wrapping_sub(start);
    if offset >= end {
        let label = memory.inst.blocks.get(((offset - end) / LABEL_STEP) as usize);
        return match label {
            _ if !inline.allowed.includes(inline.written) => Err(refused("writes a register that it does not name")),
            _ if offset == end => finish(memory, inline),
            Some(&to) if inline.outputs.is_empty() => Ok(Outcome::Jump(to)),
            _ => Err(refused("jumps out of itself")),
        };
    }
    let packet = cx
        .program
        .platform
        .decoder
        .decode(&inline.bytes[offset as usize..])
        .map_err(|_| refused("has an instruction without a meaning"))?;
    let footprint = inline.processor.run(cx, &packet.steps, [address, address + packet.size], TRUE, memory)?;
    inline.written |= footprint.written;
    if footprint.has_read_junk { Err(refused("reads a register that it is not given")) } else { Ok(Outcome::Running) }
}

/// Those that the assembly has set itself.
fn argument_registers(cx: &Context, inline: &Inline) -> Vec<(Register, Term)> {
    let (platform, word) = (cx.program.platform, cx.subject.subtarget.word);
    let spare = (1..=8).map_while(|count| platform.abi.locate_arguments(&vec![Part::of(word); count]).ok()).last();
    let argument = |place: crate::target::Place| match place.location {
        Location::Register(register) if inline.written.intersects(platform.isa.registers.units(register)) => {
            Some((register, inline.processor.cells[cx.program.file.cells(register)[0]]?))
        }
        _ => None,
    };
    spare.into_iter().flat_map(|own| own.places).filter_map(argument).collect()
}

fn finish(memory: &mut SourceMemory, inline: &Inline) -> Result<Outcome, Stop> {
    let (cx, mut results) = (memory.cx, Vec::new());
    let mut widths = cx.s.leaves(memory.inst.ty)?.into_iter().map(|leaf| leaf.2);
    for &(register, place) in &inline.outputs {
        let bits = place.map_or_else(|| widths.next().unwrap_or(1), |own| cx.program.layout.bits(own.1));
        let scalar = match inline.processor.cells[cx.program.file.cells(register)[0]] {
            Some(_) => cx.terms.resize(inline.processor.register(cx, 0, register), bits, false).into(),
            None => cx.s.unknown(bits, "an output that inline assembly does not write")?,
        };
        match place {
            Some((pointer, ty)) => SourceMemory::store(memory, &pointer, ty, 1, &[scalar])?,
            None => results.push(scalar),
        }
    }
    Ok(Outcome::Value(results.into()))
}
