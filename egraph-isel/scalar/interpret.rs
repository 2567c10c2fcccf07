//! Runs the scalar form, so that tests can tell a fault of translation from one of selection. It knows no vectors.

use super::function::{Definition, Effect, Function, Statement, Value};
use super::info::{INCOMING, OUTGOING, Symbol, Table, TableEntry};
use crate::ir::interpret::{Memory, Stop};
use crate::ops::{Anchored, Op, evaluate, wide};
use crate::rules::Register;
use crate::support::{BlockId, ENTRY, Map};

/// The addresses of a function's blocks count from here, in tables and at jumps.
const FIRST_BLOCK: u64 = 0x100;

/// The arguments of a call, and then its results.
pub type Passed = Map<Register, u64>;

/// What a function runs in.
pub trait Host {
    fn memory(&mut self) -> &mut Memory;
    /// The address of a global or of a library routine.
    fn address(&mut self, symbol: &Symbol) -> u64;
    /// The arguments that no register holds start at `stack`.
    fn call(&mut self, callee: u64, passed: Passed, stack: u64) -> Result<Passed, Stop>;
}

struct Activation<'a> {
    function: &'a Function,
    host: &'a mut dyn Host,
    values: Vec<u128>,
    slots: Vec<u64>,
    passed: Passed,
}

pub fn interpret(function: &Function, host: &mut dyn Host, passed: Passed, stack: u64) -> Result<Passed, Stop> {
    let mut slots =
        Vec::from_iter(function.info.slots.iter().map(|slot| host.memory().allocate(slot.size, slot.align.max(16))));
    slots[INCOMING] = stack;
    let mut activation = Activation { function, host, values: vec![0; function.values.len()], slots, passed };
    let mut block = &function.blocks[ENTRY];
    loop {
        block.body.iter().try_for_each(|statement| activation.statement(statement))?;
        let edge = match block.exit.as_ref().map(|exit| activation.effect(exit)).transpose()? {
            None => block.edges.first(),
            Some((Op::Branch, holds)) => block.edges.get(usize::from(holds == 0)),
            Some((Op::Jump, address)) => {
                block.edges.iter().find(|edge| FIRST_BLOCK + 4 * u64::from(edge.target.0) == address)
            }
            Some(_) => return Ok(activation.passed),
        };
        let edge = edge.ok_or(Stop::Undefined("the end of a block that is never left"))?;
        let args: Vec<u64> = edge.args.iter().map(|&arg| activation.read(arg)).collect::<Result<_, _>>()?;
        block = &function.blocks[edge.target];
        block.params.iter().zip(args).for_each(|(&param, bits)| activation.values[param] = bits.into());
    }
}

impl Activation<'_> {
    fn statement(&mut self, statement: &Statement) -> Result<(), Stop> {
        match *statement {
            Statement::Compute(value) => self.values[value] = self.compute(value)?,
            Statement::Pin { value, result } => self.values[result] = self.read(value)?.into(),
            Statement::Effect(ref effect) => drop(self.effect(effect)?),
        }
        Ok(())
    }

    fn compute(&mut self, value: Value) -> Result<u128, Stop> {
        let Definition { op, ty, ref args, .. } = self.function.values[value];
        let bits: Vec<u64> = args.iter().map(|&arg| self.read(arg)).collect::<Result<_, _>>()?;
        let result = match op {
            _ if ty.is_vector() || args.is_empty() => None,
            Op::Either => bits.last().map(|&meaning| meaning.into()),
            Op::Load => Some(
                self.host
                    .memory()
                    .bytes(bits[0], ty.bytes().into())?
                    .iter()
                    .rev()
                    .fold(0, |all, &byte| all << 8 | u128::from(byte)),
            ),
            _ if ty.is_pair() || self.function.ty(args[0]).is_pair() => {
                let whole =
                    |(&arg, &bits): (&Value, &u64)| (self.values[arg] | u128::from(bits), self.function.ty(arg).bits());
                wide::evaluate(op, ty.bits(), &Vec::from_iter(args.iter().zip(&bits).map(whole)))
            }
            _ => evaluate(op, ty, self.function.ty(args[0]), &bits).map(u128::from),
        };
        result.ok_or_else(|| Stop::Unsupported(format!("`{}` of `{ty}`", op.name())))
    }

    /// Returns its operation, with the first operand.
    fn effect(&mut self, effect: &Effect) -> Result<(Op, u64), Stop> {
        let (op, args) = match effect.action.map(|action| &self.function.values[action]) {
            Some(action) => (action.op, &action.args[..]),
            None if effect.assembly.is_some() => return Err(Stop::Unsupported("assembly".into())),
            None => (Op::Barrier, &[][..]),
        };
        let bits: Vec<u64> = args.iter().map(|&arg| self.read(arg)).collect::<Result<_, _>>()?;
        let inputs = effect
            .inputs
            .iter()
            .map(|&(value, register)| Ok((register, self.read(value)?)))
            .collect::<Result<_, _>>()?;
        match op {
            Op::Store => self
                .host
                .memory()
                .write(bits[0], &bits[1].to_le_bytes()[..self.function.ty(args[1]).bytes() as usize])?,
            Op::Call | Op::TailCall => self.passed = self.host.call(bits[0], inputs, self.slots[OUTGOING])?,
            Op::Return => self.passed = inputs,
            Op::Branch | Op::Jump | Op::Fence | Op::Barrier => {}
            _ => return Err(Stop::Unsupported(format!("`{}`", op.name()))),
        }
        for &(value, register) in &effect.outputs {
            self.values[value] =
                (self.passed.get(&register).unwrap_or(&u64::MAX) & self.function.ty(value).mask()).into();
        }
        Ok((op, bits.first().copied().unwrap_or(0)))
    }

    fn read(&mut self, value: Value) -> Result<u64, Stop> {
        let Definition { op, immediate, .. } = self.function.values[value];
        let Anchored { id, offset } = Anchored::unpack(immediate);
        let start = match (op, self.function.symbol(value)) {
            (Op::Const, _) => return Ok(immediate),
            (Op::Slot, _) => self.slots[id as usize],
            (_, Some(&Symbol::Table(index))) => self.table(&self.function.info.tables[index])?,
            (_, Some(Symbol::TableBase(_))) => FIRST_BLOCK,
            (_, Some(symbol)) => self.host.address(symbol),
            _ => return Ok(self.values[value] as u64),
        };
        Ok(start.wrapping_add_signed(offset.into()))
    }

    /// A copy of a jump table, for blocks that lie a word apart.
    fn table(&mut self, table: &Table) -> Result<u64, Stop> {
        let (base, size, shift) = match table.entry {
            TableEntry::Address => (FIRST_BLOCK, 8, 0),
            TableEntry::Narrow { bytes, shift }
                if table.targets.iter().all(|block| (4 * block.0) >> shift < 1 << (8 * bytes)) =>
            {
                (0, bytes.into(), shift)
            }
            _ => return Err(Stop::Unsupported("a table of distances".into())),
        };
        let entry = |block: &BlockId| ((base + 4 * u64::from(block.0)) >> shift).to_le_bytes().into_iter().take(size);
        let bytes = Vec::from_iter(table.targets.iter().flat_map(entry));
        let address = self.host.memory().allocate(bytes.len() as u64, 8);
        self.host.memory().write(address, &bytes).map(|()| address)
    }
}
