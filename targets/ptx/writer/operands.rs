//! Spells instructions. Constants and symbols become immediates wherever PTX takes one.

use super::declarations::{RESULT, name, parameter, parameter_name};
use crate::assembler;
use crate::code::{Inst, MachineFunction, Opcode, Operand};
use crate::ir::{GlobalId, Module};
use crate::ops::Ty;
use crate::rules::{Isa, Piece, Role};
use crate::scalar::{Assembly, AssemblyOperand, SlotId, Symbol};
use crate::support::{Fault, Map, Result};
use crate::targets::ptx::denormals::Denormals;
use crate::targets::ptx::target::STACK_ALIGN;
use crate::targets::ptx::transfer::{Call, Transfer, space_name};

/// For each bank, its type and the stem of its registers.
const BANKS: [(&str, &str); 4] = [("pred", "%p"), ("b16", "%h"), ("b32", "%r"), ("b64", "%d")];

/// The function that is being written.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub module: &'a Module,
    pub isa: &'a Isa,
    pub id: GlobalId,
    pub denormals: Denormals,
    /// The module has entries for a debugger, which name its labels and its frame.
    pub is_debugged: bool,
}

pub struct Speller<'a> {
    denormals: Denormals,
    module: &'a Module,
    isa: &'a Isa,
    id: GlobalId,
    function: &'a MachineFunction,
    constants: &'a [Option<Operand>],
    /// Each bank's registers are numbered as they appear.
    numbers: Vec<Option<u32>>,
    counts: [u32; BANKS.len()],
    pub offsets: Map<SlotId, u64>,
    depot: String,
    frame_bytes: u64,
    mentioned: Vec<GlobalId>,
}

pub fn depot(function: GlobalId) -> String {
    format!("__local_depot{}", function.0)
}

impl<'a> Speller<'a> {
    pub fn new(subject: Subject<'a>, function: &'a MachineFunction, constants: &'a [Option<Operand>]) -> Self {
        let Subject { module, isa, id, denormals, is_debugged } = subject;
        let depot = if is_debugged { depot(id) } else { "%depot".into() };
        let (numbers, (counts, offsets, mentioned)) = (vec![None; constants.len()], Default::default());
        Self {
            denormals,
            module,
            isa,
            id,
            function,
            constants,
            numbers,
            counts,
            offsets,
            depot,
            frame_bytes: 0,
            mentioned,
        }
    }

    /// The declarations that the statements so far need.
    pub fn finish(self, mentioned: &mut [bool]) -> String {
        self.mentioned.iter().for_each(|id| mentioned[id.index()] = true);
        let banks = BANKS.iter().zip(self.counts).filter(|bank| bank.1 > 0);
        let mut text: String = banks.map(|((ty, stem), count)| format!("\t.reg .{ty} {stem}<{count}>;\n")).collect();
        if self.frame_bytes > 0 {
            text += &format!("\t.local .align {STACK_ALIGN} .b8 {}[{}];\n", self.depot, self.frame_bytes);
            text += &format!("\t.reg .b{0} %frame;\n\tmov.u{0} %frame, {1};\n", self.isa.pointer().bits(), self.depot);
        }
        text
    }

    fn constant(&self, operand: Operand) -> Option<Operand> {
        self.constants[operand.as_virtual()?.index()]
    }

    fn fresh(&mut self, bank: usize) -> u32 {
        self.counts[bank] += 1;
        self.counts[bank] - 1
    }

    fn global(&mut self, id: GlobalId) -> String {
        self.mentioned.push(id);
        name(&self.module.globals[id])
    }

    /// An operand as it stands. A number is written as a `ty`.
    fn plain(&mut self, operand: Operand, ty: Ty) -> String {
        match operand {
            Operand::Virtual(register) => {
                let bank = self.function.banks[register].index();
                let number = self.numbers[register].unwrap_or_else(|| self.fresh(bank));
                format!("{}{}", BANKS[bank].1, self.numbers[register].insert(number))
            }
            Operand::Register(register) => self.isa.registers.all[register].name.clone(),
            Operand::Immediate(bits) if ty == Ty::F32 => format!("0f{:08X}", bits as u32),
            Operand::Immediate(bits) if ty == Ty::F64 => format!("0d{bits:016X}"),
            Operand::Immediate(number) => number.to_string(),
            Operand::Symbol(symbol, offset) => {
                let Symbol::Global(id) = self.function.info.symbols[symbol] else {
                    unreachable!("only globals have addresses")
                };
                if offset == 0 { self.global(id) } else { format!("{}+{offset}", self.global(id)) }
            }
            Operand::Slot(id, offset) => {
                let slot = self.function.info.slots[id];
                let start = *self.offsets.entry(id).or_insert(self.frame_bytes.next_multiple_of(slot.align));
                self.frame_bytes = self.frame_bytes.max(start + slot.size);
                (start as i64 + i64::from(offset)).to_string()
            }
            Operand::Label(_) => unreachable!("branches are written with their blocks"),
        }
    }

