//! Numbers the statements of a function, and answers what dominates what.
//!
//! Positions follow the reverse postorder, so they grow along every chain of dominators.

use crate::ops::Op;
use crate::scalar::{Effect, Function, Statement, Value};
use crate::support::{BlockId, Cfg, Dominators, ENTRY, Loops, index_type};

/// A value sinks into a block that runs at most this share as often.
pub const COLDER: f32 = 0.7;

index_type!(
    /// The point just before a statement, or before the exit of a block.
    Position
);

impl Position {
    /// Before everything else.
    pub const ANYWHERE: Self = Self(0);

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

pub struct Positions {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub frequency: Vec<f32>,
    /// The first position of each block, and that of its exit.
    bounds: Vec<(Position, Position)>,
    blocks: Vec<BlockId>,
    /// For each position, the earliest dominator from which no path to it crosses a call.
    regions: Vec<Position>,
    /// The same for anything that may write memory.
    quiet: Vec<Position>,
    /// Where the statement at each position stands in the source.
    pub sources: Vec<u32>,
}

impl Positions {
    pub fn new(function: &Function) -> Self {
        let cfg = function.cfg();
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut bounds = vec![(Position::ANYWHERE, Position::ANYWHERE); cfg.block_count()];
        let mut blocks = vec![ENTRY];
        for &block in &cfg.order {
            let start = Position::new(blocks.len());
            blocks.resize(blocks.len() + function.blocks[block].body.len() + 1, block);
            bounds[block] = (start, Position::new(blocks.len() - 1));
        }
        let mut sources = vec![0];
        let of_effect = |effect: &Effect| match (effect.action, &effect.assembly) {
            (Some(action), _) => function.values[action].source,
            (_, assembly) => {
                assembly.as_ref().map_or(0, |assembly| function.info.assemblies[assembly.0 as usize].source)
            }
        };
        for block in cfg.order.iter().map(|&block| &function.blocks[block]) {
            sources.extend(block.body.iter().map(|statement| match statement {
                Statement::Compute(value) | Statement::Pin { value, .. } => function.values[*value].source,
                Statement::Effect(effect) => of_effect(effect),
            }));
            sources.push(block.exit.as_ref().map_or(0, of_effect));
        }
        let frequency = function.frequencies(&cfg, &loops);
        let (regions, quiet) = Default::default();
        let mut positions = Self { cfg, dominators, loops, frequency, bounds, blocks, regions, quiet, sources };
        let op = |value: Value| function.values[value].op;
        let assemblies = &function.info.assemblies;
        let clobbers = |effect: &Effect| {
            effect.assembly.as_ref().is_some_and(|(index, _)| assemblies[*index as usize].clobbers.iter().count() > 2)
        };
        positions.regions = positions.stretches(function, |statement| {
            matches!(statement, Statement::Effect(effect) if effect.action.map(op) == Some(Op::Call) || clobbers(effect))
        });
        positions.quiet = positions.stretches(function, |statement| match *statement {
            Statement::Compute(value) => op(value).has_site() && op(value) != Op::Load,
            Statement::Pin { .. } => false,
            Statement::Effect(_) => true,
        });
        positions
    }

    /// For each position, the earliest dominator from which no path to it crosses a barrier or `asm goto`.
    fn stretches(&self, function: &Function, is_barrier: impl Fn(&Statement) -> bool) -> Vec<Position> {
        let cfg = &self.cfg;
        let ends_in_assembly =
            |block: BlockId| function.blocks[block].exit.as_ref().is_some_and(|exit| exit.assembly.is_some());
        let mut in_loop = vec![false; cfg.block_count()];
        let has_barrier =
            |&&block: &&BlockId| ends_in_assembly(block) || function.blocks[block].body.iter().any(&is_barrier);
        for &block in cfg.order.iter().filter(has_barrier) {
            let _ = self.loops.around(block).find(|&header| std::mem::replace(&mut in_loop[header], true));
        }
        let mut starts = vec![Position::ANYWHERE];
        for &block in &cfg.order {
            let start = self.start(block);
            let arrives = |&&from: &&BlockId| in_loop[block] || !self.dominators.dominates(block, from);
            let arriving = cfg.predecessors[block].iter().filter(arrives);
            let mut arriving = arriving.map(|&from| {
                if cfg.is_retreating(from, block) || ends_in_assembly(from) { start } else { starts[self.exit(from)] }
            });
            let mut current = arriving.next().filter(|&first| arriving.all(|other| other == first)).unwrap_or(start);
            for statement in &function.blocks[block].body {
                starts.push(current);
                current = if is_barrier(statement) { Position::new(starts.len()) } else { current };
            }
            starts.push(current);
        }
        starts
    }

    /// Whether memory is the same at two positions, of which the first dominates the second.
    pub fn is_quiet_between(&self, above: Position, below: Position) -> bool {
        self.quiet[above] == self.quiet[below]
    }

    /// Where memory has last changed, or paths that may have changed it have met.
    pub fn memory_state(&self, position: Position) -> Position {
        self.quiet[position]
    }

    /// A block's statements with their positions.
    pub fn statements<'f>(
        &self,
        function: &'f Function,
        block: BlockId,
    ) -> impl Iterator<Item = (Position, &'f Statement)> + use<'f> {
        (self.start(block).0..).map(Position).zip(&function.blocks[block].body)
    }

    pub fn start(&self, block: BlockId) -> Position {
        self.bounds[block].0
    }

    pub fn exit(&self, block: BlockId) -> Position {
        self.bounds[block].1
    }

    pub fn block(&self, position: Position) -> BlockId {
        self.blocks[position]
    }

    pub fn region(&self, position: Position) -> Position {
        self.regions[position]
    }

    pub fn frequency_at(&self, position: Position) -> f32 {
        self.frequency[self.block(position)]
    }

    pub fn dominates(&self, above: Position, below: Position) -> bool {
        above <= below && self.dominators.dominates(self.block(above), self.block(below))
    }

    /// The last position that dominates both.
    pub fn common(&self, one: Position, other: Position) -> Position {
        let block = self.dominators.common(self.block(one), self.block(other));
        self.exit(block).min(one).min(other)
    }

    /// A key that sorts each position just before those that it dominates.
    pub fn preorder(&self, position: Position) -> (u32, Position) {
        (self.dominators.preorder(self.block(position)), position)
    }
}
