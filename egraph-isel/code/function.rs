//! Blocks and functions of machine code, and the changes that keep their graph whole.

use super::inst::{Inst, Opcode, Virtual};
use crate::ops::Op;
use crate::rules::{BankId, Isa};
use crate::scalar::{FunctionInfo, Goal};
use crate::support::{BlockId, Cfg, ENTRY, UnionFind};

impl Block {
    pub fn jumping_to(target: BlockId, mut insts: Vec<Inst>, frequency: f32) -> Self {
        insts.push(Inst::pseudo(Opcode::Jump));
        Self { params: Vec::new(), insts, edges: vec![Edge { target, args: Vec::new(), probability: 1.0 }], frequency }
    }
}

impl MachineFunction {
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
        let info = &mut self.info;
        let in_tables = info.tables.iter_mut().flat_map(|table| &mut table.targets);
        in_tables.chain(info.labels.iter_mut().map(|label| &mut label.1))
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

#[derive(Clone)]
pub struct MachineFunction {
    /// A block that cannot be reached may be empty.
    pub blocks: Vec<Block>,
    /// The bank of each virtual register. Each is defined once.
    pub banks: Vec<BankId>,
    pub info: FunctionInfo,
}

#[derive(Clone, Default)]
pub struct Block {
    pub params: Vec<Virtual>,
    /// The last one is the terminator.
    pub insts: Vec<Inst>,
    /// A conditional branch takes the first if its condition holds.
    pub edges: Vec<Edge>,
    pub frequency: f32,
}

#[derive(Clone)]
pub struct Edge {
    pub target: BlockId,
    pub args: Vec<Virtual>,
    pub probability: f32,
}

impl MachineFunction {
    pub fn new(blocks: usize, info: FunctionInfo) -> Self {
        Self { blocks: vec![Block::default(); blocks], banks: Vec::new(), info }
    }

    pub fn new_register(&mut self, bank: BankId) -> Virtual {
        self.banks.push(bank);
        Virtual::new(self.banks.len() - 1)
    }

    pub fn cfg(&self) -> Cfg {
        Cfg::new(self.blocks.iter().map(|block| block.edges.iter().map(|edge| edge.target).collect()))
    }

    pub fn for_size(&self) -> bool {
        self.info.goal == Goal::Size
    }
}

impl Block {
    pub fn terminator(&self) -> &Inst {
        &self.insts[self.insts.len() - 1]
    }

    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }

    /// The edge that no short branch can take, if there is one.
    pub fn long_way(&self, isa: &Isa) -> Option<usize> {
        let record = self.terminator().record(isa)?;
        let inverse = record.inverses.iter().find_map(|name| isa.find(name))?;
        [record, &isa[inverse]].iter().position(|branch| branch.words.len() > 1)
    }

    /// Where it goes, if it ends in a plain jump.
    pub fn jump_target(&self) -> Option<BlockId> {
        let edge = self.edges.first()?;
        (self.terminator().opcode == Opcode::Jump).then_some(edge.target)
    }

    pub fn append(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let end = self.insts.len() - 1;
        self.insts.splice(end..end, insts);
    }
}
