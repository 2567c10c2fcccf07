//! Fills the bundle of a branch with the first instructions of a side, where that side then takes one bundle less.
//!
//! What would harm the other side goes under the branch's guard. A side that only branches again gives up its comparison,
//! and its jump becomes the second of the bundle.

use crate::machine::bundle::{dependences, schedule_run};
use crate::machine::liveness::live_in;
use crate::machine::prelude::*;

/// Code grows by a word or two, which a side must run often enough to pay for.
const RAREST: f32 = 0.1;
const LONGEST_RUN: usize = 24;

struct Filler<'a> {
    machine: &'a dyn Machine,
    bundler: &'a dyn Bundler,
    isa: &'a Isa,
    /// What no instruction may write early: the registers of the caller, of the frame and of expansions.
    kept: BitSet,
    has_ordered_accesses: bool,
}

/// A side of a branch that nothing else leads to.
struct Side<'a> {
    block: &'a Block,
    /// Whether the branch takes it when its condition holds.
    is_first: bool,
    /// What the other side reads.
    live: BitSet,
    /// What it reads or writes itself, or passes on.
    touched: BitSet,
    /// Whether it stands next, and is itself followed by one of its own sides.
    is_in_line: bool,
}

pub fn fill_branch_bundles(function: &mut MachineFunction, order: &[BlockId], machine: &dyn Machine) {
    let Some(bundler) = machine.bundler().filter(|_| !function.for_size()) else { return };
    let (isa, conventions, cfg) = (machine.isa(), machine.conventions(), function.cfg());
    let frame = [conventions.stack_pointer, conventions.frame_pointer];
    let kept = conventions.scratch.iter().chain(&frame).map(|&register| isa.registers.units(register)).collect();
    let filler = Filler { machine, bundler, isa, kept, has_ordered_accesses: function.info.has_ordered_accesses };
    let mut is_lone = Vec::from_iter(cfg.predecessors.iter().map(|from| from.len() == 1));
    function.addressed_blocks().for_each(|block| is_lone[*block] = false);
    let (mut live, unsaved) = (live_in(function, &cfg, machine), unsaved(function, &cfg, machine));
    for (place, &id) in order.iter().enumerate() {
        let block = &function.blocks[id];
        // The branch that closes a loop shows how to count its rounds.
        if block.terminator().effect(isa) != Some(Op::Branch)
            || block.body().is_empty() && block.terminator().operands.len() == 2
            || block.edges.iter().any(|edge| cfg.is_retreating(id, edge.target))
        {
            continue;
        }
        let likelier = usize::from(block.edges[1].probability > block.edges[0].probability);
        let filled = [likelier, 1 - likelier].into_iter().find_map(|edge| {
            let [own, other] = [edge, 1 - edge].map(|edge| block.edges[edge].target);
            let next = &function.blocks[own];
            let leads_on = next.edges.iter().any(|edge| Some(&edge.target) == order.get(place + 2));
            let is_in_line = order.get(place + 1) == Some(&own) && leads_on;
            let touched = live[own] | next.insts.iter().map(|inst| machine.writes(inst)).collect();
            let side = Side { block: next, is_first: edge == 0, live: live[other] | unsaved[id], touched, is_in_line };
            (is_lone[own] && next.frequency >= RAREST).then(|| Some((own, filler.fill(block, &side)?)))?
        });
        if let Some((side, [above, below])) = filled {
            live[side] |= above.iter().map(|inst| machine.writes(inst)).collect();
            (function.blocks[id].insts, function.blocks[side].insts) = (above, below);
        }
    }
}

/// For each block, the caller's registers that no frame is sure to have saved at its end. They are live, though no
/// instruction reads them.
fn unsaved(function: &MachineFunction, cfg: &Cfg, machine: &dyn Machine) -> Vec<BitSet> {
    let units = |&register: &Register| machine.isa().registers.units(register);
    let preserved: BitSet = machine.conventions().preserved.iter().map(units).collect();
    let mut left = vec![preserved; function.blocks.len()];
    for &id in &cfg.order {
        let earlier = cfg.predecessors[id].iter().filter(|&&from| !cfg.is_retreating(from, id));
        left[id] = if id == ENTRY { preserved } else { earlier.map(|&from| left[from]).collect() };
        for unwind in function.blocks[id].insts.iter().filter_map(|inst| inst.unwind.as_deref()) {
            match unwind {
                Unwind::Frame { saved, .. } => {
                    left[id] = left[id].without(saved.iter().map(|own| units(&own.0)).collect())
                }
                Unwind::Leave(_) => left[id] = preserved,
                _ => {}
            }
        }
    }
    left
}

