//! Numbers the values in the registers and spill slots of finished code, and learns from tags which terms they are.
//!
//! A number stands for the latest result of one instruction, or for the latest contents at one join. So a place can hold
//! it only where that dominates, and never holds the value of an earlier round of a loop.
//!
//! Where layout has duplicated a join, one of its incoming values is read as the join's own. So there each cell gets an *heir*:
//! a new number, which is all that the old one is, but teaches nothing about that.

use fxhash::FxBuildHasher;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::flow::Flow;
use super::tags::hash_of_numbers;
use crate::code::{Code, Inst, Operand};
use crate::ops::Op;
use crate::rules::{Isa, Register};
use crate::scalar::{DebugNotes, Port, TermId};
use crate::support::{BlockId, Dominators, Loops, Map};
use crate::target::Machine;

/// The cells that an instruction writes, each with the cell that it copies, if any.
type Moves = SmallVec<[(usize, Option<usize>); 4]>;

/// So many words of the frame are followed.
const MOST_SPILLED_WORDS: usize = 256;

pub type Number = u32;

/// A *cell* is a register's unit, or after those a word of the frame.
pub struct Numbering {
    pub units: usize,
    /// The height of each such word above the stack pointer at the entry.
    pub heights: Vec<i64>,
    /// The contents of the cells at the start of each block, and the changes that each instruction makes.
    pub entries: Vec<Vec<Number>>,
    pub changes: Vec<SmallVec<[(u16, Number); 2]>>,
    /// The terms that each number is a unit of, with the index of that unit.
    pub meanings: Map<Number, SmallVec<[(TermId, u8); 1]>>,
}

/// An access to a spill slot.
struct Spill {
    register: Option<Register>,
    cells: SmallVec<[usize; 2]>,
}

struct Numberer<'a> {
    code: &'a Code,
    notes: &'a DebugNotes,
    machine: &'a dyn Machine,
    isa: &'a Isa,
    flow: &'a Flow,
    cells: Map<i64, usize>,
    found: Numbering,
    count: Number,
    /// Each heir, with the number that it inherits from and the first of that line.
    heirs: IndexMap<Number, (Number, Number), FxBuildHasher>,
}

pub fn number_values(code: &Code, notes: &DebugNotes, flow: &Flow, machine: &dyn Machine) -> Numbering {
    let (isa, (heights, meanings, cells)) = (machine.isa(), Default::default());
    let units = isa.registers.all_units().iter().last().map_or(0, |last| last + 1);
    let (entries, changes) = (vec![Vec::new(); flow.blocks.len()], vec![SmallVec::new(); flow.effects.len()]);
    let found = Numbering { units, heights, entries, changes, meanings };
    let mut numberer = Numberer { code, notes, machine, isa, flow, cells, found, count: 0, heirs: IndexMap::default() };
    numberer.find_spill_slots();
    numberer.run();
    numberer.inherit();
    numberer.found
}

