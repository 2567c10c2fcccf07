//! Orders moves that are meant to happen at once.

use super::{Location, Move};
use crate::collections::Map;
use crate::machine::Machine;
use crate::rules::BankId;

/// No two moves have one destination. `spare` yields a slot that nothing else uses.
pub fn sequence(
    mut moves: Vec<(BankId, Move)>,
    machine: &dyn Machine,
    spare: &mut impl FnMut() -> Location,
) -> Vec<Move> {
    let registers = &machine.isa().registers;
    let scratch = |bank: BankId| Location::Register(machine.conventions().scratch[bank]);
    let mut ordered = Vec::with_capacity(moves.len());
    let mut emit = |bank: BankId, step: Move| match (step.to, step.from) {
        (Location::Register(_), _) | (_, Location::Register(_)) => ordered.push(step),
        _ => ordered.extend([Move { to: scratch(bank), ..step }, Move { from: scratch(bank), ..step }]),
    };
    // What a location occupies: its units, or else itself.
    let cells = |location: Location| {
        let (units, whole) = match location {
            Location::Register(register) => (registers.units(register), None),
            _ => (Default::default(), Some(location)),
        };
        units.iter().map(|unit| Location::Register(crate::rules::Register::new(unit))).chain(whole)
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
    let mut stuck = 0;
    loop {
        let released = if let Some(index) = pending.pop() {
            let (bank, step) = moves[index];
            if done[index] || cells(step.to).any(|cell| readers.get(&cell).is_some_and(|&count| count > 0)) {
                continue;
            }
            done[index] = true;
            emit(bank, step);
            step.from
        } else if let Some(index) = (stuck..moves.len()).find(|&index| !done[index]) {
            // Only cycles are left. Reaching a slot may itself take the scratch register.
            stuck = index;
            let (bank, step) = moves[index];
            let in_registers =
                (stuck..moves.len()).all(|other| done[other] || matches!(moves[other].1.to, Location::Register(_)));
            let aside = if in_registers { scratch(bank) } else { spare() };
            emit(bank, Move { to: aside, from: step.from });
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
