//! Gives each chosen instruction a position: out of loops, near its uses, and made again where that is cheaper than
//! keeping it alive.
//!
//! Users are placed before their operands, so each value sees where it is really needed.

use egg::Language;
use smallvec::SmallVec;

use super::extract::{Candidates, Choices, Class};
use super::liveness::Reach;
use super::positions::COLDER;
use super::prelude::*;
use super::target::Input;
use crate::rules::Instruction;
use crate::scalar::Goal;

/// A cheap value is computed again in up to so many stretches between calls.
const MOST_RECOMPUTATIONS: usize = 3;

/// One copy of a node in the code.
pub struct Instance {
    pub class: usize,
    pub node: Node,
    pub position: Position,
    /// Where its operands start in [`Placement::wires`].
    pub first_wire: usize,
}

pub struct Placement {
    /// Users come before their operands.
    pub instances: Vec<Instance>,
    /// The instance that feeds each use. The roots come first, in their order.
    pub wires: Vec<usize>,
}

impl Placement {
    /// The instance that feeds one operand of another.
    pub fn operand(&self, instance: usize, index: usize) -> usize {
        self.wires[self.instances[instance].first_wire + index]
    }

    /// Adds the instance that serves a group, which then uses its operands there.
    fn add(&mut self, class: usize, node: Node, Group { position, wires }: Group, uses: &mut [SmallVec<[Use; 2]>]) {
        wires.iter().for_each(|&wire| self.wires[wire] = self.instances.len());
        self.instances.push(Instance { class, node, position, first_wire: self.wires.len() });
        for operand in node.operands() {
            uses[operand].push(Use { position, wire: self.wires.len(), is_moved: false });
            self.wires.push(0);
        }
    }
}

#[derive(Clone, Copy)]
struct Use {
    position: Position,
    wire: usize,
    is_moved: bool,
}

/// Uses that one instance serves, with the last position that dominates them.
struct Group {
    position: Position,
    wires: SmallVec<[usize; 4]>,
}

struct Placer<'a> {
    positions: &'a Positions,
    goal: Goal,
    tuning: Tuning,
    reach: Reach,
    saves_for_free: bool,
    may_hoist_past_tests: bool,
}

pub fn place(graph: &Candidates, choices: &Choices, Input { function, positions, target, tuning }: Input) -> Placement {
    let isa = target.rules.isa;
    let (saves_for_free, may_hoist_past_tests) = (target.saves_for_free, target.verifier.may_hoist_past_tests());
    let placer = Placer {
        positions,
        goal: function.info.goal,
        tuning,
        reach: Reach::new(positions),
        saves_for_free,
        may_hoist_past_tests,
    };
    let same = equal_constants(graph, choices);
    let node_of =
        |class: usize| graph.candidates[choices[class]].node.map_children(|own| same[usize::from(own)].into());
    let mut uses: Vec<SmallVec<[Use; 2]>> = vec![SmallVec::new(); graph.classes.len()];
    let mut origins: Vec<SmallVec<[Position; 2]>> = graph.classes.iter().map(|class| class.origins.clone()).collect();
    for (wire, root) in graph.roots.iter().enumerate() {
        uses[same[root.class]].push(Use { position: root.position, wire, is_moved: root.is_moved });
    }
    let mut placement = Placement { instances: Vec::new(), wires: vec![0; graph.roots.len()] };
    for number in users_first(graph, |class| same[class], node_of) {
        let (node, class, own) = (node_of(number), &graph.classes[number], std::mem::take(&mut uses[number]));
        let is_constant = |operand: usize| graph.classes[operand].available == Position::ANYWHERE;
        let groups = match node.head {
            // It is no code, and only passes its uses on to its operands.
            Head::Op(Op::BuildPair | Op::LowPart | Op::HighPart) => {
                let inherited = std::mem::take(&mut origins[number]);
                node.operands()
                    .filter(|_| node.op() != Some(Op::BuildPair))
                    .for_each(|pair| origins[pair].extend(inherited.clone()));
                own.iter().map(|&used| placer.group(&[used])).collect()
            }
            _ if node.is_renaming() => {
                let same = node.operands().next().expect("a free node has one operand");
                uses[same].extend(own);
                let inherited = std::mem::take(&mut origins[number]);
                origins[same].extend(inherited);
                continue;
            }
            Head::Inst(id) if isa[id].effect == Some(Op::Load) && placer.goal == Goal::Size => {
                vec![placer.load(&own, node.site)]
            }
            _ if node.site != Position::ANYWHERE => {
                vec![Group { position: node.site, wires: own.iter().map(|used| used.wire).collect() }]
            }
            // A relocation that fails poisons its instruction, which must therefore stay behind the tests that guard it.
            Head::Inst(id) if isa[id].is_patched() => {
                placer.under_leaders(&own, &[]).into_iter().flat_map(|group| placer.apart(group, &own)).collect()
            }
            // A routine may be slow, or fail for operands that a test keeps from it.
            Head::Inst(id) if isa[id].library.is_some() => {
                placer.settle(placer.under_leaders(&own, &origins[number]), &origins[number], usize::MAX)
            }
            Head::Inst(id) if is_constant(number) => {
                let is_free =
                    |operand: usize| matches!(node_of(operand).head, Head::Inst(id) if isa[id].register.is_some());
                placer.constant(own.into_vec(), is_short(&isa[id], &node) && node.operands().all(is_free))
            }
            Head::Inst(id) => {
                let live: SmallVec<[&Class; 3]> = node
                    .operands()
                    .filter(|&operand| !is_constant(operand))
                    .map(|operand| &graph.classes[operand])
                    .collect();
                let is_cheap = is_short(&isa[id], &node)
                    && isa[id].tied_operand().is_none()
                    && live.len() == node.operands().count();
                let again = if is_cheap { placer.recomputed(&own, &live) } else { None };
                again.unwrap_or_else(|| placer.value(&own, &origins[number], class, live.len()))
            }
            _ => unreachable!("any other candidate is free, or has a site"),
        };
        groups.into_iter().for_each(|group| placement.add(number, node, group, &mut uses));
    }
    placement
}

