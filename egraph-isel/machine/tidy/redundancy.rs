//! Follows what registers hold through allocated code, and drops instructions that would only put it there again.

use crate::machine::liveness::remove_dead;
use crate::machine::prelude::*;
use crate::rules::{Expr, Kind};
use crate::scalar::SlotId;

/// How many spill slots' contents are remembered.
const REMEMBERED_SLOTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Constant(u64),
    /// Some value, the same wherever this number appears.
    Numbered(u32),
    /// The same, for an address that the function could compute anywhere.
    Invariant(u32),
}

#[derive(Clone, Default)]
struct State {
    /// In the order in which they were written. A register that is absent holds something unknown.
    registers: Vec<(Register, Content)>,
    slots: Vec<(SlotId, Content)>,
    /// Whether a branch has shown some value to be a constant, and whether that has stood in for another on every path.
    has_learned: bool,
    has_stood_in: bool,
}

struct Tracker<'a> {
    machine: &'a dyn Machine,
    /// The registers that always hold a constant.
    constants: Vec<(Register, Content)>,
    /// The results of instructions that read only such registers and the frame.
    invariants: Map<Inst, Content>,
    /// For each number so far, how many of its bits a test must find constant for a verifier to take it for a constant.
    testable: Vec<Option<u32>>,
}

pub const REMOVE_REDUNDANCY: MachinePass = ("remove-redundancy", remove_redundancy);

pub fn remove_redundancy(function: &mut MachineFunction, machine: &dyn Machine) {
    let constant = |record: &Instruction| match record.meaning.kind {
        Kind::Literal(bits) => Some((record.register?, Content::Constant(bits))),
        _ => None,
    };
    let constants = machine.isa().instructions.iter().filter_map(constant).collect();

    let mut tracker = Tracker { machine, constants, invariants: Map::default(), testable: Vec::new() };
    let cfg = function.cfg();
    let mut entries: Vec<Option<State>> = vec![None; function.blocks.len()];
    for &id in &cfg.order {
        let is_loop = cfg.predecessors[id].iter().any(|&from| cfg.is_retreating(from, id));
        let mut state = match entries[id].take() {
            Some(known) if !is_loop => known,
            known => State { has_stood_in: known.is_some_and(|known| known.has_stood_in), ..State::default() },
        };
        let block = &mut function.blocks[id];
        block.insts.retain_mut(|inst| tracker.step(&mut state, inst));
        for (index, edge) in block.edges.iter().enumerate() {
            let mut arriving = state.clone();
            tracker.learn_from_branch(&mut arriving, block, index);
            if let Some(known) = &entries[edge.target] {
                arriving.registers.retain(|pair| known.registers.contains(pair));
                arriving.slots.retain(|pair| known.slots.contains(pair));
                arriving.has_learned |= known.has_learned;
                arriving.has_stood_in &= known.has_stood_in;
            }
            entries[edge.target] = Some(arriving);
        }
    }
    remove_dead(function, &cfg, machine);
}

