//! What an unwinder must know: the state of the frame at each instruction, and where each call's exceptions land.

use std::sync::Arc;

use super::{Code, Function, Inst, Machine};
use crate::graph::{BlockId, ENTRY};
use crate::rules::Register;

/// It stays with its instruction through the passes that move, merge and copy code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unwind {
    /// The pad is known once blocks are in order.
    Landing { handler: u32, pad: Option<BlockId> },
    /// The instruction may give the top of the frame a new base, and saves registers so far below that top.
    Frame { base: Option<(Register, u64)>, saved: Vec<(Register, u64)> },
    /// All registers are the caller's again, and the top lies so far above the stack pointer.
    Leave(u64),
}

/// The top of the frame, as a register and a distance, and the saved registers with their depths.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub base: (Register, u64),
    pub saved: Vec<(Register, u64)>,
}

impl Unwind {
    pub fn based(register: Register, depth: u64) -> Self {
        Self::Frame { base: Some((register, depth)), saved: Vec::new() }
    }
}

impl Inst {
    pub fn unwinding(self, unwind: Unwind) -> Self {
        Self { unwind: Some(Box::new(unwind)), ..self }
    }

    /// The handler and the pad of a call in finished code.
    pub fn landing(&self) -> Option<(u32, BlockId)> {
        if let Unwind::Landing { handler, pad } = **self.unwind.as_ref()? { Some((handler, pad?)) } else { None }
    }
}

impl Row {
    pub fn at_entry(stack_pointer: Register) -> Arc<Self> {
        Arc::new(Self { base: (stack_pointer, 0), saved: Vec::new() })
    }

    /// A guarded step belongs to a return, which the code after it does not follow.
    fn after(self: Arc<Self>, inst: &Inst, stack_pointer: Register) -> Arc<Self> {
        match inst.unwind.as_deref().filter(|_| inst.marks.guard.is_none()) {
            Some(Unwind::Frame { base, saved }) => {
                Arc::new(Self { base: base.unwrap_or(self.base), saved: [&self.saved[..], saved].concat() })
            }
            Some(&Unwind::Leave(distance)) => Arc::new(Self { base: (stack_pointer, distance), saved: Vec::new() }),
            _ => self,
        }
    }
}

/// An exception skips whatever follows its call in the block, so both edges get a copy of that.
pub fn detach_landings(function: &mut Function) {
    for id in 0..function.blocks.len() {
        let block = &mut function.blocks[id];
        let Some(call) = block.insts.iter().position(|inst| inst.unwind.is_some()) else { continue };
        let end = block.insts.len() - 1;
        let rest: Vec<Inst> = block.insts.drain(call + 1..end).collect();
        for edge in block.edges.clone() {
            function.blocks[edge.target].insts.splice(..0, rest.iter().cloned());
        }
    }
}

/// The row at the start of each block.
pub fn entry_rows(function: &Function, machine: &dyn Machine) -> Vec<Option<Arc<Row>>> {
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
