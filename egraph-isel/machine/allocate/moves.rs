//! Orders moves that are meant to happen at once.

use super::allocation::{Location, Move};
use crate::machine::prelude::*;
use crate::rules::BankId;

/// Where a list of moves can put a value aside.
pub struct Room<'r> {
    /// A register of the bank that holds nothing, or else one that holds something.
    pub register: &'r dyn Fn(BankId) -> Result<Register, Register>,
    /// A slot for each number, which nothing else uses.
    pub slot: &'r mut dyn FnMut(usize) -> Location,
}

impl Room<'_> {
    fn emit(&mut self, bank: BankId, step: Move, ordered: &mut Vec<Move>) {
        if matches!(step.to, Location::Register(_)) || matches!(step.from, Location::Register(_)) {
            return ordered.push(step);
        }
        let (through, saved) = match (self.register)(bank) {
            Ok(free) => (Location::Register(free), None),
            Err(borrowed) => (Location::Register(borrowed), Some((self.slot)(1))),
        };
        ordered.extend(saved.map(|saved| Move { to: saved, from: through }));
        ordered.extend([Move { to: through, ..step }, Move { from: through, ..step }]);
        ordered.extend(saved.map(|saved| Move { to: through, from: saved }));
    }
}

/// No two moves have one destination.
pub fn sequence(mut moves: Vec<(BankId, Move)>, machine: &dyn Machine, mut room: Room<'_>) -> Vec<Move> {
    let registers = &machine.isa().registers;
    let mut ordered = Vec::with_capacity(moves.len());
    // What a location occupies: its units, or else itself.
    let cells = |location: Location| {
        let (units, whole) = match location {
            Location::Register(register) => (registers.units(register), None),
            _ => (Default::default(), Some(location)),
        };
        units.iter().map(|unit| Location::Register(Register::new(unit))).chain(whole)
    };
    let mut readers: Map<Location, u32> = Map::default();
    let mut writers: Map<Location, usize> = Map::default();
    for (index, (_, step)) in moves.iter().enumerate() {
        cells(step.from).for_each(|cell| *readers.entry(cell).or_default() += 1);
        writers.extend(cells(step.to).map(|cell| (cell, index)));
    }
    let mut done = vec![false; moves.len()];
    // Values that are computed again go last, since they read nothing; the list is worked from its end.
    let mut pending: Vec<usize> = (0..moves.len()).rev().collect();
    pending.sort_by_key(|&index| !matches!(moves[index].1.from, Location::Recomputed(_)));
    let (mut stuck, mut asides) = (0, Vec::<usize>::new());
    let is_in_the_way = |step: &Move| cells(step.from).any(|cell| writers.contains_key(&cell));
    loop {
        let released = if let Some(index) = pending.pop() {
            let (bank, step) = moves[index];
            if done[index] || cells(step.to).any(|cell| readers.get(&cell).is_some_and(|&count| count > 0)) {
                continue;
            }
            done[index] = true;
            room.emit(bank, step, &mut ordered);
            step.from
        } else if let Some(index) = (stuck..moves.len()).find(|&index| !done[index] && is_in_the_way(&moves[index].1)) {
            // Only cycles are left. Reaching a slot may itself take the scratch register, and since registers overlap,
            // one value may still be aside when the next must go.
            stuck = index + 1;
            asides.retain(|&earlier| !done[earlier]);
            let (bank, step) = moves[index];
            let is_simple = |other: usize| {
                let Move { to, from, .. } = moves[other].1;
                done[other] || matches!(to, Location::Register(_)) && !matches!(from, Location::Slot(_))
            };
            let may_use_register = asides.is_empty() && (0..moves.len()).all(is_simple);
            let slot = if asides.is_empty() { 0 } else { 2 + index };
            let aside = match (room.register)(bank) {
                Ok(register) if may_use_register => Location::Register(register),
                _ => (room.slot)(slot),
            };
            asides.push(index);
            room.emit(bank, Move { to: aside, from: step.from }, &mut ordered);
            moves[index].1.from = aside;
            step.from
        } else {
            return ordered;
        };
        for cell in cells(released) {
            readers.entry(cell).and_modify(|count| *count -= 1);
            pending.extend(writers.get(&cell));
        }
    }
}
