//! Chooses what each block parameter and pinned value carries, by what its arguments and its users then cost.
//!
//! Reference counts cannot free a cycle, and parameters form cycles. So a variant is switched on or off as a whole:
//! its arguments become roots, and the node by which it is simply there gets or loses a prohibitive cost.

use smallvec::SmallVec;

use super::candidates::{Candidates, Choices, FORBIDDEN, NONE, Parameter};
use super::improve::{Journal, Search};
use crate::support::UnionFind;

/// By parameter: the variant that it carries, if it is needed at all.
pub type Variants = Vec<Option<usize>>;

/// So many users of a parameter, and so many values that its arguments newly need, are reconsidered with it.
const MOST_AFFECTED: usize = 32;

struct Chooser<'a> {
    parameters: &'a [Parameter],
    search: Search<'a>,
    chosen: Variants,
}

/// `choices` are for the values themselves. A change is kept if it costs less than `tolerance` says.
pub fn choose_variants(graph: &Candidates, choices: Choices, mut tolerance: impl FnMut() -> i64) -> Variants {
    let mut search = Search::new(graph, choices);
    search.index_users();
    search.reuse_registers();
    let parameters = &graph.parameters[..];
    let mut chooser = Chooser { parameters, search, chosen: vec![Some(0); parameters.len()] };
    // A parameter that feeds another gains only if that changes too.
    for web in webs(graph) {
        let variants = web.iter().flat_map(|&member| &parameters[member].variants[1..]);
        let mut rules = Vec::from_iter(variants.map(|variant| variant.rule));
        rules.sort_unstable();
        rules.dedup();
        for rule in rules {
            let own = |member: usize| parameters[member].variants.iter().position(|variant| variant.rule == rule);
            let changes = Vec::from_iter(web.iter().filter_map(|&member| Some((member, Some(own(member)?)))));
            chooser.attempt(&changes, tolerance());
        }
    }
    for (index, parameter) in parameters.iter().enumerate().rev() {
        let variants = (0..parameter.variants.len()).map(Some);
        for variant in variants.chain(chooser.may_be_dropped(index).then_some(None)) {
            chooser.attempt(&[(index, variant)], tolerance());
        }
    }
    chooser.chosen
}

/// The sets of several parameters that pass one another on.
fn webs(graph: &Candidates) -> Vec<Vec<usize>> {
    let mut owners = vec![NONE; graph.classes.len()];
    graph.parameters.iter().enumerate().for_each(|(index, parameter)| owners[parameter.variants[0].class] = index);
    let mut sets = UnionFind::new(graph.parameters.len());
    for (index, parameter) in graph.parameters.iter().enumerate() {
        let feeders = parameter.variants[0].args.iter().map(|&arg| owners[arg]);
        feeders.filter(|&feeder| feeder != NONE).for_each(|feeder| sets.join(index, feeder));
    }
    let mut members = vec![Vec::new(); graph.parameters.len()];
    (0..graph.parameters.len()).for_each(|index| members[sets.find(index)].push(index));
    members.retain(|web| web.len() > 1);
    members
}

impl Chooser<'_> {
    fn may_be_dropped(&self, index: usize) -> bool {
        let (parameter, graph) = (&self.parameters[index], self.search.graph);
        let Some(variant) = self.chosen[index].map(|number| &parameter.variants[number]) else { return false };
        let has_other_ways = graph.classes[variant.class].candidates.len() > 1 || variant.candidate.is_none();
        !parameter.is_pinned && (has_other_ways || !self.search.is_needed(variant.class))
    }

    /// Whether instructions compute all that a variant takes and gives.
    fn is_lowered(&self, index: usize, number: usize) -> bool {
        let variant = &self.parameters[index].variants[number];
        variant.args.iter().chain([&variant.class]).all(|&class| self.search.choices[class] != NONE)
    }

    /// Returns the change in cost. `affected` gains what the new arguments bring in.
    fn carry(&mut self, index: usize, number: Option<usize>, affected: &mut Vec<usize>) -> i64 {
        let [old, new] = [std::mem::replace(&mut self.chosen[index], number), number]
            .map(|number| number.map(|number| &self.parameters[index].variants[number]));
        let mut change = 0;
        if let Some(new) = new {
            change += new.cost + self.search.hold(&new.args);
            affected.extend(self.search.arrivals.iter().take(MOST_AFFECTED));
            change += new.candidate.map_or(0, |own| self.search.reprice(new.class, own, 1));
        }
        if let Some(old) = old {
            change -= old.cost + self.search.release(&old.args);
            change += old.candidate.map_or(0, |own| self.search.reprice(old.class, own, FORBIDDEN));
        }
        change
    }

    fn attempt(&mut self, changes: &[(usize, Option<usize>)], tolerance: i64) {
        let is_real = |&(index, number): &(usize, Option<usize>)| {
            number != self.chosen[index] && number.is_none_or(|number| self.is_lowered(index, number))
        };
        let changes: SmallVec<[_; 1]> = changes.iter().copied().filter(is_real).collect();
        let before: SmallVec<[_; 1]> = changes.iter().map(|&(index, _)| (index, self.chosen[index])).collect();
        let (mut journal, mut affected, mut change) = (Journal::new(), Vec::new(), 0);
        for &(index, number) in &changes {
            change += self.carry(index, number, &mut affected);
            let variant = number.map(|number| &self.parameters[index].variants[number]);
            if let Some((class, candidate)) = variant.and_then(|own| Some((own.class, own.candidate?))) {
                journal.push((class, self.search.choices[class]));
                change += self.search.switch(class, candidate);
            }
        }
        let variants = changes.iter().flat_map(|&(index, _)| &self.parameters[index].variants);
        let guises = Vec::from_iter(variants.map(|variant| variant.class));
        // One may be best made from another that comes later.
        for &class in guises.iter().chain(&guises) {
            change += self.search.reconsider(class, &mut journal);
        }
        for &class in &guises {
            affected.extend(self.search.users(class).take(MOST_AFFECTED));
        }
        for class in affected {
            change += self.search.take_best(class, &mut journal, 0, |_, _| true).unwrap_or(0);
        }
        if change >= tolerance {
            self.search.undo(journal);
            before.into_iter().for_each(|(index, number)| _ = self.carry(index, number, &mut Vec::new()));
        }
    }
}
