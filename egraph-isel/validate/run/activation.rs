//! Runs one instruction of the IR.

use std::rc::Rc;

use super::access::SourceMemory;
use super::assembly;
use super::context::Context;
use super::operations::{self, Operands};
use super::state::{Activation, Event, EventKind, Life, Local, Outcome, State, Trips};
use crate::ir::{self, CastOp, Inst, Opcode};
use crate::support::BlockId;
use crate::symbolic::{TRUE, Term};
use crate::validate::source::{self, Object, Scalar, Stop, Value};

/// A concrete run does not allocate more at once, or more often.
const LARGEST_DYNAMIC_OBJECT: u64 = 1 << 20;
const MOST_DYNAMIC_OBJECTS: usize = 8;
/// What lies between objects whose places are not known, so that an address near one is near no other.
pub const UNPLACED_GAP: u64 = 1 << 12;

impl Activation {
    pub fn value(&self, cx: &Context, value: ir::Value) -> Result<Value, Stop> {
        match value {
            ir::Value::Local(id) => Ok(self.values[id].clone().expect("a definition dominates its uses")),
            ir::Value::Const(id) => source::constant(&cx.s, id),
        }
    }

    /// Adds an object to the frame, where the code has it if that is known.
    pub fn allocate(&mut self, cx: &Context, object: Object, size: u64, align: u64) -> Result<Scalar, Stop> {
        let place = cx.subject.place(object);
        let start = place.unwrap_or((self.unplaced + UNPLACED_GAP).next_multiple_of(align) + cx.shift * align);
        if place.is_none() {
            self.unplaced = start.saturating_add(size);
        }
        if self.unplaced > cx.program.regions.unplaced.end - (1 << 26) {
            return Err(Stop::unsupported("a frame of more than 190 MiB"));
        }
        let range = start..start + size;
        self.locals.push(Local {
            object,
            range,
            align,
            is_placed: place.is_some(),
            life: Life::Private,
            bytes: Rc::default(),
        });
        Ok(Scalar { origin: Some(object), ..cx.pointer(start).into() })
    }

    /// Follows an edge, and counts the round if it closes a loop.
    pub fn jump(&mut self, cx: &Context, to: BlockId, facts: usize) -> Result<(), Stop> {
        let block = &cx.subject.function.blocks[to];
        let incoming = |phi: &Inst| {
            self.value(cx, phi.operands[phi.blocks.iter().position(|&from| from == self.block).unwrap_or(0)])
        };
        let values: Vec<Value> = block.phis().map(incoming).collect::<Result<_, _>>()?;
        self.index = values.len();
        block
            .phis()
            .zip(values)
            .for_each(|(phi, value)| phi.result.into_iter().for_each(|id| self.values[id] = Some(value.clone())));
        let cfg = &cx.subject.cfg;
        if cx.s.is_concrete {
            cx.subject.reached_blocks.borrow_mut()[to] = true;
        } else if cfg.is_retreating(self.block, to) {
            let old = self.trips.get(&to).copied().unwrap_or_default();
            self.trips.insert(to, Trips { all: old.all + 1, chosen: old.chosen + u32::from(facts > old.facts), facts });
        } else if cfg.predecessors[to].iter().any(|&from| cfg.is_retreating(from, to)) {
            self.trips.insert(to, Trips { facts, ..Trips::default() });
        }
        self.block = to;
        Ok(())
    }

    /// Goes on after an instruction that has a result, or none.
    pub fn complete(&mut self, cx: &Context, inst: &Inst, value: Option<Value>, facts: usize) -> Result<(), Stop> {
        inst.result.into_iter().for_each(|id| self.values[id] = value.clone());
        self.index += 1;
        inst.blocks.first().map_or(Ok(()), |&next| self.jump(cx, next, facts))
    }
}

