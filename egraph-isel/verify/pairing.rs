//! Walks the selected code and the finished code together, and gathers what must be equal.

use smallvec::SmallVec;

use super::equations::{Edge, Equation, Graph, Prover, Segment, Site};
use super::machine::{Checked, Machine, Position, Setting};
use super::selected::{Event, Selected};
use super::state::State;
use super::values::{Atom, Place};
use crate::code::{Guard, Inst, Opcode, Operand};
use crate::ops::Op;
use crate::rules::{Isa, Register};
use crate::support::{BitSet, BlockId, ENTRY, Map};
use crate::symbolic::Term;
use crate::target::Step;

/// Right code needs few segments for each block, and few steps for each value in a segment.
const SEGMENTS_PER_ITEM: usize = 16;
const STEPS_PER_EDGE: usize = 1000;

/// The anchors that hold known addresses, with their heights.
type Heights = SmallVec<[(Register, i64); 2]>;

/// What is wrong, and in which block of the selected code.
pub type Mismatch = (&'static str, BlockId);

struct Obligation {
    segment: usize,
    goals: SmallVec<[Equation; 2]>,
    what: &'static str,
    /// It holds anyway unless something writes one of these.
    units: BitSet,
}

struct Pairing<'a> {
    setting: &'a Setting<'a>,
    graph: Graph<'a>,
    starts: indexmap::IndexSet<(BlockId, Position, Heights), fxhash::FxBuildHasher>,
    obligations: Vec<Obligation>,
    /// By instruction: whether paths come together there.
    is_join: Vec<bool>,
    /// Where the blocks have come to stand that tables and labels name.
    addressed: Map<BlockId, Vec<BlockId>>,
    /// The segment that is running.
    segment: usize,
    /// By block: whether its branch is taken to be gone.
    is_dropped: Vec<bool>,
}

/// How to guess which parts of both sides belong together. A wrong guess fails; it lets no wrong code pass.
#[derive(Clone, Copy)]
pub struct Approach {
    /// How many steps a choice between equations may look ahead.
    pub foresight: u32,
    /// A branch whose sides meet at once is taken to be gone, even if the next one tests the same.
    pub drops_idle_branches: bool,
    /// See [`Graph::patience`].
    pub patience: u32,
}

pub fn compare<'a>(setting: &'a Setting<'a>, selected: &'a Selected<'a>, approach: Approach) -> Result<(), Mismatch> {
    let Approach { foresight, drops_idle_branches, patience } = approach;
    let graph =
        Graph { values: setting.values, selected, segments: Vec::new(), edges: Vec::new(), foresight, patience };
    let (starts, obligations, is_join) = (Default::default(), Vec::new(), joins(setting));
    let mut pairing = Pairing {
        setting,
        graph,
        starts,
        obligations,
        is_join,
        addressed: addressed(setting, selected),
        segment: 0,
        is_dropped: idle_branches(selected, setting.values.records.isa)
            .into_iter()
            .map(|is_idle| is_idle && drops_idle_branches)
            .collect(),
    };
    pairing.segment_at((ENTRY, Position::default(), [(setting.conventions.stack_pointer, 0)][..].into()));
    while let Some((block, position, heights)) = pairing.starts.get_index(pairing.segment).cloned() {
        let mut machine =
            Machine { setting, position, state: State::new(setting.values), steps: 0, returns: Vec::new() };
        heights.into_iter().for_each(|(register, height)| {
            machine.state.write(setting.values, register, &[setting.values.top.plus(height as u128)])
        });
        pairing.run(block, machine).map_err(|what| (what, block))?;
        pairing.segment += 1;
        if pairing.segment > SEGMENTS_PER_ITEM * (selected.blocks.len() + setting.own.insts.len()) {
            return Err(("the stack pointer drifts", block));
        }
    }
    let (Pairing { graph, obligations, .. }, mut prover) = (pairing, Prover::default());
    let values = selected.function.banks.len();
    let mut fuel = ((STEPS_PER_EDGE + values) * (graph.edges.len() + 64)).try_into().unwrap_or(u32::MAX);
    for Obligation { segment, goals, what, units } in obligations {
        if (units == BitSet::ALL || units.intersects(setting.written.get()))
            && prover.prove(&graph, Site { segment, edge: None }, &goals, &mut fuel, false) != Some(true)
        {
            return Err((what, graph.segments[segment].block));
        }
    }
    Ok(())
}

