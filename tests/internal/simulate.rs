//! Runs finished machine code from the meanings of its instructions, on any target and with no emulator.
//!
//! Registers and bits that the code has no right to read hold junk.

use crate::code::{Inst, Operand};
use crate::driver::Native;
use crate::emit::{Anchor, Chunk, Item, SectionKind, Unit};
use crate::ir::GlobalId;
use crate::ir::interpret::Memory;
use crate::ops::{Op, Ty, evaluate};
use crate::rules::{Environment, Expr, Kind, Register};
use crate::support::BitSet;
use crate::support::Map;
use crate::target::{Location, Part};

const STACK_BYTES: u64 = 1 << 20;
const MOST_STEPS: u32 = 20_000_000;
const CODE: u64 = 1 << 30;
pub const JUNK: u64 = 0xdead_beef_bad0_f00d;

pub struct Simulator<'m> {
    unit: &'m Unit<'m>,
    target: &'m dyn Native,
    pub memory: Memory,
    pub registers: Vec<u64>,
    addresses: Map<Anchor<'m>, u64>,
    steps: u32,
}

/// One instruction's view of the machine.
pub struct Step<'a> {
    pub operands: Vec<u64>,
    pub memory: &'a mut Memory,
    pub address_mask: u64,
    pub stack_pointer: &'a mut u64,
    pub transfer: Option<(Op, u64)>,
}

impl Environment for Step<'_> {
    fn variable(&self, index: usize) -> u64 {
        self.operands[index]
    }

    fn special(&mut self, expr: &Expr, args: &[u64]) -> Option<u64> {
        let Kind::Op(op) = expr.kind else { return None };
        match op {
            Op::Load => {
                let bytes = self
                    .memory
                    .bytes(args[0] & self.address_mask, expr.ty.bytes().into())
                    .expect("a load from an object");
                return Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
            }
            Op::Store => self
                .memory
                .write(args[0] & self.address_mask, &args[1].to_le_bytes()[..expr.args[1].ty.bytes() as usize])
                .expect("a store to an object"),
            Op::StackPointer => return Some(*self.stack_pointer),
            Op::SetStackPointer => *self.stack_pointer = args[0],
            Op::Fence | Op::Barrier => {}
            _ => self.transfer = Some((op, args.first().copied().unwrap_or(0))),
        }
        Some(0)
    }
}