fn is_short(instruction: &Instruction, node: &Node) -> bool {
    instruction.length() <= 1 && instruction.size <= 8 && !instruction.is_extended(node.numbers(instruction))
}

/// For each class, the first that is the same constant, made in the same way.
fn equal_constants(graph: &Candidates, choices: &Choices) -> Vec<usize> {
    let (mut same, mut firsts) = (Vec::from_iter(0..graph.classes.len()), Map::default());
    let node_of = |class: usize| graph.candidates[choices[class]].node;
    for class in users_first(graph, |class| class, node_of).into_iter().rev() {
        if graph.classes[class].available == Position::ANYWHERE {
            let node = node_of(class).map_children(|operand| same[usize::from(operand)].into());
            same[class] = *firsts.entry(node).or_insert(class);
        }
    }
    same
}

/// The needed classes, each after all of its users.
fn users_first(graph: &Candidates, same: impl Fn(usize) -> usize, node_of: impl Fn(usize) -> Node) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; graph.classes.len()]);
    let mut pending: Vec<(usize, bool)> = graph.roots.iter().rev().map(|root| (same(root.class), false)).collect();
    while let Some((class, operands_done)) = pending.pop() {
        if operands_done {
            order.push(class);
        } else if !std::mem::replace(&mut seen[class], true) {
            pending.push((class, true));
            pending.extend(node_of(class).operands().map(|operand| (operand, false)));
        }
    }
    order.reverse();
    order
}