fn joins(setting: &Setting) -> Vec<bool> {
    let (listing, isa) = (setting.own, setting.values.records.isa);
    let mut ways = vec![0; listing.insts.len() + 1];
    for (index, inst) in listing.insts.iter().enumerate() {
        let is_jump = setting.conventions.jumps.iter().any(|&jump| inst.is(jump));
        ways[index + 1] +=
            u32::from(!is_jump && !matches!(inst.effect(isa), Some(Op::Return | Op::TailCall | Op::Jump)));
        inst.operands
            .iter()
            .filter_map(|operand| listing.index(operand.as_label()?).ok())
            .for_each(|target| ways[target] += 1);
    }
    listing.code.addressed_labels().filter_map(|label| listing.index(label).ok()).for_each(|target| ways[target] += 2);
    ways.into_iter().map(|count| count > 1).collect()
}

/// By block: whether it ends in a branch whose sides do nothing before they meet, if only by further such branches.
fn idle_branches(selected: &Selected, isa: &Isa) -> Vec<bool> {
    let blocks = &selected.function.blocks;
    let mut is_idle = vec![false; blocks.len()];
    // Where control first does something after it has entered a block, with the arguments that it brings there.
    let mut ends = Vec::from_iter((0..blocks.len()).map(|id| (BlockId::new(id), &[][..])));
    for &id in selected.cfg.order.iter().rev() {
        let (block, summary) = (&blocks[id], selected.blocks[id].as_ref().expect("it can be reached"));
        let sides = Vec::from_iter(
            block
                .edges
                .iter()
                .map(|edge| if edge.args.is_empty() { ends[edge.target] } else { (edge.target, &edge.args[..]) }),
        );
        is_idle[id] = block.terminator().effect(isa) == Some(Op::Branch) && sides[0] == sides[1];
        let passes_on = is_idle[id] || block.terminator().opcode == Opcode::Jump && sides.len() == 1;
        let loads = summary.loads + summary.events.iter().map(|event| event.loads).sum::<u32>();
        if passes_on && loads == 0 && summary.events.len() == usize::from(is_idle[id]) {
            ends[id] = sides[0];
        }
    }
    is_idle
}

fn addressed(setting: &Setting, selected: &Selected) -> Map<BlockId, Vec<BlockId>> {
    let [before, after] = [&selected.function.info, &setting.own.code.info].map(|info| {
        info.tables
            .iter()
            .flat_map(|table| table.targets.iter().copied())
            .chain(info.labels.iter().map(|label| label.1))
    });
    let mut addressed: Map<BlockId, Vec<BlockId>> = Map::default();
    for (block, label) in before.zip(after) {
        let labels = addressed.entry(block).or_default();
        labels.extend((!labels.contains(&label)).then_some(label));
    }
    addressed
}

impl<'a> Pairing<'a> {
    fn segment_at(&mut self, start: (BlockId, Position, Heights)) -> usize {
        let (block, (index, is_new)) = (start.0, self.starts.insert_full(start));
        self.graph.segments.extend(is_new.then(|| Segment { block, entries: Vec::new() }));
        index
    }

    fn require(&mut self, what: &'static str, goals: impl IntoIterator<Item = Equation>) {
        self.obligations.push(Obligation {
            segment: self.segment,
            goals: goals.into_iter().collect(),
            what,
            units: BitSet::ALL,
        });
    }

    fn require_all(&mut self, what: &'static str, expected: &[Term], found: &[Term]) -> Checked {
        self.require(what, expected.iter().zip(found).map(|(&left, &right)| [left, right]));
        if expected.len() == found.len() { Ok(()) } else { Err(what) }
    }

    fn settle(&mut self, machine: &mut Machine) {
        if !machine.returns.is_empty() {
            self.require("an outlined sequence loses its way back", std::mem::take(&mut machine.returns));
        }
    }

