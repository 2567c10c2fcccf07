//! Turns each instruction into two packets, what it does and what it then receives, and each edge into one.

use super::model::{Model, PACKET_BYTES};
use crate::code::{Block, Inst, MachineFunction, Opcode, Operand};
use crate::ir::{GlobalId, Type};
use crate::ops::Op;
use crate::scalar::{Assembly, AssemblyOperand, Symbol};
use crate::target::{Packet, Step};
use crate::targets::ptx::kernels::is_kernel;
use crate::targets::ptx::lowering::param_layout;
use crate::targets::ptx::transfer::{ParamLayout, Transfer};

type Modelled<T> = Result<T, String>;

/// The number of each block's first packet, and then the count of all.
pub fn block_starts(function: &MachineFunction) -> Vec<usize> {
    let mut starts = vec![0];
    function
        .blocks
        .iter()
        .for_each(|block| starts.push(starts[starts.len() - 1] + 2 * block.insts.len() + block.edges.len()));
    starts
}

struct Lister<'a> {
    model: &'a Model<'a>,
    id: GlobalId,
    function: &'a MachineFunction,
    address: &'a dyn Fn(GlobalId) -> Option<u64>,
    /// How far each slot lies from the frame's register.
    slots: Vec<i64>,
}

pub fn of_function(
    model: &Model,
    id: GlobalId,
    function: &MachineFunction,
    address: &dyn Fn(GlobalId) -> Option<u64>,
) -> Vec<Modelled<Packet>> {
    let lower = |depth: &mut u64, slot: &crate::scalar::Slot| {
        *depth = (*depth + slot.size).next_multiple_of(slot.align.max(1));
        Some(-(*depth as i64))
    };
    let lister = Lister { model, id, function, address, slots: function.info.slots.iter().scan(0, lower).collect() };
    let (starts, mut packets) = (block_starts(function), Vec::new());
    let packet =
        |insts: Vec<Inst>| Packet { size: PACKET_BYTES, steps: insts.iter().cloned().map(Step::from).collect(), insts };
    for block in &function.blocks {
        for inst in &block.insts {
            match lister.instruction(inst, block) {
                Ok(both) => packets.extend(both.map(|insts| Ok(packet(insts)))),
                Err(why) => packets.extend([Err(why), Ok(packet(Vec::new()))]),
            }
        }
        for edge in &block.edges {
            let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
            let copies = pairs.map(|(&param, &arg)| Inst::copy(Operand::Virtual(param), Operand::Virtual(arg)));
            let jump = lister.inst("go", [distance(starts[edge.target] as i64 - packets.len() as i64)]);
            packets.push(Ok(packet(copies.chain([jump]).collect())));
        }
    }
    packets
}

fn distance(packets: i64) -> Operand {
    Operand::Immediate(packets * PACKET_BYTES as i64)
}

fn unmodelled(what: &str) -> String {
    format!("{what} has no meaning on its record")
}

