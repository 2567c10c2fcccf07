//! The steps of selection, in order.

use super::emit::emit;
use super::extract::{Candidates, Choices, Strategy, extract, price};
use super::graph::{Graph, Saturator, Trace, saturated};
use super::place::place;
use super::prelude::*;
use super::target::{Input, SelectionTarget};
use crate::code::MachineFunction;
use crate::target::Abi;

/// A function whose e-graph is complete.
pub struct Saturated<'f> {
    pub function: &'f Function,
    pub positions: Positions,
    pub graph: Graph,
    target: SelectionTarget<'f>,
    strategy: Strategy,
}

pub fn saturate<'f, 't: 'f>(
    function: &'f Function,
    target: SelectionTarget<'t>,
    strategy: Strategy,
    trace: Option<&mut Trace<'t>>,
) -> Result<Saturated<'f>> {
    let positions = Positions::new(function);
    let saturator = Saturator::new(target.rules, &positions, strategy != Strategy::Greedy, trace);
    Ok(Saturated { graph: saturated(function, &positions, saturator)?, function, positions, target, strategy })
}

impl Saturated<'_> {
    pub fn extract(&self) -> Result<(Candidates, Choices)> {
        let Self { function, positions, graph, target, strategy } = self;
        let mut candidates = Candidates::new(graph, function, positions, *target);
        price(&mut candidates, positions, &function.info, target.rules.isa);
        let choices = extract(&candidates, *strategy)
            .map_err(|lowered| candidates.unlowered(lowered, graph, function, target.rules))?;
        Ok((candidates, choices))
    }

    pub fn select(self, abi: &dyn Abi) -> Result<MachineFunction> {
        let (candidates, choices) = self.extract()?;
        let Self { function, positions, graph, target, .. } = self;
        drop(graph);
        let input = Input { function, positions: &positions, target };
        emit(&place(&candidates, &choices, input), input, abi)
    }
}
