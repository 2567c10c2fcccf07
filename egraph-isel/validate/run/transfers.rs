//! Runs the code until it calls, returns or traps. It follows outlined sequences, and does itself what routines do.

use super::access::MachineMemory;
use super::context::{Context, Difference};
use super::convention::{self, Passed};
use super::processor::Bus;
use super::routines::{self, Bulk, Routine};
use super::state::{Event, EventKind, Exit, Path, Processor, State};
use crate::ir::{Extension, Flags};
use crate::symbolic::{Byte, TRUE, Term, bytes_of, floats, join_bytes, operations};
use crate::target::Undecoded;
use crate::validate::link::Contents;
use crate::validate::source::{self, Scalar, Stop};

/// A branch over at most so many bytes of arithmetic is taken for a select, which spares a fork.
const LONGEST_SKIP: u64 = 16;

#[derive(Clone, Copy)]
pub enum Arrival {
    Call(Term),
    Return,
    Trap,
}

struct MachineBus<'s> {
    memory: MachineMemory<'s>,
    here: u64,
    fault: Option<String>,
}

impl MachineBus<'_> {
    fn locate(&mut self, address: Term, size: u64, align: u64, writes: bool) -> Result<Term, Stop> {
        self.memory.locate(address, size, align, writes)?.map_err(|fault| {
            self.fault = Some(fault);
            Stop::Differs
        })
    }

    fn write(&mut self, address: Term, bytes: impl Iterator<Item = Byte>) {
        let MachineMemory { cx, memories, .. } = &mut self.memory;
        bytes.zip(0..).for_each(|(byte, offset)| memories.machine_store(cx, address.plus(offset), byte, self.here));
    }

    fn read_all(&mut self, address: Term, length: u64) -> Result<Vec<Byte>, Stop> {
        let address = self.locate(address, length, 1, false)?;
        Ok((0..length).flat_map(|offset| self.memory.read(address.plus(offset.into()), 1)).collect())
    }
}

impl Bus for MachineBus<'_> {
    fn path(&self) -> &Path {
        self.memory.path
    }

    fn calls(&self) -> u32 {
        self.memory.memories.calls
    }

    fn load(&mut self, address: Term, bytes: u32) -> Result<Term, Stop> {
        let (address, cx) = (self.locate(address, bytes.into(), bytes.into(), false)?, self.memory.cx);
        Ok(join_bytes(cx.terms, &self.memory.read(address, bytes), cx.big_endian()))
    }

    fn store(&mut self, address: Term, value: Term, commits: bool) -> Result<(), Stop> {
        let address = self.locate(address, (value.bits / 8).into(), (value.bits / 8).into(), true)?;
        if commits {
            self.write(address, bytes_of(value, self.memory.cx.big_endian()));
        }
        Ok(())
    }
}

/// What the IR does next, in words.
pub fn expectation(cx: &Context, event: &Event) -> String {
    match (&event.kind, event.callee()) {
        (_, Some(callee)) => format!("calls {}", cx.program.describe(callee.offset as u64)),
        (EventKind::Trap, _) => "traps".into(),
        _ => "returns".into(),
    }
}

/// The code does something else than come to the event.
pub fn diverge(cx: &Context, event: &Event, address: u64, found: String) -> Stop {
    let difference = || Difference {
        what: "what happens next".into(),
        expected: expectation(cx, event),
        found,
        source: event.inst.offset,
        address,
    };
    cx.require(TRUE, difference).err().unwrap_or(Stop::Differs)
}

/// One packet or routine, unless the code has arrived.
pub fn step(cx: &Context, state: &mut State, event: &Event) -> Result<Option<Arrival>, Stop> {
    let here = state.machine.last;
    let mut bus = MachineBus {
        memory: MachineMemory { cx, path: &state.path, memories: &mut state.memories },
        here,
        fault: None,
    };
    match (step_on(cx, &mut state.machine, &mut bus, event), bus.fault) {
        (_, Some(_)) if matches!(event.kind, EventKind::Trap) => Ok(Some(Arrival::Trap)),
        (_, Some(fault)) => Err(diverge(cx, event, bus.here, fault)),
        (result, None) => result,
    }
}

