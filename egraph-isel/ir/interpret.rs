//! Runs IR directly. It is the tests' oracle, and so shares no arithmetic with the compiler.

mod arithmetic;
mod memory;

use num_bigint::BigUint;

use super::*;
use crate::graph::{BlockId, ENTRY};
pub use memory::Memory;

const MOST_STEPS: u32 = 2_000_000;

/// Why a run has no result.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The program did something undefined, or computed poison, so any code would be right.
    Undefined(&'static str),
    Unsupported(String),
}

/// The bits of a scalar, or the members of an aggregate or a vector.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Bits(BigUint),
    List(Vec<Datum>),
}

impl Datum {
    pub fn bits(&self) -> &BigUint {
        match self {
            Self::Bits(bits) => bits,
            Self::List(members) => members[0].bits(),
        }
    }

    pub fn word(&self) -> u64 {
        self.bits().iter_u64_digits().next().unwrap_or(0)
    }

    pub fn members(&self) -> &[Self] {
        if let Self::List(members) = self { members } else { std::slice::from_ref(self) }
    }
}

impl From<u64> for Datum {
    fn from(value: u64) -> Self {
        Self::Bits(value.into())
    }
}

pub struct Interpreter<'m> {
    module: &'m Module,
    layout: &'m Layout<'m>,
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
        let addresses = module
            .globals
            .iter()
            .map(|global| memory.allocate(layout.size(global.value_type), global.align.unwrap_or(16)))
            .collect();
        let mut interpreter = Self { module, layout, memory, addresses, steps: 0 };
        for (index, global) in module.globals.iter().enumerate() {
            if let GlobalKind::Variable { initialiser: Some(contents), .. } = global.kind {
                let datum = interpreter.constant(contents)?;
                interpreter.store(interpreter.addresses[index], global.value_type, &datum)?;
            }
        }
        Ok(interpreter)
    }

    pub fn call(&mut self, id: GlobalId, arguments: Vec<(TypeId, Datum)>) -> Result<Datum, Stop> {
        let global = &self.module.globals[id];
        if let ("memcmp", [(_, left), (_, right), (_, length)]) = (&*global.name, &arguments[..]) {
            let [left, right] =
                [left, right].map(|side| self.memory.bytes(side.word(), length.word()).map(|bytes| bytes.to_vec()));
            return Ok(u64::from(left?.cmp(&right?) as i32 as u32).into());
        }
        let function =
            global.function().filter(|_| global.is_defined()).ok_or_else(|| Stop::Unsupported(global.name.clone()))?;
        let mut fixed = arguments;
        let variadic = fixed.split_off(function.signature.params.len());
        let mut locals: Vec<Datum> = fixed.into_iter().map(|argument| argument.1).collect();
        for (local, ty) in locals
            .iter_mut()
            .zip(&function.signature.params)
            .filter_map(|(local, param)| Some((local, param.by_value?)))
        {
            let (contents, copy) = (self.load(local.word(), ty)?, self.memory.allocate(self.layout.size(ty), 16));
            self.store(copy, ty, &contents)?;
            *local = copy.into();
        }
        locals.resize(function.locals.len(), 0.into());
        self.run(&mut Activation { function, locals, variadic })
    }

    fn run(&mut self, frame: &mut Activation<'m>) -> Result<Datum, Stop> {
        let (mut previous, mut current) = (ENTRY, ENTRY);
        loop {
            let block = &frame.function.blocks[current];
            let incoming = |phi: &Inst| phi.operands[phi.blocks.iter().position(|&from| from == previous).unwrap_or(0)];
            let arrivals: Vec<Datum> =
                block.phis().map(|phi| self.value(frame, incoming(phi))).collect::<Result<_, _>>()?;
            block
                .phis()
                .filter_map(|phi| phi.result)
                .zip(arrivals)
                .for_each(|(local, datum)| frame.locals[local] = datum);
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

    fn value(&mut self, frame: &Activation<'_>, value: Value) -> Result<Datum, Stop> {
        match value {
            Value::Local(local) => Ok(frame.locals[local].clone()),
            Value::Const(id) => self.constant(id),
        }
    }

    fn constant(&mut self, id: ConstId) -> Result<Datum, Stop> {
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
                let ids = inst
                    .operands
                    .iter()
                    .filter_map(|operand| if let Value::Const(id) = operand { Some(*id) } else { None });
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

    fn effect(
        &mut self,
        frame: &Activation<'_>,
        inst: &Inst,
        types: &[TypeId],
        args: Vec<Datum>,
    ) -> Result<Datum, Stop> {
        let nothing = |()| Datum::List(Vec::new());
        match inst.opcode {
            Opcode::Alloca { element, align } => Ok(self
                .memory
                .allocate(self.layout.size(element) * args.first().map_or(1, Datum::word), align.unwrap_or(16))
                .into()),
            Opcode::Load(_) => self.load(args[0].word(), inst.ty),
            Opcode::Store(_) => self.store(args[1].word(), types[0], &args[0]).map(nothing),
            Opcode::Fence { .. } => Ok(nothing(())),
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
        frame: &Activation<'_>,
        intrinsic: Intrinsic,
        inst: &Inst,
        types: &[TypeId],
        args: &[Datum],
    ) -> Result<Datum, Stop> {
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
                (list..)
                    .step_by(16)
                    .zip(&frame.variadic)
                    .try_for_each(|(address, (ty, datum))| self.store(address, *ty, datum))?;
                self.store(args[0].word(), Types::POINTER, &list.into())?;
            }
            _ => return self.pure_intrinsic(intrinsic, inst.ty, types, args),
        }
        Ok(0.into())
    }
}
