//! Gives registers to pieces, from a queue.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::halves::Kinship;
use super::occupancy::Occupancy;
use super::points::{Points, READ, Span, WRITE, find};
use super::policy::{Policy, Priority};
use super::webs::{Need, Problem, Touch, WebId, Webs};
use crate::machine::prelude::*;

/// Added to every length, so that the shortest pieces do not outweigh all others.
const LENGTH_BIAS: f32 = 100.0;
/// In points, of which an instruction has four.
const ELBOW_ROOM: u32 = 32;
const MOST_KIN: usize = 8;
const MOST_EVICTIONS: u8 = 6;
/// What the searches for evictions and splits may look at, for each instruction. Beyond it, pieces are spilled.
const WORK_BUDGET: usize = 600;
/// What they get besides, for each of the first so many instructions.
const EARLY_BUDGET: (usize, usize) = (3400, 4000);

/// A part of a web's life that it spends in one register.
#[derive(Clone, Copy)]
pub struct Segment {
    pub span: Span,
    pub register: Register,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// It has been split before, and waits for what is left. The number counts the splits.
    Rest(u8),
    /// It found no register, and is split once the others have had their turn.
    Deferred(u8),
    Whole(u8),
    /// One operand of a spilled piece. It must get a register.
    Operand,
}

pub struct Piece {
    pub web: WebId,
    pub spans: Vec<Span>,
    pub touches: Vec<Touch>,
    pub stage: Stage,
    /// What each point of its life gains from a register.
    pub density: f32,
    pub register: Option<Register>,
    evictions: u8,
}

pub struct Assigner<'a> {
    pub isa: &'a Isa,
    pub points: &'a Points,
    pub webs: &'a Webs,
    pub machine: &'a dyn Machine,
    pub policy: Policy<'a>,
    pub occupancy: Occupancy,
    pub pieces: Vec<Piece>,
    /// The first few pieces of each web, which hints look at.
    family: Vec<SmallVec<[u32; 2]>>,
    queue: BinaryHeap<(u8, u32, std::cmp::Reverse<u32>)>,
    /// The units that the prologue would have to save if they were used.
    pub unopened: BitSet,
    reserved: BitSet,
    /// Whether to keep neighbouring values in different registers.
    spreads: bool,
    pub work_left: usize,
}

/// For each web its segments in order, and what that leaves free.
pub fn assign(problem: Problem, policy: Policy) -> Result<(Vec<Vec<Segment>>, Occupancy)> {
    let Problem { function, points, webs, machine } = problem;
    let (isa, conventions) = (machine.isa(), machine.conventions());
    let occupancy = Occupancy::new(function, points, machine);
    let preserved: BitSet = conventions.preserved.iter().map(|&register| isa.registers.units(register)).collect();
    let (count, frame_pointer) = (points.instruction_count(), isa.registers.units(conventions.frame_pointer));
    let mut assigner = Assigner {
        isa,
        points,
        webs,
        machine,
        policy,
        unopened: preserved.without(occupancy.claimed(&[Span::new(0, u32::MAX)])),
        reserved: if function.info.has_frame_pointer { frame_pointer } else { BitSet::default() },
        occupancy,
        spreads: machine.bundler().is_some() && !function.for_size(),
        pieces: Vec::new(),
        family: vec![SmallVec::new(); webs.webs.len()],
        queue: BinaryHeap::new(),
        work_left: WORK_BUDGET * count + EARLY_BUDGET.0 * count.min(EARLY_BUDGET.1),
    };
    for (index, web) in webs.webs.iter().enumerate().filter(|(_, web)| !web.spans.is_empty()) {
        let only_moved = web.touches.iter().all(|touch| touch.is_def || !matches!(touch.need, Need::Register(_)));
        let is_cheap = web.recipe.as_ref().is_some_and(|(_, recipe)| recipe.length(isa) == 1 || web.touches.len() <= 2);
        let is_unused = matches!(web.touches[..], [Touch { is_def: true, need: Need::Fixed(_), .. }])
            && web.spans[0].end - web.spans[0].start == 1;
        if !(only_moved && is_cheap || is_unused) {
            let piece = assigner.add(WebId::new(index), web.spans.clone(), web.touches.clone(), Stage::Whole(0));
            assigner.enqueue(piece);
        }
    }
    while let Some((_, _, std::cmp::Reverse(piece))) = assigner.queue.pop() {
        assigner.settle(piece as usize)?;
    }
    let mut segments = vec![Vec::new(); webs.webs.len()];
    for (piece, register) in assigner.pieces.iter().filter_map(|piece| Some((piece, piece.register?))) {
        segments[piece.web].extend(piece.spans.iter().map(|&span| Segment { span, register }));
    }
    segments.iter_mut().for_each(|segments| segments.sort_unstable_by_key(|segment| segment.span));
    Ok((segments, assigner.occupancy))
}

