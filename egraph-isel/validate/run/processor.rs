//! Runs one packet of machine code.

use smallvec::{SmallVec, smallvec};

use super::context::Context;
use super::input::{Hint, Name};
use super::state::{Exit, Path, Processor};
use crate::code::Inst;
use crate::ops::{Op, Ty};
use crate::rules::Register;
use crate::support::BitSet;
use crate::symbolic::{Cell, Host, Lanes, TRUE, Term, regroup};
use crate::target::Step;
use crate::validate::source::Stop;

/// The memory that code runs on. Values are whole bytes, at most eight.
pub trait Bus {
    fn path(&self) -> &Path;

    fn calls(&self) -> u32;

    fn load(&mut self, address: Term, bytes: u32) -> Result<Term, Stop>;

    /// Unless it `commits`, it only finds out what could stop it.
    fn store(&mut self, address: Term, value: Term, commits: bool) -> Result<(), Stop>;
}

struct Running<'r, B> {
    cx: &'r Context<'r>,
    processor: &'r Processor,
    bus: &'r mut B,
    /// The address of the packet, and that of the next.
    addresses: [u64; 2],
    commits: bool,
    has_stored: bool,
    has_read_junk: bool,
    choices: u32,
    exits: SmallVec<[(Term, Exit); 1]>,
}

/// What a packet has done besides.
pub struct Footprint {
    pub written: BitSet,
    pub has_read_junk: bool,
}

impl Processor {
    pub fn new(cx: &Context, start: u64) -> Self {
        let writers = if cx.s.is_concrete { vec![start; cx.program.file.wired.len()] } else { Vec::new() };
        Self { last: start, next: start, cells: cx.program.file.wired.clone(), writers, ..Self::default() }
    }

    pub fn cell(&self, cx: &Context, calls: u32, cell: Cell) -> Term {
        let calls = if cx.program.is_kept.get(cell.index()) == Some(&true) { 0 } else { calls };
        self.cells[cell].unwrap_or_else(|| {
            let (file, readings) = (&cx.program.file, cx.program.platform.decoder.runtime().readings);
            let hint = if file.units.get(cell.index()).is_some_and(|&unit| readings.contains(unit)) {
                Hint::Within(1, 3)
            } else {
                Hint::Junk
            };
            cx.variable(Name::Register(calls, cell), file.bits.get(cell.index()).copied().unwrap_or(64), hint)
        })
    }

    pub fn register(&self, cx: &Context, calls: u32, register: Register) -> Term {
        let cells = cx.program.file.cells(register).iter().map(|&cell| self.cell(cx, calls, cell));
        cx.terms.concat(&cells.collect::<SmallVec<[Term; 2]>>())
    }

    pub fn set(&mut self, cx: &Context, register: Register, value: Term) {
        let cells = cx.program.file.cells(register);
        let contents = regroup(cx.terms, &[value], cx.program.file.bits[cells[0]]);
        cells.iter().zip(contents).for_each(|(&cell, term)| self.cells[cell] = Some(term));
    }

    /// Runs the steps of a packet that lies between two addresses, if a condition holds.
    pub fn run(
        &mut self,
        cx: &Context,
        steps: &[Step],
        addresses: [u64; 2],
        condition: Term,
        bus: &mut impl Bus,
    ) -> Result<Footprint, Stop> {
        let (exits, choices) = (SmallVec::new(), self.choices);
        let mut running = Running {
            cx,
            processor: self,
            bus,
            addresses,
            commits: steps.len() == 1,
            has_stored: false,
            has_read_junk: false,
            choices,
            exits,
        };
        let mut writes = cx.executor().run(steps, condition, &mut running)?;
        // Nothing may change until no later step can stop.
        if running.has_stored && !running.commits {
            (running.commits, running.exits, running.choices) = (true, SmallVec::new(), choices);
            writes = cx.executor().run(steps, condition, &mut running)?;
        }
        let mut footprint = Footprint { written: BitSet::default(), has_read_junk: running.has_read_junk };
        (self.exits, self.choices, [self.last, self.next]) = (running.exits, running.choices, addresses);
        for (cell, contents) in
            writes.into_iter().filter(|write| cx.program.file.wired.get(write.0.index()).is_none_or(Option::is_none))
        {
            self.cells[cell] = contents;
            self.writers.get_mut(cell.index()).into_iter().for_each(|writer| *writer = addresses[0]);
            footprint.written |=
                cx.program.file.units.get(cell.index()).map(|&unit| BitSet::of(unit)).unwrap_or_default();
        }
        cx.steps.set(cx.steps.get() + steps.len() as u64);
        Ok(footprint)
    }

    /// The first exit that is taken, if any.
    pub fn exit(&self, cx: &Context, path: &Path) -> Result<Option<Exit>, Stop> {
        for &(condition, exit) in &self.exits {
            if path.decide(cx.terms, condition)? {
                return Ok(Some(exit));
            }
        }
        Ok(None)
    }
}

