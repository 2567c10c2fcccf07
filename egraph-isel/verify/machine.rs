//! Runs finished code up to its next event. On the way it follows jumps, outlined sequences and frame routines.

use smallvec::{SmallVec, smallvec};

use super::frame::Objects;
use super::state::State;
use super::values::{Atom, Inputs, Place, Values};
use crate::code::{Code, Guard, Inst, Operand};
use crate::ir::GlobalId;
use crate::ops::{Op, Ty};
use crate::rules::{Kind, Register};
use crate::scalar::Symbol;
use crate::support::BlockId;
use crate::symbolic::{Cell, Executor, Host, Lanes, TRUE, Term, regroup};
use crate::target::{Conventions, Decoder, Step};

/// How far apart two instructions under one guard can be.
const GUARDED_REACH: usize = 16;

pub type Checked<T = ()> = Result<T, &'static str>;

/// One function's instructions, before any bundles are formed.
#[derive(Clone, Copy)]
pub struct Listing<'a> {
    pub code: &'a Code,
    pub insts: &'a [Inst],
    pub labels: &'a [Option<usize>],
}

impl<'a> Listing<'a> {
    pub fn of(code: &'a Code) -> Self {
        let (insts, labels) =
            code.draft.as_ref().map_or((&code.insts, &code.labels), |draft| (&draft.insts, &draft.labels));
        Self { code, insts, labels }
    }

    pub fn index(self, label: BlockId) -> Checked<usize> {
        self.labels.get(label.index()).copied().flatten().ok_or("a label stands nowhere")
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub index: usize,
    /// In an outlined sequence: what holds it, and which of the setting's callers it returns to if it has been called.
    pub host: Option<GlobalId>,
    pub back: Option<usize>,
    /// What is known of a guard, and the instruction that has asked about it.
    pub known: Option<(Guard, usize)>,
    /// How many loads the selected code is ahead.
    pub owed: u32,
}

/// Where a routine returns to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Caller {
    index: usize,
    host: Option<GlobalId>,
    back: Option<usize>,
    /// Where the frame pointer points, if that is known.
    frame: Option<i64>,
}

/// What stays the same while one function is checked.
pub struct Setting<'a> {
    pub values: &'a Values<'a>,
    pub objects: &'a Objects,
    pub conventions: &'a Conventions,
    pub decoder: &'a dyn Decoder,
    pub own: Listing<'a>,
    pub all: &'a [Option<Code>],
    /// The registers through which the code may reach its own part of the frame.
    pub anchors: Vec<Register>,
    pub checks_bounds: bool,
    /// The units that anything has written.
    pub written: std::cell::Cell<crate::support::BitSet>,
    pub callers: std::cell::RefCell<indexmap::IndexSet<Caller, fxhash::FxBuildHasher>>,
    /// A callee may depend on where the stack pointer is.
    pub passes_on_stack: bool,
}

#[derive(Clone)]
pub struct Machine<'a> {
    pub setting: &'a Setting<'a>,
    pub position: Position,
    pub state: State,
    pub steps: usize,
    /// What the link register holds at each return from an outlined sequence, with what it should.
    pub returns: Vec<[Term; 2]>,
}