impl Tracker<'_> {
    fn fresh(&mut self) -> Content {
        self.testable.push(None);
        Content::Numbered(self.testable.len() as u32 - 1)
    }

    fn known(&self, state: &State, operand: Operand) -> Option<Content> {
        match operand {
            Operand::Register(register) => {
                self.constants.iter().chain(&state.registers).find(|pair| pair.0 == register).map(|pair| pair.1)
            }
            Operand::Slot(slot, _) => state.slots.iter().find(|pair| pair.0 == slot).map(|pair| pair.1),
            _ => None,
        }
    }

    fn forget(&self, state: &mut State, units: BitSet) {
        state.registers.retain(|pair| !self.machine.isa().registers.units(pair.0).intersects(units));
    }

    fn record(&self, state: &mut State, place: Operand, content: Content) {
        match place {
            Operand::Register(register) => {
                self.forget(state, self.machine.isa().registers.units(register));
                // Later passes use the scratch registers freely.
                if !self.machine.conventions().scratch.contains(&register) {
                    state.registers.push((register, content));
                }
            }
            Operand::Slot(slot, _) => {
                state.slots.retain(|pair| pair.0 != slot);
                state.slots.insert(0, (slot, content));
                state.slots.truncate(REMEMBERED_SLOTS);
            }
            _ => {}
        }
    }

    /// The register of `like`'s bank that has held `content` the longest.
    fn holder(&self, state: &State, content: Content, like: Register, allowed: BitSet) -> Option<Register> {
        let all = &self.machine.isa().registers.all;
        let mut holders =
            self.constants.iter().chain(&state.registers).filter(|pair| pair.1 == content).map(|pair| pair.0);
        holders.find(|&register| all[register].bank == all[like].bank && allowed.contains(register.index()))
    }

    /// Returns whether the instruction is still needed.
    fn step(&mut self, state: &mut State, inst: &mut Inst) -> bool {
        let isa = self.machine.isa();
        self.read_originals(state, inst);
        if state.has_stood_in {
            inst.source.1.distrust_operands();
        }
        let (Some(result), true) = (inst.result(isa), inst.is_pure(isa)) else {
            self.forget(state, self.machine.writes(inst));
            state.slots.retain(|_| !matches!(inst.opcode, Opcode::Assembly(_)));
            if let Some(register) = self.machine.verifier().testable_result(inst) {
                let content = self.fresh();
                let bits =
                    inst.record(isa).and_then(|record| record.displaced_access).map_or(64, |access| 8 * access.1);
                self.testable.last_mut().into_iter().for_each(|testable| *testable = Some(bits));
                self.record(state, Operand::Register(register), content);
            }
            return true;
        };
        let content = self.content(state, inst);
        let is_learned = state.has_learned && matches!(content, Content::Constant(_));
        if self.known(state, result) == Some(content) {
            state.has_stood_in |= is_learned;
            return false;
        }
        let is_costly =
            inst.length(isa) > 1 || inst.opcode == Opcode::Copy && matches!(inst.operands[1], Operand::Slot(..));
        if is_costly
            && let Some(holder) = result.as_register().and_then(|like| self.holder(state, content, like, BitSet::ALL))
        {
            *inst = Inst::copy(result, Operand::Register(holder));
            state.has_stood_in |= is_learned;
        }
        self.record(state, result, content);
        true
    }

    /// Reads each value where it has been the longest, which may leave a copy of it dead.
    fn read_originals(&self, state: &mut State, inst: &mut Inst) {
        let isa = self.machine.isa();
        if matches!(inst.opcode, Opcode::Assembly(_))
            || matches!(inst.role(isa, 0), Some(Role::Def { early: true, .. }))
        {
            return;
        }
        // What a verifier learns from a test holds for the tested register alone.
        let is_test = !self.machine.verifier().narrowed(inst).is_empty();
        for index in inst.operands.len() - inst.sources(isa).len()..inst.operands.len() {
            let allowed = match inst.role(isa, index) {
                Some(Role::Use { class, tied: false, .. }) => isa.registers.classes[class].members,
                Some(_) => continue,
                None => BitSet::ALL,
            };
            let operand = inst.operands[index];
            let content =
                self.known(state, operand).filter(|&content| !is_test || !matches!(content, Content::Numbered(_)));
            if let Some(original) = operand.as_register().and_then(|like| self.holder(state, content?, like, allowed)) {
                inst.operands[index] = Operand::Register(original);
                if state.has_learned && matches!(content, Some(Content::Constant(_))) && inst.operands[index] != operand
                {
                    inst.source.1.distrust_operands();
                    state.has_stood_in |= inst.opcode == Opcode::Copy;
                }
            }
        }
    }

    fn content(&mut self, state: &mut State, inst: &Inst) -> Content {
        let Some(record) = inst.record(self.machine.isa()) else {
            return self.known(state, inst.operands[1]).unwrap_or_else(|| {
                let content = self.fresh();
                self.record(state, inst.operands[1], content);
                content
            });
        };
        let bits = |&operand: &Operand| match (operand, operand.as_register().and_then(|_| self.known(state, operand)))
        {
            (Operand::Immediate(value), _) => Some(value as u64),
            (_, Some(Content::Constant(bits))) => Some(bits),
            _ => None,
        };
        let operands: Option<smallvec::SmallVec<[u64; 6]>> =
            std::iter::once(Some(0)).chain(inst.operands[1..].iter().map(bits)).collect();
        let fills_register = record.meaning.ty.is_int() && self.is_whole(inst.operands[0], record.meaning.ty);
        if fills_register && let Some(bits) = operands.and_then(|operands| record.meaning.evaluate(&mut &operands[..]))
        {
            return Content::Constant(bits);
        }
        let fresh = self.fresh();
        let stack_pointer = Operand::Register(self.machine.conventions().stack_pointer);
        if inst.operands[1..].iter().any(|&operand| operand.as_register().is_some() && operand != stack_pointer) {
            return fresh;
        }
        let mut key = inst.clone();
        key.operands[0] = Operand::Immediate(0);
        *self.invariants.entry(key).or_insert(Content::Invariant(self.testable.len() as u32))
    }

    fn is_whole(&self, operand: Operand, ty: Ty) -> bool {
        let registers = &self.machine.isa().registers;
        operand.as_register().is_some_and(|register| registers.widest(register) == ty)
    }

    /// On the edge where a register equals a constant, it is that constant.
    fn learn_from_branch(&self, state: &mut State, block: &Block, edge: usize) {
        let branch = block.terminator();
        let Some(record) = branch.record(self.machine.isa()).filter(|record| record.effect == Some(Op::Branch)) else {
            return;
        };
        self.learn_equality(state, branch, &record.meaning.args[0], edge);
        // To a verifier, the tested register is no longer the same as its copies.
        let (tested, registers) = (self.machine.verifier().narrowed(branch), &self.machine.isa().registers);
        let is_narrowed = |pair: &(Register, Content)| {
            matches!(pair.1, Content::Numbered(_)) && registers.units(pair.0).intersects(tested)
        };
        state.registers.retain(|pair| !is_narrowed(pair));
    }

    fn learn_equality(&self, state: &mut State, branch: &Inst, condition: &Expr, edge: usize) {
        if condition.op() != Some([Op::Eq, Op::Ne][edge]) {
            return;
        }
        let is_verified = !self.machine.verifier().narrowed(branch).is_empty();
        let operand =
            |side: &Expr| if let Kind::Variable(index) = side.kind { Some(branch.operands[index]) } else { None };
        for (side, other) in [(0, 1), (1, 0)].map(|(side, other)| (&condition.args[side], &condition.args[other])) {
            let [side_bits, mask] = [side.ty.bits().into(), side.ty.mask()];
            let [side, other] = [side, other]
                .map(|expr| if expr.op() == Some(Op::Trunc) && is_verified { &expr.args[0] } else { expr });
            let content = match (other.kind, operand(other)) {
                (Kind::Literal(bits), _) => Some(Content::Constant(bits)),
                (_, Some(Operand::Immediate(value))) => Some(Content::Constant(value as u64 & other.ty.mask())),
                (_, other) => other.and_then(|other| self.known(state, other)),
            };
            if let (Some(place), Some(content @ Content::Constant(bits))) = (operand(side), content)
                && self.is_whole(place, side.ty)
                && !matches!(self.known(state, place), Some(Content::Constant(_)))
            {
                state.has_learned = true;
                match self.known(state, place) {
                    Some(Content::Numbered(old))
                        if is_verified
                            && self.testable[old as usize].is_some_and(|own| u64::from(own) <= side_bits) =>
                    {
                        self.record(state, place, Content::Constant(bits & mask))
                    }
                    _ if is_verified => {}
                    Some(old) => {
                        state.registers.iter_mut().filter(|pair| pair.1 == old).for_each(|pair| pair.1 = content)
                    }
                    None => self.record(state, place, content),
                }
            }
        }
    }
}
