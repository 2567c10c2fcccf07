//! Checks an allocation without knowing how it was made.
//!
//! It runs the function on symbols: each location holds the set of virtual registers whose current value it is known
//! to have. A definition makes every older copy stale, a move copies a set, and paths meet by intersection. Since the
//! sets only shrink, the fixed point holds on every path; if each operand then finds its virtual register where the
//! allocation says, the allocated code computes what the virtual code did.

use std::collections::BTreeSet;

use super::allocation::{Allocation, Gap, Location};
use super::webs::{Problem, is_tied};
use crate::machine::prelude::*;

#[derive(Clone, Default, PartialEq)]
struct State(BTreeSet<(Location, Virtual)>);

struct Checker<'a> {
    function: &'a MachineFunction,
    allocation: &'a Allocation,
    machine: &'a dyn Machine,
    /// The virtual registers whose definitions read nothing.
    repeatable: Vec<bool>,
}

pub fn check(Problem { function, points, machine, .. }: Problem, allocation: &Allocation) -> Result<()> {
    let isa = machine.isa();
    let mut repeatable = vec![false; function.banks.len()];
    for inst in function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.is_pure(isa)) {
        inst.virtual_defs(isa).for_each(|result| repeatable[result] = inst.virtual_uses(isa).next().is_none());
    }
    let checker = Checker { function, allocation, machine, repeatable };
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    entries[ENTRY] = Some(State::default());
    let mut pending = BTreeSet::from([0]);
    while let Some(rank) = pending.pop_first() {
        let id = points.cfg.order[rank as usize];
        let mut state = entries[id].clone().unwrap_or_default();
        for (first, inst) in points.insts(function, id) {
            let fault = |what| Fault::internal(format!("the register allocation {what}, in b{} at {inst:?}", id.0));
            checker.instruction(&mut state, inst, first / 4).map_err(fault)?;
        }
        for (index, edge) in function.blocks[id].edges.iter().enumerate() {
            let mut arriving = checker.follow(state.clone(), id, index);
            if let Some(known) = &entries[edge.target] {
                arriving.0.retain(|pair| known.0.contains(pair));
            }
            if entries[edge.target].as_ref() != Some(&arriving) {
                entries[edge.target] = Some(arriving);
                pending.insert(points.cfg.rank[edge.target]);
            }
        }
    }
    Ok(())
}

impl State {
    fn held_in(&self, location: Location) -> Vec<Virtual> {
        self.0.range((location, Virtual(0))..=(location, Virtual(u32::MAX))).map(|pair| pair.1).collect()
    }
}

impl Checker<'_> {
    fn clobber(&self, state: &mut State, units: BitSet) {
        let registers = &self.machine.isa().registers;
        let is_lost =
            |place| matches!(place, Location::Register(register) if registers.units(register).intersects(units));
        state.0.retain(|pair| !is_lost(pair.0));
    }

    fn define(&self, state: &mut State, value: Virtual, register: Register) {
        state.0.retain(|pair| pair.1 != value);
        state.0.insert((Location::Register(register), value));
    }

    fn run_moves(&self, state: &mut State, gap: Gap) {
        let (registers, scratch) = (&self.machine.isa().registers, &self.machine.conventions().scratch);
        for step in self.allocation.moves.get(&gap).into_iter().flatten() {
            let values = match step.from {
                Location::Recomputed(value) => Vec::from_iter(self.repeatable[value].then_some(value)),
                from => state.held_in(from),
            };
            if [step.to, step.from].iter().any(|location| matches!(location, Location::Slot(_))) {
                self.clobber(state, scratch.iter().map(|&register| registers.units(register)).collect());
            }
            match step.to {
                Location::Register(register) => self.clobber(state, registers.units(register)),
                to => state.0.retain(|pair| pair.0 != to),
            }
            state.0.extend(values.into_iter().map(|value| (step.to, value)));
        }
    }

    fn instruction(&self, state: &mut State, inst: &Inst, number: u32) -> Result<(), &'static str> {
        let isa = self.machine.isa();
        self.run_moves(state, Gap::Before(number));
        let Some(assigned) = &self.allocation.registers[number as usize] else {
            let is_repeatable = inst.virtual_defs(isa).next().is_some_and(|result| self.repeatable[result]);
            return if is_repeatable { Ok(()) } else { Err("drops an instruction") };
        };
        let virtuals =
            inst.operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.as_virtual()?)));
        let (mut result, mut uses) = (None, inst.inputs().to_vec());
        for ((index, value), &register) in virtuals.zip(assigned) {
            let role = inst.role(isa, index);
            if matches!(role, Some(Role::Def { class, .. } | Role::Use { class, .. }) if !isa.registers.classes[class].members.contains(register.index()))
            {
                return Err("uses a register of the wrong class");
            }
            if matches!(role, Some(Role::Use { tied: true, .. })) && result.is_none_or(|(_, own)| own != register) {
                return Err("separates tied operands");
            }
            if index == 0 && inst.result(isa).is_some() {
                result = Some((value, register));
                continue;
            }
            let is_early =
                matches!(inst.role(isa, 0), Some(Role::Def { early: true, .. })) && !is_tied(inst, index, isa);
            if is_early
                && result.is_some_and(|(_, own)| isa.registers.units(own).intersects(isa.registers.units(register)))
            {
                return Err("overwrites an input with an early result");
            }
            uses.push((value, register));
        }
        if !uses.into_iter().all(|(value, register)| state.0.contains(&(Location::Register(register), value))) {
            return Err("loses a value");
        }
        self.clobber(state, self.machine.writes(inst));
        result.iter().for_each(|result| self.clobber(state, isa.registers.units(result.1)));
        result.iter().chain(inst.outputs()).for_each(|&(value, register)| self.define(state, value, register));
        self.run_moves(state, Gap::After(number));
        Ok(())
    }

    /// Crosses an edge, where each parameter takes the places of its argument.
    fn follow(&self, mut state: State, from: BlockId, index: usize) -> State {
        self.run_moves(&mut state, Gap::Edge(from, index));
        let edge = &self.function.blocks[from].edges[index];
        let params = &self.function.blocks[edge.target].params;
        let renamed = state.0.iter().flat_map(|&(location, value)| {
            edge.args.iter().zip(params).filter(move |pair| *pair.0 == value).map(move |(_, &param)| (location, param))
        });
        State(state.0.iter().copied().filter(|pair| !params.contains(&pair.1)).chain(renamed).collect())
    }
}
