//! Runs each block of the selected code once.

use smallvec::smallvec;

use super::frame::Objects;
use super::shapes::Cells;
use super::values::{Atom, Inputs, Values};
use crate::code::{Inst, MachineFunction, Opcode, Operand, Virtual};
use crate::ops::Op;
use crate::rules::Register;
use crate::scalar::OUTGOING;
use crate::support::{BlockId, Cfg, ENTRY};
use crate::symbolic::Term;

/// An effect or a branch, which the finished code has too, and in the same order.
pub struct Event<'a> {
    pub inst: &'a Inst,
    pub inputs: Inputs,
    /// What it takes in fixed registers.
    pub passed: Vec<(Register, Cells)>,
    /// How many loads come between it and the event before. They may change places among themselves.
    pub loads: u32,
    pub bottom: Term,
}

pub struct Summary<'a> {
    pub events: Vec<Event<'a>>,
    /// The same three, at the end of the block.
    pub loads: u32,
    pub bottom: Term,
    pub memory: Term,
}

#[derive(Clone, Default)]
struct Definition {
    block: BlockId,
    cells: Cells,
    /// It is the same in every block.
    is_invariant: bool,
    parameter: Option<usize>,
    significant_bits: Option<u32>,
}

pub struct Selected<'a> {
    pub function: &'a MachineFunction,
    pub cfg: Cfg,
    pub blocks: Vec<Option<Summary<'a>>>,
    /// Some access misses the object that it names, which the program must not let happen, or reads the frame's record.
    pub has_stray_accesses: bool,
    definitions: Vec<Definition>,
    /// A register of each bank.
    examples: Vec<Register>,
    values: &'a Values<'a>,
    objects: &'a Objects,
    moves_stack: bool,
}

impl<'a> Selected<'a> {
    pub fn new(function: &'a MachineFunction, values: &'a Values<'a>, objects: &'a Objects) -> Self {
        let (isa, cfg) = (values.records.isa, function.cfg());
        let example =
            |bank: usize| Register::new(isa.registers.all.iter().position(|own| own.bank.index() == bank).unwrap_or(0));
        let mut selected = Self {
            function,
            blocks: function.blocks.iter().map(|_| None).collect(),
            has_stray_accesses: false,
            definitions: vec![Definition::default(); function.banks.len()],
            examples: (0..isa.registers.banks.len()).map(example).collect(),
            moves_stack: function
                .blocks
                .iter()
                .flat_map(|block| &block.insts)
                .any(|inst| inst.effect(isa) == Some(Op::SetStackPointer)),
            cfg,
            values,
            objects,
        };
        for id in selected.cfg.order.clone() {
            selected.blocks[id] = Some(selected.run(id));
        }
        selected
    }

    fn filled(&self, register: Virtual, atom: fn(Virtual, usize) -> Atom) -> Cells {
        self.values.filled(self.examples[self.function.banks[register]], |index| atom(register, index))
    }

    /// A register as a block sees it.
    pub fn value(&self, block: BlockId, register: Virtual) -> Cells {
        let definition = &self.definitions[register];
        let is_known = definition.is_invariant || definition.block == block && definition.parameter.is_none();
        if is_known { definition.cells.clone() } else { self.filled(register, Atom::Live) }
    }

    /// A cell of a register at the end of an edge, as the block sees it that the edge leaves. `None` if nothing changes.
    pub fn across(&self, from: BlockId, edge: usize, register: Virtual, cell: usize) -> Option<Term> {
        let (edge, definition) = (&self.function.blocks[from].edges[edge], &self.definitions[register]);
        match definition.parameter {
            Some(index) if definition.block == edge.target => Some(self.value(from, edge.args[index])[cell]),
            None if definition.block == from => Some(definition.cells[cell]),
            _ => None,
        }
    }

    /// Whether the instruction that makes an operand leaves it no more bits than these.
    pub fn is_narrow(&self, operand: Operand, bits: u32) -> bool {
        operand
            .as_virtual()
            .and_then(|register| self.definitions[register].significant_bits)
            .is_some_and(|own| own <= bits)
    }

    fn read(&self, block: BlockId, operand: Operand, bottom: Term) -> Cells {
        let values = self.values;
        smallvec![match operand {
            Operand::Virtual(register) => return self.value(block, register),
            Operand::Slot(OUTGOING, offset) if self.moves_stack => bottom.plus(offset as u128),
            Operand::Slot(slot, offset) => match self.objects.height(slot) {
                Some(height) => values.top.plus((height + i64::from(offset)) as u128),
                None => values.atom(Atom::Junk, values.pointer_bits).plus(1),
            },
            _ => operand
                .as_register()
                .and_then(|register| values.records.file.wired[values.records.file.cells(register)[0]])
                .unwrap_or(bottom),
        }]
    }