    fn run(&mut self, id: BlockId, mut machine: Machine<'a>) -> Checked {
        let (selected, isa) = (self.graph.selected, self.setting.values.records.isa);
        let (summary, block) =
            (selected.blocks[id].as_ref().expect("it can be reached"), &selected.function.blocks[id]);
        let (mut landing, mut has_jumped) = (None, false);
        for (index, event) in summary.events.iter().enumerate() {
            machine.position.owed += event.loads;
            let steps = machine.steps;
            machine.advance(|_| false)?;
            self.settle(&mut machine);
            if event.inst.effect(isa) == Some(Op::Branch) {
                return self.branch(id, event, machine);
            }
            let inst = machine.inst().filter(|inst| !machine.opens_guard(inst)).ok_or("an effect is missing")?;
            if machine.position.owed > 0 {
                return Err("a load is missing");
            }
            if let Opcode::Assembly(number) = event.inst.opcode {
                let targets = self.statement(event, inst, &mut machine)?;
                if landing.is_some_and(|pad| machine.steps != steps || targets.get(1) != Some(&pad)) {
                    return Err("an exception lands in the wrong place");
                }
                if has_jumped && machine.steps != steps {
                    return Err("an `asm goto` jumps over code");
                }
                has_jumped = selected.function.info.assemblies[number as usize].jumps();
                machine.state.memory = self.setting.values.atom(Atom::After(index), 1);
                if std::ptr::eq(event.inst, block.terminator()) {
                    return (0..block.edges.len()).try_for_each(|edge| {
                        self.leave_for(id, edge, machine.clone(), targets.get(edge).copied().filter(|_| edge > 0))
                    });
                }
                continue;
            }
            self.effect(event, inst, &mut machine)?;
            landing = inst.landing().map(|landing| landing.1);
            if event.inst.unwind.is_some() != landing.is_some() {
                return Err("a call has lost its landing pad");
            }
            if event.inst.effect(isa) != Some(Op::SetStackPointer) {
                machine.state.memory = self.setting.values.atom(Atom::After(index), 1);
            }
        }
        machine.position.owed += summary.loads;
        for (index, edge) in block.edges.iter().enumerate() {
            match self.addressed.get(&edge.target).filter(|_| block.terminator().effect(isa) == Some(Op::Jump)).cloned()
            {
                Some(labels) => {
                    labels.into_iter().try_for_each(|label| self.leave_for(id, index, machine.clone(), Some(label)))?
                }
                None if block.terminator().opcode == Opcode::Jump => self.leave(id, index, machine.clone(), None)?,
                None => return Err("no table or label names the target of a jump"),
            }
        }
        Ok(())
    }

    fn leave_for(&mut self, id: BlockId, index: usize, mut machine: Machine<'a>, label: Option<BlockId>) -> Checked {
        machine.position.index = label.map_or(Ok(machine.position.index), |label| self.setting.own.index(label))?;
        self.leave(id, index, machine, None)
    }

    /// Before a join, the code runs on to where its own paths come together. Any place would do, but cost more.
    fn leave(
        &mut self,
        id: BlockId,
        index: usize,
        mut machine: Machine<'a>,
        fact: Option<(Equation, Term)>,
    ) -> Checked {
        let (selected, Setting { values, conventions, anchors, .. }) = (self.graph.selected, self.setting);
        let (block, is_join) = (&selected.function.blocks[id], |machine: &Machine| {
            machine.position.host.is_none() && self.is_join[machine.position.index]
        });
        let (target, scratch) = (block.edges[index].target, conventions.scratch.first().copied());
        let is_lone = selected.cfg.predecessors[target].len() == 1;
        if !is_lone {
            let needs_scratch = |machine: &Machine| {
                machine.inst().is_some_and(|inst| {
                    inst.operands.iter().any(|operand| operand.as_register() == scratch && scratch.is_some())
                })
            };
            let least = usize::from(block.insts.len() > 1);
            machine.advance(|machine| is_join(machine) && machine.steps >= least && !needs_scratch(machine))?;
            self.settle(&mut machine);
        }
        machine.forget_guard();
        let is_needed =
            |register| is_lone || Some(register) != scratch || self.is_read_next(machine.position, register);
        let kept = anchors.iter().filter(|&&register| is_needed(register));
        let heights =
            kept.filter_map(|&register| Some((register, values.height(machine.read(register)[0])?))).collect();
        let to = self.segment_at((target, machine.position, heights));
        self.graph.segments[to].entries.push(self.graph.edges.len());
        self.graph.edges.push(Edge { from: self.segment, index, state: machine.state, fact });
        Ok(())
    }

    /// Whether the code from here to the next join reads a register before it writes it.
    fn is_read_next(&self, position: Position, register: Register) -> bool {
        let (isa, own) = (self.setting.values.records.isa, Operand::Register(register));
        let ahead = self.setting.own.insts.iter().zip(&self.is_join).skip(position.index).enumerate();
        let mut straight = ahead.take_while(|&(step, (_, &is_join))| step == 0 || !is_join).map(|found| found.1.0);
        position.host.is_none()
            && straight.find(|inst| inst.operands.contains(&own)).is_some_and(|inst| inst.sources(isa).contains(&own))
    }