pub fn initialise(memory: &mut Memory, mut at: u64, chunks: &[Chunk], address: impl Fn(Anchor<'static>) -> u64) {
    for chunk in chunks {
        let bytes = match chunk {
            Chunk::Bytes(bytes) => bytes.clone(),
            Chunk::Zeros(_) => Vec::new(),
            Chunk::Address { bytes, value } => {
                let [plus, minus] = [value.plus, value.minus].map(|anchor| anchor.map_or(0, &address));
                (plus.wrapping_sub(minus).wrapping_add_signed(value.offset) >> value.shift).to_le_bytes()
                    [..usize::from(*bytes)]
                    .into()
            }
        };
        memory.write(at, &bytes).unwrap();
        at += chunk.size();
    }
}

/// Instructions lie four bytes apart, outside memory.
fn code_address(id: GlobalId, index: usize) -> u64 {
    CODE + (u64::from(id.0) << 20) + 4 * index as u64
}

fn code_at(address: u64) -> Option<(GlobalId, usize)> {
    let offset = address.checked_sub(CODE).filter(|&offset| offset < CODE)?;
    Some((GlobalId((offset >> 20) as u32), (offset % (1 << 20) / 4) as usize))
}

impl<'m> Simulator<'m> {
    pub fn new(unit: &'m Unit<'m>, target: &'m dyn Native) -> Self {
        let registers = (0..unit.isa.registers.all.len() as u64).map(|index| JUNK.rotate_left(index as u32)).collect();
        let mut simulator =
            Self { unit, target, memory: Memory::default(), registers, addresses: Map::default(), steps: 0 };
        let items =
            || unit.sections.iter().flat_map(|section| &section.items).filter_map(|item| Some((item.name?, item)));
        // The variables of a section keep their distances, since one may be reached from another.
        let places = unit.places();
        for section in &unit.sections {
            let named = || section.items.iter().filter_map(|item| Some((item.name?, item)));
            let size = |item: &Item| item.data.iter().flatten().map(Chunk::size).sum::<u64>();
            if section.kind != SectionKind::Code && target.shares_base(&section.name) {
                let start = simulator
                    .memory
                    .allocate(named().map(|(name, item)| places[&name].1 + size(item)).max().unwrap_or(0), 64);
                simulator.addresses.extend(named().map(|(name, _)| (name, start + places[&name].1)));
            } else {
                simulator
                    .addresses
                    .extend(named().map(|(name, item)| (name, simulator.memory.allocate(size(item), item.align))));
            }
        }
        for &(alias, object, offset) in &unit.aliases {
            let address = simulator.address(Anchor::Global(object)).wrapping_add_signed(offset);
            simulator.addresses.insert(Anchor::Global(alias), address);
        }
        for (name, item) in items() {
            let chunks = item.data.as_deref().unwrap_or_default();
            for chunk in chunks {
                if let Chunk::Address { value, .. } = chunk {
                    value.plus.into_iter().chain(value.minus).for_each(|anchor| _ = simulator.address(anchor));
                }
            }
            initialise(&mut simulator.memory, simulator.addresses[&name], chunks, |anchor| {
                simulator.addresses[&anchor]
            });
        }
        for record in &unit.isa.instructions {
            if let (Some(register), Kind::Literal(bits)) = (record.register, record.meaning.kind) {
                simulator.registers[register] = bits;
            }
        }
        simulator.registers[target.conventions().stack_pointer] =
            simulator.memory.allocate(STACK_BYTES, 16) + STACK_BYTES - 4096;
        simulator
    }

    pub fn address(&mut self, anchor: Anchor<'m>) -> u64 {
        let place = |id: GlobalId, label| code_address(id, self.unit.code[id].as_ref().unwrap().label_index(label));
        *self.addresses.entry(anchor).or_insert_with(|| match anchor {
            Anchor::Block(id, label) => place(id, label),
            _ => self.memory.allocate(1, 4),
        })
    }

    fn anchor(&self, address: u64) -> Anchor<'m> {
        *self.addresses.iter().find(|entry| *entry.1 == address).expect("a jump to the start of something").0
    }

    /// Runs a function, and checks that it keeps the registers that it must.
    pub fn call(&mut self, function: Anchor<'m>) {
        let conventions = self.target.conventions();
        let is_kept = |register: &Register| !self.unit.isa.registers.units(*register).intersects(conventions.clobbered);
        let kept: Vec<Register> = (0..self.registers.len()).map(Register::new).filter(is_kept).collect();
        let before: Vec<u64> = kept.iter().map(|&register| self.registers[register]).collect();
        assert_eq!(
            self.registers[conventions.stack_pointer] % conventions.stack_align,
            0,
            "the stack is aligned at a call"
        );
        // Where the frame is fixed, the machine makes it and keeps the caller's registers.
        self.registers[conventions.stack_pointer] -= conventions.fixed_frame.unwrap_or(0);
        let mut next = Some(function);
        while let Some(function) = next {
            next = match function {
                Anchor::Global(id) => {
                    self.run(self.unit.code[id].as_ref().and_then(|code| code.folded_into).unwrap_or(id))
                }
                Anchor::Library(name) => {
                    library(self.target, &mut self.memory, &mut self.registers, name);
                    None
                }
                other => panic!("a call of {other:?}"),
            };
        }
        if conventions.fixed_frame.is_some() {
            kept.iter().zip(&before).for_each(|(&register, &bits)| self.registers[register] = bits);
        }
        assert_eq!(
            before,
            kept.iter().map(|&register| self.registers[register]).collect::<Vec<_>>(),
            "{function:?} keeps its caller's registers"
        );
    }

    /// Returns the function that it ends by jumping to, if any. Routines return by the link register, and functions by recursion.
    fn run(&mut self, mut id: GlobalId) -> Option<Anchor<'m>> {
        let (link, mut index) = (self.target.outlining(Default::default(), false).map(|how| how.link), 0);
        link.into_iter().for_each(|link| self.registers[link] = JUNK);
        loop {
            let code = self.unit.code[id].as_ref().expect("a defined function");
            let inst = &code.insts[index];
            index += 1;
            let transfer = self.execute(id, inst);
            let way_back = link.and_then(|link| code_at(self.registers[link]));
            match transfer {
                None | Some((Op::Branch, 0)) => {}
                Some((Op::Branch, _)) => index = code.label_index(inst.operands.last().unwrap().as_label().unwrap()),
                Some((op @ (Op::Jump | Op::Call | Op::TailCall), address)) if let Some(place) = code_at(address) => {
                    link.filter(|_| op == Op::Call)
                        .into_iter()
                        .for_each(|link| self.registers[link] = code_address(id, index));
                    (id, index) = place;
                }
                Some((Op::Call, address)) => self.call_from(self.anchor(address), inst, code.own_length() < index),
                Some((Op::TailCall, _)) if inst.flags.is_private => return None,
                Some((Op::TailCall, address)) => {
                    let Some(place) = way_back else { return Some(self.anchor(address)) };
                    self.call_from(self.anchor(address), inst, true);
                    (id, index) = place;
                }
                Some((Op::Return, _)) => (id, index) = way_back?,
                Some((other, _)) => panic!("the code reached a `{}`", other.name()),
            }
        }
    }

    /// A call in a routine stands for many, so it keeps all that may be a result.
    fn call_from(&mut self, callee: Anchor<'m>, call: &Inst, is_shared: bool) {
        self.call(callee);
        let registers = &self.unit.isa.registers;
        let any = if is_shared { registers.list("a0 a1 fa0 fa1") } else { Vec::new() };
        let results: BitSet =
            call.outputs().iter().map(|output| output.1).chain(any).map(|own| registers.units(own)).collect();
        self.target.conventions().clobbered.without(results).iter().for_each(|unit| self.registers[unit] = JUNK);
    }

    fn execute(&mut self, id: GlobalId, inst: &Inst) -> Option<(Op, u64)> {
        self.steps += 1;
        assert!(self.steps < MOST_STEPS, "the code does not end");
        let unit = self.unit;
        let record = inst.record(unit.isa).unwrap();
        let value = |&operand: &Operand| match operand {
            Operand::Register(register) => self.registers[register],
            Operand::Immediate(value) => value as u64,
            Operand::Symbol(symbol, offset) => {
                let symbols = &unit.code[id].as_ref().unwrap().info.symbols;
                self.address(unit.anchor(id, &symbols[symbol])).wrapping_add_signed(offset.into())
            }
            _ => 0,
        };
        let operands = inst.operands.iter().map(value).collect();
        let stack_pointer = &mut self.registers[self.target.conventions().stack_pointer];
        let mut step =
            Step { operands, memory: &mut self.memory, address_mask: u64::MAX, stack_pointer, transfer: None };
        let (result, transfer) = (record.meaning.evaluate(&mut step).unwrap_or(JUNK), step.transfer);
        if let Some(Operand::Register(register)) = inst.result(unit.isa) {
            self.registers[register] = result & record.meaning.ty.mask() | JUNK & !record.meaning.ty.mask();
        }
        transfer
    }
}