fn step_on(
    cx: &Context,
    machine: &mut Processor,
    bus: &mut MachineBus,
    event: &Event,
) -> Result<Option<Arrival>, Stop> {
    let (program, terms) = (cx.program, cx.terms);
    let exit = match machine.exit(cx, bus.path()) {
        Err(Stop::Fork(_)) if skip(cx, machine, bus)? => return Ok(None),
        exit => exit?,
    };
    let (target, is_call) = match exit {
        None => return run_packet(cx, machine, bus, machine.next, TRUE).map(|()| None),
        Some(Exit::Return) => return Ok(Some(Arrival::Return)),
        Some(Exit::Trap) => return Ok(Some(Arrival::Trap)),
        Some(Exit::Call(target)) => (target, true),
        Some(Exit::Jump(target)) => (target, way_back(cx, machine, bus.calls()) == cx.pointer(machine.next)),
    };
    let Some(address) = bus.path().known(terms, target).map(|address| address as u64) else {
        return match terms.as_select(target) {
            Some([condition, a, b]) if a.node.or(b.node).is_none() => Err(Stop::Fork(condition)),
            _ if is_call || event.callee().is_some_and(|callee| callee.node.is_some()) => {
                Ok(Some(Arrival::Call(target)))
            }
            _ => Err(Stop::Choose(target)),
        };
    };
    let function = program.globals.functions.get(&address).map(|&id| &program.module.globals[id]);
    let is_expected = event.callee().and_then(|callee| bus.path().known(terms, callee)) == Some(address.into());
    let name = function.map(|global| &global.name).or(program.image.stubs.get(&address));
    if let Some(steps) = name.and_then(|name| program.platform.decoder.frame_routine(name)) {
        return machine.run(cx, &steps, [machine.last, machine.next], TRUE, bus).map(|_| None);
    }
    if let Some(routine) = name.and_then(|name| cx.routine(name))
        && (!is_expected || matches!(routine, Routine::Bulk(_)))
        && run_routine(cx, routine, machine, bus)?
    {
        return Ok(None);
    }
    // A jump to the function's own start may as well close a loop.
    let has_loop = || {
        cx.subject
            .cfg
            .order
            .iter()
            .any(|&id| cx.subject.cfg.successors[id].iter().any(|&to| cx.subject.cfg.is_retreating(id, to)))
    };
    let is_loop = address == cx.subject.address
        && !is_call
        && !(is_expected
            && ((machine.last..machine.next).any(|at| program.image.patched.contains(&at)) || !has_loop()));
    match (function, name) {
        _ if address == program.regions.return_address => Ok(Some(Arrival::Return)),
        (None, Some(_)) if matches!(event.kind, EventKind::Trap) => Ok(Some(Arrival::Trap)),
        (None, Some(name)) if !is_expected => Err(Stop::unsupported(format!("the routine `{name}`"))),
        _ if is_loop
            || function.is_none()
                && !matches!(exit, Some(Exit::Call(_)))
                && program.image.contents(address) == Some(Contents::Code) =>
        {
            run_packet(cx, machine, bus, address, TRUE).map(|()| None)
        }
        _ => Ok(Some(Arrival::Call(cx.pointer(address)))),
    }
}

/// Where a routine that is entered now returns to.
pub fn way_back(cx: &Context, machine: &Processor, calls: u32) -> Term {
    match cx.program.platform.decoder.runtime().link {
        Some(link) => machine.register(cx, calls, link),
        None => cx.pointer(if matches!(machine.exits[..], [(_, Exit::Call(_))]) { machine.next } else { 0 }),
    }
}

fn run_packet(
    cx: &Context,
    machine: &mut Processor,
    bus: &mut MachineBus,
    address: u64,
    condition: Term,
) -> Result<(), Stop> {
    let image = &cx.program.image;
    let packet = match cx.subject.packet(address) {
        _ if image.contents(address) != Some(Contents::Code) => Err("runs off the end of its section".into()),
        Ok(packet) => Ok(packet),
        Err(Undecoded::Illegal(why)) => Err(format!("comes to {why}")),
        Err(Undecoded::Unmodelled(why)) => return Err(Stop::Unsupported(why)),
        Err(Undecoded::Unknown) => {
            let bytes = Vec::from_iter(image.bytes(address).iter().take(4).map(|byte| format!("{byte:02x}")));
            let offset = address.wrapping_sub(cx.subject.address) as i64;
            return Err(Stop::Unsupported(format!(
                "no record decodes the code at byte {offset}, from {}",
                bytes.join(" ")
            )));
        }
    };
    bus.here = address;
    let packet = packet.map_err(|fault| {
        bus.fault = Some(fault);
        Stop::Differs
    })?;
    if let Some((_, kind)) = image.unknown.range(address..address + packet.size).next() {
        return Err(Stop::unsupported(format!("relocation {kind}")));
    }
    if cx.s.is_concrete {
        cx.subject.reached.borrow_mut().insert(address);
    }
    machine.run(cx, &packet.steps, [address, address + packet.size], condition, bus).map(drop)
}

/// Runs the arithmetic that a branch skips, under the opposite condition.
fn skip(cx: &Context, machine: &mut Processor, bus: &mut MachineBus) -> Result<bool, Stop> {
    let [(condition, Exit::Jump(Term { node: None, offset: target, .. }))] = machine.exits[..] else {
        return Ok(false);
    };
    let (start, target) = (machine.next, target as u64);
    let pure_end = |&address: &u64| {
        let packet = cx.subject.packet(address).ok().filter(|_| address < target)?;
        packet.steps.iter().all(|step| step.inst.is_pure(cx.program.platform.isa)).then_some(address + packet.size)
    };
    if target.wrapping_sub(start) > LONGEST_SKIP || std::iter::successors(Some(start), pure_end).last() != Some(target)
    {
        return Ok(false);
    }
    machine.exits.clear();
    while machine.next < target {
        run_packet(cx, machine, bus, machine.next, condition.negated())?;
    }
    Ok(true)
}