    fn is_stray(&self, inst: &Inst, inputs: &[Term]) -> bool {
        let access = self.values.records.access(inst);
        let Some((_, bytes)) = access.filter(|access| matches!(inst.operands[access.0], Operand::Slot(..))) else {
            return false;
        };
        inputs
            .iter()
            .rev()
            .find_map(|&input| self.values.height(input))
            .is_some_and(|height| !self.objects.overlap(height, bytes))
    }

    fn define(&mut self, block: BlockId, register: Virtual, cells: Cells) -> &mut Definition {
        self.definitions[register] = Definition { block, cells, ..Definition::default() };
        &mut self.definitions[register]
    }

    fn run(&mut self, id: BlockId) -> Summary<'a> {
        let (values, function, isa) = (self.values, self.function, self.values.records.isa);
        let bottom = if self.moves_stack && id != ENTRY {
            values.atom(Atom::Bottom, values.pointer_bits)
        } else {
            values.top.plus(self.objects.bottom as u128)
        };
        let mut summary = Summary { events: Vec::new(), loads: 0, bottom, memory: values.atom(Atom::Memory, 1) };
        for (index, &param) in function.blocks[id].params.iter().enumerate() {
            self.define(id, param, Cells::new()).parameter = Some(index);
        }
        for inst in function.blocks[id].insts.iter().filter(|inst| inst.opcode != Opcode::Jump) {
            let mut inputs =
                values.inputs(inst, &function.info.symbols, |operand| self.read(id, operand, summary.bottom));
            let (result, effect) = (inst.result(isa).and_then(Operand::as_virtual), inst.effect(isa));
            let is_load = effect == Some(Op::Load) && !function.info.has_ordered_accesses;
            if inst.opcode == Opcode::Entry {
                for &(register, place) in inst.outputs() {
                    self.define(
                        id,
                        register,
                        values.filled(place, |index| Atom::Initial(values.records.file.cells(place)[index])),
                    );
                }
            } else if matches!(effect, Some(Op::Load | Op::Store)) && self.is_stray(inst, &inputs) {
                self.has_stray_accesses = true;
                result
                    .into_iter()
                    .for_each(|result| _ = self.define(id, result, self.filled(result, |_, _| Atom::Any)));
            } else if let (Some(result), true) = (result, is_load || inst.is_pure(isa)) {
                let is_fixed = |operand: &Operand| {
                    operand
                        .as_virtual()
                        .map_or(!(self.moves_stack && matches!(operand, Operand::Slot(OUTGOING, _))), |own| {
                            self.definitions[own].is_invariant
                        })
                };
                let is_invariant = !is_load && inst.sources(isa).iter().all(is_fixed);
                inputs.extend(is_load.then_some(summary.memory));
                summary.loads += u32::from(is_load);
                self.define(id, result, values.apply(inst, &inputs)).is_invariant = is_invariant;
            } else {
                self.add_event(id, inst, inputs, &mut summary);
            }
            if let (Some(result), Opcode::Machine(record)) = (result, inst.opcode) {
                self.definitions[result].significant_bits = Some(values.records.shape(record).significant_bits);
            }
        }
        summary
    }

    fn add_event(&mut self, id: BlockId, inst: &'a Inst, inputs: Inputs, summary: &mut Summary<'a>) {
        let (isa, passed) = (
            self.values.records.isa,
            inst.inputs().iter().map(|&(value, register)| (register, self.value(id, value))).collect(),
        );
        let event = Event { inst, inputs, passed, loads: std::mem::take(&mut summary.loads), bottom: summary.bottom };
        inst.virtual_defs(isa).for_each(|result| _ = self.define(id, result, self.filled(result, Atom::Made)));
        // A call's result and what it throws may arrive in one register.
        for &(value, register) in inst.outputs() {
            let last = inst.outputs().iter().rfind(|output| output.1 == register).map_or(value, |output| output.0);
            self.define(id, value, self.filled(last, Atom::Made));
        }
        match inst.effect(isa) {
            Some(Op::Branch) => {}
            Some(Op::SetStackPointer) => summary.bottom = event.inputs[0],
            _ => summary.memory = self.values.atom(Atom::After(summary.events.len()), 1),
        }
        summary.events.push(event);
    }
}