impl<'a> Machine<'a> {
    pub fn listing(&self) -> Listing<'a> {
        self.position.host.and_then(|host| self.setting.all[host].as_ref()).map_or(self.setting.own, Listing::of)
    }

    pub fn inst(&self) -> Option<&'a Inst> {
        self.listing().insts.get(self.position.index)
    }

    pub fn read(&self, register: Register) -> super::shapes::Cells {
        self.state.read(self.setting.values, register)
    }

    pub fn write(&mut self, register: Register, cells: &[Term]) {
        let (Setting { values, written, .. }, known) = (self.setting, &mut self.position.known);
        written.set(written.get() | values.records.isa.registers.units(register));
        *known = known.filter(|known| known.0.register != register);
        self.state.write(values, register, cells);
    }

    pub fn spoil(&mut self, units: crate::support::BitSet) {
        let Setting { values, written, .. } = self.setting;
        if !units.is_empty() {
            written.set(written.get() | units);
            self.state.spoil(values, values.records.file.cells_of(units));
        }
    }

    pub fn inputs(&self, inst: &Inst) -> Inputs {
        let read = |operand: Operand| self.read(operand.as_register().expect("finished code has no virtual operands"));
        self.setting.values.inputs(inst, &self.listing().code.info.symbols, read)
    }

    pub fn symbol(&self, inst: &Inst) -> Option<&'a Symbol> {
        if let Some(&Operand::Symbol(id, 0)) = inst.operands.first() {
            Some(&self.listing().code.info.symbols[id])
        } else {
            None
        }
    }

    /// Whether the instruction here is the first to depend on a guard.
    pub fn opens_guard(&self, inst: &Inst) -> bool {
        inst.flags.opens_guard && self.position.known.is_none_or(|known| known.1 != self.position.index)
    }

    /// Runs until an event, or until `stops` says so.
    pub fn advance(&mut self, mut stops: impl FnMut(&Self) -> bool) -> Checked {
        // An endless loop has no event.
        let end = self.steps + 40 * self.setting.own.insts.len();
        while let Some(inst) = self.inst().filter(|inst| !self.opens_guard(inst) && self.steps <= end && !stops(self)) {
            let here = self.position;
            self.position.index += 1;
            let is_skipped = match (inst.flags.guard, here.known) {
                (Some(guard), Some((known, _))) if guard.register == known.register => guard != known,
                (Some(_), _) => return Err("an instruction depends on a guard that no branch has"),
                _ => false,
            };
            if inst.flags.closes_guard {
                self.close_guard(inst)?;
            } else if !is_skipped && !self.run(inst)? {
                self.position = here;
                break;
            }
            self.steps += 1;
        }
        Ok(())
    }

    /// Follows a branch on the guard that is known.
    fn close_guard(&mut self, branch: &Inst) -> Checked {
        let isa = self.setting.values.records.isa;
        let (known, opener) = self.position.known.take().ok_or("a branch depends on a guard that none has opened")?;
        let (tested, between) =
            (isa.registers.units(known.register), &self.listing().insts[opener..self.position.index]);
        if branch.operands.len() != 2
            || branch.operands[0] != Operand::Register(known.register)
            || between.iter().any(|inst| inst.own_writes(isa).intersects(tested))
        {
            return Err("a branch tests another value");
        }
        let (_, sense) =
            branch.record(isa).and_then(|record| record.branch_condition()).ok_or("a guard has no branch")?;
        if sense == known.sense { self.take_branch(branch) } else { Ok(()) }
    }

    /// Forgets a guard that nothing depends on any more, so that both of its paths come together.
    pub fn forget_guard(&mut self) {
        let mut ahead = self.listing().insts.iter().enumerate().skip(self.position.index).take(GUARDED_REACH);
        if let Some((_, opener)) = self.position.known
            && ahead
                .find(|own| own.1.flags.guard.is_some() || own.1.flags.closes_guard)
                .is_none_or(|(index, inst)| inst.flags.opens_guard && index != opener)
        {
            self.position.known = None;
        }
    }

    /// Returns whether it is no event.
    fn run(&mut self, inst: &'a Inst) -> Checked<bool> {
        let (values, isa) = (self.setting.values, self.setting.values.records.isa);
        let Some(record) = inst.record(isa) else { return Ok(false) };
        match (record.effect, self.symbol(inst)) {
            (Some(Op::Load | Op::Store), _) if self.is_private(inst) => {
                return self.run_steps(&[inst.clone().into()]).map(|()| true);
            }
            (Some(Op::TailCall), None) if inst.flags.is_private && self.position.back.is_some() => {
                self.returns.push([self.way_back(), self.inputs(inst)[0]]);
                self.go_back();
            }
            (Some(Op::TailCall), None) if inst.flags.is_private => return Ok(false),
            _ if inst.flags.is_private && record.effect != Some(Op::Return) && record.variant("does").is_none() => {
                return Err("an access to the program's memory counts as private");
            }
            (Some(Op::Load), _) if self.position.owed == 0 => return Ok(false),
            (None | Some(Op::Load), _) => {
                let (mut inputs, is_load) = (self.inputs(inst), record.effect.is_some());
                inputs.extend(is_load.then_some(self.state.memory));
                self.position.owed -= u32::from(is_load);
                self.spoil(record.writes);
                self.write(
                    inst.result(isa).and_then(Operand::as_register).ok_or("a value has no register")?,
                    &values.apply(inst, &inputs),
                );
            }
            // A hardware loop only takes its own branch early, which is checked by itself.
            _ if record.variant("ends").is_some() || record.variant("starts").is_some() => {}
            (Some(Op::Branch), _) if matches!(record.meaning.args[0].kind, Kind::Literal(1)) => {
                self.take_branch(inst)?
            }
            (Some(Op::Barrier), _) if record.variant("does").is_some() => {
                self.run_steps(&Step::from(inst.clone()).expand(isa))?
            }
            (Some(effect @ (Op::Call | Op::TailCall)), Some(&Symbol::Block(host, label))) => {
                if effect == Op::Call {
                    let Position { index, host, back, .. } = self.position;
                    let pointer = self.setting.conventions.frame_pointer;
                    let frame =
                        values.height(self.read(pointer)[0]).filter(|_| self.setting.anchors.contains(&pointer));
                    self.position.back =
                        Some(self.setting.callers.borrow_mut().insert_full(Caller { index, host, back, frame }).0);
                    self.write(self.link()?, &[self.way_back()]);
                }
                self.position.host = Some(host);
                self.position.index = self.listing().index(label)?;
            }
            (Some(Op::Return), _) if self.position.back.is_some() => {
                self.run_steps(&Step::from(inst.clone()).expand(isa))?;
                self.check_way_back()?;
                self.go_back();
            }
            (Some(Op::Call), _) if let Some(steps) = self.frame_routine(inst) => {
                self.spoil(record.writes);
                self.run_steps(&steps)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A routine that follows its function may branch back into that.
    pub fn take_branch(&mut self, branch: &Inst) -> Checked {
        let (listing, label) = (self.listing(), branch.operands.iter().find_map(|operand| operand.as_label()));
        self.position.index = listing.index(label.ok_or("a branch has no label")?)?;
        // A loop may lead back to where the guard was opened.
        self.position.known = None;
        let is_own = std::ptr::eq(listing.code, self.setting.own.code);
        if is_own
            && listing
                .code
                .shared
                .first()
                .is_some_and(|&first| listing.index(first).is_ok_and(|end| self.position.index < end))
        {
            (self.position.host, self.position.back) = (None, None);
        }
        Ok(())
    }

    pub fn link(&self) -> Checked<Register> {
        self.setting.decoder.runtime().link.ok_or("a sequence is outlined without a link register")
    }

    fn way_back(&self) -> Term {
        Term::constant(self.setting.values.pointer_bits, self.position.back.unwrap_or(0) as u128)
    }

    pub fn check_way_back(&mut self) -> Checked {
        self.returns.push([self.way_back(), self.read(self.link()?)[0]]);
        // A routine with a frame of its own has loaded the frame pointer again.
        let (Setting { values, conventions, callers, .. }, back) = (self.setting, self.position.back);
        let (frame, found) =
            (back.and_then(|back| callers.borrow()[back].frame), self.read(conventions.frame_pointer)[0]);
        if let Some(height) = frame.filter(|&height| values.height(found) != Some(height)) {
            self.returns.push([values.top.plus(height as u128), found]);
            self.write(conventions.frame_pointer, &[values.top.plus(height as u128)]);
        }
        Ok(())
    }

    pub fn go_back(&mut self) {
        let Caller { index, host, back, .. } =
            self.setting.callers.borrow()[self.position.back.expect("it has been called")];
        self.position = Position { index, host, back, ..self.position };
    }

    pub fn frame_routine(&self, inst: &Inst) -> Option<Vec<Step>> {
        if let Symbol::Library(name) = self.symbol(inst)? { self.setting.decoder.frame_routine(name) } else { None }
    }

    fn is_private(&self, inst: &Inst) -> bool {
        let Setting { values, objects, anchors, .. } = self.setting;
        let Some((operand, bytes)) = values.records.access(inst) else { return false };
        let (Operand::Register(base), Operand::Immediate(offset)) =
            (inst.operands[operand - 1], inst.operands[operand])
        else {
            return false;
        };
        (anchors.contains(&base) || inst.flags.is_private)
            && values.height(self.read(base)[0]).is_some_and(|height| !objects.overlap(height + offset, bytes))
    }

    /// Runs what may only move values between registers and the code's own part of the frame.
    pub fn run_steps(&mut self, steps: &[Step]) -> Checked {
        let (values, conventions) = (self.setting.values, self.setting.conventions);
        let (executor, mut host) = (
            Executor { terms: &values.terms, isa: values.records.isa, file: &values.records.file },
            Frame { machine: self, lowest: 0 },
        );
        let before = values.height(host.machine.read(conventions.stack_pointer)[0]);
        let (writes, lowest) = (executor.run(steps, TRUE, &mut host)?, host.lowest);
        for (cell, value) in writes {
            let written = &self.setting.written;
            written.set(written.get() | crate::support::BitSet::of(values.records.file.units[cell]));
            // Whatever else it has made of them, nothing may depend on.
            let is_plain = |value: &Term| {
                values.terms.bare(value.base()).is_none_or(|node| {
                    matches!(node.kind, crate::symbolic::Kind::Variable(_) | crate::symbolic::Kind::Instruction(_))
                })
            };
            self.state.set(Place::Cell(cell), value.filter(is_plain).unwrap_or_else(|| values.atom(Atom::Junk, 64)));
        }
        let moving = before.min(values.height(self.read(conventions.stack_pointer)[0]));
        let floor = conventions.fixed_frame.map(|size| -(size as i64)).or(moving);
        if self.setting.checks_bounds && floor.is_some_and(|floor| lowest < floor) {
            Err("a value is kept below the stack pointer")
        } else {
            Ok(())
        }
    }
}

struct Frame<'m, 'a> {
    machine: &'m mut Machine<'a>,
    lowest: i64,
}

impl Host for Frame<'_, '_> {
    type Stop = &'static str;

    fn read(&mut self, cell: Cell) -> Term {
        let values = self.machine.setting.values;
        self.machine.state.get(values, Place::Cell(cell), values.records.file.bits[cell])
    }

    fn unspecified(&mut self, bits: u32) -> Term {
        self.machine.setting.values.atom(Atom::Junk, bits)
    }

    fn guard(&mut self, _: Term, _: bool) -> Checked<Term> {
        Ok(TRUE)
    }

    fn effect(&mut self, _: &Inst, _: Term, op: Op, ty: Ty, args: &[Lanes]) -> Checked<Lanes> {
        let (Setting { values, objects, .. }, state) = (self.machine.setting, &mut self.machine.state);
        if !matches!(op, Op::Load | Op::Store) {
            return Ok(Lanes::new());
        }
        let (height, word) = (
            values.height(args[0][0]).ok_or("a register is saved at an unknown address")?,
            i64::from(values.pointer_bits / 8),
        );
        if objects.overlap(height, ty.bytes()) {
            return Err("a register is saved in an object");
        }
        self.lowest = self.lowest.min(height);
        let (end, junk) = (height + i64::from(ty.bytes()), values.atom(Atom::Junk, values.pointer_bits));
        let places = (height - height.rem_euclid(word)..end).step_by(word as usize).map(Place::Stack);
        let is_whole = height % word == 0 && end % word == 0;
        // A place that starts with a byte or a short float holds nothing else.
        if height % word == 0 && (ty == Ty::I8 || ty == Ty::F32 && word > 4) {
            args.get(1).iter().for_each(|value| state.set(Place::Stack(height), value[0]));
            return Ok(smallvec![state.get(values, Place::Stack(height), ty.bits())]);
        }
        if op == Op::Load {
            let words: SmallVec<[Term; 4]> =
                places.map(|place| state.get(values, place, values.pointer_bits)).collect();
            return Ok(if is_whole {
                regroup(&values.terms, &words, ty.bits())
            } else {
                smallvec![values.atom(Atom::Junk, ty.bits()); ty.lanes()]
            });
        }
        let words = if is_whole { regroup(&values.terms, &args[1], values.pointer_bits) } else { Lanes::new() };
        places.zip(words.into_iter().chain(std::iter::repeat(junk))).for_each(|(place, value)| state.set(place, value));
        Ok(Lanes::new())
    }
}