impl Placer<'_> {
    fn group(&self, uses: &[Use]) -> Group {
        let position =
            uses[1..].iter().fold(uses[0].position, |common, used| self.positions.common(common, used.position));
        Group { position, wires: uses.iter().map(|used| used.wire).collect() }
    }

    /// Gives each use of a group its own, unless one of them is where the group is.
    fn apart(&self, group: Group, uses: &[Use]) -> Vec<Group> {
        let own = || uses.iter().filter(|used| group.wires.contains(&used.wire));
        if own().any(|used| used.position == group.position && !used.is_moved) {
            vec![group]
        } else {
            own().map(|&used| self.group(&[used])).collect()
        }
    }

    /// Joins groups into one, unless that would run more often than they do together.
    fn join(&self, groups: Vec<Group>) -> Vec<Group> {
        let position =
            groups[1..].iter().fold(groups[0].position, |common, group| self.positions.common(common, group.position));
        let apart: f32 = groups.iter().map(|group| self.positions.frequency_at(group.position)).sum();
        if groups.len() == 1 || self.goal == Goal::Speed && self.positions.frequency_at(position) > apart * 1.01 {
            return groups;
        }
        vec![Group { position, wires: groups.into_iter().flat_map(|group| group.wires).collect() }]
    }

    /// Groups each use under the topmost of the uses and `origins` that dominates it.
    fn under_leaders(&self, uses: &[Use], origins: &[Position]) -> Vec<Group> {
        let mut points: Vec<(Position, Option<Use>)> = origins.iter().map(|&origin| (origin, None)).collect();
        points.extend(uses.iter().map(|&used| (used.position, Some(used))));
        points.sort_by_key(|point| self.positions.preorder(point.0));
        let (mut groups, mut rest) = (Vec::new(), &points[..]);
        while let Some(&(leader, _)) = rest.first() {
            let (led, others) =
                rest.split_at(rest.iter().take_while(|point| self.positions.dominates(leader, point.0)).count());
            let led: SmallVec<[Use; 4]> = led.iter().filter_map(|point| point.1).collect();
            groups.extend((!led.is_empty()).then(|| self.group(&led)));
            rest = others;
        }
        groups
    }

    /// One group for each stretch between calls, if the operands are there anyway. No register then keeps the value.
    fn recomputed(&self, uses: &[Use], operands: &[&Class]) -> Option<Vec<Group>> {
        let positions = self.positions;
        if uses.len() < 2 || operands.len() > self.tuning.recomputed_operands || !self.may_hoist_past_tests {
            return None;
        }
        let groups = Vec::from_iter(self.by_region(uses.to_vec()).iter().map(|region| self.group(region)));
        let has_operands = |group: &Group| {
            let before = Position(group.position.0 - 1);
            operands.iter().all(|operand| self.reach.is_live_after(positions, operand.available, &operand.uses, before))
        };
        ((2..=MOST_RECOMPUTATIONS).contains(&groups.len()) && groups.iter().all(has_operands)).then_some(groups)
    }

    fn by_region(&self, mut uses: Vec<Use>) -> Vec<Vec<Use>> {
        let region = |used: &Use| self.positions.region(used.position);
        uses.sort_by_key(region);
        uses.chunk_by(|one, other| region(one) == region(other)).map(Vec::from).collect()
    }

    fn value(&self, uses: &[Use], origins: &[Position], class: &Class, live_operands: usize) -> Vec<Group> {
        let positions = self.positions;
        let mut groups = if uses.len() == 1 { vec![self.group(uses)] } else { self.under_leaders(uses, origins) };
        let region = positions.region(groups[0].position);
        let is_within_region = || groups.iter().all(|group| positions.region(group.position) == region);
        if self.may_hoist_past_tests && (origins.is_empty() || self.tuning.shares_across_calls || is_within_region()) {
            groups = self.join(groups);
        }
        let mut groups = self.settle(groups, origins, live_operands);
        groups.iter_mut().for_each(|group| group.position = self.hoist(group.position, class.available));
        groups
    }

    /// Moves each group up to where the source computes it, unless it is better off below.
    fn settle(&self, mut groups: Vec<Group>, origins: &[Position], live_operands: usize) -> Vec<Group> {
        let positions = self.positions;
        let mut origins: SmallVec<[Position; 2]> = origins.into();
        origins.sort_by_key(|&origin| positions.preorder(origin));
        origins.dedup_by(|later, top| positions.dominates(*top, *later));
        for group in &mut groups {
            let before =
                origins.partition_point(|&origin| positions.preorder(origin) <= positions.preorder(group.position));
            let origin =
                origins[..before].last().copied().filter(|&origin| positions.dominates(origin, group.position));
            let stays = origin.filter(|&origin| !self.sinks(origin, group.position, live_operands));
            group.position = stays.unwrap_or(group.position);
        }
        groups
    }

    /// A load waits for the block that needs it, if memory stays the same.
    fn load(&self, uses: &[Use], site: Position) -> Group {
        let (positions, group) = (self.positions, self.group(uses));
        let may_move = positions.block(group.position) != positions.block(site) && self.sinks(site, group.position, 1);
        let moves = may_move && positions.is_quiet_between(site, group.position);
        Group { position: if moves { group.position } else { site }, ..group }
    }

    /// Sinking trades the result's live range for those of the operands.
    fn sinks(&self, from: Position, to: Position, live_operands: usize) -> bool {
        let positions = self.positions;
        let header = positions.loops.innermost(positions.block(to));
        let enters_loop = header.is_some_and(|header| !positions.loops.contains(header, positions.block(from)));
        let is_colder = positions.frequency_at(to) < COLDER * positions.frequency_at(from);
        !enters_loop && (live_operands <= usize::from(self.tuning.sinks) || self.goal == Goal::Speed && is_colder)
    }

    fn hoist(&self, position: Position, available: Position) -> Position {
        let positions = self.positions;
        if self.goal == Goal::Size {
            return position;
        }
        let loops = positions.loops.around(positions.block(position));
        let entries = loops.map(|header| positions.exit(positions.dominators.parent(header)));
        let reachable = entries.take_while(|&entry| positions.dominates(available, entry));
        reachable.fold(position, |best, entry| {
            if positions.frequency_at(entry) < positions.frequency_at(best) { entry } else { best }
        })
    }

    /// A constant is shared between calls. The allocator makes it again wherever it finds no register.
    fn constant(&self, mut uses: Vec<Use>, is_cheap: bool) -> Vec<Group> {
        let positions = self.positions;
        // One that is only moved is made in its place, unless an operand just before it may as well be made there.
        let stretch = |used: &Use| (positions.block(used.position), positions.region(used.position));
        let operands: Set<_> =
            uses.iter().filter(|used| !used.is_moved && self.goal == Goal::Size).map(stretch).collect();
        let is_apart = |used: &mut Use| is_cheap && used.is_moved && !operands.contains(&stretch(used));
        let mut groups: Vec<Group> = uses.extract_if(.., is_apart).map(|used| self.group(&[used])).collect();
        let enough = self.tuning.long_constant_regions
            - usize::from(self.saves_for_free && uses.iter().any(|used| !used.is_moved));
        uses.iter_mut().for_each(|used| used.position = self.hoist(used.position, Position::ANYWHERE));
        let share = |groups| if self.tuning.hoists_constants { self.join(groups) } else { groups };
        let shared =
            Vec::from_iter(self.by_region(uses).iter().flat_map(|region| share(self.under_leaders(region, &[]))));
        let is_kept = (!is_cheap || self.saves_for_free) && shared.len() >= enough
            || shared.len() >= self.tuning.constant_regions;
        groups.extend(if is_kept { self.join(shared) } else { shared });
        groups
    }
}