    /// An operand in a register. A constant is moved to one first.
    pub fn register(&mut self, operand: Operand, lines: &mut Vec<String>) -> String {
        let Some((register, value)) = operand.as_virtual().zip(self.constant(operand)) else {
            return self.plain(operand, Ty::I64);
        };
        let bank = self.function.banks[register].index();
        let name = format!("{}{}", BANKS[bank].1, self.fresh(bank));
        lines.push(format!("mov.{} {name}, {};", BANKS[bank].0, self.plain(value, Ty::I64)));
        name
    }

    fn source(&mut self, operand: Operand, ty: Ty, lines: &mut Vec<String>) -> String {
        match self.constant(operand) {
            Some(number @ Operand::Immediate(_)) if ty != Ty::I1 => self.plain(number, ty),
            _ => self.register(operand, lines),
        }
    }

    /// What stands between brackets.
    fn address(&mut self, base: Operand, offset: Operand, lines: &mut Vec<String>) -> String {
        if let (Some(Operand::Symbol(symbol, own)), Operand::Immediate(more)) = (self.constant(base), offset)
            && let Ok(sum) = i32::try_from(i64::from(own) + more)
        {
            return self.plain(Operand::Symbol(symbol, sum), Ty::I64);
        }
        match (self.register(base, lines), self.plain(offset, Ty::I64)) {
            (base, offset) if offset == "0" => base,
            (base, offset) => format!("{base}+{offset}"),
        }
    }

    pub fn statement(&mut self, inst: &Inst, guard: &str, lines: &mut Vec<String>) -> Result<()> {
        let text = match (inst.opcode, inst.record(self.isa)) {
            (Opcode::Assembly(index), _) => {
                self.assembly(inst, &self.function.info.assemblies[index as usize], lines)?
            }
            (_, None) => {
                let bank = inst.operands[0].as_virtual().map_or(0, |register| self.function.banks[register].index());
                let from = self.plain(self.constant(inst.operands[1]).unwrap_or(inst.operands[1]), Ty::I64);
                format!("mov.{} {}, {from};", BANKS[bank].0, self.plain(inst.operands[0], Ty::I64))
            }
            (_, Some(record)) => {
                let piece = |piece: &Piece| {
                    let index = match piece {
                        Piece::Text(text) => return text.clone(),
                        &Piece::Operand(index, _) => index,
                    };
                    // In the instruction files, `a` is the base of an address, and `k` a space.
                    match (record.operands[index].name.as_str(), record.operands[index].role, inst.operands[index]) {
                        ("a", _, base) => self.address(base, inst.operands[index + 1], lines),
                        ("k", _, Operand::Immediate(space)) => space_name(space as u8),
                        ("g", _, pointer) => self.register(pointer, lines),
                        (_, Role::Use { ty, .. }, operand) => self.source(operand, ty, lines),
                        (_, _, operand) => self.plain(operand, Ty::I64),
                    }
                };
                let text = record.syntax.iter().map(piece).collect::<String>() + ";";
                self.denormals.apply(text)
            }
        };
        lines.push(format!("{guard}{text}"));
        Ok(())
    }

    fn assembly(&mut self, inst: &Inst, assembly: &Assembly, lines: &mut Vec<String>) -> Result<String> {
        let outputs: Vec<String> =
            inst.outputs().iter().map(|output| self.plain(Operand::Virtual(output.0), Ty::I64)).collect();
        let is_float_operation = match Transfer::of(assembly) {
            Some(&Transfer::Entry { is_float_operation, .. }) => is_float_operation,
            Some(transfer) => return Ok(self.transfer(inst, transfer, &outputs, lines)),
            None => false,
        };
        let mut inputs = vec![String::new(); inst.operands.len()];
        for operand in &assembly.operands {
            if let AssemblyOperand::Input(index, letter) = *operand {
                let ty = [('f', Ty::F32), ('d', Ty::F64), ('r', Ty::I32)].into_iter().find(|kind| kind.0 == letter);
                inputs[index] = match ty {
                    Some((_, ty)) if assembly.pseudo.is_some() => self.source(inst.operands[index], ty, lines),
                    _ => self.register(inst.operands[index], lines),
                };
            }
        }
        let spell = |operand: &AssemblyOperand, _: &str| match *operand {
            AssemblyOperand::Input(index, _) => inputs.get(index).cloned(),
            AssemblyOperand::Output(output) | AssemblyOperand::Tied { output, .. } => outputs.get(output).cloned(),
            AssemblyOperand::Text(ref text) => Some(text.clone()),
            _ => None,
        };
        let text = assembler::substitute(assembly, assembly.source as usize, spell)?;
        // Registers that it declares would hide ours.
        let stems = BANKS.map(|bank| bank.1);
        let hides = |word: &str| {
            stems.iter().any(|stem| {
                word.strip_prefix(stem)
                    .is_some_and(|rest| rest.starts_with(|next: char| next == '<' || next.is_ascii_digit()))
            })
        };
        let mut words = assembly.template.split(|sign: char| sign.is_whitespace() || ",;{".contains(sign));
        if let Some(word) = words.find(|word| hides(word)) {
            let message = format!("this inline assembly names `{word}`, like the compiler's registers");
            return Err(Fault::at(assembly.source, message));
        }
        Ok(if is_float_operation { self.denormals.apply(text.trim().into()) } else { text.trim().into() })
    }