/// The registers of the first arguments or results of one type.
fn places(target: &dyn Native, ty: Ty, count: usize, results: bool) -> Vec<Register> {
    let parts = vec![Part::of(ty); count];
    let places =
        if results { target.locate_results(&parts).unwrap() } else { target.locate_arguments(&parts).unwrap().places };
    places
        .iter()
        .filter_map(|place| if let Location::Register(register) = place.location { Some(register) } else { None })
        .collect()
}

/// The few routines that tests without a C library need.
pub fn library(target: &dyn Native, memory: &mut Memory, registers: &mut [u64], name: &str) {
    let (stem, float) = name.strip_suffix('f').map_or((name, Ty::F64), |stem| (stem, Ty::F32));
    let math =
        [("fmod", Op::FRem), ("floor", Op::Floor), ("ceil", Op::Ceil), ("trunc", Op::FTrunc), ("round", Op::Round)];
    let math = math.into_iter().find(|named| named.0 == stem);
    let ty = if math.is_some() { float } else { Ty::I64 };
    let args: Vec<u64> =
        places(target, ty, 4, false).into_iter().map(|register| registers[register] & ty.mask()).collect();
    let [left, right] = [0, 2].map(|low| u128::from(args[low + 1]) << 64 | u128::from(args[low]));
    let result = match (name, math) {
        (_, Some((_, op))) => evaluate(op, ty, ty, &args).unwrap().into(),
        ("memcpy" | "memmove", _) => memory.copy(args[0], args[1], args[2]).map(|()| left).unwrap(),
        ("memset", _) => memory.write(args[0], &vec![args[1] as u8; args[2] as usize]).map(|()| left).unwrap(),
        ("__udivti3", _) => left / right,
        ("__umodti3", _) => left % right,
        ("__divti3", _) => (left as i128).wrapping_div(right as i128) as u128,
        ("__modti3", _) => (left as i128).wrapping_rem(right as i128) as u128,
        _ => panic!("the simulator lacks `{name}`"),
    };
    for (register, bits) in places(target, ty, 2, true).into_iter().zip([result as u64, (result >> 64) as u64]) {
        registers[register] = bits;
    }
}