impl<B: Bus> Running<'_, B> {
    /// A vector is accessed a word at a time.
    fn load(&mut self, address: Term, ty: Ty) -> Result<Lanes, Stop> {
        let size = ty.bytes().min(8);
        let words = (0..ty.bytes()).step_by(8).map(|offset| self.bus.load(address.plus(offset.into()), size));
        Ok(regroup(self.cx.terms, &words.collect::<Result<Lanes, _>>()?, ty.bits()))
    }

    fn store(&mut self, address: Term, ty: Ty, lanes: &[Term]) -> Result<(), Stop> {
        let words = regroup(self.cx.terms, lanes, 8 * ty.bytes().min(8));
        let passes = if self.commits && words.len() > 1 { &[false, true][..] } else { &[self.commits] };
        self.has_stored = true;
        for &commits in passes {
            words
                .iter()
                .zip((0..).step_by(8))
                .try_for_each(|(&word, offset)| self.bus.store(address.plus(offset), word, commits))?;
        }
        Ok(())
    }

    /// As one thread sees it.
    fn update(&mut self, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, Stop> {
        let (terms, address, operand) = (self.cx.terms, args[0][0], args[1][0]);
        let old = self.load(address, ty)?[0];
        let new = match op {
            Op::StoreAdd | Op::FetchAdd => terms.add(old, operand),
            Op::StoreAnd | Op::FetchAnd => terms.and(old, operand),
            Op::StoreOr | Op::FetchOr => terms.or(old, operand),
            Op::StoreXor | Op::FetchXor => terms.xor(old, operand),
            Op::CompareExchange => terms.select(terms.eq(old, operand), args[2][0], old),
            _ => operand,
        };
        self.store(address, ty, &[new]).map(|()| smallvec![old])
    }
}

impl<B: Bus> Host for Running<'_, B> {
    type Stop = Stop;

    fn read(&mut self, cell: Cell) -> Term {
        let (cx, counters) = (self.cx, self.cx.program.platform.decoder.runtime().counters);
        if let Some(index) =
            counters.and_then(|counters| counters.iter().position(|&own| cx.program.file.cells(own)[0] == cell))
        {
            return cx.pointer(self.addresses[index]);
        }
        self.has_read_junk |= self.processor.cells[cell].is_none();
        self.processor.cell(cx, self.bus.calls(), cell)
    }

    fn unspecified(&mut self, bits: u32) -> Term {
        self.cx.variable(Name::Open(self.bus.calls(), self.addresses[0], bits), bits, Hint::Junk)
    }

    fn guard(&mut self, condition: Term, has_effect: bool) -> Result<Term, Stop> {
        let (path, terms) = (self.bus.path(), self.cx.terms);
        if has_effect { path.decide(terms, condition).map(Term::truth) } else { Ok(path.resolved(terms, condition)) }
    }

    fn effect(&mut self, inst: &Inst, _: Term, op: Op, ty: Ty, args: &[Lanes]) -> Result<Lanes, Stop> {
        let (cx, first) = (self.cx, args.first().map_or(TRUE, |own| own[0]));
        let stack_pointer = cx.program.platform.conventions.stack_pointer;
        let exit = match op {
            // No instruction reserves the null pointer, which stands for a choice of the machine's.
            Op::LoadReserved if first == first.like(0) => {
                self.choices += 1;
                return Ok(smallvec![cx.variable(Name::Choice(self.choices), ty.bits(), Hint::Within(0, 2))]);
            }
            Op::Load | Op::LoadReserved => return self.load(first, ty),
            Op::Store => return self.store(first, ty, &args[1]).map(|()| Lanes::new()),
            Op::StoreConditional => return self.store(first, ty, &args[1]).map(|()| smallvec![TRUE]),
            Op::StackPointer => return Ok(smallvec![self.processor.register(cx, self.bus.calls(), stack_pointer)]),
            Op::Fence | Op::Barrier => return Ok(Lanes::new()),
            Op::Branch => {
                let label = inst
                    .record(cx.program.platform.isa)
                    .and_then(|record| inst.operands[record.label()?.0].as_immediate());
                (first, Exit::Jump(cx.pointer(self.addresses[0].wrapping_add_signed(label.unwrap_or(0)))))
            }
            Op::Jump | Op::TailCall => (TRUE, Exit::Jump(first)),
            Op::Call => (TRUE, Exit::Call(first)),
            Op::Return => (TRUE, Exit::Return),
            Op::Trap | Op::DebugTrap => (TRUE, Exit::Trap),
            Op::SetStackPointer => return Err(Stop::unsupported("this change of the stack pointer")),
            _ => return self.update(op, ty, args),
        };
        self.exits.push(exit);
        Ok(Lanes::new())
    }
}
