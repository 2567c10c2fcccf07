//! Runs code on virtual registers from the meanings of its instructions, as one thread with one memory.

use super::simulate::{JUNK, Step, initialise};
use crate::code::{Inst, MachineFunction, Opcode, Operand};
use crate::emit::{Anchor, Initialiser};
use crate::ir::interpret::Memory;
use crate::ir::{self, GlobalId, GlobalKind, Layout, Module};
use crate::ops::Op;
use crate::rules::Isa;
use crate::scalar::Symbol;
use crate::support::ENTRY;
use crate::targets::ptx::{Call, ParamLayout, Transfer};

/// The top byte of a generic address names its space.
const WITHIN_SPACE: u64 = u64::MAX >> 8;
const LARGEST_RESULT: u64 = 256;

pub struct Thread<'m> {
    isa: &'m Isa,
    code: &'m [Option<MachineFunction>],
    pub memory: Memory,
    pub addresses: Vec<u64>,
}

struct Activation<'m> {
    function: &'m MachineFunction,
    registers: Vec<u64>,
    slots: Vec<u64>,
    /// Where each parameter and the result lie.
    params: Vec<u64>,
    result: u64,
}

impl<'m> Thread<'m> {
    pub fn new(module: &Module, layout: &Layout<'_>, isa: &'m Isa, code: &'m [Option<MachineFunction>]) -> Self {
        let mut memory = Memory::default();
        let size = |global: &ir::Global| if global.function().is_some() { 1 } else { layout.size(global.value_type) };
        let addresses: Vec<u64> = module.globals.iter().map(|global| memory.allocate(size(global), 64)).collect();
        for (global, &start) in module.globals.iter().zip(&addresses) {
            if let GlobalKind::Variable { initialiser: Some(contents), .. } = global.kind {
                let mut data = Initialiser { module, unit: None, layout, chunks: Vec::new() };
                data.constant(contents, size(global)).unwrap();
                let address =
                    |anchor| if let Anchor::Global(id) = anchor { addresses[id] } else { panic!("{anchor:?}") };
                initialise(&mut memory, start, &data.chunks, address);
            }
        }
        Self { isa, code, memory, addresses }
    }

    /// Returns where the result lies.
    pub fn call(&mut self, id: GlobalId, params: Vec<u64>) -> u64 {
        let function = self.code[id].as_ref().expect("a defined function");
        let slots = function.info.slots.iter().map(|slot| self.memory.allocate(slot.size, slot.align)).collect();
        let (registers, result) = (vec![JUNK; function.banks.len()], self.memory.allocate(LARGEST_RESULT, 16));
        let (mut own, mut block) = (Activation { function, registers, slots, params, result }, &function.blocks[ENTRY]);
        loop {
            let transfer = block.insts.iter().map(|inst| self.execute(&mut own, inst)).fold(None, |_, last| last);
            let is_target = |target| block.edges.iter().any(|edge| edge.target == target);
            block = &function.blocks[match transfer {
                None | Some((Op::Branch, 1)) => block.edges[0].target,
                Some((Op::Branch, _)) => block.edges[1].target,
                Some((Op::Jump, index)) => {
                    let table = function.info.tables.iter().find(|table| is_target(table.targets[0]));
                    table.unwrap().targets[index as usize]
                }
                Some((Op::Return, _)) => return result,
                Some((other, _)) => panic!("the code reached a `{}`", other.name()),
            }];
        }
    }

    fn execute(&mut self, own: &mut Activation<'_>, inst: &Inst) -> Option<(Op, u64)> {
        let value = |&operand: &Operand| match operand {
            Operand::Virtual(register) => own.registers[register],
            Operand::Immediate(value) => value as u64,
            Operand::Slot(slot, offset) => own.slots[slot].wrapping_add_signed(offset.into()),
            Operand::Symbol(symbol, offset) => match own.function.info.symbols[symbol] {
                Symbol::Global(id) => self.addresses[id].wrapping_add_signed(offset.into()),
                ref other => panic!("the address of {other:?}"),
            },
            // Slots count from the frame's register.
            Operand::Register(_) | Operand::Label(_) => 0,
        };
        let operands: Vec<u64> = inst.operands.iter().map(value).collect();
        let (results, transfer) = match inst.opcode {
            Opcode::Copy => (vec![operands[1]], None),
            Opcode::Assembly(index) => {
                let transfer = Transfer::of(&own.function.info.assemblies[index as usize]);
                (self.transfer(own, transfer.expect("assembly has no meaning"), &operands, inst.outputs().len()), None)
            }
            Opcode::Machine(id) => {
                let (meaning, memory) = (&self.isa[id].meaning, &mut self.memory);
                let mut step =
                    Step { operands, memory, address_mask: WITHIN_SPACE, stack_pointer: &mut 0, transfer: None };
                (
                    vec![meaning.evaluate(&mut step).unwrap_or(JUNK) & meaning.ty.mask() | JUNK & !meaning.ty.mask()],
                    step.transfer,
                )
            }
            Opcode::Entry | Opcode::Jump => Default::default(),
        };
        inst.virtual_defs(self.isa).zip(results).for_each(|(register, bits)| own.registers[register] = bits);
        transfer
    }

    fn read(&mut self, address: u64, bytes: u32) -> u64 {
        let bytes = self.memory.bytes(address & WITHIN_SPACE, bytes.into()).unwrap();
        bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn write(&mut self, address: u64, bytes: u32, bits: u64) {
        self.memory.write(address & WITHIN_SPACE, &bits.to_le_bytes()[..bytes as usize]).unwrap();
    }

    fn transfer(&mut self, own: &Activation<'_>, transfer: &Transfer, inputs: &[u64], outputs: usize) -> Vec<u64> {
        match *transfer {
            Transfer::Entry { .. } => panic!("assembly has no meaning"),
            Transfer::Parameter { index, offset, ty } => vec![self.read(own.params[index] + offset, ty.bytes())],
            Transfer::ParameterAddress { index, .. } => vec![own.params[index]],
            Transfer::Result { offset, ty } => {
                self.write(own.result + offset, ty.bytes(), inputs[0]);
                Vec::new()
            }
            Transfer::Lanes { offset, ty, .. } => {
                let places = (inputs[0].wrapping_add_signed(offset)..).step_by(ty.bytes() as usize);
                places.clone().zip(&inputs[1..]).for_each(|(place, &bits)| self.write(place, ty.bytes(), bits));
                places.take(outputs).map(|place| self.read(place, ty.bytes())).collect()
            }
            Transfer::Call(Call { callee, ref params, ref result, .. }) => {
                let mut values = inputs.iter();
                let pass = |param: &ParamLayout| {
                    let start = self.memory.allocate(param.size, param.align);
                    let pieces = param.pieces.iter().zip(&mut values);
                    pieces.for_each(|(&(offset, ty), &bits)| self.write(start + offset, ty.bytes(), bits));
                    start
                };
                let params = params.iter().map(pass).collect();
                let pointed =
                    || GlobalId::new(self.addresses.iter().position(|address| Some(address) == inputs.last()).unwrap());
                let start = self.call(callee.unwrap_or_else(pointed), params);
                let pieces = result.iter().flat_map(|param| &param.pieces);
                pieces.map(|&(offset, ty)| self.read(start + offset, ty.bytes())).collect()
            }
        }
    }
}
