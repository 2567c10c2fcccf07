//! Replaces sequences that finished functions repeat by calls of one copy, which follows the last of those functions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::prelude::*;
use crate::code::Row;
use crate::ir::GlobalId;
use crate::scalar::{Symbol, SymbolId};
use crate::target::Outlining;

const LONGEST: usize = 32;
/// Where liveness has not settled after so many passes, the link register counts as live.
const MOST_PASSES: usize = 8;

/// One instruction of one function.
struct Item {
    function: usize,
    index: usize,
    /// Equal for equal instructions. One that must stay has none.
    token: Option<u32>,
    bytes: i64,
    is_labelled: bool,
    is_exit: bool,
    /// For a call: the jump of the same reach.
    as_tail_call: Option<InstId>,
    touches_link: bool,
    /// Whether the link register is needed before it runs.
    needs_link: bool,
    /// For an unwinder: the frame before it, and whether it changes that.
    row: Option<Arc<Row>>,
    changes_frame: bool,
}

struct Outliner<'a> {
    machine: &'a dyn Machine,
    how: &'a Outlining,
    items: Vec<Item>,
    is_taken: Vec<bool>,
}

pub fn outline(functions: &mut [(GlobalId, &mut Code)], machine: &dyn Machine) {
    let (Some(how), Some(&(host, _))) = (machine.outlining(), functions.last()) else { return };
    let mut outliner = Outliner { machine, how: &how, items: Vec::new(), is_taken: Vec::new() };
    let mut tokens = Map::default();
    functions.iter().enumerate().for_each(|(number, (_, code))| outliner.add(number, code, &mut tokens));
    let (mut bodies, mut uses) = (Vec::new(), vec![Vec::new(); functions.len()]);
    let (last, first_label) = (functions.len() - 1, functions[functions.len() - 1].1.labels.len());
    for (length, starts) in outliner.choose() {
        let Item { function, index, .. } = outliner.items[starts[0]];
        let mut body = functions[function].1.insts[index..index + length].to_vec();
        for operand in body.iter_mut().flat_map(|inst| &mut inst.operands) {
            if let Operand::Symbol(symbol, _) = operand {
                let named = functions[function].1.info.symbols[*symbol].clone();
                *symbol = new_symbol(functions[last].1, named);
            }
        }
        let end = &outliner.items[starts[0] + length - 1];
        if let Some(jump) = end.as_tail_call {
            body[length - 1].opcode = Opcode::Machine(jump);
        } else if !end.is_exit {
            body.push(Inst::new(how.ret, []));
        }
        let (entry, label) =
            (if end.is_exit { how.tail_call } else { how.call }, BlockId::new(first_label + bodies.len()));
        for Item { function, index, .. } in starts.iter().map(|&start| &outliner.items[start]) {
            uses[*function].push((*index, length, entry, Symbol::Block(host, label)));
        }
        // A sequence that is jumped to runs in its user's frame, and one that is called has none.
        let mut rows = Vec::from_iter(outliner.items[starts[0]..][..length].iter().map(|item| item.row.clone()));
        if !end.is_exit {
            let unwinds = starts.iter().any(|&start| outliner.items[start].row.is_some());
            rows = vec![unwinds.then(|| Row::at_entry(machine.conventions().stack_pointer)); body.len()];
        }
        bodies.push((body, rows));
    }
    functions.iter_mut().zip(uses).for_each(|((_, code), uses)| replace(code, uses));
    let code = &mut functions[last].1;
    code.rows.resize(code.insts.len(), None);
    for (body, rows) in bodies {
        code.rows.extend(rows);
        code.shared.push(BlockId::new(code.labels.len()));
        code.labels.push(Some(code.insts.len()));
        code.insts.extend(body);
    }
}

fn new_symbol(code: &mut Code, symbol: Symbol) -> SymbolId {
    code.info.symbols.push(symbol);
    SymbolId::new(code.info.symbols.len() - 1)
}

/// Each use is a start, a length, and the instruction and the symbol that take their place.
fn replace(code: &mut Code, mut uses: Vec<(usize, usize, InstId, Symbol)>) {
    uses.sort_by_key(|own| Reverse(own.0));
    let (old, mut moved_to) = (std::mem::take(&mut code.insts), Vec::new());
    let old_rows = std::mem::take(&mut code.rows);
    while let Some(inst) = old.get(moved_to.len()) {
        code.rows.extend(old_rows.get(moved_to.len()).cloned());
        let (inst, length) = match uses.pop_if(|own| own.0 == moved_to.len()) {
            Some((start, length, entry, symbol)) => {
                let call = Inst::new(entry, [Operand::Symbol(new_symbol(code, symbol), 0)]);
                (Inst { fixed: old[start + length - 1].fixed.clone(), ..call }, length)
            }
            None => (inst.clone(), 1),
        };
        moved_to.resize(moved_to.len() + length, code.insts.len());
        code.insts.push(inst);
    }
    moved_to.push(code.insts.len());
    code.labels.iter_mut().flatten().for_each(|label| *label = moved_to[*label]);
}

type Tokens = Map<(Opcode, smallvec::SmallVec<[Operand; 4]>, Option<Symbol>), u32>;

