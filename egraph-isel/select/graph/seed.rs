//! Puts a function into the e-graph.

use egg::Id;

use super::facts::{EGraph, instruction_facts};
use super::memory::Memory;
use super::neighbours::relate_constants;
use super::parameters::{Parameter, add_variants, merge_equal, parameters};
use super::saturate::Saturator;
use crate::rules::InstId;
use crate::scalar::{Definition, Effect, Statement, known_facts};
use crate::select::prelude::*;

pub struct Graph {
    pub egraph: EGraph,
    /// The class of each value that the function computes or uses.
    pub classes: Vec<Option<Id>>,
    pub parameters: Vec<Parameter>,
}

struct Seeder<'a, 'r> {
    function: &'a Function,
    facts: Vec<Facts>,
    saturator: Saturator<'a, 'r>,
    memory: Memory<'a>,
    classes: Vec<Option<Id>>,
}

pub fn saturated<'a>(function: &'a Function, positions: &'a Positions, saturator: Saturator<'a, '_>) -> Result<Graph> {
    let (facts, classes) = (known_facts(function, &positions.cfg), vec![None; function.values.len()]);
    let mut seeder = Seeder { function, facts, saturator, memory: Memory::new(function, positions), classes };
    for &id in &positions.cfg.order {
        let block = &function.blocks[id];
        for &param in &block.params {
            seeder.add(param, positions.start(id))?;
        }
        for (position, statement) in positions.statements(function, id) {
            match statement {
                Statement::Compute(value) => drop(seeder.add(*value, position)?),
                Statement::Pin { value, result } => {
                    seeder.add(*value, position)?;
                    seeder.add(*result, position.next())?;
                }
                Statement::Effect(effect) => seeder.effect(effect, position)?,
            }
        }
        block.exit.iter().try_for_each(|exit| seeder.effect(exit, positions.exit(id)))?;
        for &arg in block.edges.iter().flat_map(|edge| &edge.args) {
            seeder.add(arg, Position::ANYWHERE)?;
        }
    }
    let Seeder { mut saturator, classes, .. } = seeder;
    let mut parameters = parameters(function, positions, &classes);
    saturator.rebuild();
    add_variants(&mut parameters, function, &mut saturator)?;
    merge_equal(&parameters, &mut saturator);
    saturator.finish()?;
    if merge_equal(&parameters, &mut saturator) {
        saturator.finish()?;
    }
    if saturator.explores {
        relate_constants(function, &mut saturator)?;
    }
    Ok(Graph { egraph: saturator.graph, classes, parameters })
}

impl Seeder<'_, '_> {
    fn effect(&mut self, effect: &Effect, position: Position) -> Result<()> {
        let inputs = effect.inputs.iter().map(|input| input.0).chain(effect.assembly_inputs().iter().copied());
        inputs.chain(effect.action).try_for_each(|value| self.add(value, position).map(drop))?;
        effect.outputs.iter().try_for_each(|&(output, _)| self.add(output, position.next()).map(drop))
    }

    fn intrinsic(&mut self, definition: &Definition, position: Position) -> Result<Id> {
        let id = InstId(definition.immediate as u32);
        let (record, mut node, mut count) =
            (&self.saturator.rules.isa[id], Node::new(Head::Inst(id), definition.ty), 0);
        for (operand, &input) in record.operands.iter().filter(|own| own.role.is_input()).zip(&definition.args) {
            if let Role::Use { .. } = operand.role {
                node.push(self.add(input, position)?);
            } else {
                node.immediates[count] = self.function.values[input].immediate;
                count += 1;
            }
        }
        let node = if record.effect.is_some() { node.at(position) } else { node };
        self.saturator.input(node, Some(instruction_facts(&self.saturator.graph, &node, record)))
    }

    /// Operands that are not in the graph yet are leaves, which no statement computes.
    fn add(&mut self, value: Value, position: Position) -> Result<Id> {
        if let Some(class) = self.classes[value] {
            return Ok(class);
        }
        let definition = &self.function.values[value];
        if definition.op == Op::Intrinsic {
            let class = self.intrinsic(definition, position).map_err(|fault| fault.or_at(definition.source))?;
            return Ok(*self.classes[value].insert(class));
        }
        if let (Op::Either, &[one, other]) = (definition.op, &definition.args[..]) {
            let (one, other) = (self.add(one, position)?, self.add(other, position)?);
            self.saturator.equate(one, other);
            return Ok(*self.classes[value].insert(one));
        }
        let (op, mut node) = (definition.op, Node::new(Head::Op(definition.op), definition.ty));
        node.immediates[0] = if op == Op::Opaque { value.0.into() } else { definition.immediate };
        for &arg in &definition.args {
            node.push(self.add(arg, position)?);
        }
        if op == Op::Load
            && let Some(earlier) = self.memory.known(value, position, &self.saturator.graph, &self.classes)
        {
            self.classes[value] = self.classes[earlier];
            return self.add(earlier, position);
        }
        let node = if op.has_site() || op == Op::Opaque { node.at(position) } else { node };
        let facts = matches!(op, Op::Opaque | Op::Slot).then(|| self.facts[value]);
        let class = self.saturator.input(node, facts).map_err(|fault| fault.or_at(definition.source))?;
        self.classes[value] = Some(class);
        Ok(class)
    }
}
