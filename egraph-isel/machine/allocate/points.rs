//! Numbers the moments of a function.
//!
//! Instruction `i` has four points: `4i` before the moves that precede it, `4i + 1` where it reads, `4i + 2` where it
//! writes, and `4i + 3` after its fixed results have been moved away. A value changes its place only on an edge, or
//! between the first two.

use crate::machine::prelude::*;

pub const READ: u32 = 1;
pub const WRITE: u32 = 2;
pub const AFTER: u32 = 3;

/// The points `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn contains(self, point: u32) -> bool {
        self.start <= point && point < self.end
    }

    pub fn overlap(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// From the last moves before `point` to the next ones.
    pub fn between_moves(point: u32) -> Self {
        let end = point.next_multiple_of(4) + READ;
        Self::new(end.saturating_sub(4), end)
    }
}

/// The index of the span that holds `point`, among spans that are sorted and disjoint.
pub fn find<T>(items: &[T], span: impl Fn(&T) -> Span, point: u32) -> Option<usize> {
    let index = items.partition_point(|item| span(item).end <= point);
    items.get(index).filter(|item| span(item).start <= point).map(|_| index)
}

/// Sorts spans and joins those that touch.
pub fn normalise(spans: &mut Vec<Span>) {
    spans.sort_unstable();
    spans.dedup_by(|next, run| {
        let touches = next.start <= run.end;
        run.end = if touches { run.end.max(next.end) } else { run.end };
        touches
    });
}

pub struct Points {
    pub cfg: Cfg,
    pub blocks: Vec<Span>,
    /// The block of each instruction.
    homes: Vec<BlockId>,
    /// What one instruction costs in each block, and on each edge into it, in the order of its predecessors.
    weights: Vec<f32>,
    pub arrivals: Vec<Vec<Arrival>>,
}

#[derive(Clone, Copy)]
pub struct Arrival {
    pub from: BlockId,
    pub edge: usize,
    /// What one move on the edge costs, with a share of the jump if it needs a block of its own.
    pub weight: f32,
}

impl Points {
    pub fn new(function: &MachineFunction) -> Self {
        let cfg = function.cfg();
        let (mut blocks, mut homes) = (vec![Span::new(0, 0); function.blocks.len()], Vec::new());
        let weigh = |frequency: f32| {
            if function.for_size() { 1.0 + frequency.min(64.0) / 1024.0 } else { frequency + 1.0 / 256.0 }
        };
        let mut arrivals = vec![Vec::new(); function.blocks.len()];
        for &from in &cfg.order {
            let (block, start) = (&function.blocks[from], 4 * homes.len() as u32);
            homes.resize(homes.len() + block.insts.len(), from);
            blocks[from] = Span::new(start, 4 * homes.len() as u32);
            for (edge, way) in block.edges.iter().enumerate() {
                let is_critical = block.edges.len() > 1 && cfg.predecessors[way.target].len() > 1;
                let weight = weigh(block.frequency * way.probability) * if is_critical { 1.75 } else { 1.0 };
                arrivals[way.target].push(Arrival { from, edge, weight });
            }
        }
        let weights = function.blocks.iter().map(|block| weigh(block.frequency)).collect();
        Self { cfg, blocks, homes, weights, arrivals }
    }

    pub fn instruction_count(&self) -> usize {
        self.homes.len()
    }

    pub fn block(&self, point: u32) -> BlockId {
        self.homes[point as usize / 4]
    }

    pub fn weight(&self, point: u32) -> f32 {
        self.weights[self.block(point)]
    }

    /// The last point of a block, where its edges read their arguments.
    pub fn last(&self, block: BlockId) -> u32 {
        self.blocks[block].end - 1
    }

    pub fn starts_block(&self, point: u32) -> bool {
        self.homes.get(point as usize / 4).is_none_or(|&block| self.blocks[block].start == point)
    }

    /// A block's instructions with their first points.
    pub fn insts<'f>(
        &self,
        of: &'f MachineFunction,
        block: BlockId,
    ) -> impl Iterator<Item = (u32, &'f Inst)> + use<'f> {
        (self.blocks[block].start..).step_by(4).zip(&of.blocks[block].insts)
    }

    /// Cuts a span at the ends of blocks.
    pub fn by_block(&self, span: Span) -> impl Iterator<Item = (BlockId, Span)> {
        let part = move |start: u32| {
            (start < span.end)
                .then(|| (self.block(start), Span::new(start, span.end.min(self.blocks[self.block(start)].end))))
        };
        std::iter::successors(part(span.start), move |previous| part(previous.1.end))
    }
}
