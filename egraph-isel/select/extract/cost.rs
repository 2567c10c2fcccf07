//! Prices candidates: by bytes when compiling for size, and otherwise by time weighted by frequency.

use super::candidates::{Candidates, Class, FORBIDDEN, NONE};
use crate::rules::{Form, Instruction, Limit};
use crate::scalar::Goal;
use crate::select::liveness::Reach;
use crate::select::positions::COLDER;
use crate::select::prelude::*;
use crate::select::target::Input;

/// The price of one simple instruction at weight 1. Fractions of it break ties and stand for likely moves.
pub const UNIT: f32 = 4096.0;
/// Each register operand is one more live range. This also keeps every cost positive.
const OPERAND: i64 = 2;
/// A constant is usually made again near each of its users, so sharing one is not free.
const CONSTANT_USE: f32 = 0.3;
/// A value that was there before a call may have to survive it, in a saved register or a stack slot.
const FROM_BEFORE_CALL: f32 = 0.1;
/// A tied operand needs a copy if its value lives on.
const TIED_COPY: f32 = 0.8;
/// So does a loop's variable, if its new value is tied to another operand.
const CROSSED_TIE: f32 = 0.5;
/// A library call also moves its arguments and disturbs the registers around it.
const LIBRARY_CALL: f32 = 4.0;
/// An extender takes a slot, but adds no latency.
const EXTENDER_TIME: f32 = 0.5;
/// A value that has a use in hot code cannot sink to its colder ones.
const KEPT_FROM_SINKING: f32 = 0.9;
const INVERTED_BRANCH: f32 = 0.6;
/// Even what can leave a loop may find no register to wait in.
const HOISTED_SHARE: f32 = 0.1;

/// The share of a block's arguments that the allocator has to copy.
const EDGE_COPY: f32 = 0.3;

struct Pricer<'a> {
    input: Input<'a>,
    classes: &'a [Class],
    reach: Reach,
    /// By class: the parameter that it is passed to, and whether it is a constant that takes an instruction to make.
    feeds: Vec<usize>,
    is_made: Vec<bool>,
}

pub fn price(candidates: &mut Candidates, input: Input) {
    let (Input { positions, tuning, .. }, goal, isa) = (input, input.function.info.goal, input.target.rules.isa);
    weigh(candidates, positions, goal);
    price_variants(candidates, positions, goal, isa);
    let word =
        isa.instructions.iter().find_map(|instruction| instruction.words.first()).map_or(4, |word| word.bytes) as f32;
    let Candidates { classes, candidates, parameters, .. } = candidates;
    let (feeds, is_made) = (vec![NONE; classes.len()], vec![false; classes.len()]);
    let mut pricer = Pricer { input, classes, reach: Reach::new(positions), feeds, is_made };
    for variant in parameters.iter().filter(|own| !own.is_pinned).flat_map(|own| &own.variants) {
        variant.args.iter().for_each(|&arg| pricer.feeds[arg] = variant.class);
    }
    for (number, class) in classes.iter().enumerate() {
        pricer.is_made[number] = class.available == Position::ANYWHERE;
        let crosses_call = |pair: &&[Position]| positions.region(pair[0]) != positions.region(pair[1]);
        let is_repeated = class.is_foldable && !pricer.is_made[number];
        let copies = if is_repeated {
            1.0 + tuning.repetition * class.origins.windows(2).filter(crosses_call).count() as f32
        } else {
            1.0
        };
        for candidate in candidates[class.candidates.clone()].iter_mut().filter(|own| own.cost != FORBIDDEN) {
            let node = &candidate.node;
            candidate.cost = 1 + OPERAND * node.operands().count() as i64;
            let Head::Inst(id) = node.head else {
                pricer.is_made[number] &= node.operands().all(|operand| pricer.is_made[operand]);
                continue;
            };
            let instruction = &isa[id];
            pricer.is_made[number] &=
                instruction.register.is_none() && (instruction.size > 0 || instruction.library.is_some());
            let extra = pricer.overhead(number, node, instruction);
            let size = likely_size(instruction, node, tuning.short_form_share) / word;
            let extender = f32::from(instruction.is_extended(node.numbers(instruction)));
            let (words, time) =
                (copies * (size + extender) + extra, time(instruction, size) + extender * EXTENDER_TIME + extra);
            let (words, time) =
                instruction.cost.map_or((words, time), |cost| (cost as f32 + extra, cost as f32 + extra));
            let price = if goal == Goal::Size { words + time / 256.0 } else { time * class.weight + words / 256.0 };
            candidate.cost += (price * UNIT) as i64;
        }
    }
}