    /// A branch has become a branch or a guard, or else nothing, if both of its sides have come to do the same.
    fn branch(&mut self, id: BlockId, event: &Event, machine: Machine<'a>) -> Checked {
        let (values, isa) = (self.setting.values, self.setting.values.records.isa);
        let (condition, mut sides) = (values.apply(event.inst, &event.inputs)[0], [machine.clone(), machine]);
        let (mut facts, mut outcome, machine) = ([None; 2], condition.value(), &sides[0]);
        let found = machine.inst().filter(|_| machine.position.owed == 0).and_then(|inst| match inst.flags.guard {
            Some(guard) if machine.opens_guard(inst) => Some((inst, machine.read(guard.register)[0], SmallVec::new())),
            _ if inst.effect(isa) == Some(Op::Branch) => {
                Some(machine.inputs(inst)).map(|inputs| (inst, values.apply(inst, &inputs)[0], inputs))
            }
            _ => None,
        });
        let site = Site { segment: self.segment, edge: None };
        let agrees = |own: Term| self.graph.is_plausible(site, &[[condition, own]], &mut { self.graph.foresight });
        if let Some((inst, own, inputs)) = found
            && !self.is_dropped[id]
            && let Some(holding) = [own, own.negated()].into_iter().position(agrees)
        {
            self.require("a branch tests another value", [[condition, own.plus(holding as u128)]]);
            outcome = outcome.or(own.plus(holding as u128).value());
            for (edge, side) in sides.iter_mut().enumerate() {
                let (holds, here) = (edge == holding, side.position.index);
                match inst.flags.guard {
                    Some(Guard { register, .. }) if side.opens_guard(inst) => {
                        side.position.known = Some((Guard { register, sense: holds }, here))
                    }
                    _ => {
                        side.position.index = here + 1;
                        if holds {
                            side.take_branch(inst)?;
                        }
                        side.spoil(inst.record(isa).map(|record| record.writes).unwrap_or_default());
                        side.steps += 1;
                    }
                }
                facts[edge] = self.fact(event, &inputs, edge == 0);
            }
        } else {
            facts = [true, false].map(|holds| self.fact(event, &event.inputs, holds));
        }
        // The edge that a constant condition rules out is never taken, and a pass may have concluded anything there.
        let mut edges = sides.into_iter().zip(facts).enumerate().filter(|own| outcome != Some(own.0 as u128));
        edges.try_for_each(|(edge, (side, fact))| self.leave(id, edge, side, fact))
    }

    /// What equals a number on one side of a branch. `found` has the inputs of the finished branch.
    fn fact(&mut self, event: &Event, found: &[Term], holds: bool) -> Option<(Equation, Term)> {
        let Opcode::Machine(id) = event.inst.opcode else { return None };
        let (bits, _) = self
            .setting
            .values
            .records
            .shape(id)
            .equality
            .filter(|own| own.1 == holds && found.len() == event.inputs.len())?;
        let tested = usize::from(event.inputs.len() > 1 && event.inputs[0].node.is_none());
        let (value, number) =
            (event.inputs[tested], event.inputs.get(1 - tested).map_or(Some(0), |other| other.value())?);
        let is_whole = bits == value.bits || self.graph.selected.is_narrow(event.inst.operands[tested], bits);
        let fact = ([value, found[tested]], value.like(Term::constant(bits, number).offset));
        (is_whole && value.node.and(found[tested].node).is_some())
            .then(|| self.require("a branch tests another value", [fact.0]))
            .map(|()| fact)
    }