impl Numberer<'_> {
    fn word(&self) -> i64 {
        self.isa.pointer().bytes().into()
    }

    fn fresh(&mut self) -> Number {
        self.count += 1;
        self.count
    }

    fn origin(&self, number: Number) -> Number {
        self.heirs.get(&number).map_or(number, |own| own.1)
    }

    fn heir_of(&mut self, number: Number) -> Number {
        let heir = self.fresh();
        self.heirs.insert(heir, (number, self.origin(number)));
        heir
    }

    fn inherit(&mut self) {
        for (&heir, (parent, _)) in &self.heirs {
            let Some(inherited) = self.found.meanings.get(parent).cloned() else { continue };
            let known = self.found.meanings.entry(heir).or_default();
            known.retain(|own| !inherited.contains(own));
            known.extend(inherited);
        }
    }

    fn width(&self) -> usize {
        self.found.units + self.found.heights.len()
    }

    /// The height and the bytes of an access to the frame.
    fn extent(&self, index: usize) -> Option<(i64, i64)> {
        let (inst, row) = (&self.code.insts[index], self.code.rows.get(index)?.as_ref()?);
        let (operand, bytes) = inst.record(self.isa)?.displaced_access?;
        let (base, offset) = (inst.operands[operand - 1].as_register()?, inst.operands[operand].as_immediate()?);
        let is_steady = base == self.machine.conventions().stack_pointer && !self.code.info.has_frame_pointer;
        let depth = if base == row.base.0 { row.base.1 } else { is_steady.then_some(self.code.info.frame_bytes)? };
        Some((offset - depth as i64, bytes.into()))
    }

    fn find_spill_slots(&mut self) {
        for index in 0..self.flow.effects.len() {
            let (inst, word) = (&self.code.insts[index], self.word());
            let is_spill = inst.flags.is_private && inst.effect(self.isa) == Some(Op::Store);
            let Some((height, bytes)) = self.extent(index).filter(|own| is_spill && own.0 % word == 0) else {
                continue;
            };
            for height in (height..height + bytes.min(8)).step_by(word as usize) {
                if self.cells.len() < MOST_SPILLED_WORDS && !self.cells.contains_key(&height) {
                    self.cells.insert(height, self.width());
                    self.found.heights.push(height);
                }
            }
        }
    }

    /// The cells that an access overlaps, and its register if it moves all of that to or from just those.
    fn spill(&self, index: usize) -> Option<Spill> {
        let (inst, word, (height, bytes)) = (&self.code.insts[index], self.word(), self.extent(index)?);
        let words = (height - height.rem_euclid(word)..height + bytes).step_by(word as usize);
        let cells = SmallVec::from_iter(words.filter_map(|height| self.cells.get(&height).copied()));
        let base = inst.record(self.isa)?.displaced_access?.0 - 1;
        let mut others =
            inst.operands.iter().enumerate().filter(|own| own.0 != base).filter_map(|own| own.1.as_register());
        let is_whole = |&register: &Register| {
            let mut plain = Vec::new();
            let slot = Operand::Slot(Default::default(), 0);
            match inst.effect(self.isa) {
                Some(Op::Load) => self.machine.reload(register, slot, &mut plain),
                _ => self.machine.spill(register, slot, &mut plain),
            }
            matches!(&plain[..], [only] if only.opcode == inst.opcode)
                && self.isa.registers.units(register).iter().count() == cells.len()
                && bytes == word * cells.len() as i64
        };
        let register = others.next().filter(|_| inst.flags.is_private && inst.flags.guard.is_none()).filter(is_whole);
        Some(Spill { register, cells })
    }

    /// The register that an instruction only copies.
    fn original(&self, inst: &Inst) -> Option<Register> {
        let (to, all) = (inst.result(self.isa)?.as_register()?, &self.isa.registers.all);
        let copies = |&from: &Register| {
            let mut plain = Vec::new();
            self.machine.copy(to, from, &mut plain);
            matches!(&plain[..], [only] if only.opcode == inst.opcode && only.operands == inst.operands)
        };
        let mut sources = inst.sources(self.isa).iter().filter_map(|operand| operand.as_register());
        sources.find(|&from| all[from].bank == all[to].bank).filter(|_| inst.flags.guard.is_none()).filter(copies)
    }

    /// Each cell that an instruction writes, with the cell whose contents it gets, if any.
    fn moves(&self, index: usize) -> Moves {
        let (inst, effects, units) =
            (&self.code.insts[index], self.flow.effects[index], |own| self.isa.registers.units(own).iter());
        let mut moves = SmallVec::from_iter(effects.units.iter().map(|unit| (unit, None)));
        let (is_store, spill) = (inst.effect(self.isa) == Some(Op::Store), self.spill(index));
        let mut copy = |to: usize, from| match moves.iter_mut().find(|own: &&mut (usize, _)| own.0 == to) {
            Some(known) => known.1 = from,
            None => moves.push((to, from)),
        };
        match spill {
            Some(Spill { register: Some(register), cells }) if is_store => {
                cells.into_iter().zip(units(register)).for_each(|(cell, unit)| copy(cell, Some(unit)))
            }
            Some(Spill { register: Some(register), cells }) => {
                units(register).zip(cells).for_each(|(unit, cell)| copy(unit, Some(cell)))
            }
            Some(Spill { cells, .. }) if is_store => cells.into_iter().for_each(|cell| copy(cell, None)),
            None if effects.spills || is_store && inst.flags.is_private => {
                moves.extend((self.found.units..self.width()).map(|cell| (cell, None)))
            }
            _ if let (Some(from), Some(Operand::Register(to))) = (self.original(inst), inst.result(self.isa)) => {
                units(to).zip(units(from)).for_each(|(to, from)| copy(to, Some(from)))
            }
            _ => {}
        }
        moves
    }

    /// For each block, the cells that have new contents at its start whatever its predecessors leave in them.
    fn unsettled(&self, moves: &[Moves], dominators: &Dominators, loops: &Loops) -> Vec<Vec<bool>> {
        let (cfg, mut unsettled) = (&self.flow.cfg, vec![Vec::new(); self.flow.cfg.block_count()]);
        let mut mark = |block: BlockId, cells: &mut dyn Iterator<Item = usize>| {
            unsettled[block].resize(self.width(), false);
            cells.for_each(|cell| unsettled[block][cell] = true);
        };
        for &id in &cfg.order {
            let range = self.flow.blocks[id].clone();
            let written = |range: std::ops::Range<usize>| moves[range].iter().flatten().map(|own| own.0);
            loops.around(id).for_each(|header| mark(header, &mut written(range.clone())));
            // What a branch's guard has written is right on only one of its sides.
            let opener = range.clone().rfind(|&index| self.code.insts[index].flags.opens_guard);
            let guarded = opener.filter(|_| self.code.insts[range.end - 1].flags.closes_guard);
            for &next in &cfg.successors[id] {
                guarded.into_iter().for_each(|opener| mark(next, &mut written(opener..range.end)));
                if cfg.is_retreating(id, next) && !dominators.dominates(next, id) {
                    mark(next, &mut (0..self.width()));
                }
            }
        }
        unsettled
    }

    fn run(&mut self) {
        let (flow, moves) = (self.flow, Vec::from_iter((0..self.flow.effects.len()).map(|index| self.moves(index))));
        let dominators = Dominators::new(&flow.cfg);
        let loops = Loops::new(&flow.cfg, &dominators);
        let (unsettled, mut exits) =
            (self.unsettled(&moves, &dominators, &loops), vec![Vec::<Number>::new(); flow.blocks.len()]);
        for &id in &flow.cfg.order {
            let earlier = flow.cfg.predecessors[id].iter().map(|&from| &exits[from][..]);
            let earlier = Vec::from_iter(earlier.filter(|exit| !exit.is_empty()));
            let mut state = self.join(&earlier, &unsettled[id]);
            if earlier.is_empty() {
                self.notes.arrivals.iter().for_each(|&(register, term)| self.learn(&state, register, term));
            }
            self.found.entries[id] = state.clone();
            for index in flow.blocks[id].clone() {
                let (note, is_first) = (|at: usize| self.code.insts[at].source.1, index == flow.blocks[id].start);
                if note(index).follows_join() {
                    let starts_round = note(index).starts_round() && (is_first || !note(index - 1).starts_round());
                    let written = loops.around(id).next().map(|header| &unsettled[header]);
                    self.rejoin(&mut state, |cell| starts_round && written.is_none_or(|cells| cells[cell]));
                    match is_first {
                        true => self.found.entries[id] = state.clone(),
                        false => self.found.changes[index - 1].extend((0..).zip(state.iter().copied())),
                    }
                }
                self.read_tag(index, &state, false);
                let moved = |&(to, from): &(usize, Option<usize>)| {
                    (to as u16, from.map_or_else(|| self.fresh(), |from| state[from]))
                };
                let changes = SmallVec::from_iter(moves[index].iter().map(moved));
                changes.iter().for_each(|&(cell, number): &(u16, Number)| state[usize::from(cell)] = number);
                self.found.changes[index] = changes;
                self.read_tag(index, &state, true);
            }
            exits[id] = state;
        }
    }

    /// The contents of the cells where paths with these `exits` meet.
    fn join(&mut self, exits: &[&[Number]], unsettled: &[bool]) -> Vec<Number> {
        let width = self.width();
        let content = |cell: usize| {
            let mut all = exits.iter().map(|exit| exit[cell]);
            match all.next().filter(|_| unsettled.get(cell) != Some(&true)) {
                Some(first) if all.clone().all(|own| own == first) => first,
                Some(first) if all.all(|own| self.origin(own) == self.origin(first)) => {
                    self.heir_of(self.origin(first))
                }
                _ => self.fresh(),
            }
        };
        Vec::from_iter((0..width).map(content))
    }

    /// At a join that has been duplicated. A cell that `is_stale` may hold a value of the round before.
    fn rejoin(&mut self, state: &mut [Number], is_stale: impl Fn(usize) -> bool) {
        for (cell, number) in state.iter_mut().enumerate() {
            *number = if is_stale(cell) { self.fresh() } else { self.heir_of(*number) };
        }
    }

    fn read_tag(&mut self, index: usize, state: &[Number], is_done: bool) {
        let (inst, isa) = (&self.code.insts[index], self.isa);
        let Some(tag) = inst.source.1.tag().and_then(|tag| self.notes.tags.get(tag)) else { return };
        // An inverted branch reads the same operands.
        let is_same = |id| {
            inst.is(id)
                || [isa[id].effect, inst.effect(isa)] == [Some(Op::Branch); 2]
                    && isa[id].operands.len() == inst.operands.len()
        };
        if !tag.opcode.is_none_or(is_same) || inst.flags.guard.is_some() {
            return;
        }
        let reads_alike = !is_done && inst.source.1.reads_alike() && tag.numbers == hash_of_numbers(inst);
        for &(port, term) in &tag.terms {
            let register = match port {
                Port::Result if is_done => inst.operands[0].as_register(),
                Port::Output(register) if is_done => Some(register),
                Port::Operand(operand) if reads_alike => {
                    inst.operands.get(usize::from(operand)).and_then(|own| own.as_register())
                }
                Port::Input(register) if reads_alike => Some(register),
                _ => None,
            };
            register.into_iter().for_each(|register| self.learn(state, register, term));
        }
    }

    fn learn(&mut self, state: &[Number], register: Register, term: TermId) {
        for (unit, part) in self.isa.registers.units(register).iter().zip(0..2) {
            let known = self.found.meanings.entry(state[unit]).or_default();
            if !known.contains(&(term, part)) {
                known.push((term, part));
            }
        }
    }
}
