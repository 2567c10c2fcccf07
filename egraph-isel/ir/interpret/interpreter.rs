//! Runs functions.

use num_bigint::BigUint;

use super::datum::{Computed, Datum, Stop};
use super::memory::Memory;
use crate::ir::function::{Function, Inst, Opcode, Value};
use crate::ir::intrinsic::Intrinsic;
use crate::ir::layout::Layout;
use crate::ir::module::{ConstKind, Global, GlobalId, GlobalKind, Module};
use crate::ir::types::{ConstId, Type, TypeId, Types};
use crate::support::{BlockId, ENTRY};

const MOST_STEPS: u32 = 2_000_000;

pub struct Interpreter<'m> {
    pub module: &'m Module,
    pub layout: &'m Layout<'m>,
    pub memory: Memory,
    pub addresses: Vec<u64>,
    steps: u32,
}

struct Activation<'m> {
    function: &'m Function,
    locals: Vec<Datum>,
    variadic: Vec<(TypeId, Datum)>,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module, layout: &'m Layout<'m>) -> Result<Self, Stop> {
        let mut memory = Memory::default();
        let allocate = |global: &Global| memory.allocate(layout.size(global.value_type), global.align.unwrap_or(16));
        let addresses = module.globals.iter().map(allocate).collect();
        let mut interpreter = Self { module, layout, memory, addresses, steps: 0 };
        for (index, global) in module.globals.iter().enumerate() {
            if let GlobalKind::Variable { initialiser: Some(contents), .. } = global.kind {
                let datum = interpreter.constant(contents)?;
                interpreter.store(interpreter.addresses[index], global.value_type, &datum)?;
            }
        }
        Ok(interpreter)
    }

    pub fn call(&mut self, id: GlobalId, arguments: Vec<(TypeId, Datum)>) -> Computed {
        let global = &self.module.globals[id];
        if let ("memcmp", [(_, left), (_, right), (_, length)]) = (&*global.name, &arguments[..]) {
            let [left, right] =
                [left, right].map(|side| self.memory.bytes(side.word(), length.word()).map(|bytes| bytes.to_vec()));
            return Ok(u64::from(left?.cmp(&right?) as i32 as u32).into());
        }
        let (Some(function), true) = (global.function(), global.is_defined()) else {
            return Err(Stop::Unsupported(global.name.clone()));
        };
        let mut fixed = arguments;
        let variadic = fixed.split_off(function.signature.params.len());
        let mut locals: Vec<Datum> = fixed.into_iter().map(|argument| argument.1).collect();
        let passed = locals.iter_mut().zip(&function.signature.params);
        for (local, ty) in passed.filter_map(|(local, param)| Some((local, param.by_value?))) {
            let (contents, copy) = (self.load(local.word(), ty)?, self.memory.allocate(self.layout.size(ty), 16));
            self.store(copy, ty, &contents)?;
            *local = copy.into();
        }
        locals.resize(function.locals.len(), 0.into());
        self.run(&mut Activation { function, locals, variadic })
    }

    fn run(&mut self, frame: &mut Activation<'m>) -> Computed {
        let (mut previous, mut current) = (ENTRY, ENTRY);
        loop {
            let block = &frame.function.blocks[current];
            let incoming = |phi: &Inst| phi.operands[phi.blocks.iter().position(|&from| from == previous).unwrap_or(0)];
            let arrivals: Vec<Datum> =
                block.phis().map(|phi| self.value(frame, incoming(phi))).collect::<Result<_, _>>()?;
            let results = block.phis().filter_map(|phi| phi.result);
            results.zip(arrivals).for_each(|(local, datum)| frame.locals[local] = datum);
            for inst in &block.insts[block.phis().count()..] {
                self.steps += 1;
                if self.steps > MOST_STEPS {
                    return Err(Stop::Unsupported("a run this long".into()));
                }
                let args: Vec<Datum> =
                    inst.operands.iter().map(|&operand| self.value(frame, operand)).collect::<Result<_, _>>()?;
                let next = match inst.opcode {
                    Opcode::Return => return Ok(args.into_iter().next().unwrap_or(Datum::List(Vec::new()))),
                    Opcode::Unreachable => return Err(Stop::Undefined("unreachable")),
                    Opcode::Branch => inst.blocks[args.first().map_or(0, |condition| 1 - condition.word() as usize)],
                    Opcode::Switch => {
                        inst.blocks[args[1..].iter().position(|case| *case == args[0]).map_or(0, |case| case + 1)]
                    }
                    Opcode::IndirectBranch => BlockId(args[0].word() as u32),
                    _ => {
                        let types: Vec<TypeId> =
                            inst.operands.iter().map(|&operand| frame.function.type_of(operand, self.module)).collect();
                        let result = self.effect(frame, inst, &types, args)?;
                        inst.result.inspect(|&local| frame.locals[local] = result);
                        continue;
                    }
                };
                (previous, current) = (current, next);
            }
        }
    }

    fn value(&mut self, frame: &Activation, value: Value) -> Computed {
        match value {
            Value::Local(local) => Ok(frame.locals[local].clone()),
            Value::Const(id) => self.constant(id),
        }
    }

    fn constant(&mut self, id: ConstId) -> Computed {
        let module = self.module;
        Ok(match &module.constants[id].kind {
            ConstKind::Bits(bits) => Datum::Bits(bits.clone()),
            ConstKind::Bytes(bytes) => Datum::List(bytes.iter().map(|&byte| u64::from(byte).into()).collect()),
            ConstKind::Aggregate(members) => {
                Datum::List(members.iter().map(|&member| self.constant(member)).collect::<Result<_, _>>()?)
            }
            &ConstKind::Global(global) => match module.globals[global].kind {
                GlobalKind::Alias(target) => self.constant(target)?,
                _ => self.addresses[global].into(),
            },
            ConstKind::BlockAddress(_, block) => u64::from(block.0).into(),
            ConstKind::Expression(inst) => {
                let constant = |operand: &Value| if let Value::Const(id) = operand { Some(*id) } else { None };
                let ids = inst.operands.iter().filter_map(constant);
                let (types, args): (Vec<_>, Vec<_>) =
                    ids.map(|id| Ok((module.constants[id].ty, self.constant(id)?))).collect::<Result<_, _>>()?;
                self.compute(inst, &types, args)?
            }
            _ => self.zero(module.constants[id].ty),
        })
    }

    fn zero(&self, ty: TypeId) -> Datum {
        match self.module.types.member_count(ty) {
            Some(_) => Datum::List(self.layout.members(ty).map(|member| self.zero(member.1)).collect()),
            None => 0.into(),
        }
    }

    fn effect(&mut self, frame: &Activation, inst: &Inst, types: &[TypeId], args: Vec<Datum>) -> Computed {
        let nothing = |()| Datum::List(Vec::new());
        match inst.opcode {
            Opcode::Alloca { element, align } => Ok(self
                .memory
                .allocate(self.layout.size(element) * args.first().map_or(1, Datum::word), align.unwrap_or(16))
                .into()),
            Opcode::Load(_) => self.load(args[0].word(), inst.ty),
            Opcode::Store(_) => self.store(args[1].word(), types[0], &args[0]).map(nothing),
            Opcode::Fence(_) => Ok(nothing(())),
            Opcode::VaArg => {
                let next = self.load(args[0].word(), Types::POINTER)?.word();
                self.store(args[0].word(), Types::POINTER, &(next + 16).into())?;
                self.load(next, inst.ty)
            }
            Opcode::Call(..) => {
                let callee = self.addresses.iter().position(|&address| address == args[0].word());
                let callee = GlobalId::new(callee.ok_or(Stop::Undefined("a call of no function"))?);
                match self.module.globals[callee].intrinsic {
                    Some(intrinsic) => self.intrinsic(frame, intrinsic, inst, &types[1..], &args[1..]),
                    None => self.call(callee, types.iter().copied().zip(args).skip(1).collect()),
                }
            }
            _ => self.compute(inst, types, args),
        }
    }

    fn intrinsic(
        &mut self,
        frame: &Activation,
        intrinsic: Intrinsic,
        inst: &Inst,
        types: &[TypeId],
        args: &[Datum],
    ) -> Computed {
        match intrinsic {
            Intrinsic::Ignored | Intrinsic::Prefetch | Intrinsic::StackSave | Intrinsic::StackRestore => {}
            Intrinsic::Identity => return Ok(args[0].clone()),
            Intrinsic::MemoryCopy { .. } => self.memory.copy(args[0].word(), args[1].word(), args[2].word())?,
            Intrinsic::MemorySet { .. } => {
                self.memory.write(args[0].word(), &vec![args[1].word() as u8; args[2].word() as usize])?
            }
            Intrinsic::VaCopy => self.memory.copy(args[0].word(), args[1].word(), self.layout.size(Types::POINTER))?,
            Intrinsic::VaStart => {
                let list = self.memory.allocate(16 * frame.variadic.len() as u64, 16);
                let mut places = (list..).step_by(16).zip(&frame.variadic);
                places.try_for_each(|(address, (ty, datum))| self.store(address, *ty, datum))?;
                self.store(args[0].word(), Types::POINTER, &list.into())?;
            }
            _ => return self.pure_intrinsic(intrinsic, inst.ty, types, args),
        }
        Ok(0.into())
    }

    pub fn load(&mut self, address: u64, ty: TypeId) -> Computed {
        let layout = self.layout;
        if matches!(layout.types[ty], Type::Array(..) | Type::Struct { .. }) {
            let members = layout.members(ty).map(|(offset, member)| self.load(address + offset, member));
            return members.collect::<Result<_, _>>().map(Datum::List);
        }
        let bytes = self.memory.bytes(address, layout.bits(ty).div_ceil(8).into())?;
        let bits = if layout.model.big_endian { BigUint::from_bytes_be(bytes) } else { BigUint::from_bytes_le(bytes) };
        Ok(self.unflatten(&bits, ty))
    }

    pub fn store(&mut self, address: u64, ty: TypeId, datum: &Datum) -> Result<(), Stop> {
        let layout = self.layout;
        if matches!(layout.types[ty], Type::Array(..) | Type::Struct { .. }) {
            let mut members = layout.members(ty).zip(datum.members());
            return members.try_for_each(|((offset, member), datum)| self.store(address + offset, member, datum));
        }
        let mut bytes = self.flatten(datum, ty).to_bytes_le();
        bytes.resize(layout.bits(ty).div_ceil(8) as usize, 0);
        if layout.model.big_endian {
            bytes.reverse();
        }
        self.memory.write(address, &bytes)
    }

    pub fn flatten(&self, datum: &Datum, ty: TypeId) -> BigUint {
        let bits = self.layout.bits(self.layout.types.lane(ty));
        let lanes = self.lane_order(ty).into_iter().rev();
        lanes.fold(BigUint::ZERO, |whole, lane| whole << bits | datum.members()[lane].bits())
    }

    pub fn unflatten(&self, whole: &BigUint, ty: TypeId) -> Datum {
        let bits = self.layout.bits(self.layout.types.lane(ty)) as usize;
        let lane = |place: usize| Datum::Bits((whole >> (place * bits)) % (BigUint::from(1u8) << bits));
        if self.layout.types.lanes(ty).is_some() {
            Datum::List(self.lane_order(ty).into_iter().map(lane).collect())
        } else {
            lane(0)
        }
    }
}

impl Interpreter<'_> {
    /// The lanes of a vector, from the least significant when it is read as one integer.
    pub fn lane_order(&self, ty: TypeId) -> Vec<usize> {
        let lanes = 0..self.layout.types.lanes(ty).unwrap_or(1) as usize;
        if self.layout.model.big_endian { lanes.rev().collect() } else { lanes.collect() }
    }
}