impl Pricer<'_> {
    /// The copies, spills and constants that the finished code is likely to have around an instruction.
    fn overhead(&self, number: usize, node: &Node, instruction: &Instruction) -> f32 {
        let (Input { positions, tuning, .. }, class) = (self.input, &self.classes[number]);
        let here = if node.site == Position::ANYWHERE { class.home } else { node.site };
        let (region, has_tie) = (positions.region(here), instruction.tied_operand().is_some());
        let charge = |applies: bool, cost: f32| if applies { cost } else { 0.0 };
        let of_operand = |(operand, tied): (usize, bool)| {
            let source = &self.classes[operand];
            if source.available == Position::ANYWHERE {
                let is_derived = !source.uses.is_empty() && class.available == Position::ANYWHERE;
                let is_overwritten = tied && (source.uses.len() > 1 || !self.is_made[operand] || is_derived);
                let cost = if is_overwritten { 1.0 } else { charge(self.is_made[operand], CONSTANT_USE) };
                return cost * (source.weight / class.weight).min(1.0);
            }
            let lives_on = || {
                source.uses.len() > 1 && class.origins.is_empty()
                    || self.reach.is_live_after(positions, source.available, &source.uses, here)
            };
            charge(tied && lives_on(), TIED_COPY)
                + charge(has_tie && !tied && self.feeds[number] == operand, CROSSED_TIE)
                + self.kept_from_sinking(source, here) * (source.weight / class.weight).min(1.0)
                + charge(source.available < region, FROM_BEFORE_CALL)
                + charge(source.home < region, tuning.across_call / source.uses.len().max(1) as f32)
                + charge(source.home < here && source.uses.last().is_some_and(|&last| last < here), tuning.lengthening)
        };
        let is_tied = |role| if let Role::Use { tied, .. } = role { Some(tied) } else { None };
        let ties = instruction.operands.iter().filter_map(|operand| is_tied(operand.role));
        // Layout can mostly turn a long branch into its short opposite.
        let is_inverted = instruction.words.len() > 1 && !instruction.inverses.is_empty();
        node.operands().zip(ties).map(of_operand).sum::<f32>() + charge(instruction.library.is_some(), LIBRARY_CALL)
            - charge(is_inverted, INVERTED_BRANCH)
    }

    /// The share of an instruction that is saved if a value is not used here, and so sinks to its other, colder uses.
    fn kept_from_sinking(&self, value: &Class, here: Position) -> f32 {
        let positions = self.input.positions;
        let (&[origin], true) = (&value.origins[..], self.input.function.info.goal == Goal::Speed) else { return 0.0 };
        if !(2..=4).contains(&value.uses.len()) || !value.uses.contains(&here) || value.available == origin {
            return 0.0;
        }
        let others: f32 =
            value.uses.iter().filter(|&&used| used != here).map(|&used| positions.frequency_at(used)).sum();
        let share = others / positions.frequency_at(origin);
        if share < COLDER { KEPT_FROM_SINKING * (1.0 - share) } else { 0.0 }
    }
}

fn price_variants(candidates: &mut Candidates, positions: &Positions, goal: Goal, isa: &Isa) {
    let Candidates { classes, roots, parameters, .. } = candidates;
    for parameter in parameters.iter_mut().filter(|parameter| !parameter.is_pinned) {
        for variant in &mut parameter.variants {
            // Among a target's banks, a wider one takes more of its registers.
            let widest = isa.registers.bank_of(variant.ty).map_or(0, |bank| isa.registers.banks[bank].widest().bits());
            let copy = EDGE_COPY * (0.9 + widest as f32 / 320.0);
            let moves = parameter.roots.iter().zip(&variant.args).map(|(&root, &arg)| {
                let weight = if goal == Goal::Size { 1.0 } else { positions.frequency_at(roots[root].position) };
                weight * (copy + f32::from(classes[arg].available == Position::ANYWHERE))
            });
            variant.cost = (moves.sum::<f32>() * UNIT) as i64;
        }
    }
}

/// Issue slots count for more than latency, which other instructions partly hide.
fn time(instruction: &Instruction, words: f32) -> f32 {
    if instruction.size == 0 && instruction.library.is_none() {
        0.0
    } else {
        (2.0 * words + instruction.latency as f32) / 3.0
    }
}

/// A shorter form counts for a share of what it saves, if the immediates fit it.
fn likely_size(instruction: &Instruction, node: &Node, share: f32) -> f32 {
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
    instruction.size as f32 - share * (instruction.size - shortest) as f32
}

/// Gives each class the frequency of the block where it is likely to be placed.
fn weigh(candidates: &mut Candidates, positions: &Positions, goal: Goal) {
    if goal == Goal::Size {
        return candidates.classes.iter_mut().for_each(|class| class.weight = 1.0);
    }
    let demands = Vec::from_iter(candidates.demands());
    let Candidates { classes, candidates, .. } = candidates;
    for (class, position) in demands {
        classes[class].weight = classes[class].weight.max(positions.frequency_at(position));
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
