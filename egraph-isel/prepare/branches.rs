//! Terminators.

use super::Translator;
use super::switch::Case;
use crate::collections::Map;
use crate::diagnostic::Result;
use crate::graph::BlockId;
use crate::ir::{self, BinaryOp, Opcode};
use crate::ops::Op;
use crate::scalar::{Edge, Effect, Value};

/// A condition is split into at most this many levels of branches.
const DEEPEST_CONDITION: u32 = 6;

impl Translator<'_> {
    pub fn terminator(&mut self, id: BlockId, odds: &[f32]) -> Result<()> {
        let inst = self.source.blocks[id].terminator();
        if matches!(inst.opcode, Opcode::Return) {
            return self.return_value(inst.operands.first().copied());
        }
        // Successors that are named several times share one edge.
        let (mut edges, mut indices, mut known) = (Vec::<Edge>::new(), Vec::new(), Map::default());
        for (&to, &probability) in inst.blocks.iter().zip(odds) {
            let index = *known.entry(to).or_insert(edges.len());
            if index == edges.len() {
                edges.push(self.edge(id, to, 0.0)?);
            }
            edges[index].probability += probability;
            indices.push(index);
        }
        match (&inst.opcode, &edges[..]) {
            (_, []) => {}
            (Opcode::IndirectBranch, _) if self.source.indirect_branches == 1 => {
                let address = self.single(inst.operands[0])?;
                let landings = self.jump_through(address, edges);
                let mut labels: Vec<_> =
                    inst.blocks.iter().zip(indices).map(|(&to, index)| (to, landings[index])).collect();
                labels.sort();
                labels.dedup();
                self.b.function.surroundings.labels = labels;
            }
            (_, [only]) => self.b.jump(only.clone()),
            (Opcode::Branch, [then, otherwise]) => {
                self.condition(inst.operands[0], then.clone(), otherwise.clone(), 0)?
            }
            (Opcode::IndirectBranch, _) => {
                let cases =
                    inst.blocks.iter().zip(indices).map(|(to, edge)| Case::single(to.0.into(), edge, 1.0)).collect();
                let number = self.single(inst.operands[0])?;
                self.switch(number, cases, &edges, None);
            }
            _ => self.switch_instruction(inst, &edges, &indices, odds)?,
        }
        Ok(())
    }

    /// Jumps to an address. Each edge gets a block of its own to land on, where its moves can go; returns them.
    pub fn jump_through(&mut self, address: Value, edges: Vec<Edge>) -> Vec<BlockId> {
        let total: f32 = edges.iter().map(|edge| edge.probability).sum();
        let landings: Vec<BlockId> = edges.iter().map(|_| self.b.new_block()).collect();
        let exits = landings
            .iter()
            .zip(&edges)
            .map(|(&landing, edge)| Edge::to(landing, edge.probability / total.max(f32::MIN_POSITIVE)));
        let (exits, action) = (exits.collect(), self.b.action(Op::Jump, &[address]));
        self.b.leave(Some(Effect::of(action)), exits);
        for (&landing, edge) in landings.iter().zip(edges) {
            self.b.block = landing;
            self.b.jump(edge);
        }
        landings
    }

    /// Branches on each half of a conjunction or disjunction in turn: a compare and a branch are often one instruction.
    fn condition(&mut self, condition: ir::Value, then: Edge, otherwise: Edge, depth: u32) -> Result<()> {
        let Some((both, first, second)) = self.halves(condition).filter(|_| depth < DEEPEST_CONDITION) else {
            let condition = self.single(condition)?;
            self.b.branch(condition, then, otherwise);
            return Ok(());
        };
        let middle = self.b.new_block();
        let (mut then, mut otherwise) = (then, otherwise);
        let early = if both { &mut otherwise } else { &mut then };
        early.probability /= 2.0;
        let early = early.clone();
        let onward = Edge::to(middle, then.probability + otherwise.probability);
        let (if_first, unless_first) = if both { (onward, early) } else { (early, onward) };
        self.condition(first, if_first, unless_first, depth + 1)?;
        self.b.block = middle;
        self.condition(second, then, otherwise, depth + 1)
    }

    /// The operands of a condition that only its branch uses, and whether both must hold.
    fn halves(&self, condition: ir::Value) -> Option<(bool, ir::Value, ir::Value)> {
        let inst =
            self.definition(condition).filter(|inst| inst.result.is_some_and(|local| self.use_counts[local] == 1))?;
        match (&inst.opcode, &inst.operands[..]) {
            (Opcode::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[first, second]) => {
                Some((*op == BinaryOp::And, first, second))
            }
            (Opcode::Select, &[first, second, other]) if self.module.integer(other) == Some(0) => {
                Some((true, first, second))
            }
            (Opcode::Select, &[first, other, second]) if self.module.integer(other) == Some(1) => {
                Some((false, first, second))
            }
            _ => None,
        }
    }
}