impl Assigner<'_> {
    pub fn add(&mut self, web: WebId, spans: Vec<Span>, touches: Vec<Touch>, stage: Stage) -> usize {
        let length: u32 = spans.iter().map(|span| span.end - span.start).sum();
        let share = |need| if matches!(need, Need::Register(_)) { 1.0 } else { 0.25 };
        let worth: f32 = touches.iter().map(|touch| touch.weight * share(touch.need)).sum();
        let discount = if self.webs.webs[web].recipe.is_some() { 0.5 } else { 1.0 };
        let density =
            if stage == Stage::Operand { f32::INFINITY } else { worth * discount / (length as f32 + LENGTH_BIAS) };
        if stage != Stage::Operand && self.family[web].len() < 16 {
            self.family[web].push(self.pieces.len() as u32);
        }
        self.pieces.push(Piece { web, spans, touches, stage, density, register: None, evictions: 0 });
        self.pieces.len() - 1
    }

    pub fn enqueue(&mut self, index: usize) {
        let piece = &self.pieces[index];
        let length = piece.spans.iter().map(|span| span.end - span.start).sum();
        let claimed = self.claimed(piece);
        // A piece that can have the register it is moved to or from goes before those that could take it by chance.
        let is_free = |need| matches!(need, Need::Fixed(register) if !self.units(register).intersects(claimed));
        let has_hint = piece.touches.iter().any(|touch| is_free(touch.need));
        let rank = match piece.stage {
            Stage::Operand => 4,
            Stage::Whole(_) => 2 + u8::from(has_hint),
            Stage::Deferred(_) => 1,
            Stage::Rest(_) => 0,
        };
        let priority = match (rank, self.policy.priority) {
            (2, Priority::Length) => length,
            (2, Priority::Density) => (piece.density * 1e6) as u32,
            _ => (piece.touches.iter().map(|touch| touch.weight).sum::<f32>() * 256.0) as u32,
        };
        self.queue.push((rank, priority, std::cmp::Reverse(index as u32)));
    }

    /// The units that instructions keep a piece out of. One that only reads the piece's own value there does not.
    fn claimed(&self, piece: &Piece) -> BitSet {
        let claimed = self.occupancy.claimed(&piece.spans);
        let mut reads = piece.touches.iter().filter(|touch| !touch.is_def).filter_map(|touch| match touch.need {
            Need::Fixed(register) if !self.units(register).intersects(self.machine.conventions().clobbered) => {
                Some((touch.point + READ, register))
            }
            _ => None,
        });
        let Some((first, register)) = reads.next() else { return claimed };
        let own: Set<u32> = reads.filter(|read| read.1 == register).map(|read| read.0).chain([first]).collect();
        let is_own = self.occupancy.claims(self.units(register), &piece.spans).all(|claim| own.contains(&claim.start));
        if is_own { claimed.without(self.units(register)) } else { claimed }
    }

    pub fn units(&self, register: Register) -> BitSet {
        self.isa.registers.units(register)
    }

    /// The registers that all of a piece's operands accept, in the target's order.
    pub fn allowed(&self, piece: &Piece) -> SmallVec<[Register; 32]> {
        let classes =
            piece.touches.iter().filter_map(|touch| if let Need::Register(class) = touch.need { class } else { None });
        let allowed = classes.fold(BitSet::ALL, |allowed, class| allowed & self.isa.registers.classes[class].members);
        let bank = self.webs.webs[piece.web].bank;
        let order = if bank.index() == 0 { self.policy.order } else { &self.machine.conventions().order[bank] };
        let in_class = order.iter().copied().filter(|register| allowed.contains(register.index()));
        in_class.filter(|&register| !self.units(register).intersects(self.reserved)).collect()
    }

    pub fn opening_cost(&self, register: Register) -> f32 {
        if self.units(register).intersects(self.unopened) {
            self.policy.opening_cost * self.points.weight(0)
        } else {
            0.0
        }
    }

    fn register_at(&self, web: WebId, point: u32) -> Option<Register> {
        let pieces = self.family[web].iter().map(|&piece| &self.pieces[piece as usize]);
        let mut assigned = pieces.filter(|piece| piece.register.is_some());
        assigned.find(|piece| find(&piece.spans, |span| *span, point).is_some())?.register
    }

    /// The register that would make a touch's move vanish.
    pub fn hint(&self, touch: &Touch) -> Option<Register> {
        match touch.need {
            Need::Register(_) => None,
            Need::Fixed(register) => Some(register),
            Need::Peer(peer, point) => self.register_at(self.webs.web_of[peer], point),
        }
    }

    /// The first few instructions that take a piece for a whole register, or for this half of one.
    fn kin(&self, piece: &Piece) -> impl Iterator<Item = (&Kinship, Option<usize>)> {
        let is_own = move |(register, point): (Virtual, u32)| {
            self.webs.web_of[register] == piece.web && find(&piece.spans, |span| *span, point).is_some()
        };
        self.webs.webs[piece.web].kin.iter().take(MOST_KIN).filter_map(move |kinship| {
            let half = kinship.halves.iter().position(|half| half.is_some_and(is_own));
            (half.is_some() || is_own(kinship.whole)).then_some((kinship, half))
        })
    }

    /// Where the whole or a half should lie, given where the others are or are wanted.
    fn kin_hint(&self, kinship: &Kinship, half: Option<usize>) -> Option<Register> {
        let likely = |(register, point): (Virtual, u32)| {
            let web = self.webs.web_of[register];
            self.register_at(web, point)
                .or_else(|| self.webs.webs[web].touches.iter().take(MOST_KIN).find_map(|own| self.hint(own)))
        };
        let (registers, bank) = (&self.isa.registers, self.webs.webs[self.webs.web_of[kinship.whole.0]].bank);
        let around = |index: usize| registers.around(likely(kinship.halves[index]?)?, index, bank);
        match half {
            Some(index) => registers.half(likely(kinship.whole).or_else(|| around(1 - index))?, index),
            None => around(0).or_else(|| around(1)),
        }
    }

    /// For a piece that becomes a half of another: those halves of the registers that are free there.
    fn open_halves(&self, piece: &Piece) -> SmallVec<[Register; 16]> {
        let Some((kinship, Some(index))) = self.kin(piece).find(|own| own.0.whole.1 % 4 == WRITE) else {
            return SmallVec::new();
        };
        let whole = &self.webs.webs[self.webs.web_of[kinship.whole.0]];
        let spans = [Span::new(piece.spans[piece.spans.len() - 1].start, kinship.whole.1 + 1)];
        let is_free = |register: &&Register| self.occupancy.holders(self.units(**register), &spans).next().is_none();
        let free = self.machine.conventions().order[whole.bank].iter().filter(is_free);
        free.filter_map(|&register| self.isa.registers.half(register, index)).collect()
    }

    /// The registers that would save moves, the best first.
    fn hints(&self, piece: &Piece) -> SmallVec<[(Register, f32); 4]> {
        let mut hints: SmallVec<[(Register, f32); 4]> = SmallVec::new();
        let is_part = self.family[piece.web].len() > 1 || piece.stage == Stage::Operand;
        let spans = if is_part { &piece.spans[..] } else { &[] };
        let borders =
            spans.iter().flat_map(|span| [(span.start.wrapping_sub(1), span.start), (span.end, span.end - 1)]);
        let neighbours = borders
            .filter_map(|(outside, inside)| Some((self.register_at(piece.web, outside)?, self.points.weight(inside))));
        let moves = piece.touches.iter().filter_map(|touch| Some((self.hint(touch)?, touch.weight)));
        let kin = self.kin(piece).filter_map(|(kinship, half)| Some((self.kin_hint(kinship, half)?, kinship.weight)));
        for (register, weight) in moves.chain(neighbours).chain(kin) {
            match hints.iter_mut().find(|hint| hint.0 == register) {
                Some(hint) => hint.1 += weight,
                None => hints.push((register, weight)),
            }
        }
        hints.sort_by(|one, other| other.1.total_cmp(&one.1));
        hints
    }

    pub fn give(&mut self, index: usize, register: Register) {
        let units = self.units(register);
        self.occupancy.hold(units, &self.pieces[index].spans, index as u32);
        if self.unopened.intersects(units) {
            // Registers may be saved in pairs.
            let saved = self.machine.conventions().preserved.iter().map(|&register| self.units(register));
            self.unopened = self.unopened.without(saved.filter(|saved| saved.intersects(units)).collect());
        }
        self.pieces[index].register = Some(register);
    }

    fn settle(&mut self, index: usize) -> Result<()> {
        let piece = &self.pieces[index];
        if let Stage::Rest(splits) = piece.stage {
            self.split(index, splits);
            return Ok(());
        }
        let claimed = self.claimed(piece);
        let mut usable = self.allowed(piece);
        usable.retain(|&mut register| !self.units(register).intersects(claimed));
        let is_free = |register: Register| self.occupancy.holders(self.units(register), &piece.spans).next().is_none();
        let hints = self.hints(piece);
        // A register that was in use a moment ago would keep two instructions out of one bundle.
        let (first, last) = (piece.spans[0].start, piece.spans[piece.spans.len() - 1].end);
        let around = [Span::new(first.saturating_sub(ELBOW_ROOM), first), Span::new(last, last + ELBOW_ROOM)];
        let is_restful = |&register: &Register| self.occupancy.holders(self.units(register), &around).next().is_none();
        let restful = usable.iter().copied().take(if self.spreads { usize::MAX } else { 0 }).filter(is_restful);
        let hinted =
            hints.iter().map(|hint| hint.0).chain(self.open_halves(piece)).filter(|hint| usable.contains(hint));
        let mut preferred = hinted.chain(restful).chain(usable.iter().copied());
        let free = preferred.find(|&register| self.opening_cost(register) == 0.0 && is_free(register));
        let unopened = || usable.iter().copied().find(|&register| self.opening_cost(register) > 0.0);
        let register = match (free, free.is_none().then(unopened).flatten()) {
            (Some(register), _) => Some(register),
            (_, Some(register)) => self.is_worth_opening(index, register).then_some(register),
            _ => self.evict(index, &usable),
        };
        match (register, self.pieces[index].stage) {
            (Some(register), _) => self.give(index, register),
            (None, Stage::Whole(splits)) => {
                self.pieces[index].stage = Stage::Deferred(splits);
                self.enqueue(index);
            }
            (None, Stage::Deferred(splits) | Stage::Rest(splits)) => self.split(index, splits),
            (None, Stage::Operand) => {
                return Err(Fault::nowhere("an instruction needs more registers than the target has"));
            }
        }
        Ok(())
    }

    /// Frees the register whose holders lose the least, if they all gain less from it than this piece would.
    fn evict(&mut self, index: usize, usable: &[Register]) -> Option<Register> {
        let piece = &self.pieces[index];
        if piece.stage != Stage::Operand && (piece.evictions >= MOST_EVICTIONS || self.work_left == 0) {
            return None;
        }
        let (mut best, mut bound, mut work) = (None, piece.density, 0);
        for &register in usable {
            let holders = self.occupancy.holders(self.units(register), &piece.spans);
            let mut holders = holders.map(|holder| self.pieces[holder.1 as usize].density);
            work += piece.spans.len();
            let heaviest = holders.try_fold(0.0, |most: f32, density| {
                work += 1;
                (density < bound).then_some(most.max(density))
            });
            if let Some(heaviest) = heaviest {
                (best, bound) = (Some(register), heaviest);
            }
        }
        self.work_left = self.work_left.saturating_sub(work);
        let holders: Vec<u32> =
            self.occupancy.holders(self.units(best?), &piece.spans).map(|holder| holder.1).collect();
        for holder in holders.into_iter().map(|holder| holder as usize) {
            if let Some(register) = self.pieces[holder].register.take() {
                self.occupancy.release(self.units(register), &self.pieces[holder].spans);
                self.pieces[holder].evictions += 1;
                self.enqueue(holder);
            }
        }
        best
    }
}
