//! Sends each terminator to the code for its kind.

use super::edges::{jump_through, leave_through_landings, make_edge};
use super::exceptions::resume;
use super::switch::{Case, lower_switch, switch_on};
use crate::translate::assembly::assembly_exit;
use crate::translate::prelude::*;

pub fn lower_terminator(t: &mut Translator, id: BlockId, odds: &[f32]) -> Result<()> {
    let inst = t.cx.source.blocks[id].terminator();
    if matches!(inst.opcode, Opcode::Return) {
        return (t.lowering.return_value)(t, inst.operands.first().copied());
    }
    if matches!(inst.opcode, Opcode::Resume) {
        return resume(t, inst.operands[0]).map(drop);
    }

    if matches!(inst.opcode, Opcode::Call(..)) {
        let (exit, results) = assembly_exit(t, inst)?;
        inst.result.into_iter().zip([results]).for_each(|(local, parts)| t.locals[local] = parts);
        let edges = inst.blocks.iter().zip(odds).map(|(&to, &probability)| make_edge(t, id, to, probability));
        let edges = edges.collect::<Result<_>>()?;
        leave_through_landings(t.b, exit, edges);
        return Ok(());
    }
    // Successors that are named several times share one edge.
    let (mut edges, mut indices, mut known) = (Vec::<Edge>::new(), Vec::new(), Map::default());
    for (&to, &probability) in inst.blocks.iter().zip(odds) {
        let index = *known.entry(to).or_insert(edges.len());
        if index == edges.len() {
            edges.push(make_edge(t, id, to, 0.0)?);
        }
        edges[index].probability += probability;
        indices.push(index);
    }
    match (&inst.opcode, &edges[..]) {
        (_, []) => unreachable(t),
        (Opcode::IndirectBranch, _) if !t.cx.source.numbers_labels => {
            let address = t.single(inst.operands[0])?;
            let landings = jump_through(t.b, address, edges);
            let mut labels: Vec<_> =
                inst.blocks.iter().zip(indices).map(|(&to, index)| (to, landings[index])).collect();
            labels.sort();
            labels.dedup();
            t.b.function.info.labels = labels;
        }
        (_, [only]) => t.b.jump(only.clone()),
        (Opcode::Branch, [then, otherwise]) => {
            (t.lowering.branch)(t, inst.operands[0], then.clone(), otherwise.clone())?
        }
        (Opcode::IndirectBranch, _) => {
            let cases =
                inst.blocks.iter().zip(indices).map(|(to, edge)| Case::single(to.0.into(), edge, 1.0)).collect();
            let number = t.single(inst.operands[0])?;
            lower_switch(t, number, cases, &edges, None);
        }
        _ => switch_on(t, inst, &edges, &indices, odds)?,
    }
    Ok(())
}

fn unreachable(t: &mut Translator) {
    if t.cx.traps_unreachable {
        t.b.effect(Op::Trap, &[]);
    }
    let follows_trap = matches!(t.b.function.blocks[t.b.block].body.last(),
        Some(&Statement::Effect(Effect { action: Some(action), .. })) if t.b.function.values[action].op == Op::Trap);
    if follows_trap && t.cx.abi.returns_after_trap() {
        let action = t.b.action(Op::Return, &[]);
        t.b.leave(Some(Effect::of(action)), Vec::new());
    }
}