    fn transfer(&mut self, inst: &Inst, transfer: &Transfer, outputs: &[String], lines: &mut Vec<String>) -> String {
        let own = &self.module.globals[self.id];
        match *transfer {
            Transfer::Entry { .. } => unreachable!("it has a template"),
            Transfer::Parameter { index, offset, ty } => read(&outputs[0], &parameter_name(own, index), (offset, ty)),
            Transfer::ParameterAddress { index, is_generic } => {
                let (to, name, bits) = (&outputs[0], parameter_name(own, index), self.isa.pointer().bits());
                let conversion = if is_generic { format!("\ncvta.param.u{bits} {to}, {to};") } else { String::new() };
                format!("mov.b{bits} {to}, {name};{conversion}")
            }
            Transfer::Result { offset, ty } => self.store(RESULT, (offset, ty), inst.operands[0], lines),
            Transfer::Lanes { space, offset, ty } => {
                let address = self.address(inst.operands[0], Operand::Immediate(offset), lines);
                let values: Vec<String> =
                    inst.operands[1..].iter().map(|&value| self.source(value, bits(ty), lines)).collect();
                let kind = format!("{}.v{}.b{}", space_name(space), values.len() + outputs.len(), ty.bits());
                match outputs {
                    [] => format!("st{kind} [{address}], {{{}}};", values.join(", ")),
                    _ => format!("ld{kind} {{{}}}, [{address}];", outputs.join(", ")),
                }
            }
            Transfer::Call(ref call) => self.call(inst, call, outputs, lines),
        }
    }

    fn store(&mut self, name: &str, (offset, ty): (u64, Ty), value: Operand, lines: &mut Vec<String>) -> String {
        format!("st.param.b{} [{name}+{offset}], {};", ty.bits(), self.source(value, bits(ty), lines))
    }

    fn call(&mut self, inst: &Inst, call: &Call, outputs: &[String], lines: &mut Vec<String>) -> String {
        let (callee, params, result) = (call.callee, &call.params, call.result.as_ref());
        let (mut inputs, mut steps) = (inst.operands.iter().copied(), Vec::new());
        let names: Vec<String> = (0..params.len()).map(|index| format!("%argument{index}")).collect();
        for (param, name) in params.iter().zip(&names) {
            steps.push(parameter(param, name) + ";");
            let pieces = param.pieces.iter().zip(&mut inputs);
            steps.extend(pieces.map(|(&piece, value)| self.store(name, piece, value, lines)));
        }
        steps.extend(result.map(|param| parameter(param, "%returned") + ";"));
        let (returned, names) = (if result.is_some() { "(%returned), " } else { "" }, names.join(", "));
        if let Some(callee) = callee {
            steps.push(format!("call.uni {returned}{}, ({names});", self.global(callee)));
        } else if let Some(pointer) = inputs.next() {
            let (pointer, prototype) = (self.register(pointer, lines), self.fresh(0));
            let declared: Vec<String> = params.iter().map(|param| parameter(param, "_")).collect();
            let result = result.map_or(String::new(), |param| format!("({}) ", parameter(param, "_")));
            steps.push(format!("$P{prototype}: .callprototype {result}_ ({});", declared.join(", ")));
            steps.push(format!("call {returned}{pointer}, ({names}), $P{prototype};"));
        }
        let pieces = result.iter().flat_map(|param| &param.pieces);
        steps.extend(outputs.iter().zip(pieces).map(|(output, &piece)| read(output, "%returned", piece)));
        format!("{{\n{}\n}}", steps.join("\n"))
    }
}

fn bits(ty: Ty) -> Ty {
    Ty::holding(ty.bits())
}

fn read(output: &str, name: &str, (offset, ty): (u64, Ty)) -> String {
    format!("ld.param.b{} {output}, [{name}+{offset}];", ty.bits())
}
