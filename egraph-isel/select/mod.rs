//! Instruction selection: one e-graph for each function, saturated by the rules, from which machine instructions are
//! extracted and placed.

mod analysis;
mod candidates;
mod cost;
mod emit;
mod extract;
mod improve;
mod index;
mod matcher;
mod node;
#[cfg(test)]
#[path = "../../benches/optimum.rs"]
mod optimum;
mod place;
mod positions;
mod report;
mod saturate;
mod seed;
mod trace;

use crate::diagnostic::Result;
use crate::machine;
use crate::prepare::Abi;
use crate::scalar;
pub use index::RuleIndex;
pub use report::{ClassReport, NodeKind, NodeReport, OperandReport, Report, report};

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

/// What selection needs to know about the target.
#[derive(Clone, Copy)]
pub struct Target<'t> {
    pub rules: &'t RuleIndex<'t>,
    pub abi: &'t dyn Abi,
}

/// A function whose e-graph is complete.
pub struct Saturated<'f> {
    function: &'f scalar::Function,
    positions: positions::Positions,
    graph: seed::Graph,
    strategy: Strategy,
}

pub fn saturate<'f>(
    function: &'f scalar::Function,
    rules: &RuleIndex<'_>,
    strategy: Strategy,
) -> Result<Saturated<'f>> {
    let positions = positions::Positions::new(function);
    let saturator = saturate::Saturator::new(rules, &positions, strategy != Strategy::Greedy, None);
    Ok(Saturated { graph: seed::saturated(function, &positions, saturator)?, function, positions, strategy })
}

impl Saturated<'_> {
    pub fn select(self, target: Target<'_>) -> Result<machine::Function> {
        let Self { function, positions, graph, strategy } = self;
        let (candidates, choices) = extracted(&graph, function, &positions, target.rules, strategy)?;
        drop(graph);
        let placement = place::place(&candidates, &choices, function, &positions, target.rules.isa);
        emit::emit(&placement, function, &positions, target)
    }
}

fn extracted(
    graph: &seed::Graph,
    function: &scalar::Function,
    positions: &positions::Positions,
    rules: &RuleIndex<'_>,
    strategy: Strategy,
) -> Result<(candidates::Candidates, extract::Choices)> {
    let mut candidates = candidates::Candidates::new(graph, function, positions, rules.isa);
    cost::price(&mut candidates, positions, &function.surroundings, rules.isa);
    let choices = extract::extract(&candidates, strategy)
        .map_err(|lowered| candidates.unlowered(lowered, graph, function, rules))?;
    Ok((candidates, choices))
}

fn choose<'r>(
    function: &scalar::Function,
    positions: &positions::Positions,
    rules: &'r RuleIndex<'r>,
    strategy: Strategy,
    trace: Option<&mut trace::Trace<'r>>,
) -> Result<(seed::Graph, candidates::Candidates, extract::Choices)> {
    let saturator = saturate::Saturator::new(rules, positions, strategy != Strategy::Greedy, trace);
    let graph = seed::saturated(function, positions, saturator)?;
    let (candidates, choices) = extracted(&graph, function, positions, rules, strategy)?;
    Ok((graph, candidates, choices))
}
