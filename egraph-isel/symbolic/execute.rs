//! Runs the steps of one packet.

use smallvec::{SmallVec, smallvec};

use super::meaning::{Environment, Lanes, evaluate};
use super::registers::{Cell, RegisterFile};
use super::term::{TRUE, Term, Terms};
use crate::code::{Inst, Opcode, Operand};
use crate::ops::{Op, Ty};
use crate::rules::Isa;
use crate::target::Step;

/// The machine that steps run on.
pub trait Host {
    type Stop;

    fn read(&mut self, cell: Cell) -> Term;

    /// Bits that an instruction leaves open.
    fn unspecified(&mut self, bits: u32) -> Term;

    /// What an instruction's result is kept as.
    fn result(&mut self, value: Term) -> Term {
        value
    }

    /// What is known of a guard. For an instruction with an effect, the host may insist on knowing.
    fn guard(&mut self, condition: Term, has_effect: bool) -> Result<Term, Self::Stop>;

    /// An operation with a site, which happens if `guard` holds.
    fn effect(&mut self, inst: &Inst, guard: Term, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, Self::Stop>;
}

/// The new contents of cells, in order. `None` leaves one undefined.
pub type Writes = SmallVec<[(Cell, Option<Term>); 4]>;

#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub terms: &'a Terms,
    pub isa: &'a Isa,
    pub file: &'a RegisterFile,
}

struct Running<'a, H> {
    executor: Executor<'a>,
    host: &'a mut H,
    writes: &'a Writes,
    step: &'a Step,
    guard: Term,
}

impl Executor<'_> {
    /// The host is told of effects as they happen, and gets the writes to make afterwards.
    pub fn run<H: Host>(self, steps: &[Step], condition: Term, host: &mut H) -> Result<Writes, H::Stop> {
        let mut writes = Writes::new();
        for step in steps {
            let mut running = Running { executor: self, host, writes: &writes, step, guard: condition };
            let own = running.run()?;
            writes.extend(own);
        }
        Ok(writes)
    }

    /// The cells of a register, with their width. A virtual register has one, after all others.
    fn cells(self, operand: Operand) -> (SmallVec<[Cell; 2]>, u32) {
        match operand {
            Operand::Register(register) => {
                let cells = self.file.cells(register);
                (cells.into(), self.file.bits[cells[0]])
            }
            _ => (smallvec![Cell::new(self.file.units.len() + operand.as_virtual().map_or(0, |own| own.index()))], 64),
        }
    }
}

impl<H: Host> Running<'_, H> {
    fn written(&self, cell: Cell) -> Option<Term> {
        self.writes.iter().rev().find(|write| write.0 == cell).and_then(|write| write.1)
    }

    fn contents(&mut self, operand: Operand, is_new: bool) -> Lanes {
        let cells = self.executor.cells(operand).0;
        let read = |cell: Cell| self.written(cell).filter(|_| is_new).unwrap_or_else(|| self.host.read(cell));
        cells.into_iter().map(read).collect()
    }

    fn run(&mut self) -> Result<Writes, H::Stop> {
        let (Executor { terms, isa, file }, step) = (self.executor, self.step);
        let (inst, record) = (&step.inst, step.inst.record(isa));
        if let Some(guard) = inst.flags.guard {
            let bit = terms.trunc(self.contents(Operand::Register(guard.register), step.new_guard)[0], 1);
            let holds = terms.and(self.guard, if guard.sense { bit } else { bit.negated() });
            self.guard = self.host.guard(holds, inst.effect(isa).is_some())?;
        }
        let value = match record {
            _ if self.guard == TRUE.negated() => return Ok(Writes::new()),
            Some(record) => evaluate(terms, &record.meaning, self)?,
            None if inst.opcode == Opcode::Copy => self.contents(inst.operands[1], false),
            None => Lanes::new(),
        };
        let Some(result) = inst.result(isa) else { return Ok(Writes::new()) };
        let (cells, bits) = self.executor.cells(result);
        let contents = RegisterFile::split(terms, &value, cells.len(), bits, |bits| self.host.unspecified(bits));
        let mut writes = Writes::new();
        for (cell, new) in cells.into_iter().zip(contents) {
            let new = self.host.result(new);
            let new = match self.written(cell) {
                // Comparisons that write one predicate together leave their conjunction.
                Some(other) if self.guard == TRUE && bits <= 8 => terms.and(other, new),
                _ if self.guard == TRUE => new,
                earlier => terms.select(self.guard, new, earlier.unwrap_or_else(|| self.host.read(cell))),
            };
            writes.push((cell, Some(new)));
        }
        writes.extend(
            result.as_register().into_iter().flat_map(|register| file.beyond(register)).map(|cell| (cell, None)),
        );
        Ok(writes)
    }
}

impl<H: Host> Environment for Running<'_, H> {
    type Stop = H::Stop;

    fn operand(&mut self, index: usize, ty: Ty) -> Result<Lanes, H::Stop> {
        Ok(match self.step.inst.operands[index] {
            Operand::Immediate(value) => smallvec![Term::constant(64, value as u128)],
            operand @ (Operand::Register(_) | Operand::Virtual(_)) => {
                let cells = self.contents(operand, self.step.new_operands >> index & 1 != 0);
                RegisterFile::read(self.executor.terms, &cells, ty)
            }
            _ => unreachable!("code is linked before it runs"),
        })
    }

    fn effect(&mut self, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, H::Stop> {
        self.host.effect(&self.step.inst, self.guard, op, ty, args)
    }

    fn provided(&mut self, condition: Term, value: Term) -> Term {
        if condition == TRUE {
            value
        } else {
            self.executor.terms.select(condition, value, self.host.unspecified(value.bits))
        }
    }
}
