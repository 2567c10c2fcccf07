//! Writes the placed instructions into the skeleton, as machine code on virtual registers.

use super::describe::Described;
use super::extract::Candidates;
use super::graph::{RuleIndex, no_registers_for};
use super::place::{Instance, Placement};
use super::prelude::*;
use super::target::Input;
use crate::code::{self, Fixed, Inst, MachineFunction, Opcode, Operand, Virtual};
use crate::ops::Anchored;
use crate::rules::{InstId, Register};
use crate::scalar::{self, Effect, SlotId, Statement, Symbol, SymbolId};
use crate::target::{Abi, Location, Part};

struct Emitter<'a> {
    rules: &'a RuleIndex<'a>,
    abi: &'a dyn Abi,
    isa: &'a Isa,
    source: &'a scalar::Function,
    placement: &'a Placement,
    function: MachineFunction,
    /// The register that holds each instance's result, once it has been emitted.
    results: Vec<Option<Virtual>>,
    /// The second one of each pair.
    high_parts: Map<usize, Virtual>,
    opaque: Map<Value, Virtual>,
    /// The instances that are not effects, in the order of emission, last first.
    queue: Vec<usize>,
    next_root: usize,
    insts: Vec<Inst>,
}

pub fn emit(
    placement: &Placement,
    candidates: &Candidates,
    described: &Described,
    input: Input,
    abi: &dyn Abi,
) -> Result<MachineFunction> {
    let (Input { function: source, positions, target, .. }, isa) = (input, input.target.rules.isa);
    let (rules, carried) = (target.rules, &candidates.carried);
    let is_value = |&index: &usize| match placement.instances[index].node.head {
        Head::Inst(id) => isa[id].has_result() && isa[id].register.is_none(),
        _ => false,
    };
    let mut queue: Vec<usize> = (0..placement.instances.len()).filter(is_value).collect();
    queue.sort_by_key(|&index| std::cmp::Reverse(placement.instances[index].position));
    let function = MachineFunction::new(source.blocks.len(), source.info.clone());
    let results = vec![None; placement.instances.len()];
    let (high_parts, opaque, next_root, insts) = Default::default();
    let mut emitter =
        Emitter { rules, abi, isa, source, placement, function, results, high_parts, opaque, queue, next_root, insts };
    for &id in &positions.cfg.order {
        let block = &source.blocks[id];
        let params = block.params.iter().filter_map(|param| Some(emitter.arrival(*param, *carried.get(param)?)));
        let params = params.collect::<Result<_>>()?;
        for (position, statement) in positions.statements(source, id) {
            emitter.values_at(position, positions)?;
            match statement {
                Statement::Compute(_) => {}
                Statement::Pin { result, .. } => {
                    let register = emitter.root();
                    emitter.opaque.insert(*result, register);
                }
                Statement::Effect(effect) => {
                    let inst = emitter.effect(effect)?;
                    emitter.insts.push(inst.from_source(positions.sources[position]));
                }
            }
        }
        emitter.values_at(positions.exit(id), positions)?;
        let exit = block.exit.as_ref().map_or(Ok(Inst::pseudo(Opcode::Jump)), |exit| emitter.effect(exit))?;
        let edge = |edge: &scalar::Edge| code::Edge {
            target: edge.target,
            args: source.blocks[edge.target]
                .params
                .iter()
                .filter(|param| carried.contains_key(param))
                .map(|_| emitter.root())
                .collect(),
            probability: edge.probability,
        };
        let edges = block.edges.iter().map(edge).collect();
        emitter.insts.push(exit.from_source(positions.sources[positions.exit(id)]));
        let (insts, frequency) = (std::mem::take(&mut emitter.insts), positions.frequency[id]);
        emitter.function.blocks[id] = code::Block { params, insts, edges, frequency };
    }
    emitter.note_holders(candidates, described);
    Ok(emitter.function)
}