impl Lister<'_> {
    fn inst(&self, name: &str, operands: impl IntoIterator<Item = Operand>) -> Inst {
        Inst::new(self.model.isa.built_in(name), operands)
    }

    fn passed(&self, index: usize) -> Modelled<Operand> {
        self.model
            .passed
            .get(index)
            .map(|&register| Operand::Register(register))
            .ok_or("it passes too many values".into())
    }

    fn linked(&self, operand: Operand) -> Modelled<Operand> {
        Ok(match operand {
            Operand::Slot(slot, offset) => Operand::Immediate(self.slots[slot] + i64::from(offset)),
            Operand::Symbol(symbol, offset) => {
                let address =
                    if let Symbol::Global(id) = self.function.info.symbols[symbol] { (self.address)(id) } else { None };
                Operand::Immediate(
                    address.ok_or_else(|| unmodelled("the address of an alias"))? as i64 + i64::from(offset),
                )
            }
            other => other,
        })
    }

    fn instruction(&self, inst: &Inst, block: &Block) -> Modelled<[Vec<Inst>; 2]> {
        let (isa, edge) = (self.model.isa, |index: usize| distance(2 + index as i64));
        let own = match (inst.opcode, inst.record(isa)) {
            (Opcode::Assembly(index), _) => return self.transfer(inst, &self.function.info.assemblies[index as usize]),
            (Opcode::Jump | Opcode::Entry, _) => Vec::new(),
            (_, Some(record)) if let Some((_, sense)) = record.branch_condition() => {
                vec![
                    self.inst("go-if", [inst.operands[0], edge(usize::from(!sense))]),
                    self.inst("go", [edge(usize::from(sense))]),
                ]
            }
            (_, Some(record)) if record.effect == Some(Op::Jump) => {
                let case = |(number, target): (i64, _)| {
                    let index = block.edges.iter().position(|edge| edge.target == target).unwrap_or(0);
                    self.inst("go-on-case", [inst.operands[0], Operand::Immediate(number), edge(index)])
                };
                let table =
                    self.function.info.tables.iter().find(|table| table.targets.contains(&block.edges[0].target));
                (0..).zip(table.iter().flat_map(|table| table.targets.iter().copied())).map(case).collect()
            }
            _ => vec![Inst {
                operands: inst.operands.iter().map(|&operand| self.linked(operand)).collect::<Modelled<_>>()?,
                ..inst.clone()
            }],
        };
        Ok([own, Vec::new()])
    }

    /// The layout of each of the function's parameters, and whether it is an object.
    fn parameters(&self) -> Vec<(ParamLayout, bool)> {
        let (Model { module, layout, .. }, source) = (self.model, self.model.module.globals[self.id].function());
        let params = source.iter().flat_map(|source| source.locals.iter().zip(&source.signature.params));
        params
            .filter_map(|(&ty, &own)| {
                Some((param_layout(layout, ty, own, is_kernel(module, self.id)).ok()??, own.by_value.is_some()))
            })
            .collect()
    }

    /// Where an object that is passed by value lies.
    fn object(&self, index: usize, offset: u64) -> [Operand; 2] {
        let (parameters, mut end) = (self.parameters(), 0u64);
        let sources =
            self.model.module.globals[self.id].function().into_iter().flat_map(|source| &source.signature.params);
        for ((param, _), attributes) in parameters[..=index].iter().zip(sources).filter(|own| own.0.1) {
            end = end.next_multiple_of(attributes.align_log2.map_or(param.align, |log2| 1 << log2)) + param.size;
        }
        [
            Operand::Register(self.model.conventions.stack_pointer),
            Operand::Immediate((end - parameters[index].0.size + offset) as i64),
        ]
    }

    fn transfer(&self, inst: &Inst, assembly: &Assembly) -> Modelled<[Vec<Inst>; 2]> {
        let (Model { module, layout, .. }, outputs) =
            (self.model, Vec::from_iter(inst.outputs().iter().map(|output| Operand::Virtual(output.0))));
        let piece =
            |param: &ParamLayout, offset: u64| param.pieces.iter().position(|piece| piece.0 == offset).unwrap_or(0);
        let own = match Transfer::of(assembly).ok_or_else(|| unmodelled("inline assembly"))? {
            &Transfer::Parameter { index, offset, ty } => match self.parameters().split_at(index) {
                (_, []) => return Err(unmodelled("a variadic function")),
                (_, [(_, true), ..]) => self
                    .inst(&format!("fetch{}", ty.bytes()), [outputs[0]].into_iter().chain(self.object(index, offset))),
                (earlier, rest) => {
                    let before: usize =
                        earlier.iter().map(|(param, is_object)| if *is_object { 1 } else { param.pieces.len() }).sum();
                    Inst::copy(outputs[0], self.passed(before + piece(&rest[0].0, offset))?)
                }
            },
            &Transfer::ParameterAddress { index, .. } => {
                self.inst("address-plus", [outputs[0]].into_iter().chain(self.object(index, 0)))
            }
            &Transfer::Result { offset, .. } => {
                let Type::Function { result, .. } = module.types[module.globals[self.id].value_type] else {
                    unreachable!("it is a function")
                };
                let param = param_layout(layout, result, Default::default(), false).ok().flatten();
                Inst::copy(self.passed(param.map_or(0, |param| piece(&param, offset)))?, inst.operands[0])
            }
            &Transfer::Lanes { offset, ty, .. } => {
                let (name, lanes) =
                    if outputs.is_empty() { ("put", &inst.operands[1..]) } else { ("fetch", &outputs[..]) };
                let access = |(&lane, offset)| {
                    self.inst(&format!("{name}{}", ty.bytes()), [lane, inst.operands[0], Operand::Immediate(offset)])
                };
                return Ok([
                    lanes.iter().zip((offset..).step_by(ty.bytes() as usize)).map(access).collect(),
                    Vec::new(),
                ]);
            }
            Transfer::Call(call) if call.is_variadic => return Err(unmodelled("a call of a variadic function")),
            Transfer::Call(call) => return self.named_call(call.callee, &inst.operands, &outputs),
            Transfer::Entry { .. } => return self.entry(inst, assembly, &outputs),
        };
        Ok([vec![own], Vec::new()])
    }

    fn named_call(
        &self,
        callee: Option<GlobalId>,
        inputs: &[Operand],
        outputs: &[Operand],
    ) -> Modelled<[Vec<Inst>; 2]> {
        let source = self.model.module.globals[self.id].function();
        let calls = source
            .iter()
            .flat_map(|source| source.insts())
            .filter_map(|inst| if let crate::ir::Opcode::Call(_, own) = &inst.opcode { Some(&**own) } else { None });
        // The code keeps such an object in two places, where the IR has one.
        if calls
            .chain(source.map(|source| &source.signature))
            .flat_map(|signature| &signature.params)
            .any(|param| param.by_value.is_some())
        {
            return Err("calls are not followed in a function that passes objects by value".into());
        }
        let (arguments, target) = match callee {
            Some(id) => {
                (inputs, Operand::Immediate((self.address)(id).ok_or_else(|| unmodelled("a call of an alias"))? as i64))
            }
            None => (&inputs[..inputs.len() - 1], inputs[inputs.len() - 1]),
        };
        let sent = arguments.iter().enumerate().map(|(index, &argument)| {
            Ok(self.inst("address-plus", [self.passed(index)?, argument, Operand::Immediate(0)]))
        });
        let received = outputs.iter().enumerate().map(|(index, &output)| Ok(Inst::copy(output, self.passed(index)?)));
        Ok([
            sent.chain([Ok(self.inst("call-by-name", [target]))]).collect::<Modelled<_>>()?,
            received.collect::<Modelled<_>>()?,
        ])
    }

    /// An intrinsic that the table only spells counts as a call.
    fn entry(&self, inst: &Inst, assembly: &Assembly, outputs: &[Operand]) -> Modelled<[Vec<Inst>; 2]> {
        let Model { module, isa, .. } = self.model;
        if let Some(register) = self.model.reading(&assembly.template) {
            return Ok([vec![Inst::copy(outputs[0], Operand::Register(register))], Vec::new()]);
        }
        let is_it = |&id: &GlobalId| {
            isa.intrinsics.get(&module.globals[id].name).is_some_and(|entry| entry.0.template == assembly.template)
        };
        let is_scalar = |id: GlobalId| matches!(&module.types[module.globals[id].value_type], Type::Function { params, result, .. } if params.iter().chain([result]).all(|&ty| module.types.lanes(ty).is_none()));
        let argument = |operand: &AssemblyOperand| match *operand {
            AssemblyOperand::Input(input, _) | AssemblyOperand::Tied { input, .. } => Some(inst.operands[input]),
            AssemblyOperand::Text(ref text) => text.parse().ok().map(Operand::Immediate),
            _ => None,
        };
        match Vec::from_iter((0..module.globals.len()).map(GlobalId::new).filter(is_it))[..] {
            [] if [".pragma", "fence.", "membar."].iter().any(|word| assembly.template.starts_with(word)) => {
                Ok(Default::default())
            }
            [id] if is_scalar(id)
                && matches!(Transfer::of(assembly), Some(Transfer::Entry { is_float_operation: false, .. })) =>
            {
                self.named_call(Some(id), &Vec::from_iter(assembly.operands.iter().filter_map(argument)), outputs)
            }
            _ => Err(unmodelled(&format!(
                "`{}`",
                assembly.template.split_whitespace().find(|word| word.len() > 1).unwrap_or_default()
            ))),
        }
    }
}
