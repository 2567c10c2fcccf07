//! Orders the blocks, so that as many edges as possible, or the hottest, need no jump.

use crate::machine::prelude::*;
use crate::support::UnionFind;
use crate::target::VerifierPolicy;

/// A chain of blocks this rare goes after all others.
const COLD: f32 = 0.02;
/// When compiling for speed, a jump is replaced by a copy of a block this short. Each copy of an indirect jump is
/// predicted apart from the others, which is worth more.
const COPIED_LENGTH: usize = 3;
const COPIED_DISPATCH_LENGTH: usize = 14;
/// For a jump that runs at least once in each call. A rarer one gets its share of this.
const COPIED_HOT_LENGTH: f32 = 10.0;

pub fn lay_out(function: &mut MachineFunction, machine: &dyn Machine) -> Vec<BlockId> {
    let isa = machine.isa();
    function.simplify(isa);
    let order = chain(function, isa, machine.verifier());
    let (before, mut models) = (function.info.notes.is_some().then(|| function.cfg()), Vec::new());
    let is_back_edge = |from, to| before.as_ref().is_some_and(|cfg| cfg.is_retreating(from, to));
    for (place, &id) in order.iter().enumerate() {
        let next = order.get(place + 1).copied();
        let Some(target) = function.blocks[id].jump_target().filter(|&target| Some(target) != next && target != id)
        else {
            continue;
        };
        let model = &function.blocks[target];
        let hot = (function.blocks[id].frequency.min(1.0) * COPIED_HOT_LENGTH) as usize;
        let longest = match model.terminator().effect(isa) {
            Some(Op::Return) if function.for_size() => 1,
            _ if function.for_size() || function.info.keeps_calls => 0,
            Some(Op::Return | Op::TailCall) => COPIED_LENGTH.max(hot),
            Some(Op::Jump) if !function.info.labels.is_empty() => COPIED_DISPATCH_LENGTH,
            Some(Op::Branch) if model.edges.iter().any(|edge| Some(edge.target) == next) => COPIED_LENGTH.max(hot),
            Some(Op::Branch | Op::Jump) => hot,
            _ if model.jump_target().is_some() => hot,
            _ => 0,
        };
        if model.insts.len() <= longest && (function.for_size() || function.blocks[id].frequency > COLD) {
            let (mut insts, edges) = (model.insts.clone(), model.edges.clone());
            insts.iter_mut().for_each(|inst| inst.source.1.lose_join(is_back_edge(id, target)));
            models.push(target);
            let block = &mut function.blocks[id];
            block.insts.pop();
            block.insts.extend(insts);
            block.edges = edges;
        }
    }
    let cfg = function.cfg();
    models.sort_unstable();
    models.dedup();
    for id in models {
        let starts_round = cfg.predecessors[id].iter().any(|&from| is_back_edge(from, id));
        function.blocks[id].insts.iter_mut().for_each(|inst| inst.source.1.lose_join(starts_round));
    }
    order.into_iter().filter(|&id| cfg.is_reachable(id)).collect()
}

/// The worth of an edge, and its ends.
type Ranked = (f32, BlockId, BlockId);

/// What it is worth to let each edge fall through, the most first.
fn ranked_edges(function: &MachineFunction, cfg: &Cfg, isa: &Isa, verifier: &dyn VerifierPolicy) -> Vec<Ranked> {
    let mut edges = Vec::new();
    let preferred = verifier.preferred_successors(cfg);
    for &from in &cfg.order {
        let block = &function.blocks[from];
        let is_jump = matches!(block.terminator().opcode, Opcode::Jump | Opcode::Assembly(_));
        for (index, edge) in block
            .edges
            .iter()
            .enumerate()
            .take(if block.terminator().effect(isa) == Some(Op::Branch) { 2 } else { is_jump.into() })
        {
            let (flow, is_only_way) = (block.frequency * edge.probability, cfg.predecessors[edge.target].len() == 1);
            let is_back = cfg.is_retreating(from, edge.target);
            // The branch that this edge leaves to the other may itself be a jump over a jump.
            let is_long = !is_jump && block.long_way(isa) == Some(1 - index);
            let worth = match (function.for_size(), is_jump) {
                _ if is_back && is_jump && !verifier.may_fall_back() => continue,
                _ if is_long => 0.0,
                _ if is_only_way && preferred.get(from.index()) == Some(&Some(edge.target)) => 5.0,
                (true, false) if block.long_way(isa).is_some() => 2.0 + 4.0 * f32::from(is_only_way),
                // An edge that competes with no other comes first; a branch has a second chance, and a jump none.
                (true, _) => {
                    4.0 * f32::from(is_only_way) + 2.0 * f32::from(is_jump) + flow / (1.0 + flow) - f32::from(is_back)
                }
                (false, true) => 2.0 * flow,
                (false, false) if is_back => flow / 1024.0,
                (false, false) => flow,
            };
            edges.push((worth, from, edge.target));
        }
    }
    edges.sort_by(|one, other| other.0.total_cmp(&one.0));
    edges
}

/// Pettis and Hansen's ordering: joins chains of blocks along the edges that are worth most.
pub fn chain(function: &MachineFunction, isa: &Isa, verifier: &dyn VerifierPolicy) -> Vec<BlockId> {
    let cfg = function.cfg();
    let (mut next, mut is_followed_to) = (vec![None; cfg.block_count()], vec![false; cfg.block_count()]);
    let mut chains = UnionFind::new(cfg.block_count());
    for (_, from, to) in ranked_edges(function, &cfg, isa, verifier) {
        let are_ends = next[from].is_none() && !is_followed_to[to] && to != ENTRY;
        if are_ends && chains.find(from.index()) != chains.find(to.index()) {
            (next[from], is_followed_to[to]) = (Some(to), true);
            chains.join(from.index(), to.index());
        }
    }
    let members = |head: BlockId| std::iter::successors(Some(head), |&block| next[block]);
    let mut heads: Vec<BlockId> = cfg.order.iter().copied().filter(|&block| !is_followed_to[block]).collect();
    heads.sort_by_cached_key(|&head| {
        !function.for_size() && head != ENTRY && members(head).all(|block| function.blocks[block].frequency < COLD)
    });
    heads.into_iter().flat_map(members).collect()
}