    fn effect(&mut self, event: &Event, inst: &'a Inst, machine: &mut Machine<'a>) -> Checked {
        let (Setting { values, conventions, .. }, isa) = (self.setting, self.setting.values.records.isa);
        let (wanted, mut effect, mut inputs) = (event.inst.effect(isa), inst.effect(isa), machine.inputs(inst));
        let (is_nested, routine) = (machine.position.back.is_some(), machine.frame_routine(inst));
        if let Some(steps) =
            routine.or_else(|| (effect == Some(Op::Return)).then(|| Step::from(inst.clone()).expand(isa).into_vec()))
        {
            machine.run_steps(&steps)?;
            (effect, inputs) = (Some(Op::Return), SmallVec::new());
        }
        if inst.flags.is_private && effect == Some(Op::TailCall) && !is_nested {
            machine.write(machine.link()?, &inputs);
            (effect, inputs) = (Some(Op::Return), SmallVec::new());
        }
        if is_nested && effect == Some(Op::TailCall) {
            machine.check_way_back()?;
            self.settle(machine);
            effect = Some(Op::Call);
        }
        let fingerprint = |inst: &Inst| {
            if let Opcode::Machine(id) = inst.opcode {
                values.records.shape(id).parts.first().map(|part| part.fingerprint)
            } else {
                None
            }
        };
        let is_transfer = matches!(effect, Some(Op::Call | Op::TailCall | Op::Return));
        if effect != wanted || !is_transfer && fingerprint(inst) != fingerprint(event.inst) {
            return Err("an effect is missing, or out of order");
        }
        self.require_all("an effect has a wrong operand", &event.inputs, &inputs)?;
        self.passed(event, machine)?;
        let height = values.height(machine.read(conventions.stack_pointer)[0]);
        let is_lower =
            |height: i64| height < self.setting.objects.bottom && height % conventions.stack_align as i64 == 0;
        match effect {
            // A routine has a frame of its own.
            Some(Op::Call) if is_nested && !self.setting.passes_on_stack && height.is_some_and(is_lower) => {}
            Some(Op::Call | Op::StackPointer) => self.require_all(
                "the stack pointer is wrong",
                &[event.bottom],
                &machine.read(conventions.stack_pointer),
            )?,
            Some(Op::SetStackPointer) => machine.write(conventions.stack_pointer, &inputs),
            Some(Op::Return | Op::TailCall) if conventions.fixed_frame.is_none() => self.preserved(machine),
            _ => {}
        }
        machine.spoil(inst.record(isa).map(|record| record.writes).unwrap_or_default());
        if effect == Some(Op::Call) {
            self.setting.written.set(self.setting.written.get() | conventions.clobbered);
            machine.state.call(values, conventions.clobbered);
        }
        self.results(event, inst, machine);
        if inst.effect(isa) == Some(Op::TailCall) && is_nested {
            machine.go_back()
        } else {
            machine.position.index += 1
        }
        machine.steps += 1;
        Ok(())
    }

    fn passed(&mut self, event: &Event, machine: &Machine) -> Checked {
        event.passed.iter().try_for_each(|(register, cells)| {
            self.require_all("a register holds a wrong argument or result", cells, &machine.read(*register))
        })
    }

    fn results(&self, event: &Event, inst: &Inst, machine: &mut Machine) {
        let (values, isa) = (self.setting.values, self.setting.values.records.isa);
        let result =
            event.inst.result(isa).and_then(Operand::as_virtual).zip(inst.result(isa).and_then(Operand::as_register));
        for &(value, register) in result.iter().chain(event.inst.outputs()) {
            machine.write(register, &values.filled(register, |cell| Atom::Made(value, cell)));
        }
    }

    fn preserved(&mut self, machine: &Machine) {
        let Setting { values, conventions, .. } = self.setting;
        self.require("the stack pointer is not restored", [[values.top, machine.read(conventions.stack_pointer)[0]]]);
        for &cell in conventions.preserved.iter().flat_map(|&register| values.records.file.cells(register)) {
            let (bits, units) = (values.records.file.bits[cell], BitSet::of(values.records.file.units[cell]));
            if units.intersects(conventions.reserved) {
                continue;
            }
            let goals = [[values.atom(Atom::Initial(cell), bits), machine.state.get(values, Place::Cell(cell), bits)]]
                [..]
                .into();
            self.obligations.push(Obligation {
                segment: self.segment,
                goals,
                what: "a preserved register is not restored",
                units,
            });
        }
    }

    /// Inline assembly is taken at its word. Returns the labels of its block's edges.
    fn statement(&mut self, event: &Event, mark: &Inst, machine: &mut Machine<'a>) -> Checked<&'a [BlockId]> {
        let (listing, Opcode::Assembly(number)) = (self.setting.own, mark.opcode) else {
            return Err("inline assembly is missing");
        };
        let (inst, targets) = &listing.code.history.as_ref().expect("it is being verified").statements[number as usize];
        if inst.opcode != event.inst.opcode {
            return Err("inline assembly is out of order");
        }
        self.require_all("inline assembly has a wrong operand", &event.inputs, &machine.inputs(inst))?;
        self.passed(event, machine)?;
        machine.spoil(event.inst.clobbers());
        self.results(event, inst, machine);
        machine.position.index +=
            1 + listing.insts[machine.position.index..].iter().take_while(|inst| inst.opcode != Opcode::Jump).count();
        Ok(targets)
    }
}