/// Returns whether it has entered a block.
pub fn step<'a>(cx: &Context, function: &'a ir::Function, state: &mut State<'a>) -> Result<bool, Stop> {
    let inst = &function.blocks[state.source.block].insts[state.source.index];
    let (facts, State { path, source: activation, memories, .. }) = (state.path.facts.len(), &mut *state);
    let typed =
        |&operand: &ir::Value| Ok((function.type_of(operand, cx.program.module), activation.value(cx, operand)?));
    let operands: Operands = inst.operands.iter().map(typed).collect::<Result<_, _>>()?;
    let mut memory = SourceMemory { cx, path, activation, memories, inst };
    let outcome =
        if memory.activation.inline.is_some() { assembly::step(&mut memory) } else { execute(&mut memory, &operands) };
    // What an instruction has assumed before it asks a question holds whatever the answer is.
    state.path.assumptions.append(&mut cx.s.assumptions.borrow_mut());
    cx.steps.set(cx.steps.get() + 1);
    match outcome? {
        Outcome::Value(value) => state.source.complete(cx, inst, Some(value), facts)?,
        Outcome::Nothing => state.source.complete(cx, inst, Some([].into()), facts)?,
        Outcome::Jump(to) => state.source.jump(cx, to, facts)?,
        Outcome::Event(kind) => {
            (state.pending, state.pending_since) = (Some(Rc::new(Event { inst, kind })), cx.steps.get());
            return Ok(false);
        }
        Outcome::Running => return Ok(false),
    }
    Ok(inst.is_terminator())
}

fn execute(memory: &mut SourceMemory, operands: &Operands) -> Result<Outcome, Stop> {
    let (cx, inst, terms) = (memory.cx, memory.inst, memory.cx.terms);
    let first = || operands[0].1[0];
    let pick = |mut cases: &mut dyn Iterator<Item = (Term, BlockId)>| {
        let value = cx.s.defined(&first())?;
        let found = (&mut cases).find_map(|(case, to)| {
            memory.path.decide(terms, terms.eq(value, case)).map(|holds| holds.then_some(to)).transpose()
        });
        found.transpose()
    };
    Ok(match &inst.opcode {
        Opcode::Branch if operands.is_empty() => Outcome::Jump(inst.blocks[0]),
        Opcode::Branch => Outcome::Jump(pick(&mut [(TRUE, inst.blocks[0])].into_iter())?.unwrap_or(inst.blocks[1])),
        Opcode::Switch => {
            let cases = operands[1..].iter().map(|case| case.1[0].term);
            Outcome::Jump(pick(&mut cases.zip(inst.blocks[1..].iter().copied()))?.unwrap_or(inst.blocks[0]))
        }
        Opcode::IndirectBranch => {
            let label = |&to: &BlockId| (cx.pointer((cx.s.address)(Object::Label(cx.subject.id, to))), to);
            let is_placed = |&to: &BlockId| cx.subject.place(Object::Label(cx.subject.id, to)).is_some();
            let unknown = || Stop::Inconclusive("the address of a label is not known".into());
            let stray = if inst.blocks.iter().all(is_placed) { Stop::Undefined } else { unknown() };
            Outcome::Jump(pick(&mut inst.blocks.iter().map(label))?.ok_or(stray)?)
        }
        Opcode::Unreachable => return Err(Stop::Undefined),
        Opcode::Return => Outcome::Event(EventKind::Return(operations::return_value(memory, operands.first())?)),
        Opcode::Resume | Opcode::LandingPad { .. } => return Err(Stop::unsupported("an exception")),
        Opcode::Fence(_) => Outcome::Nothing,
        &Opcode::Alloca { element, align } => {
            Outcome::Value([alloca(memory, element, align, operands.first().map(|count| count.1[0]))?].into())
        }
        Opcode::Call(..) => return operations::call(memory, operands),
        Opcode::Load(_) | Opcode::Store(_) | Opcode::AtomicUpdate(..) | Opcode::CompareExchange(_) | Opcode::VaArg => {
            Outcome::Value(operations::access(memory, operands)?)
        }
        _ => Outcome::Value(compute(memory, operands)?),
    })
}

