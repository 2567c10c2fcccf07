//! The steps of selection, in order.

use super::describe::{Described, describe};
use super::emit::emit;
use super::extract::{Candidates, Choices, Strategy, extract, localise_constants, price, revise};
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
    // `egg` times each rebuild for its log, and the real clock first spins for up to 200 ms to calibrate itself.
    let graph = quanta::with_clock(&quanta::Clock::mock().0, || saturated(function, &positions, saturator))?;
    Ok(Saturated { graph, function, positions, target, strategy })
}

impl Saturated<'_> {
    pub fn extract(&self, tuning: Tuning) -> Result<(Candidates, Choices)> {
        let mut candidates = Candidates::new(&self.graph, self.function, &self.positions, self.target);
        localise_constants(&mut candidates, &self.positions);
        price(&mut candidates, self.input(tuning));
        let choices = extract(&mut candidates, self.strategy)
            .map_err(|lowered| candidates.unlowered(lowered, &self.graph, self.function, self.target.rules))?;
        Ok((candidates, choices))
    }

    /// The code for the first tuning, and for each other that suits its length.
    pub fn select(self, tunings: &[Tuning], abi: &dyn Abi) -> Result<Vec<MachineFunction>> {
        let (mut candidates, first) = self.extract(tunings[0])?;
        let Self { function, positions, graph, target, strategy } = self;
        let described = if function.info.notes.is_some() { describe(function, &graph) } else { Described::default() };
        drop(graph);
        let input = |tuning| Input { function, positions: &positions, target, tuning };
        let placement = place(&candidates, &first, input(tunings[0]));
        let mut all = vec![emit(&placement, &candidates, &described, input(tunings[0]), abi)?];
        for &tuning in tunings[1..].iter().filter(|tuning| placement.instances.len() <= tuning.longest) {
            price(&mut candidates, input(tuning));
            let choices = revise(&candidates, first.clone(), strategy);
            all.push(emit(&place(&candidates, &choices, input(tuning)), &candidates, &described, input(tuning), abi)?);
        }
        Ok(all)
    }

    fn input(&self, tuning: Tuning) -> Input<'_> {
        Input { function: self.function, positions: &self.positions, target: self.target, tuning }
    }
}
