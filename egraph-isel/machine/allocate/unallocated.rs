//! For a target that keeps virtual registers: each web becomes one of them, and block arguments become copies.

use super::points::{Points, find};
use super::webs::Webs;
use crate::machine::prelude::*;
use crate::scalar::AssemblyOperand;

/// The copies of an edge that is less likely, such as the exit of a loop, stay on it.
const RARE_EDGE: f32 = 0.15;

pub fn leave_ssa(function: &mut MachineFunction, isa: &Isa) {
    prune(function, isa);
    let points = Points::new(function);
    let webs = Webs::new(function, &points, isa, |_| None);
    let rename = |register: &mut Virtual| *register = Virtual::new(webs.web_of[*register].index());
    for block in &mut function.blocks {
        block.params.iter_mut().chain(block.edges.iter_mut().flat_map(|edge| &mut edge.args)).for_each(rename);
        for inst in &mut block.insts {
            inst.fixed.iter_mut().flat_map(|fixed| &mut fixed.outputs).for_each(|output| rename(&mut output.0));
            for operand in &mut inst.operands {
                if let Operand::Virtual(register) = operand {
                    rename(register);
                }
            }
        }
    }
    for &id in &points.cfg.order {
        separate_outputs(function, id);
        let is_free = |function: &MachineFunction, register: Virtual| {
            find(&webs.webs[register.index()].spans, |span| *span, points.last(id)).is_none()
                && function.blocks[id].terminator().virtual_uses(isa).all(|used| used != register)
        };
        // The copies of an edge may go before the branch, if the others do not mind them. Those need not repeat them.
        let mut placed: Map<Virtual, Virtual> = Map::default();
        for index in 0..function.blocks[id].edges.len() {
            let edge = &mut function.blocks[id].edges[index];
            let (args, target, is_rare) = (std::mem::take(&mut edge.args), edge.target, edge.probability < RARE_EDGE);
            let is_needed = |&(to, from): &(Virtual, Virtual)| to != from && placed.get(&to) != Some(&from);
            let moves: Vec<_> = function.blocks[target].params.iter().copied().zip(args).filter(is_needed).collect();
            let is_harmless =
                !is_rare && moves.iter().all(|(to, _)| is_free(function, *to) && !placed.contains_key(to));
            placed.extend(moves.iter().copied().filter(|_| is_harmless));
            match in_order(function, moves) {
                copies if copies.is_empty() => {}
                copies if is_harmless || function.blocks[id].edges.len() == 1 => function.blocks[id].append(copies),
                copies => function.split_edge(id, index, copies),
            }
        }
    }
    function.blocks.iter_mut().for_each(|block| block.params.clear());
}

fn copy(to: Virtual, from: Virtual) -> Inst {
    Inst::copy(Operand::Virtual(to), Operand::Virtual(from))
}

/// Copies that do what the moves would do at once. Overwritten sources are saved first.
fn in_order(function: &mut MachineFunction, moves: Vec<(Virtual, Virtual)>) -> Vec<Inst> {
    let (mut saves, mut copies, mut written) = (Vec::new(), Vec::new(), Set::default());
    for (to, mut from) in moves {
        if written.contains(&from) {
            let saved = function.new_register(function.banks[from]);
            saves.push(copy(saved, std::mem::replace(&mut from, saved)));
        }
        written.insert(to);
        copies.push(copy(to, from));
    }
    saves.into_iter().chain(copies).collect()
}

/// Assembly of several statements may write an output before it has read every input, so they must differ. A tied
/// input is copied to its output.
fn separate_outputs(function: &mut MachineFunction, id: BlockId) {
    for mut inst in std::mem::take(&mut function.blocks[id].insts) {
        let mut before = Vec::new();
        if let Opcode::Assembly(index) = inst.opcode {
            let assembly = &function.info.assemblies[index as usize];
            let tie = |operand: &AssemblyOperand| match *operand {
                AssemblyOperand::Tied { output, input } => Some((inst.outputs()[output].0, input)),
                _ => None,
            };
            let ties: Vec<(Virtual, usize)> = assembly.operands.iter().filter_map(tie).collect();
            let is_risky = assembly.template.matches(';').count() > 1 || !ties.is_empty();
            for index in 0..if is_risky { inst.operands.len() } else { 0 } {
                let is_shared = |&input: &Virtual| inst.outputs().iter().any(|output| output.0 == input);
                let input = inst.operands[index].as_virtual().filter(is_shared);
                if let Some(input) = input.filter(|&input| !ties.contains(&(input, index))) {
                    let saved = function.new_register(function.banks[input]);
                    before.push(copy(saved, input));
                    inst.operands[index] = Operand::Virtual(saved);
                }
            }
            for (output, input) in ties {
                let input = std::mem::replace(&mut inst.operands[input], Operand::Virtual(output));
                before.extend((input != Operand::Virtual(output)).then(|| Inst::copy(Operand::Virtual(output), input)));
            }
        }
        function.blocks[id].insts.extend(before.into_iter().chain([inst]));
    }
}

/// Drops the assembly without effects that nothing needs, and whatever only it or a dead parameter needed.
fn prune(function: &mut MachineFunction, isa: &Isa) {
    let assemblies = &function.info.assemblies;
    let is_removable = |inst: &Inst| match inst.opcode {
        Opcode::Assembly(index) => assemblies[index as usize].is_removable,
        _ => inst.is_pure(isa),
    };
    let (mut needs, mut pending) = (vec![Vec::new(); function.banks.len()], Vec::new());
    for block in &function.blocks {
        for inst in &block.insts {
            if is_removable(inst) {
                inst.virtual_defs(isa).for_each(|result| needs[result].extend(inst.virtual_uses(isa)));
            } else {
                pending.extend(inst.virtual_uses(isa));
            }
        }
        for edge in &block.edges {
            let params = &function.blocks[edge.target].params;
            params.iter().zip(&edge.args).for_each(|(&param, &arg)| needs[param].push(arg));
        }
    }
    let mut is_needed = vec![false; needs.len()];
    while let Some(register) = pending.pop() {
        is_needed[register] = true;
        pending.append(&mut needs[register]);
    }
    let params: Vec<Vec<Virtual>> = function.blocks.iter().map(|block| block.params.clone()).collect();
    for block in &mut function.blocks {
        block.insts.retain(|inst| !is_removable(inst) || inst.virtual_defs(isa).any(|result| is_needed[result]));
        block.params.retain(|&param| is_needed[param]);
        for edge in &mut block.edges {
            let mut params = params[edge.target].iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| is_needed[param]));
        }
    }
}
