//! Edges, and the blocks that they land on.

use crate::translate::prelude::*;
use crate::translate::vectors::{vector_as, vector_registers};

/// An edge of the source, with the arguments of its target's phis.
pub fn make_edge(t: &mut Translator, from: BlockId, to: BlockId, probability: f32) -> Result<Edge> {
    let mut args = Vec::new();
    for (phi, operand) in t.incoming.get(&(from, to)).cloned().unwrap_or_default() {
        match phi.result.and_then(|local| t.vectors.get(&local)).copied() {
            Some(own) => {
                let value = vector_as(t, operand, t.b.ty(own.value).lane())?;
                args.extend(vector_registers(t, Vector { value, ..own }))
            }
            None => args.extend((t.lowering.phi_operand)(t, phi, operand)?),
        }
    }
    Ok(Edge { target: t.blocks[to], args, probability })
}

pub fn jump_through(b: &mut Builder, address: Value, edges: Vec<Edge>) -> Vec<BlockId> {
    let exit = Effect::of(b.action(Op::Jump, &[address]));
    leave_through_landings(b, exit, edges)
}

/// Gives each edge a block of its own to land on, where its moves can go, and returns them.
pub fn leave_through_landings(b: &mut Builder, exit: Effect, edges: Vec<Edge>) -> Vec<BlockId> {
    let total: f32 = edges.iter().map(|edge| edge.probability).sum();
    let landings: Vec<BlockId> = edges.iter().map(|_| b.new_block()).collect();
    let share = |edge: &Edge| edge.probability / total.max(f32::MIN_POSITIVE);
    let exits = landings.iter().zip(&edges).map(|(&landing, edge)| Edge::to(landing, share(edge)));
    let exits = exits.collect();
    b.leave(Some(exit), exits);
    for (&landing, edge) in landings.iter().zip(edges) {
        b.block = landing;
        b.jump(edge);
    }
    landings
}
