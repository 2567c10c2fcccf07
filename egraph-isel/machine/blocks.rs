//! Edits to the control flow of allocated code.

use super::{Block, Edge, Function, Inst, Opcode};
use crate::collections::UnionFind;
use crate::graph::{BlockId, ENTRY};
use crate::ops::Op;
use crate::rules::Isa;

impl Block {
    pub fn jumping_to(target: BlockId, mut insts: Vec<Inst>, frequency: f32) -> Self {
        insts.push(Inst::pseudo(Opcode::Jump));
        Self { params: Vec::new(), insts, edges: vec![Edge { target, args: Vec::new(), probability: 1.0 }], frequency }
    }
}

impl Function {
    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block);
        BlockId::new(self.blocks.len() - 1)
    }

    /// Puts `insts` on an edge of a branch.
    pub fn split_edge(&mut self, from: BlockId, index: usize, insts: Vec<Inst>) {
        let (block, edge) = (&self.blocks[from], &self.blocks[from].edges[index]);
        let between = self.add_block(Block::jumping_to(edge.target, insts, block.frequency * edge.probability));
        self.blocks[from].edges[index].target = between;
    }

    /// The blocks that tables and labels name, which must keep their beginnings.
    pub fn addressed_blocks(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let surroundings = &mut self.surroundings;
        surroundings
            .tables
            .iter_mut()
            .flat_map(|table| &mut table.targets)
            .chain(surroundings.labels.iter_mut().map(|label| &mut label.1))
    }

    /// Bypasses empty blocks, drops branches that decide nothing, and joins blocks that follow only one another.
    pub fn simplify(&mut self, isa: &Isa) {
        while self.bypass_empty_blocks(isa) {}
        let cfg = self.cfg();
        let mut addressed = vec![false; self.blocks.len()];
        self.addressed_blocks().for_each(|block| addressed[*block] = true);
        for &id in &cfg.order {
            while let Some(next) = self.blocks[id].insts.last().and_then(|_| self.blocks[id].jump_target())
                && next != id
                && next != ENTRY
                && cfg.predecessors[next].len() == 1
                && !addressed[next]
            {
                let next = std::mem::take(&mut self.blocks[next]);
                let block = &mut self.blocks[id];
                block.insts.pop();
                block.insts.extend(next.insts);
                block.edges = next.edges;
            }
        }
        for (index, block) in self.blocks.iter_mut().enumerate() {
            if !cfg.is_reachable(BlockId::new(index)) {
                *block = Block::default();
            }
        }
    }

    /// Returns whether a branch became a jump, which may have emptied another block.
    fn bypass_empty_blocks(&mut self, isa: &Isa) -> bool {
        let mut onward = UnionFind::new(self.blocks.len());
        for (index, block) in self.blocks.iter().enumerate().filter(|(_, block)| block.insts.len() == 1) {
            block.jump_target().inspect(|target| onward.join(target.index(), index));
        }
        let edges = self.blocks.iter_mut().flat_map(|block| &mut block.edges);
        edges.for_each(|edge| edge.target = BlockId::new(onward.find(edge.target.index())));
        self.addressed_blocks().for_each(|block| *block = BlockId::new(onward.find(block.index())));
        let mut changed = false;
        for block in &mut self.blocks {
            if matches!(&block.edges[..], [one, other] if one.target == other.target)
                && block.terminator().effect(isa) == Some(Op::Branch)
            {
                block.insts.pop();
                *block = Block::jumping_to(block.edges[0].target, std::mem::take(&mut block.insts), block.frequency);
                changed = true;
            }
        }
        changed
    }
}
