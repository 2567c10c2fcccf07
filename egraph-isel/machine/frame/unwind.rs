//! What an unwinder must know: the state of the frame at each instruction, and where each call's exceptions land.

use std::sync::Arc;

use crate::code::Row;
use crate::machine::prelude::*;

/// An exception skips whatever follows its call in the block, and so does an `asm goto`. Each edge gets a copy of that.
pub fn detach_landings(function: &mut MachineFunction) {
    for id in 0..function.blocks.len() {
        let block = &mut function.blocks[id];
        let leaves = |inst: &Inst| match inst.opcode {
            Opcode::Assembly(index) => function.info.assemblies[index as usize].jumps(),
            _ => inst.unwind.is_some(),
        };
        let end = block.insts.len().saturating_sub(1);
        let Some(call) = block.insts[..end].iter().position(leaves) else { continue };
        let rest: Vec<Inst> = block.insts.drain(call + 1..end).collect();
        for edge in block.edges.clone() {
            function.blocks[edge.target].insts.splice(..0, rest.iter().cloned());
        }
    }
}

/// The row at the start of each block.
pub fn entry_rows(function: &MachineFunction, machine: &dyn Machine) -> Vec<Option<Arc<Row>>> {
    let (stack_pointer, mut rows) = (machine.conventions().stack_pointer, vec![None; function.blocks.len()]);
    rows[ENTRY] = Some(Row::at_entry(stack_pointer));
    for id in function.cfg().order {
        let (block, Some(start)) = (&function.blocks[id], rows[id].clone()) else { continue };
        let end = block.insts.iter().fold(start, |row, inst| row.after(inst, stack_pointer));
        for edge in &block.edges {
            rows[edge.target].get_or_insert_with(|| end.clone());
        }
    }
    rows
}

/// The row before each instruction of finished code.
pub fn rows(code: &Code, entries: Vec<Option<Arc<Row>>>, machine: &dyn Machine) -> Vec<Option<Arc<Row>>> {
    let (stack_pointer, mut rows) = (machine.conventions().stack_pointer, vec![None; code.insts.len()]);
    let mut placed: Vec<_> = code.labels.iter().zip(entries).filter_map(|(&index, row)| index.zip(row)).collect();
    placed.retain(|(index, _)| *index < rows.len());
    placed.into_iter().for_each(|(index, row)| rows[index] = Some(row));
    let mut row = Row::at_entry(stack_pointer);
    for (before, inst) in rows.iter_mut().zip(&code.insts) {
        row = before.get_or_insert(row).clone().after(inst, stack_pointer);
    }
    rows
}