fn alloca(
    memory: &mut SourceMemory,
    element: ir::TypeId,
    align: Option<u64>,
    count: Option<Scalar>,
) -> Result<Scalar, Stop> {
    let (cx, layout) = (memory.cx, memory.cx.program.layout);
    let count = count.map_or(Ok(Term::constant(64, 1)), |count| cx.s.defined(&count))?;
    let size = count.value().and_then(|count| layout.size(element).checked_mul(count.try_into().ok()?));
    let is_fixed = memory.inst.operands.iter().all(|count| count.as_local().is_none())
        && memory.activation.block == crate::support::ENTRY;
    let dynamic = memory.activation.locals.iter().filter(|local| matches!(local.object, Object::Local(_, 1..)));
    let Some(size) = size.filter(|&size| {
        is_fixed || cx.s.is_concrete && size <= LARGEST_DYNAMIC_OBJECT && dynamic.count() < MOST_DYNAMIC_OBJECTS
    }) else {
        return Err(Stop::Inconclusive("the frame's size varies".into()));
    };
    let serial = if is_fixed { 0 } else { 1 + memory.activation.locals.len() as u32 };
    let object = Object::Local(memory.inst.result.unwrap_or_default(), serial);
    memory.activation.allocate(cx, object, size, align.unwrap_or(layout.align(element)))
}

/// An instruction that only computes, though it may lose track of what a pointer is derived from.
fn compute(memory: &mut SourceMemory, operands: &Operands) -> Result<Value, Stop> {
    let (cx, inst) = (memory.cx, memory.inst);
    let is_local = |scalar: &Scalar| matches!(scalar.origin, Some(Object::Local(..)));
    let has_local = || operands.iter().any(|operand| operand.1.iter().any(is_local));
    match inst.opcode {
        Opcode::Select if has_local() && operands[0].1.len() == 1 => {
            let condition = operands[0].1[0];
            let holds = Scalar { term: Term::truth(memory.path.decide(cx.terms, condition.term)?), ..condition };
            return source::compute(
                &cx.s,
                inst,
                &[(operands[0].0, [holds].into()), operands[1].clone(), operands[2].clone()],
            );
        }
        Opcode::Cast(CastOp::PointerToInt) | Opcode::Select | Opcode::ExtractElement | Opcode::InsertElement
            if has_local() =>
        {
            operands.iter().for_each(|operand| memory.escape(&operand.1));
            memory.activation.is_exposed |= matches!(inst.opcode, Opcode::Cast(_));
        }
        Opcode::ElementPointer(_)
            if cx.s.is_concrete
                && inst.flags.contains(ir::Flags::IN_BOUNDS)
                && let [base @ Scalar { origin: None, .. }] = operands[0].1[..] =>
        {
            let leaves_variable = |result: &Scalar| {
                let [low, high] = [base.term.min(result.term), base.term.max(result.term)].map(|end| end.offset as u64);
                cx.program.regions.image.contains(&(result.term.offset as u64))
                    && low < high
                    && !cx.program.is_in_one_variable(low, high - low)
            };
            let results = source::compute(&cx.s, inst, operands)?;
            return Ok(results
                .iter()
                .map(|&own| if leaves_variable(&own) { Scalar { poison: TRUE, ..own } } else { own })
                .collect());
        }
        Opcode::Compare(predicate) if cx.s.is_concrete && has_local() => {
            let is_open = |(own, other): (&Scalar, &Scalar)| {
                let local = memory
                    .activation
                    .locals
                    .iter()
                    .rfind(|local| own.origin == Some(local.object) && other.origin != own.origin);
                local.is_some_and(|local| {
                    match (local.range.start..=local.range.end).contains(&(other.term.offset as u64)) {
                        true => local.life <= Life::Private || other.origin.is_some(),
                        false => !matches!(predicate, ir::IntPredicate::Eq | ir::IntPredicate::Ne),
                    }
                })
            };
            if operands[0]
                .1
                .iter()
                .zip(&*operands[1].1)
                .any(|(one, other)| is_open((one, other)) || is_open((other, one)))
            {
                cx.doubt.set(Some("a local's address is compared with another object's"));
            }
        }
        Opcode::Cast(CastOp::IntToPointer) if memory.activation.is_exposed => {
            cx.doubt.set(Some("a pointer is made from a local's address"))
        }
        _ => {}
    }
    source::compute(&cx.s, inst, operands)
}