impl Outliner<'_> {
    fn add(&mut self, function: usize, code: &Code, tokens: &mut Tokens) {
        let (isa, link) = (self.machine.isa(), self.machine.isa().registers.units(self.how.link));
        let (is_labelled, needs_link) = (code.labelled(), self.link_liveness(code));
        for (index, inst) in code.insts.iter().enumerate() {
            let (mut operands, mut symbol, effect) = (inst.operands.clone(), None, inst.effect(isa));
            for operand in &mut operands {
                if let Operand::Symbol(id, _) = operand {
                    symbol = Some(code.info.symbols[std::mem::take(id)].clone());
                }
            }
            // Each function numbers its own tables and constants.
            let is_own = matches!(symbol, Some(Symbol::Table(_) | Symbol::Pool(_)));
            let must_stay = is_own || matches!(effect, Some(Op::Branch | Op::Jump));
            let next = tokens.len() as u32;
            self.items.push(Item {
                function,
                index,
                token: (!must_stay).then(|| *tokens.entry((inst.opcode, operands, symbol)).or_insert(next)),
                bytes: inst.record(isa).map_or(0, |record| record.size.into()),
                is_labelled: index == 0 || is_labelled[index],
                is_exit: matches!(effect, Some(Op::Return | Op::TailCall)),
                as_tail_call: self.how.tail_forms.iter().find(|pair| inst.is(pair.0)).map(|pair| pair.1),
                touches_link: (self.machine.reads(inst) | self.machine.writes(inst)).intersects(link),
                needs_link: needs_link[index],
                row: code.rows.get(index).cloned().flatten(),
                changes_frame: inst.unwind.is_some(),
            });
        }
        self.is_taken.resize(self.items.len(), false);
    }

    fn link_liveness(&self, code: &Code) -> Vec<bool> {
        let (isa, link) = (self.machine.isa(), self.machine.isa().registers.units(self.how.link));
        let mut is_live = vec![false; code.insts.len() + 1];
        for _ in 0..MOST_PASSES {
            let (mut changed, at_addresses) =
                (false, code.addressed_labels().any(|label| is_live[code.label_index(label)]));
            for (index, inst) in code.insts.iter().enumerate().rev() {
                let falls_through = !self.machine.conventions().jumps.iter().any(|&jump| inst.is(jump));
                let mut targets = inst.operands.iter().filter_map(|operand| operand.as_label());
                let after = match inst.effect(isa) {
                    Some(Op::Return | Op::TailCall) => true,
                    Some(Op::Jump) => at_addresses,
                    _ => falls_through && is_live[index + 1] || targets.any(|label| is_live[code.label_index(label)]),
                };
                let before =
                    self.machine.reads(inst).intersects(link) || after && !self.machine.writes(inst).intersects(link);
                changed |= std::mem::replace(&mut is_live[index], before) != before;
            }
            if !changed {
                return is_live;
            }
        }
        vec![true; is_live.len()]
    }

    /// Every sequence that occurs twice, by its length and its starts.
    fn repeats(&self) -> Vec<(usize, Vec<usize>)> {
        let (mut all, mut groups) = (Vec::new(), vec![Vec::from_iter(0..self.items.len())]);
        for length in 1..=LONGEST {
            let next = |start: usize| {
                let goes_on = length == 1 || !self.items[start + length - 2].is_exit;
                self.items.get(start + length - 1).filter(|item| length == 1 || goes_on && !item.is_labelled)?.token
            };
            let mut longer = Vec::new();
            for group in &groups {
                let mut keyed: Vec<(u32, usize)> =
                    group.iter().filter_map(|&start| Some((next(start)?, start))).collect();
                keyed.sort_unstable();
                let alike = keyed.chunk_by(|one, other| one.0 == other.0).filter(|alike| alike.len() > 1);
                longer.extend(alike.map(|alike| alike.iter().map(|pair| pair.1).collect::<Vec<_>>()));
            }
            let shorter = std::mem::replace(&mut groups, longer);
            if length > 1 {
                all.extend(shorter.into_iter().map(|group| (length - 1, group)));
            }
        }
        all
    }

    /// Keeps the starts that can still be replaced, and returns the bytes that this saves.
    fn saving(&self, length: usize, starts: &mut Vec<usize>) -> i64 {
        let (model, size) = (&self.items[starts[0]..][..length], |id| i64::from(self.machine.isa()[id].size));
        let end = &model[length - 1];
        if !end.is_exit
            && model[..length - usize::from(end.as_tail_call.is_some())].iter().any(|item| item.touches_link)
        {
            return 0;
        }
        let mut free_from = 0;
        starts.retain(|&start| {
            let own = &self.items[start..start + length];
            let suits_unwinder = match end.is_exit {
                true => own.iter().zip(model).all(|(item, like)| item.row == like.row),
                false => own.iter().all(|item| !item.changes_frame),
            };
            let is_free = start >= free_from && !self.is_taken[start..start + length].contains(&true);
            let fits = is_free && suits_unwinder && (end.is_exit || !self.items[start].needs_link);
            free_from = if fits { start + length } else { free_from };
            fits
        });
        let bytes: i64 = model.iter().map(|item| item.bytes).sum();
        let way_back = if end.is_exit || end.as_tail_call.is_some() { 0 } else { size(self.how.ret) };
        starts.len() as i64 * (bytes - size(self.how.call)) - bytes - way_back
    }

    /// Takes the sequence that saves the most, again and again.
    fn choose(&mut self) -> Vec<(usize, Vec<usize>)> {
        let (mut repeats, mut chosen) = (self.repeats(), Vec::new());
        let rank = |(number, (length, starts)): (usize, &mut (usize, Vec<usize>))| {
            (self.saving(*length, starts), Reverse(number))
        };
        let mut queue: BinaryHeap<_> = repeats.iter_mut().enumerate().map(rank).collect();
        while let Some((promised, Reverse(number))) = queue.pop().filter(|best| best.0 > 0) {
            let (length, starts) = &mut repeats[number];
            match self.saving(*length, starts) {
                saving if saving < promised => queue.push((saving, Reverse(number))),
                _ => {
                    starts.iter().for_each(|&start| self.is_taken[start..start + *length].fill(true));
                    chosen.push((*length, std::mem::take(starts)));
                }
            }
        }
        chosen
    }
}
