//! If-conversion: short sides of a branch become guarded instructions of the block that branches.

use crate::machine::liveness::{live_in, live_out};
use crate::machine::prelude::*;

/// The most instructions of one side: for speed, and for size.
const LONGEST_SIDE: [usize; 2] = [5, 1];
/// What the instructions of a side may cost the paths that skip it, on average.
const MOST_WASTE: f32 = 2.1;
const ROUNDS: usize = 2;

struct Converter<'a> {
    machine: &'a dyn Machine,
    bundler: &'a dyn Bundler,
    cfg: &'a Cfg,
    live: Vec<BitSet>,
    /// The blocks that only one edge leads to.
    is_lone: Vec<bool>,
}

pub const CONVERT_BRANCHES: MachinePass = ("convert-branches", convert_branches);

fn convert_branches(function: &mut MachineFunction, machine: &dyn Machine) {
    let Some(bundler) = machine.bundler() else { return };
    for _ in 0..ROUNDS {
        function.simplify(machine.isa());
        let cfg = function.cfg();
        let mut is_lone: Vec<bool> = cfg.predecessors.iter().map(|from| from.len() == 1).collect();
        function.addressed_blocks().for_each(|block| is_lone[*block] = false);
        let converter = Converter { machine, bundler, cfg: &cfg, live: live_in(function, &cfg, machine), is_lone };
        if cfg.order.iter().rev().filter(|&&id| converter.convert(function, id).is_some()).count() == 0 {
            return;
        }
    }
}

impl Converter<'_> {
    fn convert(&self, function: &mut MachineFunction, id: BlockId) -> Option<()> {
        let block = &function.blocks[id];
        let (compare, guard) = self.bundler.split_branch(block.terminator())?;
        let [first, second] = [0, 1].map(|edge| block.edges[edge].target);
        let side = |edge: usize, untouchable: BitSet| {
            let (way, guard) = (&block.edges[edge], if edge == 0 { guard } else { guard.opposite() });
            let side = (self.is_lone[way.target] && way.target != id).then_some(&function.blocks[way.target])?;
            let length = side.body().len();
            let pays = length <= LONGEST_SIDE[usize::from(function.for_size())]
                && length as f32 * (1.0 - way.probability) <= MOST_WASTE;
            pays.then(|| self.guarded(side, guard, untouchable))?
        };
        let [after_first, after_second] = [first, second].map(|side| function.blocks[side].jump_target());
        let kept_by_first = self.live[first] | live_out(&function.blocks[first], &self.live);
        let mut insts = Vec::from_iter(compare);
        let onward = if after_first.is_some()
            && after_first == after_second
            && let Some(both) = side(0, self.live[second]).zip(side(1, kept_by_first))
        {
            insts.extend(both.0.into_iter().chain(both.1));
            after_first?
        } else {
            let convertible = |(edge, own, other): (usize, BlockId, BlockId)| {
                // A guarded return would leave a loop to close with a jump.
                let ends_well = function.blocks[own].jump_target() == Some(other)
                    || function.blocks[own].edges.is_empty() && !self.cfg.is_retreating(id, other);
                (ends_well && !function.for_size()).then(|| Some((side(edge, self.live[other])?, other)))?
            };
            let (guarded, other) = [(0, first, second), (1, second, first)].into_iter().find_map(convertible)?;
            insts.extend(guarded);
            other
        };
        insts
            .iter_mut()
            .filter(|inst| inst.flags.guard.is_some())
            .take(1)
            .for_each(|inst| inst.flags.opens_guard = true);
        let block = &mut function.blocks[id];
        block.insts.pop();
        block.insts.append(&mut insts);
        *block = Block::jumping_to(onward, std::mem::take(&mut block.insts), block.frequency);
        Some(())
    }

    /// A block's instructions under a guard. One that takes none may run anyway, if nothing else needs its register.
    fn guarded(&self, side: &Block, guard: Guard, untouchable: BitSet) -> Option<Vec<Inst>> {
        let isa = self.machine.isa();
        let guarded = |inst: &Inst| {
            let writes = self.machine.writes(inst) | inst.own_writes(isa);
            if inst.flags.guard.is_some() || writes.intersects(isa.registers.units(guard.register)) {
                return None;
            }
            let mut inst = inst.clone();
            let kept = untouchable | isa.registers.units(self.machine.conventions().stack_pointer) | self.preserved();
            let is_harmless = inst.is_pure(isa) && !writes.intersects(kept);
            if !is_harmless {
                inst.flags.guard = Some(self.bundler.can_guard(&inst).then_some(guard)?);
            }
            Some(if is_harmless { inst.from_source(0) } else { inst })
        };
        let returns = side.terminator().effect(isa) == Some(Op::Return);
        if !returns && side.jump_target().is_none() {
            return None;
        }
        side.insts[..side.body().len() + usize::from(returns)].iter().map(guarded).collect()
    }

    /// What the caller expects to find is live, though no instruction reads it.
    fn preserved(&self) -> BitSet {
        let registers = &self.machine.isa().registers;
        self.machine.conventions().preserved.iter().map(|&register| registers.units(register)).collect()
    }
}
