//! Prices candidates: by bytes when compiling for size, and otherwise by time weighted by frequency.

use super::candidates::{Candidates, Class};
use crate::rules::{Form, Instruction, Limit};
use crate::scalar::{FunctionInfo, Goal};
use crate::select::prelude::*;

/// The price of one simple instruction at weight 1. Fractions of it break ties and stand for likely moves.
pub const UNIT: f32 = 4096.0;
/// Each register operand is one more live range. This also keeps every cost positive.
const OPERAND: i64 = 2;
/// A constant is usually made again near each of its users, so sharing one is not free.
const CONSTANT_USE: f32 = 0.3;
/// A value that must survive a call takes a saved register or a stack slot.
const ACROSS_CALL: f32 = 0.1;
/// A tied operand needs a copy if its value lives on.
const TIED_COPY: f32 = 0.8;
/// A library call also moves its arguments and disturbs the registers around it.
const LIBRARY_CALL: f32 = 4.0;
const SHORT_FORM_SHARE: f32 = 0.7;
/// An extender takes a slot, but adds no latency.
const EXTENDER_TIME: f32 = 0.5;
const INVERTED_BRANCH: f32 = 0.6;
/// Even what can leave a loop may find no register to wait in.
const HOISTED_SHARE: f32 = 0.1;

pub fn price(candidates: &mut Candidates, positions: &Positions, info: &FunctionInfo, isa: &Isa) {
    let goal = info.goal;
    weigh(candidates, positions, goal);
    let word =
        isa.instructions.iter().find_map(|instruction| instruction.words.first()).map_or(4, |word| word.bytes) as f32;
    let Candidates { classes, candidates, .. } = candidates;
    // Whether each class is a constant that takes an instruction to make.
    let mut is_made = vec![false; classes.len()];
    for (number, class) in classes.iter().enumerate() {
        let region = class.origins.first().map(|&origin| positions.region(origin));
        is_made[number] = class.available == Position::ANYWHERE;
        for candidate in &mut candidates[class.candidates.clone()] {
            let node = &candidate.node;
            candidate.cost = 1 + OPERAND * node.operands().count() as i64;
            let Head::Inst(id) = node.head else {
                is_made[number] &= node.operands().all(|operand| is_made[operand]);
                continue;
            };
            let instruction = &isa[id];
            is_made[number] &=
                instruction.register.is_none() && (instruction.size > 0 || instruction.library.is_some());
            let region = if node.site == Position::ANYWHERE { region } else { Some(positions.region(node.site)) };
            let mut extra = if instruction.library.is_some() { LIBRARY_CALL } else { 0.0 };
            // Layout can mostly turn a long branch into its short opposite.
            if instruction.words.len() > 1 && !instruction.inverses.is_empty() {
                extra -= INVERTED_BRANCH;
            }
            let is_tied = |role| if let Role::Use { tied, .. } = role { Some(tied) } else { None };
            let registers = instruction.operands.iter().filter_map(|operand| is_tied(operand.role));
            for (operand, tied) in node.operands().zip(registers) {
                let source = &classes[operand];
                if source.available == Position::ANYWHERE {
                    let weight = (source.weight / class.weight).min(1.0);
                    let is_constant = source.uses > 0 && class.available == Position::ANYWHERE;
                    let is_overwritten = tied && (source.uses > 1 || !is_made[operand] || is_constant);
                    extra += weight * if is_overwritten { 1.0 } else { CONSTANT_USE * f32::from(is_made[operand]) };
                } else {
                    extra += if tied && lives_on(source, class, positions) { TIED_COPY } else { 0.0 };
                    extra += if region.is_some_and(|region| source.available < region) { ACROSS_CALL } else { 0.0 };
                }
            }
            let (size, extender) =
                (likely_size(instruction, node), f32::from(instruction.is_extended(node.numbers(instruction))));
            let (words, time) =
                (size / word + extender + extra, time(instruction, size / word) + extender * EXTENDER_TIME + extra);
            let price = if goal == Goal::Size { words + time / 256.0 } else { time * class.weight + words / 256.0 };
            candidate.cost += (price * UNIT) as i64;
        }
    }
}

/// Whether an operand is likely to be needed after its user.
fn lives_on(operand: &Class, user: &Class, positions: &Positions) -> bool {
    let Some(&here) = user.origins.first() else { return operand.uses > 1 };
    let around = positions.loops.innermost(positions.block(here));
    operand.uses > 1 && operand.last_use > here
        || around.is_some_and(|header| !positions.loops.contains(header, positions.block(operand.available)))
}

/// Issue slots count for more than latency, which other instructions partly hide.
fn time(instruction: &Instruction, words: f32) -> f32 {
    if instruction.size == 0 && instruction.library.is_none() {
        0.0
    } else {
        (2.0 * words + instruction.latency as f32) / 3.0
    }
}

/// A shorter form counts for most of what it saves, if the immediates fit it. Its registers may not, nor find a partner.
fn likely_size(instruction: &Instruction, node: &Node) -> f32 {
    let fits = |form: &&Form| {
        let mut immediates = instruction.immediates().zip(node.numbers(instruction));
        form.is_special()
            && (node.has_slot
                || !(0..instruction.operands.len()).any(|index| matches!(form.limit(index), Some(Limit::Register(_)))))
            && immediates.all(|((index, _), value)| match form.limit(index) {
                Some(Limit::Range(range)) => value.is_some_and(|value| range.holds(value)),
                _ => true,
            })
    };
    let shortest =
        instruction.forms.iter().filter(fits).map(|form| form.width.div_ceil(8)).fold(instruction.size, u32::min);
    instruction.size as f32 - SHORT_FORM_SHARE * (instruction.size - shortest) as f32
}

/// Gives each class the frequency of the block where it is likely to be placed.
fn weigh(candidates: &mut Candidates, positions: &Positions, goal: Goal) {
    let Candidates { classes, candidates, roots } = candidates;
    if goal == Goal::Size {
        return classes.iter_mut().for_each(|class| class.weight = 1.0);
    }
    for root in roots.iter() {
        classes[root.class].weight = classes[root.class].weight.max(positions.frequency_at(root.position));
    }
    for number in (0..classes.len()).rev() {
        let class = &classes[number];
        let at_origins = class.origins.iter().map(|&origin| positions.frequency_at(origin)).reduce(f32::max);
        let at_source = positions.frequency_at(class.available);
        let own = &candidates[class.candidates.clone()];
        let has_site = own.iter().any(|candidate| candidate.node.site != Position::ANYWHERE);
        let used = at_origins.unwrap_or(class.weight).max(f32::MIN_POSITIVE);
        let weight = if has_site { at_source } else { at_source.clamp(used * HOISTED_SHARE, used) };
        classes[number].weight = weight;
        for operand in own.iter().flat_map(|candidate| candidate.node.operands()).filter(|&operand| operand < number) {
            classes[operand].weight = classes[operand].weight.max(weight);
        }
    }
}