impl Filler<'_> {
    /// The new instructions of both blocks.
    fn fill(&self, block: &Block, side: &Side) -> Option<[Vec<Inst>; 2]> {
        let insts = &side.block.insts;
        let length = insts.iter().position(|inst| !self.is_plain(inst))?;
        let run = &insts[..length + usize::from(insts[length].record(self.isa).is_some())];
        let bundles = self.schedule(run)?;
        let (moved, rest) = match bundles[..] {
            [_] if length + 1 == insts.len() && side.is_in_line => self.second_jump(side)?,
            [first, _, ..] => {
                let heads = self.heads(run, first, bundles.len())?;
                let part = |is_head| {
                    let members = insts.iter().enumerate().filter(|own| heads.contains(own.0) == is_head);
                    Vec::from_iter(members.map(|own| own.1.clone()))
                };
                (part(true), part(false))
            }
            _ => return None,
        };
        let moved = Vec::from_iter(moved.into_iter().map(|inst| inst.from_source(0)));
        let start = block.body().iter().rposition(|inst| !self.is_plain(inst)).map_or(0, |last| last + 1);
        let joins = if bundles.len() == 1 { &rest[..] } else { &[] };
        let count = self.schedule(&block.insts[start..])?.len();
        let endings = [self.speculated(block, side, &moved), self.guarded(block, side, &moved)];
        let fits = |ending: &Vec<Inst>| {
            self.schedule(&[&block.body()[start..], ending, joins].concat()).is_some_and(|own| own.len() <= count)
        };
        Some([[block.body(), &endings.into_iter().flatten().find(fits)?].concat(), rest])
    }

    fn is_plain(&self, inst: &Inst) -> bool {
        inst.record(self.isa).is_some_and(|record| matches!(record.effect, None | Some(Op::Load | Op::Store)))
    }

    fn schedule(&self, run: &[Inst]) -> Option<Vec<u64>> {
        (run.len() <= LONGEST_RUN).then(|| schedule_run(run, self.isa, self.bundler))?
    }

    /// The fewest members of a run's first bundle without which it is shorter.
    fn heads(&self, run: &[Inst], first: u64, count: usize) -> Option<BitSet> {
        let before = self.precedence(run);
        let shortens = |heads: u64| {
            let rest = Vec::from_iter((0..run.len()).filter(|own| heads >> own & 1 == 0).map(|own| run[own].clone()));
            heads != 0 && self.schedule(&rest).is_some_and(|bundles| bundles.len() < count)
        };
        let add_if_free = |heads: u64, index: usize| heads | u64::from(before[index] & !heads == 0) << index;
        let mut heads = Some(BitSet::from(first).iter().fold(0, add_if_free)).filter(|&all| shortens(all))?;
        for index in (0..run.len()).rev().filter(|index| first >> index & 1 != 0) {
            let fewer = heads & !(1 << index);
            let is_needed = BitSet::from(fewer).iter().any(|other| before[other] >> index & 1 != 0);
            if fewer != heads && !is_needed && shortens(fewer) {
                heads = fewer;
            }
        }
        Some(heads.into())
    }

    /// For each instruction, those that it may not pass. Only the bundler lets an access pass a store.
    fn precedence(&self, run: &[Inst]) -> Vec<u64> {
        let mut before = dependences(run, self.isa);
        for (later, earlier) in (0..run.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
            let is_free = match [earlier, later].map(|index| run[index].effect(self.isa)) {
                [None, _] | [_, None] => true,
                [Some(Op::Load), Some(Op::Load)] => !self.has_ordered_accesses,
                _ => false,
            };
            before[later] |= u64::from(!is_free) << earlier;
        }
        before
    }

    /// A side as what goes above the first jump, and a jump on a register that nothing else needs.
    fn second_jump(&self, side: &Side) -> Option<(Vec<Inst>, Vec<Inst>)> {
        let (mut moved, branch) = (side.block.body().to_vec(), side.block.terminator());
        let (compare, mut guard) = self.bundler.split_branch(branch)?;
        if let Some(mut compare) = compare {
            let registers = &self.isa.registers;
            let is_like = |order: &&Vec<Register>| registers.widest(order[0]) == registers.widest(guard.register);
            let is_free = |&&register: &&Register| !registers.units(register).intersects(side.live | side.touched);
            guard.register = *self.machine.conventions().order.iter().find(is_like)?.iter().find(is_free)?;
            compare.operands[0] = Operand::Register(guard.register);
            moved.push(compare);
        }
        Some((moved, vec![self.bundler.branch_on(guard, branch)]))
    }

    fn is_movable(&self, inst: &Inst, untouchable: BitSet) -> bool {
        let writes = self.machine.writes(inst) | inst.own_writes(self.isa);
        self.is_plain(inst) && inst.flags.guard.is_none() && inst.unwind.is_none() && !writes.intersects(untouchable)
    }

    fn is_harmless(&self, inst: &Inst, untouchable: BitSet) -> bool {
        inst.is_pure(self.isa) && self.is_movable(inst, untouchable | self.kept)
    }

    /// The instructions, and then the branch as it is.
    fn speculated(&self, block: &Block, side: &Side, moved: &[Inst]) -> Option<Vec<Inst>> {
        let untouchable = side.live | self.machine.reads(block.terminator());
        let is_safe = moved.iter().all(|inst| self.is_harmless(inst, untouchable));
        is_safe.then(|| moved.iter().chain([block.terminator()]).cloned().collect())
    }

    /// The branch's comparison, the instructions under its guard, and a jump on that.
    fn guarded(&self, block: &Block, side: &Side, moved: &[Inst]) -> Option<Vec<Inst>> {
        let (compare, guard) = self.bundler.split_branch(block.terminator())?;
        let (mut insts, mut jump) = (Vec::from_iter(compare), self.bundler.branch_on(guard, block.terminator()));
        let tested = self.isa.registers.units(guard.register);
        for inst in moved {
            let mut inst = inst.clone();
            if !self.is_harmless(&inst, side.live | tested) {
                (self.is_movable(&inst, self.kept | tested) && self.bundler.can_guard(&inst)).then_some(())?;
                inst.flags.guard = Some(if side.is_first { guard } else { guard.opposite() });
                inst.flags.opens_guard = !std::mem::replace(&mut jump.flags.closes_guard, true);
            }
            insts.push(inst);
        }
        insts.push(jump);
        Some(insts)
    }
}