impl Emitter<'_> {
    /// A block parameter may carry another function of its value, which only the class of its instance shows.
    fn note_holders(&mut self, candidates: &Candidates, described: &Described) {
        let Some(notes) = &mut self.function.info.notes else { return };
        let of_instance = |(index, instance): (usize, &Instance)| {
            let register = match instance.node.op() {
                Some(Op::Opaque) => self.opaque.get(&Value(instance.node.immediates[0] as u32)).copied(),
                _ => self.results[index].filter(|_| !self.high_parts.contains_key(&index)),
            };
            Some((register?.0, *described.of_class.get(&candidates.classes[instance.class].id)?))
        };
        let outputs = described.of_opaque.iter().filter(|own| !candidates.carried.contains_key(own.0));
        notes.holders.extend(self.placement.instances.iter().enumerate().filter_map(of_instance));
        notes.holders.extend(outputs.filter_map(|(value, &term)| Some((self.opaque.get(value)?.0, term))));
        notes.holders.sort_unstable();
        notes.holders.dedup();
        notes.terms = described.terms.clone();
    }

    fn new_register(&mut self, ty: Ty) -> Result<Virtual> {
        let bank = self.isa.registers.bank_of(ty).ok_or_else(|| no_registers_for(ty))?;
        Ok(self.function.new_register(bank))
    }

    fn arrival(&mut self, value: Value, ty: Ty) -> Result<Virtual> {
        let register = self.new_register(ty).map_err(|fault| fault.or_at(self.source.values[value].source))?;
        self.opaque.insert(value, register);
        Ok(register)
    }

    fn values_at(&mut self, position: Position, positions: &Positions) -> Result<()> {
        while let Some(index) = self.queue.pop_if(|index| self.placement.instances[*index].position <= position) {
            let instance = &self.placement.instances[index];
            let part = self.isa.registers.pair_part(instance.node.ty);
            let result = self.new_register(part.unwrap_or(instance.node.ty))?;
            if let Some(part) = part {
                let high = self.new_register(part)?;
                self.high_parts.insert(index, high);
            }
            self.results[index] = Some(result);
            let inst = match instance.node.head {
                Head::Inst(id) if self.isa[id].library.is_some() => self.library_call(id, index)?,
                _ => self.instruction(instance, Some(result)),
            };
            self.insts.push(inst.from_source(positions.sources[position]));
        }
        Ok(())
    }

    /// The register, such as a zero register, that an instance stands for.
    fn fixed_register(&self, instance: usize) -> Option<Register> {
        if let Head::Inst(id) = self.placement.instances[instance].node.head { self.isa[id].register } else { None }
    }

    fn virtual_register(&mut self, instance: usize) -> Virtual {
        let node = &self.placement.instances[instance].node;
        if let Some(register) = self.fixed_register(instance) {
            let bank = self.isa.registers.all[register].bank;
            let copy = self.function.new_register(bank);
            self.insts.push(Inst::copy(Operand::Virtual(copy), Operand::Register(register)));
            return copy;
        }
        let register = match node.op() {
            Some(Op::Opaque) => self.opaque.get(&Value(node.immediates[0] as u32)).copied(),
            Some(part) => Some(self.parts(self.placement.operand(instance, 0))[usize::from(part == Op::HighPart)]),
            None => self.results[instance],
        };
        register.expect("an operand is placed before its users")
    }

    /// The two registers of a pair, or the one of any other value.
    fn parts(&mut self, instance: usize) -> Vec<Virtual> {
        if self.placement.instances[instance].node.op() == Some(Op::BuildPair) {
            return [0, 1].map(|index| self.virtual_register(self.placement.operand(instance, index))).into();
        }
        [self.virtual_register(instance)].into_iter().chain(self.high_parts.get(&instance).copied()).collect()
    }

    fn next_root(&mut self) -> usize {
        self.next_root += 1;
        self.placement.wires[self.next_root - 1]
    }

    fn root(&mut self) -> Virtual {
        let instance = self.next_root();
        self.virtual_register(instance)
    }

    fn effect(&mut self, effect: &Effect) -> Result<Inst> {
        let inputs: Vec<_> = effect.inputs.iter().map(|&(_, register)| (self.root(), register)).collect();
        let mut inst = match effect.action {
            Some(_) => {
                let instance = self.next_root();
                self.instruction(&self.placement.instances[instance], None)
            }
            None => {
                Inst::pseudo(effect.assembly.as_ref().map_or(Opcode::Entry, |assembly| Opcode::Assembly(assembly.0)))
            }
        };
        inst.operands.extend(effect.assembly_inputs().iter().map(|_| Operand::Virtual(self.root())));
        let assembly = effect.assembly.as_ref().map(|assembly| &self.source.info.assemblies[assembly.0 as usize]);
        inst.flags.yields_number = effect.yields_number;
        inst.unwind = effect.handler.map(|handler| Box::new(code::Unwind::Landing { handler, pad: None }));
        let clobbers = assembly.map(|assembly| assembly.clobbers).unwrap_or_default();
        let outputs =
            effect.outputs.iter().map(|&(value, register)| Ok((self.arrival(value, self.source.ty(value))?, register)));
        let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
        inst.fixed = (inputs.len() + outputs.len() > 0 || assembly.is_some())
            .then(|| Box::new(Fixed { inputs, outputs, clobbers }));
        Ok(inst)
    }

    fn instruction(&mut self, instance: &Instance, result: Option<Virtual>) -> Inst {
        let Node { head: Head::Inst(id), immediates, has_slot, has_symbol, .. } = instance.node else {
            unreachable!("only instructions are emitted")
        };
        let (mut wires, mut immediates) =
            (self.placement.wires[instance.first_wire..].iter().copied(), immediates.into_iter());
        let mut inst = Inst::new(id, []);
        for operand in &self.isa[id].operands {
            let mut immediate = || immediates.next().expect("a node has its instruction's immediates");
            inst.operands.push(match operand.role {
                Role::Def { .. } => Operand::Virtual(result.expect("a value has a register")),
                Role::Use { class, tied, .. } => {
                    let source = wires.next().expect("each operand has a wire");
                    let members = self.isa.registers.classes[class].members;
                    let fits = |register: &Register| !tied && members.contains(register.index());
                    let fixed = self.fixed_register(source).filter(fits);
                    fixed.map_or_else(|| Operand::Virtual(self.virtual_register(source)), Operand::Register)
                }
                Role::Immediate(range) if has_slot && range.takes_slots => {
                    let Anchored { id, offset } = Anchored::unpack(immediate());
                    Operand::Slot(SlotId(id), offset)
                }
                Role::Immediate(range) if !(has_symbol && range.extends) => Operand::Immediate(immediate() as i64),
                Role::Immediate(_) | Role::Symbol | Role::Patched => {
                    let Anchored { id, offset } = Anchored::unpack(immediate());
                    Operand::Symbol(SymbolId(id), offset)
                }
                Role::Label(_) => Operand::Immediate(0),
            });
        }
        inst
    }

    fn library_call(&mut self, id: InstId, instance: usize) -> Result<Inst> {
        let (record, mut parts, mut registers) = (&self.isa[id], Vec::new(), self.parts(instance));
        let (routine, results) = (record.library.as_deref().unwrap_or_default(), registers.len());
        for index in 0..self.placement.instances[instance].node.operands().count() {
            registers.extend(self.parts(self.placement.operand(instance, index)));
        }
        for info in &record.operands {
            match info.role {
                Role::Def { ty, .. } | Role::Use { ty, .. } if ty.is_pair() => {
                    parts.extend([true, false].map(|starts_pair| Part { starts_pair, ..Part::of(Ty::I64) }))
                }
                Role::Def { ty, .. } | Role::Use { ty, .. } => parts.push(Part::of(ty)),
                _ => {}
            }
        }
        let unfit = || Fault::nowhere(format!("`{routine}` cannot be called with its operands in registers"));
        let (returned, passed) = parts.split_at(if record.meaning.ty.is_pair() { 2 } else { 1 });
        let mut places = self.abi.locate_results(returned).ok_or_else(unfit)?;
        places.extend(self.abi.locate_arguments(passed)?.places);
        let register = |location| if let Location::Register(register) = location { Ok(register) } else { Err(unfit()) };
        if places.iter().any(|place| place.as_integer) {
            return Err(unfit());
        }
        let locations = places.iter().flat_map(|place| [Some(place.location), place.upper_word]).flatten();
        let bound = registers.into_iter().zip(locations).map(|(value, location)| Ok((value, register(location)?)));
        let mut outputs: Vec<_> = bound.collect::<Result<_>>()?;
        let inputs = outputs.split_off(results);
        let symbol = self.function.info.symbol(Symbol::Library(routine.into()));
        let call = Inst::new(self.rules.direct_call().ok_or_else(unfit)?, [Operand::Symbol(symbol, 0)]);
        Ok(Inst { fixed: Some(Box::new(Fixed { inputs, outputs, ..Fixed::default() })), ..call })
    }
}
