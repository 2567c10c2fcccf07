//! Gives each chosen instruction a position: out of loops, near its uses, and made again where that is cheaper than
//! keeping it alive.
//!
//! Users are placed before their operands, so each value sees where it is really needed.

use smallvec::SmallVec;

use super::extract::{Candidates, Choices, Class};
use super::prelude::*;
use super::target::Input;
use crate::scalar::Goal;

/// A value sinks into a block that runs at most this share as often.
const COLDER: f32 = 0.7;
/// A constant of several instructions is kept across calls when so many regions use it.
const SHARING_REGIONS: usize = 3;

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
    saves_for_free: bool,
    may_hoist_past_tests: bool,
}

pub fn place(graph: &Candidates, choices: &Choices, Input { function, positions, target }: Input) -> Placement {
    let isa = target.rules.isa;
    let (saves_for_free, may_hoist_past_tests) = (target.saves_for_free, target.verifier.may_hoist_past_tests());
    let placer = Placer { positions, goal: function.info.goal, saves_for_free, may_hoist_past_tests };
    let node_of = |class: usize| graph.candidates[choices[class]].node;
    let mut uses: Vec<SmallVec<[Use; 2]>> = vec![SmallVec::new(); graph.classes.len()];
    let mut origins: Vec<SmallVec<[Position; 2]>> = graph.classes.iter().map(|class| class.origins.clone()).collect();
    for (wire, root) in graph.roots.iter().enumerate() {
        uses[root.class].push(Use { position: root.position, wire, is_moved: root.is_moved });
    }
    let mut placement = Placement { instances: Vec::new(), wires: vec![0; graph.roots.len()] };
    for number in users_first(graph, choices) {
        let (node, class, own) = (node_of(number), &graph.classes[number], std::mem::take(&mut uses[number]));
        let is_constant = |operand: usize| graph.classes[operand].available == Position::ANYWHERE;
        let groups = match node.head {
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
            Head::Inst(id) if is_constant(number) => {
                let is_free =
                    |operand: usize| matches!(node_of(operand).head, Head::Inst(id) if isa[id].register.is_some());
                let is_short =
                    isa[id].length() <= 1 && isa[id].size <= 8 && !isa[id].is_extended(node.numbers(&isa[id]));
                placer.constant(own.into_vec(), is_short && node.operands().all(is_free))
            }
            _ => {
                let live_operands = node.operands().filter(|&operand| !is_constant(operand)).count();
                placer.value(own.into_vec(), &origins[number], class, live_operands)
            }
        };
        for Group { position, wires } in groups {
            wires.iter().for_each(|&wire| placement.wires[wire] = placement.instances.len());
            placement.instances.push(Instance { class: number, node, position, first_wire: placement.wires.len() });
            for operand in node.operands() {
                uses[operand].push(Use { position, wire: placement.wires.len(), is_moved: false });
                placement.wires.push(0);
            }
        }
    }
    placement
}

/// The needed classes, each after all of its users.
fn users_first(graph: &Candidates, choices: &Choices) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; graph.classes.len()]);
    let mut pending: Vec<(usize, bool)> = graph.roots.iter().rev().map(|root| (root.class, false)).collect();
    while let Some((class, operands_done)) = pending.pop() {
        if operands_done {
            order.push(class);
        } else if !std::mem::replace(&mut seen[class], true) {
            pending.push((class, true));
            pending.extend(graph.candidates[choices[class]].node.operands().map(|operand| (operand, false)));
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

    fn value(&self, uses: Vec<Use>, origins: &[Position], class: &Class, live_operands: usize) -> Vec<Group> {
        let positions = self.positions;
        let mut groups = if uses.len() == 1 { vec![self.group(&uses)] } else { self.under_leaders(&uses, origins) };
        let region = positions.region(groups[0].position);

        if self.may_hoist_past_tests
            && (origins.is_empty() || groups.iter().all(|group| positions.region(group.position) == region))
        {
            groups = self.join(groups);
        }
        let mut origins: SmallVec<[Position; 2]> = origins.into();
        origins.sort_by_key(|&origin| positions.preorder(origin));
        origins.dedup_by(|later, top| positions.dominates(*top, *later));
        for group in &mut groups {
            let before =
                origins.partition_point(|&origin| positions.preorder(origin) <= positions.preorder(group.position));
            let origin =
                origins[..before].last().copied().filter(|&origin| positions.dominates(origin, group.position));
            let stays = origin.filter(|&origin| !self.sinks(origin, group.position, live_operands));
            group.position = self.hoist(stays.unwrap_or(group.position), class.available);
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
        !enters_loop && (live_operands <= 1 || self.goal == Goal::Speed && is_colder)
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
        let enough = SHARING_REGIONS - usize::from(self.saves_for_free && uses.iter().any(|used| !used.is_moved));
        uses.iter_mut().for_each(|used| used.position = self.hoist(used.position, Position::ANYWHERE));
        uses.sort_by_key(|used| positions.region(used.position));
        let regions = uses.chunk_by(|one, other| positions.region(one.position) == positions.region(other.position));
        let shared: Vec<Group> = regions.flat_map(|region| self.join(self.under_leaders(region, &[]))).collect();
        groups.extend(if (!is_cheap || self.saves_for_free) && shared.len() >= enough {
            self.join(shared)
        } else {
            shared
        });
        groups
    }
}
