//! Chooses one candidate for each class.
//!
//! Invariant: the choices of all classes, needed or not, form no cycle.

use super::candidates::{Candidates, Choices, Class, FORBIDDEN, NONE};
use super::cost::UNIT;
use super::improve::Search;
use super::variants::choose_variants;
use crate::select::positions::Position;

/// Fails, with whether each class could be lowered, if a root cannot.
pub fn extract(candidates: &mut Candidates, strategy: Strategy) -> Result<Choices, Vec<bool>> {
    let mut variants = vec![Some(0); candidates.parameters.len()];
    candidates.forbid_variants(&variants);
    let mut choices = tile(candidates, shared_price);
    if candidates.roots.iter().any(|root| choices[root.class] == NONE) {
        return Err(choices.iter().map(|&choice| choice != NONE).collect());
    }
    if !variants.is_empty() {
        variants = choose_variants(candidates, choices.clone(), strategy.tolerance());
    }
    candidates.keep_variants(&variants);
    if strategy == Strategy::Greedy {
        choices = tile(candidates, munch_price);
    } else if variants.iter().any(|&variant| variant != Some(0)) {
        choices = tile(candidates, shared_price);
    }
    let mut search = Search::new(candidates, choices);
    match strategy {
        Strategy::Greedy | Strategy::Tree => search.reuse_registers(),
        Strategy::Dag => search.improve(),
        #[cfg(test)]
        Strategy::Random(seed) => search.scramble(seed),
    }
    Ok(search.choices)
}

/// Adapts choices to new costs, for much less than it takes to make them afresh.
pub fn revise(candidates: &Candidates, choices: Choices, strategy: Strategy) -> Choices {
    let mut search = Search::new(candidates, choices);
    if strategy == Strategy::Dag {
        search.descend();
    }
    search.choices
}

fn shared_price(_: &Class, cost: f64, users: u32) -> f64 {
    cost / f64::from(users)
}

/// Largest pattern first: an operand costs one instruction for each operation that a larger pattern could still take
/// in, whatever its best code is.
fn munch_price(class: &Class, cost: f64, users: u32) -> f64 {
    let instructions = match class.origins.first() {
        None => return cost,
        Some(_) if class.available == Position::ANYWHERE => return cost,
        Some(_) if users <= 1 => f64::from(class.exclusive_ops),
        // Each user takes in an offset, a comparison or an extension, unless that needs a further instruction.
        Some(_) if class.is_foldable => 0.5,
        // Any other shared value is computed anyway, so covering it only breaks a tie.
        Some(_) => 0.01,
    };
    instructions * f64::from(UNIT * class.weight)
}

/// Works from the operands up. `price` says what a class costs one of its users, given its own cost.
fn tile(candidates: &Candidates, price: impl Fn(&Class, f64, u32) -> f64) -> Choices {
    /// Costs stay exact, and so comparable, well below this.
    const CEILING: f64 = 1e13;
    let classes = &candidates.classes;
    let mut choices = vec![NONE; classes.len()];
    let mut costs = vec![f64::INFINITY; classes.len()];
    let mut start = 0;
    while let Some(first) = classes.get(start) {
        let cycle = first.cycle.clone();
        // Within a cycle an operand counts in full. Costs then grow along every choice, so no choice closes the cycle.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for class in cycle.clone() {
                for index in classes[class].candidates.clone() {
                    let candidate = &candidates.candidates[index];
                    let cost =
                        candidate.cost as f64 + candidate.node.operands().map(|operand| costs[operand]).sum::<f64>();
                    if cost < costs[class] && candidate.cost != FORBIDDEN {
                        (costs[class], choices[class], changed) = (cost, index, cycle.len() > 1);
                    }
                }
            }
        }
        // The members of a cycle are one value in several guises, used inside the cycle by one another.
        let uses: u32 = classes[cycle.clone()].iter().map(|class| class.uses.len() as u32).sum();
        let inside =
            classes[cycle.clone()].iter().filter(|class| !class.uses.is_empty()).count().saturating_sub(1) as u32;
        for class in cycle.clone().filter(|&class| choices[class] != NONE) {
            let is_constant = classes[class].available == Position::ANYWHERE;
            costs[class] =
                price(&classes[class], costs[class], if is_constant { 1 } else { (uses - inside).max(1) }).min(CEILING);
        }
        start = cycle.end;
    }
    choices
}

/// How instructions are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Directed rules only, and the largest pattern first.
    Greedy,
    /// The cheapest tiling of each tree of the saturated graph.
    Tree,
    /// The cheapest code for the whole function, with shared values paid for once.
    Dag,
    /// Any legal choice, from this seed. It exposes unsound merges that the best choice hides.
    #[cfg(test)]
    Random(u64),
}

impl Strategy {
    /// Yields how much each change of a parameter's variant may lose.
    fn tolerance(self) -> Box<dyn FnMut() -> i64> {
        #[cfg(test)]
        if let Self::Random(seed) = self {
            use rand::{RngExt, SeedableRng};
            let mut random = rand::rngs::SmallRng::seed_from_u64(seed);
            return Box::new(move || if random.random() { FORBIDDEN / 2 } else { 0 });
        }
        Box::new(|| 0)
    }
}