/// Returns whether it could be done in place.
fn run_routine(cx: &Context, routine: Routine, machine: &mut Processor, bus: &mut MachineBus) -> Result<bool, Stop> {
    let (terms, pointer, int) = (cx.terms, (cx.program.pointer_bits(), false), (32, false));
    let (operands, result) = match routine {
        Routine::Bulk(bulk) => (
            vec![pointer, if bulk == Bulk::Fill { int } else { pointer }, pointer],
            if bulk == Bulk::Compare { int } else { pointer },
        ),
        Routine::Operation(op, [first, second, result]) => ([first, second][..op.arity()].into(), result),
        Routine::Math(_, count, bits) => (vec![(bits, true); count], (bits, true)),
        Routine::Compare(bits, _) | Routine::Unordered(bits) => (vec![(bits, true); 2], int),
        Routine::ThreadAddress => (vec![pointer], pointer),
    };
    let (calls, layout) =
        (bus.calls(), convention::arguments(cx, &Vec::from_iter(operands.into_iter().map(Passed::plain)))?);
    let top = bus.path().choose(terms, machine.register(cx, calls, cx.program.platform.conventions.stack_pointer))?;
    let read = |piece: &convention::Piece| piece.read(cx, machine, bus.memory.memories, top, piece.bits);
    let scalars = layout.pieces.chunk_by(|one, other| one.scalar == other.scalar);
    let args = Vec::from_iter(scalars.map(|pieces| terms.concat(&Vec::from_iter(pieces.iter().map(read)))));
    let value = match routine {
        Routine::Bulk(bulk) => match routines::short_length(bus.path().resolved(terms, args[2]), cx.s.is_concrete) {
            Some(length) => run_bulk(cx, bulk, &args, length, bus)?,
            None => return Ok(false),
        },
        Routine::Operation(op, _) => {
            let widened = Vec::from_iter(args.iter().map(|&arg| terms.zext(arg, args[0].bits)));
            operations::apply(terms, op, result.0, &widened)
        }
        Routine::Math(name, ..) => {
            source::routine(&cx.s, name, Flags::empty(), &Vec::from_iter(args.into_iter().map(Scalar::from))).term
        }
        Routine::Compare(_, unordered) => routines::compare_floats(terms, args[0], args[1], unordered, 32),
        Routine::Unordered(_) => terms.zext(floats::compare(terms, floats::UNORDERED, args[0], args[1]), 32),
        Routine::ThreadAddress => bus.load(args[0], pointer.0 / 8)?,
    };
    let passed = Passed { extension: (!result.1).then_some(Extension::Sign), ..Passed::plain(result) };
    let pieces =
        convention::results(cx, &[passed]).ok_or_else(|| Stop::unsupported("a routine whose result is in memory"))?;
    come_back(cx, machine, calls);
    pieces.iter().for_each(|piece| piece.write(cx, machine, bus.memory.memories, top, value));
    Ok(true)
}

fn run_bulk(cx: &Context, bulk: Bulk, args: &[Term], length: u64, bus: &mut MachineBus) -> Result<Term, Stop> {
    let from = match bulk {
        _ if length == 0 => return Ok(if bulk == Bulk::Compare { Term::constant(32, 0) } else { args[0] }),
        Bulk::Fill => vec![Byte::of(cx.terms.trunc(args[1], 8)); length as usize],
        _ => bus.read_all(args[1], length)?,
    };
    if bulk == Bulk::Compare {
        return Ok(routines::compare_bytes(cx.terms, &bus.read_all(args[0], length)?, &from, 32));
    }
    let (to, overlap) = (bus.locate(args[0], length, 1, true)?, routines::overlap(cx.terms, args[0], args[1], length));
    if bulk == Bulk::Copy
        && !bus.path().assumptions.contains(&overlap.negated())
        && bus.path().decide(cx.terms, overlap)?
    {
        bus.fault = Some("calls `memcpy` for bytes that overlap".into());
        return Err(Stop::Differs);
    }
    bus.write(to, from.into_iter());
    Ok(args[0])
}

/// Returns from a call, which has overwritten all that it may.
pub fn come_back(cx: &Context, machine: &mut Processor, calls: u32) {
    machine.exits = smallvec::smallvec![(TRUE, Exit::Jump(way_back(cx, machine, calls)))];
    machine.next = 0;
    for (index, contents) in machine.cells.iter_mut().enumerate() {
        *contents = contents.filter(|_| cx.program.is_kept.get(index) != Some(&false));
    }
}
