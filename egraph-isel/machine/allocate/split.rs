//! Splits a piece that cannot have one register throughout.
//!
//! Its life is cut into stretches between the points where it may move. Which stretches to spend in a register, given
//! the cost of every load and store that follows, is a minimum cut.

use super::assign::{Assigner, Piece, Stage};
use super::cut::{Network, SINK, SOURCE};
use super::points::{READ, Span, WRITE, find, normalise};
use super::webs::{Need, Touch};
use crate::rules::Register;
use crate::support::UnionFind;

const MOST_SPLITS: u8 = 6;
/// A part of a piece competes for a register on its own if it is this many times denser than the whole.
const CONCENTRATION: f32 = 2.0;

/// The stretches that are best spent in a register.
struct Plan {
    /// With the connected region that each belongs to.
    inside: Vec<(usize, Span)>,
    cost: f32,
    /// What it costs to have no register at all.
    baseline: f32,
}

impl Assigner<'_> {
    pub fn is_worth_opening(&mut self, index: usize, register: Register) -> bool {
        let (piece, opening) = (&self.pieces[index], self.opening_cost(register));
        let operands = piece.touches.iter().filter(|touch| matches!(touch.need, Need::Register(_)));
        if piece.stage == Stage::Operand || operands.count() > 24 || self.work_left == 0 {
            return true;
        }
        let crosses_call = || self.occupancy.claimed(&piece.spans).includes(self.machine.conventions().clobbered);
        if self.policy.saves_freely && self.webs.webs[piece.web].recipe.is_none() && crosses_call() {
            return true;
        }
        let moves: f32 =
            piece.touches.iter().filter(|touch| self.hint(touch).is_some()).map(|touch| touch.weight).sum();
        let recipe =
            self.webs.webs[piece.web].recipe.as_ref().map_or(0.0, |(_, recipe)| recipe.length(self.isa) as f32);
        let defs = piece.touches.iter().filter(|touch| touch.is_def).map(|touch| touch.weight);
        let (making, storing) =
            if recipe > 0.0 { (recipe * defs.sum::<f32>(), 0.0) } else { (0.0, defs.fold(f32::INFINITY, f32::min)) };
        let otherwise = self.best_plan(index).map_or(f32::INFINITY, |(_, plan)| plan.cost);
        opening + moves + making < otherwise + if storing.is_finite() { storing } else { 0.0 }
    }

    pub fn split(&mut self, index: usize, splits: u8) {
        if splits >= MOST_SPLITS || self.work_left == 0 {
            return self.spill(index);
        }
        if let Some((register, plan)) = self.best_plan(index).filter(|(_, plan)| plan.cost < plan.baseline * 0.999) {
            let spans = plan.inside.into_iter().map(|stretch| stretch.1).collect();
            let part = self.carve(index, spans, Stage::Deferred(splits + 1));
            self.give(part, register);
            self.pieces[index].stage = Stage::Rest(splits + 1);
            return self.enqueue(index);
        }
        // No register is free where it matters, so the busiest regions go and evict others.
        let piece = &self.pieces[index];
        let length: u32 = piece.spans.iter().map(|span| span.end - span.start).sum();
        let worth: f32 = piece.touches.iter().map(|touch| touch.weight).sum();
        let mut inside = self.plan(piece, None, &[], CONCENTRATION * worth / length.max(1) as f32).inside;
        inside.sort_unstable();
        let regions: Vec<_> = inside.chunk_by(|one, other| one.0 == other.0).collect();
        for region in regions.into_iter().take(16) {
            let part = self.carve(index, region.iter().map(|stretch| stretch.1).collect(), Stage::Whole(splits + 3));
            self.enqueue(part);
        }
        self.spill(index);
    }

    /// Moves `spans` out of a piece into a new one.
    fn carve(&mut self, index: usize, mut spans: Vec<Span>, stage: Stage) -> usize {
        normalise(&mut spans);
        let piece = &mut self.pieces[index];
        let touches = piece.touches.extract_if(.., |touch| find(&spans, |span| *span, touch.point).is_some()).collect();
        let (mut rest, mut taken) = (Vec::new(), spans.iter().peekable());
        for mut span in piece.spans.drain(..) {
            while let Some(hole) = taken.next_if(|hole| hole.start < span.end) {
                rest.push(Span::new(span.start, hole.start));
                span.start = hole.end;
            }
            rest.push(span);
        }
        rest.retain(|span| span.start < span.end);
        piece.spans = rest;
        let web = piece.web;
        self.add(web, spans, touches, stage)
    }

    /// Leaves only what each operand needs.
    fn spill(&mut self, index: usize) {
        let piece = &mut self.pieces[index];
        let (web, spans, mut touches) =
            (piece.web, std::mem::take(&mut piece.spans), std::mem::take(&mut piece.touches));
        let is_recomputed = self.webs.webs[web].recipe.is_some();
        touches.retain(|touch| matches!(touch.need, Need::Register(_)) && !(touch.is_def && is_recomputed));
        for operands in touches.chunk_by(|one, other| one.point == other.point) {
            let Touch { point, is_def, .. } = operands[0];
            let life = spans[find(&spans, |span| *span, point).expect("a touch lies in its piece")];
            let end = if is_def { Span::between_moves(point).end.min(life.end) } else { point - READ + WRITE };
            let part = self.add(web, vec![Span::new(point, end)], operands.to_vec(), Stage::Operand);
            self.enqueue(part);
        }
    }

    /// Plans for the least obstructed register that calls clobber, and for the like among those that they preserve.
    fn best_plan(&mut self, index: usize) -> Option<(Register, Plan)> {
        let piece = &self.pieces[index];
        let mut finalists: [Option<(f32, Register, Vec<Span>)>; 2] = [None, None];
        let mut work = 0;
        for register in self.allowed(piece).into_iter().filter(|&register| self.opening_cost(register) == 0.0) {
            let units = self.units(register);
            let holders = self.occupancy.holders(units, &piece.spans).map(|holder| holder.0);
            let mut blocked: Vec<Span> = holders.chain(self.occupancy.claims(units, &piece.spans)).collect();
            work += blocked.len() + piece.spans.len() + piece.touches.len();
            normalise(&mut blocked);
            let score = self.obstruction(piece, register, &blocked);
            let finalist = &mut finalists[usize::from(units.intersects(self.machine.conventions().clobbered))];
            if finalist.as_ref().is_none_or(|best| score < best.0) {
                *finalist = Some((score, register, blocked));
            }
        }
        let finalists = finalists.into_iter().flatten();
        let plans = finalists.map(|(_, register, blocked)| (register, self.plan(piece, Some(register), &blocked, 0.0)));
        let best =
            plans.min_by(|one, other| (one.1.cost - one.1.baseline).total_cmp(&(other.1.cost - other.1.baseline)));
        work += piece.spans.iter().map(|&span| 16 * self.points.by_block(span).count()).sum::<usize>();
        self.work_left = self.work_left.saturating_sub(work);
        best
    }

    /// A quick guess at what a register leaves to pay: the touches that it cannot serve, or not without a load.
    fn obstruction(&self, piece: &Piece, register: Register, blocked: &[Span]) -> f32 {
        let (mut previous, mut score) = (0, 0.0);
        for touch in &piece.touches {
            let next = blocked.partition_point(|span| span.end <= touch.point);
            let is_blocked = blocked.get(next).is_some_and(|span| span.start < Span::between_moves(touch.point).end);
            let was_interrupted = next > std::mem::replace(&mut previous, next);
            let is_hinted = !is_blocked && self.hint(touch) == Some(register);
            score += touch.weight * (f32::from(is_blocked) + 0.5 * f32::from(was_interrupted) - f32::from(is_hinted));
        }
        score + blocked.iter().map(|span| self.points.weight(span.start)).sum::<f32>() / 64.0
    }

    /// `rent` is charged for each point that is spent in the register.
    fn plan(&self, piece: &Piece, register: Option<Register>, blocked: &[Span], rent: f32) -> Plan {
        let (points, web) = (self.points, &self.webs.webs[piece.web]);
        let load = web.recipe.as_ref().map_or(1.0, |(_, recipe)| recipe.length(self.isa) as f32);
        // A value with one definition is stored there once, whatever the plan.
        let store = f32::from(web.touches.iter().filter(|touch| touch.is_def).nth(1).is_some());
        let is_live = |point: u32| find(&web.spans, |span| *span, point).is_some();
        let mut network = Network::new();
        let stretches = self.stretches(piece, blocked, &mut network);
        let node_at =
            |point: u32| find(&stretches, |stretch| stretch.0, point).map_or(SINK, |index| stretches[index].1);
        let mut links: Vec<(usize, usize, f32)> = Vec::new();
        for (index, &(span, node)) in stretches.iter().enumerate() {
            let block = points.block(span.start);
            network.charge(node, SINK, rent * (span.end - span.start) as f32);
            if span.start == points.blocks[block].start {
                let arrivals = points.arrivals[block].iter().filter(|arrival| is_live(points.last(arrival.from)));
                links.extend(arrivals.map(|arrival| (node_at(points.last(arrival.from)), node, arrival.weight)));
            } else if span.start % 4 == READ && is_live(span.start - 1) {
                let before =
                    index.checked_sub(1).map(|before| stretches[before]).filter(|before| before.0.end == span.start);
                links.push((before.map_or(SINK, |before| before.1), node, points.weight(span.start)));
            }
        }
        for &(from, to, weight) in &links {
            network.charge(to, from, load * weight);
            network.charge(from, to, store * weight);
        }
        let mut baseline = 0.0;
        for touch in &piece.touches {
            let (outside, inside) = match touch.need {
                Need::Register(_) if touch.is_def && web.recipe.is_some() => (0.0, load),
                Need::Register(_) => (if touch.is_def { store } else { load }, 0.0),
                _ if touch.is_def && store == 0.0 => (0.0, f32::from(self.hint(touch) != register)),
                _ => (load + 1.0 / 16.0, f32::from(self.hint(touch) != register || register.is_none())),
            };
            network.charge(SOURCE, node_at(touch.point), outside * touch.weight);
            network.charge(node_at(touch.point), SINK, inside * touch.weight);
            baseline += outside * touch.weight;
        }
        let (cost, chosen) = network.solve();
        let mut regions = UnionFind::new(chosen.len());
        links.iter().filter(|link| chosen[link.0] && chosen[link.1]).for_each(|link| regions.join(link.0, link.1));
        let inside = stretches.into_iter().filter(|stretch| chosen[stretch.1]);
        let inside = inside.map(|(span, node)| (regions.find(node), span)).collect();
        Plan { inside, cost, baseline }
    }

    /// Cuts a piece's life around its touches and at the ends of blocks. A blocked stretch is part of the sink.
    fn stretches(&self, piece: &Piece, blocked: &[Span], network: &mut Network) -> Vec<(Span, usize)> {
        let is_blocked = |span: Span| {
            let next = blocked.partition_point(|other| other.end <= span.start);
            blocked.get(next).is_some_and(|other| other.start < span.end)
        };
        let (mut stretches, mut touches, mut cuts) = (Vec::new(), piece.touches.iter().peekable(), Vec::new());
        for (block, part) in piece.spans.iter().flat_map(|&span| self.points.by_block(span)) {
            while let Some(touch) = touches.next_if(|touch| touch.point < part.end) {
                let around = Span::between_moves(touch.point);
                cuts.extend([around.start, around.end]);
            }
            if !cuts.is_empty() || is_blocked(part) {
                let whole = self.points.blocks[block];
                cuts.extend([whole.start + READ, whole.end - 4 + READ]);
            }
            cuts.retain(|&cut| part.contains(cut));
            cuts.extend([part.start, part.end]);
            cuts.sort_unstable();
            cuts.dedup();
            for span in cuts.windows(2).map(|pair| Span::new(pair[0], pair[1])) {
                stretches.push((span, if is_blocked(span) { SINK } else { network.add_node() }));
            }
            cuts.clear();
        }
        stretches
    }
}
